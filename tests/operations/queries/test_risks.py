"""Deadlines that are at risk. `extract` takes 50 minutes, and `report` takes 20."""

import pytest

from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.queries.activity import lookahead
from schedtui_engine.operations.queries.health import Concern, problems
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance
from tests.support.world import at, short

MINUTES = {"extract": 50, "report": 20}


def with_history(world, days=3, **tasks):
    world.define(**tasks)
    world._perform = lambda row: Performance(status=world.outcome(row), seconds=MINUTES[row.task] * 60)
    for day in range(31 - days, 31):
        for time in ("01:00", "02:00"):
            world.tick(f"2026-05-{day + 1}T{time}")
    world.alerts.clear()


def pipeline(world, days=3):
    with_history(
        world,
        days,
        extract=lambda task: task.daily_at("01:00").replay_on_catchup(),
        report=lambda task: task.daily_at("02:00").needs("extract").done_by("02:30"),
    )


def outlooks(world, time, purpose=Purpose.HEARTBEAT):
    world.tick(time, purpose=purpose)
    found = lookahead(world.operator, world.view).until(at("12:00"))
    return [(each.verdict, each.expected_at and short(each.expected_at), each.words(short)) for each in found]


def warnings(world):
    return [(alert.headline, alert.detail) for alert in world.alerts if "at risk" in alert.headline]


def start_extract(world, time):
    world.outcome = lambda _: Status.RUNNING
    world.clock.set(at(time))
    world.runner(lease_seconds=86400).tick()


def test_deadline_that_usual_times_meet_is_on_time_and_then_done(world):
    pipeline(world)
    words = "it is due at 02:00 and usually takes 20m, so it would have 10m to spare"
    assert outlooks(world, "00:00") == [("on_time", "02:20", words)]
    world.tick("01:00")
    world.tick("02:00")
    assert (outlooks(world, "02:25")[0][:2], warnings(world)) == (("done", "02:20"), [])


def test_late_start_upstream_is_announced_once_before_the_slot_is_even_due(world):
    pipeline(world)
    start_extract(world, "01:35")
    world.tick_each_minute("01:36", "02:02")
    assert warnings(world) == [
        (
            "report is at risk of not being done by 2026-06-01T02:30:00Z",
            "It waits for extract, which started at 2026-06-01T01:35:00Z and usually takes 50m, "
            "so it would end 15m late.",
        )
    ]
    assert outlooks(world, "02:03")[0][:2] == ("at_risk", "02:45")
    (notice,) = [each for each in problems(world.operator, world.view, short) if each.concern is Concern.AT_RISK]
    assert notice.line.startswith("report: at risk of not being done by 02:30: it waits for extract")
    assert not notice.urgent


def test_run_that_overruns_puts_a_deadline_at_risk_only_when_no_time_is_left(world):
    pipeline(world)
    start_extract(world, "01:00")
    world.tick_each_minute("02:00", "02:10")
    assert warnings(world) == []
    world.tick("02:11")
    assert len(warnings(world)) == 1


def test_run_that_has_just_ended_holds_nothing_up(world):
    pipeline(world)
    world._perform = lambda _: Performance(seconds=1)
    world.tick("01:00")
    world.tick("02:00")
    assert outlooks(world, "02:00:30")[0][:2] == ("done", "02:00:01")


def test_nothing_is_at_risk_before_three_successes(world):
    pipeline(world, days=2)
    start_extract(world, "01:35")
    assert (warnings(world), outlooks(world, "01:36")[0][:2]) == ([], ("unknown", None))


@pytest.mark.parametrize(("background", "outlook"), [(False, ("at_risk", "02:10")), (True, ("on_time", "01:20"))])
def test_task_ahead_in_the_line_counts(world, background, outlook):
    def extract(task):
        return task.daily_at("01:00").run_in_background() if background else task.daily_at("01:00")

    with_history(world, extract=extract, report=lambda task: task.daily_at("01:00").done_by("02:00"))
    assert outlooks(world, "00:00")[0][:2] == outlook


def test_scheduler_that_is_down_and_a_missed_slot_are_no_good_news(world):
    pipeline(world, days=1)
    assert outlooks(world, "2026-05-31T21:00", Purpose.ACCOUNT) == [
        ("at_risk", None, "it cannot start while no server ticks it")
    ]
    words = "it waits for extract, which is missed for 01:00, and will not run by itself"
    world.define(
        extract=lambda task: task.hourly(), report=lambda task: task.daily_at("01:45").needs("extract").done_by("02:30")
    )
    world.tick("2026-05-31T22:00")
    world.tick("2026-06-01T01:30")
    assert outlooks(world, "01:31") == [("at_risk", None, words)]


def test_pause_and_failure_upstream_are_named(world):
    pipeline(world)
    world.clock.set(at("00:00"))
    pausing.pause(world.operator, world.task("extract"))
    assert outlooks(world, "00:00") == [("at_risk", None, "it waits for extract, which is paused")]
    pausing.resume(world.operator, world.task("extract"))
    world.outcome = lambda _: Status.FAILED
    for time in ("01:00", "01:56", "02:00"):
        world.tick(time)
    assert "it waits for extract, which is tried again at" in outlooks(world, "02:01")[0][2]
