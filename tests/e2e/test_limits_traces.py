"""The trace commands at their limits, and in hard surroundings."""

import gzip
import json
import os
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from tools import UNSTACK, capped, unstack, write
from trace_files import ENTER, RETURN, buffered, packets, record, script, sized

SMALL = buffered({1: "main"}, *script("+a.B.c@0 +a.B.d@10 -a.B.d@20 -a.B.c@40"))
COMMANDS = ["trace info", "trace calls", "trace export --format folded", "dmtracedump", "dmtracedump -o"]


def saved(content):
    return write(Path("a.trace"), content)


def repeated(methods, *runs):
    """Each run is a count and the events to repeat, as (action, method, time) of thread 1."""
    body = b"".join(
        b"".join(record(2, (1, action, method, 0, time), "wall") for action, method, time in events) * count
        for count, *events in runs
    )
    return saved(buffered({1: "main"}, methods, [], version=2, clock="wall", keys={"sampled": "false"}) + body)


def test_a_gzip_bomb_is_refused_by_name():
    bomb = saved(gzip.compress(SMALL) + gzip.compress(bytes(1 << 20)) * 1200)
    assert "a.trace: it inflates past the limit of 128 MiB" in capped("trace", "top", bomb, status=1).err


def test_threads():
    def of_threads(count):
        names = b"".join(struct.pack("<BI", 0, number) + sized("t") for number in range(count))
        whole = packets({}, {}, [], 4, "deltas")
        return saved(whole[:32] + names + whole[32:])

    assert "Threads:  65536," in capped("trace", "info", of_threads(65536)).out
    assert (
        "a.trace: it has more threads than the limit of 65536"
        in capped("trace", "info", of_threads(65537), status=1).err
    )


def test_many_threads_that_each_span_the_file_are_listed_in_linear_time():
    count = 65535
    events = [(n, action, 0, 0, 1000 * action) for action in (ENTER, RETURN) for n in range(1, count + 1)]
    path = saved(buffered({}, {0: "a.B.c"}, events, version=2, clock="wall"))
    assert capped("trace", "calls", path, seconds=3).out.count("0.000       1.000   a.B.c") == count
    assert json.loads(capped("trace", "top", "--json", path).out)["methods"][0]["total_us"] == count * 1000


def test_deep_recursion_is_summed_in_linear_time():
    """Methods 1024 apart share a bucket of the table that tells recursion."""
    methods, depth = {4 * n: f"a.B.m{n}" for n in range(1025)}, 200_000
    path = repeated(methods, (depth, (ENTER, 0, 0)), (depth, (ENTER, 4096, 9), (RETURN, 4096, 9)))
    rows = json.loads(capped("trace", "top", "--json", path, seconds=2).out)["methods"]
    assert [(row["name"], row["calls"], row["total_us"]) for row in rows] == [
        ("a.B.m0", depth, 9),
        ("a.B.m1024", depth, 0),
    ]


def test_the_relatives_of_every_method_are_found_in_one_walk():
    count = 30_000
    events = [(1, ENTER, 4 * n, 0, n) for n in range(count)]
    path = saved(buffered({}, {4 * n: f"a.B.m{n}" for n in range(count)}, events, version=2, clock="wall"))
    listed = capped("trace", "top", "--method", "a.B", "--limit", 0, path, seconds=2).out
    assert listed.count("called by a.B") == listed.count("calls a.B") == count - 1


def test_a_deep_stack_is_not_printed_whole_again_and_again():
    path = repeated({0: "a.B.c", 4: "a.B.leaf"}, (100_000, (ENTER, 0, 0)), (1, (ENTER, 4, 5), (RETURN, 4, 7)))
    folded = capped("trace", "export", "--format", "folded", path)
    assert folded.out == "main" + ";a.B.c" * 4096 + " 7\n" and "cut at the limit of 4096 frames" in folded.err
    found = capped("trace", "find", "leaf", path)
    assert found.out.count("a.B.c") == 4096 and "[depth 100000] a.B.leaf" in found.out
    assert "callers past the limit of 4096" in found.err


@pytest.mark.parametrize("missing", [255, 256])
def test_calls_that_one_exit_closes(missing):
    path = repeated({0: "a.B.c", 4: "a.B.d"}, (1, (ENTER, 0, 0)), (missing, (ENTER, 4, 1)), (1, (RETURN, 0, 2)))
    done = capped("trace", "calls", "--depth", 1, path)
    assert ("[unfinished]" in done.out) == ("limit of 256 calls" in done.err) == (missing == 256)


def test_long_names_are_cut():
    most = 1 << 20
    path = saved(buffered({1: "t" * (most + 1)}, {0: "a.B." + "m" * most}, [(1, ENTER, 0, 0, 0)]))
    done = capped("trace", "calls", path)
    assert [len(line.split()[2]) for line in done.out.splitlines()[0:3:2]] == [len('"",') + most, most]
    assert "cut at the limit of 1 MiB" in done.err
    assert capped("trace", "split", path, "-o", "out").out == f"out/1-{'t' * 100}.txt\n"


@pytest.mark.parametrize("command", ["trace top", "dmtracedump"])
def test_what_is_no_file(command):
    os.mkfifo("pipe")
    os.symlink("loop", "loop")
    causes = {"pipe": "save it first", "-": "save it first", ".": "not a regular file", "loop": "symbolic links"}
    for path, cause in causes.items():
        message = unstack(*command.split(), path, status=1).err
        assert message.startswith(f"unstack: {path}: ") and cause in message


def test_files_and_folders_that_are_closed_to_the_user():
    as_user = ["--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    write(Path("closed.trace"), SMALL).chmod(0)
    os.mkdir("closed", 0o500)
    for words in (["top", "closed.trace"], ["split", saved(SMALL), "-o", "closed"]):
        message = unstack(*as_user, UNSTACK, "trace", *words, program="setpriv", status=1).err
        assert "unstack: closed" in message and "Permission denied" in message


def test_a_pipe_where_the_program_chose_to_write_is_refused():
    for name in ("1-main.txt", "a.html", "a.png.dot"):
        os.mkfifo(name)
    saved(SMALL)
    for command in ("trace split -o .", "trace view", "dmtracedump -g a.png", "dmtracedump -k -g a.png"):
        assert "not a regular file" in unstack(*command.split(), "a.trace", status=1).err


def test_paths_and_names_in_chinese():
    path = write(Path("我的 项目/点击 1.trace"), buffered({1: "主线程"}, *script("+店.车.付@0 -店.车.付@9")))
    assert unstack("trace", "export", "--format", "folded", path).out == "主线程;店.车.付 9\n"
    assert unstack("trace", "split", path, "-o", "输 出").out == f"输 出/1-{'_' * 9}.txt\n"
    unstack("trace", "view", path)
    assert "店.车.付" in Path("点击 1.html").read_text()


def test_names_stay_text():
    name = '\x1b[2J</script><!--";\\'
    path = saved(buffered({1: name}, {0: f"a.B.{name}"}, [(1, ENTER, 0, 0, 0), (1, RETURN, 0, 9, 9)]))
    shown = name.replace("\x1b", "\\x1b")
    for command in ("info", "calls", "top"):
        assert shown in unstack("trace", command, path).out
    frame = shown.replace(";", ":")
    assert unstack("trace", "export", "--format", "folded", path).out == f"{frame};a.B.{frame} 9\n"
    assert json.loads(unstack("trace", "info", "--json", path).out)["threads"][0]["name"] == name
    unstack("trace", "view", path)
    data = Path("a.html").read_text().partition('type="application/json">')[2].partition("<")[0]
    assert json.loads(data)["methods"][0]["name"] == f"a.B.{name}"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_and_a_closed_pipe(command):
    words = [UNSTACK, *command.split(), saved(SMALL)]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "standard output: No space left" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE and "pipe" not in done.stderr


def test_a_file_that_cannot_be_finished_spares_the_older_one():
    write(Path("out/a.html"), "older")
    command = ["--fsize=1000", UNSTACK, "trace", "view", saved(SMALL), "-o", "out/a.html"]
    assert "out/a.html: File too large" in unstack(*command, program="prlimit", status=1).err
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"a.html": "older"}


@pytest.mark.parametrize(
    "content, cause",
    [
        (SMALL.decode("latin-1").encode("utf-16"), "PowerShell"),
        (b"\xef\xbb\xbf" + SMALL, "saved as text"),
        (SMALL.replace(b"\n", b" \n"), "edited as text"),
        (b"```\n" + SMALL, "edited as text"),
        (b"PK\3\4" + SMALL, "zip archive"),
    ],
    ids=["utf-16", "bom", "trailing-blanks", "pasted", "zip"],
)
def test_a_trace_that_was_handled_as_text_is_told_so(content, cause):
    assert cause in unstack("trace", "info", saved(content), status=1).err
