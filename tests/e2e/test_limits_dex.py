"""Each limit of `unstack dex` is named when it is passed, under a cap on memory and time."""

import struct
from pathlib import Path

import dalvik
import pytest
from dalvik import CLASSES, FILE_SIZE, PROTOS, STRINGS, TYPES, archive, assemble, code_offsets, patched, u32
from machine import OBJECT, STRING, interface, klass, method, new, static
from tools import capped, is_sanitized, write

costly = pytest.mark.skipif(is_sanitized(), reason="it works through a gibibyte")
LONG_NAME = "x" * 60000
THROWABLE = "Ljava/lang/Throwable;"


def dex(command, app, *words, status=1, **caps):
    return capped("dex", command, write(Path("app"), app), *words, status=status, **caps)


# The reader

BOOTSTRAP = "LA;->link(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;)V"
SMALL = klass(
    "A",
    static("m(I)V", "return-void"),
    static(
        "site()V",
        f'invoke-custom {{}}, call_site_0("run", ()V, "{LONG_NAME}")@{BOOTSTRAP}|return-void',
    ),
    constructor=False,
)


def uleb(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + uleb(number >> 7)


def pointing(app, at, content):
    """A copy that ends in `content`, whose offset is stored at `at`."""
    return patched(patched(app, at, len(app)), FILE_SIZE, len(app) + len(content)) + content


def first_class(app):
    return u32(app, CLASSES + 4)


def with_class_name(app, name):
    """No look-up by name works after this, since the strings are out of order."""
    string = u32(app, u32(app, TYPES + 4) + 4 * u32(app, first_class(app)))
    return pointing(app, u32(app, STRINGS + 4) + 4 * string, uleb(len(name) + 2) + f"L{name};\0".encode())


def with_copies_of_its_class(app, count):
    return patched(pointing(app, CLASSES + 4, app[first_class(app) :][:32] * count), CLASSES, count)


def container(app, count):
    """Version 041: that many files, which share all their tables."""
    size = dalvik.CONTAINER_HEADER_BYTES
    base = dalvik.container(app, 1)[:-size]
    total = len(base) + (count - 1) * size
    later = patched(base[: size - 8], FILE_SIZE, size)
    headers = (later + struct.pack("<II", total, start) for start in range(len(base), total, size))
    return patched(base, size - 8, total) + b"".join(headers)


def test_the_length_of_a_name():
    assert dex("list", with_class_name(assemble(SMALL), "y" * 65533), status=0).out.startswith("y" * 65533 + "  ")
    assert "limit of 65535 characters" in dex("list", with_class_name(assemble(SMALL), "y" * 65534)).err


@pytest.mark.parametrize(("count", "status", "said"), [(255, 0, "I" * 255), (256, 1, "limit of 255 parameters")])
def test_parameters(count, status, said):
    app = assemble(SMALL)
    for proto in range(u32(app, PROTOS)):
        app = pointing(app, u32(app, PROTOS + 4) + 12 * proto + 8, struct.pack("<I", count) + bytes(2 * count))
    done = dex("list", app, status=status)
    assert said in done.out + done.err


def test_files_in_an_archive():
    app = assemble(klass("A"))
    files = {f"classes{number}.dex": app for number in range(4096)}
    assert dex("list", archive(files, stored=True), status=0).out.count("A.<init>") == 4096
    assert "limit of 4096 DEX files" in dex("list", archive(files | {"classes.dex": app}, stored=True)).err


def test_files_in_a_container():
    assert dex("list", container(assemble(klass("A")), 4096), status=0).out.count("A.<init>") == 4096
    assert "limit of 4096 DEX files" in dex("list", container(assemble(klass("A")), 4097)).err


def test_a_containers_files_cannot_each_index_the_same_large_table():
    app = assemble(klass("A"))
    app = patched(pointing(app, TYPES + 4, app[u32(app, TYPES + 4) :][:12] + bytes(4_000_000)), TYPES, 1_000_000)
    assert "limit of 8 times its size" in dex("show", container(app, 4000), "A.<init>").err


def test_all_of_an_archives_files_share_the_limit_on_inflating():
    app = archive({"classes.dex": assemble(klass("A")), "classes2.dex": bytes(3_000_000)})
    done = dex("show", patched(app, app.rindex(b"PK\1\2") + 24, 2048 << 20), "A.<init>")
    assert done.out.startswith("A.<init>()V")
    assert "classes2.dex: with it, the DEX files inflate to more than the limit of 2048 MiB" in done.err


def test_the_methods_of_one_name():
    app, count = assemble(klass("A")), 600_000
    app = pointing(app, first_class(app) + 24, b"\0\0" + uleb(count) + b"\0" + b"\0\1\0" * count)
    assert "limit of 64 MiB" in dex("show", app, "A.<init>").err.splitlines()[0]


def test_the_text_of_a_call_site():
    app = assemble(SMALL)
    items = struct.iter_unpack("<III", app[u32(app, dalvik.MAP) + 4 :][: 12 * u32(app, u32(app, dalvik.MAP))])
    table = next(offset for kind, _, offset in items if kind == 7)
    longest = bytes([0x17, u32(app, STRINGS) - 1])
    assert "limit of 64 MiB" in dex("show", pointing(app, table, uleb(2000) + longest * 2000), "A.site").err


@costly
def test_the_text_of_one_run():
    app = with_copies_of_its_class(with_class_name(assemble(klass("A")), LONG_NAME), 100_000)
    assert "limit of 1024 MiB" in dex("list", app, "Q").err


# The interpreter


def calling(target, registers):
    return f"invoke-static {{{registers}}}, {target}|move-result-object v0|return-object v0"


def counting(body):
    """Repeats the body p0 times."""
    return f":more|if-eqz p0, :end|{body}|add-int/lit8 p0, p0, -1|goto :more|:end|"


WRAP = f"filled-new-array {{v0}}, [{OBJECT}|move-result-object v0"
BITS = "Ljava/util/BitSet;"
RECURSE = "if-eqz p0, :end|add-int/lit8 p0, p0, -1|invoke-static {{p0}}, LT;->{}(I)V|:end|return-void"
BOMBS = [
    *(klass(f"C{n}", extends=f"C{n - 1}" if n > 1 else "java/lang/Object", constructor=False) for n in range(1, 258)),
    *(interface(f"I{n}") for n in range(1025)),
    klass("Wide", implements=[f"I{n}" for n in range(1024)]),
    klass("Wider", extends="Wide", implements=["I1024"]),
    klass(
        "T",
        static(f"named({STRING}){OBJECT}", calling(f"Ljava/lang/Class;->forName({STRING})Ljava/lang/Class;", "p0")),
        static(
            f"compile({STRING}){OBJECT}",
            calling(f"Ljava/util/regex/Pattern;->compile({STRING})Ljava/util/regex/Pattern;", "p0"),
        ),
        static(
            f"format({STRING}){OBJECT}",
            "const/4 v0, 0|" + calling(f"{STRING}->format({STRING}[{OBJECT}){STRING}", "p0, v0"),
        ),
        static(f"nested(I){OBJECT}", "const/4 v0, 0|" + counting(WRAP) + "return-object v0"),
        static(
            f"deep(I){OBJECT}",
            "const/4 v0, 0|" + counting(WRAP) + calling(f"Ljava/util/Arrays;->deepToString([{OBJECT}){STRING}", "v0"),
        ),
        static(
            f"itself(){OBJECT}",
            f"const/16 v0, 100|new-array v0, v0, [{OBJECT}|"
            f"invoke-static {{v0, v0}}, Ljava/util/Arrays;->fill([{OBJECT}{OBJECT})V|return-object v0",
        ),
        static(
            "suppress(I)V",
            new("v0", "java/lang/Error")
            + counting(
                new("v1", "java/lang/Error")
                + f"invoke-virtual {{v1, v0}}, {THROWABLE}->addSuppressed({THROWABLE})V|move-object v0, v1"
            )
            + "throw v0",
        ),
        static("lock(I)V", "const-class v0, LT;|" + counting("monitor-enter v0") + "return-void"),
        static(
            "clearBits()V",
            new("v0", BITS[1:-1])
            + f"const/4 v1, 0|const v2, 0x7fffffff|invoke-virtual {{v0, v1, v2}}, {BITS}->clear(II)V|return-void",
        ),
        static("down(I)V", RECURSE.format("down")),
        static("stops(I)V", RECURSE.format("stops").replace("return-void", "new-instance v0, LC257;|return-void")),
        static(
            "skips(II)V",
            "goto/16 :far|" + "nop|" * 5000 + ":far|if-eqz p0, :spin|add-int/lit8 p0, p0, -1|"
            "invoke-static {p0, p1}, LT;->skips(II)V|return-void|"
            ":spin|add-int/lit8 p1, p1, -1|if-gtz p1, :spin|return-void",
        ),
        static("walks(I)V", "nop|" * 5000 + RECURSE.format("walks")),
        static("returns(I)V", counting("const/4 v0, 0|invoke-static {v0, v0}, LT;->skips(II)V") + "return-void"),
        method(
            "static blocks()V",
            "const/4 v0, 0|" + "".join(f"if-eqz v0, :b{n}|:b{n}|" for n in range(5000)) + "return-void",
            registers=60000,
        ),
        static(
            "classes()V",
            "const/16 v1, 255|new-array v1, v1, [I|"
            + "".join(
                f"const-class v0, L{LONG_NAME}{n};|invoke-static {{v0, v1}}, "
                f"Ljava/lang/reflect/Array;->newInstance(Ljava/lang/Class;[I){OBJECT}|"
                for n in range(40)
            )
            + "return-void",
        ),
    ),
]


def run(*words, **more):
    return dex("run", assemble(*BOMBS), *words, **more)


@pytest.mark.parametrize(
    ("name", "within", "past", "limit"),
    [
        ("named", "C256", "C257", "deeper than the limit of 256"),
        ("named", "Wide", "Wider", "limit of 1024 interfaces"),
        ("compile", "(a)" * 31, "(a)" * 32, "limit of 31 groups"),
        ("compile", "a*" * 64, "a*" * 65, "limit of 64 loops"),
        ("compile", "(?:" * 50 + ")" * 50, "(?:" * 51 + ")" * 51, "limit of 50 levels of nesting"),
        ("compile", "a|" * 6666, "(?:a{9999}){9999}", "limit of 20000 steps"),
        ("format", "%.100000000s", "%.100000001s", "limit of 100000000"),
        ("deep", 256, 257, "deeper than the limit of 255"),
        ("lock", 65535, 65536, "limit of 65535 times"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_both_sides_of_a_limit(name, within, past, limit):
    run(f"T.{name}", within, status=0)
    assert limit in run(f"T.{name}", past).err


def test_suppressed_exceptions():
    assert run("T.suppress", 255).err.count("Suppressed: ") == 255
    assert "deeper than the limit of 255" in run("T.suppress", 256).err


def test_a_result_is_cut_where_its_arrays_nest_too_deep():
    assert run("T.nested", 16, status=0).out == "[" * 16 + "null" + "]" * 16 + "\n"
    assert run("T.nested", 17, status=0).out == "[" * 17 + "..." + "]" * 17 + "\n"


def test_printing_an_array_that_holds_itself_keeps_to_the_limits():
    assert "--max-steps" in run("T.itself", "--max-steps", "1M").err
    assert "--max-heap" in run("T.itself", "--max-heap", "1M").err


def test_a_deep_stack_of_long_methods_runs_up_no_credit():
    run("T.skips", 19000, 300_000, "--max-steps", "1M", status=0)
    assert "--max-steps" in run("T.skips", 19000, 600_000, "--max-steps", "1M").err
    stopped = run("T.walks", 19000, "--max-steps", "1M").err
    assert "--max-steps" in stopped and stopped.count("\tat T.") < 200


def test_a_long_method_pays_only_for_what_it_runs():
    run("T.returns", 10000, "--max-steps", "200K", status=0)


def test_clearing_bits_that_were_never_set_is_free():
    run("T.clearBits", "--max-steps", "50K", status=0)


def test_frames_in_a_stack_trace():
    assert run("T.down", 30000).err.count("\tat T.down") == 1024


def test_a_stopped_run_reads_only_so_much_of_its_line_tables():
    app = assemble(*BOMBS)
    end_of_prologue = b"\7"
    app = pointing(app, code_offsets(app, "T.stops")[0] - 8, b"\1\0" + end_of_prologue * (8 << 20) + b"\0")
    assert dex("run", app, "T.stops", 2000).err.count("\tat T.stops") == 8


def test_the_verifiers_memory():
    assert "verifying T.blocks()V takes more than the limit of 256 MiB" in run("T.blocks").err


@costly
def test_the_memory_of_classes():
    assert "limit of 1024 MiB" in run("T.classes", mebibytes=1536).err
