# SPDX-License-Identifier: MIT
"""What people type out of habit, or by mistake."""

import pytest

from harness import TIER3, Jvm
from harness.workloads import workload_jar

OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]


@pytest.mark.parametrize(
    "words, hint",
    [
        ("recrod", "did you mean `jitctl record`?"),
        ("diag", "did you mean `jitctl diagnose`?"),
        ("jstack", "did you mean `jitctl threads`?"),
        ("-d 30 -f a.html 1", "did you mean `jitctl record`?"),
        ("frobnicate", "'frobnicate' is not a command; `jitctl --help`"),
        ("record -f a.html 1", "did you mean -o (--output)?"),
        ("record -p 1", "as in `jitctl record 4242`"),
        ("status --pid=1", "as in `jitctl status 4242`"),
        ("record --duraton=3 1", "did you mean -d (--duration)?"),
        ("status -json 1", "did you mean --json?"),
        ("status -f 1", "Unknown option -f; see `jitctl status --help`"),
    ],
)
def test_suggestions(jitctl, words, hint):
    assert hint in jitctl.fails(*words.split(), status=2)


def test_no_pid_and_near_names(any_jdk, jitctl, tmp_path):
    assert "no JVM is running" in jitctl.fails("record", prefix=OWN_PIDS, status=2)
    jar = workload_jar("Idle", tmp_path / "apache-catalina.jar", {"Main-Class": "Idle"})
    with Jvm(any_jdk, "Loop", [TIER3], [1], prefix=OWN_PIDS) as jvm:
        jvm.run_operations(2000)
        inside = ["nsenter", f"--target={jvm.pid}", "--pid", "--mount"]
        only = jitctl("record", "-d", 0.2, prefix=inside)
        assert "the only JVM is 1 (Loop)" in only.stderr
        assert only.stdout.startswith("Loop (pid 1, ")
        assert "Loop.nothing" in jitctl("trace", "Loop.nothing", prefix=inside, status=1).stderr
        assert "the only JVM is 1" in jitctl.fails("patch", "--all", prefix=inside, status=2)
        jvm.ask("pause")

        with Jvm(any_jdk, "Idle", launch=["-jar", str(jar)], prefix=inside):
            listed = jitctl.fails("status", prefix=inside, status=2)
            assert "one of 2 JVMs: 1 (Loop), " in listed and str(jar) in listed
            assert f"({jar})?" in jitctl.fails("status", "Catalina", prefix=inside)
            assert "did you mean 1 (Loop)?" in jitctl.fails("status", "Lopo", prefix=inside)
            assert "did you mean" not in jitctl.fails("status", "Warehouse", prefix=inside)


def test_the_incident_report_says_that_the_jvm_is_patched(any_jdk, jitctl, tmp_path):
    def page():
        jitctl("diagnose", jvm.pid, "-d", 0.1, "-o", tmp_path / "%p.html")
        return (tmp_path / f"{jvm.pid}.html").read_text().split("<h2>Findings")[0]

    with Jvm(any_jdk, "Loop", [TIER3], [1]) as jvm:
        jvm.run_operations(2000)
        jitctl("patch", jvm.pid, "--all", "--max-pause", "2s")
        head = page()
        assert "This JVM is patched." in head and f"<code>sudo jitctl restore {jvm.pid}<" in head
        jitctl("restore", jvm.pid)
        assert "This JVM is patched." not in page()


def test_counters_limits_its_methods(any_jdk, jitctl):
    with Jvm(any_jdk, "ManyMethods", ["-Xbatch", TIER3], [100]) as jvm:
        text = jitctl("counters", jvm.pid, "Many0.m*", "-d", 0.2).stdout
        methods = jitctl.json("counters", jvm.pid, "Many0.m*", "-d", 0.2, "-n", 3)["methods"]
    assert text.count("Many0.m") == 30 and "Left out by --limit: 70 methods" in text
    assert [method["profile"] for method in methods] == ["read"] * 3
