"""A state that goes back in time under real runners."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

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


def test_once_per_period_work_is_neither_repeated_nor_lost_after_a_restore_onto_new_hosts(tmp_path):
    with Site(tmp_path / "app") as site:
        site.write("""
            def bill(run: Run):
                for customer in (HERE / "customers").read_text().split():
                    key = f"{run.scheduled_for:%Y-%m}:{customer}"
                    try:
                        run.once_per_period(key, lambda: note(key))
                    except Exception:
                        pass
                note("all billed")

            schedule.call(bill).name("bill").daily_at("10:30").replay_on_catchup(latest_only=True, max_attempts=1)
        """)
        customers = site.folder / "customers"
        customers.write_text("acme globex")
        site.run("run")
        with closing(sqlite3.connect(site.state[0])) as state, closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
            state.backup(copy)
        site.at("2026-03-02T10:30:00Z").run("run")
        shutil.copy(tmp_path / "copy.db", site.state[0])
        next(site.folder.glob(".schedtui/*.witnesses/*")).unlink()
        site.at("2026-03-02T12:00:00Z").call("restored")
        assert site.ask("restored", "bill", "--resolve")["settled"]

        site.at("2026-03-03T10:30:00Z").run("run")
        billed = ["2026-03:acme", "2026-03:globex", "all billed"]
        assert (site.notes(), site.statuses()[-1]) == (billed, "deferred")
        assert billed[0] in site.ask("status", code=1)["problems"][0]
        assert not site.ask("restored", "bill", "--resolve")["settled"]  # The work after that key may be new.
        out = site.call("restored", "bill", "--key", billed[0], "--key", billed[1]).out
        assert "Recorded 2 keys of bill" in out
        assert site.ask("restored", "--until", "2026-04-01")["in_doubt"] == []
        site.call("cancel", "bill")

        customers.write_text("acme globex initech")
        site.at("2026-03-04T10:30:00Z").run("run")
        assert (site.notes(), site.rows()[-1].held_key) == (billed, "'2026-03:initech'")
        assert not site.ask("restored", "--replay")["settled"]
        site.call("restored", "bill", "--replay")
        site.at("2026-03-04T10:31:00Z").run("run")
        assert (site.notes()[3:], site.statuses()[-1]) == (["2026-03:initech", "all billed"], "succeeded")
