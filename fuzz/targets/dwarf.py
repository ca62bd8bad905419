"""The tests' libraries in the form that dwarf.c reads, each with the companions that it refers to."""

import re
import runpy
import struct
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).parent
NAMES = re.findall(r'"([^"]+)"', (HERE / "dwarf.c").read_text().split("names[] = {")[1].split("}")[0])
MARK, IN_COMPANION = b"\xfe\xed\xfa", 0x80
sections = runpy.run_path(str(HERE / "elf_sections.py"))["sections"]
Sections = dict[str, tuple[int, bytes]]


def pack(file: Sections, flag: int) -> bytes:
    contents = {name: content for name, (_, content) in file.items()}
    if ".text" in file:
        contents[".text"] = struct.pack("<QQ", file[".text"][0], 1 << 16)
    return b"".join(MARK + bytes([n + flag]) + contents[name] for n, name in enumerate(NAMES) if name in contents)


def marks_of(companion: Sections) -> list[bytes]:
    """Bytes of which a file that refers to it has some: its checksum, its build ID, or what may be a unit's ID."""
    if ".debug_info.dwo" not in companion:
        return [companion[name][1][-16:] for name in (".debug_sup", ".note.gnu.build-id") if name in companion]
    head = companion[".debug_info.dwo"][1][:40]
    return [head[at : at + 8] for at in range(len(head) - 8) if len(set(head[at : at + 8])) == 8]


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    parsed = [found for file in files if (found := sections(file))]
    companions = [(marks_of(file), pack(file, IN_COMPANION)) for file in parsed if ".text" not in file]
    for main in (pack(file, 0) for file in parsed if ".text" in file and ".debug_info" in file):
        yield main
        yield from (main + packed for marks, packed in companions if any(mark in main for mark in marks))
