# SPDX-License-Identifier: MIT
"""`diagnose` on healthy JVMs, its output, and bad input. test_diagnose_*.py have the rest."""

import os
import re
import signal

import pytest

from harness import TIER3, Jvm, application, nearest_jdk, process_state, thread_names, wait_until
from harness.deny import denying

IDS = """counter-overhead compiler-stalled compiler-backlog code-cache-full tier-capped huge-method
not-compilable deopt-storm megamorphic-call gc-bound safepoint-pauses cpu-throttled cpu-starved
deadlock threads-blocked threads-waiting carriers-pinned warming-up patched unexplained
memory-limit exception-storm stale-profile debugger class-redefinition class-loading type-checks
hot-code""".split()


def alarms(report):
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def test_an_idle_jvm_has_no_finding(jdk, jitctl):
    with Jvm(jdk, "Idle") as jvm:
        report = jitctl.json("diagnose", jvm.pid, "-d", 1)
        heaps = jvm.jcmd("Compiler.codecache") if jdk.version > 8 else None
    assert report["findings"] == []
    reasons = {entry["id"]: entry["reason"] for entry in report["ruled_out"]}
    assert sorted([*reasons, *(entry["id"] for entry in report["not_examined"])]) == sorted(IDS)
    if heaps:
        sizes = re.findall(r"profiled nmethods': size=(\d+)Kb .* free=(\d+)Kb", heaps)
        capacity, free = (sum(map(int, column)) / 1024 for column in zip(*sizes))
        shown = [float(number) for number in re.findall(r"[\d.]+", reasons["code-cache-full"])]
        assert shown == pytest.approx([free, capacity], abs=0.2)


@pytest.mark.alone
@pytest.mark.parametrize("workload, version", [("H2", 25), ("Rhino", 8), ("Javac", 17)])
def test_a_healthy_application_warms_up_and_raises_no_alarm(workload, version, jitctl):
    with Jvm(nearest_jdk(version, least=11 if workload == "H2" else 8), workload, [], [1]) as jvm:
        young = jitctl.json("diagnose", jvm.pid, "-d", 1)
        assert "warming-up" in [finding["id"] for finding in young["findings"]]
        assert alarms(young) == []
        jvm.run_cpu_seconds(10)
        assert alarms(jitctl.json("diagnose", jvm.pid, "-d", 2)) == []


def test_text_says_what_was_ruled_out_and_what_was_not_examined(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle", ["-XX:-UsePerfData"]) as jvm:
        text = jitctl("diagnose", "-d", "0.5", jvm.pid).stdout
    head, ruled_out, not_examined = re.split(r"Ruled out:|Not examined:", text)
    assert "No findings." in head and "idle" in head
    assert re.search(r"tier-capped +no flag", ruled_out)
    assert re.search(r"safepoint-pauses +the JVM's performance counters", not_examined)
    assert max(map(len, text.splitlines())) <= 100


def test_the_page_has_findings_facts_and_graph_and_no_secret(any_jdk, jitctl, tmp_path):
    page = tmp_path / "report.html"
    with Jvm(any_jdk, "Loop", [TIER3, "-Dkey=hunter2"], [1, "hunter2"]) as jvm:
        jvm.run_operations(100)
        text = jitctl("diagnose", jvm.pid, "-d", 1, "-o", page).stdout
    html = page.read_text()
    assert re.search(r"^\d\. tier-capped: ", text, re.MULTILINE)
    assert "<h3>tier-capped: " in html
    assert re.search(f"<th>Options</th><td>.*{TIER3}", html)
    assert "Loop.sum" in html[html.index('class="flame"') :]
    assert "hunter2" not in html + text


def test_it_neither_stops_nor_writes(any_jdk, jitctl, tmp_path):
    log = tmp_path / "calls"
    trace = ["strace", "-f", "-o", log, "-e", "ptrace,process_vm_writev,kill,tgkill,openat,connect"]
    with Jvm(any_jdk, application(any_jdk), [TIER3], [1]) as jvm:
        jitctl("diagnose", jvm.pid, "-d", 0.5, prefix=list(map(str, trace)))
    calls = log.read_text()
    assert "schedstat" in calls
    assert not re.search(r"ptrace\(|writev\(|kill\(|connect\(|O_WRONLY|O_RDWR", calls)


def test_a_jvm_in_another_pid_namespace_gets_the_hosts_thread_ids(any_jdk, jitctl):
    prefix = ["unshare", "--pid", "--fork", "--mount-proc", "taskset", "-c"]
    prefix += [str(min(os.sched_getaffinity(0)))]
    with Jvm(any_jdk, "Rhino", [], [1], prefix=prefix) as jvm:
        (tid,) = [t for t, name in thread_names(jvm.pid).items() if name.startswith("C2 Comp")]
        os.sched_setscheduler(tid, os.SCHED_IDLE, os.sched_param(0))
        wait_until(
            lambda: f"-p 0 {tid}`" in jitctl("diagnose", jvm.pid, "-d", 1.3).stdout, "named", 20
        )


def test_a_stopped_jvm_is_not_called_idle(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop") as jvm:
        os.kill(jvm.pid, signal.SIGSTOP)
        wait_until(lambda: process_state(jvm.pid) == "T")
        (finding,) = alarms(jitctl.json("diagnose", jvm.pid, "-d", 0.5))
        assert f"kill -CONT {jvm.pid}" in finding["advice"]
        os.kill(jvm.pid, signal.SIGCONT)
        jvm.run_operations(1)


def test_without_samples_it_says_so_and_goes_on(any_jdk, jitctl):
    prefix = denying("bpf", "perf_event_open")
    with Jvm(any_jdk, "Loop", [TIER3], [1]) as jvm:
        result = jitctl("diagnose", jvm.pid, "-d", 0.5, "--json", prefix=prefix)
    assert "without CPU samples" in result.stderr
    assert "tier-capped" in [finding["id"] for finding in result.json()["findings"]]
    assert "counter-overhead" in [entry["id"] for entry in result.json()["not_examined"]]


def is_watching(run):
    caught = re.search(r"SigCgt:\s*(\w+)", open(f"/proc/{run.pid}/status").read())[1]
    return int(caught, 16) >> (signal.SIGINT - 1) & 1


def test_an_interrupt_gives_the_result_and_an_exit_an_error(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle", [TIER3]) as jvm:
        with jitctl.start("diagnose", jvm.pid, "-d", "10m", "--json") as run:
            wait_until(lambda: is_watching(run))
            assert run.stop().json()["findings"][0]["id"] == "tier-capped"
        with jitctl.start("diagnose", jvm.pid, "-d", "10m") as run:
            wait_until(lambda: is_watching(run))
            jvm.kill()
            assert "exited" in run.wait(1).stderr


def test_bad_input(any_jdk, jitctl, tmp_path):
    assert "usage" in jitctl.fails("diagnose", 1, 2, status=2)
    assert "not a JVM" in jitctl.fails("diagnose", os.getpid())
    with Jvm(any_jdk, "Idle") as jvm:
        assert "--duration" in jitctl.fails("diagnose", jvm.pid, "-d", "soon", status=2)
        assert "--json" in jitctl.fails("diagnose", jvm.pid, "-o", tmp_path / "a.json", status=2)
        assert "standard output" in jitctl.fails("diagnose", jvm.pid, "-o", "-", "--json", status=2)
        assert "missing" in jitctl.fails(
            "diagnose", jvm.pid, "-d", "1h", "-o", tmp_path / "missing/a.html"
        )
