"""One Java stack against a large R8 mapping."""

import random
import string
from collections.abc import Iterator
from pathlib import Path

from race import UNSTACK, NotComparable, Result, output, race

MAPPING_BYTES = 100 * 10**6
FRAMES = 32
ROUNDS = 5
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


def generate(mapping: Path, stack: Path) -> list[str]:
    """Writes both files, and returns the restored stack."""
    chance, sites = random.Random(1), []
    with mapping.open("w") as out:
        size = out.write('# compiler: R8\n# {"id":"com.android.tools.r8.mapping","version":"2.2"}\n')
        while size < MAPPING_BYTES:
            text, frame, chain = one_class(len(sites), chance)
            size += out.write(text)
            sites.append((frame, chain))
    chosen, title = chance.sample(sites, FRAMES), "java.lang.IllegalStateException: no cart"
    stack.write_text("\n".join([title, *(frame for frame, _ in chosen)]) + "\n")
    return [title, *(line for _, chain in chosen for line in chain)]


def results(scratch: Path) -> Iterator[Result]:
    if not all(jar.exists() for jar in JARS):
        raise NotComparable("ProGuard's retrace is missing: install proguard-cli")
    mapping, stack, peer = scratch / "mapping.txt", scratch / "stack.txt", scratch / "proguard-retrace"
    wanted = generate(mapping, stack)
    peer.write_text(f'#!/bin/sh\nexec java -cp {":".join(map(str, JARS))} proguard.retrace.ReTrace "$@"\n')
    peer.chmod(0o755)
    ours, theirs = [UNSTACK, "retrace", mapping], [peer, mapping]
    for command in (ours, theirs):
        if output(command, stack).splitlines() != wanted:
            raise NotComparable(f"{command[0]} does not restore the generated stack")
    yield race(f"100 MB mapping, {FRAMES} frames", ours, theirs, stack, ROUNDS)
