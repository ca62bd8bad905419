"""Runs our command and a peer's in turn on the same input, and measures both."""

import functools
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UNSTACK = Path(os.environ.get("UNSTACK", ROOT / "build/unstack")).resolve()

Command = Sequence[str | Path]


class NotComparable(Exception):
    """An input is missing, or the two tools do not give the same answers."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int = 0  # 0 where it is not measured


@dataclass(frozen=True)
class Result:
    work: str
    peer: str
    ours: Cost
    theirs: Cost


def output(command: Command, stdin: Path = Path(os.devnull)) -> str:
    with stdin.open() as source:
        return subprocess.run(command, stdin=source, capture_output=True, text=True, check=True).stdout


@functools.cache
def llvm(name: str) -> str:
    versioned = f"{name}-{output([ROOT / 'scripts/llvm-version']).strip()}"
    return versioned if shutil.which(versioned) else name


def _seconds(command: Command, stdin: Path) -> float:
    with stdin.open() as source:
        start = time.perf_counter()
        subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def _peak_bytes(command: Command, stdin: Path) -> int:
    """Through GNU time, because a direct child would start from this interpreter's peak."""
    report = stdin.with_suffix(".peak")
    _seconds(["time", "-f", "%M", "-o", report, *command], stdin)
    return int(report.read_text()) * 1024


def race(work: str, ours: Command, theirs: Command, stdin: Path, rounds: int) -> Result:
    """Medians of alternating runs. Measuring the memory first also warms the page cache."""
    peaks = [_peak_bytes(command, stdin) for command in (ours, theirs)]
    times = [[_seconds(command, stdin) for command in (ours, theirs)] for _ in range(rounds)]
    costs = [Cost(statistics.median(row[side] for row in times), peaks[side]) for side in (0, 1)]
    return Result(work, Path(theirs[0]).name, *costs)
