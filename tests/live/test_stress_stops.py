# SPDX-License-Identifier: MIT
"""All that can go wrong around one stop, and what the system log is told."""

import os
import random
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from stress import (
    LONG_PAUSE,
    PATIENCE,
    SEED,
    Witnessed,
    assert_free,
    in_short_runs_on,
    in_own_mounts,
    own_system_log,
    read_code,
    scaled,
    signal_thread,
    stopped_threads,
    tripwire,
)

from harness import Jitctl, Jvm, process_state, wait_until
from harness.process import descendants

pytestmark = [in_short_runs_on(17), pytest.mark.needs("patching")]


@pytest.fixture
def jvm(jdk, tmp_path):
    """Whatever a test does, the JVM must end as it began."""
    with Witnessed(jdk, tmp_path) as witnessed:
        yield witnessed
        if witnessed.alive():
            witnessed.assert_untouched()
            witnessed.run_operations(100, PATIENCE)


def patch_all(jitctl, jvm, **options):
    assert jitctl.json("patch", jvm.pid, "--all", *LONG_PAUSE, **options)["sites"] > 0
    assert read_code(jvm.pid) != jvm.code


def restore(jitctl, jvm, **options):
    jitctl("restore", jvm.pid, *LONG_PAUSE, timeout=PATIENCE, **options)
    jvm.assert_untouched()


def enter_vfork(jvm):
    """Returns the child, whose death lets the thread go on."""
    signal_thread(jvm.pid, jvm.pid, signal.SIGRTMIN + 2)
    return wait_until(lambda: descendants(jvm.pid), "the JVM has a child", PATIENCE)[0]


def leave_vfork(jvm, child):
    os.kill(child, signal.SIGKILL)
    wait_until(lambda: not descendants(jvm.pid), "the thread reaps its child", PATIENCE)


def test_a_thread_in_vfork(jvm, jitctl):
    child = enter_vfork(jvm)
    with jitctl.start("patch", jvm.pid, "--all") as run:
        assert "did not" in run.wait(1, PATIENCE).stderr
    jvm.assert_untouched()
    leave_vfork(jvm, child)
    jvm.assert_untouched()


def test_a_thread_that_leaves_vfork_while_jitctl_lives_on(jvm, jitctl):
    """It was seized, and could not be detached. Only the end of its tracer thread frees it."""
    child = enter_vfork(jvm)
    with tripwire(jitctl, "patch", jvm.pid, "--all", "--max-pause", "500ms") as wire:
        while wire.hold_at("interrupt") != jvm.pid:
            pass
        wire.hold_at("detach")
        wire.hold_at("seize")  # of the next stop
        leave_vfork(jvm, child)
        jvm.assert_untouched()
        wire.let_go()
        wire.run.wait(timeout=PATIENCE)
    assert read_code(jvm.pid) != jvm.code
    restore(jitctl, jvm)


def test_a_starved_thread(jvm, jitctl, tally):
    cpu = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(jvm.worker, cpu)
    os.sched_setscheduler(jvm.worker, os.SCHED_IDLE, os.sched_param(0))
    late = 0
    with ExitStack() as cleanup:
        rival = cleanup.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        cleanup.callback(rival.kill)
        os.sched_setaffinity(rival.pid, cpu)
        for command in [["patch", "--all"], ["restore"]] * 50:
            arguments = [*command, jvm.pid, "--json", "--max-pause", "20ms"]
            result = jitctl(*arguments, status=None, timeout=PATIENCE)
            assert_free(jvm.pid)
            assert result.status == 0 or "--max-pause" in result.stderr, result.stderr
            late += result.status != 0 or result.json()["abandoned_stops"] > 0
            if late == scaled(1, 4):
                break
    assert late, "the thread never failed to stop in time"
    os.sched_setscheduler(jvm.worker, os.SCHED_OTHER, os.sched_param(0))
    restore(jitctl, jvm)
    tally({"commands held up by a starved thread": late})


def test_a_second_jitctl_is_turned_away(jvm, jitctl):
    with tripwire(jitctl, "patch", jvm.pid, "--all", *LONG_PAUSE) as wire:
        wire.hold_at("rename")
        assert "another jitctl" in jitctl.fails("restore", jvm.pid)
        wire.hold_at("write", 2)
        assert "another jitctl" in jitctl.fails("restore", jvm.pid)
        with Jitctl() as stranger:  # with a directory, and so a lock, of its own
            assert "is attached" in stranger.fails("patch", jvm.pid, "--all")
        wire.let_go()
        wire.run.wait(timeout=PATIENCE)
    restore(jitctl, jvm)


def test_two_jitctls_race(jvm, jitctl, tally):
    def race(seed):
        chance = random.Random(seed)
        refusals = 0
        for _ in range(scaled(10, 60)):
            command = chance.choice([["patch", "--all"], ["restore"]])
            result = jitctl(*command, jvm.pid, *LONG_PAUSE, status=None, timeout=PATIENCE)
            refused = result.status == 1 and "another jitctl" in result.stderr
            said = [line for line in result.stderr.splitlines() if "jitctl: audit: " not in line]
            assert refused or (result.status, said) == (0, [])
            refusals += refused
        return refusals

    with ThreadPoolExecutor() as pool:
        tally({"rival commands turned away": sum(pool.map(race, [SEED, SEED + 1]))})
    restore(jitctl, jvm)


@pytest.mark.parametrize("point", ["interrupt", "write", "detach"])
def test_the_target_is_killed_during_a_stop(jvm, jitctl, point):
    with tripwire(jitctl, "patch", jvm.pid, "--all", *LONG_PAUSE) as wire:
        wire.hold_at(point, random.Random(SEED).randint(2, len(jvm.threads)))
        os.kill(jvm.pid, signal.SIGKILL)
        wait_until(lambda: process_state(jvm.pid) == "Z", "the JVM is dead", PATIENCE)
        wire.let_go()
        assert wire.run.wait(1, PATIENCE).stderr.endswith(f"process {jvm.pid} has exited\n")
    assert jvm.process.wait(PATIENCE) == -signal.SIGKILL


def test_ctrl_z_waits_for_the_end_of_a_stop(jvm, jitctl):
    # SIGTSTP does nothing where it is ignored, or in an orphaned group, as the tests' own may be.
    own_group = [
        *["env", "--default-signal=TSTP", sys.executable, "-c"],
        "import os,sys;os.setpgid(0,0);os.execvp(sys.argv[1],sys.argv[1:])",
    ]
    with tripwire(jitctl, "patch", jvm.pid, "--all", *LONG_PAUSE, prefix=own_group) as wire:
        wire.hold_at("write", 2)
        wire.run.process.send_signal(signal.SIGTSTP)
        wire.let_go()
        wait_until(lambda: process_state(wire.run.pid) in "TZ", "jitctl stops", PATIENCE)
        assert wire.run.alive(), "Ctrl-Z was lost"
        assert_free(jvm.pid)
        wire.run.stop(signal.SIGCONT, timeout=PATIENCE)
    restore(jitctl, jvm)


def test_a_target_told_to_stop_during_a_stop_does(jvm, jitctl):
    with tripwire(jitctl, "patch", jvm.pid, "--all", *LONG_PAUSE) as wire:
        wire.hold_at("write")
        os.kill(jvm.pid, signal.SIGSTOP)
        wire.let_go()
        wire.run.wait(timeout=PATIENCE)
    wait_until(lambda: sorted(stopped_threads(jvm.pid)) == jvm.threads, "it stops", PATIENCE)
    os.kill(jvm.pid, signal.SIGCONT)
    restore(jitctl, jvm)


# Each replaces the directory $1 by one with the same files that takes no more.
UNWRITABLE = {
    "No space left": 'cd "$1"; mount -t tmpfs -o size=1m,mode=700 none "$1"; '
    'find . -type f -exec cp {} "$1" \\; ; cat /dev/zero >"$1/filler" 2>/dev/null || true',
    "Read-only": 'mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"',
}


@pytest.mark.parametrize("cause", UNWRITABLE)
def test_nothing_is_patched_without_its_journal(jvm, jitctl, cause):
    prefix = in_own_mounts(UNWRITABLE[cause], jitctl.state_dir)
    for _ in ("without a lock file", "with one"):
        assert cause in jitctl.fails("patch", jvm.pid, "--all", prefix=prefix)
        jvm.assert_untouched()
        patch_all(jitctl, jvm)
        restore(jitctl, jvm, prefix=prefix)  # which needs no room


@pytest.fixture
def system_log(tmp_path_factory):
    """Runs jitctl with a /dev/log of its own, and gives its result and the lines that it logged."""
    path = tmp_path_factory.mktemp("log") / "socket"

    def logged(jitctl, *arguments):
        lines = []
        with jitctl.start(
            *arguments,
            "--json",
            *LONG_PAUSE,
            prefix=own_system_log(path),
            env={"SUDO_USER": "a\nb"},
        ) as run:
            while True:
                ended = not run.alive()
                with suppress(TimeoutError):
                    while True:
                        lines.append(log.recv(1 << 16).decode())
                if ended:
                    return run.wait().json(), lines

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
        log.bind(str(path))
        log.settimeout(0.02)
        yield logged


def parse_log(lines, pid, action):
    """The methods named and the sum of the sites. <13> is a user's notice."""
    form = (
        rf"<13>.* jitctl\[\d+\]: uid=0 (?:login_uid=\d+ )?sudo_user=a\S+b pid={pid} main=Loop "
        rf"action={action} methods=(\d+) sites=(\d+): (.*)"
    )
    methods, sites = [], 0
    for line in lines:
        match = re.fullmatch(form, line)
        assert match and int(match[1]) == len(match[3].split()) and len(line) < 2048, line
        methods += match[3].split()
        sites += int(match[2])
    return methods, sites


def test_every_change_is_in_the_system_log(jvm, jitctl, system_log):
    assert system_log(jitctl, "patch", jvm.pid, "--all", "--dry-run")[1] == []
    for action, command in [("off", ["patch", "--all"]), ("on", ["restore"])]:
        result, lines = system_log(jitctl, *command, jvm.pid)
        methods, sites = parse_log(lines, jvm.pid, action)
        assert "Loop.sum" in methods
        assert (len(methods), sites) == (result["bodies"], result["sites"])
        assert system_log(jitctl, *command, jvm.pid)[1] == [], "nothing was left to change"


def test_a_recompilation_request_is_in_the_system_log(jdk, jitctl, system_log):
    never = ["Invocation", "MinInvocation", "Compile", "BackEdge"]
    with Jvm(jdk, "Loop", [f"-XX:Tier4{name}Threshold=2000000000" for name in never], [1]) as jvm:
        jvm.run_operations(5000, PATIENCE)
        jvm.ask("pause")
        _, lines = system_log(jitctl, "promote", jvm.pid, "Loop.sum", "-d", "1ms")
        assert set(parse_log(lines, jvm.pid, "promote")[0]) == {"Loop.sum"}
