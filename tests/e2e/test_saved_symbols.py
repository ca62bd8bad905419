"""Mappings, maps and name caches as people save and paste them, and in odd surroundings."""

import html
import json
import os
import subprocess
from pathlib import Path

import dalvik
import pytest
from maps import source_map
from releases import ARK_FRAME, ARK_KEY, ARK_SOURCE, JAVA_FRAME, add, listed, mapping_text, prune, snapshot
from tools import UNSTACK, unstack, write

MAPPING = mapping_text("Cart")
FILES = {
    "mapping.txt": MAPPING,
    "sourceMaps.map": json.dumps({ARK_KEY: source_map(ARK_SOURCE, {2: [(5, 11, 3)]})}, indent=2),
    "nameCache.json": json.dumps({ARK_SOURCE: {"MemberMethodCache": {"refund:1:99": "p1"}}}, indent=2),
    "app.js.map": json.dumps(source_map("cart.ts", {1: [(1, 7, 3)]}), indent=2),
}
LOG = f"java.lang.Error\n{JAVA_FRAME}\nStacktrace:\n{ARK_FRAME}\nError: no\n    at f (app.js:1:1)\n"
ANSWERS = ["shop.Cart.pay(Cart.java:12)", f"refund ({ARK_SOURCE}:11:3)", "f (cart.ts:7:3)"]
STORE = Path("store")


def saved(change=lambda text: text, folder="商店 symbols"):
    for name, text in FILES.items():
        write(Path(folder, name), change(text))
    return Path(folder)


def assert_decodes(symbols):
    done = unstack("-s", symbols, stdin=LOG)
    assert [answer for answer in ANSWERS if answer in done.out] == ANSWERS
    return done


# Saving and pasting


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: "\n" + text.replace("  ", "\t").replace("\n", " \t\n\n") + "\n ",
    ],
    ids=["Notepad", "PowerShell", "blanks"],
)
def test_saving_changes_no_answer(change):
    assert assert_decodes(saved(change)).err == ""
    add(saved(change))
    assert assert_decodes(STORE).err == ""


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda text: text.replace(" ", "\xa0"), "a no-break space"),
        (lambda text: text.replace("  ", "\xa0 "), "a no-break space"),
        (lambda text: text.replace("\n", "\xa0\n"), "a no-break space"),
        (lambda text: f"```\n{text}\n```\n", "a code fence"),
        (lambda text: "> " + text.replace("\n", "\n> "), 'a ">" that marks a quotation'),
        (html.escape, "an HTML entity"),
    ],
)
@pytest.mark.parametrize("name", FILES)
def test_pasting_is_named(change, cause, name):
    folder = saved()
    write(folder / name, change(FILES[name]))
    done = unstack("-s", folder, stdin=LOG)
    assert f"{folder / name}: " in done.err and f"it has {cause}, as text pasted" in done.err
    assert sum(answer in done.out for answer in ANSWERS) == 2


def test_a_pasted_mapping_gives_retrace_no_wrong_line():
    for text, line in [(MAPPING.replace("    ", "\xa0" * 4), 2), ("> " + MAPPING, 1)]:
        done = unstack("retrace", write(Path("m"), text), stdin=JAVA_FRAME, status=1)
        assert f"m: line {line}: it has a" in done.err and done.out in ("", JAVA_FRAME)
    assert "m: line 1: it has a" in unstack("-s", "m", stdin=JAVA_FRAME).err


def test_a_fence_may_share_the_lines_of_a_stack():
    done = unstack("retrace", write(Path("m"), MAPPING), stdin="```at a.b.c(:2)```\n")
    assert done.out == f"```at {ANSWERS[0]}```\n"


def test_a_shipped_name_may_hold_any_character():
    done = unstack("retrace", write(Path("m"), MAPPING.replace("a.b", "a.“")), stdin="at a.“.c(:2)\n")
    assert done.out == f"at {ANSWERS[0]}\n"


@pytest.mark.parametrize(
    "old, new, cause",
    [("{\n", "{ // edited\n", "no comment"), ("\n}", ",\n}", "no comma after"), ('"', "“", "a curly quote")],
)
@pytest.mark.parametrize("name", ["sourceMaps.map", "app.js.map"])
def test_edits_that_json_forbids_are_named(old, new, cause, name):
    assert cause in unstack("-s", write(Path("maps", name), FILES[name].replace(old, new)).parent, stdin=LOG).err


def test_line_ends_are_named():
    folder = saved(lambda text: text.replace("\n", "\r"))
    assert "mapping.txt: line 1 holds a carriage return" in unstack("-s", folder, stdin=LOG).err
    hashed = write(Path("m"), f"# pg_map_hash: SHA-256 00\n{MAPPING}".replace("\n", "\r\n"))
    assert "has CRLF line ends" in unstack("retrace", "--verify-mapping-file-hash", hashed, status=1).err


# Surroundings


def litter(folder):
    """What no search may wait on, or go round in."""
    folder.mkdir(parents=True)
    for name in [*FILES, "app.apk", "unstack-store", "release.json"]:
        os.mkfifo(folder / name)
    (folder / "my-mapping.txt").symlink_to("/dev/zero")
    (folder / "self.so").symlink_to("self.so")
    (folder / "up").symlink_to("..")


def test_pipes_devices_and_loops_in_a_project():
    folder = saved()
    litter(folder / "odd")
    (folder / "folders/mapping.txt").mkdir(parents=True)
    assert assert_decodes(folder).err == ""
    add(folder)
    assert len(listed()[0]["files"]) == len(FILES)


@pytest.mark.parametrize("name", ["mapping.txt", "release.json"])
@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/null")], ids=["pipe", "device"])
def test_a_pipe_or_a_device_in_a_store(name, make):
    add(saved())
    (path,) = STORE.rglob(name)
    path.unlink()
    make(path)
    assert f"{path}: not a regular file" in unstack("-s", STORE, stdin=LOG).err
    if name == "mapping.txt":
        assert f"{path}: not a regular file" in add(saved(), status=1).err
    else:
        add(saved())
        assert_decodes(STORE)


def test_a_pipe_as_an_index_and_litter_in_a_release():
    add(saved())
    (index,) = STORE.rglob("*.index")
    index.unlink()
    os.mkfifo(index)
    litter(index.parent / "odd")
    assert assert_decodes(STORE).err == ""
    prune("--keep", "0")
    assert list((STORE / "releases").iterdir()) == []


def test_what_cannot_be_read_is_named_and_the_rest_answers():
    folder = saved()
    shut = [write(folder / "shut/a", "").parent, write(folder / "old-mapping.txt", MAPPING)]
    unsearchable = write(folder / "listed/only/a", "").parents[1]
    for path in shut:
        path.chmod(0)
    unsearchable.chmod(0o400)
    rights = "-dac_override,-dac_read_search"
    program = ["setpriv", f"--bounding-set={rights}", UNSTACK] if os.geteuid() == 0 else [UNSTACK]
    try:
        decoded = unstack(*program[1:], "-s", folder, stdin=LOG, program=program[0])
        added = unstack(*program[1:], "store", "add", "--store", STORE, folder, program=program[0], status=1)
    finally:
        for path in [*shut, unsearchable]:
            path.chmod(0o700)
    for path in [*shut, unsearchable / "only"]:
        assert f"{path}: Permission denied" in decoded.err and f"{path}: Permission denied" in added.err
    assert ANSWERS[0] in decoded.out
    assert_decodes(STORE)


def test_foreign_names_choose_no_place_and_act_on_no_terminal(tmp_path):
    facts = {"bundleName": "../../\x1b[2J", "versionName": "/../../../escape", "versionCode": 1}
    write(Path("in/app.hap"), dalvik.archive({"module.json": json.dumps({"app": facts})}))
    entries = {
        "/mapping.txt": mapping_text("Cart", "../../\x1b[2J"),
        "..\\..\\..\\..\\\x1b/app.js.map": FILES["app.js.map"],
    }
    nul = dalvik.archive({"a_.zip": dalvik.archive(FILES)}).replace(b"a_.zip", b"a\0.zip")
    write(Path("in/symbols.zip"), dalvik.archive(entries | {"../nul.zip": nul}))
    before = snapshot(tmp_path)
    printed = add("in").out + unstack("store", "list", "--store", STORE).out
    (release,) = (tmp_path / "store/releases").iterdir()
    outside = {path.name for path in snapshot(tmp_path).keys() - before.keys() if release not in path.parents}
    assert outside == {"lock", "unstack-store"} and "\x1b" not in printed and len(listed()[0]["files"]) == 2


@pytest.mark.parametrize("command", [["retrace", "m"], ["store", "list", "--store", STORE]])
def test_a_full_disk_or_a_closed_pipe_for_the_output(command):
    add(write(Path("m"), MAPPING))
    with open("/dev/full", "w") as full:
        done = subprocess.run([UNSTACK, *command], input=JAVA_FRAME, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "unstack: standard output: No space left on device\n")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([UNSTACK, *command], input=JAVA_FRAME, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.stderr == ""
