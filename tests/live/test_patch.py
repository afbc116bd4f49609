# SPDX-License-Identifier: MIT
"""patch, restore and status."""

import os
import signal
import subprocess
import sys
import zlib

import pytest

from harness import TIER3, Cgroup, Jvm, application, process_state, retransformer_agent, wait_until
from inside import Memory, journal_edits, journal_path
from isas import HOST

pytestmark = pytest.mark.needs("patching")

NOTHING = {"methods": 0, "sites": 0}


def bodies(jitctl, jvm, method=""):
    listed = jitctl.json("status", jvm.pid)["bodies"]
    return [body for body in listed if body["method"].startswith(method)]


def warm_loop(jitctl, jvm):
    """Returns the bodies of Loop.sum and of its steps. Old JDKs give the steps no counters."""

    def hot():
        return [b for b in bodies(jitctl, jvm, "Loop") if b["method"].endswith(("sum", "apply"))]

    expected = 4 if jvm.jdk.version >= 17 else 1
    jvm.run_operations(5000)
    wait_until(lambda: sum(not b["osr"] for b in hot()) >= expected, "Loop is compiled", 20)
    return hot()


def rest(jvm):
    """The VM finishes rewriting calls at a safepoint."""
    jvm.ask("pause")
    jvm.ask("gc")


@pytest.fixture
def loop(any_jdk, jitctl):
    """With -Xbatch no compilation is left in the queue, to add a body in the midst of a test."""
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        jvm.hot = warm_loop(jitctl, jvm)
        rest(jvm)
        jvm.code = lambda: [Memory(jvm.pid).code(body) for body in jvm.hot]
        yield jvm


def changed(result):
    return {key: result[key] for key in NOTHING}


def profile_readers(jvm, hot, tier):
    """For each body, a function that reads its method's counters: its first reference's."""
    memory = Memory(jvm.pid)
    readers = []
    for body in (body for body in hot if not body["osr"]):
        code = memory.code(body)
        if tier == 3:
            _, base, size = memory.references(code, body["code"])[0]
        else:
            base, size = HOST.first_counters(code), 32
        readers.append(lambda base=base, size=size: memory.read(base, size))
    return readers


@pytest.mark.parametrize("tier", [2, 3])
def test_counters_stand_still_and_move_again(jdk, jitctl, tier):
    with Jvm(jdk, "Loop", [f"-XX:TieredStopAtLevel={tier}", "-Xbatch"], [1]) as jvm:
        hot = warm_loop(jitctl, jvm)
        assert {body["tier"] for body in hot} == {tier}
        assert any(body["osr"] for body in hot) or tier == 2
        readers = profile_readers(jvm, hot, tier)

        def moving():
            jvm.run_operations(5)
            before = [read() for read in readers]
            jvm.run_operations(200)
            return [read() != old for read, old in zip(readers, before)]

        assert all(moving())
        patched = jitctl.json("patch", jvm.pid, "--all")
        assert patched["sites"] >= 4 and 0 < patched["longest_pause_seconds"]
        assert not any(moving())
        assert jitctl.json("status", jvm.pid)["patched_sites"] == patched["sites"]
        assert changed(jitctl.json("restore", jvm.pid)) == changed(patched)
        assert all(moving())
        assert jitctl.json("status", jvm.pid)["patched_methods"] == 0
        assert not list(jitctl.state_dir.glob("*.journal"))

        # The VM rewrites calls while they run, so whole bodies are compared at rest.
        rest(jvm)
        original = [Memory(jvm.pid).code(body) for body in hot]
        jitctl("patch", jvm.pid, "--all")
        assert all(Memory(jvm.pid).code(body) != code for body, code in zip(hot, original))
        jitctl("restore", jvm.pid)
        assert [Memory(jvm.pid).code(body) for body in hot] == original


LAYOUTS = [
    (8, ["-Xmx31g", "-XX:HeapBaseMinAddress=40g"]),  # decoding a class borrows the heap base
    (11, ["-Xmx31g", "-XX:HeapBaseMinAddress=40g"]),
    (17, ["-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers", "-XX:TypeProfileLevel=222"]),
    (21, ["-XX:+UseZGC", "-XX:+ZGenerational", "-Xmx512m"]),
    (23, ["-XX:+UseZGC", "-Xmx512m", "-XX:TypeProfileLevel=222"]),
    (24, ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseCompactObjectHeaders"]),
    (25, ["-XX:+UseCompactObjectHeaders", "-XX:TypeProfileLevel=222"]),
]


def test_other_object_layouts(jdk, jitctl):
    with Jvm(jdk, application(jdk), [TIER3, *dict(LAYOUTS).get(jdk.version, [])], [1]) as jvm:
        jvm.run_operations(10)
        result = jitctl.json("patch", jvm.pid, "--all")
        assert result["refused_sites"] <= 0.02 * result["references"] and result["sites"] > 5000
        jvm.run_operations(10)
        jvm.ask("gc")
        jvm.run_operations(10)


def retransform(jvm, name):
    (jvm.directory / "draft").write_text(name)
    order = (jvm.directory / "draft").rename(jvm.directory / "retransform")
    wait_until(lambda: not order.exists(), f"{name} is retransformed")


def test_survives_collections_deoptimisation_and_an_agent(jdk, jitctl, tmp_path):
    workload = "H2" if jdk.version >= 11 else "Javac"
    with Jvm(jdk, workload, [TIER3, retransformer_agent(tmp_path)], [1]) as jvm:
        jvm.run_operations(5)
        patched = jitctl.json("patch", jvm.pid, "--all")
        assert patched["methods"] > 500
        # Nothing depends on the first class; String is inlined all over, running frames included.
        for name in ("java.util.zip.Adler32", "java.lang.String", "java.util.ArrayList"):
            jvm.ask("gc")
            retransform(jvm, name)
            jvm.run_operations(3)
        entrant = [b for b in bodies(jitctl, jvm) if b["patched_sites"] and b["entrant"]]
        assert 100 < len(entrant) < patched["bodies"] - 20, "the agent deoptimised patched bodies"
        jvm.ask("gc")
        jitctl("restore", jvm.pid)
        jvm.run_operations(3)


def test_twice_changes_nothing(loop, jitctl):
    original = loop.code()
    jitctl("patch", loop.pid, "Loop*")
    edited = loop.code()
    again = jitctl.json("patch", loop.pid, "Loop*")
    assert (changed(again), again["stops"], loop.code()) == (NOTHING, 0, edited)
    assert edited != original

    jitctl("restore", loop.pid)
    again = jitctl.json("restore", loop.pid)
    assert (changed(again), again["stops"], loop.code()) == (NOTHING, 0, original)


def test_only_a_body_with_sites_is_already_off(loop, jitctl):
    def says(*arguments):
        return jitctl("patch", loop.pid, "Loop$Add.apply", *arguments).stdout.splitlines()

    nothing = "Nothing to switch off."
    assert says("--kind", "values") == [nothing, "With no site to switch off: 1 of the bodies."]
    assert says()[0].startswith("Switched off")
    assert says() == [nothing, "Already off: 1 of the bodies."]


def test_methods_and_kinds_are_chosen(loop, jitctl):
    original = loop.code()
    values = jitctl.json("patch", loop.pid, "Loop::sum", "--kind", "values")
    assert {edit.kind for edits in journal_edits(jitctl).values() for edit in edits} == {"v"}
    blocks = jitctl.json("patch", loop.pid, "Loop.sum", "Loop$Add.apply", "--kind", "blocks")
    assert (values["methods"], blocks["methods"]) == (1, 2)

    assert jitctl.json("restore", loop.pid, "Loop.sum")["methods"] == 1
    assert [b["method"] for b in bodies(jitctl, loop) if b["patched_sites"]] == ["Loop$Add.apply"]
    jitctl("restore", loop.pid)
    assert loop.code() == original


def test_dry_run_foretells_and_touches_nothing(loop, jitctl):
    original = loop.code()
    foretold = jitctl.json("patch", loop.pid, "Loop*", "--dry-run")
    assert (loop.code(), foretold["stops"], list(jitctl.state_dir.iterdir())) == (original, 0, [])
    assert changed(jitctl.json("patch", loop.pid, "Loop*")) == changed(foretold)
    edited = loop.code()
    assert changed(jitctl.json("restore", loop.pid, "--dry-run")) == changed(foretold)
    assert loop.code() == edited


def test_restore_from_another_mount_namespace(loop, jitctl):
    """It finds the host's journal although its own /run is another."""
    host = {"JITCTL_STATE_DIR": ""}
    original = loop.code()
    patched = jitctl.json("patch", loop.pid, "--all", env=host)
    apart = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /run && exec "$0" "$@"']
    assert changed(jitctl.json("restore", loop.pid, env=host, prefix=apart)) == changed(patched)
    assert loop.code() == original


@pytest.mark.jdks(min=21)
def test_restore_writes_nothing_to_freed_bodies(jdk, jitctl, tmp_path):
    """From 21 on, a collection frees a discarded body, and its header still looks alive."""
    with Jvm(jdk, "Loop", [TIER3, retransformer_agent(tmp_path)], [1]) as jvm:
        step = next(b for b in warm_loop(jitctl, jvm) if b["method"] == "Loop$Add.apply")
        jitctl("patch", jvm.pid, "Loop$Add.apply")
        jvm.ask("pause")
        retransform(jvm, "Loop$Add")
        wait_until(
            lambda: jvm.ask("gc") and step["id"] not in [m.compile_id for m in jvm.codelist()],
            "the body is freed",
        )
        result = jitctl.json("restore", jvm.pid)
        assert (changed(result), result["gone_bodies"], result["stops"]) == (NOTHING, 1, 0)


def test_edits_without_a_journal_are_reported_and_left(loop, jitctl):
    jitctl("patch", loop.pid, "Loop.sum")
    journal_path(jitctl).unlink()
    edited = loop.code()
    assert {b["foreign_edits"] for b in bodies(jitctl, loop, "Loop.sum")} == {True}
    assert "no journal explains" in jitctl("patch", loop.pid, "Loop.sum").stderr
    assert changed(jitctl.json("restore", loop.pid)) == NOTHING
    assert loop.code() == edited


def test_bytes_that_differ_from_the_journal_are_left(loop, jitctl):
    jitctl("patch", loop.pid, "Loop$Add.apply")
    ((edit, *_),) = journal_edits(jitctl).values()
    Memory(loop.pid).write(edit.address, b"\xcc" * len(edit.edited))
    tampered = loop.code()
    assert "not those in the journal" in jitctl("restore", loop.pid, status=1).stderr
    assert loop.code() == tampered


def assert_refused(jitctl, jvm, words, commands=(["patch", "--all"], ["restore"], ["tune"])):
    before = jvm.code()
    for command, *rest in commands:
        assert words in jitctl.fails(command, jvm.pid, *rest)
    assert jvm.code() == before


def test_damaged_journal(loop, jitctl):
    original = loop.code()
    jitctl("patch", loop.pid, "Loop.sum")
    path = journal_path(jitctl)
    whole = path.read_text()
    edit = next(iter(journal_edits(jitctl).values()))[0]
    altered = whole.replace(f" {edit.edited.hex()}\n", f" {edit.original.hex()}\n", 1)
    for damaged in ("", whole[: len(whole) // 2], altered):
        path.write_text(damaged)
        assert_refused(jitctl, loop, "is damaged")
        assert path.read_text() == damaged
    path.write_text(whole)
    jitctl("restore", loop.pid)
    assert loop.code() == original


def test_a_journal_of_version_1_is_restored(loop, jitctl):
    original = loop.code()
    jitctl("patch", loop.pid, "--all")
    path = journal_path(jitctl)
    lines = path.read_text().splitlines(keepends=True)[1:-1]
    assert {line.split()[0] for line in lines} == {"body", "b", "v"}
    text = "jitctl-journal 1\n" + "".join(lines)
    path.write_text(f"{text}end {zlib.crc32(text.encode()):08x}\n")
    jitctl("restore", loop.pid)
    assert loop.code() == original and not path.exists()


def test_journal_of_an_earlier_process_with_the_pid(loop, jitctl):
    jitctl("patch", loop.pid, "Loop.sum")
    path = journal_path(jitctl)
    key, start = path.stem.rsplit("_", 1)
    path.rename(path.with_name(f"{key}_{int(start) - 1}.journal"))
    edited = loop.code()
    result = jitctl("restore", loop.pid, "--json")
    assert "was reused" in result.stderr and result.stderr.count("\n") == 1
    assert (changed(result.json()), loop.code()) == (NOTHING, edited)


def test_directory_that_others_can_write(loop, jitctl):
    jitctl.state_dir.chmod(0o777)
    assert_refused(jitctl, loop, "other users can write")


def test_stopped_process_stays_stopped(loop, jitctl):
    os.kill(loop.pid, signal.SIGSTOP)
    wait_until(lambda: process_state(loop.pid) == "T", "it has stopped")
    assert_refused(jitctl, loop, "is stopped")
    assert process_state(loop.pid) == "T"


@pytest.mark.parametrize("version", Cgroup.versions("freezer"))
def test_frozen_process_stays_frozen(loop, jitctl, version):
    with Cgroup("freezer", version) as group:
        group.add(loop.pid)
        with group.frozen():
            assert_refused(jitctl, loop, "is frozen")
            assert group.is_frozen()


SEIZE = (
    "import ctypes,sys; print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0)); input()"
)


@pytest.mark.parametrize("whole", [True, False], ids=["leader", "one-thread"])
def test_debugger_attached(loop, jitctl, whole):
    tid = loop.pid if whole else loop.thread_id("worker-0")
    command = [sys.executable, "-u", "-c", SEIZE, str(tid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as debugger:
        assert debugger.stdout.readline() == b"0\n"
        assert_refused(jitctl, loop, f"debugger (pid {debugger.pid})", [["patch", "--all"]])
        debugger.kill()
    loop.ask("resume")
    loop.run_operations(10)


def test_bad_arguments(loop, jitctl):
    commands = [[command, "Loop.sun"] for command in ("patch", "restore", "promote")]
    assert_refused(jitctl, loop, "Loop.sum", commands)
    assert "--all" in jitctl.fails("patch", loop.pid, status=2)
    assert "--all" in jitctl.fails("patch", loop.pid, "Loop.sum", "--all", status=2)
    assert "--kind" in jitctl.fails("patch", loop.pid, "--all", "--kind", "types", status=2)
    assert "needs a unit" in jitctl.fails("restore", loop.pid, "--max-pause", "10", status=2)


def test_pause_that_cannot_be_met(loop, jitctl):
    commands = [["patch", "--all", "--max-pause", "100us"]]
    assert_refused(jitctl, loop, "it would take about", commands)
    assert loop.ask("resume") == "ok"


@pytest.mark.parametrize("flag", ["-Xint", "-XX:-TieredCompilation"])
def test_nothing_to_patch_is_no_error(any_jdk, jitctl, flag):
    with Jvm(any_jdk, "Loop", [flag], [1]) as jvm:
        result = jitctl("patch", jvm.pid, "--all", "--json")
        assert "Nothing to patch" in result.stderr and flag in result.stderr
        assert changed(result.json()) == NOTHING
        assert flag in jitctl("tune", jvm.pid, "-d", "0.3").stderr
