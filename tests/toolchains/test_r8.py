"""Programs that R8 has optimised. The JVM's run of the original classes and R8's retrace say what each stack is.

No ART is at hand, so `unstack dex run` runs the DEX files. One build stays in class files, for the JVM itself.
"""

import functools
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import dalvik
import pytest
import releases
from dexer import SHORT_LIVED_JVM, bundletool, compile_classes, java_classes
from shop import APP, copy, decode, frames_of, reports, statuses
from tools import tool, unstack, write

SOURCES = Path(__file__).with_name("java") / "com/example/shop"
MAIN = "com.example.shop.Main"
SCENARIOS = re.findall(r'case "(\w+)"', (SOURCES / "Main.java").read_text())
KEEP = f"-keep class {MAIN} {{ public static void main(java.lang.String[]); }}\n-dontwarn **\n"
LINES = "-keepattributes SourceFile,LineNumberTable\n"
RENAMED = LINES + "-renamesourcefileattribute SourceFile\n"
FLATTENED = "-repackageclasses\n-allowaccessmodification\n-overloadaggressively\n"

# Full mode is R8's default. From API 26 it drops the line tables, and a frame shows its bytecode offset instead.
BUILDS = {
    "api-21": (["--min-api", "21"], RENAMED),
    "api-24-map-id": (["--min-api", "24", "--source-file-template", "r8-map-id-%MAP_ID"], LINES),
    "api-26-offsets": (["--min-api", "26"], RENAMED),
    "api-31-flattened": (["--min-api", "31"], "-keepattributes LineNumberTable\n" + FLATTENED),
    "compat-with-names": (["--min-api", "24", "--pg-compat"], LINES + "-dontobfuscate\n"),
    "class-files": (["--classfile"], RENAMED + FLATTENED),
    "without-lines": (["--min-api", "26"], FLATTENED),
}
WITH_LINES = [name for name in BUILDS if name != "without-lines"]


class Build(NamedTuple):
    folder: Path
    mapping: Path
    stacks: dict


@functools.cache
def classes():
    """R8 outlines only code that is repeated twenty times, so that class is generated."""
    cases = "".join(f"case {n - 7}: return label{n}(value) + label{n}(which);\n" for n in range(24))
    labels = "".join(
        f'static String label{n}(Object value) {{\nreturn new StringBuilder().append("{n}: ").append(value)\n'
        '.append("!").toString();\n}\n'
        for n in range(24)
    )
    text = f"static String all(int which, Object value) {{\nswitch (which) {{\n{cases}default: return null;\n}}\n}}\n"
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder, "Labels.java"), f"package com.example.shop;\nclass Labels {{\n{text}{labels}}}\n")
        return java_classes([*sorted(SOURCES.glob("*.java")), source])


def stack_on_jvm(folder, scenario):
    command = ["java", *SHORT_LIVED_JVM, "-cp", folder, MAIN, scenario]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "\tat " in done.stderr
    return done.stderr


@functools.cache
def original(scenario):
    return stack_on_jvm(classes(), scenario)


@functools.cache
def build(name):
    flags, rules = BUILDS[name]
    out = compile_classes(classes(), "R8", ["--release", *flags], KEEP + rules)
    if "--classfile" in flags:
        stacks = {scenario: stack_on_jvm(out, scenario) for scenario in SCENARIOS}
    else:
        stacks = {s: unstack("dex", "run", out / "classes.dex", f"{MAIN}.main", s, status=1).err for s in SCENARIOS}
    return Build(out, out / "mapping.txt", stacks)


def app_calls(trace):
    """The app's frames under each exception, with those of "... 2 more" written out."""
    stacks = []
    for part in re.split(r"(?m)^Caused by: ", trace):
        calls = re.findall(r"(?m)^\tat (com\.example\.\S+)\((\w+\.java):(\d+)\)", part)
        # R8's retrace, too, leaves the count as it was printed, and all that it stands for here is main's frames.
        stacks.append(calls + stacks[-1][-2:] if re.search(r"\.\.\. \d+ more", part) else calls)
    return stacks


def thrown(trace):
    return re.findall(r'(?m)^(?:Exception in thread "main"|Caused by:) ([\w.$]+)', trace)


def assert_as_original(name, *symbols, flags=(), status="resolved"):
    arguments = [word for path in symbols for word in ("-s", path)]
    for scenario, stack in build(name).stacks.items():
        restored = unstack(*arguments, *flags, stdin=stack).out.partition("\n==>")[0]
        assert app_calls(restored) == app_calls(original(scenario)) != [[]], scenario
        assert thrown(restored) == thrown(original(scenario)), scenario
        assert statuses(f for f in decode(stack, *symbols, flags=flags) if f["in_app"]) == {status}, scenario


def gradle_folder(folder, name, version, code):
    """The APK and the mapping, where Android's Gradle plug-in leaves them."""
    entries = {
        "AndroidManifest.xml": releases.manifest(folder / "tmp", version, code),
        "classes.dex": (build(name).folder / "classes.dex").read_bytes(),
    }
    write(folder / "outputs/apk/release/app-release.apk", dalvik.archive(entries))
    copy(build(name).mapping, folder / "outputs/mapping/release/mapping.txt")
    return folder


def test_r8_did_what_the_scenarios_are_for():
    mapping, stacks = build("api-21").mapping.read_text(), build("api-21").stacks
    classes_left = re.findall(r"(?m)^(\S+) -> ", mapping)
    assert stacks["inlined"].count("\tat ") < original("inlined").count("\tat ")
    assert "outlineCallsite" in mapping and "ExternalSyntheticLambda" in mapping
    assert {"com.example.shop.Payment$Cash", "com.example.shop.Payment$Ledger"}.isdisjoint(classes_left)
    assert set(re.findall(r"\((.*):\d+\)", build("api-26-offsets").stacks["inlined"])) == {"Unknown Source"}


@pytest.mark.parametrize("name", WITH_LINES)
def test_stacks_are_those_of_the_original_classes(name):
    assert_as_original(name, build(name).mapping)


@pytest.mark.parametrize("name", WITH_LINES)
def test_retrace_prints_r8s_frames(name, tmp_path):
    stacks = dict(build(name).stacks)
    if "Unknown Source" in stacks["inlined"]:
        # With offsets for lines, R8 3.3 numbers all calls of an outline alike, and its retrace takes the first.
        ours = unstack("retrace", build(name).mapping, stdin=stacks.pop("outline")).out
        assert app_calls(ours) == app_calls(original("outline"))
    # unstack also restores the names in this message, which R8's retrace leaves alone.
    log = write(tmp_path / "log", re.sub(r"(NullPointerException): .*", r"\1", "".join(stacks.values())))
    retrace = ["java", *SHORT_LIVED_JVM, "-cp", bundletool(), "com.android.tools.r8.retrace.Retrace"]
    assert unstack("retrace", build(name).mapping, log).out == tool(*retrace, build(name).mapping, log)


def test_a_build_without_lines_gives_names_and_no_line_as_certain():
    for scenario, stack in build("without-lines").stacks.items():
        frames = [frame for frame in decode(stack, build("without-lines").mapping) if frame["in_app"]]
        wanted = [call[0] for call in app_calls(original(scenario))[0]]
        assert [source["function"] for frame in frames for source in frame["source"]][: len(wanted)] == wanted, scenario
        assert not any(frame["status"] == "resolved" and frame["source"] for frame in frames), scenario


@pytest.mark.parametrize("name", [name for name in WITH_LINES if name != "class-files"])
def test_through_a_project(name, tmp_path):
    """A stack with the source's own names could also be a debug build's, to which the mapping does not apply."""
    project = gradle_folder(tmp_path / "app/build", name, "2.1", 21).parents[1]
    assert_as_original(name, project, status="approximate" if name == "compat-with-names" else "resolved")


def test_through_a_store(tmp_path):
    versions = {"api-21": "2.1", "api-24-map-id": "2.2", "api-26-offsets": "2.3", "api-31-flattened": "2.4"}
    for code, (name, version) in enumerate(versions.items(), 21):
        releases.add(gradle_folder(tmp_path / version, name, version, code))
    for name, version in versions.items():
        assert_as_original(name, "store", flags=["--release", version])
    assert_as_original("api-24-map-id", "store")


def test_a_map_id_confirms_its_mapping_and_refuses_another():
    stack = build("api-24-map-id").stacks["inlined"]
    assert all(frame["verified"] for frame in decode(stack, build("api-24-map-id").mapping))
    assert statuses(decode(stack, build("api-21").mapping)) == {"mismatch"}


def test_two_builds_without_ids_give_no_wrong_line_as_certain():
    mappings = build("api-21").mapping, build("api-26-offsets").mapping
    for scenario, stack in build("api-21").stacks.items():
        for frame, right in zip(decode(stack, *mappings), decode(stack, mappings[0]), strict=True):
            assert frame["status"] == "ambiguous" or frame["source"] == right["source"], scenario


@pytest.mark.parametrize("scenario", ["inlined", "lambda", "merged", "sibling", "default", "recursion"])
def test_a_tombstones_dex_frames(scenario, tmp_path):
    """A tombstone counts the same offsets in bytes."""
    calls = re.findall(r"at (\S+)\(Unknown Source:(\d+)\)", build("api-26-offsets").stacks[scenario])
    log = "".join(
        f"#{n:02} pc 0000000000001000  {APP}/oat/arm64/base.vdex ({method}+{int(pc) * 2})\n"
        for n, (method, pc) in enumerate(calls)
    )
    (report,) = reports(log, gradle_folder(tmp_path / "build", "api-26-offsets", "2.1", 21))
    sources = [source for frame in frames_of(report) for source in frame["source"]]
    assert [[(s["function"], s["file"], str(s["line"])) for s in sources]] == app_calls(original(scenario))
