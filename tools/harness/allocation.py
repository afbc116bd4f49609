# SPDX-License-Identifier: MIT
"""Records the workload Allocators, whose split and total are known."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from .jvm import Jvm
from .program import Jitctl

LARGE = 4 << 20
# The bytes of the arrays of `most` and of `rest`.
SHAPES = {"small": (64, 64), "large": (LARGE, LARGE), "mixed": (LARGE, 64), "reversed": (64, LARGE)}
MOST, REST = ("Allocators$Turn.most", "byte[]"), ("Allocators$Turn.rest", "long[]")


@dataclass(frozen=True)
class Measured:
    document: Any
    counted: int  # by ThreadMXBean

    @property
    def shares(self) -> Counter[tuple[str, str]]:
        """Bytes by the last frame and the class."""
        sums: Counter[tuple[str, str]] = Counter()
        for stack in self.document["stacks"]:
            sums[stack["frames"][-1]["name"], stack["class"]] += stack["value"]
        return sums

    @property
    def split_error(self) -> float:
        total = self.document["value"]
        return float(
            max(abs(self.shares[MOST] / total - 0.75), abs(self.shares[REST] / total - 0.25))
        )

    @property
    def total_error(self) -> float:
        return float(abs(self.document["value"] / self.counted - 1))


def measure(
    jitctl: Jitctl,
    jvm: Jvm,
    sizes: tuple[int, int],
    megabytes: int,
    order: str = "random",
    seconds: float = 0,
) -> Measured:
    """Until the JVM has allocated that much, and had that much CPU time."""
    for command in ("pause", f"sizes {sizes[0]} {sizes[1]}", f"order {order}"):
        jvm.ask(command)
    before = int(jvm.ask("allocated"))
    with jitctl.start("record", "-e", "alloc", "--json", jvm.pid) as run:
        run.wait_for("recording JVM")
        jvm.ask("resume")
        jvm.run_cpu_seconds(seconds)
        while int(jvm.ask("allocated")) - before < megabytes << 20:
            jvm.run_operations(1)
        jvm.ask("pause")
        return Measured(run.stop().json(), int(jvm.ask("allocated")) - before)
