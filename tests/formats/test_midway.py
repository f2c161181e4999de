"""States that each release left in the middle of a rolling deploy. Format 2's also has a restore that is not settled.

Host a has the old schedule, and host b the new one. They last ticked at 10:26, after `moved` had run at 10:20.
"""

import sqlite3
from contextlib import closing

import pytest

from tests.formats.dumps import text_of
from tests.support.site import Site

BOTH = """
def job(run: Run):
    note(f"{run.task} {run.scheduled_for:%H:%M}")


def bill(run: Run):
    run.once_per_period(f"k{run.scheduled_for:%H%M}", lambda: job(run))


schedule.call(bill).name("bill").every_ten_minutes().replay_on_catchup()
schedule.call(job).name("payroll").every_ten_minutes().replay_on_catchup()
"""
ONLY_ON = {"a": ("leaving", "10:20"), "b": ("coming", "10:32")}


def tick(site, time, hosts):
    """Returns what ran."""
    before = len(site.notes())
    for host in hosts:
        name, moved_to = ONLY_ON[host]
        site.write(
            f"{BOTH}schedule.call(job).name({name!r}).every_five_minutes().replay_on_catchup()\n"
            f"schedule.call(job).name('moved').daily_at({moved_to!r}).replay_on_catchup()"
        )
        site.at(f"2026-03-02T{time}:00Z").call("run", "--host", host, code=None)
    return sorted(site.notes()[before:])


@pytest.fixture
def site(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        database.executescript(text_of(version, "midway.sql", "app_"))
    with Site(tmp_path / "app", (str(tmp_path / "state.db"), "app_")) as site:
        yield site


@pytest.mark.parametrize("version", [1, 2])
def test_rolling_deploy_goes_on(site):
    ran = tick(site, "10:30", "ab") + tick(site, "10:32", "ba") + tick(site, "10:35", "b")
    assert [each for each in ran if "bill" not in each] == [
        "coming 10:30",
        "leaving 10:30",
        "payroll 10:30",
        "coming 10:35",
    ]
    assert [(row.status, row.cause) for row in site.rows("moved")] == [("succeeded", None), ("skipped", "period_done")]


@pytest.mark.parametrize("version", [2])
def test_restore_stays_unsettled_with_its_doubt(site):
    assert tick(site, "10:30", "a") == ["leaving 10:30", "payroll 10:30"]
    held = [f"{row['task']} {row['slot'][11:16]}" for row in site.ask("restored", "--list")["held"]]
    assert held == ["bill 10:10", "bill 10:20", "bill 10:30", "leaving 10:05", "payroll 10:10"]
    site.call("restored", "payroll", "--resolve")
    site.call("restored", "bill", "--key", "k1020", "--replay")
    assert site.ask("restored", "--replay")["settled"]
    assert tick(site, "10:31", "a") == ["bill 10:10", "bill 10:30", "leaving 10:05", "leaving 10:10"]
    assert site.ask("status")["problems"] == []
