"""Builds fixtures/shop.cpp, and writes logs of its calls. llvm-symbolizer says what each frame should decode to."""

import atexit
import functools
import json
import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from tools import TARGETS, llvm, objcopy, tool, unstack, write

SOURCE = Path(__file__).with_name("fixtures") / "shop.cpp"
ARM64, ARM = "arm64-v8a", "armeabi-v7a"
BASES = {ARM64: 0x71C4A20000, ARM: 0xC8D30000, "x86": 0xC8D30000, "x86_64": 0x71C4A20000, "riscv64": 0x31C4A20000}
APP = "/data/app/~~x1==/com.example.shop-y2=="
BANNER = "*** " * 15 + "***\n"
BARE = "    #{n:02} pc {pc:016x}  " + APP + "/lib/{folder}/libshop.so"
WITH_SYMBOL = BARE + " ({symbol}+{offset})"
WITH_ID = BARE + " (BuildId: {id})"
BUILDS = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, BUILDS)


class Call(NamedTuple):
    address: int
    size: int
    symbol: str
    start: int
    lines: list


def library(abi=ARM64, *flags):
    return built(abi, *flags)


@functools.cache
def built(abi, *flags):
    out = Path(tempfile.mkdtemp(dir=BUILDS)) / "libshop.so"
    link = ["-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,--build-id=sha1,-soname,libshop.so"]
    tool(llvm("clang"), *TARGETS[abi], "-O2", "-g", "-fPIC", "-fno-exceptions", *link, *flags, SOURCE, "-o", out)
    return out


def older(abi=ARM64):
    return library(abi, "-DOLDER")


@functools.cache
def build_id(path):
    found = re.search(r"Build ID: (\w+)", tool(llvm("llvm-readelf"), "-n", path))
    return found and found[1]


def code_segment(path):
    """Its file offset and its address."""
    row = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ \w+ R E", tool(llvm("llvm-readelf"), "-l", path))
    return int(row[1], 16), int(row[2], 16)


def oracle(path, addresses):
    rows = tool(llvm("llvm-symbolizer"), "--output-style=JSON", f"--obj={path}", *map(hex, addresses))
    return [[frame["Line"] for frame in row["Symbol"]] for row in json.loads(rows)]


@functools.cache
def all_calls(path):
    found = []
    listing = tool(llvm("llvm-objdump"), "-d", "--no-show-raw-insn", "-j", ".text", path)
    for start, symbol, body in re.findall(r"(?ms)^(\w+) <(\w+)>:$(.*?)(?=^\w+ <\w+>:$|\Z)", listing):
        code = [(int(address, 16), name) for address, name in re.findall(r"(?m)^ +(\w+):\s+(\S+)", body)]
        for (address, name), (after, _) in zip(code, code[1:], strict=False):
            if name in ("bl", "blx", "blr", "callq", "calll", "jalr", "jal"):
                found.append(Call(address, after - address, symbol, int(start, 16), []))
    here, after = oracle(path, [c.address for c in found]), oracle(path, [c.address + c.size for c in found])
    return [c._replace(lines=a) for c, a, b in zip(found, here, after, strict=True) if a != b and all(a)]


def calls(path=None):
    found = [call for call in all_calls(path or library()) if call.symbol != "sprawl"]
    assert len(found) >= 3
    return found


@functools.cache
def demangled(symbol):
    return tool(llvm("llvm-cxxfilt"), symbol).strip()


def frames(template, abi=ARM64, path=None, returns=False, shift=0):
    """A line for each call, as callers' frames. Thumb addresses keep their low bit."""
    path = path or library(abi)
    text = ""
    for n, call in enumerate(calls(path), 1):
        pc = call.address + (call.size if returns else 0)
        values = {"symbol": call.symbol, "name": demangled(call.symbol), "offset": pc - call.start}
        pc += (abi == ARM) + shift
        folder = {ARM64: "arm64", ARM: "arm"}.get(abi, abi)
        text += template.format(n=n, pc=pc, abs=BASES[abi] + pc, id=build_id(path), folder=folder, **values) + "\n"
    return text


def wanted(path=None):
    return [call.lines for call in calls(path)]


def reports(log, *symbols, flags=(), status=0):
    arguments = [word for path in symbols for word in ("-s", path)]
    return [
        json.loads(line) for line in unstack("--json", *arguments, *flags, stdin=log, status=status).out.splitlines()
    ]


def frames_of(*found):
    return [frame for report in found for stack in report["stacks"] for frame in stack["frames"]]


def decode(log, *symbols, flags=()):
    return frames_of(*reports(log, *symbols, flags=flags))


def lines_of(decoded):
    return [[source["line"] for source in frame.get("source", [])] for frame in decoded]


def statuses(decoded):
    return {frame["status"] for frame in decoded}


def assert_decodes(log, *symbols, path=None, flags=()):
    """The log's frames are exactly the calls of `path`, and all resolve. Returns the report."""
    path = path or library()
    (report,) = reports(log, *(symbols or [path]), flags=flags)
    assert lines_of(frames_of(report)) == wanted(path)
    assert statuses(frames_of(report)) == {"resolved"}
    return report


def copy(source, out):
    return write(out, source.read_bytes())


def stripped(source, out):
    return objcopy(source, out, "--strip-all")


def archive(out, entries, method=zipfile.ZIP_DEFLATED):
    out.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(out, "w", method) as file:
        for name, content in entries.items():
            file.writestr(name, content.read_bytes() if isinstance(content, Path) else content)
    return out


def apk(out, content, offset=0x8000):
    """An APK in which the library's bytes start at `offset`."""
    name, header = f"lib/{ARM64}/libshop.so", 30
    padding = bytes(offset - 2 * header - len("assets/pad") - len(name))
    return archive(out, {"assets/pad": padding, name: content}, zipfile.ZIP_STORED)
