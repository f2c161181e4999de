"""Timings made as users make them, by chained calls."""

import random
from datetime import UTC, date, datetime, timedelta

from schedtui import Schedule
from schedtui_engine.definition.loading import compile_schedule

NOW = datetime(2027, 1, 4, tzinfo=UTC).timestamp()


def timing_of(chain, zone="UTC", now=NOW, **names):
    """`chain` is the text of the calls, so that a failing case can be read and pasted."""
    schedule = Schedule(zone)
    eval(f"task.{chain}", {"task": schedule.exec("x"), "date": date, "timedelta": timedelta, **names})
    return compile_schedule(schedule, environment="production", host="h", now=now).release.tasks[0].timing


def some_holidays(rng: random.Random):
    """From 2026 to 2030, often several in a row."""
    starts = (date(2026, 1, 1) + timedelta(rng.randrange(5 * 365)) for _ in range(rng.choice([0, 40, 120])))
    return sorted({start + timedelta(day) for start in starts for day in range(rng.choice([1, 1, 2, 9]))})
