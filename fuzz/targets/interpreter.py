"""A seed for each method of each DEX file, with arguments that fit it."""

import sys
from collections.abc import Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/e2e"))
from dalvik import FILE_SIZE, signatures, u32

WORDS = {"Z": "true", "F": "1.5", "D": "-2e9", "[B": "00ff", "Ljava/lang/String;": "text"}
FLAGS: list[list[str]] = [
    [],
    ["--gc-stress"],
    ["--trace"],
    ["--stub=android.os.Build$VERSION.SDK_INT=34", "--stub=Out.say="],
]


def word_for(type: str) -> str:
    if type in WORDS:
        return WORDS[type]
    return f"[{word_for(type[1:])}, {word_for(type[1:])}]" if type[0] == "[" else "new" if type[0] == "L" else "3"


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    for file in files:
        if file.startswith(b"dex\n03") and len(file) > FILE_SIZE + 4 and u32(file, FILE_SIZE) == len(file):
            try:
                methods = list(signatures(file))
            except (IndexError, ValueError):  # a test damaged it
                continue
            for number, (name, parameters) in enumerate(methods):
                words = [f"{name}({''.join(parameters)})", *map(word_for, parameters), *FLAGS[number % len(FLAGS)]]
                yield file + b"\0" + "\n".join(words).encode()
