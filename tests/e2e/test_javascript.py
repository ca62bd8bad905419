"""JavaScript frames, through ECMA-426 source maps."""

import json

import pytest
from maps import source_map, spots, vlq
from shop import decode, frames_of, reports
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
