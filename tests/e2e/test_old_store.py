"""A store that commit 0ca6b65 made (see old_store.py) opens whole, and can be added to, mended and pruned."""

import tarfile
from pathlib import Path

import ledger
import pytest
import shop
from maps import spots
from old_store import ARCHIVE
from releases import ARK_FRAME, JAVA_FRAME, PACKAGE, add, gradle, listed, prune, read_only, snapshot
from shop import BARE, WITH_ID, assert_decodes, build_id, decode, frames
from test_mapping_hash import STACK, hashed
from test_store import NEW, OLD, STORE, answers, of_version
from test_store_copies import rot
from tools import UNSTACK, unstack, write

SCRIPT_FRAME = "    at pay (index.android.bundle:1:2)\n"


@pytest.fixture(autouse=True)
def old_store(clean_surroundings):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall()


def stored_library(version):
    (row,) = [row["libraries"][0] for row in listed() if row["version"] == version and row["libraries"]]
    return (STORE / ".build-id" / row["build_id"][:2] / f"{row['build_id'][2:]}.debug").absolute()


def assert_release_answers(version, code, function):
    path = stored_library(version)
    assert_decodes(frames(WITH_ID, path=path), STORE, path=path)
    assert_decodes(frames(BARE, path=path), STORE, path=path, flags=["--release", version])
    assert answers(of_version(version)) == answers(f"\tat a.b.c(r8-map-id-{code:07}:2)\n") == ("resolved", [function])
    assert spots(decode(SCRIPT_FRAME, STORE, flags=["--release", version])) == [("pay", "cart.ts", code, 1)]


@pytest.mark.parametrize("keeps_indexes", [True, False])
def test_every_kind_of_file_answers(keeps_indexes):
    for index in [] if keeps_indexes else list(STORE.rglob("*.index")):
        index.unlink()
    assert_release_answers("1.9", 19, OLD)
    assert_release_answers("1.10", 110, NEW)
    assert answers(f"Module name:{PACKAGE}.harmony\nVersion:0.2\nStacktrace:\n{ARK_FRAME}") == (
        "resolved",
        [("pay", 11)],
    )
    path = stored_library("1")
    addresses = ledger.addresses(path)
    log = "".join(f"#00 pc {address:016x} libledger.so (BuildId: {build_id(path)})\n" for address in addresses)
    depths = [len(frame.get("source", [])) for frame in decode(log, STORE)]
    assert max(depths) == max(map(len, shop.oracle(path, addresses))) >= 3


def test_it_may_be_read_only():
    before = snapshot(STORE)
    with read_only(STORE) as wrapper:
        program, *rest = *wrapper, UNSTACK
        assert "shop.New.pay" in unstack(*rest, "-s", STORE, stdin=of_version("1.10"), program=program).out
    assert snapshot(STORE) == before


def test_it_takes_releases_and_is_pruned_by_version(tmp_path):
    library, older = shop.copy(stored_library("1.10"), tmp_path / "again/libshop.so"), stored_library("1.9")
    (release,) = STORE.glob("releases/*-1.10-*")
    for path in release.rglob("*"):
        if path.suffix in (".apk", ".txt", ".map"):
            shop.copy(path, library.parent / path.name)
    assert add(library.parent).out.startswith("already stored")
    add(gradle(tmp_path / "2", "2.0", 200, "Next", "0000200"))
    prune("--keep", "2")
    assert [row["version"] for row in listed() if row["package"] == PACKAGE] == ["1.10", "2.0"]
    assert not older.exists()
    assert_release_answers("1.10", 110, NEW)
    prune("--keep", "0")
    assert {path.name for path in snapshot(STORE)} == {"unstack-store", "lock"}


def test_the_cut_mapping_that_it_took_is_refused_and_then_mended():
    assert answers(STACK, "--release", "1") == ("mismatch", [])
    add(write(Path("mapping.txt"), hashed()), "--package", "com.example.cut", "--release", "2")
    assert answers(STACK, "--release", "1") == ("resolved", [("shop.Price.cents", 13)])


def test_rot_is_found_by_the_records_and_mended_by_the_original(tmp_path):
    path = stored_library("1.10")
    good = shop.copy(path, tmp_path / "libshop.so")
    rot(path, b"shop.cpp", b"shoq.cpp")
    add(good)
    assert path.read_bytes() == good.read_bytes()
    rot(next(STORE.glob("releases/*-1.10-*/**/mapping.txt")), b"pay", b"paw")
    done = unstack("-s", STORE, "--release", "1.10", stdin=JAVA_FRAME)
    assert "paw" not in done.out and "has changed since it was stored" in done.err
