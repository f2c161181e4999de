"""A report accounts for every slot that was due."""

import random
from collections import Counter
from datetime import date

import pytest
from msgspec.structs import asdict

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import pausing, requests, settling
from schedtui_engine.operations.queries import report as reports
from schedtui_engine.operations.queries.report import Statement, accounts, calendar, exceptions, report
from schedtui_engine.state.pruning import prune
from tests.support.world import World, at

HOUR = 3600
START = int(at("2026-06-01T00:00"))


@pytest.fixture
def world(tmp_path):
    world = World(str(tmp_path / "state.db"))
    with world.store:
        yield world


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
        ("09:00", "10:00", "before the ledger begins at 2026-06-01T12:00"),
    ],
)
def test_a_period_that_makes_no_sense_is_refused(world, start, end, words):
    world.define(a=lambda t: t.hourly())
    world.tick("12:00")
    with pytest.raises(BadInput, match=words):
        statements(world, at(start), at(end))


class Job:
    """A task whose slots are counted here, by arithmetic. Its paces all differ, so no deploy adds or skips a slot."""

    def __init__(self, name, chance):
        self.names, self.minutes, self.replays = [name], chance.choice([5, 10, 20]), chance.random() < 0.5
        self.due = set()

    def chain(self, task):
        task.cron(f"*/{self.minutes} * * * *").description(self.names[0])
        if self.names[1:]:
            task.renamed_from(*self.names[:-1])
        return task.replay_on_catchup(max_attempts=2, max_occurrences=3) if self.replays else task

    def pass_time(self, start, now):
        self.due.update(slot for slot in range(start, now + 1, 60) if slot % (self.minutes * 60) == 0)


def live(world, chance):
    """Gives the jobs after outages, failures, pauses, re-timings, renames and prunings."""
    jobs, now = [Job(f"job{number}", chance) for number in range(3)], START
    world.outcome = lambda row: Status.FAILED if chance.random() < 0.2 else Status.SUCCEEDED
    for step in range(25):
        before, now = now, now + (chance.choice([1, 5, 5, 7, 10, 95, 200]) * 60 if step else 0)
        world.clock.set(now)
        for job in jobs:
            job.pass_time(before, now)
        event, job = chance.random() if step else 1, chance.choice(jobs)
        if event < 0.2:
            job.minutes = chance.choice([5, 10, 20])
            job.pass_time(now, now)
        elif event < 0.3:
            job.names.append(f"{job.names[0]}-{step}")
        elif event < 0.4:
            pausing.pause(world.operator, None, seconds=HOUR)
        elif event < 0.5:
            requests.run_now(world.operator, world.view, world.task(job.names[-1]))
        elif event < 0.6 and (owed := [row for row in world.rows() if row.unsettled]):
            chance.choice([settling.resolve, settling.cancel])(world.operator, chance.choice(owed).id)
        elif event < 0.65:
            list(prune(world.store, now, days=0.2, keep_runs=20, spare=0))
        world.define(**{job.names[-1]: job.chain for job in jobs})
        world.tick()
    world.clock.set(end := now + chance.choice([0, HOUR]))
    for job in jobs:
        job.pass_time(now, end)
    return jobs


def check_balance(world, chance, monkeypatch):
    jobs = live(world, chance)
    rows, now = [row for row in world.rows() if not row.is_extra], int(world.clock.now())
    for _ in range(8):
        monkeypatch.setattr(reports, "_MOST_SCANS", chance.choice([0, 20]))
        monkeypatch.setattr(reports, "_ROWS_PER_READ", chance.choice([30, 1000]))
        start = chance.randrange(START - HOUR, now + 1, 300)
        end = chance.randrange(max(start, START), now + HOUR, 300)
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


@pytest.mark.parametrize("seed", range(12))
def test_report_balances_against_slots_counted_by_arithmetic(world, seed, monkeypatch):
    check_balance(world, random.Random(seed), monkeypatch)


@pytest.mark.parametrize("shared_state", ["redis", "postgres", "mysql"], indirect=True)
def test_report_balances_on_every_server(shared_state, monkeypatch):
    world = World(*shared_state)
    with world.store:
        check_balance(world, random.Random(100), monkeypatch)
