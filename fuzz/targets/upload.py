"""Archives, with their entries stored as they are so that a change to one byte changes one byte."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterable


def stored(content: bytes) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(out, "w") as copy:
        for entry in archive.infolist():
            if entry.file_size < 32 << 10:
                copy.writestr(entry.filename, archive.read(entry))
    return out.getvalue()


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    for number, content in enumerate(files):
        if content.startswith(b"PK"):
            yield content
            with contextlib.suppress(zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError):
                yield stored(content)
        elif number % 10 == 0:
            yield content
