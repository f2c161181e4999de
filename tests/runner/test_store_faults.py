"""Runners, as real processes, against stores that race, restart, hang and lose replies."""

import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.cli import until
from tests.support.proxy import Proxy
from tests.support.servers import MysqlServer, PostgresServer, RedisServer, freeze
from tests.support.site import Site, is_running

SERVERS = {"redis": RedisServer, "postgres": PostgresServer, "mysql": MysqlServer}
TWO_TASKS = """
    schedule.exec("echo first >> notes; " + HANG).name("first").daily_at("10:00")
    schedule.call(note, "second").name("second").daily_at("10:00")
"""


@pytest.fixture(scope="module", params=SERVERS)
def own_server(request):
    with SERVERS[request.param]() as server:
        yield server


def test_eight_processes_tick_at_once_on_a_store_that_does_not_exist_yet(tmp_path, any_state):
    with Site(tmp_path, any_state) as site:
        site.write("for n in range(5): schedule.call(note, n).name(str(n)).every_minute()")
        runners = [site.spawn("run", "--host", f"web-{number % 4}") for number in range(8)]
        assert [(*runner.communicate(), runner.returncode) for runner in runners] == [("", "", 0)] * 8
        assert site.notes() == list("01234")


def test_store_restarts_while_a_task_finishes_and_the_rest_run(tmp_path, own_server, prefix):
    with Site(tmp_path, (own_server.url, prefix)) as site:
        runner, pid = site.write(TWO_TASKS).spawn("run"), site.pid()
        own_server.stop()
        try:
            site.touch()
            until(lambda: not is_running(pid))
            assert "Waiting" in runner.stderr.readline()
            assert site.notes() == ["first"]
        finally:
            own_server.start()
        assert runner.wait() == 0
        assert (site.notes(), site.statuses()) == (["first", "second"], ["succeeded"] * 2)


def test_store_hangs_between_two_tasks_and_each_runs_once(tmp_path, shared_state):
    with Proxy(shared_state.location) as proxy, Site(tmp_path, (proxy.url, shared_state.prefix)) as site:
        runner = site.write(TWO_TASKS).spawn("run")
        site.pid()
        proxy.hang()
        site.touch()
        assert "Waiting" in runner.stderr.readline()
        proxy.resume()
        assert runner.wait() == 0
        assert (site.notes(), [len(row.attempts) for row in site.rows()]) == (["first", "second"], [1, 1])


@pytest.mark.parametrize("step", [b"waiting", b"running", b"succeeded"])
@pytest.mark.parametrize("shared_state", ["redis"], indirect=True)
def test_lost_reply_to_a_claim_a_start_or_an_end_still_runs_the_slot_once(tmp_path, shared_state, step):
    with Proxy(shared_state.location) as proxy, Site(tmp_path, (proxy.url, shared_state.prefix)) as site:
        proxy.drop_next_reply(step)
        site.write("schedule.call(note, 'ran').name('a').hourly()").run("run")
        assert (proxy.dropped, site.notes(), site.statuses()) == (1, ["ran"], ["succeeded"])


@pytest.mark.parametrize("shared_state", ["postgres", "pgbouncer", "mysql"], indirect=True)
def test_lost_reply_to_the_commit_of_a_claim_still_runs_the_slot_once(tmp_path, shared_state):
    with Proxy(shared_state.location) as proxy, Site(tmp_path, (proxy.url, shared_state.prefix)) as site:
        site.write("schedule.call(note, 'ran').name('a').hourly()").at("2026-03-02T09:59:00Z").run("run")
        proxy.drop_next_reply(b"waiting" if "postgres" in proxy.url else b"COMMIT")
        site.advance(60).run("run")
        assert (proxy.dropped, site.notes(), site.statuses()) == (1, ["ran"], ["succeeded"])


def test_work_waits_for_a_store_that_is_down_and_run_exits_3_losing_nothing(tmp_path, own_server, prefix):
    with Site(tmp_path, (own_server.url, prefix)) as site:
        site.write("schedule.exec('true').name('a').every_five_minutes().replay_on_catchup()").run("run")
        own_server.stop()
        try:
            site.advance(660).work()
            refusal = site.run("run", code=3).err
            until(lambda: "Waiting" in site.text("log"))
        finally:
            own_server.start()
        until(lambda: site.statuses() == ["succeeded"] * 3)
        assert "pw-" in own_server.url
        assert "pw-" not in refusal + site.text("log")


def test_frozen_server_has_its_guarded_task_stopped_before_another_starts_it(tmp_path, shared_state):
    with Site(tmp_path, shared_state, clock=False, SCHEDTUI_LEASE_SECONDS="3") as site:
        site.write("""
            def bill(run: Run):
                note(f"attempt {run.attempt}")
                run.attempt > 1 or hang()

            schedule.call(bill).cron("0 0 30 2 *").without_overlapping()
            schedule.exec("echo $$ > plain; until [ -e go ]; do sleep 0.02; done").name("plain").cron("0 0 30 2 *")
        """)
        frozen = site.work("--host", "web-1")
        until(lambda: site.ask("status", code=None)["last_tick"])
        for task in ("bill", "plain"):
            site.call("run-now", task, "--no-wait", "--schedule", "elsewhere.py")
        guarded, plain = site.pid(), site.pid("plain")
        freeze(frozen.pid)
        until(lambda: site.run("run", "--host", "web-2", code=None) and site.statuses() == ["lost"] * 2)
        assert (is_running(guarded), is_running(plain)) == (False, True)

        site.run("retry", site.rows("bill")[0].id, "--host", "web-2")
        frozen.send_signal(signal.SIGCONT)
        site.touch()
        until(lambda: site.latest() == {"bill": "succeeded", "plain": "succeeded"})
        assert [(each.host, each.status) for each in site.rows("bill")[0].attempts] == [
            ("web-1", "lost"),
            ("web-2", "succeeded"),
        ]
        site.call("run-now", "plain", "--schedule", "elsewhere.py")
        assert site.rows("plain")[-1].last.host == "web-1"


def test_redis_that_comes_back_empty_repeats_at_most_the_current_minute(tmp_path, redis_server, prefix):
    import redis

    with Site(tmp_path, (redis_server.url, prefix)) as site, redis.Redis.from_url(redis_server.url) as client:
        site.write("""
            schedule.call(lambda run: note(run.scheduled_for.minute)).name("a").every_minute().replay_on_catchup()
        """)
        site.work()
        until(lambda: site.statuses() == ["succeeded"])
        site.advance(60)
        until(lambda: site.statuses() == ["succeeded"] * 2)
        client.delete(*client.keys(f"*{prefix}*"))
        site.advance(60)
        until(lambda: "2" in site.notes())
        assert site.notes() in (["0", "1", "2"], ["0", "1", "1", "2"])


def test_held_write_lock_on_sqlite_loses_nothing_and_kills_nobody(site):
    site.env["SCHEDTUI_LEASE_SECONDS"] = "1"
    runner = site.write(TWO_TASKS).spawn("run")
    site.pid()
    with closing(sqlite3.connect(site.state[0], isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        site.touch()
        assert "write lock" in site.advance(10).run("run", code=3).err
    site.run("run")
    assert runner.wait() == 0
    assert (site.notes(), site.statuses()) == (["first", "second"], ["succeeded"] * 2)


def test_servers_under_different_tz_run_a_slot_once(site):
    site.write("schedule.call(note, 'ran').name('a').daily_at('11:00').timezone('Europe/Berlin').replay_on_catchup()")
    for minute, zone in enumerate(("Asia/Tokyo", "America/Los_Angeles", "UTC", "Asia/Kolkata")):
        site.at(f"2026-03-02T10:0{minute}:00Z").run("run", "--host", zone, env=site.env | {"TZ": zone})
    assert (site.notes(), site.statuses(), site.ask("outages")) == (["ran"], ["succeeded"], [])
