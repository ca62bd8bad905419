"""The report is of the crash that ended the app, whatever the app did with signals before. signals.c has the steps."""

import errno
import re
import signal
from pathlib import Path

import pytest
from device import TARGETS, build, decode, marked, run

EXITED_IN_HANDLER = 42
SEGV, ABORT, KILL = -signal.SIGSEGV, -signal.SIGABRT, -signal.SIGKILL
FATAL = ["SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGSTKFLT", "SIGSYS", "SIGTRAP"]
SIGCHAIN = next(Path("/usr/lib").glob("*/android/libsigchain.so.0"), None)
NATIVE = ["x86_64", "musl"]


def when_written(path):
    """A name has only milliseconds. Within one, a child's report comes before that of the parent that waited for it."""
    milliseconds, pid = map(int, re.findall(r"\d+", path.name)[:2])
    return milliseconds, -pid


def play(target, script, folder, before=()):
    """Returns the finished process and its reports' texts, oldest first."""
    if target == "x86" and re.search(r"(threads|background):\d+ probe( |$)", script):
        pytest.skip("after a handler returns, qemu-i386 gives a thread another's thread-local variables")
    numbers = {name: int(getattr(signal, name)) for name in FATAL} | {"EALREADY": errno.EALREADY}
    steps = re.sub(r"[A-Z]+", lambda name: str(numbers[name[0]]), script).split()
    done = run(target, build(target, "signals.c"), folder, *steps, before=before)
    return done, [path.read_text() for path in sorted(folder.glob("*"), key=when_written)]


def crashes(target, texts):
    """Each report's signal, and the marked line of a fault."""
    reports = decode("".join(texts), build(target, "signals.c")) if texts else []
    causes = [(report["cause"]["type"], marked(report["stacks"][0], "signals.c")) for report in reports]
    return [f"{name} {lines[0]}" if name == "SIGSEGV" and lines else name for name, lines in causes]


def check(target, script, folder, status, *wanted, before=()):
    done, texts = play(target, script, folder, before)
    assert (done.returncode, crashes(target, texts)) == (status, list(wanted)), done.stderr
    return done, texts


# Each survives its signal, and is known to have done so by the time of its last step.
SURVIVALS = {
    "siglongjmp": "jumps-or-resets:SIGSEGV install probe",
    "siglongjmp-often": "jumps-or-resets:SIGSEGV install repeat:50 probe",
    "siglongjmp-from-signal-stack": "jumps-on-stack:SIGILL install repeat:3 probe:SIGILL",
    "siglongjmp-once": "jumps-once:SIGSEGV install probe",
    "siglongjmp-rearmed": "rearms-and-jumps:SIGILL install repeat:3 probe:SIGILL",
    "siglongjmp-in-threads": "jumps-or-resets:SIGSEGV install threads:8 probe threads:8 probe",
    "longjmp": "jumps-nodefer:SIGILL install plain-jumps repeat:3 probe:SIGILL nap:400",
    "longjmp-still-blocked": "jumps:SIGILL install plain-jumps probe:SIGILL work:400",
    "mended": "unguards:SIGSEGV install repeat:50 touch",
    "mended-once": "unguards-and-resets:SIGSEGV install touch nap:400",
    "returned": "returns:SIGTRAP install repeat:3 raise:SIGTRAP",
    "returned-from-sigabrt": "returns:SIGABRT install repeat:3 raise:SIGABRT nap:400",
    "ignored": "ignore:SIGSYS install repeat:3 raise:SIGSYS",
    "thread-ended": "ends-thread:SIGILL install threads:1 raise:SIGILL",
}


@pytest.mark.parametrize("name", SURVIVALS)
@pytest.mark.parametrize("target", TARGETS)
def test_the_crash_after_a_survived_signal_is_reported_in_full(target, name, tmp_path):
    script = re.sub(r" (nap|work):400", "", SURVIVALS[name])
    _, (text,) = check(target, script + " null", tmp_path, SEGV, "SIGSEGV null")
    assert "memory map" in text


@pytest.mark.parametrize("end", ["kill", "exit"])
@pytest.mark.parametrize("name", SURVIVALS)
@pytest.mark.parametrize("target", [*NATIVE, "arm64"])
def test_a_survived_signal_leaves_no_report(target, name, end, tmp_path):
    """At exit() the library has a last look, so no time need pass."""
    script = SURVIVALS[name] if end == "kill" else re.sub(r" (nap|work):400", "", SURVIVALS[name])
    check(target, f"{script} {end}", tmp_path, KILL if end == "kill" else 0)


@pytest.mark.parametrize("target", ["thumb", "arm"])
def test_where_the_c_library_has_no_unwind_tables_the_timer_sees_a_jump(target, tmp_path):
    check(target, "jumps:SIGILL install probe:SIGILL work:400 kill", tmp_path, KILL)


@pytest.mark.parametrize("name", FATAL)
@pytest.mark.parametrize("target", NATIVE)
def test_each_signal_can_be_survived_and_then_be_the_crash(target, name, tmp_path):
    script = f"jumps-once:{name} install probe:{name} raise:{name}"
    check(target, script, tmp_path, -getattr(signal, name), name)


# The script, how the process ends, and the reports.
ENDS = {
    "handler-exits": ("exits:SIGSEGV install null", EXITED_IN_HANDLER, "SIGSEGV null"),
    "handler-aborts": ("aborts:SIGSEGV install null", ABORT, "SIGSEGV null"),
    "handler-unblocks": ("unblocks-and-raises:SIGSEGV install null", SEGV, "SIGSEGV null"),
    "handler-takes-long": ("works-and-exits:SIGSEGV install null", EXITED_IN_HANDLER, "SIGSEGV null"),
    "handler-is-one-shot": ("returns-once:SIGSEGV install null", SEGV, "SIGSEGV null"),
    "handler-that-jumped-exits": ("jumps:SIGSEGV install repeat:3 probe null", EXITED_IN_HANDLER, "SIGSEGV null"),
    "handler-restores": ("system:SIGSEGV restores-displaced:SIGSEGV install null", SEGV, "SIGSEGV null"),
    "later-restores": ("system:SIGSEGV install restores-displaced:SIGSEGV null", SEGV, "SIGSEGV null"),
    "abort-is-handled": ("returns:SIGABRT install abort", ABORT, "SIGABRT"),
    "abort-is-ignored": ("ignore:SIGABRT install abort", ABORT, "SIGABRT"),
    "fault-is-ignored": ("ignore:SIGSEGV install null", SEGV, "SIGSEGV null"),
    "many-crash": ("system:SIGSEGV install threads:8 null", SEGV, "SIGSEGV null"),
    "others-survive": ("jumps-or-resets:SIGSEGV install background:4 probe nap:300 abort", ABORT, "SIGABRT"),
    "other-jumped-unseen": ("jumps:SIGSEGV install background:1 probe-and-idle nap:600 abort", ABORT, "SIGABRT"),
    "reset-between-installs": ("install default:SIGSEGV install null", SEGV, "SIGSEGV null"),
    "reset-then-uninstalled": ("install default:SIGSEGV uninstall install null", SEGV, "SIGSEGV null"),
    "replaced": ("install exits:SIGSEGV install install:EALREADY null", EXITED_IN_HANDLER, "SIGSEGV null"),
    "installed-after-survival": ("jumps:SIGILL install probe:SIGILL install null", SEGV, "SIGSEGV null"),
    "fork": ("install fork abort check-reserve null", SEGV, "SIGABRT", "SIGSEGV null"),
    "blocked-then-prepared": ("install block prepare null", SEGV, "SIGSEGV null"),
    "no-descriptor": ("jumps:SIGILL install probe:SIGILL use-up-descriptors null", SEGV, "SIGSEGV null"),
}


@pytest.mark.parametrize("name", ENDS)
@pytest.mark.parametrize("target", TARGETS)
def test_one_report_for_each_process_that_crashed(target, name, tmp_path):
    script, status, *wanted = ENDS[name]
    check(target, script, tmp_path, status, *wanted)


# qemu turns vfork() into fork(), and cannot exec() itself.
NATIVE_ENDS = {
    "vfork": ("install vfork:3 wild check-reserve null", SEGV, *["SIGSEGV wild"] * 3, "SIGSEGV null"),
    "vfork-exits": ("install vfork:1 exit check-reserve null", SEGV, "SIGSEGV null"),
    "vfork-survives": ("jumps-once:SIGSEGV install vfork:1 probe probe null", SEGV, "SIGSEGV null"),
    "vfork-dies-in-handler": ("jumps:SIGSEGV install vfork:1 wild exit", 0, "SIGSEGV wild"),
    "handler-restarts": ("restarts:SIGSEGV install null", 0, "SIGSEGV null"),
    "small-signal-stack": ("jumps:SIGSEGV small-stack:2 install probe probe abort", ABORT, "SIGABRT"),
    "more-threads-than-incidents": ("jumps:SIGSEGV install threads:100 probe abort", ABORT, "SIGABRT"),
}


@pytest.mark.parametrize("name", NATIVE_ENDS)
@pytest.mark.parametrize("target", NATIVE)
def test_children_and_crowds(target, name, tmp_path):
    script, status, *wanted = NATIVE_ENDS[name]
    check(target, script, tmp_path, status, *wanted)


@pytest.mark.parametrize(
    "installs",
    [
        "install calls-displaced:SIGSEGV install",
        "install calls-displaced:SIGSEGV uninstall install",
        "install calls-displaced:SIGSEGV install calls-displaced:SIGSEGV install",
    ],
)
@pytest.mark.parametrize("target", TARGETS)
def test_after_a_second_install_each_handler_runs_once(target, installs, tmp_path):
    done, _ = check(target, f"system:SIGSEGV {installs} null", tmp_path, SEGV, "SIGSEGV null")
    assert re.findall(r"(?m)^(called|system)", done.stdout) == ["called", "system"]


@pytest.mark.parametrize("target", TARGETS)
def test_a_cleared_folder_is_made_again_with_its_parents(target, tmp_path):
    check(target, "install clear:2 null", tmp_path / "cache/app/crashes", SEGV, "SIGSEGV null")


@pytest.mark.parametrize("target", ["x86_64", "arm64"])
def test_threads_that_mask_signals_cost_the_others_nothing(target, tmp_path):
    script = "install block background:20 idle background:20 await-signals unblock background:50 idle nap:300 null"
    _, texts = check(target, script, tmp_path, SEGV, "SIGSEGV null")
    (report,) = decode(texts[0], build(target, "signals.c"))
    assert sum(marked(stack, "signals.c") == ["idle"] for stack in report["stacks"]) == 50
    assert texts[0].count("or blocks signals") >= 40


# ART's own libsigchain, which stands between the kernel and every handler of a signal that it has claimed.
under_sigchain = pytest.mark.skipif(not SIGCHAIN, reason="android-libart is not installed")
PRELOAD = ["env", f"LD_PRELOAD={SIGCHAIN}"]


@under_sigchain
@pytest.mark.parametrize("fault", ["null", "wild", "raise:SIGSEGV", "abort"])
@pytest.mark.parametrize("installs", ["install", "install calls-displaced:SIGSEGV install", "install uninstall"])
def test_under_sigchain_the_system_sees_what_it_would_without_us(fault, installs, tmp_path):
    start = "system:SIGSEGV system:SIGABRT claim:SIGSEGV"
    alone, _ = play("x86_64", f"{start} {fault}", tmp_path, PRELOAD)
    done, texts = play("x86_64", f"{start} {installs} {fault}", tmp_path, PRELOAD)
    assert "#02 pc" in alone.stdout and alone.returncode == (ABORT if fault == "abort" else SEGV)
    assert (done.returncode, done.stdout.removeprefix("called\n")) == (alone.returncode, alone.stdout)
    assert len(texts) == ("uninstall" not in installs)
    assert all(re.search(r"#00 .*", alone.stdout)[0] in text for text in texts)


@under_sigchain
@pytest.mark.parametrize("end", ["kill", "wild"])
def test_under_sigchain_a_survived_signal_leaves_no_report(end, tmp_path):
    script = f"jumps:SIGSEGV claim:SIGSEGV install repeat:3 probe {end}"
    wanted = (KILL,) if end == "kill" else (EXITED_IN_HANDLER, "SIGSEGV wild")
    check("x86_64", script, tmp_path, *wanted, before=PRELOAD)
