# SPDX-License-Identifier: MIT
"""`trace` in the arm64 guest, which is too slow for any bound on the error of a time."""

import pytest
from tracing import (
    C1,
    STEADY,
    finish,
    pair,
    run_calls,
    slow_calls,
    start_trace,
    unreported,
    warm,
)

from harness import Jvm


@pytest.mark.parametrize("flags", [C1, STEADY], ids=["c1", "c2"])
def test_it_times_each_call(jdk, flags, jitctl):
    with Jvm(jdk, "Traced", flags) as jvm:
        warm(jvm, "recurse", 8000)
        trace = start_trace(jitctl, jvm, "recurse")
        log = run_calls(jvm, "recurse", count=30)
        reports, summary = finish(trace)
    assert len(slow_calls(log)) >= 10 and unreported(reports, log) == []
    assert (summary["timed"], summary["untimed"]) == (len(log), 0)
    for report, call in pair(reports, log):
        assert report["threw"] == call.threw
        assert (report["stack"][0], report["stack"][-1]) == (
            "java.lang.Thread.run",
            "Traced.recurse",
        )


def test_a_method_that_inlines_a_lock(jdk, jitctl):
    with Jvm(jdk, "Traced", STEADY) as jvm:
        warm(jvm, "locked", 8000)
        trace = start_trace(jitctl, jvm, "locked", wait="at tier 4")
        log = run_calls(jvm, "locked", count=30)
        reports, summary = finish(trace)
    assert len(slow_calls(log)) >= 10 and unreported(reports, log) == []
    assert (summary["timed"], summary["untimed"]) == (len(log), 0)
