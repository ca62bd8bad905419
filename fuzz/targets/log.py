"""The small logs among the tests' files, with the build IDs and DEX names that log.c has symbols for."""

import re
from collections.abc import Iterable

SIGNS = re.compile(rb"#\d+:? |\bat .*[(:]|\{\{\{|\+ ?0x|@.*\d|\"pc\"|logcatMessages|^\xff\xfe|^\xfe\xff|^\x1f\x8b")


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    for content in files:
        if len(content) <= 4096 and SIGNS.search(content) and not content.startswith((b"\x7fELF", b"PK", b"dex\n")):
            yield content
            yield re.sub(rb"\b[0-9a-f]{40}\b", b"11" * 8, content).replace(b"(a.b.c+4)", b"(x.Y.m+2)")
