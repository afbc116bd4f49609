# SPDX-License-Identifier: MIT
"""A release that the stress tests have not seen is read, and never written to."""

from stress import Witnessed, in_short_runs_on
from tables import Tables

from harness import TIER3, Jvm
from releases.support import NEWEST_PATCHED

REFUSAL = f"writes only to JDK 8 to {NEWEST_PATCHED}"


def assert_only_read(jitctl, jvm):
    assert "Loop.sum" in jitctl("record", jvm.pid, "-d", "1", "-i", "2ms").stdout
    for command, *options in (["patch", "--all", "--force"], ["promote", "Loop.sum"]):
        assert REFUSAL in jitctl.fails(command, jvm.pid, *options)
    for command in (["tune"], ["fix"], ["record", "--exact"]):
        assert f"JVM {jvm.pid} " in jitctl.fails(*command, jvm.pid)
    jvm.assert_untouched()
    assert not list(jitctl.state_dir.glob("*.journal"))


@in_short_runs_on(25)
def test_a_newer_release_is_only_read(jdk, jitctl, tmp_path):
    """An older one poses as the first that is too new, so only its number stands in the way."""
    with Witnessed(jdk, tmp_path) as jvm:
        if jdk.version <= NEWEST_PATCHED:
            jitctl("patch", jvm.pid, "--all", "--dry-run")
            Tables(jvm.pid).overwrite_release(f"{NEWEST_PATCHED + 1}.0")
        assert_only_read(jitctl, jvm)


def test_a_journal_is_restored_on_a_newer_release(any_jdk, jitctl):
    """An earlier jitctl wrote to any release whose tables it could read."""
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        jvm.run_operations(5000)
        sites = jitctl.json("patch", jvm.pid, "Loop.sum", "--max-pause", "1s")["sites"]
        Tables(jvm.pid).overwrite_release(f"{NEWEST_PATCHED + 1}.0")
        assert REFUSAL in jitctl.fails("patch", jvm.pid, "Loop.sum")
        assert jitctl.json("restore", jvm.pid)["sites"] == sites > 0
