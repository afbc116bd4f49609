# SPDX-License-Identifier: MIT
"""Where BPF is denied or the kernel is old, the main commands sample by perf events alone."""

import json
import os
import shutil
import signal
from contextlib import closing

import pytest
import test_inlining
import test_record
import test_stacks
from stacks import Profile, catch_up, count, record
from test_privileges import OPERATOR, as_user, operator, public  # noqa: F401
from test_stacks import WORKER, play, scenes  # noqa: F401

from harness import TIER3, Cgroup, Jvm, wait_until, workload_classes
from harness.deny import OLD_KERNEL, denying
from harness.exporter import Exporter
from harness.process import process_state
from harness.task_clock import TaskClock

NO_BPF = denying("bpf")


@pytest.fixture(autouse=True)
def by_perf(jitctl, monkeypatch, request):
    """For the tests that BPF's samples pass too. The others have the kernel deny it."""
    if request.function.__module__ != __name__ or request.function.__name__.endswith("_too"):
        jitctl.env["JITCTL_SAMPLER"] = "perf"
        monkeypatch.setenv("JITCTL_SAMPLER", "perf")


test_a_known_split = test_stacks.test_a_known_split
test_odd_frames = test_stacks.test_prologues_adapters_exceptions_and_method_handles
test_a_frame_being_built = (
    test_stacks.test_a_frame_that_is_being_built_is_not_the_last_one_in_its_place
)
test_jni_calls_and_calls_back = test_stacks.test_jni_calls_and_calls_back
test_a_library_without_unwind_tables = test_stacks.test_a_library_without_unwind_tables
test_kernel_frames = test_stacks.test_kernel_frames
test_collectors_threads = test_stacks.test_collectors_threads
test_thread_names = test_stacks.test_threads_have_the_names_that_jcmd_gives
test_tiers_and_compilations = test_stacks.test_tiers_and_compilations_are_the_vms
test_a_jvm_in_a_container = test_record.test_other_namespaces_and_another_user
test_jitctl_in_a_container = test_record.test_jitctl_in_a_pid_namespace_of_its_own
test_other_pauses = test_stacks.test_pauses_for_thread_dumps_are_no_collections
test_a_damaged_library = test_stacks.test_a_library_that_is_damaged_on_disk
test_other_heap_layouts = test_stacks.test_thread_names_in_other_heap_layouts
test_unloaded_classes = test_stacks.test_a_class_in_the_place_of_an_unloaded_one_has_its_own_name


def test_a_real_program_from_its_start_too(any_jdk, jitctl):
    test_stacks.test_real_programs_from_their_start(any_jdk, jitctl, "H2")


def test_deoptimised_frames_too(any_jdk, jitctl):
    test_stacks.test_a_deoptimised_frame_keeps_its_line(any_jdk, jitctl)
    test_stacks.test_frames_that_the_vm_is_filling_in_are_left_out(any_jdk, jitctl)


def test_intrinsics_and_the_vdso_too(any_jdk, jitctl):
    with Jvm(any_jdk, "Scenes", test_stacks.APART) as jvm:

        def start(scene):
            jvm.ask(f"scene {scene}")
            return jvm

        test_stacks.test_intrinsics_and_the_vdso_are_under_their_callers(start, jitctl)


def test_counter_sites_too(any_jdk, jitctl):
    test_stacks.test_counter_sites_take_time_only_in_profiled_code(any_jdk, jitctl)


def test_inlined_methods_too(any_jdk, jitctl):
    test_inlining.test_a_branch_that_is_no_longer_taken_is_not_named(any_jdk, jitctl, [])
    test_inlining.test_inlined_loops_without_polls_are_not_their_callers_time(any_jdk, jitctl)
    test_inlining.test_intrinsics_that_push_within_a_frame(any_jdk, jitctl, "4")


def test_a_deep_stack_keeps_its_top(any_jdk, jitctl):
    with Jvm(any_jdk, "Scenes", test_stacks.APART) as jvm:
        jvm.ask("scene deep 6000")
        profile = record(jitctl, jvm, 0.15, "1ms", prefix=NO_BPF)
    assert profile.having("Scenes.bottom")
    for stack in profile.having("Scenes.bottom"):
        assert stack.names[0] == "[cut]" and stack.names.count("Scenes.descend") > 500
    profile.assert_few_failed()


def test_callers_of_a_deep_recursion_are_true_or_cut_too(any_jdk, jitctl):
    test_stacks.assert_callers_are_true(any_jdk, jitctl, test_stacks.DEEP)


@pytest.mark.jdks(min=21)
def test_virtual_threads_are_true_or_cut_too(jdk, play, jitctl):  # noqa: F811
    test_stacks.resumed_stacks(jitctl, play("virtual"))
    play("idle")
    test_stacks.assert_callers_are_true(jdk, jitctl, 200, "virtual")


def account(jitctl, jvm, meanwhile=lambda run: None, prefix=NO_BPF):
    """A profile, the seconds that it tells of, and the JVM's CPU time without and with theft."""
    jvm.ask("pause")
    with closing(TaskClock(jvm.pid)) as clock:
        with jitctl.start("record", "--json", "-i", "1ms", jvm.pid, prefix=prefix) as run:
            run.wait_for("recording JVM")
            start = jvm.cpu_seconds()
            jvm.ask("resume")
            meanwhile(run)
            jvm.run_cpu_seconds(1)
            jvm.ask("pause")
            used = jvm.cpu_seconds() - start
            most = max(used, clock.seconds())
            document = run.stop().json()
    assert 0.9 * used <= document["cpu_seconds"] + document["lost_seconds"] <= 1.1 * most
    return Profile(document)


def events_of(pid):
    links = [os.readlink(entry.path) for entry in os.scandir(f"/proc/{pid}/fd")]
    return links.count("anon_inode:[perf_event]")


def test_samples_and_losses_add_up_to_the_cpu_time(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", args=[2]) as jvm:

        def stall(run):
            os.kill(run.pid, signal.SIGSTOP)
            wait_until(lambda: process_state(run.pid) == "T", "jitctl has stopped")
            jvm.run_cpu_seconds(1)
            os.kill(run.pid, signal.SIGCONT)

        assert account(jitctl, jvm, stall).document["lost"] > 300


def test_a_cgroup_takes_one_clock_a_cpu_and_its_other_processes_are_left_out(any_jdk, jitctl):
    with Cgroup("freezer", 2) as group, Cgroup("freezer", 2) as other:
        with Jvm(any_jdk, "Loop", args=[1], prefix=group.prefix) as jvm:
            with Jvm(any_jdk, "Scenes", args=[1, "split"], prefix=group.prefix):

                def count_clocks(run):
                    assert events_of(run.pid) == 2 * os.cpu_count()  # and as many for the buffers

                profile = account(jitctl, jvm, count_clocks)
            assert count(profile.having("Loop.sum")) > 0.5 * profile.samples
            assert not profile.having("Scenes.split")

            def move(run):
                other.add(jvm.pid)
                jvm.run_cpu_seconds(2)

            assert count(account(jitctl, jvm, move).having("Loop.sum")) > 1000


def test_a_user_profiles_their_own_jvm(any_jdk, operator, public):  # noqa: F811
    """The kernel's time is then known only as a sum."""
    user = as_user(OPERATOR)
    classes = shutil.copytree(workload_classes("Scenes"), public / "scenes")
    launch = ["-cp", str(classes), "Scenes"]
    with Jvm(
        any_jdk, "Scenes", ["-XX:-UsePerfData"], [1, "kernel"], launch=launch, prefix=user
    ) as jvm:
        profile = account(operator, jvm, prefix=user)
    in_kernel = [stack for stack in profile.stacks if stack.tier == "kernel"]
    assert in_kernel and all(stack.names == ["[kernel]"] for stack in in_kernel)
    assert profile.having("Scenes.kernel")
    assert all(
        stack.names[0] == WORKER for stack in profile.having("Scenes.kernel") if not stack.failed
    )


def test_a_command_s_descendants_are_followed(any_jdk, jitctl):
    java = [any_jdk.tool("java"), "-cp", workload_classes("Burner"), "Burner", 400]
    run = jitctl("record", "--json", "-i", "1ms", "--", *java, *java, prefix=OLD_KERNEL)
    assert "sampling without BPF" in run.stderr
    roots = {stack.names[0] for stack in Profile(run.json()).having("Burner.main")}
    assert len(roots) == 2 and all(root.startswith("[Burner (pid ") for root in roots)


def test_a_descendant_whose_birth_found_no_room(any_jdk, jitctl, tmp_path):
    """The command stops jitctl, and fills the buffer of its one CPU before it forks."""
    java = f"{any_jdk.tool('java')} -cp {workload_classes('Burner')} Burner"
    output = tmp_path / "profile.json"
    fill = f"{java} 500; for i in $(seq 1000); do (:); done"
    script = f"kill -STOP $PPID; {fill}; {java} 1000 & sleep 0.2; kill -CONT $PPID; wait"
    command = ["taskset", "-c", 0, "sh", "-c", script]
    jitctl("record", "-i", "500us", "-o", output, "--", *command, prefix=NO_BPF)
    burning = Profile(json.loads(output.read_text())).having("Burner.main")
    assert count(burning) > 300  # more than the buffer can have held of the first


def test_the_main_commands_on_an_old_kernel(any_jdk, jitctl):
    without_map_files = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore", *OLD_KERNEL]
    with Jvm(any_jdk, "Loop", [TIER3, "-XX:+UseSerialGC"], [1]) as jvm:
        jvm.run_operations(5000)
        result = jitctl("diagnose", jvm.pid, "-d", 2, "--json", prefix=OLD_KERNEL)
        assert "without CPU samples" not in result.stderr
        assert "counter-overhead" not in [entry["id"] for entry in result.json()["not_examined"]]
        assert "Loop.sum" in jitctl("top", jvm.pid, "-d", 1, "--json", prefix=OLD_KERNEL).stdout
        with jitctl.start("tune", jvm.pid, "--json", prefix=OLD_KERNEL) as tune:
            tune.wait_for('"off"')
            tune.stop()
        with jitctl.start(
            "record", "--json", "-i", "500us", jvm.pid, prefix=without_map_files
        ) as run:
            run.wait_for("recording JVM")
            for _ in range(10):
                jvm.ask("gc")
            catch_up(run.pid)
            assert Profile(run.stop().json()).having("VMThread::run")
        refusal = jitctl.fails("record", "-e", "wall", jvm.pid, prefix=OLD_KERNEL)
        assert "seccomp" in refusal


@pytest.mark.parametrize("options", [[], ["--metrics-only"]])
def test_the_exporter_on_an_old_kernel(any_jdk, jitctl, options):
    with Jvm(any_jdk, "Loop", [TIER3], [1]) as jvm:
        with Exporter(jitctl, "--pid", jvm.pid, *options, prefix=OLD_KERNEL) as exporter:
            exporter.wait_for("cpu_seconds_total", 0.5, pid=jvm.pid, tier=3)
            jvm.close()
            wait_until(lambda: not exporter.scrape().find("jvm_up"), "the JVM is dropped")


def test_more_threads_than_files_are_refused(any_jdk, jitctl):
    few_files = ["prlimit", f"--nofile={100 * os.cpu_count()}", *NO_BPF]
    with Cgroup("freezer", 2) as group, Jvm(
        any_jdk, "Phases", args=[30, "lock", "sleeps", 100]
    ) as jvm:
        group.remove(jvm.pid)  # to the root
        assert "ulimit -n" in jitctl.fails("record", jvm.pid, prefix=few_files)
        group.add(jvm.pid)
        jitctl("record", "-d", "0.1", jvm.pid, prefix=few_files)


def test_check_says_what_still_works(jitctl):
    def statuses(prefix, status):
        checks = jitctl.json("check", prefix=prefix, status=status)["checks"]
        return [check["status"] for check in checks if check["id"] in ("bpf", "sampling")]

    assert statuses(NO_BPF, 0) == ["limited", "limited"]
    assert statuses(denying("bpf", "perf_event_open"), 1) == ["limited", "blocked"]
