import random
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from schedtui import BadInput, preview


def test_it_gives_the_words_and_the_next_slots_in_the_zone():
    timing = preview(" 0 9 * * MON,thu\r\n", timezone="Asia/Tokyo")
    assert (timing.words, timing.shortest_gap) == ("Mon and Thu at 09:00", timedelta(days=3))
    slots = timing.next(3, after=datetime(2027, 1, 4, 9))
    assert [each.isoformat() for each in slots] == [f"2027-01-{day:02}T09:00:00+09:00" for day in (7, 11, 14)]
    assert timedelta(0) < timing.next(1)[0] - datetime.now(UTC) <= timedelta(days=4)
    assert preview("@daily").next(1)[0].tzinfo == ZoneInfo("UTC")


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        ("30 2 * * *", timedelta(days=1)),  # A change of clocks does not count.
        ("*/45 * * * *", timedelta(minutes=15)),
        ("0,59 0,23 * * 1,2", timedelta(minutes=1)),
        ("0 0 13 * 5", timedelta(days=1)),
        ("0 0 1,L * *", timedelta(days=1)),
        ("0 0 29 2 *", timedelta(days=1461)),
        ("*/10 * * * * * *", timedelta(seconds=10)),
        ("0 0 1 1 * 2090,2093", timedelta(days=1096)),
        ("0 0 1 1 * 2090", timedelta.max),
    ],
)
def test_the_shortest_gap(text, gap):
    assert preview(text, "Europe/Berlin").shortest_gap == gap


def test_the_shortest_gap_is_that_of_another_cron_library():
    rng = random.Random(3)
    for _ in range(40):
        fields = (range(60), range(24), range(1, 29), range(1, 13))
        text = " ".join(",".join(map(str, rng.sample(each, rng.choice([1, 1, 2, 3])))) for each in fields) + " *"
        slots = islice(CronSim(text, datetime(2027, 1, 1)), 500 if text.count(",") > 2 else 30)
        assert preview(text).shortest_gap == min(later - slot for slot, later in pairwise(slots)), text


@pytest.mark.parametrize(
    ("text", "zone", "message"),
    [
        ("every monday", None, "'every monday' is not a cron expression: it needs five fields"),
        ("0 25 * * *", None, "'25' is not a valid hour (0-23)."),
        ("0 0 30 2 *", None, "'0 0 30 2 *' would never run: no date to come matches it."),
        ("0 0 1 1 * 2001", None, "'0 0 1 1 * 2001' would never run"),
        ("", None, "A cron expression is empty."),
        (None, None, "A cron expression must be a string, not NoneType."),
        ("1," * 600 + "1 * * * *", None, "A cron expression has at most 1000 characters."),
        ("@daily", "Mars/Olympus", "'Mars/Olympus' is not a time zone; use a name such as 'Europe/London'."),
        ("@daily", "", "The name of a time zone is empty."),
    ],
)
def test_what_is_wrong_is_said_in_a_sentence_for_a_form(text, zone, message):
    with pytest.raises(BadInput) as caught:
        preview(text, zone)
    assert str(caught.value).startswith(message)
    assert type(caught.value) is BadInput
