"""From the number in a log to the right address."""

import pytest
import shop
from shop import APP, ARM, ARM64, BANNER, BARE, BASES, WITH_ID, WITH_SYMBOL, assert_decodes, decode, frames, library
from tools import TARGETS, llvm, objcopy, tool, unstack, write

RECIPE = "#{n}: {abs}  {symbol}      libshop.so"
NAMELESS = "#{n}: {abs}            libshop.so"


def android(version):
    return BANNER + (f"Build fingerprint: 'acme/one/one:{version}/QP1A/1:user/release-keys'\n" if version else "")


def file_offsets(abi=ARM64):
    offset, address = shop.code_segment(library(abi))
    assert offset != address
    return offset - address


def map_offsets(abi=ARM64):
    return -(shop.code_segment(library(abi))[1] & ~0xFFF)


@pytest.mark.parametrize("abi", [ARM64, ARM])
@pytest.mark.parametrize("template", [WITH_ID, WITH_SYMBOL, BARE])
@pytest.mark.parametrize("version", ["10", "9", None])
def test_file_offsets_are_repaired(version, template, abi):
    report = assert_decodes(android(version) + frames(template, abi, shift=file_offsets(abi)), path=library(abi))
    assert "repaired" in report["modules"][0]["note"]


@pytest.mark.parametrize("version", ["8.1.0", "5.1", None])
def test_map_offsets_are_repaired(version):
    log = android(version) + frames(WITH_ID, shift=map_offsets())
    assert_decodes(log)
    assert "repaired" in unstack("-s", library(), stdin=log).out


def test_apk_offsets_of_android_9_are_repaired():
    code_page = shop.code_segment(library())[0] & ~0xFFF
    template = "#{n:02} pc {pc:016x}  " + APP + f"/base.apk (offset {0x240000 + code_page:#x}) ({{symbol}}+{{offset}})"
    assert_decodes(android("9") + frames(template, shift=0x240000 + file_offsets()))


@pytest.mark.parametrize("version", ["8.1.0", "10", "14"])
def test_right_addresses_are_left_alone_whatever_the_version(version):
    assert assert_decodes(android(version) + frames(WITH_ID))["modules"][0]["note"] is None


def test_a_new_android_is_never_repaired():
    assert shop.statuses(decode(android("14") + frames(WITH_ID, shift=file_offsets()), library())) == {"unmapped"}


def test_repair_with_a_debug_file_whose_offsets_gnu_rewrote(tmp_path):
    path = library("x86_64")
    tool("objcopy", "--only-keep-debug", path, tmp_path / "libshop.so.dbg")
    log = android("10") + frames(WITH_ID, "x86_64", shift=file_offsets("x86_64"))
    assert_decodes(log, tmp_path, path=path)


def test_a_repair_that_nothing_confirms_is_approximate(tmp_path):
    debug = objcopy(library(), tmp_path / "libshop.so.dbg", "--only-keep-debug")
    decoded = decode(frames(WITH_ID, shift=file_offsets()), debug)
    assert (shop.lines_of(decoded), shop.statuses(decoded)) == (shop.wanted(), {"approximate"})


def undecidable(tmp_path, template):
    """A caller that fits the code as printed and as repaired, and symbols with no code to tell which is right."""
    path = library(ARM64, "-Wl,-z,max-page-size=4096")
    offset, address = shop.code_segment(path)
    assert offset != address
    call = shop.calls(path)[0]
    pc = call.address + 0x1000
    log = template.format(n=1, pc=pc, folder="arm64", id=shop.build_id(path)) + "\n"
    return log, objcopy(path, tmp_path / "libshop.so.dbg", "--only-keep-debug"), pc


@pytest.mark.parametrize(
    ("head", "template"),
    [
        ("Version '2022.1', Build type 'Release', Scripting Backend 'il2cpp', CPU 'arm64-v8a'\n", WITH_ID),
        ("", BARE + " [arm64-v8a::{id}]"),
        ("", "at libshop.0x{pc:x}(Native Method)"),
    ],
)
def test_reporters_with_their_own_unwinder_are_not_repaired(head, template, tmp_path):
    log, debug, pc = undecidable(tmp_path, template)
    (frame,) = decode(android("10").replace("\n", "\n" + head, 1) + log, debug)
    assert frame["address"] == hex(pc)


@pytest.mark.parametrize(("folder", "status"), [(APP, "resolved"), ("/data/app/com.example.shop-y2==", "approximate")])
def test_an_old_install_path_casts_doubt(folder, status, tmp_path):
    log, debug, _ = undecidable(tmp_path, WITH_ID.replace(APP, folder))
    assert shop.statuses(decode(log, debug)) == {status}


def test_a_stray_frame_does_not_prevent_a_repair():
    stray = WITH_ID.format(n=99, pc=0x7654320, folder="arm64", id=shop.build_id(library()))
    assert shop.lines_of(decode(frames(WITH_ID, shift=file_offsets()) + stray, library())) == [*shop.wanted(), []]


def test_stacks_of_two_runs_are_named_as_a_cause_of_misfit():
    decoded = decode(frames(RECIPE, returns=True) + frames(RECIPE, returns=True, shift=0x500000), library())
    assert shop.statuses(decoded) == {"mismatch"} and "several runs" in decoded[0]["reason"]


def test_a_wrong_base_is_doubted():
    log = frames(RECIPE, returns=True)
    assert_decodes(log, flags=["--base", f"libshop.so={BASES[ARM64]}"])
    decoded = decode(log, library(), flags=["--base", f"libshop.so={BASES[ARM64] - 0x1000}"])
    assert shop.statuses(decoded) == {"approximate"} and "--base" in decoded[0]["reason"]


def test_x86_calls_through_memory_are_not_stepped_back_twice():
    path = library("x86_64", "-fno-plt")
    rows = [
        WITH_ID.format(n=n, pc=call.address + call.size - 1, folder="x86_64", id=shop.build_id(path))
        for n, call in enumerate(shop.calls(path), 1)
    ]
    assert assert_decodes("\n".join(rows), path=path)["modules"][0]["note"] is None
    assert_decodes(frames("/opt/libshop.so(+{pc:#x}) [{abs:#x}]", "x86_64", path, returns=True), path=path)


def test_a_conditional_arm_call_is_stepped_back(tmp_path):
    source = write(tmp_path / "pay.s", ".arm\npay:\n blne pay\n nop\n")
    path = tmp_path / "libshop.so"
    tool(llvm("clang"), TARGETS[ARM][0], "-g", "-shared", "-nostdlib", "-fuse-ld=lld", source, "-o", path)
    log = f"/opt/libshop.so(+{shop.code_segment(path)[1] + 4:#x}) [0xc8d31000]\n"
    assert shop.lines_of(decode(log, path)) == [[3]]


def test_signed_and_tagged_addresses():
    assert_decodes(frames("/opt/libshop.so(+{pc:#x}) [0x7b00001000]", returns=True, shift=0x2A7F << 40))
    assert_decodes(frames(RECIPE, returns=True, shift=0xB41B << 48))


@pytest.mark.parametrize(("abi", "thumb_bit"), [(ARM64, 0), (ARM, 0), (ARM, 1)])
def test_the_recipe_with_hexadecimal_numbers(abi, thumb_bit):
    rows = [
        f"#{n + 8:02x} pc {c.address + c.size - 1:08x}  {APP}/lib/{abi}/libshop.so  "
        f"({shop.demangled(c.symbol) if n % 2 else '(null)'}+{c.address + c.size - c.start - thumb_bit})\n"
        for n, c in enumerate(shop.calls(library(abi)))
    ]
    assert len(assert_decodes("".join(rows), path=library(abi))["stacks"]) == 1


def test_one_named_frame_gives_the_load_address():
    named, nameless = (
        frames(template, ARM, returns=True, shift=-1).splitlines(True) for template in (RECIPE, NAMELESS)
    )
    report = assert_decodes("".join(nameless[:1] + named[1:2] + nameless[2:]), path=library(ARM))
    assert f"{BASES[ARM]:#x}" in report["modules"][0]["note"]


def test_addresses_printed_as_signed_numbers():
    assert_decodes(frames(RECIPE, ARM, returns=True, shift=-(2**32)), path=library(ARM))


def test_several_load_addresses_are_ambiguous():
    (call,) = (call for call in shop.all_calls(library()) if call.symbol == "sprawl")
    log = f"#0: {BASES[ARM64] + call.address + call.size}  sprawl  libshop.so\n"
    (frame,) = decode(log, library())
    assert frame["status"] == "ambiguous" and "source" not in frame
    assert f"{BASES[ARM64]:#x}" in frame["reason"]
    assert call.lines in [[source["line"] for source in chain] for chain in frame["alternatives"]]
    assert shop.lines_of(decode(log, library(), flags=["--base", f"libshop.so={BASES[ARM64]}"])) == [call.lines]


def test_without_a_named_frame_it_asks_for_the_base():
    log = frames(NAMELESS, returns=True)
    decoded = decode(log, library())
    assert shop.statuses(decoded) == {"missing"}
    assert "--base libshop.so=ADDRESS" in decoded[0]["reason"]
    assert_decodes(log, flags=["--base", f"libshop.so={BASES[ARM64]:#x}"])


def test_no_load_address_fits_another_build():
    log = frames("/opt/libshop.so({symbol}+{offset:#x})[{abs:#x}]", returns=True)
    assert shop.statuses(decode(log, shop.older())) == {"mismatch"}


@pytest.mark.parametrize(
    "row",
    [
        "{start:x}-{end:x} r-xp {offset:08x} fd:05 123   /data/app/x/lib/arm64/libshop.so",
        "00000071'{low:08x}-00000071'{last:08x} r-x {offset:8x} 20000  /libshop.so (BuildId: {id}) (load bias 0)",
    ],
)
def test_a_memory_map_after_the_stack_places_bare_addresses(row):
    offset, address = (number & ~0xFFF for number in shop.code_segment(library()))
    start = BASES[ARM64] + address
    low = start & 0xFFFFFFFF
    values = {"end": start + 0x20000, "low": low, "last": low + 0x1FFFF, "id": shop.build_id(library())}
    stack = frames("#{n:02} pc {abs:016x}  <unknown>", returns=True, shift=0x3D << 48)
    assert_decodes(stack + "memory map:\n" + row.format(start=start, offset=offset, **values) + "\n")


def test_the_instruction_that_a_signal_struck_is_not_moved_back():
    call = shop.calls()[0]
    struck = call.address + call.size
    log = f"#0: 0x7f00000850  __kernel_rt_sigreturn\n#1: {BASES[ARM64] + struck:#x}  {call.symbol}  libshop.so\n"
    assert shop.lines_of(decode(log, library()))[1:] == shop.oracle(library(), [struck])


def test_a_lone_caller_just_after_a_call_is_doubted():
    (frame,) = decode(frames(WITH_ID, returns=True).splitlines(True)[0], library())
    assert frame["status"] == "approximate" and "return address" in frame["reason"]


def test_an_address_outside_the_code_is_unmapped():
    log = frames(WITH_ID) + WITH_ID.format(n=99, pc=0x7654320, folder="arm64", id=shop.build_id(library()))
    *good, bad = decode(log, library())
    assert (shop.lines_of(good), bad["status"]) == (shop.wanted(), "unmapped")
