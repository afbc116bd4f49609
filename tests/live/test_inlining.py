# SPDX-License-Identifier: MIT
"""Which inlined methods `record` names, judged by programs whose truth is known and by the VM."""

import pytest
from stacks import count, record, record_until

from harness import Jvm
from harness.touched import TIERS, VAGUE, VERSIONS, Verdict, judge, touched_methods

NOTES = TIERS["4, DebugNonSafepoints"]
LOOPS = {"Inlining.sixty": 0.6, "Inlining.thirty": 0.3, "Inlining.ten": 0.1}


def start(jdk, case, flags=()):
    """The case's method has a body of its own, with all that it calls inlined."""
    commands = ["quiet", f"dontinline,Inlining::{case}"]
    flags = [*flags, "-Xbatch", "-Xmn8m", *(f"-XX:CompileCommand={text}" for text in commands)]
    return Jvm(jdk, "Inlining", flags, [case])


def in_tier(jitctl, jvm, case, tier="4"):
    """The case's stacks, once they are all of that tier."""

    def is_there(profile):
        stacks = profile.having(f"Inlining.{case}")
        frames = [s.frames[s.names.index(f"Inlining.{case}")] for s in stacks]
        return count(stacks) > 500 and all(frame["tier"] == int(tier) for frame in frames)

    jvm.run_operations(3000)
    profile = record_until(jitctl, jvm, is_there, f"it runs in tier {tier}", cpu_seconds=0.3)
    return profile.having(f"Inlining.{case}")


def share(stacks, leaf):
    return count(stack for stack in stacks if stack.user()[-1] == leaf) / count(stacks)


@pytest.mark.parametrize("flags", [[], NOTES], ids=["plain", "notes"])
def test_a_branch_that_is_no_longer_taken_is_not_named(jdk, jitctl, flags):
    with start(jdk, "cold", flags) as jvm:
        in_tier(jitctl, jvm, "cold")
        jvm.ask("roomy")
        jvm.run_operations(2)
        stacks = in_tier(jitctl, jvm, "cold")
    names = {name.rsplit(".", 1)[1] for stack in stacks for name in stack.java_names}
    assert "spell" in names and not names & {"newCapacity", "expandCapacity", "copyOf"}


def test_inlined_loops_without_polls_are_not_their_callers_time(jdk, jitctl):
    with start(jdk, "loops", ["-XX:+UseSerialGC"]) as jvm:
        stacks = in_tier(jitctl, jvm, "loops")
    assert share(stacks, "Inlining.loops") < 0.02
    assert all(share(stacks, name) < truth + 0.06 for name, truth in LOOPS.items())
    assert sum(share(stacks, name) for name in [*LOOPS, f"{VAGUE}Inlining.loops"]) > 0.98


@pytest.mark.jdks(min=11)
@pytest.mark.parametrize(
    "flags", [["-XX:+UseG1GC"], ["-XX:+UseSerialGC", *NOTES]], ids=["polls", "notes"]
)
def test_inlined_loops_are_told_apart_where_the_records_can(jdk, jitctl, flags):
    with start(jdk, "loops", flags) as jvm:
        stacks = in_tier(jitctl, jvm, "loops")
    for name, truth in LOOPS.items():
        assert share(stacks, name) == pytest.approx(truth, abs=0.08)


def test_the_only_record_in_a_loop_does_not_get_all_its_time(jdk, jitctl):
    with start(jdk, "turns") as jvm:
        stacks = in_tier(jitctl, jvm, "turns")
    assert share(stacks, f"{VAGUE}Inlining.turns") > 0.6


@pytest.mark.parametrize(
    ("case", "flags", "slow"),
    [("misses", NOTES, "follow"), ("fences", NOTES, "fence"), ("misses", [], "follow")],
    ids=["load", "barrier", "load without notes"],
)
def test_a_methods_last_instruction_is_not_the_next_methods_time(jdk, jitctl, case, flags, slow):
    with start(jdk, case, flags) as jvm:
        stacks = in_tier(jitctl, jvm, case)
    assert share(stacks, f"Inlining.{slow}") > 0.7


def test_a_slow_instruction_before_a_join_is_marked(jdk, jitctl):
    with start(jdk, "joins", NOTES) as jvm:
        stacks = in_tier(jitctl, jvm, "joins")
    assert share(stacks, f"{VAGUE}Inlining.joins") + share(stacks, "Inlining.fence") > 0.6


@pytest.mark.parametrize("tier", ["1", "3", "4"])
def test_a_method_that_calls_nothing_is_not_marked(any_jdk, jitctl, tier):
    with start(any_jdk, "own", TIERS[tier]) as jvm:
        stacks = in_tier(jitctl, jvm, "own", tier)
    assert not [stack for stack in stacks if f"{VAGUE}Inlining.own" in stack.names]


@pytest.mark.parametrize("tier", ["1", "4"])
def test_intrinsics_that_push_within_a_frame(jdk, jitctl, tier):
    with start(jdk, "pushes", TIERS[tier]) as jvm:
        stacks = in_tier(jitctl, jvm, "pushes", tier)
        record(jitctl, jvm, 0.2).assert_few_failed(0.001)
    assert all(stack.names[0] == "Workload$Worker.run" for stack in stacks)


@pytest.mark.jdks(only=VERSIONS)
def test_no_frame_names_a_method_that_never_ran(jdk, jitctl):
    """`make bench ONLY=stacks` has the long form."""
    touched = touched_methods(jdk, "H2")
    for tier, most_marked in {"1": 0.4, "3": 0.45, "4": 0.6}.items():
        verdict = Verdict()
        # The optimiser inlines differently in each JVM, and the share that is marked follows that.
        for _ in range(3 if tier == "4" else 1):
            with Jvm(jdk, "H2", TIERS[tier], [1]) as jvm:
                jvm.run_cpu_seconds(2 if tier == "4" else 0.5)
                profile = record(jitctl, jvm, 1, "100us")
            profile.assert_few_failed(0.001)
            judge(profile.document, touched, verdict)
        assert not verdict.never_ran
        assert verdict.inlined > 0.02 * verdict.samples > 0
        assert verdict.vague < most_marked * verdict.samples
