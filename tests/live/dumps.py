# SPDX-License-Identifier: MIT
"""Reads thread dumps in jstack's format, whether the JVM or jitctl wrote them."""

import re
from dataclasses import dataclass, field

from harness import wait_until


@dataclass
class Thread:
    id: int
    nid: int
    daemon: bool
    state: str
    frames: list
    wait: tuple  # (how, class), or ()
    owner: str = None
    address: str = field(default=None, compare=False)


def plain_frame(text):
    """Without the module, and without what differs between runs in a generated class's name."""
    name, place = text.split("(", 1)
    name = re.sub(r"(\$\$Lambda|LambdaForm\$\w+)[^.]*(\.0x\w+)?", r"\1", name)
    return f"{name}({place.rsplit('/', 1)[-1]}"


def parse(text):
    threads, owners = {}, {}
    for block in re.split(r'\n(?=")', text.split("\nFound one Java-level")[0]):
        head = re.match(r'"(.*)" #(\d+) .*nid=(\w+).*\n +java.lang.Thread.State: (.*)', block)
        if not head:
            continue
        verbs = "waiting to lock|waiting to re-lock in wait..|waiting on|parking to wait for"
        wait = re.search(rf"- ({verbs}) +<(\w+)> \(a (.*)\)", block)
        initialised = re.search(r"initialization monitor for (.*)", block)
        threads[head[1]] = thread = Thread(
            int(head[2]),
            int(head[3], 0),
            " daemon " in head[0],
            head[4],
            [plain_frame(frame) for frame in re.findall(r"\tat (.*)", block)],
            ("class", initialised[1]) if initialised else (),
        )
        if wait:
            # Some releases say "waiting on" for a thread that was notified.
            how = "enter" if thread.state.startswith("BLOCKED") else wait[1]
            thread.wait, thread.address = (how, wait[3]), wait[2]
        for address in re.findall(r"- (?:locked )?<(\w+)>", block):
            if address != thread.address or thread.wait[0].startswith("parking"):
                owners[address] = head[1]
    for thread in threads.values():
        if thread.wait and thread.wait[0] != "waiting on":
            thread.owner = owners.get(thread.address)
    return threads


def by_name(dump):
    return {thread["name"]: thread for thread in dump["threads"]}


def cycles(dump):
    return sorted(sorted(cycle) for cycle in dump["deadlocks"])


def settled(jitctl, jvm):
    """A dump in which nothing runs."""

    def quiet():
        dump = jitctl.json("threads", jvm.pid, "-d", "30ms", "--no-sampling")
        busy = [t for t in dump["threads"] if t["stack"] or not t["stack_whole"]]
        return dump if all(t["state"] not in ("running", "runnable") for t in busy) else None

    return wait_until(quiet, "every thread waits")
