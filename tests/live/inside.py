# SPDX-License-Identifier: MIT
"""A JVM's memory and jitctl's journal, read without jitctl."""

import struct
from dataclasses import dataclass

from isas import HOST

# The same in JDK 8 to 25.
METHOD_OF_DATA, SIZE_OF_DATA, DATA_OF_METHOD = 8, 16, 16


@dataclass(frozen=True)
class Edit:
    address: int
    kind: str
    original: bytes
    edited: bytes


def journal_path(jitctl):
    (path,) = jitctl.state_dir.glob("*.journal")
    return path


def journal_edits(jitctl):
    """The edits of each body, by the address of its code."""
    edits = {}
    for kind, *words in map(str.split, journal_path(jitctl).read_text().splitlines()):
        if kind == "body":
            code = int(words[5], 16)
            edits[code] = []
        elif kind in ("b", "v"):
            edits[code].append(Edit(code + int(words[0], 16), kind, *map(bytes.fromhex, words[1:])))
    return edits


class Memory:
    def __init__(self, pid):
        self.path = f"/proc/{pid}/mem"

    def read(self, address, size):
        with open(self.path, "rb", buffering=0) as memory:
            memory.seek(address)
            return memory.read(size)

    def write(self, address, data):
        with open(self.path, "r+b", buffering=0) as memory:
            memory.seek(address)
            memory.write(data)

    def code(self, body):
        """`body` is one of those that `jitctl status` lists."""
        return self.read(body["code"], body["code_size"])

    def method_data_size(self, address):
        """0 unless a MethodData is there: one that names a method which names it in turn."""
        try:
            header = self.read(address, 24)
            (method,) = struct.unpack_from("=q", header, METHOD_OF_DATA)
            (back,) = struct.unpack("=Q", self.read(method + DATA_OF_METHOD, 8))
        except (OSError, ValueError, OverflowError, struct.error):
            return 0
        return struct.unpack_from("=i", header, SIZE_OF_DATA)[0] if back == address else 0

    def pool(self, code, address):
        """The constants that `code` loads from before its start."""
        size = HOST.pool_size(code)
        return self.read(address - size, size)

    def references(self, code, address):
        """Each load of a MethodData's address in `code`, as (where, the MethodData, its size)."""
        loads = HOST.constants(code, self.pool(code, address))
        sizes = {value: self.method_data_size(value) for value in {value for _, value in loads}}
        return [(address + at, value, sizes[value]) for at, value in loads if sizes[value]]


@dataclass
class Patched:
    isa: object
    address: int
    original: bytes
    edited: bytes
    edits: list
    references: list
    pool: bytes


def with_edits(memory, address, code, edits, references):
    """Takes only the edits from the live code, since the VM goes on rewriting its calls."""
    live, edited = memory.read(address, len(code)), bytearray(code)
    for edit in edits:
        span = slice(edit.address - address, edit.address - address + len(edit.edited))
        assert (code[span], live[span]) == (edit.original, edit.edited)
        edited[span] = live[span]
    return Patched(
        HOST, address, code, bytes(edited), edits, references, memory.pool(code, address)
    )


def patch_all(jitctl, jvm, *arguments, **options):
    """Returns jitctl's report and the bodies that have references. The workload must be paused."""
    memory = Memory(jvm.pid)
    listed = jitctl.json("status", jvm.pid, **options)["bodies"]
    originals = {body["code"]: memory.code(body) for body in listed}
    report = jitctl.json("patch", jvm.pid, "--all", *arguments, **options)
    edits = journal_edits(jitctl)
    return report, [
        with_edits(memory, at, code, edits.get(at, []), references)
        for at, code in originals.items()
        if (references := memory.references(code, at))
    ]
