"""Runs the program under test, and the compilers and oracles that the tests use."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UNSTACK = Path(os.environ.get("UNSTACK", ROOT / "build/unstack")).resolve()
TARGETS = {
    "arm64-v8a": ["--target=aarch64-linux-android21"],
    "armeabi-v7a": ["--target=armv7a-linux-androideabi21", "-mthumb"],
    "x86": ["--target=i686-linux-android21"],
    "x86_64": ["--target=x86_64-linux-android21"],
    "riscv64": ["--target=riscv64-linux-android35"],
}


@functools.cache
def llvm(name):
    """The LLVM tool of the version that scripts/setup chose."""
    version = tool(ROOT / "scripts/llvm-version").strip()
    return shutil.which(f"{name}-{version}") or name


def tool(*args, stdin=None, cwd=None):
    """The output of a compiler or an oracle, which must succeed."""
    done = subprocess.run([str(a) for a in args], input=stdin, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def unstack(*args, stdin=b"", status=0, cwd=None, env=None, program=UNSTACK):
    """The finished process, with `out` and `err` as text. Any other exit status fails the test."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(
        [program, *map(str, args)], input=stdin, cwd=cwd, env=os.environ | (env or {}), capture_output=True, timeout=120
    )
    done.out, done.err = (text.decode(errors="surrogateescape") for text in (done.stdout, done.stderr))
    assert done.returncode == status, done.err
    return done


@functools.cache
def is_sanitized():
    return any(mark in UNSTACK.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))


def capped(*args, mebibytes=512, seconds=10, **more):
    """As unstack(), but the program is refused more heap than that, and killed after that much processor time."""
    if is_sanitized():  # its shadow memory is beyond any cap
        return unstack(f"--cpu={seconds * 5}", UNSTACK, *args, program="prlimit", **more)
    return unstack(f"--cpu={seconds}", f"--data={mebibytes << 20}", UNSTACK, *args, program="prlimit", **more)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def objcopy(source, out, *flags):
    out.parent.mkdir(parents=True, exist_ok=True)
    tool(llvm("llvm-objcopy"), *flags, source, out)
    return out
