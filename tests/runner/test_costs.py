"""What the hot paths cost, counted rather than timed."""

import sqlite3
from collections import Counter

import pytest

from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.actions.backfill import Options, backfill
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.actions.following import follow
from schedtui_engine.runner.observer import Observer
from schedtui_engine.store.connected import ConnectedStore
from schedtui_engine.store.contract import All
from tests.support.world import World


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
    monkeypatch.setattr("schedtui_engine.runner.planner._REST", 0.01)  # As if the crowd were far larger.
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
