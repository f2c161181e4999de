"""After a deliberate change of looks, run `python -m screenshots`, and then this file with `--snapshot-update`."""

import pytest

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
