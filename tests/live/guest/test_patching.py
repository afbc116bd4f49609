# SPDX-License-Identifier: MIT
"""Patching in a cross guest, with as few starts of a JVM as will do."""

import pickle

import pytest
from inside import Memory, patch_all
from stress import LONG_PAUSE, assert_free
from test_patch import profile_readers
from test_privileges import JVM_USER, as_user
from test_stress_cycles import churning, cycle_under_churn

from harness import ROOT, TIER3, Jvm, wait_until

PATIENCE = 600  # an emulator on a busy host is slow, and so are its stops
ONLY_LOOP = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Loop*::*", "-Xbatch"]


def change(jitctl, command, jvm, *arguments):
    return jitctl.json(command, jvm.pid, *arguments, *LONG_PAUSE, timeout=PATIENCE)


@pytest.mark.parametrize("tier", [2, 3])
def test_patch_and_tune_stop_the_counters(jdk, jitctl, tier):
    with Jvm(jdk, "Loop", [f"-XX:TieredStopAtLevel={tier}", *ONLY_LOOP], [1]) as jvm:
        jvm.run_operations(300, PATIENCE)
        listed = jitctl.json("status", jvm.pid)["bodies"]
        hot = [body for body in listed if body["method"].endswith(("sum", "apply"))]
        readers = profile_readers(jvm, hot, tier)
        assert len(readers) == 4 and {body["tier"] for body in hot} == {tier}

        def moving():
            jvm.run_operations(2, PATIENCE)
            before = [read() for read in readers]
            jvm.run_operations(20, PATIENCE)
            return [read() != old for read, old in zip(readers, before)]

        assert all(moving())
        sites = change(jitctl, "patch", jvm, "--all")["sites"]
        assert not any(moving())
        assert change(jitctl, "restore", jvm)["sites"] == sites
        assert all(moving())

        with jitctl.start("tune", jvm.pid, "--json", "--min-overhead", "0", *LONG_PAUSE) as tune:

            def all_off():
                assert tune.alive(), tune.stderr()
                off = {line["method"] for line in tune.json_lines() if line["action"] == "off"}
                return off >= {body["method"] for body in hot}

            wait_until(all_off, "tune switches the hot methods off", 120, 0.5)
            assert not any(moving())
            tune.stop()
        assert all(moving())


def test_another_users_jvm_takes_dac_override(any_jdk, jitctl):
    flags = [TIER3, *ONLY_LOOP, "-XX:-UsePerfData"]
    with Jvm(any_jdk, "Loop", flags, [1], prefix=as_user(JVM_USER)) as jvm:
        jvm.run_operations(300, PATIENCE)
        without = ["setpriv", "--bounding-set=-dac_override"]
        assert "CAP_DAC_OVERRIDE" in jitctl.fails("patch", jvm.pid, "--all", prefix=without)
        assert not list(jitctl.state_dir.glob("*.journal"))
        sites = change(jitctl, "patch", jvm, "--all")["sites"]
        assert change(jitctl, "restore", jvm)["sites"] == sites > 0


def settle(jvm):
    """The compiler lags far behind in an emulator."""
    jvm.ask("pause", PATIENCE)
    jvm.ask("gc", PATIENCE)
    used = [-1.0]

    def is_idle():
        used.append(jvm.cpu_seconds())
        return used[-1] - used[-2] < 0.1

    wait_until(is_idle, "the compiler's queue is empty", PATIENCE, 1)


def test_an_application(jdk, jitctl):
    """It leaves the bodies for after_guest.py to judge."""
    with Jvm(jdk, "H2", [TIER3, "-Xmx512m"], [1], wait_ready=False) as jvm:
        assert jvm.read_line(PATIENCE) == "ready"
        jvm.run_operations(2, PATIENCE)
        settle(jvm)
        report, patched = patch_all(jitctl, jvm, *LONG_PAUSE, timeout=PATIENCE)
        print(report)
        (ROOT / f"out/{jdk}.bodies").write_bytes(pickle.dumps(patched))
        assert report["sites"] > 5000 and report["refused_sites"] <= 0.02 * report["references"]

        memory = Memory(jvm.pid)
        assert change(jitctl, "restore", jvm)["sites"] == report["sites"]
        assert all(memory.read(b.address, len(b.original)) == b.original for b in patched)

        change(jitctl, "patch", jvm, "--all")
        jvm.ask("resume")
        jvm.run_operations(3, PATIENCE)
        jvm.ask("gc", PATIENCE)
        jvm.run_operations(3, PATIENCE)
        change(jitctl, "restore", jvm)
        jvm.run_operations(2, PATIENCE)


def test_200_cycles_under_churn(jdk, jitctl, tmp_path):
    with churning(jdk, "G1", tmp_path) as jvm:
        jvm.run_operations(3, PATIENCE)
        totals = cycle_under_churn(jitctl, jvm, "G1", 200)
        print(dict(totals))
        assert totals["cycles"] >= 200
        assert_free(jvm.pid)
        jvm.run_operations(3, PATIENCE)
        assert not list(jitctl.state_dir.glob("*.journal"))
