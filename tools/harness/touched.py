# SPDX-License-Identifier: MIT
"""Which methods a workload runs, by the VM's own list, and how a profile compares with that."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .jdk import Jdk
from .jvm import Jvm
from .program import Jitctl

VERSIONS = (11, 17)  # those that can print the list
OPERATIONS = {"H2": 6, "Rhino": 160, "Javac": 4}  # after which nothing new runs
TIERS: dict[str, list[str]] = {
    "1": ["-XX:TieredStopAtLevel=1"],
    "2": ["-XX:TieredStopAtLevel=2"],
    "3": ["-XX:TieredStopAtLevel=3"],
    "4": [],
    "4, DebugNonSafepoints": ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"],
}
WORKER = "Workload$Worker.run"
VAGUE = "[inlined in] "
JAVA_KINDS = ("interpreted", "compiled", "inlined")
# The first have other names in each run. The VM lists no method that has no code of its own.
UNLISTED = re.compile(
    r"\$\$Lambda|LambdaForm\$|\.gen\.|Generated\w+Accessor|\$Proxy"
    r"|\.MethodHandle\.(linkTo|invokeBasic)"
)


def touched_methods(jdk: Jdk, workload: str) -> set[str]:
    """A compiler lists what it only looks at too, so this interprets."""
    flags = ["-Xint", "-XX:+UnlockDiagnosticVMOptions", "-XX:+LogTouchedMethods"]
    flags += ["-Dsun.reflect.inflationThreshold=1"]  # or it takes 15 calls to generate an accessor
    with Jvm(jdk, workload, flags, [1]) as jvm:
        jvm.run_operations(OPERATIONS[workload], timeout=600)
        jvm.ask("pause")
        lines = jvm.jcmd("VM.print_touched_methods").splitlines()
    return {line.split(":")[0].replace("/", ".") for line in lines}


def record_cpu_seconds(jitctl: Jitctl, jvm: Jvm, seconds: float) -> Any:
    with jitctl.start("record", "--json", "-i", "100us", jvm.pid) as run:
        run.wait_for("recording JVM")
        jvm.run_cpu_seconds(seconds, timeout=600)
        return run.stop().json()


@dataclass
class Verdict:
    """Of the workers' samples."""

    samples: int = 0
    vague: int = 0  # those with a mark for inlined code
    inlined: int = 0  # those whose innermost Java frame is an inlined one
    never_ran: Counter[str] = field(default_factory=Counter)  # by method, with its caller


def judge(profile: Any, touched: set[str], verdict: Verdict) -> Verdict:
    """Adds the document of `record --json` to the verdict."""
    for stack in profile["stacks"]:
        java = [frame for frame in stack["frames"] if frame["kind"] in JAVA_KINDS]
        names = [frame["name"] for frame in java]
        if names[:1] != [WORKER]:
            continue
        verdict.samples += stack["count"]
        verdict.vague += stack["count"] * any(f["name"].startswith(VAGUE) for f in stack["frames"])
        verdict.inlined += stack["count"] * (java[-1]["kind"] == "inlined")
        for caller, name in zip(names, names[1:]):
            if name not in touched and not UNLISTED.search(name):
                verdict.never_ran[f"{caller} > {name}"] += stack["count"]
                break
    return verdict
