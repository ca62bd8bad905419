"""Native symbol files at and past each limit, and small ones that ask for far more work than their size."""

import json
import lzma
import struct
import zipfile
import zlib
from pathlib import Path

import dwarf_files as dw
import pytest
from dwarf_files import CODE, CODE_BYTES, END, Entries, span
from ledger import patch
from tools import capped, write

WHOLE = span(CODE, CODE_BYTES)
LINES = (dw.STMT_LIST, dw.SEC_OFFSET, 0)
REREADING = "limit of 64 times"


def ask(library, addresses=(CODE,), status=0, **more):
    """The lines of the answers, and the remarks."""
    requests = "".join(f"{address:x}\n" for address in addresses)
    done = capped("addr2line", "-Cfie", write(Path("lib.so"), library), stdin=requests, status=status, **more)
    return done.out.splitlines(), done.err


def refusal(library, addresses=(CODE,), **more):
    remarks = ask(library, addresses, status=1, **more)[1]
    assert remarks.startswith("unstack: lib.so: ")
    return remarks


def index_size(library):
    """Of what `store add` writes, which asks about every address."""
    capped("store", "add", "--store", "store", write(Path("lib.so"), library))
    [index] = Path("store").rglob("*.index")
    return index.stat().st_size


def named(name):
    return dw.NAME, dw.STRING, name


def nest(tag, depth):
    entry = Entries()
    inner = b"".join(entry(tag, named(f"f{n}"), *WHOLE, has_children=True) for n in range(1, depth + 1))
    function = entry(dw.FUNCTION, named("f0"), *WHOLE, has_children=True) + inner + END * (depth + 1)
    return entry.library(entry.unit(*WHOLE, children=function))


def test_inline_depth():
    assert ask(nest(dw.CALL, 255))[0][::2] == [f"f{n}" for n in range(255, -1, -1)]
    lines, remarks = ask(nest(dw.CALL, 256), status=1)
    assert lines[::2] == [f"f{n}" for n in [*range(256, 1, -1), 0]]
    assert "limit of 256" in remarks


def test_nesting_of_entries():
    assert ask(nest(dw.BLOCK, 4095))[0] == ["f0", "??:0"]
    lines, remarks = ask(nest(dw.CALL, 50_000), range(CODE, CODE + 5000), status=1)
    assert lines == ["f0", "??:0"] * 5000
    assert "limit of 4096" in remarks


def test_attributes_of_an_entry():
    def library(count):
        entry, flags = Entries(), [(0x3F, dw.FLAG_PRESENT, 0)] * (count - 3)
        return entry.library(entry.unit(*WHOLE, children=entry(dw.FUNCTION, named("f"), *WHOLE, *flags)))

    assert ask(library(256))[0][0] == "f"
    assert "limit of 256 attributes" in refusal(library(257))


def test_references_to_a_name():
    def library(count):
        entry = Entries()
        start = len(entry.unit(*WHOLE)) - len(END)
        links = b"".join(entry(dw.FUNCTION, (dw.ORIGIN, dw.REF4, start + 5 * n)) for n in range(1, count))
        function = entry(dw.FUNCTION, *WHOLE, (dw.ORIGIN, dw.REF4, start))
        return entry.library(entry.unit(*WHOLE, children=links + entry(dw.FUNCTION, named("f")) + function))

    assert ask(library(32))[0][0] == "f"
    assert "limit of 32" in refusal(library(33))


def test_a_line_program_that_idles_between_rows():
    def library(idle):
        entry = Entries()
        program = dw.sequence(CODE, dw.row(0, 6) + b"\6" * idle, CODE_BYTES)
        return entry.library(entry.unit(*WHOLE, LINES), line=dw.line_table(program))

    assert ask(library(4000))[0] == ["??", "a.c:7"]
    assert "limit of 4096 bytes" in refusal(library(4_000_000), range(CODE, CODE + 20_000))


def test_functions_that_share_one_long_list_of_ranges():
    entry = Entries()
    functions = entry(dw.FUNCTION, (dw.RANGES, dw.SEC_OFFSET, 0)) * 50_000
    ranges = dw.range_list((2 * n, 2 * n + 1) for n in range(20_000))
    library = entry.library(entry.unit(*WHOLE, children=functions), ranges=ranges)
    assert REREADING in refusal(library, [CODE + 1], mebibytes=256)


@pytest.mark.parametrize("filling", ["files", "sequences"])
def test_units_that_share_one_long_line_table(filling):
    entry = Entries()
    sequences = b"".join(dw.sequence(CODE + 2 * n, b"\1") for n in range(20_000))
    table = dw.line_table(b"", ["a"] * 100_000) if filling == "files" else dw.line_table(sequences)
    assert REREADING in refusal(entry.library(entry.unit(LINES) * 20_000, line=table), [1], mebibytes=256)


def test_functions_within_functions():
    entry, count = Entries(), 2000
    functions = b"".join(entry(dw.FUNCTION, *span(CODE + n, 1), has_children=True) for n in range(count))
    library = entry.library(entry.unit(*WHOLE, children=functions + entry(dw.BLOCK) * 1_000_000 + END * count))
    assert REREADING in refusal(library, range(CODE, CODE + count))


def skeletons(ids, path=lambda n: "all.dwo"):
    """A library with a unit of one byte of code for each ID."""
    entry = Entries()
    split = (((dw.DWO_NAME, dw.STRING, path(n)), (dw.DWO_ID, dw.UDATA, id_)) for n, id_ in enumerate(ids))
    return entry.library(b"".join(entry.unit(*span(CODE + n, 1), *link) for n, link in enumerate(split)))


def split_units(ids, filling=0):
    entry = Entries()
    inside = {n: entry(dw.FUNCTION, named(f"f{n}"), *WHOLE) + entry(dw.BLOCK) * filling for n in ids}
    return entry.library(b"".join(entry.unit((dw.DWO_ID, dw.UDATA, n), children=inside[n]) for n in ids), suffix=".dwo")


def test_units_that_share_one_dwo_by_many_paths():
    ids = range(1, 20_001)
    write(Path("all.dwo"), split_units(ids))
    library = skeletons(ids, lambda n: f"{n:015b}".replace("0", "./").replace("1", ".//") + "all.dwo")
    assert ask(library, range(CODE, CODE + len(ids)), mebibytes=256)[0][::2] == [f"f{n}" for n in ids]
    index_size(library)
    assert [path.name for path in Path("store").rglob("*.dwo")] == ["all.dwo"]


def test_units_that_share_one_dwo_of_another_build():
    write(Path("all.dwo"), split_units(range(1, 20_001)))
    library = skeletons(range(30_001, 50_001))
    assert "from another build" in refusal(library, range(CODE, CODE + 20_000), mebibytes=256)


def namesakes(count):
    """Moved from where they were built, so that each unit must try them in turn."""
    for n in range(1, count + 1):
        write(Path(f"symbols/{n}/main.dwo"), split_units([n]))
    write(Path("symbols/lib.so"), skeletons(range(1, count + 1), lambda n: f"/gone/{n}/main.dwo"))
    return "symbols"


def test_units_whose_dwo_files_share_a_name():
    assert capped("store", "add", "--store", "store", namesakes(300)).err == ""
    assert len(list(Path("store").rglob("*.dwo"))) == 300


def test_wrong_split_files():
    log = "".join(f"#00 pc {CODE + n:016x}  /data/lib.so\n" for n in range(720))
    assert "limit of 250000 wrong files" in capped("--json", "-s", namesakes(720), stdin=log).out


def test_skeletons_that_share_one_long_unit():
    write(Path("all.dwo"), split_units([1], filling=1_000_000))
    assert ask(skeletons([1] * 2), [CODE, CODE + 1])[0][::2] == ["f1"] * 2
    assert REREADING in refusal(skeletons([1] * 20_000), range(CODE, CODE + 20_000), mebibytes=256)


@pytest.mark.parametrize("package", [split_units([7]), b"no ELF file"], ids=["stale", "damaged"])
def test_a_wrong_package_in_an_archive_is_not_inflated_for_each_unit(package):
    with zipfile.ZipFile("symbols.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("lib.so", skeletons(range(11, 5011), lambda n: f"{n}.dwo"))
        archive.writestr("lib.so.dwp", package + bytes(30_000_000))
    done = capped("store", "add", "--store", "store", "symbols.zip")
    assert "lib.so.dwp" in done.out + done.err


LONG = b"\0" + b"x" * 500_000 + b"\0"


def test_functions_whose_names_overlap():
    entry = Entries()
    functions = b"".join(entry(dw.FUNCTION, (dw.NAME, dw.STRP, n), *span(CODE + n, 1)) for n in range(1, 20_000))
    library = entry.library(entry.unit(*WHOLE, children=functions), str=LONG)
    assert index_size(library) < 100 * len(library)


def test_a_long_name_is_paid_for_once():
    entry, count = Entries(), 20_000
    functions = b"".join(entry(dw.FUNCTION, (dw.NAME, dw.STRP, 1), *span(CODE + n, 1)) for n in range(count))
    library = entry.library(entry.unit(*WHOLE, children=functions), str=b"\0" + b"x" * 4000 + b"\0")
    assert ask(library, range(CODE, CODE + count))[0][::2] == ["x" * 4000] * count


def test_a_name_that_ends_in_j_is_no_empty_pack():
    assert demangled("_ZN3Arm8computeJEPi" + "S0_" * 20) == f"Arm::computeJ({', '.join(['int*'] * 21)})"
    in_disguise = silently_doubling_name().replace("IJEE", "IJLi2EJEEE")
    assert demangled(in_disguise) == in_disguise


def test_files_in_one_long_folder():
    entry, count = Entries(), 20_000
    program = dw.sequence(CODE, b"".join(dw.row(1, 1, n + 1) for n in range(count)))
    table = dw.line_table(program, [f"{n}.c" for n in range(count)])
    library = entry.library(entry.unit(*WHOLE, LINES, (dw.COMP_DIR, dw.STRP, 1)), line=table, str=LONG)
    assert index_size(library) < 100 * len(library)


def test_symbols_whose_names_overlap():
    library = dw.with_symbols([(n, CODE, 4) for n in range(1, 50_000)], LONG)
    assert index_size(library) < len(library)
    log = f"#00 pc {CODE:08x} lib.so (a::b()+0)\n#01 pc 00007f0000001000 lib.so (a::c()+1)\n"
    assert len(json.loads(capped("--json", "-s", "lib.so", stdin=log).out)["stacks"][0]["frames"]) == 2


def test_many_symbols_within_a_large_one():
    count = 100_000
    library = dw.with_symbols([(1, CODE, CODE_BYTES), *((5, CODE + 4 * n, 4) for n in range(1, count))], b"\0all\0f\0")
    lines, _ = ask(library, [CODE, *[CODE + 4 * (count - 1)] * count], seconds=2)
    assert lines[::2] == ["all", *["f"] * count]


def test_sections_that_share_one_long_run_of_notes():
    notes = struct.pack("<IIQQQQ24x", 0, dw.SHT_NOTE, 0, 0, 120, 3_000_000) * 30_000
    library = bytearray(dw.elf({".zeros": bytes(3_000_000)}, {".note": (dw.SHT_PROGBITS, 0)}) + notes)
    library[60:62] = struct.pack("<H", 30_000)
    assert ask(library)[0] == ["??", "??:0"]


def compressed(size, content):
    section = struct.pack("<I4xQQ", 1, size, 1) + zlib.compress(content)
    return dw.elf({".debug_info": section}, {".debug_info": (dw.SHT_PROGBITS, dw.SHF_COMPRESSED)})


def test_inflated_size_of_a_section():
    assert ".debug_info: it inflates past the limit of 8192 MiB" in refusal(compressed((8 << 30) + 1, b"x"))
    assert "damaged" in refusal(compressed(1000, bytes(10 << 20)))


def xz_of_zeros(blocks):
    """One block of 16 MiB, repeated. The index at the end is then wrong, but is never reached."""
    stream = lzma.compress(bytes(16 << 20), check=lzma.CHECK_NONE, preset=0)
    index_bytes = 4 * (struct.unpack("<I", stream[-8:-4])[0] + 1)
    return stream[:12] + stream[12 : -12 - index_bytes] * blocks


def test_inflated_size_of_mini_debug_info():
    remarks = refusal(dw.elf({".gnu_debugdata": xz_of_zeros(1000)}), mebibytes=1200)
    assert ".gnu_debugdata: it inflates past the limit of 512 MiB" in remarks


def demangled(name):
    return ask(dw.with_symbols([(1, CODE, 4)], b"\0" + name.encode() + b"\0"), seconds=2)[0][0]


def test_length_of_a_mangled_name():
    word = "f" * (32768 - len("_Z32760v"))
    assert demangled(f"_Z{len(word)}{word}v") == f"{word}()"
    assert demangled(f"_Z{len(word)}{word}i_") == f"_Z{len(word)}{word}i_"


DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def doubling_rust_name():
    """Each tuple holds the one before twice, by its position in base 62."""
    name, last = "INvC1a1fu", 8
    digits = DIGITS[:10] + DIGITS[10:].lower() + DIGITS[10:]
    for _ in range(60):
        reference = f"B{digits[(last - 1) // 62]}{digits[(last - 1) % 62]}_"
        name, last = f"{name}T{reference}{reference}E", len(name)
    return f"_R{name}E"


def silently_doubling_name():
    """Each expansion is printed, and then taken back because its pack is empty, so the text never grows."""
    numbers = [f"{DIGITS[n // 36].strip('0')}{DIGITS[n % 36]}" for n in range(1, 100, 2)]
    return "_Z1fIJEEvDpT_" + "".join(f"DpFS0_S{last}_S{last}_E" for last in numbers)


@pytest.mark.parametrize(
    "name",
    [silently_doubling_name(), doubling_rust_name(), "_RINvC1a1f" + "R" * 600 + "B_E", "_RINvC1a1f" + "R" * 30_000],
    ids=len,
)
def test_names_without_end_stay_mangled(name):
    assert demangled(name) == name


def test_length_of_a_request():
    library = write(Path("lib.so"), dw.with_symbols([(1, CODE, 4)], b"\0f\0"))
    assert capped("addr2line", "-fe", library, stdin=f"{CODE:x}".rjust(1 << 20)).out == "f\n??:0\n"
    assert "limit of 1 MiB" in capped("addr2line", "-e", library, stdin=" " * (2 << 20), status=1).err


FOUND = dw.with_symbols([(1, CODE, 4)], b"\0found\0")


def archive_with_library_at(position, count):
    """A zip64 directory whose other entries are one record, repeated."""
    with zipfile.ZipFile("one.zip", "w") as one:
        one.writestr("x.png", "")
        one.writestr("lib.so", FOUND)
    data, other, library = Path("one.zip").read_bytes()[:-22].split(b"PK\1\2")
    directory = (b"PK\1\2" + other) * (position - 1) + b"PK\1\2" + library + (b"PK\1\2" + other) * (count - position)
    end = struct.pack("<4sQHH8xQQQQ", b"PK\6\6", 44, 45, 45, count, count, len(directory), len(data))
    end += struct.pack("<4s4xQI", b"PK\6\7", len(data) + len(directory), 1)
    return write(Path("many.zip"), data + directory + end + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2))


FRAME = f"#00 pc {CODE:08x} lib.so\n"


def test_entries_of_an_archive():
    done = capped("-s", archive_with_library_at(1_000_000, 1_000_001), stdin=FRAME)
    assert "found  (name-only)" in done.out and "many.zip: the archive passes the limit of 1000000 entries" in done.err


@pytest.mark.parametrize("length", [1024, 1025, 65_535])
def test_the_name_of_an_entry(length):
    with zipfile.ZipFile("long.zip", "w") as archive:
        archive.writestr("/lib.so".rjust(length, "x"), FOUND)
    assert ("found  (name-only)" in capped("-s", "long.zip", stdin=FRAME).out) == (length <= 1024)


def test_as_many_entries_as_16_bits_count():
    done = capped("-s", archive_with_library_at(65_535, 65_535), stdin=FRAME)
    assert ("found  (name-only)" in done.out, done.err) == (True, "")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_entry_past_4_gib(method):
    """The file has a hole, so it takes no room."""
    with open("large.zip", "wb") as file, zipfile.ZipFile(file, "w", method) as large:
        large.writestr("x.png", "")
        large.start_dir = 5 << 30
        large.writestr("lib.so", FOUND)
    done = capped("-s", "large.zip", stdin=FRAME)
    Path("large.zip").unlink()
    assert ("found  (name-only)" in done.out, done.err) == (True, "")


@pytest.mark.parametrize(("size", "cause"), [(1000, "damaged"), ((8 << 30) + 1, "limit of 8192 MiB")])
def test_an_entry_that_lies_about_its_size(size, cause):
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("lib.so", dw.elf({".zeros": bytes(10 << 20)}))
        bomb.filelist[0].file_size = size
    patch(Path("bomb.zip"), 22, struct.pack("<I", min(size, 0xFFFFFFFF)))
    done = capped("-s", "bomb.zip", stdin=FRAME, mebibytes=64)
    assert "bomb.zip!lib.so: " in done.err and cause in done.err
