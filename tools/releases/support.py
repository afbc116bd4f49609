# SPDX-License-Identifier: MIT
"""What jitctl is meant to refuse on each release. The live tests hold it to that."""

from .install import OF_SID

NEWEST_PATCHED = 25
REPAIRED = (8, 11, 17, 21, 25)


def denied_checks(release: int) -> set[str]:
    """The ids of `jitctl check`."""
    return {"patching"} if release > NEWEST_PATCHED else set()


def lacking(release: int) -> set[str]:
    """Of the features that a test's `needs` marker may name."""
    has = {
        "repairs": release in REPAIRED,
        "jfr": release not in (9, 10),
        "host-libc": release not in OF_SID,  # which a program that embeds the JVM would bring
    }
    return denied_checks(release) | {feature for feature in has if not has[feature]}
