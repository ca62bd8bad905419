"""Calls every method in the library's own tables with seeded edge values, here and on the JVM."""

import functools
import math
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from dalvik import archive, assemble
from dexer import CACHE, SHORT_LIVED_JVM, java_classes, java_to_dex
from tools import ROOT, UNSTACK, tool, write

HERE = Path(__file__).parent
SOURCES = sorted((HERE / "sweep").glob("*.java"))
TRIALS = int(os.environ.get("TRIALS", 40))
FLAGS = os.environ.get("RUN_FLAGS", "").split()
BOXES = {
    "Z": "Boolean",
    "B": "Byte",
    "S": "Short",
    "C": "Character",
    "I": "Integer",
    "J": "Long",
    "F": "Float",
    "D": "Double",
}

# The interface through which each of the library's private classes is called. The first match counts.
PRIVATE = {
    r"\$(ListItr|ProjectedIterator)": "ListIterator",
    r"\$.*Iterator": "Iterator",
    r"\$.*List": "List",
    r"TreeMap\$KeySet": "NavigableSet",
    r"\$.*Set": "Set",
    r"\$.*Map": "Map",
    r"\$(Values|.*Collection)": "Collection",
    r"\$.*Comparator": "Comparator",
}
INTERFACES = r".*\.(function\.\w+|Iterable|(List)?Iterator|Collection|List|(Navigable)?Set|Map(\$Entry)?|Comparator)"
NOT_SWEPT = [
    r"^(android|kotlin)\.",  # not on the JVM; tests/e2e/test_vm_library.py has them
    r"<clinit>| \$|Closure",  # the library's own
    r"(Abstract\w+|Number|Enum|io\.OutputStream) <init>|(Object|ConcurrentHashMap) clone",  # not public
    r" (removeRange|initialValue|removeEldestEntry)|Random next\(",  # nor these
    r"PrintStream|printStackTrace\(\)|System exit",  # the sweep itself prints
    r"MessageDigest getInstance",  # each swept digest is made by it; no text of the sweep names one
    r"getProperty",  # Android has its own answers
    r"identityHashCode|Object (<init>|hashCode)|Thread getStackTrace|Random <init>\(\)",  # differs between runs
    r"(Set|Map) of\((\[|(L[\w/]+;){2,}\)Ljava/util/Set|(L[\w/]+;){4,})",  # its order does
]
INEXACT = r"Math (a?(sin|cos|tan)[h2]?|exp|expm1|log|log10|log1p|cbrt|pow|hypot)\("


@dataclass(frozen=True)
class Method:
    declarer: str
    is_static: bool
    signature: str

    def __str__(self) -> str:
        return f"{self.declarer} {self.signature}"

    @property
    def owner(self) -> str:
        return next(
            (f"java.util.{via}" for name, via in PRIVATE.items() if re.search(name, self.declarer)), self.declarer
        )

    @property
    def parameters(self) -> list[str]:
        return re.findall(r"\[*(?:L[^;]+;|\w)", self.signature.split("(")[1].split(")")[0])

    @property
    def is_constructor(self) -> bool:
        return self.signature.startswith("<init>")

    def request(self, number: int) -> str:
        receiver = "-" if self.is_static or self.is_constructor else self.declarer.rpartition(".")[2]
        types = [re.sub(r"L.*/|;", "", type) for type in self.parameters]
        if re.match(r"arraycopy|getLength", self.signature):
            types = [type.replace("Object", "Anything") for type in types]
        if self.signature.startswith("nCopies"):
            types[0] = "Count"
        return " ".join([str(number), self.owner, self.signature, receiver, *types])


@functools.cache
def methods() -> list[Method]:
    CACHE.mkdir(parents=True, exist_ok=True)
    sources = [HERE / "list_methods.c", *(ROOT / "src/vm/library").glob("*.c")]
    flags = [f"-I{ROOT}/src", f"-I{ROOT}/include", "-static", "-Wl,--unresolved-symbols=ignore-all"]
    tool("cc", *flags, *sources, "-o", CACHE / "list-methods")
    rows = [line.split() for line in tool(CACHE / "list-methods").splitlines()]
    every = [Method(declarer, kind == "static", signature) for declarer, kind, signature in rows]
    return [method for method in every if not re.search("|".join(NOT_SWEPT), str(method))]


def unboxing(type: str, index: int, register: int) -> list[str]:
    code = [f"const/16 v0, {index}", "aget-object v0, v30, v0"]
    if type not in BOXES:
        return [*code, f"check-cast v0, {type}", f"move-object/from16 v{register}, v0"]
    box, primitive = f"Ljava/lang/{BOXES[type]};", {"C": "char", "I": "int"}.get(type, BOXES[type].lower())
    move = "move-result-wide" if type in "JD" else "move-result"
    return [
        *code,
        f"check-cast v0, {box}",
        f"invoke-virtual {{v0}}, {box}->{primitive}Value(){type}",
        f"{move} v{register}",
    ]


def calling(method: Method) -> list[str]:
    """Smali that calls the method on v29 with the arguments in the array v30, and returns the boxed result."""
    owner, result = f"L{method.owner.replace('.', '/')};", method.signature.split(")")[1]
    if method.is_static:
        code, kind = [], "static"
    elif method.is_constructor:
        code, kind = [f"new-instance v2, {owner}"], "direct"
    else:
        code = ["move-object/from16 v2, v29", f"check-cast v2, {owner}"]
        kind = "interface" if re.fullmatch(INTERFACES, method.owner) else "virtual"
    end = 2 if method.is_static else 3
    for index, type in enumerate(method.parameters):
        code += unboxing(type, index, end)
        end += 2 if type in ("J", "D") else 1
    code.append(f"invoke-{kind}/range {{{f'v2 .. v{end - 1}' if end > 2 else ''}}}, {owner}->{method.signature}")
    if result == "V":
        return [*code, "move-object v0, v2" if method.is_constructor else "const/4 v0, 0", "return-object v0"]
    if result in BOXES:
        box, is_wide = f"Ljava/lang/{BOXES[result]};", result in "JD"
        code += ["move-result-wide v0" if is_wide else "move-result v0"]
        code += [f"invoke-static/range {{v0 .. v{int(is_wide)}}}, {box}->valueOf({result}){box}"]
    return [*code, "move-result-object v0", "return-object v0"]


@functools.cache
def app() -> Path:
    """The sweep, behind a first DEX file whose Invoker hides the reflective one."""
    labels = [f":m{number}" for number in range(len(methods()))]
    text, anything = "Ljava/lang/String;", "Ljava/lang/Object;"
    lines = [
        ".class public LInvoker;",
        f".super {anything}",
        f".method public static call(I{text}{text}{anything}[{anything}){anything}",
        ".registers 31",
        "packed-switch v26, :table",
        *(line for label, method in zip(labels, methods(), strict=True) for line in [label, *calling(method)]),
        *[":table", ".packed-switch 0", *labels, ".end packed-switch", ".end method"],
    ]
    files = {"classes.dex": assemble("\n".join(lines)), "classes2.dex": java_to_dex(SOURCES, "release-31").read_bytes()}
    return write(CACHE / "sweep.apk", archive(files, stored=True))


@functools.cache
def on_the_jvm() -> list[str]:
    requests = [method.request(number) for number, method in enumerate(methods())]
    java = ["java", *SHORT_LIVED_JVM, "-Xmx256m", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]
    return tool(*java, "-cp", java_classes(SOURCES), "Sweep", 0, TRIALS - 1, *requests).split("\n")


def here(requests: list[str]) -> list[str | None]:
    """A line for each trial of each request. One that the library refuses is None, and a new run goes on after it."""
    lines: list[str | None] = []
    while len(lines) < TRIALS * len(requests):
        at, trial = divmod(len(lines), TRIALS)
        words = [str(trial), str(TRIALS - 1), *requests[at:]]
        done = subprocess.run(
            [UNSTACK, "dex", "run", app(), "Sweep.main", *FLAGS, *words], capture_output=True, timeout=600
        )
        lines += done.stdout.decode().split("\n")[:-1]
        if done.returncode:
            assert b"unsupported: " in done.stderr, (requests[len(lines) // TRIALS], done.stderr.decode())
            lines.append(None)
    return lines


def has_two_faults(method: Method, ours: str, theirs: str) -> bool:
    """Java does not say which of several bad arguments a method notices first."""
    arguments = theirs.split(" | ")[1:-1]
    throwers = [line.split(" | ")[0] for line in (ours, theirs) if line.startswith("throws ")]
    if "[null]" in arguments and "throws java.lang.NullPointerException" in throwers:
        return len(arguments) > 1
    return len(throwers) == 2 and bool(re.search(r"copyOfRange|String <init>\(\[BII", str(method)))


def agree(method: Method, ours: str, theirs: str) -> bool:
    if has_two_faults(method, ours, theirs):
        return True
    if "printf" in method.signature and ours.startswith("throws "):  # the JVM prints what comes before the fault
        return ours.split(" | ")[0] == theirs.split(" | ")[0]
    ours = re.sub(r"(Unknown Source|Native Method):\d+", r"\1", ours)  # as Android prints it
    ours = ours.replace("9.9E-324", "1.0E-323")  # Java 17 does not pick the nearer of the two
    if ours == theirs or not re.search(INEXACT, str(method)):
        return ours == theirs
    return math.isclose(*(float(line[1 : line.index("]")]) for line in (ours, theirs)), rel_tol=1e-15)


@pytest.mark.parametrize("declarer", sorted({method.declarer for method in methods()}))
def test_methods_agree_with_the_jvm(declarer: str) -> None:
    faults = []
    own = {number: method for number, method in enumerate(methods()) if method.declarer == declarer}
    lines = here([method.request(number) for number, method in own.items()])
    for at, (number, method) in enumerate(own.items()):
        pairs = zip(lines[at * TRIALS :][:TRIALS], on_the_jvm()[number * TRIALS : (number + 1) * TRIALS], strict=True)
        compared = [(ours, theirs) for ours, theirs in pairs if ours is not None]
        wrong = [f"{method}\n  here {a}\n  JVM  {b}" for a, b in compared if not agree(method, a, b)]
        faults += wrong[:1] if compared else [f"{method} was refused every time"]
    assert not faults, "\n".join(faults)
