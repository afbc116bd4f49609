# SPDX-License-Identifier: MIT
"""Selenium for Firefox. Debian has no geckodriver, so this speaks Marionette in its place."""

import json
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional

from selenium import webdriver

from .wait import wait_until

# Selenium's names of the commands that the tests use, and Marionette's.
COMMANDS = {
    "newSession": "NewSession",
    "get": "Navigate",
    "goBack": "Back",
    "goForward": "Forward",
    "refresh": "Refresh",
    "getCurrentUrl": "GetCurrentURL",
    "w3cExecuteScript": "ExecuteScript",
    "w3cExecuteScriptAsync": "ExecuteAsyncScript",
    "findElement": "FindElement",
    "findElements": "FindElements",
    "clickElement": "ElementClick",
    "sendKeysToElement": "ElementSendKeys",
    "getElementText": "GetElementText",
    "getElementRect": "GetElementRect",
    "isElementEnabled": "IsElementEnabled",
    "isElementSelected": "IsElementSelected",
    "actions": "PerformActions",
    "screenshot": "TakeScreenshot",
}

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")
        self._receive()

    def _receive(self) -> Any:
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox has gone"
            length += byte
        return json.loads(self._stream.read(int(length)))

    def execute(self, command: str, parameters: Optional[dict[str, Any]]) -> Any:
        given = {} if command == "newSession" else parameters or {}
        message = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", given]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, f"{command}: {error['error']}: {error['message']}"
        return result if isinstance(result, dict) and "value" in result else {"value": result}


@contextmanager
def firefox(dark: bool = False) -> Iterator[Any]:
    preferences = {**PREFERENCES, "ui.systemUsesDarkTheme": int(dark)}
    with tempfile.TemporaryDirectory() as profile:
        lines = [f'user_pref("{key}", {json.dumps(it)});\n' for key, it in preferences.items()]
        Path(profile, "user.js").write_text("".join(lines))
        port = Path(profile, "MarionetteActivePort")
        process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--profile", profile],
            env={"HOME": profile, "PATH": "/usr/bin:/bin"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            wait_until(lambda: port.exists() and port.read_text(), "Firefox listens", 120)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                executor: Any = Marionette(connection)
                yield webdriver.Remote(
                    command_executor=executor, options=webdriver.FirefoxOptions()
                )
        finally:
            process.terminate()
            process.wait()
