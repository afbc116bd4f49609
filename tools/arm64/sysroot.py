# SPDX-License-Identifier: MIT
"""The headers and libraries that the cross build compiles against."""

import os
from pathlib import Path

from guests.host import cached, listed

from .debian import CACHE, Suite, unpack

# The rest of what the -dev packages depend on is programs, which the host has.
LIBRARIES = (
    r"(?!lib(python|perl|dpkg|db|gdbm|sqlite|glib2.0-(bin|dev-bin|data)))(lib|zlib).*|.*-dev"
)
SKIPPED = ["./usr/share/[dlm]*", "./usr/lib/*/gconv"]


def _keep_links_inside(root: Path) -> None:
    for path in root.rglob("*"):
        if path.is_symlink() and (target := path.readlink()).is_absolute():
            path.unlink()
            path.symlink_to(os.path.relpath(root / target.relative_to("/"), path.parent))


def sysroot() -> Path:
    wanted = sorted({name for name in listed("build") + listed("sysroot") if name.endswith("-dev")})
    startup_files = ["libgcc-12-dev"]  # without the sanitizers that it depends on

    def make(root: Path) -> None:
        suite = Suite("bookworm")
        packages = suite.download(suite.closure(wanted, LIBRARIES) + startup_files)
        unpack(packages, root, str(root), SKIPPED)
        _keep_links_inside(root)

    return cached(CACHE / "sysroot", (wanted, startup_files, LIBRARIES, SKIPPED), make)
