"""Reads the manual's pages: their examples, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"^```(?P<language>\w*)\n(?P<fenced>.*?)^```$", re.M | re.S)
BLOCK = re.compile(
    rf"{FENCED.pattern}|(?<=\n\n)(?P<indented>(?: {{4}}[^\n]+\n)+)", re.M | re.S
)


@dataclass
class Block:
    line: int
    language: str
    text: str
    # The name that it is saved under.
    file: str | None
    # What a machine would need to run it.
    needs: str | None


@dataclass
class Command:
    text: str
    # None where the page shows none.
    output: str | None


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self.text = path.read_text("utf-8")
        self.prose = FENCED.sub("", self.text)
        self.blocks = [self._block(found) for found in BLOCK.finditer(self.text)]

    def _block(self, found):
        before = self.text[: found.start()]
        file = re.search(r"`([\w-]+\.\w+)`:\s*\Z", before)
        needs = re.search(r"<!-- needs: (.*) -->\s*\Z", before)
        return Block(
            line=before.count("\n") + 1,
            language="sh" if found["indented"] else found["language"],
            text=found["fenced"] or dedent(found["indented"]),
            file=file and not found["indented"] and file[1],
            needs=needs and needs[1],
        )

    def examples(self, *languages):
        """Those that are run as they stand."""
        return [
            block
            for block in self.blocks
            if block.language in languages and not block.file and not block.needs
        ]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", self.prose))

    def anchors(self):
        """As GitHub makes them."""
        return {
            re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", self.prose, re.M)
        }


def commands_of(block):
    text = block.text.replace("\\\n", " ")
    if block.language == "sh":
        return [Command(line, None) for line in text.splitlines() if line.strip()]
    parts = (part.partition("\n") for part in re.split(r"^\$ ", text, flags=re.M)[1:])
    return [Command(command, output or None) for command, _, output in parts]


def stated_lines(blocks):
    """The comments that follow each `print` or `std::cout`."""
    stated = re.compile(r"^ *(?:print\(.*\) +#|std::cout .*; +//) (.*)", re.M)
    return [line for block in blocks for line in stated.findall(block.text)]


MANUAL = [Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]
NOTES = [
    Page(path)
    for folder in ("bench", "examples", "fuzz", "kernels", "prelude", "src", "tests")
    for path in sorted((ROOT / folder).rglob("*.md"))
]
