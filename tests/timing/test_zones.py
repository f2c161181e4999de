"""Containers often get their zone by a mount over /etc/localtime, which is a link to the file of another zone."""

import shutil
from pathlib import Path

import pytest
import tzdata

from tests.support.cli import App

PACKAGED = Path(tzdata.__file__).with_name("zoneinfo")
START = """
import pathlib, sys, tzlocal
from schedtui_engine.timing import zones
zones.LOCALTIME, tzlocal.get_localzone_name = pathlib.Path({localtime!r}), lambda: {image!r}
"""


@pytest.fixture
def container(tmp_path):
    """Makes an application in an image whose zone is `image`, with the file of `mounted` in its place."""

    def make(image, mounted, tasks):
        (file := tmp_path / "zoneinfo" / image).parent.mkdir(parents=True)
        shutil.copy(PACKAGED / mounted, file)
        (tmp_path / "zoneinfo/UTC").symlink_to("Etc/UTC")
        (localtime := tmp_path / "localtime").symlink_to(file)
        (tmp_path / "sitecustomize.py").write_text(START.format(localtime=str(localtime), image=image))
        app = App(tmp_path / "app", PYTHONTZPATH=str(tmp_path / "zoneinfo"), PYTHONPATH=str(tmp_path))
        app.env.pop("TZ", None)
        (app.folder / "jobs").write_text("0 6 * * * true\n")
        return app.write(tasks)

    return make


@pytest.mark.parametrize(("image", "zone", "hour"), [("Etc/UTC", "UTC", "06"), ("Asia/Baku", "Asia/Baku", "02")])
def test_a_zone_keeps_its_own_times_when_another_is_mounted_over_its_file(container, image, zone, hour):
    app = container(image, "Europe/Berlin", f"schedule.exec('true').daily_at('06:00').timezone({zone!r})")
    assert app.json("list")[0]["next_runs"] == [f"2026-03-03T{hour}:00:00Z"]


@pytest.mark.parametrize(("mounted", "code"), [("Europe/Berlin", 2), ("Asia/Baku", 0)])
def test_a_crontab_asks_for_the_name_of_a_zone_that_is_mounted(container, mounted, code):
    result = container("Asia/Baku", mounted, "").run("--schedule", "jobs", "list", code=code)
    assert ("set TZ" in result.err) == bool(code)
