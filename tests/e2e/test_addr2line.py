import random
import re
import select
import subprocess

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


def test_missing_file():
    assert "a.out" in unstack("addr2line", "0", status=1).err
