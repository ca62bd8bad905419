"""Writes boot images and cpio archives without other programs, for tests that need many or odd ones."""

import random
import struct

FILE, FOLDER, LINK = 0o100644, 0o040755, 0o120777
DTB = random.Random(2).randbytes(503)


def padded(*parts, page=4096):
    return b"".join(part + bytes(-len(part) % page) for part in parts)


def entry(name, data=b"", mode=FILE, links=1, inode=0):
    fields = (inode, mode, 0, 0, links, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
    return padded(b"070701" + b"%08x" * 13 % fields + name + b"\0", data, page=4)


def archive(*entries):
    return b"".join(entries) + entry(b"TRAILER!!!", mode=0)


def boot_v3(ramdisk, android=13, kernel=b"kernel", cmdline=b"quiet"):
    header = struct.pack("<8s4I16xI1536s", b"ANDROID!", len(kernel), len(ramdisk), android << 25, 1580, 3, cmdline)
    return padded(header, kernel, ramdisk)


def vendor_boot(*ramdisks):
    """Version 4, from (type, name, bytes). Its header takes two pages."""
    section = table = b""
    for role, name, data in ramdisks:
        table += struct.pack("<III32s64s", len(data), len(section), role, name, b"board")
        section += data
    header = struct.pack("<8s5I2048sI16s", b"VNDRBOOT", 4, 2048, 1, 2, len(section), b"quiet", 3, b"board")
    header += struct.pack("<IIQ4I", 2128, len(DTB), 4, len(table), len(ramdisks), 108, 4)
    return padded(header, section, DTB, table, b"a=b\n", page=2048)


def with_avb(image, total, android=b"13"):
    key = b"com.android.build.boot.os_version"
    body = padded(struct.pack(">QQ", len(key), len(android)) + key + b"\0" + android + b"\0", page=8)
    descriptors = struct.pack(">QQ8x", 2, 8) + struct.pack(">QQ", 0, len(body)) + body
    vbmeta = struct.pack(">4sIIQQ68xQQ144x64x", b"AVB0", 1, 0, 64, len(descriptors), 0, len(descriptors)) + descriptors
    footer = struct.pack(">4sIIQQQ28x", b"AVBf", 1, 0, len(image), len(padded(image)), len(vbmeta))
    return (padded(image) + vbmeta).ljust(total - 64, b"\0") + footer
