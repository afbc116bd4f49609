# SPDX-License-Identifier: MIT
"""What the tests know of each instruction set, by patterns of their own."""

import platform
import re
import struct


class X86:
    MOVABS = re.compile(rb"(?=[\x48\x49][\xb8-\xbf](.{6}\0\0))", re.DOTALL)
    # Calls, ret, hlt, the two forms of safepoint poll, and the two of the poll before a return.
    ENDINGS = (
        b"\xe8",
        b"\x41\xff\xd2",
        b"\xff\xd0",
        b"\xc3",
        b"\xf4",
        b"\x41\x85\x02",
        b"\x85\x05",
        b"\x49\x3b\xa7",
        b"\x49\x3b\x67",
    )
    CLASS_LOAD = re.compile(rb"([\x40-\x45]?)\x8b([\x40-\x7f])\x08")  # mov r32, [base + 8]
    MASK = re.compile(rb"(\x41?)\x81([\xe0-\xe7])[\xfe\xf8]..\0|\x25[\xfe\xf8]..\0", re.DOTALL)

    names = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
    temporaries = {"r10"}  # the assembler's own
    stack, heap_base = "rsp", "r12"
    vm_flags = ["-XX:UseAVX=0"]  # which the emulator lacks
    order = "<"

    def pool_size(self, code):
        """How far the code reaches back, for constants."""
        return 0

    def constants(self, code, pool=b""):
        """Each load of a 48-bit address, as (offset, address)."""
        return [(m.start(), int.from_bytes(m[1], "little")) for m in self.MOVABS.finditer(code)]

    def first_counters(self, code):
        """The first address that is loaded and then read through."""
        return int.from_bytes(re.search(rb"\x48[\xb8-\xbf](.{8})\x8b", code, re.S)[1], "little")

    def is_ending(self, code, at):
        return code.startswith(self.ENDINGS, at)

    def _register(self, match):
        if not match:
            return None
        prefix, modrm = match.groups()
        return self.names[(modrm[0] & 7 if modrm else 0) + (8 if prefix and prefix[0] & 1 else 0)]

    def class_load(self, code, at):
        """The register with the object whose class is loaded here, if one is."""
        return self._register(self.CLASS_LOAD.match(code, at))

    def mask(self, code, at):
        """The register that an overflow test masks here, if one does."""
        return self._register(self.MASK.match(code, at))

    def overshoot(self, code, at, edited):
        """If the edit lands on a "move" or a "branch": that, and an edit that skips it too."""
        if edited[0] != 0xEB or edited[1] > 100:
            return None, None
        first, second, third = code[at + 2 + edited[1] :][:3]
        if (first, second) == (0x48, 0x8B) and third >= 0xC0:
            return "move", bytes([0xEB, edited[1] + 3])
        if first == 0x0F and second >> 4 == 8:
            return "branch", bytes([0xEB, edited[1] + 6])
        return None, None


def word_at(code, at):
    return int.from_bytes(code[at : at + 4], "little")


def jump_distance(word):
    """Of a `b`."""
    return ((word & 0x3FFFFFF ^ 0x2000000) - 0x2000000) * 4


class Arm:
    # movz, movk by 16 and movk by 32
    ADDRESS = re.compile(rb"(?=(..[\x80-\x9f]\xd2..[\xa0-\xbf]\xf2..[\xc0-\xdf]\xf2))", re.DOTALL)
    ENDINGS = [
        (0xFC000000, 0x94000000),  # bl
        (0xFF9FFC1F, 0xD61F0000),  # br, blr, ret
        (0xFF000000, 0xD4000000),  # traps
        (0xFFFFFC1F, 0xB940001F),  # the safepoint poll, ldr wzr
    ]

    names = [f"x{number}" for number in range(31)] + ["sp"]
    temporaries = {"x8", "x9"}
    stack, heap_base = "sp", "x27"
    vm_flags = []
    order = "<"

    def pool_size(self, code):
        return 0

    def constants(self, code, pool=b""):
        found = []
        for match in self.ADDRESS.finditer(code):
            words = struct.unpack("<3I", match[1])
            if match.start() % 4 == 0:
                parts = ((word >> 5 & 0xFFFF) << 16 * i for i, word in enumerate(words))
                found.append((match.start(), sum(parts)))
        return found

    def first_counters(self, code):
        loads = self.constants(code)
        return next(value for at, value in loads if word_at(code, at + 12) >> 22 == 0x2E5)

    def is_ending(self, code, at):
        word = word_at(code, at)
        if word >> 26 == 5:
            return not 0 <= at + jump_distance(word) < len(code)
        return any(word & mask == bits for mask, bits in self.ENDINGS)

    def class_load(self, code, at):
        word = word_at(code, at)
        return self.names[word >> 5 & 31] if word & 0xFFFFFC00 == 0xB9400800 else None

    def mask(self, code, at):
        word = word_at(code, at)
        return self.names[word & 31] if word & 0xFF800000 == 0x12000000 else None

    def overshoot(self, code, at, edited):
        jump = word_at(edited, 0)
        landing = word_at(code, at + jump_distance(jump))
        further = (jump + 1).to_bytes(4, "little")
        if landing & 0x7FE0FFE0 == 0x2A0003E0:
            return "move", further
        return ("branch", further) if landing >> 24 == 0x54 else (None, None)


def z_distance(field):
    return 2 * int.from_bytes(field, "big", signed=True)


class Z:
    LGRL = re.compile(rb"(?=\xc4[\x08\x18(8HXhx\x88\x98\xa8\xb8\xc8\xd8\xe8](\xff\xff..))", re.S)
    # llihl, iilf, and a load
    COUNTERS = re.compile(rb"\xa5.(..)\xc0.(....)\x58", re.DOTALL)

    names = [f"r{number}" for number in range(16)]
    temporaries = {"r0", "r1"}
    stack, heap_base = "r15", None
    vm_flags = []
    order = ">"

    def _loads(self, code):
        """Each load from the constants before the code, as (offset, the constant's offset)."""
        loads = [(m.start(), m.start() + z_distance(m[1])) for m in self.LGRL.finditer(code)]
        return [(at, place) for at, place in loads if at % 2 == 0 and place < 0 == place % 8]

    def pool_size(self, code):
        return -min((place for _, place in self._loads(code)), default=0)

    def constants(self, code, pool):
        return [(at, *struct.unpack_from(">Q", pool, place)) for at, place in self._loads(code)]

    def first_counters(self, code):
        return int.from_bytes(b"".join(self.COUNTERS.search(code).groups()), "big")

    def is_ending(self, code, at):
        """Calls, jumps through a register or out of the body, traps, and the safepoint poll."""
        first, second = code[at : at + 2]
        if (first, second) == (0xC0, 0xF4):
            return not 0 <= at + z_distance(code[at + 2 : at + 6]) < len(code)
        is_poll = (first, second) == (0x91, 111)
        return (
            first in (0, 0x0D)
            or is_poll
            or (first, second >> 4) == (7, 15)
            or (first, second) == (0xC0, 0xE5)
        )

    def class_load(self, code, at):
        found = re.match(rb"\xe3.(.)\x08\0\x16", code[at : at + 6], re.DOTALL)  # llgf
        return self.names[found[1][0] >> 4] if found and found[1][0] & 15 == 0 else None

    def mask(self, code, at):
        is_nilf = code[at] == 0xC0 and code[at + 1] & 15 == 11
        return self.names[code[at + 1] >> 4] if is_nilf else None

    def overshoot(self, code, at, edited):
        if edited[:2] != b"\xa7\xf4":
            return None, None
        distance = z_distance(edited[2:])
        first, second = code[at + distance :][:2]

        def further(length):
            return edited[:2] + struct.pack(">h", (distance + length) // 2)

        if (first, second) == (0xB9, 0x04):
            return "move", further(4)
        if first == 0xC0 and second & 15 == 4 and 0 < second >> 4 < 15:
            return "branch", further(6)
        return None, None


HOST = {"x86_64": X86, "aarch64": Arm, "s390x": Z}[platform.machine()]()
