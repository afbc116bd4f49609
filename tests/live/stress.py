# SPDX-License-Identifier: MIT
"""What the stress tests share. They are short, unless `make stress` runs them."""

import ctypes
import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TIER3, Jvm, wait_until

FULL = os.environ.get("JITCTL_STRESS") == "full"
EVERY_JDK = FULL or os.environ.get("JITCTL_EVERY_JDK") == "true"
SEED = int(os.environ.get("JITCTL_STRESS_SEED", "1"))
PATIENCE = 600 if FULL else 120  # seconds after which something is taken to hang
LONG_PAUSE = ("--max-pause", "10s")  # for a jitctl that a test holds up during its stop

libc = ctypes.CDLL(None, use_errno=True)


def scaled(short, full):
    return full if FULL else short


def in_short_runs_on(*versions):
    """Keeps a test to these JDKs, except under `make stress` and `make releases`."""
    return pytest.mark.jdks(**{} if EVERY_JDK else {"only": versions})


@cache
def _build_programs():
    if not shutil.which("make"):  # a cross guest is given them
        return
    with open(BUILD / "stress.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", "-C", ROOT, "stress-programs"], check=True)


def program(name):
    _build_programs()
    return str(BUILD / "tests/stress" / name)


def run_cycles(jitctl, jvm, seed, count):
    """Runs tests/stress/cycles.c, out of reach of the system log, and returns its totals."""
    # It waits for the JVM to get its share of CPU time, and should not wait longer.
    command = [*own_system_log(None), "nice", "-n", "-15", program("cycles")]
    command += map(str, [jvm.pid, seed, count])
    done = subprocess.run(
        command, env=jitctl.env, capture_output=True, text=True, timeout=PATIENCE + 2 * count
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def in_own_mounts(script, *arguments):
    """A prefix that first runs a script, with $1 and so on, in a new mount namespace."""
    whole = f'{script}; shift {len(arguments)}; exec "$@"'
    return [
        "unshare",
        "-m",
        "--propagation=private",
        "sh",
        "-ec",
        whole,
        "sh",
        *map(str, arguments),
    ]


def own_system_log(path):
    """A prefix under which /dev/log leads to the socket at `path`, or nowhere."""
    script = "mount -t tmpfs none /dev"
    return in_own_mounts(f'{script}; ln -s "$1" /dev/log', path) if path else in_own_mounts(script)


def read_code(pid):
    """The whole code cache, by address: it is the memory that is both writable and executable."""
    pieces = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, permissions = line.split()[:2]
            start, end = (int(address, 16) for address in addresses.split("-"))
            if permissions.startswith("rwx"):
                pieces[start] = os.pread(memory.fileno(), end - start, start)
    assert pieces, "the JVM has no code cache"
    return pieces


def assert_code_is(pid, before):
    now = read_code(pid)
    if now != before:
        changed = [
            hex(start + offset)
            for start, piece in before.items()
            for offset, (old, new) in enumerate(zip(piece, now.get(start, b"")))
            if old != new
        ]
        raise AssertionError(f"{len(changed)} bytes of the code cache changed: {changed[:8]}")


def _thread_statuses(pid):
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            yield int(task.name), (task / "status").read_text()


def stopped_threads(pid):
    return [tid for tid, status in _thread_statuses(pid) if "\nstate:\tt" in status.lower()]


def assert_free(pid):
    """No thread is stopped or traced. Once jitctl has been reaped, that must hold at once."""
    traced = [tid for tid, status in _thread_statuses(pid) if "\nTracerPid:\t0\n" not in status]
    assert (traced, stopped_threads(pid)) == ([], []), "threads were left traced or stopped"


def signal_thread(pid, tid, number):
    if libc.tgkill(pid, tid, number) != 0:
        raise OSError(ctypes.get_errno(), "tgkill")


class Witnessed(Jvm):
    """
    A JVM that runs Loop with tests/stress/witness.c in it, and has settled: while it gets no
    command it changes no byte of its code cache, so any change there is jitctl's.
    """

    def __init__(self, jdk, directory):
        self._count = directory / "witness"
        self._count.write_bytes(bytes(8))
        self.sent = 0
        flags = [TIER3, "-Xbatch", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=4m"]
        flags += ["-XX:-UseCodeCacheFlushing", "-XX:+IgnoreUnrecognizedVMOptions"]
        flags += ["-XX:-UseDynamicNumberOfCompilerThreads", "-XX:+UnlockDiagnosticVMOptions"]
        # At a safepoint the VM rewrites inline caches. JDK 8 would have one 4 s after its start.
        flags += ["-XX:GuaranteedSafepointInterval=0", "-XX:BiasedLockingStartupDelay=0"]
        # The JDK's cleaner wakes once a minute, and its calls could get a method compiled.
        flags += ["-XX:CompileCommand=quiet"]
        compiled = ["Loop*", "Workload*", "java.lang.String*", "java.util.HashMap*", "java.nio.*"]
        flags += [f"-XX:CompileCommand=compileonly,{name}::*" for name in compiled]
        # The worker's outer loop is then compiled at once, and not in the middle of a test.
        flags += ["-XX:Tier3BackEdgeThreshold=1000", "-XX:Tier0BackedgeNotifyFreqLog=6"]
        env = {"LD_PRELOAD": program("witness.so"), "WITNESS": str(self._count)}
        super().__init__(jdk, "Loop", flags, [1], env=env)
        try:
            self.run_operations(3000, PATIENCE)
            self.threads = sorted(map(int, os.listdir(f"/proc/{self.pid}/task")))
            self.worker = self._find_worker()
            self.code = wait_until(self._settled_code, "the JVM settles", PATIENCE)
            os.setpriority(os.PRIO_PROCESS, self.worker, 8)  # it would take half the CPU time
        except BaseException:
            self.close()
            raise

    def _nanos_run(self, tid):
        return int(Path(f"/proc/{self.pid}/task/{tid}/schedstat").read_text().split()[0])

    def _find_worker(self):
        before = {tid: self._nanos_run(tid) for tid in self.threads}
        self.run_cpu_seconds(0.03, PATIENCE)
        return max(self.threads, key=lambda tid: self._nanos_run(tid) - before[tid])

    def _settled_code(self):
        code = read_code(self.pid)
        self.let_work(0.03)
        return code == read_code(self.pid) and code

    def let_work(self, seconds):
        goal = self._nanos_run(self.worker) + seconds * 1e9
        wait_until(lambda: self._nanos_run(self.worker) >= goal, "it works on", PATIENCE, 0.002)

    def send_counted_signal(self, tid=None):
        if tid:
            signal_thread(self.pid, tid, signal.SIGRTMIN + 1)
        else:
            os.kill(self.pid, signal.SIGRTMIN + 1)
        self.sent += 1

    def received(self):
        return int.from_bytes(self._count.read_bytes(), sys.byteorder)

    def assert_no_signal_lost(self, timeout=PATIENCE):
        with suppress(TimeoutError):
            wait_until(lambda: self.received() >= self.sent, timeout=timeout, interval=0.002)
        assert self.received() == self.sent, "signals were lost or doubled"

    def assert_untouched(self):
        assert_free(self.pid)
        assert_code_is(self.pid, self.code)


class Tripwire:
    """A jitctl that can be held at exact points: see tests/stress/tripwire.c."""

    def __init__(self, run, connection):
        self.run = run
        self._connection = connection

    def run_to(self, point, count=1):
        """The answer from that point, or None if jitctl ended before it."""
        self._connection.send(f"{point} {count}".encode())
        answer = self._connection.recv(32)
        return int(answer) if answer else None

    def hold_at(self, point, count=1):
        answer = self.run_to(point, count)
        assert answer is not None, f"jitctl never reached {point} {count}: {self.run.stderr()}"
        return answer

    def let_go(self):
        self._connection.close()


@contextmanager
def tripwire(jitctl, *arguments, prefix=()):
    path = jitctl.state_dir.with_name("tripwire")
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(PATIENCE)
        prefix = [*prefix, "env", f"LD_PRELOAD={program('tripwire.so')}", f"TRIPWIRE={path}"]
        with jitctl.start(*arguments, prefix=prefix) as run, listener.accept()[0] as connection:
            connection.settimeout(PATIENCE)
            yield Tripwire(run, connection)
