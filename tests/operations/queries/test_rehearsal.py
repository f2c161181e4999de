import random

import pytest

from schedtui import Schedule
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Status, Trigger
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.queries.dry_run import estimate
from schedtui_engine.operations.queries.rehearsal import rehearse
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance
from schedtui_engine.store.overlay import OverlayStore
from tests.support.world import World, at, short

TIMINGS = ("* * * * *", "*/5 * * * *", "*/7 * * * *", "3,33 * * * *", "10 * * * *")
POLICIES = (None, {}, {}, {"latest_only": True}, {"in_order": True}, {"within": 1200}, {"max_occurrences": 4})


class TimedWorld(World):
    """Each task takes the same time in every run, and a run that would pass `stop` is interrupted."""

    def __init__(self, folder, **seconds):
        super().__init__(str(folder / "state.db"))
        self.seconds, self.stop = seconds, float("inf")

    def _perform(self, row):
        start, seconds = row.last.started_at, self.seconds.get(row.task, 0)
        if start + seconds > self.stop + 5:
            return Performance(status=Status.INTERRUPTED, seconds=self.stop - start)
        self.started.append(f"{row.task} {short(row.slot)}")
        return Performance(seconds=seconds)

    def rehearse(self, down, seconds, **options):
        return rehearse(self.operator, self.view, at(down), seconds, **options)


@pytest.fixture
def timed(tmp_path):
    world = TimedWorld(tmp_path)
    yield world
    world.store.close()


def slots(rows, before=float("inf")):
    return sorted((row.task, slot) for row in rows for slot in row.slots() if slot < before)


def random_schedule(chance, world):
    schedule = Schedule()
    for number in range(5):
        task = schedule.exec("true").name(f"t{number}").cron(chance.choice(TIMINGS))
        world.seconds[f"t{number}"] = chance.choice((0, 1, 2))
        if (policy := chance.choice(POLICIES)) is not None:
            task.replay_on_catchup(**policy)
        if number == 1 and policy == {} and world.replays_all:
            task.needs("t0")
        elif number > 1 and chance.random() < 0.2:
            task.uses("database")
        elif number > 1 and not (policy or {}).get("in_order") and chance.random() < 0.5:
            task.run_in_background()
            world.seconds[f"t{number}"] = chance.choice((40, 200))
        world.replays_all = policy == {}
    return schedule


@pytest.mark.parametrize("seed", range(20))
def test_a_rehearsal_is_what_then_happens(timed, seed):
    chance = random.Random(seed)
    timed.schedule = random_schedule(chance, timed)
    runner = timed.runner()

    def tick(first, stop):
        for now in range(int(first), int(stop), 60):
            timed.clock.set(now)
            runner.tick()
            while runner.tick(Purpose.UNBLOCK).lines:
                pass

    tick(at("12:00"), at("12:11"))
    if chance.random() < 0.3:
        pausing.pause(timed.operator, timed.task("t4"), "")
    down = at("12:11") + chance.randrange(25) * 60 + chance.choice((0, 30))
    up = (down // 60 + chance.randrange(3, 90)) * 60
    before = timed.rows()
    found = rehearse(timed.operator, timed.view, down, up - down)
    assert timed.rows() == before

    timed.stop = down
    tick(at("12:11"), down)
    assert slots(found.cut_short) == slots(row for row in timed.rows() if row.status is Status.INTERRUPTED)
    timed.stop = float("inf")
    tick(up, up + 60 * (min(found.passes, 25) + 6))  # A tick waits five minutes before it retries.
    rows, late = [row for row in timed.rows() if row.slot < up - 60], up - 60
    replayed = [row for row in rows if row.trigger is Trigger.CATCHUP and row.status is Status.SUCCEEDED]
    assert slots(found.replays, late) == slots(replayed)
    assert slots((each.row for each in found.held), late) == slots((row for row in rows if row.owed), late)
    lost = [
        row for row in rows if not row.owed and (row.status is Status.MISSED or row.cause in ("latest_only", "within"))
    ]
    assert slots(found.missed, late) == slots(lost, late)
    assert found.estimate.seconds == sum(timed.seconds[row.task] for row in found.replays)


def test_deadlines_break_by_the_time_that_the_backlog_takes(timed):
    timed.seconds = {"backup": 1500, "upload": 60}
    timed.define(
        backup=lambda task: task.hourly().replay_on_catchup().done_by(7200),
        upload=lambda task: task.needs("backup").replay_on_catchup(),
        digest=lambda task: task.daily_at("14:30").done_by("15:00"),
    )
    timed.tick_each_minute("12:00", "12:01")
    found = timed.rehearse("12:40", 2 * 3600)
    assert [f"{row.task} {short(row.slot)}" for row in found.replays] == [
        *("backup 13:00", "upload 13:00", "backup 14:00", "upload 14:00")
    ]
    assert found.estimate.seconds == 3120
    broken = [(each.row.task, short(each.deadline), each.ends_at and short(each.ends_at)) for each in found.deadlines]
    assert sorted(broken) == [("backup", "15:00", "15:05"), ("digest", "15:00", None)]
    assert [row.task for row in timed.rehearse("12:40", 2 * 3600, only="digest").missed] == ["digest"]


def test_a_long_backlog_keeps_its_order_and_its_times_without_a_write_for_each_slot(timed, monkeypatch):
    timed.seconds = {"free": 10, "gated": 1}
    timed.define(
        free=lambda task: task.every_minute().replay_on_catchup(max_occurrences=100).done_by(60),
        gated=lambda task: task.hourly().replay_on_catchup().uses("database"),
    )
    timed.tick("12:00")
    written, write = [], OverlayStore._write
    monkeypatch.setattr(OverlayStore, "_write", lambda store, changes: written.extend(changes) or write(store, changes))
    found = timed.rehearse("12:00:30", 5 * 3600)
    assert len(written) < 60
    timed.clock.set(found.up)
    started = []
    while replayed := timed.catch_up():
        started += replayed
    assert [f"{row.task} {short(row.slot)}" for row in found.replays if row.is_replay] == started
    assert len(started) > 300
    assert found.estimate.seconds == sum(timed.seconds[row.task] for row in found.replays)
    ends = [each.ends_at for each in found.deadlines]
    assert [end - found.up for end in (*ends[:2], *ends[58:61])] == [10, 20, 590, 600, 611]


def test_a_line_is_cut_where_it_has_come_to_and_a_lock_keeps_a_second_run_away(timed):
    timed.seconds = {"first": 100, "second": 100, "third": 100, "sync": 300}
    timed.define(
        **{name: lambda task: task.hourly() for name in ("first", "second", "third")},
        sync=lambda task: task.every_minute().run_in_background().without_overlapping(),
    )
    timed.tick("12:00")
    assert sorted(row.task for row in timed.rehearse("13:02:30", 600).cut_short) == ["second", "sync"]


def test_an_estimate_counts_the_runs_that_it_knows_nothing_of(timed):
    timed.seconds = {"known": 7}
    timed.define(known=lambda t: t.hourly().replay_on_catchup(), new=lambda t: t.hourly_at(30).replay_on_catchup())
    timed.tick("12:00")
    found = estimate(timed.operator, timed.dry_run("14:10"))
    assert (found.seconds, found.unknown) == (14, 2)


def test_an_estimate_counts_the_replays_that_wait_for_a_resource_which_the_plan_itself_holds(timed):
    timed.seconds = {"a": 7, "b": 10}
    timed.define(**dict.fromkeys("ab", lambda t: t.hourly().replay_on_catchup().uses("db")))
    timed.tick("12:00")
    timed.tick("12:01")
    plan = timed.dry_run("14:10")
    assert (len(plan.catch_up.replays), len(estimate(timed.operator, plan).followers)) == (1, 3)
    assert estimate(timed.operator, plan).seconds == 34


@pytest.mark.parametrize(
    ("down", "seconds", "words"),
    [("11:00", 60, "has passed"), ("2030-01-01T00:00", 60, "366 days"), ("13:00", 1e8, "366 days")],
)
def test_a_range_that_is_past_or_too_long_is_refused(timed, down, seconds, words):
    with pytest.raises(BadInput, match=words):
        timed.rehearse(down, seconds)
