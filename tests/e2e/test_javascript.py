"""JavaScript frames, through ECMA-426 source maps."""

import json

import pytest
from maps import source_map, spots, vlq
from shop import decode, frames_of, reports, statuses
from tools import unstack, write

MAP = source_map(["cart.ts", "node_modules/lib/x.js"], {1: [(1, 3, 1), (41, 8, 5), (42, 9, 7), (60,), (70, 2, 2, 1)]})


@pytest.mark.parametrize(
    ("frame", "wanted"),
    [
        ("    at t.pay (https://example.com/js/app.js?v=3:1:41)", "    at t.pay (cart.ts:8:5)"),
        ("    at async new T (C:\\site\\app.js:1:50)", "    at async new T (cart.ts:9:7)"),
        ("    at /srv/app.js:1:2", "    at cart.ts:3:1"),
        ("pay@https://example.com/app.js:1:41", "pay@cart.ts:8:5"),
        ("    at pay (address at index.android.bundle:1:41)", "    at pay (cart.ts:9:7)"),
        ("    at .pay(address at index.android.bundle:1:41)", "    at .pay (cart.ts:9:7)"),
        ("    at   (/srv/app.js:1:41)", "    at   cart.ts:8:5"),
        ("failed at noon at pay (app.js:1:41),", "failed at noon at pay (cart.ts:8:5),"),
        ("E/AndroidRuntime( 7): pay@1:40", "E/AndroidRuntime( 7): pay@cart.ts:8:5"),
    ],
)
def test_layouts(tmp_path, frame, wanted):
    write(tmp_path / "dist/app.js.map", json.dumps(MAP))
    write(tmp_path / "android/app/build/generated/sourcemaps/react/release/index.android.bundle.map", json.dumps(MAP))
    assert unstack("-s", tmp_path, stdin=frame + "\n").out.splitlines()[0] == wanted


def test_a_stack(tmp_path):
    log = "TypeError: no total\n    at a (app.js:1:70)\n    at Array.map (<anonymous>)\n    at b (app.js:1:61)\n"
    log += "    at c (app.js:1:1)\n    at d (other.js:1:1)\n    at run (node:internal/main:23:47)\n"
    (report,) = reports(
        log, write(tmp_path / "renamed.json", ")]}'\n" + json.dumps(MAP | {"file": "app.js", "sourceRoot": "src"}))
    )
    assert report["cause"] == {"type": "TypeError", "message": "no total"}
    (stack,) = report["stacks"]
    assert spots(stack["frames"])[:4] == [
        ("a", "src/node_modules/lib/x.js", 2, 2),
        "unmapped",
        ("c", "src/cart.ts", 3, 1),
        "missing",
    ]
    assert [frame["in_app"] for frame in stack["frames"]] == [False, True, True, True, False]


def test_a_time_of_day_is_no_frame():
    unstack(stdin="Started at home (12:30:15)\nat 10:30:15\n", status=1)


@pytest.mark.parametrize(
    "log",
    [
        "t@1:40\nforEach@-1\nt@1:0\n",
        "Error: x at t (index.android.bundle:1:41) at t (/data/index.android.bundle:1:1)\n",
        "Device info:Mate\nat t (index.android.bundle:1:41)\nat t (index.android.bundle:1:1)\n",
    ],
)
def test_react_natives_stacks(tmp_path, log):
    (report,) = reports(log, write(tmp_path / "index.android.bundle.map", json.dumps(MAP)))
    assert [spots(stack["frames"]) for stack in report["stacks"]] == [[("t", "cart.ts", 8, 5), ("t", "cart.ts", 3, 1)]]


def test_metros_function_names(tmp_path):
    functions = {"names": ["<global>", "Cart#pay"], "mappings": vlq(0, 0, 0) + ";" + vlq(2, 1, 7) + ";" + vlq(3, -1, 1)}
    path = write(tmp_path / "release.map", json.dumps(MAP | {"x_facebook_sources": [[functions], None]}))
    assert [spot[0] for spot in spots(decode("t@1:0\nt@1:40\nt@1:41\n", path))] == ["<global>", "Cart#pay", "<global>"]


def test_an_index_map(tmp_path):
    second = source_map("b.ts", {1: [(3, 5, 1)], 2: [(1, 6, 1)]})
    sections = [{"offset": {"line": 0, "column": 0}, "map": MAP}, {"offset": {"line": 0, "column": 100}, "map": second}]
    path = write(tmp_path / "app.js.map", json.dumps({"version": 3, "sections": sections}))
    decoded = decode("".join(f"at f (app.js:{place})\n" for place in ("1:41", "1:101", "1:103", "2:1")), path)
    assert spots(decoded) == [("f", "cart.ts", 8, 5), "unmapped", ("f", "b.ts", 5, 1), ("f", "b.ts", 6, 1)]


def test_maps_of_one_name_are_told_apart_by_folder(tmp_path):
    for folder in ("admin", "shop", "node_modules/x"):
        write(tmp_path / folder / "index.js.map", json.dumps(source_map(folder, {1: [(1, 1, 1)]})))
    assert spots(decode("at f (/www/shop/index.js:1:1)\nat f (index.js:1:1)\n", tmp_path)) == [
        ("f", "shop", 1, 1),
        "ambiguous",
    ]


UPDATE = "/data/user/0/com.example.shop/files/.expo-internal/5d41402abc4b2a76b9719d911017c592"
DEBUG_ID = "85314830-023f-4cf1-a267-535f4e37bb17"


def bytecode_map(source, offsets, **members):
    """As Hermes writes one: a segment for each instruction, where the last two have one position."""
    segments = [(offset + 1, line, 1) for line, offset in enumerate(offsets, 1)] + [(offsets[-1] + 3, len(offsets), 1)]
    return json.dumps(source_map(source, {1: segments}, x_hermes_function_offsets={"0": [0]}, **members))


def at_offsets(script, *offsets):
    return "".join(f"    at f (address at {script}:1:{offset})\n" for offset in offsets)


@pytest.mark.parametrize("script", [UPDATE, f"{UPDATE}.bundle", "/data/data/a.b/files/CodePush/7/main.jsbundle"])
@pytest.mark.parametrize("members", [{}, {"file": "index.android.bundle"}])
def test_the_only_map_answers_for_a_renamed_bundle(tmp_path, script, members):
    path = write(tmp_path / "maps/index.android.bundle.map", json.dumps(MAP | members))
    write(tmp_path / "maps/site.css.map", json.dumps(source_map("site.scss", {1: [(1, 1, 1)]})))
    for given in (path, tmp_path):
        (frame,) = decode(at_offsets(script, 40), given)
        assert (spots([frame]), frame["verified"]) == ([("f", "cart.ts", 8, 5)], False)
    assert "nothing names this map" in unstack("-s", path, stdin=at_offsets(script, 40)).out


def test_a_named_map_answers_for_the_only_script(tmp_path):
    path, frame = write(tmp_path / "release.map", json.dumps(MAP)), "at f (main.js:1:41)\n"
    assert spots(decode(frame, path)) == [("f", "cart.ts", 8, 5)]
    assert statuses(decode(frame, tmp_path)) == {"missing"}
    assert statuses(decode(frame + "at g (vendor.js:1:41)\n", path)) == {"missing"}
    assert statuses(decode(frame, write(tmp_path / "other.js.map", json.dumps(MAP)))) == {"missing"}
    assert statuses(decode("at f (main.js:7:1)\n", path)) == {"mismatch"}


def test_one_bundles_map_is_not_lent_to_another(tmp_path):
    write(tmp_path / "shop.bundle.map", json.dumps(MAP))
    log = at_offsets("shop.bundle", 40) + at_offsets("chat.bundle", 40)
    assert spots(decode(log, tmp_path)) == [("f", "cart.ts", 8, 5), "missing"]


def test_a_development_servers_bundle_takes_no_map_from_a_build(tmp_path):
    write(tmp_path / "index.android.bundle.map", json.dumps(MAP))
    assert statuses(decode("at f (http://10.0.2.2:8081/index.bundle?dev=true:1:41)\n", tmp_path)) == {"missing"}


@pytest.mark.parametrize(
    ("offsets", "wanted"),
    [
        ((10, 20, 30), ["resolved"] * 3),
        ((10, 25, 30), ["resolved", "approximate", "resolved"]),
        ((10, 25, 25, 25), ["resolved"] + ["approximate"] * 3),
        ((10, 25, 35), ["mismatch"] * 3),
    ],
)
def test_offsets_between_a_maps_instructions(tmp_path, offsets, wanted):
    path = write(tmp_path / "index.android.bundle.map", bytecode_map("a.ts", [10, 20, 30]))
    assert [frame["status"] for frame in decode(at_offsets("index.android.bundle", *offsets), path)] == wanted


def test_a_map_whose_segments_were_merged_is_not_refuted(tmp_path):
    merged = source_map("a.ts", {1: [(11, 1, 1), (21, 2, 1)]}, x_hermes_function_offsets={"0": [0]})
    assert statuses(decode(at_offsets(UPDATE, 12, 25), write(tmp_path / "a.map", json.dumps(merged)))) == {"resolved"}


def test_several_maps_for_a_renamed_bundle(tmp_path):
    write(tmp_path / "a.hbc.map", bytecode_map("a.ts", [10, 20, 30]))
    write(tmp_path / "b.hbc.map", bytecode_map("b.ts", [10, 25, 35]))
    assert statuses(decode(at_offsets(UPDATE, 10), tmp_path)) == {"ambiguous"}
    assert spots(decode(at_offsets(UPDATE, 10, 25), tmp_path)) == [("f", "b.ts", 1, 1), ("f", "b.ts", 2, 1)]
    assert "chosen from 2 maps" in unstack("-s", tmp_path, stdin=at_offsets(UPDATE, 10, 25)).out


@pytest.mark.parametrize("member", ["debugId", "debug_id"])
@pytest.mark.parametrize("script", [f"/a/{DEBUG_ID.replace('-', '').upper()}.hbc", f"/a/b.bundle?debugId={DEBUG_ID}"])
def test_a_debug_id_confirms_its_map(tmp_path, member, script):
    write(tmp_path / "one.map", bytecode_map("a.ts", [10], **{member: DEBUG_ID[::-1]}))
    write(tmp_path / "two.map", bytecode_map("b.ts", [10], **{member: DEBUG_ID}))
    (frame,) = decode(at_offsets(script, 10), tmp_path)
    assert (spots([frame]), frame["verified"]) == ([("f", "b.ts", 1, 1)], True)


def test_another_debug_id_refutes_a_map(tmp_path):
    path = write(tmp_path / "app.js.map", json.dumps(MAP | {"debugId": DEBUG_ID[::-1]}))
    (frame,) = decode(f"at f (https://example.com/app.js?debugId={DEBUG_ID}:1:41)\n", path)
    assert frame["status"] == "mismatch" and "another debug ID" in frame["reason"]


def test_javascriptcore_counts_columns_from_one(tmp_path):
    path = write(tmp_path / "index.android.bundle.map", json.dumps(source_map("a.ts", {2: [(5, 3, 1), (6, 4, 1)]})))
    assert spots(decode("f@index.android.bundle:2:5\nf@2:4\n", path)) == [("f", "a.ts", 3, 1)] * 2


def test_hermess_own_frames_and_its_gap():
    log = "RangeError: deep\n    at a (/build/lib/InternalBytecode.js:61:9)\n    ... skipping 9 frames\n"
    (report,) = reports(log + at_offsets("InternalBytecode.js", 5))
    assert [[frame["in_app"] for frame in stack["frames"]] for stack in report["stacks"]] == [[False, False]]


SECTION = {"offset": {"line": 0, "column": 0}, "map": MAP}


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (MAP | {"version": "3"}, '"version" is not the number 3'),
        (MAP | {"sources": "a"}, '"sources" is not a list'),
        (MAP | {"names": [1]}, '"names" is not a list of strings'),
        (MAP | {"ignoreList": [2]}, '"ignoreList" names a source that is not there'),
        (MAP | {"mappings": ";AA"}, "line 2: a segment has neither 1, 4 nor 5 fields"),
        (MAP | {"mappings": "A,,A"}, "neither 1, 4 nor 5"),
        (MAP | {"mappings": "g"}, "cut short"),
        (MAP | {"mappings": "A=AA"}, "not Base64"),
        (MAP | {"mappings": vlq(2**31)}, "larger than 32 bits"),
        (MAP | {"mappings": vlq(0, 0, -1, 0)}, "negative"),
        (MAP | {"mappings": vlq(0, 2, 0, 0)}, "a source that is not there"),
        (MAP | {"mappings": vlq(0, 0, 0, 0, 0)}, "a name that is not there"),
        ({"version": 3, "sections": [SECTION, SECTION]}, "section 2: it overlaps"),
        ({"version": 3, "sections": [{"map": MAP}]}, '"offset"'),
        ('{"version": 3, "sour', "the JSON is cut short"),
    ],
)
def test_an_invalid_map_is_named_with_its_fault(tmp_path, content, fault):
    path = write(tmp_path / "app.js.map", content if isinstance(content, str) else json.dumps(content))
    done = unstack("--json", "-s", path, stdin="at f (app.js:1:1)\n")
    (frame,) = frames_of(json.loads(done.out))
    assert frame["status"] == "missing" and done.err == f"unstack: {frame['reason']}\n"
    assert str(path) in done.err and fault in done.err
