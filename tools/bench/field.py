# SPDX-License-Identifier: MIT
"""
The field trial: the commands that read, on seven real applications. FIELD_PARTS picks among
"commands", "exact" and "exporter", and FIELD_APPLICATIONS among the applications. healthy.py has
`tune`.

It installs the applications first, and takes about 40 minutes. They are Tomcat, Jetty, Lucene,
Clojure, Groovy, JRuby and Scala. The servers' clients run in the same JVM, over loopback. The docs'
figures are of the installed package: JITCTL=/usr/bin/jitctl.

Each recording covers 5 s of the JVM's CPU time at -i 1ms, and async-profiler samples a third
stretch together with jitctl. The exporter keeps no history. It watches all seven from their start,
at 20 requests a second each.
"""


import os
import re

import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Iterator, Sequence

from harness import BUILD, Jitctl, Jvm, Result
from harness.applications import Application, chosen_applications
from harness.exporter import Exporter, Scrape
from harness.peers import async_profiler, has_async_profiler
from harness.touched import TIERS

from . import Series, number, print_table

PROFILE_SECONDS = 5  # of the JVM's CPU time
PROFILES = BUILD / "field"
SERIAL_NUMBERS = re.compile(r"(?<=\$\$Lambda)\$\d+|(?<=Accessor)\d+|[.+](0x[0-9a-f]+|\d+)(?=\.)")
SOAK_SECONDS, SCRAPE_PERIOD, SOAK_PACE = 1800, 15, 10
EXACT = TIERS["4, DebugNonSafepoints"]
MOST_HOPS = 3  # from an inlined handler to a caller that is not

Row = Sequence[object]


def findings(jitctl: Jitctl, jvm: Jvm, seconds: float) -> str:
    found = jitctl.json("diagnose", jvm.pid, "-d", seconds)["findings"]
    return ", ".join(f"`{it['id']}` ({it['severity']})" for it in found) or "none"


def traced(jitctl: Jitctl, jvm: Jvm, method: str) -> str:
    """Follows trace's advice for a method that is inlined."""
    for _ in range(MOST_HOPS + 1):
        before = jvm.progress().operations
        result = jitctl("trace", jvm.pid, method, "-d", 1, "--json", "--summary", status=None)
        requests = jvm.progress().operations - before
        if not result.stdout:
            raise RuntimeError(result.stderr)
        summary = result.json_lines()[-1]["summary"]
        if summary["timed"] > requests / 20 or not summary["inlined_into"]:
            break
        method = summary["inlined_into"][-1]
    return f"{summary['timed']:,} calls of `{summary['method']}`"


def java_stacks(collapsed: Path) -> Counter[tuple[str, ...]]:
    """The Java frames of each stack, named alike for both profilers."""
    stacks: Counter[tuple[str, ...]] = Counter()
    for line in collapsed.read_text().splitlines():
        stack, count = line.replace("/", ".").rsplit(" ", 1)
        names = re.findall(r"([^;]+)_\[[0-4ij]\](?=;|$)", SERIAL_NUMBERS.sub("", stack))
        stacks[tuple(names)] += int(count)
    return stacks


def shares(stacks: Counter[tuple[str, ...]], first: int) -> Counter[str]:
    """For each method, the samples that have it from that frame on."""
    counts: Counter[str] = Counter()
    for names, count in stacks.items():
        counts.update(dict.fromkeys(names[first:], count))
    return counts


def differences(profiles: Sequence[Counter[tuple[str, ...]]], first: int) -> str:
    """The largest, and how many are over 3 points."""
    ours, theirs = (shares(stacks, first) for stacks in profiles)
    pairs = {
        name: (100 * ours[name] / profiles[0].total(), 100 * theirs[name] / profiles[1].total())
        for name in ours | theirs
    }
    gaps = {name: abs(one - other) for name, (one, other) in pairs.items()}
    name = max(gaps, key=gaps.__getitem__)
    over = sum(gap > 3 for gap in gaps.values())
    return f"{over}; `{name}` {pairs[name][0]:.1f} / {pairs[name][1]:.1f}"


def compared(name: str, jitctl: Jitctl, jvm: Jvm) -> list[str]:
    """Both sample the same stretch, at periods that do not keep step."""
    if not has_async_profiler():
        return ["needs ASYNC_PROFILER"] * 2
    PROFILES.mkdir(exist_ok=True)
    ours, theirs = (PROFILES / f"{name}.{by}.collapsed" for by in ("jitctl", "async"))
    output = ["-a", "-o", "collapsed", "-f", theirs]
    with async_profiler(jvm, "-e", "cpu", "-i", "1300us", output=output):
        record(jitctl, jvm, "--annotate", "-o", ours)
    profiles = [java_stacks(ours), java_stacks(theirs)]
    return [differences(profiles, -1), differences(profiles, 0)]


def record(jitctl: Jitctl, jvm: Jvm, *options: object) -> Result:
    with jitctl.start("record", jvm.pid, "-i", "1ms", *options) as run:
        run.wait_for("recording JVM")
        jvm.run_cpu_seconds(PROFILE_SECONDS)
        return run.stop()


def failed(profile: Any) -> str:
    return f"{profile['failed'] / profile['samples']:.2%} of {profile['samples']:,}"


def commands(application: Application, jitctl: Jitctl) -> Row:
    with application.start() as running:
        jvm = running.jvm
        (listed,) = [it for it in jitctl.json("ps")["jvms"] if it["pid"] == jvm.pid]
        early = failed(record(jitctl, jvm, "--json").json())
        young = findings(jitctl, jvm, 2)
        running.settle(jitctl)
        old = findings(jitctl, jvm, 3)
        late = failed(record(jitctl, jvm, "--json").json())
        calls = traced(jitctl, jvm, application.handler)
        gaps = compared(application.name, jitctl, jvm)
    return [application.name, listed["main"], young, old, early, late, calls, *gaps]


def show_commands(applications: Sequence[Application], jitctl: Jitctl) -> None:
    print(
        "The last two columns count the methods whose share differs from async-profiler's by over"
    )
    print("3 points, and give the largest gap as jitctl's / its. build/field/ has the profiles.\n")
    headings = ["Application", "`ps`", "Findings in warm-up", "Later"]
    headings += ["Failed stacks in warm-up", "Later", "`trace`"]
    headings += ["Own share, %", "Share with callees, %"]
    print_table(headings, (commands(application, jitctl) for application in applications))


def exact(application: Application, jitctl: Jitctl) -> Row:
    with application.start(*EXACT) as running:
        running.settle(jitctl)
        return [application.name, *compared(f"{application.name}.exact", jitctl, running.jvm)]


def show_exact(applications: Sequence[Application], jitctl: Jitctl) -> None:
    print(f"The gaps to async-profiler in JVMs that start with {EXACT[-1]}.\n")
    headings = ["Application", "Own share, %", "Share with callees, %"]
    print_table(headings, (exact(application, jitctl) for application in applications))


def soak(exporter: Exporter, jvms: Sequence[Jvm]) -> Iterator[tuple[float, Scrape]]:
    """Each scrape, and the seconds that it took. Every 20th is followed by the other routes."""
    begun = time.monotonic()
    for count in range(1, SOAK_SECONDS // SCRAPE_PERIOD + 1):
        time.sleep(max(begun + count * SCRAPE_PERIOD - time.monotonic(), 0))
        start = time.monotonic()
        scrape = exporter.scrape()
        yield time.monotonic() - start, scrape
        if count % 20 == 0:
            exporter.fetch("/")
            exporter.fetch(f"/debug/pprof/profile?seconds=1&pid={jvms[count % len(jvms)].pid}")


def soaked(application: Application, jvm: Jvm, scrapes: Sequence[Scrape]) -> Row:
    def series(name: str) -> list[float]:
        return [scrape.sum(name, pid=jvm.pid) for scrape in scrapes]

    alarms = Counter(
        sample.labels["id"]
        for scrape in scrapes
        for sample in scrape.find("finding_severity", pid=jvm.pid)
        if sample.value > 1
    )
    return [
        application.name,
        f"{jvm.progress().operations:,}",
        f"{sum(series('jvm_up')):.0f} of {len(scrapes)}",
        f"{series('cpu_seconds_total')[-1]:.1f} / {jvm.cpu_seconds():.1f}",
        f"{series('samples_failed_total')[-1]:.0f} of {series('samples_total')[-1]:,.0f}",
        ", ".join(f"`{name}` in {count}" for name, count in alarms.items()) or "none",
    ]


def show_exporter(applications: Sequence[Application], jitctl: Jitctl) -> None:
    with ExitStack() as stack:
        jvms = []
        for application in applications:
            jvms.append(stack.enter_context(application.start()).jvm)
            jvms[-1].ask(f"pace {SOAK_PACE}")
        exporter = stack.enter_context(Exporter(jitctl, *(f"--pid={jvm.pid}" for jvm in jvms)))
        seconds, scrapes = zip(*soak(exporter, jvms))
        headings = [
            "Application",
            "Requests",
            "Scrapes with `jvm_up`",
            "CPU s: exported / kernel's",
        ]
        headings += ["Failed samples", "Warnings, in scrapes"]
        print_table(headings, (soaked(*pair, scrapes) for pair in zip(applications, jvms)))

    def own(name: str, scale: float = 1) -> str:
        marks = (scrapes[len(scrapes) * part // 3 - 1] for part in (1, 2, 3))
        return ", ".join(number(scrape.sum(f"exporter_{name}") * scale) for scrape in marks)

    print(f"After each third of {SOAK_SECONDS} s the exporter had used {own('cpu_seconds_total')}")
    print(f"CPU seconds, and held {own('resident_memory_bytes', 2**-20)} MB and {own('open_fds')}")
    print(f"files. A scrape took {Series(seconds).text(' ms', 1000)}.\n")


def main() -> None:
    parts = {"commands": show_commands, "exact": show_exact, "exporter": show_exporter}
    applications = chosen_applications()
    with Jitctl() as jitctl:
        for part in os.environ.get("FIELD_PARTS", "").split() or parts:
            parts[part](applications, jitctl)
