"""Seventeen months of a 200-task schedule, with failures and outages. The store must level off, and ticks not slow.

    python -m benchmarks.year [DAYS]

Every slot falls on a fifth minute, and so does every tick: those between would find nothing to do.
Pruning spares each task's last 400 rows, so the history of daily tasks grows for longer than a year.
"""

import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from statistics import median
from typing import NamedTuple

from schedtui import Schedule
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition.loading import compile_schedule
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.store.opening import Mode, open_store

DAY = 86400
START = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
MIX = {"*/5 * * * *": 1, "*/15 * * * *": 2, "{minute} * * * *": 12, "{minute} {hour} * * *": 150}
MIX |= {"{minute} {hour} * * 1": 25, "{minute} {hour} 1 * *": 9, "0 0 1 1 *": 1}
ZONES = ("UTC", "Europe/Berlin", "America/New_York")
FULL_ON_DAY = 420
LEVEL = 1.03  # How much the store may grow after that day.
SLOWER = 1.5


class Month(NamedTuple):
    day: int
    runs: int
    outages: int
    rows: int
    megabytes: float
    tick_ms: float  # The median, with its runs recorded. All times are of the processor.
    pruning_ms: float


def schedule(rng: random.Random) -> Schedule:
    made = Schedule()
    for number, form in enumerate(form for form, count in MIX.items() for _ in range(count)):
        expression = form.format(minute=rng.randrange(0, 60, 5), hour=rng.randrange(24))
        task = made.exec("true").name(f"task {number}").cron(expression).timezone(rng.choice(ZONES))
        if number % 2:
            task.replay_on_catchup()
        if number % 5 == 0:
            task.without_overlapping()
    return made


def simulate(path: str, days: int) -> list[Month]:
    rng, clock, settings = random.Random(1), ManualClock(START), Settings(host="web-1")
    release = compile_schedule(schedule(rng), environment=settings.environment, host=settings.host, now=START).release
    runs = outages = 0

    def perform(_: Row) -> Performance:
        nonlocal runs
        runs += 1
        status = Status.FAILED if rng.random() < 0.01 else Status.SUCCEEDED
        return Performance(status=status, seconds=1, output="done\n" * 40 * (rng.random() < 0.2))

    months = []
    with open_store(path, mode=Mode.SCRATCH, clock=clock) as store:
        runner = Simulation(store, release, settings, clock, perform)
        for day in (*range(30, days - 15, 30), days):
            ticks: list[float] = []
            prunings = [0.0]
            while clock.now() < START + day * DAY:
                began = time.process_time()
                plan = runner.tick()
                (ticks if plan.prune_as_of is None else prunings).append((time.process_time() - began) * 1000)
                down = rng.random() < 1 / 2000
                outages += down
                clock.advance(300 * (rng.choice((3, 12, 50, 400)) if down else 1))
            months.append(Month(day, runs, outages, *_size(path), median(ticks), max(prunings)))
            print("{:>5} {:>8} {:>8} {:>8} {:>7.1f} {:>8.2f} {:>11.0f}".format(*months[-1]), flush=True)
    return months


def _size(path: str) -> tuple[int, float]:
    with closing(sqlite3.connect(path)) as database:
        questions = "SELECT count(*) FROM schedtui_ledger", "PRAGMA page_count", "PRAGMA page_size"
        rows, pages, page_size = (database.execute(question).fetchone()[0] for question in questions)
    return rows, pages * page_size / 1e6


def main(days: int = 510) -> int:
    print("  day     runs  outages     rows      MB  tick ms  pruning ms")
    with tempfile.TemporaryDirectory() as folder:
        months = simulate(f"{folder}/state.db", days)
    full = next((month for month in months[:-1] if month.day == FULL_ON_DAY), None)
    growth = months[-1].megabytes / full.megabytes if full else 0
    slowing = months[-1].tick_ms / months[0].tick_ms
    print(f"The store ends at {growth:.2f} times its size on day {full.day}." if full else "Too short to level off.")
    print(f"A tick ends at {slowing:.2f} times its cost in the first month.")
    return int(growth > LEVEL or slowing > SLOWER)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
