"""Ten times as much of each thing that has a limit, or that grows with an app."""

import gzip
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import inputs
import mapping
import traces
from crashes import FRAMES, build_id, decode, frame, random_sites, sources, store_add, tombstones, write_log
from race import UNSTACK, Command, Entrant, NotComparable, output, race
from tables import Row, tenfold


class SmallLibrary:
    """Copies of one library that differ in their build IDs."""

    def __init__(self, folder: Path) -> None:
        source, self.path = folder / "shop.c", folder / "libshop.so"
        source.write_text("int total(int price, int count) {\n    return price * count;\n}\n")
        output(["gcc", "-g", "-shared", "-nostdlib", "-Wl,--build-id=sha1", source, "-o", self.path])
        self.identity, self.site = build_id(self.path), random_sites(self.path, 1)[0]

    def copy(self, path: Path, number: int) -> str:
        """Returns a frame in the copy."""
        identity = number.to_bytes(4, "little").hex() + self.identity[8:]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.path.read_bytes().replace(bytes.fromhex(self.identity), bytes.fromhex(identity)))
        return frame(self.site, path.name, identity)


def checked(command: Command, frames: int) -> Entrant:
    """A run that gave up early would seem to grow well."""
    found = sources(command)
    if len(found) != frames or sum(map(bool, found)) < frames * 0.99:
        raise NotComparable(f"{' '.join(map(str, command))} explains {sum(map(bool, found))} of {frames} frames")
    return Entrant(command)


def log_of(folder: Path, frames: list[str], tail: str = "") -> Path:
    log = folder / "crash.log"
    log.write_text(tombstones(frames) + tail)
    return log


def many_crashes(folder: Path, count: int) -> Entrant:
    return checked(decode(write_log(folder / "crash.log", inputs.python(), count), inputs.python()), count)


def deep_stack(folder: Path, count: int) -> Entrant:
    return checked(decode(write_log(folder / "crash.log", inputs.python(), count, count), inputs.python()), count)


def deep_java_stack(folder: Path, count: int) -> Entrant:
    release = mapping.generate(folder, 10**6, count)
    return release.check(decode(release.stack, release.mapping))


def named_libraries(folder: Path, count: int) -> Entrant:
    library = SmallLibrary(folder)
    frames = [library.copy(folder / f"project/part{n}/libpart{n}.so", n) for n in range(count)]
    return checked(decode(log_of(folder, frames), folder / "project"), count)


def builds_of_one_library(folder: Path, count: int) -> Entrant:
    library = SmallLibrary(folder)
    frames = [library.copy(folder / f"project/build{n}/libshop.so", n) for n in range(count)]
    return checked(decode(log_of(folder, frames[-1:] * FRAMES), folder / "project"), FRAMES)


def other_files(folder: Path, count: int) -> Entrant:
    for n in range(count):
        file = folder / f"project/feature{n // 50}/screen{n}.{('kt', 'xml', 'png', 'json', 'txt')[n % 5]}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    frames = [SmallLibrary(folder).copy(folder / "project/libshop.so", 0)] * FRAMES
    return checked(decode(log_of(folder, frames), folder / "project"), FRAMES)


def stored_releases(folder: Path, count: int) -> Entrant:
    """Each has a library and a mapping, and the crash has frames of both."""
    library, builds = SmallLibrary(folder), folder / "builds"
    frames = [library.copy(builds / f"{n}/libshop.so", n) for n in range(count)]
    releases = [mapping.generate(builds / f"{n}", 5_000, map_id=f"{n:07x}") for n in range(count)]
    output(store_add(folder / "store", builds))
    log = log_of(folder, frames[-1:] * FRAMES, releases[-1].stack.read_text())
    return checked(decode(log, folder / "store"), 2 * FRAMES)


def long_lines(folder: Path, size: int) -> Entrant:
    """Of text that is full of near misses."""
    library, chatter = SmallLibrary(folder), ("I/Shop: " + "#1 pc (at a.b:0x1f " * size)[:size] + "\n"
    frames = [library.copy(folder / "project/libshop.so", 0)] * FRAMES
    return checked(decode(log_of(folder, frames, chatter * 200), folder / "project"), FRAMES)


def packed_log(folder: Path, size: int) -> Entrant:
    library, chatter = SmallLibrary(folder), "01-31 12:00:00.000  4321  4321 I Shop    : the cart was drawn\n"
    log = log_of(folder, [library.copy(folder / "project/libshop.so", 0)] * FRAMES, chatter * (size // len(chatter)))
    log.write_bytes(gzip.compress(log.read_bytes()))
    return checked(decode(log, folder / "project"), FRAMES)


def inlined_calls(folder: Path, depth: int) -> Entrant:
    source, library = folder / "deep.c", folder / "libdeep.so"
    inline = "static inline __attribute__((always_inline)) void"
    calls = "".join(f"{inline} step{n + 1}(void) {{ step{n}(); }}\n" for n in range(depth))
    body = '__asm__ volatile(".rept 999; nop; .endr");'
    source.write_text(f"{inline} step0(void) {{ {body} }}\n{calls}void run(void) {{ step{depth}(); }}\n")
    output(["gcc", "-g", "-shared", "-nostdlib", "-Wl,--build-id=sha1", source, "-o", library])
    return checked(decode(write_log(folder / "crash.log", library, 1000), library), 1000)


def deep_folders(folder: Path, depth: int) -> Entrant:
    for branch in range(100):
        (folder / "project" / f"feature{branch}" / ("part/" * depth)).mkdir(parents=True)
    frames = [SmallLibrary(folder).copy(folder / "project/feature0" / ("part/" * depth) / "libshop.so", 0)] * FRAMES
    return checked(decode(log_of(folder, frames), folder / "project"), FRAMES)


def archive_entries(folder: Path, count: int) -> Entrant:
    frames = [SmallLibrary(folder).copy(folder / "project/libshop.so", 0)] * FRAMES
    with zipfile.ZipFile(folder / "app.apk", "w") as archive:
        for n in range(count):
            archive.writestr(f"res/drawable/icon{n}.png", "")
        archive.write(folder / "project/libshop.so", "lib/x86_64/libshop.so")
    return checked(decode(log_of(folder, frames), folder / "app.apk"), FRAMES)


def mapped_files(folder: Path, count: int) -> Entrant:
    keys = [f"entry|entry|1.0.0|src/main/ets/page{n}.ts" for n in range(count)]
    page = {"version": 3, "sources": ["entry/src/main/ets/Page.ets"], "names": [], "mappings": "AACA,IAAI;" * 500}
    (folder / "sourceMaps.map").write_text(json.dumps(dict.fromkeys(keys, page), indent=2))
    (folder / "crash.log").write_text("".join(f"    at draw ({key}:400:5)\n" for key in keys[-FRAMES:]))
    return checked(decode(folder / "crash.log", folder / "sourceMaps.map"), FRAMES)


def trace_events(folder: Path, count: int) -> Entrant:
    traces.generate(folder / "tap.trace", count)
    return Entrant([UNSTACK, "trace", "top", folder / "tap.trace"])


CASES: list[tuple[str, Callable[[Path, int], Entrant], int]] = [
    ("Native frames, in many crashes", many_crashes, 10_000),
    ("Native frames, in one stack", deep_stack, 1_000),
    ("Java frames, in one stack", deep_java_stack, 1_000),
    ("Libraries in a project, each with a frame", named_libraries, 200),
    ("Builds of one library in a project", builds_of_one_library, 200),
    ("Other files in a project", other_files, 5_000),
    ("Releases in a store", stored_releases, 100),
    ("Bytes in each of 200 lines", long_lines, 4_000),
    ("Bytes in a gzip log", packed_log, 10**7),
    ("Inline depth, at 1,000 frames", inlined_calls, 20),
    ("Folder depth, in 100 places", deep_folders, 6),
    ("Entries in an APK", archive_entries, 20_000),
    ("Files in a sourceMaps.map", mapped_files, 2_000),
    ("Events in a method trace", trace_events, 700_000),
]


def results(scratch: Path) -> Iterator[Row]:
    for work, prepare, small in CASES:
        entrants = []
        for count in (small, 10 * small):
            folder = scratch / f"{prepare.__name__}-{count}"
            folder.mkdir()
            entrants.append(prepare(folder, count))
        yield tenfold(f"{work}: {small:,} to {10 * small:,}", race(*entrants))
