# SPDX-License-Identifier: MIT
"""The static program takes no code from its host, and finds its way on hosts unlike Debian."""

import fcntl
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from test_otlp import (  # noqa: F401
    jvm,
    pushing,
    requests_of,
    test_a_push_over_https,
    test_a_wrong_certificate_gets_no_push,
)
from test_ps import after
from test_top import terminal, test_the_list_of_jvms_with_a_hostile_name_and_no_colour  # noqa: F401

from harness import BUILD, ROOT
from harness.otlp import Receiver, self_signed


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    with open(BUILD / "static.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", "-C", ROOT, "static"], check=True)
        return shutil.copy(BUILD / "static/jitctl", tmp_path_factory.mktemp("static"))


@pytest.fixture
def jitctl(jitctl, program):
    jitctl.path = program
    return jitctl


def with_etc(directory, files):
    """A prefix under which /etc has only these files."""
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return after(f"mount --bind {directory} /etc")


def libraries(text):
    return re.findall(r"\S+\.so\b", text)


@pytest.mark.parametrize(
    "bundle",
    [
        "ssl/certs/ca-certificates.crt",
        "pki/tls/certs/ca-bundle.crt",
        "pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "ssl/ca-bundle.pem",
        "ssl/cert.pem",
    ],
)
def test_a_push_by_name_on_another_distribution(jitctl, jvm, tmp_path, bundle):  # noqa: F811
    certificate = self_signed(tmp_path / "own.pem", "collector.test")
    files = {
        bundle: certificate.read_text(),
        "hosts": "127.0.0.1 collector.test\n",
        "nsswitch.conf": "hosts: compat myhostname resolve\n",
    }
    prefix = with_etc(tmp_path / "etc", files)
    jitctl.env.pop("SSL_CERT_FILE", None)
    with Receiver(certificate=certificate) as receiver:
        with pushing(jitctl, jvm, f"https://collector.test:{receiver.port}", prefix) as exporter:
            requests_of(receiver, 1)
            assert libraries(Path(f"/proc/{exporter.run.pid}/maps").read_text()) == []


@pytest.mark.parametrize(
    "passwd, getent, name",
    [
        ("local:x:0:0::/:/bin/sh\n", "exit 2", "local"),
        ("", 'echo "remote:x:$2:0::/:/bin/sh"', "remote"),
        ("", "exit 2", "0"),
    ],
)
def test_a_user_s_name(jitctl, jvm, tmp_path, passwd, getent, name):  # noqa: F811
    files = {"passwd": passwd, "nsswitch.conf": "passwd: compat sss systemd\n"}
    prefix = with_etc(tmp_path / "etc", {**files, "getent": f"#!/bin/sh\n{getent}\n"})
    prefix += after("chmod +x /etc/getent; mount --bind /etc/getent /usr/bin/getent")
    prefix += ["strace", "-e", "trace=%file", "-o", tmp_path / "calls"]
    assert re.search(rf"^ *{jvm.pid} +{name} ", jitctl("ps", prefix=prefix).stdout, re.M)
    calls = (tmp_path / "calls").read_text()
    assert "/etc/passwd" in calls and "libnss" not in calls


def test_a_locale_that_would_need_a_module(jitctl, tmp_path):
    subprocess.run(["localedef", "-i", "C", "-f", "ISO-8859-1", tmp_path / "latin"], check=True)
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "latin"}
    prefix = ["strace", "-e", "trace=%file", "-o", tmp_path / "calls"]
    message = jitctl.fails("report", tmp_path / "absent", env=env, prefix=prefix)
    assert "No such file or directory" in message
    calls = (tmp_path / "calls").read_text()
    assert "latin/LC_CTYPE" in calls and libraries(calls) == []
