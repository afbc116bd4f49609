# SPDX-License-Identifier: MIT
"""What jitctl is meant to refuse on each release. The live tests hold it to that."""

NEWEST_PATCHED = 25
REPAIRED = (8, 11, 17, 21, 25)


def denied_checks(release: int) -> set[str]:
    """The ids of `jitctl check`."""
    return {"patching"} if release > NEWEST_PATCHED else set()


def refused(release: int) -> set[str]:
    """The features that a test's `needs` marker may name."""
    return denied_checks(release) | (set() if release in REPAIRED else {"repairs"})
