# SPDX-License-Identifier: MIT
"""`diff`, on runs of a workload whose shares are known and on stacks that are written out here."""

from itertools import combinations

import pytest

from harness import Jvm

FLAGS = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Shares::*"]


def run(jdk, jitctl, path, price, earlier_lambdas, seconds):
    with Jvm(jdk, "Shares", FLAGS, [1, price, earlier_lambdas]) as jvm:
        jvm.run_operations(1000)
        with jitctl.start(
            "record", jvm.pid, "-i", "100us", "-I", "Shares.*", "-o", path
        ) as recording:
            recording.wait_for("recording JVM")
            jvm.run_cpu_seconds(seconds)
            recording.stop()
    return path


def test_it_finds_a_planted_regression_and_passes_unchanged_runs(any_jdk, jitctl, tmp_path):
    unchanged = [
        run(any_jdk, jitctl, tmp_path / f"{i}.{name}", 20, i, 1.2 + 0.2 * i)
        for i, name in enumerate(["jfr", "pprof", "json", "collapsed", "html"])
    ]
    planted = run(any_jdk, jitctl, tmp_path / "planted.jfr", 27, 2, 1.5)
    for before, after in combinations(unchanged, 2):
        jitctl("diff", before, after, "--fail-over", "3%")
    for before in unchanged:
        result = jitctl("diff", before, planted, "--json", "--fail-over", "3%", status=3)
        first = result.json()["methods"][0]
        assert first["method"] == "Shares.price" and "Shares.price grew" in result.stderr
        assert first["after"] - first["before"] == pytest.approx(0.052, abs=0.02)


@pytest.fixture
def pair(tmp_path):
    """The second run is ten times as long, and its lambda has another name."""
    paths = tmp_path / "before.txt", tmp_path / "after.txt"
    paths[0].write_text("p/A$$Lambda$14/0x0000000800c03000.run 50\np/A.grew 20\np/A.went 30\n")
    paths[1].write_text(
        "p/A$$Lambda$97.0x00007f3c10009a00.run 500\np/A.grew 100\n"
        "p/A.grew;[inlined in] p.A.grew 150\n"
        "p/A.went 240\np/A.came 10\n"
    )
    return paths


def test_a_busier_machine_is_no_regression(jitctl, tmp_path):
    before, after = tmp_path / "before.txt", tmp_path / "after.txt"
    before.write_text("A.a 50\nA.b 40\nA.b;vfs_read 10\n")
    after.write_text(
        "A.a 40\nA.a;asm_sysvec_reschedule_ipi;irqentry_exit 10\n"
        "A.b 32\nA.b;el0t_64_irq;el0t_64_irq_handler;handle_softirqs 8\n"
        "A.b;vfs_read 8\nA.b;vfs_read;asm_common_interrupt;net_rx_action 2\n"
    )
    methods = jitctl.json("diff", before, after, "--fail-over", "1%")["methods"]
    assert {it["method"]: it["after"] for it in methods} == {
        "A.a": 0.5,
        "A.b": 0.4,
        "vfs_read": 0.1,
    }


def test_shares_and_the_limit(jitctl, pair):
    methods = jitctl.json("diff", *pair)["methods"]
    assert [(it["method"], it["before"], it["after"]) for it in methods] == [
        ("p.A.went", 0.3, 0.24),
        ("p.A.grew", 0.2, 0.25),
        ("p.A.came", 0, 0.01),
        ("p.A$$Lambda.run", 0.5, 0.5),
    ]
    assert methods[3]["noise"] == pytest.approx(3 * (0.25 / 100 + 0.25 / 1000) ** 0.5, abs=1e-5)
    failed = jitctl("diff", *pair, "--fail-over", "5%", status=3)
    assert "p.A.grew grew from 20.0% to 25.0%; with so few samples" in failed.stderr
    assert "Lambda" not in failed.stdout and "+5.0" in failed.stdout
    jitctl("diff", *pair, "--fail-over", "5.1%")
    jitctl("diff", *pair, "--fail-over", "5%", "-X", "A.grew")
    jitctl("diff", pair[0], pair[0], "--fail-over", "0%")


def test_names_that_look_like_libraries(jitctl, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("[web.socket];a.B.sort;[inlined in] a.B.sort 3\n[c];a.B.sort;[libz.so.1] 1\n")
    methods = jitctl.json("diff", path, path, "--thread", "*c*")["methods"]
    assert {it["method"]: it["after"] for it in methods} == {"a.B.sort": 0.75, "[libz.so.1]": 0.25}


def test_what_cannot_be_compared(jitctl, pair, tmp_path):
    assert "--fail-over" in jitctl.fails("diff", *pair, "--fail-over", "5", status=2)
    assert "html, json and summary" in jitctl.fails("diff", *pair, "-o", "a.jfr", status=2)
    assert "no samples" in jitctl("diff", *pair, "-I", "A.came", status=1).stderr
    for name in ("cpu", "wall"):
        stacks = '[{"count": 1, "value": 1, "frames": [{"name": "a", "kind": "native"}]}]'
        (tmp_path / name).write_text(f'{{"measure": {{"name": "{name}"}}, "stacks": {stacks}}}')
    for command in ("diff", "report"):
        assert "measures wall, not cpu" in jitctl.fails(
            command, tmp_path / "cpu", tmp_path / "wall"
        )
    jitctl("diff", *pair, "-o", tmp_path / "diff.html")
    assert "page of `jitctl diff`" in jitctl.fails("report", tmp_path / "diff.html")
