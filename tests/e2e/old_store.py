"""Makes fixtures/store-0ca6b65.tar.gz, a symbol store as that commit wrote it. The archive should never change.

To make it again, build that commit (`git archive 0ca6b65`), and from this folder run:

    UNSTACK=OLD/build/unstack /usr/bin/python3 old_store.py
"""

import json
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import ledger
import shop
from maps import source_map
from releases import PACKAGE, add, gradle, hvigor
from test_mapping_hash import ALTERED
from tools import llvm, tool, write

ARCHIVE = Path(__file__).resolve().with_name("fixtures") / "store-0ca6b65.tar.gz"


def fill_store():
    no_folders = [f"-ffile-prefix-map={shop.SOURCE.parent}=.", "-fdebug-compilation-dir=."]
    for version, code, name, flags in [("1.10", 110, "New", []), ("1.9", 19, "Old", ["-DOLDER"])]:
        build = gradle(Path(version, "app/build"), version, code, name, f"{code:07}")
        shop.copy(shop.library(shop.ARM64, *no_folders, *flags), build / "cxx/libshop.so")
        write(build / "index.android.bundle.map", json.dumps(source_map("cart.ts", {1: [(1, code, 1)]})))
        add(build)
    project = hvigor(Path("harmony/shop"), "0.2", 11, "pay")
    write(project / "module.json", json.dumps({"app": {"compileSdkVersion": "5.0.0.71"}}))
    add(project, "--package", PACKAGE + ".harmony")
    split = ledger.build(Path("split/build").absolute(), " ".join(["-gsplit-dwarf", *no_folders]), shop.ARM64)
    tool(llvm("llvm-dwp"), *(part.name for part in split.parent.glob("*.dwo")), "-o", f"{split}.dwp", cwd=split.parent)
    add(split, "--package", "com.example.ledger", "--release", "1")
    add(write(Path("cut/mapping.txt"), ALTERED["a caller short"]), "--package", "com.example.cut", "--release", "1")


def without_owner(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


if __name__ == "__main__":
    folder = tempfile.mkdtemp()
    os.chdir(folder)
    fill_store()
    with tarfile.open(ARCHIVE, "w:gz") as archive:
        archive.add("store", filter=without_owner)
    shutil.rmtree(folder)
