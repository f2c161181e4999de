import tracemalloc

import pytest

from schedtui import Schedule
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.state.scans import outages
from tests.support.world import at, short


def test_new_task_starts_at_the_minute_of_its_first_tick(world):
    world.define(a=lambda t: t.every_minute().replay_on_catchup())
    assert world.tick("12:00:40") == ["a 12:00"]
    assert world.story() == ["12:00 succeeded"]


def test_two_ticks_in_a_minute_run_a_slot_once_and_never_early(world):
    world.define(a=lambda t: t.hourly())
    assert world.tick("11:59:59.99") == []
    assert world.tick("12:00:00") == ["a 12:00"]
    assert world.tick("12:00:30") == []


def test_slot_during_a_short_restart_is_late_not_missed(world):
    world.define(a=lambda t: t.hourly())
    world.tick("11:59:58")
    assert world.tick("12:01:30") == ["a 12:00"]
    assert world.rows()[0].trigger == "scheduled"


def test_slot_exactly_min_gap_old_is_missed(world):
    world.define(a=lambda t: t.every_minute())
    world.tick("12:00")
    assert world.tick("12:05") == ["a 12:04", "a 12:05"]
    assert world.story() == ["12:00 succeeded", "12:01..12:03 missed", "12:04 succeeded", "12:05 succeeded"]


def test_foreground_tasks_form_one_line_and_the_others_their_own(world):
    world.define(
        z=lambda t: t.every_minute(),
        bg=lambda t: t.every_minute().run_in_background(),
        a=lambda t: t.every_minute(),
        fast=lambda t: t.every_ten_seconds(),
    )
    world.tick("12:00")
    assert [[row.task for row in line] for line in world.plan.lines] == [["z", "a"], ["bg"], ["fast"]]


def test_sub_minute_task_runs_only_its_newest_late_slot(world):
    world.define(a=lambda t: t.every_ten_seconds())
    assert world.tick("12:00:25") == ["a 12:00:20"]
    assert world.plan.next_due == at("12:00:30")
    assert world.tick("12:00:55", purpose=Purpose.STEP) == ["a 12:00:50"]
    assert world.story() == ["12:00:20 succeeded", "12:00:30..12:00:40 missed", "12:00:50 succeeded"]


def test_jittered_slot_starts_at_its_own_moment_and_ages_from_it(local_world):
    world = local_world
    world.define(a=lambda t: t.hourly().jitter(seconds=1800))
    world.tick("11:59")
    start = world.task("a").start_of(int(at("12:00")))
    assert at("12:05") < start <= at("12:30")
    world.clock.set(start - 1)
    assert world.tick() == []
    world.clock.set(start + 119)
    assert world.tick() == ["a 12:00"]


def test_jittered_slot_does_not_start_early_behind_one_that_was_missed(local_world):
    world = local_world
    world.define(a=lambda t: t.hourly().jitter(seconds=1800))
    world.tick("10:59")
    world.clock.set(world.task("a").start_of(int(at("12:00"))) - 1)
    assert (world.tick(), world.story()) == ([], ["11:00 missed"])


def test_jitter_longer_than_the_period_loses_and_reorders_nothing(local_world):
    local_world.define(a=lambda t: t.every_minute().jitter(seconds=600))
    started = local_world.tick_each_minute("12:00", "13:00")
    assert len(started) >= 50
    assert started == [f"a {short(at('12:00') + 60 * minute)}" for minute in range(len(started))]


@pytest.mark.parametrize(
    ("expression", "zone", "first", "last", "expected"),
    [
        ("30 2 * * *", "America/New_York", "2026-03-08T06:00", "2026-03-08T08:30", ["2026-03-08T07:00"]),
        ("0 2 * * *", "Europe/Berlin", "2026-10-24T23:30", "2026-10-25T02:30", ["2026-10-25T00:00"]),
        ("15 2 * * *", "Australia/Lord_Howe", "2026-10-03T15:00", "2026-10-03T16:30", ["2026-10-03T15:30"]),
        ("0 0 * * *", "America/Havana", "2026-11-01T03:30", "2026-11-01T05:30", ["2026-11-01T04:00"]),
    ],
)
def test_ticks_and_catch_up_agree_across_daylight_saving(local_world, expression, zone, first, last, expected):
    def chain(task):
        return task.cron(expression).timezone(zone).replay_on_catchup()

    local_world.define(ticked=chain)
    assert local_world.tick_each_minute(first, last) == [f"ticked {slot}" for slot in expected]
    assert local_world.task("ticked").timing.upcoming(at(first), 1) == [at(expected[0])]


def test_hourly_task_is_replayed_25_times_on_the_long_day(world):
    world.define(a=lambda t: t.hourly().timezone("America/Los_Angeles").replay_on_catchup())
    world.tick("2026-10-31T23:30-07:00")
    assert len(set(world.tick("2026-11-01T23:30-08:00"))) == 25


def test_gap_is_one_outage_however_many_servers_notice(world):
    world.define(a=lambda t: t.hourly())
    world.tick("12:00")
    world.tick("12:09", host="web-2")
    world.tick("12:18")
    assert outages(world.store) == []
    world.tick("14:30")
    world.tick("14:30:01", host="web-2")
    assert [(short(each.start), short(each.end), each.minutes) for each in outages(world.store)] == [
        ("12:18", "14:30", 132)
    ]
    assert [alert.headline for alert in world.alerts] == ["no server ticked schedule.py for 2h 12m"]
    assert "2 slots were missed, and 0 of them are owed" in world.alerts[0].detail


def test_heartbeat_prevents_an_outage_and_loses_no_slot(world):
    world.define(a=lambda t: t.every_five_minutes().replay_on_catchup())
    world.tick("12:00")
    assert world.tick("12:08", purpose=Purpose.HEARTBEAT) == []
    assert world.tick("12:14") == ["a 12:05", "a 12:10"]
    assert outages(world.store) == []


def test_clock_set_back_repeats_nothing_and_status_says_when_work_resumes(world):
    world.define(a=lambda t: t.every_minute())
    world.tick("12:00")
    world.tick("12:08")
    assert world.tick("12:02") == []
    assert "resumes at 2026-06-01T12:08:00Z" in str(problems(world.operator, world.view)[0])
    assert world.tick_each_minute("12:06", "12:09") == ["a 12:09"]


def test_work_resumes_at_once_after_a_clock_far_ahead_is_corrected(world):
    world.define(a=lambda t: t.every_minute(), b=lambda t: t.hourly().replay_on_catchup(max_occurrences=2))
    world.tick("12:00")
    assert sorted(world.tick("20:00")) == ["a 19:59", "a 20:00", "b 13:00", "b 14:00", "b 20:00"]
    assert world.tick("12:02") == ["a 12:02"]
    assert outages(world.store) == []
    assert world.story("a")[:3] == ["12:00 succeeded", "12:01 missed", "12:02 succeeded"]
    assert world.story("b") == ["12:00 succeeded", "13:00 succeeded", "14:00 succeeded", "20:00 succeeded"]

    assert [each for each in world.tick("15:30") if each.startswith("b")] == ["b 15:00"]
    assert world.tick("20:00:30")[0].startswith("b 16:00")
    assert len(world.started) == len(set(world.started))


def test_one_tick_on_a_wrong_clock_prunes_nothing(world):
    world.define(a=lambda t: t.every_minute())
    world.tick_each_minute("12:00", "12:02")
    world.tick("2036-06-01T12:00")
    assert world.plan.prune_as_of is None
    world.tick("12:03")
    assert world.story()[:4] == [f"12:0{minute} succeeded" for minute in range(4)]


def test_ten_years_of_downtime_is_one_row_in_flat_memory(local_world):
    local_world.define(a=lambda t: t.every_minute().timezone("Europe/Berlin").replay_on_catchup())
    local_world.tick("2026-01-01T00:00")
    tracemalloc.start()
    local_world.tick("2036-01-01T00:00")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    (stretch,) = (row for row in local_world.rows() if row.timing)
    assert stretch.count == local_world.plan.catch_up.remaining == 3652 * 1440 - 2 - 50
    assert peak < 10_000_000


def test_pause_skips_plain_slots_and_keeps_replayable_ones_in_one_row_each(world):
    world.define(
        plain=lambda t: t.every_minute(),
        replayable=lambda t: t.every_minute().replay_on_catchup(),
        always=lambda t: t.every_five_minutes().even_when_paused(),
    )
    world.tick("12:00")
    pausing.pause(world.operator, None, "migration")
    assert world.tick_each_minute("12:01", "12:12") == ["always 12:05", "always 12:10"]
    assert world.story("plain")[1:] == ["12:01..12:12 skipped"]
    assert world.story("replayable")[1:] == ["12:01..12:12 missed owed"]
    assert outages(world.store) == []
    assert pausing.resume(world.operator, None).slots == 12
    assert world.tick("12:13") == ["plain 12:13"] + [f"replayable 12:{minute:02}" for minute in range(1, 14)]


def test_pause_with_an_end_runs_out_and_listeners_hear_of_both(world):
    world.define(a=lambda t: t.every_minute())
    world.tick("12:00")
    pausing.pause(world.operator, world.task("a"), seconds=90)
    assert world.tick("12:01") == []
    assert [type(notice).__name__ for notice in world.plan.notices] == ["Paused", "Skipped"]
    assert world.tick("12:02") == ["a 12:02"]
    assert [type(notice).__name__ for notice in world.plan.notices] == ["Continued"]


def test_maintenance_mode_holds_all_but_those_that_say_otherwise(world):
    world.define(
        a=lambda t: t.every_minute().even_when_paused(), b=lambda t: t.every_minute().even_in_maintenance_mode()
    )
    pausing.down(world.operator)
    assert world.tick("12:00") == ["b 12:00"]
    pausing.up(world.operator)
    assert world.tick("12:01") == ["a 12:01", "b 12:01"]


def test_held_lock_skips_an_plain_slot_and_defers_a_replayable_one_at_no_cost(world):
    def locked(task):
        return task.every_minute().without_overlapping().run_in_background()

    world.define(plain=locked, replayable=lambda t: locked(t).replay_on_catchup(max_attempts=1))
    world.outcome = lambda row: Status.RUNNING
    holder = world.runner()
    holder.tick()
    world.outcome = lambda row: Status.SUCCEEDED
    assert world.tick_each_minute("12:01", "12:02") == []
    assert world.story("plain") == ["12:00 running", "12:01 skipped", "12:02 skipped"]
    assert world.story("replayable") == ["12:00 running", "12:01 deferred owed", "12:02 deferred owed"]
    assert world.alerts == []
    holder.lease_holder.renew()
    world.tick("12:03")
    assert sorted(alert.headline for alert in world.alerts) == [
        f"{name} could not start 3 times in a row, because an earlier run still holds its lock"
        for name in ("plain", "replayable")
    ]
    holder.close()
    assert world.tick("12:04") == ["plain 12:04"] + [f"replayable 12:0{minute}" for minute in (1, 2, 3, 4)]


def test_lock_ends_after_its_minutes_although_its_holder_lives(world):
    world.settings = {"lease_seconds": 3600}
    world.define(a=lambda t: t.every_minute().without_overlapping(minutes=2))
    world.outcome = lambda row: Status.RUNNING
    world.runner().tick()
    assert world.tick("12:01") == []
    assert world.tick("12:02") == ["a 12:02"]


def test_one_command_on_two_timings_shares_a_lock(world):
    schedule = world.schedule = Schedule()
    schedule.exec("sync").hourly().without_overlapping()
    schedule.exec("sync").hourly_at(1).without_overlapping()
    world.outcome = lambda row: Status.RUNNING
    world.runner().tick()
    assert world.tick("12:01") == []
    assert world.story() == ["12:00 running", "12:01 skipped"]


def test_store_refuses_a_runner_of_another_environment(world):
    world.define(a=lambda t: t.every_minute())
    world.tick("12:00")
    with pytest.raises(BadInput, match="'production', and the setting is 'staging'"):
        world.tick("12:01", environment="staging")
    assert world.story() == ["12:00 succeeded"]


def test_failures_of_one_task_are_folded_into_one_alert_an_hour(local_world):
    local_world.define(a=lambda t: t.every_ten_minutes())
    local_world.outcome = lambda row: Status.FAILED
    local_world.tick_each_minute("12:00", "13:05")
    assert [alert.folded for alert in local_world.alerts] == [0, 5]
    assert "7 times in a row" in str(problems(local_world.operator, local_world.view)[0])
    local_world.outcome = lambda row: Status.SUCCEEDED
    local_world.tick("13:10")
    assert problems(local_world.operator, local_world.view) == []


def test_hung_runs_of_one_task_cannot_pile_up_without_end(local_world):
    world = local_world
    world.define(hangs=lambda t: t.every_second(), other=lambda t: t.every_minute())
    world.outcome = lambda row: Status.RUNNING if row.task == "hangs" else Status.SUCCEEDED
    runner = world.runner()
    for _ in range(245):
        runner.tick()
        world.clock.advance(1)
    assert world.story("hangs")[199:] == ["12:03:19 running", "12:03:20..12:04:04 skipped"]
    assert world.story("other")[-1] == "12:04 succeeded"
    assert [alert.headline for alert in world.alerts] == ["hangs is held back: 200 runs of it are still running"]
    assert str(problems(world.operator, world.view)[0]) == "hangs: 200 runs are still running, so no more start"


def test_slots_that_a_stalled_runner_passes_over_say_why_it_cannot_start_them(local_world):
    local_world.define(rapid=lambda t: t.every_second())
    runner = local_world.runner()
    runner.deployment.stalled = "no function can start: jobs.py:4: ModuleNotFoundError"
    for _ in range(7):
        runner.claim()
        local_world.clock.advance(1)
    assert local_world.rows()[-1].reason_text == runner.deployment.stalled


def test_slots_that_come_faster_than_they_start_cannot_pile_up_without_end(local_world):
    world = local_world
    world.define(rapid=lambda t: t.every_second().replay_on_catchup())
    runner, lines = world.runner(), []
    for _ in range(30):
        lines += runner.claim().lines
        world.clock.advance(1)
    assert world.story("rapid")[4:] == ["12:00:04 waiting owed", "12:00:05..12:00:29 missed owed"]
    assert "faster than the server can start them" in world.alerts[0].headline
    for line in lines:
        runner.play(line)
    runner.tick()
    assert [row.status for row in world.rows()] == ["succeeded"] * 31


def test_password_in_a_reason_is_masked(local_world):
    assert (
        pausing.pause(local_world.operator, None, "redis://:hunter2@cache is down").reason
        == "redis://:***@cache is down"
    )


def test_outage_alert_counts_as_owed_only_what_will_be_replayed(local_world):
    local_world.define(
        often=lambda t: t.every_minute().replay_on_catchup(latest_only=True),
        seldom=lambda t: t.hourly().replay_on_catchup(),
    )
    local_world.tick("12:00")
    local_world.tick("13:30")
    assert local_world.alerts[0].detail.splitlines()[1:] == [
        "89 slots were missed, and 2 of them are owed.",
        "seldom: 1 missed, 1 owed",
        "often: 88 missed, 1 owed",
    ]
