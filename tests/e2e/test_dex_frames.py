"""Java frames as ART's unwinder prints them, through the APK's DEX files and then the mapping."""

import dalvik
import pytest
from shop import APP, decode, statuses
from tools import unstack, write

CLASS = """
.class La/b;
.super Ljava/lang/Object;
.source "SourceFile"
.method static c()V
    .registers 1
    .line 1
    {padding}
    const/4 v0, 0
    .line 2
    invoke-static {{v0}}, La/b;->c(I)V
    return-void
.end method
.method static c(I)V
    .registers 2
    .line 5
    const/4 v0, 0
    .line 6
    invoke-static {{}}, La/b;->bare()V
    .line 7
    invoke-static {{}}, La/b;->c()V
    return-void
.end method
.method static bare()V
    .registers 1
    const/4 v0, 0
    invoke-static {{}}, La/b;->c()V
    return-void
.end method
"""
MAPPING = """# pg_map_id: {id}
shop.Cart -> a.b:
    1:2:int sum():30:31 -> c
    1:2:void pay():12 -> c
    5:7:void refund(int):50:52 -> c
    0:3:void clear():80:80 -> bare
"""
IN_MEMORY = f"[anon:dalvik-classes2.dex extracted in memory from {APP}/base.apk!classes2.dex]"


def dex(padding=""):
    return dalvik.assemble(CLASS.format(padding=padding))


def apk_bytes(padding="", stored=False):
    return dalvik.archive(
        {"classes.dex": dalvik.assemble(dalvik.marker("abc1234")), "classes2.dex": dex(padding)}, stored
    )


@pytest.fixture
def app(tmp_path):
    write(tmp_path / "out/apk/release/app.apk", apk_bytes())
    write(tmp_path / "out/apk/debug/app.apk", apk_bytes("nop\n" * 9))
    write(tmp_path / "out/mapping/release/mapping.txt", MAPPING.format(id="abc1234"))
    write(tmp_path / "out/mapping/paid/mapping.txt", MAPPING.format(id="def5678").replace("Cart", "Other"))
    return tmp_path / "out"


def frame(place, name="a.b.c", offset=2, pc=None, overload=0):
    pc = dalvik.code_offsets(dex(), name)[overload] + offset if pc is None else pc
    return f"      #13 pc {pc:016x}  {place} ({name}+{offset})\n"


def answer(log, *symbols):
    found = decode(log, *symbols)[-1]
    return found["status"], [(source["function"], source["line"]) for source in found.get("source", [])]


PAY = ("resolved", [("shop.Cart.sum", 31), ("shop.Cart.pay", 12)])


def test_overloads_are_settled_by_offset(app):
    assert answer(frame(IN_MEMORY), app) == PAY
    assert answer(frame(IN_MEMORY, overload=1), app) == ("resolved", [("shop.Cart.refund", 51)])
    assert "\n          shop.Cart.sum  Cart.java:31  (inlined)\n" in unstack("-s", app, stdin=frame(IN_MEMORY)).out


def test_a_frame_without_a_name(app):
    assert answer(frame(IN_MEMORY).split(" (a.b")[0], app) == PAY


def test_methods_that_share_their_code_are_told_apart_by_name_alone(tmp_path):
    path = write(tmp_path / "classes2.dex", dalvik.sharing_code(dex(), "a.b.bare", "a.b.c"))
    assert answer(frame(IN_MEMORY), path)[1] == [("a.b.c", 2)]
    assert answer(frame(IN_MEMORY).split(" (a.b")[0], path)[0] == "ambiguous"


@pytest.mark.parametrize("name", ["base.apk", "plugin.jar"])
def test_a_dex_file_mapped_from_its_archive(tmp_path, name):
    content = apk_bytes(stored=True)
    path, start = write(tmp_path / name, content), dalvik.data_offset(content, "classes2.dex")
    log = frame(f"{APP}/{name} (offset 0x100)", pc=start + dalvik.code_offsets(dex(), "a.b.c")[0] + 2 - 0x100)
    assert answer(log, path, write(tmp_path / "mapping.txt", MAPPING.format(id="abc1234"))) == PAY


def test_a_vdex_frame_has_only_its_name_and_offset_to_go_by(app):
    release, vdex = (app / "apk/release", app / "mapping"), APP + "/oat/arm64/base.vdex"
    assert answer(frame(vdex, offset=2, pc=0x99999), *release)[0] == "ambiguous"
    assert answer(frame(vdex, offset=8, pc=0x99999), *release) == ("resolved", [("shop.Cart.refund", 52)])


def test_a_method_without_lines_is_looked_up_by_its_pc(app):
    assert answer(frame(IN_MEMORY, "a.b.bare"), app) == ("resolved", [("shop.Cart.clear", 80)])
    assert answer(frame(IN_MEMORY, "a.b.bare"), app / "apk") == ("name-only", [("a.b.bare", None)])


def test_a_pc_is_no_line_where_the_mapping_has_none_either(app):
    write(app / "mapping/release/mapping.txt", "# pg_map_id: abc1234\nshop.Cart -> a.b:\n    void clear() -> bare\n")
    assert answer(frame(IN_MEMORY, "a.b.bare"), app) == ("name-only", [("shop.Cart.clear", None)])


def test_a_method_that_the_compiler_made_says_so(app):
    made = '# {"id":"com.android.tools.r8.mapping","version":"2.2"}\nshop.Cart -> a.b:\n    void bridge() -> bare\n'
    made += '      # {"id":"com.android.tools.r8.synthesized"}\n'
    write(app / "mapping/release/mapping.txt", "# pg_map_id: abc1234\n" + made)
    assert "(a.b.bare+2)  (made by the compiler)\n" in unstack("-s", app, stdin=frame(IN_MEMORY, "a.b.bare")).out


@pytest.mark.parametrize("place", ["/memfd:jit-cache (deleted)", APP + "/oat/arm64/base.odex"])
def test_compiled_frames_get_a_name_and_no_line(app, place):
    assert answer(frame(place, "a.b.bare", pc=0x2000), app) == ("name-only", [("shop.Cart.clear", None)])


def test_the_switch_interpreter_does_not_know_the_position(app):
    above = "      #12 pc 00000000002ff738  /apex/com.android.art/lib64/libart.so (ExecuteSwitchImplAsm+8)\n"
    assert answer(above + frame(IN_MEMORY, offset=0), app) == ("name-only", [("shop.Cart.pay", None)])
    assert answer(frame(IN_MEMORY, offset=0), app)[1][0] == ("shop.Cart.sum", 30)


def test_another_builds_apk_is_refused(app):
    assert statuses(decode(frame(IN_MEMORY, overload=1), app / "apk/debug", app / "mapping")) == {"mismatch"}


def test_with_only_one_of_the_two_files(app):
    assert answer(frame(IN_MEMORY), app / "apk/release") == ("approximate", [("a.b.c", 2)])
    assert answer(frame(IN_MEMORY, "a.b.bare"), app / "mapping/release") == ("name-only", [("shop.Cart.clear", None)])


def test_the_platforms_frames_stay_quiet(app):
    log = frame("/system/framework/framework.jar (offset 0x1b9e000)", "android.view.View.performClick", pc=0x292572)
    assert not decode(log, app)[0]["in_app"]
    assert unstack("--strict", "-s", app, stdin=log).out == log + "\n==> The log states no cause\n"


def test_a_damaged_dex_file_is_named(tmp_path):
    path = write(tmp_path / "app.apk", dalvik.archive({"classes2.dex": dex()[:200]}))
    assert f"{path}: classes2.dex: " in unstack("-s", path, stdin=frame(IN_MEMORY)).err
