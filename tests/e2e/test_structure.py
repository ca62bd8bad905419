"""Promises about the tree and the library's surface."""

import re

from tools import ROOT, UNSTACK, tool

LAYERS = [
    "cli",
    "serve",
    "group",
    "bootimg",
    "store",
    "vm",
    "api",
    "trace",
    "render",
    "resolve",
    "logs",
    "symbols",
    "report",
    "formats",
    "base",
]


def test_includes_run_one_way():
    for path in (ROOT / "src").rglob("*.[ch]"):
        layer = path.relative_to(ROOT / "src").parts[0]
        allowed = set(LAYERS[LAYERS.index(layer) :]) - (
            {"symbols", "formats"} if layer in ("logs", "render") else set()
        )
        assert set(re.findall(r'#include "(\w+)/', path.read_text())) <= allowed | {"unstack"}, path


def test_the_library_exports_its_header_and_nothing_else():
    declared = re.findall(r"UNSTACK_API [^(;]*?(unstack_\w+)\(", (ROOT / "include/unstack/unstack.h").read_text())
    exported = tool("nm", "-D", "--defined-only", "-j", UNSTACK.with_name("libunstack.so")).split()
    assert sorted(exported) == sorted(declared)
