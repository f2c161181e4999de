import random
from datetime import UTC, date, datetime, timedelta

import pytest

from schedtui.presentation.timings import in_words, timing_in_words, uneven_step
from schedtui_engine.base.errors import LoadError
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.timing.slots import DAY, Timing, Window
from tests.presentation.reader import Reading
from tests.timing.calls import timing_of


def task_with(timing, **fields):
    return Task(id="a", key="a", name="a", kind=Kind.EXEC, timing=timing, **fields)


@pytest.mark.parametrize(
    ("timing", "words"),
    [
        (Timing("* * * * *"), "every minute"),
        (Timing("* * * * *", repeat_seconds=5), "every 5 seconds"),
        (Timing("*/30 * * * *"), "every 30 minutes"),
        (Timing("0,30 * * * *"), "every 30 minutes"),
        (Timing("17 * * * *"), "hourly at :17"),
        (Timing("0 1-23/2 * * *"), "every 2 hours from 01:00"),
        (Timing("30 9 * * *"), "daily at 09:30"),
        (Timing("0 1,13 * * *"), "daily at 01:00 and 13:00"),
        (Timing("0 8 * * 1"), "Mondays at 08:00"),
        (Timing("0 8 * * 7"), "Sundays at 08:00"),
        (Timing("0 8 * * 1,4"), "Mon and Thu at 08:00"),
        (Timing("*/15 9-17 * * 1-5"), "every 15 minutes from 09:00 to 17:45 on weekdays"),
        (Timing("0 6 * * 1-6"), "Mon to Sat at 06:00"),
        (Timing("0 0 1,22 * *"), "monthly on the 1st and 22nd at 00:00"),
        (Timing("0 0 L * *"), "monthly on the last day at 00:00"),
        (Timing("0 6 25 12 *"), "yearly on 25 Dec at 06:00"),
        (Timing("0 9 * * 1#2"), "monthly on the second Monday at 09:00"),
        (Timing("0 0 30 2 *"), "never"),
        (Timing("0 * * * *", windows=(Window(28800, 61200, True),)), "hourly, 08:00 to 17:00"),
        (Timing("0 * * * *", windows=(Window(82800, 14400, False),)), "hourly, not 23:00 to 04:00"),
        (Timing("0 0 * * *", except_days=(20000, 20001)), "daily at 00:00, except on 2 dates"),
    ],
)
def test_timing_is_said_in_few_words(timing, words):
    assert timing_in_words(task_with(timing)) == words


def test_a_reboot_line_runs_at_boot():
    assert timing_in_words(task_with(Timing("0 0 30 2 *"), at_boot=True)) == "at boot"


@pytest.mark.parametrize(
    ("chain", "words"),
    [
        ("cron('*/45 * * * *')", "at :00 and :45 of each hour"),
        ("cron('*/90 * * * *')", "hourly"),
        ("cron('0 0 */14 * *')", "monthly on the 1st, 15th and 29th at 00:00"),
        ("cron('*/7 9,14 * * *')", "at :00, :07, … :56 of hours 9 and 14"),
        ("cron('30 4 1,15 * 5')", "Fridays, and also the 1st and 15th at 04:30"),
        ("_celery_crontab('0 9 1-7 * 1')", "monthly on the 1st to 7th (only Mondays) at 09:00"),
        ("quarterly()", "on the 1st in Jan, Apr, Jul and Oct at 00:00"),
        ("every(minutes=45)", "every 45 minutes"),
        ("every(minutes=90).weekdays()", "every 90 minutes on weekdays"),
        ("every(weeks=2).starting('2027-01-08').at('02:30')", "every 2 weeks on Friday at 02:30, starting 8 Jan 2027"),
        ("monthly_on_business_day(1, '06:00')", "monthly on the 1st business day at 06:00"),
        ("monthly_on(25, '09:00').roll_back()", "monthly on the 25th at 09:00, or the business day before"),
        ("hourly().starting('2027-12-01').until('2027-12-24')", "hourly, starting 1 Dec 2027, until 24 Dec 2027"),
        ("once_at('2027-02-09T03:00')", "once, on 9 Feb 2027 at 03:00"),
        ("by_hand()", "by hand"),
    ],
)
def test_words_are_in_the_tasks_zone(chain, words):
    assert in_words(timing_of(chain, "Asia/Tokyo")) == words


@pytest.mark.parametrize(
    ("expression", "call"),
    [
        ("*/45 * * * *", "every(minutes=45)"),
        ("*/90 * * * *", "every(minutes=90)"),
        ("0 */5 * * *", "every(hours=5)"),
        ("0 0 */14 * *", "every(days=14)"),
        ("0 0 1 */5 *", "every(months=5)"),
        ("*/45 * * * * * *", "every(seconds=45)"),
    ],
)
def test_an_uneven_step_points_to_every(expression, call):
    assert uneven_step(timing_of(f"cron('{expression}')")).endswith(f"For even gaps, write {call}.")


@pytest.mark.parametrize(
    "chain", ["cron('*/15 */2 */1 */3 *')", "every_ten_seconds()", "every(minutes=45)", "by_hand()"]
)
def test_an_even_step_needs_no_warning(chain):
    assert uneven_step(timing_of(chain)) == ""


def field(rng, low, high, stars, *special):
    if rng.random() < stars:
        return "*"
    a, b, c = sorted(rng.sample(range(low, high + 1), 3))
    step = rng.choice([2, 3, 5, 7, 14, 45])
    return rng.choice([f"{a}", f"{b}", f"{a},{c}", f"{a}-{c}", f"{c}-{a}", f"*/{step}", f"{a}-{b},{c}", *special])


def some_chain(rng):
    start = f".starting('{date(2027, 1, 1) + timedelta(rng.choice([30, rng.randrange(90)]))}')"
    at = f".at('{rng.randrange(24)}:{rng.choice([0, 30])}')"
    if rng.random() < 0.65:
        fields = [
            field(rng, 0, 59, 0.3) if rng.random() < 0.15 else "0",
            field(rng, 0, 59, 0.1),
            field(rng, 0, 23, 0.3),
            field(rng, 1, 31, 0.5, "L", "LW", "15W", "1,L"),
            field(rng, 1, 12, 0.6),
            field(rng, 0, 7, 0.5, "5L", "1#2", "3,0#1"),
            rng.choice(["*"] * 9 + ["2027", "2028-2031"]),
        ]
        chain = rng.choice([f"cron('{' '.join(fields)}')"] * 5 + [f"_celery_crontab('{' '.join(fields[1:6])}')"])
    else:
        count = rng.choice([1, 2, 3, 45])
        chain = rng.choice(
            [
                f"every({rng.choice(['minutes', 'hours'])}={count}){rng.choice(['', start, '.weekdays()'])}",
                f"every({rng.choice(['days', 'weeks', 'months'])}={count}){rng.choice(['', start])}{at}",
                f"every(weeks={count}){start}.days(1, 4)",
                f"monthly_on_business_day({rng.choice([1, 2, 11, 22, -1, -3])}){at}",
                f"monthly_on({rng.randint(1, 31)}){at}.{rng.choice(['roll_back', 'roll_forward'])}()",
            ]
        )
    return (
        chain
        + rng.choice(["", "", "", ".between('8:00', '20:00')", ".unless_between('23:00', '4:00')"])
        + (rng.choice([".until('2027-11-20')", ".until('2027-11-20T12:00')"]) if rng.random() < 0.2 else "")
    )


@pytest.mark.parametrize("seed", range(3))
def test_whoever_reads_the_words_finds_the_same_slots(seed):
    rng, read = random.Random(seed), 0
    first = int(datetime(2027, 1, 1, tzinfo=UTC).timestamp())
    for _ in range(150):
        try:
            timing = timing_of(chain := some_chain(rng))
        except LoadError:
            continue
        words, read = in_words(timing), read + 1
        reading = Reading(words)
        days = range(first, first + 430 * DAY, DAY)
        expected = {day: reading.seconds_on(datetime.fromtimestamp(day, UTC).date()) for day in days}
        assert timing.count(days[0], days.stop) == sum(map(len, expected.values())), (chain, words)
        busy = [day for day in days if expected[day]]
        assert all(timing.includes(day + expected[day][-1]) for day in busy), (chain, words)
        for day in busy[:1]:
            assert [slot - day for slot in timing.slots(day, day + DAY)] == list(expected[day]), (chain, words)
    assert read > 120
