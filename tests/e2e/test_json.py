"""The JSON reader, against Python's and in each kind of file that it reads."""

import json
import random
import re

import dalvik
import pytest
from maps import source_map, spots
from releases import ARK_FRAME, ARK_KEY, ARK_SOURCE, JAVA_FRAME, PACKAGE, mapping_text
from shop import decode
from tools import unstack, write

ODD = "a\ud83db\0c\ude00"  # the halves of an emoji, each alone, and a NUL
MENDED = "a\ufffdb\0c\ufffd"
LETTERS = [
    '"',
    "\\",
    "/",
    "\b",
    "\f",
    "\n",
    "\t",
    "\0",
    "\x7f",
    "é",
    "崩",
    "😀",
    "\ud83d",
    "\ude00",
    "u",
    "plain text " * 2,
]
NUMBERS = ["0", "-0", "7", "-1.50", "1e999", "2E-3", str(2**64 + 1), "9007199254740993"]


def random_json(draw, depth=0):
    def string():
        text = "".join(draw.choices(LETTERS, k=draw.randrange(6)))
        return json.dumps(text, ensure_ascii=draw.random() < 0.5 or bool(re.search("[\ud800-\udfff]", text)))

    def items(prefix):
        return ",".join(prefix() + random_json(draw, depth + 1) for _ in range(draw.randrange(4)))

    makers = [string, lambda: draw.choice([*NUMBERS, "true", "false", "null"])]
    makers += [lambda: f"[{items(str)}]", lambda: f"{{{items(lambda: string() + ' :')}}}"] * (depth < 4)
    return draw.choice(["", " ", "\t\r"]) + draw.choice(makers)() + draw.choice(["", " "])


def damaged(draw, text):
    at = draw.randrange(len(text))
    return text[:at] + draw.choice(["", *'"\\,:[]{}0-+.eEu \t\0']) + text[at + draw.randrange(2) :]


def exactly(text):
    """Numbers keep their spelling, and objects their order and their repeated keys."""

    def mended(value):
        if isinstance(value, str):
            return re.sub("[\ud800-\udfff]", "\ufffd", value)
        return type(value)(map(mended, value)) if isinstance(value, list | tuple) else value

    spelling = {"parse_int": str.encode, "parse_float": str.encode}
    return mended(json.loads(text, strict=False, object_pairs_hook=tuple, **spelling))


@pytest.mark.parametrize("seed", range(3))
def test_a_record_s_id_is_read_as_python_reads_it(seed):
    draw = random.Random(seed)
    values = [random_json(draw) for _ in range(3000)]
    lines = [f'{{"id":{value}}}' for value in values + [damaged(draw, value) for value in values]]
    results = unstack("--jsonl", stdin="\n".join(lines), status=1).out.split("\n")[:-1]
    refused = 0
    for line, result in zip(lines, results, strict=True):
        got = dict(exactly(result))
        try:
            wanted = dict(exactly(line))["id"]
        except ValueError:
            refused += 1
            assert "a line of its own" in got["error"], line
        else:
            assert got["id"] == wanted and "has no string" in got["error"], line
    assert 1000 < refused < 3000


def test_odd_strings_in_an_event_and_a_record():
    frames = [{"pc": "1194", "file": "/data/libshop.so"}]
    event = {"crash_type": "NativeCrash", "hilog": [ODD], "exception": {"message": ODD + "!", "frames": frames}}
    assert "a\ufffdb c\ufffd!" in unstack("--json", stdin=json.dumps(event)).out
    report = json.loads(unstack("--jsonl", stdin=json.dumps({"id": ODD, "log": f"{ODD}\n{JAVA_FRAME}"})).out)
    assert report["id"] == MENDED and len(report["stacks"][0]["frames"]) == 1


def test_odd_strings_in_a_map_and_a_name_cache(tmp_path):
    entry = source_map(ARK_SOURCE, {2: [(5, 9, 3)]}, sourcesContent=[ODD], names=[ODD])
    write(tmp_path / "sourceMaps.map", json.dumps({ARK_KEY: entry, f"{ARK_KEY}\0": {}, ODD: {}}))
    names = {"MemberMethodCache": {"pay\ud83d:1:99": "p1", "other:9:9": "p1\0"}}
    write(tmp_path / "nameCache.json", json.dumps({ARK_SOURCE: names}))
    assert spots(decode(ARK_FRAME, tmp_path)) == [("pay\ufffd", ARK_SOURCE, 9, 3)]


def test_odd_strings_and_a_large_number_in_a_manifest_and_a_release(tmp_path):
    app = {"bundleName": PACKAGE, "label": ODD, "versionName": "2\ud83d", "versionCode": 2**53 + 1}
    write(tmp_path / "app/entry.hap", dalvik.archive({"module.json": json.dumps({"app": app}).encode()}))
    write(tmp_path / "app/mapping.txt", mapping_text("Cart"))
    unstack("store", "add", "--store", tmp_path / "store", tmp_path / "app")
    [record] = tmp_path.rglob("release.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"note": ODD, "crc": None}))
    listed = unstack("store", "list", "--store", tmp_path / "store").out
    assert "2\ufffd" in listed and str(2**53 + 1) in listed
