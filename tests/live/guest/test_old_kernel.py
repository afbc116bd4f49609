# SPDX-License-Identifier: MIT
"""On Linux 5.10, what `check` says is what the commands then do."""

import os
import re

import pytest
from deployed import assert_shows_the_loop, jvm_in_a_pod, paranoia
from test_check import assert_blocked, checks
from test_privileges import JVM_USER, PARANOID, as_user

TOO_OLD = r"use Linux [\d.]+ or later"


@pytest.fixture(scope="module")
def jvm(any_jdk):
    assert os.uname().release.startswith("5.10.") and int(PARANOID.read_text()) == 3
    with jvm_in_a_pod(any_jdk) as loop:
        yield loop


def test_check_names_what_is_limited(jvm, jitctl):
    """test_debian11.py runs what it leaves."""
    found = checks(jitctl, jvm.pid, status=0)
    limited = {name for name, check in found.items() if check["status"] != "ok"}
    assert limited == {"bpf", "sampling", "scheduler", "breakpoints"}
    assert "without BPF" in found["sampling"]["summary"]
    for name in ("bpf", "scheduler", "breakpoints"):
        assert re.search(TOO_OLD, found[name]["remedy"]), found[name]

    assert "process_vm_readv" in found["sweep"]["summary"]
    assert jitctl.json("counters", jvm.pid, "Loop.sum", "-d", 0.1)["methods"][0]["invocations"] > 0


@pytest.mark.parametrize("event", ["wall", "lock", "alloc"])
def test_other_measures_are_refused(jvm, jitctl, event):
    assert re.search(TOO_OLD, jitctl.fails("record", "-e", event, "-d", 1, jvm.pid))


def test_trace_is_refused(jvm, jitctl):
    assert re.search(TOO_OLD, jitctl.fails("trace", jvm.pid, "Loop.sum", "-d", 1))


def test_a_user_s_own_jvm(jvm, jitctl):
    user = as_user(JVM_USER)
    assert_blocked(checks(jitctl, status=1, prefix=user)["sampling"], "perf_event_paranoid")
    assert "perf_event_paranoid" in jitctl.fails("record", jvm.pid, "-d", 1, prefix=user)
    with paranoia(2):
        assert checks(jitctl, status=1, prefix=user)["sampling"]["status"] == "limited"
        assert_shows_the_loop(jitctl.json("record", jvm.pid, "-d", 3, prefix=user))
