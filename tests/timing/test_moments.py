import random
from contextlib import suppress

import pytest

from schedtui_engine.base.errors import BadInput
from schedtui_engine.timing.moments import iso, local, parse_length, parse_time
from tests.support.world import at

NOW = at("2026-06-01T12:00")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("now", "2026-06-01T12:00:00Z"),
        ("1D 12h ago", "2026-05-31T00:00:00Z"),
        ("2026-03-08", "2026-03-08T05:00:00Z"),
        (" 2026-06-01 02:30 ", "2026-06-01T06:30:00Z"),
        ("2026-06-01t02:30z", "2026-06-01T02:30:00Z"),
        ("2026-06-01T02:30+09:00", "2026-05-31T17:30:00Z"),
        ("2026-06-01 02:30 UTC", "2026-06-01T02:30:00Z"),
        ("2:30", "2026-06-01T06:30:00Z"),
        ("23:00", "2026-06-01T03:00:00Z"),
        ("3 days ago", "2026-05-29T12:00:00Z"),
        ("Yesterday  02:00", "2026-05-31T06:00:00Z"),
        ("today at 23:00:30", "2026-06-02T03:00:30Z"),
        ("monday", "2026-06-01T04:00:00Z"),
        ("mon 09:00", "2026-05-25T13:00:00Z"),
        ("Tuesday", "2026-05-26T04:00:00Z"),
    ],
)
def test_times(text, meant):
    assert iso(parse_time(text, NOW, "America/New_York")) == meant


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2h", "2026-06-01T14:00:00Z"),
        ("in 2 hours", "2026-06-01T14:00:00Z"),
        ("2h ago", "2026-06-01T10:00:00Z"),
        ("08:00", "2026-06-01T12:00:00Z"),
        ("07:59", "2026-06-02T11:59:00Z"),
        ("monday", "2026-06-08T04:00:00Z"),
        ("monday 09:00", "2026-06-01T13:00:00Z"),
        ("tomorrow", "2026-06-02T04:00:00Z"),
    ],
)
def test_times_that_look_ahead(text, meant):
    assert iso(parse_time(text, NOW + 30, "America/New_York", ahead=True) // 60 * 60) == meant


def test_yesterday_is_a_day_of_the_calendar_also_when_the_clocks_change():
    assert iso(parse_time("yesterday 01:00", at("2026-03-09T04:30"), "America/New_York")) == "2026-03-08T06:00:00Z"


@pytest.mark.parametrize("instant", ["2026-11-01T05:30", "2026-11-01T06:30", "2026-06-01T12:00:07"])
@pytest.mark.parametrize("zone", ["America/New_York", "America/Sao_Paulo", "Asia/Kathmandu", "UTC"])
def test_time_that_was_printed_can_be_typed_back(instant, zone):
    assert parse_time(local(at(instant), zone), NOW, zone) == at(instant)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "2",
        "25:00",
        "month",
        "3 months",
        "monday 2",
        "2026-02-30",
        "0001-01-01",
        "9999-12-31",
        "2026-06-01 02:30 JST",
    ],
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(BadInput):
        parse_time(text, NOW, "America/New_York")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-03-08", "2026-03-09T03:59:59Z"),
        ("2026-03-08T00:00", "2026-03-08T05:00:00Z"),
        ("2026-03-08T02:30", "2026-03-08T07:00:00Z"),
        ("yesterday", "2026-06-01T03:59:59Z"),
        ("1h", "2026-06-01T11:00:00Z"),
    ],
)
def test_as_an_end_only_a_date_is_its_whole_day(text, meant):
    assert iso(parse_time(text, NOW, "America/New_York", end=True)) == meant


def test_lengths():
    assert (parse_length("1h30m"), parse_length("90", "m"), parse_length("0", "s", zero=True)) == (5400, 5400, 0)
    assert [parse_length(text) for text in ("90s", "1.5h", "1w 1d")] == [90, 5400, 8 * 86400]
    for text in ("0h", "-1h", "2", "999999999w"):
        with pytest.raises(BadInput):
            parse_length(text)


def test_any_text_is_a_time_in_range_or_a_clear_error():
    chance = random.Random(1)
    pieces = [
        "2026",
        "-03",
        "-08",
        "T",
        " ",
        "02",
        ":30",
        ":",
        "Z",
        "+",
        "9999",
        "h",
        "w",
        ".5",
        "UTC",
        "mon",
        "in ",
        "٣",
        "\0",
    ]
    for _ in range(5000):
        with suppress(BadInput):
            assert 0 <= parse_time("".join(chance.choices(pieces, k=chance.randint(1, 8))), NOW, "Asia/Tokyo") < 2**32
