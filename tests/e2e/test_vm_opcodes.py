"""Every opcode of `unstack dex run`, on edge values, against a model of Java's arithmetic."""

import itertools
import math
import operator
import re
import struct

import pytest
from dalvik import assemble
from machine import OBJECT, OUT, STRING, catching, klass, new, run, static
from tools import ROOT

KINDS = {"int": "I", "long": "J", "float": "F", "double": "D", "byte": "I", "char": "I", "short": "I"}
BITS = {"int": 32, "long": 64, "byte": 8, "short": 16}
NAN, INF = math.nan, math.inf


def wrap(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def single(value):
    if isinstance(value, int):  # rounded once, and not by way of a double
        unit = 2 ** max(0, abs(value).bit_length() - 24)
        whole, rest = divmod(value, unit)
        return float((whole + (2 * rest + whole % 2 > unit)) * unit)
    try:
        return struct.unpack("f", struct.pack("f", value))[0]
    except OverflowError:
        return math.copysign(INF, value)


REALS = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    0.1,
    2.5,
    -7.0,
    2.0**31,
    -(2.0**31) - 1,
    2.0**63,
    -(2.0**63),
    1e-45,
    3e38,
    INF,
    -INF,
    NAN,
]
INTS = [0, 1, -1, 2, -7, 31, 32, 33, 63, 64, 128, 0xFFFF, 0x8000, 2**24 + 1, 2**31 - 1, -(2**31)]
EDGES = {
    "I": INTS,
    "J": [*INTS, 2**32, 2**53 + 1, 2**62 + 2**38 + 1, 2**63 - 1, -(2**63)],
    "F": [single(value) for value in REALS],
    "D": [*REALS, 5e-324, 1.7e308, 2.0**31 - 0.5],
}


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def real_quotient(a, b):
    if b != 0:
        return a / b
    return NAN if a == 0 or math.isnan(a) else math.copysign(INF, a) * math.copysign(1, b)


COMMON = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
REAL = COMMON | {"div": real_quotient, "rem": lambda a, b: NAN if b == 0 or math.isinf(a) else math.fmod(a, b)}


def whole_operations(bits):
    return COMMON | {
        "div": quotient,
        "rem": lambda a, b: a - quotient(a, b) * b,
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "shl": lambda a, b: a << b % bits,
        "shr": lambda a, b: a >> b % bits,
        "ushr": lambda a, b: a % 2**bits >> b % bits,
    }


def convert(value, to):
    if to in ("float", "double"):
        return single(value) if to == "float" else float(value)
    if isinstance(value, float):
        most = 2 ** (BITS[to] - 1)
        return 0 if math.isnan(value) else int(max(-most, min(most - 1, value)))
    return value % 2**16 if to == "char" else wrap(value, BITS[to])


def compare(unordered):
    return lambda a, b: unordered if math.isnan(a) or math.isnan(b) else (a > b) - (a < b)


def binary_cases():
    for name in ("int", "long", "float", "double"):
        kind = KINDS[name]
        for verb, model in (whole_operations(BITS[name]) if name in BITS else REAL).items():
            kinds = kind + ("I" if "sh" in verb else kind) + kind

            def typed(a, b, model=model, name=name):
                return convert(model(a, b), name)

            yield f"{verb}-{name} v4, v0, v2", kinds, typed
            yield f"{verb}-{name}/2addr v0, v2|move{'-wide' * (kind in 'JD')} v4, v0", kinds, typed


def literal_cases():
    operations = whole_operations(32) | {"rsub": lambda a, b: b - a}
    del operations["sub"]
    for (verb, model), bits in itertools.product(operations.items(), (8, 16)):
        if bits == 8 or "sh" not in verb:
            name = "rsub-int" if (verb, bits) == ("rsub", 16) else f"{verb}-int/lit{bits}"
            for literal in (-1, 33, -(2 ** (bits - 1))):
                yield f"{name} v4, v0, {literal}", "III", lambda a, _, f=model, n=literal: wrap(f(a, n), 32)


def unary_cases():
    numbers = ("int", "long", "float", "double")
    for source, to in [*itertools.permutations(numbers, 2), ("int", "byte"), ("int", "char"), ("int", "short")]:
        yield f"{source}-to-{to} v4, v0", f"{KINDS[source]}I{KINDS[to]}", lambda a, _, to=to: convert(a, to)
    for name in numbers:
        kinds = f"{KINDS[name]}I{KINDS[name]}"
        yield f"neg-{name} v4, v0", kinds, lambda a, _, name=name: convert(-a, name)
        if name in BITS:
            yield f"not-{name} v4, v0", kinds, lambda a, _: ~a


def comparison_cases():
    yield "cmp-long v4, v0, v2", "JJI", compare(0)
    for name, (bias, unordered) in itertools.product(("float", "double"), (("l", -1), ("g", 1))):
        yield f"cmp{bias}-{name} v4, v0, v2", KINDS[name] * 2 + "I", compare(unordered)
    for test in ("eq", "ne", "lt", "ge", "gt", "le"):
        model = getattr(operator, test)
        yield f"const/4 v4, 1|if-{test} v0, v2, :yes|const/4 v4, 0|:yes", "III", model
        yield f"const/4 v4, 1|if-{test}z v0, :yes|const/4 v4, 0|:yes", "III", lambda a, _, f=model: f(a, 0)


def switch_cases():
    arms = "const/4 v4, 0|goto :out|:one|const/4 v4, 1|goto/16 :out|:two|const/4 v4, 2|goto/32 :out|:table|"
    for first in (-1, 2**31 - 2, -(2**31)):
        table = f".packed-switch {first}|:one|:two|.end packed-switch|:out"
        yield f"packed-switch v0, :table|{arms}{table}", "III", lambda a, _, n=first: {n: 1, n + 1: 2}.get(a, 0)
    keys = {-(2**31): 1, -1: 2, 32: 1, 64: 2, 2**31 - 1: 1}
    table = "".join(f"{key} -> :{'one' if arm == 1 else 'two'}|" for key, arm in keys.items())
    yield (
        f"sparse-switch v0, :table|{arms}.sparse-switch|{table}.end sparse-switch|:out",
        "III",
        lambda a, _: keys.get(a, 0),
    )


# Code that makes v4 from v0 and v2, the kinds of those three, and the model.
CASES = [*binary_cases(), *literal_cases(), *unary_cases(), *comparison_cases(), *switch_cases()]


def over_arrays(number, code, kinds):
    first, second, result = ("-wide" * (kind in "JD") for kind in kinds)
    return static(
        f"case{number}([{kinds[0]}[{kinds[1]})[{kinds[2]}",
        f"array-length v6, p0|new-array v7, v6, [{kinds[2]}|:loop|add-int/lit8 v6, v6, -1|if-ltz v6, :done|"
        f"aget{first} v0, p0, v6|aget{second} v2, p1, v6|{code}|aput{result} v4, v7, v6|goto :loop|:done|"
        "return-object v7",
    )


CONSTANTS = {
    "const/4 v0, -8": -8,
    "const/16 v0, -32768": -32768,
    "const v0, -0x12345678": -0x12345678,
    "const/high16 v0, -0x80000000": -(2**31),
    "const-wide/16 v0, -2": -2,
    "const-wide/32 v0, -0x80000000": -(2**31),
    "const-wide v0, 0x123456789abcdef0L": 0x123456789ABCDEF0,
    "const-wide/high16 v0, -0x8000000000000000L": -(2**63),
}
STORED = {  # a suffix's type, and values
    "": ("I", ["-2147483648"]),
    "-wide": ("J", ["-9223372036854775807", "4294967296"]),
    "-object": (STRING, ["text", "null"]),
    "-boolean": ("Z", ["true", "false"]),
    "-byte": ("B", ["-128"]),
    "-char": ("C", ["\uffee"]),
    "-short": ("S", ["-32768"]),
}


def round_trip(suffix, kind):
    """Passes a value through each kind of move, a field, a static field and an array."""
    move = suffix if suffix in ("-wide", "-object") else ""
    return (
        f".field f{suffix[1:]}:{kind}\n.field static s{suffix[1:]}:{kind}\n"
        + static(
            f"store{suffix[1:]}({kind}){kind}",
            f"move{move}/16 v290, p0|move{move}/from16 v1, v290|move{move} v0, v1|nop|{new('v4', 'Ops')}"
            f"iput{suffix} v0, v4, LOps;->f{suffix[1:]}:{kind}|iget{suffix} v2, v4, LOps;->f{suffix[1:]}:{kind}|"
            f"sput{suffix} v2, LOps;->s{suffix[1:]}:{kind}|sget{suffix} v6, LOps;->s{suffix[1:]}:{kind}|"
            f"const/4 v5, 2|new-array v4, v5, [{kind}|const/4 v5, 1|aput{suffix} v6, v4, v5|aget{suffix} v8, v4, v5|"
            f"invoke-static/range {{v8 .. v{8 + (kind == 'J')}}}, LOps;->same({kind}){kind}|move-result{move} v10|"
            f"return{move} v10",
            registers=300,
        )
        + static(f"same({kind}){kind}", f"return{move} p0")
    )


def filled(kind, width, values):
    data = f":data|.array-data {width}|{values}|.end array-data"
    return static(
        f"fill{kind}(I)[{kind}", f"new-array v0, p0, [{kind}|fill-array-data v0, :data|return-object v0|{data}"
    )


NULL, ARRAY = "const/4 v0, 0|", "const/4 v0, 2|new-array v1, v0, [I|"
NPE = "NullPointerException: Attempt to "
FAULTS = {
    **{
        f"{NULL}{verb}-int{form}": "ArithmeticException: divide by zero"
        for verb in ("div", "rem")
        for form in (" v0, v0, v0", "/2addr v0, v0", "/lit8 v0, v0, 0", "/lit16 v0, v0, 0")
    },
    **{f"const-wide/16 v0, 0|{verb}-long v0, v0, v0": "ArithmeticException: divide by zero" for verb in ("div", "rem")},
    f"{ARRAY}aget v0, v1, v0": "ArrayIndexOutOfBoundsException: length=2; index=2",
    f"{ARRAY}const/4 v0, -1|aput v0, v1, v0": "ArrayIndexOutOfBoundsException: length=2; index=-1",
    "const/4 v0, -3|new-array v0, v0, [J": "NegativeArraySizeException: -3",
    f"{NULL}aget v0, v0, v0": NPE + "read from null array",
    f"{NULL}aput v0, v0, v0": NPE + "write to null array",
    f"{NULL}array-length v0, v0": NPE + "get length of null array",
    f"{NULL}iget v0, v0, LOps;->f:I": NPE + "read from field 'int Ops.f' on a null object reference",
    f"{NULL}iput v0, v0, LOps;->f:I": NPE + "write to field 'int Ops.f' on a null object reference",
    f"{NULL}invoke-virtual {{v0, v0, v0}}, LAbsent;->f([I{STRING})J": NPE
    + "invoke virtual method 'long Absent.f(int[], java.lang.String)' on a null object reference",
    f"{NULL}monitor-enter v0": NPE + "do a synchronize operation on a null object",
    f"{NULL}throw v0": "NullPointerException: throw with null exception",
    f"{ARRAY}monitor-enter v1|monitor-exit v1|monitor-exit v1": (
        "IllegalMonitorStateException: unlock of unowned monitor on a [I"
    ),
    f"{ARRAY}check-cast v1, {OBJECT}|check-cast v1, [{OBJECT}": (
        "ClassCastException: int[] cannot be cast to java.lang.Object[]"
    ),
    f"{ARRAY}new-array v2, v0, [{STRING}|{NULL}aput-object v1, v2, v0": (
        "ArrayStoreException: int[] cannot be stored in an array of type java.lang.String[]"
    ),
    "new-instance v0, Ljava/lang/Class;": "InstantiationError: java.lang.Class",
    "sget v0, LOps;->f:I": "IncompatibleClassChangeError: Ops.f is not static",
}
HANDLE = "invoke-static@LOps;->same(I)I"
CALL_SITE = 'call_site_0("run", ()V)@LOps;->same(I)I'
INVOKE = f"Ljava/lang/invoke/MethodHandle;->invoke([{OBJECT}){OBJECT}, ()V"
REFUSED = [
    f"invoke-polymorphic {{v0}}, {INVOKE}",
    f"invoke-polymorphic/range {{v0 .. v0}}, {INVOKE}",
    f"invoke-custom {{}}, {CALL_SITE}",
    f"invoke-custom/range {{}}, {CALL_SITE}",
    f"const-method-handle v0, {HANDLE}",
    "const-method-type v0, ()V",
]
SOURCE = OUT + klass(
    "Ops",
    *(over_arrays(number, code, kinds) for number, (code, kinds, _) in enumerate(CASES)),
    *(
        static(f"constant{n}(){'J' if 'wide' in code else 'I'}", f"{code}|return{'-wide' * ('wide' in code)} v0")
        for n, code in enumerate(CONSTANTS)
    ),
    *(round_trip(suffix, kind) for suffix, (kind, _) in STORED.items()),
    filled("B", 1, "1t -1t 3t"),
    filled("S", 2, "1s -1s 3s"),
    filled("I", 4, "1 -1 3"),
    filled("J", 8, "1L -1L 3L"),
    *(static(f"fault{n}()V", catching(code) + "return-void") for n, code in enumerate(FAULTS)),
    *(static(f"refused{n}(Z)V", f"if-eqz p0, :skip|{code}|:skip|return-void") for n, code in enumerate(REFUSED)),
    static(
        f"objects()[{OBJECT}",
        f'const-string v0, "\\u0000\\ud83d\\ude00"|const-string/jumbo v1, "\\u0000\\ud83d\\ude00"|if-ne v0, v1, :apart|'
        f"const-class v1, [[I|instance-of v2, v0, Ljava/lang/CharSequence;|instance-of v3, v1, {STRING}|"
        f"filled-new-array {{v2, v3}}, [I|move-result-object v2|filled-new-array/range {{v0 .. v2}}, [{OBJECT}|"
        "move-result-object v0|:apart|return-object v0",
    ),
)


@pytest.fixture(scope="module")
def dex():
    return assemble(SOURCE)


def spelt(values):
    return "[" + ",".join(str(value).replace("inf", "Infinity").replace("nan", "NaN") for value in values) + "]"


def test_arithmetic_comparisons_and_switches(dex):
    for number, (code, kinds, model) in enumerate(CASES):
        divides = kinds[1] in "IJ" and code.startswith(("div", "rem"))
        pairs = [(a, b) for a in EDGES[kinds[0]] for b in EDGES[kinds[1]] if b or not divides]
        printed = run(dex, f"Ops.case{number}", *map(spelt, zip(*pairs, strict=True))).out.strip("[]\n").split(", ")
        read = {"F": lambda word: single(float(word)), "D": float}.get(kinds[2], int)
        for pair, word in zip(pairs, printed, strict=True):
            expected = model(*pair)
            assert repr(read(word)) == repr(expected if kinds[2] in "FD" else int(expected)), (code, pair)


def test_constants(dex):
    assert [int(run(dex, f"Ops.constant{n}").out) for n in range(len(CONSTANTS))] == list(CONSTANTS.values())


@pytest.mark.parametrize("suffix", STORED)
def test_moves_fields_and_arrays_keep_a_value(dex, suffix):
    for value in STORED[suffix][1]:
        assert run(dex, f"Ops.store{suffix[1:]}", value, "--gc-stress").out == value + "\n"


def test_array_data(dex):
    assert [run(dex, f"Ops.fill{kind}", 4).out for kind in "BSIJ"] == ["01ff0300\n", *["[1, -1, 3, 0]\n"] * 3]
    assert "ArrayIndexOutOfBoundsException: length=2" in run(dex, "Ops.fillJ", 2, status=1).err


def test_object_constants_and_filled_arrays(dex):
    assert run(dex, "Ops.objects", "--gc-stress").out == "[\0\U0001f600, class [[I, [1, 0]]\n"


def test_faults_throw_with_androids_messages(dex):
    for number, (code, thrown) in enumerate(FAULTS.items()):
        assert run(dex, f"Ops.fault{number}", "--gc-stress").out == f"java.lang.{thrown}\n", code


def test_method_handles_are_refused_by_name_when_they_run(dex):
    for number, code in enumerate(REFUSED):
        run(dex, f"Ops.refused{number}", "false")
        assert f"the instruction {code.split()[0]}\n" in run(dex, f"Ops.refused{number}", "true", status=1).err


def test_no_opcode_is_left_out():
    """The other invokes are in test_vm_classes.py."""
    names = set(re.findall(r'\[0x\w\w\] = \{"([^"]+)"', (ROOT / "src/formats/dex/opcodes.c").read_text()))
    assert len(names) == 224
    assert {name for name in names - set(SOURCE.split()) if not name.startswith("invoke-")} == set()
