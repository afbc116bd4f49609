# SPDX-License-Identifier: MIT
"""Each way to install jitctl gives a program that works with the source tree out of reach."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, TIER3, Jvm, wait_until

# Alone, so that one process builds for all of them, on every core.
pytestmark = pytest.mark.alone


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """What a fresh clone of the working tree makes. The clone is gone afterwards."""
    top = tmp_path_factory.mktemp("packages")
    origin, clone = top / "origin.git", top / "clone"
    run("git", "init", "--bare", origin)
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "commit.gpgSign=false"]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Tree")
    run("git", "clone", origin.as_uri(), clone)

    env = {"PATH": os.environ["PATH"], "DEB_BUILD_OPTIONS": "noopt noautodbgsym terse"}
    jobs = f"-j{os.cpu_count()}"
    run("make", jobs, "CFLAGS=-O0", f"PREFIX={top}/prefix", "install", "dist", cwd=clone, env=env)
    run("make", "deb", cwd=clone, env=env)
    shutil.move(*clone.glob("build/*.deb"), top / "jitctl.deb")
    shutil.move(*clone.glob("build/*.tar.gz"), top / "jitctl.tar.gz")

    run("make", "CFLAGS=-O0", f"DESTDIR={top}/removed", "install", cwd=clone, env=env)
    run("make", f"DESTDIR={top}/removed", "uninstall", cwd=clone, env=env)
    shutil.rmtree(clone)
    shutil.rmtree(origin)
    run("dpkg-deb", "--extract", top / "jitctl.deb", top / "deb")
    (top / "root").mkdir()
    run("tar", "-xf", top / "jitctl.tar.gz", "-C", top / "root", "--strip-components=1")
    return top


@pytest.fixture
def jvm(any_jdk):
    with Jvm(
        any_jdk, "Loop", [TIER3, "-Xbatch", "-XX:CompileCommand=dontinline,Loop::sum"]
    ) as loop:
        loop.run_operations(5000)
        yield loop


def with_mounts(script, *command):
    return ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh", *map(str, command)]


def assert_tunes(jitctl, jvm, **options):
    tune = jitctl.start("tune", jvm.pid, "--json", **options)
    wait_until(lambda: "off" in [event["action"] for event in tune.json_lines()], "it patches")
    assert jitctl.json("status", jvm.pid, **options)["patched_sites"] > 0
    tune.stop()
    assert jitctl.json("status", jvm.pid, **options)["patched_sites"] == 0
    jvm.run_operations(100)


@pytest.mark.parametrize("prefix", ["prefix", "deb/usr"])
def test_an_installed_program_tunes(built, jvm, jitctl, prefix):
    jitctl.path = str(built / prefix / "bin/jitctl")
    assert_tunes(jitctl, jvm, prefix=with_mounts(f"cd /; mount -t tmpfs none '{ROOT}'"))
    for part in ["man/man1/jitctl.1*", "bash-completion/completions/jitctl", "zsh/*/_jitctl"]:
        assert list((built / prefix / "share").glob(part))


def test_uninstall_leaves_no_file(built):
    assert (built / "removed/usr/local/bin").is_dir()
    assert [path for path in (built / "removed").rglob("*") if not path.is_dir()] == []


def test_the_package_passes_lintian(built, jitctl):
    run("lintian", "--fail-on", "error,warning", built / "jitctl.deb")
    version = run("dpkg-deb", "--field", built / "jitctl.deb", "Version")
    assert jitctl("--version").stdout == f"jitctl {version}"


def test_the_tarball_works_in_an_empty_root(built, jvm, jitctl):
    root = built / "root"
    for name in ["proc", "sys", "run"]:
        (root / name).mkdir()
    jitctl.path = "/jitctl"
    jitctl.env["JITCTL_STATE_DIR"] = "/run/journals"
    mounts = f"mount -t proc proc {root}/proc; mount --rbind /sys {root}/sys"
    prefix = with_mounts(mounts, "chroot", root)

    result = jitctl("diagnose", jvm.pid, "-d", "1", "--json", prefix=prefix)
    assert any("Loop.sum" in finding["methods"] for finding in result.json()["findings"])
    assert result.stderr == ""
    assert_tunes(jitctl, jvm, prefix=prefix)


def test_the_tarball_has_each_library_s_notice(built):
    notice = (built / "root/NOTICE").read_text()
    sources = dict(re.findall(r"^  (\S+) +([a-z]\S+)=\S+$", notice, re.MULTILINE))
    needed = re.findall(r"\[(lib\S+)\.so", run("readelf", "-d", built / "prefix/bin/jitctl"))
    needed += ["libcrypto", "libgcc", "libiberty", "libpcre2-8", "libssl"]
    # libm.a is a script that names libm-VERSION.a.
    assert {f"{name}.a" for name in needed} - set(sources) <= {"libm.a"}
    assert "libglib-2.0" in needed
    for source in sources.values():
        assert "copyright" in (built / "root/licenses" / source).read_text().lower()
    assert (built / "root/licenses/common-licenses/LGPL-2.1").exists()


def test_the_tarball_s_program_is_static_and_works_alone(built, jitctl, tmp_path):
    jitctl.path = shutil.copy(built / "root/jitctl", tmp_path)
    assert "static-pie linked" in run("file", "--brief", jitctl.path)
    alone = run("env", env=jitctl.env)
    assert jitctl("record", "--", "env").stdout.startswith(alone)


@pytest.mark.parametrize("drop_ins, most", [([], 30), (["tune.conf"], 40)])
def test_systemd_accepts_the_unit(built, tmp_path, drop_ins, most):
    """`most` is systemd's exposure score, of 100."""
    unit = Path(shutil.copy(built / "prefix/lib/systemd/system/jitctl-exporter.service", tmp_path))
    Path(f"{unit}.d").mkdir()
    for name in drop_ins:
        text = (ROOT / "deploy/systemd" / name).read_text()
        Path(f"{unit}.d", name).write_text(text.replace("/usr/bin", f"{built}/prefix/bin"))
    verify = ["systemd-analyze", "verify", "--man=no", unit]
    assert subprocess.check_output(verify, stderr=subprocess.STDOUT, text=True) == ""
    run("systemd-analyze", "security", "--offline=yes", f"--threshold={most}", unit)
