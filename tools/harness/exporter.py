# SPDX-License-Identifier: MIT
"""A running `jitctl exporter`, and a client for it."""

import json
import re
import tempfile
import urllib.error
import urllib.request
from dataclasses import dataclass
from typing import Any, Optional, Sequence

from .program import Jitctl
from .wait import wait_until

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def http_get(url: str, timeout: float = 60) -> tuple[int, bytes]:
    """The status and the body, of a refusal too."""
    try:
        with _DIRECT.open(url, timeout=timeout) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, refusal.read()


@dataclass(frozen=True)
class Sample:
    name: str  # without "jitctl_"
    labels: dict[str, str]
    value: float


class Scrape:
    """One answer of /metrics."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [
            Sample(name, self._labels(labels), float(value))
            for name, labels, value in re.findall(r"^jitctl_(\w+)\{(.*)\} (\S+)$", text, re.M)
        ]

    @staticmethod
    def _labels(text: str) -> dict[str, str]:
        pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', text)
        return {name: re.sub(r"\\(.)", r"\1", value) for name, value in pairs}

    def find(self, name: str, **labels: object) -> list[Sample]:
        return [
            sample
            for sample in self.samples
            if sample.name == name
            and all(sample.labels.get(key) == str(value) for key, value in labels.items())
        ]

    def sum(self, name: str, **labels: object) -> float:
        return sum(sample.value for sample in self.find(name, **labels))


class Exporter:
    """Starts one on a free loopback port. The end of a `with` statement stops it cleanly."""

    def __init__(self, jitctl: Jitctl, *options: object, prefix: Sequence[str] = ()) -> None:
        self.run = jitctl.start("exporter", "--listen", "127.0.0.1:0", *options, prefix=prefix)
        self.run.wait_for("Serving")
        self.port = int(re.findall(r"Serving http://127.0.0.1:(\d+)/", self.run.stderr())[0])
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self) -> "Exporter":
        return self

    def __exit__(self, failure: Optional[type], *details: object) -> None:
        if failure:
            self.run.kill()
        elif self.run.process.returncode is None:
            self.run.stop()

    def get(self, path: str) -> tuple[int, bytes]:
        return http_get(f"http://{self.address}{path}")

    def fetch(self, path: str) -> bytes:
        status, body = self.get(path)
        assert status == 200, f"{path}: {status} {body!r}"
        return body

    def json(self, path: str) -> Any:
        return json.loads(self.fetch(path))

    def profile(self, jitctl: Jitctl, path: str) -> Any:
        """A pprof profile, in the form of `record --json`."""
        with tempfile.NamedTemporaryFile(suffix=".pb.gz") as file:
            file.write(self.fetch(path))
            file.flush()
            return jitctl.json("report", file.name)

    def scrape(self) -> Scrape:
        return Scrape(self.fetch("/metrics").decode())

    def wait_for(self, name: str, least: float = 1, **labels: object) -> Scrape:
        """The first scrape in which those series add up to `least`."""

        def reached() -> Optional[Scrape]:
            scrape = self.scrape()
            return scrape if scrape.sum(name, **labels) >= least else None

        return wait_until(reached, f"jitctl_{name}{labels} reaches {least}", interval=0.1)
