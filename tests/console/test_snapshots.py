"""After a deliberate change of looks, run `python -m screenshots`, and then this file with `--snapshot-update`."""

from xml.etree import ElementTree

import pytest

from screenshots.recording import as_svg, record
from screenshots.scenes import PICTURES, SCENES, console_on, picture, play
from tests.support.manual import ROOT


@pytest.mark.parametrize("scene", [scene for scene in SCENES if scene != "schedule-light"])
def test_at_80_by_24(snap_compare, week, scene):
    assert snap_compare(console_on(week), terminal_size=(80, 24), run_before=lambda pilot: play(pilot, SCENES[scene]))


@pytest.mark.parametrize("scene", PICTURES)
async def test_the_manuals_picture_is_what_a_wide_terminal_shows(week, scene, tmp_path):
    stored = (ROOT / "screenshots" / f"{scene}.svg").read_text(encoding="utf-8")
    (drawn := tmp_path / f"{scene}.svg").write_text(svg := await picture(week, scene), encoding="utf-8")
    is_current = svg == stored  # Two pictures are too long for pytest to show their difference.
    assert is_current, f"The console now shows {drawn}. If that is right, run `python -m screenshots`."


async def test_the_recording_tells_its_story_in_about_twenty_seconds(shop):
    frames = await record(shop.settings)
    screens = iter("".join(each.text for line in frame.lines for each in line) for frame in frames)
    for text in ("! outage", "Its slots", "Why · backup", "Would replay 10 slots", "5 of 10 ended", "10 succeeded"):
        assert any(text in screen for screen in screens), text
    assert 18 < sum(frame.seconds for frame in frames) < 22
    assert len(svg := as_svg(frames)) < 150_000
    assert len(ElementTree.fromstring(svg).find("*[@id='frames']")) == len(frames)
