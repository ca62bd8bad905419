"""A 100 MB method trace: its profile, and its dump."""

import json
import random
import re
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from race import UNSTACK, Command, Entrant, NotComparable, output, race
from tables import Row, duel

EVENTS, METHODS, THREADS = 7_000_000, 30_000, 20
TASKS = 400
ENTER, EXIT = 0, 1


def task(chance: random.Random) -> list[int]:
    """The event words of one balanced walk through a call graph, in which low method numbers are hot."""
    words, stack, depth = [], [chance.randrange(METHODS)], chance.randrange(8, 60)
    words.append(stack[0] << 2 | ENTER)
    while stack:
        if len(words) < 1200 and (len(stack) == 1 or chance.random() < (0.62 if len(stack) < depth else 0.38)):
            callees = random.Random(stack[-1] * 5 + chance.randrange(5))
            stack.append(int(METHODS * callees.random() ** 3))
            words.append(stack[-1] << 2 | ENTER)
        else:
            words.append(stack.pop() << 2 | EXIT)
    return words


def generate(path: Path, events: int = EVENTS) -> None:
    chance, record, count, now = random.Random(1), struct.Struct("<HIII"), 0, 0
    tasks = [task(chance) for _ in range(TASKS)]
    threads = "".join(f"{n + 1}\tworker-{n}\n" for n in range(THREADS))
    methods = "".join(f"{n << 2:#x}\tcom.example.Screen{n // 10}\tact{n % 10}\t()V\tS.java\n" for n in range(METHODS))
    with path.open("wb") as out:
        out.write(f"*version\n3\nclock=dual\n*threads\n{threads}*methods\n{methods}*end\n".encode())
        out.write(struct.pack("<4sHHQH14x", b"SLOW", 3, 32, 0, record.size))
        while count < events:
            words, thread = chance.choice(tasks), 1 + int(THREADS * chance.random() ** 3)
            out.write(b"".join(record.pack(thread, word, now + i, now + i) for i, word in enumerate(words)))
            count, now = count + len(words), now + len(words)


def digest(command: Command) -> bytes:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tool:
        return subprocess.run(["sha256sum"], stdin=tool.stdout, capture_output=True, check=True).stdout


def check_agreement(trace: Path) -> None:
    if digest([UNSTACK, "dmtracedump", "-o", trace]) != digest(["dmtracedump", "-o", trace]):
        raise NotComparable("the dumps differ")
    rows = json.loads(output([UNSTACK, "trace", "top", "--json", "--limit", "0", trace]))["methods"]
    theirs = re.findall(r"(?m)^ *(\d+) +[\d.]+ +[\d.]+ +\[\d+\] +(com\S+) ", output(["dmtracedump", trace]))
    if {row["name"]: row["self_us"] for row in rows} != {name: int(time) for time, name in theirs}:
        raise NotComparable("the profiles' self times differ")


def results(scratch: Path) -> Iterator[Row]:
    trace = scratch / "big.trace"
    generate(trace)
    check_agreement(trace)
    costs = race(Entrant([UNSTACK, "trace", "top", trace]), Entrant(["dmtracedump", trace]))
    yield duel("100 MB trace, `trace top`", "dmtracedump", costs, speed=15)
    costs = race(Entrant([UNSTACK, "dmtracedump", "-o", trace]), Entrant(["dmtracedump", "-o", trace]))
    yield duel("100 MB trace, `dmtracedump -o`", "dmtracedump", costs, speed=5)
