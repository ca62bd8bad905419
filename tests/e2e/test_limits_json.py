"""The time and memory that JSON takes, and the limits on what it lists."""

import json
from pathlib import Path

from maps import source_map
from releases import ARK_FRAME, ARK_KEY, JAVA_FRAME
from tools import capped, write


def test_many_small_values_take_no_memory_of_their_own():
    log = json.dumps({"numbers": [0] * 8_000_000, "log": JAVA_FRAME}, separators=(",", ":"))
    assert "a.b.c" in capped(stdin=log, mebibytes=96).out


def test_an_event_deep_in_other_json_is_found_in_one_pass():
    event = json.dumps({"numbers": [0] * 4_000_000, "frames": [{"pc": "1194", "file": "/data/libshop.so"}]})
    assert "libshop.so" in capped(stdin='{"frames":[' * 490 + event + "]}" * 490, seconds=3).out


def test_text_far_larger_than_its_json_is_read_in_pieces():
    export = {"logcatMessages": [{"header": {"tag": "t" * 100}, "message": "\n" * 500_000 + JAVA_FRAME}]}
    for log in (json.dumps(export), "event=" + json.dumps(export | {"stack": ""})):
        (report,) = capped("--json", stdin=log, mebibytes=32).out.splitlines()
        assert "a.b.c" in report


def test_the_files_that_a_map_lists():
    entry = source_map("cart.ts", {2: [(1, 7, 3)]})
    for count, has_answer in [(250_000, True), (250_001, False)]:
        merged = write(Path("sourceMaps.map"), json.dumps({ARK_KEY: entry} | dict.fromkeys(range(count - 1), 0)))
        done = capped("-s", merged, stdin=ARK_FRAME)
        assert "cart.ts:7:3" in done.out if has_answer else "more than 250000 files" in done.err
        plain = write(Path("app.js.map"), json.dumps(entry | {"sources": ["cart.ts"] * count}))
        done = capped("-s", plain, stdin="at f (app.js:2:1)\n")
        assert "cart.ts:7:3" in done.out if has_answer else "more than 250000 sources" in done.err
