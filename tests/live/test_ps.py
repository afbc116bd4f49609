# SPDX-License-Identifier: MIT
"""`jitctl ps`, and naming a JVM by something other than its pid."""

import re
import secrets
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from harness import Cgroup, Jvm, stripped_jdk, workload_classes, workload_jar

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NAMESPACES = ["unshare", "--pid", "--fork", "--mount-proc"]
ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"


def listed(jitctl, jvm, **options):
    (entry,) = [it for it in jitctl.json("ps", **options)["jvms"] if it["pid"] == jvm.pid]
    return entry


def row(jitctl, jvm):
    (line,) = [it for it in jitctl("ps").stdout.split("\n") if it.split()[:1] == [str(jvm.pid)]]
    return line.split()


def after(script):
    """A prefix that first runs a shell script in a mount namespace of its own."""
    return ["unshare", "--mount", "sh", "-ec", f'{script}\nexec "$@"', "sh"]


def jar_launch(jar):
    return ["-jar", str(workload_jar("Idle", jar, {"Main-Class": "Idle"}))]


@pytest.fixture
def pod():
    """A control group named as the kubelet names a container's."""
    uid, container = str(uuid.uuid4()), secrets.token_hex(32)
    below = f"kubepods-pod{uid.replace('-', '_')}.slice/cri-containerd-{container}.scope"
    with Cgroup("freezer", below=below) as group:
        group.uid, group.container = uid, container
        yield group


def pod_files(script):
    """Like `after`, with an /etc and a /run that the script may change."""
    return after(
        "mount -t tmpfs none /run; mkdir /run/etc; cp -a /etc/java* /run/etc || true\n"
        f"mount --bind /run/etc /etc; mkdir -p {ACCOUNT}\n{script}"
    )


def test_version_is_the_one_that_java_prints(jdk, jitctl):
    said = subprocess.run([jdk.tool("java"), "-version"], capture_output=True, text=True).stderr
    with Jvm(jdk, "Idle") as jvm:
        entry = listed(jitctl, jvm)
        assert entry["version"] == re.search(r"Runtime Environment.*\(.*build (.*)\)", said)[1]
        assert (entry["vm"], entry["main"], entry["state"]) == ("hotspot", "Idle", "running")
        assert row(jitctl, jvm)[1:4] == ["root", "hotspot", entry["version"]]


def test_a_stripped_and_deleted_library_is_read(any_jdk, jitctl, tmp_path):
    jdk = stripped_jdk(any_jdk, tmp_path)
    with Jvm(jdk, "Idle") as jvm:
        jdk.libjvm.unlink()
        assert listed(jitctl, jvm)["main"] == "Idle"


def test_a_launcher_of_another_name_is_found(any_jdk, jitctl, tmp_path):
    (tmp_path / "service").symlink_to(any_jdk.tool("java"))
    renamed = ["sh", "-c", f'shift; exec {tmp_path}/service "$@"', "sh"]
    with Jvm(any_jdk, "Idle", prefix=renamed) as jvm:
        assert Path(f"/proc/{jvm.pid}/comm").read_text() == "service\n"
        assert listed(jitctl, jvm)["main"] == "Idle"


def test_another_program_called_java_is_not_listed(jitctl, tmp_path):
    shutil.copy("/bin/cat", tmp_path / "java")
    with subprocess.Popen([tmp_path / "java"], stdin=subprocess.PIPE) as cat:
        assert cat.pid not in [it["pid"] for it in jitctl.json("ps")["jvms"]]


def test_other_namespaces_and_another_user(any_jdk, jitctl, public_dir):
    classes = shutil.copytree(workload_classes("Idle"), public_dir / "classes")
    launch = ["-cp", str(classes), "Idle"]
    with Jvm(any_jdk, "Idle", prefix=NAMESPACES + NOBODY, launch=launch) as jvm:
        entry = listed(jitctl, jvm)
        assert (entry["main"], entry["uid"], entry["inner_pid"]) == ("Idle", 65534, 1)
        assert jitctl.json("status", jvm.pid)["pid"] == jvm.pid


def test_no_output_has_secrets(any_jdk, jitctl):
    with Jvm(
        any_jdk,
        "Idle",
        flags=["-Dpassword=hunter2"],
        args=["--token", "hunter2"],
        env={"KEY": "hunter2", "JAVA_TOOL_OPTIONS": "-Dkey=hunter2"},
    ) as jvm:
        for command in (["ps"], ["status", jvm.pid]):
            for result in (jitctl(*command), jitctl(*command, "--json")):
                assert str(jvm.pid) in result.stdout
                assert "hunter2" not in result.stdout + result.stderr
        assert "no JVM has" in jitctl.fails("status", "hunter2")


def test_a_hostile_name_stays_text(any_jdk, jitctl, tmp_path):
    jar = tmp_path / 'a\x1b[2J\n"%n\u202e.jar'
    with Jvm(any_jdk, "Idle", launch=jar_launch(jar), env={"LC_ALL": "C.UTF-8"}) as jvm:
        assert listed(jitctl, jvm)["main"] == str(jar)
        assert row(jitctl, jvm)[-1] == f'{tmp_path}/a\\u001b[2J\\n"%n\\u202e.jar'


def test_a_jar_names_its_jvm_and_several_are_listed(any_jdk, jitctl, tmp_path):
    name = f"shop-{secrets.token_hex(4)}"
    jar = tmp_path / f"{name}.jar"
    with Jvm(any_jdk, "Idle", launch=jar_launch(jar)) as first:
        for argument in (jar, jar.name, name):
            assert jitctl.json("status", argument)["pid"] == first.pid
        with Jvm(any_jdk, "Idle", launch=["-jar", str(jar)]) as second:
            line = jitctl.fails("status", name)
            assert "matches 2 JVMs" in line
            assert f"{first.pid} ({jar})" in line and f"{second.pid} ({jar})" in line
    assert "no JVM has" in jitctl.fails("status", name)


def test_a_jars_path_keeps_its_spaces(jdk, jitctl, tmp_path):
    (tmp_path / "my apps").mkdir()
    jar = tmp_path / f"my apps/shop {secrets.token_hex(4)}.jar"
    launches = [jar_launch(jar), ["-jar", "-XX:-UsePerfData", str(jar)]]
    if jdk.version > 8:
        (tmp_path / "arguments").write_text(f'-jar "{jar}"')
        launches.append([f"@{tmp_path}/arguments"])
    for launch in launches:
        with Jvm(jdk, "Idle", launch=launch, args=["hunter2.jar", "a b"]) as jvm:
            assert listed(jitctl, jvm)["main"] == str(jar)
            assert jitctl.json("status", jar.stem)["pid"] == jvm.pid


def test_an_argument_is_not_taken_for_part_of_a_path(any_jdk, jitctl, tmp_path):
    jar = jar_launch(tmp_path / "hunter2.jar")[1]
    (tmp_path / "arguments").write_text(f"-cp {jar} Idle")
    for launch in (["-cp", jar, "Idle"], [f"@{tmp_path}/arguments"]):
        with Jvm(any_jdk, "Idle", launch=launch, args=[jar]) as jvm:
            assert listed(jitctl, jvm)["main"] == "Idle"


def container_starting_with(digits):
    return Cgroup("freezer", below=f"docker-{(digits + secrets.token_hex(32))[:64]}.scope")


def test_a_container_id_of_decimal_digits(any_jdk, jitctl):
    digits = str(10**8 + secrets.randbelow(10**8))  # above any pid
    with container_starting_with(digits) as group, Jvm(any_jdk, "Idle") as jvm:
        group.add(jvm.pid)
        assert jitctl.json("status", digits)["pid"] == jvm.pid
        assert str(jvm.pid) in jitctl("check", digits, status=None).stdout


def test_digits_that_name_two_jvms_are_refused(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle") as numbered:
        digits = f"{numbered.pid:04}"
        with container_starting_with(digits) as group, Jvm(any_jdk, "Idle") as contained:
            group.add(contained.pid)
            for command in ("status", "check"):
                line = jitctl.fails(command, digits)
                assert f"JVM {numbered.pid} (Idle)" in line
                assert f"JVM {contained.pid} (Idle in {digits}" in line
            assert jitctl.json("status", f"pid:{digits}")["pid"] == numbered.pid
            assert jitctl.json("status", f"container://{digits}")["pid"] == contained.pid


def test_a_pod_is_named_by_its_own_files(any_jdk, jitctl, pod):
    name = f"cart-{secrets.token_hex(4)}"
    files = pod_files(f"echo {name} >/etc/hostname; printf shop >{ACCOUNT}/namespace")
    with Jvm(any_jdk, "Idle", prefix=pod.prefix + files) as jvm:
        entry = listed(jitctl, jvm)
        assert (entry["container"], entry["pod"], entry["namespace"]) == (
            pod.container,
            name,
            "shop",
        )
        assert row(jitctl, jvm)[4:] == [pod.container[:12], f"shop/{name}", "Idle"]
        for argument in (name, f"shop/{name}", pod.container[:12], pod.container):
            assert jitctl.json("status", argument)["pid"] == jvm.pid


def test_the_kubelets_name_for_a_pod_comes_first(any_jdk, jitctl, pod):
    resolver = "nameserver 127.0.0.1\nsearch shop.svc.cluster.local svc.cluster.local"
    files = pod_files(f"echo node-7 >/etc/hostname; echo '{resolver}' >/etc/resolv.conf")
    node = after(f"mount -t tmpfs none /var/log; mkdir -p /var/log/pods/pay_till-0_{pod.uid}")
    with Jvm(any_jdk, "Idle", prefix=pod.prefix + files) as jvm:
        own, known = listed(jitctl, jvm), listed(jitctl, jvm, prefix=node)
        assert (own["namespace"], own["pod"]) == ("shop", "node-7")
        assert (known["namespace"], known["pod"]) == ("pay", "till-0")


@pytest.mark.parametrize(
    "script",
    [
        "mkfifo /etc/hostname",
        "ln -s /dev/zero /etc/hostname",
        "truncate -s 1T /etc/hostname",
        "printf 'a\\033[2J' >/etc/hostname",
        # The file is there for jitctl, and hidden from the JVM.
        "mount -t tmpfs none {outside}; ln -s {outside}/name /etc/hostname",
    ],
    ids=["fifo", "device", "huge", "escape", "link"],
)
def test_a_pods_odd_files_give_no_name(any_jdk, jitctl, pod, tmp_path, script):
    (tmp_path / "name").write_text("outside\n")
    files = pod_files(script.format(outside=tmp_path))
    with Jvm(any_jdk, "Idle", prefix=pod.prefix + files) as jvm:
        entry = listed(jitctl, jvm, timeout=20)
        assert (entry["container"], entry["pod"]) == (pod.container, None)


def test_an_empty_list_is_no_error(jitctl):
    assert jitctl.json("ps", prefix=NAMESPACES) == {"jvms": []}
    result = jitctl("ps", prefix=NAMESPACES)
    assert result.stdout == "" and "no JVM is running" in result.stderr


def test_a_foreign_proc_is_an_error(jitctl):
    assert "/proc does not show" in jitctl.fails("ps", prefix=["unshare", "--pid", "--fork"])
