"""The tombstones among the tests' files."""

from collections.abc import Iterable


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    return (content for content in files if content.startswith((b"\x08", b"\x12")))
