"""What a claim and a lease protect, and what the rules that pass slots over must leave alone."""

from datetime import timedelta

import pytest

from schedtui_engine.base.errors import StoreUnavailable
from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.ledger import OnceKey, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions import pausing, settling
from schedtui_engine.operations.actions.backfill import backfill
from schedtui_engine.state import process_table
from schedtui_engine.state.pruning import prune
from tests.planning.test_servers import Stalled, billing
from tests.support.world import at


@pytest.fixture
def world(local_world):
    local_world.store.shared = True  # So that leases lapse.
    return local_world


def lease_of(world, runner):
    return world.store.get(Lease, runner.lease_holder.id)


def test_run_that_was_told_to_stop_is_no_success_whatever_it_returns(world):
    world.define(a=billing)
    stalled = Stalled(world)
    world.store.update(lambda changes: changes.put(stalled.running, told_to_stop=True))
    stalled.finish(Status.SUCCEEDED)
    assert world.story() == ["12:00 interrupted owed"]


def test_late_success_does_not_stand_for_a_newer_attempt_that_failed(world):
    world.define(a=billing)
    stalled = Stalled(world)
    world.outcome = lambda row: Status.FAILED
    world.tick_each_minute("12:01", "12:03", host="web-2")
    stalled.finish(Status.SUCCEEDED)
    assert [attempt.status for attempt in world.rows()[0].attempts] == ["lost", "failed"]


def test_late_result_leaves_a_resolved_slot_resolved(world):
    world.define(a=lambda t: t.hourly())
    stalled = Stalled(world)
    world.tick_each_minute("12:01", "12:03", host="web-2")
    settling.resolve(world.operator, stalled.running.id)
    stalled.finish(Status.SUCCEEDED)
    assert world.story() == ["12:00 resolved"]


def test_row_that_another_has_claimed_since_is_not_started(world):
    world.define(a=billing)
    first = world.runner()
    (line,) = first.claim().lines
    world.tick_each_minute("12:01", "12:02", host="web-2")
    world.clock.set(at("12:03"))
    assert world.runner(host="web-2").claim().lines
    first.play(line)
    assert world.started == []


def test_runner_whose_process_has_ended_loses_its_run_and_lock_at_once(world, monkeypatch):
    world.define(a=billing)
    Stalled(world)
    monkeypatch.setattr(process_table, "still_runs", lambda *_: False)
    assert world.tick("12:01") == ["a 12:00"]


def test_start_renews_a_lease_that_has_aged_in_line(world):
    world.define(a=billing)
    runner = world.runner()
    (line,) = runner.claim().lines
    world.clock.advance(170)
    runner.play(line)
    assert lease_of(world, runner).expires_at == world.clock.now() + 180


def test_runner_that_reported_after_one_reprieve_gets_another(world):
    world.define(a=billing)
    stalled = Stalled(world)
    world.tick("12:20", host="web-2")
    stalled.runner.lease_holder.ensure()
    assert world.tick("12:40", host="web-2") == []


def test_commit_that_is_sent_again_after_a_lost_reply_applies_once(world, monkeypatch):
    write, changes = world.store._write, Changes()
    period = changes.put(OnceKey(id="p", task="a"))

    def unanswered(changes):
        write(changes)
        raise StoreUnavailable("no reply")

    with monkeypatch.context() as patch, pytest.raises(StoreUnavailable):
        patch.setattr(world.store, "_write", unanswered)
        world.store.commit(changes)
    world.store.commit(changes)
    assert world.store.get(OnceKey, "p") == period


def test_within_spares_a_slot_that_a_runner_left_waiting(world):
    world.define(a=lambda t: t.daily_at("12:00").replay_on_catchup(within=timedelta(minutes=10)))
    runner = world.runner()
    runner.claim()
    runner.close()
    world.catch_up("13:00")
    assert world.tick() == ["a 12:00"]


def test_within_spares_a_backfill_that_had_to_wait(world):
    world.define(a=lambda t: t.hourly().replay_on_catchup(within=timedelta(minutes=10)))
    world.tick("12:30")
    backfill(world.operator, world.view, world.task("a"), at("09:00"), at("09:00"))
    world.filters = lambda row: Cause.NOT_READY
    world.tick("12:31")
    world.filters = lambda row: None
    assert world.tick("12:32") == ["a 09:00"]


def test_owed_slot_waits_for_its_time_after_a_small_step_back(world):
    world.define(a=billing)
    world.tick("11:58")
    world.tick("12:03", auto_catch_up=False)
    assert (world.tick("11:59"), world.tick("12:00")) == ([], ["a 12:00"])


def test_stretch_of_a_pause_does_not_grow_over_a_slot_that_ran(world):
    world.define(a=lambda t: t.every_minute())
    for paused, between in (("12:00", "12:01"), ("12:02", "12:03")):
        pausing.pause(world.operator, None)
        world.tick(paused)
        pausing.resume(world.operator, None)
        world.tick(between)
    assert world.story() == ["12:00 skipped", "12:01 succeeded", "12:02 skipped", "12:03 succeeded"]


def test_late_failure_does_not_bring_back_a_slot_that_was_done_and_pruned(world):
    world.define(a=billing)
    stalled = Stalled(world)
    for time in ("12:01", "12:02", "12:03", "13:00"):
        world.tick(time, host="web-2")
    assert sum(prune(world.store, at("13:00"), 90, keep_runs=1)) == 1
    stalled.finish(Status.FAILED)
    assert world.story() == ["13:00 succeeded"]
