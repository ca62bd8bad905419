"""What all command lines have in common."""

import pytest
from tools import unstack, write

COMMANDS = ["decode", "group", "store", "serve", "dex", "dex run", "bootimg", "trace top", "trace record"]
DROP_INS = ["addr2line", "llvm-symbolizer", "ndk-stack", "retrace", "hstack", "dmtracedump"]
STACK = "java.lang.Error\n\tat a.b.c(Shop.java:3)\n"


@pytest.mark.parametrize("command", COMMANDS + DROP_INS)
def test_help_and_mistakes(command):
    words = command.split()
    assert unstack(*words, "--help").out.startswith(f"Usage: unstack {'[decode]' if command == 'decode' else words[0]}")
    for word, message in [
        ("--nonsense", "unknown option --nonsense"),
        ("-Z", "unknown option -Z"),
        ("--help=1", "--help=1: it takes no value"),
        ("--\x1b[2J", "unknown option --\\x1b[2J"),
    ]:
        first, second = unstack(*words, word, status=2).err.splitlines()
        assert first == f"unstack: {message}"
        assert second.startswith(f"unstack: see `unstack {words[0]}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["decode", "-s"], "-s needs a value"),
        (["decode", "crash.log", "--release"], "--release needs a value"),
        (["group", "--jobs", "0"], "--jobs 0: expected a number from 1 to 256"),
        (["group", "-j1K"], "--jobs 1K: expected a number from 1 to 256"),
        (["store", "list", "--store="], "--store '': expected a path"),
        (["serve", "--max-log", "9000000000G"], "--max-log 9000000000G: expected a size such as 4096, 512K, 16M or 2G"),
        (["dex", "run", "--max-steps=2x"], "--max-steps 2x: expected a number above 0"),
        (["trace", "top", "--sort", "size"], "--sort size: expected self|total|calls"),
    ],
)
def test_a_wrong_value_names_its_option(words, message):
    assert unstack(*words, status=2).err.splitlines()[0] == f"unstack: {message}"


def test_options_and_operands_come_in_any_order(tmp_path):
    for name in ("a.log", "-b.log", "--json"):
        write(tmp_path / name, STACK)
    done = unstack("a.log", "--json", "-", "--", "-b.log", "--json", stdin=STACK, env={"POSIXLY_CORRECT": "1"})
    assert [line.split('"')[3] for line in done.out.splitlines()] == ["a.log", "standard input", "-b.log", "--json"]


@pytest.mark.parametrize(
    "words", ["ndk-stack -sy . -d log", "retrace -q -verb -allclass", "addr2line --inl", "hstack --s ."]
)
def test_a_drop_in_takes_the_start_of_a_name(words):
    assert unstack(*words.split(), "--help").out.startswith("Usage: ")
