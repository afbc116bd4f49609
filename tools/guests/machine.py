# SPDX-License-Identifier: MIT
"""Boots a guest, which has no network, and runs one command in it."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from harness import BUILD, ROOT, workload_classes

from .host import run

SOURCES = ["pyproject.toml", "deploy", "docs", "tests", "tools"]
INTERMEDIATE = ["*.o", "*.d", "*.a", "bpf", "deb", "generated", "out", "user", "__pycache__"]
KERNEL_ARGUMENTS = "root=/dev/nvme0n1 rootwait rw quiet panic=-1 mitigations=off nokaslr"


@dataclass(frozen=True)
class Machine:
    """Its system mounts the second disk on /src, and leaves the status of `command` in `status`."""

    qemu: Sequence[str]  # the program, and its options for the board and the CPU
    kernel: Path  # a directory with `vmlinuz`, and `initrd` if it needs one
    kernel_arguments: str
    image: Path
    has_channels: bool = False  # IBM Z's, in place of PCI


def make_disk(directory: Path, disk: Path) -> None:
    """The file is sparse. Its label is the directory's name."""
    options = ["-q", "-t", "ext4", "-O", "^has_journal", "-L", directory.name]
    run("/sbin/mke2fs", *options, "-d", directory, disk, "4G")


def compile_workloads() -> None:
    """javac is slow in the guest, which is left only those that no JDK of the host can compile."""

    def compile_one(source: Path) -> None:
        with suppress(RuntimeError):
            workload_classes(source.stem)

    tests = "".join(path.read_text() for path in (ROOT / "tests/live").rglob("*.py"))
    sources = [path for path in ROOT.glob("tests/workloads/*.java") if f'"{path.stem}"' in tests]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, sources))


def stage(tree: Path, build: Path, command: str) -> None:
    """The source tree as the guest sees it, with `build` as its build/."""
    shutil.copytree(build, tree / "build", ignore=shutil.ignore_patterns(*INTERMEDIATE))
    run("cp", "-a", BUILD / "workloads", tree / "build")
    run("cp", "-a", *SOURCES, tree)
    (tree / "out").mkdir()
    (tree / "command").write_text(command + "\n")


def _devices(machine: Machine) -> list[str]:
    """A console, and two disks."""
    if machine.has_channels:
        options = ["-device", "sclpconsole,chardev=console"]
        disk = "virtio-blk-ccw,drive=disk{0}"
    else:
        options = ["-serial", "chardev:console", "-device", "nvme,serial=guest"]
        disk = "nvme-ns,drive=disk{0},nsid={0}"
    return [*options, "-device", disk.format(1), "-device", disk.format(2)]


def _boot(machine: Machine, disk: Path) -> None:
    kernel, arguments = machine.kernel, f"{KERNEL_ARGUMENTS} {machine.kernel_arguments}"
    qemu = [*machine.qemu, "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none"]
    qemu += ["-smp", "2", "-m", "3G", "-kernel", str(kernel / "vmlinuz"), "-append", arguments]
    qemu += ["-initrd", str(kernel / "initrd")] if (kernel / "initrd").exists() else []
    qemu += ["-chardev", "stdio,id=console,signal=on", *_devices(machine)]
    for number, drive in enumerate([f"{machine.image},snapshot=on", disk], 1):
        qemu += ["-drive", f"file={drive},format=raw,cache=unsafe,if=none,id=disk{number}"]
    qemu += shlex.split(os.environ.get("QEMU_FLAGS", ""))
    subprocess.run(qemu, stdin=subprocess.DEVNULL, check=True)


def run_in_guest(machine: Machine, build: Path, command: str) -> int:
    """Returns the shell command's exit status. What it leaves in out/ comes back to build/out/."""
    with tempfile.TemporaryDirectory(prefix="jitctl-guest-") as directory:
        tree, disk = Path(directory, "tree"), Path(directory, "tree.img")
        stage(tree, build, command)
        make_disk(tree, disk)
        _boot(machine, disk)
        shutil.rmtree(build / "out", ignore_errors=True)
        run("/sbin/debugfs", "-R", "rdump /out .", disk, cwd=build)
        status = run("/sbin/debugfs", "-R", "cat /status", disk)
    if not status:
        print("The guest stopped before the command had ended.", file=sys.stderr)
    return int(status or 1)
