"""Measures unstack beside its peers and prints a Markdown table. Arguments choose among the benchmarks."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import mapping
import native
from race import Cost, NotComparable, Result

# A benchmark is a module's function that takes a scratch folder and yields rows.
BENCHMARKS: dict[str, Callable[[Path], Iterator[Result]]] = {"native": native.results, "mapping": mapping.results}


def cell(cost: Cost) -> str:
    return f"{cost.seconds * 1000:.1f} ms, {cost.peak_bytes / 2**20:.0f} MiB"


def row(result: Result) -> str:
    speed = result.theirs.seconds / result.ours.seconds
    memory = result.ours.peak_bytes / result.theirs.peak_bytes
    cells = [result.work, result.peer, cell(result.ours), cell(result.theirs), f"{speed:.1f}x", f"{memory:.0%}"]
    return f"| {' | '.join(cells)} |"


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"usage: run.py [{'|'.join(BENCHMARKS)}]...")
    print("| Work | Peer | unstack | The peer | Speed | Memory |\n|---|---|---|---|---|---|")
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            for result in BENCHMARKS[name](Path(scratch)):
                print(row(result), flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except NotComparable as reason:
        sys.exit(f"bench: {reason}")
