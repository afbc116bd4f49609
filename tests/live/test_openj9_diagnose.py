# SPDX-License-Identifier: MIT
"""Faults planted in an OpenJ9. These run only when JITCTL_TEST_JDKS names one."""

import re
import time

import pytest
from diagnosing import by_id, find, flags_in, line_of, rule_out, watch_until

from harness import Jvm, wait_until

DEFAULT = ["-Xshareclasses:none"]
EXAMINED = {"compiler-backlog", "huge-method", "not-compilable", "exception-storm"}
EXAMINED |= {"safepoint-pauses"}
UNSEEN = {"deopt-storm"}
ON_CALLS = {"stale-profile", "megamorphic-call"}


def jit(*options):
    return [*DEFAULT, "-Xjit:" + ",".join(options)]


def refused(jvm):
    """The methods of Troubles that the VM's log says it will not compile."""
    return set(re.findall(r"^! (Troubles\.\w+)\(.* cannot be translated", jvm.stderr(), re.M))


def test_huge_and_excluded_methods(openj9, jitctl):
    # A method that is inlined is compiled after all.
    log = ["verbose={compileEnd|compileExclude}", "dontInline={Troubles.plain*}"]
    limits = ["bcLimit=8000", "exclude={Troubles.plain*}"]
    with Jvm(openj9, "Troubles", jit(*log, *limits), ["huge", "plain"]) as jvm:
        huge, excluded = find(jitctl, jvm, "huge-method", "not-compilable")
        assert refused(jvm) == {"Troubles.huge", "Troubles.plain"}
    assert huge["methods"] == ["Troubles.huge"] and "bcLimit" in huge["advice"]
    assert "the limit is 8000" in huge["evidence"]
    assert excluded["methods"] == ["Troubles.plain"] and "exclude" in excluded["advice"]
    assert "-XX:" not in huge["advice"] + excluded["advice"]

    with Jvm(openj9, "Troubles", jit(*log), ["huge-until-split", "plain"]) as jvm:
        wait_until(lambda: re.search(r"^\+ .* Troubles\.huge\(", jvm.stderr(), re.M), "compiled")
        rule_out(jitctl, jvm, "huge-method")
        jvm.ask("mend")  # the VM leaves so large a method at its lowest level
        rule_out(jitctl, jvm, "not-compilable")
        assert not refused(jvm)


def test_a_method_that_the_compiler_failed_on(openj9, jitctl):
    flags = jit("verbose={compileEnd|compileExclude}", "scratchSpaceLimit=1024")
    with Jvm(openj9, "Troubles", flags, ["huge"]) as jvm:
        (finding,) = find(jitctl, jvm, "not-compilable")
        assert re.search(r"^! \(.*\) Troubles\.huge\(", jvm.stderr(), re.M)
    assert finding["methods"][0] == "Troubles.huge"
    assert "unknown" in finding["advice"] and "exclude" not in finding["advice"]


@pytest.mark.parametrize("flag", ["-Xint", "-Xnojit"])
def test_no_method_is_blamed_without_a_compiler(openj9, jitctl, flag):
    with Jvm(openj9, "Troubles", [*DEFAULT, flag], ["huge"]) as jvm:
        report = watch_until(jitctl, jvm, lambda report: report["samples"] > 50, 1)
    assert not by_id(report["findings"]).keys() & EXAMINED


def test_compiler_backlog(openj9, jitctl):
    def logged():
        return [int(size) for size in re.findall(r" Q_SZ=(\d+) ", jvm.stderr())]

    # The first call after the warm-up queues a method, and 2,000 get that call each second.
    counts = ["count=402", "bcount=402", "disableInterpreterSampling"]
    flags = jit("verbose={compileEnd}", "limit={Many*}", "optLevel=scorching", *counts)
    with Jvm(openj9, "ManyMethods", [*flags, "-XcompilationThreads1"], [10_000, 50_000]) as jvm:
        wait_until(lambda: max(logged(), default=0) > 100, "the queue grows")
        start = len(logged()) - 1
        (finding,) = find(jitctl, jvm, "compiler-backlog", seconds=0.3, least="info")
        sizes = logged()[start:]
    (last,) = re.findall(r"to (\d+) methods", finding["evidence"])
    assert min(sizes) - 120 <= int(last) <= max(sizes) + 120


@pytest.mark.parametrize(
    "fault, method, text",
    [
        ("parse", "Faults.isNumber", "Integer.parseInt(text)"),
        ("null", "Faults.lengthOf", "return name.length()"),
    ],
)
def test_exception_storm(openj9, jitctl, fault, method, text):
    with Jvm(openj9, "Faults", DEFAULT, [fault]) as jvm:
        jvm.run_cpu_seconds(1)
        (finding,) = find(jitctl, jvm, "exception-storm")
    assert finding["evidence"].count(f"{method}, line {line_of(text, 'Faults')},") == 1


@pytest.mark.alone
def test_pauses_that_are_no_collections(openj9, jitctl):
    with Jvm(openj9, "Troubles", DEFAULT, ["seek-deadlocks", *["deep"] * 20]) as jvm:
        (finding,) = find(jitctl, jvm, "safepoint-pauses", seconds=2)
        jvm.ask("mend")
        rule_out(jitctl, jvm, "safepoint-pauses", seconds=2)
    with Jvm(openj9, "Troubles", DEFAULT + flags_in(finding), ["seek-deadlocks"]) as jvm:
        wait_until(lambda: "Troubles.seekDeadlocks" in jvm.stderr(), "the trace names the caller")


@pytest.mark.alone
def test_pauses_that_wait_for_native_code(openj9, jitctl):
    def waited():
        """For threads to stop, in seconds, by the collector's log."""
        return sum(map(float, re.findall(r'<response-info timems="([\d.]+)"', jvm.stderr()))) / 1000

    with Jvm(openj9, "Shortages", [*DEFAULT, "-Xmx64m", "-verbose:gc"], ["critical"]) as jvm:
        wait_until(lambda: waited() > 1, "collections wait")
        before, start = waited(), time.monotonic()
        (finding,) = find(jitctl, jvm, "safepoint-pauses", seconds=5)
        logged = (waited() - before) / (time.monotonic() - start)
    looks, reaching, other = map(int, re.findall(r"\d+", finding["evidence"]))
    # A look that comes late is not counted, so a busy machine gives less.
    assert logged / 2 < reaching / looks < logged + 0.2 and other < 0.02 * looks
    assert "unknown" in finding["advice"]


def test_collections_are_no_other_pauses(openj9, jitctl):
    with Jvm(openj9, "Troubles", [*DEFAULT, "-verbose:gc"], ["collect"]) as jvm:
        report = watch_until(jitctl, jvm, lambda report: report["samples"] > 20, 2)
        assert jvm.stderr().count("<sys-start ") > 20
    assert "safepoint-pauses" not in by_id(report["findings"])
    assert "gc-bound" not in by_id(report["ruled_out"])


@pytest.mark.alone
def test_a_healthy_application_raises_no_alarm(openj9, jitctl):
    def watch():
        report = jitctl.json("diagnose", jvm.pid, "-d", 2)
        alarms = {f["id"] for f in report["findings"] if f["severity"] != "info"}
        assert "compiler-backlog" not in alarms
        assert not by_id(report["findings"]).keys() & (EXAMINED - {"compiler-backlog"} | ON_CALLS)
        assert by_id(report["not_examined"]).keys() >= UNSEEN
        return by_id(report["ruled_out"]).keys() >= EXAMINED

    with Jvm(openj9, "H2", DEFAULT, [1]) as jvm:
        wait_until(watch, "each is ruled out", 240)
