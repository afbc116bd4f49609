# SPDX-License-Identifier: MIT
"""The findings that say what the CPU time is spent on, and for whom."""

import pytest
from diagnosing import SERIAL, by_id, line_of, report_with, rule_out

from harness import Jvm, retransformer_agent, stripped_jdk
from harness.exporter import Exporter
from harness.wait import repeating


@pytest.mark.alone
@pytest.mark.parametrize(
    "chore, says",
    [
        ("sum", "is in Chores.sum, line"),
        (
            "match",
            f"Chores.match, line {line_of('// matches', 'Chores')}, in a call of java.util.regex",
        ),
        ("log", "goes to logging"),
        ("initialise", "is in Chores.sum, line"),
    ],
)
def test_hot_code_is_named(any_jdk, jitctl, chore, says):
    with Jvm(any_jdk, "Chores", [SERIAL], [chore]) as jvm:
        report, finding = report_with(jitctl, jvm, "hot-code", says, seconds=0.5)
    assert finding["severity"] == "info" and finding["methods"][0].startswith("Chores.")
    assert "class-loading" in by_id(report["ruled_out"])
    assert ("regular expressions" in finding["evidence"]) == (chore == "match")


def test_hot_code_gives_way_to_a_fault(any_jdk, jitctl):
    with Jvm(any_jdk, "Chores", ["-XX:TieredStopAtLevel=1"], ["sum"]) as jvm:
        report, _ = report_with(jitctl, jvm, "tier-capped", "critical", seconds=0.5)
    assert by_id(report["not_examined"])["hot-code"]["reason"] == "tier-capped comes first"


def test_searches_for_an_absent_class(jdk, jitctl):
    with Jvm(jdk, "Chores", [SERIAL], ["look-up"]) as jvm:
        report, finding = report_with(
            jitctl, jvm, "class-loading", "define hardly any", seconds=0.5
        )
    assert finding["methods"][0] == "Chores.lookUp" and finding["severity"] != "info"
    ids = [found["id"] for found in report["findings"]]
    assert "hot-code" not in ids and "exception-storm" not in ids[: ids.index("class-loading")]


def test_the_exporter_finds_what_only_stacks_show(any_jdk, jitctl):
    with Jvm(any_jdk, "Chores", [SERIAL], ["look-up"]) as jvm:
        with Exporter(jitctl, "--pid", jvm.pid, "-i", "10ms") as exporter:
            exporter.wait_for("finding", pid=jvm.pid, id="class-loading")
            scrape = exporter.wait_for("finding", pid=jvm.pid, id="exception-storm")
    assert not scrape.find("finding", pid=jvm.pid, id="hot-code")


@pytest.mark.jdks(only=[8, 17, 25])
def test_checks_against_two_interfaces(jdk, jitctl):
    with Jvm(jdk, "Chores", [SERIAL, "-Xbatch"], ["both"]) as jvm:
        jvm.run_operations(20_000)
        if jdk.version >= 23:
            rule_out(jitctl, jvm, "type-checks")
            return
        _, finding = report_with(jitctl, jvm, "type-checks", "supertype cache", seconds=0.5)
    for interface in ("Readable", "Writable"):
        assert f"Chores$File against Chores${interface}" in finding["evidence"]


def test_checks_that_leave_the_cache_alone(any_jdk, jitctl):
    with Jvm(any_jdk, "Chores", [SERIAL, "-Xbatch"], ["one"]) as jvm:
        jvm.run_operations(20_000)
        rule_out(jitctl, jvm, "type-checks", seconds=0.5)
    with Jvm(any_jdk, "Chores", [SERIAL, "-Xbatch"], ["absent"]) as jvm:
        _, finding = report_with(jitctl, jvm, "type-checks", "check that fails", seconds=0.5)
    assert "cache" not in finding["evidence"] and "against Chores$Seekable" in finding["evidence"]


@pytest.mark.alone
@pytest.mark.jdks(only=[21])
def test_the_closer_of_shared_arenas(jdk, jitctl):
    with Jvm(jdk, "Chores", ["-XX:+UseG1GC"], ["read", "ofShared"]) as jvm:
        report, finding = report_with(jitctl, jvm, "deopt-storm", "shared arenas", seconds=1.5)
    assert finding["methods"][:2] == ["Chores.closeArena", "Chores.read"]
    assert "warming-up" not in by_id(report["findings"])
    with Jvm(jdk, "Chores", ["-XX:+UseG1GC"], ["read", "ofConfined"]) as jvm:
        rule_out(jitctl, jvm, "deopt-storm")


def test_the_taker_of_thread_dumps(jdk, jitctl):
    """It asks for the threads' locks too, for which the JVM walks the heap."""
    with Jvm(jdk, "Chores", [SERIAL, "-Dobjects=2000000"], ["dump", "rest"]) as jvm:
        _, finding = report_with(jitctl, jvm, "safepoint-pauses", "asks for thread dumps")
    assert finding["methods"] == ["Chores.dumpThreads"] and "unknown" not in finding["advice"]


@pytest.mark.parametrize("stripped", [False, True], ids=["symbols", "stripped"])
def test_heap_histograms_are_no_collections(any_jdk, jitctl, tmp_path, stripped):
    """The collector's threads walk the heap for them."""
    jdk = stripped_jdk(any_jdk, tmp_path) if stripped else any_jdk
    flags = ["-XX:+UseG1GC", "-Xms512m", "-Xmn256m", "-Dobjects=2000000"]
    with Jvm(jdk, "Chores", flags, ["count"]) as jvm:
        jvm.run_operations(3)
        report, _ = report_with(jitctl, jvm, "safepoint-pauses", "critical")
    assert "gc-bound" not in by_id(report["findings"])


def retransforming(jvm, name):
    def order():
        (jvm.directory / "order").write_text(name)
        (jvm.directory / "order").rename(jvm.directory / "retransform")

    return repeating(0.1, order)


def test_an_agent_that_keeps_redefining(any_jdk, jitctl, tmp_path):
    with Jvm(any_jdk, "H2", [retransformer_agent(tmp_path)], [1]) as jvm:
        assert "class-redefinition" not in by_id(
            jitctl.json("diagnose", jvm.pid, "-d", 1)["findings"]
        )
        with retransforming(jvm, "org.h2.value.Value"):
            report, finding = report_with(jitctl, jvm, "class-redefinition", "keeps", seconds=1.5)
    assert finding["methods"][0] == "Retransformer.serve"
    assert "warming-up" not in by_id(report["findings"])
