"""Intervals, business days and bounds, held against dateutil's rrule, numpy's business days and Celery."""

import random
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import holidays
import numpy
import pytest
from celery import Celery
from celery.schedules import crontab
from dateutil import rrule
from dateutil.relativedelta import relativedelta
from msgspec import json

from schedtui.presentation.timings import in_words
from schedtui_engine.base.errors import LoadError
from schedtui_engine.timing.slots import DAY, END_OF_TIME, Timing
from tests.timing.calls import NOW, some_holidays, timing_of

ZONES = ["UTC", "America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"]
TIMES = [time(0), time(1, 30), time(2, 15), time(9), time(23, 30)]
START, STOP = datetime(2026, 6, 1), datetime(2029, 6, 1)


def instant(wall, zone):
    """The rule for clock changes: the first real minute whose wall time is this one or later."""
    zone = ZoneInfo(zone)
    guess = min(int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    while datetime.fromtimestamp(guess, zone).replace(tzinfo=None) < wall:
        guess += 60
    return guess


def agree(timing, expected, start, stop, rng):
    """Every question, from any start, has the answer that the list gives."""
    assert list(timing.slots(start, stop)) == expected, timing
    assert json.decode(json.encode(timing), type=Timing) == timing
    for _ in range(6):
        first, end = sorted(rng.choice(expected or [start]) + rng.choice([-1, 0, 1, 3600, -DAY]) for _ in "ab")
        first, end = max(first, start), min(max(end, start), stop)
        part = [slot for slot in expected if first <= slot < end]
        assert timing.count(first, end) == len(part), timing
        assert (timing.first(first, end), timing.last(first, end)) == ((part[0], part[-1]) if part else (None, None))
        assert first >= stop or timing.includes(first) == (first in expected)


def agree_on_wall_times(timing, walls, rng):
    expected = sorted({instant(wall, timing.zone) for wall in walls if START <= wall < STOP})
    agree(timing, expected, instant(START, timing.zone), instant(STOP, timing.zone), rng)


def test_days_weeks_and_months_agree_with_rrule():
    rng = random.Random(1)
    for _ in range(150):
        zone, count, at = rng.choice(ZONES), rng.choice([1, 2, 3, 5, 13]), rng.choice(TIMES)
        given = rng.random() < 0.8
        day = date(2026, 1, 1) + timedelta(rng.choice([29, 30, 89, rng.randrange(700)])) if given else date(1970, 1, 1)
        anchor, unit = datetime.combine(day, at), rng.choice(["days", "weeks", "months"])
        chain = f"every({unit}={count})" + rng.choice(
            [f".starting('{day}').at('{at}')", f".starting('{anchor}')"] if given else [f".at('{at}')"]
        )
        rule = {"dtstart": anchor, "interval": count, "until": STOP, "wkst": day.weekday()}
        if unit != "months":
            if rng.random() < 0.5 and not (unit == "days" and count % 7 == 0):
                rule["byweekday"] = rng.sample(range(7), 2)
                chain += f".days({[each + 1 for each in rule['byweekday']]})"
            walls = rrule.rrule(rrule.DAILY if unit == "days" else rrule.WEEKLY, **rule)
        elif rng.random() < 0.3:
            chain += ".days_of_month(3)" if count % 2 else ".last_day_of_month()"
            walls = rrule.rrule(rrule.MONTHLY, bymonthday=3 if count % 2 else -1, **rule)
        else:
            walls = (anchor + relativedelta(months=months) for months in range(0, 60 * 12, count))
        if rng.random() < 0.3:
            last = date(2029, 3, 1) + timedelta(rng.randrange(30))
            chain, walls = f"{chain}.until('{last}')", [wall for wall in walls if wall.date() <= last]
        agree_on_wall_times(timing_of(chain, zone), walls, rng)


def test_elapsed_intervals_agree_with_rrule_in_utc():
    rng = random.Random(2)
    for _ in range(60):
        zone, seconds = rng.choice(ZONES), rng.choice([997, 2700, 5400, 18_000, 25 * 3600])
        start = int(datetime(2027, rng.choice([3, 10]), 1, tzinfo=UTC).timestamp())
        stop, anchor = start + 40 * DAY, start + rng.randrange(-DAY, DAY)
        chain = f"every(seconds={seconds}).starting('{datetime.fromtimestamp(anchor, UTC)}')"
        rule = rrule.rrule(rrule.SECONDLY, datetime.fromtimestamp(anchor, UTC), seconds)
        moments = takewhile(lambda each, stop=stop: each.timestamp() < stop, rule)
        moments = [each.astimezone(ZoneInfo(zone)) for each in moments if each.timestamp() >= start]
        excepted = moments[len(moments) // 2].date()
        for call, allows in rng.sample(
            [
                (".weekdays()", lambda each: each.weekday() < 5),
                (".between('22:00', '9:00')", lambda each: not time(9) < each.time() < time(22)),
                (".unless_between('1:00', '2:30')", lambda each: not time(1) <= each.time() <= time(2, 30)),
                (f".except_on(['{excepted}'])", lambda each, excepted=excepted: each.date() != excepted),
            ],
            rng.randrange(4),
        ):
            chain, moments = chain + call, list(filter(allows, moments))
        agree(timing_of(chain, zone), [int(each.timestamp()) for each in moments], start, stop, rng)


def test_business_days_agree_with_numpy():
    rng = random.Random(3)
    months = numpy.arange("2026-05", "2029-07", dtype="datetime64[M]")
    for _ in range(80):
        zone, at, closed = rng.choice(ZONES), rng.choice(TIMES), some_holidays(rng)
        n = rng.choice([1, 2, 10, 20, 23, -1, -2, -21])
        edges = months.astype("datetime64[D]") if n > 0 else (months + 1).astype("datetime64[D]") - 1
        days = numpy.busday_offset(
            edges, n - 1 if n > 0 else n + 1, "forward" if n > 0 else "backward", holidays=closed
        )
        walls = [datetime.combine(day, at) for day in days[days.astype("datetime64[M]") == months].tolist()]
        timing = timing_of(f"monthly_on_business_day({n}, '{at}', holidays=closed)", zone, closed=closed)
        agree_on_wall_times(timing, walls, rng)


@pytest.mark.parametrize(
    ("chain", "rule"),
    [
        ("monthly_on(1)", {"freq": rrule.MONTHLY, "bymonthday": 1}),
        ("monthly_on(25)", {"freq": rrule.MONTHLY, "bymonthday": 25}),
        ("last_day_of_month()", {"freq": rrule.MONTHLY, "bymonthday": -1}),
        ("yearly_on(1, 1)", {"freq": rrule.YEARLY, "bymonth": 1, "bymonthday": 1}),
        ("daily()", {"freq": rrule.DAILY}),
        ("every(days=10).starting('2026-01-01')", {"freq": rrule.DAILY, "interval": 10}),
    ],
)
def test_rolling_agrees_with_numpy(chain, rule):
    rng = random.Random(chain)
    days = [each.date() for each in rrule.rrule(dtstart=datetime(2026, 1, 1), until=datetime(2030, 1, 1), **rule)]
    for method, roll in [("roll_forward", "forward"), ("roll_back", "backward")] * 4:
        zone, at, closed = rng.choice(ZONES), rng.choice(TIMES), some_holidays(rng)
        walls = [datetime.combine(day, at) for day in numpy.busday_offset(days, 0, roll, holidays=closed).tolist()]
        agree_on_wall_times(timing_of(f"{chain}.at('{at}').{method}(closed)", zone, closed=closed), walls, rng)


@pytest.mark.parametrize(("weekend", "mask"), [("('fri', 'sat')", "1111001"), ("0", "1111110"), ("()", "1111111")])
def test_another_weekend_agrees_with_numpy(weekend, mask):
    rng = random.Random(weekend)
    closed, firsts = (
        some_holidays(rng),
        numpy.arange("2026-05", "2029-07", dtype="datetime64[M]").astype("datetime64[D]"),
    )
    for chain, roll in [("monthly().roll_back(", "backward"), ("monthly_on_business_day(1, None, ", "forward")]:
        days = numpy.busday_offset(firsts, 0, roll, weekmask=mask, holidays=closed).tolist()
        timing = timing_of(f"{chain}closed, weekend={weekend})", closed=closed)
        agree_on_wall_times(timing, [datetime.combine(day, time()) for day in days], rng)


@pytest.mark.parametrize("country", ["SA", "IL", "AE", "CN", "US"])
def test_a_calendars_own_working_days_hold(country):
    """The Emirates changed their weekend in 2022, and China works on some weekends."""
    now = datetime(2024, 6, 1, tzinfo=UTC).timestamp()
    timing = timing_of("daily().roll_back(calendar)", now=now, calendar=holidays.country_holidays(country))
    calendar = holidays.country_holidays(country, years=range(2020, 2029))
    days = (date(2021, 1, 1) + timedelta(number) for number in range(7 * 365))
    expected = [instant(datetime.combine(day, time()), "UTC") for day in days if calendar.is_working_day(day)]
    assert list(timing.slots(expected[0], expected[-1] + 1)) == expected
    later = timing_of("daily().roll_back(calendar)", now=now + 366 * DAY, calendar=holidays.country_holidays(country))
    assert later != timing and later.same_as(timing, now + 366 * DAY)


def test_payday_in_riyadh_is_no_friday_unless_the_weekend_is_said_to_be_another():
    chain = "monthly_on(25).starting('2027-06-01').roll_back(holidays.SA(){})"
    own, stated = (timing_of(chain.format(more), holidays=holidays) for more in ("", ", weekend='sat,sun'"))
    assert shown(own, 2) == ["2027-06-24 00:00", "2027-07-25 00:00"]
    assert shown(stated, 2) == ["2027-06-25 00:00", "2027-07-23 00:00"]
    assert "with Fri and Sat as the weekend" in in_words(own)


@pytest.mark.parametrize("weekend", ["'mon-sun'", "'freitag'", "'5L'", "8", "[None]"])
def test_a_weekend_that_makes_no_sense_is_refused(weekend):
    with pytest.raises(LoadError, match="weekend= takes"):
        timing_of(f"monthly().roll_back(weekend={weekend})")


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Australia/Sydney"])
@pytest.mark.parametrize("fields", ["30 2 * * *", "30 1,2,3 * * *", "*/20 2 * * *", "15 */2 * * 0", "0 2 1-14 * 0"])
def test_celerys_meaning_agrees_with_celery(zone, fields):
    app = Celery(set_as_current=False)
    app.conf.timezone = zone
    now, stop, expected = int(NOW), int(NOW) + 365 * DAY, []
    minute, hour, dates, months, weekdays = fields.split()
    beat = crontab(minute, hour, weekdays, dates, months, app=app)
    beat.nowfun = lambda: datetime.fromtimestamp(now, app.timezone)  # As beat's own clock is. Celery 5.6 relies on it.
    while (now := now + int(beat.remaining_estimate(beat.now()).total_seconds())) < stop:
        expected.append(now)
    agree(timing_of(f"_celery_crontab('{fields}')", zone), expected, int(NOW) + 1, stop, random.Random(0))


def shown(timing, count=3, now=NOW):
    zone = ZoneInfo(timing.zone)
    return [f"{datetime.fromtimestamp(slot, zone):%F %T}".removesuffix(":00") for slot in timing.upcoming(now, count)]


@pytest.mark.parametrize(
    ("chain", "slots"),
    [
        ("every(minutes=45)", ["2027-01-03 19:45", "2027-01-03 20:30", "2027-01-03 21:15"]),
        ("every(hours=1, minutes=30).starting('2027-02-01')", ["2027-02-01 00:00", "2027-02-01 01:30"]),
        ("every(timedelta(days=1)).starting('2027-03-13T12:00')", ["2027-03-13 12:00", "2027-03-14 13:00"]),
        ("every(days=1).starting('2027-03-13T12:00:05')", ["2027-03-13 12:00:05", "2027-03-14 12:00:05"]),
        ("every(days=1).starting('2027-03-13T02:30')", ["2027-03-13 02:30", "2027-03-14 03:00", "2027-03-15 02:30"]),
        ("every(weeks=2).starting('2027-01-08').at('02:30')", ["2027-01-08 02:30", "2027-01-22 02:30"]),
        ("every(weeks=2).starting('2027-01-06').weekly_on('mon', '9:00')", ["2027-01-11 09:00", "2027-01-25 09:00"]),
        ("every(weeks=1).starting('2027-01-08T03:00Z')", ["2027-01-07 22:00", "2027-01-14 22:00"]),
        ("every(months=1).starting('2027-01-31')", ["2027-01-31 00:00", "2027-02-28 00:00", "2027-03-31 00:00"]),
        ("every(months=3).monthly_on_business_day(-1)", ["2027-01-29 00:00", "2027-04-30 00:00"]),
        ("cron('10,40 5 3 * * ? *')", ["2027-01-04 03:05:10", "2027-01-04 03:05:40", "2027-01-05 03:05:10"]),
        ("cron('0 0 1 1 ? 2030-2040/5')", ["2030-01-01 00:00", "2035-01-01 00:00", "2040-01-01 00:00"]),
        ("daily_at('3:7')", ["2027-01-04 03:07"]),
        ("daily_at('13:08:10')", ["2027-01-04 13:08"]),
    ],
)
def test_first_slots_in_new_york(chain, slots):
    assert shown(timing_of(chain, "America/New_York"), len(slots)) == slots


def test_both_ends_count_and_a_date_is_its_whole_day():
    timing = timing_of("hourly().starting('2027-12-01').until(date(2027, 12, 24))", "Asia/Tokyo")
    slots = shown(timing, 1000)
    assert (slots[0], slots[-1], len(slots)) == ("2027-12-01 00:00", "2027-12-24 23:00", 24 * 24)
    last = timing.last(0, END_OF_TIME)
    assert [timing.finished(now) for now in (NOW, last - 1, last)] == [False, False, True]
    assert len(shown(timing_of("hourly().starting('2027-12-01T03:00').until('2027-12-01T05:00')"), 9)) == 3


@pytest.mark.parametrize(
    ("moment", "utc"),
    [
        ("2027-02-09T03:00", "2027-02-09T08:00"),
        ("2027-02-09", "2027-02-09T05:00"),
        ("2027-02-09T03:00+01:00", "2027-02-09T02:00"),
        ("2027-03-14T02:30", "2027-03-14T07:00"),
        ("2027-11-07T01:30", "2027-11-07T05:30"),
    ],
)
def test_once_is_one_slot(moment, utc):
    timing, slot = timing_of(f"once_at('{moment}')", "America/New_York"), datetime.fromisoformat(f"{utc}Z").timestamp()
    assert (timing.once, list(timing.slots(0)), timing.last(0, END_OF_TIME)) == (slot, [slot], slot)
    assert (timing.fires, timing.finished(slot - 1), timing.finished(slot)) == (True, False, True)


def test_by_hand_has_no_slots_and_never_finishes():
    timing = timing_of("by_hand().until('2020-01-01')")
    assert (timing.by_hand, timing.fires, timing.first(0), timing.finished(NOW)) == (True, False, None, False)


@pytest.mark.parametrize(
    ("chain", "frequent", "most"),
    [
        ("every_minute()", False, 1),
        ("every(minutes=45)", False, 1),
        ("once_at('2027-02-09T03:00')", False, 1),
        ("every_ten_seconds()", True, 6),
        ("every(seconds=7)", True, 9),
        ("every(seconds=90)", True, 1),
        ("every(minutes=5).starting('2027-01-01T00:00:30')", True, 1),
        ("cron('5 0 0 * * * *')", True, 1),
    ],
)
def test_which_timings_need_more_than_a_tick_each_minute(chain, frequent, most):
    timing = timing_of(chain)
    assert (timing.is_frequent, timing.most_per_minute) == (frequent, most)


@pytest.mark.parametrize("call", ["daily().except_on", "monthly().roll_back", "monthly_on_business_day(1, None, "])
def test_a_calendar_that_is_read_in_another_year_is_the_same_timing(call):
    def read(calendar, now):
        return timing_of(f"{call}{'' if call.endswith(' ') else '('}calendar)", now=now, calendar=calendar)

    before, after = read(holidays.UK(), NOW - 5 * DAY), read(holidays.UK(), NOW)
    assert before != after
    assert all(before.same_as(after, now) and after.same_as(before, now) for now in (NOW - 5 * DAY, NOW))
    assert not before.same_as(read(holidays.US(), NOW), NOW)
    assert not read([date(2027, 5, 3)], NOW).same_as(read([date(2027, 5, 3), date(2033, 5, 3)], NOW), NOW)


def test_years_of_an_interval_are_counted_without_listing_them():
    start, stop = int(NOW), int(NOW) + 70 * 7 * 7 * DAY
    assert timing_of("every(seconds=7)").count(start, stop) == (stop - start) // 7
    assert timing_of("every(seconds=1).weekdays()").count(start, stop) == (stop - start) // 7 * 5


def test_a_timing_of_the_first_format_is_stored_as_it_was():
    stored = b'{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]}'  # noqa: E501
    assert json.encode(json.decode(stored, type=Timing)) == stored


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("every()", "above zero"),
        ("every(minutes=0)", "above zero"),
        ("every(minutes=-5)", "every's minutes"),
        ("every(seconds=0.5)", "whole number of seconds"),
        ("every(days=1.5)", "whole number"),
        ("every(days=1, hours=12)", "cannot mix"),
        ("every(months=1, days=2)", "cannot mix"),
        ("every(minutes=45).at('9:00')", "contradicts"),
        ("every(weeks=2).weekly()", "contradicts"),
        ("every(months=2).mondays()", "contradicts"),
        ("every(hours=5).roll_back()", "has days to move"),
        ("every(hours=24).between('9:00', '17:00')", "never have a slot"),
        ("every(days=14).starting('2027-01-08').mondays()", "never have a slot"),
        ("daily().starting('2027-02-01').until('2027-01-31')", "until.. is before starting"),
        ("mondays().daily().starting('2027-01-05').until('2027-01-07')", "never have a slot"),
        ("daily().starting('next week')", "takes a date"),
        ("daily().until('2027-02-30')", "takes a date"),
        ("daily().until('9999-01-01')", "1970 to 2105"),
        ("once_at('2027-02-09').daily()", "contradicts"),
        ("by_hand().daily()", "contradicts"),
        ("monthly_on_business_day(30)", "from -23 to 23"),
        ("monthly_on_business_day(0)", "no business day 0"),
        ("monthly_on_business_day(1, holidays='UK')", "container of dates"),
        ("monthly_on_business_day(1).roll_back()", "give the holidays"),
        ("monthly().roll_back(['christmas'])", "takes dates"),
        ("monthly().roll_back().roll_forward()", "contradicts"),
        ("roll_back()", "no timing"),
        ("cron('0 0 12 * * *')", "seven"),
        ("cron('0 0 * * * 2031-2030')", "valid year"),
        ("cron('? * * * *')", "valid minute"),
    ],
)
def test_a_timing_that_cannot_be_is_refused(chain, cause):
    with pytest.raises(LoadError, match=cause):
        timing_of(chain)
