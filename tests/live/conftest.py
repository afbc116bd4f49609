# SPDX-License-Identifier: MIT
"""
Fixtures and markers of the live tests. pyproject.toml lists the markers.

A test that takes `jdk` runs on each JDK, `any_jdk` is 17 or the nearest, and `openj9` is each
OpenJ9 that is named. Those marked `alone` run one by one after the rest, which run three at a time.

Give these variables after sudo, which clears the environment:

- JITCTL_TEST_JDKS: JDK homes, separated by colons or blanks. By default, one of each version in
  /var/cache/jitctl/jdks/ and /usr/lib/jvm/.
- JITCTL: the program under test (build/jitctl). test_static.py always takes build/static/jitctl.
- JITCTL_FUZZ_ROUNDS: rounds for each JDK in test_fuzz.py (200). The damage depends on addresses, so
  a run repeats exactly only against the same JVM process.
- JITCTL_STRESS=full: the stress tests at full length, OpenJ9's too, and test_fix*.py on every JDK.
- OTLP_SCHEMA: a copy of opentelemetry-proto, by which test_otlp.py then decodes a request too.
- CI=true: a skipped test fails.
"""

import os
import tempfile
from pathlib import Path

import pytest

from harness import Jitctl, find_jdks, find_openj9s, nearest_jdk


def pytest_configure(config):
    for name in ("stress", "stress_report"):
        config.pluginmanager.import_plugin(name)


def pytest_sessionstart():
    if os.geteuid() != 0:
        raise pytest.UsageError("the live tests need root: run `sudo make test`")


def pytest_report_header():
    return [f"{jdk}: {jdk.home}" for jdk in [*find_jdks(), *find_openj9s()]]


def pytest_collection_modifyitems(config, items):
    """No package has OpenJ9, so its tests are left out, not skipped, unless one is named."""
    left_out = [] if find_openj9s() else [item for item in items if "openj9" in item.fixturenames]
    items[:] = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=left_out)


def pytest_terminal_summary(terminalreporter):
    if not find_openj9s():
        terminalreporter.write_line("Not run: the OpenJ9 tests. JITCTL_TEST_JDKS names no OpenJ9.")


def pytest_generate_tests(metafunc):
    """A test that takes `jdk` runs on each HotSpot that its `jdks` marker allows."""
    if "openj9" in metafunc.fixturenames:
        metafunc.parametrize("openj9", find_openj9s() or [None], ids=str, scope="session")
    if "jdk" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("jdks")
    limits = marker.kwargs if marker else {}
    jdks = [
        jdk
        for jdk in find_jdks()
        if limits.get("min", 0) <= jdk.version <= limits.get("max", jdk.version)
        and jdk.version in limits.get("only", [jdk.version])
    ]
    none = pytest.param(None, marks=pytest.mark.skip(reason=f"no JDK with {limits} is installed"))
    metafunc.parametrize("jdk", jdks or [none], ids=str, scope="session")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """CI has all that the tests need, so a skip there would hide a test that never runs."""
    report = (yield).get_result()
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI. {report.longrepr[2]}"


@pytest.fixture(scope="session")
def any_jdk():
    return nearest_jdk(17)


@pytest.fixture
def jitctl():
    with Jitctl() as runner:
        yield runner


@pytest.fixture
def public_dir():
    """Unlike tmp_path and perhaps the source tree, any user may read it."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)
