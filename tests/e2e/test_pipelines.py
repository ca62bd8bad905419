"""The archive that docs/store.md sends to `unstack serve` holds all that `store add` would keep."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import ledger
import shop
from maps import source_map, spots
from releases import JAVA_FRAME, add, gradle
from service import serving
from tools import ROOT, llvm, tool, unstack, write

MERGED = "app/build/intermediates/merged_native_libs/release/out/lib/arm64-v8a"


def upload():
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/store.md").read_text())
    (script,) = (block for block in blocks if "zip " in block)
    with serving(store="served", token="secret") as service:
        env = os.environ | {"UNSTACK_SERVER": service.url, "UNSTACK_TOKEN": "secret", "no_proxy": "*"}
        done = subprocess.run(["sh", "-ec", script], env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr


def kinds_of_files(store):
    return sorted(path.suffix for path in Path(store).rglob("*") if path.is_file() and path.suffix != ".index")


def test_the_archive_leaves_nothing_out():
    gradle(Path("app/build"), "2.1", 21, "Cart", "abc1234")
    bundle_map = json.dumps(source_map("cart.ts", {1: [(1, 8, 5)]}))
    write(Path("app/build/generated/sourcemaps/react/release/index.android.bundle.map"), bundle_map)
    split = ledger.build(Path("app/.cxx/RelWithDebInfo/arm64-v8a").resolve(), "-gsplit-dwarf", "arm64-v8a")
    shop.copy(split, Path(MERGED, "libledger.so"))
    debug = write(Path("app/build/intermediates/cxx/obj/libshop.so.debug"), "")
    tool(llvm("llvm-objcopy"), "--only-keep-debug", shop.library(), debug)
    tool(llvm("llvm-objcopy"), "--strip-all", f"--add-gnu-debuglink={debug}", shop.library(), f"{MERGED}/libshop.so")
    upload()
    add("app/build")
    shutil.rmtree("app")
    assert ".dwo" in kinds_of_files("served") and kinds_of_files("served") == kinds_of_files("store")
    assert "shop.Cart.pay" in unstack("-s", "served", stdin=JAVA_FRAME).out
    assert spots(shop.decode("t@1:40\n", "served")) == [("t", "cart.ts", 8, 5)]
    assert shop.lines_of(shop.decode(shop.frames(shop.WITH_ID), "served")) == shop.wanted()


def test_an_app_without_libraries_or_scripts_and_after_an_earlier_release():
    for version, code, variant in (("1.0", 10, "beta"), ("2.1", 21, "release")):
        gradle(Path("app/build"), version, code, "Cart", variant=variant)
        upload()
        shutil.rmtree("app")
    assert "beta" not in tool("zip", "-sf", "symbols.zip")
