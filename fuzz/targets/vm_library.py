"""No test writes a script, so the seeds are seeded chance: each calls one native, and then methods of its result."""

import random
import struct
from collections.abc import Iterable

CALL_NATIVE = 14
NATIVES = 2000


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    chance = random.Random(1)
    for number in range(NATIVES):
        yield struct.pack("<BBH", number % 8 == 0, CALL_NATIVE, number) + chance.randbytes(100)
