# SPDX-License-Identifier: MIT
"""The findings on single calls, in an OpenJ9. These run only when JITCTL_TEST_JDKS names one."""

import re

import pytest
from diagnosing import by_id, find, line_of, rule_out, watch_until

from harness import Jvm, wait_until

BOTH = {"megamorphic-call", "stale-profile"}
METHODS = {"interface": "Calls.sumSides", "virtual": "Calls.sumCorners", "both": "Calls.sumBoth"}
# With many classes, chance decides whether the JIT inlines one, and which.
NONE_INLINED = "dontInline={Calls$*.sides*|Calls$*.corners*}"


def start(openj9, kind, receivers, *options):
    flags = ["-Xshareclasses:none", "-Xjit:" + ",".join(["verbose={compileEnd}", *options])]
    return Jvm(openj9, "Calls", flags, [kind, receivers])


def settle(jvm):
    """Returns once the JIT has had its last word on the loop."""
    wait_until(lambda: re.search(r"^\+ \((hot|scorching)\) ", jvm.stderr(), re.M), "it is hot")

    def is_quiet():
        before = jvm.stderr()
        jvm.run_cpu_seconds(1)
        return jvm.stderr() == before

    wait_until(is_quiet, "no more is compiled")


def meet_in_silence(jitctl, jvm, receivers):
    """Returns the report, which has neither finding."""
    jvm.ask(f"meet {receivers}")
    report = watch_until(jitctl, jvm, lambda report: report["samples"] > 300, 2)
    assert not by_id(report["findings"]).keys() & BOTH, report["findings"]
    return report


@pytest.mark.parametrize("kind", METHODS)
def test_megamorphic_call(openj9, jitctl, kind):
    with start(openj9, kind, "ABCDEF") as jvm:
        settle(jvm)
        (finding,) = find(jitctl, jvm, "megamorphic-call", seconds=2, least="info")
        meet_in_silence(jitctl, jvm, "EF")
    assert finding["methods"] == [METHODS[kind]]
    assert f"line {line_of(f'// {kind}', 'Calls')}," in finding["evidence"]
    assert len(set(re.findall(r"Calls\$[A-F]\.", finding["evidence"]))) >= 3


@pytest.mark.parametrize("kind", ["interface", "virtual"])
def test_stale_profile(openj9, jitctl, kind):
    with start(openj9, kind, "AAABC", NONE_INLINED) as jvm:
        settle(jvm)
        jvm.ask("meet F")
        (finding,) = find(jitctl, jvm, "stale-profile", seconds=3, least="info")
        rule_out(jitctl, jvm, "megamorphic-call")
        meet_in_silence(jitctl, jvm, "FFFA")  # it still meets what it was compiled for
        assert by_id(meet_in_silence(jitctl, jvm, "G")["ruled_out"]).keys() >= BOTH
    assert finding["methods"] == [METHODS[kind]]
    assert (
        f"line {line_of(f'// {kind}', 'Calls')}, now reaches only Calls$F." in finding["evidence"]
    )


@pytest.mark.parametrize("kind", ["interface", "virtual"])
def test_a_call_that_meets_what_it_was_compiled_for(openj9, jitctl, kind):
    with start(openj9, kind, "F", NONE_INLINED) as jvm:
        settle(jvm)
        assert "megamorphic-call" in by_id(meet_in_silence(jitctl, jvm, "F")["ruled_out"])


@pytest.mark.parametrize("kind", ["interface", "virtual"])
def test_nothing_is_claimed_of_an_inlined_method(openj9, jitctl, kind):
    """Samples cannot tell whether it still runs, so the last two must look alike."""
    with start(openj9, kind, "A") as jvm:
        settle(jvm)
        rule_out(jitctl, jvm, *BOTH)
        for receivers in ("AB", "B"):
            unsure = by_id(meet_in_silence(jitctl, jvm, receivers)["not_examined"])
            assert METHODS[kind] in unsure["stale-profile"]["reason"]
