# SPDX-License-Identifier: MIT
"""`counters` against programs whose counts are known."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import TIER3, Jitctl, Jvm, stripped_jdk
from test_fuzz import ROUNDS, fuzzers  # noqa: F401

SOURCE = (Path(__file__).parents[1] / "workloads/KnownCounts.java").read_text().splitlines()
BRIEFLY = ("-d", "10ms")
NO_INLINING = "-XX:CompileCommand=dontinline,KnownCounts::surprise"


def line(tag):
    return 1 + next(i for i, text in enumerate(SOURCE) if f"[{tag}]" in text)


def read(jitctl, jvm, *patterns, watch=BRIEFLY):
    methods = jitctl.json("counters", jvm.pid, *patterns, *watch)["methods"]
    return {method["method"].removeprefix("KnownCounts."): method for method in methods}


def assert_shares(counts, percentages):
    total = sum(counts.values())
    shares = {key: 100 * count / total for key, count in counts.items()}
    assert shares == pytest.approx(percentages, abs=1)


def types(entries):
    return {entry["class"].removeprefix("KnownCounts$"): entry["count"] for entry in entries}


@pytest.fixture(scope="module")
def known(jdk):
    """KnownCounts in tier 3, paused, and its profile."""
    with Jitctl() as jitctl, Jvm(jdk, "KnownCounts", [TIER3, "-Xbatch"]) as jvm:
        jvm.run_operations(5000)
        jvm.ask("pause")
        yield jvm, read(jitctl, jvm, "KnownCounts.*")


def test_totals_are_the_known_counts(known):
    jvm, methods = known
    rounds = jvm.progress().operations
    assert methods["round"]["invocations"] == pytest.approx(rounds, rel=0.001)
    assert methods["round"]["loops"] == pytest.approx(100 * rounds, rel=0.001)
    for name in ("branch", "dense", "sparse", "two", "three", "cast"):
        assert methods[name]["invocations"] == pytest.approx(100 * rounds, rel=0.001)
        assert (methods[name]["tier"], methods[name]["frozen"]) == (3, None)
        assert methods[name]["invocations_per_second"] == 0
    assert methods["neverCalled"]["invocations"] == 0


def test_branch_shares_and_lines(known):
    (branch,) = known[1]["branch"]["branches"]
    assert branch["line"] == line("branch")
    by_line = {branch[f"{side}_line"]: branch[side] for side in ("taken", "not_taken")}
    assert_shares(by_line, {line("rare"): 30, line("common"): 70})


def assert_switches(methods):
    (dense,), (sparse,) = methods["dense"]["switches"], methods["sparse"]["switches"]
    assert (dense["line"], dense["cases"][0]["line"]) == (line("dense"), line("first case"))
    for switch, shares in [
        (dense, {-1: 10, 0: 10, 1: 10, 2: 10, None: 60}),
        (sparse, {-70000: 0, 0: 50, 3000: 25, None: 25}),
    ]:
        assert_shares({case["key"]: case["count"] for case in switch["cases"]}, shares)


def test_switch_shares(known, jitctl):
    jvm, methods = known
    assert methods["dense"]["switches"][0]["interpreter_only"] == (jvm.jdk.version < 11)
    if jvm.jdk.version >= 11:
        assert_switches(methods)
        return
    # Before JDK 11, compiled code counts no cases, so the methods have to stay interpreted.
    flags = ["-XX:-TieredCompilation", "-XX:InterpreterProfilePercentage=0"]
    with Jvm(jvm.jdk, "KnownCounts", [*flags, "-XX:CompileThreshold=100000000"]) as interpreted:
        interpreted.run_operations(1000)
        assert_switches(read(jitctl, interpreted, "KnownCounts.*"))


def test_receiver_shares(known):
    (two,), (three,) = known[1]["two"]["calls"], known[1]["three"]["calls"]
    assert (two["line"], two["callee"], two["other"]) == (line("two"), "sides", 0)
    assert_shares(types(two["receivers"]), {"Triangle": 75, "Square": 25})

    # The VM keeps whichever two types it meets first.
    shares = {"Triangle": 50, "Square": 30, "Pentagon": 20}
    kept = types(three["receivers"])
    (left_out,) = set(shares) - set(kept)
    assert_shares({**kept, left_out: three["other"]}, shares)


def test_direct_calls_are_named(known):
    called = [call["callee"] for call in known[1]["round"]["direct_calls"]]
    assert called == ["branch", "dense", "sparse", "two", "three", "cast"]


def test_torn_profiles_are_refused_or_well_formed(known, fuzzers):  # noqa: F811
    jvm = known[0]
    command = [fuzzers / "inspect", str(jvm.pid), str(jvm.jdk.version), ROUNDS]
    reached = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert all(reached.values()), reached


def test_type_check_shares(known):
    (cast,) = known[1]["cast"]["type_checks"]
    assert (cast["kind"], cast["line"], cast["failed"]) == ("cast", line("cast"), 0)
    assert_shares(types(cast["types"]), {"Triangle": 75, "Square": 25})


def test_array_stores_and_comparisons_of_references(known, jitctl):
    """JDK 28 has other records for these, and one for each load from an array."""
    known[0].ask("references 1 200000")
    method = read(jitctl, known[0], "KnownCounts.references")["references"]
    (store,), (branch,) = method["type_checks"], method["branches"]
    assert (store["kind"], store["line"]) == ("array store", line("store"))
    assert_shares(types(store["types"]), {"Triangle": 75, "Square": 25})
    assert branch["line"] == line("same")
    by_line = {branch[f"{side}_line"]: branch[side] for side in ("taken", "not_taken")}
    assert_shares(by_line, {line("is same"): 20, line("is other"): 80})


def test_text_gives_shares_by_line(known, jitctl):
    text = jitctl("counters", known[0].pid, "KnownCounts::branch", *BRIEFLY).stdout
    rows = [row.split() for row in text.splitlines()]
    taken = next(row for row in rows if row[0] == str(line("branch")))
    assert "70.0%" in taken and taken[-1] == str(line("common"))


@pytest.mark.parametrize("sweep", ["bpf", "syscall"])
def test_rates_match_the_workload(any_jdk, jitctl, sweep):
    """All of the work falls within the watch, so the rate times its length is the work done."""
    with Jvm(any_jdk, "KnownCounts", [TIER3, "-Xbatch"]) as jvm:
        jvm.run_operations(1000)
        jvm.ask("pause")
        before = jvm.progress().operations
        arguments = ("--json", "-d", "1h", jvm.pid, "KnownCounts.branch")
        run = jitctl.start("counters", *arguments, env={"JITCTL_SWEEP": sweep, "JITCTL_DEBUG": "1"})
        run.wait_for("watching")
        jvm.ask("resume")
        jvm.run_operations(20000)
        jvm.ask("pause")
        calls = 100 * (jvm.progress().operations - before)
        result = run.stop().json()
    (method,), seconds = result["methods"], result["duration_seconds"]
    assert method["invocations_per_second"] * seconds == pytest.approx(calls, rel=0.001)
    assert method["branches"][0]["taken_per_second"] * seconds == pytest.approx(0.7 * calls, 0.001)


def test_interpreted_optimised_and_trapped(jdk, jitctl):
    with Jvm(jdk, "KnownCounts", ["-Xbatch", "-XX:CompileCommand=quiet", NO_INLINING]) as jvm:
        jvm.ask("pause")
        jvm.ask("seldom 1 7")
        jvm.ask("surprise 1 100000")
        methods = read(jitctl, jvm, "KnownCounts.s*")
        assert (methods["seldom"]["tier"], methods["seldom"]["invocations"]) == (0, 7)
        assert (methods["surprise"]["tier"], methods["surprise"]["frozen"]) == (4, "optimised")
        assert methods["surprise"]["traps"] == []
        assert "Frozen" in jitctl("counters", jvm.pid, "KnownCounts.surprise", *BRIEFLY).stdout

        jvm.ask("surprise -1 1")
        trapped = read(jitctl, jvm, "KnownCounts.surprise")["surprise"]
        assert trapped["traps"] == [{"reason": "unstable_if", "count": 1, "saturated": False}]
        (place,) = trapped["trap_places"]
        assert (place["line"], place["reason"]) == (line("surprise"), "unstable_if")
        assert (trapped["decompiles"], trapped["frozen"]) == (1, None)


def test_a_patched_method_is_said_to_be_frozen(any_jdk, jitctl):
    with Jvm(any_jdk, "KnownCounts", [TIER3, "-Xbatch"]) as jvm:
        jvm.run_operations(1000)
        jitctl("patch", jvm.pid, "KnownCounts.dense")
        methods = read(jitctl, jvm, "KnownCounts.dense", "KnownCounts.sparse", watch=("-d", "0.3"))
        assert (methods["dense"]["frozen"], methods["sparse"]["frozen"]) == ("patched", None)
        assert methods["dense"]["invocations_per_second"] == 0
        assert methods["sparse"]["invocations_per_second"] > 0
        jitctl("restore", jvm.pid)
        assert read(jitctl, jvm, "KnownCounts.dense")["dense"]["frozen"] is None


def test_a_vm_that_counts_nothing_says_so(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle", ["-Xint"]) as jvm:
        assert "-Xint" in jitctl("counters", jvm.pid, *BRIEFLY).stderr
        assert read(jitctl, jvm) == {}


def test_hostile_names_stay_text(any_jdk, jitctl):
    with Jvm(any_jdk, "Hostile", ["-Xverify:none"], [0]) as jvm:
        jvm.run_operations(10)
        for arguments in (["-n", "0"], ["*onerror*"], ["*onerror*", "--json"]):
            text = jitctl("counters", jvm.pid, *arguments, *BRIEFLY).stdout
            assert "onerror" in text and "\\u001b[31m" in text.lower()
            assert not re.search("[\x1b\x9b]", text)


def tiers_of(jvm):
    """The tiers of each method's bodies that are in use."""
    tiers = {}
    for body in jvm.codelist():
        if body.state == 0 and body.tier > 0:
            # jcmd adds /ADDRESS to a hidden class's name. The VM's own has +ADDRESS, or nothing.
            name = re.sub(r"/(0x\w+)", r"+\1" if jvm.jdk.version >= 15 else "", body.name)
            tiers.setdefault((name, body.signature), set()).add(body.tier)
    return tiers


def test_a_real_application(jdk, jitctl):
    """Every profile is understood, and the tiers are those that the VM lists."""
    with Jvm(jdk, "Rhino", ["-XX:Tier4InvocationThreshold=1000"], [1]) as jvm:
        jvm.run_cpu_seconds(0.5)
        jvm.ask("pause")
        before = tiers_of(jvm) if jdk.version > 9 else {}
        methods = jitctl.json("counters", jvm.pid, "*", *BRIEFLY)["methods"]
        after = tiers_of(jvm) if jdk.version > 9 else {}

    assert [method["method"] for method in methods if method["profile"] == "unknown"] == []
    assert sum(method["profile"] == "read" for method in methods) > 300
    if jdk.version > 9:
        ours = {}
        for method in methods:
            key = (method["method"], method["signature"])
            ours.setdefault(key, set()).update({method["tier"], method["osr_tier"]} - {0, None})
        steady = {key: tiers for key, tiers in before.items() if after.get(key) == tiers}
        assert len(steady) > 300
        assert {key: ours.get(key) for key in steady} == steady
        assert {key for key, tiers in ours.items() if tiers} <= before.keys() | after.keys()


def test_a_stripped_vm_with_wide_profiles(any_jdk, jitctl, tmp_path):
    flags = [TIER3, "-Xbatch", "-XX:TypeProfileWidth=4", "-XX:TypeProfileLevel=222"]
    with Jvm(stripped_jdk(any_jdk, tmp_path), "KnownCounts", flags) as jvm:
        jvm.run_operations(5000)
        (three,) = read(jitctl, jvm, "KnownCounts.three")["three"]["calls"]
        assert_shares(types(three["receivers"]), {"Triangle": 50, "Square": 30, "Pentagon": 20})


def test_the_overview_puts_the_busiest_first(any_jdk, jitctl):
    with Jvm(any_jdk, "KnownCounts", [TIER3, "-Xbatch"]) as jvm:
        jvm.run_operations(5000)
        # The lead is 1%, and work done while a sweep is under way would count for only some.
        jvm.ask("pause")
        run = jitctl.start("counters", jvm.pid, "-n", "3", "-d", "1h", env={"JITCTL_DEBUG": "1"})
        run.wait_for("watching")
        jvm.ask("resume")
        jvm.run_operations(5000)
        jvm.ask("pause")
        rows = run.stop().stdout.splitlines()
        assert rows[0].split()[0] == "CALLS" and rows[4] == ""
        assert rows[1].endswith("KnownCounts.round")  # 1 call and 100 iterations a round

        assert "KnownCounts.branch" in jitctl.fails("counters", jvm.pid, "KnownCounts.brnach")
        assert "--limit" in jitctl.fails("counters", jvm.pid, "-n", "few", status=2)
        assert "--duration" in jitctl.fails("counters", jvm.pid, "-d", "0", status=2)

        run = jitctl.start("counters", jvm.pid, "--json", "-d", "1h", env={"JITCTL_DEBUG": "1"})
        run.wait_for("watching")
        jvm.kill()
        result = run.wait()
        assert "exited" in result.stderr and json.loads(result.stdout)["methods"]
