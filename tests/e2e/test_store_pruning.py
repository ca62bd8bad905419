"""Which releases `store prune` takes for the newest, and what it keeps for their sake."""

import json
import random
from pathlib import Path

import pytest
import releases
from maps import source_map
from releases import PACKAGE, add, gradle, listed, mapping_text, prune
from tools import unstack, write

ASCENDING = [
    ["1.0", "2.0", "3.0"],
    ["1.2", "1.9", "1.10", "1.10.1", "2", "10.0"],
    [
        "0.9.9",
        "1.0.0-alpha",
        "1.0.0-alpha.1",
        "1.0.0-alpha.beta",
        "1.0.0-beta.2",
        "1.0.0-beta.11",
        "1.0.0-rc.1",
        "1.0.0",
    ],
    ["1.0-rc9", "1.0-RC10", "1.0", "1.0+9", "1.0+10", "1.1-rc1+99", "1.1+1"],
    ["v1.9", "1.10 (20)", "1.10 (100)", "V1.11", "release-2.0", "2.0.99999999999999999999999"],
    ["2025-09-30", "2025-10-01", "2026-01-02"],
]


def add_mapping(name, *flags, map_id=None):
    add(write(Path("mapping.txt"), mapping_text(name, map_id)), *flags)


def versions():
    return {row["version"] for row in listed()}


def map_ids():
    return {file["map_id"] for row in listed() for file in row["files"] if file["map_id"]}


@pytest.mark.parametrize("names", ASCENDING)
def test_versions_go_from_the_lowest_whenever_they_were_added(names):
    for name in random.Random(2).sample(names, len(names)):
        add_mapping("Cart", "--package", PACKAGE, "--release", name)
    for keep in range(len(names) - 1, 0, -1):
        prune("--keep", keep)
        assert versions() == set(names[-keep:])


def test_the_code_of_an_apk_for_one_abi_does_not_make_it_the_newest(tmp_path):
    build = gradle(gradle(tmp_path / "build", "1.0", 4010, None, variant="arm64"), "1.1", 11, None)
    write(build / "generated/index.android.bundle.map", json.dumps(source_map("App.js", {1: [(1, 5, 1)]})))
    add(build)
    assert {row["version"] for row in listed() for file in row["files"] if file["kind"] == "js-map"} == {"1.1"}
    add(gradle(tmp_path / "next", "1.2", 12, "Cart"))
    prune("--keep", 1)
    assert versions() == {"1.0", "1.2"}


def test_a_code_counts_before_a_name_and_a_name_where_there_is_no_code(tmp_path):
    for version, code in [("1.0", 30), ("9.0", 20), ("0.4", 10)]:
        add(gradle(tmp_path / version, version, code, "Cart"))
    add_mapping("Cart", "--package", PACKAGE, "--release", "0.5")
    prune("--keep", 3)
    assert versions() == {"1.0", "9.0", "0.5"}
    prune("--keep", 1)
    assert versions() == {"1.0"}


def test_names_without_an_order_go_by_when_they_were_added():
    for name in ("9f3c1aa", "f00d123", "nightly", "1b2c3d4"):
        add_mapping("Cart", "--package", PACKAGE, "--release", name)
    prune("--keep", 2)
    assert versions() == {"nightly", "1b2c3d4"}


@pytest.mark.parametrize("flags", [[], ["--package", PACKAGE], ["--package", PACKAGE, "--release", "0.1"]])
def test_a_mapping_stays_and_goes_with_the_app_that_carries_its_id(tmp_path, flags):
    add(gradle(tmp_path / "2", "2.0", 20, None, "bbb2222"))
    add_mapping("New", *flags, map_id="bbb2222")
    add(gradle(tmp_path / "1", "1.0", 10, None, "aaa1111"))
    add_mapping("Old", "--package", PACKAGE, "--release", "1.0", map_id="aaa1111")
    add_mapping("Later", *flags[:2], map_id="ccc3333")
    prune("--keep", 1)
    assert map_ids() == {"bbb2222", "ccc3333"}
    add(gradle(tmp_path / "3", "3.0", 30, None, "ccc3333"))
    prune("--keep", 1)
    assert map_ids() == {"ccc3333"}


def test_an_app_that_cannot_be_read_may_need_any_mapping(tmp_path):
    add(gradle(tmp_path / "2", "2.0", 20, None, "bbb2222"))
    add_mapping("New", "--package", PACKAGE, "--release", "0.1", map_id="bbb2222")
    next(Path("store").rglob("*.apk")).write_bytes(b"PK\3\4")
    prune("--keep", 1)
    assert map_ids() == {"bbb2222"}


@pytest.mark.parametrize(
    "flags", [["--release", "2.0"], ["--package", PACKAGE], ["--package", PACKAGE, "--release", "2.0"]]
)
def test_an_old_file_that_answers_for_a_kept_release_stays(tmp_path, flags):
    add_mapping("Cart", *flags)
    (record,) = Path("store").glob("releases/*/release.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"added_us": 1}))
    add(gradle(tmp_path / "2", "2.0", 20, None))
    prune("--older-than", "90d")
    assert "shop.Cart.pay" in unstack("-s", "store", stdin=releases.JAVA_FRAME).out


def test_without_a_package_a_later_file_may_be_another_apps():
    for number, name in enumerate(("Shop", "Bank", "Chat")):
        add_mapping(name, "--release", number)
        add_mapping("Cart", map_id=f"{number:07}")
        add(write(Path("index.android.bundle.map"), json.dumps(source_map(name, {1: [(1, 3, 1)]}))))
    assert "add with --package" in prune("--keep", 1).err
    assert len(listed()) == 9
    add_mapping("Shop", "--release", "4")
    prune("--keep", 1)
    assert versions() == {None, "1", "2", "4"}
    prune("--keep", 0)
    assert listed() == []


def test_debug_builds_do_not_crowd_out_what_was_shipped(tmp_path):
    add(gradle(tmp_path / "shipped", "2.0", 20, "Cart"))
    for code in (21, 22):
        add(gradle(tmp_path / str(code), f"2.{code}", code, None, variant="debug"))
    prune("--keep", "1")
    assert versions() == {"2.0", "2.22"}
