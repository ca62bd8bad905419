"""`top` on a trace large enough to be shared among processors, beside a plain model of the sums."""

import collections
import json
import random

import pytest
from tools import unstack, write
from trace_files import ENTER, RETURN, buffered

# Methods 1024 apart share a bucket of the recursion table, and the IDs above 10**6 are not serial.
IDS = [4 * n for n in range(3000)] + [10**6 + 64 * n for n in range(50)]
METHODS = {number: f"app.C.m{number}" for number in IDS}


@pytest.fixture(scope="module")
def random_trace(tmp_path_factory):
    chance, events, stacks, now = random.Random(1), [], {n: [] for n in range(1, 6)}, 0
    sums, paths = collections.defaultdict(lambda: [0, 0, 0]), collections.Counter()
    while len(events) < 40000 or any(stacks.values()):
        thread, now = chance.choice(list(stacks)), now + chance.randrange(1, 9)
        stack = stacks[thread]
        if len(events) < 40000 and chance.random() > len(stack) / 24:
            stack.append([chance.choice(chance.choice([IDS, [0, 4096, 8192]])), now, 0])
            events.append((thread, ENTER, stack[-1][0], now, now))
        elif stack:
            path = ";".join(METHODS[call[0]] for call in stack)
            method, start, inner = stack.pop()
            events.append((thread, RETURN, method, now, now))
            row = sums[METHODS[method]]
            row[:2] = row[0] + 1, row[1] + now - start - inner
            row[2] += 0 if any(call[0] == method for call in stack) else now - start
            paths[path] += now - start - inner
            if stack:
                stack[-1][2] += now - start
    return write(tmp_path_factory.mktemp("sums") / "a.trace", buffered({}, METHODS, events)), dict(sums), paths


@pytest.mark.parametrize("limit", [0, 1, 30, 1500])
def test_top_ranks_the_sums_of_all_threads(random_trace, limit):
    path, sums, _ = random_trace
    rows = json.loads(unstack("trace", "top", "--json", "--limit", str(limit), path).out)["methods"]
    ranked = sorted(sums.items(), key=lambda row: (-row[1][1], row[0]))
    assert [(r["name"], [r["calls"], r["self_us"], r["total_us"]]) for r in rows] == ranked[: limit or None]


def test_a_caller_of_many_methods_has_one_node_for_each(random_trace):
    path, _, paths = random_trace
    folded = collections.Counter()
    for thread in "12345":
        rows = [
            row.rsplit(" ", 1)
            for row in unstack("trace", "export", "--format", "folded", "--thread", thread, path).out.splitlines()
        ]
        assert len(rows) == len(dict(rows))
        folded.update({name.removeprefix("(unnamed);"): int(time) for name, time in rows})
    assert folded == paths
