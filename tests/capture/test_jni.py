"""Java frames, and the crash handler beside a VM, in a real JVM under -Xcheck:jni."""

import functools
import os
import re
import shutil
import signal
import subprocess

import pytest
from device import BUILDS, HERE, JDK, build, decode, marked
from tools import tool


@functools.cache
def classes():
    tool("javac", "-d", BUILDS / "classes", HERE / "Mixed.java")
    return BUILDS / "classes"


def java(*args, flags=("-Xcheck:jni",), cwd=None, library=None, **env):
    command = [
        "prlimit",
        "--core=0",
        "java",
        *flags,
        "-cp",
        classes(),
        "Mixed",
        library or build("x86_64", "mixed.c", "-shared"),
        *args,
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=cwd, env=os.environ | env)


def stacks(mode):
    done = java(mode)
    assert (done.returncode, done.stderr) == (0, "") and "WARNING" not in done.stdout, done.stdout
    return done.stdout.split("--\n")


def test_java_frames():
    assert re.findall(r"at Mixed\.(\w+)\(", stacks("plain")[0]) == ["inner", "callback", "outer", "deep", "main"]


def test_both_kinds_in_call_order():
    text = stacks("plain")[1]
    (report,) = decode(text, build("x86_64", "mixed.c", "-shared"))
    assert marked(report["stacks"][0], "mixed.c", "Mixed.java") == [
        "print",
        "inner",
        "callback",
        "outer",
        "deep",
        "main",
    ]
    assert "libjvm" not in text


@pytest.mark.parametrize("folder", ["com.oatmeal.shop", "com.odexa.shop", "libopenjdk", "libart.so.d"])
def test_a_folder_s_name_does_not_make_a_library_the_vms(folder, tmp_path):
    (tmp_path / folder).mkdir()
    library = shutil.copy(build("x86_64", "mixed.c", "-shared"), tmp_path / folder / "libshop.so")
    assert "Java_Mixed_inner" in java("plain", library=library).stdout


def test_the_vms_own_native_methods_take_no_native_frames():
    names = re.findall(r"Java_Mixed_\w+|Mixed\.\w+(?=\()|Method\.invoke", stacks("reflection")[1])
    assert names[:6] == [
        "Java_Mixed_inner",
        "Mixed.inner",
        "Method.invoke",
        "Mixed.callback",
        "Java_Mixed_outer",
        "Mixed.outer",
    ]


def test_a_pending_exception_is_kept():
    java_alone, both = stacks("pending")
    assert "Mixed.callback" in java_alone and both.endswith("kept: the first\n")


def test_a_deep_stack_needs_few_references():
    assert stacks("deep")[0].count("Mixed.deep") == 601


def test_an_unattached_thread_says_so():
    java_alone, both = stacks("unattached")
    assert java_alone.strip() == "(no Java frames: this thread is not attached to the VM)"
    assert "#00 pc" in both and both.endswith(java_alone)


@pytest.mark.parametrize("preload", ["", JDK / "lib/libjsig.so"])
def test_the_vm_keeps_its_signals_and_a_real_crash_is_reported_to_both(tmp_path, preload):
    flags = ["-XX:-CreateCoredumpOnCrash", *(["-Xcheck:jni"] if preload else [])]
    done = java("crash", tmp_path / "reports", flags=flags, cwd=tmp_path, LD_PRELOAD=str(preload))
    assert done.stdout.startswith("installed 0\nsurvived 2000\n")
    assert done.returncode in (1, -signal.SIGABRT) and "Java_Mixed_crash" in done.stdout
    (path,) = (tmp_path / "reports").iterdir()
    (report,) = decode(path.read_text(), build("x86_64", "mixed.c", "-shared"))
    assert marked(report["stacks"][0], "mixed.c") == ["crash"] and len(report["stacks"]) > 5
