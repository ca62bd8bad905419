"""Dispatch, initialisation, exceptions, missing classes and the collector, in `unstack dex run`."""

import pytest
from dalvik import archive, assemble
from machine import OBJECT, OUT, SAY, STRING, catching, interface, klass, method, new, run, say, static, text

WHO = f"who(){STRING}"
RUNTIME = "java/lang/RuntimeException"


def call(kind, owner, receiver="v0"):
    registers = f"{receiver} .. {receiver}" if kind.endswith("range") else receiver
    return f"invoke-{kind} {{{registers}}}, L{owner};->{WHO}|move-result-object v1|invoke-static {{v1}}, {SAY}|"


def initializer(body):
    return method("static constructor <clinit>()V", body + "return-void")


def scene(name, body):
    return static(f"{name}()V", body + "return-void")


# The class of the receiver, the call, and who answers.
CALLS = [
    ("a/Base", "virtual", "a/Base", "a.Base"),
    ("b/Stranger", "virtual", "a/Base", "a.Base"),
    ("b/Stranger", "virtual/range", "b/Stranger", "b.Stranger"),
    ("a/Back", "virtual", "a/Base", "a.Back"),
    ("b/Heir", "virtual", "a/Base", "b.Heir"),
    ("Plain", "interface", "Top", "Top"),
    ("Plain", "virtual", "Plain", "Top"),
    ("Diamond", "interface/range", "Top", "Left"),
    ("Own", "interface", "Top", "Own"),
    ("OwnHeir", "interface", "Left", "Own"),
    ("Torn", "interface", "Top", "java.lang.IncompatibleClassChangeError: Torn inherits conflicting defaults"),
    ("Undone", "interface", "Top", "java.lang.AbstractMethodError: abstract method Again.who"),
    (
        "Out",
        "interface",
        "Top",
        "java.lang.IncompatibleClassChangeError: Class 'Out' does not implement interface 'Top'",
    ),
]
DISPATCH = [
    klass("a/Base", text("who", "a.Base")),
    klass("b/Stranger", text("public who", "b.Stranger"), extends="a/Base"),
    klass("a/Back", text("who", "a.Back"), extends="b/Stranger"),
    klass("a/Opener", text("public who", "a.Opener"), extends="a/Base"),
    klass("b/Heir", text("public who", "b.Heir"), extends="a/Opener"),
    interface("Top", text("public who", "Top")),
    interface("Left", text("public who", "Left"), implements=["Top"]),
    interface("Right", text("public who", "Right"), implements=["Top"]),
    interface("Again", method(f"public abstract {WHO}"), implements=["Top"]),
    klass("Plain", implements=["Top"]),
    klass("Diamond", implements=["Top", "Left"]),
    klass("Own", text("public who", "Own"), implements=["Top"]),
    klass("OwnHeir", extends="Own", implements=["Left"]),
    klass("Torn", implements=["Left", "Right"]),
    klass("Undone", implements=["Again"]),
    klass("Middle", text("public who", "Middle"), extends="Own"),
    klass(
        "Bottom",
        text("private who", "Bottom"),
        method(
            "public supers()V",
            call("super", "Own", "p0")
            + call("super/range", "Left", "p0")
            + call("direct/range", "Bottom", "p0")
            + "return-void",
        ),
        extends="Middle",
        implements=["Left"],
    ),
    klass("Calls", *(scene(f"call{n}", catching(new("v0", c[0]) + call(*c[1:3]))) for n, c in enumerate(CALLS))),
]
INITIALISATION = [
    interface("Quiet", initializer(say("Quiet")), ".field public static final N:I = 4"),
    interface("Loud", initializer(say("Loud")), text("public who", "")),
    klass("Parent", initializer(say("Parent")), ".field static n:I"),
    klass("Child", initializer(say("Child")), extends="Parent", implements=["Quiet", "Loud"]),
    klass(
        "Fails", ".field static n:I", initializer("invoke-static {}, LInit;->read()V|const/4 v0, 0|div-int v0, v0, v0|")
    ),
    klass(
        "Constants",
        '.field static a:B = -2t\n.field static b:D = 1.5\n.field static c:Ljava/lang/String; = "text"',
        ".field static d:Ljava/lang/Class; = LOut;\n.field static e:F = -2.0f\n.field static f:J",
        *(
            static(f"{name}(){kind}", f"sget{get} v0, LConstants;->{name}:{kind}|return{get.replace('-byte', '')} v0")
            for name, kind, get in [
                ("a", "B", "-byte"),
                ("b", "D", "-wide"),
                ("c", STRING, "-object"),
                ("d", "Ljava/lang/Class;", "-object"),
                ("e", "F", ""),
                ("f", "J", "-wide"),
            ]
        ),
    ),
    klass(
        "Init",
        scene("read", "sget v0, LFails;->n:I|"),
        scene(
            "order",
            "const-class v0, LChild;|"
            + say("1")
            + "sget v0, LChild;->n:I|"
            + say("2")
            + new("v0", "Child")
            + new("v0", "Child")
            + say("3")
            + "sget v0, LChild;->N:I|",
        ),
        scene("twice", "".join(catching("invoke-static {}, LInit;->read()V", label=label) for label in "ab")),
    ),
]
EXCEPTIONS = [
    klass("Oops", extends=RUNTIME),
    klass(
        "Throws",
        static("inner()V", f".line 7|{new('v0', 'Oops')}.line 8|throw v0"),
        scene("middle", ".line 12|" + catching("invoke-static {}, LThrows;->inner()V", "java/lang/Error")),
        scene("outer", "nop|nop|invoke-static {}, LThrows;->middle()V|"),
        scene(
            "caught", catching(catching("invoke-static {}, LThrows;->outer()V", "Absent", "b"), "java/lang/Exception")
        ),
        method(f"public toString(){STRING}", f"{new('v0', 'Oops')}throw v0"),
        scene("through", catching(f"{new('v0', 'Throws')}invoke-static {{v0}}, {SAY}")),
    ),
]
MISSING = [
    klass("Screen", static("pure()I", "const/4 v0, 5|return v0"), extends="android/app/Activity"),
    klass("Parcel", implements=["android/os/Parcelable"]),
    klass(
        "Needs",
        static("sdk()I", "sget v0, Landroid/os/Build$VERSION;->SDK_INT:I|return v0"),
        static(
            "maybe(Z)V", "if-eqz p0, :no|.line 3|" + catching("invoke-static {}, Lx/Gone;->f()V") + ":no|return-void"
        ),
        static(
            f"name(Lx/Gone;){STRING}", f"invoke-virtual {{p0}}, Lx/Gone;->{WHO}|move-result-object v0|return-object v0"
        ),
        static("size(Lx/Gone;)J", "iget-wide v0, p0, Lx/Gone;->size:J|return-wide v0"),
        method("public static native jni(I)[B"),
        *(
            static(f"is{n}()Z", f"new-instance v0, L{own};|instance-of v0, v0, L{other};|return v0")
            for n, (own, other) in enumerate(
                [
                    ("Parcel", "android/os/Parcelable"),
                    ("Parcel", "Top"),
                    ("Screen", "java/lang/String"),
                    ("Out", "x/Gone"),
                    ("Parcel", "java/lang/Comparable"),
                    ("Screen", "x/Gone"),
                ]
            )
        ),
    ),
]
COLLECTOR = klass(
    "Link",
    f".field pad:J\n.field next:LLink;\n.field value:[{OBJECT}\n.field static last:LLink;",
    static(
        "chain(I)I",  # builds a list among garbage, and then sums it
        f":more|{new('v0', 'Link')}sget-object v1, LLink;->last:LLink;|iput-object v1, v0, LLink;->next:LLink;|"
        "sput-object v0, LLink;->last:LLink;|const/16 v1, 300|new-array v1, v1, [J|filled-new-array {p0}, [I|"
        "move-result-object v1|"
        f"filled-new-array {{v1}}, [{OBJECT}|move-result-object v1|iput-object v1, v0, LLink;->value:[{OBJECT}|"
        "add-int/lit8 p0, p0, -1|if-gtz p0, :more|const/4 v2, 0|"
        f":sum|iget-object v1, v0, LLink;->value:[{OBJECT}|aget-object v1, v1, p0|check-cast v1, [I|"
        "aget v1, v1, p0|add-int/2addr v2, v1|"
        "iget-object v0, v0, LLink;->next:LLink;|if-nez v0, :sum|return v2",
    ),
)


def assembled():
    return assemble(OUT, *DISPATCH, *INITIALISATION, *EXCEPTIONS, *MISSING, COLLECTOR)


@pytest.fixture(scope="module")
def dex():
    return assembled()


def lines(dex, *words):
    return run(dex, *words, "--gc-stress").out.splitlines()


@pytest.mark.parametrize("number", range(len(CALLS)), ids=["-".join(case[:3]) for case in CALLS])
def test_dispatch(dex, number):
    (line,) = lines(dex, f"Calls.call{number}")
    assert line.startswith(CALLS[number][3])


def test_super_means_the_nearest_superclass_or_the_named_interface(dex):
    assert lines(dex, "Bottom.supers") == ["Middle", "Left", "Bottom"]


def test_a_class_is_initialised_once_when_first_used_after_its_supertypes(dex):
    assert lines(dex, "Init.order") == ["1", "Parent", "2", "Loud", "Child", "3", "Quiet"]


def test_static_values(dex):
    assert [lines(dex, f"Constants.{name}")[0] for name in "abcdef"] == ["-2", "1.5", "text", "class Out", "-2.0", "0"]


def test_a_failed_initialiser_fails_each_later_use_even_where_it_ran_before(dex):
    assert lines(dex, "Init.twice") == [
        "java.lang.ExceptionInInitializerError",
        "java.lang.NoClassDefFoundError: Fails",
    ]
    assert (
        "Caused by: java.lang.ArithmeticException: divide by zero\n\tat Fails.<clinit>"
        in run(dex, "Init.read", status=1).err
    )


def test_an_uncaught_exception_has_its_lines_and_a_dex_pc_where_there_are_none(dex):
    assert run(dex, "Throws.outer", status=1).err == (
        'Exception in thread "main" Oops\n\tat Throws.inner(Throws.java:7)\n\tat Throws.middle(Throws.java:12)\n'
        "\tat Throws.outer(Unknown Source:2)\n"
    )


def test_exceptions_pass_other_handlers_and_natives(dex):
    assert lines(dex, "Throws.caught") == lines(dex, "Throws.through") == ["Oops"]


def test_what_is_missing_stops_the_run_past_handlers_and_only_when_needed(dex):
    assert lines(dex, "Needs.maybe", "false") == []
    assert lines(dex, "Screen.pure") == ["5"]
    stopped = run(dex, "Needs.maybe", "true", status=1)
    assert stopped.out == ""
    assert "x.Gone.f()V is in neither the app nor the core library\n\tat Needs.maybe(Needs.java:3)\n" in stopped.err
    assert "--stub 'x.Gone.f='" in stopped.err


def test_instance_of_never_guesses(dex):
    assert [lines(dex, f"Needs.is{n}")[0] for n in range(4)] == ["true", "false", "false", "false"]
    assert "depends on android.os.Parcelable" in run(dex, "Needs.is4", status=1).err
    assert "depends on android.app.Activity" in run(dex, "Needs.is5", status=1).err


@pytest.mark.parametrize(
    ("words", "stub", "value"),
    [
        (["Needs.sdk"], "android.os.Build$VERSION.SDK_INT", "34"),
        (["Needs.name", "new"], "x.Gone.who", "a=b"),
        (["Needs.size", "new"], "x.Gone.size", "-5000000000"),
        (["Needs.jni", "1"], "Needs.jni", "cafe"),
    ],
)
def test_a_stub_supplies_what_the_stop_names(dex, words, stub, value):
    assert f"--stub '{stub}=VALUE'" in run(dex, *words, status=1).err
    assert lines(dex, *words, "--stub", f"{stub}={value}") == [value]


def test_a_stub_overrides_the_app(dex):
    assert lines(dex, "Screen.pure", "--stub", "Screen.pure()=6") == ["6"]
    assert lines(dex, "Constants.a", "--stub", "Constants.a:B=7") == ["7"]
    assert lines(dex, "Init.twice", "--stub", "Fails.<clinit>=") == []
    assert "--stub Screen.pur was not used" in run(dex, "Screen.pure", "--stub", "Screen.pur=6").err
    assert '--stub Screen.pure: "x" is no int' in run(dex, "Screen.pure", "--stub", "Screen.pure=x", status=2).err


def test_the_first_dex_file_that_has_a_class_wins(dex):
    first = assemble(
        klass("Top", flags="public abstract interface", constructor=False), klass("Own", text("public who", "first"))
    )
    assert lines(archive({"classes2.dex": dex, "classes.dex": first}), "Own.who") == ["first"]
    assert lines(archive({"classes2.dex": dex, "classes.dex": first}), "Bottom.supers")[0] == "Middle"


def test_the_collector_keeps_what_is_reachable_and_frees_the_rest(dex):
    assert lines(dex, "Link.chain", 300) == [str(300 * 301 // 2)]
    assert run(dex, "Link.chain", 60000, "--max-heap", "16M").out == f"{60000 * 60001 // 2}\n"
