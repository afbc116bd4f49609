# SPDX-License-Identifier: MIT
"""The host's side of making a guest: its programs, the lists of packages, and a cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from harness import ROOT

MIRROR = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def run(*command: object, cwd: Path = ROOT) -> str:
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def host_architecture() -> str:
    """By Debian's name."""
    return run("dpkg", "--print-architecture").strip()


def listed(purpose: str) -> list[str]:
    """The packages of tools/packages.txt for that purpose."""
    lines = [line.split() for line in (ROOT / "tools/packages.txt").read_text().splitlines()]
    return [name.split("|")[0] for line in lines if line[:1] == [purpose] for name in line[1:]]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(directory: Path, recipe: object, make: Callable[[Path], None]) -> Path:
    """A directory of the cache, which `make` fills unless it has done so for this recipe."""
    stamp = directory / "recipe"
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()
    with locked(directory):
        if not stamp.exists() or stamp.read_text() != digest:
            print(f"Making {directory}", file=sys.stderr)
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            make(directory)
            stamp.write_text(digest)
    return directory
