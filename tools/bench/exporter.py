# SPDX-License-Identifier: MIT
"""
What the exporter costs with 20 busy JVMs or many idle threads, and whether it grows.

The JVMs get a minute to settle. The cost is over three rounds of 10 s, and includes the CPU clock's
BPF program but not the scheduler's. About 1% of a core does not depend on the rate: it reads the
JVMs and serves the requests.

The idle threads get three rounds of 40 s, and the figure is their mean, since only some have a
thread dump. Half of it is the walks over the JVM's list of threads. PARTS=churn starts and ends
1,000 JVMs, to show whether memory, descriptors or threads grow.
"""

import gzip
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Iterator

from bench import Series, peak_megabytes, print_table, process_seconds
from harness import Jitctl, Jvm, application, nearest_jdk, wait_until
from harness.exporter import Exporter, Scrape

JVMS = 20
SETTLING_SECONDS = float(os.environ.get("SETTLING_SECONDS", 60))
ROUND_SECONDS, ROUNDS = 10, 3
IDLE_THREADS = 12_000
IDLE_ROUND_SECONDS = 40  # so that the rounds together have one of the rare dumps
STARTS, AT_ONCE = 1000, 50
RECENT_SECONDS = 110
SMALL = ["-XX:+UseSerialGC", "-Xmx256m"]


def timed_scrape(exporter: Exporter) -> tuple[Scrape, float]:
    start = time.monotonic()
    text = exporter.fetch("/metrics")
    seconds = time.monotonic() - start
    return Scrape(text.decode()), seconds


def one_round(exporter: Exporter, jvms: list[Jvm]) -> tuple[Scrape, float, int]:
    """A profile of each JVM and a scrape. Gives that, its seconds, and the profiles that came."""
    paths = [f"/debug/pprof/profile?seconds={ROUND_SECONDS}&pid={jvm.pid}" for jvm in jvms]
    with ThreadPoolExecutor(len(paths)) as pool:
        profiles = list(pool.map(exporter.fetch, paths))
    return *timed_scrape(exporter), sum(b"service_name" in gzip.decompress(p) for p in profiles)


def busy_host(*options: str) -> None:
    jdk = nearest_jdk(17)
    with ExitStack() as stack:
        workloads = [application(jdk), "Rhino", "Loop", "Loop"] * (JVMS // 4)
        jvms = [
            stack.enter_context(Jvm(jdk, name, SMALL, [1], wait_ready=False)) for name in workloads
        ]
        exporter = stack.enter_context(Exporter(stack.enter_context(Jitctl()), *options))
        exporter.wait_for("jvm_up", JVMS)
        os.nice(-10)  # as if the scraper ran on another host
        time.sleep(SETTLING_SECONDS)

        shares, scrape_times, profiles = [], [], 0
        first = before = exporter.scrape()
        start = began = time.monotonic()
        for _ in range(ROUNDS):
            after, seconds, came = one_round(exporter, jvms)
            used = after.sum("exporter_cpu_seconds_total") - before.sum(
                "exporter_cpu_seconds_total"
            )
            shares.append(used / (time.monotonic() - start))
            scrape_times.append(seconds)
            profiles += came
            before, start = after, time.monotonic()

        def rate(name: str, **labels: object) -> float:
            return (after.sum(name, **labels) - first.sum(name, **labels)) / (start - began)

        errors = [
            abs(after.sum("cpu_seconds_total", pid=j.pid) / j.cpu_seconds() - 1) for j in jvms
        ]
        for _ in range(15):
            time.sleep(0.2)
            scrape_times.append(timed_scrape(exporter)[1])
        rows: list[list[object]] = [
            ["Cores that the JVMs keep busy", rate("cpu_seconds_total")],
            ["Samples a second", rate("samples_total")],
            ["Exporter and BPF program, of one core", Series(shares).text("%", 100)],
            ["The BPF program alone", f"{rate('exporter_cpu_seconds_total', part='bpf'):.2%}"],
            ["Peak memory", f"{peak_megabytes(exporter.run.pid):.0f} MB"],
            ["A scrape", Series(scrape_times).text(" ms", 1000)],
            ["Profiles served, 20 at a time", f"{profiles} of {ROUNDS * JVMS}"],
            ["Largest gap from the kernel's CPU time", f"{max(errors):.1%}"],
        ]
    print_table([f"{JVMS} busy JVMs", " ".join(options) or "The defaults"], rows)


def full_rate() -> None:
    busy_host("-i", "100/s")


def idle_threads() -> None:
    with Jvm(nearest_jdk(17), "Stuck", ["-Xmx1g"], [f"crowd={IDLE_THREADS}"]):
        with Jitctl() as jitctl, Exporter(jitctl) as exporter:
            exporter.wait_for("jvm_up", 1)
            time.sleep(SETTLING_SECONDS)
            shares = []
            for _ in range(ROUNDS):
                before = process_seconds(exporter.run.pid)
                time.sleep(IDLE_ROUND_SECONDS)
                exporter.scrape()
                shares.append((process_seconds(exporter.run.pid) - before) / IDLE_ROUND_SECONDS)
            rows = [
                ["Of one core, on average", f"{sum(shares) / ROUNDS:.2%}"],
                ["In a round", Series(shares).text("%", 100)],
                ["Peak memory", f"{peak_megabytes(exporter.run.pid):.0f} MB"],
            ]
    print_table([f"{IDLE_THREADS:,} idle threads", "Measured"], rows)


def footprint(exporter: Exporter, title: str) -> list[object]:
    scrape = exporter.scrape()
    megabytes = scrape.sum("exporter_resident_memory_bytes") / 2**20
    threads = len(os.listdir(f"/proc/{exporter.run.pid}/task"))
    return [title, megabytes, int(scrape.sum("exporter_open_fds")), threads]


def churn_rows(exporter: Exporter) -> Iterator[list[object]]:
    jdk = nearest_jdk(17)
    for started in range(AT_ONCE, STARTS + 1, AT_ONCE):
        with ExitStack() as stack:
            jvms = [
                stack.enter_context(Jvm(jdk, "Idle", [*SMALL, "-Xint"], wait_ready=False))
                for _ in range(AT_ONCE)
            ]
            exporter.wait_for("jvm_up", AT_ONCE)
            for jvm in jvms:
                jvm.wait_ready()
                jvm.ask("gc")
        wait_until(lambda: not exporter.scrape().find("jvm_up"), "their series go")
        if started in (100, 250, 500, 750, STARTS):
            time.sleep(2)  # for the next scan, which frees what they had
            yield footprint(exporter, f"{started:,}")
    # Their samples are kept for over a minute. Memory goes back to the system when a JVM ends.
    time.sleep(RECENT_SECONDS)
    with Jvm(jdk, "Idle", [*SMALL, "-Xint"]):
        exporter.wait_for("jvm_up", 1)
    time.sleep(4)
    yield footprint(exporter, "and once their samples have expired")


def churn() -> None:
    with Jitctl() as jitctl, Exporter(jitctl) as exporter:
        print_table(["JVMs seen", "Memory (MB)", "Descriptors", "Threads"], churn_rows(exporter))


def main() -> None:
    """Each part has a pid namespace of its own, so that the exporter finds only its JVMs."""
    alone = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    for part in os.environ.get("PARTS", "busy_host full_rate idle_threads churn").split():
        code = f"from bench.exporter import {part}; {part}()"
        path = {"PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run([*alone, sys.executable, "-c", code], env={**os.environ, **path}, check=True)
