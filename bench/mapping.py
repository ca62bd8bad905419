"""One Java stack against a large R8 mapping."""

import random
import string
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crashes import FRAMES, decode, store_add
from race import UNSTACK, Command, Entrant, NotComparable, output, race
from tables import Row, about_the_same, duel, tenfold

JARS = [Path("/usr/share/java/retrace.jar"), Path("/usr/share/java/proguard.jar")]
TYPES = ["void", "int", "boolean", "java.lang.String", "java.util.List", "android.content.Context"]


def short_name(number: int) -> str:
    letter = string.ascii_lowercase[number % 26]
    return short_name(number // 26 - 1) + letter if number >= 26 else letter


def original(number: int) -> str:
    return f"com.example.shop.feature{number // 50}.Screen{number}"


def one_class(number: int, chance: random.Random) -> tuple[str, str, list[str]]:
    """The class's lines, a frame in it, and the frames that this one stands for. Half the ranges hold inlined code."""
    shipped = f"{short_name(number // 100)}.{short_name(number % 100)}"
    lines = [f"{original(number)} -> {shipped}:", f'# {{"id":"sourceFile","fileName":"Screen{number}.java"}}']
    lines += [f"    {chance.choice(TYPES[1:])} field{i} -> {short_name(i)}" for i in range(chance.randrange(6))]
    sites = []
    for i in range(chance.randrange(1, 12)):
        name, signature = short_name(i), f"{chance.choice(TYPES)} action{i}({chance.choice(TYPES[1:])})"
        for first in range(1, 4 * chance.randrange(2, 6), 4):
            span, source = f"    {first}:{first + 3}:", chance.randrange(1, 900)
            if number and chance.random() < 0.5:
                other, call = chance.randrange(number), chance.randrange(1, 900)
                lines += [f"{span}int {original(other)}.helper():{source}:{source + 3} -> {name}"]
                lines += [f"{span}{signature}:{call}:{call} -> {name}"]
                chain = [(other, "helper", source + 1), (number, f"action{i}", call)]
            else:
                lines += [f"{span}{signature}:{source}:{source + 3} -> {name}"]
                chain = [(number, f"action{i}", source + 1)]
            if first == 1 and chance.random() < 0.3:
                lines += ['      # {"id":"com.android.tools.r8.residualsignature","signature":"(La/b;)V"}']
            sites.append((f"\tat {shipped}.{name}(SourceFile:{first + 1})", chain))
    frame, chain = chance.choice(sites)
    return "\n".join(lines) + "\n", frame, [f"\tat {original(c)}.{m}(Screen{c}.java:{n})" for c, m, n in chain]


@dataclass(frozen=True)
class Release:
    mapping: Path
    stack: Path
    restored: list[str]

    def check(self, command: Command) -> Entrant:
        """The command, which reads the stack from standard input or its file, must print the source's stack first."""
        if output(command, self.stack).splitlines()[: len(self.restored)] != self.restored:
            raise NotComparable(f"{' '.join(map(str, command))} does not restore the generated stack")
        return Entrant(command, self.stack)


def generate(folder: Path, size: int, frames: int = FRAMES, map_id: str = "") -> Release:
    """With a `map_id`, the frames name their mapping by it."""
    chance = random.Random(1)
    sites: list[tuple[str, list[str]]] = []
    folder.mkdir(parents=True, exist_ok=True)
    mapping, stack = folder / "mapping.txt", folder / "stack.log"
    with mapping.open("w") as out:
        size -= out.write('# compiler: R8\n# {"id":"com.android.tools.r8.mapping","version":"2.2"}\n')
        size -= out.write(f"# pg_map_id: {map_id or '5ca1ab1'}\n")
        while size > 0:
            text, frame, chain = one_class(len(sites), chance)
            size -= out.write(text)
            sites.append((frame.replace("SourceFile", f"r8-map-id-{map_id}") if map_id else frame, chain))
    chosen, title = chance.choices(sites, k=frames), "java.lang.IllegalStateException: no cart"
    stack.write_text("\n".join([title, *(frame for frame, _ in chosen)]) + "\n")
    return Release(mapping, stack, [title, *(line for _, chain in chosen for line in chain)])


def results(scratch: Path) -> Iterator[Row]:
    if not all(jar.exists() for jar in JARS):
        raise NotComparable("ProGuard's retrace is missing: install proguard-cli")
    releases = [generate(scratch / f"{megabytes}", megabytes * 10**6) for megabytes in (10, 100)]
    stores, large = [scratch / "small-store", scratch / "large-store"], releases[1]
    pairs = list(zip(releases, stores, strict=True))
    adding = race(*(Entrant(store_add(store, each.mapping), product=store) for each, store in pairs))
    plain = [each.check([UNSTACK, "retrace", each.mapping]) for each in releases]
    stored = [each.check(decode(each.stack, store)) for each, store in pairs]
    peer = large.check(["java", "-cp", ":".join(map(str, JARS)), "proguard.retrace.ReTrace", large.mapping])
    *ours, theirs = race(*plain, *stored, peer)
    yield duel(f"100 MB mapping, {FRAMES} frames", "ProGuard's retrace", [ours[1], theirs])
    yield duel("The same from the store", "ProGuard's retrace", [ours[3], theirs])
    yield about_the_same("The stored mapping: 10 to 100 MB", ours[2:])
    yield tenfold("The mapping, with no index: 10 to 100 MB", ours[:2])
    yield tenfold("The mapping, in `store add`: 10 to 100 MB", adding)
