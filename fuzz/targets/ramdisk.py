"""The ramdisks of the tests' images, mostly expanded, since a mutation seldom survives compression."""

import gzip
import struct
import subprocess
import zlib
from collections.abc import Iterable

PAGE = 4096
ANDROIDS = 6  # among which the target chooses by the input's size


def stored_in(image: bytes) -> bytes:
    kernel, size = struct.unpack_from("<II" if image[40] >= 3 else "<I4xI", image, 8)
    return image[PAGE + kernel + -kernel % PAGE :][:size]


def lz4(flag: str, data: bytes) -> bytes:
    return subprocess.run(["lz4", flag], input=data, capture_output=True).stdout


def expanded(stored: bytes) -> bytes:
    try:
        return gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else lz4("-dcf", stored)
    except (OSError, EOFError, zlib.error):
        return b""


def without_large_files(archive: bytes) -> bytes:
    kept = b""
    while archive.startswith(b"070701") and len(archive) >= 110:
        size, head = int(archive[54:62], 16), 110 + int(archive[94:102], 16)
        end = head + -head % 4 + size + -size % 4
        kept, archive = kept + (archive[:end] if size < 1000 else b""), archive[end:]
    return kept


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    images = (content for content in files if content.startswith(b"ANDROID!") and len(content) > PAGE)
    for archive in sorted({without_large_files(expanded(stored_in(image))) for image in images}):
        yield from (archive + bytes(padding) for padding in range(ANDROIDS))
        yield from (archive * 2, gzip.compress(archive), lz4("-l", archive))
