# SPDX-License-Identifier: MIT
"""What `diagnose` says of threads that wait: deadlocks, locks, pools, backends and carriers."""

import http.client
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from diagnosing import by_id, find, line_of, report_with, rule_out

from harness import Jvm, nearest_jdk, wait_until
from harness.exporter import Exporter

WAITS = {"deadlock", "threads-blocked", "threads-waiting", "carriers-pinned"}


@contextmanager
def load(jvm, path, clients):
    """Each client asks again as soon as it has its answer."""
    port, ended, answers = int(jvm.ask("port")), threading.Event(), []

    def ask():
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            while not ended.is_set():
                connection.request("GET", path)
                response = connection.getresponse()
                assert response.read() and response.status == 200
                answers.append(1)

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(ask) for _ in range(clients)]
        try:
            wait_until(lambda: len(answers) > 2 * clients or any(it.done() for it in running))
            yield
        finally:
            ended.set()
        for client in running:
            client.result()


@contextmanager
def slow_backend():
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(0.3)
            self.request.sendall(b"!")

    class Backend(socketserver.ThreadingTCPServer):
        request_queue_size = 64

    with Backend(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def server(name, version):
    return Jvm(nearest_jdk(version, least=11), "Servers", ["-XX:+UseSerialGC"], [name])


def test_tomcat_with_an_exhausted_pool(jitctl):
    with server("tomcat", 17) as jvm, load(jvm, "/pool", 16):
        (finding,) = find(jitctl, jvm, "threads-waiting")
        assert finding["methods"][0] == "Servers.query" and "from a pool" in finding["summary"]
        assert f"Servers.query, line {line_of('// borrows', 'Servers')}" in finding["evidence"]
        assert "BasicDataSource.getConnection" in finding["evidence"]
        assert "larger" in finding["advice"]
        jvm.ask("pool 16")
        wait_until(lambda: "from a pool" not in str(jitctl.json("diagnose", jvm.pid, "-d", 0.5)))


@pytest.mark.parametrize("name, version", [("tomcat", 21), ("jetty", 11), ("netty", 25)])
def test_a_server_is_healthy_until_its_backend_is_slow(jitctl, name, version):
    with server(name, version) as jvm, slow_backend() as port:
        rule_out(jitctl, jvm, *WAITS, seconds=0.5)
        with load(jvm, "/page", 16):
            findings = jitctl.json("diagnose", jvm.pid, "-d", 1)["findings"]
            assert not [it for it in findings if it["id"] in WAITS and it["severity"] != "info"]
        rule_out(jitctl, jvm, *WAITS, seconds=0.5)
        with load(jvm, f"/backend/{port}", 16):
            (finding,) = find(jitctl, jvm, "threads-waiting")
    assert finding["methods"][0] == "Servers.callBackend" and "socket" in finding["summary"]
    assert f"line {line_of('// reads', 'Servers')}" in finding["evidence"]


@pytest.mark.parametrize(
    "troubles, methods",
    [
        (["hen", "egg"], {"Troubles$Egg.<clinit>", "Troubles$Hen.<clinit>"}),
        (["deadlock"] * 2, {"Troubles.lockBoth"}),
    ],
)
def test_a_deadlock_is_no_other_finding(jdk, jitctl, troubles, methods):
    with Jvm(jdk, "Troubles", [], troubles) as jvm:
        (finding,) = find(jitctl, jvm, "deadlock", seconds=0.3, least="critical")
        others = by_id(jitctl.json("diagnose", jvm.pid, "-d", 0.5)["findings"])
    assert set(finding["methods"]) == methods and '"worker-1" waits in' in finding["evidence"]
    assert not others.keys() & {"threads-blocked", "threads-waiting", "unexplained"}


def test_a_lock_and_its_owner(jdk, jitctl):
    with Jvm(jdk, "Troubles", [], ["reentrant-lock"] * 7) as jvm:
        (finding,) = find(jitctl, jvm, "threads-blocked", seconds=0.5)
    assert finding["methods"] == ["Troubles.holdLock"] and "On average 6 of" in finding["summary"]
    assert "its owner was sleeping in Troubles.holdLock" in finding["evidence"]


def test_an_owner_that_computes(any_jdk, jitctl):
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Troubles::computeLong"]
    with Jvm(any_jdk, "Troubles", flags, ["busy-lock"] * 7) as jvm:
        _, finding = report_with(jitctl, jvm, "threads-blocked", "running in Troubles.computeLong")
    assert finding["methods"] == ["Troubles.computeLong", "Troubles.computeLocked"]


def test_a_running_owner_is_named_only_for_what_it_does_with_the_lock(any_jdk, jitctl):
    """The method that takes the lock also computes without it."""
    with Jvm(any_jdk, "Outage") as jvm:
        jvm.ask("crowd")
        named = []

        def names_an_owner():
            (finding,) = find(jitctl, jvm, "threads-blocked", seconds=1)
            named.extend(finding["methods"])
            return finding["methods"][0] == "Outage.audit"

        for _ in range(3):
            wait_until(names_an_owner, "the owner's method is named")
    assert set(named) == {"Outage.audit", "Outage.lambda$newOperation$0"}


@pytest.mark.jdks(min=21)
def test_virtual_threads_that_sleep_in_synchronized(jdk, jitctl):
    """They pin their carriers up to JDK 23. Later they only keep each other out."""
    flags = ["-Djdk.virtualThreadScheduler.parallelism=2"]
    with Jvm(jdk, "Troubles", flags, ["virtual-lock"] * 8) as jvm:
        pins = jdk.version < 24
        (finding,) = find(jitctl, jvm, "carriers-pinned" if pins else "threads-blocked")
        if not pins:
            rule_out(jitctl, jvm, "carriers-pinned", seconds=0.3)
    assert finding["methods"] == ["Troubles.guarded"]
    assert "synchronized" in finding["evidence" if pins else "summary"]


def test_a_thread_that_has_not_run_may_have_joined_a_deadlock(any_jdk, jitctl):
    """Among many threads, a dump takes over what the last one knew of those that had no CPU."""
    with Jvm(any_jdk, "Stuck", args=["asleep", "crowd=120"]) as jvm:
        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            before = exporter.wait_for("threads", 120)
            assert before.sum("deadlocked_threads") == 0
            jvm.ask("signal")
            after = exporter.wait_for("deadlocked_threads", 2)
    assert after.sum("deadlocked_threads") == 2 and after.sum("threads", state="sleeping") == 120
    assert after.sum("threads", state="parked") == before.sum("threads", state="parked") + 1
