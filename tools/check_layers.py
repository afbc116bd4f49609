# SPDX-License-Identifier: MIT
"""
Checks the shape of user/: includes point down the list of layers and form no cycle, only sources/
talks to BPF and perf, and only isa/ and the runtimes' files for one ISA know which ISA they are on.
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterator

# Those on one line may not include each other.
LAYERS = [
    ["cli"],
    ["top", "exporter"],
    ["report"],
    ["tune", "fix"],
    ["diagnose", "check"],
    ["history", "observe"],
    ["sources", "formats"],
    ["unwind"],
    ["patch"],
    ["runtime"],
    ["profile"],
    ["isa"],
    ["target"],
    ["base"],
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}

# The model, its formats and its store know no JVM and no kernel.
ONLY = {"profile": {"base"}, "history": {"profile", "base"}, "formats": {"profile", "base"}}

INCLUDE = re.compile(r'#\s*include "((\w+)/(\w+/)?.*)\.h"')
KERNEL_USE = re.compile(r'#\s*include (<bpf/|".*\.skel\.h")|SYS_perf_event_open')
ISA_FILE = re.compile(r".*_(x86_64|aarch64|s390x)\.[ch]")
ISA_TEST = re.compile(
    r"\b(__(x86_64|amd64|i386|aarch64|arm|s390x?)(__)?|__ARM_\w+|__TARGET_ARCH_\w+|AUDIT_ARCH_\w+"
    r"|EM_(X86_64|AARCH64|S390)|isa_(x86_64|aarch64|s390x))\b"
)


def isa_faults(path: Path) -> Iterator[str]:
    is_for_one = ISA_FILE.fullmatch(path.name)
    if path.parts[1] == "isa" or (path.parts[1] == "runtime" and is_for_one):
        return
    if is_for_one:
        yield f"{path}: only isa/ and runtime/ may have files for one ISA"
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := ISA_TEST.search(line):
            yield f"{path}:{number}: {match[0]} tests the ISA; ask isa/ instead"


def include_fault(layer: str, included: str, folder: str) -> str:
    if included == layer:
        return ""
    if LEVELS.get(included, 0) <= LEVELS[layer] or included not in ONLY.get(layer, {included}):
        return f"{layer}/ may not include {included}/"
    if included in ("runtime", "isa") and folder:
        return f"{included}/{folder} is private to {included}/"
    return ""


def faults(path: Path, layer: str) -> Iterator[str]:
    if layer not in LEVELS:
        yield f"{path}: {layer}/ is not in the list of layers"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if layer != "sources" and KERNEL_USE.search(line):
            yield f"{path}:{number}: only sources/ may load BPF programs or open perf events"
        if (match := INCLUDE.match(line)) and (fault := include_fault(layer, match[2], match[3])):
            yield f"{path}:{number}: {fault}"


def cycles(paths: list[Path]) -> Iterator[str]:
    """A source file and its header count as one."""
    graph: dict[str, set[str]] = {}
    for path in paths:
        name = str(path.relative_to("user").with_suffix(""))
        included = {match[1] for match in INCLUDE.finditer(path.read_text())}
        graph.setdefault(name, set()).update(included - {name})
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
            yield f"user/: these include each other: {' > '.join(cycle)}"
            graph[cycle[0]].remove(cycle[1])


def main() -> int:
    paths = sorted(Path("user").rglob("*.[ch]"))
    found = [fault for path in paths for fault in faults(path, path.parts[1])]
    found += cycles(paths)
    for top in ("user", "include"):
        found += [fault for path in sorted(Path(top).rglob("*.[ch]")) for fault in isa_faults(path)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
