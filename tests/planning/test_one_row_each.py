"""A slot has one row, whoever else passes it: another timing, a backfill, or a clock that was set back."""

import pytest

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import pausing, restoring, settling
from schedtui_engine.operations.actions.backfill import backfill
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.why import why
from schedtui_engine.state.pruning import prune
from tests.support.world import at, schedule_of, short


@pytest.fixture
def world(local_world):
    return local_world


def timed(expression):
    return schedule_of(a=lambda t: t.cron(expression).replay_on_catchup())


OLD, NEW = timed("0 * * * *"), timed("0,30 * * * *")


def slots(world):
    return sorted(short(slot) for row in world.rows() for slot in row.slots())


def before_next_row_is_written(world, meanwhile):
    write = world.store._write

    def overtaken(changes):
        if any(each.kind is Row for each in changes):
            world.store._write = write
            meanwhile()
        write(changes)

    world.store._write = overtaken


def tick_both(world, time, **settings):
    return world.tick(time, OLD, host="old", **settings) + world.tick(time, NEW, host="new", **settings)


def test_stretch_that_was_resolved_is_not_replayed_by_another_timing(world):
    tick_both(world, "09:45")
    world.tick("12:10", NEW, host="new", auto_catch_up=False)
    settling.resolve(world.operator, world.rows()[0].id)
    assert world.tick("12:11", OLD, host="old") == []
    assert world.story() == ["10:00..12:00 resolved"]


def test_two_timings_owe_a_shared_slot_once(world):
    tick_both(world, "09:45")
    tick_both(world, "11:40", auto_catch_up=False)
    assert slots(world) == ["10:00", "10:30", "11:00", "11:30"]
    assert world.view.owed() == 4


def test_slot_discarded_under_one_timing_does_not_run_under_the_other(world):
    tick_both(world, "11:59")
    pausing.pause(world.operator, None)
    world.tick("12:00", OLD, host="old")
    pausing.resume(world.operator, None, discard=True)
    assert world.tick("12:00:30", NEW, host="new") == []
    assert world.story() == ["12:00 cancelled"]


def test_timings_that_race_owe_a_shared_slot_once(world):
    tick_both(world, "09:58")
    before_next_row_is_written(world, lambda: world.tick(None, OLD, host="old", auto_catch_up=False))
    world.tick("10:05", NEW, host="new", auto_catch_up=False)
    assert slots(world) == ["10:00"]


@pytest.mark.parametrize("backfill_wins", [True, False])
def test_backfill_that_races_a_tick_shares_no_slot_with_its_stretch(world, backfill_wins):
    world.define(a=lambda t: t.hourly())
    world.tick("09:45")
    world.clock.set(at("12:30"))
    actions = [world.tick, lambda: backfill(world.operator, world.view, world.task("a"), at("11:00"), at("11:00"))]
    before_next_row_is_written(world, actions.pop(backfill_wins))
    actions[0]()
    assert slots(world) == ["10:00", "11:00", "12:00"]


def test_slots_resolved_before_a_correction_do_not_run_after_it(world):
    world.tick("09:45", OLD)
    world.tick("20:30", OLD, auto_catch_up=False)
    settling.resolve(world.operator, world.rows()[0].id)
    assert world.tick("10:00", OLD) + world.tick("13:30", OLD) == []
    assert world.story() == ["10:00..20:00 resolved"]


def test_clock_that_falls_years_back_and_returns_replays_no_history(world):
    world.settings = {"keep_runs": 1}
    world.schedule = timed("0 0 * * *")
    for day in range(1, 6):
        world.tick(f"2026-06-0{day}T00:00")
    assert world.task("a").pruned_through == at("2026-06-04T00:00")
    assert world.tick("2000-01-01T00:10") == []
    assert world.tick("2026-06-06T00:10") == ["a 2026-06-06T00:00"]
    assert (world.story(), world.view.owed()) == (["2026-06-06T00:00 succeeded"], 0)


def test_outage_after_a_correction_is_owed_like_any_other(world):
    world.tick("09:45", OLD)
    world.tick("2026-06-03T09:45", OLD, auto_catch_up=False)
    world.tick("09:50", OLD)
    assert len(world.tick("2026-06-03T10:45", OLD)) == 49


def test_runner_gets_past_a_row_that_a_correction_deleted(world):
    world.filters = lambda row: Cause.FILTER
    world.tick("09:40", OLD)
    world.clock.set(at("20:00"))
    runner = world.runner(OLD)
    (line,) = runner.claim().lines
    world.tick("09:45", OLD)
    runner.play(line)
    assert world.rows() == []


def test_start_whose_reply_was_lost_still_runs_although_the_row_was_touched(world):
    world.outcome = lambda row: Status.FAILED
    runner = world.runner(OLD)
    (line,) = runner.claim().lines
    commit = world.store.commit

    def unanswered(changes):
        world.store.commit = commit
        commit(changes)
        changes.in_doubt = True
        settling.cancel(world.operator, line[0].id)
        commit(changes)

    world.store.commit = unanswered
    runner.play(line)
    assert world.story() == ["12:00 cancelled"]


def test_why_tells_of_the_slot_that_was_asked_about_under_an_earlier_timing(world):
    world.tick("12:00:00", schedule_of(a=lambda t: t.every_thirty_seconds()))
    world.outcome = lambda row: Status.FAILED
    world.tick("12:00:30", schedule_of(a=lambda t: t.every_thirty_seconds()))
    world.tick_each_minute("12:01", "12:03", schedule_of(a=lambda t: t.hourly()))
    answer = why(world.operator, world.view, world.task("a"), at("12:00:30"))
    assert (answer.slot, answer.status) == (at("12:00:30"), "failed")


def test_host_that_returns_with_the_old_timing_owes_nothing_for_the_time_under_the_new(world):
    world.tick("08:00", timed("0 * * * *"), host="web-2")
    for time in ("08:01", "09:30", "10:30", "11:30"):
        world.tick(time, timed("30 * * * *"))
    assert world.tick("11:31", timed("0 * * * *"), host="web-2") == []
    assert world.tick("12:00", timed("0 * * * *"), host="web-2") == ["a 12:00"]


def test_retiming_does_not_replay_an_outage_that_a_catch_up_has_made_good(world):
    world.tick("08:10", OLD)
    assert world.catch_up("10:10", schedule=OLD) == ["a 09:00", "a 10:00"]
    assert world.tick("10:40", timed("30 * * * *")) == []


def test_new_timing_replays_no_history_when_the_last_tick_was_on_a_clock_that_fell_back(world):
    world.tick("12:00", OLD)
    world.tick("02:10", OLD)
    assert world.tick("13:10", timed("30 * * * *")) == ["a 13:00"]


def test_pruning_after_a_long_outage_spares_the_rows_that_the_other_timing_has_yet_to_pass(world):
    world.tick("08:10", OLD, host="web-2")
    world.tick("2026-06-03T08:10", timed("0,30 * * * *"), max_occurrences=500)
    sum(prune(world.store, world.clock.now(), 90, 1))
    assert world.tick("2026-06-03T08:11", OLD, host="web-2") == []


def test_pruned_slots_stay_done_after_a_retiming_on_a_clock_that_was_ahead(world):
    settings = {"keep_runs": 1, "max_occurrences": 500}
    world.tick("08:00", OLD, **settings)
    world.tick("2026-06-02T20:00", OLD, **settings)
    sum(prune(world.store, world.clock.now(), 90, 1))
    world.tick("2026-06-03T07:59", OLD, auto_catch_up=False)
    world.tick("2026-06-03T08:00", timed("0,30 * * * *"), auto_catch_up=False)
    world.tick("08:10", timed("0,30 * * * *"), **settings)
    world.tick("2026-06-02T21:10", timed("0,30 * * * *"), **settings)
    assert len(world.started) == len(set(world.started))


def test_timing_and_task_that_arrive_on_a_clock_that_fell_back_owe_nothing_for_time_already_ticked(world):
    world.tick("12:00", OLD)
    later = schedule_of(
        a=lambda t: t.cron("*/20 * * * *").replay_on_catchup(), b=lambda t: t.hourly_at(5).replay_on_catchup()
    )
    assert world.tick("02:10", later) == []
    assert world.tick("12:25", later) == ["b 12:05", "a 12:20"]


def test_operator_can_rewind_a_first_tick_on_a_clock_that_was_ahead(world):
    assert world.tick("2030-01-01T00:00", OLD) == ["a 2030-01-01T00:00"]
    assert world.tick("12:00", OLD) == []
    assert "schedtui rewind" in str(problems(world.operator, world.view)[0])
    assert restoring.rewind(world.operator) == at("2030-01-01T00:00")
    assert world.tick("12:00:30", OLD) + world.tick("13:00", OLD) == ["a 12:00", "a 13:00"]
    with pytest.raises(Refused, match="nothing to rewind"):
        restoring.rewind(world.operator)


def test_pruning_spares_what_ran_on_a_clock_that_was_ahead_until_its_time_has_passed(world):
    for time in ("09:30", "12:30", "09:31"):
        world.tick(time, OLD)
    sum(prune(world.store, at("09:31"), 90, 1, spare=0))
    assert world.tick("12:30", OLD) == []
