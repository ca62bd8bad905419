"""Small mappings, each with stacks that name its classes and with edits to its index."""

import re
from collections.abc import Iterable

CLASS = re.compile(rb"^\S+ -> (\S+):\r?$", re.M)


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    texts = [text for text in files if len(text) < 4096 and b"\0" not in text]
    stacks = [text for text in texts if len(text) < 1024 and not CLASS.search(text)]
    for mapping in filter(CLASS.search, texts):
        yield mapping + b"\f\f\x24\0\2\x50\0\1"
        names = [name for name in CLASS.findall(mapping) if b"." in name]
        for number, stack in enumerate(stack for stack in stacks if any(name in stack for name in names)):
            yield mapping + b"\f" + bytes([0x40 + number % 32]) + stack
