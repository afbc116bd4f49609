# SPDX-License-Identifier: MIT
"""The JDKs to run on."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SEARCHED = (Path("/var/cache/jitctl/jdks"), Path("/usr/lib/jvm"))


def _is_openj9(home: Path) -> bool:
    return any(home.glob("lib/*/libj9vm*.so"))


@dataclass(frozen=True)
class Jdk:
    version: int  # the feature release: 8, 11, 17, ...
    home: Path

    def __str__(self) -> str:
        return f"{'openj9-' if self.is_openj9 else 'jdk'}{self.version}"

    def tool(self, name: str) -> str:
        return str(self.home / "bin" / name)

    @property
    def is_openj9(self) -> bool:
        return _is_openj9(self.home)

    @property
    def libjvm(self) -> Path:
        usual = self.home / "lib/server/libjvm.so"
        return usual if usual.exists() else next(self.home.glob("jre/lib/*/server/libjvm.so"))


def load_jdk(directory: Path) -> Jdk:
    java = directory / "bin/java"
    if not java.exists() or not (_is_openj9(directory) or (directory / "bin/javac").exists()):
        raise RuntimeError(f"{directory} is not a JDK: it lacks bin/java or bin/javac")
    # In a conda environment bin/java is a link into the real home.
    home = java.resolve().parents[1]
    if (home / "release").exists():
        text = (home / "release").read_text()
    else:
        text = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    match = re.search(r'(?:JAVA_VERSION=|version )"(?:1\.)?(\d+)', text)
    if not match:
        raise RuntimeError(f"cannot tell the version of the JDK in {directory}")
    return Jdk(int(match[1]), home)


@cache
def _named() -> list[Jdk]:
    homes = os.environ.get("JITCTL_TEST_JDKS", "").replace(":", " ").split()
    return [load_jdk(Path(home)) for home in homes]


def find_openj9s() -> list[Jdk]:
    """Those in JITCTL_TEST_JDKS. They need no javac."""
    return [jdk for jdk in _named() if jdk.is_openj9]


@cache
def find_jdks() -> tuple[Jdk, ...]:
    """The HotSpots in JITCTL_TEST_JDKS, or else one installed of each version. Oldest first."""
    jdks = [jdk for jdk in _named() if not jdk.is_openj9]
    if not jdks:
        compilers = [path for top in SEARCHED for path in sorted(top.glob("*/bin/javac"))]
        installed = [
            load_jdk(path.parents[1]) for path in compilers if not _is_openj9(path.parents[1])
        ]
        jdks = list({jdk.version: jdk for jdk in reversed(installed)}.values())
    if not jdks:
        raise RuntimeError("no JDK is installed: install one, or set JITCTL_TEST_JDKS")
    return tuple(sorted(jdks, key=lambda jdk: jdk.version))


def nearest_jdk(version: int = 17, least: int = 8) -> Jdk:
    """The JDK closest to `version`, among those of version `least` or later."""
    jdks = [jdk for jdk in find_jdks() if jdk.version >= least]
    if not jdks:
        raise RuntimeError(f"JDK {least} or later is needed: see JITCTL_TEST_JDKS")
    return min(jdks, key=lambda jdk: abs(jdk.version - version))


def copy_jdk(jdk: Jdk, directory: Path) -> Jdk:
    """A JDK in `directory` whose libjvm.so may be changed. Most other files are links."""

    def copy(source: str, destination: str) -> None:
        # These three find the JDK's home from their own real paths.
        if Path(source).name in ("java", "libjli.so", "libjvm.so"):
            shutil.copy(source, destination)
        else:
            os.symlink(source, destination)

    def unwanted(parent: str, names: list[str]) -> list[str]:
        dangling = [name for name in names if not Path(parent, name).exists()]
        return dangling + ["docs", "legal", "man", "jmods"]

    home = directory / str(jdk)
    shutil.copytree(jdk.home, home, copy_function=copy, ignore=unwanted)
    return Jdk(jdk.version, home)


def stripped_jdk(jdk: Jdk, directory: Path) -> Jdk:
    """A copy in `directory` whose libjvm.so has only its dynamic symbols."""
    copy = copy_jdk(jdk, directory)
    sections = ["--remove-section=.gnu_debuglink", "--remove-section=.note.gnu.build-id"]
    subprocess.run(
        ["strip", "--strip-all", *sections, copy.libjvm], check=True, capture_output=True
    )
    return copy
