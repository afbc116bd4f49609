# SPDX-License-Identifier: MIT
"""`record -e alloc`, against two methods that allocate 75% and 25% of what ThreadMXBean counts."""

import gzip
import json
import os
import re
import time
from collections import Counter
from pathlib import Path

import pytest
from tracing import UNGUARDED

from harness import Jvm, stripped_jdk, wait_until
from harness.allocation import MOST, REST, SHAPES, measure
from harness.exporter import Exporter
from harness.perf import debug_registers
from harness.viewers import jfr_events, pprof

ENOUGH = 3  # seconds, for 3,000 samples: chance then gives a split under one point of error
# Each collector and each tier once; `make bench ONLY=alloc` tries them all on each JDK.
FLAGS = {
    8: ["-XX:+UseG1GC"],
    11: ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"],
    17: ["-XX:+UseParallelGC", "-XX:-UsePerfData"],
    21: ["-XX:+UseZGC"],
    25: ["-XX:+UseShenandoahGC", "-XX:+UseCompactObjectHeaders"],
}


def allocators(jdk, flags=(), **options):
    jvm = Jvm(jdk, "Allocators", ["-Xmx128m", *flags], [1, 64, 64, "random"], **options)
    jvm.run_operations(30)
    return jvm


def assert_right(measured):
    assert measured.split_error <= 0.03, measured.shares
    assert measured.total_error <= 0.05
    assert measured.document["failed"] == 0


def test_the_split_and_the_total_on_a_stripped_jvm(jdk, jitctl, tmp_path):
    with allocators(stripped_jdk(jdk, tmp_path), FLAGS.get(jdk.version, [])) as jvm:
        for shape in ("small", "mixed", "reversed"):
            assert_right(measure(jitctl, jvm, SHAPES[shape], 4000, seconds=ENOUGH))


@pytest.mark.jdks(only=[8])
def test_small_objects_that_bypass_the_vm(jdk, jitctl):
    """A watchpoint is dear, so it gives 200 samples a second, and needs longer."""
    with allocators(jdk, ["-XX:+UseParallelGC", "-XX:TieredStopAtLevel=3"]) as jvm:
        with debug_registers():
            assert_right(measure(jitctl, jvm, SHAPES["small"], 12_000, seconds=5 * ENOUGH))


@pytest.mark.jdks(only=[8])
def test_the_total_of_a_long_recording(jdk, jitctl):
    """The kernel takes longer over the watchpoint than a window lasts, once the pace settles."""
    with allocators(jdk, ["-XX:+UseSerialGC"]) as jvm, debug_registers():
        assert_right(measure(jitctl, jvm, SHAPES["small"], 4000, seconds=3 * ENOUGH))


@pytest.mark.jdks(only=[8])
def test_an_idle_jvm_gets_no_watchpoint(jdk, jitctl):
    """One slows the filling and copying of memory in every process. G1 never needs it."""

    def events(collector):
        with Jvm(jdk, "Idle", [collector]) as jvm:
            with jitctl.start("record", "-e", "alloc", jvm.pid) as run:
                run.wait_for("recording JVM")
                time.sleep(1)
                files = Path(f"/proc/{run.process.pid}/fd").iterdir()
                return sum("perf_event" in os.path.realpath(file) for file in files)

    with debug_registers():
        assert events("-XX:+UseParallelGC") == events("-XX:+UseG1GC")


def test_the_interpreter(any_jdk, jitctl):
    with allocators(any_jdk, ["-Xint", "-XX:+UseG1GC"]) as jvm:
        measured = measure(jitctl, jvm, (1024, 1024), 2000, seconds=ENOUGH)
    assert_right(measured)
    assert {stack["frames"][-1]["tier"] for stack in measured.document["stacks"]} <= {0, None}


def test_loops_that_overflow_at_one_place(any_jdk, jitctl):
    with allocators(any_jdk, ["-XX:+UseG1GC"]) as jvm:
        assert_right(measure(jitctl, jvm, (64 << 10, 64), 6000, "strict", ENOUGH))
        locked = measure(jitctl, jvm, (32, 32), 2000, "strict", ENOUGH)
    by_class = Counter()
    for (method, name), value in locked.shares.items():
        by_class[name] += value / locked.document["value"]
        assert (method, name) in (MOST, REST) or method == "[not sampled]" or value < 4 << 20
    assert by_class["long[]"] == pytest.approx(0.25, abs=0.03)


def test_each_format(any_jdk, jitctl, tmp_path):
    def recorded(name, events="alloc"):
        jitctl("record", "-e", events, "-d", "300ms", "-o", tmp_path / name, jvm.pid)
        data = (tmp_path / name).read_bytes()
        assert b"contents-of" not in (gzip.decompress(data) if "pprof" in name else data)
        return tmp_path / name

    with allocators(any_jdk, ["-XX:+UseG1GC"]) as jvm:
        jfr, profile = recorded("a.jfr", "cpu,wall,alloc,lock"), recorded("a.pprof")
        collapsed, page = recorded("a.collapsed").read_text(), recorded("a.html")
        summary = jitctl("record", "-e", "alloc", "-d", "300ms", jvm.pid).stdout

    weights = Counter()
    for event in jfr_events(jfr, "jdk.ObjectAllocationSample"):
        leaf = event["stackTrace"]["frames"][0]["method"]["name"]
        weights[leaf, event["objectClass"]["name"]] += event["weight"]
    assert [key for key, _ in weights.most_common(2)] == [("most", "[B"), ("rest", "[J")]
    assert re.search(r"alloc_space.*[MG]B .*Turn\.most", pprof(profile, "-top"), re.S)
    assert "byte[]" in pprof(profile, "-tags")
    assert int(re.findall(r"Turn\.most;\[byte\[\]\] (\d+)$", collapsed, re.M)[0]) >= 512 << 10
    assert re.search(r"% +[\d.]+ [MG]B +[\d.]+ [MG]B +byte\[\] +Allocators\$Turn.most:\d+", summary)

    for path in (jfr, profile, page):
        saved = jitctl.json("report", "-e", "alloc", path)
        assert saved["measure"] == {"name": "alloc", "unit": "bytes"}
        assert MOST in {(stack["frames"][-1]["name"], stack["class"]) for stack in saved["stacks"]}
    assert jitctl.json("report", "-e", "alloc", jfr)["value"] == sum(weights.values())


def test_a_command_from_its_start(any_jdk, jitctl):
    prefix = [jitctl.path, "record", "-e", "alloc", "-o", "profile.json", "--"]
    with allocators(any_jdk, ["-XX:+UseG1GC"], prefix=prefix) as jvm:
        jvm.run_operations(3000)
        jvm.ask("pause")
        counted = int(jvm.ask("allocated"))
        jvm.send("quit")
        jvm.process.wait(60)
        document = json.loads((jvm.directory / "profile.json").read_text())
    assert document["value"] == pytest.approx(counted, rel=0.1)


def code_of(jvm):
    """Its libjvm.so's code, and the names of its special mappings."""
    maps = Path(f"/proc/{jvm.pid}/maps").read_text()
    start, end = (int(at, 16) for at in re.findall(r"(\w+)-(\w+) r-xp .*libjvm.so", maps)[0])
    with open(f"/proc/{jvm.pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start), re.findall(r"\[\w+\]", maps)


def test_a_kill_leaves_nothing_and_trace_works_beside_it(any_jdk, jitctl):
    with allocators(
        any_jdk, ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::run"]
    ) as jvm:
        jvm.ask("work 2000")
        before = code_of(jvm)
        with jitctl.start("record", "-e", "alloc", jvm.pid) as killed:
            wait_until(lambda: code_of(jvm) != before, "the probe is in")
            with debug_registers():
                with jitctl.start(
                    "trace", "--json", *UNGUARDED, "--latency=0", jvm.pid, "Allocators$Turn.run"
                ) as trace:
                    wait_until(trace.json_lines, "a call is reported")
                    beside = jitctl.json("record", "-e", "alloc", "-d", "500ms", jvm.pid)
            assert MOST[1] in {stack["class"] for stack in beside["stacks"]} and killed.alive()
        wait_until(lambda: code_of(jvm) == before, "the code is as it was")
        jvm.run_operations(10)


def test_refusals(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle", ["-XX:-UseTLAB"]) as jvm:
        assert "-XX:-UseTLAB" in jitctl.fails("record", "-e", "alloc", "-d", 1, jvm.pid)
        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            exporter.wait_for("jvm_up")
            status, body = exporter.get("/debug/pprof/allocs?seconds=1")
            assert status == 503 and b"-XX:-UseTLAB" in body
    for interval in ("10ms", "0", "-1k", "512q", "2g", "99999999999999999999"):
        error = jitctl.fails("record", "-e", "alloc", f"--interval={interval}", 1, status=2)
        assert "bytes from 1k to 1g" in error


def test_openj9_is_refused(openj9, jitctl):
    with Jvm(openj9, "Idle") as jvm:
        assert "this is openj9" in jitctl.fails("record", "-e", "alloc", "-d", 1, jvm.pid)


def test_the_exporter_probes_only_while_it_is_asked(any_jdk, jitctl, tmp_path):
    with allocators(any_jdk, ["-XX:+UseG1GC"]) as jvm, Exporter(jitctl, "--pid", jvm.pid) as server:
        jvm.ask("work 300")
        server.wait_for("thread_allocation_bytes_per_second", thread="worker-0")
        before = code_of(jvm)
        (tmp_path / "a.pprof").write_bytes(server.fetch("/debug/pprof/allocs?seconds=1"))
        wait_until(lambda: code_of(jvm) == before, "the probe is out")
    assert "Turn.most" in pprof(
        tmp_path / "a.pprof", "-top", "-nodecount=1", "-sample_index=alloc_space"
    )
