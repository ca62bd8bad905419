"""`dex run` beside the JVM's own interpreter, on programs long enough that the JVM's start does not matter."""

import sys
from collections.abc import Iterator
from pathlib import Path

from race import ROOT, UNSTACK, Command, Entrant, NotComparable, output, race
from tables import Row, duel

sys.path.append(str(ROOT / "tests/vm"))
import dexer  # noqa: E402

SOURCES = [ROOT / "bench/programs/Work.java"]
HALF_THE_SPEED = 0.5
WORK = {
    "recursion": "static calls",
    "interfaces": "interface calls",
    "sieve": "loops over an array",
    "wide": "loops of long and double arithmetic",
    "trees": "allocation",
    "strings": "calls into the core library",
}


def results(_scratch: Path) -> Iterator[Row]:
    classes, dex = dexer.java_classes(SOURCES), dexer.java_to_dex(SOURCES)
    for name, work in WORK.items():
        ours: Command = [UNSTACK, "dex", "run", dex, "Work.main", name]
        theirs: Command = ["java", "-Xint", "-cp", classes, "Work", name]
        if output(ours) != output(theirs):
            raise NotComparable(f"the results of {name} differ")
        yield duel(f"`dex run`, {work}", "java -Xint", race(Entrant(ours), Entrant(theirs)), speed=HALF_THE_SPEED)
