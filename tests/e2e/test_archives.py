"""Zip archives as signers, aligners and careless writers leave them."""

import io
import struct
import zipfile
from pathlib import Path

import pytest
import releases
from releases import add, listed
from shop import WITH_ID, assert_decodes, frames, library
from tools import tool, unstack, write

ENTRY = "libs/arm64-v8a/libshop.so"


def packed(extra=b"", others=0, comment=b""):
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w") as archive:
        for number in range(others):
            archive.writestr(f"r/{number}", b"")
        entry = zipfile.ZipInfo(ENTRY)
        entry.extra = extra
        archive.writestr(entry, library().read_bytes())
        archive.comment = comment
    return whole.getvalue()


def assert_opens(archive):
    assert_decodes(frames(WITH_ID), archive)
    assert add(archive).err == ""
    assert_decodes(frames(WITH_ID), "store")


@pytest.mark.parametrize("padding", [1, 2, 3, 5, 3507, 4051])
def test_entries_aligned_with_zeros_as_in_a_signed_hap(padding):
    assert_opens(write(Path("symbols.zip"), packed(extra=bytes(padding))))


@pytest.mark.parametrize("count", ["wrapped", "highest", "zip64"])
def test_more_than_65535_entries(count):
    data = packed(others=65536)
    end = bytearray(data[data.rfind(b"PK\5\6") :])
    struct.pack_into("<HH", end, 8, *[1 if count == "wrapped" else 65535] * 2)
    assert_opens(write(Path("symbols.zip"), data if count == "zip64" else data[: data.rfind(b"PK\6\6")] + end))


def test_a_comment_with_the_end_records_signature_and_a_script_in_front():
    assert_opens(write(Path("a/symbols.zip"), packed(comment=b"PK\5\6" + bytes(30))))
    assert_decodes(frames(WITH_ID), write(Path("b/symbols.zip"), b"#!/bin/sh\n" + packed()).parent)


def test_an_apk_that_apksigner_has_signed(tmp_path):
    apk = releases.gradle(tmp_path / "build", "2.1", 21, None) / "outputs/apk/release/app-release.apk"
    with zipfile.ZipFile(apk, "a") as archive:
        archive.write(library(), "lib/arm64-v8a/libshop.so")
    key = "-keystore key.jks -storepass secret -alias key -keyalg RSA -dname CN=shop"
    tool("keytool", "-genkeypair", *key.split())
    tool("zipalign", "-p", "4", apk, "app.apk")
    tool("apksigner", "sign", "--ks", "key.jks", "--ks-pass", "pass:secret", "--min-sdk-version", "24", "app.apk")
    assert_opens(Path("app.apk"))
    assert listed()[0]["version"] == "2.1"


def test_a_directory_that_lacks_entries_is_damaged():
    data = bytearray(packed(others=2))
    struct.pack_into("<HH", data, len(data) - 14, 4, 4)
    assert "directory is damaged" in add(write(Path("symbols.zip"), bytes(data)), status=1).err


def test_an_archive_cut_after_one_that_it_holds_is_not_taken_for_that_one():
    with zipfile.ZipFile("outer.zip", "w") as archive:
        archive.writestr("inner.zip", packed())
    data = Path("outer.zip").read_bytes()
    cut = write(Path("cut.zip"), data[: data.rfind(b"PK\1\2")])
    assert "cut short" in unstack("-s", cut, stdin=frames(WITH_ID)).err
