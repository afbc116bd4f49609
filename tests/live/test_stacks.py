# SPDX-License-Identifier: MIT
"""What `record` makes of each kind of frame, judged by known programs, javap and jcmd."""

import json
import os
import random
import re
import signal
import subprocess
import sys


import pytest
from stacks import Profile, assert_calls_are_real, catch_up, count, record, record_until
from test_fuzz import ROUNDS, fuzzers  # noqa: F401

from harness import ROOT, TIER3, Jvm, application
from harness.workloads import ALWAYS_TRAPPING, workload_classpath

APART = [
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=dontinline,Scenes*::*",
    "-XX:CompileCommand=exclude,Scenes::interpreted",
]
# Compiled frames beyond the 64 KB of a perf event, but short of the 80 KB at which the outermost
# would touch the stack ahead of them, and so leave a trace of which caller it was.
DEEP = 2100
WORKER = "Workload$Worker.run"
PACKAGES = {"H2": "org.h2.", "Rhino": "org.mozilla.javascript.", "Javac": "com.sun.tools.javac."}


@pytest.fixture(scope="module")
def scenes(jdk):
    with Jvm(jdk, "Scenes", APART) as jvm:
        yield jvm


@pytest.fixture
def play(scenes, jitctl):
    def start(scene):
        scenes.ask(f"scene {scene}")
        return scenes

    yield start
    scenes.ask("scene idle")


def from_start(jitctl, jdk, workload, flags, seconds):
    """A profile of a JVM's first seconds of CPU time."""
    prefix = [jitctl.path, "record", "-i", "500us", "-o", "profile.json", "--"]
    with Jvm(jdk, workload, flags, [1], prefix=prefix) as jvm:
        jvm.run_operations(1)
        jvm.run_cpu_seconds(max(0.1, seconds - jvm.cpu_seconds()))
        jvm.ask("pause")
        catch_up(jvm.process.pid)  # code that is first met after the exit cannot be read
        os.kill(jvm.pid, signal.SIGKILL)  # a normal exit would run more: the shutdown hooks
        assert jvm.process.wait(60) == 128 + signal.SIGKILL
        jvm.remove_leftovers()
        return Profile(json.loads((jvm.directory / "profile.json").read_text()))


@pytest.mark.parametrize("workload", ["H2", "Rhino", "Javac", "interpreted"])
def test_real_programs_from_their_start(jdk, jitctl, workload):
    flags = ["-Xint"] if workload == "interpreted" else []
    if flags or workload == "H2":  # Debian's H2 needs JDK 11
        workload = application(jdk)
    profile = from_start(jitctl, jdk, workload, flags, 1 if flags else 2)
    profile.assert_few_failed()

    seconds = profile.document["seconds_by_tier"]
    assert seconds["interpreter"] > 0 and seconds["native"] > 0 and seconds["kernel"] > 0
    assert (seconds["3"] > 0 and seconds["compiler"] > 0) == (not flags)
    if workload != "Rhino" or jdk.version == 8:
        classpath = f"{workload_classpath(workload)}:{jdk.home}/lib/tools.jar"
        assert_calls_are_real(jdk, classpath, profile, (PACKAGES[workload], "java.util."), 60)


def test_a_known_split(play, jitctl):
    jvm = play("split")
    jvm.run_cpu_seconds(0.2)
    profile = record(jitctl, jvm, 1.5, "130us")
    total = count(profile.having("Scenes.split"))
    for name, share in {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}.items():
        assert count(profile.having(f"Scenes.{name}")) / total == pytest.approx(share, abs=0.02)


def test_prologues_adapters_exceptions_and_method_handles(play, jitctl, jdk):
    profiles = [record(jitctl, play(scene)) for scene in ("calls", "exceptions", "handles")]
    for profile in profiles:
        profile.assert_few_failed()
        for stack in profile.stacks:
            if not stack.failed and any(name.startswith("Scenes.") for name in stack.java_names):
                assert stack.names[0] == WORKER, stack
    entries = [entry for profile in profiles for entry in profile.document["stacks"]]
    together = {"stacks": entries}
    for key in ("samples", "failed"):
        together[key] = sum(profile.document[key] for profile in profiles)
    assert_calls_are_real(jdk, workload_classpath("Scenes"), Profile(together), ("Scenes",))

    calls = profiles[0]
    assert calls.having("I2C/C2I adapters") and calls.having("vtable/itable stub")
    for stack in calls.having("vtable/itable stub"):
        assert stack.java[-1]["kind"] != "interpreted", stack
    for stack in calls.having("Scenes.compiled"):
        chain = ["Scenes.calls", "Scenes$Square.area", "Scenes.interpreted", "Scenes.compiled"]
        assert stack.java_names[-4:] == chain
        assert stack.java[-2]["kind"] == "interpreted"


def test_a_frame_that_is_being_built_is_not_the_last_one_in_its_place(jdk, jitctl):
    with Jvm(jdk, "Scenes", ["-Xint"]) as jvm:
        jvm.ask("scene natives")
        profile = record(jitctl, jvm)
    profile.assert_few_failed()
    assert profile.having("java.lang.Object.getClass")
    assert_calls_are_real(jdk, workload_classpath("Scenes"), profile, ("Scenes",))


def test_deep_stacks_are_whole_or_keep_their_top(play, jitctl):
    whole = record(jitctl, play("deep 2100"), 0.15, "1ms").having("Scenes.bottom")
    assert whole
    for stack in whole:
        assert stack.names[0] == WORKER and stack.names.count("Scenes.descend") == 2100

    profile = record(jitctl, play("deep 6000"), 0.15, "1ms")
    assert profile.document["cut"] >= count(profile.having("Scenes.bottom")) > 0
    for stack in profile.having("Scenes.bottom"):
        assert stack.names[0] == "[cut]" and stack.names.count("Scenes.descend") > 2048
    profile.assert_few_failed()


def assert_callers_are_true(jdk, jitctl, *arguments):
    """Returns the share of the stacks that are whole.

    Frames that are read after the sample would often be the other caller's, even where the stack
    in between is still the same to the byte, and after many such reads have agreed.
    """
    commands = ["quiet", "dontinline,Callers*::*", "exclude,Callers::turns"]
    flags = ["-XX:-UseTypeProfile", *(f"-XX:CompileCommand={text}" for text in commands)]
    with Jvm(jdk, "Callers", flags, arguments) as jvm:
        jvm.run_operations(2)
        with jitctl.start("record", "--json", "-i", "1ms", jvm.pid) as run:
            run.wait_for("recording JVM")
            for share, seconds in (60, 0.3), (95, 1), (0, 0.3):
                jvm.ask(f"share {share}")
                jvm.run_cpu_seconds(seconds)
            profile = Profile(run.stop().json())
    profile.assert_few_failed()
    judged = []
    for leaf, caller, other in ("Left", "left", "right"), ("Right", "right", "left"):
        stacks = [stack for stack in profile.having(f"Callers${leaf}.run") if not stack.failed]
        assert stacks
        for stack in stacks:
            assert f"Callers.{other}" not in stack.names, stack
            assert stack.cut or f"Callers.{caller}" in stack.names, stack
            assert stack.cut or stack.names.count("Callers.descend") == arguments[0], stack
        judged += stacks
    return count(stack for stack in judged if not stack.cut) / count(judged)


def test_callers_of_a_deep_recursion_are_told_apart(any_jdk, jitctl):
    assert assert_callers_are_true(any_jdk, jitctl, DEEP) == 1


@pytest.mark.jdks(min=21)
def test_callers_that_a_yield_left_in_the_heap_are_told_apart(jdk, jitctl):
    assert assert_callers_are_true(jdk, jitctl, 200, "virtual") > 0.9


def test_intrinsics_and_the_vdso_are_under_their_callers(play, jitctl):
    callers = {
        "arraycopy": "Scenes.copy",
        "multiplyToLen": "Scenes.multiply",
        "AESCrypt": "Scenes.encrypt",
        "updateBytesCRC32": "Scenes.checksum",
    }

    def leaves(profile, part):
        return [
            stack
            for stack in profile.stacks
            if stack.frames[-1]["kind"] == "stub" and part in stack.names[-1] and not stack.failed
        ]

    def all_seen(profile):
        return all(leaves(profile, part) for part in callers)

    jvm = play("intrinsics")
    jvm.run_cpu_seconds(2)  # the VM reads the clock too, when it asks for a compile or deoptimises
    profile = record_until(jitctl, jvm, all_seen, "each stub is sampled")
    profile.assert_few_failed()
    for part, caller in callers.items():
        stacks = leaves(profile, part)
        assert all(stack.names[0] == WORKER for stack in stacks), stacks
        # The others copy arrays too, a little.
        least = 0.7 if part == "arraycopy" else 1
        assert count(s for s in stacks if caller in s.names) >= least * count(stacks), stacks
    in_vdso = [s for s in profile.stacks if "vdso" in s.names[-1] and s.names[0] == WORKER]
    assert in_vdso and all("Scenes.clock" in stack.names for stack in in_vdso)


def build_library(jdk, directory, *flags):
    include = jdk.home / "include"
    library = directory / "libscenes.so"
    command = ["gcc", "-O2", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux", *flags]
    subprocess.run([*command, "-o", library, ROOT / "tests/workloads/scenes.c"], check=True)
    return library


def assert_jni_chains(profile, burn="burn", relay="relay"):
    profile.assert_few_failed()
    there = ["Java_Scenes_outer", relay]
    down = [s for s in profile.having("Scenes.outer") if s.user()[-1] == burn]
    assert count(down) > profile.samples / 10
    assert any(stack.after("Scenes.outer") == [*there, burn] for stack in down)
    back = [stack for stack in down if "Scenes.inner" in stack.names]
    assert back
    for stack in back:
        assert stack.names[0] == WORKER and stack.after("Scenes.outer")[:2] == there
        assert stack.after("Scenes.callback")[:2] == ["Scenes.inner", "Java_Scenes_inner"]
        assert "JavaCalls::call_helper" in stack.names


def test_jni_calls_and_calls_back(scenes, play, jitctl, jdk, tmp_path):
    scenes.ask(f"load {build_library(jdk, tmp_path)}")
    assert_jni_chains(record(jitctl, play("jni")))


def test_a_library_without_unwind_tables(any_jdk, jitctl, tmp_path):
    """As musl is built."""
    flags = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fomit-frame-pointer"]
    with Jvm(any_jdk, "Scenes", APART) as jvm:
        jvm.ask(f"load {build_library(any_jdk, tmp_path, *flags)}")
        jvm.ask("scene jni")
        assert_jni_chains(record(jitctl, jvm))


def test_a_library_that_is_damaged_on_disk(any_jdk, jitctl, tmp_path):
    """The loader reads no section header, so a process runs whatever they say."""
    library = build_library(any_jdk, tmp_path)
    image = bytearray(library.read_bytes())
    start = int.from_bytes(image[0x28:0x30], sys.byteorder)
    image[start:] = random.Random(1).randbytes(len(image) - start)
    library.write_bytes(image)
    with Jvm(any_jdk, "Scenes", APART) as jvm:
        jvm.ask(f"load {library}")
        jvm.ask("scene jni")
        profile = record(jitctl, jvm)
    profile.assert_few_failed()
    inner = [stack for stack in profile.having("Scenes.inner") if not stack.failed]
    assert inner and all(s.names[0] == WORKER and "Scenes.outer" in s.names for s in inner)


def test_kernel_frames(play, jitctl):
    profile = record(jitctl, play("kernel"), 0.2)
    reading = profile.having("vfs_read")
    assert count(reading) > profile.samples / 20
    in_scene = [stack for stack in reading if "Scenes.kernel" in stack.names]
    assert count(in_scene) > 0.9 * count(reading)  # the VM reads files too
    assert all(stack.tier == "kernel" for stack in in_scene)


def test_a_deoptimised_frame_keeps_its_line(jdk, jitctl):
    source = (ROOT / "tests/workloads/Scenes.java").read_text().splitlines()
    with Jvm(jdk, "Scenes", [*APART, "-Xbatch"], [1, "deoptimised"], wait_ready=False) as jvm:
        while jvm.read_line() != "invalidated":
            pass
        stacks = record(jitctl, jvm, 0.1).having("Scenes.bottom")
    assert stacks
    for stack in stacks:
        victim = stack.frames[stack.names.index("Scenes.victim")]
        assert stack.names[0] == WORKER and victim["kind"] == "compiled"
        assert source[victim["line"] - 1].strip() == "invalidate();"


def test_frames_that_the_vm_is_filling_in_are_left_out(jdk, jitctl):
    """Until it is done, they hold whatever method and bytecode an earlier call left there."""

    def trapping(profile):
        return [s for s in profile.having("UncommonTrapBlob") if not s.failed]

    with Jvm(jdk, "Troubles", ALWAYS_TRAPPING, ["surprises"]) as jvm:
        jvm.ask("start")
        profile = record_until(jitctl, jvm, lambda p: count(trapping(p)) > 300, "it traps often")
    innermost = {(stack.java_names[-1], stack.java[-1]["kind"]) for stack in trapping(profile)}
    assert ("Troubles.surprising", "compiled") in innermost
    assert ("Troubles.surprising", "interpreted") not in innermost
    assert any("lambda$surprises" in name for name, _ in innermost)


def test_a_class_in_the_place_of_an_unloaded_one_has_its_own_name(scenes, play, jitctl):
    with jitctl.start("record", "--json", "-i", "500us", scenes.pid) as run:
        # A class must be met before it is gone, which it may not be while libraries are read.
        run.wait_for("recording JVM")
        scenes.ask("gc")
        catch_up(run.pid)
        play("unloading").run_cpu_seconds(1)
        profile = Profile(run.stop().json())
    guests = set()
    for stack in profile.stacks:
        for caller, callee in zip(stack.java_names, stack.java_names[1:]):
            if found := re.fullmatch(r"Scenes\$Guest(\d)\.run", callee):
                guests.add(found[1])
                assert caller == ("Scenes.odd" if int(found[1]) % 2 else "Scenes.even"), stack
    assert len(guests) >= 3


def resumed_stacks(jitctl, jvm):
    """Those from after a yield, which are whole or cut. Those from before it must be whole."""
    profile = record(jitctl, jvm)
    profile.assert_few_failed()
    assert profile.having("Scenes.fresh") and profile.having("Scenes.resumed")
    for stack in profile.having("Scenes.fresh"):
        assert stack.names[0] == "java.util.concurrent.ForkJoinWorkerThread.run"
        assert stack.names.count("Scenes.visit") == 201
    for stack in profile.having("Scenes.resumed"):
        assert stack.cut or stack.names.count("Scenes.visit") == 201
    return profile.having("Scenes.resumed")


@pytest.mark.jdks(min=21)
def test_virtual_threads(play, jitctl):
    """After a yield the VM brings back only the top frames, and the rest are read from the heap."""
    resumed = resumed_stacks(jitctl, play("virtual"))
    assert count(stack for stack in resumed if stack.cut) < 0.1 * count(resumed)


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Serial", "Z"])
def test_collectors_threads(any_jdk, jitctl, collector):
    with Jvm(any_jdk, "Scenes", [f"-XX:+Use{collector}GC", "-Xmx128m"], [1, "garbage"]) as jvm:
        profile = record(jitctl, jvm, options=["--threads"])
    profile.assert_few_failed()
    collecting = [stack for stack in profile.stacks if stack.tier == "gc"]
    assert count(collecting) > profile.samples / 5
    assert not any(stack.java for stack in collecting)


def test_pauses_for_thread_dumps_are_no_collections(any_jdk, jitctl):
    flags = ["-XX:+UseSerialGC", "-Xmn1g", "-Xmx2g"]
    with Jvm(any_jdk, "Troubles", flags, ["dump-often", *["deep"] * 20]) as jvm:
        jvm.ask("start")
        profile = record(jitctl, jvm, 0.2)
    dumping = profile.having("VM_ThreadDump::doit")
    assert count(dumping) > profile.samples / 10
    assert {stack.tier for stack in dumping} <= {"native", "kernel"}


def test_threads_have_the_names_that_jcmd_gives(scenes, play, jitctl):
    name = "a name far longer than the fifteen bytes of the kernel’s 😀"
    scenes.ask(f"rename {name}")
    profile = record(jitctl, play("garbage"), options=["--threads"])
    dump = scenes.jcmd("Thread.print")
    known = {f"[{found}]" for found in re.findall(r'^"(.*)" ', dump, re.MULTILINE)}
    assert {stack.names[0] for stack in profile.having("Scenes.garbage")} == {f"[{name}]"}
    collectors = {stack.names[0] for stack in profile.stacks if stack.tier == "gc"}
    assert collectors and collectors <= known


@pytest.mark.jdks(min=21)
@pytest.mark.parametrize("flag", ["+UseZGC", "-UseCompressedOops", "+UseCompactObjectHeaders"])
def test_thread_names_in_other_heap_layouts(jdk, jitctl, flag):
    flags = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockExperimentalVMOptions", f"-XX:{flag}"]
    with Jvm(jdk, "Scenes", flags, [1, "split"]) as jvm:
        jvm.ask("scene split")
        jvm.ask("rename named by another thread")
        stacks = record(jitctl, jvm, 0.05, options=["--threads"]).having("Scenes.split")
    assert {stack.names[0] for stack in stacks} == {"[named by another thread]"}


def test_tiers_and_compilations_are_the_vms(jdk, jitctl):
    log = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintCompilation"]
    with Jvm(jdk, "Rhino", log, [1]) as jvm:
        profile = record(jitctl, jvm, 1, "500us")
        jvm.ask("pause")
        # The compilers log each task as they start it.
        rows = re.findall(r"^ *\d+ +\d+ [%s!bn ]*([0-4]) +(\S+)::(\S+)", jvm.stderr(), re.MULTILINE)
    logged = {(f"{holder}.{method}", int(tier)) for tier, holder, method in rows}

    def is_stable(name):
        return name.startswith("org.mozilla.javascript.") and not re.search(r"\.gen\.|\$\$", name)

    frames = [frame for stack in profile.stacks for frame in stack.frames]
    compiled = {(f["name"], f["tier"]) for f in frames if f["kind"] == "compiled"}
    compiled = {pair for pair in compiled if is_stable(pair[0])}
    marks = {f["name"].split(" ")[1] for f in frames if f["name"].startswith("[compiling] ")}
    marks = set(filter(is_stable, marks))
    # Two compilers may write their lines into each other.
    assert len(compiled) > 20 and len(compiled - logged) <= len(compiled) / 20, compiled - logged
    unknown = marks - {name for name, _ in logged}
    assert len(marks) > 10 and len(unknown) <= len(marks) / 20, unknown
    assert any(frame["kind"] == "inlined" for frame in frames)


def test_counter_sites_take_time_only_in_profiled_code(any_jdk, jitctl):
    """On an application, since a small loop's share swings with how near its CPUs are."""
    shares = []
    for flag in (TIER3, "-XX:TieredStopAtLevel=1"):
        with Jvm(any_jdk, application(any_jdk), [flag], [1]) as jvm:
            jvm.run_cpu_seconds(2.5 if flag == TIER3 else 0.2)
            document = record(jitctl, jvm, 0.5).document
        shares.append(document["counter_seconds"] / document["cpu_seconds"])
    assert shares[0] > 0.2 and shares[1] == 0


def test_damaged_samples_and_memory_give_failed_stacks(jdk, fuzzers):  # noqa: F811
    with Jvm(jdk, "Rhino", args=[1]) as jvm:
        command = [fuzzers / "unwinder", str(jvm.pid), str(jdk.version), ROUNDS]
        reached = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert all(reached.values()), reached
