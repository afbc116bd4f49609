# SPDX-License-Identifier: MIT
"""One program under load, with all that it needs. Everything listens on loopback."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator, Optional, Sequence

from harness import Cgroup, Jvm, nearest_jdk, thread_names

from .software import Program


def _start(program: Program, version: int, flags: Sequence[str], args: Sequence[object]) -> Jvm:
    jdk = nearest_jdk(version)
    launch = ["-Djava.io.tmpdir=.", "-cp", program.classpath(jdk), program.main]
    return Jvm(jdk, program.main, [*program.flags, *flags], args, launch=launch)


class Scene(ExitStack):
    """`workers` is the number of its own threads, or of its clients."""

    jvm: Jvm
    meter: Jvm  # the one that counts the work
    disk: Path

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self._wrk: Optional[subprocess.Popen[bytes]] = None

    def start(self, version: int, flags: Sequence[str], mode: Sequence[str], workers: int) -> None:
        load = self.program.load
        if isinstance(load, Program):
            self.disk = self.enter_context(_disk())
            self.jvm = self.enter_context(_start(self.program, version, flags, [self.disk]))
            self.meter = self.enter_context(_start(load, 17, [], [workers, self.port, *mode]))
            return
        args = mode if load == "http" else [str(workers), *mode]
        self.jvm = self.meter = self.enter_context(_start(self.program, version, flags, args))
        if load == "http":
            self.connect(workers)

    @property
    def port(self) -> str:
        return self.jvm.ask("port")

    def spawn(self, *command: object) -> "subprocess.Popen[bytes]":
        """A process that ends with the scene."""
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def connect(self, clients: int) -> None:
        """Replaces the HTTP clients. Each sends its next request once the last is answered."""
        if self._wrk:
            self._wrk.kill()
        url = f"http://127.0.0.1:{self.port}/orders"
        self._wrk = self.spawn("wrk", "-t1", f"-c{clients}", "-d1h", url) if clients else None

    def group(self, controller: str) -> Cgroup:
        group = self.enter_context(Cgroup(controller))
        group.add(self.jvm.pid)
        return group

    def _compiler_seconds(self) -> float:
        """A compiler's thread may end, which makes this fall."""
        threads = [tid for tid, name in thread_names(self.jvm.pid).items() if "Compiler" in name]
        try:
            return sum(map(self.jvm.cpu_seconds, threads))
        except OSError:
            return 0

    def settle(self, least: float, most: float) -> None:
        """Waits until the compilers are nearly idle for a second, but no longer than `most`."""
        deadline = time.monotonic() + most
        time.sleep(least - 1)
        while time.monotonic() < deadline:
            before = self._compiler_seconds()
            time.sleep(1)
            if 0 <= self._compiler_seconds() - before < 0.05:
                return

    def stop(self) -> None:
        os.kill(self.jvm.pid, signal.SIGSTOP)

    @contextmanager
    def running(self) -> Iterator[None]:
        """For one that is stopped."""
        os.kill(self.jvm.pid, signal.SIGCONT)
        yield
        self.stop()


@contextmanager
def _disk() -> Iterator[Path]:
    """A file system on a device of its own, so that slowing it holds up nothing else."""
    with tempfile.TemporaryDirectory(prefix="jitctl-disk-") as directory:
        image, mount = Path(directory, "image"), Path(directory, "mount")
        mount.mkdir()
        subprocess.run(["mkfs.ext4", "-q", image, "2G"], check=True, capture_output=True)
        subprocess.run(["mount", "-o", "loop", image, mount], check=True)
        try:
            yield mount
        finally:
            subprocess.run(["umount", mount], check=True)
