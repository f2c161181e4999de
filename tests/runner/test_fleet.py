"""Several servers, as real processes on one shared store."""

import pytest

from schedtui_engine.model.fleet import Lease
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import open_store
from tests.support.cli import until
from tests.support.proxy import Proxy
from tests.support.site import Site, is_running

pytestmark = pytest.mark.parametrize("shared_state", ["redis", "postgres"], indirect=True)

NEVER = "cron('0 0 30 2 *')"


@pytest.fixture
def site(tmp_path, shared_state):
    with Site(tmp_path / "app", shared_state) as site:
        yield site


@pytest.fixture
def laptop(tmp_path, site):
    """Has the state's URL and no schedule."""
    laptop = Site(tmp_path / "laptop", site.state, SCHEDTUI_HOST="laptop")
    laptop.clock = site.clock
    return laptop


def on(site, host, **variables):
    """Options for a process whose tasks can tell where they are."""
    return {"env": site.env | {"SCHEDTUI_HOST": host, "WHERE": host} | variables}


def work_on(site, *hosts):
    with open_store(*site.state) as store:
        for host in hosts:
            site.work(**on(site, host))
        until(lambda: sum(bool(lease.release) for lease in store.find(All(Lease))) == len(hosts))


def hosts_of(site, task):
    return [attempt.host for row in site.rows(task) for attempt in row.attempts]


def test_run_now_and_cancel_reach_the_server_that_they_concern(site, laptop):
    site.write(f"""
        schedule.call(hang).name("long").on_host("web-2").{NEVER}
        schedule.exec("echo $WHERE").name("short").on_host("web-1").{NEVER}
    """)
    work_on(site, "web-1", "web-2")
    laptop.call("run-now", "short")
    laptop.call("run-now", "long", "--no-wait")
    pid = site.pid()
    laptop.call("cancel", site.rows("long")[0].id)
    until(lambda: site.latest() == {"short": "succeeded", "long": "cancelled"})
    assert (site.output("short"), hosts_of(site, "long"), is_running(pid)) == ("web-1\n", ["web-2"], False)


def test_interrupt_reaches_every_server_and_what_it_cuts_short_is_no_success(site, laptop):
    site.write("""
        def sync(run: Run):
            note("began")
            while not run.interrupted():
                time.sleep(0.05)

        schedule.call(sync).hourly().on_every_server().run_in_background().on_success(lambda: note("success"))
    """)
    work_on(site, "web-1", "web-2")
    until(lambda: len(site.notes()) == 2)
    laptop.call("interrupt")
    until(lambda: site.statuses() == ["interrupted"] * 2 and site.text("log").count("Reloaded") == 2)
    assert site.notes() == ["began"] * 2


def test_pause_holds_every_server_and_each_makes_up_for_it(site, laptop):
    site.write("schedule.exec('echo $WHERE >> notes').name('a').every_minute().on_every_server().replay_on_catchup()")
    work_on(site, "web-1", "web-2")
    until(lambda: site.statuses() == ["succeeded"] * 2)
    laptop.call("pause")
    site.advance(60)
    until(lambda: site.statuses() == ["succeeded"] * 2 + ["missed"] * 2)
    assert sorted(site.notes()) == ["web-1", "web-2"]
    laptop.call("continue")
    site.advance(60)
    until(lambda: site.statuses() == ["succeeded"] * 6)
    assert sorted(site.notes()) == ["web-1"] * 3 + ["web-2"] * 3


def test_killed_winner_of_a_replayable_slot_is_retried_by_another_within_a_lease_and_a_tick(site):
    site.write("""
        def bill(run: Run):
            note(os.environ["WHERE"])
            run.attempt > 1 or hang()

        schedule.call(bill).hourly().without_overlapping().replay_on_catchup()
    """).configure(lease_seconds=90)
    winner, pid = site.spawn("run", **on(site, "web-1")), site.pid()
    winner.kill()
    until(lambda: not is_running(pid))
    site.advance(60).run("run", **on(site, "web-2"))
    assert site.statuses() == ["running"]
    site.advance(60).run("run", code=None, **on(site, "web-2"))
    assert site.notes() == hosts_of(site, None) == ["web-1", "web-2"]
    assert [attempt.status for attempt in site.rows()[0].attempts] == ["lost", "succeeded"]


def test_old_and_new_releases_tick_in_turn_from_different_paths(tmp_path, site):
    shared = "schedule.exec('echo shared $SCHEDTUI_SLOT >> ../notes').every_minute().replay_on_catchup()\n"
    old = site.write(shared + "schedule.exec('true').name('dropped').every_minute()")
    with Site(tmp_path / "next", site.state) as new:
        new.clock = old.clock
        new.write(shared + "schedule.exec('true').name('added').every_minute()")
        for turns in ((old, new), (new, old)):
            for release in turns:
                release.run("run", "--host", release.folder.name)
            site.advance(60)
    assert (tmp_path / "notes").read_text().splitlines() == [f"shared 2026-03-02T10:0{n}:00Z" for n in range(2)]
    assert (hosts_of(site, "dropped"), hosts_of(site, "added")) == (["app"] * 2, ["next"] * 2)
    assert site.statuses() == ["succeeded"] * 6


def test_tasks_run_on_one_server_unless_they_say_every_server_or_a_host(site, laptop):
    site.write("""
        def report(name):
            note(f"{name} {os.environ['WHERE']}")

        schedule.call(report, "unnamed").hourly()
        schedule.call(report, "every").hourly().on_every_server()
        schedule.call(report, "pinned").hourly().on_host("db-1")
    """)
    for host in ("web-1", "db-1"):
        site.run("run", **on(site, host))
    assert site.notes() == ["unnamed web-1", "every web-1", "every db-1", "pinned db-1"]
    assert sorted(row["host"] for row in laptop.ask("ledger")) == ["db-1", "db-1", "web-1", "web-1"]


def test_lambda_with_no_name_runs_on_no_server(site):
    site.write("schedule.call(lambda: note('ran')).every_minute()")
    assert "name" in site.run("run", code=2).err
    assert site.notes() == []


def test_server_far_off_the_stores_clock_refuses_to_tick_and_says_so(tmp_path, shared_state):
    with Site(tmp_path, shared_state, clock=False) as site:
        site.write(f"schedule.exec('true').name('a').{NEVER}").run("run", "--host", "web-2")
        (tmp_path / "fast").mkdir()
        (tmp_path / "fast" / "sitecustomize.py").write_text(
            "import time\nreal = time.time\ntime.time = lambda: real() + 630\n"
        )
        site.write("schedule.call(note, 'ran').name('a').every_minute()")
        refusal = site.run("run", code=1, **on(site, "web-2", PYTHONPATH=str(tmp_path / "fast"))).err
        assert "the clock of web-2 is 10m" in refusal
        assert "ahead of the store's" in refusal
        assert (site.notes(), site.rows()) == ([], [])
        assert any("web-2" in problem and "clock" in problem for problem in site.ask("status", code=1)["problems"])


@pytest.mark.parametrize("tasks", [10, 1000])
def test_idle_tick_makes_at_most_three_round_trips_after_connecting(tmp_path, shared_state, tasks):
    with Proxy(shared_state.location) as proxy, Site(tmp_path, (proxy.url, shared_state.prefix)) as site:

        def round_trips(action):
            before = proxy.round_trips
            action()
            until(lambda: not proxy.connections)
            return proxy.round_trips - before

        site.write(f"for n in range({tasks}): schedule.exec('true').name(str(n)).yearly()")
        round_trips(lambda: site.run("run"))
        connecting = round_trips(lambda: open_store(*site.state).close())
        idle = round_trips(lambda: site.advance(60).run("run"))
        assert connecting < idle <= connecting + 3


def test_two_applications_with_their_own_prefixes_do_not_meet(tmp_path, site):
    with Site(tmp_path / "other", (site.state[0], f"{site.state[1]}b")) as other:
        task = "schedule.call(hang).name('a').hourly().without_overlapping()"
        site.write(task).spawn("run")
        site.pid()
        site.call("pause")
        other.touch()
        other.write(task).run("run")
        assert (site.statuses(), other.statuses()) == (["running"], ["succeeded"])
        assert (len(site.ask("locks")), other.ask("locks"), other.ask("status")["paused"]) == (1, [], False)
