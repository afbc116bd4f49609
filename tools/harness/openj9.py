# SPDX-License-Identifier: MIT
"""OpenJ9 with its counters on."""

from typing import Sequence

from .jdk import Jdk
from .jvm import Jvm


def jprofiled(
    jdk: Jdk,
    workload: str,
    args: Sequence[object] = (),
    jit: Sequence[str] = (),
    flags: Sequence[str] = (),
) -> Jvm:
    """Every body counts, and the VM replaces none by itself. `jit` adds to the -Xjit options."""
    # With JProfiling, 0.59 crashes when it compiles this method, whose loop has no end.
    held = ["inhibitRecompilation", "exclude={Workload$Worker.run*}"]
    options = ",".join(["enableJProfiling", *held, *jit])
    flags = ["-Xshareclasses:none", f"-Xjit:{options}", *flags]
    return Jvm(jdk, workload, flags, args, env={"TR_DisableFilterOnJProfiling": "1"})
