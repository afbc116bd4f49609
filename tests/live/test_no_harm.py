# SPDX-License-Identifier: MIT
"""What jitctl changes leaves nothing behind: no misled optimiser, and no edit that it forgot."""

import re

import pytest

from harness import TIER3, Jvm

pytestmark = pytest.mark.needs("patching")

INLINING = ["-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintInlining"]
EAGER = ["--min-overhead", 0, "--age-cutoff", 0, "--batch", 1, "-d", 1.5, "--keep"]
FREEZERS = {
    "all": ["patch", "--all", "--force"],
    "named": ["patch", "LateHeat.price"],
    "tune": ["tune", *EAGER],
}
PROFILES = {"thin": "early 700 true", "another-path": "early 3500 false"}


def verdicts(jvm):
    """What C2 said of the call to `discount`. C1 has other words."""
    said = re.findall(
        r"LateHeat::discount \(\d+ bytes\) +(?:failed to inline: )?(.*)", jvm.stderr()
    )
    return {words.strip() for words in said if "callee is too large" not in words} - {""}


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("freezer", FREEZERS)
@pytest.mark.jdks(only=[8, 17, 25])
def test_the_optimiser_inlines_as_in_an_untouched_twin(jdk, jitctl, freezer, profile):
    command, *options = FREEZERS[freezer]
    with Jvm(jdk, "LateHeat", INLINING) as jvm, Jvm(jdk, "LateHeat", INLINING) as twin:
        for each in (jvm, twin):
            each.ask(PROFILES[profile])
        jitctl(command, jvm.pid, *options)
        for each in (jvm, twin):
            each.ask("hot 100000")
        jitctl("restore", jvm.pid)
        for each in (jvm, twin):
            each.ask("hot 100000")
        assert "inline (hot)" in verdicts(twin)
        assert verdicts(jvm) == verdicts(twin)


@pytest.mark.parametrize("bulk", [True, False])
@pytest.mark.jdks(min=17)
def test_old_counts_may_not_drown_a_later_change(jdk, jitctl, bulk):
    """The VM is never told of the counts, as if its optimiser had no room."""
    untold = [f"-XX:Tier3{name}NotifyFreqLog=30" for name in ("Invoke", "Backedge")]
    with Jvm(jdk, "LateHeat", ["-Xbatch", *untold]) as jvm:
        jvm.ask(f"early 50000 {bulk}")
        patched = jitctl.json("patch", jvm.pid, "LateHeat.price")["bodies"]
        assert patched == (bulk or jdk.version < 18)


def test_no_request_cuts_short_the_profiling_after_a_deoptimisation(any_jdk, jitctl):
    with Jvm(any_jdk, "LateHeat", ["-Xbatch"]) as jvm:
        jvm.ask("early 8000 false")
        jvm.ask("early 1500 true")
        assert "anew" in jitctl.fails("promote", jvm.pid, "LateHeat.price")


def test_a_profile_that_is_left_on_is_counted(any_jdk, jitctl):
    with Jvm(any_jdk, "LateHeat", ["-Xbatch"]) as jvm:
        jvm.ask(PROFILES["thin"])
        result = jitctl.json("patch", jvm.pid, "LateHeat.price")
        assert (result["sites"], result["immature_bodies"], result["stops"]) == (0, 1, 0)
        (body,) = [
            b for b in jitctl.json("status", jvm.pid)["bodies"] if b["method"] == "LateHeat.price"
        ]
        assert body["sites"] >= 3 and body["patched_sites"] == 0
        assert "still needs" in jitctl("patch", jvm.pid, "LateHeat.price").stdout


def test_a_working_optimiser_is_not_patched_by_accident(any_jdk, jitctl):
    with Jvm(any_jdk, "Lukewarm", ["-Xbatch"]) as jvm:
        jvm.ask("calls 2000")
        for methods in ("--all", "Lukewarm.*"):
            assert "--force" in jitctl.fails("patch", jvm.pid, methods)
        assert "--kind" in jitctl.fails("patch", jvm.pid, "--all", "--force", "--kind", "values")
        assert jitctl.json("status", jvm.pid)["patched_sites"] == 0
        assert jitctl.json("patch", jvm.pid, "Lukewarm.*", "--force")["methods"] == 2


def test_no_request_from_a_profile_that_the_optimiser_would_ignore(any_jdk, jitctl):
    with Jvm(any_jdk, "LateHeat", ["-Xbatch", "-XX:ProfileMaturityPercentage=80"]) as jvm:
        jvm.ask("early 2000 true")
        assert "too thin" in jitctl.fails("promote", jvm.pid, "LateHeat.price")


@pytest.mark.alone
def test_an_undo_takes_the_stop_that_it_needs(any_jdk, jitctl):
    with Jvm(any_jdk, "Crowd", [TIER3, "-Xmx256m"], [1, 8000]) as jvm:
        jvm.ask("pause")
        for undo in (["restore"], ["tune", "-d", "1ms"]):
            assert jitctl.json("patch", jvm.pid, "java.lang.String*", "--max-pause", "10s")["sites"]
            assert "would take" in jitctl.fails("restore", jvm.pid, "--max-pause", "20ms")
            jitctl(undo[0], jvm.pid, *undo[1:])
            assert jitctl.json("status", jvm.pid)["patched_sites"] == 0


def test_without_a_system_log_the_audit_line_is_not_lost(any_jdk, jitctl):
    no_log = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /dev && exec "$0" "$@"']
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        jvm.run_operations(5000)
        result = jitctl("patch", jvm.pid, "Loop.sum", "--json", prefix=no_log)
    line = rf"jitctl: audit: uid=0 .*pid={jvm.pid} main=Loop action=off methods=\d+ sites=(\d+): "
    assert int(re.match(line + "Loop.sum", result.stderr)[1]) == result.json()["sites"]
