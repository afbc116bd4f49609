# SPDX-License-Identifier: MIT
"""What only the cross guests run: each has no compiler, browser or Go tools, and is thrown away."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from stacks import Profile, assert_calls_are_real, catch_up, count, record
from test_stacks import APART, WORKER, assert_jni_chains

from harness import BUILD, ROOT, TIER3, Jvm, wait_until
from harness.exporter import Exporter
from harness.workloads import workload_classpath

INTERVAL = "10ms"  # an emulated sample takes long
LOOP = [TIER3, "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Loop::sum"]
HOT = {"Loop.sum", "Loop$Add.apply", "Loop$Triple.apply", "Loop$Negate.apply"}


def test_one_jvm_under_every_reader(jdk, jitctl):
    with Jvm(jdk, "Loop", LOOP, [1]) as jvm:
        jvm.run_operations(200)
        assert_diagnoses(jitctl, jvm)
        assert "Workload.serve" in jitctl("threads", jvm.pid, "--no-sampling").stdout

        (method,) = jitctl.json("counters", jvm.pid, "Loop.sum", "-d", "10ms")["methods"]
        assert method["loops"] == pytest.approx(999 * method["invocations"], rel=0.02)
        assert 200 <= method["invocations"] <= jvm.progress().operations + 1

        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            exporter.wait_for("finding", pid=jvm.pid, id="tier-capped")
            wait_until(lambda: has_time_in_and_out_of_sites(exporter.scrape()), interval=0.3)
            profile = gzip.decompress(exporter.fetch("/debug/pprof/profile?seconds=1"))
            if Path("/sys/kernel/btf").exists():  # Debian 12's kernel for s390x lacks it
                assert exporter.get("/debug/pprof/wall?seconds=1")[0] == 200
        assert b"Loop.sum" in profile and WORKER.encode() in profile


def test_waits_and_a_lock_s_owner(jdk, jitctl):
    with Jvm(jdk, "Phases", args=[900, "monitor", "spins", 1]) as jvm:
        jvm.run_operations(1)
        text = jitctl("record", "-e", "wall,lock", "-i", "100ms", "-d", 12, jvm.pid).stdout
    for row in ["sleeping +Phases.sleep", "io +Phases.read", "blocked +Phases.enter"]:
        assert re.search(row, text), text
    assert re.search(r"Phases\$Ledger +Phases.spin", text), text


def has_time_in_and_out_of_sites(scrape):
    """It takes few samples here, so the first ones may all be of one kind."""
    return 0 < scrape.sum("site_cpu_seconds_total") < scrape.sum("cpu_seconds_total", tier=3)


def assert_diagnoses(jitctl, jvm):
    """The shares are the emulator's. Stores to a page that once held code are many times slower
    there, so whichever method has its counters on such a page takes most of the time."""
    findings = {f["id"]: f for f in jitctl.json("diagnose", jvm.pid, "-d", 2)["findings"]}
    named = findings["tier-capped"]["methods"]
    assert named[0] in HOT and all(name.startswith(("Loop", "Workload")) for name in named)
    if "counter-overhead" in findings:
        assert findings["counter-overhead"]["methods"][0] in HOT

    def is_seen_counting():
        stacks = jitctl.json("record", jvm.pid, "-d", 1, "-i", "4ms")["stacks"]
        return "Loop.sum" in [s["frames"][-1]["name"] for s in stacks if s["in_counter_site"]]

    wait_until(is_seen_counting, "a sample falls in a site of Loop.sum")
    bodies = jitctl.json("status", jvm.pid)["bodies"]
    (body,) = [body for body in bodies if body["method"] == "Loop.sum" and not body["osr"]]
    assert (body["sites"], body["refused_sites"]) == (5, 0)


@pytest.mark.parametrize("workload, seconds", [("Scenes", 0), ("H2", 25), ("Rhino", 15)])
def test_stacks_from_the_start(jdk, jitctl, workload, seconds):
    prefix = [jitctl.path, "record", "-i", INTERVAL, "-o", "profile.json", "--"]
    with Jvm(jdk, workload, APART, [1], prefix=prefix) as jvm:
        for scene in ("calls", "exceptions") if workload == "Scenes" else ():
            jvm.ask(f"scene {scene}")
            jvm.run_cpu_seconds(2)
        jvm.run_cpu_seconds(seconds, 300)
        jvm.ask("pause")
        catch_up(jvm.process.pid)  # code that is first met after the exit cannot be read
        jvm.send("quit")
        assert jvm.process.wait(60) == 0
        profile = Profile(json.loads((jvm.directory / "profile.json").read_text()))
        shutil.copy(jvm.directory / "profile.json", ROOT / f"out/{workload}-{jdk}.json")
    print(f"{profile.document['failed']} of {profile.samples} stacks failed")
    profile.assert_few_failed(0.01)
    assert all(profile.document["seconds_by_tier"][tier] for tier in ("interpreter", "3", "4"))
    assert count(profile.having(WORKER)) > profile.samples / 10
    package = {"H2": "org.h2.", "Rhino": "org.mozilla.javascript."}.get(workload)
    if package:
        classpath = workload_classpath(workload)
        assert_calls_are_real(jdk, classpath, profile, (package, "java.util."), 40)


def test_stacks_without_bpf(jdk, jitctl):
    jitctl.env["JITCTL_SAMPLER"] = "perf"
    with Jvm(jdk, "Scenes", APART, [1, "calls"]) as jvm:
        jvm.run_cpu_seconds(3)
        profile = record(jitctl, jvm, 5, INTERVAL)
    print(f"{profile.samples} samples, {profile.document['lost']} lost")
    profile.assert_few_failed(0.01)
    assert count(profile.having(WORKER)) > profile.samples / 2
    assert_calls_are_real(jdk, workload_classpath("Scenes"), profile, ("Scenes",))


@pytest.mark.parametrize("tables", ["signed", "bare"])
def test_signed_return_addresses(any_jdk, jitctl, tables):
    """With call frame information and without."""
    assert " paca " in open("/proc/cpuinfo").read()
    with Jvm(any_jdk, "Scenes", APART) as jvm:
        jvm.ask(f"load {BUILD}/tests/libscenes-{tables}.so")
        jvm.ask("scene jni")
        assert_jni_chains(record(jitctl, jvm, 2, INTERVAL))


def test_the_package_installs_and_goes(any_jdk, jitctl):
    (package,) = BUILD.glob("jitctl_*_arm64.deb")
    subprocess.run(["dpkg", "--install", package], check=True)
    jitctl.path = "/usr/bin/jitctl"
    with Jvm(any_jdk, "Loop", LOOP, [1]) as jvm:
        jvm.run_operations(200)
        assert_diagnoses(jitctl, jvm)
    subprocess.run(["dpkg", "--purge", "jitctl"], check=True)
    with pytest.raises(FileNotFoundError):
        jitctl("--version")
