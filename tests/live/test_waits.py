# SPDX-License-Identifier: MIT
"""`record -e wall` and `-e lock`, against a thread that times its own phases."""

import json
import re
from collections import Counter, defaultdict

import pytest
from jfr_file import chunks_of
from stacks import catch_up

from harness import Jvm, wait_until
from harness.exporter import Exporter
from harness.perf import debug_registers
from harness.viewers import jfr_events, pprof

PHASES = {"compute": "running", "sleep": "sleeping", "read": "io", "enter": "blocked"}
LEDGER, REENTRANT = "Phases$Ledger", "java.util.concurrent.locks.ReentrantLock$NonfairSync"
PROMPTLY = ["nice", "-n", "-15"]  # a lock is read only if jitctl gets a CPU while the wait lasts


def phases(jdk, millis, lock="monitor", owner="sleeps", sleepers=3, flags=()):
    jvm = Jvm(jdk, "Phases", flags, [millis, lock, owner, sleepers])
    jvm.run_operations(3)
    return jvm


def record(jitctl, jvm, cycles, *options):
    """What it prints, and the seconds that the worker's own clock gives each phase meanwhile."""
    jvm.ask("pause")
    with jitctl.start("record", *options, jvm.pid, prefix=PROMPTLY) as run:
        run.wait_for("recording JVM")
        catch_up(run.pid)
        before = json.loads(jvm.ask("times"))
        jvm.ask("resume")
        jvm.run_operations(cycles)
        jvm.ask("pause")
        after = json.loads(jvm.ask("times"))
        return run.stop(), {name: (b - a) / 1e9 for name, a, b in zip(PHASES, before, after)}


def names(stack):
    return [frame["name"] for frame in stack["frames"]]


def having(document, name):
    return [stack for stack in document["stacks"] if name in names(stack)]


def seconds(stacks):
    return sum(stack["value"] for stack in stacks)


def by(key, stacks):
    sums = Counter()
    for stack in stacks:
        sums[key(stack)] += stack["value"]
    return sums


def assert_split(document, truth, states=PHASES):
    measured = {name: having(document, f"Phases.{name}") for name in PHASES}
    whole = sum(map(seconds, measured.values()))
    for name, stacks in measured.items():
        assert seconds(stacks) / whole == pytest.approx(truth[name] / sum(truth.values()), abs=0.02)
        times = by(lambda stack: stack["state"], stacks)
        del times["runnable"]
        assert times.most_common(1)[0][0] == states[name], (name, times)
    assert whole == pytest.approx(sum(truth.values()), rel=0.05)


@pytest.mark.parametrize(
    "millis, cycles, interval",
    [(30, 20, "1ms"), pytest.param(1, 700, "500us", marks=pytest.mark.alone)],
)
def test_a_thread_s_time_is_split_as_its_own_clock_says(jdk, jitctl, millis, cycles, interval):
    with phases(jdk, millis) as jvm:
        result, truth = record(jitctl, jvm, cycles, "-e", "wall", "--json", "-i", interval)
    document = result.json()
    assert document["measure"] == {"name": "wall", "unit": "seconds"}
    assert_split(document, truth)
    assert document["failed"] <= 0.005 * document["samples"]

    asleep = max(having(document, "Phases.sleep"), key=lambda stack: stack["value"])
    assert {"kernel", "native"} < {frame["kind"] for frame in asleep["frames"]}
    assert "Workload$Worker.run" in names(asleep)
    assert not any("bpf" in name for name in names(asleep))
    pool = having(document, "java.util.concurrent.ThreadPoolExecutor.getTask")
    assert all(stack["idle"] and stack["state"] == "parked" for stack in pool)
    assert seconds(pool) == pytest.approx(20 * document["duration_seconds"], rel=0.1)


@pytest.mark.parametrize(
    "lock, owner, class_name", [("monitor", "spins", LEDGER), ("lock", "sleeps", REENTRANT)]
)
def test_a_lock_s_class_waiter_and_owner(jdk, jitctl, lock, owner, class_name):
    with phases(jdk, 60, lock, owner) as jvm:
        result, truth = record(jitctl, jvm, 5, "-e", "lock", "--json", "-i", "2ms")
    document = result.json()
    waits = having(document, "Phases.enter")
    assert seconds(waits) == pytest.approx(truth["enter"], rel=0.15)
    assert not having(document, "java.util.concurrent.CountDownLatch.await")
    assert not having(document, "java.util.concurrent.ThreadPoolExecutor.getTask")
    assert {stack["class"] for stack in waits} - {None} == {class_name}
    owned = [stack for stack in waits if stack["owner"]]
    assert seconds(owned) > 0.5 * seconds(waits)
    assert all("Phases.answer" in stack["owner"] for stack in owned)
    assert seconds(s for s in owned if "Phases.hold" in s["owner"]) > 0.9 * seconds(owned)


def test_trace_says_where_a_slow_call_waited(any_jdk, jitctl):
    flags = ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet"]
    flags += ["-XX:CompileCommand=compileonly,Phases::cycle"]
    with debug_registers(), phases(any_jdk, 30, flags=flags) as jvm:

        def traced(*options):
            with jitctl.start("trace", jvm.pid, "Phases.cycle", *options) as trace:
                trace.wait_for("Watching")
                jvm.run_operations(8)
                return trace.stop()

        calls, text = traced("--json").json_lines(), traced().stdout
    assert re.search(r"ms  sleeping at Phases.sleep:\d+ in java.lang.Thread.sleep\n", text)
    assert len(calls) >= 5
    for call in calls:
        told = sum(wait["seconds"] for wait in call["waits"]) + call["runnable_seconds"]
        assert told <= call["off_cpu_seconds"] + 1e-6
    waits = [wait for call in calls for wait in call["waits"]]
    for phase, least in [("sleep", 0.029), ("read", 0.009), ("enter", 0.02)]:
        found = [w for w in waits if f"Phases.{phase}" in w["stack"] and w["seconds"] > least]
        assert {wait["state"] for wait in found} == {PHASES[phase]}
    assert sum("Phases.sleep" in wait["stack"] for wait in waits) >= len(calls) - 1


def test_a_command_s_threads_are_held_for_a_collection(any_jdk, jitctl):
    prefix = [jitctl.path, "record", "-e", "wall", "-i", "1ms", "-o", "wall.json", "--"]
    with Jvm(
        any_jdk, "Phases", ["-XX:+UseSerialGC"], [300, "lock", "spins", 0], prefix=prefix
    ) as jvm:
        start = jvm.progress().operations
        while jvm.progress().operations < start + 2:
            jvm.ask("gc")
        jvm.ask("pause")
        catch_up(jvm.process.pid)
        jvm.send("quit")
        assert jvm.process.wait(60) == 0
        document = json.loads((jvm.directory / "wall.json").read_text())
    spinning = by(lambda stack: stack["state"], having(document, "Phases.spin"))
    assert spinning["safepoint"] > 0.05 and "io" not in spinning
    assert "sleeping" in {stack["state"] for stack in having(document, "Phases.sleep")}


@pytest.fixture(scope="module")
def jvm(any_jdk):
    with phases(any_jdk, 30, sleepers=300) as started:
        yield started


def test_no_sleeper_is_woken_and_all_are_counted(jvm, jitctl):
    def switches():
        tasks = [f"/proc/{jvm.pid}/task/{tid}/schedstat" for tid in jvm.thread_ids("sleeper")]
        return [open(task).read() for task in tasks]

    before = switches()
    document = record(jitctl, jvm, 10, "-e", "wall", "--json", "--threads")[0].json()
    assert switches() == before and len(before) == 300
    sleepers = [stack for stack in document["stacks"] if stack["thread"] == "sleeper"]
    assert {stack["state"] for stack in sleepers} == {"sleeping"}
    assert seconds(sleepers) == pytest.approx(300 * document["duration_seconds"], rel=0.1)


def test_the_summary_leaves_idle_threads_out_unless_asked(jvm, jitctl):
    text = record(jitctl, jvm, 4, "-e", "cpu,wall,lock")[0].stdout
    assert "Time by tier" in text and "--idle shows it" in text
    assert re.search(r"blocked +Phases.enter:\d+", text)
    assert re.search(r"Phases\$Ledger +Phases.hold", text)
    assert "LinkedBlockingQueue.take" not in text
    assert "LinkedBlockingQueue.take" in record(jitctl, jvm, 1, "-e", "wall", "--idle")[0].stdout


def test_pprof_holds_several_measures(jvm, jitctl, tmp_path):
    path = tmp_path / "all.pprof"
    record(jitctl, jvm, 4, "-e", "cpu,wall,lock", "-i", "2ms", "-o", path)
    assert "Phases.spin" in pprof(path, "-sample_index=cpu", "-top")
    blocked = pprof(
        path, "-sample_index=wall", "-tagfocus=state=blocked", "-top", "-nodefraction=0"
    )
    assert "Phases.enter" in blocked and "Phases.sleep" not in blocked
    tags = pprof(path, "-sample_index=delay", "-tags")
    assert LEDGER in tags and "Phases.hold" in tags


def test_jfr_holds_several_measures(jvm, jitctl, tmp_path):
    path = tmp_path / "all.jfr"
    truth = record(jitctl, jvm, 4, "-e", "cpu,wall,lock", "-i", "2ms", "-o", path)[1]
    events = defaultdict(list)
    for event in jfr_events(path, "ExecutionSample,WallClockSample,JavaMonitorEnter"):
        events[event["type"]].append(event)
    assert events["jdk.ExecutionSample"]
    wall = events["profiler.WallClockSample"]
    blocked = [event for event in wall if event["state"] == "STATE_BLOCKED_ON_MONITOR_ENTER"]
    assert 0.5 < sum(event["samples"] for event in blocked) * 0.002 / truth["enter"] < 1.2
    for chunk in chunks_of(path):  # or `jfrconv --state` fails
        assert {"name": "STATE_SLEEPING"} in chunk.pools["jdk.types.ThreadState"].values()
    entered = events["jdk.JavaMonitorEnter"]
    assert LEDGER in {event["monitorClass"]["name"] for event in entered}
    assert {e["previousOwner"]["javaName"] for e in entered if e["previousOwner"]} == {"peer"}


def test_the_exporter_serves_both(jvm, jitctl, tmp_path):
    def raw(route, *options):
        (tmp_path / route).write_bytes(exporter.fetch(f"/debug/pprof/{route}?seconds=3"))
        return pprof(tmp_path / route, "-unit=ms", "-nodefraction=0", *options)

    def total(text, method):
        return float(re.search(rf"([\d.]+)ms +[\d.]+% +{method}\n", text)[1]) / 1000

    def both_are_seen():
        locks = raw("mutex", "-tags")
        return LEDGER in locks and "Phases.hold" in locks

    jvm.ask("resume")
    with Exporter(jitctl, "--pid", jvm.pid) as exporter:
        exporter.wait_for("jvm_up")
        wall = raw("wall", "-top", "-tagfocus=state=sleeping")
        assert total(wall, "java.lang.Thread.run") == pytest.approx(300 * 3, rel=0.35)
        wait_until(both_are_seen, "a lock's class and owner are served")
    with Exporter(jitctl, "--pid", jvm.pid, "-e", "cpu") as exporter:
        status, body = exporter.get("/debug/pprof/wall")
        assert status == 403 and b"--event" in body


@pytest.mark.parametrize(
    "options, message",
    [
        (["-e", "walls"], "'walls' is not one of cpu, wall"),
        (["-e", ""], "'' is not one of"),
        (["-e", "wall", "-i", "100/s"], "not a rate"),
        (["-e", "cpu,wall", "--json"], "json holds one measure"),
    ],
)
def test_wrong_options(jitctl, options, message):
    assert message in jitctl.fails("record", *options, "1", status=2)
