from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from schedtui_engine.timing import zones
from schedtui_engine.timing.expression import NEVER, parse
from schedtui_engine.timing.slots import Timing, Window

HOUR = 3600


def local(expression, zone, start, stop, **more):
    """The slots from the first local date up to the second."""
    tz = ZoneInfo(zone)
    bounds = (int(datetime.fromisoformat(day).replace(tzinfo=tz).timestamp()) for day in (start, stop))
    slots = Timing(parse(expression), zone, **more).slots(*bounds)
    return [datetime.fromtimestamp(slot, tz).strftime("%m-%d %H:%M%z") for slot in slots]


@pytest.mark.parametrize(
    ("expression", "zone", "start", "stop", "expected"),
    [
        ("30 2 * * *", "America/New_York", "2026-03-08", "2026-03-09", ["03-08 03:00-0400"]),
        ("0,30 2,3 * * *", "America/New_York", "2026-03-08", "2026-03-09", ["03-08 03:00-0400", "03-08 03:30-0400"]),
        ("*/30 2 * * *", "America/New_York", "2026-03-08", "2026-03-09", []),
        ("0 2 * * *", "Europe/Berlin", "2026-10-25", "2026-10-26", ["10-25 02:00+0200"]),
        ("0 0 * * *", "America/Santiago", "2026-09-05", "2026-09-07", ["09-05 00:00-0400", "09-06 01:00-0300"]),
        ("30 23 * * *", "America/Santiago", "2026-04-04", "2026-04-05", ["04-04 23:30-0300"]),
        ("15 2 * * *", "Australia/Lord_Howe", "2026-10-04", "2026-10-05", ["10-04 02:30+1100"]),
        ("45 1 * * *", "Australia/Lord_Howe", "2026-04-05", "2026-04-06", ["04-05 01:45+1100"]),
    ],
)
def test_daylight_saving_follows_debians_cron(expression, zone, start, stop, expected):
    assert local(expression, zone, start, stop) == expected


def test_an_hourly_task_follows_real_time():
    assert len(local("0 * * * *", "America/Los_Angeles", "2026-11-01", "2026-11-02")) == 25
    assert len(local("0 * * * *", "America/Los_Angeles", "2026-03-08", "2026-03-09")) == 23


def test_a_start_inside_the_repeated_hour_finds_no_second_run():
    second_pass = int(datetime(2026, 10, 25, 2, fold=1, tzinfo=ZoneInfo("Europe/Berlin")).timestamp())
    assert Timing("0 2 * * *", "Europe/Berlin").first(second_pass - 60) == second_pass + 24 * HOUR


@pytest.mark.parametrize(
    ("fields", "days"),
    [
        ("* * 7", [7, 14, 21, 28]),
        ("* * sun-sun", [7, 14, 21, 28]),
        ("1,15 * 5", [1, 5, 12, 15, 19, 26]),
        ("*/2 * 1", [1, 15, 29]),
        ("1-31 * 1", list(range(1, 31))),
        ("9-9 * *", [9]),
        ("* * sat-sun", [6, 7, 13, 14, 20, 21, 27, 28]),
        ("29-2 * *", [1, 2, 29, 30]),
        ("* * 5L", [26]),
        ("* * fri#2,1#1", [1, 12]),
        ("6W,LW * *", [5, 30]),
        ("1,L * *", [1, 30]),
    ],
)
def test_day_fields_in_june_2026(fields, days):
    assert [int(slot[3:5]) for slot in local(f"0 0 {fields}", "UTC", "2026-06-01", "2026-07-01")] == days


def test_each_month_has_its_own_last_day():
    slots = local("0 0 L * *", "UTC", "2027-12-01", "2028-05-01")
    assert [slot[:5] for slot in slots] == ["12-31", "01-31", "02-29", "03-31", "04-30"]


def test_the_last_weekday_is_found_in_every_month():
    slots = local("0 0 LW * *", "UTC", "2026-01-01", "2026-06-01")
    assert [slot[:5] for slot in slots] == ["01-30", "02-27", "03-31", "04-30", "05-29"]


@pytest.mark.parametrize("expression", [NEVER, "0 0 31 4,6 *", "0 0 */31 2 1#2"])
def test_an_impossible_date_never_comes(expression):
    assert Timing(expression).first(1_800_000_000) is None


def test_a_window_counts_both_ends_and_crosses_midnight():
    night = local("0 * * * *", "UTC", "2026-06-01", "2026-06-02", windows=(Window(23 * HOUR, HOUR, True),))
    assert [slot[6:11] for slot in night] == ["00:00", "01:00", "23:00"]
    day = local("0 * * * *", "UTC", "2026-06-01", "2026-06-02", windows=(Window(23 * HOUR, HOUR, False),))
    assert len(day) == 21


def test_ten_years_of_seconds_are_counted():
    start = 1_800_000_000
    assert Timing("* * * * *", "Europe/London", 1).count(start, start + 3650 * 86400) == 3650 * 86400


@pytest.mark.parametrize(
    "expression",
    [
        *("", "* * * *", "* * * * * *", "60 * * * *", "* 24 * * *", "* * 0 * *", "* * * 13 *", "* * * * 8"),
        *("*/0 * * * *", "1,,2 * * * *", "R * * * *", "* * * * 1#6", "* * 32W * *", "٥ * * * *", "* * * mon *"),
    ],
)
def test_what_is_not_cron_is_refused(expression):
    with pytest.raises(ValueError, match="is not a"):
        parse(expression)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Australia/Lord_Howe", "Africa/Casablanca"])
@pytest.mark.parametrize("expression", ["30 2 * * *", "30 1 * * 0", "*/20 1,2 * * *", "0 0 1 4,11 *", NEVER])
@pytest.mark.parametrize("celery", [False, True])
def test_the_next_slot_is_the_first_of_the_slots_on_each_side_of_a_change(zone, expression, celery):
    timing, year = Timing(expression, zone, celery=celery), 1_767_225_600
    for edge in [year, *(change[0] for change in zones.changes(zone, year, year + 365 * 24 * HOUR))]:
        for start in range(edge - 26 * HOUR, edge + 26 * HOUR, HOUR // 2):
            for stop in (start + HOUR, start + 400 * 24 * HOUR):
                assert timing.first(start, stop) == next(timing.slots(start, stop), None)
