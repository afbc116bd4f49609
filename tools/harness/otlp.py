# SPDX-License-Identifier: MIT
"""A receiver of OTLP/HTTP on loopback that answers by a script, and a reader of what it gets."""

import gzip
import ssl
import subprocess
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator, Mapping, Optional, Sequence


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        shift, at = shift + 7, at + 1
        if data[at - 1] < 0x80:
            return value, at


def fields(data: bytes) -> dict[int, list[Any]]:
    """A protocol buffer's values by field number: numbers, and bytes for all else."""
    found: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 == 0:
            value, at = _varint(data, at)
            found[tag >> 3].append(value)
        elif tag & 7 == 1:
            found[tag >> 3].append(int.from_bytes(data[at : at + 8], "little"))
            at += 8
        else:
            assert tag & 7 == 2, tag
            size, at = _varint(data, at)
            found[tag >> 3].append(data[at : at + size])
            at += size
    assert at == len(data)
    return found


def _numbers(packed: Sequence[bytes]) -> Iterator[int]:
    data, at = b"".join(packed), 0
    while at < len(data):
        value, at = _varint(data, at)
        yield value


def _one(message: Mapping[int, list[Any]], number: int, default: Any = 0) -> Any:
    [value] = message[number] or [default]
    return value


def _value(data: bytes) -> Any:
    value = fields(data)
    return value[1][0].decode() if value[1] else _one(value, 3)


@dataclass(frozen=True)
class Profile:
    resource: dict[str, Any]
    type: tuple[str, str]
    start: float
    seconds: float
    id: bytes
    samples: list[tuple[list[str], dict[str, Any], int]]  # names, leaf first; attributes; value


class _Dictionary:
    """Checks the rules of the schema's comments as it goes."""

    def __init__(self, data: bytes) -> None:
        self.tables = fields(data)
        for number in range(1, 8):
            table = self.tables[number]
            assert len(set(table)) == len(table), f"table {number} has duplicates"
            zero = b"\x0a\x10" + bytes(16) + b"\x12\x08" + bytes(8) if number == 4 else b""
            assert table[0] == zero, f"table {number} does not start with its zero value"

    def string(self, index: int) -> str:
        return str(self.tables[5][index].decode())

    def attributes(self, packed: Sequence[bytes]) -> dict[str, Any]:
        entries = [fields(self.tables[6][index]) for index in _numbers(packed)]
        found = {self.string(_one(entry, 1)): _value(_one(entry, 2)) for entry in entries}
        assert len(found) == len(entries), "a key stands twice"
        return found

    def names(self, stack: int) -> Iterator[str]:
        for index in _numbers(fields(self.tables[7][stack])[1]):
            location = fields(self.tables[2][index])
            assert self.attributes(location[4])["profile.frame.type"] in ("jvm", "native", "kernel")
            for line in location[3]:
                yield self.string(_one(fields(self.tables[3][_one(fields(line), 1)]), 1))

    def profile(self, resource: dict[str, Any], data: bytes) -> Profile:
        profile = fields(data)
        kind = fields(_one(profile, 1))
        samples = [fields(sample) for sample in profile[2]]
        assert len({(_one(each, 1), tuple(each[2])) for each in samples}) == len(samples)
        return Profile(
            resource,
            (self.string(_one(kind, 1)), self.string(_one(kind, 2))),
            _one(profile, 3) / 1e9,
            _one(profile, 4) / 1e9,
            _one(profile, 7),
            [
                (list(self.names(_one(each, 1))), self.attributes(each[2]), sum(_numbers(each[4])))
                for each in samples
            ],
        )


def read_request(data: bytes) -> list[Profile]:
    """An ExportProfilesServiceRequest, by the field numbers of opentelemetry-proto 1.11."""
    request = fields(data)
    dictionary = _Dictionary(_one(request, 2))
    profiles = []
    for group in map(fields, request[1]):
        pairs = map(fields, fields(_one(group, 1))[1])
        resource = {_one(pair, 1).decode(): _value(_one(pair, 2)) for pair in pairs}
        for scope in map(fields, group[2]):
            profiles += [dictionary.profile(resource, profile) for profile in scope[2]]
    return profiles


def text_field(number: int, data: bytes) -> bytes:
    assert len(data) < 128
    return bytes([number << 3 | 2, len(data)]) + data


@dataclass(frozen=True)
class Answer:
    status: int = 200  # 0 hangs up without a word
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    hangs: bool = False  # until the receiver is released


@dataclass(frozen=True)
class Request:
    time: float
    path: str
    headers: Mapping[str, str]
    body: bytes  # without its compression


def self_signed(path: Path, host: str) -> Path:
    """A certificate for that host name. Its key is beside it, as NAME.key."""
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={host}"]
    command += ["-addext", f"subjectAltName=DNS:{host}"]
    command += ["-out", str(path), "-keyout", str(path.with_suffix(".key"))]
    subprocess.run(command, check=True, capture_output=True)
    return path


class Receiver:
    """Gives the answers in order, and then full success. With a certificate, it speaks HTTPS."""

    def __init__(self, answers: Sequence[Answer] = (), certificate: Optional[Path] = None) -> None:
        self.answers = list(answers)
        self.requests: list[Request] = []
        self.released = threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                receiver._serve(self)

            def log_message(self, format: str, *arguments: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.address = f"127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _serve(self, handler: BaseHTTPRequestHandler) -> None:
        body = gzip.decompress(handler.rfile.read(int(handler.headers["Content-Length"])))
        answer = self.answers.pop(0) if self.answers else Answer()
        self.requests.append(Request(time.time(), handler.path, dict(handler.headers), body))
        if answer.hangs:
            self.released.wait()
        if answer.hangs or not answer.status:
            handler.close_connection = True
            return
        handler.send_response(answer.status)
        headers = {"Content-Type": "application/x-protobuf", **answer.headers}
        for name, value in {**headers, "Content-Length": str(len(answer.body))}.items():
            handler.send_header(name, value)
        handler.end_headers()
        try:
            handler.wfile.write(answer.body)
        except ConnectionError:
            handler.close_connection = True

    def __enter__(self) -> "Receiver":
        return self

    def __exit__(self, failure: Optional[type], *details: object) -> None:
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
