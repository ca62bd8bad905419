"""Build folders of whole releases, and the store commands."""

import contextlib
import json
import os
import zipfile

import dalvik
from maps import source_map
from tools import tool, unstack, write

PACKAGE = "com.example.shop"
FRAMEWORK = "/usr/share/android-framework-res/framework-res.apk"
JAVA_FRAME = "\tat a.b.c(SourceFile:2)\n"
ARK_KEY, ARK_SOURCE = "entry|entry|1.0.0|src/main/ets/a/b.ts", "entry/src/main/ets/Cart.ets"
ARK_FRAME = f"    at p1 ({ARK_KEY}:2:5)\n"
ARK_FOLDER = "entry/build/default/cache/default/default@CompileArkTS/esmodule/release"


def manifest(folder, version, code, package=PACKAGE, flags=()):
    """As aapt2 compiles it."""
    facts = f'package="{package}" android:versionName="{version}" android:versionCode="{code}"'
    text = f'<manifest xmlns:android="http://schemas.android.com/apk/res/android" {facts}><application/></manifest>'
    source = write(folder / "AndroidManifest.xml", text)
    tool("aapt2", "link", *flags, "-I", FRAMEWORK, "--manifest", source, "-o", folder / "linked")
    with zipfile.ZipFile(folder / "linked") as linked:
        return linked.read("AndroidManifest.xml")


def mapping_text(name, map_id=None):
    header = f"# compiler: R8\n# pg_map_id: {map_id}\n" if map_id else ""
    return f"{header}shop.{name} -> a.b:\n    1:4:void pay():11:14 -> c\n"


def gradle(folder, version, code, name, map_id=None, variant="release", package=PACKAGE):
    """A build whose frame a.b.c:2 is shop.NAME.pay:12."""
    entries = {
        "AndroidManifest.xml": manifest(folder / "tmp", version, code, package),
        "classes.dex": dalvik.assemble(dalvik.marker(map_id) if map_id else ".class LA;\n.super Ljava/lang/Object;\n"),
    }
    write(folder / f"outputs/apk/{variant}/app-{variant}.apk", dalvik.archive(entries))
    if name:
        write(folder / f"outputs/mapping/{variant}/mapping.txt", mapping_text(name, map_id))
    return folder


def hvigor(folder, version, line, name=None):
    """A project whose frame p1:2:5 is at that line, in the function NAME if it is obfuscated."""
    facts = f"// versionName: '0'\n  bundleName: '{PACKAGE}', /* versionName: '0' */ \"versionName\": \"{version}\""
    write(folder / "AppScope/app.json5", f"{{app: {{\n  {facts}, versionCode: 7,}}}}")
    entry = source_map(ARK_SOURCE, {2: [(5, line, 3)]}, **{"entry-package-info": "entry|1.0.0"})
    write(folder / ARK_FOLDER / "sourceMaps.map", json.dumps({ARK_KEY: entry}))
    if name:
        names = {ARK_SOURCE: {"IdentifierCache": {}, "MemberMethodCache": {f"{name}:1:99": "p1"}}}
        write(folder / ARK_FOLDER / "obfuscation/nameCache.json", json.dumps(names))
    return folder


def hap(folder, version, package=PACKAGE):
    """What a product of that project has built, whatever its app.json5 says."""
    module = json.dumps({"app": {"bundleName": package, "versionName": version, "versionCode": 7}})
    write(folder / "entry/build/default/outputs/default/entry.hap", dalvik.archive({"module.json": module.encode()}))


def add(*arguments, status=0):
    return unstack("store", "add", "--store", "store", *arguments, status=status)


def listed():
    return json.loads(unstack("store", "list", "--store", "store", "--json").out)["releases"]


def prune(*arguments, status=0):
    return unstack("store", "prune", "--store", "store", *arguments, status=status)


@contextlib.contextmanager
def read_only(folder):
    """Yields the words to put before the program. Permissions do not bind root, so root gives up that right."""
    tool("chmod", "-R", "a-w", folder)
    try:
        yield ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    finally:
        tool("chmod", "-R", "u+w", folder)


def snapshot(folder):
    """What any write would change."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
