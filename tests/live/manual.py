# SPDX-License-Identifier: MIT
"""The pages of the docs, cut into sections, with the commands and links in each."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
NOT_SHELL = {"text", "yaml", "nginx", "python"}
# Code within a sentence is a command if it starts with one of these.
INLINE = re.compile(r"(sudo|jitctl|make|jcmd|curl|docker|podman|kubectl|systemctl|apt) |\.ci/")


@dataclass(frozen=True)
class Section:
    page: Path
    heading: str
    text: str

    @property
    def anchor(self):
        return re.sub(r"[^\w -]", "", self.heading.lower()).replace(" ", "-")

    def __str__(self):
        return f"{self.page.stem}#{self.anchor}"

    @property
    def prose(self):
        return FENCE.sub("", self.text)

    def code_spans(self):
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", self.prose)

    def commands(self):
        """Those in blocks, in their order, and then those within sentences."""
        found = []
        for language, block in FENCE.findall(self.text):
            lines = block.replace("\\\n", "").splitlines()
            if language == "sh":
                found += filter(None, lines)
            elif language == "console":
                found += [line[2:] for line in lines if line.startswith("$ ")]
            else:
                assert language in NOT_SHELL, f"{self} has a block of unknown kind {language!r}"
        return found + list(filter(INLINE.match, self.code_spans()))


def sections(page):
    text = page.read_text()
    masked = FENCE.sub(lambda block: " " * (len(block[0]) - 1) + "\n", text)
    headings = list(re.finditer(r"(?m)^#+ (.*)", masked))
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    return [Section(page, at[1], text[at.end() : end]) for at, end in zip(headings, ends)]


def words(command):
    """Without sudo, the variables before the program, and the comment."""
    found = shlex.split(command, comments=True)
    while found[0] == "sudo" or "=" in found[0]:
        found.pop(0)
    return found
