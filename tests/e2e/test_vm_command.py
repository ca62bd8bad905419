"""The command `unstack dex run`: its arguments, its output, original names, and traces."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from dalvik import archive, assemble, marker
from machine import OBJECT, OUT, SAY, STRING, catching, interface, klass, method, new, run, say, static, text
from tools import UNSTACK, tool, unstack, write

TYPES = ["Z", "B", "C", "S", "I", "J", "F", "D", STRING, OBJECT, "[B", "[C", "[[I", f"[{STRING}", "Ljava/lang/Long;"]


def echo(kind):
    suffix = "-object" if kind[0] in "L[" else "-wide" * (kind in "JD")
    return static(f"echo({kind}){kind}", f"return{suffix} p0")


SOURCES = [
    OUT,
    marker("abc1234"),
    klass(
        "App",
        *map(echo, TYPES),
        static(
            f"main([{STRING})V",
            f"array-length v0, p0|:more|add-int/lit8 v0, v0, -1|if-ltz v0, :end|aget-object v1, p0, v0|"
            f"invoke-static {{v1}}, {SAY}|goto :more|:end|return-void",
        ),
        static("add(I)I", "return p0"),
        static("add(IJ)J", say("adding") + "int-to-long v0, p0|add-long/2addr v0, p1|return-wide v0"),
        static(
            "fib(I)I",
            "const/4 v0, 2|if-lt p0, v0, :end|add-int/lit8 v0, p0, -1|invoke-static {v0}, LApp;->fib(I)I|"
            "move-result v0|"
            "add-int/lit8 p0, p0, -2|invoke-static {p0}, LApp;->fib(I)I|move-result p0|add-int/2addr p0, v0|:end|"
            "return p0",
        ),
        static(
            "traced()V",
            catching("const/4 v0, 0|invoke-static {v0}, La;->a(I)I")
            + "const/16 v0, 10|invoke-static {v0}, LApp;->fib(I)I|return-void",
        ),
    ),
    klass(
        "Counter",
        ".field n:I",
        method(
            "public constructor <init>()V",
            f"invoke-direct {{p0}}, {OBJECT}-><init>()V|const/4 v0, 7|iput v0, p0, LCounter;->n:I|return-void",
        ),
        method("public get()I", "iget v0, p0, LCounter;->n:I|return v0"),
        constructor=False,
    ),
    klass(
        "Mode",
        ".field static final enum a:LMode;",
        method(
            "static constructor <clinit>()V",
            'new-instance v0, LMode;|const-string v1, "FAST"|const/4 v2, 0|'
            f"invoke-direct {{v0, v1, v2}}, Ljava/lang/Enum;-><init>({STRING}I)V|"
            "sput-object v0, LMode;->a:LMode;|return-void",
        ),
        static(
            "values()[LMode;",
            "sget-object v0, LMode;->a:LMode;|filled-new-array {v0}, [LMode;|move-result-object v0|return-object v0",
        ),
        echo("LMode;"),
        extends="java/lang/Enum",
        flags="public final enum",
        constructor=False,
    ),
    klass(
        "Unmade",
        method("public get()I", "const/4 v0, 1|return v0"),
        method("public constructor <init>(I)V", "return-void"),
        constructor=False,
    ),
    klass("b", extends="java/lang/RuntimeException"),
    klass(
        "a",
        static(
            "a(I)I",
            f".line 1|if-nez p0, :fine|.line 2|{new('v0', 'b')}throw v0|:fine|invoke-static {{}}, La;->b()I|"
            "move-result v0|return v0",
        ),
        static("b()I", "const/4 v0, 3|return v0"),
        method("public static native b(J)I"),
    ),
]
MAPPING = """# compiler: R8
# pg_map_id: abc1234
shop.Cart -> a:
    1:1:int total(int):20:20 -> a
    2:2:void shop.Checks.require(int):5:5 -> a
    2:2:int total(int):21 -> a
    int shop.Tax.rate() -> b
    int checksum(long) -> b
shop.EmptyCart -> b:
"""


@pytest.fixture(scope="module")
def app():
    return archive({"classes.dex": assemble(*SOURCES)})


@pytest.mark.parametrize(
    ("kind", "word", "printed"),
    [
        ("Z", "true", "true"),
        ("B", "0xff", "-1"),
        ("C", "é", "é"),
        ("C", "\\u0041", "A"),
        ("S", "-32768", "-32768"),
        ("I", "-0x10", "-16"),
        ("J", "-9223372036854775808", "-9223372036854775808"),
        ("F", "-.1", "-0.1"),
        ("D", "-Infinity", "-Infinity"),
        ("D", "1e21", "1.0E21"),
        (STRING, "", ""),
        (STRING, '"😀"', '"😀"'),
        (OBJECT, "null", "null"),
        ("[B", "00FFa0", "00ffa0"),
        ("[B", "[1,-1]", "01ff"),
        ("[C", 'a,","', "[a, ,]"),
        ("[[I", "[[1, -2], [], null]", "[[1, -2], [], null]"),
        (f"[{STRING}", '[a b, "c,\\"d", ""]', '[a b, c,"d, ]'),
        ("Ljava/lang/Long;", "5", "5"),
    ],
)
def test_arguments_are_read_by_the_signature(app, kind, word, printed):
    assert run(app, f"App.echo({kind})", word, "--gc-stress").out == printed + "\n"


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        ("Z", "1"),
        ("B", "128"),
        ("C", "ab"),
        ("I", "2147483648"),
        ("I", "1.5"),
        ("I", "null"),
        ("D", "1x"),
        ("[B", "abc"),
        ("[[I", "[[1,]]"),
    ],
)
def test_an_argument_that_does_not_fit_is_wrong_usage(app, kind, word):
    assert "argument 1: " in run(app, f"App.echo({kind})", word, status=2).err


def test_an_enum_is_given_by_its_name(app):
    assert run(app, "Mode.echo", "FAST", "--gc-stress").out == "FAST\n"
    assert "expected null, FAST" in run(app, "Mode.echo", "SLOW", status=2).err


def test_main_takes_the_rest(app):
    assert run(app, "App.main").out == ""
    assert run(app, "App.main", "null", "-1", "--max-depth", 9, "--", "-s", "[x]").out == "[x]\n-s\n-1\nnull\n"


def test_overloads_are_chosen_by_count_or_listed(app):
    assert run(app, "App.add", -1, -2).out == "adding\n-3\n"
    assert run(app, "App.echo", 1, status=2).err.count("App.echo(") == len(TYPES)
    assert "takes 0 arguments; the app has:\nunstack:   App.add(I)I\n" in run(app, "App.add", status=2).err
    assert "nearest: " in run(app, "App.ad", status=1).err


def test_an_instance_method_gets_a_default_constructed_object(app):
    assert run(app, "Counter.get").out == "7\n"
    assert "--stub 'Unmade.<init>()='" in run(app, "Unmade.get", status=1).err
    assert run(app, "Unmade.get", "--stub", "Unmade.<init>()=").out == "1\n"


@pytest.mark.parametrize(
    "words", [[], ["A.f", "--stub", "f=1"], ["A.f", "--max-heap", "1x"], ["A.f", "--max-depth", "2M"], ["A.f", "-x"]]
)
def test_wrong_usage(app, words):
    assert "unstack dex run --help" in run(app, *words, status=2).err


def test_output_is_inert_on_a_terminal_only(app):
    assert run(app, "App.main", "\x1b[2J").out == "\x1b[2J\n"
    reader, terminal = pty.openpty()
    subprocess.run([UNSTACK, "dex", "run", "app", "App.main", "\x1b[2J"], stdout=terminal, check=True)
    assert os.read(reader, 100) == b"\\x1b[2J\r\n"
    os.close(reader)
    os.close(terminal)


def test_original_names_are_taken_and_shown(app):
    symbols = ["-s", write(Path("mapping.txt"), MAPPING)]
    assert run(app, "shop.Cart.total", 1, *symbols).out == run(app, "a.a", 1, *symbols).out == "3\n"
    assert run(app, "shop.Tax.rate", *symbols).out == "3\n"
    assert run(app, "shop.Cart.total", 1, "--stub", "shop.Tax.rate=9", *symbols).out == "9\n"
    assert "inlined or removed" in run(app, "shop.Checks.require", 1, *symbols, status=1).err
    assert run(app, "shop.Cart.total", 0, *symbols, status=1).err == (
        'Exception in thread "main" shop.EmptyCart\n\tat shop.Checks.require(Checks.java:5)\n'
        "\tat shop.Cart.total(Cart.java:21)\n"
    )


def test_a_stop_suggests_the_original_name(app):
    words = ["shop.Cart.checksum", 1, "-s", write(Path("mapping.txt"), MAPPING)]
    assert "--stub 'shop.Cart.checksum=VALUE'" in run(app, *words, status=1).err
    assert run(app, *words, "--stub", "shop.Cart.checksum=4").out == "4\n"


def test_a_stop_names_the_original_method_and_class(app):
    symbols = ["-s", write(Path("mapping.txt"), MAPPING + "shop.Receipt -> Unmade:\nshop.Speed -> Mode:\n")]
    assert "the method shop.Cart.checksum(J)I is native" in run(app, "a.b", 1, *symbols, status=1).err
    assert "--stub 'shop.Receipt.<init>()='" in run(app, "shop.Receipt.get", *symbols, status=1).err
    assert run(app, "shop.Receipt.get", "--stub", "shop.Receipt.<init>()=", *symbols).out == "1\n"
    assert "is no shop.Speed;" in run(app, "shop.Speed.echo", "SLOW", *symbols, status=2).err


def test_an_inherited_method_runs_on_the_named_class():
    ask = f"invoke-virtual {{p0}}, La;->b(){STRING}|move-result-object v0|return-object v0"
    base = [method(f"public a(){STRING}", ask), text("public b", "base"), text("private own", "own"), echo("I")]
    family = assemble(
        interface("Greeter", text("public greet", "hello")),
        klass("a", *base, implements=["Greeter"], flags="public abstract"),
        klass("b", text("public b", "heir"), static("echo(II)I", "return p1"), extends="a"),
        klass("c", extends="b"),
    )
    assert run(family, "c.a").out == run(family, "c.b").out == "heir\n"
    assert run(family, "c.greet").out == "hello\n"
    assert run(family, "b.echo", 4).out == run(family, "c.echo", 3, 4).out == "4\n"
    run(family, "c.own", status=1)
    mapping = write(Path("mapping.txt"), "shop.Base -> a:\n    java.lang.String describe() -> a\nshop.Leaf -> c:\n")
    assert run(family, "shop.Leaf.describe", "-s", mapping).out == "heir\n"


def test_a_large_frame_costs_steps():
    loop = ":more|invoke-static {}, LApp;->wide()V|add-int/lit8 p0, p0, -1|if-nez p0, :more|return-void"
    app = assemble(klass("App", static("wide()V", "return-void", 64000), static("repeat(I)V", loop)))
    run(app, "App.repeat", 400, "--max-steps", "1M")
    assert "--max-steps" in run(app, "App.repeat", 500, "--max-steps", "1M", status=1).err


def test_another_builds_mapping_is_refused(app):
    mapping = write(Path("mapping.txt"), MAPPING.replace("abc1234", "0000000"))
    assert "this build's ID, abc1234" in run(app, "a.b", "-s", mapping, status=1).err


def test_a_mapping_whose_hash_does_not_fit_is_refused(app):
    edited = MAPPING.replace("shop.Cart ->", f"# pg_map_hash: SHA-256 {'0' * 64}\nshop.Cart ->")
    done = run(app, "shop.Tax.rate", "-s", write(Path("mapping.txt"), edited), status=1)
    assert "pg_map_hash does not fit" in done.err and done.out == ""


def test_without_a_map_id_the_methods_are_the_evidence():
    app = assemble(klass("a", *(static(f"{name}()I", "const/4 v0, 3|return v0") for name in "abc")))
    older = "shop.Tax -> a:\n    int rate() -> a\n"
    symbols = ["-s", write(Path("mapping.txt"), older)]
    assert "is of another build: it lacks 2 of 3" in run(app, "shop.Tax.rate", *symbols, status=1).err
    write(Path("mapping.txt"), older + "    int base() -> b\n    int cap() -> c\n")
    done = run(app, "shop.Tax.rate", "--trace", "run.trace", *symbols)
    assert done.out == "3\n" and "unverified" in done.err
    assert "[names unverified]" in unstack("trace", "top", "run.trace").out
    assert "shop.Tax.rate" in tool("dmtracedump", "-o", "run.trace")


def calls_in(trace):
    top = unstack("trace", "top", "--json", "--limit", 0, trace)
    return {row["name"]: row["calls"] for row in json.loads(top.out)["methods"]}


def test_a_trace_has_each_call(app):
    run(app, "App.traced", "--trace", "run.trace", "-s", write(Path("mapping.txt"), MAPPING))
    wanted = {"App.traced": 1, "App.fib": 177, "shop.Cart.total": 1, "java.io.PrintStream.println": 1}
    assert calls_in("run.trace").items() >= wanted.items()
    events = re.findall(r"(?m)^ *1 (ent|xit|unr) +\d+ \.*(\S+)", tool("dmtracedump", "-o", "run.trace"))
    assert events.count(("ent", "App.fib")) == events.count(("xit", "App.fib")) == 177
    assert [name for action, name in events if action == "unr"] == ["shop.Cart.total"]
    assert re.search(r" 1\+176 .*App\.fib", tool("dmtracedump", "run.trace"))


@pytest.mark.parametrize(
    "view",
    [
        ["info"],
        ["calls"],
        ["find", "fib"],
        ["diff", "run.trace"],
        ["export", "--format", "folded"],
        ["split", "-o", "out"],
        ["view", "-o", "out.html"],
    ],
)
def test_every_view_reads_the_trace(app, view):
    run(app, "App.fib", 12, "--trace", "run.trace")
    unstack("trace", *view, "run.trace")


def test_quick_calls_are_not_taken_for_samples(app):
    run(app, "App.fib", 20, "--trace", "run.trace")
    assert unstack("trace", "top", "run.trace").err == ""


def test_a_run_that_is_stopped_leaves_a_whole_trace(app):
    run(app, "App.fib", 40, "--trace", "run.trace", "--max-steps", "50K", status=1)
    actions = re.findall(r"(?m)^ *1 (ent|xit|unr) ", tool("dmtracedump", "-o", "run.trace"))
    assert "unr" in actions and 2 * actions.count("ent") == len(actions)


def test_a_trace_has_a_limit_and_spares_the_app(app):
    assert "--max-trace" in run(app, "App.fib", 15, "--trace", "run.trace", "--max-trace", 1000).err
    assert json.loads(unstack("trace", "info", "--json", "run.trace").out)["events"] == 100
    run(app, "App.fib", 1, "--trace", "app", status=1)
    assert Path("app").read_bytes() == app
