# SPDX-License-Identifier: MIT
"""The programs that people read profiles with: pprof, the JDK's JFR readers and Chromium."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Iterator

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from .jdk import nearest_jdk
from .paths import BUILD

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]


def output_of(*command: object, **options: Any) -> str:
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return str(done.stdout)


@cache
def pprof_program() -> Path:
    """Built from Debian's source package, with no network."""
    program = BUILD / "tests/pprof"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        fresh = program.with_suffix(f".{os.getpid()}")
        go = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "GOCACHE": f"{BUILD}/go-cache"}
        output_of("go", "build", "-o", fresh, "github.com/google/pprof", env={**os.environ, **go})
        fresh.rename(program)
    return program


def pprof(path: Path, *options: str) -> str:
    return output_of(pprof_program(), *options, path)


def jfr(*arguments: object) -> str:
    """The jfr tool of the newest JDK."""
    flags = [f"-J{flag}" for flag in [*QUICK_START, "-Dstdout.encoding=UTF-8"]]
    return output_of(nearest_jdk(99, least=11).tool("jfr"), *flags, *arguments)


def jfr_events(path: Path, names: str) -> list[Any]:
    """The values of the events with these comma-separated names, each with its "type"."""
    printed = json.loads(jfr("print", "--json", "--stack-depth", 64, "--events", names, path))
    return [{"type": event["type"], **event["values"]} for event in printed["recording"]["events"]]


@contextmanager
def chromium() -> Iterator[Any]:
    options: Any = webdriver.ChromeOptions()
    for argument in [
        "--headless=new",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
        "--window-size=1200,900",
    ]:
        options.add_argument(argument)
    browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    try:
        yield browser
    finally:
        browser.quit()
