"""Random calls, written in each layout, read back as the same calls and the same sums."""

import collections
import json
import random
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import pytest
from tools import unstack, write
from trace_files import ENTER, RETURN, THROW, WRITERS

THREADS = {1: "main", 2: "busy", 3: "rare"}
METHODS = {4 * n: f"app.C.m{n}" for n in range(8)}
LONG_TURN = 3000  # events, which fill more of the file than a replay of another thread reads through


@dataclass
class Call:
    thread: int
    name: str
    callers: list[str]
    start: int
    duration: int = 0
    in_callees: int = 0
    end: str = "unfinished"


def random_run(chance):
    """The events, and the calls that they stand for."""
    events, calls, stacks, last, now = [], [], {thread: [] for thread in THREADS}, {}, 0

    def close(stack, time):
        _, call = stack.pop()
        call.duration = time - call.start
        if stack:
            stack[-1][1].in_callees += call.duration
        return call

    turns = [(chance.choice(list(THREADS)), chance.randrange(1, 20)) for _ in range(60)]
    turns[20], turns[40] = (2, LONG_TURN), (1, LONG_TURN)
    for thread in (thread for thread, length in turns for _ in range(length)):
        now = last[thread] = now + chance.choice([0, 1, 7, 300])
        stack = stacks[thread]
        if chance.random() >= len(stack) / 12:
            method, action = chance.choice(list(METHODS)), ENTER
            calls.append(Call(thread, METHODS[method], [call.name for _, call in stack], now))
            stack.append((method, calls[-1]))
        else:
            method, action = stack[-1][0], chance.choice([RETURN, RETURN, THROW])
            close(stack, now).end = "threw" if action == THROW else "returned"
        events.append((thread, action, method, now // 2, now))
    for thread, stack in stacks.items():
        while stack:
            close(stack, last[thread])
    return events, calls


def sums(calls, is_recursive):
    total = sum(call.duration for call in calls if not is_recursive(call))
    return len(calls), sum(call.duration - call.in_callees for call in calls), total


def figures(rows):
    return {row["name"]: (row["calls"], row["self_us"], row["total_us"]) for row in rows}


def repeats_its_pair(call):
    return (call.callers[-1], call.name) in zip(call.callers, call.callers[1:], strict=False)


@pytest.mark.parametrize("layout", WRITERS)
def test_a_written_trace_reads_back(layout):
    events, calls = random_run(random.Random(layout))
    path = write(Path("a.trace"), WRITERS[layout](THREADS, METHODS, events))

    done = unstack("trace", "export", "--format", "chrome", path)
    slices = [row for row in json.loads(done.out)["traceEvents"] if row["ph"] == "X"]
    read = [(s["tid"], s["name"], s["ts"], s["dur"], s.get("args", {"end": "returned"})["end"]) for s in slices]
    wanted = [(call.thread, call.name, call.start, call.duration, call.end) for call in calls]
    assert sorted(read, key=itemgetter(0)) == sorted(wanted, key=itemgetter(0))
    assert done.err == ""

    by_name, by_pair = collections.defaultdict(list), collections.defaultdict(list)
    for call in calls:
        by_name[call.name].append(call)
        if call.callers:
            by_pair[call.callers[-1], call.name].append(call)
    pairs = {pair: sums(some, repeats_its_pair) for pair, some in by_pair.items()}
    rows = json.loads(unstack("trace", "top", "--json", "--method", "app", path).out)["methods"]
    assert figures(rows) == {name: sums(some, lambda c: c.name in c.callers) for name, some in by_name.items()}
    assert {(name, row["name"]): cost for row in rows for name, cost in figures(row["callers"]).items()} == pairs
    assert {(row["name"], name): cost for row in rows for name, cost in figures(row["callees"]).items()} == pairs
