# SPDX-License-Identifier: MIT
"""
What each repair wins, against a JVM that was restarted with the right flag.

Speed is one thread's operations a CPU second, in five turns each. The docs give the lowest and the
highest median among the JDKs. Where there is no gain, the unrepaired JVM was no slower, and the row
shows only that the repair did no harm.

SPARK_HOME adds Spark 3.5, and FIX_CASES is a pattern that picks rows. The figure for random repairs
is from `make stress`, under each of five collectors; it stops at the first round that reaches 90%.
"""

import os
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Optional, Sequence

from harness import TIER3, Jdk, Jitctl, Jvm, find_jdks, wait_until
from harness.turns import cpu_turn
from harness.workloads import ALWAYS_TRAPPING, workload_classpath

from . import Series, alternate, print_table

ROUNDS = 5
EXACT = "record --exact"
TIER1 = "-XX:TieredStopAtLevel=1"
COMPILE_HUGE = "-XX:-DontCompileHugeMethods"
LOW_CUTOFF = "-XX:PerMethodRecompilationCutoff=0"
NO_CUTOFF = "-XX:PerMethodRecompilationCutoff=-1"
NO_FLUSHING, FLUSHING = "-XX:-UseCodeCacheFlushing", "-XX:+UseCodeCacheFlushing"
SMALL_CACHE = ["-XX:ReservedCodeCacheSize=4m", "-Xbatch", TIER1]
SPARK = ["-Xmx1g", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED"]

Act = Callable[[Jvm], object]


@dataclass(frozen=True)
class Case:
    name: str
    workload: str
    argument: str
    flags: Sequence[str]
    cure: Sequence[str]  # added for the restart: flags, or else the workload's arguments
    provoke: Optional[Act] = None
    later: Optional[Act] = None  # for a fault that is yet to come when it is repaired
    versions: Sequence[int] = (8, 11, 17, 21, 25)
    warm_up: float = 0.7  # CPU seconds, as is the next
    turn: float = 0.15
    finding: str = ""
    jars: Sequence[Path] = field(default_factory=list)


def surprise(jvm: Jvm) -> None:
    jvm.ask("start")
    jvm.run_cpu_seconds(1.5)
    jvm.ask("mend")


def start_work(jvm: Jvm) -> None:
    jvm.ask("start")


def await_warning(jvm: Jvm, fill: Callable[[], object]) -> None:
    def is_warned() -> bool:
        fill()
        return "filling" in jitctl("diagnose", jvm.pid, "-d", 0.1).stdout

    if FLUSHING not in Path(f"/proc/{jvm.pid}/cmdline").read_text():
        with Jitctl() as jitctl:
            wait_until(is_warned, "the code cache is filling", 60, 0)


def fill_to_a_warning(jvm: Jvm) -> None:
    await_warning(jvm, lambda: jvm.ask("fill 200"))


def run_to_a_warning(jvm: Jvm) -> None:
    await_warning(jvm, lambda: None)


def settle(jvm: Jvm) -> None:
    cpu_turn(jvm, 15)


def overfill(jvm: Jvm) -> None:
    jvm.ask("fill 6000", 300)
    start_work(jvm)


def fill_with_warm_code(jvm: Jvm) -> None:
    for _ in range(5):
        jvm.ask("fill 200 warm", 300)
    start_work(jvm)


def cases() -> Iterator[Case]:
    yield Case("huge-method", "Troubles", "huge", [], [COMPILE_HUGE])
    cutoff = [*ALWAYS_TRAPPING, LOW_CUTOFF]
    yield Case("not-compilable", "Troubles", "one-surprise", cutoff, [NO_CUTOFF], start_work)
    yield Case("deopt-storm", "Troubles", "surprises", ALWAYS_TRAPPING, [NO_CUTOFF], surprise)
    yield Case("stale-profile", "Faults", "stale", [], ["alike"], start_work)
    yield Case("tier-capped", "Loop", "1", [TIER3], [TIER1])
    filling = [*SMALL_CACHE, NO_FLUSHING]
    cache = partial(Case, workload="Faults", argument="idle", warm_up=0, finding="code-cache-full")
    yield cache(
        "filling", flags=filling, cure=[FLUSHING], provoke=fill_to_a_warning, later=overfill
    )
    larger = ["-XX:ReservedCodeCacheSize=48m"]
    yield cache("paused", flags=SMALL_CACHE, cure=larger, provoke=fill_with_warm_code, versions=[8])

    real = partial(Case, argument="1", warm_up=20, turn=1, versions=[17])
    yield real("tier-capped", "H2", flags=[TIER3], cure=[TIER1], warm_up=3, versions=[11, 17, 25])
    yield real("tier-capped", "Rhino", flags=[TIER3], cure=[TIER1], warm_up=4, versions=[8, 21])
    yield real("not-compilable", "H2", flags=[LOW_CUTOFF], cure=[NO_CUTOFF])
    tight = ["-XX:ReservedCodeCacheSize=4m", NO_FLUSHING]
    yield real(
        "filling",
        "H2",
        flags=tight,
        cure=[FLUSHING],
        provoke=run_to_a_warning,
        later=settle,
        warm_up=0,
        finding="code-cache-full",
    )
    yield real(EXACT, "H2", flags=[], cure=[], warm_up=12)
    if home := os.environ.get("SPARK_HOME"):
        jars = sorted(Path(home, "jars").glob("*.jar"))
        yield real("huge-method", "Spark", flags=SPARK, cure=[COMPILE_HUGE], jars=jars, warm_up=8)


def started(stack: ExitStack, jdk: Jdk, case: Case, cure: Sequence[str] = ()) -> Jvm:
    flags = ["-XX:+UseSerialGC", *case.flags, *(word for word in cure if word[0] == "-")]
    arguments = [case.argument, *(word for word in cure if word[0] != "-")]
    path = os.pathsep.join([workload_classpath(case.workload), *map(str, case.jars)])
    jvm = Jvm(jdk, case.workload, flags, arguments, launch=["-cp", path, case.workload])
    stack.enter_context(jvm).run_cpu_seconds(case.warm_up, 600)
    if case.provoke:
        case.provoke(jvm)
    jvm.ask("pause")
    return jvm


def repair(jitctl: Jitctl, jvm: Jvm, case: Case) -> str:
    jvm.ask("resume")
    if case.name == EXACT:
        jitctl("record", jvm.pid, "--exact", "-d", 1, timeout=600)
        jvm.ask("pause")
        return "-"
    watch = 0.1 if case.later else 5 if case.warm_up > 1 else 2
    done = jitctl(
        "fix", "--json", jvm.pid, case.finding or case.name, "-d", watch, status=None, timeout=600
    )
    jvm.ask("pause")
    repairs = done.json()["repairs"]
    if not repairs:
        return str(done.json()["unrepaired"][0]["reason"])
    return {True: "worked", False: "failed", None: "unknown"}[repairs[0]["worked"]]


def compare(jitctl: Jitctl, jdk: Jdk, case: Case) -> list[object]:
    with ExitStack() as stack:
        restarted, jvm = started(stack, jdk, case, case.cure), started(stack, jdk, case)
        faulty = started(stack, jdk, case) if case.later else jvm
        if case.later:
            case.later(faulty)
        cpu_turn(faulty, case.turn)
        before = Series([cpu_turn(faulty, case.turn)] * ROUNDS)
        verdict = repair(jitctl, jvm, case)
        for side in (jvm, restarted):
            if case.later:
                case.later(side)
            cpu_turn(side, max(case.warm_up, 0.7))
        sides = partial(cpu_turn, jvm, case.turn), partial(cpu_turn, restarted, case.turn)
        repaired, limit = alternate(*sides, rounds=ROUNDS)
    gain, share = f"{(repaired / before).median:.3g}×", (repaired / limit).text("%", 100)
    return [case.name, case.workload, jdk.version, verdict, gain, share]


def main() -> None:
    """FIX_CASES picks some, by a pattern for "REPAIR WORKLOAD"."""
    wanted = os.environ.get("FIX_CASES", "")
    with Jitctl() as jitctl:
        print_table(
            ["Repair", "Workload", "JDK", "Verdict", "Gain", "Of a restarted JVM's speed"],
            (
                compare(jitctl, jdk, case)
                for case in cases()
                for jdk in find_jdks()
                if jdk.version in case.versions
                and re.search(wanted, f"{case.name} {case.workload}")
            ),
        )
