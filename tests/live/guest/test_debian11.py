# SPDX-License-Identifier: MIT
"""
The main commands on Debian 11, from the tarball's program alone. They run twice: in that root on
the host's kernel, and in the guest, whose Linux 5.10 is too old for the BPF programs.
"""

import os
import re

import pytest
from deployed import (
    PATIENCE,
    POD,
    assert_serves,
    assert_shows_the_loop,
    jvm_in_a_pod,
    sites_off,
)
from dumps import by_name, cycles, settled
from stress import LONG_PAUSE
from test_otlp import test_a_push_over_https  # noqa: F401
from test_privileges import JVM_USER
from test_ps import after
from test_threads import DEADLOCKS, stuck

from harness import Jvm, wait_until
from harness.exporter import Exporter


@pytest.fixture(scope="module")
def jvm(any_jdk):
    assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.31"
    with jvm_in_a_pod(any_jdk) as loop:
        yield loop


def test_ps(jvm, jitctl):
    result = jitctl("ps")
    assert re.search(rf"^ *{jvm.pid} +{JVM_USER} .* 17\..* {POD} +Loop$", result.stdout, re.M)
    assert result.stderr == ""


def test_the_host_s_name_service_is_used(any_jdk, jitctl):
    """Without /etc/passwd only systemd's module knows root. The host's getent asks it."""
    with Jvm(any_jdk, "Idle") as idle:
        text = jitctl("ps", prefix=after("mount --bind /dev/null /etc/passwd")).stdout
        assert re.search(rf"^ *{idle.pid} +root ", text, re.M), text


def test_threads_finds_the_deadlocks(any_jdk, jitctl):
    with stuck(any_jdk, "deadlocks") as jvm:
        assert cycles(settled(jitctl, jvm)) == DEADLOCKS


def test_threads_shows_a_running_thread(jvm, jitctl):
    def worker():
        return by_name(jitctl.json("threads", jvm.pid))["worker-0"]

    wait_until(lambda: "Loop.sum" in str(worker()["stack"]), "the worker is seen in its loop")


def test_record(jvm, jitctl):
    assert_shows_the_loop(jitctl.json("record", jvm.pid, "-d", 3))


def test_diagnose(jvm, jitctl):
    findings = {it["id"]: it for it in jitctl.json("diagnose", jvm.pid, "-d", 3)["findings"]}
    assert any(name.startswith("Loop") for name in findings["tier-capped"]["methods"])
    assert any(name.startswith("Loop") for name in findings["counter-overhead"]["methods"])


def test_top(jvm, jitctl):
    (seen,) = jitctl.json("top", jvm.pid, "-d", 3)["jvms"]
    assert seen["shares"]["3"] > 0.5
    assert "Loop.sum" in str(seen["methods"])


def test_tune(jvm, jitctl):
    with jitctl.start("tune", jvm.pid, "--json", *LONG_PAUSE) as tune:
        tune.wait_for('"off"', PATIENCE)
        assert sites_off(jitctl, jvm) > 0
        tune.stop()
    assert sites_off(jitctl, jvm) == 0
    jvm.run_operations(10)


def test_the_exporter(jvm, jitctl):
    with Exporter(jitctl) as exporter:
        assert_serves(exporter, jitctl, jvm)
