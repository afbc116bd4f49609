# SPDX-License-Identifier: MIT
"""The man page and the shells' completions say what --help says."""

import os
import pty
import re
import select
import subprocess
import termios
from pathlib import Path

import pytest

from harness import ROOT, Jitctl, Jvm, wait_until


@pytest.fixture(scope="module")
def options():
    """The long options of each command."""
    with Jitctl() as jitctl:
        commands = re.findall(r"^  ([a-z]+)  ", jitctl("--help").stdout, re.MULTILINE)
        pattern = re.compile(r"^  (?:-., )?(--[\w-]+)", re.MULTILINE)
        found = {name: set(pattern.findall(jitctl(name, "--help").stdout)) for name in commands}
    assert {"--max-pause", "--duration"} < found["tune"]
    return found


@pytest.fixture(scope="module")
def jvm(any_jdk):
    with Jvm(any_jdk, "Idle") as idle:
        yield idle


def test_the_man_page(jitctl, options):
    page = subprocess.check_output(["tools/package/man.sh", jitctl.path, "docs"], cwd=ROOT)
    env = {**os.environ, "MANWIDTH": "100", "LC_ALL": "C"}
    shown = subprocess.run(
        ["man", "--warnings", "-l", "-"], input=page, capture_output=True, env=env, check=True
    )
    assert shown.stderr == b""
    _, *parts = re.split(r"^   jitctl (\w+) \[", shown.stdout.decode(), flags=re.MULTILINE)
    pattern = re.compile(r"^ {7}(?:-., )?(--[\w-]+)", re.MULTILINE)
    listed = {name: {"--help", *pattern.findall(t)} for name, t in zip(parts[::2], parts[1::2])}
    assert listed == options


class Shell:
    """An interactive shell on a terminal, with jitctl's completion."""

    def __init__(self, name, program, directory):
        (directory / "bin").mkdir()
        (directory / "bin/jitctl").symlink_to(program)
        (directory / "bin/_jitctl").symlink_to(ROOT / "share/jitctl.zsh")
        (directory / "some-page.html").touch()
        command, setup = {
            "bash": (
                ["bash", "--norc"],
                f"source {ROOT}/share/jitctl.bash; bind 'set show-all-if-ambiguous on'",
            ),
            "zsh": (
                ["zsh", "--no-rcs"],
                "fpath+=($PWD/bin); autoload compinit; compinit -uD; unsetopt listambiguous",
            ),
        }[name]
        self.terminal, far_end = pty.openpty()
        env = {"PATH": f"{directory}/bin:/usr/bin:/bin", "TERM": "vt100", "HOME": directory}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            **dict.fromkeys(["stdin", "stdout", "stderr"], far_end),
            cwd=directory,
            env=env,
        )
        os.close(far_end)
        self.type(f"stty rows 200 cols 200; LINES=200 COLUMNS=200; {setup}\n")

    def is_editing(self):
        """Between two prompts the terminal edits lines itself, and the shell never sees a tab."""
        local_modes = termios.tcgetattr(self.terminal)[3]
        return not local_modes & termios.ICANON

    def type(self, keys):
        """The words that appear, up to the answer to a command typed after these keys."""
        wait_until(self.is_editing, "the shell prompts")
        os.write(self.terminal, f"{keys}\x15echo do''ne\n".encode())
        seen = bytearray()

        def answered():
            while select.select([self.terminal], [], [], 0)[0]:
                seen.extend(os.read(self.terminal, 65536))
            return b"done\r\n" in seen

        wait_until(answered, "the shell answers")
        text = re.sub(r"\x1b\[[?\d;]*[a-zA-Z]|\x07|.\x08", "", seen.decode(errors="replace"))
        return set(re.findall(r"[\w.-]+", text))


@pytest.fixture(params=["bash", "zsh"])
def shell(request, jitctl, tmp_path):
    started = Shell(request.param, Path(jitctl.path), tmp_path)
    yield started
    started.process.kill()
    started.process.wait()
    os.close(started.terminal)


def test_completion(shell, options, jvm):
    assert set(options) <= shell.type("jitctl \t")
    for command, expected in options.items():
        assert expected <= shell.type(f"jitctl {command} --\t"), command
    assert str(jvm.pid) in shell.type("jitctl tune \t")
    assert str(jvm.pid) not in shell.type("jitctl tune -d \t")
    assert "some-page.html" in shell.type("jitctl diff a som\t")
    assert "some-page.html" in shell.type("jitctl record -o som\t")
    assert "some-page.html" in shell.type("jitctl record --output=som\t")
