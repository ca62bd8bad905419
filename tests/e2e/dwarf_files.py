"""Writes ELF and DWARF 4 byte by byte, for what no compiler would write."""

import struct

CODE, CODE_BYTES = 0x1000, 1 << 24
SHT_PROGBITS, SHT_SYMTAB, SHT_NOTE, SHT_NOBITS, SHF_COMPRESSED = 1, 2, 7, 8, 0x800

# Tags, attributes and forms.
COMPILE_UNIT, BLOCK, CALL, FUNCTION = 0x11, 0x0B, 0x1D, 0x2E
NAME, STMT_LIST, LOW_PC, HIGH_PC, COMP_DIR, ORIGIN = 0x03, 0x10, 0x11, 0x12, 0x1B, 0x31
RANGES, CALL_FILE, CALL_LINE, DWO_NAME, DWO_ID = 0x55, 0x58, 0x59, 0x2130, 0x2131
ADDR, STRING, STRP, UDATA, REF4, SEC_OFFSET, FLAG_PRESENT = 0x01, 0x08, 0x0E, 0x0F, 0x13, 0x17, 0x19

FIRST_ENTRY = 11  # its offset in a unit
END = b"\0"  # of a list of children


def uleb(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + uleb(number >> 7)


def sleb(number):
    return bytes([number & 0x7F]) if -0x40 <= number < 0x40 else bytes([number & 0x7F | 0x80]) + sleb(number >> 7)


def elf(sections, kinds=None, code_bytes=CODE_BYTES):
    """A library whose code lies at CODE. `kinds` gives a section another (type, flags); a link is to the next one."""
    sections = sections | {".note": struct.pack("<III4sQ", 4, 8, 3, b"GNU", 0x1234567890ABCDEF)}
    kinds = {".note": (SHT_NOTE, 0)} | (kinds or {})
    names = [".text", *sections, ".shstrtab"]
    contents = [b"", *sections.values(), b"".join(b"\0" + name.encode() for name in names) + b"\0"]
    body, headers, name_at, start = b"", bytes(64), 1, 64 + 56
    for number, (name, content) in enumerate(zip(names, contents, strict=True), 1):
        kind, flags = kinds.get(name, (SHT_PROGBITS, 0))
        fields = (
            (SHT_NOBITS, 6, CODE, 0, code_bytes) if number == 1 else (kind, flags, 0, start + len(body), len(content))
        )
        headers += struct.pack("<IIQQQQI20x", name_at, *fields, number + 1)
        body, name_at = body + content, name_at + len(name) + 1
    head = struct.pack("<HHI8xQQ6xHHHHH", 3, 183, 1, 64, start + len(body), 56, 1, 64, len(headers) // 64, len(names))
    segment = struct.pack("<II8xQ16xQ8x", 1, 5, CODE, code_bytes)
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + head + segment + body + headers


def with_symbols(symbols, names):
    """A library of functions alone, each as (offset of its name, address, size)."""
    table = bytes(24) + b"".join(struct.pack("<IBBHQQ", name, 0x12, 0, 1, at, size) for name, at, size in symbols)
    return elf({".symtab": table, ".strtab": names}, {".symtab": (SHT_SYMTAB, 0)})


def sized(content):
    return struct.pack("<I", len(content)) + content


class Entries:
    """Makes entries, and the one table of abbreviations that they need."""

    def __init__(self):
        self.codes = {}

    def __call__(self, tag, *attributes, has_children=False):
        """Each attribute is (name, form, value)."""
        layout = uleb(tag) + bytes([has_children]) + b"".join(uleb(name) + uleb(form) for name, form, _ in attributes)
        code = self.codes.setdefault(layout, len(self.codes) + 1)
        return uleb(code) + b"".join(self._encode(form, value) for _, form, value in attributes)

    @staticmethod
    def _encode(form, value):
        if form == STRING:
            return value.encode() + b"\0"
        return uleb(value) if form == UDATA else value.to_bytes({ADDR: 8, FLAG_PRESENT: 0}.get(form, 4), "little")

    def unit(self, *attributes, children=b""):
        return sized(struct.pack("<HIB", 4, 0, 8) + self(COMPILE_UNIT, *attributes, has_children=True) + children + END)

    def library(self, units, code_bytes=CODE_BYTES, suffix="", **more):
        """`more` are further sections, as line=... for .debug_line. Those of a split file have the suffix .dwo."""
        abbreviations = b"".join(uleb(code) + layout + bytes(2) for layout, code in self.codes.items()) + END
        sections = {"info": units, "abbrev": abbreviations} | more
        return elf({f".debug_{name}{suffix}": content for name, content in sections.items()}, code_bytes=code_bytes)


def span(start, size):
    return (LOW_PC, ADDR, start), (HIGH_PC, UDATA, size)


def range_list(pairs):
    return b"".join(struct.pack("<QQ", low, high) for low, high in [*pairs, (0, 0)])


def line_table(program, files=("a.c",)):
    names = b"".join(name.encode() + bytes(4) for name in files)
    header = bytes([1, 1, 1, 0xFB, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]) + END + names + END
    return sized(struct.pack("<H", 4) + sized(header) + program)


def row(advance=0, line_step=0, file=1):
    return b"\2" + uleb(advance) + b"\3" + sleb(line_step) + b"\4" + uleb(file) + b"\1"


def sequence(start, rows, last_size=1):
    return b"\0\x09\2" + struct.pack("<Q", start) + rows + b"\2" + uleb(last_size) + b"\0\1\1"
