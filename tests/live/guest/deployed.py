# SPDX-License-Identifier: MIT
"""What the tests of the x86-64 guests share: a JVM such as a node has, and its exporter."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from stacks import Profile, count
from test_privileges import JVM_USER, PARANOID, as_user
from test_ps import pod_files
from test_stacks import WORKER

from harness import TIER3, Cgroup, Jvm, wait_until
from harness.exporter import Exporter

PATIENCE = 300  # an emulator on a busy host is slow, and so are its stops
CONTAINER = "c0ffee12" * 8
POD = "cart-7d9f8"

CAPABILITIES = {"dac_override": 1, "dac_read_search": 2, "sys_ptrace": 19, "sys_admin": 21}
CAPABILITIES |= {"sys_nice": 23, "perfmon": 38, "bpf": 39, "checkpoint_restore": 40}


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, f"{command}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout.strip()


@contextmanager
def jvm_in_a_pod(jdk):
    """A hot loop in tier 3. Its user, cgroup and mounts are its own, and only they name the pod."""
    flags = [TIER3, "-Xbatch", "-XX:-UsePerfData", "-XX:CompileCommand=quiet"]
    flags += ["-XX:CompileCommand=compileonly,Loop*::*", "-XX:CompileCommand=dontinline,Loop::sum"]
    below = f"pod01234567-89ab-cdef-0123-456789abcdef/{CONTAINER}"
    with Cgroup("freezer", below=below) as group:
        prefix = group.prefix + pod_files(f"echo {POD} >/etc/hostname") + as_user(JVM_USER)
        with Jvm(jdk, "Loop", flags, [1], prefix=prefix) as jvm:
            jvm.run_operations(500, PATIENCE)
            yield jvm


@contextmanager
def paranoia(level):
    """Distributions other than Debian and Ubuntu have 2."""
    before = PARANOID.read_text()
    PARANOID.write_text(str(level))
    try:
        yield
    finally:
        PARANOID.write_text(before)


def status_of(pid):
    return dict(re.findall(r"(\w+):\t(.*)", Path(f"/proc/{pid}/status").read_text()))


def capabilities_of(pid):
    held = int(status_of(pid)["CapPrm"], 16)
    names = {number: name for name, number in CAPABILITIES.items()}
    return {names.get(number, number) for number in range(64) if held >> number & 1}


class Deployed(Exporter):
    """One that something else has started, on the usual port. `alive` fails if it has ended."""

    def __init__(self, alive):
        self.address = "127.0.0.1:9470"

        def answers():
            try:
                return self.get("/healthz")[0] == 200
            except OSError:
                alive()
                return False

        wait_until(answers, "the exporter answers", PATIENCE, 1)


def assert_shows_the_loop(document):
    profile = Profile(document)
    whole = [stack for stack in profile.having("Loop.sum") if WORKER in stack.java_names]
    assert count(whole) > profile.samples / 2, profile.stacks[:10]


def assert_serves(exporter, jitctl, jvm):
    exporter.wait_for("cpu_seconds_total", pid=jvm.pid, tier=3)
    scrape = exporter.wait_for("finding", pid=jvm.pid, id="tier-capped")
    (info,) = scrape.find("jvm_info", pid=jvm.pid)
    assert (info.labels["main"], info.labels["pod"]) == ("Loop", POD)
    assert scrape.sum("jvm_up", pid=jvm.pid) == 1
    assert_shows_the_loop(exporter.profile(jitctl, f"/debug/pprof/profile?seconds=5&pid={jvm.pid}"))


def assert_serves_waits(exporter, jitctl, jvm):
    wall = exporter.profile(jitctl, f"/debug/pprof/wall?seconds=12&pid={jvm.pid}")
    stacks = [{frame["name"] for frame in stack["frames"]} for stack in wall["stacks"]]
    # Only the symbols of the JVM's libjava.so have the second name.
    assert any({"Workload.serve", "readBytes"} <= names for names in stacks), stacks[:10]


def sites_off(jitctl, jvm):
    return jitctl.json("status", jvm.pid)["patched_sites"]
