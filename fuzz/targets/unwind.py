"""The unwind tables of the tests' libraries in the form that unwind.c reads, with stacks that lead into their code."""

import runpy
import struct
from collections.abc import Iterable
from pathlib import Path

BASE, IS_INTERRUPTED, IS_ARM = 0x10000, 1, 2
TABLES = [(".eh_frame_hdr", ".eh_frame", 0), (".ARM.exidx", ".ARM.extab", IS_ARM)]
sections = runpy.run_path(str(Path(__file__).with_name("elf_sections.py")))["sections"]


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    for found in map(sections, files):
        for index, entries, flag in TABLES:
            if index not in found or ".text" not in found:
                continue
            (start, table), (code, text) = found[index], found[".text"]
            at, more = found.get(entries, (start, b""))
            if abs(code - start) + len(text) + abs(at - start) + len(more) > 0x7000:
                continue
            memory = table.ljust(at - start, b"\0") + more
            memory += bytes(-len(memory) % 8)
            pcs = [code - start + len(text) * eighth // 8 for eighth in range(8)]
            stack = struct.pack("<8Q", *(BASE + pc for pc in pcs)) * 4
            for pc in pcs:
                header = struct.pack("<2H10h", flag | pc & IS_INTERRUPTED, len(table), pc, *[len(memory)] * 9)
                yield header + memory + stack
