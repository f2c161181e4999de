"""What the hot paths cost, counted rather than timed."""

import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.actions.backfill import Options, backfill
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.actions.following import follow
from schedtui_engine.processes import pool
from schedtui_engine.runner import commits
from schedtui_engine.runner.observer import Observer
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.state.recorder import Writing
from schedtui_engine.store.connected import ConnectedStore
from schedtui_engine.store.contract import All
from tests.support.site import Site
from tests.support.world import World, at


@pytest.fixture
def statements(monkeypatch):
    seen = []
    connect = sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(seen.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    return seen


def verbs(statements):
    return Counter(each.split()[0] for each in statements)


@pytest.mark.parametrize("tasks", [10, 1000])
def test_idle_tick_is_one_read_of_a_few_records_and_one_commit(tmp_path, statements, monkeypatch, tasks):
    world = World(str(tmp_path / "state.db"))
    world.define(**{f"t{number}": lambda t: t.daily_at("12:00") for number in range(tasks)})
    world.tick("12:00")
    records, read = [], world.store.read

    def noting(*queries):
        reading = read(*queries)
        records.extend(type(record).__name__ for query in queries for record in reading[query])
        return reading

    monkeypatch.setattr(world.store, "read", noting)
    statements.clear()
    world.tick("12:01")
    done = verbs(statements)
    assert (done["END"], done["COMMIT"], done["UPDATE"], done["INSERT"]) == (1, 1, 2, 0)  # A read ends with END.
    assert sorted(records) == ["Catalog", "Control", "KnownSchedule", "Server", "Server"]


@pytest.mark.parametrize("chain", ["", ".without_overlapping()"])
def test_each_run_of_a_line_costs_one_commit(site, statements, chain):
    def cost(runs):
        site.write(f"for n in range({runs}): schedule.call(int).name(str(n)).every_minute().reuse_worker(){chain}")
        site.advance(60).call("run")
        statements.clear()
        site.advance(60).call("run")
        return verbs(statements)

    few, many = cost(10), cost(110)
    assert many["COMMIT"] - few["COMMIT"] == 100
    assert many["UPDATE"] - few["UPDATE"] == 300  # Its timeline, its start and its end.


def test_line_on_a_shared_store_hands_no_commit_to_a_thread(tmp_path, shared_state, monkeypatch):
    handed = []
    monkeypatch.setattr(commits, "in_thread", lambda call: handed.append(call) or in_thread(call))
    with Site(tmp_path, shared_state) as site:
        site.write("for n in range(20): schedule.call(int).name(str(n)).every_minute().reuse_worker()").call("run")
        assert (site.statuses(), handed) == (["succeeded"] * 20, [])


def test_tasks_that_need_others_cost_no_read_each(tmp_path, statements):
    def reads(count):
        world = World(str(tmp_path / f"{count}.db"))
        first = {f"a{n}": lambda t: t.daily_at("11:00") for n in range(count)}
        world.define(**first, **{f"b{n}": lambda t, n=n: t.daily_at("12:00").needs(f"a{n}") for n in range(count)})
        world.tick("10:00")
        statements.clear()
        world.tick("12:00")
        world.tick("12:01")
        assert sum(row.status == "deferred" for row in world.store.find(All(Row))) == count
        return verbs(statements)["END"]

    assert reads(30) == reads(3)


def test_backlog_costs_a_pass_no_more_statements_than_its_cap(tmp_path, statements):
    def cost(until):
        world = World(str(tmp_path / f"{until[:4]}.db"))
        world.define(a=lambda t: t.every_minute().replay_on_catchup())
        world.tick("2026-01-01T00:00")
        statements.clear()
        world.tick(until)
        return verbs(statements)

    assert cost("2026-01-03T00:00") == cost("2030-01-01T00:00")


@pytest.fixture
def records_read(monkeypatch):
    """For each read of the store, how many records it found."""
    counts, read = [], ConnectedStore.read

    def counting(store, *queries):
        reading = read(store, *queries)
        counts.append(sum(len(reading[query]) for query in queries))
        return reading

    monkeypatch.setattr(ConnectedStore, "read", counting)
    return counts


def test_tasks_that_follow_one_run_cost_no_read_each(site, records_read):
    site.write("""
        schedule.call(int).name("first").every_minute().reuse_worker()
        for n in range(100):
            schedule.call(int).name(str(n)).needs("first").reuse_worker()
    """)
    site.call("run")
    assert len(records_read) < 60
    assert site.statuses() == ["succeeded"] * 101


@pytest.mark.parametrize("needed", ["'0'", "str(n - 1)"])
def test_replays_behind_a_failure_are_deferred_together(site, statements, needed):
    site.write(f"""
        schedule.exec("false").name("0").hourly_at(30).replay_on_catchup()
        for n in range(1, 101):
            schedule.call(int).name(str(n)).needs({needed}).replay_on_catchup()
    """)
    site.call("run")
    statements.clear()
    site.advance(3600).call("catch-up", code=1)
    assert verbs(statements)["COMMIT"] < 20
    assert Counter(site.statuses()) == {"failed": 1, "deferred": 100}


def test_replays_at_one_resource_cost_no_plan_each(tmp_path):
    world = World(str(tmp_path / "state.db"))
    world.define(**{f"t{n}": lambda t: t.hourly().replay_on_catchup().uses("db") for n in range(10)})
    world.tick("02:30")
    world.clock.set(at("12:30"))
    runner = world.runner()
    runner.followers = True
    (line,) = runner.claim().lines
    assert [row.follows for row in line] == ["", *[line[0].id] * 24]


def test_slow_commit_starts_no_more_workers(site, monkeypatch):
    monkeypatch.setattr(pool, "FEW_WORKERS", 1)
    monkeypatch.setattr(pool, "_SLOW_SECONDS", 0.5)
    delays, finish = iter([0, 0, 0.8]), Writing.finish
    monkeypatch.setattr(Writing, "finish", lambda *given: time.sleep(next(delays, 0)) or finish(*given))
    site.write("""
        schedule.exec(HANG).name("keeps the loop awake").every_minute().run_in_background()
        for n in range(5):
            schedule.call(int).name(str(n)).every_minute().run_in_background().reuse_worker()
        schedule.exec("touch go").name("last").needs("4")
        note("loaded")
    """)
    site.call("run")
    assert site.notes().count("loaded") == 1


def test_rows_are_stored_in_the_order_in_which_they_run(tmp_path):
    """So a commit of a crowd's starts and ends rewrites few pages."""
    world = World(path := str(tmp_path / "state.db"))
    world.define(**{f"t{n}": lambda t: t.hourly() for n in range(20)})
    world.tick("11:30")
    world.tick("12:00")
    with closing(sqlite3.connect(path)) as database:
        stored = database.execute(f"SELECT task FROM {world.store.prefix}ledger ORDER BY rowid").fetchall()
    assert stored == [(f"t{n}",) for n in range(20)]


def test_backfill_of_a_pipeline_searches_for_no_input(tmp_path, records_read):
    world = World(str(tmp_path / "state.db"))
    world.define(a=lambda t: t.hourly(), b=lambda t: t.needs("a"))
    world.tick("12:30")
    end = world.clock.now()
    backfill(world.operator, world.view, world.task("a"), end - 100 * 3600, end, Options(downstream=True, parallel=200))
    records_read.clear()
    world.tick_and_unblock("12:31")
    assert sum(records_read) < 2000
    assert Counter(row.status for row in world.rows()) == {"succeeded": 200}


def test_missed_deadlines_cost_status_no_read_each(tmp_path, records_read):
    world = World(str(tmp_path / "state.db"))
    world.define(**{f"t{n}": lambda t: t.hourly().done_by(60) for n in range(50)})
    world.tick("09:30")
    world.tick("12:30")
    records_read.clear()
    assert "not done by" in str(world.problems())
    assert len(records_read) < 10


def test_watching_runs_that_have_ended_costs_no_read_each(tmp_path, records_read):
    world = World(str(tmp_path / "state.db"))
    world.define(a=lambda t: t.hourly())
    world.tick("12:30")
    end = world.clock.now()
    request = backfill(world.operator, world.view, world.task("a"), end - 100 * 3600, end, Options(parallel=100))
    world.tick("12:31")
    records_read.clear()
    assert [row.status for row in follow(world.operator, request, Dispatch(""), Observer())] == ["succeeded"] * 100
    assert len(records_read) == 4


def test_ends_in_a_crowd_cost_no_plan_each(site, records_read, monkeypatch):
    monkeypatch.setattr("schedtui_engine.runner.planner._CROWD", 20)  # As if the crowd were far larger.
    site.write("for n in range(200): schedule.call(int).name(str(n)).every_minute().uses(f'shop {n}').reuse_worker()")
    site.call("run")
    assert sum(records_read) < 4000
    assert site.statuses() == ["succeeded"] * 200


def test_reused_worker_compiles_only_the_tasks_that_it_serves(site):
    site.write("""
        class Work:
            def __call__(self):
                note("ran")
                raise SystemExit(1)  # So that the next task gets a new worker.

            @property
            def __signature__(self):
                note("compiled")

        for n in range(10):
            schedule.call(Work()).name(str(n)).every_minute().reuse_worker()
    """)
    site.call("run", code=1)
    assert site.notes().count("ran") == 10
    assert 10 <= site.notes().count("compiled") <= 50  # Ten full loads make 200.
