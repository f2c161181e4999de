"""Random expressions near real changes of the clock, held against cronsim and against each other."""

import random
from datetime import UTC, datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo, available_timezones

import pytest
from cronsim import CronSim, CronSimError

from schedtui_engine.timing import zones
from schedtui_engine.timing.expression import parse
from schedtui_engine.timing.slots import DAY, Timing, Window

ZONES = sorted(name for name in available_timezones() if "/" in name)
ODD_ZONES = ["Australia/Lord_Howe", "America/Santiago", "America/Havana", "Africa/Casablanca", "Antarctica/Troll"]
FIRST, LAST = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in (2022, 2032))


def field(rng, low, high, stars):
    if rng.random() < stars:
        return "*"
    first, last = sorted(rng.sample(range(low, high + 1), 2))
    step = rng.randint(2, 9)
    return rng.choice([f"{first}", f"{first},{last}", f"{first}-{last}", f"*/{step}", f"{first}-{last}/{step}"])


def near_a_change(rng):
    zone = rng.choice(ODD_ZONES if rng.random() < 0.3 else ZONES)
    instants = [instant for instant, _, _ in zones.changes(zone, FIRST, LAST)]
    middle = rng.choice(instants) if instants else rng.randrange(FIRST, LAST, 60)
    fields = [(0, 59, 0.1), (0, rng.choice([3, 23]), 0.2), (1, 31, 0.8), (1, 12, 0.9), (0, 7, 0.8)]
    return " ".join(field(rng, *each) for each in fields), zone, middle


def by_cronsim(expression, after):
    try:
        return (int(moment.timestamp()) for moment in CronSim(expression, after))
    except CronSimError:  # It refuses dates that never come.
        return None


def by_walking(expression, zone, start, stop):
    """Debian's rule, one real minute at a time. It settles the half-hour changes at which cronsim skips a run."""
    fixed = not any(each.startswith("*") for each in expression.split()[:2])
    matches = (
        moment for moment in CronSim(expression, datetime.fromtimestamp(start - 2 * DAY, UTC).replace(tzinfo=None))
    )
    walls = set(takewhile(lambda wall: wall < stop + DAY, (int(m.replace(tzinfo=UTC).timestamp()) for m in matches)))
    latest = start - 60 + zones.offset_at(zone, start - 60)
    for instant in range(start, stop, 60):
        wall = instant + zones.offset_at(zone, instant)
        if not walls.isdisjoint(range(latest + 60, wall + 60, 60) if fixed else [wall]):
            yield instant
        latest = max(latest, wall)


@pytest.mark.parametrize("seed", range(4))
def test_slots_agree_with_cronsim(seed):
    rng = random.Random(seed)
    agreed = 0
    for _ in range(150):
        expression, zone, middle = near_a_change(rng)
        start, stop = middle - DAY, middle + DAY
        if (oracle := by_cronsim(expression, datetime.fromtimestamp(start - 1, ZoneInfo(zone)))) is None:
            continue
        slots = list(Timing(parse(expression), zone).slots(start, stop))
        if slots == list(takewhile(stop.__gt__, oracle)):
            agreed += 1
        else:
            assert slots == list(by_walking(expression, zone, start, stop)), (expression, zone, middle)
    assert agreed > 135


def test_rare_dates_agree_with_cronsim():
    rng = random.Random(1)
    for _ in range(200):
        date = rng.choice([field(rng, 1, 28, 0.3), "L", "LW"])
        weekday = rng.choice(
            [field(rng, 0, 7, 0.5), f"{rng.randint(0, 7)}L", f"{rng.randint(0, 7)}#{rng.randint(1, 4)}"]
        )
        expression = f"0 0 {date} {field(rng, 1, 12, 0.3)} {weekday}"
        expected = list(islice(by_cronsim(expression, datetime.fromtimestamp(FIRST, UTC)), 3))
        assert Timing(parse(expression)).upcoming(FIRST, 3) == expected, expression


@pytest.mark.parametrize("seed", range(4))
def test_every_question_agrees_from_any_start(seed):
    rng = random.Random(seed)
    for _ in range(60):
        expression, zone, middle = near_a_change(rng)
        windows = [Window(rng.randrange(DAY), rng.randrange(DAY), rng.random() < 0.5) for _ in range(rng.randrange(2))]
        excepted = (middle // DAY + rng.randint(-1, 5),)
        timing = Timing(parse(expression), zone, rng.choice([0, 0, 20]), tuple(windows), excepted)
        whole = list(timing.slots(middle - 2 * DAY, middle + 2 * DAY))
        assert whole == sorted(set(whole))
        for _ in range(8):
            start, stop = sorted(middle + rng.choice([0, 1, 60, 1800, 3600, DAY]) * rng.randint(-2, 2) for _ in "ab")
            part = [slot for slot in whole if start <= slot < stop]
            case = timing, start, stop
            assert list(timing.slots(start, stop)) == part, case
            assert timing.count(start, stop) == len(part), case
            assert timing.last(start, stop) == (part[-1] if part else None), case
            assert timing.includes(middle) == (middle in whole), case
            assert all(map(timing.includes, part[:3])), case
