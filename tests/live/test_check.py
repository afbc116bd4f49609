# SPDX-License-Identifier: MIT
"""`check` names what is in the way, each obstacle being a real one."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest

from harness import Jvm, process_state, wait_until
from harness.perf import debug_registers


@pytest.fixture(scope="module")
def jvm(any_jdk):
    with Jvm(any_jdk, "Idle") as idle:
        yield idle


@pytest.fixture(autouse=True)
def no_trace_meanwhile():
    with debug_registers():
        yield


def checks(jitctl, *args, status, **options):
    report = jitctl.json("check", *args, status=status, **options)
    assert report["ok"] == (status == 0)
    assert all(check["remedy"] for check in report["checks"] if check["status"] != "ok")
    return {check["id"]: check for check in report["checks"]}


def assert_blocked(check, word):
    assert check["status"] == "blocked" and word in check["summary"], check


def assert_limited(check, word):
    assert check["status"] == "limited" and word in check["summary"], check


def test_root_may_do_everything(jvm, jitctl):
    found = checks(jitctl, jvm.pid, status=0)
    needed = ["sampling", "scheduler", "sweep", "breakpoints", "journal", "access", "jvm", "stop"]
    assert [found[name]["status"] for name in needed] == ["ok"] * len(needed)
    text = jitctl("check")
    assert "sampling" in text.stdout and text.stderr == ""


def test_an_ordinary_user(jvm, jitctl):
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        jitctl.path = shutil.copy(jitctl.path, directory)
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        found = checks(jitctl, jvm.pid, status=1, prefix=nobody)
        assert_limited(found["bpf"], "CAP_BPF")
        assert_limited(found["sampling"], "time in the kernel")
        assert_blocked(found["access"], "CAP_SYS_PTRACE")
        assert found["journal"]["status"] == "blocked"

        capabilities = "+bpf,+perfmon,+sys_ptrace"
        granted = [*nobody, f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"]
        found = checks(jitctl, jvm.pid, status=1, prefix=granted)
        assert [found[name]["status"] for name in ["sampling", "access", "jvm"]] == ["ok"] * 3


def test_namespaces(jitctl):
    found = checks(jitctl, status=0, prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    assert (found["processes"]["status"], found["sampling"]["status"]) == ("limited", "ok")
    found = checks(jitctl, status=0, prefix=["unshare", "--map-root-user"])
    assert_limited(found["bpf"], "user namespace")


def test_a_stopped_process_stays_stopped(jvm, jitctl):
    os.kill(jvm.pid, signal.SIGSTOP)
    try:
        wait_until(lambda: process_state(jvm.pid) == "T", "the JVM stops")
        assert_blocked(checks(jitctl, jvm.pid, status=1)["stop"], "stopped")
        assert process_state(jvm.pid) == "T"
    finally:
        os.kill(jvm.pid, signal.SIGCONT)


def test_a_debugger(jvm, jitctl):
    seize = f"import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {jvm.pid}, 0, 0)); input()"
    command = [sys.executable, "-uc", seize]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as debugger:
        try:
            assert debugger.stdout.readline() == b"0\n"
            assert_blocked(checks(jitctl, jvm.pid, status=1)["stop"], str(debugger.pid))
        finally:
            debugger.kill()


def test_no_such_process_and_no_jvm(jitctl):
    assert_blocked(checks(jitctl, 2**22 + 1, status=1)["access"], "no such process")
    assert_blocked(checks(jitctl, os.getpid(), status=1)["jvm"], "JVM")
