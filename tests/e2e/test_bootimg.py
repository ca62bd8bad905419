"""`unstack bootimg`. Debian's mkbootimg stops at version 3, so version 4 and AVB are laid out here, over its output."""

import gzip
import hashlib
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from boot_files import DTB, padded, vendor_boot, with_avb
from tools import UNSTACK, tool, unstack, write

PAGE = 4096
KERNEL = random.Random(1).randbytes(9001)
PROPERTIES = b"# ro.debuggable=0\nro.secure=1\nro.debuggable=0\nro.adb.secure=1\n"
DEBUG = {"force_debuggable": b"", "adb_debug.prop": b"ro.debuggable=1\nro.force.debuggable=1\n"}
POLICY = b"(type init)\n"
STOCK = {"default.prop": PROPERTIES, "init": random.Random(3).randbytes(5001), "bin": "/system/bin"}


def pipe(command, data, cwd=None):
    return subprocess.run(command.split(), input=data, cwd=cwd, capture_output=True, check=True).stdout


def mkbootimg(*flags):
    """It is a Python script, and -IS saves most of its time to start."""
    tool(sys.executable, "-IS", shutil.which("mkbootimg"), *flags)


def cpio(files):
    """Bytes make a file, and a string a symbolic link."""
    root = Path(tempfile.mkdtemp(dir="."))
    for name, content in files.items():
        path = write(root / name, content)
        path.chmod(0o750)
        if isinstance(content, str):
            path.unlink()
            path.symlink_to(content)
    return pipe("cpio -o -H newc", "\n".join(sorted(str(p.relative_to(root)) for p in root.rglob("*"))).encode(), root)


def expand(stored):
    return gzip.decompress(stored) if stored[0] == 0x1F else pipe("lz4 -d", stored) if stored[0] == 2 else stored


def files_in(stored):
    root = Path(tempfile.mkdtemp(dir="."))
    pipe("cpio -i", expand(stored), root)
    paths = [p for p in root.rglob("*") if p.is_symlink() or p.is_file()]
    return {str(p.relative_to(root)): os.readlink(p) if p.is_symlink() else p.read_bytes() for p in paths}


def gz(files):
    return gzip.compress(cpio(files))


def lz4(files):
    return pipe("lz4 -l", cpio(files))


def patched(data, at, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, at, *values)
    return bytes(data)


def boot(version, ramdisk, android="13", kernel=KERNEL, cmdline="console=null"):
    parts = {"kernel": kernel, "ramdisk": ramdisk} | ({"dtb": DTB} if version == 2 else {})
    parts |= {"second": b"second stage"} if version < 3 else {}
    flags = [word for name, data in parts.items() for word in (f"--{name}", write(Path("made", name), data))]
    flags += ["--header_version", min(version, 3), "--os_version", android, "--pagesize", PAGE, "--cmdline", cmdline]
    mkbootimg(*flags, "-o", "made/image")
    image = Path("made/image").read_bytes()
    if version < 4:
        return image
    return patched(patched(image, 40, "<I", 4), 1580, "<I", 9) + padded(b"signature")


def ramdisk_of(image):
    kernel, size = struct.unpack_from("<II" if image[40] >= 3 else "<I4xI", image, 8)
    return image[PAGE + kernel + -kernel % PAGE :][:size]


def repacked(image, status=0, **changes):
    shutil.rmtree("parts", ignore_errors=True)
    unstack("bootimg", "unpack", write(Path("in.img"), image), "-o", "parts")
    Path("in.img").unlink()
    for name, data in changes.items():
        write(Path("parts", name.replace("_cpio", ".cpio")), data)
    done = unstack("bootimg", "repack", "parts", "-o", "out.img", status=status)
    return done.err if status else Path("out.img").read_bytes()


def debuggable(image, *flags):
    unstack("bootimg", "debuggable", write(Path("in.img"), image), "-o", "out.img", *flags)
    assert Path("in.img").read_bytes() == image
    return Path("out.img").read_bytes()


def refusal(image, *flags, command="debuggable"):
    done = unstack("bootimg", command, write(Path("in.img"), image), "-o", "never", *flags, status=1)
    assert (done.out, Path("never").exists(), done.err.count("\n")) == ("", False, 1)
    return done.err


@pytest.mark.parametrize("version", range(5))
def test_repack_agrees_with_mkbootimg(version):
    ramdisk = (gz, lz4)[version % 2](STOCK)
    stock = boot(version, ramdisk)
    assert repacked(stock) == stock
    assert Path("parts/ramdisk.cpio").read_bytes() == expand(ramdisk)
    new = repacked(stock, kernel=KERNEL * 2, cmdline=b"quiet\n", ramdisk_cpio=cpio({"a": b"b"}))
    assert new == boot(version, ramdisk_of(new), kernel=KERNEL * 2, cmdline="quiet")
    assert (files_in(ramdisk_of(new)), ramdisk_of(new)[:2]) == ({"a": b"b"}, ramdisk[:2])


def test_oddities_survive_a_round_trip():
    stock = boot(0, b"\xfd7zXZ\0 not read")
    for odd in (
        patched(stock, 576, "32s", b"a maker's own id"),
        patched(stock, PAGE + len(KERNEL), "4s", b"junk"),
        stock.rstrip(b"\0"),
        with_avb(stock + b"SEANDROIDENFORCE", 64 * PAGE),
    ):
        assert repacked(odd) == odd


def test_vendor_boot_version_3():
    def made(ramdisk):
        flags = ["--vendor_ramdisk", write(Path("ramdisk"), ramdisk), "--dtb", write(Path("dtb"), DTB)]
        mkbootimg("--header_version", 3, "--vendor_boot", "vendor.img", *flags)
        return Path("vendor.img").read_bytes()

    stock = made(lz4(STOCK))
    assert repacked(stock) == stock
    new = debuggable(stock, "--android", "12L")
    ramdisk = new[4096:][: struct.unpack_from("<I", new, 24)[0]]
    assert (new, files_in(ramdisk)) == (made(ramdisk), STOCK | DEBUG)


def test_vendor_boot_version_4_gets_its_platform_ramdisk_edited():
    recovery, modules = (2, b"../../recovery", gz({"r": b"1"})), (3, b"\x1b[2J", lz4({"m": b"2"}))
    stock = vendor_boot(recovery, (1, b"", lz4(STOCK)), modules)
    assert repacked(stock) == stock
    names = "bootconfig cmdline dtb ramdisk00.cpio ramdisk01.cpio ramdisk02.cpio stock.img"
    assert sorted(os.listdir("parts")) == names.split()
    assert '"\\x1b[2J", modules' in unstack("bootimg", "info", "parts/stock.img").out
    assert "--android" in refusal(stock)
    new = debuggable(stock, "--android", "13")
    platform = new[4096:][len(recovery[2]) : struct.unpack_from("<I", new, 24)[0] - len(modules[2])]
    assert (new, files_in(platform)) == (vendor_boot(recovery, (1, b"", platform), modules), STOCK | DEBUG)
    assert "no ramdisk that every boot loads" in refusal(vendor_boot(recovery))


@pytest.mark.parametrize("digest", ["sha1", "sha256"])
@pytest.mark.parametrize("version", [0, 1])
def test_a_device_tree_after_the_ramdisk_moves_with_it(version, digest):
    """Qualcomm's in version 0, and the recovery DTBO in version 1."""

    def made(kernel):
        image = boot(version, b"ramdisk", kernel=kernel)
        hashed = b"".join(part + struct.pack("<I", len(part)) for part in (kernel, b"ramdisk", b"second stage", DTB))
        image = patched(image, 576, "32s", hashlib.new(digest, hashed).digest())
        image = patched(image, 1632, "<IQ", len(DTB), len(image)) if version else patched(image, 40, "<I", len(DTB))
        return image + padded(DTB)

    assert repacked(made(KERNEL), kernel=KERNEL * 2) == made(KERNEL * 2)


def test_the_partition_keeps_its_size():
    stock, total = boot(3, b"ramdisk") + b"SEANDROIDENFORCE", 16 * PAGE
    for kernel in (KERNEL * 2, b"small"):
        wanted = boot(3, b"ramdisk", kernel=kernel) + b"SEANDROIDENFORCE"
        assert repacked(with_avb(stock, total), kernel=kernel) == with_avb(wanted, total)
        assert repacked(stock.ljust(total, b"\0"), kernel=kernel) == wanted.ljust(total, b"\0")
    assert "too large for its partition" in repacked(with_avb(stock, total), status=1, kernel=KERNEL * 9)


def test_repack_refuses_what_the_header_cannot_hold():
    stock = boot(0, b"ramdisk")
    assert "2 bytes too long" in repacked(stock, status=1, cmdline=b"x" * 1536)
    assert "parts/dtb: the stock image has no such part" in repacked(stock, status=1, dtb=DTB)
    write(Path("long.img"), repacked(stock, cmdline=b"x" * 1534))
    assert f" {'x' * 1534}\n" in unstack("bootimg", "info", "long.img").out


@pytest.mark.parametrize(
    "android, files, edited",
    [
        ("7.1.2", {}, {"default.prop": PROPERTIES.replace(b"\nro.debuggable=0", b"\nro.debuggable=1")}),
        ("0", {"default.prop": b"a=b"}, {"default.prop": b"a=b\nro.debuggable=1\n"}),
        ("6", {"default.prop": "etc/../etc/p", "etc/p": b" ro.debuggable = 0\r\n"}, {"etc/p": b"ro.debuggable=1\r\n"}),
        ("8.1", {"default.prop": "prop.default", "prop.default": b""}, {"prop.default": b"ro.debuggable=1\n"}),
        ("12.1", {}, DEBUG),
        ("12", {"system/etc/ramdisk/build.prop": b"ro.bootimage.build.version.sdk=32\n"}, DEBUG),
        (
            "14",
            {"adb_debug.prop": b"ro.adb.secure=0\n"},
            DEBUG | {"adb_debug.prop": b"ro.adb.secure=1\n" + DEBUG["adb_debug.prop"]},
        ),
    ],
)
def test_each_android_gets_its_own_edit(android, files, edited):
    new = debuggable(boot(0, gz(STOCK | files), android))
    assert files_in(ramdisk_of(new)) == STOCK | files | edited
    assert debuggable(new) == new


def test_an_edited_file_keeps_its_owner_mode_and_time():
    archive = cpio(STOCK)
    new = ramdisk_of(debuggable(boot(0, archive, "7")))
    assert new != archive and pipe("cpio -tvn", new) == pipe("cpio -tvn", archive)


@pytest.mark.parametrize(
    "version, android, files, folders",
    [
        (2, "10", {}, [""]),
        (2, "10", {"system/bin/recovery": b"r"}, ["", "first_stage_ramdisk/"]),
        (3, "11", {}, ["", "first_stage_ramdisk/"]),
        (4, "12", {"first_stage_ramdisk/fstab": b"f"}, [""]),
    ],
)
def test_android_10_to_12_need_the_policy(version, android, files, folders):
    stock = boot(version, lz4(STOCK | files), android)
    assert "would boot, but not be debuggable" in refusal(stock) and "--policy" in refusal(stock)
    assert "binary: not a policy" in refusal(stock, "--policy", write(Path("binary"), b"(\0"))
    new = debuggable(stock, "--policy", write(Path("policy.cil"), POLICY))
    three = DEBUG | {"userdebug_plat_sepolicy.cil": POLICY}
    assert files_in(ramdisk_of(new)) == STOCK | files | {f + name: three[name] for f in folders for name in three}
    assert debuggable(new) == new


def test_the_version_is_found_where_the_header_has_none():
    def info(image):
        return unstack("bootimg", "info", write(Path("in.img"), image)).out

    bare = boot(4, lz4(STOCK), "0")
    assert "not stated" in info(bare)
    assert "14.0, from the AVB properties" in info(with_avb(bare, 32 * PAGE, b"14"))
    generic = lz4({"system/etc/ramdisk/build.prop": b"ro.bootimage.build.version.release=15\n"})
    assert "15.0, from the ramdisk's properties" in info(boot(4, generic, "0"))
    init_boot = boot(4, lz4(STOCK), "0", kernel=b"")
    assert "init_boot, header version 4" in info(init_boot)
    assert files_in(ramdisk_of(debuggable(init_boot))) == STOCK | DEBUG


def test_joined_archives_and_several_lz4_blocks():
    first, second = cpio({"large": bytes(9 << 20)}), cpio(STOCK)
    for stored in (
        pipe("lz4 -l", first) + pipe("lz4 -l", second) + struct.pack("<I", len(first + second)),
        gzip.compress(first) + bytes(3) + gzip.compress(second) + bytes(5),
    ):
        archives = expand(ramdisk_of(debuggable(boot(3, stored))))
        assert archives.startswith(first) and files_in(archives[len(first) :]) == STOCK | DEBUG


@pytest.mark.parametrize(
    "make, reason",
    [
        (lambda: boot(4, b""), "init_boot.img"),
        (lambda: boot(1, b"", "9"), "system partition"),
        (lambda: boot(1, gz(STOCK), "9", cmdline="skip_initramfs"), "skip_initramfs"),
        (lambda: boot(1, gz(STOCK | {"sbin/recovery": b"r"}), "9"), "recovery's"),
        (lambda: boot(0, gz({"default.prop": "system/etc/prop.default"}), "8"), "link to system/etc/prop.default"),
        (lambda: boot(0, gz({"default.prop": "default.prop"}), "7"), "link to default.prop"),
        (lambda: boot(0, gz({"init": b"i"}), "7"), "no /default.prop"),
        (lambda: boot(3, gz({"force_debuggable/a": b""})), "in the way"),
        (lambda: boot(3, b"\x28\xb5\x2f\xfd"), "zstd"),
        (lambda: boot(3, gz(STOCK) + b"more"), "followed by 4 bytes"),
        (lambda: boot(3, cpio(STOCK)[:3000]), "cpio archive is cut short"),
    ],
)
def test_debuggable_refuses_with_the_reason(make, reason):
    message = refusal(make())
    assert message.startswith("unstack: in.img: ") and reason in message


def test_damage_is_named():
    stock, vendor = boot(2, gz(STOCK)), vendor_boot((1, b"", b"ramdisk"))
    signed = with_avb(stock, 32 * PAGE)
    for image, cause in [
        (b"", "not a boot image"),
        (stock[:30], "header is cut short"),
        (stock[:9000], "kernel is cut short"),
        (patched(stock, 36, "<I", 0), "page size"),
        (patched(stock, 40, "<I", 5), "header version 5"),
        (patched(stock, 16, "<I", 2**32 - 1), "ramdisk is cut short"),
        (patched(signed, len(signed) - 44, ">Q", 2**64 - 1), "vbmeta outside the file"),
        (patched(vendor, 2116, "<I", 2), "table cannot hold 2 entries"),
        (patched(vendor, 24, "<I", 3), "ramdisk 0 outside its section"),
        (boot(3, gz(STOCK)[:-9]), "compressed data is cut short"),
        (boot(3, lz4(STOCK)[:-9]), "LZ4 block at offset 0x4"),
    ]:
        message = refusal(image, command="unpack")
        assert message.startswith("unstack: in.img: ") and cause in message


def test_no_input_and_no_device_is_written():
    stock = boot(3, gz(STOCK))
    write(Path("boot.img"), stock)
    os.symlink("boot.img", "link")
    os.mkfifo("pipe")
    for output in ("boot.img", "link", "new/../boot.img"):
        assert "never overwritten" in unstack("bootimg", "debuggable", "boot.img", "-o", output, status=1).err
    assert "not a regular file" in unstack("bootimg", "debuggable", "boot.img", "-o", "pipe", status=1).err
    assert "not empty" in unstack("bootimg", "unpack", "boot.img", "-o", ".", status=1).err
    unstack("bootimg", "unpack", "boot.img", "-o", "parts")
    assert "never overwritten" in unstack("bootimg", "repack", "parts", "-o", "parts/kernel", status=1).err
    assert (Path("boot.img").read_bytes(), Path("parts/kernel").read_bytes()) == (stock, KERNEL)


def test_usage():
    assert "profileable" in unstack("bootimg", "--help").out
    for words in (
        "",
        "flash a",
        "unpack a",
        "info a -o b",
        "repack a -o b --policy c",
        "debuggable a -o b --android 30",
    ):
        assert "unstack bootimg --help" in unstack("bootimg", *words.split(), status=2).err


def test_the_sibling_is_found_beside_the_real_program(tmp_path):
    (tmp_path / "linked").symlink_to(UNSTACK)
    assert "Usage: unstack bootimg" in unstack("bootimg", "-h", program=tmp_path / "linked").out
    alone = shutil.copy(UNSTACK, tmp_path / "alone")
    assert "unstack-bootimg is missing" in unstack("bootimg", "-h", program=alone, status=1).err
    assert "libarchive" not in tool("readelf", "-d", UNSTACK, UNSTACK.with_name("libunstack.so"))
