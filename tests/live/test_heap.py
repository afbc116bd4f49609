# SPDX-License-Identifier: MIT
"""The heap's figures against jstat and ThreadMXBean, and the findings about memory."""

import subprocess

import pytest
from diagnosing import SERIAL, by_id, find, report_with, rule_out, watch_until

from harness import Cgroup, Jvm
from harness.exporter import Exporter
from harness.wait import repeating

G1 = "-XX:+UseG1GC"
MB = 1 << 20


def jstat(jvm, option):
    command = [jvm.jdk.tool("jstat"), "-J-XX:TieredStopAtLevel=1", option, str(jvm.pid)]
    names, values = subprocess.check_output(command, text=True).splitlines()
    return {name: float(v) for name, v in zip(names.split(), values.split()) if v != "-"}


def test_the_figures_agree_with_jstat(jdk, jitctl):
    flags = ["-Xmx64m", G1 if jdk.version in (11, 21, 25) else "-XX:+UseParallelGC"]
    with Jvm(jdk, "Allocators", flags, [1, 64, 64, "random"]) as jvm:
        jvm.run_operations(200)
        jvm.ask("pause")
        truth, classes = jstat(jvm, "-gc"), jstat(jvm, "-class")
        heap = jitctl.json("diagnose", "-d", "200ms", jvm.pid)["heap"]

    def near(*names):
        return pytest.approx(1024 * sum(truth[name] for name in names), abs=MB / 4)

    assert heap["used_bytes"] == near("S0U", "S1U", "EU", "OU")
    assert heap["live_bytes"] == near("S0U", "S1U", "OU")
    assert heap["capacity_bytes"] == pytest.approx(
        near("S0C", "S1C", "EC", "OC").expected, rel=0.05
    )
    assert heap["metaspace_bytes"] == near("MU") and heap["max_bytes"] == 64 * MB
    assert heap["total_collections"] == truth["YGC"] + truth["FGC"] + truth.get("CGC", 0) > 0
    assert heap["total_pause_seconds"] == pytest.approx(truth["GCT"], rel=0.1, abs=0.002)
    assert heap["loaded_classes"] == classes["Loaded"] - classes["Unloaded"]
    assert heap["collections"] == 0 and heap["allocated_bytes_per_second"] < MB


def test_top_and_the_exporter_count_what_threads_allocate(any_jdk, jitctl):
    with Jvm(any_jdk, "Allocators", ["-Xmx64m", "-XX:-UsePerfData"], [1, 64, 64, "random"]) as jvm:
        heap = jitctl.json("top", "--refresh", "300ms", jvm.pid)["jvms"][0]["heap"]
        assert heap["allocating_threads"][0]["name"] == "worker-0"
        assert heap["used_bytes"] is None and heap["resident_bytes"] > 16 * MB
        jvm.ask("pause")
        before = int(jvm.ask("allocated"))
        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            exporter.wait_for("jvm_up")
            jvm.ask("resume")
            jvm.run_operations(500)
            jvm.ask("pause")
            counted = int(jvm.ask("allocated")) - before
            scrape = exporter.wait_for("heap_allocated_bytes_total", 0.99 * counted)
    assert scrape.sum("heap_allocated_bytes_total") == pytest.approx(counted, rel=0.01)
    assert not scrape.find("heap_used_bytes")


def test_a_high_rate_names_the_method_and_the_class(any_jdk, jitctl):
    with Jvm(any_jdk, "Shortages", ["-Xmx256m", "-Xmn8m", SERIAL], ["rate"]) as jvm:
        _, finding = report_with(jitctl, jvm, "gc-bound", "By class: Shortages$Order")
        assert finding["methods"][0] == "Shortages.takeOrders"
        assert "larger young generation" in finding["advice"] and "-Xmx" not in finding["advice"]
        jvm.ask("mend")
        rule_out(jitctl, jvm, "gc-bound", seconds=0.3)


@pytest.mark.parametrize("flags", [[], ["-XX:-UsePerfData"]])
def test_direct_buffers_at_their_limit(any_jdk, jitctl, flags):
    with Jvm(any_jdk, "Shortages", ["-XX:MaxDirectMemorySize=8m", *flags], ["direct"]) as jvm:
        _, finding = report_with(jitctl, jvm, "gc-bound", "Reuse direct buffers", seconds=0.5)
    assert finding["methods"] == ["Shortages.send"] and "-Xmx" not in finding["advice"]


@pytest.mark.jdks(only=[8, 21, 25])
def test_a_critical_region_that_stalls_allocation(jdk, jitctl):
    flags = ["-Xmx256m", "-Xmn32m", G1 if jdk.version < 22 else SERIAL]
    with Jvm(jdk, "Shortages", flags, ["critical"]) as jvm:
        _, finding = report_with(jitctl, jvm, "gc-bound", "Deflater.deflateBytes")
    assert finding["methods"][0] == "Shortages.compress"
    assert "critical region" in finding["evidence"] and "-Xmx" not in finding["advice"]


def test_a_full_cgroup_is_ruled_out_until_it_reads_pages_again(any_jdk, jitctl, tmp_path):
    def dd(*operands):
        subprocess.run([*group.prefix, "dd", "bs=1M", *operands], check=True, capture_output=True)

    def doubts(report):
        return "pages again, at" in str(by_id(report["not_examined"]).get("memory-limit"))

    with Cgroup("memory") as group:
        group.limit_memory(96 * MB)
        with Jvm(any_jdk, "Idle", ["-Xmx16m", SERIAL], prefix=group.prefix) as jvm:
            dd("if=/dev/zero", f"of={tmp_path}/file", "count=128", "oflag=dsync")
            rule_out(jitctl, jvm, "memory-limit", seconds=0.3)
            with repeating(0.05, lambda: dd(f"if={tmp_path}/file", "of=/dev/null")):
                watch_until(jitctl, jvm, doubts, seconds=1)
    (tmp_path / "file").unlink()


def test_a_jvm_near_the_limit_of_a_cgroup_above(any_jdk, jitctl, tmp_path):
    flags = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", SERIAL]
    with Cgroup("memory", below="inner") as group:
        group.limit_memory(512 * MB, above=1)
        with Jvm(any_jdk, "Idle", flags, prefix=group.prefix) as jvm:
            # The kernel can drop the pages of a file, so they do not count.
            fill = ["dd", "if=/dev/zero", f"of={tmp_path}/file", "bs=1M", "count=64", "conv=fsync"]
            held = jitctl.json("diagnose", "-d", "100ms", jvm.pid)["heap"]["cgroup_used_bytes"]
            subprocess.run([*group.prefix, *fill], check=True, capture_output=True)
            group.limit_memory(held + 72 * MB, above=1)
            rule_out(jitctl, jvm, "memory-limit", seconds=0.1)
            (tmp_path / "file").unlink()
            group.limit_memory(held + 10 * MB, above=1)
            (finding,) = find(jitctl, jvm, "memory-limit", seconds=0.1)
    assert 128 * MB < held < 192 * MB and "Raise the cgroup's memory limit" in finding["advice"]
