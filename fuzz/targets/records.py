"""The records among the tests' files, one to a seed, and each also as UTF-16."""

from collections.abc import Iterable


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    for content in files:
        for line in content.splitlines(keepends=True)[:8]:
            if line.startswith(b'{"id"') and b'"log' in line and len(line) <= 4096:
                yield line
                yield line.decode(errors="replace").encode("utf-16")
