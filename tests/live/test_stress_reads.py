# SPDX-License-Identifier: MIT
"""A read that fails never makes `restore` forget an edit, or say that it is done."""

import re
from pathlib import Path

import pytest

from harness import TIER3, Jvm
from inside import Memory, journal_edits, journal_path
from stress import SEED, scaled

STRIDE = scaled(13, 1)


def edits_in(jvm, edits):
    memory = Memory(jvm.pid)
    return [edit for edit in edits if memory.read(edit.address, len(edit.edited)) == edit.edited]


def failing(fault, log):
    """strace counts the calls of each thread apart, so low numbers fail under the stop too."""
    calls = ["-e", "trace=process_vm_readv", "-e", f"inject=process_vm_readv:error={fault}"]
    return ["strace", "-f", "--seccomp-bpf", "-o", log, *calls]


def is_readable(jvm, address):
    """jitctl also tries words that may be no pointers, and expects those reads to fail."""
    maps = Path(f"/proc/{jvm.pid}/maps").read_text()
    ranges = re.findall(r"^(\w+)-(\w+) r", maps, re.MULTILINE)
    return any(int(start, 16) <= int(address, 16) < int(end, 16) for start, end in ranges)


@pytest.mark.parametrize("fault", ["EFAULT:when={}", "ENOMEM:when={}", "EFAULT:when={}+"])
def test_a_failure_of_each_read(any_jdk, jitctl, tmp_path, fault):
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        jvm.run_operations(5000)
        jvm.ask("pause")
        jitctl("patch", jvm.pid, "Loop*")
        edits = [edit for edits in journal_edits(jitctl).values() for edit in edits]
        log = tmp_path / "calls"
        for number in range(1 + SEED % STRIDE, 2000, STRIDE):
            journal = journal_path(jitctl).read_text()
            prefix = failing(fault.format(number), log)
            result = jitctl("restore", jvm.pid, prefix=prefix, status=None)
            failed = re.findall(r".*iov_base=(0x\w+).*INJECTED", log.read_text())
            if not failed:
                break
            if any(is_readable(jvm, address) for address in failed):
                assert result.status == 1, (number, failed, result)
                assert journal_path(jitctl).read_text() == journal, number
            if edits_in(jvm, edits) != edits:
                jitctl("patch", jvm.pid, "Loop*")
        assert number > 50 and (result.status, edits_in(jvm, edits)) == (0, [])


def test_a_read_that_succeeds_at_its_second_try_stops_no_patch(any_jdk, jitctl, tmp_path):
    log = tmp_path / "calls"
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        jvm.run_operations(5000)
        jvm.ask("pause")
        sites = jitctl.json("patch", jvm.pid, "Loop.sum")["sites"]
        jitctl("restore", jvm.pid)
        result = jitctl(
            "patch", jvm.pid, "Loop.sum", "--json", prefix=failing("EFAULT:when=1+2", log)
        )
        assert result.json()["sites"] == sites > 0
        assert log.read_text().count("INJECTED") > 50
