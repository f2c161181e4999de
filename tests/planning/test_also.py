"""A task with several timings."""

import random
from datetime import date

import holidays
import pytest

from schedtui import Schedule
from schedtui.presentation.timings import as_cron, in_words
from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition.loading import load
from schedtui_engine.operations.queries.report import report
from schedtui_engine.operations.queries.why import why
from schedtui_engine.timing.slots import DAY
from tests.support.world import at
from tests.timing.calls import NOW, timing_of
from tests.timing.test_calendars import ZONES, agree

PARTS = (
    'every_five_minutes().weekdays().between("09:30", "16:00")',
    'every_ten_seconds().between("01:59", "02:01")',
    'daily_at("02:30")',
    'daily_at("03:00").until("2027-03-29")',
    'cron("30 1,2 * * 0")',
    "hourly()",
    "every(minutes=45)",
    'every(minutes=7).unless_between("01:00", "23:00")',
    'every(days=2).starting("2027-03-09T23:30")',
    'monthly_on(14, "02:00").roll_forward()',
    'once_at("2027-03-28T03:00")',
)


def test_it_has_each_slot_of_its_parts_once_while_the_clocks_change():
    rng, shared = random.Random(1), 0
    for _ in range(60):
        zone, chains = rng.choice(ZONES), rng.sample(PARTS, rng.choice([2, 2, 3, 4]))
        start = int(at(rng.choice(["2027-03-10T05:00", "2027-10-01T00:00"])))
        stop = start + 40 * DAY
        slots = [slot for chain in chains for slot in timing_of(chain, zone).slots(start, stop)]
        timing = timing_of(".also().".join(chains), zone)
        agree(timing, sorted(set(slots)), start, stop, rng)
        assert timing.count(start, stop) == len(set(slots))
        shared += len(slots) - len(set(slots))
    assert shared > 1000


def test_years_of_seconds_are_counted_without_being_listed():
    timing = timing_of("every_two_seconds().also().every(seconds=3)")
    assert timing.count(int(NOW), int(NOW) + 3000 * DAY) == 3000 * DAY * 2 // 3


def test_its_words():
    timing = timing_of('every_minute().weekdays().between("09:30", "16:00").also().daily_at("18:00")')
    assert in_words(timing) == "every minute on weekdays, 09:30 to 16:00; also daily at 18:00"
    assert timing_of('daily().also().cron("0 0 * * *")') == timing_of("daily()")


def test_the_zone_holds_for_all_and_an_end_for_one():
    timing = timing_of('daily_at("06:00").until("2027-01-04").also().daily_at("18:00").timezone("Asia/Tokyo")')
    assert [part.zone for part in timing.parts] == ["Asia/Tokyo"] * 2
    assert not timing.finished(NOW + 9 * DAY)
    assert timing_of('once_at("2027-01-05").also().once_at("2027-01-06")').finished(NOW + 9 * DAY)


def test_a_calendar_read_a_year_later_is_the_same_timing():
    chain = "daily().also().hourly().except_on(us)"
    before, after = (timing_of(chain, now=now, us=holidays.US()) for now in (NOW, NOW + 366 * DAY))
    assert before != after
    assert after.same_as(before, NOW + 366 * DAY)


@pytest.mark.parametrize(
    ("chain", "words"),
    [
        ("daily().also()", "each side of also"),
        ("also().daily()", "each side of also"),
        ('daily_at("06:00").also().weekends()', "each side of also"),
        ("at_boot().also().daily()", "at_boot"),
        ("daily().also().by_hand()", "by_hand"),
        ('daily().timezone("UTC").also().hourly().timezone("Asia/Tokyo")', "contradicts an earlier timezone"),
        ('daily().between("06:00", "07:00").also().hourly()', "shuts out every time"),
        ("daily()" + ".also().daily()" * 50, "at most 50 timings"),
    ],
    ids=lambda value: value[:40],
)
def test_mistakes(chain, words):
    with pytest.raises(LoadError, match=words):
        timing_of(chain)


def test_a_group_and_a_task_that_needs_it_reach_every_timing(world):
    world.schedule = schedule = Schedule()
    with schedule.group().except_on([date(2026, 6, 2)]):
        schedule.exec("true").name("a").daily_at("06:00").also().daily_at("18:00")
    schedule.exec("true").name("b").needs("a").weekdays()
    world.tick()
    assert world.task("a").timing.upcoming(at("12:00"), 2) == [at("18:00"), at("2026-06-03T06:00")]
    assert world.task("b").timing.count(int(at("00:00")), int(at("2026-06-08T00:00"))) == 8
    assert as_cron(world.task("a")) is None
    assert world.tick("18:00") + world.tick("18:00:01") == ["a 18:00", "b 18:00"]


def test_one_history_through_downtime_and_a_change(world):
    world.define(a=lambda task: task.hourly().also().cron("0,30 13 * * *").replay_on_catchup())
    assert world.tick("12:00") + world.tick("14:00") == ["a 12:00", "a 13:00", "a 13:30", "a 14:00"]
    world.define(a=lambda task: task.hourly().also().daily_at("14:02").replay_on_catchup())
    assert world.tick_each_minute("14:00:30", "14:04") == ["a 14:02"]
    (statement,) = report(world.operator, world.view, at("12:00"), at("14:03"), "a")
    assert (statement.due, statement.open) == (5, 0)
    assert "is not a slot of a." in why(world.operator, world.view, world.task("a"), at("12:30")).explanation


def test_a_task_with_one_slot_a_day_keeps_one_when_it_moves(world):
    def define(time):
        world.define(a=lambda task: task.weekends().at("10:00").also().weekdays().at(time).replay_on_catchup())

    define("12:00")
    assert world.tick("12:00") == ["a 12:00"]
    define("12:02")
    assert world.tick_each_minute("12:01", "12:03") == []


def test_a_one_off_that_has_passed_is_recorded_and_announced(world):
    world.define(a=lambda task: task.daily().also().once_at("2026-06-01T09:00"))
    assert world.tick("12:00") == []
    assert (world.story(), world.headlines) == (["09:00 missed"], ["a missed a one-off slot"])


def test_in_a_crontab_an_end_holds_for_each_timing(tmp_path):
    file = tmp_path / "crontab"
    file.write_text('CRON_TZ=UTC\n# schedtui: also="0 18 * * *" until=2027-02-01\n0 6 * * * a\n')
    (task,) = load(str(file), environment="production", host="h", now=NOW).release.tasks
    assert in_words(task.timing) == "daily at 06:00, until 1 Feb 2027; also daily at 18:00, until 1 Feb 2027"
    file.write_text('# schedtui: also="0 25 * * *"\n0 6 * * * a\n')
    with pytest.raises(LoadError, match="crontab:1: '25' is not a valid hour"):
        load(str(file), environment="production", host="h", now=NOW)


def test_each_dynamic_task_with_one_bad_timing_is_invalid(world):
    world.schedule = Schedule()

    @world.schedule.dynamic
    def reports(tasks):
        for name in "ab":
            tasks.exec("true").name(name).hourly().also().daily().between("06:00", "07:00")
        tasks.exec("true").name("c").daily().also().hourly()

    assert world.tick("12:00") == ["c 12:00"]
    assert all("shuts out" in world.task(name).error for name in "ab")
