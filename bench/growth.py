"""Ten times the frames, the files and the releases."""

from collections.abc import Callable, Iterator
from pathlib import Path

import inputs
import mapping
from crashes import FRAMES, build_id, decode, frame, random_sites, sources, store_add, tombstones, write_log
from race import Command, Entrant, NotComparable, output, race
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


CASES: list[tuple[str, Callable[[Path, int], Entrant], int]] = [
    ("Native frames, in many crashes", many_crashes, 10_000),
    ("Native frames, in one stack", deep_stack, 1_000),
    ("Java frames, in one stack", deep_java_stack, 1_000),
    ("Libraries in a project, each with a frame", named_libraries, 200),
    ("Builds of one library in a project", builds_of_one_library, 200),
    ("Other files in a project", other_files, 5_000),
    ("Releases in a store", stored_releases, 100),
]


def results(scratch: Path) -> Iterator[Row]:
    for work, prepare, small in CASES:
        entrants = []
        for count in (small, 10 * small):
            folder = scratch / f"{prepare.__name__}-{count}"
            folder.mkdir()
            entrants.append(prepare(folder, count))
        yield tenfold(f"{work}: {small:,} to {10 * small:,}", race(*entrants))
