"""Split DWARF and debug files of another build. Clang's DWO ID stays the same when an edit only moves lines."""

import os
import shutil

import pytest
from ledger import build, start_of
from shop import APP, build_id, decode
from tools import llvm, objcopy, tool, unstack, write

COST = "static inline int cost(int *p) { return *p + 1; }\nint note(int);\n"
LEAF = "int entry(int *p) {\n    return cost(p) * 3;\n}\n"
CALLER = "int entry(int *p) {\n    note(0);\n    return note(cost(p)) * 3;\n}\n"
DAY = 24 * 3600


def compile_at(folder, blank_lines, body=LEAF):
    source = write(folder / "cart.c", COST + "\n" * blank_lines + body)
    return build(folder / "obj", "-gdwarf-5 -gsplit-dwarf", sources=[source])


def pack(library):
    tool(llvm("llvm-dwp"), *library.parent.glob("*.dwo"), "-o", f"{library}.dwp")
    return library.with_name(library.name + ".dwp")


def age(path, seconds):
    os.utime(path, (0, path.stat().st_mtime - seconds))


def remove_objects(library):
    for path in library.parent.glob("*.dwo"):
        path.unlink()


def inlined_frame(library, *symbols):
    """The frame at the first instruction of cost()."""
    start = start_of(library, "entry")
    row = "#00 pc {:016x}  " + APP + f"/libledger.so (BuildId: {build_id(library)})\n"
    frames = decode("".join(row.format(start + at) for at in range(0, 40, 4)), *symbols)
    return next(frame for frame in frames if frame.get("source", [{}])[0].get("line") == 1)


def verdict(frame):
    return frame["status"], frame["source"][-1].get("line")


@pytest.mark.parametrize("seconds", [0, DAY])
@pytest.mark.parametrize("has_moved", [False, True])
def test_a_fresh_dwo_goes_before_an_old_package(tmp_path, seconds, has_moved):
    age(pack(compile_at(tmp_path, 0)), seconds)
    library = compile_at(tmp_path, 5)
    if has_moved:
        (tmp_path / "elsewhere").mkdir()
        shutil.move(next(library.parent.glob("*.dwo")), tmp_path / "elsewhere")
    assert verdict(inlined_frame(library, tmp_path)) == ("resolved", 9)
    unstack("store", "add", tmp_path)
    assert verdict(inlined_frame(library)) == ("resolved", 9)


def test_an_old_package_alone_is_doubted_also_in_the_store(tmp_path):
    age(pack(compile_at(tmp_path, 0)), DAY)
    library = compile_at(tmp_path, 5)
    remove_objects(library)
    frame = inlined_frame(library, library)
    assert frame["status"] == "approximate" and "packed before the library" in frame["reason"]
    assert "packed before the library" in unstack("store", "add", library).err
    assert inlined_frame(library)["status"] == "approximate"

    pack(compile_at(tmp_path, 5))
    unstack("store", "add", library)
    remove_objects(library)
    assert verdict(inlined_frame(library)) == ("resolved", 9)


@pytest.mark.parametrize(("then", "wanted"), [(0, ("approximate", 4)), (5, ("resolved", 9))])
def test_an_archive_keeps_a_packages_age(tmp_path, then, wanted):
    package = pack(compile_at(tmp_path, then))
    library = compile_at(tmp_path, 5)
    remove_objects(library)
    package.touch()
    age(package, 0 if then else DAY)
    archive = shutil.make_archive(tmp_path / "symbols", "zip", library.parent)
    assert verdict(inlined_frame(library, archive)) == wanted
    unstack("store", "add", archive)
    assert verdict(inlined_frame(library)) == wanted


def test_a_package_that_was_packed_long_before_the_link_is_right_for_an_older_object(tmp_path):
    library = compile_at(tmp_path, 5)
    age(pack(library), DAY)
    age(next(library.parent.glob("*.dwo")), 2 * DAY)
    assert verdict(inlined_frame(library, library)) == ("resolved", 9)


@pytest.mark.parametrize(("then", "now"), [(0, 5), (5, 0)])
def test_the_librarys_lines_refute_a_package_of_any_age(tmp_path, then, now):
    package = pack(compile_at(tmp_path, then, CALLER))
    library = compile_at(tmp_path, now, CALLER)
    remove_objects(library)
    package.touch()
    frame = inlined_frame(library, library)
    assert (frame["status"], bool(frame["source"][-1].get("line"))) == ("mismatch", False)
    assert "another build" in frame["reason"]


def test_a_package_with_another_id(tmp_path):
    package = pack(compile_at(tmp_path, 0, CALLER))
    library = compile_at(tmp_path, 5)
    package.touch()
    assert verdict(inlined_frame(library, library)) == ("resolved", 9)
    remove_objects(library)
    assert inlined_frame(library, library)["status"] == "mismatch"


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=0x1122334455667788"])
def test_a_linked_debug_file_of_another_build(tmp_path, flags):
    library, other = (
        build(tmp_path / name, flags, sources=[write(tmp_path / f"{name}.c", COST + body)])
        for name, body in [("new", LEAF), ("old", CALLER)]
    )
    debug = objcopy(other, tmp_path / "out/lib.debug", "--only-keep-debug")
    stripped = objcopy(library, tmp_path / "out/libledger.so", "--strip-all", f"--add-gnu-debuglink={debug}")
    (frame,) = decode(f"#00 pc {start_of(library, 'entry'):08x} libledger.so\n", stripped)
    assert frame["status"] == "mismatch" and not frame["source"][0].get("line")
