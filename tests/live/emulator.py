# SPDX-License-Identifier: MIT
"""
A judge of edits that shares nothing with jitctl: it runs a body's original and edited bytes in
Unicorn, from the same random state, as far as the next call, return or safepoint.

The two runs must end at the same place with the same stores outside the profile. There, a register
may differ only if the program cannot want it: it holds a profile's address or an offset into one,
or its value changes when nothing changes but the profile's contents and the objects' classes.
"""

import random
import struct
from dataclasses import dataclass
from functools import cache

import unicorn
from unicorn import arm64_const, s390x_const, x86_const

from isas import X86, Z

PAGE = 4096
STACK = 0x10000000
MAX_STEPS = 3000
CLASS_WORD = 8
ADDRESSES_OF_64_BITS = 3 << 31  # in the status word of IBM Z
STEPS = (2, 8)  # of a counter
# Other classes can lead a run elsewhere, so the later variants change the profile alone.
VARIANTS, CLASS_VARIANTS = range(1, 13), range(1, 9)
PAGES = 61  # different ones
CELL = 64  # every random value is a multiple of it


@dataclass
class Run:
    end: int
    stores: list
    profile_stores: int
    registers: dict
    masked: set  # the registers that an overflow test has used


def random_value(source):
    return 0 if source.random() < 0.15 else source.randrange(1, 1 << 20) * CELL


@cache
def random_page(order, seed, value):
    source = random.Random(seed)
    return struct.pack(f"{order}512Q", *(value(source) for _ in range(PAGE // 8)))


def random_counts(source):
    """Two 32-bit counts, or an empty row."""
    low = random_value(source)
    return low and low | random_value(source) << 32


def new_cpu(isa, source):
    """With random flags. Also returns the numbers of its registers, by name."""
    if isinstance(isa, X86):
        cpu = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
        cpu.reg_write(x86_const.UC_X86_REG_EFLAGS, source.getrandbits(12) & 0x8D5)
        return cpu, {name: getattr(x86_const, f"UC_X86_REG_{name.upper()}") for name in isa.names}
    if isinstance(isa, Z):
        cpu = unicorn.Uc(unicorn.UC_ARCH_S390X, unicorn.UC_MODE_BIG_ENDIAN)
        cpu.reg_write(
            s390x_const.UC_S390X_REG_PSWM, ADDRESSES_OF_64_BITS | source.getrandbits(2) << 44
        )
        return cpu, {
            name: getattr(s390x_const, f"UC_S390X_REG_{name.upper()}") for name in isa.names
        }
    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
    cpu.ctl_set_cpu_model(arm64_const.UC_CPU_ARM64_MAX)
    cpu.reg_write(arm64_const.UC_ARM64_REG_NZCV, source.getrandbits(4) << 28)
    return cpu, {name: getattr(arm64_const, f"UC_ARM64_REG_{name.upper()}") for name in isa.names}


class Machine:
    """`profiles` maps each MethodData to its size. `variant` changes profiles and classes only."""

    def __init__(self, isa, code, address, pool, profiles, seed, variant):
        self.isa, self.code, self.address, self.profiles = isa, code, address, profiles
        self.seed, self.variant = seed, variant
        self.result = Run(0, [], 0, {}, set())
        self.source = random.Random(seed)
        self.cpu, self.numbers = new_cpu(isa, self.source)
        self.named = {name: n for name, n in self.numbers.items() if name not in isa.temporaries}
        start = (address - len(pool)) // PAGE * PAGE
        self.cpu.mem_map(start, -(-(address + len(code) - start) // PAGE) * PAGE)
        self.cpu.mem_write(address - len(pool), pool + code)
        self.cpu.hook_add(unicorn.UC_HOOK_CODE, self.on_instruction)
        self.cpu.hook_add(unicorn.UC_HOOK_MEM_WRITE, self.on_store)
        missing = unicorn.UC_HOOK_MEM_READ_UNMAPPED | unicorn.UC_HOOK_MEM_WRITE_UNMAPPED
        self.cpu.hook_add(missing, self.on_missing_page)

    def in_profile(self, address):
        return any(base <= address < base + size for base, size in self.profiles.items())

    def on_missing_page(self, cpu, access, address, size, value, context):
        page = address // PAGE
        if any(base // PAGE <= page <= (base + n) // PAGE for base, n in self.profiles.items()):
            data = random_page(
                self.isa.order, (page + self.seed + self.variant) % PAGES, random_counts
            )
        else:
            data = random_page(self.isa.order, (page + self.seed) % PAGES, random_value)
        cpu.mem_map(page * PAGE, PAGE)
        cpu.mem_write(page * PAGE, data)
        return True

    def vary_class(self, name):
        word = self.cpu.reg_read(self.numbers[name]) + CLASS_WORD
        if not any(start <= word <= end for start, end, _ in self.cpu.mem_regions()):
            self.on_missing_page(self.cpu, None, word, 4, 0, None)
        self.cpu.mem_write(word, struct.pack(f"{self.isa.order}I", self.variant * CELL))

    def on_store(self, cpu, access, address, size, value, context):
        if self.in_profile(address):
            self.result.profile_stores += 1
        else:
            self.result.stores.append((address, size, value))

    def on_instruction(self, cpu, address, size, context):
        at = address - self.address
        if name := self.variant in CLASS_VARIANTS and self.isa.class_load(self.code, at):
            self.vary_class(name)
        if name := self.isa.mask(self.code, at):
            self.result.masked.add(name)
        if self.isa.is_ending(self.code, at):
            self.result.end = address
            self.result.registers = {name: cpu.reg_read(reg) for name, reg in self.named.items()}
            cpu.emu_stop()

    def run(self, start):
        """None if it did not get to an ending, as when it divides by zero."""
        for register in self.named.values():
            self.cpu.reg_write(register, random_value(self.source))
        self.cpu.reg_write(self.named[self.isa.stack], STACK)
        if self.isa.heap_base:
            self.cpu.reg_write(self.named[self.isa.heap_base], 0)
        try:
            self.cpu.emu_start(start, 0, count=MAX_STEPS)
        except unicorn.UcError:
            return None
        return self.result if self.result.end else None


def is_profile_only(name, before, variants, profiles):
    value = before.registers[name]
    if any(base <= value < base + size or 0x90 <= value < size for base, size in profiles.items()):
        return True
    if name in before.masked and value in STEPS:  # stands in for the count when a loop exits
        return True
    return any(run and run.end == before.end and run.registers[name] != value for run in variants)


def differs(isa, first, second, profiles):
    """On IBM Z an int keeps whatever upper half its register had, such as a profile's address's."""
    leftovers = {0, *(base >> 32 << 32 for base in profiles)} if isinstance(isa, Z) else {0}
    return first ^ second not in leftovers


def judge(isa, original, edited, address, pool, start, profiles, seed):
    """Returns "same", "undecided", or what is wrong."""

    def run(code, variant=0):
        return Machine(isa, code, address, pool, profiles, seed, variant).run(start)

    before, after = run(original), run(edited)
    if not before:
        return "undecided"
    if not after or (after.end, after.stores) != (before.end, before.stores):
        other = run(original, 1)
        if after and other and (after.end, after.stores) == (other.end, other.stores):
            return "undecided"  # the counter overflowed
        return f"it does other things: {before} against {after}"
    differing = [
        name
        for name, value in before.registers.items()
        if differs(isa, value, after.registers[name], profiles)
    ]
    for variant in VARIANTS:
        if differing:
            others = [run(original, variant)]
            differing = [n for n in differing if not is_profile_only(n, before, others, profiles)]
    return f"it changes {differing}: {before} against {after}" if differing else "same"
