import pytest

from schedtui.words import timing_in_words
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.timing.slots import Timing, Window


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
        (Timing("0 9 * * 1#2"), "at 09:00, on the second Monday of the month"),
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
