# SPDX-License-Identifier: MIT
"""Torn and hostile memory, made by corrupting what is read from a real JVM."""

import fcntl
import json
import os
import subprocess

import pytest

from harness import BUILD, ROOT, TIER3, Jvm

ROUNDS = os.environ.get("JITCTL_FUZZ_ROUNDS", "200")


@pytest.fixture(scope="session")
def fuzzers():
    with open(BUILD / "fuzzers.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-C", ROOT, "fuzzers"], check=True)
    return BUILD / "asan/tests/fuzz"


def test_hotspots_readers_survive_torn_memory(jdk, fuzzers):
    with Jvm(jdk, "Loop", [TIER3], [1]) as jvm:
        jvm.run_operations(1000)
        jvm.ask("pause")
        command = [fuzzers / "hotspot", str(jvm.pid), str(jdk.version), ROUNDS]
        reached = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    # The damage was neither too slight to matter nor too gross to get past the first checks.
    assert all(reached.values()), reached


def test_thread_dumps_survive_torn_memory(jdk, fuzzers):
    workload = ["Virtuals", "waits"] if jdk.version >= 21 else ["Stuck", "waits", "deadlocks"]
    flags = ["-Xmx128m", "-Djdk.virtualThreadScheduler.parallelism=16"]
    with Jvm(jdk, workload[0], flags, workload[1:]) as jvm:
        command = [fuzzers / "dumps", str(jvm.pid), str(jdk.version), str(int(ROUNDS) // 12)]
        reached = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert all(reached.values()), reached
