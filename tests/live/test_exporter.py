# SPDX-License-Identifier: MIT
"""The exporter's routes, on JVMs that each test selects by pid or by a name of its own."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPResponse
from pathlib import Path

import pytest

from harness import TIER3, Cgroup, Jitctl, Jvm, wait_until, workload_jar
from harness.exporter import Exporter
from harness.viewers import chromium, output_of, pprof, pprof_program

HOSTILE = "<img\tsrc=x>\"'\\\n\033[31m\u65e5"
SHOWN = "<img\\u0009src=x>\"'\\\\n\\u001b[31m\u65e5"
PROFILE = "/debug/pprof/profile"
CONTAINER = uuid.uuid4().hex * 2


def jar_named(directory, name, workload):
    return ["-jar", str(workload_jar(workload, directory / name, {"Main-Class": workload}))]


@pytest.fixture(scope="module")
def busy(any_jdk):
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        jvm.run_operations(5000)
        yield jvm


@pytest.fixture(scope="module")
def idle(any_jdk, tmp_path_factory):
    launch = jar_named(tmp_path_factory.mktemp("jar"), f"{HOSTILE}.jar", "Idle")
    options = {"launch": launch, "env": {"LC_ALL": "C.UTF-8"}}
    with Jvm(any_jdk, "Idle", ["-Dpassword=hunter2"], ["hunter2"], **options) as jvm:
        yield jvm


@pytest.fixture(scope="module")
def exporter(busy, idle):
    with Jitctl() as jitctl:
        options = ["--methods", 2, "--allow-host", "asked.test"]
        with Exporter(jitctl, "--pid", f"{busy.pid},{idle.pid}", *options) as running:
            running.wait_for("jvm_up", 2)
            yield running


def test_metrics_are_clean_and_true(exporter, busy, idle):
    scrape = exporter.wait_for("finding", pid=busy.pid, id="counter-overhead")
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=scrape.text.encode(), capture_output=True
    )
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, b"", b"")
    assert all("pid" in sample.labels for sample in scrape.samples)
    assert scrape.find("jvm_info", pid=idle.pid, service_name=f"{SHOWN}.jar")
    assert scrape.find("jvm_info", pid=busy.pid, main="Loop")

    assert scrape.sum("finding", pid=busy.pid, id="tier-capped") == 1
    assert scrape.find("finding", pid=busy.pid, id="gc-bound")[0].value == 0
    of_idle = wait_until(lambda: exporter.scrape().find("finding", pid=idle.pid, id="tier-capped"))
    assert [sample.value for sample in of_idle] == [0]
    assert len(scrape.find("method_cpu_seconds_total", pid=busy.pid)) == 2

    listed = Counter(body.tier for body in idle.codelist() if body.state == 0)
    for tier in range(1, 5):
        assert scrape.sum("bodies", pid=idle.pid, tier=tier) == pytest.approx(listed[tier], abs=15)
    assert 0 < scrape.sum("code_cache_used_bytes") < scrape.sum("code_cache_capacity_bytes")


def test_cpu_seconds_follow_the_kernel_and_never_fall(exporter, busy):
    def reading():
        """None if the JVM ran on for long between the scrape and the kernel's figure."""
        before, scrape, after = busy.cpu_seconds(), exporter.scrape(), busy.cpu_seconds()
        return after - before < 0.03 and (scrape, after)

    exporter.wait_for("samples_total", 10, pid=busy.pid)
    scrapes, kernel = [], []
    while not kernel or kernel[-1] < kernel[0] + 2:
        busy.run_cpu_seconds(0.05)
        scrape, seconds = wait_until(reading, "a scrape is prompt")
        scrapes.append(scrape)
        kernel.append(seconds)

    def rise(name, **labels):
        first, last = (scrapes[i].sum(name, pid=busy.pid, **labels) for i in (0, -1))
        return last - first

    assert scrapes[-1].sum("cpu_seconds_total", pid=busy.pid) == pytest.approx(kernel[-1], rel=0.05)
    assert rise("cpu_seconds_total") == pytest.approx(kernel[-1] - kernel[0], rel=0.05)
    assert rise("cpu_seconds_total", tier=3) > 0.8 * rise("cpu_seconds_total")
    assert 0.1 < rise("site_cpu_seconds_total") <= rise("cpu_seconds_total", tier=3)
    for before, after in zip(scrapes, scrapes[1:]):
        for sample in (sample for sample in before.samples if sample.name.endswith("_total")):
            later = after.find(sample.name, **sample.labels)
            assert later or sample.name == "method_cpu_seconds_total", sample  # only the hottest
            assert all(each.value >= sample.value for each in later)


def test_twenty_profiles_at_once(exporter, busy, idle, tmp_path):
    queries = [f"&pid={busy.pid}"] * 18 + [f"&pid={idle.pid}", ""]
    before = exporter.scrape().sum("samples_total")
    with ThreadPoolExecutor(len(queries)) as pool:
        bodies = list(
            pool.map(lambda query: exporter.fetch(f"{PROFILE}?seconds=2{query}"), queries)
        )
    taken = exporter.scrape().sum("samples_total") - before

    raws = []
    for body in bodies:
        (tmp_path / "profile").write_bytes(body)
        raws.append(pprof(tmp_path / "profile", "-raw", "-symbolize=none"))
    for raw in raws[:18] + raws[19:]:
        assert "Duration: 2s" in raw and "Loop" in raw
        assert f"pid:[{busy.pid}] service_name:[Loop]" in raw
        # Each has about all the samples that were taken, so they shared them.
        assert taken / 4 < int(re.search(r"Comment: (\d+) samples", raw)[1]) <= taken
    assert "samples/count cpu/nanoseconds" in raws[18] and "Loop" not in raws[18]


def test_targets_and_health(exporter, busy, idle):
    assert exporter.fetch("/healthz") == b"ok\n"
    groups = json.loads(exporter.fetch("/targets"))
    assert all(group["targets"] == [exporter.address] for group in groups)
    assert {g["labels"]["__param_pid"]: g["labels"]["service_name"] for g in groups} == {
        str(busy.pid): "Loop",
        str(idle.pid): f"{SHOWN}.jar",
    }
    for path in ["/", "/metrics", "/targets", f"/?pid={idle.pid}"]:
        assert b"hunter2" not in exporter.fetch(path)
    assert f'pid="{busy.pid}"' not in exporter.fetch(f"/metrics?pid={idle.pid}").decode()


def test_landing_page(exporter, busy):
    exporter.wait_for("finding", pid=busy.pid, id="tier-capped")
    with chromium() as browser:
        browser.get(f"http://{exporter.address}/")
        table = browser.find_element("css selector", "table").text
        assert f"{SHOWN}.jar" in table and "tier-capped" in table
        assert browser.find_elements("css selector", "img") == []
        browser.find_element("link text", str(busy.pid)).click()
        browser.find_element("css selector", ".search").send_keys("Loop")
        matched = browser.find_element("css selector", ".matched")
        assert float(wait_until(lambda: re.search(r"([\d.]+)%", matched.text))[1]) > 50
        assert "-XX:TieredStopAtLevel=3" in browser.find_element("css selector", "body").text
        assert browser.get_log("browser") == []


def send(exporter, request):
    client = socket.create_connection(("127.0.0.1", exporter.port), timeout=30)
    client.sendall(request)
    return client


def answered(clients):
    return select.select(clients, [], [], 0)[0]


def status_of(client):
    with client, HTTPResponse(client) as answer:
        answer.begin()
        date = parsedate_to_datetime(answer.headers["Date"])
        assert date.timestamp() == pytest.approx(time.time(), abs=300)
        return answer.status


def test_a_whole_url_overrides_the_host_header(exporter):
    request = b"GET HTTP://asked.test:1/targets HTTP/1.1\r\nHost: ignored.test\r\n\r\n"
    with send(exporter, request) as client, HTTPResponse(client) as answer:
        answer.begin()
        assert answer.status == 200
        assert [group["targets"] for group in json.load(answer)] == [["asked.test:1"]] * 2


ROUTES = ["/", "/metrics", PROFILE, "/targets", "/healthz"]


def status_for_host(exporter, host, path="/healthz"):
    return status_of(send(exporter, f"GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode()))


def test_loopback_answers_only_to_its_own_names(exporter, jitctl):
    for host in ["localhost", "LocalHost.:80", "127.0.0.1:1", "127.1.2.3", "[::1]:9", "Asked.test"]:
        assert status_for_host(exporter, host) == 200, host
    foreign = ["localhost.page.test", "127.0.0.1.page.test", "a.asked.test", "0.0.0.0", "[::]"]
    for host in [*foreign, f"page.test:{exporter.port}"]:
        assert status_for_host(exporter, host) == 403, host
    for host in ["localhost:1@page.test", "localhost page.test", ":80"]:
        assert status_for_host(exporter, host) == 400, host
    for path in [*ROUTES, "/missing"]:
        assert status_for_host(exporter, "page.test", path) == 403, path
    assert status_for_host(exporter, "localhost", "http://page.test/metrics") == 403
    wrong = ["exporter", "--listen", "127.0.0.1:0", "--allow-host", "a,b"]
    assert "'a,b' is not one name" in jitctl.fails(*wrong, status=2)


def test_unknown_parameters_are_refused_by_name(exporter, busy, idle):
    for path, name in [
        *[(f"{route}?since=1", "since") for route in ROUTES],
        (f"{PROFILE}?seconds=1&pid={busy.pid}&debug", "debug"),
        ("/metrics?seconds=1", "seconds"),
        ("/metrics?PID=1", "PID"),
        ("/metrics?pid%00=1", "pid\ufffd"),
        (f"/targets?pid={busy.pid}", "pid"),
        ("/healthz?%1b[2J", "\\u001b[2J"),
    ]:
        status, body = exporter.get(path)
        assert (status, f"unknown parameter '{name}'" in body.decode()) == (400, True), path
    assert exporter.get(f"/metrics?pid={busy.pid}&pid={idle.pid}")[0] == 400
    # Alloy and Parca add `seconds` once for each target to a job's own parameters.
    for path in ["/metrics?", "/healthz?&", f"{PROFILE}?pid={idle.pid}&seconds=1&seconds=14"]:
        assert exporter.get(path)[0] == 200, path


ASK = """
import http.client, sys
for address in sys.argv[1:]:
    client = http.client.HTTPConnection(address, 9470)
    client.request("GET", "/healthz", headers={"Host": "node.test"})
    print(client.getresponse().status)
"""
RAISE_LOOPBACK = """
import fcntl, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
"""


@pytest.mark.parametrize(
    "setting, addresses",
    [("bindv6only", ["127.0.0.1", "::1"]), ("conf/all/disable_ipv6", ["127.0.0.1"])],
)
def test_a_bare_port_is_bound_for_both_families(jitctl, idle, setting, addresses):
    script = f'"$0" -c "$1"; shift; echo 1 >/proc/sys/net/ipv6/{setting}; exec "$@"'
    own_network = ["unshare", "--net", "sh", "-ec", script, sys.executable, RAISE_LOOPBACK]
    mine = ["exporter", "--pid", idle.pid, "--listen=:9470"]
    with jitctl.start(*mine, prefix=own_network) as run:
        run.wait_for("Serving http://[::]:9470/")
        answers = output_of("nsenter", "-n", "-t", run.pid, sys.executable, "-c", ASK, *addresses)
        assert answers.split() == ["200"] * len(addresses)
        run.stop()
    assert "for loopback" in jitctl.fails(*mine, "--allow-host=a", prefix=own_network, status=2)


def test_pprof_fetches_a_profile(exporter, busy, tmp_path):
    url = f"http://localhost:{exporter.port}{PROFILE}?pid={busy.pid}"
    env = {**os.environ, "PPROF_TMPDIR": str(tmp_path)}
    assert "Duration: 1s" in output_of(pprof_program(), "-top", "-seconds=1", url, env=env)


def test_pprof_shows_why_it_was_refused(exporter):
    command = [pprof_program(), "-top", f"http://{exporter.address}{PROFILE}?pid=1"]
    assert b"no JVM with pid 1" in subprocess.run(command, capture_output=True).stderr


def test_refusals(exporter, jitctl, idle):
    for path, status, message in [
        (f"{PROFILE}?pid=1", 404, b"no JVM with pid 1"),
        ("/metrics?pid=1", 404, b"no JVM with pid 1"),
        (f"{PROFILE}?pid=x", 400, b"pid must be"),
        (f"{PROFILE}?pid=99999999999999999999", 400, b"pid must be"),
        *[(f"{PROFILE}?seconds={n}", 400, b"1 to 300") for n in ["0", "-1", "301", "1e9", ""]],
        ("/../etc/passwd", 404, b"/metrics"),
    ]:
        code, body = exporter.get(path)
        assert (code, message in body) == (status, True), path
    for request, status in [
        (b"POST /metrics HTTP/1.1\r\nHost: a\r\n\r\n", 405),
        (b"GET /metrics HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n", 413),
        (b"GET /" + b"a" * 17000 + b" HTTP/1.1\r\n\r\n", 414),
        (b"GET / HTTP/1.1\r\nX: " + b"a" * 17000 + b"\r\n\r\n", 431),
        (b"GET /healthz HTTP/1.1\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nno colon\r\n\r\n", 400),
        (b'GET /targets HTTP/1.1\r\nHost: "\xff\r\n\r\n', 400),
    ]:
        assert status_of(send(exporter, request)) == status, request[:40]
    with send(exporter, b"\xff\x00\x01\r\n\r\n") as client:
        assert client.recv(4096)[:12] in (b"", b"HTTP/1.1 400")
    assert exporter.scrape().sum("jvm_up") == 2

    mine = ["exporter", "--pid", idle.pid]
    assert "port is in use" in jitctl.fails(*mine, "--listen", exporter.address)
    assert "ADDR:PORT" in jitctl.fails(*mine, "--listen", "9470", status=2)
    assert "without --tune" in jitctl.fails(*mine, "--keep", status=2)
    assert "--pid or --match" in jitctl.fails("exporter", "--tune", "--listen", "none", status=2)
    assert "no JVM has pid" in jitctl.fails("exporter", "--pid", os.getpid())


def open_files(exporter, pattern):
    names = []
    for descriptor in Path(f"/proc/{exporter.run.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            names.append(os.readlink(descriptor))
    return [name for name in names if re.match(pattern, name)]


def holds(exporter, pid):
    """Whether the exporter has a file of that process's /proc directory open."""
    return bool(open_files(exporter, rf"/proc/{pid}\b"))


def test_scrapes_go_on_among_slow_clients_and_too_many_profiles(exporter):
    sockets = len(open_files(exporter, "socket:"))
    with ExitStack() as clients:
        request = f"GET {PROFILE}?seconds=300 HTTP/1.0\r\n\r\n".encode()
        asked = [clients.enter_context(send(exporter, request)) for _ in range(128 + 12)]
        # A further request before this could take one of the 128 places, and then leave it free.
        wait_until(lambda: len(answered(asked)) >= 12, "profiles are refused")
        assert [status_of(client) for client in answered(asked)] == [429] * 12
        assert exporter.get(f"{PROFILE}?pid=1")[0] == 429
        slow = [clients.enter_context(send(exporter, b"GET /metr")) for _ in range(600)]
        started = time.monotonic()
        assert exporter.scrape().sum("jvm_up") == 2
        assert time.monotonic() - started < 4, "it waited for slow clients to time out"
        assert [status_of(client) for client in (slow[0], slow[-1])] == [408, 408]
    wait_until(lambda: len(open_files(exporter, "socket:")) <= sockets, "all are closed")
    assert exporter.get(f"{PROFILE}?pid=1")[0] == 404


def test_read_only_exporter_is_under_seccomp(exporter):
    def filters(pid):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.search(r"Seccomp_filters:\t(\d+)", status)[1])

    assert filters(exporter.run.pid) == filters("self") + 1


def test_metrics_only(jitctl, busy):
    with Exporter(jitctl, "--pid", busy.pid, "--metrics-only") as exporter:
        scrape = exporter.wait_for("cpu_seconds_total", 0.1, tier=3)
        assert scrape.find("method_cpu_seconds_total") == []
        assert exporter.get(f"{PROFILE}?seconds=1")[0] == 403
        assert b"canvas" not in exporter.fetch("/")


def test_jvms_come_and_go_beside_a_stopped_one(jdk, jitctl, tmp_path):
    name = uuid.uuid4().hex
    launch = jar_named(tmp_path, f"{name}.jar", "Loop")
    with Jvm(jdk, "Loop", launch=launch, args=[1]) as stopped, Jvm(jdk, "Idle") as unselected:
        os.kill(stopped.pid, signal.SIGSTOP)
        with Exporter(jitctl, "--match", name) as exporter:
            exporter.wait_for("bodies", pid=stopped.pid)
            contained = ["unshare", "--pid", "--mount", "--fork", "--mount-proc"]
            with Jvm(jdk, "Loop", launch=launch, args=[1], prefix=contained) as jvm:
                scrape = exporter.wait_for("samples_total", 5, pid=jvm.pid)
                assert holds(exporter, jvm.pid)
                assert scrape.sum("jvm_up") == 2 and not scrape.find("jvm_up", pid=unselected.pid)
            wait_until(lambda: f'pid="{jvm.pid}"' not in exporter.scrape().text, "its series go")
            assert exporter.get(f"{PROFILE}?pid={jvm.pid}")[0] == 404
            wait_until(lambda: not holds(exporter, jvm.pid), "its descriptors are closed")


def test_threads_by_state_and_a_deadlock(any_jdk, jitctl, idle):
    with (
        Jvm(any_jdk, "Troubles", [], ["deadlock"] * 2) as jvm,
        Exporter(jitctl, "--pid", jvm.pid, "--pid", idle.pid) as exporter,
    ):
        exporter.wait_for("threads", pid=idle.pid)
        scrape = exporter.wait_for("finding", pid=jvm.pid, id="deadlock")
    assert scrape.sum("threads", pid=jvm.pid, state="blocked") == 2
    assert scrape.sum("deadlocked_threads", pid=jvm.pid) == 2
    assert scrape.find("deadlocked_threads", pid=idle.pid)[0].value == 0


def test_container_is_on_the_info_metric(any_jdk, jitctl):
    with Cgroup("cpu", below=f"docker-{CONTAINER}.scope") as group, Jvm(any_jdk, "Idle") as jvm:
        group.add(jvm.pid)
        with Exporter(jitctl, "--match", CONTAINER[:12]) as exporter:
            exporter.wait_for("jvm_info", pid=jvm.pid, container=CONTAINER)


def test_unreadable_jvm_is_down(any_jdk, jitctl, busy, public_dir):
    launch = jar_named(public_dir, "idle.jar", "Idle")
    nobody = ["setpriv", "--reuid=65534"]
    no_ptrace = ["setpriv", "--bounding-set=-sys_ptrace"]
    with Jvm(any_jdk, "Idle", prefix=nobody, launch=launch) as jvm:
        with Exporter(jitctl, "--pid", jvm.pid, prefix=no_ptrace) as exporter:
            scrape = exporter.wait_for("jvm_info", pid=jvm.pid)
            assert [sample.value for sample in scrape.find("jvm_up")] == [0]
            assert exporter.get(f"{PROFILE}?pid={jvm.pid}")[0] == 503
            assert f"jitctl check {jvm.pid}" in exporter.fetch("/").decode()


def test_tune_survives_a_crash_and_restores_on_sigterm(any_jdk, jitctl):
    def sites_off(jvm):
        return jitctl.json("status", jvm.pid)["patched_sites"]

    with Jvm(any_jdk, "Loop", [TIER3], [1]) as jvm:
        with Exporter(jitctl, "--tune", "--pid", jvm.pid) as exporter:
            scrape = exporter.wait_for("patched_sites")
            assert scrape.sum("decisions_total", action="off") >= scrape.sum("patched_bodies") > 0
            assert scrape.sum("pause_seconds_count") == scrape.sum(
                "pause_seconds_bucket", le="+Inf"
            )
            assert scrape.sum("pause_seconds_sum") > 0
            output_of("promtool", "check", "metrics", input=scrape.text)
            exporter.run.kill()
        left = sites_off(jvm)
        assert left > 0

        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            assert exporter.wait_for("patched_sites").sum("patched_sites") == left
        assert sites_off(jvm) == left

        with Exporter(jitctl, "--tune", "--pid", jvm.pid) as exporter:
            assert exporter.wait_for("jvm_tuned").sum("patched_sites") >= left
            exporter.run.stop(signal.SIGTERM)
        assert sites_off(jvm) == 0
        jvm.run_operations(10)
