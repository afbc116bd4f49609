# SPDX-License-Identifier: MIT
"""An exporter that is killed again and again loses no period that it had ended."""

import random
import sqlite3
import time
from contextlib import closing

from stress import SEED, scaled

from harness import Jvm, wait_until
from harness.exporter import Exporter


def periods_in(path):
    with closing(sqlite3.connect(path)) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {stop for (stop,) in store.execute("SELECT stop FROM readings")}


def test_kills_of_the_exporter(any_jdk, jitctl, tmp_path):
    """Each kill comes within some milliseconds of the end of a period, when that is being saved."""
    choices, known = random.Random(SEED), set()
    with Jvm(any_jdk, "Outage") as jvm:
        options = ["--pid", jvm.pid, "--storage", tmp_path, "--period", "1s", "-i", "1ms"]
        for _ in range(scaled(2, 200)):
            with Exporter(jitctl, *options) as exporter:
                since = f"/timeline?from={time.time()}"
                seen = wait_until(lambda: exporter.json(since)["readings"], "a period is saved")
                time.sleep(1 - time.time() % 1 + choices.uniform(0, 0.004))
                exporter.run.kill()
            now = periods_in(tmp_path / "history.db")
            assert known <= now and max(now) >= seen[-1]["until"] * 10**9 - 1000
            known = now

        with Exporter(jitctl, *options) as exporter:
            profile = exporter.profile(jitctl, "/debug/pprof/profile?from=-1d")
            assert exporter.scrape().sum("history_errors_total") == 0
    with closing(sqlite3.connect(tmp_path / "history.db")) as store:
        saved = "SELECT sum(count) FROM samples WHERE measure = 'cpu' AND stop <= ?"
        [(count,)] = store.execute(saved, [max(known)])
    assert profile["samples"] + profile["lost"] >= count > 0
