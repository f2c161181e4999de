"""Reads the manual's sections, tables and code blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    str(page.relative_to(ROOT))
    for pattern in ("README.md", "CHANGELOG.md", "docs/*.md", "examples/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]


def read(page):
    return (ROOT / page).read_text()


def section(page, heading):
    """The text under a heading, with its subsections."""
    found = re.search(rf"^(#+) {re.escape(heading)}\n", read(page), re.MULTILINE)
    assert found, f"{page} has no heading {heading!r}"
    return re.split(rf"^#{{2,{len(found[1])}}} ", found.string[found.end() :], flags=re.MULTILINE)[0]


def table(text):
    """The cells of every table's rows, without the headers."""
    body = re.sub(r"^\|.*\n\|---.*\n", "", text, flags=re.MULTILINE)
    return [re.split(r" ?(?<!\\)\| ?", line)[1:-1] for line in body.splitlines() if line.startswith("| ")]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def quoted(text):
    return re.findall(r"`([^`]+)`", text)
