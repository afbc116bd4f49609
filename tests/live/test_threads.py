# SPDX-License-Identifier: MIT
"""`threads` on platform threads, judged by the JVM's own dump and by how the workload is made."""

import os
import signal
from contextlib import contextmanager

import pytest
from dumps import by_name, cycles, parse, settled

from harness import Cgroup, Jvm, stripped_jdk, wait_until
from harness.deny import denying

NO_SAMPLES = denying("bpf", "perf_event_open")
UNLOCK = "-XX:+UnlockExperimentalVMOptions"
ODD_NAME = 'parked "\x1b[2J\u00e9'
DEADLOCKS = sorted(
    [f"{name}-{i}" for i in range(size)]
    for name, size in dict(
        monitors=2, locks=2, three=3, classes=2, guarded=2, join=2, upgrade=1, signalled=2
    ).items()
)

# The flags, and the releases that have them.
NO_END = 1000
SETUPS = {
    "serial": (["-XX:+UseSerialGC"], range(8, NO_END)),
    "parallel-wide": (["-XX:+UseParallelGC", "-XX:-UseCompressedOops"], range(8, NO_END)),
    "g1-compiled": (["-XX:+UseG1GC", "-Xcomp", "-XX:CompileOnly=Stuck::*"], range(8, NO_END)),
    "cms": (["-XX:+UseConcMarkSweepGC"], range(8, 11)),
    "z": ([UNLOCK, "-XX:+UseZGC"], range(11, NO_END)),
    "z-generational": (["-XX:+UseZGC", "-XX:+ZGenerational"], range(21, 23)),
    "shenandoah": (["-XX:+UseShenandoahGC"], range(17, NO_END)),
    "compact": ([UNLOCK, "-XX:+UseG1GC", "-XX:+UseCompactObjectHeaders"], range(24, NO_END)),
    "z-compact": ([UNLOCK, "-XX:+UseZGC", "-XX:+UseCompactObjectHeaders"], range(24, NO_END)),
    "lock-stack": ([UNLOCK, "-XX:LockingMode=2"], range(21, 23)),
    "stack-locks": (["-XX:LockingMode=1"], range(23, 26)),
}


def stuck(jdk, *scenes, flags=()):
    return Jvm(jdk, "Stuck", ["-Xmx128m", *flags], scenes)


def assert_agrees_with_the_jvm(jitctl, jvm):
    # Ours comes first, since the JVM's mends the references that a collection left stale.
    ours = parse(jitctl("threads", jvm.pid, "--format", "jstack", "-d", "1ms").stdout)
    theirs = parse(jvm.jcmd("Thread.print", "-l"))
    names = [name for name, thread in theirs.items() if thread.frames and name.isprintable()]
    assert len(names) > 40
    for name in names:
        mine, known = ours[name], theirs[name]
        if name == "signalled-0":  # the JVM still names the condition, whose signal has come
            assert "ReentrantLock" in mine.wait[1]
            mine.wait, mine.owner = known.wait, known.owner
        if not known.wait:  # old releases name no class, and none the object of some waits
            mine.wait, mine.owner = (), None
        if name == "abandoned":
            known.owner = None
        assert mine == known, name


def assert_knows_the_waits(dump):
    threads = by_name(dump)

    def wait(name):
        found = threads[name]["waits_for"]
        return found and (found["kind"], found["class"].rsplit(".", 1)[-1], found["owner"])

    assert wait("monitor-waiter-0") == ("monitor", "Stuck$Account", "monitor-owner")
    assert wait("inflated-waiter") == ("monitor", "Stuck$Account", "inflated-owner")
    assert wait("notified") == ("monitor", "Stuck$Account", "notifier")
    assert wait("mirror-waiter-1") == ("monitor", "Class", "mirror-owner")
    assert wait("lock-waiter-1") == ("lock", "ReentrantLock$NonfairSync", "lock-owner")
    assert wait("abandoned") == ("lock", "ReentrantLock$NonfairSync", "quitter")
    assert threads["abandoned"]["waits_for"]["owner_ended"]
    assert wait("bystander") == ("class", "Stuck$Left", "classes-0")
    assert wait("on-latch") is wait("in-wait") is wait("monitor-owner") is None
    assert threads["on-latch"]["waits_on"]["class"].endswith("CountDownLatch$Sync")
    states = {
        "monitor-owner": "sleeping",
        "monitor-waiter-0": "blocked",
        "lock-waiter-0": "parked",
        "in-wait": "waiting",
        "reading": "io",
        ODD_NAME: "parked",
    }
    assert {name: threads[name]["state"] for name in states} == states
    assert threads["in-wait"]["stack"][0] == "java.lang.Thread.run"
    assert all(thread["stack_whole"] for thread in dump["threads"])
    assert cycles(dump) == DEADLOCKS


def test_it_agrees_with_jstack(jdk, jitctl):
    for name, (flags, releases) in SETUPS.items():
        if jdk.version not in releases:
            continue
        print(name)
        with stuck(jdk, "waits", "deadlocks", "timed", flags=flags) as jvm:
            settled(jitctl, jvm)
            jvm.ask("churn")
            assert_knows_the_waits(settled(jitctl, jvm))
            assert_agrees_with_the_jvm(jitctl, jvm)


@pytest.mark.jdks(min=11)
def test_names_while_zgc_keeps_moving_them(jdk, jitctl):
    """Nothing uses these references, so most lead to where their object was before."""
    flags = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC", "-Xmx128m", "-Xlog:gc:stderr"]
    flags += ["-XX:+ZGenerational"] * (jdk.version == 21)
    with Jvm(jdk, "Allocators", flags, [1, 64, 64, "random"]) as jvm:
        wait_until(lambda: "GC(6)" in jvm.stderr(), "it has collected a few times")
        dumps = [by_name(jitctl.json("threads", jvm.pid)) for _ in range(5)]
    assert sum({"main", "Signal Dispatcher", "worker-0"} <= dump.keys() for dump in dumps) >= 3


@contextmanager
def stopped(jvm):
    os.kill(jvm.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(jvm.pid, signal.SIGCONT)


def test_a_stopped_jvm(jdk, jitctl):
    with stuck(jdk, "waits", "deadlocks") as jvm:
        before = by_name(settled(jitctl, jvm))
        with stopped(jvm):
            dump = jitctl.json("threads", jvm.pid, prefix=NO_SAMPLES)
    assert dump["stopped"]
    assert_knows_the_waits(dump)
    assert all(t["stack"] == before[t["name"]]["stack"] for t in dump["threads"] if t["stack"])


def test_a_frozen_jvm_with_a_stripped_library(any_jdk, jitctl, tmp_path):
    with Cgroup("freezer") as cgroup, stuck(
        stripped_jdk(any_jdk, tmp_path), "waits", "deadlocks"
    ) as jvm:
        settled(jitctl, jvm)
        cgroup.add(jvm.pid)
        with cgroup.frozen():
            assert_knows_the_waits(jitctl.json("threads", jvm.pid))


def test_a_thread_that_keeps_the_jvm_from_its_safepoint(any_jdk, jitctl):
    flags = [
        "-XX:+UseSerialGC",
        "-Xbatch",
        "-XX:-TieredCompilation",
        "-XX:-UseCountedLoopSafepoints",
    ]
    with stuck(any_jdk, "deadlocks", flags=flags) as jvm:
        settled(jitctl, jvm)
        jvm.ask("spin")
        jvm.run_cpu_seconds(0.2)
        jvm.send("collect")

        def hung():
            dump = jitctl.json("threads", jvm.pid)
            threads = by_name(dump)
            held = threads.get("collector", {}).get("state") == "safepoint"
            return dump if held and threads["spinner"]["stack"] else None

        dump = wait_until(hung, "the collection waits for the spinner")
        spinner = by_name(dump)["spinner"]
        assert (spinner["state"], spinner["stack"][-1]) == ("running", "Stuck.spin")
        assert 0 < spinner["recent_cpu_seconds"] < spinner["cpu_seconds"]
        assert cycles(dump) == DEADLOCKS

        blind = jitctl("threads", jvm.pid, prefix=NO_SAMPLES)
        assert "stacks of running threads are unknown" in blind.stderr
        assert "(stack unknown)" in blind.stdout and "DEADLOCK" in blind.stdout
        with stopped(jvm):
            spinner = by_name(jitctl.json("threads", jvm.pid, prefix=NO_SAMPLES))["spinner"]
        assert (spinner["stack"][-1], spinner["stack_whole"]) == ("Stuck.spin", True)


def test_the_text_puts_deadlocks_first_and_groups_the_rest(any_jdk, jitctl):
    with stuck(any_jdk, "waits", "deadlocks", "crowd=50") as jvm:
        settled(jitctl, jvm)
        text = jitctl("threads", jvm.pid).stdout
        jstack = jitctl("threads", jvm.pid, "--format=jstack").stdout
    blocks = text.split("\n\n")
    assert all(block.startswith("DEADLOCK") for block in blocks[1 : 1 + len(DEADLOCKS)])
    assert "\n50 threads, sleeping: " in text and " and 44 more\n" in text
    assert 'waiting for the monitor of a Stuck$Account, held by "monitor-owner"' in text
    assert 'held by "quitter", which has ended' in text
    assert 'waiting for "join-1" to end' in text
    assert "\x1b" not in text + jstack and "\\u001b[2J\u00e9" in text
    assert f"Found {len(DEADLOCKS)} deadlocks." in jstack


def test_it_wakes_no_thread(any_jdk, jitctl):
    def switches(tids):
        return [open(f"/proc/{jvm.pid}/task/{tid}/schedstat").read() for tid in tids]

    with stuck(any_jdk, "crowd=20") as jvm:
        settled(jitctl, jvm)
        tids = jvm.thread_ids("crowd-")
        before = switches(tids)
        dump = jitctl.json("threads", jvm.pid)
        assert switches(tids) == before
    assert sorted(t["tid"] for t in dump["threads"] if t["name"].startswith("crowd-")) == tids


def test_a_jvm_in_a_pid_namespace(any_jdk, jitctl):
    prefix = ["unshare", "--pid", "--fork", "--mount-proc"]
    with Jvm(any_jdk, "Stuck", args=["waits", "deadlocks"], prefix=prefix) as jvm:
        dump = settled(jitctl, jvm)
        assert [by_name(dump)["monitor-owner"]["tid"]] == jvm.thread_ids("monitor-owner")
    assert_knows_the_waits(dump)


@pytest.mark.parametrize(
    "options, message",
    [(["--format", "xml"], "text, json or jstack"), (["--json", "--format=jstack"], "exclude")],
)
def test_bad_options(jitctl, options, message):
    assert message in jitctl("threads", "1", *options, status=2).stderr
