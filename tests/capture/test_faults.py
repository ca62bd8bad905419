"""The crash handler, on real crashes. RUNS repeats each: 200 times natively and twice under qemu unless it is set."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from device import TARGETS, build, decode, marked, run

SEGV, ABORT, PASSED_ON = -signal.SIGSEGV, -signal.SIGABRT, 42
NULL = ["null", "main"]

# How the process ends, and the marked lines that its stack starts with.
FAULTS = {
    "null": (SEGV, NULL),
    "abort": (ABORT, ["abort", "main"]),
    "null-call": (SEGV, ["null-call", "main"]),
    "overflow": (SEGV, ["overflow"] * 200),
    "thread-overflow": (SEGV, ["overflow"] * 200),
    "smash": (None, []),
    "in-malloc": (None, ["in-malloc"]),
    "loader-lock": (SEGV, ["null"]),
    "threads": (SEGV, ["null"]),
    "woken-main": (SEGV, ["null"]),
    "no-descriptor": (SEGV, NULL),
    "cancelled": (SEGV, NULL),
    "chained-profiled": (PASSED_ON, NULL),
    "chained": (PASSED_ON, NULL),
    "chained-sent": (PASSED_ON, []),
    "chained-between": (PASSED_ON, NULL),
    "chained-reinstalled": (PASSED_ON, NULL),
}
WITHOUT_TABLES_IN_LIBC = ("musl", "thumb", "arm")


def crash(target, mode, folder, before=()):
    plugin = build(target, "plugin.c", "-shared", "-DBLOCKS_LOADER")
    return run(target, build(target, "faults.c"), mode, folder, plugin, before=before)


def repeat(target, once):
    """The results of `once(number)`. Under qemu a run is mostly a wait for qemu's own thread, which never answers."""
    count = int(os.environ.get("RUNS", 2 if TARGETS[target].runner else 200))
    first = once(0)
    with ThreadPoolExecutor(4) as pool:
        return [first, *pool.map(once, range(1, count))]


@pytest.mark.parametrize("mode", FAULTS)
@pytest.mark.parametrize("target", TARGETS)
def test_fault(target, mode, tmp_path):
    status, lines = FAULTS[mode]
    if (target, mode) == ("musl", "in-malloc"):
        pytest.skip("musl keeps no links in freed blocks, so this damage does not crash it")
    if target in WITHOUT_TABLES_IN_LIBC and mode in ("abort", "in-malloc"):
        lines = []

    def once(number):
        done = crash(target, mode, tmp_path / str(number))
        assert done.returncode == status if status else done.returncode < 0, done.stderr
        (report,) = (tmp_path / str(number)).iterdir()
        return report.read_text()

    texts = repeat(target, once)
    reports = decode("".join(texts), build(target, "faults.c"))
    assert len(reports) == len(texts) and all("(end of stack: " in text and "memory map" in text for text in texts)
    for report in reports:
        assert report["stacks"][0]["crashed"]
        assert marked(report["stacks"][0], "faults.c")[: len(lines)] == lines
        if "overflow" in mode:
            assert report["cause"] == {"type": "SIGSEGV", "message": "stack overflow"}
        if mode == "threads":
            assert len(report["stacks"]) >= 2


@pytest.mark.parametrize("target", TARGETS)
def test_a_report_has_the_other_threads_and_the_modules(target, tmp_path):
    crash(target, "with-idler", tmp_path)
    (path,) = tmp_path.iterdir()
    (report,) = decode(path.read_text(), build(target, "faults.c"))
    assert report["cause"] == {"type": "SIGSEGV", "message": "null pointer dereference"}
    assert (report["modules"][0]["matched_by"], len(report["stacks"])) == ("build-id", 2)
    assert "fault addr 0x0000000" in path.read_text()
    if target not in WITHOUT_TABLES_IN_LIBC:
        assert marked(report["stacks"][1], "faults.c") == ["idle"]


@pytest.mark.parametrize("target", TARGETS)
def test_a_trap_is_reported_at_its_own_line(target, tmp_path):
    assert crash(target, "trap", tmp_path).returncode in (-signal.SIGILL, -signal.SIGTRAP)
    (path,) = tmp_path.iterdir()
    assert marked(decode(path.read_text(), build(target, "faults.c"))[0]["stacks"][0], "faults.c") == ["trap", "main"]


def test_more_threads_and_modules_than_a_report_takes(tmp_path):
    assert crash("x86_64", "crowded", tmp_path).returncode == ABORT
    (path,) = tmp_path.iterdir()
    text = path.read_text()
    assert "limit of 2048 modules" in text and "limit of 1024 other threads" in text
    assert text.count("\npid: ") == 1 + 1024
    assert marked(decode(text, build("x86_64", "faults.c"))[0]["stacks"][0], "faults.c")[0] == "abort"


def test_a_child_forked_during_a_report_writes_its_own(tmp_path):
    assert crash("x86_64", "forked", tmp_path).returncode == SEGV
    reports = decode("".join(path.read_text() for path in tmp_path.iterdir()), build("x86_64", "faults.c"))
    assert sorted(report["cause"]["type"] for report in reports) == ["SIGABRT", "SIGSEGV"]


@pytest.mark.parametrize("target", TARGETS)
def test_after_a_survived_signal_a_later_handler_is_still_there(target, tmp_path):
    assert crash(target, "recovered", tmp_path).returncode == PASSED_ON


@pytest.mark.parametrize("mode", ["chained-uninstalled", "chained-uninstalled-between"])
@pytest.mark.parametrize("target", TARGETS)
def test_uninstalled_it_writes_nothing(target, mode, tmp_path):
    assert crash(target, mode, tmp_path).returncode == PASSED_ON
    assert list(tmp_path.iterdir()) == []


# qemu writes its /proc/self/maps to a file, which the size limit would forbid too.
@pytest.mark.parametrize("target", ["x86_64", "musl"])
@pytest.mark.parametrize("mode", ["size-limit", "descriptor-limit"])
def test_a_report_that_no_file_can_take_goes_to_standard_error(target, mode, tmp_path):
    for done in repeat(target, lambda _: crash(target, mode, tmp_path)):
        assert done.returncode == SEGV and "(end of stack: " in done.stderr
    assert marked(decode(done.stderr, build(target, "faults.c"))[0]["stacks"][0], "faults.c") == NULL
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("target", TARGETS)
def test_on_a_full_disk_the_reserved_room_takes_the_report(target, tmp_path):
    """The disk is a small tmpfs, in a mount namespace that ends with the run."""
    script = 'mount -t tmpfs -o size=512k none "$0" || exit 99; "$@"; echo "status $?"; cat "$0"/crash-*'
    before = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if subprocess.run([*before[:5], 'mount -t tmpfs none "$0"', tmp_path], capture_output=True).returncode:
        pytest.skip("this user may not make a mount namespace")
    for done in repeat(target, lambda _: crash(target, "full-disk", tmp_path, before)):
        assert done.stdout.startswith(f"status {128 + signal.SIGSEGV}\n*** ***") and "memory map" in done.stdout


@pytest.mark.parametrize("shift", [0, 4096, 12288])
@pytest.mark.parametrize("target", ["x86_64", "arm64"])
def test_a_library_loaded_in_16_kb_compatibility_mode(target, shift, tmp_path):
    link = "-Wl,-Bsymbolic,-e,entry,-z,max-page-size=4096,-soname,libold.so"
    old, app = build(target, "compat.c", "-DLIBRARY", "-shared", "-nostdlib", link), build(target, "compat.c")
    assert run(target, app, old, tmp_path, shift).returncode == SEGV
    (path,) = tmp_path.iterdir()
    assert re.search(r"#00 pc \w+  libold.so \(read_price\+\d+\) \(BuildId: ", path.read_text())
    assert marked(decode(path.read_text(), old, app)[0]["stacks"][0], "compat.c") == ["read", "entry", "main"]
