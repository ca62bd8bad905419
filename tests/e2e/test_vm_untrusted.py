"""Limits, malformed code and damaged files, in `unstack dex run`. Each ends in an error, never in a signal."""

import os
import random
import subprocess
from pathlib import Path

import pytest
import test_vm_classes
from dalvik import assemble, code_offsets, patched
from machine import OBJECT, OUT, SAY, STRING, catching, interface, klass, method, new, run, say, static
from tools import UNSTACK, write

TEXT, BYTES = 'const-string v0, "text"|', "const/4 v1, 1|new-array v0, v1, [B|"
MALFORMED = {
    "const/4 v15, 0": "a register is out of range",
    "const-wide/16 v7, 0": "a register is out of range",
    "invoke-static/range {v7 .. v8}, LBad;->wide(J)V": "a register is out of range",
    "add-int v0, v1, v2": "holds no 32-bit number",
    TEXT + "add-int/lit8 v0, v0, 8": "holds no 32-bit number",
    "const/4 v0, 1|array-length v0, v0": "holds no reference",
    "const/4 v0, 1|if-eqz v0, :join|" + TEXT + ":join|monitor-enter v0": "holds no reference",
    "const-wide/16 v0, 1|const/4 v1, 0|neg-long v0, v0": "holds no long or double",
    TEXT + "const/4 v1, 1|if-eq v0, v1, :next|:next": "cannot be compared",
    "move-result v0": "move-result follows no call",
    "invoke-static {}, LBad;->number()I|move-result-object v0": "of another type than its move-result",
    "goto :in|invoke-static {}, LBad;->number()I|:in|move-result v0": "a jump leads to no instruction",
    "invoke-static {}, LBad;->wide(J)V": "the arguments do not fit",
    "const-wide/16 v0, 0|invoke-static {v0, v0}, LBad;->wide(J)V": "not in a pair of registers",
    "const/4 v0, 0|return v0": "returns another type",
    "nop|.array-data 1|1t|.end array-data": "control runs out",
    TEXT + "iget v0, v0, LBad;->n:I": "iget at +4 cannot use a java.lang.String",
    TEXT + "iget-object v0, v0, Ljava/lang/String;->chars:[C": "the field java.lang.String.chars",
    new("v0", "Bad") + "iget-object v0, v0, LBad;->n:I": "iget-object does not fit",
    BYTES + "const/4 v1, 0|aget-wide v0, v0, v1": "cannot use a byte[]",
    BYTES + "const/4 v1, 0|aget-object v0, v0, v1": "cannot use a byte[]",
    TEXT + "array-length v0, v0": "cannot use a java.lang.String",
    TEXT + "throw v0": "cannot use a java.lang.String",
    BYTES + "fill-array-data v0, :data|return-void|:data|.array-data 8|1L|.end array-data": "cannot use a byte[]",
    "const/4 v0, 1|new-array v0, v0, LBad;": "no array type",
    "const/4 v0, 1|filled-new-array {v0}, [J": "cannot make a long[]",
    BYTES + "invoke-virtual {v0}, Ljava/lang/String;->length()I": "is called on a byte[]",
    BYTES + "invoke-direct {v0}, Ljava/lang/String;->length()I": "meets a byte[] in place of a java.lang.String",
    BYTES + f"invoke-static {{v0}}, Ljava/lang/String;->valueOf([C){STRING}": "meets a byte[] in place of a char[]",
    new("v0", "Bad") + f"invoke-static {{v0}}, {SAY}": "meets a Bad in place of a java.lang.String",
    "const/4 v0, 0|sput-object v0, Ljava/lang/System;->out:Ljava/io/PrintStream;": "writing to java.lang.System.out",
    "new-instance v0, LFalseString;": "cannot extend java.lang.String",
    "new-instance v0, LFalseThrowable;": "which is no interface",
    "const-class v0, LStateful;": "has an instance field",
    "new-instance v0, LHen;": "its own supertype",
}
SOURCES = [
    OUT,
    klass("FalseString", extends="java/lang/String"),
    klass("FalseThrowable", implements=["java/lang/Throwable"]),
    interface("Stateful", ".field n:I"),
    klass("Hen", extends="Egg"),
    klass("Egg", extends="Hen"),
    klass(
        "Bad",
        ".field n:I",
        static("wide(J)V", "return-void"),
        static("number()I", "const/4 v0, 0|goto :end|:end|return v0"),
        method(f"public toString(){STRING}", "return-object p0"),
        static(
            "unborn()I",
            f"new-instance v0, {STRING}|invoke-virtual {{v0}}, {STRING}->length()I|move-result v0|return v0",
        ),
        *(static(f"case{n}()V", code + "|return-void") for n, code in enumerate(MALFORMED)),
    ),
    klass(
        "Greedy",
        static("spin()V", ":again|" + catching(":spin|const-class v0, LOut;|goto :spin") + "goto :again"),
        static("count(I)V", ":more|add-int/lit8 p0, p0, -1|if-lez p0, :end|goto :more|nop|nop|:end|return-void"),
        static(
            "fork()V",
            ":a|invoke-static {}, LGreedy;->fork()V|:b|.catchall {:a .. :b} :b|"
            "invoke-static {}, LGreedy;->fork()V|return-void",
        ),
        static(
            "down(I)V",
            "if-eqz p0, :end|add-int/lit8 p0, p0, -1|invoke-static {p0}, LGreedy;->down(I)V|:end|return-void",
        ),
        static("large()V", "invoke-static {}, LGreedy;->large()V|return-void", registers=60000),
        method(
            f"public toString(){STRING}",
            f"invoke-static {{p0}}, {STRING}->valueOf({OBJECT}){STRING}|move-result-object v0|return-object v0",
        ),
        static(
            "recover()V", catching("const/4 v0, -1|invoke-static {v0}, LGreedy;->down(I)V") + say("on") + "return-void"
        ),
        static("take(I)V", catching("new-array v0, p0, [J") + say("on") + "return-void"),
        static(
            "hoard()V",
            f"const/4 v0, 0|const/4 v1, 0|:a|filled-new-array {{v0, v1}}, [{OBJECT}|move-result-object v0|goto :a|:b|"
            f".catchall {{:a .. :b}} :b|move-exception v1|:c|filled-new-array {{v0, v1}}, [{OBJECT}|"
            "move-result-object v0|:d|"
            ".catchall {:c .. :d} :b|goto :a",
        ),
        static("shout()V", ":again|" + say("123456789") + "goto :again"),
    ),
]


@pytest.fixture(scope="module")
def dex():
    return assemble(*SOURCES)


def test_malformed_code_is_refused_with_its_reason(dex):
    for number, (code, reason) in enumerate(MALFORMED.items()):
        assert reason in run(dex, f"Bad.case{number}", status=1).err, code


@pytest.mark.parametrize(
    ("offset", "content", "reason"),
    [
        (2, b"\x28\x40", "a jump leads to no instruction"),
        (2, b"\x28\x80", "a jump leads to no instruction"),
        (2, b"\x3e\x00", "the opcode is not in use"),
        (4, b"\x00\x00", "control runs out"),
        (4, b"\x18\x00", "does not lie within the method"),
        (-14, b"\x01\x00", "do not fit its parameters"),
    ],
)
def test_what_no_assembler_writes_is_refused(dex, offset, content, reason):
    (start,) = code_offsets(dex, "Bad.number")
    assert reason in run(patched(dex, start + offset, content), "Bad.number", status=1).err


def test_an_object_whose_constructor_never_ran_is_harmless(dex):
    assert run(dex, "Bad.unborn").out == "0\n"


@pytest.mark.parametrize("name", ["spin", "fork", "hoard"])
def test_no_handler_outlasts_the_limit_on_steps(dex, name):
    assert (
        "limit of 3000000 steps; --max-steps"
        in run(dex, f"Greedy.{name}", "--max-steps", "3M", "--max-heap", "64K", status=1).err
    )


def test_a_step_is_an_instruction(dex):
    run(dex, "Greedy.count", 1000000, "--max-steps", "3020K")
    run(dex, "Greedy.count", 1000000, "--max-steps", "2999K", status=1)


def test_depth(dex):
    run(dex, "Greedy.down", 99, "--max-depth", 100)
    assert "StackOverflowError" in run(dex, "Greedy.down", 100, "--max-depth", 100, status=1).err
    run(dex, "Greedy.down", 999999, "--max-depth", "1M")
    assert run(dex, "Greedy.recover").out == "java.lang.StackOverflowError: stack depth 20000\non\n"


@pytest.mark.parametrize("words", [["Greedy.large"], ["Greedy.toString"], ["Greedy.toString", "--max-depth", "1M"]])
def test_large_frames_and_recursion_through_natives_overflow_the_stack(dex, words):
    assert run(dex, *words, status=1).err.startswith('Exception in thread "main" java.lang.StackOverflowError')


def test_heap(dex):
    assert run(dex, "Greedy.take", 100000, "--max-heap", "1M").out == "on\n"
    for words in ([200000, "--max-heap", "1M"], [2**31 - 1]):
        thrown, after = run(dex, "Greedy.take", *words).out.splitlines()
        assert thrown.startswith("java.lang.OutOfMemoryError") and after == "on"


def test_output(dex):
    stopped = run(dex, "Greedy.shout", "--max-output", 25, status=1)
    assert stopped.out == "123456789\n123456789\n12345" and "--max-output" in stopped.err


ENTRIES = [
    *([f"Calls.call{n}"] for n in range(len(test_vm_classes.CALLS))),
    *(
        [name]
        for name in ("Bottom.supers", "Init.order", "Init.twice", "Throws.caught", "Throws.through", "Constants.d")
    ),
    ["Link.chain", "20"],
]


def mutated(dex, entry, chance):
    """Half of the damage goes where the run will meet it."""
    data = bytearray(dex)
    start = chance.choice(code_offsets(dex, entry))
    for _ in range(chance.choice([1, 1, 2, 4, 30])):
        at = start + chance.randrange(-16, 80) if chance.random() < 0.5 else chance.randrange(0x20, len(data))
        at = min(at, len(data) - 1)
        data[at] = chance.choice([chance.randrange(256), chance.randrange(8), data[at] ^ 1 << chance.randrange(8)])
    return bytes(data)


def test_random_damage():
    """MUTATIONS=20000 makes it a longer search."""
    dex, chance = test_vm_classes.assembled(), random.Random(8)
    for number in range(int(os.environ.get("MUTATIONS", "400"))):
        entry = chance.choice(ENTRIES)
        path = write(Path("damaged.dex"), mutated(dex, entry[0], chance))
        flags = ["--max-steps", "2M", "--max-heap", "4M", "--gc-stress", *["--trace", "out.trace"] * (number % 8 == 0)]
        done = subprocess.run([UNSTACK, "dex", "run", path, *entry, *flags], capture_output=True, timeout=60)
        assert done.returncode in (0, 1, 2), (number, done.stderr)
        assert b"Sanitizer" not in done.stderr and b"runtime error" not in done.stderr, (number, done.stderr)
