"""Decoding among odd files, closed pipes and full disks."""

import json
import os
import resource
import signal
import subprocess
import threading

import crashes
import pytest
import shop
from shop import library
from test_command import Live, crash, on_terminal
from tools import UNSTACK, unstack, write

MAPS = crashes.ARKTS / "symbols"
JSCRASH = crashes.FAMILIES["jscrash"]()
COMMANDS = {"decode": ["-s", MAPS], "jsonl": ["--jsonl"], "ndk-stack": ["ndk-stack", "-sym", MAPS, "-i"]}
COMMANDS["hstack"] = ["hstack", "-s", MAPS, "-i"]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_log_that_cannot_be_read_is_named(command, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert "loop: Too many levels of symbolic links" in unstack(*COMMANDS[command], "loop", status=1).err
    (tmp_path / "folder").mkdir()
    assert "folder: " in unstack(*COMMANDS[command], "folder", status=1).err
    write(tmp_path / "secret", JSCRASH).chmod(0)
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else ["env"]
    done = unstack(*as_user[1:], UNSTACK, *COMMANDS[command], "secret", program=as_user[0], status=1)
    assert "secret: Permission denied" in done.err


def test_a_fifo_is_read_as_a_log(tmp_path):
    os.mkfifo(tmp_path / "崩溃 日志")
    threading.Thread(target=(tmp_path / "崩溃 日志").write_text, args=[JSCRASH], daemon=True).start()
    report = json.loads(unstack("--json", "-s", MAPS, "崩溃 日志").out)
    assert (report["input"], shop.statuses(shop.frames_of(report))) == ("崩溃 日志", {"resolved"})


@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN])
@pytest.mark.parametrize("command", ["decode", "jsonl", "ndk-stack"])
def test_a_closed_pipe_ends_it(command, disposition, tmp_path):
    log = write(tmp_path / "log", (json.dumps({"log": crash()}) + "\n") * 3)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [UNSTACK, *COMMANDS[command], log],
        stdout=writer,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, disposition),
    )
    os.close(writer)
    told = [line for line in done.stderr.splitlines() if b"libshop" not in line]
    assert (done.returncode, told) in [(-signal.SIGPIPE, []), (1, [b"unstack: standard output: Broken pipe"])]


def test_hstack_passes_over_what_is_no_log_and_writes_to_no_pipe(tmp_path):
    write(tmp_path / "我的 日志/a b", JSCRASH)
    write(tmp_path / "我的 日志/c", JSCRASH)
    os.mkfifo(tmp_path / "我的 日志/fifo")
    os.mkfifo(tmp_path / "我的 日志/_c")
    (tmp_path / "我的 日志/loop").symlink_to("loop")
    doubt, line = unstack(*COMMANDS["hstack"], "我的 日志", status=1).err.splitlines()
    assert "sourceMaps.map: unverified" in doubt
    assert "我的 日志/_c" in line and "at cost (" in (tmp_path / "我的 日志/_a b").read_text()


def test_hstack_leaves_no_half_on_a_full_disk(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    write(tmp_path / "logs/a", JSCRASH)
    done = subprocess.run([UNSTACK, *COMMANDS["hstack"], "logs"], capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 1 and "logs/_a: File too large" in done.stderr
    assert os.listdir("logs") == ["a"]


def test_ndk_stack_passes_no_control_to_a_terminal(tmp_path):
    log = write(tmp_path / "log", "#1 pc \033c\a (libshop.so+0x10)\n")
    assert b"#1 0x\\x1bc\\x07" in on_terminal("ndk-stack", "-sym", MAPS, "-i", log)


def test_a_store_that_is_made_while_a_live_pipe_runs():
    with Live() as live:
        assert shop.statuses(live.answer(crash())) == {"missing"}
        unstack("store", "add", library())
        assert shop.lines_of(live.answer(crash())) == shop.wanted()


def test_a_terminal_is_not_waited_for():
    ours, theirs = os.openpty()
    done = subprocess.run([UNSTACK, "-s", MAPS], stdin=theirs, capture_output=True, text=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 2 and "give a log's name" in done.stderr
