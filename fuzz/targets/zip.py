"""The tests' archives, and small ones in which every number that can is kept in a zip64 field."""

import io
import zipfile
from collections.abc import Iterable
from unittest import mock


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    yield from (file for file in files if file.startswith(b"PK"))
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        out = io.BytesIO()
        with mock.patch("zipfile.ZIP64_LIMIT", 1), zipfile.ZipFile(out, "w", method) as archive:
            archive.writestr(zipfile.ZipInfo("a"), "a" * 20, method)
            archive.writestr(zipfile.ZipInfo("b"), "b" * 20, method)
        yield out.getvalue()
