# SPDX-License-Identifier: MIT
"""Writing to an OpenJ9. These run only when JITCTL_TEST_JDKS names one."""

import os
import random
import re
from collections import Counter

from stress import LONG_PAUSE, PATIENCE, SEED, assert_free, run_cycles, scaled, tripwire

from harness import jprofiled, wait_until, workload_jar

PAUSE = ["--max-pause", "2s"]  # a loaded machine is slow to stop threads
VERBOSE = "verbose={compileEnd}"


def code_of(jvm, bodies):
    with open(f"/proc/{jvm.pid}/mem", "rb", buffering=0) as memory:
        return [os.pread(memory.fileno(), body["code_size"], body["code"]) for body in bodies]


def as_agent(workload, directory):
    manifest = {"Premain-Class": workload, "Can-Redefine-Classes": "true"}
    return f"-javaagent:{workload_jar(workload, directory / 'agent.jar', manifest)}"


def counted(jitctl, jvm, name):
    def bodies():
        status = jitctl.json("status", jvm.pid)
        return [b for b in status["bodies"] if b["method"] == name and b["entrant"]]

    return wait_until(bodies, f"{name} is compiled with counters")


def counts(jitctl, jvm, name):
    (method,) = jitctl.json("counters", "-d", "0.01", jvm.pid, name)["methods"]
    receivers = [r["count"] for call in method["calls"] for r in call["receivers"]]
    return sum(block["count"] for block in method["blocks"]), sum(receivers)


def moving(jitctl, jvm, name):
    """Whether the blocks and the values count."""
    before = counts(jitctl, jvm, name)
    jvm.run_operations(500)
    return tuple(old != new for old, new in zip(before, counts(jitctl, jvm, name)))


def recompilations(jvm):
    """The methods that the VM's log says it has compiled again because of JProfiling's counts."""
    bodies = re.findall(
        r"^\+ \([\w -]+\) (\S+?)\(\S* @ \S+ OrdinaryMethod (\S)", jvm.stderr(), re.M
    )
    return {name.replace("/", ".") for name, reason in bodies if reason == "J"}


def test_each_kind_goes_off_and_on(openj9, jitctl):
    with jprofiled(openj9, "Loop", [1], ["disableInlining"]) as jvm:
        counted(jitctl, jvm, "Loop.sum")
        wait_until(lambda: moving(jitctl, jvm, "Loop.sum") == (True, True), "it counts")
        for kind, expected in {"blocks": (False, True), "values": (True, False)}.items():
            done = jitctl.json("patch", *PAUSE, "--kind", kind, jvm.pid, "Loop.sum")
            assert done["sites"] > 0 and done["refused_sites"] == 0
            assert moving(jitctl, jvm, "Loop.sum") == expected
            jitctl("restore", *PAUSE, jvm.pid)
            assert moving(jitctl, jvm, "Loop.sum") == (True, True)


def test_an_application_is_restored_byte_for_byte(openj9, jitctl):
    with jprofiled(openj9, "H2") as jvm:
        wait_until(
            lambda: jitctl.json("status", jvm.pid)["profiled_methods"] > 300, "it warms up", 120
        )
        jvm.ask("pause")
        bodies = jitctl.json("status", jvm.pid)["bodies"]

        def round_trip():
            """The VM rewrites calls while its compiler drains, so that may spoil an attempt."""
            before = code_of(jvm, bodies)
            done = jitctl.json("patch", *PAUSE, jvm.pid, "--all")
            assert code_of(jvm, bodies) != before
            jitctl("restore", *PAUSE, jvm.pid)
            return done if code_of(jvm, bodies) == before else None

        done = wait_until(round_trip, "every byte comes back")
        assert done["sites"] > 1000 and done["refused_sites"] < 0.05 * done["sites"]
        jitctl("patch", *PAUSE, jvm.pid, "--all")
        jvm.ask("resume")
        jvm.run_cpu_seconds(2)
        jvm.ask("gc")
        jvm.progress()


def test_the_vm_rewrites_no_edit_while_it_warms_up(openj9, jitctl):
    """Code that is compiled early has fields, classes and calls still to be resolved."""
    with jprofiled(openj9, "H2", [1], ["limit={org/h2/*}", "count=2"]) as jvm:
        sites = 0
        while sites < 3000:
            jvm.run_cpu_seconds(0.5)
            sites += jitctl.json("patch", *PAUSE, jvm.pid, "--all")["sites"]
        jvm.run_operations(20, PATIENCE)
        bodies = jitctl.json("status", jvm.pid)["bodies"]
        assert not any(body["foreign_edits"] for body in bodies)
        assert all(body["patched_sites"] in (0, body["sites"]) for body in bodies)


def test_an_edit_yields_to_a_failing_guard(openj9, jitctl, tmp_path):
    """In some JVMs the counters lie far off, and the load of their address is on the guard."""
    assert any(fail_a_guard(openj9, jitctl, tmp_path) for _ in range(10))


def fail_a_guard(openj9, jitctl, tmp_path):
    """Returns whether an edit lay on it."""
    flags = [as_agent("Redefined", tmp_path)]
    with jprofiled(openj9, "Redefined", [], ["limit={Redefined.sum*}"], flags) as jvm:
        bodies = counted(jitctl, jvm, "Redefined.sum")
        jitctl("patch", *PAUSE, jvm.pid, "Redefined.sum")
        (journal,) = jitctl.state_dir.glob("*.journal")
        guards = [int(at, 16) for at in re.findall(r"^y (\w+)", journal.read_text(), re.M)]

        def jumps():
            (code,) = code_of(jvm, bodies)
            return [code[at : at + 5] for at in guards if code[at] in (0xE9, 0xEB)]

        assert not jumps()
        jvm.ask("redefine")
        written = jumps()
        jitctl("restore", *PAUSE, jvm.pid)
        assert bool(written) == bool(guards) and jumps() == written and not journal.exists()
        jvm.run_operations(1000)
    return bool(guards)


def test_promote_recompiles_that_method_alone(openj9, jitctl):
    with jprofiled(openj9, "KnownCounts", jit=[VERBOSE, "disableInlining"]) as jvm:
        counted(jitctl, jvm, "KnownCounts.dense")
        counted(jitctl, jvm, "KnownCounts.branch")
        jvm.run_operations(100)
        done = jitctl.json("promote", *PAUSE, "-d", "30", jvm.pid, "KnownCounts.branch")
        assert done["recompiled"] == 1
        wait_until(lambda: recompilations(jvm), "the log has it")
        assert recompilations(jvm) == {"KnownCounts.branch"}


def test_an_unanswered_request_is_taken_back(openj9, jitctl):
    with jprofiled(openj9, "KnownCounts", jit=[VERBOSE, "disableInlining"]) as jvm:
        bodies = counted(jitctl, jvm, "KnownCounts.branch")
        jvm.run_operations(100)
        jvm.ask("pause")
        before = code_of(jvm, bodies)
        done = jitctl.json("promote", *PAUSE, "-d", "0.2", jvm.pid, "KnownCounts.branch")
        assert (done["methods"], done["recompiled"]) == (1, 0)
        assert code_of(jvm, bodies) == before

        # One that a killed jitctl leaves behind is in the journal.
        with jitctl.start("promote", *PAUSE, "-d", "1h", jvm.pid, "KnownCounts.branch"):
            wait_until(lambda: code_of(jvm, bodies) != before, "the request is in")
        assert jitctl.json("status", jvm.pid)["patched_sites"] == 0
        jitctl("restore", *PAUSE, jvm.pid)
        assert code_of(jvm, bodies) == before


def test_tune_takes_all_three_decisions(openj9, jitctl):
    with jprofiled(openj9, "KnownCounts", jit=[VERBOSE, "disableInlining", "count=10"]) as jvm:
        jvm.ask("seldom 1 20")
        cold = counted(jitctl, jvm, "KnownCounts.seldom")
        before = code_of(jvm, cold)
        policy = ["--min-overhead", "0", "--age-cutoff", "4s", "--batch", "1"]
        with jitctl.start("tune", "--json", *PAUSE, *policy, jvm.pid) as run:

            def actions(name):
                return [e["action"] for e in run.json_lines() if e.get("method") == name]

            wait_until(lambda: actions("KnownCounts.branch") == ["promote"], "the hot one goes up")
            wait_until(lambda: "KnownCounts.branch" in recompilations(jvm), "the log agrees")
            wait_until(lambda: actions("KnownCounts.seldom") == ["off"], "the old one goes off")
            assert code_of(jvm, cold) != before

            jvm.ask("surprise 1 20")
            counted(jitctl, jvm, "KnownCounts.surprise")
            jvm.run_cpu_seconds(2)
            assert actions("KnownCounts.surprise") == []
            run.stop()
        assert code_of(jvm, cold) == before


def churning(openj9, directory):
    flags = [as_agent("Churn", directory), "-Xmx64m"]
    # The compiler keeps to the classes that come and go.
    jit = ["limit={Churn*}", "count=10"]
    # Without this, the VM sooner or later writes into its own live code: see docs/openj9.md.
    jit += ["disableMetadataReclamation"]
    return jprofiled(openj9, "Churn", [1, SEED], jit, flags)


def assert_restored(jitctl, jvm):
    assert_free(jvm.pid)
    jvm.run_operations(3, PATIENCE)
    status = jitctl.json("status", jvm.pid)
    assert status["patched_sites"] == 0 and not list(jitctl.state_dir.glob("*.journal"))
    assert not any(body["foreign_edits"] for body in status["bodies"])


def test_cycles_under_class_churn(openj9, jitctl, tmp_path, tally):
    with churning(openj9, tmp_path) as jvm:
        counted(jitctl, jvm, "Churn$Payload.choose")
        totals = run_cycles(jitctl, jvm, SEED, scaled(200, 1000))
        assert_restored(jitctl, jvm)
        unloaded, redefined, _ = map(int, jvm.ask("churn", PATIENCE).split())
    assert unloaded and redefined and totals["stale plans turned down"]
    totals.update({"classes unloaded": unloaded, "classes redefined": redefined})
    tally({f"OpenJ9: {name}": count for name, count in totals.items()})


def test_kills_under_class_churn(openj9, jitctl, tmp_path, tally):
    chance = random.Random(SEED)
    kills = Counter()
    with churning(openj9, tmp_path) as jvm:
        counted(jitctl, jvm, "Churn$Payload.choose")
        patch = ["patch", jvm.pid, "--all", *LONG_PAUSE]
        restore = ["restore", jvm.pid, *LONG_PAUSE]
        while kills.total() < scaled(10, 100):
            command = chance.choice([patch, restore])
            if command is restore:
                jitctl(*patch)
            point, most = chance.choice([("write", 30)] * 3 + [("seize", 8), ("detach", 8)])
            with tripwire(jitctl, *command) as wire:
                if wire.run_to(point, chance.randint(1, most)) is not None:
                    wire.run.kill()
                    kills[f"OpenJ9: kills at {point}"] += 1
            assert_free(jvm.pid)
            jvm.run_cpu_seconds(0.02)  # with whatever part of the edits is in
            jitctl(*restore)
        assert_restored(jitctl, jvm)
    tally(kills)
