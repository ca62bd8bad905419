"""Made-up places in real libraries, the logs that name them, and what unstack makes of those."""

import functools
import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

from race import UNSTACK, Command, llvm, output

FRAMES = 32
APP_LIBRARIES = "/data/app/~~Zm9v==/com.example.shop-YmFy==/lib/arm64"
TOMBSTONE_HEAD = f"""{" ".join(["***"] * 16)}
pid: 4321, tid: 4321, name: example.shop  >>> com.example.shop <<<
signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0000000000000000

backtrace:
"""


@dataclass(frozen=True)
class Site:
    address: int
    function: str  # demangled
    offset: int


@functools.cache
def functions(binary: Path) -> list[tuple[int, int, str]]:
    listing = output([llvm("llvm-nm"), "-S", "--defined-only", "--demangle", binary])
    found = re.findall(r"(?m)^(\w+) (0*[1-9a-f]\w*) [tTwW] (.*)", listing)
    return [(int(start, 16), int(size, 16), name) for start, size, name in found]


def build_id(binary: Path) -> str:
    return str(re.findall(r"Build ID: (\w+)", output([llvm("llvm-readelf"), "--notes", binary]))[0])


def random_sites(binary: Path, count: int) -> list[Site]:
    """A random function, then a random byte in it. A longer list starts with the shorter."""
    chance, sites = random.Random(1), []
    for _ in range(count):
        start, size, name = chance.choice(functions(binary))
        offset = chance.randrange(size)
        sites.append(Site(start + offset, name, offset))
    return sites


def write_addresses(path: Path, binary: Path, count: int) -> Path:
    path.write_text("".join(f"{site.address:#x}\n" for site in random_sites(binary, count)))
    return path


def frame(site: Site, library: str, identity: str) -> str:
    return f"pc {site.address:016x}  {APP_LIBRARIES}/{library} ({site.function}+{site.offset}) (BuildId: {identity})"


def tombstones(frames: list[str], depth: int = FRAMES) -> str:
    return "".join(
        f"{'' if n % depth else TOMBSTONE_HEAD}      #{n % depth:02} {text}\n" for n, text in enumerate(frames)
    )


def write_log(path: Path, binary: Path, count: int, depth: int = FRAMES) -> Path:
    identity = build_id(binary)
    path.write_text(tombstones([frame(site, binary.name, identity) for site in random_sites(binary, count)], depth))
    return path


def decode(log: Path, symbols: Path) -> Command:
    return [UNSTACK, "decode", "-s", symbols, log]


def store_add(store: Path, path: Path) -> Command:
    return [UNSTACK, "store", "add", "--store", store, path]


def sources(command: Command) -> list[list[dict[str, object]]]:
    """What a `decode` command gives for each frame."""
    reports = map(json.loads, output([*command, "--json"]).splitlines())
    return [each.get("source") or [] for report in reports for stack in report["stacks"] for each in stack["frames"]]
