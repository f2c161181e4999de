"""An update of the time zone database, made by putting another zone's file under the same name."""

import shutil
from importlib.resources import files

import pytest

from tests.support.site import Site


def install(site, zone):
    folder = site.folder / "zones" / "America"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(files("tzdata") / "zoneinfo" / zone, folder / "Vancouver")
    site.env["PYTHONTZPATH"] = str(folder.parent)


@pytest.mark.parametrize(
    ("old", "new", "before", "after", "ran"),
    [
        ("Etc/GMT+8", "Etc/GMT+7", "02T17:00", ["03T12:00", "03T16:00", "03T17:00"], ["02T17", "03T16"]),
        ("Etc/GMT+7", "Etc/GMT+8", "02T16:00", ["02T16:30", "02T17:00", "03T17:00"], ["02T16", "03T17"]),
    ],
    ids=["east", "west, after the day's run"],
)
def test_daily_task_runs_once_a_day_when_its_zone_moves(tmp_path, old, new, before, after, ran):
    with Site(tmp_path / "app") as site:
        site.write('schedule.exec("echo $SCHEDTUI_SLOT >> notes").daily_at("09:00").timezone("America/Vancouver")')
        install(site, old)
        site.at(f"2026-03-{before}Z").run("run")
        install(site, new)
        for time in after:
            site.at(f"2026-03-{time}Z").run("run")
        assert [slot[8:13] for slot in site.notes()] == ran
