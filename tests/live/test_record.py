# SPDX-License-Identifier: MIT
"""`record` as a command: how it starts and ends, what it counts, and where its target may be."""

import json
import os
import shutil
import signal
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from stacks import Profile, count, record

from harness import Jvm, copy_jdk, stripped_jdk, wait_until, workload_classes
from harness.deny import denying
from harness.task_clock import TaskClock

NAMESPACES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
WITHOUT_MAP_FILES = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]
WORKER = "Workload$Worker.run"


@pytest.fixture(scope="module")
def idle(any_jdk):
    with Jvm(any_jdk, "Idle") as jvm:
        yield jvm


def record_to_file(jitctl, *options):
    return [jitctl.path, "record", *options, "-o", "profile.json", "--"]


def read_profile(jvm):
    return Profile(json.loads((jvm.directory / "profile.json").read_text()))


def record_and_account(jitctl, jvm, interval, seconds, meanwhile=lambda run: None):
    """Checks samples and lost ones against the JVM's CPU time. Stolen time may be sampled too."""
    jvm.ask("pause")
    clock = TaskClock(jvm.pid)
    with closing(clock), jitctl.start("record", "--json", "-i", f"{interval}us", jvm.pid) as run:
        run.wait_for("recording JVM")
        start = jvm.cpu_seconds()
        jvm.ask("resume")
        meanwhile(run)
        jvm.run_cpu_seconds(seconds)
        jvm.ask("pause")
        used, with_stolen = jvm.cpu_seconds() - start, clock.seconds()
        document = run.stop().json()
    sampled = (document["samples"] + document["lost"]) * interval / 1e6
    assert 0.97 * used <= sampled <= 1.03 * with_stolen
    return document


@pytest.mark.alone
def test_samples_add_up_to_the_cpu_time(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", args=[2]) as jvm:
        document = record_and_account(jitctl, jvm, 1000, 2)
    assert document["lost"] == 0


@pytest.mark.alone
def test_samples_that_find_no_room_are_counted(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", args=[1]) as jvm:

        def stall(run):
            os.kill(run.pid, signal.SIGSTOP)
            jvm.run_cpu_seconds(1)
            os.kill(run.pid, signal.SIGCONT)

        document = record_and_account(jitctl, jvm, 250, 0.5, stall)
    assert document["lost"] > 1000


@pytest.mark.alone
def test_an_interval_may_be_a_rate(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", args=[4]) as jvm:
        document = jitctl.json("record", "-d", 2, "-i", "500/s", jvm.pid)
    assert document["samples"] == pytest.approx(1000, rel=0.15)


def test_a_command_is_profiled_from_its_start(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", args=[1], prefix=record_to_file(jitctl, "-i", "200us")) as jvm:
        jvm.run_cpu_seconds(1)  # a sample is named only if it is read while the JVM lives
        jvm.send("quit")
        assert jvm.process.wait(60) == 0
        profile = read_profile(jvm)
    assert profile.having("Threads::create_vm") and profile.having("Loop.main")


def test_a_sample_inside_an_exec_is_whole(jitctl):
    command = ["record", "--json", "-i", "100us", "--", *["env"] * 100, "true"]
    in_exec = Profile(jitctl(*command).json()).having("load_elf_binary")
    assert in_exec and not any(stack.failed for stack in in_exec)


def test_a_commands_exit_status_is_passed_on(any_jdk, jitctl, tmp_path):
    output = ["-o", tmp_path / "profile.json", "--"]
    jitctl("record", *output, any_jdk.tool("java"), "NoSuchClass", status=1)
    assert "no JVM" in jitctl("record", *output, "sh", "-c", "exit 7", status=7).stderr
    jitctl("record", *output, "sh", "-c", "kill -9 $$", status=128 + 9)
    assert json.loads((tmp_path / "profile.json").read_text())["lost"] == 0


def test_a_command_outlives_its_recording(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", args=[1], prefix=record_to_file(jitctl, "-d", "0.5")) as jvm:
        wait_until((jvm.directory / "profile.json").exists, "the profile is written")
        jvm.run_operations(1)
        jvm.send("quit")
        assert jvm.process.wait(60) == 0


def test_a_signal_ends_the_recording_and_the_command(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", args=[1], prefix=record_to_file(jitctl, "-i", "1ms")) as jvm:
        jvm.run_cpu_seconds(0.2)
        jvm.process.terminate()
        assert jvm.process.wait(60) == 128 + signal.SIGTERM
        assert read_profile(jvm).having(WORKER)


def test_a_target_that_is_killed_still_gives_its_profile(any_jdk, jitctl):
    with Jvm(any_jdk, "Scenes", args=[1, "split"]) as jvm:
        with jitctl.start("record", "--json", "-d", "1h", "-i", "1ms", jvm.pid) as run:
            run.wait_for("recording JVM")
            jvm.run_cpu_seconds(0.5)
            jvm.kill()
            result = run.wait()
    assert "has exited" in result.stderr
    assert count(Profile(result.json()).having("Scenes.split")) > 300


def assert_mixed_stacks(profile, vm_frame):
    """Of the scene that makes garbage."""
    profile.assert_few_failed()
    assert count(s for s in profile.having("Scenes.garbage") if s.names[0] == WORKER) > 10
    collecting = [stack for stack in profile.stacks if stack.tier == "gc"]
    assert count(stack for stack in collecting if vm_frame in stack.names) > count(collecting) / 2
    assert not profile.having("[native frames]")


def test_other_namespaces_and_another_user(any_jdk, jitctl):
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        shutil.copytree(workload_classes("Scenes"), f"{directory}/classes")
        jdk = copy_jdk(any_jdk, Path(directory))
        # In its own mount namespace, the JVM's library is at a path where the host has another.
        real = shutil.move(jdk.libjvm, f"{directory}/real.so")
        (jdk.home / "lib/server/libjvm.so").write_text("not the library")
        mount = ["sh", "-c", f'mount --bind {real} {jdk.libjvm} && exec "$@"', "sh"]
        prefix, launch = NAMESPACES + mount + NOBODY, ["-cp", f"{directory}/classes", "Scenes"]
        with Jvm(jdk, "Scenes", args=[1, "garbage"], prefix=prefix, launch=launch) as jvm:
            assert_mixed_stacks(record(jitctl, jvm), "Thread::call_run")
            by_path = record(jitctl, jvm, prefix=WITHOUT_MAP_FILES)
            assert_mixed_stacks(by_path, "Thread::call_run")
            named = record(jitctl, jvm, 0.2, options=["--threads"]).having("Scenes.garbage")
            assert {stack.names[0] for stack in named} == {"[worker-0]"}


def test_jitctl_in_a_pid_namespace_of_its_own(any_jdk, jitctl):
    prefix = NAMESPACES + record_to_file(jitctl, "-i", "500us")
    with Jvm(any_jdk, "Scenes", args=[1, "split"], prefix=prefix) as jvm:
        jvm.run_cpu_seconds(0.3)
        jvm.send("quit")
        assert jvm.process.wait(60) == 0
        assert count(read_profile(jvm).having("Scenes.sixty")) > 100


def test_a_stripped_library(jdk, jitctl, tmp_path):
    with Jvm(stripped_jdk(jdk, tmp_path), "Scenes", args=[1, "garbage"]) as jvm:
        assert_mixed_stacks(record(jitctl, jvm), "[libjvm.so]")
        jvm.ask("scene intrinsics")
        assert record(jitctl, jvm, 0.3).having("updateBytesCRC32")


def test_a_library_that_was_deleted_and_replaced(any_jdk, jitctl, tmp_path):
    jdk = copy_jdk(any_jdk, tmp_path)
    library = jdk.libjvm
    with Jvm(jdk, "Scenes", args=[1, "garbage"]) as jvm:
        library.unlink()
        assert_mixed_stacks(record(jitctl, jvm), "Thread::call_run")
        shutil.copy(jitctl.path, library)
        assert_mixed_stacks(record(jitctl, jvm), "Thread::call_run")
        # Then only the target's memory has it, without the names.
        assert_mixed_stacks(record(jitctl, jvm, prefix=WITHOUT_MAP_FILES), "[libjvm.so]")


@pytest.mark.parametrize(
    "arguments, hint",
    [
        (["1", "2"], "usage"),
        (["--"], "no command"),
        (["1", "--", "java"], "usage"),
        (["-i", "10", "1"], "10"),
        (["-i", "1us", "1"], "100us"),
        (["-d", "0", "1"], "--duration"),
    ],
)
def test_wrong_usage(jitctl, arguments, hint):
    assert hint in jitctl.fails("record", *arguments, status=2)


def test_what_cannot_be_recorded(idle, jitctl, tmp_path):
    assert "not a JVM" in jitctl.fails("record", os.getpid())
    output = tmp_path / "profile.html"
    assert "cannot run" in jitctl.fails("record", "-o", output, "--", tmp_path / "missing")
    assert not output.exists()
    marker = tmp_path / "ran"
    jitctl.fails("record", "-o", tmp_path / "missing/profile.html", "--", "touch", marker)
    assert not marker.exists()
    no_bpf = ["setpriv", "--bounding-set=-bpf,-sys_admin"]
    assert "CAP_" in jitctl.fails("record", "-e", "wall", idle.pid, prefix=no_bpf)
    assert "seccomp" in jitctl.fails("record", idle.pid, prefix=denying("perf_event_open"))
