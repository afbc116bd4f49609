# SPDX-License-Identifier: MIT
"""Where `fix` must not write or load, and where loading is hard."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from diagnosing import find
from fixing import (
    AHEAD,
    APART,
    FILLING,
    WATCHED,
    compilations,
    fill_until,
    flag,
    is_filling,
    fix_until,
    free_share,
    has_helper,
    has_journal,
    on_some,
    repaired,
    start,
    steps,
    wait_for_tier,
    wait_for_traces,
)
from stress import in_own_mounts
from tables import Tables

from harness import BUILD, Jvm, retransformer_agent, wait_until
from harness.deny import OLD_KERNEL
from harness.jdk import copy_jdk, stripped_jdk
from harness.workloads import workload_classes

pytestmark = pytest.mark.needs("repairs")

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def make_stale(jitctl, jvm):
    find(jitctl, jvm, "megamorphic-call", seconds=0.5, least="info")
    jvm.ask("start")


def test_a_healthy_jvm_is_not_touched(any_jdk, jitctl):
    with start(any_jdk, "Faults", "loops", *APART) as jvm:
        wait_for_tier(jvm, "Faults::threeLoops", 4)
        result = jitctl("fix", jvm.pid, "-d", 1)
        assert result.stdout.startswith(f"Nothing was repaired in JVM {jvm.pid}.")
        assert not has_journal(jitctl) and not Path(f"/tmp/.java_pid{jvm.pid}").exists()


def test_an_excluded_method_stays_excluded(any_jdk, jitctl):
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Troubles::plain"]
    with start(any_jdk, "Troubles", "plain", *flags) as jvm:
        refusal = fix_until(jitctl, jvm, "not-compilable", "unrepaired")
        assert "Troubles.plain was excluded" in refusal["reason"] and not has_journal(jitctl)


def test_a_repair_that_wins_nothing_is_taken_back(any_jdk, jitctl):
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Troubles::huge"]
    with start(any_jdk, "Troubles", "huge", *flags) as jvm:
        repair = fix_until(jitctl, jvm, "huge-method", "repairs")
        assert repair["worked"] is False and repair["taken_back"] == "it won nothing"
        assert not has_journal(jitctl)


def test_a_repair_that_does_harm_is_taken_back(any_jdk, jitctl):
    with start(any_jdk, "Faults", "huge-null", "-XX:-OmitStackTraceInFastThrow") as jvm:
        repair = fix_until(jitctl, jvm, "huge-method", "repairs", "huge-method")
        assert repair["worked"] is False and "falling back" in repair["taken_back"]
        assert "Faults::hugeWithNull" in jvm.stderr()
        assert 4 not in compilations(jvm, "Faults::hugeWithNull").values()
        assert flag(jvm, "DontCompileHugeMethods") == "true" and not has_journal(jitctl)


def test_harm_is_taken_back_though_the_load_turns_elsewhere(any_jdk, jitctl):
    flags = ["-XX:-OmitStackTraceInFastThrow"]
    with start(any_jdk, "Faults", "huge-null-until-start", *flags, prefix=AHEAD) as jvm:
        with jitctl.start("fix", "--json", jvm.pid, "huge-method", "-d", 1) as run:
            wait_for_tier(jvm, "Faults::hugeWithNull", 4)
            jvm.run_cpu_seconds(3)
            jvm.ask("start")
            (repair,) = run.wait(status=1).json()["repairs"]
        assert "falling back" in repair["taken_back"]
        assert flag(jvm, "DontCompileHugeMethods") == "true"


def test_a_fault_that_only_passes_is_not_said_to_be_cured(any_jdk, jitctl):
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Troubles::huge"]
    with start(any_jdk, "Troubles", "huge-until-split", *flags, prefix=AHEAD) as jvm:
        with jitctl.start("fix", "--json", jvm.pid, "-d", 1) as run:
            wait_until(lambda: has_journal(jitctl), "the flag is set")
            jvm.ask("mend")
            jvm.run_cpu_seconds(2.5)
            (repair,) = run.stop().json()["repairs"]
    assert repair["worked"] is None


@on_some(25)
def test_code_from_a_better_profile_is_kept(jdk, jitctl):
    flags = [
        *WATCHED,
        "-Xbatch",
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=dontinline,*::sumInlined",
    ]
    with Jvm(jdk, "Faults", flags, ["stale-inlined", "alike"], prefix=AHEAD) as jvm:
        wait_for_tier(jvm, "Faults::sumInlined", 4)
        assert "left alone" not in jitctl("record", jvm.pid, "--exact", "-d", 0.1).stderr
        jvm.run_operations(20_000)
        kept = wait_for_tier(jvm, "Faults::sumInlined", 4)
        jvm.ask("pollute")
        assert "better profile" in jitctl("record", jvm.pid, "--exact", "-d", 0.1).stderr
        assert kept in compilations(jvm, "Faults::sumInlined")


def test_what_goes_with_a_discard_is_named(any_jdk, jitctl, tmp_path):
    """Beside an agent, the JVM also discards each body that inlines the method."""
    with start(any_jdk, "Faults", "stale-inlined", retransformer_agent(tmp_path), "-Xbatch") as jvm:
        jvm.ask("pollute")
        make_stale(jitctl, jvm)
        made = repaired(jitctl, jvm, "stale-profile")["steps"]
        followers = [step["method"] for step in made if step["step"] == "follow"]
        assert "Faults.command" in followers and not compilations(jvm, "Faults::command")


@pytest.mark.jdks(min=21)
@pytest.mark.parametrize("has_agent", [False, True])
def test_jvm_ti_is_used_only_where_an_agent_has_it(jdk, jitctl, has_agent, tmp_path):
    """Its first use slows virtual threads for good. An agent could free a method meanwhile."""
    agent = [retransformer_agent(tmp_path)]
    flags = [*APART, "-Xlog:safepoint:stderr", *agent[:has_agent]]
    with start(jdk, "Faults", "loops", *flags, prefix=AHEAD) as jvm:
        first = wait_for_tier(jvm, "Faults::threeLoops", 4)
        assert Tables(jvm.pid).static_byte("JvmtiExport::_can_walk_any_space") == has_agent
        jitctl("record", jvm.pid, "--exact", "-d", 0.1)
        wait_for_tier(jvm, "Faults::threeLoops", 4, after=first)
        assert has_agent or "SetNotifyJvmtiEventsMode" not in jvm.stderr()


@pytest.mark.jdks(only=[8])
def test_no_code_is_discarded_that_could_not_come_back(jdk, jitctl):
    flags = [*FILLING, "-XX:IncreaseFirstTierCompileThresholdAt=99"]
    with start(jdk, "Faults", "stale", *flags) as jvm:
        kept = wait_for_tier(jvm, "Faults::sum", 4)
        make_stale(jitctl, jvm)
        fill_until(jvm, lambda: "CodeCache is full" in jvm.stderr())
        refusal = fix_until(jitctl, jvm, "stale-profile", "unrepaired")
        assert "compilers are off" in refusal["reason"]
        assert kept in compilations(jvm, "Faults::sum") and not has_journal(jitctl)


@pytest.mark.jdks(only=[17])
def test_the_end_of_stack_traces_keeps_older_code(jdk, jitctl):
    flags = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::measureOne"]
    with start(jdk, "Faults", "null-and-not", *flags) as jvm:
        wait_for_tier(jvm, "Faults::measureNames", 4)
        kept = wait_for_tier(jvm, "Faults::measureOne", 4)
        jvm.run_cpu_seconds(0.5)
        jitctl("fix", jvm.pid, "stack-traces", "-d", 0.5)
        assert kept in compilations(jvm, "Faults::measureOne")


def test_stack_traces_end_in_a_cache_that_has_filled_meanwhile(any_jdk, jitctl):
    flags = [*FILLING, "-XX:IncreaseFirstTierCompileThresholdAt=99"]
    with start(any_jdk, "Faults", "null", *flags) as jvm:
        wait_for_traces(jvm, "false")
        with jitctl.start("fix", jvm.pid, "stack-traces", "-d", "10m") as run:
            run.wait_for("have their stack traces")
            wait_until(lambda: jvm.ask("fill 80") and free_share(jvm) < 1 / 8, "it fills", 120, 0)
            run.stop()
        wait_for_traces(jvm, "false")


def test_restore_ends_each_of_several_killed_runs(any_jdk, jitctl):
    with start(any_jdk, "Faults", "null", "-Xbatch") as jvm:
        wait_for_traces(jvm, "false")
        for _ in range(3):
            with jitctl.start("fix", jvm.pid, "stack-traces", "-d", "10m") as run:
                run.wait_for("stack traces")
                jvm.ask("fill 1")
                jvm.run_cpu_seconds(0.5)
                run.stop(signal.SIGKILL, status=-signal.SIGKILL)
        jitctl("restore", jvm.pid)
        assert not has_journal(jitctl)
        wait_for_traces(jvm, "false")


@pytest.mark.parametrize(
    "options, cause", [("mode=777", "chmod +t"), ("mode=1777,uid=4321", "belongs to user 4321")]
)
def test_no_helper_goes_where_others_could_replace_it(any_jdk, jitctl, options, cause):
    prefix = in_own_mounts(f"mount -t tmpfs -o {options} none /tmp")
    with start(any_jdk, "Faults", "null", prefix=prefix) as jvm:
        assert cause in jitctl.fails("fix", jvm.pid, "stack-traces")
        assert not has_helper(jvm) and not has_journal(jitctl)


def test_the_helper_needs_no_library():
    command = ["readelf", "--wide", "--dynamic", "--dyn-syms", BUILD / "helper.so"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "NEEDED" not in listing
    assert re.findall(r"(?:GLOBAL|WEAK) .* (\S+)$", listing, re.MULTILINE) == ["Agent_OnAttach"]


def test_a_dry_run_names_the_helper_and_loads_nothing(any_jdk, jitctl):
    with start(any_jdk, "Faults", "null") as jvm:
        plan = jitctl("fix", jvm.pid, "stack-traces", "--dry-run").stdout
        assert "a helper library would be loaded" in plan
        assert not has_journal(jitctl) and not Path(f"/tmp/.java_pid{jvm.pid}").exists()


@pytest.mark.jdks(only=[21])
@pytest.mark.parametrize("option", ["+DisableAttachMechanism", "-EnableDynamicAgentLoading"])
def test_without_the_helper_other_repairs_go_ahead(jdk, jitctl, option):
    with start(jdk, "Faults", "stale", f"-XX:{option}") as jvm:
        make_stale(jitctl, jvm)
        assert option in fix_until(jitctl, jvm, "stale-profile", "unrepaired")["reason"]
        assert option in jitctl.fails("record", jvm.pid, "--exact", "-d", 1)
        assert not has_journal(jitctl) and "Full thread dump" not in jvm.stderr()
    with start(jdk, "Troubles", "huge", f"-XX:{option}") as jvm:
        repaired(jitctl, jvm, "huge-method")


def test_no_signal_goes_to_a_jvm_that_would_die_of_it(any_jdk, jitctl):
    with start(any_jdk, "Faults", "null", "-Xrs") as jvm:
        socket = Path(f"/tmp/.java_pid{jvm.pid}")
        wait_until(socket.exists, "it listens from the start")
        socket.unlink()
        assert "does not handle SIGQUIT" in jitctl.fails("fix", jvm.pid, "stack-traces")
        jvm.run_operations(10)


@pytest.mark.jdks(only=[8])
def test_a_hung_jvm_gets_its_flags_and_no_helper(jdk, jitctl):
    with start(
        jdk, "Faults", "hang", *FILLING, "-XX:IncreaseFirstTierCompileThresholdAt=99"
    ) as jvm:
        wait_for_tier(jvm, "Faults::spin", 4)
        fill_until(jvm, lambda: is_filling(jitctl, jvm))
        jvm.ask("start")
        jvm.run_cpu_seconds(0.1)
        jvm.send("gc")
        find(jitctl, jvm, "safepoint-pauses", seconds=1.05)
        assert "in one pause" in jitctl.fails("fix", jvm.pid, "stack-traces")
        repaired(jitctl, jvm, "code-cache-full")


@pytest.mark.jdks(only=[8, 25])
def test_another_user_in_a_container(jdk, jitctl, public_dir):
    """Its /tmp and its pids are its own, and its libjvm.so has no symbols."""
    os.chmod(public_dir, 0o755)
    classes = shutil.copytree(workload_classes("Faults"), public_dir / "classes")
    home = stripped_jdk(jdk, public_dir)
    script = (
        'cd "$1"; mount -t tmpfs none /tmp; mkdir -p "$1"; mount --no-canonicalize --bind . "$1"'
    )
    prefix = ["unshare", "-pf", "--mount-proc", *in_own_mounts(script, public_dir), *NOBODY]
    with start(home, "Faults", "stale", prefix=prefix, launch=["-cp", classes, "Faults"]) as jvm:
        make_stale(jitctl, jvm)
        repaired(jitctl, jvm, "stale-profile")
        assert has_helper(jvm) and ("discard", "Faults.sum") in steps(jitctl, jvm)
        left = [path.name for path in Path(f"/proc/{jvm.pid}/root/tmp").iterdir()]
        assert not [name for name in left if "jitctl-helper" in name or "attach" in name]
        assert "Full thread dump" not in jvm.stderr()


def test_an_old_kernel_needs_the_socket_to_be_open(any_jdk, jitctl):
    with start(any_jdk, "Faults", "null") as jvm:
        assert "jcmd" in jitctl.fails("fix", jvm.pid, "stack-traces", prefix=OLD_KERNEL)
        assert not has_helper(jvm) and not Path(f"/tmp/.attach_pid{jvm.pid}").exists()
        jvm.jcmd("VM.version")
        jitctl("fix", jvm.pid, "stack-traces", "-d", 0.1, prefix=OLD_KERNEL)
        assert has_helper(jvm)


def test_an_unknown_release_is_refused(any_jdk, jitctl, tmp_path):
    copy = copy_jdk(any_jdk, tmp_path)
    with start(any_jdk, "Faults", "idle") as jvm:
        version = jitctl("status", jvm.pid).stdout.split("hotspot ")[1].split(")")[0].encode()
    library = copy.libjvm.read_bytes()
    copy.libjvm.write_bytes(library.replace(version + b"\0", b"99" + version[2:] + b"\0"))
    with start(copy, "Faults", "idle", "-Xshare:off") as jvm:
        assert "proved only for JDK" in jitctl.fails("fix", jvm.pid)


def test_bad_names(jitctl):
    assert "huge-method" in jitctl.fails("fix", 1, "slowness", status=2)
    assert "alone" in jitctl.fails("fix", 1, "stack-traces", "huge-method", status=2)
    assert "running JVM" in jitctl.fails("record", "--exact", "--", "java", status=2)
