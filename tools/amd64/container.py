# SPDX-License-Identifier: MIT
"""Builds deploy/docker/Dockerfile as it is, with no registry."""

from pathlib import Path

from guests.host import cached, run

from .system import APART, CACHE, base

BASE = "docker.io/library/debian:12-slim"
NAME = "localhost/jitctl:test"


def _buildah(store: Path, *arguments: object) -> str:
    places = ["--root", store / "root", "--runroot", store / "run"]
    return run(*APART, "buildah", *places, "--storage-driver=overlay", *arguments).strip()


def _add_base(store: Path) -> None:
    """A root from debootstrap stands in for the image that the Dockerfile starts from."""
    container = _buildah(store, "from", "scratch")
    _buildah(store, "add", container, base(12), "/")
    _buildah(store, "commit", "--rm", container, BASE)


def build_image(archive: Path) -> None:
    store = cached(CACHE / "containers", BASE, _add_base)
    options = ["--layers", "--force-rm", "--pull-never", "--isolation=chroot", "--tag", NAME]
    _buildah(store, "build", *options, "--file", "deploy/docker/Dockerfile", ".")
    archive.unlink(missing_ok=True)
    _buildah(store, "push", NAME, f"docker-archive:{archive}:{NAME}")
    _buildah(store, "rmi", "--prune")
