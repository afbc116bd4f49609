# SPDX-License-Identifier: MIT
"""A JVM that runs one workload and answers commands on its standard input."""

import os
import queue
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Optional, Sequence

from .jdk import Jdk
from .process import cpu_seconds, descendants, thread_names
from .wait import wait_until
from .workloads import workload_classpath

TIER3 = "-XX:TieredStopAtLevel=3"
WRONG_RESULT = "WRONG RESULT"  # as Workload.java reports it


@dataclass(frozen=True)
class Progress:
    operations: int
    seconds: float  # on the JVM's monotonic clock

    def rate_since(self, earlier: "Progress") -> float:
        return (self.operations - earlier.operations) / (self.seconds - earlier.seconds)


@dataclass(frozen=True)
class CompiledMethod:
    """One line of `jcmd Compiler.codelist`."""

    compile_id: int
    tier: int
    state: int  # 0 is in use
    name: str  # java.util.HashMap.get
    signature: str
    header: int
    code_begin: int
    code_end: int


class Jvm:
    """
    Starts tests/workloads/WORKLOAD.java and waits for its "ready". Use it in a `with` statement,
    whose end kills the JVM and fails if it has crashed or computed a wrong result.

    `prefix` goes before the java command (unshare, taskset); `pid` is the JVM's all the same.
    `launch` replaces "-cp CLASSES WORKLOAD", for example by ["-jar", path], and `java`
    replaces the launcher.
    """

    def __init__(
        self,
        jdk: Jdk,
        workload: str,
        flags: Sequence[str] = (),
        args: Sequence[object] = (),
        *,
        prefix: Sequence[str] = (),
        env: Optional[Mapping[str, str]] = None,
        launch: Sequence[str] = (),
        java: Sequence[str] = (),
        wait_ready: bool = True,
    ) -> None:
        launch = launch or ["-cp", workload_classpath(workload), workload]
        self.jdk = jdk
        self.directory = Path(tempfile.mkdtemp(prefix="jitctl-jvm-"))  # its working directory
        self.directory.chmod(0o1777)
        java = java or [jdk.tool("java")]
        command = [*prefix, *java, *self._own_flags(), *flags, *launch, *map(str, args)]
        with open(self.directory / "stderr", "wb") as stderr:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                cwd=self.directory,
                env={**os.environ, **(env or {})},
                encoding="utf-8",
                errors="replace",
            )
        self.pid = self.process.pid
        self._lines: queue.Queue[Optional[str]] = queue.Queue()
        threading.Thread(target=self._read_lines, daemon=True).start()
        try:
            if wait_ready:
                self.wait_ready()
            if prefix:
                self.pid = wait_until(
                    lambda: self._find(Path(java[0]).name), "the prefix command starts java"
                )
        except BaseException:
            self.close()
            raise

    def _own_flags(self) -> list[str]:
        """They keep the VM's messages out of the answers, and crash reports out of the tree."""
        if self.jdk.is_openj9:
            return ["-Xdump:none", f"-Xdump:java:events=gpf+abort,file={self.directory}/hs_err.log"]
        flags = ["-XX:+DisplayVMOutputToStderr", f"-XX:ErrorFile={self.directory}/hs_err.log"]
        if self.jdk.version > 8:
            flags += ["-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:-CreateCoredumpOnCrash"]
        return flags

    def _find(self, launcher: str) -> Optional[int]:
        for pid in [self.process.pid, *descendants(self.process.pid)]:
            with suppress(OSError):
                if Path(f"/proc/{pid}/exe").readlink().name == launcher:
                    return pid
        return None

    def _read_lines(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line.removesuffix("\n"))
        self._lines.put(None)

    def __enter__(self) -> "Jvm":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if not self.directory.exists():
            return
        self.kill()
        report = self.directory / "hs_err.log"
        crash = report.read_text(errors="replace") if report.exists() else None
        stderr = self.stderr()
        shutil.rmtree(self.directory)
        if crash is not None:
            raise AssertionError(f"the JVM crashed:\n{crash[:8000]}")
        if WRONG_RESULT in stderr:
            raise AssertionError(f"the workload computed a wrong result:\n{stderr[-4000:]}")

    def kill(self) -> None:
        if self.alive():
            for pid in [*reversed(descendants(self.process.pid)), self.process.pid]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.process.wait(60)
            self.remove_leftovers()
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.close()

    def remove_leftovers(self) -> None:
        """Removes the files that a JVM leaves behind when it is killed."""
        Path(f"/tmp/hsperfdata_root/{self.pid}").unlink(missing_ok=True)
        Path(f"/tmp/.java_pid{self.pid}").unlink(missing_ok=True)

    def alive(self) -> bool:
        return self.process.poll() is None

    def stderr(self) -> str:
        """All that the workload and the VM have written there, the VM's warnings included."""
        return (self.directory / "stderr").read_text(errors="replace")

    def send(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()

    def read_line(self, timeout: float = 60) -> str:
        try:
            line = self._lines.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError(f"no answer from the JVM in {timeout:g} s") from None
        if line is None:
            self._lines.put(None)
            raise EOFError(f"the JVM has exited:\n{self.stderr()[-4000:]}")
        return line

    def wait_ready(self) -> None:
        while self.read_line(timeout=120) != "ready":
            pass

    def ask(self, command: str, timeout: float = 60) -> str:
        """Sends a command and returns its one-line answer."""
        self.send(command)
        answer = self.read_line(timeout)
        if answer.startswith("error: "):
            raise RuntimeError(f"{command}: {answer}\n{self.stderr()[-4000:]}")
        return answer

    def progress(self) -> Progress:
        """The operations done so far. Fails if any had a wrong result."""
        operations, nanos, wrong = map(int, self.ask("ops").split())
        if wrong:
            raise AssertionError(f"{wrong} wrong results:\n{self.stderr()[-4000:]}")
        return Progress(operations, nanos / 1e9)

    def throughput(self, seconds: float) -> float:
        """Operations a second over the next `seconds`."""
        start = self.progress()
        time.sleep(seconds)
        return self.progress().rate_since(start)

    def run_operations(self, count: int, timeout: float = 60) -> None:
        """Returns once the workload has done `count` more operations."""
        goal = self.progress().operations + count
        wait_until(lambda: self.progress().operations >= goal, f"{count} are done", timeout)

    def cpu_seconds(self, tid: Optional[int] = None) -> float:
        return cpu_seconds(self.pid, tid)

    def run_cpu_seconds(self, seconds: float, timeout: float = 120) -> None:
        """Returns once the JVM has used that much more CPU time."""
        goal = self.cpu_seconds() + seconds
        wait_until(lambda: self.cpu_seconds() >= goal, f"{seconds} s of CPU are used", timeout)

    def thread_ids(self, name: str) -> list[int]:
        """The threads whose names start with `name`, such as "C2 CompilerThread" or "worker-"."""
        if self.jdk.version > 8:
            names = thread_names(self.pid).items()
            return sorted(tid for tid, found in names if found.startswith(name[:15]))
        # Not every build of JDK 8 tells the kernel its threads' names.
        dump = re.findall(r'^"(.*)" .* nid=(\w+)', self.jcmd("Thread.print"), re.MULTILINE)
        return sorted(int(nid, 0) for found, nid in dump if found.startswith(name))

    def thread_id(self, name: str) -> int:
        return wait_until(lambda: self.thread_ids(name), f"a thread is named {name}", 10)[0]

    def jcmd(self, *command: str) -> str:
        """The output of a diagnostic command."""
        tool = [self.jdk.tool("jcmd"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
        done = subprocess.run(
            [*tool, str(self.pid), *command], capture_output=True, errors="replace", timeout=120
        )
        if done.returncode != 0:
            raise RuntimeError(f"jcmd {' '.join(command)}: {done.stdout}{done.stderr}")
        return done.stdout.removeprefix(f"{self.pid}:\n")

    def codelist(self) -> list[CompiledMethod]:
        """The compiled methods, as the VM itself lists them. JDK 8 has no such command."""
        line = r"^(\d+) (-?\d+) (-?\d+) (.+?)(\(.*) \[(\w+), (\w+) - (\w+)\]$"
        rows = re.findall(line, self.jcmd("Compiler.codelist"), re.MULTILINE)
        return [
            CompiledMethod(
                int(number),
                int(tier),
                int(state),
                name,
                signature,
                *(int(a, 16) for a in addresses),
            )
            for number, tier, state, name, signature, *addresses in rows
        ]
