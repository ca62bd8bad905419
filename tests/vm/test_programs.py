"""Each program prints the same on the JVM and, however it was compiled, in `unstack dex run`."""

import functools
from pathlib import Path

import pytest
from dexer import MODES, SHORT_LIVED_JVM, java_classes, java_to_dex
from tools import tool, unstack

SOURCES = sorted(Path(__file__).with_name("programs").glob("*.java"))
RUNS = [*((mode, []) for mode in MODES), ("release-31", ["--gc-stress"])]


@functools.cache
def on_the_jvm(name: str) -> str:
    return tool("java", *SHORT_LIVED_JVM, "-Dfile.encoding=UTF-8", "-cp", java_classes(SOURCES), name)


@pytest.mark.parametrize(("mode", "flags"), RUNS, ids=[*MODES, "gc-stress"])
@pytest.mark.parametrize("name", [source.stem for source in SOURCES])
def test_output_equals_the_jvms(name: str, mode: str, flags: list[str]) -> None:
    done = unstack("dex", "run", java_to_dex(SOURCES, mode), f"{name}.main", *flags)
    assert done.out.split("\n") == on_the_jvm(name).split("\n")


def test_callbacks_that_meddle_do_no_harm() -> None:
    dex = java_to_dex([Path(__file__).with_name("meddling") / "Meddling.java"], "release-31")
    assert unstack("dex", "run", dex, "Meddling.main", "--gc-stress").out == "survived\n"
