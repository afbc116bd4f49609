# SPDX-License-Identifier: MIT
"""Hides entries of the tables in which a running HotSpot describes itself. It never reads them."""

import os
import re
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT

ARRAYS = {
    "Struct": ["TypeName", "FieldName"],
    "Type": ["TypeName"],
    "IntConstant": ["Name"],
    "LongConstant": ["Name"],
}


class Tables:
    def __init__(self, pid):
        self._memory = f"/proc/{pid}/mem"
        maps = Path(f"/proc/{pid}/maps").read_text()
        base, path = re.search(r"^(\w+)-.* (\S+/libjvm\.so)$", maps, re.MULTILINE).groups()
        listing = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True)
        exports = re.findall(r"^(\w+) . gHotSpotVM(\w+)", listing, re.MULTILINE)
        self._exports = {name: int(base, 16) + int(offset, 16) for offset, name in exports}
        self._cells = {}  # name -> the addresses of the pointers to its last part
        with open(self._memory, "rb") as memory:
            for kind, columns in ARRAYS.items():
                self._read_array(memory.fileno(), kind, columns)

    def _read_array(self, memory, kind, columns):
        def word(address):
            return struct.unpack("Q", os.pread(memory, 8, address))[0]

        row = word(self._exports[f"{kind}s"])
        offsets = [word(self._exports[f"{kind}Entry{column}Offset"]) for column in columns]
        while word(row + offsets[0]):
            parts = [os.pread(memory, 200, word(row + at)).split(b"\0")[0] for at in offsets]
            self._cells.setdefault(b"::".join(parts).decode(), []).append(row + offsets[-1])
            row += word(self._exports[f"{kind}EntryArrayStride"])

    def looked_up_by(self, program):
        """The entries that it has the names of. A short one could be in its bytes by chance, so
        only those with `::` are taken from there: macros put some of them together."""
        strings = re.split(r"[\0|]", Path(program).read_bytes().decode("latin-1"))
        names = {name for name in strings if "::" in name}
        for source in ROOT.glob("user/runtime/hotspot/**/*.c"):
            names.update(re.findall(r'(?<=["|])\w+(?=["|])', source.read_text()))
        return sorted(self._cells.keys() & names)

    def _static_word(self, name):
        with open(self._memory, "rb") as memory:

            def word(address):
                return struct.unpack("Q", os.pread(memory.fileno(), 8, address))[0]

            row = self._cells[name][0] - word(self._exports["StructEntryFieldNameOffset"])
            return word(word(row + word(self._exports["StructEntryAddressOffset"])))

    def static_byte(self, name):
        return struct.pack("Q", self._static_word(name))[0]

    def overwrite_release(self, text):
        """`text` must be no longer than the VM's own."""
        address = self._static_word("Abstract_VM_Version::_s_vm_release")
        with open(self._memory, "r+b") as memory:
            os.pwrite(memory.fileno(), text.encode() + b"\0", address)

    def _move(self, names, distance):
        with open(self._memory, "r+b") as memory:
            for cell in (cell for name in names for cell in self._cells[name]):
                (pointer,) = struct.unpack("Q", os.pread(memory.fileno(), 8, cell))
                os.pwrite(memory.fileno(), struct.pack("Q", pointer + distance), cell)

    @contextmanager
    def without(self, *names):
        """Each loses the first letter of its name meanwhile."""
        self._move(names, 1)
        try:
            yield
        finally:
            self._move(names, -1)
