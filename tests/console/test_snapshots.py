"""After a deliberate change of looks: pytest tests/console/test_snapshots.py --snapshot-update"""

import pytest

from screenshots.scenes import SCENES, console_on, play


@pytest.mark.parametrize("size", [(80, 24), (140, 40)], ids=["80x24", "140x40"])
@pytest.mark.parametrize("scene", SCENES)
def test_screen(snap_compare, week, scene, size):
    assert snap_compare(console_on(week), terminal_size=size, run_before=lambda pilot: play(pilot, SCENES[scene]))
