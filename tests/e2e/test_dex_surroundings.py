"""`unstack dex` with odd files, odd paths, and output that cannot be written."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
import test_vm_command
from dalvik import assemble
from machine import run
from tools import UNSTACK, unstack, write

COMMANDS = {"list": [], "show": ["App.fib"], "run": ["App.fib", "10"]}
each_command = pytest.mark.parametrize("command", COMMANDS)


def app():
    return assemble(*test_vm_command.SOURCES)


@each_command
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (Path.touch, "it is empty"),
        (Path.mkdir, "regular file"),
        (os.mkfifo, "regular file"),
        (lambda path: path.symlink_to(path), "symbolic links"),
    ],
)
def test_what_is_no_app_is_named(command, make, cause):
    make(Path("app.dex"))
    error = unstack("dex", command, "app.dex", *COMMANDS[command], status=1).err
    assert "app.dex: " in error and cause in error


@each_command
def test_an_unreadable_file(command):
    write(Path("app.dex"), app()).chmod(0)
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    done = unstack(*as_user, UNSTACK, "dex", command, "app.dex", *COMMANDS[command], program="env", status=1)
    assert "app.dex: Permission denied" in done.err


def test_paths_with_spaces_and_chinese():
    path = write(Path("我的 应用/a b.dex"), app())
    assert unstack("dex", "run", path, "App.fib", 10, "--trace", "结果 1/跟踪.trace").out == "55\n"
    assert "App.fib" in unstack("trace", "top", "结果 1/跟踪.trace").out


def writing_to(stream, command):
    words = [UNSTACK, "dex", command, write(Path("app.dex"), app()), *COMMANDS[command]]
    return subprocess.run(words, stdout=stream, stderr=subprocess.PIPE, text=True, timeout=60)


@each_command
def test_a_closed_pipe_ends_it_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = writing_to(writer, command)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, "")


@each_command
def test_a_full_disk(command):
    with open("/dev/full", "w") as full:
        done = writing_to(full, command)
    assert (done.returncode, done.stderr) == (1, "unstack: standard output: No space left on device\n")


def test_a_trace_that_does_not_fit_leaves_no_file():
    words = ["dex", "run", write(Path("app.dex"), app()), "App.fib", 10, "--trace", "out.trace"]
    done = unstack("--fsize=100", UNSTACK, *words, program="prlimit", status=1)
    assert "out.trace: File too large" in done.err and os.listdir() == ["app.dex"]


def test_a_name_stays_one_word_in_a_suggested_option():
    hostile = app().replace(b"LUnmade;", b"LUn'$x';")
    suggestion = run(hostile, "Un'$x'.get", status=1).err.partition("; ")[2].partition(" gives")[0]
    assert shlex.split(suggestion) == ["--stub", "Un'$x'.<init>()="]
