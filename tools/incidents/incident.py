# SPDX-License-Identifier: MIT
"""What an incident is, and how a diagnosis of it is scored."""

import re
from dataclasses import dataclass
from typing import Any, Optional, Sequence

from .acts import Act
from .software import Program

Finding = dict[str, Any]  # as `diagnose --json` gives it


@dataclass(frozen=True)
class Incident:
    """With no `cause`, a healthy run."""

    name: str
    program: Program
    jdk: int
    cause: str = ""  # the finding's id, or several that are as true: "a|b"
    naming: Sequence[str] = ()  # patterns that its text must have
    plant: Optional[Act] = None
    effects: Sequence[str] = ()  # the ids of what truly follows from the cause
    clients: Optional[int] = None  # over HTTP, from the planting on
    workers: int = 2
    mode: Sequence[str] = ()
    flags: Sequence[str] = ()
    cure: Optional[Sequence[str]] = None  # for a fault that lies in `flags`: those of its control
    report: str = ""  # a public report of its kind


def _is_alarm(finding: Finding) -> bool:
    return bool(finding["severity"] != "info")


def _names_cause(incident: Incident, finding: Finding) -> bool:
    text = " ".join(
        [finding["summary"], finding["evidence"], finding["advice"], *finding["methods"]]
    )
    return finding["id"] in incident.cause.split("|") and all(
        re.search(pattern, text) for pattern in incident.naming
    )


def _misleads(incident: Incident, finding: Finding) -> bool:
    """It raises an alarm for another cause, or says that nothing is wrong with the JVM."""
    if finding["id"] in [*incident.cause.split("|"), *incident.effects, "unexplained"]:
        return False
    return _is_alarm(finding) or finding["id"] == "hot-code"


def score(incident: Incident, findings: Sequence[Finding]) -> str:
    """
    "right": the cause is named, with what `naming` asks, in the first finding. A note that the
    JVM is warming up may stand before it, since every JVM here is young.
    "wrong": any finding misleads; on a healthy run, any is a warning.
    "silent": neither.
    """
    if not incident.cause:
        return "wrong" if any(map(_is_alarm, findings)) else "right"
    if any(_misleads(incident, finding) for finding in findings):
        return "wrong"
    ranked = [finding for finding in findings if finding["id"] != "warming-up"]
    return "right" if ranked and _names_cause(incident, ranked[0]) else "silent"
