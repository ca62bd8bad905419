"""Writes smali for the tests of `unstack dex run`, and runs it."""

from pathlib import Path

from tools import unstack, write

OBJECT, STRING = "Ljava/lang/Object;", "Ljava/lang/String;"
SAY = f"LOut;->say({OBJECT})V"


def method(head, body="", registers=8):
    """`|` separates instructions. One with no body is abstract or native."""
    code = f".locals {registers}\n" + body.replace("|", "\n") if body else ""
    return f".method {head}\n{code}\n.end method\n"


def static(signature, body, registers=8):
    return method(f"public static {signature}", body, registers)


def klass(name, *members, extends="java/lang/Object", implements=(), flags="public", constructor=True):
    head = f'.class {flags} L{name};\n.super L{extends};\n.source "{name.rpartition("/")[2]}.java"\n'
    head += "".join(f".implements L{other};\n" for other in implements)
    if constructor:
        head += method("public constructor <init>()V", f"invoke-direct {{p0}}, L{extends};-><init>()V|return-void")
    return head + "\n".join(members) + "\n"


def interface(name, *members, implements=()):
    return klass(name, *members, implements=implements, flags="public abstract interface", constructor=False)


def new(register, name):
    return f"new-instance {register}, L{name};|invoke-direct {{{register}}}, L{name};-><init>()V|"


def say(text):
    """Prints a line, using v7."""
    return f'const-string v7, "{text}"|invoke-static {{v7}}, {SAY}|'


def text(head, words):
    """A method that returns a constant string."""
    return method(f"{head}(){STRING}", f'const-string v0, "{words}"|return-object v0')


def catching(body, caught="java/lang/Throwable", label="a"):
    """Runs the body, and prints what it throws."""
    return (
        f":try_{label}|{body}|:end_{label}|.catch L{caught}; {{:try_{label} .. :end_{label}}} :catch_{label}|"
        f"goto :after_{label}|:catch_{label}|move-exception v7|invoke-static {{v7}}, {SAY}|:after_{label}|"
    )


OUT = klass(
    "Out",
    static(
        f"say({OBJECT})V",
        "sget-object v0, Ljava/lang/System;->out:Ljava/io/PrintStream;|"
        f"invoke-virtual {{v0, p0}}, Ljava/io/PrintStream;->println({OBJECT})V|return-void",
    ),
)


def run(app, *words, status=0):
    """`app` is the bytes of a DEX file or an APK."""
    return unstack("dex", "run", write(Path("app"), app), *words, status=status)
