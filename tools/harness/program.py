# SPDX-License-Identifier: MIT
"""Runs jitctl: the one that JITCTL names, or build/jitctl."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence

from .paths import BUILD
from .wait import wait_until


@dataclass(frozen=True)
class Result:
    status: int  # negative if a signal ended it
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)

    def json_lines(self) -> list[Any]:
        """One object for each complete line."""
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]


class Background:
    """A running jitctl. The end of a `with` statement kills it."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], directory: Path) -> None:
        self._output = Path(tempfile.mkdtemp(dir=directory))
        with open(self._output / "out", "wb") as out, open(self._output / "err", "wb") as err:
            self.process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        self.pid = self.process.pid

    def __enter__(self) -> "Background":
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def alive(self) -> bool:
        return self.process.poll() is None

    def stdout(self) -> str:
        return (self._output / "out").read_text(errors="replace")

    def stderr(self) -> str:
        return (self._output / "err").read_text(errors="replace")

    def json_lines(self) -> list[Any]:
        """The objects printed so far."""
        return Result(0, self.stdout(), "").json_lines()

    def wait_for(self, text: str, timeout: float = 60) -> None:
        """Returns once `text` has appeared on either stream."""

        def appeared() -> bool:
            ended = not self.alive()
            if text in self.stdout() or text in self.stderr():
                return True
            assert not ended, f"jitctl ended without printing {text!r}:\n{self.stderr()}"
            return False

        wait_until(appeared, f"jitctl prints {text!r}", timeout)

    def wait(self, status: Optional[int] = 0, timeout: float = 60) -> Result:
        """Waits for the end, and fails unless the exit status is `status` or that is None."""
        result = Result(self.process.wait(timeout), self.stdout(), self.stderr())
        assert status in (None, result.status), (
            f"{self.process.args!r} exited with {result.status}, not {status}:\n"
            f"{result.stderr[-4000:]}"
        )
        return result

    def stop(
        self, number: int = signal.SIGINT, status: Optional[int] = 0, timeout: float = 60
    ) -> Result:
        self.process.send_signal(number)
        return self.wait(status, timeout)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Jitctl:
    """Runs jitctl with a state directory of its own, which goes at the end of a `with`."""

    def __init__(self) -> None:
        self.path = str(Path(os.environ.get("JITCTL", BUILD / "jitctl")).resolve())
        self._directory = Path(tempfile.mkdtemp(prefix="jitctl-run-"))
        self.state_dir = self._directory / "state"
        self.state_dir.mkdir(mode=0o700)
        self.env = {**os.environ, "JITCTL_STATE_DIR": str(self.state_dir)}
        self._started: list[Background] = []

    def __enter__(self) -> "Jitctl":
        return self

    def __exit__(self, *exception: object) -> None:
        for run in self._started:
            run.kill()
        shutil.rmtree(self._directory)

    def start(
        self, *args: object, prefix: Sequence[str] = (), env: Optional[Mapping[str, str]] = None
    ) -> Background:
        command = [*prefix, self.path, *map(str, args)]
        self._started.append(Background(command, {**self.env, **(env or {})}, self._directory))
        return self._started[-1]

    def __call__(
        self,
        *args: object,
        status: Optional[int] = 0,
        timeout: float = 60,
        prefix: Sequence[str] = (),
        env: Optional[Mapping[str, str]] = None,
    ) -> Result:
        """Runs to the end, and fails unless the exit status is `status` or that is None."""
        with self.start(*args, prefix=prefix, env=env) as run:
            return run.wait(status, timeout)

    def json(self, command: str, *args: object, **options: Any) -> Any:
        return self(command, "--json", *args, **options).json()

    def fails(self, *args: object, status: int = 1, **options: Any) -> str:
        """Expects no result and one line of error, and returns that line."""
        result = self(*args, status=status, **options)
        assert result.stdout == "", f"a failed command printed {result.stdout!r}"
        assert result.stderr.count("\n") == 1, f"not one line: {result.stderr!r}"
        return result.stderr.strip()
