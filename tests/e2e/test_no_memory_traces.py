"""The trace commands and dmtracedump, with each allocation failing in turn."""

import gzip
from pathlib import Path

import pytest
from no_memory import fail_each_allocation
from tools import write
from trace_files import buffered, packets, script, streaming
from whole_files import WholeFiles

THREADS = {1: "main", 2: "worker"}
CONTENT = script("-a.B.early@5 +a.B.c@10 +a.B.run@20 #2 +a.B.c@25 #1 +a.B.c@30 !a.B.c@50 -a.B.run@60 #2 -a.B.c@70")


@pytest.fixture(autouse=True)
def traces(clean_surroundings):
    write(Path("a.trace"), buffered(THREADS, *CONTENT))
    write(Path("packets.gz"), gzip.compress(packets(THREADS, *CONTENT, version=5, layout="ticks")))
    stream = streaming(THREADS, *CONTENT, version=2, clock="thread-cpu")
    write(Path("old.trace"), stream[: stream.index(b"*version") - 7])
    write(Path("old.trace.sec"), stream[stream.index(b"*version") :])
    write(Path("mapping.txt"), "shop.Cart -> a.B:\n    void pay() -> c\n")


@pytest.mark.parametrize(
    "command",
    [
        "trace info --json old.trace",
        "trace calls a.trace -s mapping.txt",
        "trace find run a.trace -i a.B",
        "trace top a.trace --method b.c --json",
        "trace diff packets.gz a.trace --sort calls",
        "trace export --format folded a.trace",
        "trace export --format speedscope a.trace",
        "dmtracedump a.trace",
        "dmtracedump -o packets.gz",
        "dmtracedump -h -d old.trace a.trace",
    ],
)
def test_a_view(command):
    assert fail_each_allocation(*command.split()).stdout


@pytest.mark.parametrize(
    "command", ["split a.trace -o out", "export --format chrome a.trace -o out/a.json", "view a.trace -o out/a.html"]
)
def test_each_file_is_whole_or_absent(command):
    files = WholeFiles("out")
    fail_each_allocation("trace", *command.split(), prepare=files.clear, outcome=files.check)
    assert files.whole
