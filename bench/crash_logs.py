"""The stream of crashes that grouping and the service are measured on."""

from pathlib import Path

import crashes

DISTINCT_STACKS = 1000


def googletest_logs(library: Path, count: int) -> list[str]:
    """Tombstones of 32 frames, which repeat after the first thousand."""
    identity, sites = crashes.build_id(library), crashes.random_sites(library, DISTINCT_STACKS * crashes.FRAMES)
    frames = [crashes.frame(site, library.name, identity) for site in sites]
    logs = [crashes.tombstones(frames[at : at + crashes.FRAMES]) for at in range(0, len(frames), crashes.FRAMES)]
    return [logs[number % DISTINCT_STACKS] for number in range(count)]
