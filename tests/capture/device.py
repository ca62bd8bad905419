"""Builds the device library and test programs for each target, runs them, and decodes what they print."""

import atexit
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tools import ROOT, llvm, tool, unstack

HERE = Path(__file__).parent
BUILDS = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, BUILDS)
JDK = Path(shutil.which("javac")).resolve().parents[1]


class Target(NamedTuple):
    compiler: str
    flags: str = ""
    runner: tuple = ()


def emulated(triple, qemu, flags=""):
    root = "/usr/" + triple.replace("armv7a", "arm")
    return Target(llvm("clang"), f"--target={triple} {flags}", (qemu, "-L", root, "-E", f"LD_LIBRARY_PATH={root}/lib"))


TARGETS = {
    "x86_64": Target(os.environ.get("NATIVE_CC", "gcc"), os.environ.get("NATIVE_CFLAGS", "")),
    "musl": Target("musl-gcc"),
    "x86": emulated("i686-linux-gnu", "qemu-i386"),
    "arm64": emulated("aarch64-linux-gnu", "qemu-aarch64", "-mbranch-protection=pac-ret"),
    "thumb": emulated("armv7a-linux-gnueabihf", "qemu-arm", "-mthumb"),
    "arm": emulated("armv7a-linux-gnueabihf", "qemu-arm", "-marm"),
}
WARNINGS = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wmissing-prototypes -Werror"


def cmake(source, out, target, *options):
    compiler, flags, runner = TARGETS[target]
    linker = "-fuse-ld=lld" if runner else ""
    links = [f"-DCMAKE_{kind}_LINKER_FLAGS={linker}" for kind in ("EXE", "SHARED")]
    settings = [f"-DCMAKE_C_COMPILER={compiler}", f"-DCMAKE_C_FLAGS={flags} {WARNINGS}", *links, *options]
    tool("cmake", "-S", source, "-B", out, "-DCMAKE_BUILD_TYPE=Release", *settings)
    tool("cmake", "--build", out, "-j2")
    return out


@functools.cache
def library(target, kind="Release"):
    options = [f"-DUNSTACK_JNI_INCLUDE={JDK}/include", f"-DCMAKE_BUILD_TYPE={kind}"]
    return cmake(ROOT / "capture", BUILDS / f"{target}-{kind}", target, *options) / "libunstack_capture.a"


@functools.cache
def build(target, source, *flags, libraries=()):
    """With -O0 among the flags, the library is unoptimised too."""
    compiler, target_flags, runner = TARGETS[target]
    out = Path(tempfile.mkdtemp(dir=BUILDS)) / Path(source).stem
    usual = (
        "-O2 -g -fomit-frame-pointer -fasynchronous-unwind-tables -fno-stack-protector -fPIC -D_GNU_SOURCE -rdynamic"
    )
    link = ["-Wl,--build-id,--eh-frame-hdr,-z,now", *(["-fuse-ld=lld"] if runner else []), "-pthread"]
    includes = [f"-I{path}" for path in (ROOT / "capture/include", JDK / "include", JDK / "include/linux")]
    kind = [] if "-shared" in flags else ["-pie"]
    tool(
        compiler,
        *f"{target_flags} {usual}".split(),
        *kind,
        *includes,
        *link,
        *flags,
        HERE / source,
        library(target, "Debug") if "-O0" in flags else library(target),
        *libraries,
        "-o",
        out,
    )
    return out


def run(target, program, *args, before=()):
    limits = ["prlimit", "--core=0", "--stack=1048576:"]
    command = [*before, *limits, *TARGETS[target].runner, program, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def marks(*sources):
    """From (file, line) to the name that a comment gives that line."""
    return {
        (source, number): found[1]
        for source in sources
        for number, line in enumerate((HERE / source).read_text().splitlines(), 1)
        if (found := re.search(r"[*/] @([\w-]+)", line))
    }


def decode(log, *symbols):
    arguments = [word for path in symbols for word in ("-s", path)]
    return [json.loads(line) for line in unstack("--json", *arguments, stdin=log).out.splitlines()]


def marked(stack, *sources):
    """The marked lines that a decoded stack passes through, innermost first."""
    names = marks(*sources)
    places = [(Path(s.get("file", "")).name, s["line"]) for frame in stack["frames"] for s in frame.get("source", [])]
    return [names[place] for place in places if place in names]
