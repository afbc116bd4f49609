# SPDX-License-Identifier: MIT
"""
Unpacks Debian's packages for any architecture into directories. apt works on a state of its own, so
the host's packages and architectures stay as they are, and no package's scripts run.
"""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

from guests.apt import Apt
from guests.host import MIRROR, listed, locked, run

CONNECTIONS = 4
# Debian 12 has no such packages there.
LACKING = {"s390x": ("libzydis-dev", "libzydis4.0")}


def cache(arch: str) -> Path:
    return Path(os.environ.get(f"{arch.upper()}_CACHE", f"/var/cache/jitctl/{arch}"))


def wanted(purpose: str, arch: str) -> list[str]:
    return [name for name in listed(purpose) if name not in LACKING.get(arch, ())]


class Suite(Apt):
    """One release of Debian for one architecture."""

    def __init__(self, name: str, arch: str) -> None:
        super().__init__(cache(arch) / "apt" / name, arch, [("deb", MIRROR, name)])

    def closure(self, names: Sequence[str], keep: str) -> list[str]:
        """The packages, and those that they depend on whose names match `keep`."""
        found = re.findall(r"^Inst (\S+)", self.get("--simulate", "install", *names), re.M)
        return [name for name in found if name in names or re.fullmatch(keep, name)]

    def download(self, names: Sequence[str]) -> list[Path]:
        """apt checks each file against the signed index, and keeps those that it already has."""
        shares = [names[first::CONNECTIONS] for first in range(min(CONNECTIONS, len(names)))]
        archives = self.state / "archives"
        with locked(self.state), ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(lambda share: self.get("download", *share), shares))
        return [max(archives.glob(f"{name}_*.deb"), key=os.path.getctime) for name in names]


def _architecture(package: Path) -> str:
    return package.stem.rpartition("_")[2]


def _unpack_one(package: Path, root: Path, prefix: str, skipped: Sequence[str]) -> str:
    """Returns the package's paragraph for dpkg's status file."""
    tar = ["tar", "-xv", "--keep-directory-symlink", "--no-same-owner", "-C", str(root)]
    tar += [f"--exclude={pattern}" for pattern in skipped]
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as data:
        files = subprocess.run(tar, stdin=data.stdout, stdout=subprocess.PIPE, check=True).stdout
    if data.returncode != 0:
        raise RuntimeError(f"{package} is damaged: delete it")

    info = root / "var/lib/dpkg/info"
    name = package.name.split("_")[0]
    control = info / f"{name}.control"
    run("dpkg-deb", "--control", package, control)
    paragraph = (control / "control").read_text().rstrip("\n")
    if re.search(r"^Multi-Arch: same", paragraph, re.M):
        name += ":" + _architecture(package)
    for kind in ("shlibs", "symbols"):
        if (control / kind).exists():
            (control / kind).rename(info / f"{name}.{kind}")
    shutil.rmtree(control)
    paths = [line[1:].rstrip("/") for line in files.decode().splitlines()]
    (info / f"{name}.list").write_text("".join(f"{prefix}{path}\n" for path in paths if path))
    return f"{paragraph}\nStatus: install ok installed\n\n"


def unpack(packages: Sequence[Path], root: Path, prefix: str, skipped: Sequence[str]) -> None:
    """
    Leaves out the files that match `skipped`, and records the packages as installed in the dpkg
    database under `root`, with `prefix` before their paths.
    """
    for name in ("bin", "lib", "sbin"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    database = root / "var/lib/dpkg"
    (database / "info").mkdir(parents=True)
    (database / "info/format").write_text("1\n")
    (database / "arch").write_text(max({*map(_architecture, packages)} - {"all"}) + "\n")
    largest_first = sorted(packages, key=os.path.getsize, reverse=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        paragraphs = pool.map(lambda one: _unpack_one(one, root, prefix, skipped), largest_first)
        (database / "status").write_text("".join(paragraphs))
