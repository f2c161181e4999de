import re

from schedtui.console.keys import SHORTCUTS, listed
from schedtui.presentation.marks import MEANINGS
from screenshots.scenes import PICTURES
from tests.support.manual import ROOT, quoted, section, table

PAGE = "docs/console.md"


def test_the_manual_lists_exactly_the_keys():
    tables = section(PAGE, "Keys").split("\n\n")
    written = [[text.split(" | ")[0].removeprefix("| "), *row] for text in tables for row in table(text)]
    groups = dict.fromkeys(each.group for each in SHORTCUTS)
    assert written == [[group, f"`{key}`", words] for group in groups for key, words in listed(group)]


def test_the_manual_explains_every_symbol():
    rows = [row for row in table(section(PAGE, "Screens")) if row[0].startswith("`")]
    assert {symbol for row in rows for symbol in quoted(row[0])} == set(MEANINGS)


def test_no_key_has_two_meanings_and_only_capitals_change_things():
    keys = [key for action in SHORTCUTS for key in action.keys.split(",")]
    assert len(keys) == len(set(keys))
    assert all(action.changes == action.keys.isupper() for action in SHORTCUTS)


def test_the_manual_shows_every_picture():
    linked = set(re.findall(r"screenshots/([\w-]+)\.svg", (ROOT / PAGE).read_text(encoding="utf-8")))
    assert linked == {file.stem for file in (ROOT / "screenshots").glob("*.svg")} - {"recording"} == set(PICTURES)
