# SPDX-License-Identifier: MIT
"""Checks that each file named starts with its licence. With --add, writes what is missing."""

import sys
from pathlib import Path


def licence_line(path: Path) -> str:
    # The kernel lets only GPL-compatible programs call the helpers that read memory.
    licence = "BSD-2-Clause OR GPL-2.0-only" if path.parts[0] == "bpf" else "MIT"
    comment = "//" if path.suffix in (".c", ".h") else "#"
    return f"{comment} SPDX-License-Identifier: {licence}\n"


def main(arguments: list[str]) -> int:
    status = 0
    for path in (Path(argument) for argument in arguments if argument != "--add"):
        lines = path.read_text().splitlines(keepends=True)
        if licence_line(path) in lines[:2]:
            continue
        if "--add" in arguments:
            lines.insert(1 if lines and lines[0].startswith("#!") else 0, licence_line(path))
            path.write_text("".join(lines))
        else:
            print(f"{path}: no licence line; `make format` adds it", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
