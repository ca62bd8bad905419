import os
import random
import re
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from ledger import addresses, build, section, start_of
from tools import UNSTACK, llvm, objcopy, tool, unstack


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("library"), "-gdwarf-4")


@pytest.fixture(scope="module")
def asked(library):
    start = start_of(library, "_ZNK6ledger7Account6newestEv")
    return [f"{a:08x}" for a in addresses(library) if start <= a < start + 48] + ["0xffffff00"]


@pytest.mark.parametrize(
    "flags",
    [
        "-e",
        "-i -e",
        "-f -C -s -i -e",
        "-Cfipe",
        "-afie",
        "-apise",
        "--addresses --functions --demangle --inlines --basenames --pretty-print --exe",
        "--output-style=LLVM -fi --obj",
    ],
)
def test_flags_as_llvm(library, asked, flags):
    wanted = tool(llvm("llvm-addr2line"), *flags.split(), library, *asked)
    assert unstack("addr2line", *flags.split(), library, *asked).out == wanted
    assert unstack("addr2line", *flags.split(), library, stdin="\r\n".join(asked)).out == wanted


def test_without_inlines_the_innermost_function_goes_with_its_line(library, asked):
    firsts = [
        block.splitlines()[:2]
        for block in re.split(r"(?m)^0x\w+\n", unstack("addr2line", "-afie", library, *asked).out)[1:]
    ]
    assert unstack("addr2line", "-Fe", library, *asked).out.splitlines() == sum(firsts, [])


def test_section_offsets(library, asked):
    offset = int(asked[0], 16) - section(library, ".text")[0]
    wanted = unstack("addr2line", "-e", library, asked[0]).out
    assert unstack("addr2line", "-j", ".text", "-e", library, f"{offset:x}", "ffffff").out == wanted + "??:0\n"
    assert ".nothing" in unstack("addr2line", "-j.nothing", "-e", library, "0", status=1).err


def test_each_answer_comes_before_the_next_request(library, asked):
    command = [UNSTACK, "addr2line", "-e", library]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for request, wanted in [(asked[0], b"ledger.h:"), ("0x" + "f" * 16, b"??:0"), (",", b"??:0")]:
            process.stdin.write(f"{request}\n".encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert wanted in process.stdout.readline()


def test_a_long_batch_keeps_the_order_of_its_requests(library):
    each = [hex(address) for address in addresses(library)] + [",", "0xffffff00"]
    answers = re.findall(r"(?ms)^0x.*?(?=^0x|\Z)", unstack("addr2line", "-afiCe", library, *each).out)
    order = random.Random(1).choices(range(len(each)), k=70_000)
    given = unstack("addr2line", "-afiCe", library, stdin="".join(f"{each[i]}\n" for i in order)).out
    assert given.splitlines() == [line for i in order for line in answers[i].splitlines()]


def test_names_cannot_act_on_a_terminal(tmp_path, library):
    evil = objcopy(library, tmp_path / "evil.so", "--strip-debug", "--redefine-sym=open_account=a\x1b[2Jb")
    assert unstack("addr2line", "-fe", evil, hex(start_of(library, "open_account"))).out == "a\\x1b[2Jb\n??:0\n"


@pytest.mark.parametrize("command", ["addr2line", "llvm-symbolizer"])
def test_help_version_and_usage(command):
    assert unstack(command, "--help").out.startswith(f"Usage: unstack {command}")
    assert unstack(command, "--version").out.startswith("unstack ")
    for wrong in ("--nonsense", "-Z", "-e", "--output-style XML"):
        assert wrong in unstack(command, *wrong.split(), status=2).err


def test_requests_as_windows_saves_them(library, asked):
    wanted, text = unstack("addr2line", "-e", library, *asked).out, "".join(f" {line}\t \r\n" for line in asked)
    assert unstack("addr2line", "-e", library, stdin=text.encode("utf-8-sig")).out == wanted
    done = unstack("addr2line", "-e", library, stdin=text.encode("utf-16"), status=1)
    assert not done.out and "UTF-16" in done.err


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (Path.touch, "it is empty"),
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: path.symlink_to(path), "symbolic links"),
    ],
)
def test_something_else_in_the_place_of_the_library(make, cause):
    make(Path("lib.so"))
    remarks = unstack("addr2line", "-e", "lib.so", "0", status=1).err
    assert remarks.startswith("unstack: lib.so: ") and cause in remarks


def test_a_path_with_spaces_and_chinese(tmp_path, library, asked):
    debug = objcopy(library, tmp_path / "调试 文件/符号 表.debug", "--only-keep-debug")
    stripped = objcopy(library, tmp_path / "我的 库.so", "--strip-all", f"--add-gnu-debuglink={debug}")
    wanted = unstack("llvm-symbolizer", f"{library} 0x{asked[0]}").out
    assert unstack("llvm-symbolizer", "--debug-file-directory", debug.parent, f"{stripped} 0x{asked[0]}").out == wanted


def test_a_debug_file_that_may_not_be_read(library):
    """Root may read anything, so then the program runs as another user, in a folder that this user can reach."""
    with tempfile.TemporaryDirectory() as name:
        debug = objcopy(library, Path(name, "lib.debug"), "--only-keep-debug")
        objcopy(library, Path(name, "lib.so"), "--strip-all", f"--add-gnu-debuglink={debug}")
        command = [shutil.copy(UNSTACK, name), "addr2line", "-fe", "lib.so", hex(start_of(library, "open_account"))]
        debug.chmod(0)
        os.chmod(name, 0o555)
        user = 65534 if os.geteuid() == 0 else None
        done = subprocess.run(command, user=user, cwd=name, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "open_account\n??:0\n")
    assert "lib.debug: Permission denied" in done.stderr


def test_output_that_nobody_takes(library, asked):
    """The requests never end, so it must stop by itself."""
    pipeline = f'yes {asked[0]} | timeout 60 "$0" addr2line -e "$1"'
    full = unstack("-c", f"{pipeline} >/dev/full", UNSTACK, library, program="sh", status=1)
    assert full.err == "unstack: standard output: No space left on device\n"
    closed = unstack("-c", f"{{ {pipeline}; echo $? >status; }} | head -1", UNSTACK, library, program="sh")
    assert (closed.out.count("\n"), closed.err, Path("status").read_text()) == (1, "", "141\n")


def test_missing_file():
    assert "a.out" in unstack("addr2line", "0", status=1).err
