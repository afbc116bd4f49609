# SPDX-License-Identifier: MIT
"""A release that the stress tests have not seen is read, and never written to."""

from stress import Witnessed, in_short_runs_on
from tables import Tables

from releases.support import NEWEST_PATCHED

REFUSAL = f"writes only to JDK 8 to {NEWEST_PATCHED}"


def assert_only_read(jitctl, jvm):
    assert "Loop.sum" in jitctl("record", jvm.pid, "-d", "1", "-i", "2ms").stdout
    for command, *options in (["patch", "--all", "--force"], ["promote", "Loop.sum"], ["restore"]):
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
