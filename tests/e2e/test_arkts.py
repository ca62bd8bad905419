"""ArkTS frames, through sourceMaps.map and nameCache.json, and the hstack drop-in."""

import json

import pytest
import shop
from maps import source_map, spots
from shop import decode, frames_of, reports
from tools import UNSTACK, unstack, write

KEY, CART = "entry|entry|1.0.0|src/main/ets/a/b.ts", "entry/src/main/ets/model/Cart.ets"
RELEASE = "entry/build/default/cache/default/default@CompileArkTS/esmodule/release"
RAW = "Stacktrace:\nCannot get SourceMap info, dump raw stack:\n"
LINES = {2: [(5, 11, 3), (9, 11, 7), (20, 11, 31), (25, 12, 5)], 5: [(5, 21, 5)], 6: [(5, 31, 5)], 9: [(1, 41, 1)]}
NAMES = {
    "IdentifierCache": {
        "#Cart": "c1",
        "Cart#pay#total": "t1",
        "Cart#pay#round:11:11": "p1",
        "x#one": "u1",
        "y#two": "u1",
        "z#count": "v1",
        "z#index": "w2",
    },
    "MemberMethodCache": {"pay:10:15": "p1", "Cart:20:22": "c1", "clear:40:45": "z1", "sort:46:47": "w2"},
}


def entry(lines=LINES, source=CART, **members):
    return source_map(source, lines, **{"entry-package-info": "entry|1.0.0"} | members)


def name_cache():
    return {CART: NAMES, "entryPackageInfo": "entry|1.0.0", "PropertyCache": {"onTap": "k1", "onDrag": "v1"}}


@pytest.fixture
def app(tmp_path):
    write(tmp_path / "商店 app" / RELEASE / "sourceMaps.map", json.dumps({KEY: entry()}, indent=2))
    write(tmp_path / "商店 app" / RELEASE / "obfuscation/nameCache.json", json.dumps(name_cache()))
    return tmp_path / "商店 app"


def at(name="p1", line=2, column=26, key=KEY):
    return f"    at {name} ({key}:{line}:{column})\n"


PAY = ("pay", CART, 12, 5)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("    at ", ""),
        ("at ", " entry"),
        ("#03 at ", " entry"),
        ("    #6 ", " entry"),
        ("03-04 10:11:12.345  37  37 E C01317/AppKit:     at ", ""),
        ("03-04 10:11:12.345   37-37   C01317/AppKit   com.example...   E     at ", ""),
    ],
)
def test_a_frame_is_rewritten_where_it_stands(app, before, after):
    out = unstack("-s", app, stdin=f"{before}p1{after} ({KEY}:2:26)\n").out
    assert out.splitlines()[0] == f"{before}pay{after} ({CART}:12:5)"


@pytest.mark.parametrize(
    ("line", "column", "wanted", "status"),
    [
        (2, 1, (11, 3), "resolved"),
        (2, 10, (11, 7), "resolved"),
        (2, 2, (11, 31), "resolved"),
        (4, 1, (12, 5), "approximate"),
        (1, 1, None, "unmapped"),
        (10, 1, None, "unmapped"),
    ],
)
def test_positions(app, line, column, wanted, status):
    (frame,) = decode(at("anonymous", line, column), app)
    assert frame["status"] == status
    assert spots([frame])[0] == (("anonymous", CART, *wanted) if wanted else status)


@pytest.mark.parametrize(
    ("name", "line", "column", "wanted", "status"),
    [
        ("p1", 2, 5, "round", "resolved"),
        ("p1", 2, 26, "pay", "resolved"),
        ("c1", 5, 1, "Cart", "resolved"),
        ("t1", 6, 1, "total", "resolved"),
        ("k1", 6, 1, "onTap", "resolved"),
        ("build", 6, 1, "build", "resolved"),
        ("u1", 6, 1, "u1", "approximate"),
        ("z1", 6, 1, "z1", "approximate"),
        ("v1", 6, 1, "v1", "approximate"),
        ("w2", 6, 1, "w2", "approximate"),
    ],
)
def test_names(app, name, line, column, wanted, status):
    (frame,) = decode(at(name, line, column), app)
    assert (frame["source"][0]["function"], frame["status"]) == (wanted, status)


def test_an_anonymous_function_is_placed_in_its_method(app):
    assert decode(at("anonymous"), app)[0]["source"][0]["within"] == "pay"


def test_the_older_name_cache(app):
    files = {"re" + CART: {"#Other#open": "p1"}, CART.replace(".ets", ".ts"): {"#Cart#pay": "p1"}}
    old = {"IdentifierCache": files, "compileSdkVersion": "4"}
    write(app / RELEASE / "obfuscation/nameCache.json", json.dumps(old))
    assert spots(decode(at(), app)) == [PAY]


def test_bytecode_obfuscation(app):
    original = "entry|entry|1.0.0|src/main/ets/model/Cart.ts"
    write(app / RELEASE / "sourceMaps.map", json.dumps({original: entry()}))
    names = {"MemberMethodCache": {"pay:0:0": "p1"}, "OriSourceFile": original, "ObfSourceFile": KEY}
    write(app / RELEASE / "obfuscation/nameCache.json", json.dumps({CART: names}))
    assert spots(decode(at(), app)) == [PAY]


def test_a_key_that_is_a_cache_path(app):
    key = RELEASE + "/entry/src/main/ets/a/b.ts"
    write(app / RELEASE / "sourceMaps.map", json.dumps({key: entry()}).replace("/", "\\/"))
    assert spots(decode("Stacktrace:\n" + at(key=key), app)) == [PAY]


def test_an_old_key_is_translated_only_if_the_device_did_not(app):
    write(app / RELEASE / "sourceMaps.map", json.dumps({CART: entry()}))
    frame = at("pay", key=CART)
    assert spots(decode(RAW + frame, app)) == [PAY]
    (kept,) = decode("Stacktrace:\n" + frame, app)
    assert (spots([kept]), kept["status"]) == ([("pay", CART, 2, 26)], "resolved")
    (unsure,) = decode(frame, app)
    assert (spots([unsure]), unsure["status"]) == ([("pay", CART, 2, 26)], "approximate")
    assert "the line is 12" in unsure["reason"]


def test_a_key_that_is_no_source_was_not_translated(app):
    key = CART.replace(".ets", ".ts")
    write(app / RELEASE / "sourceMaps.map", json.dumps({key: entry()}))
    assert spots(decode(at(key=key), app)) == [PAY]


def test_a_translated_frame_still_gets_its_name(app):
    assert spots(decode("Stacktrace:\n" + at("p1", 12, 5, CART), app)) == [PAY]


def test_the_release_map_wins_unless_the_log_is_of_a_debug_build(app):
    other = json.dumps({KEY: entry({2: [(1, 77, 1)]})})
    write(
        app / "entry/.preview/default/intermediates/assets/default/ets/sourceMaps.map",
        json.dumps({KEY: entry({2: [(1, 66, 1)]})}),
    )
    write(app / "entry/build/default/intermediates/loader_out/default/ets/sourceMaps.map", other)
    write(app / "entry/build/default/outputs/default/mapping/sourceMaps.map", other)
    write(app / RELEASE / "sourceMaps.json", other)
    assert spots(decode(at(), app)) == [PAY]
    assert spots(decode("Module name:a\nReleaseType:debug\n" + at(), app)) == [("p1", CART, 77, 1)]
    assert decode(at(), app / "entry/build/default/intermediates")[0]["status"] == "approximate"


def test_two_releases_that_differ_are_ambiguous(app):
    write(
        app / RELEASE.replace("build/default", "build/paid") / "sourceMaps.map",
        json.dumps({KEY: entry({2: [(1, 77, 1)]})}),
    )
    (frame,) = decode(at(), app)
    assert frame["status"] == "ambiguous" and "build/paid" in frame["reason"]
    assert "    <OR> at " in unstack("-s", app, stdin=at()).out


def test_several_modules_in_app_symbol_zip(tmp_path):
    other, shelf = "shelf|shelf|2.0.0|Index.ts", "shelf/Index.ets"
    entries = {
        "entry/entry-sourceMaps.map": json.dumps({KEY: entry()}),
        "entry/entry-nameCache.json": json.dumps(name_cache()),
        "shelf/shelf-sourceMaps.map": json.dumps({other: entry(source=shelf)}),
    }
    path = shop.archive(tmp_path / "app-symbol.zip", entries)
    assert spots(decode(at() + at("open", key=other), path)) == [PAY, ("open", shelf, 12, 5)]


def test_the_second_look_up_through_a_hars_own_map(app):
    key, source = "entry|@acme/pay|3.1.0|src/main/ets/q.js", "pay/src/main/ets/Wallet.ets"
    packaged = "oh_modules/.ohpm/@acme+pay@3.1.0/oh_modules/@acme/pay/src/main/ets/q.js"
    write(
        app / RELEASE / "sourceMaps.map",
        json.dumps({key: entry(source=packaged, **{"package-info": "@acme/pay|3.1.0"})}),
    )
    (report,) = reports(at("w1", key=key), app)
    assert spots(frames_of(report)) == [("w1", packaged, 12, 5)]
    assert "@acme/pay 3.1.0" in report["modules"][0]["note"]
    own = source_map(source, {12: [(3, 90, 9)]})
    write(app / "vendor/pay.map", json.dumps({"@acme/pay|@acme/pay|3.1.0|src/main/ets/q.js": own}))
    write(app / "vendor/pay-nameCache.json", json.dumps({source: {"MemberMethodCache": {"spend:88:95": "w1"}}}))
    assert spots(decode(at("w1", key=key), app)) == [("spend", source, 90, 9)]
    assert "stay obfuscated" not in unstack("-s", app, stdin=at("w1", key=key)).out
    rival = source_map(source, {12: [(3, 91, 9)]})
    write(app / "vendor/rebuilt.map", json.dumps({"@acme/pay|@acme/pay|3.1.0|src/main/ets/q.js": rival}))
    (frame,) = decode(at("w1", key=key), app)
    assert frame["status"] == "approximate" and "rebuilt.map" in frame["reason"]


def test_signs_of_a_stale_map(app):
    (frame,) = decode(at(key=KEY.replace("1.0.0", "1.1.0")), app)
    assert frame["status"] == "mismatch" and "1.1.0" in frame["reason"] and "1.0.0" in frame["reason"]
    assert "may be stale" in unstack("-s", app, stdin=at() + at(line=99)).out


@pytest.mark.parametrize(("name", "line"), [("rerender", 12), ("getEntryName", 15), ("rerender", 7), ("anonymous", 18)])
def test_what_the_arkui_compiler_adds(app, name, line):
    log = at() + at(name, line, 14)
    frame = decode(log, app)[1]
    assert (frame["status"], frame["generated"], spots([frame])) == ("resolved", True, [(name, CART, None, None)])
    out = unstack("-s", app, stdin=log).out
    assert f"at {name} ({CART})  (made by the compiler)" in out and "stale" not in out
    assert decode(at() + at(name, 99, 14), app)[1]["status"] == "unmapped"
    assert reports(at("rerender", 12) + at(), app)[0]["first_in_app"]["source"]["function"] == "pay"


@pytest.mark.parametrize("breaks", [0, 1])
def test_a_compact_file_has_no_line_without_a_column(app, breaks):
    joined = [(10 * n + 1, n + 1, 3) for n in range(45)]
    lines = {1: joined[:20], 2: joined[20:]} if breaks else {1: joined}
    write(app / RELEASE / "sourceMaps.map", json.dumps({KEY: entry(lines)}))
    line = len(lines)
    blind, placed, undecided = decode(at("z1", line, 1) + at("z1", line, 412) + at("p1", line, line), app)
    assert (blind["status"], spots([blind])) == ("name-only", [("clear", CART, None, None)])
    assert (placed["status"], spots([placed])) == ("resolved", [("clear", CART, 42, 3)])
    assert spots([undecided]) == [("p1", CART, None, None)] and "several names" in undecided["reason"]
    log = f"Error name:TypeError\nError message:Cannot read property a of null\n{RAW}" + at("z1", line, 412) * 2
    assert [frame["status"] for frame in decode(log, app)] == ["approximate", "resolved"]


@pytest.mark.parametrize("log", [at(), f"Stacktrace:\n    at p1 ({CART}:12:5)\n"])
def test_a_name_that_stays_obfuscated_is_a_doubt(app, log):
    (app / RELEASE / "obfuscation/nameCache.json").unlink()
    (frame,) = decode(log, app)
    assert (frame["status"], spots([frame])) == ("approximate", [("p1", CART, 12, 5)])
    assert "Next: pass this release's nameCache.json" in unstack("--strict", "-s", app, stdin=log, status=3).out
    assert decode(log.replace("p1", "pay"), app)[0]["status"] == "resolved"


def test_a_jscrash_is_one_report_though_its_hilog_repeats_it(app):
    write(app / CART, "".join(f"line {n}\n" for n in range(1, 50)))
    head = "Error name:TypeError\nError message:no total\n"
    stack = RAW + at() + "    at get (/usr1/build/foundation/arkui/stateMgmt.js:90:1)\n"
    log = "Generated by HiviewDFX@OpenHarmony\nModule name:com.example.shop\nReason:TypeError\n" + head + stack
    log += "\nHiLog:\n" + "".join(
        f"03-04 10:11:12.345 7 7 E C01317/AppKit: {line}\n" for line in (head + stack).splitlines()
    )
    (report,) = reports(log, app)
    assert report["cause"] == {"type": "TypeError", "message": "no total"}
    assert [(f["kind"], f["in_app"]) for f in frames_of(report)] == [("arkts", True), ("arkts", False)] * 2
    assert ">    12 | line 12" in unstack("-s", app, stdin=log).out


def test_a_cppcrash_mixes_native_and_arkts_frames(app):
    native = shop.frames("#{n:02} pc {pc:016x} /data/storage/el1/bundle/libs/arm64/libshop.so({id})")
    bundle = "/data/storage/el1/bundle/entry.hap"
    log = f"Tid:7, Name:main\n{native}#20 at p1 entry ({KEY}:2:26)\n"
    log += f"#21 at {bundle}\n    #22 0x6300006a31  ({bundle}+0x7a31)\n"
    ((stack,),) = (report["stacks"] for report in reports(log, app, shop.library()))
    assert shop.lines_of(stack["frames"]) == [*shop.wanted(), [12], [], []]
    assert "bytecode offset" in stack["frames"][-1]["reason"]


def test_hiappevent(app):
    thrown = {"crash_type": "JsError", "exception": {"name": "TypeError", "message": "no total", "stack": at()}}
    dumped = {"file": KEY, "symbol": "p1", "packageName": "entry", "line": 2, "column": 26}
    frozen = {"exception": {"name": "THREAD_BLOCK_6S", "message": "busy"}, "threads": [{"tid": 7, "frames": [dumped]}]}
    found = reports(json.dumps(thrown) + "\n" + json.dumps(frozen), app)
    assert [report["cause"]["type"] for report in found] == ["TypeError", "THREAD_BLOCK_6S"]
    assert spots(frames_of(*found)) == [PAY, PAY]


@pytest.mark.parametrize(
    "save",
    [lambda t: t.encode("utf-16"), lambda t: t.encode("utf-8-sig"), lambda t: t.replace("\n", "\r\n") + "\r\n\r\n"],
)
def test_files_as_people_save_them(tmp_path, save):
    files = [
        write(tmp_path / n, save(json.dumps(v, indent="\t"))) for n, v in (("m", {KEY: entry()}), ("n", name_cache()))
    ]
    assert spots(decode(at(), *files)) == [PAY]


def test_damage_is_named_and_spares_the_other_entries(app):
    broken = "entry|entry|1.0.0|broken.ts"
    path = write(app / RELEASE / "sourceMaps.map", json.dumps({broken: entry() | {"mappings": "A!"}, KEY: entry()}))
    done = unstack("--json", "-s", app, stdin=at(key=broken) + at())
    assert spots(frames_of(json.loads(done.out))) == ["missing", PAY]
    assert f"{path}: {broken}: invalid source map" in done.err
    write(path, path.read_text()[:-30])
    assert f"{path}: the JSON is cut short" in unstack("-s", app, stdin=at()).err


def test_hstack_with_one_frame(app, tmp_path):
    (tmp_path / "hstack").symlink_to(UNSTACK)
    flags = ["-c", at().strip(), "-s", app / RELEASE / "sourceMaps.map", "-n", app / RELEASE / "obfuscation"]
    assert unstack(*flags, program=tmp_path / "hstack").out == f"at pay ({CART}:12:5)\n"
    unstack("hstack", *flags, "-o", "out/one.txt")
    assert (tmp_path / "out/one.txt").read_text() == f"at pay ({CART}:12:5)\n"


def test_hstack_with_logs(app, tmp_path):
    log = write(tmp_path / "logs/js.log", RAW + at())
    write(tmp_path / "logs/cpp.log", shop.frames(shop.WITH_ID))
    for _ in range(2):
        unstack("hstack", "-i", "logs", "--sourcemapDir", app, "--so", shop.library().parent)
    assert sorted(path.name for path in log.parent.iterdir()) == ["_cpp.log", "_js.log", "cpp.log", "js.log"]
    assert "shop.cpp:7:17" in (log.parent / "_cpp.log").read_text()
    for output, result in (("new/folder", "new/folder/_js.log"), ("result.txt", "result.txt")):
        unstack("hstack", "-i", log, "-s", app, "-o", output)
        assert f"at pay ({CART}:12:5)" in (tmp_path / result).read_text()
    for output in (log, "fresh/../logs/js.log"):
        assert "never overwritten" in unstack("hstack", "-i", log, "-s", app, "-o", output, status=1).err
    assert log.read_text() == RAW + at()


@pytest.mark.parametrize("flags", [["-s", "."], ["-c", "x"], ["-c", "x", "-i", "y", "-s", "."]])
def test_hstack_usage(flags):
    assert "--help" in unstack("hstack", *flags, status=2).err
