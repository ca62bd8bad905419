"""The limits of mappings, maps, archives, folders and the store, under a cap on memory and time."""

import json
import struct
import zipfile
from pathlib import Path

import dalvik
import pytest
from maps import source_map
from releases import ARK_FRAME, ARK_KEY, JAVA_FRAME, add, listed, manifest, mapping_text
from tools import capped, write

MAPPING = mapping_text("Cart")
JS_FRAME = "    at f (app.js:1:1)\n"
MEBIBYTE = 1 << 20


def retrace(mapping, stack, *flags, status=0):
    return capped("retrace", *flags, write(Path("mapping.txt"), mapping), stdin=stack, status=status)


def decode(symbols, log=JAVA_FRAME):
    return capped("-s", symbols, stdin=log)


# Mappings


def test_frames_in_all_the_alternatives():
    done = retrace("A -> a.b:\n 2:2:void f():1:4000000000 -> c\n", JAVA_FRAME)
    assert done.out.count("\n") == 4096 and "the limit is 4096 frames" in done.err


@pytest.mark.parametrize(
    "mapping",
    [
        f"{'A' * MEBIBYTE} -> a.b:\n 2:2:void f():1:4000 -> c\n",
        f"{'A' * MEBIBYTE} -> a.b:\n" + " 2:2:void f():1 -> c\n" * 4000,
        "A -> a.b:\n" + "# a comment\n" * 100_000 + " 2:2:void f():1 -> c\n" * 4000,
    ],
    ids=["a name in each alternative", "a name in each inlined call", "comments read for each"],
)
def test_text_that_each_frame_repeats(mapping):
    done = retrace(mapping, JAVA_FRAME, status=1)
    assert done.out == JAVA_FRAME and "the answer for one frame is larger than 16 MiB" in done.err


def test_a_long_prefix_that_each_alternative_repeats():
    done = retrace("A -> a.b:\n 2:2:void f():1:4000 -> c\n", "x" * 1_000_000 + JAVA_FRAME)
    assert done.out.count("\n") == 17 and "more than 16 MiB of frames" in done.err


def test_a_member_is_not_named_after_the_first_few_of_its_overloads():
    mapping = "A -> a.b:\n" + " int count -> c\n long other -> c\n" * 5000 + " int total -> c\n"
    message = "E: Attempt to read from field 'int %s.c'\n"
    assert retrace(mapping, message % "a.b").out == message % "A"


def test_a_line_of_the_stack():
    line = "x" * (MEBIBYTE + 1) + JAVA_FRAME
    done = retrace(MAPPING, line)
    assert done.out == line and "longer than 1 MiB" in done.err


@pytest.mark.parametrize("word", ["at ", "a: ", 'a" ', "(", "Cannot ", "\xa0", "[", "at a.b.c("])
def test_a_line_just_below_that_is_no_quadratic_work(word):
    line = word * ((MEBIBYTE - 8) // len(word.encode())) + ")\n"
    done = retrace(MAPPING, line, "--quiet")
    assert (done.out.count("\n"), done.err) == (1, "")


@pytest.mark.parametrize("word", ["x", "a.", "a,", "a#", "a: ", "at a.b.c(A.java:1)\\n"])
@pytest.mark.parametrize(
    ("regex", "last"),
    [
        (r".*%c#%m line %l", "a.b#c line 2"),
        (r".*?%c\.%m\(%s:%l\)", "a.b.c(X:2)"),
        (r'(?:.*?\bat\s+%c\.%m\s*\(%S\))|(?:(?:.*?[:"]\s+)?%c(?::.*)?)', ": a.b"),
    ],
)
def test_a_long_line_is_no_quadratic_work_for_a_regex(regex, last, word):
    line = word * (MEBIBYTE // 4 // len(word))
    done = retrace(MAPPING, f"{line} !\n{line}{' ' * 3000}{last}\n", "--quiet", "--regex", regex)
    assert done.out.count("\n") >= 2 and done.err == ""
    assert "shop.Cart" in done.out or word == "a: "  # there the first word is the class


def test_names_in_a_line_for_a_regex():
    done = retrace(MAPPING, "a.b " * 17 + "\n", "--regex", "%t " * 17)
    assert done.out == "shop.Cart " * 16 + "a.b \n" and "more than 16 names" in done.err


def test_remarks():
    remarks = retrace(mapping_text("Cart", "x"), "".join(f"at a.b.c(r8-map-id-{n}:2)\n" for n in range(1100))).err
    assert remarks.count("\n") == 1001 and remarks.endswith("more than 1000 remarks; the rest are not shown\n")


# JSON


def nested(depth):
    """A map of that depth in all."""
    text = json.dumps(source_map("cart.ts", {1: [(1, 7, 3)], 2: [(1, 7, 3)]}, extra="X"))
    return text.replace('"X"', "[" * (depth - 1) + "]" * (depth - 1))


@pytest.mark.parametrize(
    "name, around, log", [("app.js.map", "%s", JS_FRAME), ("sourceMaps.map", f'{{"{ARK_KEY}": %s}}', ARK_FRAME)]
)
def test_nesting_of_json(name, around, log):
    assert "cart.ts:7:3" in decode(write(Path(name), around % nested(1000)), log).out
    for depth in (1001, MEBIBYTE):
        assert "the JSON is nested more than 1000 deep" in decode(write(Path(name), around % nested(depth)), log).err


def test_a_root_that_each_source_repeats():
    bomb = source_map(["a"] * 100_000, {1: [(1, 1, 1)]}, sourceRoot="r" * MEBIBYTE)
    assert "sources take more than 64 MiB" in decode(write(Path("app.js.map"), json.dumps(bomb)), JS_FRAME).err


def test_many_sections_and_sources():
    part = source_map("cart.ts", {1: [(1, 7, 3)]})
    sections = [{"offset": {"line": line, "column": 0}, "map": part} for line in range(20_000)]
    path = write(Path("app.js.map"), json.dumps({"version": 3, "sections": sections}))
    assert "cart.ts:7:3" in decode(path, JS_FRAME).out


def test_a_large_name_cache_is_not_read_again_for_each_frame_that_no_map_has():
    names = {"IdentifierCache": {f"#name{number}": "OO" for number in range(1000)}}
    cache = write(Path("nameCache.json"), json.dumps({f"{number}.ets": names for number in range(200)}))
    assert decode(cache, ARK_FRAME * 20_000).out.count(ARK_FRAME) == 20_000


# Folders and archives


def test_folder_depth():
    write(Path("shallow", *["d"] * 64, "mapping.txt"), MAPPING)
    write(Path("deep", *["d" * 20] * 65, "mapping.txt"), MAPPING)
    assert "shop.Cart.pay" in decode("shallow").out
    assert "not searched: more than 64 folders deep" in decode("deep").err


def test_folder_depth_in_a_store():
    add(write(Path("deep.zip"), dalvik.archive({"d/" * 400 + "mapping.txt": MAPPING})))
    assert "shop.Cart.pay" in decode("store").out
    write(next(Path("store/releases").iterdir()).joinpath(*["d"] * 129, "file"), "")
    assert "more than 128 folders deep" in capped("store", "prune", "--store", "store", "--keep", "0", status=1).err


def test_archives_within_archives():
    packed = dalvik.archive({"any-name.txt": MAPPING})
    for _ in range(2):
        packed = dalvik.archive({"inner.zip": packed})
    assert "shop.Cart.pay" in decode(write(Path("three.zip"), packed)).out
    done = decode(write(Path("four.zip"), dalvik.archive({"inner.zip": packed})))
    assert "four.zip!inner.zip!inner.zip: the archives in it are not searched: more than 3 archives deep" in done.err


def repeated(name, content, count, claimed_size=None):
    """An archive whose directory lists its one entry that often."""
    whole = dalvik.archive({name: content})
    start, end = whole.rindex(b"PK\1\2"), whole.rindex(b"PK\5\6")
    entry = whole[start:end]
    entry = entry[:24] + struct.pack("<I", claimed_size or len(content)) + entry[28:]
    return (
        whole[:start] + entry * count + struct.pack("<4s4x2H2IH", b"PK\5\6", count, count, len(entry) * count, start, 0)
    )


def test_the_size_of_inner_archives_in_all():
    done = decode(write(Path("bomb.zip"), repeated("inner.zip", bytes(1000), 9, claimed_size=1 << 30)))
    assert "bomb.zip: the archives in it are not searched: they inflate past the limit of 8192 MiB in all" in done.err


def test_the_entries_of_inner_archives_in_all():
    done = decode(write(Path("bomb.zip"), repeated("inner.zip", repeated("._", b"", 60_000), 2000)))
    assert done.err.count("more than 1000000 entries in all") == 1


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_many_files_that_ask_for_one_place_in_a_store():
    with zipfile.ZipFile("maps.zip", "w") as archive:
        for _ in range(100):
            archive.writestr("app.js.map", json.dumps(source_map("cart.ts", {1: [(1, 7, 3)]})))
    capped("store", "add", "--store", "store", "maps.zip")
    assert len({file["path"] for file in listed()[0]["files"]}) == 100


# Manifests


def test_the_size_of_a_manifest():
    apk = write(Path("app.apk"), repeated("AndroidManifest.xml", b"", 1, claimed_size=16 * MEBIBYTE + 1))
    assert "AndroidManifest.xml: larger than 16 MiB" in capped("store", "add", "--store", "store", apk).err


def test_the_attributes_of_a_manifest():
    xml = manifest(Path("linked"), "2.1", 21)
    count_at = xml.index(b"\x02\x01\x10\x00") + 28
    apk = write(Path("app.apk"), dalvik.archive({"AndroidManifest.xml": dalvik.patched(xml, count_at, b"\x41")}))
    assert "more than 64 attributes" in capped("store", "add", "--store", "store", apk).err
