# SPDX-License-Identifier: MIT
"""A JFR file as it is written, with the keys and declarations that the JDK's reader hides."""

import io
import struct


class Chunk:
    """`types` has each declared type's fields, and `pools` its values by key, both by its name."""

    def __init__(self, content):
        self.size, pools, metadata = struct.unpack_from(">QQQ", content, 8)
        self._input = io.BytesIO(content[: self.size])
        self._read_metadata(metadata)
        self._read_pools(pools)
        self.events, at = [], 68
        while at < pools:
            self._input.seek(at)
            at += self._number()
            name = self._names[self._number()]
            self.events.append({"type": name, **self._value(name)})
            assert self._input.tell() == at

    def _number(self):
        value = 0
        for shift in range(0, 64, 7):
            (byte,) = self._input.read(1)
            value |= (byte if shift == 56 else byte & 0x7F) << shift
            if byte < 0x80 or shift == 56:
                return value

    def _numbers(self, count):
        return [self._number() for _ in range(count)]

    def _text(self):
        encoding = self._number()
        assert encoding in (0, 3), "async-profiler's converter reads symbols only as UTF-8"
        return self._input.read(self._number()).decode() if encoding else None

    def _element(self, texts):
        name, words = texts[self._number()], [texts[i] for i in self._numbers(2 * self._number())]
        children = [self._element(texts) for _ in range(self._number())]
        return {"element": name, "children": children, **dict(zip(words[::2], words[1::2]))}

    def _read_metadata(self, offset):
        self._input.seek(offset)
        texts = [self._text() for _ in range(self._numbers(6)[-1])]
        classes = self._element(texts)["children"][0]["children"]
        self._names = {int(it["id"]): it["name"] for it in classes}
        self.types = {
            it["name"]: [child for child in it["children"] if child["element"] == "field"]
            for it in classes
        }

    def _read_pools(self, offset):
        self._input.seek(offset)
        self.pools = {}
        for _ in range(self._numbers(7)[-1]):
            name = self._names[self._number()]
            self.pools[name] = {self._number(): self._value(name) for _ in range(self._number())}

    def _value(self, name):
        if name == "java.lang.String":
            return self._text()
        return {field["name"]: self._field(field) for field in self.types[name]} or self._number()

    def _field(self, field):
        name = self._names[int(field["class"])]
        if "dimension" in field:
            return [self._value(name) for _ in range(self._number())]
        return self._number() if "constantPool" in field else self._value(name)

    def _symbol(self, key):
        return self.pools["jdk.types.Symbol"][key]["string"]

    def frames(self, event):
        """From the leaf, each as its class, its method and the key of its type."""
        frames = []
        for frame in self.pools["jdk.types.StackTrace"][event["stackTrace"]]["frames"]:
            method = self.pools["jdk.types.Method"][frame["method"]]
            holder = self._symbol(self.pools["java.lang.Class"][method["type"]]["name"])
            frames.append((holder, self._symbol(method["name"]), frame["type"]))
        return frames


def chunks_of(path):
    content, chunks = path.read_bytes(), []
    while content:
        chunks.append(Chunk(content))
        content = content[chunks[-1].size :]
    return chunks


def stacks_of(path):
    """The frames of each sample, of either event: async-profiler's converter adds them up."""
    return [
        chunk.frames(event)
        for chunk in chunks_of(path)
        for event in chunk.events
        if event["type"] in ("jdk.ExecutionSample", "jdk.CPUTimeSample")
    ]
