# SPDX-License-Identifier: MIT
"""The image under Podman and containerd, with the DaemonSet's privileges and the manual's."""

import json
import re
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from deployed import (
    PATIENCE,
    POD,
    Deployed,
    assert_serves,
    assert_serves_waits,
    assert_shows_the_loop,
    jvm_in_a_pod,
    paranoia,
    run,
    sites_off,
    status_of,
)

from harness import BUILD, ROOT

IMAGE = "localhost/jitctl:test"
DOCUMENTS = yaml.safe_load_all((ROOT / "deploy/kubernetes/daemonset.yaml").read_text())
(SPEC,) = [it["spec"]["template"]["spec"] for it in DOCUMENTS if it["kind"] == "DaemonSet"]
(CONTAINER,) = SPEC["containers"]
GRANTED = CONTAINER["securityContext"]["capabilities"]["add"]
NARROW = [name for name in GRANTED if name != "SYS_ADMIN"]
# What the two functions below stand for. If the DaemonSet changes, so must they.
CONTEXT = {
    "runAsUser": 0,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"], "add": GRANTED},
    "seccompProfile": {"type": "RuntimeDefault"},
    "appArmorProfile": {"type": "Unconfined"},
    "seLinuxOptions": {"type": "spc_t"},
}
MEMORY = int(CONTAINER["resources"]["limits"]["memory"].removesuffix("Mi")) << 20
CONTAINERD_GRANTS = """CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID SETUID SETFCAP SETPCAP
NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE""".split()


def mounts():
    paths = {volume["name"]: volume["hostPath"]["path"] for volume in SPEC["volumes"]}
    for mount in CONTAINER["volumeMounts"]:
        yield paths[mount["name"]], mount["mountPath"], "ro" if mount.get("readOnly") else "rw"


def podman(capabilities, *arguments, apparmor=("--security-opt=apparmor=unconfined",)):
    """The guest's network is only its loopback."""
    command = ["podman", "run", "--rm", "--network=host", "--pid=host", "--read-only", *apparmor]
    command += ["--read-only-tmpfs=false", f"--memory={MEMORY}", "--cap-drop=ALL"]
    command += [f"--cap-add={name}" for name in capabilities]
    command += [f"--volume={':'.join(mount)}" for mount in mounts()]
    return [*command, IMAGE, *arguments]


def containerd(capabilities, *arguments):
    command = ["ctr", "run", "--rm", "--net-host", "--with-ns=pid:/proc/1/ns/pid", "--read-only"]
    command += ["--seccomp", f"--memory-limit={MEMORY}"]
    command += [f"--cap-drop=CAP_{name}" for name in CONTAINERD_GRANTS]
    command += [f"--cap-add=CAP_{name}" for name in capabilities]
    command += ["--mount=type=bind,src={},dst={},options=rbind:{}".format(*it) for it in mounts()]
    return [*command, IMAGE, "jitctl", "jitctl", *arguments]


@pytest.fixture(scope="module", autouse=True)
def node():
    assert SPEC["hostPID"] and CONTAINER["securityContext"] == CONTEXT
    Path("/var/log/pods").mkdir()
    for volume in SPEC["volumes"]:
        if volume["hostPath"].get("type") == "DirectoryOrCreate":
            Path(volume["hostPath"]["path"]).mkdir(0o755, exist_ok=True)  # as the kubelet does
    run("podman", "load", "--input", BUILD / "image.tar")
    run("ctr", "images", "import", BUILD / "image.tar")


@pytest.fixture(scope="module")
def jvm(any_jdk):
    with jvm_in_a_pod(any_jdk) as loop:
        yield loop


@contextmanager
def exporter_in(command):
    """Both clients pass SIGTERM on, and exit as the container does."""

    def alive():
        assert client.poll() is None

    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as client:
        try:
            yield Deployed(alive)
        finally:
            client.terminate()
            status = client.wait(PATIENCE)
    assert status == 0


def checks(command):
    done = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, timeout=PATIENCE)
    print(done.stdout.decode())
    return {check["id"]: check for check in json.loads(done.stdout)["checks"]}


@pytest.mark.parametrize("runtime", [podman, containerd])
def test_the_daemonset_s_exporter(jvm, jitctl, runtime):
    with exporter_in(runtime(GRANTED, *CONTAINER["args"])) as exporter:
        assert_serves(exporter, jitctl, jvm)
        assert_serves_waits(exporter, jitctl, jvm)
        (history,) = exporter.scrape().find("history_up")
        assert history.value == 1
        # One filter is the runtime's, and one the exporter's own.
        assert status_of(history.labels["pid"])["Seccomp_filters"] == "2"


def test_it_tunes_with_the_host_s_journals(jvm, jitctl):
    del jitctl.env["JITCTL_STATE_DIR"]
    command = podman([*GRANTED, "SYS_NICE"], *CONTAINER["args"], "--tune", "--match", POD)
    with exporter_in(command) as exporter:
        exporter.wait_for("patched_sites", pid=jvm.pid)
        assert sites_off(jitctl, jvm) > 0
    assert sites_off(jitctl, jvm) == 0
    jvm.run_operations(10)


def test_the_manual_s_command(jvm):
    manual = (ROOT / "docs/install.md").read_text()
    (text,) = re.findall(r"^docker (run .*?) diagnose 4242$", manual, re.M | re.S)
    options = [word for word in shlex.split(text.replace("\\\n", ""))[:-1] if word != "-it"]
    command = ["podman", *options, "--network=none", IMAGE]
    assert_shows_the_loop(json.loads(run(*command, "record", jvm.pid, "-d", 3, "--json")))


def test_podman_s_seccomp_profile_needs_sys_admin():
    with paranoia(2):
        assert checks(containerd(NARROW, "check"))["sampling"]["status"] == "ok"
        sampling = checks(podman(NARROW, "check"))["sampling"]
    assert sampling["status"] == "blocked" and "seccomp" in sampling["summary"]


def test_debian_s_kernel_needs_sys_admin():
    sampling = checks(containerd(NARROW, "check"))["sampling"]
    assert sampling["status"] == "blocked" and "perf_event_paranoid" in sampling["summary"]


def test_check_names_the_default_apparmor_profile(jvm):
    access = checks(podman(GRANTED, "check", str(jvm.pid), apparmor=()))["access"]
    assert access["status"] == "blocked" and "AppArmor" in access["summary"]
