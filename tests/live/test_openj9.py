# SPDX-License-Identifier: MIT
"""Reading an OpenJ9. These run only when JITCTL_TEST_JDKS names one."""

import json
import re
import subprocess

import pytest
from stacks import Bytecodes, Profile, assert_calls_are_real, count, record, record_until

from harness import ROOT, Jvm, jprofiled, wait_until
from harness.exporter import Exporter
from harness.workloads import workload_classpath

DEFAULT = ["-Xshareclasses:none"]


def line_of(workload, text):
    lines = (ROOT / f"tests/workloads/{workload}.java").read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def test_ps_names_it_and_keeps_its_secrets(openj9, jitctl):
    said = subprocess.run([openj9.tool("java"), "-version"], capture_output=True, text=True).stderr
    with Jvm(openj9, "Loop", [*DEFAULT, "-Dkey=hunter2"], [0, "hunter2"]) as jvm:
        (seen,) = [found for found in jitctl.json("ps")["jvms"] if found["pid"] == jvm.pid]
        assert (seen["vm"], seen["main"]) == ("openj9", "Loop")
        assert f"(build {seen['version']})" in said
        jitctl("record", "-d", "0.1", "-o", jvm.directory / "out.jfr", jvm.pid)
        recording = (jvm.directory / "out.jfr").read_bytes()
        assert b"-Dkey=<redacted>" in recording and b"hunter2" not in recording


def test_the_buffer_sizes_reach_a_recording(openj9, any_jdk, jitctl):
    flags = [*DEFAULT, "-Xgc:tlhMinimumSize=1024,tlhMaximumSize=65536"]
    with Jvm(openj9, "Loop", flags, [0]) as jvm:
        jitctl("record", "-d", "0.1", "-o", jvm.directory / "out.jfr", jvm.pid)
        command = [any_jdk.tool("jfr"), "print", "--json", "--events", "GCTLABConfiguration"]
        printed = subprocess.check_output([*command, jvm.directory / "out.jfr"], text=True)
    assert re.search(r'"minTLABSize": 1024\b', printed)
    assert re.search(r'"tlabRefillWasteLimit": 32768\b', printed)


def test_the_bodies_are_those_of_the_verbose_log(openj9, jitctl):
    with jprofiled(openj9, "Loop", [1], ["verbose={compileEnd}"]) as jvm:
        wait_until(lambda: " Loop.sum(" in jvm.stderr(), "Loop.sum is compiled")
        bodies = jitctl.json("status", jvm.pid)["bodies"]
        jvm.ask("pause")
        pattern = r"^\+ \((\w+)\) (\S+?)\(\S* @ (\w+)-(\w+) "
        logged = {
            (name.replace("/", "."), int(start, 16), int(end, 16), {"cold": 1, "warm": 2}[level])
            for level, name, start, end in re.findall(pattern, jvm.stderr(), re.MULTILINE)
        }
    found = {(b["method"], b["code"], b["code"] + b["code_size"], b["tier"]) for b in bodies}
    assert any(name == "Loop.sum" for name, *_ in found) and found <= logged


def test_a_jvm_without_counters_is_told_how_to_get_them(openj9, jitctl):
    with Jvm(openj9, "Loop", DEFAULT, [0]) as jvm:
        result = jitctl("patch", jvm.pid, "--all")
        assert "-Xjit:enableJProfiling" in result.stdout + result.stderr


def test_trace_refuses(openj9, jitctl):
    with Jvm(openj9, "Loop", DEFAULT, [0]) as jvm:
        assert "trace does not support openj9" in jitctl.fails("trace", jvm.pid, "Loop.sum")


# Left to itself, the JIT may inline the loops and drop their polls. It then keeps no map of them.
# Or it may unroll them, which gives each several polls.
AT_ONCE = "-Xjit:count=10,optLevel=hot,disableAsyncCompilation"
INLINED = "limit={Scenes.split*},tryToInline={Scenes.spin*},disableAsyncCheckVersioning,disableGLU"
SPLITS = {
    "interpreted": "-Xint",
    "compiled": AT_ONCE + ",limit={Scenes.sp*},dontInline={Scenes.spin*}",
    "inlined": f"{AT_ONCE},{INLINED}",
}


@pytest.mark.parametrize("kind", SPLITS)
def test_a_known_split(openj9, jitctl, kind):
    with Jvm(openj9, "Scenes", [*DEFAULT, SPLITS[kind]], [1, "split"]) as jvm:
        jvm.run_operations(1000)
        profile = record(jitctl, jvm, 2, "230us")
    stacks = profile.having("Scenes.split")
    for name, share in {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}.items():
        assert count(profile.having(f"Scenes.{name}")) / count(stacks) == pytest.approx(
            share, abs=0.02
        )
    assert all(stack.java_names[0] == "Workload$Worker.run" for stack in stacks if not stack.failed)
    spinning = [s for s in profile.having("Scenes.spin") if s.java[-1]["kind"] == kind]
    assert count(spinning) > 0.9 * count(stacks)
    busiest = max(profile.having("Scenes.sixty"), key=lambda stack: stack.count)
    assert busiest.frames[busiest.names.index("Scenes.sixty")]["line"] == line_of(
        "Scenes", "spin(6 * unit)"
    )


def test_native_and_kernel_frames_follow_java_ones(openj9, jitctl):
    with Jvm(openj9, "Scenes", DEFAULT, [1, "kernel"]) as jvm:
        profile = record(jitctl, jvm, 1)
    kinds = [[frame["kind"] for frame in s.frames] for s in profile.having("Scenes.kernel")]
    assert any("native" in stack and stack[-1] == "kernel" for stack in kinds)
    assert profile.document["failed"] <= 0.02 * profile.samples


def test_few_of_an_application_s_stacks_fail(openj9, any_jdk, jitctl):
    def is_mixed(profile):
        kinds = {frame["kind"] for stack in profile.stacks for frame in stack.frames}
        return {"interpreted", "compiled", "inlined", "native"} <= kinds

    with Jvm(openj9, "H2", DEFAULT) as jvm:
        profile = record_until(jitctl, jvm, is_mixed, "H2 is compiled", cpu_seconds=3)
    working = profile.having("Workload$Worker.run")
    assert profile.document["failed"] <= 0.02 * count(working)
    classpath, implicit = workload_classpath("H2"), ("loadClass", "<clinit>")
    assert_calls_are_real(any_jdk, classpath, profile, ("org.h2", "H2"), implicit=implicit)


def test_a_command_is_recorded_from_its_start(openj9, jitctl):
    prefix = [jitctl.path, "record", "-o", "profile.json", "--"]
    with Jvm(openj9, "Loop", ["-Xint"], [1], prefix=prefix) as jvm:
        jvm.run_cpu_seconds(1)
        jvm.send("quit")
        assert jvm.process.wait(60) == 0
        profile = Profile(json.loads((jvm.directory / "profile.json").read_text()))
    assert profile.having("JNI_CreateJavaVM")
    assert profile.having("Loop.sum")


def test_the_exporter_follows_it(openj9, jitctl):
    with Jvm(openj9, "Loop", DEFAULT, [1]) as jvm:
        with Exporter(jitctl, "--pid", jvm.pid, "--methods", 2) as exporter:
            exporter.wait_for("method_cpu_seconds_total", 0.1, pid=jvm.pid)
            scrape = exporter.wait_for("bodies", pid=jvm.pid)
    checked = subprocess.run(["promtool", "check", "metrics"], input=scrape.text, text=True)
    assert checked.returncode == 0 and scrape.find("jvm_info", pid=jvm.pid, main="Loop")
    assert all(sample.value >= 0 for sample in scrape.samples)


def test_counters_give_known_shares(openj9, jitctl):
    with jprofiled(openj9, "KnownCounts", jit=["disableInlining"]) as jvm:

        def read(name):
            arguments = ["-d", "0.2", jvm.pid, f"KnownCounts.{name}"]
            (method,) = jitctl.json("counters", *arguments)["methods"]
            return method if method["invocations"] > 100_000 else None

        assert wait_until(lambda: read("branch"), "branch counts")["invocations_per_second"] > 0
        running = read("branch")
        rates = {block["line"]: block["per_second"] for block in running["blocks"]}
        for tag, share in {"[rare]": 0.3, "[common]": 0.7}.items():
            assert rates[line_of("KnownCounts", tag)] == pytest.approx(
                share * running["invocations_per_second"], rel=0.02
            )
        wait_until(lambda: read("three"), "three counts")
        jvm.ask("pause")
        branch, three = read("branch"), read("three")

    by_line = {block["line"]: block["count"] / branch["invocations"] for block in branch["blocks"]}
    assert by_line[line_of("KnownCounts", "[rare]")] == pytest.approx(0.3, abs=0.001)
    assert by_line[line_of("KnownCounts", "[common]")] == pytest.approx(0.7, abs=0.001)
    assert {block["derived"] for block in branch["blocks"]} == {True, False}
    (call,) = three["calls"]
    shares = {r["class"]: r["count"] / three["invocations"] for r in call["receivers"]}
    known = {"Triangle": 0.5, "Square": 0.3, "Pentagon": 0.2}
    assert shares == pytest.approx({f"KnownCounts${k}": v for k, v in known.items()}, abs=0.001)


def test_top_and_diagnose_see_the_counters(openj9, jitctl):
    def findings():
        result = jitctl.json("diagnose", "-d", "2", jvm.pid)
        return result if any(f["id"] == "counter-overhead" for f in result["findings"]) else None

    with jprofiled(openj9, "Loop") as jvm:
        result = wait_until(findings, "diagnose finds the counters")
        (seen,) = jitctl.json("top", jvm.pid, "-d", "1", "-i", "1ms")["jvms"]
    assert "deopt-storm" in [rule["id"] for rule in result["not_examined"]]
    assert seen["methods"][0]["method"].startswith("Loop")


def test_repairs_are_refused(openj9, jitctl):
    with Jvm(openj9, "Idle") as jvm:
        assert "only for HotSpot" in jitctl.fails("fix", jvm.pid)
        assert "only for HotSpot" in jitctl.fails("record", jvm.pid, "--exact", "-d", 1)


def test_wall_clock_stacks(openj9, jitctl):
    with Jvm(openj9, "Phases", DEFAULT, [30, "lock", "sleeps", 3]) as jvm:
        jvm.run_operations(3)
        text = jitctl("record", "-e", "wall", "-d", 2, jvm.pid).stdout
    for row in ["sleeping +Phases.sleep", "io +Phases.read", "parked +Phases.enter"]:
        assert re.search(row, text), text


def test_stacks_without_bpf_are_short_but_true(openj9, any_jdk, jitctl):
    """Nothing of the VM is copied with a sample, so a walk ends at the interpreter."""
    jitctl.env["JITCTL_SAMPLER"] = "perf"
    with Jvm(openj9, "H2", DEFAULT, [1]) as jvm:
        jvm.run_cpu_seconds(6)
        profile = record(jitctl, jvm, 6, "2ms")
    java = [stack for stack in profile.stacks if stack.java]
    assert all(s.failed or s.java_names[0] in ("Workload$Worker.run", "H2.main") for s in java)
    names = {name for stack in java for name in stack.java_names if name.startswith("org.h2")}
    classes = sorted({name.rsplit(".", 1)[0] for name in names if "$$Lambda" not in name})
    bytecodes = Bytecodes(any_jdk, workload_classpath("H2"), classes)
    checked, wrong = bytecodes.judge(java, ("loadClass", "<clinit>"))
    assert checked > 200 and not wrong
