# SPDX-License-Identifier: MIT
"""The headers and libraries that the cross build compiles against."""

import os
from pathlib import Path

from guests.host import cached

from .debian import Suite, cache, unpack, wanted

# The rest of what the -dev packages depend on is programs, which the host has.
LIBRARIES = (
    r"(?!lib(python|perl|dpkg|db|gdbm|sqlite|glib2.0-(bin|dev-bin|data)))(lib|zlib).*|.*-dev"
)
# The host's bpftool reads no object of the other byte order, so QEMU runs this one.
PROGRAMS = {"s390x": ["bpftool"]}
SKIPPED = ["./usr/share/[dlm]*", "./usr/lib/*/gconv"]


def _keep_links_inside(root: Path) -> None:
    for path in root.rglob("*"):
        if path.is_symlink() and (target := path.readlink()).is_absolute():
            path.unlink()
            path.symlink_to(os.path.relpath(root / target.relative_to("/"), path.parent))


def sysroot(arch: str) -> Path:
    listed = wanted("build", arch) + wanted("sysroot", arch)
    libraries = sorted({name for name in listed if name.endswith("-dev")})
    libraries += PROGRAMS.get(arch, [])
    startup_files = ["libgcc-12-dev"]  # without the sanitizers that it depends on

    def make(root: Path) -> None:
        suite = Suite("bookworm", arch)
        packages = suite.download(suite.closure(libraries, LIBRARIES) + startup_files)
        unpack(packages, root, str(root), SKIPPED)
        _keep_links_inside(root)

    return cached(cache(arch) / "sysroot", (libraries, startup_files, LIBRARIES, SKIPPED), make)
