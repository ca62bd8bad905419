"""Writes method traces of each version. An event is (thread, action, method ID, CPU time, wall time), in µs."""

import gzip
import struct
from functools import partial

ENTER, RETURN, THROW = range(3)
TICKS_PER_SECOND, FIRST_TICK = 25_000_000, 10**15


def method_fields(name):
    owner, _, rest = name.partition("(")[0].rpartition(".")
    return f"{owner}\t{rest}\t({name.partition('(')[2] or ')V'}\tSource.java\n"


def text_part(version, keys, threads=(), methods=()):
    lines = [f"*version\n{version}\n", *(f"{key}={value}\n" for key, value in keys.items()), "*threads\n"]
    lines += [f"{number}\t{name}\n" for number, name in dict(threads).items()]
    lines += ["*methods\n", *(f"{number:#x}\t{method_fields(name)}" for number, name in dict(methods).items())]
    return "".join([*lines, "*end\n"]).encode()


def header(word, record_size):
    return struct.pack("<4sHHQH14x", b"SLOW", word, 32, 0, record_size)


def record(version, event, clock):
    thread, action, method, cpu, wall = event
    times = {"dual": [cpu, wall], "wall": [wall], "thread-cpu": [cpu]}[clock]
    start = struct.pack("<BI" if version == 1 else "<HI", thread % 65536, method | action)
    return start + b"".join(struct.pack("<I", time % 2**32) for time in times)


def buffered(threads, methods, events, version=3, clock="dual", keys=()):
    keys = {"clock": clock, "num-method-calls": len(events), **dict(keys)}
    records = b"".join(record(version, event, clock) for event in events)
    return text_part(version, keys, threads, methods) + header(version, 14 if version == 3 else 0) + records


def sized(text):
    return struct.pack("<H", len(text.encode())) + text.encode()


def streaming(threads, methods, events, version=3, clock="dual"):
    parts, threads, methods = [header(0xF0 | version, 14 if version == 3 else 10)], dict(threads), dict(methods)
    for event in events:
        if event[0] in threads:
            parts.append(struct.pack("<HBH", 0, 2, event[0]) + sized(threads.pop(event[0])))
        if event[2] in methods:
            parts.append(b"\0\0\1" + sized(f"{event[2]:#x}\t{method_fields(methods.pop(event[2]))}"))
        parts.append(record(version, event, clock))
    summary = text_part(version, {"clock": clock})
    return b"".join([*parts, struct.pack("<HBI", 0, 3, len(summary)), summary])


def leb(value, signed=False):
    out = bytearray()
    while True:
        byte, value = value & 127, value >> 7
        if (value, byte >> 6) in ((0, 0), (-1, 1)) or (value == 0 and not signed):
            return bytes([*out, byte])
        out.append(byte | 128)


def deltas(events, dual, scale, before=(0, 0, 0, 0, 0)):
    out = b""
    for event in events:
        out += leb((event[2] | event[1]) - (before[2] | before[1]), True) + leb((event[4] - before[4]) * scale)
        out += leb((event[3] - before[3]) * scale) if dual else b""
        before = event
    return out


def ticks(events, dual):
    out, last_word, last_cpu, last_method = b"", 0, 0, 0
    for _, action, method, cpu, wall in events:
        word = (FIRST_TICK + wall * TICKS_PER_SECOND // 10**6) << 2 | action
        out += leb(word - last_word, True) + (leb((cpu - last_cpu) * 1000) if dual else b"")
        if action == ENTER:
            out, last_method = out + leb(method - last_method, True), method
        last_word, last_cpu = word, cpu
    return out


def counted(thread, count, body):
    return struct.pack("<BI", 2, thread) + count.to_bytes(3, "little") + struct.pack("<I", len(body)) + body


def event_packet(layout, batch, dual):
    thread, action, method, cpu, wall = batch[0]
    if layout == "first-in-header":
        body = deltas(batch[1:], dual, 1, batch[0])
        times = struct.pack("<II", cpu, wall) if dual else struct.pack("<I", wall)
        sizes = struct.pack("<HH", len(batch) - 1, len(body))
        return struct.pack("<BIQ", 2, thread, method | action) + times + sizes + body
    if layout == "split":
        rest = counted(thread, len(batch), deltas(batch[1:], dual, 1, batch[0]))
        return counted(thread, 1, deltas(batch[:1], dual, 1)) + rest
    body = ticks(batch, dual) if layout == "ticks" else deltas(batch, dual, 1000 if layout == "nanoseconds" else 1)
    return counted(thread, len(batch), body)


def packets(threads, methods, events, version, layout):
    clock = (FIRST_TICK, TICKS_PER_SECOND) if layout == "ticks" else (0, 0)
    parts = [struct.pack("<4sHQQQ2x", b"SLOW", version, 0, *clock)]
    parts += [struct.pack("<BI", 0, number) + sized(name) for number, name in threads.items()]
    for start in range(0, len(events), 5):
        for thread in threads:
            if batch := [event for event in events[start : start + 5] if event[0] == thread]:
                parts.append(event_packet(layout, batch, version == 5))
    parts += [struct.pack("<BQ", 1, number) + sized(method_fields(name)) for number, name in methods.items()]
    unit = "nsec" if layout == "nanoseconds" else "usec"
    summary = text_part(version, {"clock": "dual" if version == 5 else "wall", f"elapsed-time-{unit}": 1})
    return b"".join([*parts, b"\3", sized(summary.decode())])


WRITERS = {
    "1": partial(buffered, version=1, clock="wall"),
    "2": partial(buffered, version=2, clock="wall"),
    "3": buffered,
    "2-streaming": partial(streaming, version=2, clock="wall"),
    "3-streaming": streaming,
    "3-gzip": lambda *content: gzip.compress(buffered(*content)),
} | {
    f"{version}-{layout}": partial(packets, version=version, layout=layout)
    for version in (4, 5)
    for layout in ("first-in-header", "deltas", "nanoseconds", "split", "ticks")
}


def script(text, thread=1):
    """Methods and events from words such as `+a.B.run@10`, `-a.B.run@20` and `!a.B.run@30`. CPU time is half."""
    ids, events = {}, []
    for word in text.split():
        if word[0] == "#":
            thread = int(word[1:])
            continue
        name, _, time = word[1:].rpartition("@")
        method = ids.setdefault(name, 4 * len(ids))
        events.append((thread, "+-!".index(word[0]), method, int(time) // 2, int(time)))
    return {number: name for name, number in ids.items()}, events
