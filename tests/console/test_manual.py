from pathlib import Path

from schedtui.console.keys import SHORTCUTS
from screenshots.scenes import SCENES

ROOT = Path(__file__).parents[2]


def test_the_manual_lists_exactly_the_keys():
    section = (ROOT / "docs" / "console.md").read_text().partition("## Keys\n")[2].partition("\n## ")[0]
    listed = [line for line in section.splitlines() if line.startswith("| ")][1:]
    assert listed == [f"| {action.group} | `{action.shown}` | {action.help} |" for action in SHORTCUTS]


def test_no_key_has_two_meanings_and_only_capitals_change_things():
    keys = [key for action in SHORTCUTS for key in action.keys.split(",")]
    assert len(keys) == len(set(keys))
    assert all(action.changes == action.keys.isupper() for action in SHORTCUTS)


def test_there_is_a_picture_of_every_scene():
    assert {file.stem for file in (ROOT / "screenshots").glob("*.svg")} == set(SCENES)
