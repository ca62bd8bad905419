"""A store that is offered damaged, worse or different copies, and one whose bytes have rotted."""

import json
import os
import random
import re
import shutil
import struct
import subprocess
import zipfile
from pathlib import Path

import ledger
import pytest
import releases
import shop
from maps import source_map
from releases import ARK_FRAME, JAVA_FRAME, PACKAGE, add, gradle, hvigor, listed, mapping_text, prune, snapshot
from service import serving
from shop import WITH_ID, assert_decodes, build_id, decode, frames, library, stripped
from tools import UNSTACK, llvm, objcopy, tool, unstack, write

STORE = Path("store")


def rot(path, old, new):
    """As a disk would, with no change of size or time."""
    data, times = path.read_bytes(), path.stat()
    assert old in data and len(old) == len(new)
    path.write_bytes(data.replace(old, new))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def remove(pattern):
    for path in STORE.rglob(pattern):
        path.unlink()


def the(pattern):
    (path,) = STORE.rglob(pattern)
    return path


# Worse copies


def spoilt(path, section, *flags):
    Path("zeros").write_bytes(bytes(64))
    return objcopy(path, Path("bad/libshop.so"), f"--update-section={section}=zeros", *flags)


@pytest.mark.parametrize("section", [".debug_info", ".debug_line", ".debug_abbrev", ".strtab"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_good_copy_is_kept_whether_it_comes_first_or_last(section, order):
    data = bytearray(objcopy(library(), Path("more.so"), "--add-section=.debug_gdb_scripts=/dev/null").read_bytes())
    row = re.search(rf"\] \{section} +\w+ +\w+ (\w+) (\w+)", tool(llvm("llvm-readelf"), "-SW", "more.so"))
    start, size = int(row[1], 16), int(row[2], 16)
    data[start : start + size] = bytes(size)
    for copy in (library(), write(Path("bad/libshop.so"), bytes(data)))[::order]:
        subprocess.run([UNSTACK, "store", "add", "--store", STORE, copy], capture_output=True)
    assert the("*.debug").read_bytes() == library().read_bytes()
    assert_decodes(frames(WITH_ID), STORE)


def test_empty_dwarf_does_not_displace_names():
    names = objcopy(library(), Path("names/libshop.so"), "--strip-debug")
    add(names)
    subprocess.run(
        [
            UNSTACK,
            "store",
            "add",
            "--store",
            STORE,
            spoilt(library(), ".debug_info", "-S", "--keep-section=.debug_info"),
        ]
    )
    assert the("*.debug").read_bytes() == names.read_bytes()


def test_a_compressed_copy_is_the_same_build():
    add(library())
    before = snapshot(STORE)
    assert add(objcopy(library(), Path("z/libshop.so"), "--compress-debug-sections")).out.startswith("already")
    assert snapshot(STORE) == before


def test_a_damaged_entry_of_an_archive_is_refused():
    with zipfile.ZipFile("symbols.zip", "w") as archive:
        archive.write(library(), "libshop.so")
        archive.writestr("mapping.txt", mapping_text("Cart"))
    rot(Path("symbols.zip"), b"shop.cpp", b"shoq.cpp")
    rot(Path("symbols.zip"), b"shop.Cart", b"shop.Carp")
    assert add("symbols.zip", status=1).err.count("its checksum is wrong") == 2
    assert listed() == []


@pytest.mark.parametrize("order", [1, -1])
def test_a_cut_mapping_without_a_hash_yields_to_the_whole_one(order):
    cut = mapping_text("Cart", "abc1234")
    texts = [cut + "    1:4:void checkOut():40 -> c\n", cut][::order]
    add(write(Path("1/mapping.txt"), texts[0]), "--release", "1")
    add(write(Path("2/mapping.txt"), texts[1]), "--release", "2", status=order == 1)
    (frame,) = decode(JAVA_FRAME, STORE, flags=["--release", "1"])
    assert [place["function"] for place in frame["source"]] == ["shop.Cart.pay", "shop.Cart.checkOut"]


# One ID, two builds


def with_fixed_id(folder, source):
    flags = "--target=aarch64-linux-gnu -O1 -g -shared -nostdlib -fuse-ld=lld -Wl,--build-id=0x1122334455667788"
    tool(llvm("clang"), *flags.split(), write(Path(folder, "a.c"), source), "-o", Path(folder, "libshop.so"))
    return Path(folder, "libshop.so").absolute()


def places(path, *flags, before="", symbols=(STORE,)):
    address = tool(llvm("llvm-nm"), "-D", "--defined-only", path).split()[0]
    log = f"{before}#00 pc {address} /data/app/x/lib/arm64/libshop.so (BuildId: {build_id(path)})\n"
    (frame,) = decode(log, *symbols, flags=flags)
    chains = [frame["source"]] if frame.get("source") else frame.get("alternatives", [])
    return sorted((chain[0]["function"], chain[0]["line"]) for chain in chains)


FIRST = "int pay(int *p) { return *p + 1; }\n"
SECONDS = {
    "longer code": ("int login(int *p) { return p[0] * p[1] + 7; }\n", ("login", 1)),
    "code of the same size": ("int buy(int *p) { return *p + 2; }\n", ("buy", 1)),
    "the same code on other lines": ("\n\n" + FIRST, ("pay", 3)),
}


@pytest.mark.parametrize("second", SECONDS)
@pytest.mark.parametrize("is_split", [False, True])
def test_two_builds_with_one_id_are_both_kept(second, is_split):
    source, wanted = SECONDS[second]
    paths = [with_fixed_id("1", FIRST), with_fixed_id("2", source)]
    for path in paths:
        if is_split:
            objcopy(path, path.with_suffix(".so.sym"), "--only-keep-debug")
            shutil.move(stripped(path, Path("bare.so")), path)
        remarks = add(path.parent, "--package", PACKAGE, "--release", path.parent.name).err
    assert "both are kept" in remarks
    before = snapshot(STORE)
    for path in paths:
        assert add(path.parent, "--package", PACKAGE, "--release", path.parent.name).out.startswith("already")
    assert snapshot(STORE) == before
    assert places(paths[0]) == sorted([("pay", 1), wanted])
    assert places(paths[0], "--release", "1") == [("pay", 1)]
    assert places(paths[1], "--release", "2") == [wanted]
    assert places(paths[1], before=shop.BANNER + "App version: '2'\n") == [wanted]
    prune("--keep", "1")
    assert places(paths[1]) == [wanted]
    add(paths[0].parent, "--package", PACKAGE, "--release", "1")
    assert places(paths[0], "--release", "1") == [("pay", 1)]
    prune("--keep", "0")
    assert {path.name for path in snapshot(STORE)} == {"unstack-store", "lock"}


@pytest.mark.parametrize("second", SECONDS)
def test_two_builds_with_one_id_are_told_apart_outside_a_store(second):
    source, wanted = SECONDS[second]
    paths = [with_fixed_id("1", FIRST), with_fixed_id("2", source)]
    assert places(paths[0], symbols=["1", "2"]) == sorted([("pay", 1), wanted])


def test_symbol_files_like_darts_join_their_library_and_differ_by_their_lines():
    """Their sections of code have no size."""
    for version, source in [("1", FIRST), ("2", "\n\n" + FIRST)]:
        path = with_fixed_id(version, source)
        data = bytearray(objcopy(path, path.with_suffix(".so.sym"), "--only-keep-debug").read_bytes())
        (table,), (count,) = struct.unpack_from("<Q", data, 0x28), struct.unpack_from("<H", data, 0x3C)
        for header in range(table, table + 64 * count, 64):
            if data[header + 8] & 4:
                struct.pack_into("<Q", data, header + 32, 0)
        path.with_suffix(".so.sym").write_bytes(data)
        shutil.move(stripped(path, Path("bare.so")), path)
        assert ("both are kept" in add(version, "--release", version).err) == (version == "2")
    assert len(list(STORE.rglob("*.debug"))) == 2
    assert places(path, "--release", "2") == places(path, symbols=["2"]) == [("pay", 3)]


def test_debuginfod_gives_no_rotted_library_and_neither_of_two_variants():
    first = with_fixed_id("1", FIRST)
    add(first, "--release", "1", "--package", PACKAGE)
    route = f"/buildid/{build_id(first)}/debuginfo"
    with serving() as service:
        assert service.get(route).body == first.read_bytes()
        rot(the("*.debug"), b"pay", b"paw")
        assert service.get(route).status == 404
        add(first, "--release", "1", "--package", PACKAGE)
        second = with_fixed_id("2", SECONDS["longer code"][0])
        add(second, "--release", "2", "--package", PACKAGE)
        assert service.get(route).refuses(404, "2 different builds")
        prune("--keep", "1")
        assert service.get(route).body == second.read_bytes()


# Companions


def split_build(folder, blank_lines, is_packaged):
    """The library is the same whatever the blank lines: they move only the line of the inlined call, in the .dwo."""
    source = "static inline __attribute__((always_inline)) int cost(int *p) { return *p + 1; }\n"
    write(Path("work/a.c"), source + "\n" * blank_lines + "int entry(int *p) { return cost(p) * 3; }\n")
    flags = "--target=aarch64-linux-gnu -O1 -g -gsplit-dwarf -fno-split-dwarf-inlining -c a.c -o a.o"
    tool(llvm("clang"), *flags.split(), cwd="work")
    Path(folder).mkdir()
    tool(llvm("ld.lld"), "-shared", "--build-id", "work/a.o", "-o", f"{folder}/libshop.so")
    if is_packaged:
        tool(llvm("llvm-dwp"), "work/a.dwo", "-o", f"{folder}/libshop.so.dwp")
    else:
        shutil.copy("work/a.dwo", folder)
    shutil.rmtree("work")
    return Path(folder, "libshop.so").absolute()


def call_line(path):
    address = tool(llvm("llvm-nm"), "-D", "--defined-only", path).split()[0]
    (frame,) = decode(f"#00 pc {address} libshop.so (BuildId: {build_id(path)})\n", STORE)
    return frame["source"][-1]["line"]


@pytest.mark.parametrize("stale_is_packaged", [False, True])
@pytest.mark.parametrize("fresh_is_packaged", [False, True])
def test_the_fresh_build_mends_a_stale_split_file(stale_is_packaged, fresh_is_packaged):
    stale, fresh = split_build("stale", 0, stale_is_packaged), split_build("fresh", 5, fresh_is_packaged)
    shutil.copyfile(fresh, stale)
    add("stale")
    assert call_line(fresh) == 2
    add("fresh")
    assert call_line(fresh) == 7
    assert add("fresh").out.startswith("already")
    remove("*.index")
    assert call_line(fresh) == 7


@pytest.mark.parametrize("order", [1, -1])
def test_a_damaged_package_does_not_displace_a_good_one_however_large(order):
    good = split_build("good", 5, True)
    shutil.copytree("good", "bad")
    Path("zeros").write_bytes(bytes(9000))
    objcopy(Path("good/libshop.so.dwp"), Path("bad/libshop.so.dwp"), "--update-section=.debug_abbrev.dwo=zeros")
    for folder in ("good", "bad")[::order]:
        subprocess.run([UNSTACK, "store", "add", "--store", STORE, folder], capture_output=True)
    assert the("*.dwp").read_bytes() == Path("good/libshop.so.dwp").read_bytes()
    assert call_line(good) == 7


# Rot


def library_case():
    return library(), frames(WITH_ID), "*.debug", b"shop.cpp"


def bare_library_case():
    path = library(shop.ARM64, "-Wl,--build-id=none")
    return path, frames(shop.BARE, path=path), "libshop.so", b"shop.cpp"


def split_case(is_packaged):
    path = split_build("build", 0, is_packaged)
    address = tool(llvm("llvm-nm"), "-D", "--defined-only", path).split()[0]
    return "build", f"#00 pc {address} libshop.so (BuildId: {build_id(path)})\n", "*.dw[op]", b"cost"


def dwz_case():
    path = ledger.build(Path("build").absolute(), "", "gcc")
    tool("dwz", "-m", Path("build/common").absolute(), path, shop.copy(path, Path("twin")))
    log = "".join(f"#0 pc {at:016x} libledger.so (BuildId: {build_id(path)})\n" for at in ledger.addresses(path))
    return path, log, build_id(Path("build/common").absolute())[2:] + ".debug", b"ledger"


def script_case():
    path = write(Path("index.android.bundle.map"), json.dumps(source_map("cart.ts", {1: [(1, 3, 1)]})))
    return path, "    at pay (index.android.bundle:1:2)\n", "*.map", b"cart.ts"


CASES = {
    "library": library_case,
    "library without an ID": bare_library_case,
    "dwo": lambda: split_case(False),
    "dwp": lambda: split_case(True),
    "dwz": dwz_case,
    "mapping": lambda: (write(Path("mapping.txt"), mapping_text("Cart")), JAVA_FRAME, "mapping.txt", b"pay"),
    "ArkTS map": lambda: (hvigor(Path("app"), "1", 11), ARK_FRAME, "sourceMaps.map", b"Cart.ets"),
    "name cache": lambda: (hvigor(Path("app"), "1", 11, "refund"), ARK_FRAME, "nameCache.json", b"refund"),
    "script's map": script_case,
}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("keeps_index", [False, True])
def test_rot_gives_no_answer_and_adding_to_any_release_mends_it(kind, keeps_index):
    original, log, pattern, word = CASES[kind]()
    add(original, "--release", "1")
    wanted, good = unstack("-s", STORE, stdin=log).out, the(pattern).read_bytes()
    answers = decode(log, STORE, flags=["--release", "1"])
    rot(the(pattern), word, b"Q" + word[1:])
    if not keeps_index:
        remove("*.index")
    if Path("build").exists():
        Path("build").rename("away")
    done = unstack("-s", STORE, stdin=log)
    assert "Q" + word[1:].decode() not in done.out
    assert done.out == wanted or "has changed since it was stored" in done.out + done.err
    if Path("away").exists():
        Path("away").rename("build")
    stored = the(pattern)
    add(original, "--release", "2")
    assert stored.read_bytes() == good
    assert decode(log, STORE, flags=["--release", "1"]) == answers


def test_a_flipped_bit_anywhere_in_a_library_gives_the_right_answer_or_none():
    add(library())
    good, draw = library().read_bytes(), random.Random(3)
    wanted = [frame["source"] for frame in decode(frames(WITH_ID), STORE)]
    for at in draw.sample(range(len(good)), 60):
        the("*.debug").write_bytes(good[:at] + bytes([good[at] ^ 1 << draw.randrange(8)]) + good[at + 1 :])
        remove("*.index")
        for frame, source in zip(decode(frames(WITH_ID), STORE), wanted, strict=True):
            assert frame["status"] in ("missing", "mismatch", "name-only") or frame["source"] == source


def test_the_other_classes_of_a_rotted_mapping_still_answer():
    filler = "".join(f"shop.C{n} -> z.c{n}:\n    1:4:void run():11:14 -> c\n" for n in range(2000))
    add(write(Path("mapping.txt"), mapping_text("Cart") + filler))
    rot(the("mapping.txt"), b"z.c150:\n    1:4:void run", b"z.c150:\n    1:4:void rum")
    rotted, whole = decode(JAVA_FRAME.replace("a.b", "z.c150") + JAVA_FRAME, STORE)
    assert "has changed since it was stored" in rotted["reason"] and "source" not in rotted
    assert whole["source"][0]["function"] == "shop.Cart.pay"


def test_a_rotted_app_is_not_read_and_is_mended(tmp_path):
    apk = gradle(tmp_path / "build", "2.1", 21, None, "abc1234") / "outputs/apk/release/app-release.apk"
    with zipfile.ZipFile(apk) as packed, zipfile.ZipFile("app.apk", "w") as plain:
        for name in packed.namelist():
            plain.writestr(name, packed.read(name))
    add("app.apk")
    add(write(Path("mapping.txt"), mapping_text("Wrong", "abc1235")))
    rot(the("*.apk"), b"abc1234", b"abc1235")
    assert not any(frame.get("verified") for frame in decode(JAVA_FRAME, STORE))
    add("app.apk", "--release", "3")
    assert {path.read_bytes() for path in STORE.rglob("*.apk")} == {Path("app.apk").read_bytes()}


def test_a_stripped_copy_does_not_displace_a_rotted_one_with_lines():
    path = objcopy(
        library(), Path("large.so"), f"--add-section=.debug_pubnames={write(Path('a'), 'a' * 9000 + 'b' * 9000)}"
    )
    add(path)
    rot(the("*.debug"), b"aaaabbbb", b"aaaacccc")
    rotted = the("*.debug").read_bytes()
    assert "has changed since it was stored" in add(stripped(library(), Path("libshop.so"))).err
    assert the("*.debug").read_bytes() == rotted


def test_a_rotted_record_lends_its_files_to_no_other_version_and_is_mended():
    mapping = write(Path("mapping.txt"), mapping_text("Cart"))
    add(mapping, "--package", PACKAGE, "--release", "2.0 测试")
    record = the("release.json")
    record.write_text(json.dumps(json.loads(record.read_text()), indent=2))
    assert len(listed()) == 1
    rot(record, b'"2.0 ', b'"3.0 ')
    done = unstack(
        "-s", STORE, stdin=f"# Application: {PACKAGE}\n# Version: 3.0 测试\n\njava.lang.Error: no\n{JAVA_FRAME}"
    )
    assert "shop.Cart" not in done.out and "release.json: it is damaged" in done.err
    assert "nothing is pruned" in prune("--keep", "0", status=1).err
    add(mapping, "--package", PACKAGE, "--release", "2.0 测试")
    assert [row["version"] for row in listed()] == ["2.0 测试"]


def test_rotted_checksums_cost_no_answer_and_are_mended():
    add(library())
    good = the("*.crc").read_bytes()
    the("*.crc").write_bytes(good[:20] + bytes(4) + good[24:])
    assert_decodes(frames(WITH_ID), STORE)
    add(library())
    assert the("*.crc").read_bytes() == good


# Stray files


@pytest.mark.parametrize("name", ["module.json", "other/nameCache.json"])
@pytest.mark.parametrize(
    "content",
    [{"app": {"compileSdkVersion": "5.0.0.71"}}, {"keys": ["IdentifierCache"]}, {"vars": {"props": {"$pay": "a"}}}],
)
def test_stray_json_is_no_name_cache(name, content):
    write(hvigor(Path("app"), "1", 11, "pay") / name, json.dumps(content))
    shutil.copy(Path("app", releases.ARK_FOLDER, "obfuscation/nameCache.json"), "app/names-1.json")
    add("app")
    caches = [file["path"] for file in listed()[0]["files"] if file["kind"] == "name-cache"]
    assert sorted(Path(path).name for path in caches) == ["nameCache.json", "names-1.json"]
