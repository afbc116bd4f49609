# SPDX-License-Identifier: MIT
"""A process that jitctl cannot work on gets one clear line, and is left as it was."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import Jvm, copy_jdk, wait_until


def state_in_ps(jitctl, pid, **options):
    (entry,) = [it for it in jitctl.json("ps", **options)["jvms"] if it["pid"] == pid]
    return entry["state"]


def refusals(jitctl, pid, **options):
    """What a command that reads says, which those that write must say too."""
    line = jitctl.fails("status", pid, **options)
    assert jitctl.fails("patch", pid, "--all", **options) == line
    assert jitctl.fails("restore", pid, **options) == line
    return line


def test_no_such_process(jitctl):
    never_given = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert f"no such process: {never_given}" in refusals(jitctl, never_given)
    assert "no such process: 0" in refusals(jitctl, 0)
    assert "is empty" in jitctl.fails("status", "", status=2)


def test_not_a_jvm(jitctl):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as cat:
        assert f"process {cat.pid} is not a JVM" in refusals(jitctl, cat.pid)


def test_a_thread_is_not_a_process(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle") as jvm:
        assert f"give its process, {jvm.pid}" in refusals(jitctl, jvm.thread_id("VM Thread"))


def test_a_jvm_that_has_exited_but_is_not_reaped(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle") as jvm:
        jvm.send("quit")
        wait_until(lambda: ") Z " in Path(f"/proc/{jvm.pid}/stat").read_text(), "it exits")
        assert "has exited" in refusals(jitctl, jvm.pid)
        assert jvm.pid not in [it["pid"] for it in jitctl.json("ps")["jvms"]]


def test_a_jvm_that_is_still_starting(jdk, jitctl):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup"]
    with Jvm(jdk, "Idle", flags, wait_ready=False) as jvm:
        pause = jvm.directory / f"vm.paused.{jvm.pid}"
        wait_until(pause.exists, "the JVM pauses")
        assert "still starting" in refusals(jitctl, jvm.pid)
        assert state_in_ps(jitctl, jvm.pid) == "starting"
        pause.unlink()
        jvm.wait_ready()
        assert state_in_ps(jitctl, jvm.pid) == "running"


def test_a_library_without_tables(jitctl, tmp_path):
    library = tmp_path / "libjvm.so"
    source = "int JNI_CreateJavaVM(void) { return -1; }"
    subprocess.run(["cc", "-shared", "-xc", "-o", library, "-"], input=source.encode(), check=True)
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"LD_PRELOAD": library}
    ) as cat:
        cat.stdin.write(b"loaded\n")
        cat.stdin.flush()
        cat.stdout.readline()
        assert "unknown layout (it exports no structure tables)" in refusals(jitctl, cat.pid)


def test_tables_that_lack_a_field(any_jdk, jitctl, tmp_path):
    jdk = copy_jdk(any_jdk, tmp_path)
    jdk.libjvm.write_bytes(jdk.libjvm.read_bytes().replace(b"_osr_link\0", b"_osr_next\0"))
    with Jvm(jdk, "Idle") as jvm:
        assert "unknown layout (its tables lack nmethod::_osr_link)" in refusals(jitctl, jvm.pid)
        assert state_in_ps(jitctl, jvm.pid) == "unreadable"
        assert jvm.ask("gc") == "ok"


@pytest.mark.parametrize(
    "drop",
    [["--reuid=65534", "--regid=65534", "--clear-groups"], ["--bounding-set=-sys_ptrace"]],
    ids=["another user", "root without CAP_SYS_PTRACE"],
)
def test_missing_privileges(any_jdk, jitctl, drop):
    with Jvm(any_jdk, "Idle") as jvm:
        # The source tree may be closed to other users.
        jitctl.path = shutil.copy(jitctl.path, jvm.directory)
        line = refusals(jitctl, jvm.pid, prefix=["setpriv", *drop])
        assert "not permitted" in line and "jitctl check" in line
        assert state_in_ps(jitctl, jvm.pid, prefix=["setpriv", *drop]) == "unreadable"


def test_every_moment_from_start_to_exit_gets_a_result_or_a_clear_line(jdk, jitctl):
    expected = (
        "still starting",
        "has exited",
        "is not a JVM",
    )  # the last before its libraries load
    with Jvm(jdk, "Idle", wait_ready=False) as jvm:
        jvm.send("quit")
        line = ""
        while "has exited" not in line:
            result = jitctl("status", jvm.pid, "--json", status=None)
            line = result.stderr
            if result.status == 0:
                assert result.json()["pid"] == jvm.pid
            else:
                assert (result.status, result.stdout, line.count("\n")) == (1, "", 1)
                assert any(cause in line for cause in expected), line
