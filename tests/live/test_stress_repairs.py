# SPDX-License-Identifier: MIT
"""Repairs of random methods, while the JVM is as busy with its code as it can be."""

import json
import statistics
import subprocess
from collections import Counter

import pytest
from stress import FULL, PATIENCE, SEED, assert_free, own_system_log, program, scaled
from test_stress_cycles import COLLECTORS, churn_of, churning, collectors_of

from harness import Jvm, wait_until


def run_repairs(jitctl, jvm, seed, count):
    """Runs tests/stress/repairs.c, out of reach of the system log, and returns its totals."""
    command = [*own_system_log(None), program("repairs"), *map(str, [jvm.pid, seed, count])]
    done = subprocess.run(
        command, env=jitctl.env, capture_output=True, text=True, timeout=PATIENCE + count
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def speed(jvm, seconds):
    """Operations for each second of CPU time."""
    operations, cpu = jvm.progress().operations, jvm.cpu_seconds()
    jvm.run_cpu_seconds(seconds, PATIENCE)
    return (jvm.progress().operations - operations) / (jvm.cpu_seconds() - cpu)


def repair_under_churn(jitctl, jvm, collector, count):
    """At least `count` repairs, and more until classes have gone and changed among them."""
    wanted = ["classes redefined", "methods discarded", "discards not counted"]
    if (jvm.jdk.version, collector) != (11, "Z"):  # which unloads no class
        wanted.append("classes unloaded")
    before = churn_of(jvm)
    totals = Counter()
    for attempt in range(20):
        totals.update(run_repairs(jitctl, jvm, SEED + attempt, count))
        result = totals + (churn_of(jvm) - before)
        if all(result[name] for name in wanted):
            return result
    raise AssertionError(f"the JVM was too calm to prove anything: {result}")


@pytest.mark.parametrize("collector", scaled([None], COLLECTORS), ids=scaled(["seeded"], None))
def test_repairs_under_churn(jdk, collector, jitctl, tmp_path, tally):
    """1,000 repairs on a JDK with each collector. In a short run the seed picks one."""
    collectors = collectors_of(jdk)
    collector = collector or collectors[(SEED + 1 + jdk.version // 4) % len(collectors)]
    if collector not in collectors:
        pytest.skip(f"{jdk} has no {collector}GC")
    with churning(jdk, collector, tmp_path) as jvm:
        jvm.run_operations(3, PATIENCE)
        totals = repair_under_churn(jitctl, jvm, collector, scaled(60, 1000))
        assert_free(jvm.pid)
        jvm.run_operations(3, PATIENCE)
        assert not list(jitctl.state_dir.glob("*.journal"))
    tally({**totals, f"repairs with {collector}GC": totals["profiles emptied"]})


if FULL:

    def test_the_peak_comes_back(jdk, jitctl, tally):
        with Jvm(jdk, "H2", ["-XX:+UseSerialGC"], [1]) as jvm:
            jvm.run_cpu_seconds(40, PATIENCE)
            peak = statistics.median(speed(jvm, 2) for _ in range(5))
            tally(run_repairs(jitctl, jvm, SEED, 1000))

            def is_back():
                return statistics.median(speed(jvm, 2) for _ in range(5)) >= 0.9 * peak

            wait_until(is_back, "it is at 90% of its peak again", PATIENCE)
