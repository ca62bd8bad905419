"""unstack retrace, and through it the meaning of a mapping."""

import hashlib
import subprocess
from pathlib import Path

import pytest
from tools import UNSTACK, unstack, write

SHOP = """\
# compiler: R8
# pg_map_id: 5ca1ab1e
# {"id":"com.android.tools.r8.mapping","version":"2.2"}
shop.Item -> a.a:
# {"id":"sourceFile","fileName":"Goods.kt"}
    int price -> a
    java.lang.String title -> a
    shop.Cart owner -> b
shop.Cart -> a.b:
    1:4:int shop.Item.total():30:33 -> a
    1:4:void pay(shop.Item, int):12 -> a
    5:9:void pay(shop.Item, int):14:14 -> a
    10:12:void empty() -> a
    void open(java.lang.String) -> b
    void close(shop.Item[]) -> b
    1:1:void wide():20:21 -> c
    0:65535:void whole():44:44 -> d
    9:7:void reversed():72:70 -> e
    1:1:void shop.Item.check():5:5 -> f
    1:1:void ship():60 -> f
      # {id: 'com.android.tools.r8.rewriteFrame', conditions: ['throws(Lshop/Failure;)'], \
actions: ['removeInnerFrames(1)']}
    2:2:void ship():61:61 -> f
      # {id: 'com.android.tools.r8.rewriteFrame', conditions: [], actions: ['removeInnerFrames(2)']}
    1:1:void bill():80:80 -> g
    2:2:void bill():81:81 -> g
    9:9:void bill():0:0 -> g
      # {"id":"com.android.tools.r8.outlineCallsite","positions":{"0":1,"3":2},"outline":"La/c;a()V"}
    1:1:void <init>():3:3 -> <init>
    void one():7 -> h
    void two():8 -> h
shop.Cart$$Outline -> a.c:
    0:3:void m():0:0 -> a
      # {"id":"com.android.tools.r8.outline"}
    1:1:void shop.Cart.lambda$pay$0():15:15 -> run
    1:1:void run():0 -> run
      # {"id":"com.android.tools.r8.synthesized"}
    2:2:void run():0:0 -> run
shop.Failure -> a.d:
shop.TillKt$1 -> a:
shop.Word -> to:
"""


def retrace(stack, *flags, mapping=SHOP, status=0):
    return unstack("retrace", *flags, write(Path("mapping.txt"), mapping), stdin=stack, status=status)


def frames(*texts):
    return "".join(f"\t{'<OR> at ' + t[1:] if t[0] == '|' else 'at ' + t}\n" for t in texts)


PAY = ["shop.Item.total(Goods.kt:31)", "shop.Cart.pay(Cart.java:12)"]


@pytest.mark.parametrize(
    ("shipped", "original"),
    [
        ("a.b.a(SourceFile:2)", PAY),
        ("a.b.a(:com.play@1 (2-3):2)", PAY),
        ("a.b.a(Unknown Source:7)", ["shop.Cart.pay(Cart.java:14)"]),
        ("a.b.a(x.kt:11)", ["shop.Cart.empty(Cart.kt:11)"]),
        ("a.b.a(:99)", ["shop.Cart.a(Cart.java:99)"]),
        ("a.b.a(Unknown Source)", ["shop.Cart.empty(Cart.java)", "|shop.Cart.pay(Cart.java)"]),
        ("a.b.b(:5)", ["shop.Cart.close(Cart.java:5)", "|shop.Cart.open(Cart.java:5)"]),
        ("a.b.c(:1)", ["shop.Cart.wide(Cart.java:20)", "|shop.Cart.wide(Cart.java:21)"]),
        ("a.b.d()", ["shop.Cart.whole(Cart.java:44)"]),
        ("a.b.e(:8)", ["shop.Cart.reversed(Cart.java:71)"]),
        ("a.b.h()", ["shop.Cart.one(Cart.java)", "|shop.Cart.two(Cart.java)"]),
        ("a.b.<init>(:1)", ["shop.Cart.<init>(Cart.java:3)"]),
        ("a.b.kept(Native method)", ["shop.Cart.kept(Native method)"]),
        ("a.run(:4)", ["shop.TillKt$1.run(Till.kt:4)"]),
        ("a.c.run(:1)", ["shop.Cart.lambda$pay$0(Cart.java:15)"]),
        ("a.c.run(:2)", []),
        ("app/shop@1.0/a.b.d(:1) ~[shop.jar:1]", ["app/shop@1.0/shop.Cart.whole(Cart.java:44) ~[shop.jar:1]"]),
        ("x.y.z(SourceFile:0)", ["x.y.z(SourceFile:0)"]),
    ],
)
def test_a_frame(shipped, original):
    assert retrace(frames(shipped)).out == frames(*original)


def test_a_prefix_is_repeated():
    prefix = "E/Format( 7): "
    assert retrace(f"{prefix}\tat a.b.a(:2)").out == "".join(prefix + frames(frame) for frame in PAY)


def test_verbose_shows_signatures_and_the_lines_of_each_alternative():
    wanted = frames("shop.Cart.void one()(Cart.java:7)", "|shop.Cart.void two()(Cart.java:8)")
    wanted += frames("shop.Cart.void pay(shop.Item,int)(Cart.java:14)")
    assert retrace(frames("a.b.h()", "a.b.a(:5)"), "-verbose").out == wanted


@pytest.mark.parametrize(("position", "line"), [(0, 80), (3, 81), (2, 81)])
def test_an_outline_hands_its_position_to_the_call_site(position, line):
    assert retrace(frames(f"a.c.a(:{position})", "a.b.g(:9)")).out == frames(f"shop.Cart.bill(Cart.java:{line})")


def test_call_sites_that_share_their_positions():
    """R8 3.3 writes this where lines are bytecode offsets."""
    record = '      # {"id":"com.android.tools.r8.outlineCallsite","positions":{"0":50}}\n'
    calls = [(4, 80), (9, 90)]
    sites = "".join(
        f"    {pc}:{pc}:void bill():0:0 -> g\n{record}    50:50:void bill():{n}:{n} -> g\n" for pc, n in calls
    )
    mapping = SHOP + "shop.Desk -> a.z:\n" + sites
    for pc, line in calls:
        restored = retrace(frames("a.c.a(:0)", f"a.z.g(:{pc})"), mapping=mapping).out
        assert restored == frames(f"shop.Desk.bill(Desk.java:{line})")


def test_a_rewrite_applies_only_right_under_its_exception():
    inner, outer, shipped = "shop.Item.check(Goods.kt:5)", "shop.Cart.ship(Cart.java:60)", frames("a.b.f(:1)")
    assert retrace("a.d: x\n" + shipped * 2).out == "shop.Failure: x\n" + frames(outer, inner, outer)
    assert retrace("java.lang.Error\n" + shipped).out == "java.lang.Error\n" + frames(inner, outer)


def test_a_rewrite_of_too_many_frames_is_ignored_aloud():
    done = retrace("a.d\n" + frames("a.b.f(:2)"))
    assert done.out.endswith(frames("shop.Cart.ship(Cart.java:61)")) and "rewriteFrame" in done.err


def test_records_need_their_version():
    assert retrace(frames("a.c.run(:2)"), mapping=SHOP.replace("2.2", "none")).out != ""
    done = retrace(frames("a.c.run(:2)"), mapping=SHOP.replace("2.2", "9.9"))
    assert done.out == "" and "9.9" in done.err


NAMES = {"A": ("a.a", "shop.Item"), "B": ("a.b", "shop.Cart"), "D": ("a.d", "shop.Failure")}
NAMES |= {"W": ("to", "shop.Word"), "pay": ("a", "pay"), "open": ("b", "open"), "price": ("a", "price")}
NPE = "java.lang.NullPointerException: "


@pytest.mark.parametrize(
    "template",
    [
        "{D}",
        "{W}: a",
        'Exception in thread "main" {D}: to',
        "E/AndroidRuntime( 123): Caused by: {D}: x",
        "W/System.err: \tSuppressed: {W}: a",
        "\t[CIRCULAR REFERENCE: {D}]",
        "java.lang.RuntimeException: Unable to start activity: {D}: to: a",
        "java.lang.ClassCastException: {A}[] cannot be cast to {W}",
        "java.lang.ClassCastException: class {A} cannot be cast to class [[L{B}; ({A} and [[L{B}; are in a module)",
        "java.lang.ClassCastException: class {A} cannot be cast to class {W} ({A} is in a; {W} is in a)",
        "java.lang.ArrayStoreException: {A} cannot be stored in an array of type {B}[]",
        NPE + "null cannot be cast to non-null type {A}",
        NPE + "Attempt to invoke virtual method 'void {B}.{pay}({A}, int)' on a null object reference",
        NPE + "Attempt to invoke interface method 'void {B}.a(long)' on a null object reference",
        NPE + "Attempt to read from field 'int {A}.{price}' on a null object reference in method "
        "'void {B}.{open}(java.lang.String)'",
        NPE + "Attempt to write to field '{B} x.Y.a' on a null object reference",
        NPE + 'Cannot invoke "{B}.{open}(String)" because the return value of "{B}.{pay}({A}, int)" is null',
        NPE + 'Cannot read field "a" because "a.a" is null',
        "java.lang.Error: a cannot be cast to a number",
        "java.lang.Error: went to a shop (a a.a)",
        "  - locked <0x0a1b2c3d> (a {B})",
        "  - waiting to lock <0x0a1b2c3d> (a java.lang.Class<{B}>) held by thread 9",
        "I art:   - sleeping on <@addr=0x12c0> (a {W}[])",
        "  - waiting on an unknown object",
        "\t... 3 more",
    ],
)
def test_names_are_restored_and_words_are_not(template):
    shipped, original = (template.format(**{key: pair[side] for key, pair in NAMES.items()}) for side in (0, 1))
    assert retrace(shipped).out == original + "\n"


def test_an_ambiguous_member_keeps_its_name():
    mapping = "shop.Cart -> a.b:\n    int size() -> a\n    long weight() -> a\n"
    assert retrace('x.E: Cannot invoke "a.b.a()"', mapping=mapping).out == 'x.E: Cannot invoke "shop.Cart.a()"\n'


def test_all_class_names():
    stack = "x.E: no a.a in [a.b]\n" + frames("a.b.d()")
    wanted = "x.E: no shop.Item in [shop.Cart]\n" + frames("shop.Cart.whole(Cart.java:44)")
    assert retrace(stack, "-allclassnames").out == wanted


@pytest.mark.parametrize(
    ("regex", "line", "wanted"),
    [
        (r"%c#%m line %l", "a.b#a line 2", "shop.Item#total line 31\nshop.Cart#pay line 12"),
        (r"%C\.%m\(%s:%l\)", "a/b.d(X:3)", "shop/Cart.whole(Cart.java:44)"),
        (r"%c\.%m@%S", "a.b.d@X", "shop.Cart.whole@Cart.java:44"),
        (r"%t %c\.%f", "a.b[] a.a.b", "shop.Cart[] shop.Item.owner"),
        (r" %c\.%f", " a.a.a", " shop.Item.price\n <OR> shop.Item.title"),
        (r"\(%a\) 5\%", "(a.a, int,a.b[]) 5%", "(shop.Item, int,shop.Cart[]) 5%"),
        (r"%c in %s", "a.a in X", "shop.Item in Goods.kt"),
        (r"%c\p{Z}%c", "a.a\u00a0a.b", "shop.Item\u00a0a.b"),
        (r".*%c#%m line %l", "E App: a.b#d line 2", "E App: shop.Cart#whole line 44"),
        (r"(.+)%C#%m", "异常：a/b#d", "异常：shop/Cart#whole"),
        (r".*L%C;", "type La/b;", "type Lshop/Cart;"),
        (r"at %c\.%m", "at app//a.b.d", "at app//shop.Cart.whole"),
        (r"%c", "a.a and more", "a.a and more"),
    ],
)
def test_regex(regex, line, wanted):
    assert retrace(line, "--regex", regex).out == wanted + "\n"


@pytest.mark.parametrize("junk", [b"caf\xe9", b"\xb1\xc0\xc0\xa3", b"\xed\xa0\xbd", b"\xe4\xb8", b"\0"])
def test_a_regex_sees_one_line_across_bytes_that_are_not_utf8(junk):
    done = retrace(b"E " + junk + b": a.b#d " + junk + b"\n", "--regex", r"E .*: %c#%m .+")
    assert done.stdout.replace(b"\\x00", b"\0") == b"E " + junk + b": shop.Cart#whole " + junk + b"\n"
    assert retrace(junk + b"a.b#d\n", "--regex", "%c#%m").stdout == junk + b"a.b#d\n"


def test_a_mapping_that_no_map_id_confirms_is_called_unverified():
    assert retrace(frames("a.b.d(SourceFile:1)") * 3).err.count("unverified") == 1
    assert "unverified" in retrace("a.d: empty\n").err
    assert retrace("a.d: empty\n" + frames("a.b.d(Unknown Source)", "a.b.d(r8-map-id-5ca1ab1e:1)")).err == ""
    assert retrace(frames("a.b.d(SourceFile:1)"), "--quiet").err == retrace(frames("x.Y.z(Y.java:1)")).err == ""


def test_overloads_that_are_printed_as_a_chain_get_a_remark():
    overloads = "shop.Cart -> a:\n    5:5:int access$0(shop.Cart) -> a\n    5:5:int access$1(int) -> a\n"
    assert "a.a is ambiguous" in retrace(frames("a.a(X:5)"), mapping=overloads).err
    inlined = "shop.Cart -> a:\n    5:5:int total():9:9 -> a\n    5:5:int pay():20 -> a\n"
    assert "ambiguous" not in retrace(frames("a.a(X:5)"), mapping=inlined).err


def test_a_regex_that_gives_up_loses_no_line():
    done = retrace("a" * 40 + "cb\na.a", "-regex", "(*LIMIT_MATCH=1000)(a+)+b|a\\.a", status=1)
    assert done.out == "a" * 40 + "cb\na.a\n" and "gave up" in done.err


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        ([], 2, "mapping file is required"),
        (["m", "s", "t"], 2, "unexpected argument t"),
        (["--partition-map", "m.zip"], 2, "--partition-map is not supported"),
        (["--regex", "(", "m"], 2, "parenthesis"),
        (["--regex", "%x", "m"], 2, "%x is not a wildcard"),
        (["--loud", "m"], 2, "--loud"),
        (["absent.txt"], 1, "absent.txt"),
        (["m", "absent.txt"], 1, "absent.txt"),
        (["s"], 1, "s: not an R8 or ProGuard mapping: line 1"),
    ],
)
def test_refusals(args, status, cause):
    write(Path("m"), SHOP), write(Path("s"), frames("a.b.d()"))
    assert cause in unstack("retrace", *args, status=status).err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("    1:1:void f()", 'line 4: expected "ORIGINAL -> NAME"'),
        ("    1:1:void f( -> a", 'line 4: expected ")"'),
        ("    1:1:void f():x -> a", "line 4: expected source lines"),
        ("    1:99999999999:void f() -> a", "line 4: expected a range"),
        ("    f() -> a", "line 4: expected a type and a name"),
        ("shop.Other -> b:", "line 4: the name b was already given on line 2"),
    ],
)
def test_damage_is_named_once_and_other_classes_answer(damage, cause):
    mapping = f"shop.Good -> a:\nshop.Bad -> b:\n    int count -> c\n{damage}\n"
    done = retrace(frames("b.a(:1)", "b.a(:2)", "a.f(:3)"), mapping=mapping, status=1)
    assert done.out == frames("b.a(:1)", "b.a(:2)", "shop.Good.f(Good.java:3)")
    assert done.err.count(f"mapping.txt: {cause}") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows(encoding):
    mapping, stack = (text.replace("\n", "\r\n").encode(encoding) for text in (SHOP, "a.d: é\n" + frames("a.b.a(:2)")))
    assert retrace(stack, mapping=mapping).out == "shop.Failure: é\n" + frames(*PAY)


def test_a_stack_from_a_web_page_or_a_coloured_terminal():
    untouched = "\x1b[31mno\u00a0names\x1b[0m\n"
    stack = "Caused\u00a0by:\u00a0a.d\r\x1b[38;5;1m\tat\u00a0a.b.a(:2)\x1b[0m\r\r\n" + untouched
    assert retrace(stack).out == "Caused by: shop.Failure\n" + frames(*PAY) + untouched


def test_a_mapping_that_restores_nothing_says_why():
    assert "lists no class" in retrace("a.d\n", mapping="").err
    assert "carriage return" in retrace("a.d\n", mapping=SHOP.replace("\n", "\r"), status=1).err


def test_a_line_past_the_limit_is_passed_on():
    long = "x" * 3_000_000 + frames("a.b.a(:2)")
    assert retrace(long + frames("a.b.a(:2)")).out == long + frames(*PAY)


def test_a_mapping_cannot_act_on_a_terminal():
    assert retrace("a.b\n", mapping="shop.\x1b[2JCart -> a.b:\n").out == "shop.\\x1b[2JCart\n"


def test_another_build_is_remarked_on():
    assert retrace(frames("a.b.d(r8-map-id-5ca1ab1e:1)")).err == ""
    assert "from build f00d" in retrace(frames("a.b.d(r8-map-id-f00d:1)")).err


def test_info():
    err = retrace(frames("a.b.a(:99)"), "--info", "--quiet").err
    assert "pg_map_id: 5ca1ab1e" in err and "a.b.a has no such line" in err


def test_the_hash_is_verified():
    signed = f"# pg_map_hash: SHA-256 {hashlib.sha256(SHOP.encode()).hexdigest()}\n{SHOP}"
    assert retrace("", "--verify-mapping-file-hash", mapping=signed).err == ""
    assert "edited or cut short" in retrace("", "--verify-mapping-file-hash", mapping=signed[:-9], status=1).err
    assert "nothing was verified" in retrace("", "--verify-mapping-file-hash").err


def test_it_is_chosen_by_its_name_and_reads_a_mapping_from_a_pipe(tmp_path):
    (tmp_path / "retrace.sh").symlink_to(UNSTACK)
    stack = write(tmp_path / "stack.txt", frames("a.b.a(:2)"))
    assert unstack("/dev/stdin", stack, stdin=SHOP, program=tmp_path / "retrace.sh").out == frames(*PAY)


def test_a_live_pipe_is_answered_line_by_line_and_follows_a_rebuild():
    mapping = write(Path("mapping.txt"), SHOP)
    command = ["timeout", "60", UNSTACK, "retrace", mapping]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"a.d\n")
        assert process.stdout.readline() == b"shop.Failure\n"
        write(mapping, "shop.Rebuilt -> a.d:\n")
        process.stdin.write(b"a.d\n")
        assert process.stdout.readline() == b"shop.Rebuilt\n"
    assert process.returncode == 0
