"""The core library of `unstack dex run`, in brief. `make test-vm` compares all of it with the JVM."""

import re

import pytest
from dalvik import assemble
from machine import OBJECT, STRING, klass, static
from machine import run as run_in
from tools import unstack, write

TYPES = {"$": "Ljava/lang/String;", "@": "Ljava/lang/Object;", "#": "Ljava/util/List;", "%": "Ljava/util/Collection;"}
PACKAGES = {"Base64": "android/util", "Log": "android/util", "TextUtils": "android/text", "Arrays": "java/util"}

# A method, in which $ is String; its arguments, the receiver first if a dot starts its name; and what is printed.
RESULTS = [
    ("Integer parseInt($I)I", ["-ff", "16"], "-255"),
    ("Long toHexString(J)$", ["-2"], "fffffffffffffffe"),
    ("Double toString(D)$", ["1e-4"], "1.0E-4"),
    ("Double toString(D)$", ["4.9e-324"], "4.9E-324"),
    ("Float toString(F)$", ["2147483648"], "2.14748365E9"),
    ("Double parseDouble($)D", [" 0x1p3f "], "8.0"),
    ("Math round(D)J", ["0.49999999999999994"], "0"),
    ("Math floorMod(II)I", ["-7", "3"], "2"),
    ("String .hashCode()I", ["größe🔑"], "423021125"),
    ("String .toUpperCase()$", ["größe да"], "GRÖSSE ДА"),
    ("String .replaceAll($$)$", ["a12 b3", r"(\w)(\d+)", "$2$1"], "12a 3b"),
    ("String .split($)[$", [",a,,b,,", ","], "[, a, , b]"),
    ("Arrays hashCode([I)I", ["[1,2]"], "994"),
    ("Base64 encodeToString([BI)$", ["fbff", "0"], "+/8=\n"),
    ("Base64 encodeToString([BI)$", ["fbff", "11"], "-_8"),
    ("Base64 encodeToString([BI)$", ["00" * 58, "4"], "A" * 76 + "\r\nAA==\r\n"),
    ("TextUtils isEmpty(Ljava/lang/CharSequence;)Z", ["null"], "true"),
]
FAILURES = [
    ("Integer parseInt($I)I", ["80000000", "16"], "java.lang.NumberFormatException"),
    ("Base64 decode($I)[B", ["YQ=", "0"], "java.lang.IllegalArgumentException: bad base-64"),
    ("String .repeat(I)$", ["x" * 9999, "2000000000"], "java.lang.OutOfMemoryError"),
    ("String .matches($)Z", ["a" * 60, "(a*)*b"], "--max-steps"),
    ("String .matches($)Z", ["a", r"\p{L}"], "unsupported: the regular expression"),
    ("String .matches($)Z", ["é", r"\w"], "may match differently at U+00E9"),
    ("String .toLowerCase()$", ["İ"], "unsupported: the class or the case of the character U+0130"),
    ("String .getBytes($)[B", ["a", "GBK"], 'unsupported: the charset "GBK"'),
    ("System nanoTime()J", [], "java.lang.System.nanoTime"),
]
LOG = "Log w($$)I"
DECODE = "Base64 decode($I)[B"
CALLS = sorted({LOG, *(row[0] for row in RESULTS + FAILURES)})

PROGRAMS = """
.method static hashOrder([$)@
    .registers 3
    invoke-static {p0}, Ljava/util/Arrays;->asList([@)#
    move-result-object v1
    new-instance v0, Ljava/util/HashSet;
    invoke-direct {v0, v1}, Ljava/util/HashSet;-><init>(%)V
    return-object v0
.end method
.method static removeInLoop([$)V
    .registers 4
    invoke-static {p0}, Ljava/util/Arrays;->asList([@)#
    move-result-object v1
    new-instance v0, Ljava/util/ArrayList;
    invoke-direct {v0, v1}, Ljava/util/ArrayList;-><init>(%)V
    invoke-interface {v0}, #->iterator()Ljava/util/Iterator;
    move-result-object v1
    :loop
    invoke-interface {v1}, Ljava/util/Iterator;->hasNext()Z
    move-result v2
    if-eqz v2, :done
    invoke-interface {v1}, Ljava/util/Iterator;->next()@
    move-result-object v2
    invoke-interface {v0, v2}, #->remove(@)Z
    goto :loop
    :done
    return-void
.end method
.method static holdsItself()I
    .registers 1
    new-instance v0, Ljava/util/ArrayList;
    invoke-direct {v0}, Ljava/util/ArrayList;-><init>()V
    invoke-interface {v0, v0}, #->add(@)Z
    invoke-virtual {v0}, @->hashCode()I
    move-result v0
    return v0
.end method
.method static findAfterUsePattern()$
    .registers 3
    const-string v0, "a"
    invoke-static {v0}, Ljava/util/regex/Pattern;->compile($)Ljava/util/regex/Pattern;
    move-result-object v0
    const-string v1, "ab a"
    invoke-virtual {v0, v1}, Ljava/util/regex/Pattern;->matcher(Ljava/lang/CharSequence;)Ljava/util/regex/Matcher;
    move-result-object v1
    invoke-virtual {v1}, Ljava/util/regex/Matcher;->find()Z
    invoke-virtual {v1, v0}, Ljava/util/regex/Matcher;->usePattern(Ljava/util/regex/Pattern;)Ljava/util/regex/Matcher;
    invoke-virtual {v1}, Ljava/util/regex/Matcher;->matches()Z
    invoke-virtual {v1}, Ljava/util/regex/Matcher;->find()Z
    invoke-virtual {v1}, Ljava/util/regex/Matcher;->start()I
    move-result v1
    invoke-static {v1}, $->valueOf(I)$
    move-result-object v1
    return-object v1
.end method
.method static tenPairs(@@@@@@@@@@@@@@@@@@@@)@
    .locals 1
    invoke-static/range {p0 .. p19}, Ljava/util/Map;->of(@@@@@@@@@@@@@@@@@@@@)Ljava/util/Map;
    move-result-object v0
    move-object/from16 p0, p18
    invoke-interface {v0, p0}, Ljava/util/Map;->get(@)@
    move-result-object v0
    return-object v0
.end method
.method static same(Ljava/lang/Integer;)@
    .locals 0
    return-object p0
.end method
"""


def spelt_out(text):
    return text.translate(str.maketrans(TYPES))


def forwarder(call):
    """A static method of T that passes its arguments on."""
    name, dot, method, parameters, result = re.fullmatch(r"(\w+) (\.?)(\w+)\((.*)\)(.*)", call).groups()
    owner = f"L{PACKAGES.get(name, 'java/lang')}/{name};"
    taken = spelt_out((owner if dot else "") + parameters)
    words = sum(2 if type in ("J", "D") else 1 for type in re.findall(r"\[*(?:L[^;]+;|\w)", taken))
    width = "-wide" if result in ("J", "D") else "-object" if result[0] in "$[" else ""
    registers = ", ".join(f"p{n}" for n in range(words))
    return f"""
.method static m{CALLS.index(call)}({taken}){result}
    .locals 2
    invoke-{"virtual" if dot else "static"} {{{registers}}}, {owner}->{method}({parameters}){result}
    move-result{width} v0
    return{width} v0
.end method"""


@pytest.fixture
def run(tmp_path):
    source = ".class LT;\n.super @\n" + "".join(map(forwarder, CALLS)) + PROGRAMS
    dex = write(tmp_path / "t.dex", assemble(spelt_out(source)))

    def run(call, *args, status=0):
        method = f"m{CALLS.index(call)}" if call in CALLS else call
        flags = ["--max-steps", "50000000", "--max-heap", "4000000", "--max-depth", "200", "--gc-stress"]
        return unstack("dex", "run", dex, f"T.{method}", *flags, "--", *args, status=status)

    return run


@pytest.mark.parametrize(("call", "args", "expected"), RESULTS)
def test_results(run, call, args, expected):
    assert run(call, *args).out == expected + "\n"


@pytest.mark.parametrize(("call", "args", "expected"), FAILURES, ids=[row[2] for row in FAILURES])
def test_exceptions_limits_and_refusals(run, call, args, expected):
    assert expected in run(call, *args, status=1).err


def test_androids_base64_skips_what_it_does_not_know(run):
    assert run(DECODE, "+/\n8 =", "0").out == run(DECODE, "-_8", "8").out != ""


def test_the_log_goes_to_standard_error(run):
    assert run(LOG, "Cart", "empty").err == "W/Cart: empty\n"


def test_a_hash_set_has_javas_order(run):
    assert run("hashOrder", "[q,zebra,b,a]").out == "[zebra, q, a, b]\n"


def test_the_order_of_a_crowded_bucket_is_refused(run):
    twins = [a + b + c + d for a in ("Aa", "BB") for b in ("Aa", "BB") for c in ("Aa", "BB") for d in ("Aa", "BB")]
    assert "crowded bucket" in run("hashOrder", f"[{','.join(twins)}]", status=1).err


def test_removing_the_last_but_one_in_a_loop_throws_as_on_android(run):
    assert "ConcurrentModificationException" in run("removeInLoop", "[a,b]", status=1).err


def test_a_new_pattern_keeps_the_matchers_place(run):
    assert run("findAfterUsePattern").out == "3\n"


def test_a_map_of_ten_pairs(run):
    assert run("tenPairs", *range(20)).out == "19\n"


def test_a_stub_may_leave_a_library_class_without_its_statics(run, tmp_path):
    words = ["T.same", 1, "--stub", "java.lang.Integer.<clinit>="]
    assert "NullPointerException" in unstack("dex", "run", tmp_path / "t.dex", *words, status=1).err


def test_a_list_that_holds_itself_overflows_the_stack(run):
    assert "java.lang.StackOverflowError" in run("holdsItself", status=1).err


@pytest.mark.parametrize(
    ("name", "annotated", "expected"), [("a/B$1C", '"C"', "C"), ("a/B$1", "null", ""), ("a/B$C", None, "B$C")]
)
def test_a_simple_name_is_the_annotations(name, annotated, expected):
    annotation = f".annotation system Ldalvik/annotation/InnerClass;\naccessFlags = 8\nname = {annotated}\n"
    ask = f"const-class v0, L{name};|invoke-virtual {{v0}}, Ljava/lang/Class;->getSimpleName(){STRING}|"
    members = [annotation + ".end annotation"] if annotated else []
    app = assemble(klass(name, *members, static(f"name(){STRING}", ask + "move-result-object v0|return-object v0")))
    assert run_in(app, name.replace("/", ".") + ".name").out == expected + "\n"


def test_kotlins_checks_are_supplied_only_if_the_app_lacks_them():
    intrinsics, check = "kotlin/jvm/internal/Intrinsics", f"checkNotNullParameter({OBJECT}{STRING})V"
    body = f'.line 3|const-string v0, "text"|invoke-static {{p0, v0}}, L{intrinsics};->{check}|return-object p0'
    codec = klass("Codec", static(f"decode({STRING}){STRING}", body))
    assert run_in(assemble(codec), "Codec.decode", "a").out == "a\n"
    assert run_in(assemble(codec), "Codec.decode", "null", "--gc-stress", status=1).err == (
        'Exception in thread "main" java.lang.NullPointerException: Parameter specified as non-null is null: '
        "method Codec.decode, parameter text\n\tat Codec.decode(Codec.java:3)\n"
    )
    lenient = klass(intrinsics, static(check, "return-void"))
    assert run_in(assemble(codec, lenient), "Codec.decode", "null").out == "null\n"
