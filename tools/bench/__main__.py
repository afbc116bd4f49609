# SPDX-License-Identifier: MIT
"""
Runs the benchmarks that are named, or all of them: `make bench [ONLY="name ..."]`.

Those in ON_REQUEST run only when they are named. sample_cost, waits, alloc, trace and field compare
with async-profiler if ASYNC_PROFILER names its asprof or its directory. docs/benchmarks.md has the
figures.
"""

import importlib
import os
import platform
import re
import sys
from pathlib import Path

ON_REQUEST = {
    "field",
    "fix",
    "healthy",
    "peak",
    "stacks",
}  # each takes from a quarter to most of an hour


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return f"{len(os.sched_getaffinity(0))} CPUs ({processor}), Linux {platform.release()}"


def main(names: list[str]) -> int:
    known = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))
    if unknown := [name for name in names if name not in known]:
        print(f"no benchmark is named {unknown[0]}; there are: {' '.join(known)}", file=sys.stderr)
        return 2

    print(f"{machine()}. Figures are medians, with the range in brackets.\n")
    for name in names or [name for name in known if name not in ON_REQUEST]:
        print(f"## {name}\n", flush=True)
        importlib.import_module(f"bench.{name}").main()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
