"""The small JSON files among the tests' files."""

from collections.abc import Iterable


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    return (content for content in files if content.startswith((b'{"', b"{\n", b"[{")) and len(content) <= 4096)
