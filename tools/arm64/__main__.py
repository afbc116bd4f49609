# SPDX-License-Identifier: MIT
"""What the goals in tools/make/arm64.mk run."""

import argparse
import sys
from pathlib import Path

from .guest import compile_workloads, run_in_guest
from .image import image
from .kernel import KERNELS, kernel
from .sysroot import sysroot


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m arm64")
    parser.add_argument("action", choices=["sysroot", "image", "run"])
    parser.add_argument("--jdks", type=int, nargs="+", choices=[17, 21, 25], default=[17])
    parser.add_argument("--pages", type=int, choices=KERNELS, default=4)
    parser.add_argument("--build", type=Path, default=Path("build/arm64"))
    parser.add_argument("--command", default="build/jitctl check")
    options = parser.parse_args()
    if options.action == "sysroot":
        sysroot()
        return 0
    guest = kernel(options.pages), image(options.jdks)
    compile_workloads()
    if options.action == "image":
        return 0
    return run_in_guest(*guest, options.build.resolve(), options.command)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RuntimeError, PermissionError) as error:
        sys.exit(f"arm64: {error}")
