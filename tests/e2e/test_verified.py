"""What confirms a file without an ID, what contradicts it, and where the verdict shows."""

import json
import os
import shutil
import time

import dalvik
import pytest
import releases
import shop
import test_dex_frames
from maps import source_map
from releases import ARK_FRAME, JAVA_FRAME, PACKAGE, add, gradle, hvigor
from shop import BARE, WITH_SYMBOL, copy, decode, frames, library, reports
from tools import unstack, write

VERIFIED, UNVERIFIED = ("resolved", True), ("resolved", False)
DOUBTED, REFUSED = ("approximate", False), ("mismatch", False)
THROWN = "java.lang.Error: no\n" + JAVA_FRAME
SCRIPT = "Error: no\n    at f (index.android.bundle:1:1)\n"


def dropbox(stack, version="2.1", code=21, package=PACKAGE):
    return f"Process: {package}:sync\nPID: 7\nPackage: {package} v{code} ({version})\nForeground: Yes\n\n{stack}"


def jscrash(version="1.2", code=7, package=PACKAGE, stack=ARK_FRAME):
    return f"Module name:{package}\nVersion:{version}\nVersionCode:{code}\nStacktrace:\n{stack}"


def verdict(log, *symbols, flags=()):
    """Of the last frame. --strict must agree with it."""
    frame = decode(log, *symbols, flags=flags)[-1]
    found = frame["status"], frame["verified"]
    reports(log, *symbols, flags=("--strict", *flags), status=0 if found == VERIFIED else 3)
    assert (found == REFUSED) <= ("source" not in frame)
    return found


def make_newer(path):
    os.utime(path, (time.time() + 3600,) * 2)


@pytest.fixture
def build(tmp_path):
    """A Gradle module's build folder at 2.1 (21), with one file of each kind."""
    folder = gradle(tmp_path / "app/build", "2.1", 21, "Cart")
    copy(library(), folder / "intermediates/merged_native_libs/release/out/lib/arm64-v8a/libshop.so")
    bundle_map = json.dumps(source_map("App.js", {1: [(1, 5, 1)]}))
    write(folder / "generated/sourcemaps/react/release/index.android.bundle.map", bundle_map)
    return folder


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("kind", ["java", "js", "native"])
def test_an_android_build(build, kind, is_stored):
    stack = {"java": THROWN, "js": SCRIPT, "native": frames(BARE)}[kind]
    if is_stored:
        add(build)
    place = "store" if is_stored else build
    assert verdict(stack, place) == UNVERIFIED
    assert verdict(dropbox(stack), place) == VERIFIED
    assert verdict(dropbox(stack, "2.0", 20), place) == REFUSED
    assert verdict(dropbox(stack, code=22), place) == REFUSED
    assert verdict(dropbox(stack, package=PACKAGE + ".debug"), place) != VERIFIED


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_harmonyos_build(tmp_path, is_stored):
    project = hvigor(tmp_path / "app", "1.2", 11, "pay")
    if is_stored:
        add(project)
    place = "store" if is_stored else project
    assert verdict(ARK_FRAME, place) == UNVERIFIED
    assert verdict(jscrash(), place) == VERIFIED
    assert verdict(jscrash("1.1"), place) == REFUSED
    assert verdict(jscrash(code=8), place) == REFUSED
    translated = f"    at p1 ({releases.ARK_SOURCE}:11:3)\n"
    assert verdict("Stacktrace:\n" + translated, place) == UNVERIFIED
    assert verdict(jscrash(stack=translated), place) == VERIFIED
    assert verdict(jscrash("1.1", stack=translated), place)[0] == "approximate"
    assert verdict("Stacktrace:\n" + translated.replace("p1", "pay"), place) == VERIFIED


def test_a_release_without_a_package_or_a_version_confirms_nothing(tmp_path):
    mapping = write(tmp_path / "mapping.txt", releases.mapping_text("Cart"))
    add(mapping, "--release", "2.1")
    assert verdict(dropbox(THROWN), "store") == UNVERIFIED
    shutil.rmtree("store")
    add(mapping, "--package", PACKAGE)
    assert verdict(dropbox(THROWN), "store") == UNVERIFIED


@pytest.mark.parametrize(("label", "wanted"), [("2.1+21", VERIFIED), ("2.1 (21)", VERIFIED), ("21", UNVERIFIED)])
def test_a_release_that_was_named_with_its_code(tmp_path, label, wanted):
    add(write(tmp_path / "mapping.txt", releases.mapping_text("Cart")), "--package", PACKAGE, "--release", label)
    add(gradle(tmp_path / "build", "2.1", 21, None))
    releases.prune("--keep", 1)
    assert len(releases.listed()) == 2
    assert verdict(dropbox(THROWN), "store") == wanted
    assert verdict(dropbox(THROWN, code=22), "store") == REFUSED


def test_the_users_choice_of_release_confirms_unless_the_log_disagrees(build):
    add(build)
    assert verdict(THROWN, "store", flags=("--release", "2.1")) == VERIFIED
    assert verdict(dropbox(THROWN, "2.0", 20), "store", flags=("--release", "2.1")) == UNVERIFIED


def test_the_apps_version_says_nothing_of_an_update(build):
    stack = SCRIPT.replace("(index", f"(/data/user/0/{PACKAGE}/files/CodePush/9f/index")
    assert verdict(dropbox(stack), build) == verdict(dropbox(stack, "2.0", 20), build) == UNVERIFIED


def test_a_named_file_answers_in_doubt(build):
    log = dropbox(THROWN, "2.0", 20)
    mapping = build / "outputs/mapping/release/mapping.txt"
    assert verdict(log, mapping) == DOUBTED
    assert "version 2.0 (20), and" in (reason := decode(log, mapping)[0]["reason"]) and "built for 2.1 (21)" in reason


def test_each_variant_has_its_own_version(tmp_path):
    build = gradle(tmp_path / "build", "3.0", 30, None, variant="debug")
    write(build / "outputs/mapping/freeRelease/mapping.txt", releases.mapping_text("Cart"))
    assert verdict(dropbox(THROWN), build) != REFUSED
    elements = [{"versionName": "2.1", "versionCode": code} for code in (211, 212)]
    metadata = json.dumps({"applicationId": PACKAGE, "elements": elements})
    write(build / "outputs/apk/free/release/output-metadata.json", metadata)
    assert verdict(dropbox(THROWN, code=212), build) == VERIFIED
    assert verdict(dropbox(THROWN, "3.0", 30), build) == REFUSED


def test_an_app_that_an_earlier_build_left_says_nothing(tmp_path):
    build = gradle(tmp_path / "build", "2.0", 20, "Cart", map_id="aaaaaaa")
    mapping = build / "outputs/mapping/release/mapping.txt"
    write(mapping, releases.mapping_text("Cart", "bbbbbbb"))
    assert verdict(dropbox(THROWN, "2.0", 20), build) == UNVERIFIED
    write(mapping, releases.mapping_text("Cart"))
    make_newer(mapping)
    assert verdict(dropbox(THROWN, "2.0", 20), build) == UNVERIFIED
    assert verdict(dropbox(THROWN), build) == DOUBTED


def test_the_high_code_of_an_old_apk_for_one_abi_does_not_verify_a_new_mapping(tmp_path):
    build = gradle(tmp_path / "build", "1.0", 4010, None)
    (apk := build / "outputs/apk/release/app-release.apk").rename(apk.with_name("app-arm64-v8a-release.apk"))
    gradle(build, "1.1", 11, "Cart")
    assert verdict(dropbox(THROWN, "1.1", 11), build) == VERIFIED
    assert verdict(dropbox(THROWN, "1.0", 4010), build) == REFUSED


def test_a_map_id_ties_a_mapping_to_an_app_anywhere(tmp_path):
    build = gradle(tmp_path / "build", "2.1", 21, "Cart", map_id="aaaaaaa")
    apk = copy(build / "outputs/apk/release/app-release.apk", tmp_path / "kept/shop.apk")
    mapping = copy(build / "outputs/mapping/release/mapping.txt", tmp_path / "kept/mapping.txt")
    for places in ([apk.parent], [apk, mapping]):
        assert verdict(THROWN, *places) == UNVERIFIED
        assert verdict(dropbox(THROWN), *places) == VERIFIED
        assert verdict(dropbox(THROWN, "2.0", 20), *places) == REFUSED
    assert verdict(THROWN.replace("SourceFile", "r8-map-id-aaaaaaa"), mapping) == VERIFIED


def test_settings_that_were_edited_since_the_build_prove_nothing(tmp_path):
    project = hvigor(tmp_path / "app", "1.2", 11, "pay")
    make_newer(project / "AppScope/app.json5")
    assert verdict(jscrash(), project) == UNVERIFIED
    assert verdict(jscrash("1.1"), project) == DOUBTED
    releases.hap(project, "1.1")
    assert verdict(jscrash("1.1"), project) == VERIFIED


def test_a_hap_of_another_build_says_nothing_of_a_map(tmp_path):
    project = hvigor(tmp_path / "app", "1.2", 11, "pay")
    releases.hap(project, "1.2")
    make_newer(project / "entry/build/default/outputs/default/entry.hap")
    assert verdict(jscrash(), project) == VERIFIED
    make_newer(project / "AppScope/app.json5")
    assert verdict(jscrash(), project) == UNVERIFIED
    assert verdict(jscrash("1.1"), project) == DOUBTED
    releases.hap(project, "1.1")
    for path in (project / releases.ARK_FOLDER).rglob("*"):
        make_newer(path)
    assert verdict(jscrash(), project) == VERIFIED


def test_a_map_is_not_stored_under_a_version_that_was_set_after_its_build(tmp_path):
    project = hvigor(tmp_path / "app", "1.2", 11, "pay")
    make_newer(project / "AppScope/app.json5")
    assert "tells no version" in add(project).err
    assert verdict(jscrash(), "store") == UNVERIFIED
    add(project, "--release", "1.1")
    assert verdict(jscrash("1.1"), "store") == VERIFIED


def test_a_library_whose_symbols_fit_another_version(build):
    assert verdict(frames(WITH_SYMBOL), build) == VERIFIED
    assert verdict(dropbox(frames(WITH_SYMBOL), "2.0", 20), build) == DOUBTED
    assert verdict(dropbox(frames(shop.WITH_ID), "2.0", 20), build) == VERIFIED


def test_a_dex_frame_is_as_sure_as_its_app(tmp_path):
    write(tmp_path / "app.apk", test_dex_frames.apk_bytes())
    write(tmp_path / "mapping.txt", test_dex_frames.MAPPING.format(id="abc1234"))
    assert verdict(test_dex_frames.frame(test_dex_frames.IN_MEMORY), tmp_path) == VERIFIED
    assert verdict(test_dex_frames.frame(f"{shop.APP}/oat/arm64/base.vdex", offset=8, pc=1), tmp_path) == UNVERIFIED


def test_packages_that_share_a_process_tell_no_version(build):
    log = f"Package: com.example.other v1 (1.0)\n{dropbox(THROWN)}"
    assert verdict(log, build) == UNVERIFIED
    assert reports(dropbox(shop.BANNER + frames(BARE)))[0]["app"] == {"package": PACKAGE, "version": "2.1"}


def test_each_entry_of_a_dropbox_dump_keeps_its_own_app():
    entries = [
        ("data_app_crash (text", f"Package: com.example.shared v1 (1.0)\n{dropbox(THROWN)}"),
        ("data_app_anr (compressed text", dropbox("no stack\n", "9.0", 9, "com.example.other")),
        ("data_app_crash (text", dropbox(THROWN)),
        ("data_app_native_crash (compressed text", dropbox(shop.BANNER + frames(BARE), "2.2", 22)),
        ("system_server_crash (text", f"Process: system_server\n\n{THROWN}"),
    ]
    log = "".join(f"{'=' * 40}\n2026-03-04 10:11:12 {tag}, 843 bytes)\n{text}\n" for tag, text in entries)
    apps = [tuple(report["app"].values()) for report in reports(log)]
    assert apps == [(None, None), (PACKAGE, "2.1"), (PACKAGE, "2.2"), ("system_server", None)]


def test_frames_that_needed_no_file(tmp_path):
    log = "\tat java.lang.reflect.Method.invoke(Native Method)\n\tat shop.Cart.pay(Cart.java:3)\n"
    assert [frame["verified"] for frame in decode(log, tmp_path)] == [True, True]
    assert "unverified" not in unstack("--strict", "-s", tmp_path, stdin=log).out


def test_a_release_that_keeps_its_names(build, tmp_path):
    stack = "java.lang.Error: no\n\tat shop.Cart.pay(Cart.java:3)\n"
    assert verdict(stack, build) == VERIFIED
    assert verdict(dropbox(stack, "2.0", 20), build)[0] == "approximate"
    (tmp_path / "empty").mkdir()
    for compiler, status in (("D8", "resolved"), ("R8", "approximate")):
        log = f"{stack}\tat shop.Cart$$ExternalSyntheticLambda0.run({compiler}$$SyntheticClass:0)\n"
        assert decode(log, tmp_path / "empty")[0]["status"] == status


def test_a_version_beneath_the_stack_is_not_the_apps(build):
    assert verdict(THROWN + "Version: 14\n", build) == UNVERIFIED


def test_where_the_doubt_shows(build, tmp_path):
    project = hvigor(tmp_path / "harmony", "1.2", 11, "pay")
    for stack, place in ((THROWN, build), (SCRIPT, build), (frames(BARE), build), (ARK_FRAME, project)):
        done = unstack("--strict", "-s", place, stdin=stack, status=3)
        (headline,) = [line for line in done.out.splitlines() if "First frame in the app" in line]
        assert headline.endswith("(unverified)") and "frames are unverified" in done.err
        (report,) = reports(stack, place)
        assert (report["first_in_app"]["verified"], report["modules"][0]["verified"]) == (False, False)
    assert (
        "unverified" not in (out := unstack("-s", build, stdin=dropbox(THROWN)).out) and "same app and version" in out
    )


def test_the_drop_ins_remark(build, tmp_path):
    assert "libshop.so: unverified" in unstack("ndk-stack", "-sym", build, stdin=frames(BARE)).err
    assert unstack("ndk-stack", "-sym", build, stdin=frames(shop.WITH_ID)).err == ""
    project = hvigor(tmp_path / "harmony", "1.2", 11, "pay")
    assert "sourceMaps.map: unverified" in unstack("hstack", "-c", ARK_FRAME, "-s", project).err
    for text, is_remarked in ((ARK_FRAME, True), (jscrash(), False)):
        done = unstack("hstack", "-i", write(tmp_path / "logs/a.log", text), "-s", project)
        assert ("unverified" in done.err) == is_remarked


def test_an_exception_restored_without_any_frame_of_the_app(build):
    done = unstack("-s", build, stdin="a.b: no\n\tat java.lang.Thread.run(Thread.java:1)\n")
    assert "shop.Cart: no" in done.out and "unverified" in done.err


@pytest.mark.parametrize("place", ["/memfd:jit-cache (deleted)", "[anon:dalvik-jit-code-cache]", "jit-cache"])
@pytest.mark.parametrize("symbol", ["", " (art_jni_trampoline+116)", " ([DEDUPED] ?.run+12)"])
def test_nameless_frames_of_the_jit_are_the_systems(place, symbol, tmp_path):
    log = f"      #00 pc 00000000020a1234  {place}{symbol}\n"
    assert not decode(log, tmp_path)[0]["in_app"]
    unstack("--strict", "-s", tmp_path, stdin=log)


def test_a_dex_file_of_another_version_is_refused(tmp_path):
    entries = {
        "AndroidManifest.xml": releases.manifest(tmp_path / "tmp", "2.1", 21),
        "classes.dex": test_dex_frames.dex(),
    }
    apk = write(tmp_path / "kept/app.apk", dalvik.archive(entries))
    log = dropbox(test_dex_frames.frame(f"{shop.APP}/oat/arm64/base.vdex"), "2.0", 20)
    assert verdict(log, apk) == REFUSED
    assert "app.apk was built for 2.1 (21)" in unstack("-s", apk, stdin=log).out
