# SPDX-License-Identifier: MIT
"""What the goals in tools/make/cross.mk, arm64.mk and s390x.mk run."""

import argparse
import sys
from pathlib import Path

from guests.machine import Machine, compile_workloads, run_in_guest

from .image import image
from .kernel import KERNELS, kernel
from .sysroot import sysroot

# QEMU's own algorithm for pointer authentication is many times quicker than the architecture's.
CPU = "max,pauth-impdef=on,sve=off,sme=off"
QEMU = {
    "arm64": ["qemu-system-aarch64", "-machine", "virt,gic-version=3", "-cpu", CPU],
    "s390x": ["qemu-system-s390x", "-machine", "s390-ccw-virtio", "-cpu", "max"],
}
KERNEL_ARGUMENTS = "devtmpfs.mount=1 init=/init kpti=0"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m cross")
    parser.add_argument("arch", choices=QEMU)
    parser.add_argument("action", choices=["sysroot", "image", "run"])
    parser.add_argument("--jdks", type=int, nargs="+", choices=[17, 21, 25], default=[17])
    parser.add_argument("--pages", type=int, choices={pages for _, pages in KERNELS}, default=4)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--command", default="build/jitctl check")
    options = parser.parse_args()
    if options.action == "sysroot":
        sysroot(options.arch)
        return 0
    arch = options.arch
    parts = (QEMU[arch], kernel(arch, options.pages), KERNEL_ARGUMENTS, image(arch, options.jdks))
    machine = Machine(*parts, has_channels=arch == "s390x")
    compile_workloads()
    if options.action == "image":
        return 0
    return run_in_guest(machine, options.build.resolve(), options.command)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RuntimeError, PermissionError) as error:
        sys.exit(f"cross: {error}")
