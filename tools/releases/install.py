# SPDX-License-Identifier: MIT
"""
Where each release comes from. None goes into the system, and no script of Debian runs.
As a program, it installs the JDKs of CI and prints their homes.

Delete one from /var/cache/jitctl/more-jdks/ to get its latest build. No package of 12 to 16, 18 or
19 was to be had.

To write to a new release, raise NEWEST_WRITTEN in user/runtime/hotspot/sites/sites.c and
NEWEST_PATCHED in support.py, and pass `make releases` and `make stress` on it.
"""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

from guests.apt import Apt
from guests.host import MIRROR, host_architecture, run

# The harness searches only the first, so that `make test` keeps to the releases of CI.
USUAL, MORE = Path("/var/cache/jitctl/jdks"), Path("/var/cache/jitctl/more-jdks")
OF_CI = (8, 11, 21, 25)
OF_HOST = 17
OF_CONDA = (*OF_CI, 9, 10, 20, 22, 23, 24)
OF_SID = (26, 27, 28)
RELEASES = sorted([OF_HOST, *OF_CONDA, *OF_SID])


def _from_conda(package: str, prefix: Path) -> None:
    if not shutil.which("micromamba"):
        raise RuntimeError(f"micromamba is needed to install {package}")
    shutil.rmtree(prefix, ignore_errors=True)
    run("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", package)


@cache
def _sid() -> Apt:
    return Apt(MORE / "apt", host_architecture(), [("deb", MIRROR, "unstable")])


def _use_own_libc(home: Path, libraries: Path) -> None:
    """The host's is too old. The launchers name libm too, or libjvm.so would load the host's."""
    patchelf = MORE / "patchelf/bin/patchelf"
    if not patchelf.exists():
        _from_conda("patchelf", MORE / "patchelf")
    loader = next(libraries.glob("ld-linux*"))
    for program in [*home.glob("bin/*"), home / "lib/jspawnhelper"]:
        path = f"$ORIGIN:$ORIGIN/../lib:{libraries}"
        run(patchelf, "--set-interpreter", loader, "--set-rpath", path, program)
        run(patchelf, "--add-needed", "libm.so.6", program)


def _from_sid(release: int, root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    names = [f"openjdk-{release}-{part}-headless" for part in ("jre", "jdk")]
    _sid().get("download", "libc6", *names)
    for package in sorted(_sid().state.glob("archives/*.deb")):
        run("dpkg-deb", "--extract", package, root)
        package.unlink()
    home = next(root.glob(f"usr/lib/jvm/java-{release}-openjdk-*"))
    for link in [path for path in home.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if target.is_absolute():  # its configuration, in /etc
            link.unlink()
            link.symlink_to(root / target.relative_to("/"))
    _use_own_libc(home, next(root.glob("usr/lib/*/libc.so.6")).parent)
    (root / "bin").symlink_to(home / "bin")  # last, since it says that all is there


def install(release: int) -> Path:
    """Returns the directory that has its bin/java."""
    if release == OF_HOST:
        return Path(f"/usr/lib/jvm/java-{release}-openjdk-{host_architecture()}")
    directory = (USUAL if release in OF_CI else MORE) / str(release)
    if not os.access(directory / "bin/javac", os.X_OK):
        print(f"Installing JDK {release} in {directory}", file=sys.stderr)
        if release in OF_SID:
            _from_sid(release, directory)
        else:
            _from_conda(f"openjdk={release}", directory)
    return directory


if __name__ == "__main__":
    try:
        print(*map(install, (OF_HOST, *OF_CI)))
    except RuntimeError as error:
        sys.exit(str(error))
