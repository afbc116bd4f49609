# SPDX-License-Identifier: MIT
"""Reading `record --json`, and judging its stacks by what javap says of the classes."""

import re
import subprocess
import time
from collections import defaultdict

from harness import process_state, wait_until

JAVA_KINDS = ("interpreted", "compiled", "inlined")


class Stack:
    def __init__(self, entry):
        self.count = entry["count"]
        self.tier = entry["tier"]
        self.frames = entry["frames"]
        self.names = [frame["name"] for frame in self.frames]
        self.java = [frame for frame in self.frames if frame["kind"] in JAVA_KINDS]
        self.java_names = [frame["name"] for frame in self.java]
        self.failed = "[failed]" in self.names
        self.cut = "[cut]" in self.names

    def __repr__(self):
        return f"{self.count} {';'.join(self.names[:3] + ['...'] + self.names[-12:])}"

    def user(self):
        """The names without the kernel's."""
        return [frame["name"] for frame in self.frames if frame["kind"] != "kernel"]

    def after(self, name):
        """The user frames below the first one of that name."""
        return self.user()[self.user().index(name) + 1 :]


class Profile:
    def __init__(self, document):
        self.document = document
        self.stacks = [Stack(entry) for entry in document["stacks"]]
        self.samples = document["samples"]
        assert self.samples == count(self.stacks)
        assert document["failed"] == count(stack for stack in self.stacks if stack.failed)

    def having(self, name):
        return [stack for stack in self.stacks if name in stack.names]

    def assert_few_failed(self, share=0.005):
        failed = sorted((s for s in self.stacks if s.failed), key=lambda stack: -stack.count)
        assert count(failed) <= share * self.samples, (self.samples, failed[:10])


def count(stacks):
    return sum(stack.count for stack in stacks)


def record(jitctl, jvm, cpu_seconds=0.4, interval="200us", options=(), **how):
    """Records while the JVM uses that much CPU time, which holds however busy the machine is."""
    arguments = ["--json", "-i", interval, *options, how.pop("pid", jvm.pid)]
    with jitctl.start("record", *arguments, **how) as run:
        run.wait_for("recording JVM")
        jvm.run_cpu_seconds(cpu_seconds)
        return Profile(run.stop().json())


def catch_up(recorder):
    """Returns once the jitctl with that pid has read the samples taken so far."""
    time.sleep(0.05)  # longer than it lets them wait
    wait_until(lambda: process_state(recorder) == "S", "jitctl has caught up")


def record_until(jitctl, jvm, condition, what, **how):
    """The first profile that meets a condition, such as that the JIT has got somewhere."""

    def attempt():
        profile = record(jitctl, jvm, **how)
        return profile if condition(profile) else None

    return wait_until(attempt, what)


class Bytecodes:
    """For each method, the names that it calls at each bytecode index, and its lines."""

    def __init__(self, jdk, classpath, classes):
        self.calls = defaultdict(lambda: defaultdict(set))
        self.lines = defaultdict(set)
        tool = [jdk.tool("javap"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
        command = [*tool, "-p", "-c", "-l", "-cp", classpath, *classes]
        self._parse(subprocess.run(command, capture_output=True, errors="replace").stdout)

    def _parse(self, listing):
        holder = method = None
        for line in listing.splitlines():
            if found := re.match(r"(?:\w+ )*(?:class|interface) ([\w.$]+)", line):
                holder = found[1]
            elif found := re.match(r"  \S.*?([\w.$]+)\(|  ([\w.$]+)\(|  static \{", line):
                name = re.search(r"([\w.$]+)\(", line)
                simple = "<clinit>" if not name else "<init>" if name[1] == holder else name[1]
                method = f"{holder}.{simple}"
            elif found := re.match(r" +(\d+): invoke(\w+) .*?([\w$<>]+)\"?:\(", line):
                callee = "*" if found[2] == "dynamic" or "invoke/" in line else found[3]
                self.calls[method][int(found[1])].add(callee)
            elif found := re.match(r" +line (\d+):", line):
                self.lines[method].add(int(found[1]))

    def judge(self, stacks, implicit=()):
        """The number of calls that could be checked, and those that the bytecodes do not make."""
        checked, wrong = 0, []
        for stack in stacks:
            for caller, callee in zip(stack.frames, stack.frames[1:]):
                if callee["kind"] not in JAVA_KINDS or caller["name"] not in self.calls:
                    continue
                checked += stack.count
                called = self.calls[caller["name"]].get(caller["bci"], set())
                lines = self.lines[caller["name"]] or {None}
                is_called = {"*", callee["name"].rsplit(".", 1)[1]} & {*called, *implicit}
                if not is_called or caller["line"] not in lines:
                    wrong += [(caller, callee)] * stack.count
        return checked, wrong


def assert_calls_are_real(jdk, classpath, profile, prefixes, most_classes=150, implicit=()):
    """Each frame is called, by that name, at the bytecode where its caller is said to be.

    `implicit` names what the VM itself calls, if its native frames are not shown in between.
    """
    whole = [stack for stack in profile.stacks if not stack.failed]
    weights = defaultdict(int)
    for stack in whole:
        for name in set(stack.java_names):
            if name.startswith(prefixes) and "$$Lambda" not in name:
                weights[name.rsplit(".", 1)[0]] += stack.count
    classes = sorted(weights, key=weights.get, reverse=True)[:most_classes]
    checked, wrong = Bytecodes(jdk, classpath, classes).judge(whole, implicit)
    assert checked > profile.samples / 4
    assert not wrong, (len(wrong), checked, wrong[:5])
