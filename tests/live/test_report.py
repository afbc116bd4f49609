# SPDX-License-Identifier: MIT
"""`report` on what jitctl and other tools write, and the filters and names that `record` shares."""

import gzip
import json
import os
import re
import shutil
import zlib
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

import pytest
from foreign import async_profilers_jfr, jfr_chunk, message, pprof_of

from harness import Jitctl, Jvm
from harness.viewers import jfr_events, pprof

RELEASED = Path(__file__).with_name("samples")
CLEAN = "[main];shop.Main.main;shop.Käse.has spaces 3\n[pool 1];java/lang/Thread.run;a b 12\n"


def stacks(document, key="count"):
    sums = Counter()
    for stack in document["stacks"]:
        sums[";".join(frame["name"] for frame in stack["frames"])] += stack[key]
    return sums


def leaves(document):
    sums = Counter()
    for stack in document["stacks"]:
        sums[stack["frames"][-1]["name"]] += stack["count"]
    return sums


@pytest.fixture
def file(tmp_path):
    def write(content, name="profile"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def test_what_the_release_wrote(jitctl):
    stub, triple, add, negate = ["vtable/itable stub"] + [
        f"Loop${name}.apply" for name in ("Triple", "Add", "Negate")
    ]
    for name, samples, seconds, some in [
        ("collapsed", 6, None, {"Loop.sum": 2, triple: 3, stub: 1}),
        ("json", 11, 0.11, {"Loop.sum": 1, add: 3, triple: 2, stub: 5}),
        ("html", 11, 0.11, {"Loop.sum": 5, negate: 3, triple: 1, "irqentry_exit": 1}),
        ("pprof", 9, 0.09, {"Loop.sum": 2, negate: 1, stub: 5}),
        ("jfr", 17, 0.17, {"Loop.sum": 5, negate: 4, add: 2, stub: 5}),
        ("execution.jfr", 11, None, {"Loop.sum": 5, add: 1, stub: 3}),
    ]:
        document = jitctl.json("report", RELEASED / f"0.1.0.{name}")
        assert (document["samples"], document.get("cpu_seconds")) == (samples, seconds), name
        assert some.items() <= leaves(document).items(), name
        assert all(
            it.startswith("Workload$Worker.run;Loop$$Lambda.run;") for it in stacks(document)
        )

    released = json.loads((RELEASED / "0.1.0.json").read_text())
    again = jitctl.json("report", RELEASED / "0.1.0.json")
    assert [it["frames"] for it in again["stacks"]] == [it["frames"] for it in released["stacks"]]
    assert [it["samples"] for it in again["timeline"]] == [7, 4]
    assert again["start"] == pytest.approx(released["start"], abs=0.001)
    assert "Counter sites took 18.2%" in jitctl("report", RELEASED / "0.1.0.html").stdout
    assert "is a summary" in jitctl.fails("report", RELEASED / "0.1.0.summary")


def test_files_add_up_and_counts_invent_no_time(jitctl, file):
    timed = [RELEASED / f"0.1.0.{name}" for name in ("json", "pprof", "jfr", "html")]
    assert jitctl.json("report", *timed)["cpu_seconds"] == pytest.approx(0.48)
    mixed = jitctl.json("report", file(""), *timed, RELEASED / "0.1.0.collapsed")
    assert (mixed["samples"], mixed["value"], mixed["measure"]["unit"]) == (54, 54, "samples")
    assert [mixed[key] for key in ("start", "duration_seconds", "lost")] == [None] * 3
    text = jitctl("report", RELEASED / "0.1.0.collapsed").stdout
    assert not re.search(r"tier|CPU|lost|COUNTERS", text)


@pytest.fixture(scope="module")
def recorded(any_jdk, tmp_path_factory):
    """Two seconds in two files, and all measures in one of each format that can hold them."""
    directory = tmp_path_factory.mktemp("report")
    with Jitctl() as jitctl, Jvm(any_jdk, "Phases", args=[9, "monitor", "sleeps", 3]) as jvm:
        jvm.run_operations(3)
        start = ["record", jvm.pid, "-d", 2, "-i", "2ms"]
        runs = {
            name: jitctl.start(
                *start, "-e", "cpu,wall,lock", "--threads", "-o", directory / f"all.{name}"
            )
            for name in ("jfr", "pprof", "html")
        }
        filters = ["--thread", "work*", "-X", "Phases.sleep", "-e", "wall"]
        runs["loop"] = jitctl.start(*start, *filters, "--loop", 1, "-o", directory / "%p-%t-%%.jfr")
        return directory, jvm.pid, {name: run.wait().stderr for name, run in runs.items()}


@pytest.mark.parametrize("name", ["jfr", "pprof", "html"])
def test_each_measure_is_read_back(recorded, jitctl, name):
    path, said = recorded[0] / f"all.{name}", recorded[2][name]
    written = re.findall(r"([\d,]+ samples) in \S+ (\S+ of [^;\n]+)", said)
    assert "-e chooses others: wall, lock" in jitctl("report", path).stderr
    read = jitctl("report", path, "-e", "cpu,wall,lock").stdout
    read = re.findall(r"([\d,]+ samples) in \S+ (\S+ of [^;\n]+)", read)
    if name == "html":  # it leaves idle threads out
        del read[1], written[1]
    assert read == written

    wall = jitctl.json("report", path, "-e", "wall", "-I", "Phases.sleep", "--threads")["stacks"]
    assert max(wall, key=lambda it: it["value"])["state"] == "sleeping"
    assert {it["thread"] for it in wall} == {"worker-0"}
    lock = max(jitctl.json("report", path, "-e", "lock")["stacks"], key=lambda it: it["value"])
    assert lock["class"] == "Phases$Ledger" and "java.lang.Thread.run" in lock["owner"]


def test_pprof_keeps_the_count_of_samples_whose_periods_differ(any_jdk, jitctl, tmp_path):
    """Running threads are sampled by the CPU clock, and the others by the ticks of waits."""
    path = tmp_path / "all.pprof"
    with Jvm(any_jdk, "Loop", args=[2]) as jvm:
        said = jitctl(
            "record", jvm.pid, "-e", "cpu,wall", "-d", 1, "-i", "500us", "-o", path
        ).stderr
    written = [int(it.replace(",", "")) for it in re.findall(r"([\d,]+) samples in", said)]
    assert [jitctl.json("report", path, "-e", it)["samples"] for it in ("cpu", "wall")] == written


def test_a_file_for_each_period_with_what_the_filters_keep(recorded, jitctl):
    directory, pid, said = recorded
    paths = sorted(directory.glob(f"{pid}-*-%.jfr"))
    assert len(paths) == 2 and "The filter kept" in said["loop"]
    for path in paths:
        named = datetime.strptime(path.name, f"{pid}-%Y%m%d-%H%M%S-%%.jfr")
        start = jitctl.json("report", path)["start"]
        assert named.replace(tzinfo=timezone.utc).timestamp() == pytest.approx(start, abs=2)
    whole = jitctl.json("report", *paths, "--threads")
    assert {it["thread"] for it in whole["stacks"]} == {"worker-0"}
    assert not any("Phases.sleep" in stack for stack in stacks(whole))
    counts = re.findall(r"Wrote .*: ([\d,]+) samples", said["loop"])
    assert whole["samples"] == sum(int(count.replace(",", "")) for count in counts) > 0


def test_a_command_gives_its_pid_to_the_name(jitctl, tmp_path):
    pid = jitctl("record", "-o", tmp_path / "%p.json", "--", "sh", "-c", "echo $$").stdout.strip()
    assert os.listdir(tmp_path) == [f"{pid}.json"]
    assert "does not exist" in jitctl.fails("record", "-o", tmp_path / "no/%p.json", "--", "echo")
    for options in (["-o", "a.jfr", "--loop", "1m"], ["-o", "%t.jfr", "--loop", "10ms"]):
        assert "--loop" in jitctl.fails("record", 1, *options, status=2)


def test_filters(jitctl, file):
    path = file("[a-1];p.A.f;p.B.g 1\n[a-2];p.A.f 2\n[b];p.C.h;p.B.g 4\n[b];std::sort 8\n")

    def kept(*options):
        return jitctl.json("report", path, *options)["samples"]

    assert kept("-I", "B.g") == 5
    assert kept("--include", "p/A.*", "--include", "std::sort") == 11
    assert kept("-I", "p.*", "--exclude", "B.g") == 2
    assert kept("--thread", "a-*") == 3
    assert kept("--thread", "[b]", "--thread", "a-2", "-X", "h") == 10
    missed = jitctl("report", path, "-I", "B.gg", "--thread", "a1")
    assert "nearest: p.B.g" in missed.stderr and "nearest: a-1" in missed.stderr
    assert "idle" not in missed.stdout
    assert "names no threads" in jitctl.fails("report", RELEASED / "0.1.0.json", "--thread", "a")


@pytest.mark.needs("jfr")
def test_the_jdks_own_recordings(jdk, jitctl, tmp_path):
    path = tmp_path / "own.jfr"
    flags = [
        f"-XX:StartFlightRecording=filename={path},settings=profile",
        "-XX:TieredStopAtLevel=1",
    ]
    with Jvm(jdk, "Shares", flags, [1, 20, 0]) as jvm:
        jvm.run_cpu_seconds(0.5)
        jvm.send("quit")
        jvm.process.wait(60)
    expected = Counter()
    for event in jfr_events(path, "jdk.ExecutionSample"):
        frame = event["stackTrace"]["frames"][0]
        expected[event["sampledThread"]["javaName"], frame["method"]["name"]] += 1
    document = jitctl.json("report", path, "--threads")
    read = Counter()
    for stack in document["stacks"]:
        read[stack["thread"], stack["frames"][-1]["name"].rsplit(".", 1)[1]] += stack["count"]
    assert read == expected and read["worker-0", "parse"] > 0
    assert document["measure"]["unit"] == "samples"
    assert not any(re.search(r"Lambda[$+/.]\d", stack) for stack in stacks(document))


def test_async_profilers_jfr(jitctl, file):
    path = file(
        async_profilers_jfr({"engine": "perf", "event": "cpu", "interval": "0", "wall": "20000000"})
    )
    run = "shop.Main$$Lambda.run"
    assert stacks(jitctl.json("report", path), "value") == {run: 0.02, f"{run};read": 0.01}
    wall = jitctl.json("report", path, "-e", "wall")["stacks"]
    assert [(it["state"], it["value"]) for it in wall] == [("running", 0.02), ("unknown", 0.08)]
    (lock,) = jitctl.json("report", path, "-e", "lock")["stacks"]
    assert (lock["class"], lock["value"]) == ("shop.Ledger", 0.007)
    frame = {"name": run, "kind": "compiled", "tier": None, "line": 12}
    assert frame.items() <= lock["frames"][0].items()
    assert "not call" in jitctl.fails("report", path, "-e", "call")

    misses = file(async_profilers_jfr({"engine": "perf", "event": "cache-misses", "interval": "9"}))
    assert jitctl.json("report", misses)["measure"]["unit"] == "samples"


def test_other_tools_pprof_and_collapsed_stacks(jitctl, file, tmp_path):
    samples = [(["net/http.(*conn).serve", ["main.a", "main.b"]], [3, 30]), (["a/B.c"], [1, 10])]
    document = jitctl.json(
        "report", file(pprof_of([("samples", "count"), ("cpu", "milliseconds")], samples))
    )
    assert stacks(document, "value") == {
        "net/http.(*conn).serve;main.a;main.b": 0.03,
        "a.B.c": 0.01,
    }
    counted = file(pprof_of([("cpu", "count")], [(["a/B.c"], [7])]))
    assert jitctl("report", counted, "--format", "collapsed").stdout == "a.B.c 7\n"

    merged = tmp_path / "merged.pb.gz"
    pprof(RELEASED / "0.1.0.pprof", "-proto", f"-output={merged}", str(RELEASED / "0.1.0.pprof"))
    assert leaves(jitctl.json("report", merged))["vtable/itable stub"] == 10

    path = file(
        "[main tid=7];a/B$$Lambda$3.0x00007f0a8c001000.run_[j];a/B.c_[i];a/B.d_[1];read_[k] 5"
    )
    text = jitctl("report", path, "--annotate", "--threads").stdout
    assert text == "[main];a.B$$Lambda.run_[j];a.B.c_[i];a.B.d_[j];read_[k] 5\n"


def test_conversions_are_read_by_the_formats_own_tools(jitctl, file, tmp_path):
    for name in ("a.pprof", "a.jfr"):
        jitctl("report", file(CLEAN), "--threads", "-o", tmp_path / name)
    assert re.search(r"\n +12 80.00% .* a b\n", pprof(tmp_path / "a.pprof", "-top"))
    events = jfr_events(tmp_path / "a.jfr", "jdk.ExecutionSample")
    assert Counter(it["sampledThread"]["javaName"] for it in events) == {"main": 3, "pool 1": 12}
    assert jitctl("report", tmp_path / "a.jfr").stdout.splitlines()[1] == "15 samples"
    jitctl("report", RELEASED / "0.1.0.json", "-o", tmp_path / "b.jfr")
    again = jitctl.json("report", tmp_path / "b.jfr")
    assert (again["cpu_seconds"], again["lost"], again["timeline"]) == (0.11, 0, [])


def test_files_as_people_have_them(jitctl, file):
    def read(content):
        return jitctl("report", file(content), "--threads", "--format", "collapsed").stdout

    expected = CLEAN.replace("java/lang/", "java.lang.")
    for content in [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "# made on Monday\n\n" + CLEAN.replace("\n", " \n\n\t\n"),
        CLEAN.replace(" 3", "\t3.0").rstrip(),
        gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    ]:
        assert read(content) == expected, content
    for name in ("json", "html", "pprof", "jfr"):
        content = (RELEASED / f"0.1.0.{name}").read_bytes()
        forms = [gzip.compress(content)]
        if name in ("json", "html"):
            forms.append(b"\xef\xbb\xbf\r\n" + content.replace(b"\n", b"\r\n"))
        if name == "json":
            forms.append(json.dumps(json.loads(content, parse_int=float), indent=2, sort_keys=True))
        assert {read(form) for form in forms} == {read(content)}


def test_bad_files_are_refused_by_name_and_nothing_is_written(jitctl, file):
    packer = zlib.compressobj(wbits=31)
    block = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    again = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = block + again * 20_000
    lines = message(*[(4, message((1, 1)))] * 30_000)
    deep = pprof_of([("cpu", "count")], [(["a"], [1])]) + message((4, message((1, 9)) + lines))
    deep += message((2, message((1, 9), (1, 9), (2, 1)))) * 5000
    nested = {"jdk.ActiveSetting": ["self jdk.ActiveSetting", "name java.lang.String"]}
    cases = [
        ("Dear Sir,\nhello\n", "no profile in a format that jitctl reads"),
        (Path("/bin/true").read_bytes(), "no profile in a format that jitctl reads"),
        ("<!DOCTYPE html><p>async-profiler</p>", "no flame graph of jitctl's"),
        ('{"threads": []}', 'no "stacks"'),
        ('{"format_version": 3, "stacks": []}', "version 3"),
        (CLEAN + "[main];shop.Ma", "line 3"),
        (CLEAN + "a;b 1,234\n", "line 3"),
        (CLEAN + "a;b 1.234\n", "line 3"),
        ("a;b 1 2\na;c 3 4\n", "two counts"),
        ("a 99999999999999999999\n", "too large"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (bomb, "bomb"),
        (gzip.compress(bomb), "bomb"),
        (deep, "far more"),
        (message((2, b"")) * 3_000_000, "far more memory"),
        (pprof_of([("inuse_space", "bytes")], []), "inuse_space"),
        (pprof_of([("cpu", "count")], [(["a"], [-1])]), "negative"),
        (jfr_chunk(nested, {}, [("jdk.ActiveSetting", 1)]), "damaged"),
    ]
    for name in ("json", "html", "pprof", "jfr"):
        content = (RELEASED / f"0.1.0.{name}").read_bytes()
        cases.append((content[: len(content) * 2 // 3], "cut short"))
    kept = file("earlier", "out.html")
    for content, cause in cases:
        path = file(content, "bad.bin")
        small = ["prlimit", "--as=600000000", "--cpu=10"]
        line = jitctl.fails("report", RELEASED / "0.1.0.json", path, "-o", kept, prefix=small)
        assert f"cannot read {path}: " in line and cause in line, content[:40]
    assert kept.read_text() == "earlier"
    assert "is empty" in jitctl.fails("report", file(""))
    assert "Is a directory" in jitctl.fails("report", kept.parent)
    assert "No such file" in jitctl.fails("report", kept.parent / "none")


def test_neither_needs_root(jitctl, public_dir):
    jitctl.path = shutil.copy(jitctl.path, public_dir)
    path = shutil.copy(RELEASED / "0.1.0.jfr", public_dir)
    os.chown(public_dir, 65534, 65534)
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    jitctl("report", path, "-o", public_dir / "a.pprof", prefix=nobody)
    piped = [*nobody, "sh", "-c", f'cat {path} | "$@"', "sh"]
    assert "has changed" in jitctl("diff", "-", public_dir / "a.pprof", prefix=piped).stdout
