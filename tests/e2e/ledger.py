"""Builds the fixture library in many ways, and asks a symbolizer about every instruction in it."""

import json
import os
import re
from pathlib import Path

from tools import TARGETS, llvm, tool, unstack, write

FIXTURES = Path(__file__).with_name("fixtures")
SOURCES = [FIXTURES / "ledger.cpp", FIXTURES / "bank.cpp"]


def build(folder, flags="", abi="arm64-v8a", sources=SOURCES):
    """With clang for an ABI, or with the host's GCC for "gcc"."""
    folder.mkdir(parents=True, exist_ok=True)
    compiler = ["gcc"] if abi == "gcc" else [llvm("clang"), *TARGETS[abi], "-fuse-ld=lld"]
    common = ["-O2", "-g", "-fPIC", "-fno-exceptions", "-nostdlib", "-shared", "-Wl,--build-id=sha1"]
    tool(*compiler, *common, *flags.split(), *sources, "-o", "libledger.so", cwd=folder)
    return folder / "libledger.so"


def many_units(folder, count):
    """Writes that many sources, each of 40 functions with an inlined call."""
    step = "static inline int step(int x) { return x * x + 3; }\n"
    function = "int function_{0}_of_a_unit_with_many(int x) {{\nreturn step(x) + {0}; }}\n"
    texts = [step + "".join(function.format(unit * 40 + n) for n in range(40)) for unit in range(count)]
    return [write(folder / f"{n}.c", text) for n, text in enumerate(texts)]


def functions(path):
    """(start, size, name) of each function."""
    rows = re.findall(r"(?m)^(\w+) (\w+) [tTwW] ([^$.\s]\S*)$", tool(llvm("llvm-nm"), "-S", "--defined-only", path))
    return [(int(start, 16) & ~1, int(size, 16), name) for start, size, name in rows if int(size, 16)]


def start_of(path, name):
    """Of a function or a variable."""
    return int(re.search(rf"(?m)^(\w+) \w {name}$", tool(llvm("llvm-nm"), path))[1], 16)


def addresses(path):
    return [start + at for start, size, _ in functions(path) for at in range(1, min(size, 600), 2)]


def _chains(text):
    return [
        [
            (f["FunctionName"], os.path.normpath(f["FileName"]), f["Line"], f["Column"], f["Discriminator"])
            for f in json.loads(line)["Symbol"]
        ]
        for line in text.splitlines()
    ]


def _request(path, asked):
    return ["--output-style=JSON", "--no-demangle", f"--obj={path}"], "".join(f"{a:#x}\n" for a in asked)


def ours(path, asked, *flags, status=0):
    """For each address its frames as (name, file, line, column, discriminator); and the remarks."""
    arguments, stdin = _request(path, asked)
    done = unstack("llvm-symbolizer", *arguments, *flags, stdin=stdin, status=status)
    return _chains(done.out), done.err


def llvms(path, asked):
    arguments, stdin = _request(path, asked)
    return _chains(tool(llvm("llvm-symbolizer"), *arguments, stdin=stdin))


def assert_agrees(path, oracle=None, flags=(), least_depth=3):
    """LLVM names the outermost frame by any one symbol there, so ours may be an alias, or lack a suffix like .cold."""
    oracle = oracle or path
    asked, known = addresses(oracle), functions(oracle)
    wanted, (got, remarks) = llvms(oracle, asked), ours(path, asked, *flags)
    assert remarks == ""
    assert max(map(len, wanted)) >= least_depth
    for address, mine, theirs in zip(asked, got, wanted, strict=True):
        aliases = {name.split(".")[0] for start, size, name in known if start <= address <= start + size}
        assert mine[-1][0].split(".")[0] in aliases, hex(address)
        if theirs[0][2] or mine[0][2]:
            assert (mine[:-1], mine[-1][1:]) == (theirs[:-1], theirs[-1][1:]), hex(address)


def section(path, name):
    """Its address, file offset and size."""
    row = re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", tool(llvm("llvm-readelf"), "-SW", path))
    return tuple(int(number, 16) for number in row.groups())


def patch(path, offset, data):
    content = bytearray(path.read_bytes())
    content[offset : offset + len(data)] = data
    path.write_bytes(content)
