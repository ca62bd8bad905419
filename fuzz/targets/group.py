"""Short logs, and single records, since a signature takes only a stack's top."""

import contextlib
import json
from collections.abc import Iterable


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    for content in files:
        if content.startswith(b'{"id": 0, "log": '):
            with contextlib.suppress(ValueError, KeyError):
                yield from (json.loads(line)["log"].encode() for line in content.splitlines()[:4])
        elif len(content) < 2000 and b"\0" not in content:
            yield content
