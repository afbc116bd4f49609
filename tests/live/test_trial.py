# SPDX-License-Identifier: MIT
"""The incident trial's own rules. `make incidents` runs the trial."""

import pytest
from test_diagnose import IDS

from incidents.catalogue import SETS
from incidents.incident import Incident, score
from incidents.software import JETTY

FAULT = Incident("a fault", JETTY, 17, "gc-bound", ["Shop.copy"], effects=["threads-blocked"])


def finding(text):
    name, severity, *methods = text.split()
    return {
        "id": name,
        "severity": severity,
        "methods": methods,
        **dict.fromkeys(["summary", "evidence", "advice"], ""),
    }


@pytest.mark.parametrize(
    "found, verdict",
    [
        (["gc-bound warning Shop.copy", "threads-blocked warning"], "right"),
        (["warming-up info", "gc-bound info Shop.copy"], "right"),
        (["gc-bound warning Shop.other"], "silent"),
        (["threads-blocked warning", "gc-bound warning Shop.copy"], "silent"),
        (["unexplained critical"], "silent"),
        ([], "silent"),
        (["gc-bound critical Shop.copy", "cpu-starved warning"], "wrong"),
        (["hot-code info Shop.copy"], "wrong"),
    ],
)
def test_the_score_of_a_fault(found, verdict):
    assert score(FAULT, list(map(finding, found))) == verdict


def test_the_score_of_a_healthy_run():
    healthy = Incident("busy", JETTY, 17)
    assert score(healthy, [finding("hot-code info")]) == "right"
    assert score(healthy, [finding("unexplained warning")]) == "wrong"


def test_the_catalogue_expects_findings_that_exist():
    incidents = [incident for chosen in SETS.values() for incident in chosen]
    assert len({(it.program.title, it.name) for it in incidents}) == len(incidents)
    for incident in incidents:
        assert {*incident.cause.split("|"), *incident.effects} <= {"", *IDS}, incident.name
