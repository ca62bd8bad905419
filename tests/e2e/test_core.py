"""The core of `make check`: each kind of frame, the store and each program, with no tool but the host's compiler."""

import json
import struct
from pathlib import Path

import pytest
from boot_files import archive, boot_v3, entry
from maps import source_map, spots
from releases import ARK_FRAME, ARK_SOURCE, JAVA_FRAME, PACKAGE, add, hvigor, listed, mapping_text, prune
from service import serving
from shop import APP, decode, frames_of
from tools import tool, unstack, write
from trace_files import buffered, script

BUILD_ID = "0123456789abcdef" * 2
CODE_OFFSET = 0x80  # of the first instruction in tiny_dex()


def tiny_dex():
    """`static int a.b.c()`, which returns 7 at SourceFile:2."""

    def words(*numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers)

    def append(part):
        data.extend(bytes(-len(data) % 4) + part)
        return len(data) - len(part)

    data = bytearray(0x70)
    code = append(words(1, 0, CODE_OFFSET + 4, 2) + b"\x12\x70\x0f\x00")
    append(b"\x02\x00\x0e\x00")
    members = append(bytes([0, 0, 1, 0, 0, 9, code]))
    texts = [b"I", b"La/b;", b"Ljava/lang/Object;", b"SourceFile", b"c"]
    strings = append(words(*(append(bytes([len(text)]) + text + b"\0") for text in texts)))
    types, protos, methods = append(words(0, 1, 2)), append(words(0, 0, 0)), append(words(1, 4))
    classes = append(words(1, 1, 2, 0, 3, 0, members, 0))
    tables = words(len(texts), strings, 3, types, 1, protos, 0, 0, 1, methods, 1, classes, 0, 0)
    data[:0x70] = b"dex\n035\0" + bytes(24) + words(len(data), 0x70, 0x12345678, 0, 0, 0) + tables
    return bytes(data)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    write(folder / "cart.c", "\n\nint cost(int *price) { return *price; }\n")
    tool("cc", "-g", "-O1", "-shared", "-fPIC", f"-Wl,--build-id=0x{BUILD_ID}", "cart.c", "-olibshop.so", cwd=folder)
    write(folder / "mapping.txt", mapping_text("Cart"))
    write(folder / "classes.dex", tiny_dex())
    write(folder / "app.js.map", json.dumps(source_map("cart.ts", {1: [(1, 3, 1), (41, 8, 5)]})))
    return hvigor(folder, "1.0", 11, "pay")


@pytest.fixture(scope="module")
def address(app):
    return next(row.split()[0] for row in tool("nm", app / "libshop.so").splitlines() if row.endswith(" cost"))


@pytest.fixture(scope="module")
def crash(address):
    head = "*** " * 15 + "***\nsignal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0\nbacktrace:\n"
    return head + f"    #00 pc {address}  {APP}/lib/x86_64/libshop.so (BuildId: {BUILD_ID})\n"


def places(frames):
    return [(function, Path(file).name, line) for function, file, line, _ in spots(frames)]


def test_a_native_frame(app, crash):
    assert places(decode(crash, app)) == [("cost", "cart.c", 3)]
    assert "cart.c:3" in unstack("-s", app, stdin=crash).out
    assert spots(decode(crash.replace(BUILD_ID, BUILD_ID[::-1]), app)) == ["mismatch"]


@pytest.mark.parametrize(
    ("log", "kind", "place"),
    [
        (JAVA_FRAME, "java", ("shop.Cart.pay", "Cart.java", 12)),
        (f"    #01 pc {CODE_OFFSET:016x}  {APP}/classes.dex (a.b.c+0)\n", "dex", ("shop.Cart.pay", "Cart.java", 12)),
        (ARK_FRAME, "arkts", ("pay", "Cart.ets", 11)),
        ("TypeError: no total\n    at pay (https://example.com/app.js:1:41)\n", "js", ("pay", "cart.ts", 8)),
    ],
)
def test_a_managed_frame(app, log, kind, place):
    (frame,) = decode(log, app)
    (source,) = frame["source"]
    assert (frame["kind"], (source["function"], Path(source["file"]).name, source["line"])) == (kind, place)


def test_the_store(app, crash):
    add(app / "libshop.so", app / "mapping.txt", "--package", PACKAGE, "--release", "1")
    add(write(Path("mapping.txt"), mapping_text("Till")), "--package", PACKAGE, "--release", "2")
    assert places(decode(crash, "store")) == [("cost", "cart.c", 3)]
    assert "shop.Cart.pay" in unstack("-s", "store", "--release", "1", stdin=JAVA_FRAME).out
    prune("--keep", "1")
    assert len(listed()) == 1


def test_serve(app, crash):
    with serving() as service:
        assert service.upload(app / "libshop.so", package=PACKAGE, release="1").status in (200, 201)
        assert places(frames_of(service.decode(crash).json)) == [("cost", "cart.c", 3)]


def test_group(app, crash):
    records = "".join(json.dumps({"id": n, "log": crash}) + "\n" for n in range(2))
    (group,) = json.loads(unstack("group", "--jsonl", "-s", app, stdin=records).out)["groups"]
    assert group["count"] == 2 and "cost" in group["title"]


def test_the_drop_ins(app, address, crash):
    library = app / "libshop.so"
    assert "cart.c:3" in unstack("addr2line", "-e", library, address).out
    assert "cart.c:3" in unstack("llvm-symbolizer", "-e", library, f"0x{address}").out
    assert "cart.c:3" in unstack("ndk-stack", "-sym", app, stdin=crash).out
    assert "shop.Cart.pay(Cart.java:12)" in unstack("retrace", app / "mapping.txt", stdin=JAVA_FRAME).out
    assert f"{ARK_SOURCE}:11" in unstack("hstack", "-c", ARK_FRAME, "-s", app).out


def test_dex_run(app):
    assert unstack("dex", "run", app / "classes.dex", "a.b.c").out == "7\n"


def test_a_method_trace():
    calls = script("+shop.Cart.pay@10 +shop.Cart.sum@20 -shop.Cart.sum@50 -shop.Cart.pay@60")
    trace = write(Path("shop.trace"), buffered({1: "main"}, *calls))
    assert unstack("trace", "export", "--format", "folded", trace).out.splitlines() == [
        "main;shop.Cart.pay 20",
        "main;shop.Cart.pay;shop.Cart.sum 30",
    ]
    assert "shop.Cart.sum" in unstack("dmtracedump", trace).out


def test_bootimg():
    image = write(Path("boot.img"), boot_v3(archive(entry(b"init", b"program"))))
    unstack("bootimg", "unpack", image, "-o", "parts")
    unstack("bootimg", "repack", "parts", "-o", "again.img")
    assert Path("parts/kernel").read_bytes() == b"kernel" and Path("again.img").read_bytes() == image.read_bytes()
