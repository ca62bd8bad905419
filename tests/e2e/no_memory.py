"""Fails a command's allocations in turn."""

import os
import random
import struct
import subprocess
import tempfile
from pathlib import Path

from tools import UNSTACK, is_sanitized

FOR_EVER = 1 << 60


class Orders:
    """What no_memory.c is to fail, in the programs that are given `env`."""

    def __init__(self, path, spared=""):
        self.path = path
        path.write_bytes(bytes(24))
        self.env = {
            "LD_PRELOAD": str(UNSTACK.with_name("libno_memory.so")),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "NO_MEMORY_ORDERS": str(path),
            "NO_MEMORY_SPARED": spared,
        }

    def fail(self, first, last):
        """Starts to count anew, and returns the count so far."""
        with self.path.open("r+b", buffering=0) as file:
            count = struct.unpack("3Q", file.read())[2]
            file.seek(0)
            file.write(struct.pack("3Q", first, last, 0))
        return count


def failures(count, is_slow=False):
    """Each allocation alone, and with all after it. A sanitizer is slow, and its arenas allocate piece by piece."""
    spans = [(n, last) for n in range(1, count + 1) for last in (n, FOR_EVER)]
    if (is_slow or is_sanitized()) and not os.environ.get("UNSTACK_EVERY_ALLOCATION"):
        return sorted(random.Random(count).sample(spans, min(len(spans), 20 if is_slow else 40)))
    return spans


def fail_each_allocation(
    *args, stdin=b"", status=0, program=UNSTACK, prepare=lambda: None, outcome=lambda: None, spared="", is_slow=False
):
    """
    Each run must give the whole result, or say that memory ran out. `prepare` runs before each. `outcome` runs after,
    may assert that nothing was harmed, and returns the part of the result that lies in files.
    `spared` names a shared library that does not itself survive a failed allocation. Of a command that `is_slow`,
    a sample is failed. Returns the finished process of the run in which nothing fails.
    """
    with tempfile.TemporaryDirectory() as scratch:
        orders = Orders(Path(scratch, "orders"), spared)

        def run(first, last):
            orders.fail(first, last)
            prepare()
            command = [program, *map(str, args)]
            done = subprocess.run(command, input=stdin, env=os.environ | orders.env, capture_output=True, timeout=120)
            return done, (done.returncode, done.stdout, outcome())

        clean, whole = run(0, 0)
        assert clean.returncode == status, clean.stderr
        count = orders.fail(0, 0)
        assert count > 0
        faults = []
        for first, last in failures(count, is_slow):
            done, result = run(first, last)
            has_crashed = done.returncode not in range(4) or b"Sanitizer" in done.stderr
            has_said_so = b"memory" in done.stderr.replace(os.getcwd().encode(), b"")
            if has_crashed or b"runtime error" in done.stderr or (result != whole and not has_said_so):
                faults.append(f"allocations {first} to {last}: exit {done.returncode}: {done.stderr[:2000]!r}")
        assert not faults, f"{len(faults)} faults in {count} allocations:\n" + "\n".join(faults[:8])
        return clean
