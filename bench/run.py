"""Measures unstack beside its peers and prints a Markdown table. Arguments choose among the benchmarks."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import mapping
import native
import traces
import walkers
from race import Cost, NotComparable, Result

# A benchmark is a module's function that takes a scratch folder and yields rows.
BENCHMARKS: dict[str, Callable[[Path], Iterator[Result]]] = {
    "native": native.results,
    "mapping": mapping.results,
    "traces": traces.results,
    "capture": walkers.results,
}


def cell(cost: Cost) -> str:
    time = f"{cost.seconds * 1e3:.1f} ms" if cost.seconds > 1e-5 else f"{cost.seconds * 1e9:.1f} ns"
    return f"{time}, {cost.peak_bytes / 2**20:.0f} MiB" if cost.peak_bytes else time


def row(result: Result) -> str:
    speed = result.theirs.seconds / result.ours.seconds
    memory = f"{result.ours.peak_bytes / result.theirs.peak_bytes:.0%}" if result.theirs.peak_bytes else ""
    cells = [result.work, result.peer, cell(result.ours), cell(result.theirs), f"{speed:.1f}x", memory]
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
