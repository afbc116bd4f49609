# SPDX-License-Identifier: MIT
"""apt with a state of its own, so the host's packages, sources and architectures stay as is."""

from pathlib import Path
from typing import Sequence

from .host import KEYRING, locked, run


class Apt:
    """Each source is a kind ("deb" or "deb-src"), a mirror and a suite. Debian must sign them."""

    def __init__(self, state: Path, arch: str, sources: Sequence[tuple[str, str, str]]) -> None:
        self.state, self.arch = state, arch
        for part in ("lists/partial", "archives/partial"):
            (state / part).mkdir(parents=True, exist_ok=True)
        lines = [
            f"{kind} [signed-by={KEYRING}] {mirror} {suite} main\n"
            for kind, mirror, suite in sources
        ]
        with locked(state):
            (state / "status").touch()
            (state / "sources.list").write_text("".join(lines))
            self.get("update", "--error-on=any")

    def get(self, *args: str) -> str:
        """Runs apt-get, which leaves what it fetches in the state's archives/."""
        options = {
            "APT::Architecture": self.arch,
            "APT::Architectures": self.arch,
            "APT::Install-Recommends": "false",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Debug::NoLocking": "true",
            "Dir::State": self.state,
            "Dir::State::status": self.state / "status",
            "Dir::Cache": self.state,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::sourcelist": self.state / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::Etc::preferencesparts": "-",
        }
        flags = [f"--option={key}={value}" for key, value in options.items()]
        return run("apt-get", "-qq", *flags, *args, cwd=self.state / "archives")
