# SPDX-License-Identifier: MIT
"""
Runs the trial, or the rows whose "SET SOFTWARE INCIDENT" matches a pattern: `make incidents
[ONLY=pattern]`. It needs the machine to itself. Each diagnosis is kept in build/diagnoses/.
The exit status is 1 if a row is wrong, or under 90% of the faults are right.
"""

import json
import re
import sys
from collections import Counter
from contextlib import contextmanager
from functools import partial
from typing import Iterator, Sequence

from bench import Series, alternate, print_table
from harness import BUILD, Jitctl

from .catalogue import SETS
from .incident import Finding, Incident, score
from .scene import Scene

KEPT = BUILD / "diagnoses"
WEAK = 0.85  # a fault that leaves more of the speed is no incident, and counts as a miss
TURN, ROUNDS = 1, 3  # seconds, and pairs of turns


@contextmanager
def warmed_up(incident: Incident, flags: Sequence[str]) -> Iterator[Scene]:
    with Scene(incident.program) as scene:
        scene.start(incident.jdk, flags, incident.mode, incident.workers)
        scene.settle(4, incident.program.warm_up)
        yield scene


def diagnose(jitctl: Jitctl, incident: Incident, scene: Scene) -> list[Finding]:
    document = jitctl.json("diagnose", scene.jvm.pid)
    KEPT.mkdir(exist_ok=True)
    name = f"{incident.program.title} {incident.name}.json"
    (KEPT / name).write_text(json.dumps(document, indent=1))
    return list(document["findings"])


def speeds(scene: Scene, control: Scene) -> Series:
    """The first's share of the second's speed. Both are stopped but for their turns."""

    def turn(side: Scene) -> float:
        with side.running():
            return side.meter.throughput(TURN)

    faulty, healthy = alternate(partial(turn, scene), partial(turn, control), rounds=ROUNDS)
    return faulty / healthy


def try_fix(jitctl: Jitctl, incident: Incident, scene: Scene) -> tuple[float, str]:
    """The speed with the fault, and the share of the loss that `fix` wins back."""
    scene.stop()
    with warmed_up(incident, incident.cure or []) as control:
        control.stop()
        before = speeds(scene, control).median
        with scene.running():
            if not jitctl("fix", "--json", scene.jvm.pid, status=None, timeout=300).json()[
                "repairs"
            ]:
                return before, "no repair"
            scene.settle(2, 10)
        after = speeds(scene, control).values
    return before, Series([(share - before) / (1 - before) for share in after]).text("%", 100)


def plant(incident: Incident, scene: Scene) -> float:
    """The share of its speed that is left."""
    before = scene.meter.throughput(TURN)
    if incident.clients is not None:
        scene.connect(incident.clients)
    if incident.plant:
        incident.plant(scene)
    scene.settle(2, 6)
    return scene.meter.throughput(TURN) / before


def run(jitctl: Jitctl, incident: Incident, tally: Counter[str]) -> list[object]:
    with warmed_up(incident, incident.flags) as scene:
        left, won = plant(incident, scene) if incident.cure is None else 1, ""
        findings = diagnose(jitctl, incident, scene)
        if incident.cure is not None:
            left, won = try_fix(jitctl, incident, scene)
    verdict = "too weak" if incident.cause and left > WEAK else score(incident, findings)
    tally[verdict] += 1
    found = ", ".join(finding["id"] + "!" * (finding["severity"] != "info") for finding in findings)
    software = f"{incident.program.title}, JDK {incident.jdk}"
    return [software, incident.name, f"{left:.0%}", found or "none", verdict, won]


def main(pattern: str) -> int:
    passed, ran = True, False
    for name, incidents in SETS.items():
        chosen = [
            it for it in incidents if re.search(pattern, f"{name} {it.program.title} {it.name}")
        ]
        if not chosen:
            continue
        tally: Counter[str] = Counter()
        print(f"## {name}\n")
        with Jitctl() as jitctl:
            print_table(
                [
                    "Software",
                    "Incident",
                    "Speed left",
                    "Findings (! is an alarm)",
                    "Score",
                    "`fix` won back",
                ],
                (run(jitctl, incident, tally) for incident in chosen),
            )
        print(
            ", ".join(
                f"{tally[verdict]} {verdict}"
                for verdict in ("right", "silent", "wrong", "too weak")
            ),
            "\n",
        )
        passed &= not tally["wrong"] and tally["right"] >= 0.9 * len(chosen)
        ran = True
    if not ran:
        print(f"no incident matches {pattern!r}", file=sys.stderr)
    return 2 if not ran else 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(" ".join(sys.argv[1:])))
