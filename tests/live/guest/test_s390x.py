# SPDX-License-Identifier: MIT
"""What only the s390x guest runs. Its kernel has no BTF, so it samples without BPF."""

import pytest
from stacks import count, record
from test_check import checks
from test_stacks import APART
from test_stress_kills import kill_often

from harness import Jvm


def test_a_known_split(jdk, jitctl):
    with Jvm(jdk, "Scenes", APART, [1, "split"]) as jvm:
        jvm.run_cpu_seconds(3)
        profile = record(jitctl, jvm, 25, "3ms")
    profile.assert_few_failed(0.01)
    total = count(profile.having("Scenes.split"))
    shares = {
        name: count(profile.having(f"Scenes.{name}")) / total for name in ("sixty", "thirty", "ten")
    }
    print(shares, f"of {total}; {profile.document['failed']} failed")
    assert list(shares.values()) == pytest.approx([0.6, 0.3, 0.1], abs=0.02)


def test_ps_lists_it_and_trace_is_refused_by_name(jdk, jitctl):
    with Jvm(jdk, "Loop", args=[1]) as jvm:
        assert f"{jvm.pid} " in jitctl("ps").stdout
        assert "hardware breakpoints" in jitctl.fails("trace", jvm.pid, "Loop.sum")
        assert "hardware breakpoints" in checks(jitctl, jvm.pid, status=0)["breakpoints"]["summary"]


def test_20_kills(jdk, jitctl, tmp_path):
    totals = kill_often(jdk, jitctl, tmp_path, 20)
    print(totals)
    assert totals["kills"] == 20
