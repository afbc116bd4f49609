# SPDX-License-Identifier: MIT
"""What the tests of `fix` share. They judge by the VM's own account."""

import re
from pathlib import Path

import pytest
from stress import scaled

from harness import Jvm, wait_until

WATCHED = ["-XX:+UseSerialGC", "-XX:+PrintCompilation", "-Xmx64m"]
AHEAD = ["nice", "-n", "-15"]  # for a JVM whose first watch must have samples
APART = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Faults::threeLoops"]
FILLING = ["-XX:ReservedCodeCacheSize=4m", "-XX:-UseCodeCacheFlushing", "-Xbatch"]


def on_some(*versions):
    """The JDKs of a short run. With JITCTL_STRESS=full it is all of them."""
    return pytest.mark.jdks(**scaled({"only": versions}, {"min": 8}))


def start(jdk, workload, argument, *flags, **options):
    return Jvm(jdk, workload, [*WATCHED, *flags], [argument], **options)


def compilations(jvm, method):
    """The tier of each body of `Class::method` that the VM has not given up, by its id."""
    bodies = {}
    line = rf"^ *\d+ +(\d+) [ %sbn!]+ (\d) +{re.escape(method)} (?:@ \d+ )?\(\d+ bytes\)(.*)"
    for number, tier, note in re.findall(line, jvm.stderr(), re.MULTILINE):
        bodies[int(number)] = int(tier)
        if re.search("made|SKIPPED", note):
            del bodies[int(number)]
    return bodies


def wait_for_tier(jvm, method, tier, after=0):
    """Returns the id of a body of that tier that is newer than `after`."""

    def newest():
        bodies = compilations(jvm, method).items()
        return max((number for number, at in bodies if at == tier and number > after), default=0)

    return wait_until(newest, f"{method} is compiled at tier {tier}", 60)


def flag(jvm, name):
    return re.search(rf" {name} +:?= (\S+)", jvm.jcmd("VM.flags", "-all"))[1]


def has_helper(jvm):
    return "jitctl-helper" in Path(f"/proc/{jvm.pid}/maps").read_text()


def fix_until(jitctl, jvm, finding, key, *arguments, seconds=(0.5, 1, 2, 4, 8)):
    """The first entry under `key` for the finding. A loaded machine needs longer to show it."""
    for watch in seconds:
        result = jitctl("fix", "--json", jvm.pid, "-d", watch, *arguments, status=None, timeout=300)
        assert result.stdout, result.stderr
        for entry in result.json()[key]:
            if entry["finding"] == finding:
                return entry
    pytest.fail(f"no {finding} among the {key}: {result.stdout}")


def repaired(jitctl, jvm, finding):
    repair = fix_until(jitctl, jvm, finding, "repairs")
    assert repair["worked"] and not repair["taken_back"], repair
    return repair


def steps(jitctl, jvm):
    """What `status` shows, as pairs of a step and its flag or method."""
    listed = jitctl.json("status", jvm.pid)["repairs"]
    return {(step["step"], step.get("flag") or step["method"]) for step in listed}


def has_journal(jitctl):
    return bool(list(jitctl.state_dir.glob("*.journal")))


def fill_until(jvm, done, how=""):
    wait_until(lambda: jvm.ask(f"fill 200 {how}") and done(), "the code cache fills", 120, 0)


def free_share(jvm):
    size, free = re.search(r"size=(\d+)Kb.* free=(\d+)Kb", jvm.jcmd("Compiler.codecache")).groups()
    return int(free) / int(size)


def is_filling(jitctl, jvm):
    findings = jitctl.json("diagnose", jvm.pid, "-d", 0.1)["findings"]
    return any(finding["id"] == "code-cache-full" for finding in findings)


def wait_for_traces(jvm, expected):
    wait_until(lambda: all(jvm.ask("traced") == expected for _ in range(20)), "traces change", 120)
