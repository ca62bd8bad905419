"""The manifests in archives, and the loose files that name an app."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterable


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    for content in files:
        if content.startswith(b"PK"):
            with contextlib.suppress(zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
                archive = zipfile.ZipFile(io.BytesIO(content))
                names = [name for name in archive.namelist() if name.endswith(("Manifest.xml", "module.json"))]
                yield from map(archive.read, names)
        elif len(content) < 2048 and (b"bundleName" in content or b"added_us" in content):
            yield content
