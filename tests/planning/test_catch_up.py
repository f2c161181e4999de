from datetime import timedelta

from schedtui_engine.model.alert import Alert
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import pausing, requests, settling
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.why import why
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.state.scans import outages
from schedtui_engine.store.contract import All
from tests.support.world import at, short


def replayable(**policy):
    return lambda task: task.hourly().replay_on_catchup(**policy)


def listed(plan):
    return [f"{row.task} {short(row.slot)}" for row in plan.catch_up.replays]


def failing(*slots):
    return lambda row: Status.FAILED if short(row.slot) in slots else Status.SUCCEEDED


def test_replays_run_oldest_first_with_ties_in_definition_order(world):
    world.define(
        z=replayable(),
        a=lambda t: t.every_thirty_minutes().run_in_background().replay_on_catchup(),
        plain=lambda t: t.hourly(),
    )
    world.tick("12:00")
    expected = ["a 12:30", "z 13:00", "a 13:00", "a 13:30", "z 14:00", "a 14:00"]
    assert listed(world.dry_run("14:10")) == expected
    assert world.tick("14:10") == expected
    assert world.tick("14:11") == []
    assert world.story("plain") == ["12:00 succeeded", "13:00..14:00 missed"]
    assert {row.trigger for row in world.rows("z")[1:]} == {"catchup"}


def test_dry_run_changes_nothing(world):
    world.define(a=replayable())
    world.tick("12:00")
    before = world.view
    assert len(world.dry_run("18:30").catch_up.replays) == 6
    assert world.story() == ["12:00 succeeded"]
    assert (world.view.servers, world.view.outages, world.view.live_leases) == (before.servers, [], {})


def test_last_day_of_the_month_is_each_months_own(world):
    world.define(a=lambda t: t.last_day_of_month().replay_on_catchup())
    world.tick("2028-01-15T00:00")
    assert world.tick("2028-05-02T00:00") == [f"a 2028-{day}T00:00" for day in ("01-31", "02-29", "03-31", "04-30")]


def test_pass_is_capped_and_later_slots_start_on_time(world):
    world.define(a=replayable(max_occurrences=2), other=lambda t: t.hourly())
    world.tick("06:00")
    assert world.tick("12:00") == ["other 12:00", "a 07:00", "a 08:00", "a 12:00"]
    assert [[row.task for row in line] for line in world.plan.lines] == [["other"], ["a", "a", "a"]]
    assert world.plan.catch_up.remaining == 3
    assert "09:00..11:00 missed owed" in world.story("a")
    assert world.tick("12:01") == ["a 09:00", "a 10:00"]
    assert world.tick("12:02") == ["a 11:00"]
    assert world.story("a") == [f"{hour:02}:00 succeeded" for hour in range(6, 13)]


def test_failure_is_retried_after_a_wait_then_given_up_with_an_alert(world):
    world.define(a=replayable())
    world.outcome = failing("12:00")
    assert world.tick("12:00") == ["a 12:00"]
    assert world.tick("12:04:59") == []
    assert world.tick("12:05") == ["a 12:00"]
    assert world.tick("12:10") == ["a 12:00"]
    assert world.tick("12:15") == []
    (row,) = world.rows()
    assert (row.status, row.owed, row.given_up, len(row.attempts)) == ("failed", False, True, 3)
    assert row.reason_text == ""
    assert [alert.headline.rpartition(", ")[2] for alert in world.alerts] == [
        "attempt 1 of 3",
        "given up after 3 attempts",
    ]
    world.tick_each_minute("12:59", "13:00")
    assert "given up" in str(problems(world.operator, world.view)[0])
    settling.resolve(world.operator, row.id)
    assert not any(problem.urgent for problem in problems(world.operator, world.view))


def test_failing_slot_holds_up_no_later_one(world):
    world.define(a=replayable())
    world.tick("09:00")
    world.outcome = failing("10:00")
    assert world.tick("12:00") == ["a 10:00", "a 11:00", "a 12:00"]


def test_catch_up_does_not_wait_between_attempts(world):
    world.define(a=replayable(max_attempts=2))
    world.outcome = failing("12:00")
    world.tick("12:00")
    assert world.catch_up("12:00:10") == ["a 12:00"]
    assert world.catch_up("12:00:20") == []


def test_plain_failure_is_not_retried(world):
    world.define(a=lambda t: t.hourly())
    world.outcome = failing("12:00")
    world.tick("12:00")
    assert world.catch_up("12:30") == []
    assert world.story() == ["12:00 failed"]


def test_catch_up_leaves_young_slots_to_the_tick_unless_forced(world):
    world.define(a=replayable(), plain=lambda t: t.hourly())
    world.tick("10:30")
    assert world.catch_up("12:00:30") == ["a 11:00"]
    assert listed(world.dry_run(force=True)) == world.catch_up(force=True) == ["a 12:00"]
    assert world.tick("12:01") == ["plain 12:00"]


def test_catch_up_records_the_outage_and_the_next_tick_ends_it(world):
    world.define(a=replayable())
    world.tick("10:30")
    world.catch_up("12:30")
    world.tick("12:45")
    assert [(short(each.start), short(each.end)) for each in outages(world.store)] == [("10:30", "12:45")]
    assert len(world.alerts) == 1


def test_only_leaves_other_tasks_untouched(world):
    world.define(billing=replayable(), backup=replayable())
    world.tick("10:30")
    assert world.catch_up("12:30", only="BILL") == ["billing 11:00", "billing 12:00"]
    assert world.rows("backup") == []
    assert world.tick() == ["backup 11:00", "backup 12:00"]


def test_without_auto_catch_up_slots_stay_owed_until_asked_for(world):
    world.settings = {"auto_catch_up": False}
    world.define(a=replayable())
    world.tick("10:30")
    assert world.tick("13:00") == ["a 13:00"]
    assert world.view.owed() == 2
    assert world.catch_up() == ["a 11:00", "a 12:00"]


def test_paused_task_is_held(world):
    world.define(a=replayable(), b=replayable())
    world.tick("10:30")
    pausing.pause(world.operator, world.task("a"), "vendor is down")
    plan = world.dry_run("12:30")
    assert [(held.row.task, held.row.count, held.reason.words()) for held in plan.not_started] == [
        ("a", 2, "task paused by ops: vendor is down")
    ]
    assert world.tick() == listed(plan) == ["b 11:00", "b 12:00"]


def test_pause_during_a_pass_stops_it_and_loses_nothing(world):
    world.define(a=replayable())
    world.tick("10:30")
    world.clock.set(at("12:30"))
    runner = world.runner()
    (line,) = runner.claim().lines
    pausing.pause(world.operator, None)
    runner.claim()
    runner.play(line)
    assert world.story() == ["11:00 deferred owed", "12:00 deferred owed"]
    pausing.resume(world.operator, None)
    assert world.tick("12:31") == ["a 11:00", "a 12:00"]


def test_latest_only_replays_the_newest_and_says_why_not_the_rest(world):
    world.define(a=replayable(latest_only=True))
    world.tick("08:30")
    assert world.tick("12:30") == ["a 12:00"]
    assert world.story() == ["09:00..11:00 missed", "12:00 succeeded"]
    assert "latest_only" in world.rows()[0].reason_text


def test_within_replays_only_what_is_young_enough(world):
    world.define(a=replayable(within=timedelta(minutes=90)))
    world.tick("08:30")
    assert world.tick("12:30") == ["a 11:00", "a 12:00"]
    assert world.story()[0] == "09:00..10:00 missed"
    assert "within=1h 30m" in world.rows()[0].reason_text


def test_in_order_starts_no_slot_while_an_earlier_one_is_owed(world):
    world.define(a=replayable(in_order=True, max_occurrences=3))
    world.tick("07:30")
    world.outcome = failing("09:00")
    assert world.tick("12:00") == ["a 08:00", "a 09:00"]
    assert world.tick("12:01") == []
    assert listed(world.dry_run()) == ["a 09:00", "a 10:00", "a 11:00"]
    world.outcome = failing()
    assert world.tick("12:05") == ["a 09:00", "a 10:00", "a 11:00"]
    assert world.tick("12:06") == ["a 12:00"]
    assert [len(row.attempts) for row in world.rows()] == [1, 2, 1, 1, 1]


def test_in_order_waits_until_an_operator_settles_a_slot_that_was_given_up(world):
    world.define(a=replayable(in_order=True, max_attempts=1))
    world.tick("09:30")
    world.outcome = failing("10:00")
    assert world.tick("12:00") + world.tick("13:00") == ["a 10:00"]
    assert [held.reason.cause for held in world.dry_run().not_started] == [Cause.ORDER] * 3
    assert "until the slot of 2026-06-01 10:00" in why(world.operator, world.view, world.task("a")).explanation
    settling.resolve(world.operator, world.rows()[0].id)
    assert world.tick("13:01") == ["a 11:00", "a 12:00", "a 13:00"]


def test_task_is_in_one_pass_at_a_time_across_servers(world):
    world.define(a=replayable(max_occurrences=2))
    world.tick("07:30")
    world.clock.set(at("12:30"))
    first = world.runner()
    (line,) = first.claim().lines
    assert world.tick("12:30:01", host="web-2") == []
    first.play(line)
    assert world.tick("12:31", host="web-2") == ["a 10:00", "a 11:00"]


def test_filter_settles_a_replay_and_wait_until_keeps_it_owed(world):
    world.define(filtered=replayable(), waits=lambda t: t.hourly())
    world.tick("10:30")
    world.filters = lambda row: Cause.FILTER if row.task == "filtered" else Cause.NOT_READY
    assert world.tick("12:00") == []
    assert world.story("filtered") == ["11:00 skipped", "12:00 skipped"]
    assert world.story("waits") == ["11:00 missed", "12:00 deferred owed"]
    world.filters = lambda row: None
    assert world.tick("12:01") == ["waits 12:00"]
    assert len(world.rows("waits")[-1].attempts) == 1


def test_replays_that_meet_a_lock_are_held_and_cost_no_attempt(world):
    world.settings = {"lease_seconds": 86400}
    world.define(a=lambda t: replayable()(t).without_overlapping())
    world.outcome = lambda row: Status.RUNNING
    world.runner().tick()
    plan = world.dry_run("15:30")
    assert listed(plan) == []
    assert "locked by run" in plan.not_started[0].reason.words()
    assert world.tick() == []
    assert world.story() == ["12:00 running", "13:00 deferred owed", "14:00..15:00 missed owed"]


def test_outage_and_lost_run_that_an_operators_replay_finds_are_announced_by_the_runner(world):
    world.define(a=replayable())
    world.outcome = lambda row: Status.RUNNING
    dead = world.runner()
    dead.tick()
    dead.close()
    world.outcome = failing()
    world.clock.set(at("13:30"))
    requests.replay(world.operator)
    assert world.tick(purpose=Purpose.REQUEST) == ["a 12:00", "a 13:00"]
    assert [type(notice).__name__ for notice in world.plan.notices] == ["OutageFound", "Lost"]
    world.tick("13:31")
    assert {"no server ticked", "a was lost for 2"} <= {alert.headline[:16] for alert in world.store.find(All(Alert))}


def test_in_order_task_that_runs_every_second_catches_up(local_world):
    local_world.define(a=lambda t: t.every_second().replay_on_catchup(in_order=True))
    local_world.tick("12:00")
    local_world.tick_each_minute("12:05", "12:10")
    assert local_world.view.owed() == 0
    assert local_world.started == [f"a {short(at('12:00') + second)}" for second in range(601)]


def test_slots_that_never_become_ready_starve_no_later_one(local_world):
    world, asked = local_world, []
    world.define(a=replayable(max_occurrences=5))
    world.filters = lambda row: asked.append(row.slot) or (None if row.slot == ready else Cause.NOT_READY)
    ready = None
    for hour in range(30):
        world.clock.set(at("00:00") + hour * 3600)
        world.tick(outage_after_minutes=120)
    assert [alert.headline[:15] for alert in world.alerts][:1] == ["a has waited 1d"]
    assert "has not started after 1d 5h" in str(problems(world.operator, world.view)[0])
    ready, asked[:] = at("20:00"), []
    assert world.tick_each_minute("2026-06-02T05:01", "2026-06-02T05:06") == ["a 20:00"]
    assert len(asked) == len(set(asked)) == 30
    ready = at("23:00")
    assert world.catch_up() == ["a 23:00"]


def test_dry_run_lists_the_late_slots_that_a_tick_would_replay(world):
    world.define(a=lambda t: t.every_five_seconds().replay_on_catchup())
    world.tick("12:00")
    assert listed(world.dry_run("12:00:17")) == ["a 12:00:05", "a 12:00:10"]
    assert world.tick() == ["a 12:00:05", "a 12:00:10", "a 12:00:15"]
    assert [row.slot for row in world.plan.catch_up.replays] == [at("12:00:05"), at("12:00:10")]
