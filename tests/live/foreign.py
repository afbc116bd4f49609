# SPDX-License-Identifier: MIT
"""Small files in the shapes that other tools give them, and in shapes that no tool does."""

import struct


def varint(value):
    """As protocol buffers have it. Below 2**56, JFR's is the same."""
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Each field is its number, and an integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def pprof_of(types, samples):
    """A sample is its frames from the root, a list for those of one location, and its values."""
    strings, functions, parts = [""], {}, []

    def text(string):
        strings.append(string)
        return len(strings) - 1

    def line(name):
        if name not in functions:
            functions[name] = len(functions) + 1
            parts.append((5, message((1, functions[name]), (2, text(name)))))
        return 4, message((1, functions[name]))

    def location(frames):
        lines = [line(name) for name in reversed([frames] if isinstance(frames, str) else frames)]
        parts.append((4, message((1, len(parts) + 1), *lines)))
        return 1, len(parts)

    parts += [(1, message((1, text(kind)), (2, text(unit)))) for kind, unit in types]
    for frames, values in samples:
        locations = [location(it) for it in reversed(frames)]
        parts.append((2, message(*locations, *[(2, value) for value in values])))
    return message(*parts, *[(6, string.encode()) for string in strings])


def jfr_values(*values):
    return b"".join(
        b"\3" + varint(len(it.encode())) + it.encode() if isinstance(it, str) else varint(it)
        for it in values
    )


def jfr_chunk(types, pools, events):
    """`types` has each one's fields, as "name type"; * marks a reference, and [] an array."""
    ids = {name: 10 + i for i, name in enumerate(["int", "long", "java.lang.String", *types])}
    words = []

    def element(name, attributes, children=()):
        texts = [name, *(str(word) for pair in attributes.items() for word in pair)]
        first, *rest = range(len(words), len(words) + len(texts))
        words.extend(texts)
        return jfr_values(first, len(attributes), *rest, len(children)) + b"".join(children)

    def field(text):
        name, kind = text.split()
        flags = {"constantPool": "true"} if "*" in kind else {"dimension": 1} if "[" in kind else {}
        return element("field", {"name": name, "class": ids[kind.strip("*[]")], **flags})

    def record(body):
        size = len(body) + 3  # padded, as async-profiler does
        return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + body

    classes = [
        element("class", {"name": name, "id": ids[name]}, [*map(field, types.get(name, []))])
        for name in ids
    ]
    root = element("root", {}, [element("metadata", {}, classes)])
    metadata = record(jfr_values(0, 0, 0, 1, len(words), *words) + root)
    body = b"".join(record(jfr_values(ids[name], *values)) for name, *values in events)
    constants = jfr_values(1, 0, 0, 0, 1, len(pools))
    for name, rows in pools.items():
        constants += jfr_values(ids[name], len(rows), *(value for row in rows for value in row))
    content = metadata + body + record(constants)
    header = (
        68 + len(content),
        68 + len(metadata + body),
        68,
        17 * 10**17,
        10**9,
        0,
        10**9,
        1,
    )
    return b"FLR\0" + struct.pack(">HH7QI", 2, 0, *header) + content


def async_profilers_jfr(settings):
    """Three CPU samples, five of elapsed time, a wait of 7 ms for a monitor and one allocation."""
    text, thread, stack = "java.lang.String", "java.lang.Thread*", "jdk.types.StackTrace*"
    sample = ["startTime long", f"sampledThread {thread}", f"stackTrace {stack}", "state State*"]
    event = ["startTime long", f"eventThread {thread}", f"stackTrace {stack}"]
    types = {
        "java.lang.Thread": [f"osName {text}", f"javaName {text}"],
        "State": [f"name {text}"],
        "Symbol": [f"string {text}"],
        "FrameType": [f"description {text}"],
        "Class": ["name Symbol*"],
        "Method": ["type Class*", "name Symbol*", "descriptor Symbol*"],
        "Frame": ["method Method*", "lineNumber int", "type FrameType*"],
        "jdk.types.StackTrace": ["truncated int", "frames Frame[]"],
        "jdk.ActiveSetting": ["startTime long", f"name {text}", f"value {text}"],
        "jdk.ExecutionSample": sample,
        "profiler.WallClockSample": [*sample, "samples int"],
        "jdk.JavaMonitorEnter": [*event, "duration long", "monitorClass Class*"],
        "jdk.ObjectAllocationInNewTLAB": [*event, "objectClass Class*", "tlabSize long"],
    }
    symbols = ["shop/Main$$Lambda$7.0x0000000801001a00", "run", "()V", "libc.so.6", "read", "()L;"]
    pools = {
        "java.lang.Thread": [(1, "os", "main")],
        "State": [(0, "STATE_DEFAULT"), (1, "STATE_RUNNABLE"), (2, "STATE_SLEEPING")],
        "Symbol": list(enumerate([*symbols, "[[Ljava/lang/String;", "shop/Ledger"], 1)),
        "FrameType": [(3, "Native"), (6, "C1 compiled")],
        "Class": [(1, 1), (2, 4), (3, 7), (4, 8)],
        "Method": [(1, 1, 2, 3), (2, 2, 5, 6)],
        "jdk.types.StackTrace": [(1, 0, 1, 1, 12, 6), (2, 0, 2, 2, 0, 3, 1, 12, 6)],
    }
    events = [("jdk.ActiveSetting", 0, *setting) for setting in settings.items()]
    events += [("jdk.ExecutionSample", 5, 1, stack, 0) for stack in (1, 1, 2)]
    events += [
        ("profiler.WallClockSample", 5, 1, 1, 1, 1),
        ("profiler.WallClockSample", 5, 1, 2, 2, 4),
    ]
    events += [("jdk.JavaMonitorEnter", 5, 1, 1, 7_000_000, 4)]
    events += [("jdk.ObjectAllocationInNewTLAB", 5, 1, 1, 3, 4096)]
    return jfr_chunk(types, pools, events)
