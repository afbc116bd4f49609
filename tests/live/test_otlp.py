# SPDX-License-Identifier: MIT
"""`exporter --otlp`, against a receiver on loopback."""

import base64
import os
import socket
import subprocess

import pytest

from harness import Jvm, wait_until
from harness.exporter import Exporter
from harness.otlp import Answer, Receiver, read_request, self_signed, text_field

SERVICE = "opentelemetry/proto/collector/profiles/v1development/profiles_service.proto"
REQUEST = "opentelemetry.proto.collector.profiles.v1development.ExportProfilesServiceRequest"


@pytest.fixture(scope="module")
def jvm(any_jdk):
    with Jvm(any_jdk, "Outage") as running:
        yield running


def pushing(jitctl, jvm, url, prefix=()):
    options = ["--pid", jvm.pid, "--period", "1s", "-i", "1ms", "--otlp", url]
    return Exporter(jitctl, *options, prefix=prefix)


def requests_of(receiver, count):
    wait_until(lambda: len(receiver.requests) >= count, f"{count} requests arrive")
    return receiver.requests[:count]


def check_by_the_published_schema(body):
    """OTLP_SCHEMA may name a copy of opentelemetry-proto. Unknown fields come as numbers."""
    command = ["protoc", f"-I{os.environ['OTLP_SCHEMA']}", f"--decode={REQUEST}", SERVICE]
    text = subprocess.run(command, input=body, capture_output=True, check=True).stdout.decode()
    assert not [line for line in text.splitlines() if line.strip()[0].isdigit()]
    assert 'string_table: "Outage.serveQuickly"' in text and "time_unix_nano: " in text


def test_the_push_has_every_sample_once(jitctl, jvm):
    with Receiver() as receiver:
        with pushing(jitctl, jvm, f"http://me:secret@{receiver.address}") as exporter:
            requests_of(receiver, 4)
            scrape = exporter.wait_for("otlp_profiles_total", 4, result="sent")
            assert scrape.sum("otlp_up") == 1
            profiles = [
                each for request in receiver.requests for each in read_request(request.body)
            ]
            cpu = [profile for profile in profiles if profile.type == ("cpu", "nanoseconds")]
            period = f"from={cpu[1].start + 0.1}&until={cpu[2].start + 0.9}"
            stored = exporter.profile(jitctl, f"/debug/pprof/profile?{period}")

    request = receiver.requests[2]
    assert request.path == "/v1development/profiles"
    assert request.headers["Content-Type"] == "application/x-protobuf"
    assert request.headers["Content-Encoding"] == "gzip"
    assert base64.b64decode(request.headers["Authorization"].split()[1]) == b"me:secret"
    if "OTLP_SCHEMA" in os.environ:
        check_by_the_published_schema(request.body)

    assert len({profile.id for profile in profiles}) == len(profiles) and len(cpu[0].id) == 16
    assert cpu[0].resource["process.pid"] == jvm.pid and cpu[0].resource["service.name"] == "Outage"
    for before, after in zip(cpu, cpu[1:]):
        assert after.start == pytest.approx(before.start + before.seconds, abs=0.001)
    samples = cpu[1].samples + cpu[2].samples
    assert sum(value for _, _, value in samples) / 1e9 == pytest.approx(
        sum(stack["value"] for stack in stored["stacks"]), rel=0.001
    )
    working = [names for names, _, _ in samples if "Outage.serveQuickly" in names]
    assert working and all(names[-1] == "Workload$Worker.run" for names in working)
    walls = [profile for profile in profiles if profile.type == ("wall", "nanoseconds")]
    assert "sleeping" in {labels["jitctl.state"] for wall in walls for _, labels, _ in wall.samples}


def test_only_what_the_specification_allows_is_tried_again(jitctl, jvm):
    partial = text_field(1, b"\x08\x01" + text_field(2, b"too <b>old\033[0m"))
    answers = [
        Answer(503, headers={"Retry-After": "2"}),
        Answer(0),
        Answer(200, partial),
        Answer(400, text_field(2, b"bad data")),
        Answer(500),
        Answer(200, bytes(5 << 20)),
        Answer(200, b"<html>"),
        Answer(307, headers={"Location": "/elsewhere"}),
        Answer(429, headers={"Retry-After": "1"}),
    ]
    with Receiver(answers) as receiver:
        with pushing(jitctl, jvm, f"http://me:secret@{receiver.address}/own/path") as exporter:
            requests = requests_of(receiver, len(answers) + 2)
            scrape = exporter.wait_for("otlp_up")
            log = exporter.run.stderr()

    again = [after.body == before.body for before, after in zip(requests, requests[1:])]
    assert again == [True, True, False, False, False, False, False, False, True, False]
    assert requests[1].time - requests[0].time >= 2
    assert {request.path for request in requests} == {"/own/path"}
    refused = sum(len(read_request(request.body)) for request in requests[3:8])
    assert scrape.sum("otlp_profiles_total", result="rejected") == 1 + refused
    assert scrape.sum("otlp_profiles_total", result="dropped") == 0
    assert "HTTP 503" in log and "secret" not in log and "\033" not in log


def test_a_collector_that_hangs_or_is_dead_stops_nothing(jitctl, jvm):
    with Receiver([Answer(hangs=True)] * 9) as receiver:
        with pushing(jitctl, jvm, f"http://{receiver.address}") as exporter:
            requests_of(receiver, 1)
            samples = exporter.scrape().sum("samples_total")
            assert exporter.wait_for("samples_total", samples + 50).sum("history_up") == 1
            first, second = requests_of(receiver, 2)
            assert second.body == first.body and second.time - first.time > 9
            assert exporter.scrape().sum("otlp_up") == 0
            assert "Timeout" in exporter.fetch("/").decode()
            exporter.run.stop(timeout=8)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pushing(jitctl, jvm, f"http://127.0.0.1:{closed.getsockname()[1]}") as exporter:
            scrape = exporter.wait_for("otlp_profiles_total", result="dropped")
            assert scrape.sum("otlp_retries_total") >= 5
            assert (scrape.sum("otlp_up"), scrape.sum("jvm_up")) == (0, 1)


def test_a_push_over_https(jitctl, jvm, tmp_path):
    certificate = self_signed(tmp_path / "own.pem", "localhost")
    jitctl.env["SSL_CERT_FILE"] = str(certificate)
    with Receiver(certificate=certificate) as receiver:
        with pushing(jitctl, jvm, f"https://localhost:{receiver.port}"):
            (request,) = requests_of(receiver, 1)
    assert {profile.resource["process.pid"] for profile in read_request(request.body)} == {jvm.pid}


@pytest.mark.parametrize("name, trusted", [("localhost", False), ("another.test", True)])
def test_a_wrong_certificate_gets_no_push(jitctl, jvm, tmp_path, name, trusted):
    certificate = self_signed(tmp_path / "own.pem", name)
    jitctl.env["SSL_CERT_FILE"] = str(certificate) if trusted else ""
    with Receiver(certificate=certificate) as receiver:
        with pushing(jitctl, jvm, f"https://localhost:{receiver.port}") as exporter:
            exporter.run.wait_for("SSL peer certificate")
    assert receiver.requests == []


@pytest.mark.parametrize("url", ["127.0.0.1:4318", "grpc://127.0.0.1:4317", "file:///x", ""])
def test_a_wrong_url_is_refused(jitctl, url):
    options = ["--listen", "127.0.0.1:0", "--otlp", url]
    assert "OTLP/HTTP" in jitctl.fails("exporter", *options, status=2)
