"""`unstack bootimg` at its limits, on random images, on edited files, and in hard surroundings."""

import gzip
import os
import random
import struct
import subprocess
from pathlib import Path

import pytest
from boot_files import FOLDER, LINK, archive, boot_v3, entry, padded, vendor_boot, with_avb
from tools import UNSTACK, capped, unstack, write

RAMDISK = archive(entry(b"default.prop", b"a=b\n"))
MEBIBYTE_OF_ZEROS = gzip.compress(bytes(1 << 20))


def saved(image):
    return write(Path("in.img"), image)


def lz4(data):
    return subprocess.run(["lz4", "-l"], input=data, capture_output=True, check=True).stdout


def repack(status=0):
    done = unstack("bootimg", "repack", "parts", "-o", "out.img", status=status)
    return done.err if status else Path("out.img").read_bytes()


@pytest.mark.parametrize(
    "make",
    [
        lambda: boot_v3(MEBIBYTE_OF_ZEROS * 1200),
        lambda: boot_v3(lz4(bytes(1 << 20)) * 300),
        lambda: vendor_boot(*[(1, b"", MEBIBYTE_OF_ZEROS * 16)] * 64),
    ],
    ids=["gzip", "lz4", "many-ramdisks"],
)
def test_a_bomb_is_refused_by_name(make):
    assert "past the limit of 128 MiB" in capped("bootimg", "unpack", saved(make()), "-o", "parts", status=1).err
    assert not Path("parts").exists()


def test_ramdisks():
    assert "ramdisk 63 " in capped("bootimg", "info", saved(vendor_boot(*[(1, b"", RAMDISK)] * 64))).out
    message = capped("bootimg", "info", saved(vendor_boot(*[(1, b"", RAMDISK)] * 65)), status=1).err
    assert "65 ramdisks, past the limit of 64" in message


def test_entries():
    image = boot_v3(gzip.compress(entry(b"") * 1000) * 1000 + gzip.compress(RAMDISK))
    assert "more entries than the limit of 1000000" in capped("bootimg", "info", saved(image), status=1).err


def test_entries_with_several_links_are_read_in_linear_time():
    folders = (entry(b"%d" % n, mode=FOLDER, links=2, inode=n) for n in range(60_000))
    assert "60000 entries" in capped("bootimg", "info", saved(boot_v3(archive(*folders))), seconds=2).out


@pytest.mark.parametrize("links", [40, 41])
def test_links_that_are_followed(links):
    chain = [entry(b"%d" % n if n else b"default.prop", b"%d" % (n + 1), LINK) for n in range(links)]
    image = saved(boot_v3(archive(*chain, entry(b"%d" % links)), android=7))
    done = capped("bootimg", "debuggable", image, "-o", "out.img", status=int(links > 40))
    assert "past the limit of 40 links" in done.err if links > 40 else "edited  /40\n" in done.out


def test_a_name_longer_than_the_archive_is_damage():
    huge = RAMDISK[:94] + b"f0000000" + RAMDISK[102:]
    for ramdisk in (huge, entry(b"a") + entry(b"b").replace(b"81a4", b"damn") + huge):
        assert "cpio archive is cut short" in capped("bootimg", "info", saved(boot_v3(ramdisk)), status=1).err


def test_no_name_in_a_ramdisk_chooses_a_file(tmp_path):
    outside = bytes(tmp_path / "outside")
    ramdisk = archive(
        entry(b"../../\x1b[2J", b"a=b\n"), entry(outside), entry(b"/default.prop", b"../../../\x1b[2J", LINK)
    )
    image = saved(boot_v3(ramdisk, android=7))
    assert "edited  /\\x1b[2J\n" in unstack("bootimg", "debuggable", image, "-o", "a/b/out.img").out
    unstack("bootimg", "unpack", image, "-o", "a/b/parts")
    files = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if not path.is_dir()}
    parts = {f"a/b/parts/{name}" for name in ("kernel", "ramdisk.cpio", "cmdline", "stock.img")}
    assert files == parts | {"in.img", "a/b/out.img"}


def random_image(chance):
    """Sound sizes, and noise in every other byte."""
    version = chance.randrange(5)
    page = 4096 if version >= 3 else chance.choice([2048, 4096, 16384])
    places = [[8, 16, 24], [8, 16, 24, 1632], [8, 16, 24, 1632, 1648], [8, 12], [8, 12, 1580]][version]
    sections = [chance.randbytes(chance.choice([0, 1, page, chance.randrange(3 * page)])) for _ in places]
    plain = archive(entry(b"init", sections[1]))
    sections[1] = chance.choice([b"", b"unknown" + sections[1], plain, gzip.compress(plain), lz4(plain)])
    if chance.random() < 0.2:
        image = vendor_boot(*[(chance.randrange(4), b"name", sections[1])] * chance.randrange(1, 4))
    else:
        header = bytearray(b"ANDROID!" + chance.randbytes(page - 8))
        for place, number in [(36, page), (40, version), *zip(places, map(len, sections), strict=True)]:
            struct.pack_into("<I", header, place, number)
        image = bytes(header) + b"".join(part + chance.randbytes(-len(part) % page) for part in sections)
    image += chance.choice([b"", bytes(2 * page), chance.randbytes(99)])
    return with_avb(image, len(padded(image)) + 8192) if chance.random() < 0.4 else image


@pytest.mark.parametrize("seed", range(25))
def test_unpack_and_repack_give_the_same_image(seed):
    image = random_image(random.Random(seed))
    unstack("bootimg", "unpack", saved(image), "-o", "parts")
    assert repack() == image


@pytest.mark.parametrize("text", ["quiet", "loud a=1"])
def test_a_command_line_as_editors_save_it(text):
    unstack("bootimg", "unpack", saved(boot_v3(RAMDISK)), "-o", "parts")
    for content in (text, f"{text}\r\n", f"\ufeff{text} \t\n\n", f"{text}\r\n".encode("utf-16")):
        write(Path("parts/cmdline"), content)
        assert repack() == boot_v3(RAMDISK, cmdline=text.encode())


def test_what_a_paste_brings_into_a_command_line_is_refused():
    unstack("bootimg", "unpack", saved(boot_v3(RAMDISK)), "-o", "parts")
    for content, cause in [("a\u00a0b", "byte 2 is 0xc2"), ("```\na\n```\n", "one line"), ("a\0", "byte 2 is 0x00")]:
        write(Path("parts/cmdline"), content)
        message = repack(status=1)
        assert message.startswith("unstack: parts/cmdline: ") and cause in message


def test_a_bootconfig_and_a_policy_as_editors_save_them():
    def with_policy(content):
        policy = write(Path("policy.cil"), content)
        unstack("bootimg", "debuggable", saved(boot_v3(RAMDISK, android=11)), "--policy", policy, "-o", "out.img")
        return Path("out.img").read_bytes()

    stock = vendor_boot((1, b"", RAMDISK))
    unstack("bootimg", "unpack", saved(stock), "-o", "parts")
    for encoding, end in [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "")]:
        write(Path("parts/bootconfig"), f"a=b{end}".encode(encoding))
        assert repack() == stock
        assert with_policy(f"(type init){end}".encode(encoding)) == with_policy("(type init)\n")


def test_a_ramdisk_that_is_compressed_already_gets_a_remark():
    unstack("bootimg", "unpack", saved(boot_v3(gzip.compress(RAMDISK))), "-o", "parts")
    write(Path("parts/ramdisk.cpio"), gzip.compress(RAMDISK))
    assert "parts/ramdisk.cpio: not what `cpio" in unstack("bootimg", "repack", "parts", "-o", "out.img").err


def test_what_is_no_file():
    os.mkfifo("pipe")
    os.symlink("loop", "loop")
    for path, cause in {"pipe": "not a regular file", ".": "not a regular file", "loop": "symbolic links"}.items():
        message = unstack("bootimg", "info", path, status=1).err
        assert message.startswith(f"unstack: {path}: ") and cause in message
    unstack("bootimg", "unpack", saved(boot_v3(RAMDISK)), "-o", "parts")
    os.replace("pipe", "parts/kernel")
    assert "parts/kernel: not a regular file" in repack(status=1)


def test_paths_in_chinese():
    image = write(Path("刷机 包/启动.img"), boot_v3(RAMDISK))
    unstack("bootimg", "unpack", image, "-o", "各 部分")
    assert unstack("bootimg", "repack", "各 部分", "-o", "新.img").out.startswith("Wrote 新.img")
    assert Path("新.img").read_bytes() == image.read_bytes()


def test_an_image_that_cannot_be_finished_spares_the_older_one():
    write(Path("out/new.img"), "older")
    command = [UNSTACK, "bootimg", "debuggable", saved(boot_v3(RAMDISK)), "-o", "out/new.img"]
    done = unstack("--fsize=5000", *command, program="prlimit", status=1)
    assert (done.out, done.err) == ("", "unstack: out/new.img: File too large\n")
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"new.img": "older"}
