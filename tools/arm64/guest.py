# SPDX-License-Identifier: MIT
"""Boots the guest, which has no network, and runs one command in it."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from harness import BUILD, ROOT, workload_classes

from .debian import run
from .image import make_disk

SOURCES = ["pyproject.toml", "deploy", "docs", "tests", "tools"]
INTERMEDIATE = ["*.o", "*.d", "*.a", "bpf", "deb", "generated", "out", "user", "__pycache__"]
# QEMU's own algorithm for pointer authentication is many times quicker than the architecture's.
CPU = "max,pauth-impdef=on,sve=off,sme=off"
KERNEL_ARGUMENTS = "root=/dev/nvme0n1 rootwait rw devtmpfs.mount=1 init=/init quiet panic=-1"
KERNEL_ARGUMENTS += " mitigations=off kpti=0 nokaslr"


def compile_workloads() -> None:
    """javac is slow in the guest, which is left only those that no JDK of the host can compile."""

    def compile_one(source: Path) -> None:
        with suppress(RuntimeError):
            workload_classes(source.stem)

    tests = "".join(path.read_text() for path in (ROOT / "tests/live").rglob("*.py"))
    sources = [path for path in ROOT.glob("tests/workloads/*.java") if f'"{path.stem}"' in tests]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, sources))


def _stage(tree: Path, build: Path, command: str) -> None:
    """The source tree as the guest sees it, with the arm64 build as its build/."""
    shutil.copytree(build, tree / "build", ignore=shutil.ignore_patterns(*INTERMEDIATE))
    run("cp", "-a", BUILD / "workloads", tree / "build")
    run("cp", "-a", *SOURCES, tree)
    (tree / "out").mkdir()
    (tree / "command").write_text(command + "\n")


def _boot(kernel: Path, image: Path, disk: Path) -> None:
    qemu = ["qemu-system-aarch64", "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none"]
    qemu += ["-machine", "virt,gic-version=3", "-cpu", CPU, "-smp", "2", "-m", "3G"]
    qemu += ["-kernel", str(kernel / "vmlinuz"), "-append", KERNEL_ARGUMENTS]
    qemu += ["-initrd", str(kernel / "initrd")] if (kernel / "initrd").exists() else []
    qemu += ["-chardev", "stdio,id=console,signal=on", "-serial", "chardev:console"]
    qemu += ["-device", "nvme,serial=guest"]
    for number, drive in enumerate([f"{image},snapshot=on", disk], 1):
        qemu += ["-drive", f"file={drive},format=raw,cache=unsafe,if=none,id=disk{number}"]
        qemu += ["-device", f"nvme-ns,drive=disk{number},nsid={number}"]
    qemu += shlex.split(os.environ.get("QEMU_FLAGS", ""))
    subprocess.run(qemu, stdin=subprocess.DEVNULL, check=True)


def run_in_guest(kernel: Path, image: Path, build: Path, command: str) -> int:
    """Returns the shell command's exit status. What it leaves in out/ comes back to build/out/."""
    with tempfile.TemporaryDirectory(prefix="jitctl-guest-") as directory:
        tree, disk = Path(directory, "tree"), Path(directory, "tree.img")
        _stage(tree, build, command)
        make_disk(tree, disk)
        _boot(kernel, image, disk)
        shutil.rmtree(build / "out", ignore_errors=True)
        run("/sbin/debugfs", "-R", "rdump /out .", disk, cwd=build)
        status = run("/sbin/debugfs", "-R", "cat /status", disk)
    if not status:
        print("The guest stopped before the command had ended.", file=sys.stderr)
    return int(status or 1)
