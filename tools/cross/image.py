# SPDX-License-Identifier: MIT
"""The guest's root disk: Debian 12, with Python, pytest and some JDKs."""

import compileall
import shutil
from pathlib import Path
from typing import Sequence

from guests.host import cached
from guests.machine import make_disk

from .debian import Suite, cache, unpack, wanted

DEPENDENCIES = r"(?!libdb|libperl)(lib|zlib|python3).*"
JARS = ["libh2-java", "librhino-java"]
# Later JDKs come from Debian 13, with its C library. That one signs return addresses.
LATER_LIBRARIES = ["libc6", "libgcc-s1", "libstdc++6"]
SKIPPED = ["./usr/share/[dilm][ano]*", "./usr/lib/*/gconv", "jmods"]
FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost guest\n",
    "init": "#!/bin/sh\nbusybox mount -t ext4 /dev/nvme0n2 /src\n. /src/tools/cross/init.sh\n",
}


def _packages(arch: str, jdks: Sequence[int]) -> list[Path]:
    def java(versions: Sequence[int]) -> list[str]:
        return [f"openjdk-{v}-{part}-headless" for v in versions for part in ("jre", "jdk")]

    suite = Suite("bookworm", arch)
    names = java([v for v in jdks if v == 17]) + JARS
    names += suite.closure(wanted("guest", arch), DEPENDENCIES)
    later = java([v for v in jdks if v != 17])
    if not later:
        return suite.download(names)
    names = [name for name in names if name not in LATER_LIBRARIES]
    return suite.download(names) + Suite("trixie", arch).download(later + LATER_LIBRARIES)


def _configure(root: Path) -> None:
    for name in ("dev", "proc", "root", "run", "src", "sys", "tmp"):
        (root / name).mkdir(exist_ok=True)
    (root / "tmp").chmod(0o1777)
    for name, text in FILES.items():
        (root / name).write_text(text)
    (root / "init").chmod(0o755)
    # Byte code is the same on every ISA, and far quicker to make outside the emulator.
    for library in root.glob("usr/lib/python3*"):
        compileall.compile_dir(library, quiet=2, stripdir=str(root), prependdir="/", workers=0)


def image(arch: str, jdks: Sequence[int]) -> Path:
    def make(directory: Path) -> None:
        root = directory / "root"
        unpack(_packages(arch, jdks), root, "", SKIPPED)
        _configure(root)
        make_disk(root, directory / "root.img")
        shutil.rmtree(root)

    recipe = (wanted("guest", arch), DEPENDENCIES, JARS, LATER_LIBRARIES, SKIPPED, FILES)
    name = "guest-" + "-".join(map(str, sorted(jdks)))
    return cached(cache(arch) / name, recipe, make) / "root.img"
