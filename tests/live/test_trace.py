# SPDX-License-Identifier: MIT
"""`trace`, judged by a workload that logs each call's times from both sides of its ends."""

import json
import os
import re
import signal
import socket
import statistics
import subprocess
from contextlib import ExitStack

import pytest
from tracing import (
    C1,
    CLOCK_ERROR,
    LATENCY,
    STEADY,
    UNGUARDED,
    finish,
    pair,
    run_calls,
    slow_calls,
    start_trace,
    unreported,
    warm,
)

from harness import Jvm, nearest_jdk, wait_until
from harness.calls import epoch_offset
from harness.perf import breakpoint_event, debug_registers
from harness.viewers import jfr_events


@pytest.fixture(autouse=True)
def one_at_a_time():
    with debug_registers():
        yield


def assert_all_reported(reports, log):
    assert len(slow_calls(log)) >= 10
    assert unreported(reports, log) == []
    pairs = pair(reports, log)
    assert statistics.median(abs(r["start"] - call.entered) for r, call in pairs) < 100e-6
    errors = [abs(r["duration_seconds"] - (call.left - call.entered)) for r, call in pairs]
    assert statistics.median(errors) < 100e-6
    return pairs


def run_optimised(jvm, trace, method):
    """Calls that all ran in one tier 4 body. The JVM may discard one at any time, say for a class
    that it loads, and trace says so only when it next runs."""

    def optimised():
        jvm.ask(f"warm {method} 2000")
        said = trace.stderr()
        notices = [line for line in said.splitlines() if " is inlined " not in line]
        return "at tier 4" in notices[-1] and said

    for _ in range(4):
        said = wait_until(optimised, "trace watches a tier 4 body")
        log = run_calls(jvm, method)
        wait_until(
            lambda: not unreported(trace.json_lines(), log) or trace.stderr() != said,
            "trace reports the slow calls, or a change of body",
        )
        if trace.stderr() == said:
            return log
    raise AssertionError(f"the body keeps changing:\n{trace.stderr()}")


def test_a_handler_under_default_flags(jdk, jitctl):
    with Jvm(jdk, "Traced") as jvm:
        trace = start_trace(jitctl, jvm, "handle", wait="interpreted")
        log = run_optimised(jvm, trace, "handle")
        reports, summary = finish(trace, log)

    pairs = assert_all_reported(reports, log)
    for report, call in pairs:
        assert report["threw"] == call.threw
        assert report["stack"][0] == "java.lang.Thread.run"
        assert report["stack"][-3:] == ["Traced.calls", "Traced.dispatch", "Traced.handle"]
        assert report["stack_state"] == "whole"
        split = report["on_cpu_seconds"] + report["off_cpu_seconds"]
        assert split == pytest.approx(report["duration_seconds"], abs=3e-6)
    assert statistics.median(r["on_cpu_seconds"] for r, call in pairs if call.sleep) < 0.0005
    assert max(r["on_cpu_seconds"] for r, call in pairs if call.spin) > 0.001
    assert summary["watched_seconds"] < summary["elapsed_seconds"]
    assert summary["timed"] == sum(row["calls"] for row in summary["histogram"]) > len(log)


@pytest.mark.parametrize("flags", [C1, STEADY], ids=["c1", "c2"])
@pytest.mark.jdks(only=[8, 17, 25])
def test_recursion_and_exceptions(jdk, flags, jitctl):
    with Jvm(jdk, "Traced", flags) as jvm:
        warm(jvm, "recurse", 8000)
        trace = start_trace(jitctl, jvm, "recurse")
        log = run_calls(jvm, "recurse", count=30)
        reports, summary = finish(trace)
    assert_all_reported(reports, log)
    assert (summary["timed"], summary["untimed"]) == (len(log), 0)
    assert summary["slow"] == len(reports)
    assert summary["latency_seconds"]["max"] == pytest.approx(
        max(report["duration_seconds"] for report in reports), abs=1e-6
    )


@pytest.mark.parametrize("flags", [C1, STEADY], ids=["c1", "c2"])
@pytest.mark.jdks(min=11)
def test_a_method_that_inlines_a_lock(jdk, flags, jitctl):
    with Jvm(jdk, "Traced", flags) as jvm:
        warm(jvm, "locked", 20000)
        trace = start_trace(jitctl, jvm, "locked", wait=f"at tier {1 if flags is C1 else 4}.")
        log = run_calls(jvm, "locked")
        reports, summary = finish(trace)
    assert all(report["threw"] == call.threw for report, call in assert_all_reported(reports, log))
    assert (summary["timed"], summary["untimed"]) == (len(log), 0)


def test_more_exits_than_breakpoints(any_jdk, jitctl):
    with Jvm(any_jdk, "Traced", C1) as jvm:
        warm(jvm, "manyExits", 3000)
        trace = start_trace(jitctl, jvm, "manyExits", wait="5 exits, more than the 3")

        def caller_is_learnt():
            run_calls(jvm, "manyExits", count=4, threads=1)
            return trace.json_lines()

        wait_until(caller_is_learnt, "a call is reported")
        log = run_calls(jvm, "manyExits")
        reports, summary = finish(trace, log)
    assert_all_reported(reports, log)
    assert all(
        report["stack"][-2:] == ["Traced.dispatch", "Traced.manyExits"] for report in reports
    )
    assert summary["untimed"] > 0  # those before the caller was learnt


def test_follows_a_deoptimisation(any_jdk, jitctl):
    with Jvm(any_jdk, "Traced", STEADY) as jvm:
        warm(jvm, "handle", 20000)
        trace = start_trace(jitctl, jvm, "handle", wait="at tier 4")
        jvm.ask("surprise")
        trace.wait_for("was deoptimised")
        log = run_optimised(jvm, trace, "handle")
        reports, summary = finish(trace, log)
    assert_all_reported(reports, log)
    assert summary["untimed"] >= 1


@pytest.mark.jdks(min=21)
@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_virtual_threads(jdk, collector, jitctl, tmp_path):
    flags = [*C1, f"-XX:+Use{collector}GC", "-Djdk.virtualThreadScheduler.parallelism=3"]
    flags += ["-Xmn128m"]  # a collection would move a thread before trace has read its name
    with Jvm(jdk, "Traced", flags) as jvm:
        warm(jvm, "handle", 3000, "virtual")
        warm(jvm, "recurse", 3000, "virtual")
        trace = start_trace(jitctl, jvm, "handle", "-o", tmp_path / "a.jfr")
        log = run_calls(jvm, "handle", count=20, threads=8, kind="virtual")
        reports, summary = finish(trace)
        assert_all_reported(reports, log)
        assert (summary["timed"], summary["untimed"]) == (len(log), 0)
        assert all(report["off_cpu_seconds"] is None for report in reports)
        threads = [e["eventThread"] for e in jfr_events(tmp_path / "a.jfr", "jdk.MethodTrace")]
        assert {(t["virtual"], t["osName"], t["osThreadId"]) for t in threads} == {(True, None, 0)}

        trace = start_trace(jitctl, jvm, "recurse")
        log = run_calls(jvm, "recurse", count=12, threads=8, kind="virtual")
        reports, summary = finish(trace)
        assert pair(reports, log)
        assert summary["timed"] + summary["untimed"] == len(log)


DETOURS = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Detours*::*"]


def assert_only_the_last_call_is_timed(jvm, trace, command):
    """The command has a call end unseen, then lets another pass the exit that it would have taken,
    and then makes an ordinary call."""
    instants = [int(instant) / 1e9 for instant in jvm.ask(command).split()]
    began, before, after = (instant + epoch_offset() for instant in instants)
    reports, summary = finish(trace)
    assert trace.stderr().count("Watching") == 1 and "deoptimised" not in trace.stderr()
    [report] = [report for report in reports if report["start"] >= began - CLOCK_ERROR]
    assert (
        before - CLOCK_ERROR <= report["start"] <= after - report["duration_seconds"] + CLOCK_ERROR
    )
    return summary


@pytest.mark.jdks(only=[8, 17, 25])
def test_a_deoptimised_call_throws_to_a_watched_call_site(jdk, jitctl):
    # The agent would open its socket only at an exception of that class.
    agent = "-agentlib:jdwp=transport=dt_socket,server=y,onthrow=NoSuchClass,launch=/bin/false"
    with Jvm(jdk, "Detours", [*DETOURS, "-XX:TieredStopAtLevel=1", agent]) as jvm:
        jvm.ask("answer 600")
        options = ["--latency", "0"]
        trace = start_trace(jitctl, jvm, "answer", *options, wait="5 exits", holder="Detours$Exits")
        wait_until(lambda: jvm.ask("answer 1") and trace.json_lines(), "the call site is watched")
        assert_only_the_last_call_is_timed(jvm, trace, "throw")


@pytest.mark.jdks(min=21)
@pytest.mark.parametrize("end, untimed", [("trap", 2), ("overflow", 1)])
def test_a_call_ends_unseen_within_one_that_began_before_the_watch(jdk, end, untimed, jitctl):
    """A call that has no room on the stack never begins, so it is not counted."""
    with Jvm(jdk, "Detours", DETOURS) as jvm:
        jvm.ask("nest 20000")
        jvm.ask(f"begin {end}")
        options = ["--latency", "0"]
        trace = start_trace(jitctl, jvm, "nest", *options, wait="at tier 4", holder="Detours")
        assert assert_only_the_last_call_is_timed(jvm, trace, "end")["untimed"] == untimed


@pytest.fixture(scope="module")
def warm_jvm(any_jdk):
    with Jvm(any_jdk, "Traced", C1) as jvm:
        warm(jvm, "handle", 3000)
        yield jvm


def test_text_and_jfr(warm_jvm, jitctl, tmp_path):
    path = tmp_path / "slow.jfr"
    options = ["--latency", "2ms", *UNGUARDED, "-o", path]
    trace = jitctl.start("trace", warm_jvm.pid, "Traced.handle", *options)
    trace.wait_for("Watching")
    log = run_calls(warm_jvm, "handle")
    trace.wait_for("[request-0]  Traced.handle < Traced.dispatch:")  # as it happens
    text = trace.stop().stdout
    assert f"Traced.handle: {len(log)} calls timed" in text and "p99" in text

    command = [nearest_jdk(least=11).tool("jfr"), "print", "--json", "--events", "jdk.MethodTrace"]
    events = json.loads(subprocess.check_output([*command, path]))["recording"]["events"]
    assert len(events) == text.count("[request-") >= 24
    for values in (event["values"] for event in events):
        assert values["method"]["name"] == "handle"
        assert values["eventThread"]["javaName"].startswith("request-")
        assert float(values["duration"].strip("PTS")) >= LATENCY


def test_a_target_in_another_pid_namespace_that_exits(any_jdk, jitctl):
    with Jvm(any_jdk, "Traced", C1, prefix=["unshare", "--pid", "--fork", "--mount-proc"]) as jvm:
        warm(jvm, "handle", 3000)
        trace = start_trace(jitctl, jvm, "handle", "--latency", "0")
        log = run_calls(jvm, "handle", count=10)
        wait_until(lambda: len(trace.json_lines()) == len(log), "every call is reported")
        jvm.send("quit")
        *reports, last = trace.wait().json_lines()
    assert all(any(map(call.is_told_by, reports)) for call in log)
    assert last["summary"]["timed"] == len(log)


def test_says_what_it_cannot_see(warm_jvm, jitctl):
    result = jitctl("trace", warm_jvm.pid, "Traced.twin(int)", "-d", "0.1", status=1)
    assert "is interpreted" in result.stderr and "was never watched" in result.stderr
    assert "whether any was slow is unknown" in result.stdout

    result = jitctl("trace", warm_jvm.pid, "Traced.leave", "-d", "0.1", status=None)
    assert "is inlined into Traced.handle" in result.stderr
    assert "Not seen: the calls inlined into Traced.handle" in result.stdout
    # The caller may be overloaded, so the advice has its parameters, and works as it stands.
    caller = re.search(r"Traced\.handle\(.*?\)", result.stderr)[0]
    assert "Watching Traced.handle" in jitctl("trace", warm_jvm.pid, caller, "-d", "0.1").stderr


EXCLUDE = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Traced::handle", "-Xbatch"]


@pytest.mark.parametrize(
    "flags, reason",
    [
        (["-Xint"], "runs with -Xint"),
        (EXCLUDE, "marked it as not compilable, perhaps by one of its compiler commands"),
        ([*EXCLUDE, "-XX:TieredStopAtLevel=1"], "marked it as not compilable,"),
        ([*EXCLUDE, "-XX:-TieredCompilation"], "marked it as not compilable,"),
    ],
    ids=["xint", "excluded", "excluded-c1", "excluded-c2"],
)
@pytest.mark.jdks(only=[8, 17, 25])
def test_does_not_wait_for_what_will_never_be_compiled(jdk, jitctl, flags, reason):
    with Jvm(jdk, "Traced", flags) as jvm:
        trace = start_trace(jitctl, jvm, "handle", wait="is interpreted")
        wait_until(lambda: not trace.alive() or not jvm.ask("warm handle 3000"), "trace ends")
        result = trace.wait(status=1)
    assert reason in result.stderr.splitlines()[-1]
    summary = result.json_lines()[-1]["summary"]
    assert reason in summary["not_compiled_because"]
    assert summary["interpreted_seconds"] == summary["elapsed_seconds"]


def test_a_huge_method(any_jdk, jitctl):
    with Jvm(any_jdk, "Troubles", [], ["huge"]) as jvm:
        result = jitctl("trace", jvm.pid, "Troubles.huge", status=1)
    size = re.search(r"never watched, as it is a huge method, with (\d+) bytes", result.stderr)
    assert int(size[1]) > 8000 and "interpreted for 100.0%" in result.stdout


def test_a_method_with_a_debuggers_breakpoint(any_jdk, jitctl):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = "%s:%d" % unused.getsockname()
    agent = f"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address={address}"
    with Jvm(any_jdk, "Traced", [*C1, agent]) as jvm:
        warm(jvm, "handle", 3000)
        trace = start_trace(jitctl, jvm, "handle")
        command = [any_jdk.tool("jdb"), "-attach", address]
        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as debugger:
            debugger.stdin.write(b"stop in Traced.handle\n")
            trace.wait_for("cannot be seen: a debugger has a breakpoint in it")
        wait_until(
            lambda: jvm.ask("warm handle 3000") and trace.stderr().count("Watching") == 2,
            "the watch goes on without the debugger",
        )


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["Traced.twin"], 1, "Traced.twin(int), Traced.twin(String)"),
        (["Traced.handel"], 1, "nearest: Traced.handle"),
        (["Traced.outside"], 1, "is native"),
        (["Traced$Shape.area"], 1, "is abstract"),
        (["Traced.handle", "-o", "/no/such/slow.jfr"], 1, "/no/such"),
        (["Traced.handle", "--latency", "5"], 2, "--latency"),
        (["Traced.handle", "--max-overhead", "0"], 2, "--max-overhead"),
        ([], 2, "usage"),
    ],
)
def test_bad_input(warm_jvm, jitctl, arguments, status, message):
    assert message in jitctl.fails("trace", warm_jvm.pid, *arguments, status=status)


def test_missing_privileges(warm_jvm, jitctl):
    without = ["setpriv", "--bounding-set", "-bpf,-perfmon,-sys_admin"]
    assert "CAP_BPF" in jitctl.fails("trace", warm_jvm.pid, "Traced.handle", prefix=without)


@pytest.mark.parametrize("error", ["ENOENT", "EOPNOTSUPP"])
def test_no_debug_registers(warm_jvm, jitctl, error):
    """strace gives the answers of a kernel that has no hardware breakpoints."""
    prefix = ["strace", "-f", "-o", os.devnull, "-e", f"inject=perf_event_open:error={error}"]
    message = jitctl.fails("trace", warm_jvm.pid, "Traced.handle", "-d", "1", prefix=prefix)
    assert "no debug registers" in message


def take_all_registers(stack, tid):
    for slot in range(4):
        stack.enter_context(breakpoint_event(tid, 0x1000 + slot))


def test_registers_in_use_and_none_left_after_a_kill(warm_jvm, jitctl):
    trace = start_trace(jitctl, warm_jvm, "handle")
    assert "in use" in jitctl.fails("trace", warm_jvm.pid, "Traced.handle", "-d", "1")
    with ExitStack() as stack, pytest.raises(OSError, match="No space"):
        take_all_registers(stack, warm_jvm.pid)

    trace.kill()
    with ExitStack() as stack:
        take_all_registers(stack, warm_jvm.pid)
        assert "in use" in jitctl.fails("trace", warm_jvm.pid, "Traced.handle")


def operations_per_cpu_second(jvm, seconds):
    operations, cpu = jvm.progress().operations, jvm.cpu_seconds()
    jvm.run_cpu_seconds(seconds)
    return (jvm.progress().operations - operations) / (jvm.cpu_seconds() - cpu)


def test_the_guard_backs_off_even_while_jitctl_is_stopped(any_jdk, jitctl):
    """Unguarded, this workload runs a thousand times slower."""
    with Jvm(any_jdk, "Traced", C1, [1]) as jvm:
        jvm.run_operations(100_000)
        free = operations_per_cpu_second(jvm, 0.3)
        options = ["--latency", "50us"]  # too short for gaps
        trace = start_trace(jitctl, jvm, "tiny", *options, wait="Backing off", guard=[])
        assert operations_per_cpu_second(jvm, 1) > free / 3
        _, summary = finish(trace)
        assert 0 < summary["watched_seconds"] < summary["backed_off_seconds"]

        jvm.ask("pause")
        trace = start_trace(jitctl, jvm, "tiny", guard=[])
        trace.process.send_signal(signal.SIGSTOP)
        jvm.ask("resume")
        if kernel_release() >= (6, 10):
            assert operations_per_cpu_second(jvm, 0.5) > free / 3


def kernel_release():
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
