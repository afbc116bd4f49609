# SPDX-License-Identifier: MIT
"""deploy/systemd/ under the guest's systemd, installed by the package or beside the tarball."""

import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from deployed import (
    Deployed,
    assert_serves,
    assert_serves_waits,
    capabilities_of,
    jvm_in_a_pod,
    run,
    sites_off,
    status_of,
)

from harness import ROOT

UNIT = "jitctl-exporter"
DROP_IN = Path(f"/etc/systemd/system/{UNIT}.service.d/tune.conf")
HAS_BPF = Path("/etc/debian_version").read_text().startswith("12")


@pytest.fixture(scope="module")
def jvm(any_jdk):
    with jvm_in_a_pod(any_jdk) as loop:
        yield loop


def shown(name):
    return run("systemctl", "show", "--value", "--property", name, UNIT)


@contextmanager
def service():
    def alive():
        assert (shown("ActiveState"), shown("NRestarts")) == ("active", "0")

    since = f"--since=@{time.time():.0f}"
    run("systemctl", "start", UNIT)
    try:
        yield Deployed(alive)
        alive()
    finally:
        run("systemctl", "stop", UNIT)
        print(run("journalctl", "--unit", UNIT, since, "--output=cat"))
    assert shown("Result") == "success"


@pytest.fixture
def tuning(jitctl):
    """The drop-in as its first lines say to install it, and root's own journals."""
    del jitctl.env["JITCTL_STATE_DIR"]
    DROP_IN.parent.mkdir()
    text = (ROOT / "deploy/systemd/tune.conf").read_text()
    DROP_IN.write_text(text.replace("com.example.Main", "Loop"))
    run("systemctl", "daemon-reload")
    yield
    shutil.rmtree(DROP_IN.parent)
    run("systemctl", "daemon-reload")


def test_installing_does_not_start_it():
    assert (shown("UnitFileState"), shown("ActiveState")) == ("disabled", "inactive")


def test_the_service_reads_another_user_s_jvm(jvm, jitctl):
    with service() as exporter:
        assert_serves(exporter, jitctl, jvm)
        if HAS_BPF:
            assert_serves_waits(exporter, jitctl, jvm)
        assert exporter.scrape().sum("history_up") == 1
        pid = shown("MainPID")
        assert "0" not in status_of(pid)["Uid"].split()
        reading = {"sys_ptrace", "dac_read_search", "checkpoint_restore"}
        assert capabilities_of(pid) == reading | {"perfmon", "sys_admin"}


def test_the_drop_in_tunes_and_a_stop_restores(jvm, jitctl, tuning):
    with service() as exporter:
        scrape = exporter.wait_for("patched_sites", pid=jvm.pid)
        assert scrape.sum("jvm_tuned", pid=jvm.pid) == scrape.sum("history_up") == 1
        assert sites_off(jitctl, jvm) > 0
    assert sites_off(jitctl, jvm) == 0
    jvm.run_operations(10)


def test_the_history_is_writable_after_the_drop_in(jvm):
    """Root has written it meanwhile."""
    assert list(Path("/var/lib/jitctl").iterdir())
    with service() as exporter:
        scrape = exporter.wait_for("jvm_up", pid=jvm.pid)
        assert (scrape.sum("history_up"), scrape.sum("history_errors_total")) == (1, 0)


def test_removing_the_package_ends_the_tuning(jvm, jitctl, tuning, tmp_path):
    jitctl.path = shutil.copy(jitctl.path, tmp_path)
    run("systemctl", "start", UNIT)
    Deployed(lambda: run("systemctl", "is-active", UNIT)).wait_for("patched_sites", pid=jvm.pid)
    run("dpkg", "--purge", "jitctl")
    assert subprocess.run(["systemctl", "--quiet", "is-active", UNIT]).returncode != 0
    assert sites_off(jitctl, jvm) == 0
