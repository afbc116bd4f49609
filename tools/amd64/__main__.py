# SPDX-License-Identifier: MIT
"""What the goals in tools/make/amd64.mk run."""

import argparse
import sys
from pathlib import Path

from guests.machine import Machine, compile_workloads, run_in_guest

from .container import build_image
from .system import RELEASES, run_in_root, system

QEMU = ["qemu-system-x86_64", "-machine", "q35", "-cpu", "Nehalem"]
KERNEL_ARGUMENTS = "console=ttyS0 systemd.wants=command.service systemd.mask=getty.target"
# On a busy host the kernel would take its timer for broken.
KERNEL_ARGUMENTS += " no_timer_check"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m amd64")
    parser.add_argument("action", choices=["system", "container", "chroot", "run"])
    parser.add_argument("--debian", type=int, choices=RELEASES, default=12)
    parser.add_argument("--build", type=Path, default=Path("build/amd64"))
    parser.add_argument("--command", default="uname -a")
    options = parser.parse_args()
    build = options.build.resolve()
    build.mkdir(parents=True, exist_ok=True)
    if options.action == "container":
        build_image(build / "image.tar")
        return 0
    directory = system(options.debian)
    compile_workloads()
    if options.action == "system":
        return 0
    if options.action == "chroot":
        return run_in_root(directory / "root", build, options.command)
    machine = Machine(QEMU, directory, KERNEL_ARGUMENTS, directory / "root.img")
    return run_in_guest(machine, build, options.command)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RuntimeError, PermissionError) as error:
        sys.exit(f"amd64: {error}")
