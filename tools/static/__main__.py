# SPDX-License-Identifier: MIT
"""
Fills a directory with the libraries of recipes.py, unless it has them. Beside each NAME.a it leaves
NAME.source, which has SOURCE=VERSION, and NAME.copyright. Usage: python3 -m static DIRECTORY
"""

import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from guests.apt import Apt
from guests.host import MIRROR, cached, host_architecture, run

from .recipes import CFLAGS, RECIPES, Recipe

SECURITY = os.environ.get("DEBIAN_SECURITY_MIRROR", "http://deb.debian.org/debian-security")
SOURCES = [("deb-src", MIRROR, "bookworm"), ("deb-src", SECURITY, "bookworm-security")]


def installed(package: str) -> str:
    return run("dpkg-query", "--show", "--showformat=${source:Version}", package)


def upstream(version: str) -> str:
    return re.sub(r"-[^-]*$", "", version)


def build(recipe: Recipe, archives: Path, directory: Path) -> None:
    (control,) = archives.glob(f"{recipe.source}_*.dsc")
    version = control.stem.split("_")[1]
    if upstream(version) != upstream(headers := installed(recipe.headers)):
        raise RuntimeError(
            f"{recipe.headers} {headers} does not fit Debian 12's source, {version}; "
            "build on Debian 12, or with deploy/docker/Dockerfile"
        )
    tree = archives / recipe.source
    run("dpkg-source", "--extract", control, tree)
    # The flags of a make that runs this are not meant for these.
    environment = ["env", "-i", f"PATH={os.environ['PATH']}", f"CFLAGS={CFLAGS}"]
    run(*environment, "sh", "-ec", recipe.script, cwd=tree)
    archive = Path(shutil.copy(tree / recipe.archive, directory))
    shutil.copy(tree / "debian/copyright", archive.with_suffix(".copyright"))
    archive.with_suffix(".source").write_text(f"{recipe.source}={version}\n")


def build_all(directory: Path) -> None:
    with tempfile.TemporaryDirectory(dir=directory) as state, ThreadPoolExecutor() as pool:
        apt = Apt(Path(state), host_architecture(), SOURCES)
        apt.get("source", "--download-only", "--only-source", *(each.source for each in RECIPES))
        list(pool.map(lambda each: build(each, apt.state / "archives", directory), RECIPES))


def main() -> None:
    # An update of the host's package is the sign that the source has one too.
    versions = [installed(recipe.headers) for recipe in RECIPES]
    cached(Path(sys.argv[1]).resolve(), (RECIPES, CFLAGS, versions), build_all)


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, OSError) as error:
        sys.exit(f"static: {error}")
