# SPDX-License-Identifier: MIT
"""Virtual threads in `threads` and in profiles, judged by getStackTrace and by the workload."""

import re

import pytest
from dumps import by_name, cycles, settled
from stacks import count, record
from stress import EVERY_JDK

from harness import Jvm, find_jdks, nearest_jdk

COMPACT = "-XX:+UseCompactObjectHeaders"
SETUPS = [
    (21, "-XX:+UseG1GC"),
    (21, "-XX:+UseZGC"),
    (21, "-XX:+UseShenandoahGC -XX:-UseCompressedOops"),
    (25, "-XX:+UseSerialGC"),
    (25, "-XX:+UseZGC"),
    (25, f"-XX:+UseG1GC {COMPACT}"),
]
setups = pytest.mark.parametrize("version, flags", SETUPS)


def virtuals(version, flags, *scenes, carriers=16):
    if all(jdk.version < version for jdk in find_jdks()):
        pytest.skip(f"no JDK {version} or later is installed")
    flags = [*flags.split(), "-Xmx128m", f"-Djdk.virtualThreadScheduler.parallelism={carriers}"]
    return Jvm(nearest_jdk(version, least=version), "Virtuals", flags, scenes)


def assert_has_the_jvms_frames(jvm, thread):
    """The JVM hides some frames of its own."""
    ours = iter(f"{name}:{line or 0}" for name, line in zip(thread["stack"], thread["lines"]))
    theirs = jvm.ask(f"stack {thread['name']}").split()[::-1]
    assert theirs and all(frame in ours for frame in theirs), (thread, theirs)
    own = [name for name in thread["stack"] if name.startswith("Virtuals.")]
    assert own == [frame.split(":")[0] for frame in theirs if frame.startswith("Virtuals.")]


@setups
def test_waits_owners_and_pins(jitctl, version, flags):
    with virtuals(version, flags, "waits", "crowd=300") as jvm:
        settled(jitctl, jvm)
        jvm.ask("churn")
        dump = settled(jitctl, jvm)
        threads = by_name(dump)
        for name in "sleeper", "reading", "monitor-waiter", "lock-owner", "initialising":
            assert_has_the_jvms_frames(jvm, threads[name])
        text = jitctl("threads", jvm.pid, "-d", "1ms").stdout
        pin = "monitor" if jvm.jdk.version < 24 else None

    assert dump["all_virtual_listed"] and all(t["stack_whole"] for t in dump["threads"])
    for lock in "monitor", "lock":
        for waiter in "waiter", "platform":
            assert threads[f"{lock}-{waiter}"]["waits_for"]["owner"] == f"{lock}-owner"
    assert cycles(dump) == [[f"{name}-0", f"{name}-1"] for name in ("locks", "mixed", "monitors")]
    states = {"sleeper": "sleeping", "reading": "io", "task-0": "parked"}
    assert {name: threads[name]["state"] for name in states} == states
    pins = {"sleeper": None, "monitor-owner": pin, "monitor-waiter": pin, "initialising": "class"}
    assert {name: threads[name]["pinned"] for name in pins} == pins
    assert threads[threads["initialising"]["carrier"]]["tid"] == threads["initialising"]["tid"]
    assert re.search(r'\n300 virtual threads, parked: "VirtualThread\[#\d+\]"', text)


@setups
def test_cpu_profiles_cross_the_return_barrier(jitctl, version, flags):
    flags += " -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Virtuals::compute"
    with virtuals(version, flags, "busy", carriers=2) as jvm:
        profile = record(jitctl, jvm, 0.8, "500us", options=["--threads"])
    computing = profile.having("Virtuals.compute")
    whole = [stack for stack in computing if not stack.cut]
    assert count(whole) > 0.95 * count(computing) > 0
    for stack in profile.having("Virtuals.wide"):
        if stack.cut or stack.failed:
            continue
        depths = [stack.java_names.count(f"Virtuals.{name}") for name in ("descend", "wide")]
        expected = [21, 11] if "Virtuals.left" in stack.names else [6, 31]
        assert depths == expected if stack in whole else depths[0] == expected[0], stack.names
        assert depths[1] <= expected[1], stack.names
        assert stack.java_names[0] == "java.util.concurrent.ForkJoinWorkerThread.run"
    named = {it["thread"] for it in profile.document["stacks"] if "Virtuals.compute" in str(it)}
    assert len(named & {f"busy-{i}" for i in range(4)}) >= 2


if EVERY_JDK:

    @pytest.mark.jdks(min=21)
    @pytest.mark.parametrize(
        "test", [test_waits_owners_and_pins, test_cpu_profiles_cross_the_return_barrier]
    )
    def test_each_release(jdk, jitctl, test):
        test(jitctl, jdk.version, "-XX:+UseG1GC")


def test_a_pinned_thread_in_a_wall_profile(jitctl):
    with virtuals(21, "", "waits") as jvm:
        settled(jitctl, jvm)
        document = jitctl.json("record", "-e", "wall", "--threads", "-d", 0.3, jvm.pid)
    (stack,) = [it for it in document["stacks"] if it["thread"] == "initialising"]
    names = [frame["name"] for frame in stack["frames"]]
    assert "[cut]" not in names and names.count("Virtuals.descend") == 41


def test_unlisted_threads_are_said_to_be_missing(jitctl):
    with virtuals(21, "-Djdk.trackAllThreads=false", "crowd=5") as jvm:
        assert "may be missing" in jitctl("threads", jvm.pid, "-d", "1ms").stderr
        assert "deadlock" in str(jitctl.json("diagnose", jvm.pid, "-d", 0.2)["not_examined"])
