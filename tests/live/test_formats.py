# SPDX-License-Identifier: MIT
"""record's outputs, each judged by the program that people read it with."""

import gzip
import json
import os
import re
import signal
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from jfr_file import chunks_of, stacks_of
from selenium.webdriver import ActionChains

from harness import Jitctl, Jvm, wait_until
from harness.viewers import QUICK_START, chromium, jfr, jfr_events, output_of, pprof

SECRET = "hunter2-planted"
TEXT = "</script><img src=x onerror=alert(1)>\"';\n\033[31m\u009b\U0001f525"
SHOWN = "</script><img src=x onerror=alert(1)>\"';\\n\\u001b[31m\\u009b\U0001f525"
FORMATS = ["summary", "html", "collapsed", "pprof", "jfr", "json"]
RELEASED = Path(__file__).with_name("samples")  # what version 0.1.0 wrote of `Loop`
INTERPRETED, COMPILED, INLINED, NATIVE, CPP, KERNEL = range(6)
UNVERIFIED = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]


def hostile_jvm(jdk, earlier_proxies=0):
    flags = ["-Xverify:none"] if jdk.version < 27 else UNVERIFIED
    flags = [*flags, f"-Dpassword={SECRET}", f"-XX:OnError=echo {SECRET}"]
    jvm = Jvm(jdk, "Hostile", flags, [earlier_proxies, SECRET], env={"PASSWORD": SECRET})
    jvm.run_operations(100)
    return jvm


def method_name(text):
    return f"Class{text.replace('/', '').replace(';', '')}.m{text}"


@pytest.fixture(scope="module")
def files(any_jdk, tmp_path_factory):
    """One file in each format, recorded side by side."""
    directory = tmp_path_factory.mktemp("formats")
    with Jitctl() as jitctl, hostile_jvm(any_jdk) as jvm:
        options = [jvm.pid, "-d", 1.5, "-i", "2ms", "--threads"]
        choices = {name: ["--format", name] for name in FORMATS}
        choices["cpu-time"] = ["--format", "jfr", "--jfr-event", "cpu-time"]
        paths = {name: directory / f"{name}.{choices[name][1]}" for name in choices}
        runs = [jitctl.start("record", *options, *choices[it], "-o", paths[it]) for it in choices]
        messages = {name: run.wait().stderr for name, run in zip(choices, runs)}
    return {
        name: (paths[name], int(re.search(r"([\d,]+) samples", text)[1].replace(",", "")))
        for name, text in messages.items()
    }


@pytest.fixture(scope="module")
def idle(any_jdk):
    with Jvm(any_jdk, "Idle") as jvm:
        yield jvm


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.mark.parametrize("name", FORMATS)
def test_no_secret_and_no_raw_escape_code(files, name):
    content = files[name][0].read_bytes()
    content = gzip.decompress(content) if name == "pprof" else content
    assert b"spin" in content
    assert SECRET.encode() not in content
    assert b"\033[31m" not in content


def test_summary(files):
    text = files["summary"][0].read_text()
    assert text.startswith("Hostile (pid ")
    assert f"thread{SHOWN}\n" in text
    tiers = text.split("Time by tier")[1].split("Counter sites")[0]
    assert sum(map(float, re.findall(r"([\d.]+)%", tiers))) == pytest.approx(100, abs=0.6)
    assert len(text.split("Over time")[1].split("\n\n")[0].splitlines()) > 4


def test_collapsed(files):
    path, samples = files["collapsed"]
    lines = [line.rsplit(" ", 1) for line in path.read_text().splitlines()]
    assert sum(int(count) for _, count in lines) == samples
    assert len({stack for stack, _ in lines}) == len(lines)
    frames = max(lines, key=lambda line: int(line[1]))[0].split(";")
    assert frames[0] == f"[thread{SHOWN}]".replace(";", "\\u003b")
    assert frames[-2:] == [method_name(SHOWN).replace(";", "\\u003b"), "Hostile.spin"]


def test_json(files):
    path, samples = files["json"]
    profile = json.loads(path.read_text())
    assert profile["samples"] == sum(stack["count"] for stack in profile["stacks"]) == samples
    assert sum(period["samples"] for period in profile["timeline"]) == samples
    hottest = max(profile["stacks"], key=lambda stack: stack["count"])
    assert hottest["thread"] == f"thread{TEXT}"
    assert [frame["name"] for frame in hottest["frames"][-2:]] == [
        method_name(TEXT),
        "Hostile.spin",
    ]


def test_pprof(files):
    path, samples = files["pprof"]
    top = pprof(path, "-top", "-sample_index=samples", "-nodefraction=0")
    assert f"of {samples} total" in top
    assert "Hostile.spin" in top.split("cum%\n")[1].splitlines()[0]
    assert method_name(SHOWN) in pprof(path, "-raw")
    assert f"thread{SHOWN}" in pprof(path, "-tags")
    assert re.search(r"Hostile.spin Hostile.java:\d+", pprof(path, "-top", "-lines"))


@pytest.mark.jdks(min=11)
def test_recording_file_reads_jfr(files, jdk):
    path, samples = files["cpu-time"]
    reader = Path(__file__).with_name("ReadRecording.java")
    lines = output_of(jdk.tool("java"), *QUICK_START, reader, path).splitlines()
    assert len(lines) == samples
    expected = f"2000000\tthread{SHOWN}\tHostile.spin\t{method_name(SHOWN)}\t"
    assert sum(line.startswith(expected) for line in lines) > samples / 2


@pytest.mark.jdks(min=25)
def test_jfr_view(files, jdk):
    assert re.search(r"-\nHostile.spin\(\) ", jfr("view", "hot-methods", files["jfr"][0]))
    path, samples = files["cpu-time"]
    assert re.search(r"-\nHostile.spin\(\) ", jfr("view", "cpu-time-hot-methods", path))
    assert f"Total Samples: {samples:,}" in jfr("view", "cpu-time-statistics", path)


def test_jfr_has_each_sample_once_as_all_readers_want_it(files):
    path, samples = files["jfr"]
    assert len(stacks_of(path)) == samples
    assert re.search(rf"jdk.ExecutionSample +{samples} ", jfr("summary", path))
    for chunk in chunks_of(path):
        # Pyroscope's parser refuses a chunk that lacks one of these.
        assert {"boolean", "short", "int", "long", "float", "java.lang.String"} <= set(chunk.types)
        pooled = "FrameType ThreadState Method Package Symbol StackTrace StackFrame ClassLoader"
        assert {f"jdk.types.{name}" for name in pooled.split()} <= set(chunk.types)
        # async-profiler's converter reads just these fields.
        fields = [field["name"] for field in chunk.types["jdk.ExecutionSample"]]
        assert fields == ["startTime", "sampledThread", "stackTrace", "state"]
    # It goes by these keys.
    types = {key: it["description"] for key, it in chunk.pools["jdk.types.FrameType"].items()}
    assert types == dict(
        enumerate(["Interpreted", "JIT compiled", "Inlined", "Native", "C++", "Kernel"])
    )
    # It and Pyroscope's parser take a line of -1 as unsigned.
    stacks = chunk.pools["jdk.types.StackTrace"].values()
    assert all(frame["lineNumber"] < 1 << 16 for stack in stacks for frame in stack["frames"])
    # The converter's --cpu takes no other state.
    assert [*chunk.pools["jdk.types.ThreadState"].values()] == [{"name": "STATE_DEFAULT"}]


def test_jfr_frame_types(any_jdk, jitctl, tmp_path):
    path = tmp_path / "a.jfr"
    with Jvm(any_jdk, "Scenes", ["-Xbatch"], [1, "kernel"]) as jvm:
        with jitctl.start("record", jvm.pid, "-i", "500us", "-o", path) as run:
            run.wait_for("recording JVM")
            for scene in ["kernel", "intrinsics", "garbage"]:
                jvm.ask(f"scene {scene}")
                jvm.run_cpu_seconds(0.7)
            run.stop()
    frames = {frame for stack in stacks_of(path) for frame in stack}
    assert {
        ("Workload$Worker", "run", INTERPRETED),
        ("java/io/FileInputStream", "readBytes", INTERPRETED),  # as NATIVE it would lose its class
        ("libjava.so", "readBytes", NATIVE),
        ("libjvm.so", "Thread::call_run", CPP),
        ("kernel", "vfs_read", KERNEL),
    } <= frames
    assert {kind for holder, _, kind in frames if holder == "Scenes"} >= {COMPILED}
    assert {kind for holder, _, kind in frames if holder.startswith("java/")} >= {INLINED}
    # Mission Control throws on "[vdso]", which it takes for an array's class.
    holders = {holder for holder, _, _ in frames}
    assert "vdso" in holders and not any(holder.startswith("[") for holder in holders)


def test_time_somewhere_in_inlined_code_is_shown_as_such(any_jdk, jitctl, tmp_path):
    flags = ["-Xbatch", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet"]
    flags.append("-XX:CompileCommand=dontinline,TwoLoops::both")
    method, mark = "TwoLoops.both", "[inlined in] TwoLoops.both"
    paths = {name: tmp_path / f"profile.{name}" for name in FORMATS}
    with Jvm(any_jdk, "TwoLoops", flags, [1]) as jvm:
        jvm.run_operations(100_000)
        options = [jvm.pid, "-d", 1, "-i", "2ms"]
        runs = [jitctl.start("record", *options, "--format", it, "-o", paths[it]) for it in FORMATS]
        runs += [jitctl.start("top", *options), jitctl.start("top", "--json", *options)]
        *_, top, top_json = [run.wait() for run in runs]

    assert re.search(rf"METHOD\n.* tier 4 +{re.escape(mark)}\n", paths["summary"].read_text())
    assert f";{method};{mark} " in paths["collapsed"].read_text()
    assert mark in paths["html"].read_text()
    assert mark in pprof(paths["pprof"], "-top").split("cum%\n")[1].splitlines()[0]
    hottest = max(json.loads(paths["json"].read_text())["stacks"], key=lambda it: it["count"])
    assert [(it["name"], it["kind"]) for it in hottest["frames"][-2:]] == [
        (method, "compiled"),
        (mark, "mark"),
    ]
    real = ("TwoLoops", "both", COMPILED)
    ends = [stack[:3] for stack in stacks_of(paths["jfr"])]
    assert ends.count([real, ("mark", mark, NATIVE), real]) > len(ends) / 2

    assert re.search(rf"METHOD\n.* {method} \[inlined in: \d+%\]\n", top.stdout)
    row = top_json.json()["jvms"][0]["methods"][0]
    assert row["method"] == method and row["share"] >= row["inlined_code_share"] > 0.5


def test_execution_samples(any_jdk, jitctl, tmp_path):
    with Jvm(any_jdk, "Maze", args=[1]) as jvm:
        option = "--jfr-event=execution-sample"
        jitctl("record", jvm.pid, "-d", 0.5, option, "-o", tmp_path / "a.jfr")
    events = jfr_events(tmp_path / "a.jfr", "jdk.ExecutionSample,jdk.CPUTimeSample")
    assert {(event["type"], event["state"]) for event in events} == {
        ("jdk.ExecutionSample", "STATE_RUNNABLE")
    }
    assert "worker-0" in {event["sampledThread"]["javaName"] for event in events}


@pytest.mark.needs("jfr")
def test_constant_events_are_the_jvms_own(jdk, jitctl, tmp_path):
    plain = ["-Xmx64m", "-XX:MinTLABSize=4k", "-XX:TLABRefillWasteFraction=32"]
    flags = [*plain, f"-Dkey={SECRET}", f"-XX:StartFlightRecording=filename={tmp_path}/own.jfr"]
    with Jvm(jdk, "Idle", flags, [SECRET]) as jvm:
        jitctl("record", jvm.pid, "-d", 0.1, "-o", tmp_path / "ours.jfr")
        jvm.send("quit")
        jvm.process.wait(60)

    # A JFR file is a run of chunks, so one start of the tool reads both.
    both = tmp_path / "both.jfr"
    both.write_bytes((tmp_path / "own.jfr").read_bytes() + (tmp_path / "ours.jfr").read_bytes())
    events = jfr_events(both, "jdk.JVMInformation,jdk.GCTLABConfiguration")
    own, ours = (
        {e["type"]: {**e, "startTime": 0} for e in part} for part in (events[:-2], events[-2:])
    )
    assert ours["jdk.GCTLABConfiguration"] == own["jdk.GCTLABConfiguration"]
    assert ours["jdk.GCTLABConfiguration"]["minTLABSize"] == 4096

    own, ours = own["jdk.JVMInformation"], ours["jdk.JVMInformation"]
    assert SECRET in own["jvmArguments"] and SECRET not in str(ours)
    assert " ".join([*plain, "-Dkey=<redacted>"]) in ours["jvmArguments"]
    assert ours == {**own, "jvmArguments": ours["jvmArguments"], "javaArguments": "Idle"}


def test_joined_recordings_keep_their_own_stacks(files, any_jdk, jitctl, tmp_path):
    parts = [files["jfr"][0], tmp_path / "second.jfr"]
    with Jvm(any_jdk, "Loop", args=[1]) as jvm:
        jitctl("record", jvm.pid, "-d", 0.3, "-o", parts[1])
    joined = tmp_path / "joined.jfr"
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))

    def samples(path):
        return jfr("print", "--events", "jdk.ExecutionSample", path).splitlines()

    alone = samples(parts[1])
    assert any("Loop." in line for line in alone)
    assert samples(joined)[-len(alone) :] == alone


def test_released_jfr_files_join_new_ones(files, tmp_path):
    def leaves(path):
        events = jfr_events(path, "jdk.CPUTimeSample,jdk.ExecutionSample")
        frames = [event["stackTrace"]["frames"][0] for event in events]
        return [(frame["method"]["name"], frame["type"]) for frame in frames]

    parts = [RELEASED / "0.1.0.jfr", files["jfr"][0], RELEASED / "0.1.0.execution.jfr"]
    (tmp_path / "joined.jfr").write_bytes(b"".join(part.read_bytes() for part in parts))
    alone = [leaves(part) for part in parts]
    assert (len(alone[0]), len(alone[2])) == (17, 11)
    assert leaves(tmp_path / "joined.jfr") == sum(alone, [])


def test_released_files_agree_with_new_ones(files, browser):
    merged = pprof(files["pprof"][0], "-top", "-nodefraction=0", str(RELEASED / "0.1.0.pprof"))
    assert "Loop.sum" in merged and "Hostile.spin" in merged

    def keys(path):
        profile = json.loads(path.read_text())
        stack = profile["stacks"][0]
        parts = [profile, profile["timeline"][0], stack, stack["frames"][0]]
        return {(index, key) for index, part in enumerate(parts) for key in part}

    def headings(path):
        lines = re.findall(r"^(?:T\w+ \w+.*|Over time|[A-Z\d ]{20,})$", path.read_text(), re.M)
        return {tuple(line.split()) for line in lines}

    assert keys(RELEASED / "0.1.0.json") <= keys(files["json"][0])
    assert headings(RELEASED / "0.1.0.summary") <= headings(files["summary"][0])
    for path in [RELEASED / "0.1.0.collapsed", files["collapsed"][0]]:
        assert re.fullmatch(r"([^;\n]+(;[^;\n]+)* \d+\n)+", path.read_text())
    browser.get((RELEASED / "0.1.0.html").as_uri())
    assert "samples" in hover(browser, 0) and browser.get_log("browser") == []


def test_killed_recording_keeps_its_chunks(any_jdk, jitctl, tmp_path):
    path = tmp_path / "a.jfr"
    with Jvm(any_jdk, "Maze", args=[1]) as jvm:
        run = jitctl.start("record", jvm.pid, "-d", 120, "-i", "200ms", "-o", path)
        wait_until(lambda: path.exists() and path.read_bytes().count(b"FLR\0") >= 3, "three chunks")
        run.stop(signal.SIGKILL, status=-signal.SIGKILL)
    assert os.listdir(tmp_path) == ["a.jfr"]
    summary = jfr("summary", path)
    chunks = int(re.search(r"Chunks: (\d+)", summary)[1])
    for constant in ["jdk.JVMInformation", "jdk.GCTLABConfiguration"]:
        assert re.search(rf"{constant} +{chunks - 1} ", summary)
    samples = jfr_events(path, "jdk.ExecutionSample")
    times = [datetime.fromisoformat(sample["startTime"]) for sample in samples]
    assert (max(times) - min(times)).total_seconds() > 5


def test_generated_names_are_the_same_in_each_run(jdk, jitctl):
    def generated_names(earlier_proxies):
        with hostile_jvm(jdk, earlier_proxies) as jvm:
            stacks = jitctl.json("record", jvm.pid, "-d", 0.3, "-i", "1ms")["stacks"]
        hottest = max(stacks, key=lambda stack: stack["count"])
        return {frame["name"] for frame in hottest["frames"] if "$" in frame["name"]}

    names = generated_names(0) | generated_names(3)
    assert {"Hostile$$Lambda.run", "Hostile$$Lambda.invoke"} <= names
    assert len([name for name in names if name.endswith(".$Proxy.run")]) == 1
    assert [name for name in names if re.search(r"\d", name) and ".lambda$" not in name] == []


def hover(browser, row, x=5):
    """Points at a row of the flame graph, and returns what the tip then says."""
    canvas = browser.find_element("css selector", "canvas")
    size = canvas.size
    offset = (x - size["width"] // 2, row * 18 + 9 - size["height"] // 2)
    ActionChains(browser, duration=0).move_to_element_with_offset(canvas, *offset).perform()
    return browser.find_element("css selector", ".tip").text


def test_flame_graph(files, browser):
    path, samples = files["html"]
    browser.get(path.as_uri())

    def part(selector):
        return browser.find_element("css selector", selector)

    assert f"{samples:,} samples" in hover(browser, 0)
    assert hover(browser, 1).startswith(f"[thread{SHOWN}]\n")
    assert not part(".reset").is_enabled()
    ActionChains(browser).click().perform()
    assert part(".reset").is_enabled()
    assert hover(browser, 1, part("canvas").size["width"] - 2).startswith("[thread")

    part(".reverse").click()
    assert re.match(r"Hostile.spin\n.*tier \d", hover(browser, 1), re.DOTALL)
    assert hover(browser, 2).startswith(method_name(SHOWN) + "\n")

    assert browser.find_elements("css selector", "img") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_idle_jvm_gives_valid_outputs(idle, jitctl, browser, tmp_path):
    paths = [tmp_path / f"a.{name}" for name in ["html", "pprof", "jfr", "json"]]
    for run in [jitctl.start("record", idle.pid, "-d", 0.1, "-i", "1s", "-o", p) for p in paths]:
        run.wait()
    browser.get(paths[0].as_uri())
    assert browser.get_log("browser") == []
    assert "samples/count cpu/nanoseconds" in pprof(paths[1], "-raw")
    assert "Chunks: 2" in jfr("summary", paths[2])
    assert json.loads(paths[3].read_text())["failed"] == 0


def test_bad_outputs_fail_before_recording(idle, jitctl, tmp_path):
    (tmp_path / "directory.html").mkdir()
    (tmp_path / "loop.html").symlink_to("loop.html")
    (tmp_path / "victim").write_text("kept")
    (tmp_path / "planted.html").symlink_to("victim")
    os.lchown(tmp_path / "planted.html", 65534, 65534)
    for options, status, message in [
        (["-o", tmp_path / "missing/a.html"], 1, "directory does not exist"),
        (["-o", tmp_path / "directory.html"], 1, "it is a directory"),
        (["-o", tmp_path / "loop.html"], 1, "symbolic links"),
        (["-o", tmp_path / "planted.html"], 1, "belongs to another user"),
        (["-o", "/dev/fd/99", "--json"], 1, "not open for writing"),
        (["-o", tmp_path / "a.svg"], 2, "--format"),
        (["--format", "svg"], 2, "html, collapsed"),
        (["--format", "html", "--json"], 2, "disagree"),
        (["-o", tmp_path / "a.jfr", "--jfr-event", "x"], 2, "execution-sample"),
    ]:
        assert message in jitctl.fails("record", idle.pid, "-d", "1h", *options, status=status)
    assert (tmp_path / "victim").read_text() == "kept"


def of_nobody(path):
    os.lchown(path, 65534, 65534)
    return path


@pytest.mark.parametrize("command", [["record"], ["diagnose"], ["trace", "Idle.main"]])
def test_what_another_user_planted_is_refused(idle, jitctl, tmp_path, command):
    (tmp_path / "private/sub").mkdir(parents=True)
    for name in ["private/sub/a.html", "theirs.html"]:
        (tmp_path / name).write_text("kept")
    (tmp_path / "link").symlink_to("private")
    (tmp_path / "indirect").symlink_to("link/sub")
    (tmp_path / "indirect.html").symlink_to(tmp_path / "link/sub/a.html")
    os.mkfifo(tmp_path / "pipe.html")
    for name in ["link", "theirs.html", "pipe.html"]:
        of_nobody(tmp_path / name)

    through = ["link/new.html", "link/sub/a.html", "indirect/a.html", "indirect.html"]
    for name in [*through, "theirs.html", "pipe.html"]:
        line = jitctl.fails(command[0], idle.pid, *command[1:], "-d", 1, "-o", tmp_path / name)
        assert "belongs to another user" in line
        assert ("'link' is a symbolic link" in line) == (name in through)
    assert os.listdir(tmp_path / "private") == ["sub"]
    assert {(tmp_path / n).read_text() for n in ["private/sub/a.html", "theirs.html"]} == {"kept"}


def test_a_file_keeps_its_owner(idle, jitctl, tmp_path):
    path = of_nobody(tmp_path) / "a.json"
    path.write_text("earlier")
    record = ["record", idle.pid, "-d", 0.1, "-o", of_nobody(path)]
    assert "another user" in jitctl.fails(*record, prefix=["setpriv", "--bounding-set=-chown"])
    assert path.read_text() == "earlier"
    jitctl(*record)
    assert "stacks" in json.loads(path.read_text())
    assert (path.stat().st_uid, path.stat().st_gid) == (65534, 65534)


def test_a_file_that_another_user_makes_meanwhile_is_left_alone(idle, jitctl, tmp_path):
    path = tmp_path / "a.json"
    with jitctl.start("record", idle.pid, "-o", path) as run:
        run.wait_for("recording JVM")
        path.write_text("theirs")
        of_nobody(path)
        kept = re.search(r"see (\S+) beside it", run.stop(status=1).stderr)[1]
    assert path.read_text() == "theirs"
    assert "stacks" in json.loads((tmp_path / kept).read_text())


def test_links_of_ones_own_are_followed(idle, jitctl, tmp_path):
    (tmp_path / "real/sub").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "real/sub")
    jitctl("record", idle.pid, "-d", 0.1, "-o", f"{tmp_path}//link/../a.json")
    jitctl("record", idle.pid, "-d", 0.1, "-o", f"/proc/self/root{tmp_path}/link/b.json")
    assert (tmp_path / "real/a.json").exists() and (tmp_path / "real/sub/b.json").exists()


def test_a_file_is_replaced_only_by_a_whole_one(idle, jitctl, tmp_path):
    path = tmp_path / "a.html"
    path.write_text("earlier")
    path.chmod(0o600)
    os.link(path, tmp_path / "hard")
    (tmp_path / "soft.html").symlink_to("a.html")

    small_files = ["sh", "-c", 'trap "" XFSZ; exec prlimit --fsize=4096 "$@"', "sh"]
    failed = jitctl("record", idle.pid, "-d", 0.1, "-o", path, prefix=small_files, status=1)
    assert f"cannot write {path}" in failed.stderr
    assert path.read_text() == "earlier"

    jitctl("record", idle.pid, "-d", 0.1, "-o", tmp_path / "soft.html")
    assert path.read_text().endswith("</html>\n")
    assert path.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "hard").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["a.html", "hard", "soft.html"]


def test_pipes_and_standard_output(idle, jitctl, tmp_path):
    assert "stacks" in jitctl.json("record", idle.pid, "-d", 0.1, "-o", "/dev/stdout")
    pipe = tmp_path / "pipe.json"
    os.mkfifo(pipe)
    with subprocess.Popen(["timeout", "60", "cat", pipe], stdout=subprocess.PIPE) as reader:
        jitctl("record", idle.pid, "-d", 0.1, "-o", pipe)
        assert "stacks" in json.load(reader.stdout)
    assert pipe.is_fifo()
