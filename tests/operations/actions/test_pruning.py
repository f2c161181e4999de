from collections import Counter

import pytest

from schedtui import Schedule
from schedtui_engine.base.errors import StoreUnavailable
from schedtui_engine.model import transitions
from schedtui_engine.model.control import Audit
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import Attempt, Chunk, OnceKey, Row, Status, chunk_id
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.actions.servers import prune_now
from schedtui_engine.state.pruning import prune, trim_output
from schedtui_engine.store.contract import All, Store
from tests.support.servers import RedisServer
from tests.support.world import World, at, schedule_of

DAY = 86400
NEXT_YEAR = at("2027-06-01T00:00")


class Watched(Store):
    """Counts what pruning costs."""

    def __init__(self, store):
        self.store, self.reads, self.rows_read, self.commits = store, 0, 0, []

    def read(self, *queries):
        reading = self.store.read(*queries)
        self.reads += 1
        self.rows_read += sum(len(reading[query]) for query in queries if query.kind.TABLE == Row.TABLE)
        return reading

    def _write(self, changes):
        self.store._write(changes)
        self.commits.append(Counter(write.kind for write in changes))

    def close(self):
        pass


@pytest.fixture
def world(tmp_path):
    world = World(str(tmp_path / "state.db"))
    with world.store:
        yield world


def add_runs(world, tasks, slots, output=""):
    changes = Changes()
    timelines = {each.id: each for each in world.store.find(All(Timeline))}
    for task in tasks:
        changes.put(timelines[task.id], recorded_until=max(int(max(slots)) + 1, timelines[task.id].recorded_until))
        for slot in map(int, slots):
            run = Attempt(host="h", started_at=slot, finished_at=slot, status=Status.SUCCEEDED, output_size=len(output))
            row = changes.put(transitions.waiting(task, slot), status=Status.SUCCEEDED, owed=False, attempts=(run,))
            if output:
                changes.put(Chunk(id=chunk_id(row.id, 1, 0), offset=0, text=output))
    world.store.commit(changes)


def pruned(store, now=NEXT_YEAR, days=90, keep_runs=10_000, spare=0):
    return sum(prune(store, now, days, keep_runs, spare))


def test_old_history_goes_with_its_output_on_every_store(any_state):
    world = World(*any_state)
    with world.store:
        world.define(a=lambda t: t.daily())
        world.tick("12:00")
        add_runs(world, [world.task("a")], [NEXT_YEAR - days * DAY for days in (92, 91, 90, 89)], "said")
        assert pruned(world.store) == 2
        assert [row.slot for row in world.rows()] == [NEXT_YEAR - 90 * DAY, NEXT_YEAR - 89 * DAY]
        assert {chunk.id.partition(":")[0] for chunk in world.store.find(All(Chunk))} == {r.id for r in world.rows()}
        assert world.task("a").pruned_through == NEXT_YEAR - 91 * DAY


def test_what_is_owed_running_or_given_up_stays_at_any_age(world):
    world.settings = {"auto_catch_up": False}
    world.define(a=lambda t: t.hourly().replay_on_catchup(max_attempts=1))
    for time, status in (("08:00", Status.FAILED), ("09:00", Status.RUNNING), ("10:00", Status.SUCCEEDED)):
        world.outcome = lambda row, status=status: status
        world.clock.set(at(time))
        world.runner().tick()
    world.tick("13:00")
    assert pruned(world.store, keep_runs=1) == 1
    assert world.story() == ["08:00 failed", "09:00 running", "11:00..12:00 missed owed", "13:00 succeeded"]


def test_records_of_once_per_period_stay(world):
    changes = Changes()
    period = changes.put(OnceKey(id="p", task="a", completed_at=1.0))
    world.store.commit(changes)
    pruned(world.store)
    assert world.store.find(All(OnceKey)) == [period]


def test_yearly_task_keeps_its_last_run_even_behind_rows_that_did_not_run(world):
    world.define(a=lambda t: t.yearly())
    for time in ("2024-01-01T00:00", "2025-01-01T00:00", "2026-01-02T00:00"):
        world.tick(time, prune_after_days=0)
    assert pruned(world.store) == 2
    assert world.story() == ["2025-01-01T00:00 succeeded"]


def test_old_slot_that_was_replayed_lately_stays(world):
    world.define(a=lambda t: t.monthly().replay_on_catchup())
    world.tick("2025-01-15T00:00")
    world.tick("2025-12-15T00:00")
    assert (pruned(world.store, world.clock.now()), len(world.rows())) == (0, 11)


def test_keep_runs_counts_only_the_uneventful(world):
    world.define(a=lambda t: t.every_minute())
    world.outcome = lambda row: Status.FAILED if row.slot == at("12:01") else Status.SUCCEEDED
    world.tick_each_minute("12:00", "12:04")
    assert pruned(world.store, at("12:05"), keep_runs=2) == 2
    assert world.story() == ["12:01 failed", "12:03 succeeded", "12:04 succeeded"]


def test_keep_runs_is_exact_across_many_batches(world):
    world.define(a=lambda t: t.every_minute())
    world.tick("12:00")
    add_runs(world, [world.task("a")], [at("12:00") - 60 * minutes for minutes in range(1, 1000)])
    assert pruned(world.store, at("12:00"), keep_runs=450) == 550
    assert world.rows()[0].slot == at("12:00") - 449 * 60


def test_zero_days_keeps_everything(world):
    world.define(a=lambda t: t.every_minute())
    world.tick_each_minute("12:00", "12:04")
    assert (pruned(world.store, days=0, keep_runs=1), len(world.rows())) == (0, 5)


def test_rows_stay_until_the_tasks_other_timing_has_passed_them(world):
    old, new = (
        schedule_of(a=lambda t, cron=cron: t.cron(cron).replay_on_catchup()) for cron in ("*/2 * * * *", "* * * * *")
    )
    world.tick("12:00", old, host="old")
    world.tick_each_minute("12:00", "12:07", new)
    pruned(world.store, at("12:07"), keep_runs=1)
    assert world.tick("12:07", old, host="old") == []


def test_outages_audit_lines_and_servers_that_are_gone_go_too(world):
    world.define(a=lambda t: t.yearly())
    world.tick("10:00", host="gone")
    pausing.interrupt(world.operator)
    world.tick("12:00", host="last")
    assert all(world.store.find(All(kind)) for kind in (Outage, Audit))
    pruned(world.store)
    assert world.store.find(All(Outage)) == world.store.find(All(Audit)) == []
    assert [server.host for server in world.store.find(All(Server))] == ["last"]


def test_output_past_the_budget_goes_oldest_first_and_its_rows_stay(world):
    world.define(a=lambda t: t.yearly())
    world.tick("12:00")
    add_runs(world, [world.task("a")], range(60, 360, 60), "x" * 100)
    trim_output(world.store, world.task("a").id, budget=250)
    assert [row.last.output_size for row in world.rows()] == [0, 0, 0, 100, 100]
    assert len(world.store.find(All(Chunk))) == 2


def test_one_tick_a_day_prunes_whichever_server_makes_it(world):
    world.settings = {"prune_after_days": 1}
    world.define(a=lambda t: t.every_six_hours())
    prunings = []
    for hours in range(0, 4 * 24 + 1, 6):
        for host in ("web-1", "web-2"):
            world.clock.set(at("00:00") + hours * 3600)
            world.tick(host=host)
            prunings += [hours] if world.plan.prune_as_of else []
    assert prunings == [24, 48, 72, 96]
    assert len(world.rows()) == 17


@pytest.mark.parametrize(("runs", "output", "most"), [(6000, "", 5000), (20, "x" * 2**20, 2)], ids=["quiet", "loud"])
def test_each_commit_is_small(world, runs, output, most):
    world.define(a=lambda t: t.yearly())
    world.tick("12:00")
    add_runs(world, [world.task("a")], range(60, 60 * runs + 1, 60), output)
    store = Watched(world.store)
    assert pruned(store) == runs - 1
    assert max(commit[Row] for commit in store.commits) == most


def test_history_with_nothing_to_prune_is_not_read(world):
    world.define(a=lambda t: t.hourly())
    world.tick("12:30")
    add_runs(world, [world.task("a")], [NEXT_YEAR - hours * 3600 for hours in range(2000)])
    store = Watched(world.store)
    assert (pruned(store), store.rows_read, store.commits) == (0, 0, [])


def test_many_tasks_share_reads_and_commits(world):
    schedule = Schedule()
    for number in range(2000):
        schedule.exec("true").name(f"task {number}").daily()
    world.tick("12:00", schedule)
    add_runs(world, world.view.tasks, [NEXT_YEAR - 91 * DAY, NEXT_YEAR - DAY])
    store = Watched(world.store)
    assert pruned(store) == 2000
    assert len(store.commits) == 1
    assert store.reads < 50


def test_daily_pruning_spares_each_tasks_last_400_rows_without_their_output(world):
    world.define(a=lambda t: t.daily())
    world.tick("2026-01-01T12:00")
    add_runs(world, [world.task("a")], [NEXT_YEAR - days * DAY for days in range(450)], "said")
    assert sum(prune(world.store, NEXT_YEAR, 90, 10_000)) == 50
    assert [row.last.output_size for row in world.rows()] == [0] * 309 + [4] * 91
    assert len(world.store.find(All(Chunk))) == 91
    add_runs(world, [world.task("a")], [NEXT_YEAR + DAY], "said")
    assert sum(prune(world.store, NEXT_YEAR + DAY, 90, 10_000)) == 1
    assert (len(world.rows()), len(world.store.find(All(Chunk)))) == (400, 91)


def test_daily_pruning_makes_only_short_commits(world):
    world.define(a=lambda t: t.every_minute())
    world.tick("12:00")
    add_runs(world, [world.task("a")], range(60, 60 * 1000, 60))
    store = Watched(world.store)
    assert pruned(store, spare=400) == 600
    assert max(commit[Row] for commit in store.commits) == 200


def test_output_of_a_row_that_stays_between_two_that_go_is_kept(world):
    world.define(a=lambda t: t.yearly())
    world.tick("12:00")
    add_runs(world, [world.task("a")], [60, 120, 180, NEXT_YEAR], "said")
    kept = world.rows()[1]
    world.store.update(lambda changes: changes.put(kept, status=Status.FAILED, given_up=True))
    assert pruned(world.store) == 2
    assert sorted(chunk.id[:21] for chunk in world.store.find(All(Chunk))) == [kept.id, world.rows()[-1].id]


def test_prune_frees_a_full_redis():
    with RedisServer("--appendonly", "no") as server:
        world = World(server.url)
        with world.store:
            world.define(a=lambda t: t.hourly())
            world.tick("12:00")
            add_runs(world, [world.task("a")], range(60, 60 * 300, 60), "x" * 20_000)
            server.command("CONFIG", "SET", "maxmemory", "4mb")
            with pytest.raises(StoreUnavailable, match="Redis is full"):
                world.tick("13:00")
            assert sum(prune_now(world.operator, 30, 10_000)) == 299
            assert world.tick("13:00") == ["a 13:00"]
            assert [line.action for line in world.store.find(All(Audit))] == ["prune"]


def test_failures_are_bounded_by_keep_runs_too(world):
    world.define(a=lambda t: t.every_minute())
    world.outcome = lambda row: Status.FAILED
    world.tick_each_minute("12:00", "12:09")
    assert (pruned(world.store, at("12:10"), keep_runs=3), len(world.rows())) == (7, 3)


def test_pause_goes_with_the_task_that_is_forgotten(world):
    world.define(gone=lambda t: t.yearly(), kept=lambda t: t.yearly())
    world.tick("10:00")
    for name in ("gone", "kept"):
        pausing.pause(world.operator, world.task(name))
    world.define(kept=lambda t: t.yearly())
    world.tick_each_minute("10:01", "10:15")
    pruned(world.store)
    assert list(world.view.control.task_pauses) == ["kept"]


def test_retired_task_goes_with_all_that_it_had_unless_it_owes(world):
    world.define(gone=lambda t: t.hourly(), owes=lambda t: t.hourly().replay_on_catchup(), kept=lambda t: t.yearly())
    world.tick("10:00")
    world.define(kept=lambda t: t.yearly())
    world.tick_each_minute("11:30", "11:45")
    pruned(world.store, spare=400)
    assert sorted(task.name for task in world.store.find(All(Task))) == ["kept", "owes"]
    assert (len(world.store.find(All(Timeline))), {row.task for row in world.rows()}) == (2, {"owes"})
