# SPDX-License-Identifier: MIT
"""Repairs of random methods, while the JVM is as busy with its code as it can be."""

import json
import math
import random
import subprocess
from collections import Counter
from functools import partial

import pytest
from fixing import flag, has_journal, on_some, start, wait_for_tier, wait_for_traces
from stress import (
    FULL,
    LONG_PAUSE,
    PATIENCE,
    SEED,
    assert_free,
    own_system_log,
    program,
    scaled,
    tripwire,
)
from test_stress_cycles import COLLECTORS, churn_of, churning, collectors_of

from bench import alternate
from harness import Jvm, find_jdks
from harness.turns import cpu_turn

pytestmark = pytest.mark.needs("repairs")

REPAIRS = 5000  # with each collector


def run_repairs(jitctl, jvm, seed, count):
    """Runs tests/stress/repairs.c, out of reach of the system log, and returns its totals."""
    command = [*own_system_log(None), program("repairs"), *map(str, [jvm.pid, seed, count])]
    done = subprocess.run(
        command, env=jitctl.env, capture_output=True, text=True, timeout=PATIENCE + count
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def repair_under_churn(jitctl, jvm, collector, count):
    """At least `count` repairs, and more until classes have gone and changed among them."""
    wanted = ["classes redefined", "methods discarded"]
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


def share_of_repairs(collector):
    return math.ceil(REPAIRS / sum(collector in collectors_of(jdk) for jdk in find_jdks()))


@on_some(11, 25)
@pytest.mark.parametrize("collector", scaled([None], COLLECTORS), ids=scaled(["seeded"], None))
def test_repairs_under_churn(jdk, collector, jitctl, tmp_path, tally):
    """In a short run the seed picks one collector for each JDK."""
    collectors = collectors_of(jdk)
    collector = collector or collectors[(SEED + 1 + jdk.version // 4) % len(collectors)]
    if collector not in collectors:
        pytest.skip(f"{jdk} has no {collector}GC")
    with churning(jdk, collector, tmp_path) as jvm:
        jvm.run_operations(3, PATIENCE)
        count = share_of_repairs(collector) if FULL else 40
        totals = repair_under_churn(jitctl, jvm, collector, count)
        assert_free(jvm.pid)
        jvm.run_operations(3, PATIENCE)
        assert not has_journal(jitctl)
    tally({**totals, f"repairs with {collector}GC": totals["profiles emptied"]})


@pytest.mark.jdks(min=11)
def test_a_freed_loader_is_not_taken_for_a_permanent_one(jdk):
    with start(jdk, "Loop", 1) as jvm:
        wait_for_tier(jvm, "Loop::sum", 4)
        output = subprocess.check_output([program("freed_loader"), str(jvm.pid)], timeout=PATIENCE)
    assert json.loads(output) == {"live": True, "intact copy": False, "no loader": False}


def test_a_killed_repair_is_restored(any_jdk, jitctl, tally):
    chance = random.Random(SEED)
    kills = 0
    with start(any_jdk, "Faults", "null") as jvm:
        while kills < scaled(2, 40):
            wait_for_traces(jvm, "false")
            command = ["fix", jvm.pid, "stack-traces", "-d", 0.2, *LONG_PAUSE]
            with tripwire(jitctl, *command) as wire:
                point = chance.choice(["write", "rename"])
                kills += wire.run_to(point, chance.randint(1, 7)) is not None
                wire.run.kill()
            assert_free(jvm.pid)
            jitctl("restore", jvm.pid, *LONG_PAUSE)
            assert flag(jvm, "OmitStackTraceInFastThrow") == "true" and not has_journal(jitctl)
        wait_for_traces(jvm, "false")
    tally({"repairs killed": kills})


if FULL:

    @pytest.mark.jdks(only=[25])
    @pytest.mark.parametrize("collector", COLLECTORS)
    def test_the_peak_comes_back(jdk, collector, jitctl, tally):
        """Rhino keeps loading and unloading classes. Its twin gets no repairs."""
        flags = [f"-XX:+Use{collector}GC", "-Xmx256m"]
        with Jvm(jdk, "Rhino", flags, [1]) as twin, Jvm(jdk, "Rhino", flags, [1]) as jvm:
            for side in (twin, jvm):
                side.run_cpu_seconds(20, PATIENCE)
            twin.ask("pause")
            run_repairs(jitctl, jvm, SEED, REPAIRS)
            jvm.ask("pause")
            for _ in range(8):
                sides = partial(cpu_turn, jvm, 1.5), partial(cpu_turn, twin, 1.5)
                repaired, untouched = alternate(*sides)
                if (share := (repaired / untouched).median) >= 0.9:
                    break
        tally({f"percent of the peak with {collector}GC": round(100 * share)})
        assert share >= 0.9
