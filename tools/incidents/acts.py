# SPDX-License-Identifier: MIT
"""Ways to plant a fault in a scene that has warmed up."""

import os
import socket
import socketserver
import threading
import time
from contextlib import suppress
from typing import Callable

from harness import Cgroup
from harness.wait import repeating

from .scene import Scene

Act = Callable[[Scene], object]

with socket.create_server(("127.0.0.1", 0)) as free:
    DEBUG_ADDRESS = f"127.0.0.1:{free.getsockname()[1]}"
DEBUGGABLE = f"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address={DEBUG_ADDRESS}"


def plant(fault: str, argument: object = "") -> Act:
    """One that the Java side knows."""
    return lambda scene: scene.meter.ask(f"plant {fault} {argument}".strip())


def plant_paused(fault: str) -> Act:
    """For one that would spoil the operations under way."""

    def act(scene: Scene) -> None:
        for command in ("pause", f"plant {fault}", "resume"):
            scene.meter.ask(command)

    return act


class _Backend(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256


def with_backend(fault: str, delay: float) -> Act:
    """The fault calls a service that takes so many seconds to answer."""

    class Answer(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            time.sleep(delay)
            with suppress(OSError):
                self.request.send(b"1")

    def act(scene: Scene) -> None:
        server = scene.enter_context(_Backend(("127.0.0.1", 0), Answer))
        threading.Thread(target=server.serve_forever).start()
        scene.callback(server.shutdown)
        plant(fault, server.server_address[1])(scene)

    return act


def slow_log_reader(scene: Scene) -> None:
    pipe = scene.jvm.directory / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    scene.callback(os.close, reader)

    def read() -> None:
        with suppress(BlockingIOError):
            os.read(reader, 4096)

    scene.enter_context(repeating(0.1, read))
    plant("Logging.to", pipe)(scene)


def slow_disk(scene: Scene) -> None:
    group = scene.group("io" if Cgroup.versions("io") else "blkio")
    group.limit_writes(scene.disk.stat().st_dev, 20)


def quota(cpus: float) -> Act:
    return lambda scene: scene.group("cpu").limit_cpu(cpus)


def neighbours(scene: Scene) -> None:
    for _ in range(3 * len(os.sched_getaffinity(0))):
        scene.spawn("sha256sum", "/dev/zero")


def idle_optimiser(scene: Scene) -> None:
    for tid in scene.jvm.thread_ids("C2 CompilerThread"):
        os.sched_setscheduler(tid, os.SCHED_IDLE, os.sched_param(0))


def debug(*commands: str) -> Act:
    """Attaches jdb to a DEBUGGABLE JVM."""

    def act(scene: Scene) -> None:
        jdb = scene.spawn(scene.jvm.jdk.tool("jdb"), "-attach", DEBUG_ADDRESS)
        assert jdb.stdin
        jdb.stdin.write("".join(f"{command}\n" for command in commands).encode())
        jdb.stdin.flush()

    return act


def retransform(name: str, pause: float) -> Act:
    """Has the agent retransform a class again and again."""

    def act(scene: Scene) -> None:
        draft = scene.jvm.directory / "order"

        def order() -> None:
            draft.write_text(name)
            draft.rename(draft.with_name("retransform"))

        scene.enter_context(repeating(pause, order))

    return act
