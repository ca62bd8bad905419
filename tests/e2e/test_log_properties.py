"""Decoding never drops a line. tests/unit/test_log_pieces.c shows that the cuts between pieces do not matter."""

import random
import re

import crashes
import pytest
from shop import frames, frames_of, reports
from test_layouts import ADJUSTED, PREFIXES, RETURNS
from tools import unstack

JUNK = [*' \t()#:@"{}[]<>&\\\0', "\033[31m", "\u00a0", "&lt;", "at ", "崩", "\\n", "Caused by: "]
RESTORED = re.compile(r"\ba\.[beo]\b")


def mutilated(line, rng):
    start, end = sorted(rng.randrange(len(line) + 1) for _ in range(2))
    return rng.choice(
        [
            line[:start],
            line[start:],
            line[:start] + line[end:],
            line[:end] + line[start:],
            line[:start] + "\n" + line[start:],
            line[:start] + rng.choice(JUNK) + line[start:],
        ]
    )


def mixed_log(rng):
    logs = [make() for make in crashes.FAMILIES.values()] * 3 + [frames(row) for row in (ADJUSTED | RETURNS).values()]
    rng.shuffle(logs)
    logs = [rng.choice([log, crashes.prefixed(rng.choice([*PREFIXES]), log, rng.randrange(1, 6))]) for log in logs]
    queues = [log.splitlines() for log in logs]
    text = "A log\n"
    while queues := [queue for queue in queues if queue]:
        line = rng.choice(queues[:3]).pop(0)
        text += (mutilated(line, rng) if rng.random() < 0.3 else line) + rng.choices(["\n", " "], [30, 1])[0]
    return text


@pytest.mark.parametrize("seed", range(12))
def test_every_line_comes_out_in_order(seed, tmp_path):
    log = mixed_log(random.Random(seed))
    lines = log.removesuffix("\n").split("\n")
    out = iter(unstack(stdin=log).out.split("\n"))
    assert [line for line in lines if line not in out] == []

    project = crashes.project(tmp_path / "project")
    rewritten = {f["log_line"] for f in frames_of(*reports(log, project)) if f["kind"] in ("java", "arkts", "js")}
    kept = [line for number, line in enumerate(lines, 1) if number not in rewritten and not RESTORED.search(line)]
    printed = unstack("-s", project, stdin=log).out.split("\n")
    out = iter(printed)
    assert [line for line in kept if line not in out] == []
    assert len(printed) > len(lines)
