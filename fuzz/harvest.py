"""A pytest plug-in that keeps the small files and the standard inputs of a test run, as seeds for the fuzzers."""

import hashlib
import os
import subprocess
from pathlib import Path
from typing import Any

LARGEST = 64 << 10
FOLDER = Path(os.environ["UNSTACK_HARVEST"])


def keep(content: bytes) -> None:
    if 0 < len(content) <= LARGEST:
        (FOLDER / hashlib.sha1(content).hexdigest()).write_bytes(content)


def pytest_configure() -> None:
    communicate = subprocess.Popen.communicate

    def keeping(process: Any, input: Any = None, timeout: float | None = None) -> Any:
        keep(input.encode(errors="surrogateescape") if isinstance(input, str) else input or b"")
        return communicate(process, input, timeout)

    subprocess.Popen.communicate = keeping  # type: ignore[assignment]


def pytest_sessionfinish(session: Any) -> None:
    if hasattr(session.config, "workerinput"):
        return
    most_in_a_folder = 200  # some tests write thousands of one kind
    for folder, _, names in os.walk(session.config.option.basetemp):
        for path in (Path(folder, name) for name in sorted(names)[:most_in_a_folder]):
            if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size <= LARGEST:
                keep(path.read_bytes())
