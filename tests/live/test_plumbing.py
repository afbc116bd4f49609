# SPDX-License-Identifier: MIT
"""Every command under `| head`, and under a low limit on open files."""

import os
import re
import signal
import subprocess

import pytest

from harness import TIER3, Jvm
from harness.perf import debug_registers

TRACE = "trace PID Loop.sum --latency 0"
WITH_EVENTS = ["record PID", "top PID", "diagnose PID --json", TRACE, "tune PID --dry-run"]


@pytest.fixture(scope="module")
def jvm(any_jdk):
    flags = [
        TIER3,
        "-Xbatch",
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=dontinline,Loop::sum",
    ]
    with Jvm(any_jdk, "Loop", flags, [1]) as loop:
        loop.run_operations(1000)
        yield loop


def words(command, jvm):
    return command.replace("PID", str(jvm.pid)).split()


def files(soft, hard):
    return ["prlimit", f"--nofile={soft}:{hard}"]


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "check PID",
        "ps",
        "status PID --all",
        "counters PID -d 10ms",
        "top PID --refresh 100ms",
        "top PID -d 0.2 --json",
        "record PID -d 0.2",
        "record PID -d 0.2 --format collapsed",
        "record PID -d 0.2 --format jfr",
        "diagnose PID -d 0.5",
        TRACE,
        f"{TRACE} --json --summary",
        f"{TRACE} --format json",
        "patch PID Loop.sum --dry-run",
        "restore PID",
        "tune PID --min-overhead 0",
    ],
)
def test_it_ends_quietly_when_its_reader_has_left(jvm, jitctl, command):
    reader, writer = os.pipe()
    os.close(reader)
    with debug_registers(), open(writer) as pipe:
        result = subprocess.run(
            [jitctl.path, *words(command, jvm)],
            env=jitctl.env,
            stdout=pipe,
            stderr=subprocess.PIPE,
            text=True,
            timeout=60,
        )
    assert result.returncode in (0, -signal.SIGPIPE), result.stderr
    assert "pipe" not in result.stderr and "calls timed" not in result.stderr
    assert jitctl.json("status", jvm.pid)["patched_sites"] == 0


def test_a_full_disk_is_still_an_error(jvm, jitctl):
    to_full_disk = ["sh", "-c", 'exec "$@" >/dev/full', "sh"]
    for command in ["status PID", "record PID -d 0.1"]:
        assert "No space" in jitctl(*words(command, jvm), prefix=to_full_disk, status=1).stderr


@pytest.mark.parametrize("command", WITH_EVENTS)
def test_the_soft_limit_on_files_is_no_obstacle(jvm, jitctl, command):
    """Ten are as few for two CPUs as the usual 1,024 are for hundreds."""
    with debug_registers():
        result = jitctl(*words(command, jvm), "-d", "0.5", prefix=files(10, 4096))
    assert "files" not in result.stderr and result.stdout


def test_a_recorded_command_keeps_its_limit(jitctl):
    result = jitctl("record", "--", "sh", "-c", "ulimit -Sn; ulimit -Hn", prefix=files(100, 4096))
    assert result.stdout.split()[:2] == ["100", "4096"]


@pytest.mark.parametrize("command", ["record PID", TRACE])
def test_the_hard_limit_is_named(jvm, jitctl, command):
    """Whichever file would be the one too many. The advice works."""
    arguments = [*words(command, jvm), "-d", "0.1"]
    with debug_registers():
        for limit in (8, 13, 18, 21, 40):
            line = jitctl.fails(*arguments, prefix=files(limit, limit))
            advised = re.search(rf"may open only {limit} files; .*`ulimit -n (\d+)`", line)[1]
        jitctl(*arguments, prefix=files(advised, advised))
