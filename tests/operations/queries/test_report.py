"""A report accounts for every slot that was due."""

import os
import random
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import pytest
from msgspec.structs import asdict

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import backfill, pausing, requests, settling
from schedtui_engine.operations.queries import report as reports
from schedtui_engine.operations.queries.report import Statement, accounts, calendar, exceptions, report
from schedtui_engine.runner.simulation import Performance
from schedtui_engine.state.pruning import prune
from tests.support.world import World, at

HOUR, DAY = 3600, 86400
HOLIDAYS = (date(2026, 6, 19), date(2026, 7, 1), date(2026, 7, 31), date(2026, 8, 20))
START = int(at("2026-06-01T00:00"))


def statements(world, start, end, **choice):
    return {each.task: each for each in report(world.operator, world.view, start, end, **choice)}


def test_each_fate_has_its_column(world):
    world.define(a=lambda t: t.hourly().replay_on_catchup(max_attempts=1), b=lambda t: t.hourly().tag("plain"))
    world.tick("00:00")
    world.outcome = lambda row: Status.FAILED
    world.tick("01:00")
    world.outcome = lambda row: Status.SUCCEEDED
    settling.resolve(world.operator, world.rows("a")[-1].id, "paid by hand")
    world.tick("04:00")
    requests.run_now(world.operator, world.view, world.task("b"))
    world.tick("04:01")
    pausing.pause(world.operator, None)
    world.tick("05:00")
    world.clock.set(at("06:30"))
    assert statements(world, START, at("23:59")) == {
        "a": Statement("a", due=7, on_time=2, late=2, resolved=1, open=2),
        "b": Statement("b", due=7, on_time=2, failed=1, missed=2, skipped=1, open=1),
    }
    assert statements(world, at("03:00"), at("03:00"), tag="plain") == {"b": Statement("b", due=1, missed=1)}
    found = accounts(world.operator, world.view, START, at("02:00"))
    rows = exceptions(world.operator, world.view, found, START, at("02:00"))
    assert sorted((row.task, row.slot, row.count, row.reason_text) for row in rows) == [
        ("a", at("01:00"), 1, "resolved by ops: paid by hand"),
        ("b", at("01:00"), 1, ""),
        ("b", at("02:00"), 1, "no tick came in time"),
    ]


def test_waiting_for_a_needed_run_is_late_only_if_that_run_was(world, monkeypatch):
    monkeypatch.setattr(world, "_perform", lambda _: Performance(seconds=600))
    world.define(
        backup=lambda t: t.daily_at("02:00").replay_on_catchup(),
        upload=lambda t: t.needs("backup").replay_on_catchup(),
        verify=lambda t: t.needs("upload").replay_on_catchup(),
    )
    for hour in ("2026-06-01T02", "2026-06-02T05"):
        for minute in ("00", "10", "20"):
            world.tick(f"{hour}:{minute}")
    end = world.clock.now()
    assert list(statements(world, START, end).values()) == [
        Statement(name, due=2, on_time=1, late=1) for name in ("backup", "upload", "verify")
    ]
    found = accounts(world.operator, world.view, START, end, "verify")
    late = exceptions(world.operator, world.view, found, START, end, late=True)
    assert [row.slot for row in late] == [at("2026-06-02T02:00")]
    days = calendar(world.operator, world.task("verify"), date(2026, 6, 1), date(2026, 6, 2))
    assert [(day.on_time, day.late) for day in days.values()] == [(1, 0), (0, 1)]


def test_a_slot_that_had_passed_before_its_timing_came_is_due_before_and_after_pruning(world):
    world.define(a=lambda t: t.daily_at("04:00").replay_on_catchup(), b=lambda t: t.hourly())
    world.tick("00:00")
    world.define(a=lambda t: t.daily_at("02:00").replay_on_catchup(), b=lambda t: t.once_at("2026-06-01T01:30"))
    world.tick("03:30")
    before = statements(world, at("01:15"), at("02:00"))
    assert before == {"a": Statement("a", due=1, late=1), "b": Statement("b", due=2, missed=2)}
    world.tick("2026-06-02T02:00")
    list(prune(world.store, world.clock.now(), days=0.5, keep_runs=20, spare=0))
    after = statements(world, at("01:15"), at("02:00"))
    assert after == {"a": Statement("a", due=1, pruned=1), "b": Statement("b", due=2, pruned=2)}


def test_a_backfill_inside_an_earlier_timings_outage_hides_none_of_it(world):
    world.define(a=lambda t: t.hourly())
    world.tick("00:00")
    world.define(a=lambda t: t.hourly_at(30))
    world.tick("05:15")
    backfill.backfill(world.operator, world.view, world.task("a"), at("02:30"), at("02:30"))
    world.tick("05:16")
    assert statements(world, START, at("02:00")) == {"a": Statement("a", due=3, on_time=1, missed=2)}
    assert statements(world, at("02:15"), at("05:00")) == {"a": Statement("a", due=4, late=1, missed=3)}


def test_calendar_cuts_an_outage_at_local_midnights(world):
    world.define(a=lambda t: t.hourly().timezone("America/New_York"))
    world.tick("2026-03-07T12:00-05:00")
    world.tick("2026-03-09T05:00-04:00")
    assert calendar(world.operator, world.task("a"), date(2026, 3, 6), date(2026, 3, 31)) == {
        date(2026, 3, 6): Statement("a"),
        date(2026, 3, 7): Statement("a", due=12, on_time=1, missed=11),
        date(2026, 3, 8): Statement("a", due=23, missed=23),
        date(2026, 3, 9): Statement("a", due=6, on_time=1, missed=5),
    }


@pytest.mark.parametrize(
    ("start", "end", "words"),
    [
        ("12:00", "11:00", "before its start"),
        ("13:00", "14:00", "still to come"),
        ("2001-01-01T00:00", "12:00", "at most ten years"),
        ("09:00", "10:00", "before the ledger begins at 2026-06-01 12:00 UTC"),
    ],
)
def test_a_period_that_makes_no_sense_is_refused(world, start, end, words):
    world.define(a=lambda t: t.hourly())
    world.tick("12:00")
    with pytest.raises(BadInput, match=words):
        statements(world, at(start), at(end))


class When(NamedTuple):
    """A timing, with arithmetic of its own that says which instants are slots."""

    chain: Callable
    has: Callable
    once: int | None = None


def moment(instant):
    return datetime.fromtimestamp(instant, UTC)


def business_days(day):
    days = (day.replace(day=1) + timedelta(number) for number in range(31))
    return [each for each in days if each.month == day.month and each.weekday() < 5 and each not in HOLIDAYS]


def in_minutes(chance, now):
    count, start = chance.choice([5, 10, 20]), now + chance.randrange(-90, 30) * 60
    return chance.choice([
        When(lambda t: t.cron(f"*/{count} * * * *"), lambda s: s % (count * 60) == 0),
        When(lambda t: t.hourly_at(count), lambda s: s % HOUR == count * 60),
        When(lambda t: t.every(minutes=count + 2), lambda s: s % ((count + 2) * 60) == 0),
        When(lambda t: t.every(minutes=45).starting(moment(start)), lambda s: s >= start and (s - start) % 2700 == 0),
    ])  # fmt: skip


def in_days(chance, now):
    hour, nth, start = chance.choice([2, 9, 17]), chance.choice([1, 3, -1]), moment(now).date() + timedelta(2)
    time, index = f"{hour:02}:00", nth - 1 if nth > 0 else nth

    def rolled_back(day):
        return max(each for each in business_days(day) if each.day <= 20)

    chain, is_its_day = chance.choice([
        (lambda t: t.daily_at(time), lambda day: True),
        (lambda t: t.every(days=3).starting(start).at(time), lambda day: day >= start and (day - start).days % 3 == 0),
        (lambda t: t.monthly_on_business_day(nth, time, HOLIDAYS), lambda day: day == business_days(day)[index]),
        (lambda t: t.monthly_on(20, time).roll_back(HOLIDAYS), lambda day: day == rolled_back(day)),
    ])  # fmt: skip
    return When(chain, lambda s: s % DAY == hour * HOUR and is_its_day(moment(s).date()))


class Scale(NamedTuple):
    step: int  # Every slot and every tick falls on a multiple of this.
    timing: Callable
    gaps: tuple  # Between ticks, in steps.


SCALES = {
    "minutes": Scale(60, in_minutes, (1, 5, 5, 7, 10, 95, 200)),
    "days": Scale(HOUR, in_days, (1, 7, 8, 9, 24, 100, 400)),
}
PERIODS = ("%Y-%m", "%G-%V", "%F", "%F %H")


class Job:
    """A task whose slots are counted here."""

    def __init__(self, name, chance, scale):
        self.names, self.replays, self.due = [name], chance.random() < 0.5, set()
        self._chance, self._scale, self.when = chance, scale, None
        self.retime(START)

    def chain(self, task):
        self.when.chain(task).description(self.names[0])
        if self.names[1:]:
            task.renamed_from(*self.names[:-1])
        return task.replay_on_catchup(max_attempts=2, max_occurrences=3) if self.replays else task

    def pass_time(self, start, now):
        self.due.update(filter(self.when.has, range(start, now + 1, self._scale.step)))

    def retime(self, now):
        old, new, kind = self.when, self._scale.timing(self._chance, now), self._chance.random()
        near = now + self._chance.randrange(-100, 300) * self._scale.step
        if kind < 0.2:
            new = When(lambda t: t.once_at(moment(near)), near.__eq__, near)
            self.due |= {near} if near < now else set()  # It is recorded as missed.
        elif kind < 0.4:
            endless, end = new, max(near, now) + 1200 * self._scale.step // self._chance.choice([1, 12])
            if any(map(endless.has, range(now, end + 1, self._scale.step))):
                new = When(lambda t: endless.chain(t).until(moment(end)), lambda s: s <= end and endless.has(s))
        if old and self.replays and not (old.once or new.once):
            self._make_up(old, new, now)
        self.when = new
        self.pass_time(now, now)

    def _make_up(self, old, new, now):
        """A task that keeps its pace is owed the new timing's slot, if the change would leave its period with none."""
        step = self._scale.step
        for form in PERIODS if step == HOUR else PERIODS[-1:]:
            around = range(now - 750 * step, now + 750 * step, step)
            period = [each for each in around if f"{moment(each):{form}}" == f"{moment(now):{form}}"]
            before, after = ([each for each in period if when.has(each)] for when in (old, new))
            if len(before) == len(after) == 1:
                if after[0] < now < before[0] and self.due.isdisjoint(period):
                    self.due.add(after[0])
                return


def live(world, chance, scale):
    """Gives the jobs after outages, failures, pauses, re-timings, renames and prunings."""
    jobs, now = [Job(f"job{number}", chance, scale) for number in range(3)], START
    world.outcome = lambda row: Status.FAILED if chance.random() < 0.2 else Status.SUCCEEDED
    for step in range(25):
        before, now = now, now + (chance.choice(scale.gaps) * scale.step if step else 0)
        world.clock.set(now)
        for job in jobs:
            job.pass_time(before, now)
        event, job = chance.random() if step else 1, chance.choice(jobs)
        if event < 0.3:
            job.retime(now)
        elif event < 0.4:
            job.names.append(f"{job.names[0]}-{step}")
        elif event < 0.5:
            pausing.pause(world.operator, None, seconds=60 * scale.step)
        elif event < 0.55:
            requests.run_now(world.operator, world.view, world.task(job.names[-1]))
        elif event < 0.65 and (owed := [row for row in world.rows() if row.unsettled]):
            chance.choice([settling.resolve, settling.cancel])(world.operator, chance.choice(owed).id)
        elif event < 0.72:
            list(prune(world.store, now, days=scale.step / 300, keep_runs=20, spare=0))
        world.define(**{job.names[-1]: job.chain for job in jobs})
        world.tick()
    world.clock.set(end := now + chance.choice([0, 60 * scale.step]))
    for job in jobs:
        job.pass_time(now, end)
    return jobs


def check_balance(world, chance, scale, monkeypatch):
    jobs = live(world, chance, scale)
    rows, now = [row for row in world.rows() if not row.is_extra], int(world.clock.now())
    for _ in range(8):
        monkeypatch.setattr(reports, "_MOST_SCANS", chance.choice([0, 20]))
        monkeypatch.setattr(reports, "_ROWS_PER_READ", chance.choice([30, 1000]))
        start = chance.randrange(START - 120 * scale.step, now + 1, scale.step)
        end = chance.randrange(max(start, START), now + 60 * scale.step, scale.step)
        found = statements(world, start, end)
        assert found.keys() == {job.names[-1] for job in jobs}
        for job in jobs:
            counts = asdict(found[job.names[-1]])
            del counts["task"]
            assert counts.pop("due") == sum(counts.values()) == sum(start <= slot <= end for slot in job.due)
            own = [row for row in rows if row.task in job.names]
            ended = Counter(row.status for row in own for slot in row.slots() if start <= slot <= end and not row.owed)
            assert counts["on_time"] + counts["late"] == ended[Status.SUCCEEDED]
            assert [counts[each] for each in ("failed", "missed", "resolved")] == [
                ended[each] for each in ("failed", "missed", "resolved")
            ]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("seed", range(int(os.environ.get("REPORT_LIVES", 6))))
def test_report_balances_against_slots_counted_by_arithmetic(world, scale, seed, monkeypatch):
    check_balance(world, random.Random(seed), SCALES[scale], monkeypatch)


@pytest.mark.parametrize("shared_state", ["redis", "postgres", "mysql"], indirect=True)
def test_report_balances_on_every_server(shared_state, monkeypatch):
    world = World(*shared_state)
    with world.store:
        check_balance(world, random.Random(100), SCALES["minutes"], monkeypatch)
