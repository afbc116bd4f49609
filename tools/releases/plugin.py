# SPDX-License-Identifier: MIT
"""A pytest plugin that keeps the tests whose `jdk` is of one release, and heeds `needs`."""

import pytest

from .support import lacking


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--release", type=int, help="run only the tests that take this JDK")


def _release_of(item: pytest.Item) -> int:
    jdk = item.callspec.params.get("jdk") if hasattr(item, "callspec") else None
    return int(jdk.version) if jdk else 0


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = config.getoption("release")
    config.hook.pytest_deselected(items=[item for item in items if _release_of(item) != wanted])
    items[:] = [item for item in items if _release_of(item) == wanted]
    for item in items:
        needed = {name for marker in item.iter_markers("needs") for name in marker.args}
        if missing := sorted(needed & lacking(wanted)):
            item.add_marker(pytest.mark.skip(f"JDK {wanted} has no {' or '.join(missing)}"))
