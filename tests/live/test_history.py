# SPDX-License-Identifier: MIT
"""The exporter's history: what is found afterwards, and what a bad disk does."""

import gzip
import os
import sqlite3
import subprocess
import time
import urllib.request
from contextlib import closing, contextmanager
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import Jitctl, Jvm, wait_until
from harness.exporter import Exporter
from harness.firefox import firefox
from harness.viewers import chromium

HOUR = 3600
TIMES = {
    "jvms": ["first", "last"],
    **{table: ["start", "stop"] for table in ("chapters", "samples", "readings", "episodes")},
}


def share_of(profile, method):
    stacks = profile["stacks"]
    inside = sum(
        stack["value"] for stack in stacks if method in [frame["name"] for frame in stack["frames"]]
    )
    return inside / sum(stack["value"] for stack in stacks)


def blocked(exporter, query=""):
    findings = exporter.json(f"/findings?{query}")["findings"]
    return [finding for finding in findings if finding["id"] == "threads-blocked"]


def saved_until(exporter):
    return max([0] + [reading["until"] for reading in exporter.json("/timeline")["readings"]])


def wait_for_saving(exporter, seconds=0):
    goal = time.time() + seconds
    wait_until(lambda: saved_until(exporter) > goal, "the history gets that far", interval=0.3)


def make_older(storage, seconds):
    with closing(sqlite3.connect(storage / "history.db")) as store, store:
        for table, columns in TIMES.items():
            changes = ", ".join(f"{column} = {column} - {seconds * 10**9}" for column in columns)
            store.execute(f"UPDATE {table} SET {changes}")


@pytest.fixture(scope="module")
def outage(any_jdk, tmp_path_factory):
    """A JVM had a fault for 20 s and exited, its exporter was killed, and an hour has passed."""
    storage = tmp_path_factory.mktemp("history") / "a b" / "store"
    with Jitctl() as jitctl:
        with Jvm(any_jdk, "Outage", ["-Dpassword=hunter2"]) as jvm:
            jvm.ask("gc")  # it has no figure for its metaspace before
            options = ["--storage", storage, "--period", "1s"]
            with Exporter(jitctl, "--pid", jvm.pid, *options) as first:
                wait_for_saving(first, 3)
                start = time.time()
                jvm.ask("jam")
                wait_for_saving(first, 19)
                jvm.ask("calm")
                end = time.time()
                wait_for_saving(first, 3)
                first.run.kill()
        make_older(storage, HOUR)
        with Exporter(jitctl, "--match", "no such JVM", *options) as exporter:
            facts = {"start": start - HOUR, "end": end - HOUR, "storage": storage}
            yield SimpleNamespace(exporter=exporter, jitctl=jitctl, pid=jvm.pid, **facts)


def check_the_finding(outage):
    exporter = outage.exporter
    [finding] = blocked(exporter, f"pid={outage.pid}&from=-2h&until=-30m")
    assert (finding["pid"], finding["severity"]) == (outage.pid, "critical")
    assert finding["methods"] == ["Outage.audit", "Outage.lambda$newOperation$0"]
    assert outage.start - 12 < finding["from"] < outage.start + 10
    assert outage.end - 10 < finding["until"] < outage.end + 12
    assert blocked(exporter, "from=-30m") == blocked(exporter, f"until={outage.start - 60}") == []

    report, dump = (exporter.fetch(finding[link]).decode() for link in ("report", "threads"))
    assert "threads-blocked: critical" in report and "Outage.audit" in report
    assert "-Dpassword" in report and "hunter2" not in report
    assert "worker-" in dump and "java.lang.Object" in dump


def check_the_profiles(outage):
    def profile(route, start, end):
        query = f"pid={outage.pid}&from={start}&until={end}"
        return outage.exporter.profile(outage.jitctl, f"/debug/pprof/{route}?{query}")

    zone = timezone(timedelta(hours=5, minutes=30))
    dates = [
        datetime.fromtimestamp(at, zone).isoformat() for at in (outage.start + 2, outage.end - 2)
    ]
    during = profile("profile", quote(dates[0]), dates[1])
    assert share_of(during, "Outage.audit") > 0.8
    assert 15 < during["duration_seconds"] < outage.end - outage.start
    assert share_of(profile("profile", "-2h", outage.start - 1), "Outage.audit") == 0
    wall = profile("wall", outage.start + 2, outage.end - 2)
    waits = [stack for stack in wall["stacks"] if stack["state"] == "blocked"]
    waited = sum(stack["value"] for stack in waits)
    # The time may hold one tick more than its length pays for, and a busy exporter's are long.
    tick = waited / sum(stack["count"] for stack in waits)
    assert 30 * (wall["duration_seconds"] - tick) < waited < 40 * (wall["duration_seconds"] + tick)
    assert any(
        "Outage.audit" in (stack["owner"] or [])
        for stack in profile("mutex", "-2h", "now")["stacks"]
    )
    assert profile("profile", "-30m", "now")["stacks"] == []

    readings = outage.exporter.json(f"/timeline?pid={outage.pid}&from=-2h&until=-30m")["readings"]
    assert max(reading["threads_blocked"] or 0 for reading in readings) >= 32
    last = readings[-1]
    assert 0 <= last["heap_used_bytes"] < last["heap_capacity_bytes"]
    assert 0 < last["metaspace_bytes"] < last["resident_bytes"] and last["collection_share"] < 0.5


def query_of(browser):
    return {name: value for name, [value] in parse_qs(urlsplit(browser.current_url).query).items()}


def value(browser, selector, member):
    return browser.execute_script(f"return document.querySelector(arguments[0]).{member}", selector)


def follow(browser, action):
    before = browser.current_url
    action()
    wait_until(lambda: browser.current_url != before, "another page opens")
    wait_until(lambda: browser.execute_script("return document.readyState") == "complete")


def drag(browser, start, end, keys=()):
    cover = browser.find_element("css selector", ".timeline .cover")
    low, high = (float(value(browser, ".cover", f"dataset.{name}")) for name in ("from", "until"))
    x = [round(((at - low) / (high - low) - 0.5) * cover.rect["width"]) for at in (start, end)]
    actions = ActionChains(browser, duration=0)
    for key in keys:
        actions.key_down(key)
    actions.move_to_element_with_offset(cover, x[0], 0).click_and_hold()
    actions.move_to_element_with_offset(cover, x[1], 0).release()
    for key in keys:
        actions.key_up(key)
    follow(browser, actions.perform)


def check_the_page(outage, browser):
    browser.get(f"http://{outage.exporter.address}/")
    follow(browser, browser.find_element("link text", str(outage.pid)).click)
    text = browser.find_element("tag name", "body").text
    assert value(browser, "title", "textContent").startswith(f"Outage, pid {outage.pid} on ")
    assert "Exited" in text and "threads-blocked: critical" in text and "Outage.audit" in text
    assert "`" not in value(browser, "details", "textContent")

    drag(browser, outage.start + 5, outage.start + 10)
    chosen = query_of(browser)
    assert datetime.fromisoformat(chosen["from"]).timestamp() == pytest.approx(
        outage.start + 5, abs=1.5
    )
    assert "Outage.audit" in value(browser, ".flame", "innerHTML")

    drag(browser, outage.start - 2.5, outage.start - 1.5, [Keys.SHIFT])
    assert query_of(browser)["from"] == chosen["from"] and "base_until" in query_of(browser)
    assert ", against " in browser.find_element("tag name", "body").text
    follow(browser, browser.back)
    assert value(browser, "[name=base_from]", "value") == ""

    field = browser.find_element("name", "from")
    follow(browser, lambda: field.send_keys(Keys.END, Keys.BACKSPACE * 20, "-2h", Keys.ENTER))
    assert query_of(browser) == {**chosen, "from": "-2h"}


def test_a_short_fault_is_found_an_hour_later(outage):
    check_the_finding(outage)
    check_the_profiles(outage)
    for launch in (chromium, firefox):
        with launch() as browser:
            check_the_page(outage, browser)
    modes = {path.stat().st_mode & 0o777 for path in outage.storage.iterdir()}
    assert (outage.storage.stat().st_mode & 0o777, modes) == (0o700, {0o600})


@pytest.fixture(scope="module")
def jvm(any_jdk):
    with Jvm(any_jdk, "Outage") as running:
        yield running


def test_without_storage_it_is_in_memory_and_fresh(jitctl, jvm):
    with Exporter(jitctl, "--pid", jvm.pid, "--period", "1m") as exporter:
        scrape = exporter.wait_for("samples_total", 5)
        assert scrape.find("history_size_bytes", place="memory") and scrape.sum("history_up") == 1
        profile = exporter.profile(jitctl, f"/debug/pprof/profile?from=-15m&pid={jvm.pid}")
        assert profile["samples"] >= scrape.sum("samples_total")

        for path, status, word in [
            ("/findings?from=yesterday", 400, "from is not a time"),
            ("/findings?from=2027-01-01T03:00:00", 400, "time zone"),
            ("/findings?from=-1m&until=-2m", 400, "before"),
            ("/findings?from=-1m&from=-2m", 400, "twice"),
            ("/findings?from=1798761600000", 400, "seconds since the epoch"),
            ("/findings?pid=1", 404, "remembered"),
            ("/debug/pprof/profile?from=-1m&seconds=1", 400, "either"),
            ("/debug/pprof/wall?until=-1m", 400, "from is needed"),
            ("/?base_from=-1m", 400, "base_until"),
            ("/?measure=<b>", 400, "measure"),
            ("/?span=0", 400, "span"),
            ("/incident/report?id=1", 404, "expired"),
            ("/incident/threads?id=1%20OR%201", 400, "id must be"),
        ]:
            answer = exporter.get(path)
            assert answer[0] == status and word in answer[1].decode(), (path, answer)
        for query in (
            "from=0&until=1",
            "from=4000000000&until=4000000001",
            "span=300d",
            "measure=wall",
        ):
            assert b"</html>" in exporter.fetch(f"/?pid={jvm.pid}&{query}")

        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for offer, packed in [("br, GZIP;q=0.5", True), ("gzip;q=0", False), ("identity", False)]:
            url = f"http://{exporter.address}/metrics"
            with opener.open(
                urllib.request.Request(url, headers={"Accept-Encoding": offer})
            ) as answer:
                assert (answer.headers["Content-Encoding"] == "gzip") == packed
                assert b"jitctl_jvm_up" in (gzip.decompress if packed else bytes)(answer.read())


@contextmanager
def small_disk(directory):
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "none", directory], check=True
    )
    try:
        yield directory
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def fill(disk):
    with open(disk / "filler", "wb", buffering=0) as filler, pytest.raises(OSError):
        while True:
            filler.write(bytes(4096))


def test_a_full_disk_stops_nothing_and_loses_nothing(jitctl, jvm, tmp_path):
    with small_disk(tmp_path) as disk:
        options = ["--pid", jvm.pid, "--storage", disk / "store", "--period", "1s"]
        fill(disk)
        with Exporter(jitctl, *options) as exporter:
            scrape = exporter.wait_for("jvm_up")
            assert scrape.sum("history_up") == 0 and scrape.sum(
                "history_errors_total", cause="full"
            )
            assert b"kept in memory for now" in exporter.fetch("/")
            (disk / "filler").unlink()
            assert exporter.wait_for("history_up").find("history_size_bytes", place="disk")

            wait_for_saving(exporter)
            errors = exporter.scrape().sum("history_errors_total", cause="full")
            fill(disk)
            scrape = exporter.wait_for("history_errors_total", errors + 3, cause="full")
            assert (scrape.sum("history_up"), scrape.sum("jvm_up")) == (0, 1)
            assert b"the disk is full" in exporter.fetch("/")
            (disk / "filler").unlink()
            assert exporter.wait_for("history_up").sum("history_lost_seconds_total") == 0
            readings = exporter.json("/timeline")["readings"]
            assert len(readings) > 4
            assert [each["from"] for each in readings[1:]] == [
                each["until"] for each in readings[:-1]
            ]


def test_a_damaged_store_is_set_aside(jitctl, jvm, tmp_path):
    damaged = os.urandom(50_000)
    (tmp_path / "history.db").write_bytes(damaged)
    with Exporter(jitctl, "--pid", jvm.pid, "--storage", tmp_path, "--period", "1s") as exporter:
        wait_for_saving(exporter)
        scrape = exporter.wait_for("jvm_up")
        assert scrape.sum("history_errors_total", cause="damaged") == scrape.sum("history_up") == 1
        again = ["exporter", "--listen", "127.0.0.1:0", "--pid", jvm.pid, "--storage", tmp_path]
        assert "another exporter" in jitctl.fails(*again)
    [kept] = tmp_path.glob("damaged-*.db")
    assert kept.read_bytes() == damaged and kept.name in exporter.run.stderr()


def test_storage_in_another_users_directory(jitctl, jvm, public_dir):
    """As with `sudo jitctl exporter --storage history` in a home directory."""
    os.chown(public_dir, 65534, 65534)
    options = ["--pid", jvm.pid, "--period", "1s", "--storage"]
    with Exporter(jitctl, *options, public_dir / "history") as exporter:
        wait_for_saving(exporter)
    refusal = jitctl.fails("exporter", "--listen", "127.0.0.1:0", *options, public_dir)
    assert "other users" in refusal


@pytest.mark.parametrize(
    "option, word",
    [
        ("--retention=7", "unit"),
        ("--retention=0", "short"),
        ("--period=2m", "long"),
        ("--history-size=1k", "small"),
        ("--history-size=-1g", "not a size"),
        ("--storage=", "directory"),
    ],
)
def test_a_wrong_option_is_refused(jitctl, option, word):
    assert word in jitctl.fails("exporter", "--listen", "127.0.0.1:0", option, status=2)
