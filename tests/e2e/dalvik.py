"""Builds DEX files and archives of them for tests, with smali as the assembler."""

import functools
import hashlib
import io
import os
import re
import struct
import tempfile
import zipfile
from pathlib import Path

from tools import ROOT, tool, write

CACHE = ROOT / "build/smali-cache"  # each start of a JVM costs most of a second
HEADER_BYTES, CONTAINER_HEADER_BYTES = 0x70, 0x78
FILE_SIZE, MAP, STRINGS, TYPES, PROTOS, FIELDS, METHODS, CLASSES = 0x20, 0x34, 0x38, 0x40, 0x48, 0x50, 0x58, 0x60


@functools.cache
def assemble(*sources, api=28):
    """The bytes of one DEX file. Each source holds one or more classes. API 21 gives version 035, and 28 gives 039."""
    path = CACHE / (hashlib.sha256(repr((sources, api)).encode()).hexdigest() + ".dex")
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        classes = [text for source in sources for text in re.split(r"(?m)^(?=[ ]*\.class )", source)[1:]]
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            files = [write(Path(scratch, f"{n}.smali"), text) for n, text in enumerate(classes)]
            # smali exits with 0 after a syntax error, so the shell passes on what it said.
            command = ["smali", "assemble", "--jobs", 1, "--api", api, "--output", "out.dex", *files]
            said = tool("sh", "-c", '"$@" 2>&1', "sh", *command, cwd=scratch)
            assert Path(scratch, "out.dex").exists(), said
            os.replace(Path(scratch, "out.dex"), path)
    return path.read_bytes()


def archive(entries, stored=False):
    """The bytes of an APK, JAR or AAB, from {name: bytes}."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_STORED if stored else zipfile.ZIP_DEFLATED) as file:
        for name, content in entries.items():
            file.writestr(name, content)
    return out.getvalue()


def data_offset(archive_bytes, name):
    """Where an entry's data starts in an archive."""
    header = zipfile.ZipFile(io.BytesIO(archive_bytes)).getinfo(name).header_offset
    return header + 30 + sum(struct.unpack_from("<HH", archive_bytes, header + 26))


def marker(map_id, tool_name="R8", backend="dex"):
    """The source of a class that carries a compiler's marker among its strings."""
    text = f'~~{tool_name}{{"backend":"{backend}","min-api":21,"pg-map-id":"{map_id}","version":"8.5.10"}}'
    literal = text.replace('"', '\\"')
    return (
        f".class Lmarker/{tool_name}{backend};\n.super Ljava/lang/Object;\n"
        f'.field static final TEXT:Ljava/lang/String; = "{literal}"\n'
    )


def u32(dex, offset):
    return struct.unpack_from("<I", dex, offset)[0]


def patched(dex, offset, content):
    """A copy with bytes, or a 32-bit number, written at the offset."""
    content = struct.pack("<I", content) if isinstance(content, int) else content
    return dex[:offset] + content + dex[offset + len(content) :]


def with_version(dex, version):
    return patched(dex, 4, b"%03d" % version)


def _uleb(dex, at):
    value = shift = 0
    while True:
        value, shift, at = value | (dex[at] & 0x7F) << shift, shift + 7, at + 1
        if dex[at - 1] < 0x80:
            return value, at


def _items(dex, table, size):
    return range(u32(dex, table + 4), u32(dex, table + 4) + u32(dex, table) * size, size)


def _string(dex, index):
    start = _uleb(dex, u32(dex, _items(dex, STRINGS, 4)[index]))[1]
    return dex[start : dex.index(0, start)].decode(errors="replace")


def _type(dex, index):
    return _string(dex, u32(dex, _items(dex, TYPES, 4)[index]))


def _method_name(dex, index):
    owner, _, name = struct.unpack_from("<HHI", dex, _items(dex, METHODS, 8)[index])
    return _type(dex, owner)[1:-1].replace("/", ".") + "." + _string(dex, name)


def _methods(dex):
    """(name, where its code item's offset is stored, that offset) for each method that a file defines."""
    for definition in _items(dex, CLASSES, 32):
        at, counts = u32(dex, definition + 24), []
        for _ in range(4 if at else 0):
            count, at = _uleb(dex, at)
            counts.append(count)
        for _ in range(2 * sum(counts[:2])):
            at = _uleb(dex, at)[1]
        for count in counts[2:]:
            index = 0
            for _ in range(count):
                step, at = _uleb(dex, at)
                index, stored_at = index + step, _uleb(dex, at)[1]
                code, at = _uleb(dex, stored_at)
                yield _method_name(dex, index), stored_at, code


def signatures(dex):
    """(name, the descriptors of its parameters) for each method with code."""
    defined = {name for name, _, code in _methods(dex) if code}
    for index, item in enumerate(_items(dex, METHODS, 8)):
        if (name := _method_name(dex, index)) in defined:
            types = u32(dex, _items(dex, PROTOS, 12)[struct.unpack_from("<H", dex, item + 2)[0]] + 8)
            indexes = struct.unpack_from(f"<{u32(dex, types)}H", dex, types + 4) if types else []
            yield name, [_type(dex, type) for type in indexes]


def code_offsets(dex, name):
    """The offset of the first instruction of each overload of `x.Y.m`, in the file's order."""
    return [code + 16 for method, _, code in _methods(dex) if method == name and code]


def sharing_code(dex, name, twin):
    """A copy in which `name` uses the body of `twin`, as R8 arranges for identical methods."""
    (at, code), (twin_at, twin_code) = (next(m[1:] for m in _methods(dex) if m[0] == n) for n in (name, twin))
    size = _uleb(dex, twin_at)[1] - twin_at
    assert code != twin_code and _uleb(dex, at)[1] - at == size
    return patched(dex, at, dex[twin_at : twin_at + size])


def container(dex, split):
    """Version 041: two files that share their data. The first defines `split` of the classes, the second the rest.

    The header grows by 8 bytes, over the start of the string table, so that table moves to the end.
    """
    count, table = u32(dex, STRINGS), u32(dex, STRINGS + 4)
    assert table == HEADER_BYTES and count >= 2
    body = dex + bytes(-len(dex) % 4)
    body = patched(body, STRINGS + 4, len(body)) + dex[table : table + 4 * count]
    total = len(body) + CONTAINER_HEADER_BYTES

    def header(start, size, first_class, class_count):
        fields = patched(
            with_version(body[:HEADER_BYTES], 41), FILE_SIZE, struct.pack("<II", size, CONTAINER_HEADER_BYTES)
        )
        fields = patched(fields, CLASSES, struct.pack("<II", class_count, u32(dex, CLASSES + 4) + 32 * first_class))
        return fields + struct.pack("<II", total, start)

    second = header(len(body), CONTAINER_HEADER_BYTES, split, u32(dex, CLASSES) - split)
    return header(0, len(body), 0, split) + body[CONTAINER_HEADER_BYTES:] + second
