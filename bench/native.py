"""Addresses to source lines, straight from DWARF."""

import os
import random
import re
from collections.abc import Iterator
from pathlib import Path

from race import UNSTACK, NotComparable, Result, llvm, output, race

# Each input's name, its package, and where that puts it.
INPUTS = [
    ("python3.11d", "python3.11-dbg", "bin/python3.11d"),
    ("libstdc++", "libstdc++6-12-dbg", "lib/*/debug/libstdc++.so.6"),
]
ROUNDS_BY_ADDRESSES = {32: 21, 100_000: 5}


def random_addresses(binary: Path, count: int) -> str:
    """A random function, then a random byte in it."""
    listing = output([llvm("llvm-nm"), "-S", "--defined-only", binary])
    sized = [(int(a, 16), int(b, 16)) for a, b in re.findall(r"(?m)^(\w+) (0*[1-9a-f]\w*) [tTwW] ", listing)]
    chance = random.Random(1)
    return "".join(f"{start + chance.randrange(size):#x}\n" for start, size in chance.choices(sized, k=count))


def chains(text: str) -> list[tuple[list[str], list[str]]]:
    """Each answer's places and inlined functions. The outermost name is left out: any alias of it is right."""
    answers = [block.splitlines() for block in re.split(r"(?m)^0x\w+\n", text)[1:]]
    return [([os.path.normpath(p) for p in lines[1::2] if not p.endswith(":0")], lines[:-2:2]) for lines in answers]


def check_agreement(binary: Path, asked: Path) -> None:
    """One answer in a thousand may differ, as where two units describe the same code."""
    tools = ([str(UNSTACK), "addr2line"], [llvm("llvm-addr2line")])
    ours, theirs = (chains(output([*tool, "-afie", binary], asked)) for tool in tools)
    differing = sum(a != b for a, b in zip(ours, theirs, strict=True))
    if differing > len(theirs) // 1000:
        raise NotComparable(f"{binary}: {differing} of {len(theirs)} answers differ")


def results(scratch: Path) -> Iterator[Result]:
    for name, package, pattern in INPUTS:
        binary = next(Path("/usr").glob(pattern), None)
        if not binary:
            raise NotComparable(f"{name} is missing: install {package}")
        for count, rounds in ROUNDS_BY_ADDRESSES.items():
            asked = scratch / "addresses"
            asked.write_text(random_addresses(binary, count))
            check_agreement(binary, asked)
            ours, theirs = [UNSTACK, "addr2line", "-afiCe", binary], [llvm("llvm-addr2line"), "-afiCe", binary]
            yield race(f"{name}, {count:,} addresses", ours, theirs, asked, rounds)
