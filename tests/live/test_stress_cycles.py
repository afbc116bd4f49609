# SPDX-License-Identifier: MIT
"""Counters off and on, over and over, while the JVM is as busy with its code as it can be."""

import math
import random
import socket
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from stress import PATIENCE, SEED, assert_free, in_short_runs_on, run_cycles, scaled

from harness import TIER3, Jvm, wait_until, workload_jar

pytestmark = pytest.mark.needs("patching")

COLLECTORS = ["Serial", "Parallel", "G1", "Z", "Shenandoah"]
SMALL_HEAP = ["-XX:+UnlockExperimentalVMOptions", "-Xmx64m"]
RESTLESS = [
    "-XX:ReservedCodeCacheSize=6m",
    # Code is compiled soon, and at tier 2 whenever the optimiser has a queue.
    "-XX:Tier3InvocationThreshold=50",
    "-XX:Tier3BackEdgeThreshold=2000",
    "-XX:Tier3DelayOn=1",
    "-XX:Tier3DelayOff=0",
]


def collectors_of(jdk):
    def starts(collector):
        command = [jdk.tool("java"), *SMALL_HEAP, f"-XX:+Use{collector}GC", "-version"]
        return subprocess.run(command, capture_output=True).returncode == 0

    return COLLECTORS[:3] + [collector for collector in COLLECTORS[3:] if starts(collector)]


def churning(jdk, collector, directory, *more_flags):
    manifest = {"Premain-Class": "Churn", "Can-Redefine-Classes": "true"}
    agent = workload_jar("Churn", directory / "churn.jar", manifest)
    flags = [*SMALL_HEAP, *RESTLESS, f"-XX:+Use{collector}GC", f"-javaagent:{agent}"]
    return Jvm(jdk, "Churn", [*flags, *more_flags], [2, SEED])


def churn_of(jvm):
    names = ["classes unloaded", "classes redefined", "threads started"]
    return Counter(dict(zip(names, map(int, jvm.ask("churn", PATIENCE).split()))))


def cycle_under_churn(jitctl, jvm, collector, count):
    """At least `count` cycles, and more until every kind of trouble has happened among them."""
    wanted = ["classes redefined", "threads started", "stale plans turned down"]
    wanted += ["recompilation requests", "addresses reused"]
    if (jvm.jdk.version, collector) != (11, "Z"):  # which unloads no class
        wanted.append("classes unloaded")
    before = churn_of(jvm)
    totals = Counter()
    for attempt in range(20):
        totals.update(run_cycles(jitctl, jvm, SEED + attempt, count))
        result = totals + (churn_of(jvm) - before)
        if all(result[name] for name in wanted):
            return result
    raise AssertionError(f"the JVM was too calm to prove anything: {result}")


@pytest.mark.parametrize("collector", scaled([None], COLLECTORS), ids=scaled(["seeded"], None))
def test_cycles_under_churn(jdk, collector, jitctl, tmp_path, tally):
    """10,000 cycles on a JDK, shared among its collectors. In a short run the seed picks one."""
    collectors = collectors_of(jdk)
    collector = collector or collectors[(SEED + jdk.version // 4) % len(collectors)]
    if collector not in collectors:
        pytest.skip(f"{jdk} has no {collector}GC")
    with churning(jdk, collector, tmp_path) as jvm:
        jvm.run_operations(3, PATIENCE)
        count = scaled(30, math.ceil(10_000 / len(collectors)))
        totals = cycle_under_churn(jitctl, jvm, collector, count)
        assert_free(jvm.pid)
        jvm.run_operations(3, PATIENCE)
        assert not list(jitctl.state_dir.glob("*.journal"))
    tally({**totals, f"cycles on {jdk} with {collector}GC": totals["cycles"]})


@in_short_runs_on(21)
@pytest.mark.parametrize("capped", scaled([True], [True, False]))
def test_tune_under_churn(jdk, capped, jitctl, tmp_path, tally):
    """Beside an optimiser that has room, few profiles may be frozen, and `tune` mostly promotes."""
    flags, writes = ([TIER3], {"off"}) if capped else ([], {"off", "promote"})
    eager = ["--min-overhead", "0", "--age-cutoff", "100ms", "--batch", "5", "--max-pause", "1s"]
    with churning(jdk, "G1", tmp_path, *flags) as jvm:
        with jitctl.start("tune", jvm.pid, "--json", *eager) as tune:

            def has_written():
                assert tune.alive(), tune.stderr()
                return any(line.get("action") in writes for line in tune.json_lines())

            wait_until(has_written, "tune writes", PATIENCE)
            jvm.run_cpu_seconds(scaled(0.5, 10), PATIENCE)
            lines = tune.stop(timeout=PATIENCE).json_lines()
        assert_free(jvm.pid)
        jvm.run_operations(3, PATIENCE)
        assert not list(jitctl.state_dir.glob("*.journal"))
    tally(Counter(f"tune: {line['action']}" for line in lines if "action" in line))


def send_requests(port, seed, done):
    """Any failure raises. Returns the number of requests."""
    chance = random.Random(seed)
    requests = 0
    while not done.is_set():
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as server:
            for _ in range(chance.randint(1, 50)):
                line = chance.randbytes(chance.randint(0, 4000)).replace(b"\n", b"")
                server.sendall(line + b"\n")
                with server.makefile("rb") as answer:
                    assert answer.read(8) == sum(line).to_bytes(8, "big")
                requests += 1
    return requests


@in_short_runs_on(8, 25)
def test_an_nio_server_fails_no_request(jdk, jitctl, tally):
    done = threading.Event()
    with Jvm(jdk, "NioServer") as jvm, ThreadPoolExecutor() as pool:
        port = int(jvm.ask("port", PATIENCE))
        clients = [pool.submit(send_requests, port, SEED + i, done) for i in range(4)]
        try:
            jvm.run_operations(500, PATIENCE)
            before = jvm.progress().operations
            totals = run_cycles(jitctl, jvm, SEED, scaled(20, 200))
            assert jvm.progress().operations - before > totals["cycles"]
        finally:
            done.set()
            requests = sum(client.result() for client in clients)
    tally({"NIO requests": requests, "NIO cycles": totals["cycles"]})
