# SPDX-License-Identifier: MIT
"""`record -- COMMAND` and the processes that the command starts."""

import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from jfr_file import chunks_of, stacks_of
from stacks import Profile, count

from harness import process_state, workload_classes
from harness.viewers import pprof

# Whatever a test leaves running in them ends with their first process.
NAMESPACES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
JVM_ROOT = r"\[(\S+) \(pid (\d+)\)\]"
BUILD_FILE = """<project default="all"><target name="all">
  <java classname="Burner" classpath="{classes}" fork="true"><arg value="200"/></java>
  <parallel>
    <java classname="Burner" classpath="{classes}" fork="true"><arg value="400"/></java>
    <java classname="Burner" classpath="{classes}" fork="true"><arg value="600"/></java>
  </parallel>
</target></project>"""


def burner(jdk, milliseconds, *then):
    words = [jdk.tool("java"), "-cp", workload_classes("Burner"), "Burner", milliseconds, *then]
    return [str(word) for word in words]


def script(text, **commands):
    return ["sh", "-c", text.format(**{name: shlex.join(it) for name, it in commands.items()})]


@pytest.fixture
def record(jitctl, tmp_path):
    def run(command, *options, **how):
        path = tmp_path / "profile.json"
        result = jitctl("record", "-i", "1ms", *options, "-o", path, "--", *command, **how)
        return Profile(json.loads(path.read_text())), result

    return run


def jvm_roots(profile):
    return {s.names[0] for s in profile.stacks if re.fullmatch(JVM_ROOT, s.names[0])}


def assert_burnt(profile, *milliseconds):
    """Each of these times is in `Burner.main` under a root of its own."""
    samples = Counter()
    for stack in profile.having("Burner.main"):
        samples[stack.names[0]] += stack.count
    assert all(re.fullmatch(JVM_ROOT, root)[1] == "Burner" for root in samples), samples
    assert len(samples) == len(milliseconds), samples
    for found, expected in zip(sorted(samples.values()), sorted(milliseconds)):
        assert found > 0.6 * expected, samples


def test_a_build_adds_up_to_the_kernels_cpu_time(any_jdk, record, tmp_path):
    build = tmp_path / "build.xml"
    build.write_text(BUILD_FILE.format(classes=workload_classes("Burner")))

    def stolen():
        return int(Path("/proc/stat").read_text().split()[8]) / 100

    before = stolen()
    command = script("{ant}; times", ant=["ant", "-q", "-f", str(build)])
    profile, result = record(command, env={"JAVA_HOME": str(any_jdk.home)})
    used = sum(60 * int(m) + float(s) for m, s in re.findall(r"(\d+)m([\d.]+)s", result.stdout))
    sampled = profile.document["cpu_seconds"] + profile.document["lost_seconds"]
    assert 0.9 * used <= sampled <= 1.1 * used + stolen() - before

    assert_burnt(profile, 200, 400, 600)
    assert len(jvm_roots(profile)) == 4
    (ant,) = {s.names[0] for s in profile.having("org.apache.tools.ant.launch.Launcher.main")}
    assert ant.startswith("[org.apache.tools.ant.launch.Launcher (pid ")
    for entry in profile.document["stacks"]:
        root = re.fullmatch(JVM_ROOT, entry["frames"][0]["name"])
        assert not root or int(root[2]) == entry["pid"]


def test_a_jvm_that_starts_a_jvm(jdk, record):
    profile, _ = record(burner(jdk, 200, *burner(jdk, 300)), "--threads")
    assert_burnt(profile, 200, 300)
    assert len(jvm_roots(profile)) == 2
    assert "[main]" in {stack.names[1] for stack in profile.having("Burner.burn")}


def test_a_command_that_is_the_only_jvm_has_no_root(any_jdk, record):
    busy = script("i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
    profile, _ = record(script("{busy}; exec {java}", busy=busy, java=burner(any_jdk, 200, *busy)))
    assert not jvm_roots(profile)
    whole = [stack for stack in profile.having("Burner.burn") if not stack.failed]
    assert {stack.names[0] for stack in whole} == {"Burner.main"}
    assert count(stack for stack in profile.stacks if stack.names[0] == "[sh]") > 20


def test_time_before_an_exec_stays_with_its_program(record):
    busy = "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; exec sleep 0.1"
    profile, _ = record(script("{child}; " + busy, child=script(busy)))
    for pid in {it["pid"] for it in profile.document["stacks"]}:
        roots = Counter()
        for entry in (it for it in profile.document["stacks"] if it["pid"] == pid):
            roots[entry["frames"][0]["name"]] += entry["count"]
        assert roots["[sh]"] > 5 * roots["[sleep]"], roots


def test_a_jvm_is_read_among_more_processes_than_the_limit_on_files(any_jdk, record):
    idler = script("i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done; exec sleep 600")
    text = 'ulimit -Sn; for i in $(seq 100); do {idler} & all="$all $!"; done; {java}; kill $all'
    command = script(text, idler=idler, java=burner(any_jdk, 300))
    profile, result = record(command, prefix=["prlimit", "--nofile=64:4096"])
    assert result.stdout == "64\n"
    assert_burnt(profile, 300)


def test_a_daemon_is_recorded_after_its_script_has_exited(any_jdk, record):
    late = script("sleep 0.5; {java}; :", java=burner(any_jdk, 500))
    profile, result = record(script("(setsid {late} &); exit 3", late=late), status=3)
    assert_burnt(profile, 500)
    assert "the command has exited and left JVM" in result.stderr


def test_a_daemon_that_is_no_jvm_is_left_running(record):
    then_look = script('"$@"; cat /proc/[0-9]*/comm')
    _, result = record(script("sleep 600 &"), prefix=[*NAMESPACES, *then_look, "sh"])
    assert "left processes running" in result.stderr and "sleep" in result.stdout.split()


def test_a_signal_ends_the_recording_and_spares_the_daemon(any_jdk, jitctl):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*NAMESPACES, "sh", "-c", "echo; exec cat"], **pipes) as init:
        init.stdout.readline()
        inside = ["nsenter", f"--pid=/proc/{init.pid}/ns/pid_for_children", "--"]
        command = [*inside, *script("{java} &", java=burner(any_jdk, 0, "sleep", "600"))]
        with jitctl.start("record", "--json", "--", *command) as run:
            run.wait_for("until its last JVM")
            pid = int(re.search(r"left JVM (\d+)", run.stderr())[1])
            assert run.stop().json()["samples"] > 0
        assert process_state(pid) in "RSD"


def test_brief_jvms_each_have_a_root(any_jdk, record):
    java = [str(any_jdk.tool("java")), "-version"]
    profile, _ = record(script("for i in 1 2 3 4 5; do {java}; done", java=java))
    assert len(jvm_roots(profile)) == 5


def test_an_exec_by_a_second_thread_is_followed(any_jdk, record):
    text = "import os, sys, threading\n"
    text += "threading.Thread(target=os.execv, args=(sys.argv[1], sys.argv[1:])).start()"
    command = [sys.executable, "-c", text, *burner(any_jdk, 300)]
    assert_burnt(record(script("{command}; :", command=command))[0], 300)


def test_other_processes_are_left_out(any_jdk, record):
    with subprocess.Popen(burner(any_jdk, 500)) as other:
        runs = f"grep -q '^State:.[^Z]' /proc/{other.pid}/status"
        profile, _ = record(script(f"while {runs}; do sleep 0.1; done"))
    assert not jvm_roots(profile) and not profile.having("Burner.burn")


@pytest.mark.parametrize("name", ["summary", "html", "collapsed", "pprof", "jfr"])
def test_each_format_has_the_roots(any_jdk, jitctl, tmp_path, name):
    path = tmp_path / "profile"
    command = burner(any_jdk, 100, *burner(any_jdk, 100))
    jitctl("record", "-i", "2ms", "--format", name, "-o", path, "--", *command)
    if name == "jfr":
        text = " ".join(stack[-1][1] for stack in stacks_of(path))
        events = [event for chunk in chunks_of(path) for event in chunk.events]
        told = {e["pid"] for e in events if e["type"] == "jdk.JVMInformation"}
        assert told == {int(pid) for _, pid in re.findall(JVM_ROOT, text)}
    else:
        text = pprof(path, "-raw") if name == "pprof" else path.read_text()
    assert len(set(re.findall(r"\[Burner \(pid (\d+)\)\]", text))) == 2
