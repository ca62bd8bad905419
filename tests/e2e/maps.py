"""Writes source maps from plain positions, so that a test states what it expects in the same terms."""

import string

DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"


def vlq(*numbers):
    text = ""
    for number in numbers:
        bits = abs(number) << 1 | (number < 0)
        while bits >= 32:
            text, bits = text + DIGITS[bits & 31 | 32], bits >> 5
        text += DIGITS[bits]
    return text


def mappings(lines):
    """From {generated line: [(column, source line, source column[, source index])]}, from 1 but for the index."""
    rows, before = [], (0, 1, 1)
    for line in range(1, max(lines) + 1):
        segments, column = [], 1
        for at, *place in lines.get(line, []):
            now = (place[2] if len(place) > 2 else 0, *place[:2]) if place else before
            steps = [a - b for a, b in zip(now, before, strict=True)] if place else []
            segments.append(vlq(at - column, *steps))
            column, before = at, now
        rows.append(",".join(segments))
    return ";".join(rows)


def source_map(sources, lines, **members):
    sources = [sources] if isinstance(sources, str) else sources
    return {"version": 3, "sources": sources, "names": [], "mappings": mappings(lines), **members}


def spots(frames):
    """The function, file, line and column of each frame, or its status if it has none."""
    members = ("function", "file", "line", "column")
    return [
        tuple(frame["source"][0][m] for m in members) if frame.get("source") else frame["status"] for frame in frames
    ]
