import pytest

from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import pausing, settling
from schedtui_engine.operations.queries.why import why
from schedtui_engine.state.pruning import prune
from tests.support.world import at


def replayable(task):
    return task.every_ten_minutes().replay_on_catchup()


def plain(task):
    return task.every_ten_minutes()


def check(world, time, status, *phrases):
    answer = why(world.operator, world.view, world.task("a"), at(time) if time else None)
    assert answer.status == status, answer.explanation
    for phrase in phrases:
        assert phrase in answer.explanation


def test_slot_that_ran(world):
    world.define(a=plain)
    world.tick()
    for time in (None, "12:00", "12:00:40"):
        check(world, time, "succeeded", "ran on web-1", "Its next slot is 2026-06-01 12:10 UTC")


def test_running_and_waiting_in_line(world):
    world.define(slow=plain, a=plain)
    world.outcome = lambda _: Status.RUNNING
    runner = world.runner()
    runner.tick()
    world.clock.advance(30)
    check(world, "12:00", "waiting", "waiting in line on web-1")
    assert "running on web-1 for 30s" in why(world.operator, world.view, world.task("slow")).explanation
    runner.close()
    assert "next tick will mark it lost" in why(world.operator, world.view, world.task("slow")).explanation


def test_failure_says_what_comes_next(world):
    world.define(a=lambda task: task.hourly().replay_on_catchup(max_attempts=2))
    world.outcome = lambda _: Status.FAILED
    world.tick()
    check(world, "12:00", "failed", "exit code 1", "attempt 1 of 2", "tried again in 5m")
    world.tick("12:05")
    check(world, "12:00", "failed", "attempt 2 of 2", f"schedtui retry {world.rows()[0].id}")
    settling.resolve(world.operator, world.rows()[0].id, "by hand")
    check(world, "12:00", "resolved", "resolved by ops: by hand")


def test_filtered(world):
    world.define(a=replayable)
    world.filters = lambda _: Cause.FILTER
    world.tick()
    check(world, "12:00", "skipped", "its when() filter was false")


@pytest.mark.parametrize(
    ("chain", "status", "then"), [(plain, "skipped", ""), (replayable, "missed", "when this ends")]
)
def test_paused(world, chain, status, then):
    world.define(a=chain)
    world.tick()
    pausing.pause(world.operator, world.task("a"), "disk swap")
    check(world, "12:10", "upcoming", "due in 10m", "will not start: task paused by ops")
    world.tick_each_minute("12:01", "12:20")
    check(world, "12:20", status, "paused by ops: disk swap", then)


def test_locked_names_the_run_that_holds_the_lock(world):
    world.define(a=lambda task: task.every_minute().without_overlapping())
    world.outcome = lambda _: Status.RUNNING
    world.runner().tick()
    world.tick("12:01")
    check(world, "12:01", "skipped", f"locked by run {world.rows()[0].id}")


def test_outage_before_and_after_a_tick_notices_it(world):
    world.define(a=lambda task: task.every_ten_minutes().replay_on_catchup(max_occurrences=1))
    world.tick()
    world.clock.set(at("12:40:30"))
    check(world, "12:20", "missed", "no server that defines it has ticked since", "replay it")
    check(world, "12:40", "due", "No server that can run it is ticking")
    world.tick()
    check(world, "12:10", "succeeded", "was replayed", "outage of 40m 30s from 2026-06-01 12:00 UTC")
    check(world, "12:30", "missed", "outage of 40m 30s", "It is owed")


def test_plain_slot_in_an_outage_is_gone(world):
    world.define(a=plain)
    world.tick()
    world.tick("12:45")
    check(world, "12:30", "missed", "outage", "has no replay_on_catchup()")


def test_passed_over_by_its_own_rule(world):
    world.define(a=lambda task: task.every_ten_minutes().replay_on_catchup(latest_only=True))
    world.tick()
    world.tick("12:45")
    check(world, "12:20", "missed", "latest_only")


def test_not_a_slot_says_which_rule_and_how_the_one_before_went(world):
    world.define(a=lambda task: task.every_ten_minutes().unless_between("12:05", "12:15"))
    world.tick()
    check(world, "11:55", "not_a_slot", "The slot after is 2026-06-01 12:00 UTC (succeeded)")
    check(world, "12:03", "not_a_slot", "*/10 * * * *", "The slot before is 2026-06-01 12:00 UTC (succeeded)")
    check(world, "12:10", "not_a_slot", "unless_between rules it out")


def test_before_the_task_existed_and_after_it_left(world):
    world.define(a=plain, b=plain)
    world.tick()
    check(world, "11:50", "before_task", "did not exist")
    world.define(b=plain)
    world.tick_each_minute("12:01", "12:30")
    check(world, "12:20", "retired", "no server defines it")
    check(world, None, "succeeded", "12:00")


def test_slot_of_an_earlier_timing_is_still_found(world):
    world.define(a=plain)
    world.tick()
    world.tick("12:25")
    world.define(a=lambda task: task.hourly_at(15))
    world.tick_each_minute("12:26", "12:40")
    check(world, "12:00", "succeeded")
    check(world, "12:20", "missed")
    check(world, "12:15", "before_task", "did not have this timing")


def test_pruned(world):
    world.define(a=plain)
    world.tick_each_minute("12:00", "12:10")
    sum(prune(world.store, at("2026-06-09T00:00"), 1, 100, spare=0))
    check(world, "12:00", "pruned", "has been pruned")
    check(world, "12:10", "succeeded")


def test_task_of_another_environment(world):
    world.define(a=lambda task: task.hourly().environments("staging"))
    world.tick()
    check(world, "12:00", "not_a_slot", "only in staging")
    check(world, None, "not_a_slot", "only in staging")


def test_sub_minute_slot_means_the_latest_at_that_second(world):
    world.define(a=lambda task: task.every_thirty_seconds())
    world.tick()
    world.tick("12:01")
    check(world, "12:00:29", "succeeded", "12:00 UTC")
    check(world, "12:00:45", "missed", "12:00:30 UTC")
