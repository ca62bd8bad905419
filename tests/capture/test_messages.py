"""A report gives the abort message, or an uncaught exception's type and what(), and `unstack` shows it as the cause."""

import signal
from pathlib import Path

import pytest
from device import build, decode, run

UNCAUGHT = "terminating due to uncaught exception of type "
LIBCXXABI = next(Path("/usr/lib").glob("*/libc++abi.so.1"), None)

# The target, and how the C++ runtime is linked.
RUNTIMES = {
    "libstdc++": ("x86_64", ("-lstdc++",)),
    "static": ("x86_64", ("-l:libstdc++.a",)),
    "libc++abi": ("x86_64", (str(LIBCXXABI), "-lstdc++")),
    "arm64": ("arm64", ("-lstdc++",)),
}
EXCEPTIONS = {
    "plain": UNCAUGHT + "std::runtime_error: cart is empty",
    "reinstalled": UNCAUGHT + "std::runtime_error: cart is empty",
    "virtual": UNCAUGHT + "shop::OutOfStock: pears",
    "int": UNCAUGHT + "int",
    "text": UNCAUGHT + "char const*: no cart",
    "rethrown": UNCAUGHT + "std::runtime_error: kept for later",
    "thread": UNCAUGHT + "std::runtime_error: in a thread",
    "none": None,
    "caught": None,
}


def messages(target, program, mode, folder, *args):
    assert run(target, program, mode, folder, *args).returncode == -signal.SIGABRT
    reports = [report for path in sorted(folder.iterdir()) for report in decode(path.read_text(), program)]
    assert all(report["cause"]["type"] == "SIGABRT" and report["stacks"][0]["frames"] for report in reports)
    return [report["cause"].get("message") or None for report in reports]


@pytest.mark.parametrize("mode", EXCEPTIONS)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_uncaught_exception(runtime, mode, tmp_path):
    target, libraries = RUNTIMES[runtime]
    if runtime == "libc++abi" and (not LIBCXXABI or mode == "rethrown"):
        pytest.skip("libc++abi is absent, or would meet libstdc++'s exception_ptr")
    program = build(target, "throws.cpp", libraries=libraries)
    assert messages(target, program, mode, tmp_path) == [EXCEPTIONS[mode]]


def test_glibc_s_assertion(tmp_path):
    wanted = "aborts: cart.c:21: total: Assertion `count > 0' failed."
    assert messages("x86_64", build("x86_64", "aborts.c"), "plain", tmp_path, "count > 0") == [wanted]


@pytest.mark.parametrize("library", ["-DBIONIC=9", "-DBIONIC=10", "-DOHOS"])
@pytest.mark.parametrize("target", ["x86_64", "musl", "x86", "arm64", "thumb"])
def test_a_phone_s_message(target, library, tmp_path):
    assert messages(target, build(target, "aborts.c", library), "plain", tmp_path, "it's 空") == ["it's 空"]


@pytest.mark.parametrize("library", ["-DGLIBC", "-DBIONIC=10", "-DOHOS"])
@pytest.mark.parametrize("mode", ["survived", "vfork"])
def test_a_later_crash_does_not_inherit_a_message(library, mode, tmp_path):
    *children, last = messages("x86_64", build("x86_64", "aborts.c", library), mode, tmp_path, "old news")
    assert last is None and ["old news" in message for message in children] == [True] * (mode == "vfork")


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("a\n      #00 pc 00001234  /fake.so\n\x1b[2J\n", "a       #00 pc 00001234  /fake.so ?[2J"),
        ("got signal 11 (SIGSEGV), code 1 (SEGV_MAPERR)", "got signal 11 (SIGSEGV), code 1 (SEGV_MAPERR)"),
        ("#00 pc 1234 /a.so #01 pc 5678 /b.so", "#00 pc 1234 /a.so #01 pc 5678 /b.so"),
        ("JNI\n\tat a.B.c(B.java:1)\n\tat a.B.d(B.java:2)", "JNI  at a.B.c(B.java:1)  at a.B.d(B.java:2)"),
        ("空" * 3000, "空" * 1364 + "..."),
    ],
    ids=["lines", "signal", "frames", "java", "long"],
)
def test_a_message_stays_text_on_its_line(message, wanted, tmp_path):
    assert messages("x86_64", build("x86_64", "aborts.c", "-DBIONIC=9"), "plain", tmp_path, message) == [wanted]
