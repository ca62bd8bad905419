"""`unstack bootimg`, with each allocation failing in turn."""

import gzip
import os
import subprocess
from pathlib import Path

import pytest
from boot_files import LINK, archive, boot_v3, entry, with_avb
from no_memory import Orders, fail_each_allocation, failures
from tools import UNSTACK, unstack, write
from whole_files import WholeFiles

PROGRAM = UNSTACK.with_name("unstack-bootimg")
RAMDISK = archive(entry(b"adb_debug.prop", b"a=b\n"), entry(b"prop.default", b"p", LINK), entry(b"p", b"c=d\n"))


@pytest.fixture(autouse=True)
def images(clean_surroundings):
    write(Path("gzip.img"), with_avb(boot_v3(gzip.compress(RAMDISK)), 1 << 15))
    write(Path("lz4.img"), boot_v3(subprocess.run(["lz4", "-l"], input=RAMDISK, capture_output=True).stdout))


def fail_each(*args):
    """libarchive's own allocations are spared: version 3.6.2 crashes when some of them fail."""
    files = WholeFiles("out")
    fail_each_allocation(*args, program=PROGRAM, prepare=files.clear, outcome=files.check, spared="libarchive")


@pytest.mark.parametrize("command", ["info gzip.img", "unpack lz4.img -o out", "debuggable gzip.img -o out/new.img"])
def test_a_command(command):
    fail_each(*command.split())


def test_a_crash_of_libarchive_harms_no_output():
    files, orders = WholeFiles("out"), Orders(Path("orders").resolve())

    def run(first, last):
        files.clear()
        orders.fail(first, last)
        command = [PROGRAM, "debuggable", "gzip.img", "-o", "out/new.img"]
        done = subprocess.run(command, env=os.environ | orders.env, capture_output=True, timeout=120)
        assert files.check() or done.returncode != 0

    run(0, 0)
    for first, last in failures(orders.fail(0, 0)):
        if first == last:
            run(first, last)


def test_repack():
    unstack("bootimg", "unpack", "lz4.img", "-o", "parts")
    write(Path("parts/ramdisk.cpio"), archive(entry(b"other")))
    write(Path("parts/cmdline"), "loud\r\n".encode("utf-8-sig"))
    fail_each("repack", "parts", "-o", "out/new.img")
