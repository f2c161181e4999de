import pytest


@pytest.mark.parametrize(
    ("chain", "expression", "seconds"),
    [
        ("every_second()", "* * * * *", 1),
        ("fridays().every_twenty_seconds()", "* * * * 5", 20),
        ("cron('* 9-17 * * *').every_five_seconds()", "* 9-17 * * *", 5),
        ("days_of_month(3).every_ten_seconds()", "* * 3 * *", 10),
        ("every_ten_seconds().days_of_month(3)", "* * 3 * *", 10),
        ("every_fifteen_minutes().weekends()", "*/15 * * * 6,0", 0),
        ("last_day_of_month().hourly()", "0 * L * *", 0),
        ("hourly_at(range(0, 60, 20))", "0,20,40 * * * *", 0),
        ("every_odd_hour(7)", "7 1-23/2 * * *", 0),
        ("every_six_hours('*/20')", "*/20 */6 * * *", 0),
        ("daily_at('12am')", "0 0 * * *", 0),
        ("daily_at('12:30 PM')", "30 12 * * *", 0),
        ("at(time(6, 5)).daily()", "5 6 * * *", 0),
        ("twice_daily_at(2, 14, 9)", "9 2,14 * * *", 0),
        ("thursdays().weekly()", "0 0 * * 4", 0),
        ("weekly().thursdays().at(7)", "0 7 * * 4", 0),
        ("at('4:10').weekly_on(['tue', 'Friday'])", "10 4 * * 2,5", 0),
        ("monthly().last_day_of_month('23:00')", "0 23 L * *", 0),
        ("twice_monthly(2, 17).at('3:00')", "0 3 2,17 * *", 0),
        ("quarterly_on(9, '5pm')", "0 17 9 1-12/3 *", 0),
        ("days_of_month(9).yearly()", "0 0 9 1 *", 0),
        ("yearly_on(12, 24, '18:00')", "0 18 24 12 *", 0),
        ("cron('@Daily').saturdays()", "0 0 * * 6", 0),
        ("cron(' 05  04 1,15 JAN Fri ')", "5 4 1,15 1 5", 0),
    ],
)
def test_calls_add_up_to_one_expression(project, chain, expression, seconds):
    timing = project.task(f"s.exec('x').{chain}").timing
    assert (timing.expression, timing.repeat_seconds) == (expression, seconds)


@pytest.mark.parametrize(
    "chain",
    [
        "daily().hourly()",
        "every_five_minutes().daily()",
        "hourly().at('8:00')",
        "at('8:00').at('9:00')",
        "mondays().fridays()",
        "weekly().monthly()",
        "monthly().mondays()",
        "weekdays().days_of_month(1)",
        "daily().every_ten_seconds()",
        "every_second().every_two_seconds()",
        "cron('0 6 * * 1').fridays()",
        "at_boot().mondays()",
    ],
)
def test_contradictions_are_refused(project, chain):
    message = project.refusal(f"s.exec('x').{chain}")
    assert message.startswith("schedule.py:2: ")
    assert "contradicts" in message


@pytest.mark.parametrize(
    ("group", "own", "expression", "seconds"),
    [
        ("daily_at('2:30')", "", "30 2 * * *", 0),
        ("daily_at('2:30')", ".hourly()", "0 * * * *", 0),
        ("daily_at('2:30')", ".weekly()", "30 2 * * 0", 0),
        ("weekdays().hourly()", ".daily()", "0 0 * * 1-5", 0),
        ("weekly_on(1, '8:00')", ".at('9:00')", "0 9 * * 1", 0),
        ("monthly()", ".daily()", "0 0 * * *", 0),
        ("weekdays()", ".monthly()", "0 0 1 * *", 0),
        ("every_ten_seconds()", ".every_minute()", "* * * * *", 0),
        ("every_ten_seconds()", ".mondays()", "* * * * 1", 10),
        ("cron('0 6 1 * *')", ".cron('0 7 * * *')", "0 7 * * *", 0),
    ],
)
def test_own_timing_wins_over_the_groups(project, group, own, expression, seconds):
    timing = project.task(f"with s.group().{group}:\n    s.exec('x'){own}").timing
    assert (timing.expression, timing.repeat_seconds) == (expression, seconds)
