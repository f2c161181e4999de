"""A state that goes back in time under real runners."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from schedtui_engine.model.reason import Cause
from tests.support.cli import until
from tests.support.servers import RedisServer
from tests.support.site import Site

TASKS = """
schedule.call(lambda run: note(f"bill {run.scheduled_for:%M}")).name("bill").every_minute().replay_on_catchup()
schedule.call(lambda: note("paused ran")).name("paused").hourly_at([3, 4])
"""


def run_minutes(site, minutes):
    for minute in minutes:
        site.at(f"2026-03-02T10:{minute:02}:00Z")
        until(lambda minute=minute: f"bill {minute:02}" in site.notes() and "running" not in site.statuses())


def live_through(site, back_up, go_back):
    site.write(TASKS)
    site.work()
    run_minutes(site, [0])
    back_up()
    site.call("pause", "paused")
    run_minutes(site, [1, 2])
    site.advance(5)
    go_back()
    run_minutes(site, [3, 4])
    assert site.notes() == [f"bill {minute:02}" for minute in range(5)]
    status = site.ask("status", code=1)
    assert status["paused_tasks"] == ["paused"]
    assert [problem.partition(":")[0] for problem in status["problems"]] == ["restore"]


@pytest.mark.parametrize("how", ["flushed", "restarted from old data"])
def test_work_notices_a_redis_that_has_gone_back(tmp_path, how):
    with RedisServer() as redis, Site(tmp_path / "app", (redis.url, "app_")) as site:
        saved = {}

        def back_up():
            saved.update({key: redis.command("DUMP", key) for key in redis.command("KEYS", "*")})

        def go_back():
            kept = [word for pair in saved.items() for word in pair] if how != "flushed" else []
            script = "redis.call('FLUSHALL') for i = 1, #ARGV, 2 do redis.call('RESTORE', ARGV[i], 0, ARGV[i + 1]) end"
            redis.command("EVAL", script, 0, *kept)

        live_through(site, back_up, go_back)


def test_work_notices_that_its_state_file_was_deleted(tmp_path):
    def delete():
        for suffix in ("-wal", "-shm", ""):
            Path(site.state[0] + suffix).unlink(missing_ok=True)

    with Site(tmp_path / "app") as site:
        live_through(site, lambda: None, delete)


@pytest.mark.parametrize("host", ["the same", "a new one"])
def test_once_per_period_work_is_not_repeated_after_a_restore(tmp_path, host):
    with Site(tmp_path / "app") as site:
        site.write("""
            def bill(run: Run):
                run.once_per_period("March", lambda: note("charged"))

            schedule.call(bill).hourly_at(30)
        """)
        site.run("run")
        with closing(sqlite3.connect(site.state[0])) as state, closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
            state.backup(copy)
        site.at("2026-03-02T10:30:00Z").run("run")
        shutil.copy(tmp_path / "copy.db", site.state[0])
        if host == "a new one":
            next(site.folder.glob(".schedtui/*.periods")).unlink()
        site.at("2026-03-02T11:30:00Z").run("run")
        assert site.notes() == ["charged"]
        assert (site.rows()[-1].cause is Cause.RESTORE) == site.rows()[-1].owed == (host == "a new one")
        site.call("restored", "--resolve")
        site.at("2026-03-02T12:30:00Z").run("run")
        assert (site.notes(), site.statuses()[-1]) == (["charged"], "succeeded")
