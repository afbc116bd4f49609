# SPDX-License-Identifier: MIT
"""A control group of one's own, on cgroup v1, v2 or a mix of both."""

import os
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator, Optional

from .wait import wait_until


def _mount_point(controller: str, version: int) -> Optional[Path]:
    for line in Path("/proc/mounts").read_text().splitlines():
        _, point, kind, options = line.split()[:4]
        if version == 1 and kind == "cgroup" and controller in options.split(","):
            return Path(point)
        if version == 2 and kind == "cgroup2":
            # Every v2 group can freeze.
            offered = Path(point, "cgroup.controllers").read_text().split() + ["freezer"]
            if controller in offered:
                return Path(point)
    return None


class Cgroup:
    """
    A new group with one controller, such as "cpu" or "freezer", on v2 if that has it. `below`
    adds levels, such as a container runtime's names. The end of a `with` statement thaws the group,
    moves its processes out and removes it.
    """

    @staticmethod
    def versions(controller: str) -> list[int]:
        """The cgroup versions that offer the controller here."""
        return [version for version in (2, 1) if _mount_point(controller, version)]

    def __init__(self, controller: str, version: Optional[int] = None, below: str = "") -> None:
        self.controller = controller
        self.version: int = version or [*self.versions(controller), 2][0]
        mount = _mount_point(controller, self.version)
        if not mount:
            raise RuntimeError(f"no cgroup v{self.version} mount has the {controller} controller")
        self._mount = mount
        self.path = mount / f"jitctl-test-{uuid.uuid4().hex[:8]}" / below
        self.path.mkdir(parents=True)
        self._levels = [self.path, *(p for p in self.path.parents if mount in p.parents)]
        if self.version == 2 and controller != "freezer":
            for parent in [mount, *reversed(self._levels[1:])]:
                (parent / "cgroup.subtree_control").write_text(f"+{controller}")

    def __enter__(self) -> "Cgroup":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.controller == "freezer":
            self.thaw()
        wait_until(self._remove, f"{self.path} is empty")
        for level in self._levels[1:]:
            level.rmdir()

    def _remove(self) -> bool:
        for pid in (self.path / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                self.remove(int(pid))
        with suppress(OSError):
            self.path.rmdir()
        return not self.path.exists()

    @property
    def prefix(self) -> list[str]:
        """Goes before a command to start it in the group."""
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(self.path / "cgroup.procs")]

    def add(self, pid: int) -> None:
        (self.path / "cgroup.procs").write_text(str(pid))

    def remove(self, pid: int) -> None:
        (self._mount / "cgroup.procs").write_text(str(pid))

    def limit_cpu(self, cpus: Optional[float], period: float = 0.1) -> None:
        """Allows `cpus` CPUs' worth of time in each period of that many seconds; None is all."""
        micros = round(period * 1e6)
        quota = None if cpus is None else round(cpus * micros)
        if self.version == 2:
            (self.path / "cpu.max").write_text(f"{quota or 'max'} {micros}")
        else:
            (self.path / "cpu.cfs_period_us").write_text(str(micros))
            (self.path / "cpu.cfs_quota_us").write_text(str(quota or -1))

    def limit_memory(self, limit: int, above: int = 0) -> None:
        """Of this group, or of the one so many levels above."""
        name = "memory.max" if self.version == 2 else "memory.limit_in_bytes"
        (self._levels[above] / name).write_text(str(limit))

    def limit_writes(self, device: int, per_second: int) -> None:
        disk = f"{os.major(device)}:{os.minor(device)}"
        if self.version == 2:
            (self.path / "io.max").write_text(f"{disk} wiops={per_second}")
        else:
            (self.path / "blkio.throttle.write_iops_device").write_text(f"{disk} {per_second}")

    def throttled_periods(self) -> int:
        words = (self.path / "cpu.stat").read_text().split()
        return int(words[words.index("nr_throttled") + 1])

    def is_frozen(self) -> bool:
        if self.version == 2:
            return "frozen 1" in (self.path / "cgroup.events").read_text()
        return (self.path / "freezer.state").read_text() == "FROZEN\n"

    def _ask_to_freeze(self, frozen: bool) -> None:
        if self.version == 2:
            (self.path / "cgroup.freeze").write_text(str(int(frozen)))
        else:
            (self.path / "freezer.state").write_text("FROZEN" if frozen else "THAWED")

    def freeze(self, wait: bool = True) -> None:
        self._ask_to_freeze(True)
        if wait:
            wait_until(self.is_frozen, "the group is frozen")

    def thaw(self) -> None:
        self._ask_to_freeze(False)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Prefer this to freeze(): on v1 a frozen process cannot even be killed."""
        try:
            self.freeze()
            yield
        finally:
            self.thaw()
