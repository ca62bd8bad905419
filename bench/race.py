"""Runs commands in turn, and measures each."""

import functools
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UNSTACK = Path(os.environ.get("UNSTACK", ROOT / "build/unstack")).resolve()

MAX_ROUNDS, MIN_ROUNDS = 31, 3
SECONDS_EACH = 2  # A command that has had this much, and its least rounds, leaves the race.
PATIENCE_SECONDS, TIMED_OUT = 40, 124
NOTHING = Path(os.devnull)

Command = Sequence[str | Path]


class NotComparable(Exception):
    """An input is missing, or the two tools do not give the same answers."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int = 0  # 0 where it is not measured
    was_stopped: bool = False  # so both figures are lower bounds


@dataclass(frozen=True)
class Entrant:
    command: Command
    stdin: Path = NOTHING
    product: Path | None = None  # a folder that is emptied before each run


def output(command: Command, stdin: Path = NOTHING) -> str:
    with stdin.open() as source:
        return subprocess.run(command, stdin=source, capture_output=True, text=True, check=True).stdout


@functools.cache
def llvm(name: str) -> str:
    versioned = f"{name}-{output([ROOT / 'scripts/llvm-version']).strip()}"
    return versioned if shutil.which(versioned) else name


def _seconds(entrant: Entrant, wrapper: Command = ()) -> float:
    if entrant.product:
        shutil.rmtree(entrant.product, ignore_errors=True)
        entrant.product.mkdir()
    with entrant.stdin.open() as source, NOTHING.open("w") as sink:
        start = time.perf_counter()
        subprocess.run([*wrapper, *entrant.command], stdin=source, stdout=sink, stderr=sink, check=True)
        return time.perf_counter() - start


def _first_run(entrant: Entrant) -> Cost:
    """Through GNU time, because a direct child would start from this interpreter's peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        try:
            seconds = _seconds(entrant, ["time", "-qf", "%M", "-o", report.name, "timeout", str(PATIENCE_SECONDS)])
        except subprocess.CalledProcessError as failure:
            if failure.returncode != TIMED_OUT:
                raise
            return Cost(PATIENCE_SECONDS, int(report.read()) * 1024, was_stopped=True)
        return Cost(seconds, int(report.read()) * 1024)


def race(*entrants: Entrant) -> list[Cost]:
    """Medians of runs in turn. The first run measures the memory and warms the page cache, and is not timed."""
    firsts = [_first_run(entrant) for entrant in entrants]
    times: list[list[float]] = [[] for _ in entrants]
    for done in range(MAX_ROUNDS):
        for entrant, first, own in zip(entrants, firsts, times, strict=True):
            if not first.was_stopped and (done < MIN_ROUNDS or sum(own) < SECONDS_EACH):
                own.append(_seconds(entrant))
    return [
        Cost(statistics.median(own), first.peak_bytes) if own else first
        for first, own in zip(firsts, times, strict=True)
    ]
