"""For the recipes that take their seeds out of ELF files."""

import struct


def sections(file: bytes) -> dict[str, tuple[int, bytes]]:
    """The address and stored bytes of each, by name. Nothing for a damaged file or another kind."""
    if not file.startswith((b"\x7fELF\1\1", b"\x7fELF\2\1")):
        return {}
    header, entry = ("<32xI10xHHH", "<I8xIII") if file[4] == 1 else ("<40xQ10xHHH", "<I12xQQQ")
    try:
        start, size, count, names = struct.unpack_from(header, file)
        rows = [struct.unpack_from(entry, file, start + number * size) for number in range(count)]
        text = file[rows[names][2] :]
    except (struct.error, IndexError, OverflowError):
        return {}
    return {
        text[name:].partition(b"\0")[0].decode("latin-1"): (address, file[offset : offset + length])
        for name, address, offset, length in rows
    }
