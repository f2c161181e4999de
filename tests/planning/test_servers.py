import pytest
from msgspec.structs import replace

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.model.fleet import ServedSchedule
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.state.recorder import End, Start
from tests.support.world import at


def billing(task):
    return task.hourly().without_overlapping().replay_on_catchup()


class Stalled:
    """A runner on web-1 that has started the first row of its line, and is heard from no more."""

    def __init__(self, world):
        self.runner = world.runner()
        self.line = self.runner.claim().lines[0]
        self.task = self.runner.deployment.tasks[self.line[0].task_id]
        (self.started,) = self.runner.recorder.write([Start(self.line[0], self.task)])
        self.running = self.started.row
        self.recorded = []

    def finish(self, status):
        result = replace(self.running.last, status=status, finished_at=1.0)
        self.recorded += self.runner.recorder.write([End(self.running, self.task, result, self.started.lock)])


def test_slot_runs_once_however_many_servers_tick(world):
    world.define(a=lambda t: t.every_minute())
    for host in ("web-1", "web-2", "web-3"):
        world.tick("12:00", host=host)
    assert world.started == ["a 12:00"]


def test_dead_winner_is_retried_by_another_server_within_a_lease_and_a_tick(fleet):
    fleet.define(a=billing)
    Stalled(fleet)
    assert fleet.tick_each_minute("12:00", "12:02", host="web-2") == []
    assert fleet.tick("12:03", host="web-2") == ["a 12:00"]
    assert [(each.host, each.status) for each in fleet.rows()[0].attempts] == [
        ("web-1", "lost"),
        ("web-2", "succeeded"),
    ]
    assert fleet.view.locks == []


def test_plain_run_of_a_dead_server_is_lost_and_announced_and_its_line_goes_on(fleet):
    fleet.define(a=lambda t: t.hourly(), b=lambda t: t.hourly())
    Stalled(fleet)
    assert fleet.tick_each_minute("12:01", "12:03", host="web-2") == ["b 12:00"]
    assert fleet.story("a") == ["12:00 lost"]
    assert [alert.headline for alert in fleet.alerts] == ["a was lost for 2026-06-01T12:00:00Z"]
    assert [type(notice).__name__ for notice in fleet.plan.notices] == ["Lost"]
    assert [(row.trigger, len(row.attempts)) for row in fleet.rows("b")] == [("scheduled", 1)]


def test_slot_left_waiting_runs_whatever_its_age(world):
    world.define(a=lambda t: t.daily_at("12:00"))
    runner = world.runner()
    runner.claim()
    runner.close()
    assert world.tick("19:00") == ["a 12:00"]


def test_late_result_replaces_lost(fleet):
    fleet.define(a=lambda t: t.hourly())
    stalled = Stalled(fleet)
    fleet.tick_each_minute("12:01", "12:03", host="web-2")
    stalled.finish(Status.SUCCEEDED)
    assert fleet.story() == ["12:00 succeeded"]
    assert fleet.view.incidents == {}


@pytest.mark.parametrize("late", [Status.SUCCEEDED, Status.FAILED])
def test_thawed_server_cannot_touch_what_is_now_anothers(fleet, late):
    fleet.define(a=billing, b=billing)
    stalled = Stalled(fleet)
    fleet.tick_each_minute("12:01", "12:02", host="web-2")
    fleet.outcome = lambda row: Status.RUNNING if row.task == "a" else Status.SUCCEEDED
    fleet.clock.set(at("12:03"))
    fleet.runner(host="web-2").tick()
    rows, locks = fleet.rows(), fleet.view.locks

    stalled.finish(late)
    next_row = stalled.line[1]
    (refused,) = stalled.runner.recorder.write([Start(next_row, stalled.runner.deployment.tasks[next_row.task_id])])
    assert not refused.proceeds
    assert (fleet.rows(), fleet.view.locks) == (rows, locks)
    assert [lock.host for lock in locks] == ["web-2"]
    assert not any(each.ran for each in stalled.recorded)


def test_after_the_store_was_away_runners_get_one_lease_to_report(fleet):
    fleet.define(a=billing)
    Stalled(fleet)
    assert fleet.tick_each_minute("12:20", "12:22", host="web-2") == []
    assert fleet.story() == ["12:00 running"]
    assert fleet.tick("12:23", host="web-2") == ["a 12:00"]


def test_rare_ticks_do_not_reprieve_a_dead_runner_for_ever(fleet):
    fleet.define(a=billing)
    Stalled(fleet)
    assert fleet.tick("12:05", host="web-2") == []
    assert fleet.tick("12:10", host="web-2") == ["a 12:00"]


def test_runner_that_is_alive_on_this_machine_is_never_declared_dead_on_sqlite(local_world):
    local_world.define(a=billing)
    Stalled(local_world)
    assert local_world.tick_each_minute("12:01", "12:30") == []
    assert local_world.story() == ["12:00 running"]


def skewed(fleet, seconds):
    runner = fleet.runner(host="web-2")
    runner.clock = ManualClock(fleet.clock.now() + seconds)
    return runner


def test_server_a_minute_ahead_duplicates_nothing_steals_no_lock_and_is_shown(fleet):
    fleet.settings = {"lease_seconds": 30}
    fleet.define(a=lambda t: t.every_minute().without_overlapping(minutes=0.5))
    Stalled(fleet)
    skewed(fleet, 60).tick()
    assert fleet.story() == ["12:00 running", "12:01 skipped"]
    assert {server.host: server.skew for server in fleet.view.servers} == {"web-1": 0, "web-2": 60}


def test_server_far_off_the_stores_clock_refuses_to_tick(fleet):
    fleet.define(a=lambda t: t.every_minute())
    with pytest.raises(ClockSkewed, match="web-2 is 5m behind the store's"):
        skewed(fleet, -300).tick()
    assert fleet.rows() == []


def test_every_server_task_has_its_own_rows_and_lock_on_each_host(world):
    world.define(a=lambda t: t.hourly().on_every_server().without_overlapping())
    Stalled(world)
    assert world.tick("12:00", host="web-2") == ["a 12:00"]
    assert sorted(row.key for row in world.rows()) == ["a@web-1", "a@web-2"]


def test_host_bound_task_stays_owed_while_others_tick_and_deploy(local_world):
    world = local_world
    pinned = {"a": lambda t: t.every_ten_minutes().on_host("db-1").replay_on_catchup()}
    world.define(**pinned, b=lambda t: t.yearly())
    world.tick_each_minute("11:58", "11:59", host="db-1")
    assert world.tick_each_minute("12:00", "12:15") == []
    world.define(**pinned, b=lambda t: t.yearly(), c=lambda t: t.yearly())
    assert world.tick_each_minute("12:16", "12:35") == []
    assert [alert.headline for alert in world.alerts] == ["server db-1 has gone silent"]
    assert list(map(str, problems(world.operator, world.view))) == ["db-1: silent for 36m, and a waits for it"]
    assert world.tick("12:36", host="db-1") == ["a 12:00", "a 12:10", "a 12:20", "a 12:30"]
    assert problems(world.operator, world.view) == []
    assert [alert.headline for alert in world.alerts][1:] == ["server db-1 is back"]


@pytest.mark.parametrize(
    ("trouble", "host", "all_clear"),
    [
        ({"refusal": "its clock is wrong"}, "web-1", "web-1 ticks again"),
        (
            {"schedules": {"schedule.py": ServedSchedule(load_error="oops", heard_at=at("12:00"))}},
            "new",
            "schedule.py loads again",
        ),
    ],
    ids=["refusal", "broken deploy that is mended on a new host"],
)
def test_trouble_of_a_server_gets_one_all_clear(local_world, trouble, host, all_clear):
    world = local_world
    world.define(a=lambda t: t.yearly())
    world.tick("12:00")
    world.store.update(lambda changes: changes.put(world.view.servers[0], **trouble))
    world.tick_each_minute("12:01", "12:12", host=host)
    assert [alert.headline for alert in world.alerts] == [all_clear]
