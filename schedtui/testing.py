"""For the tests of your own schedule. Nothing here runs a task or touches your state.

    def test_billing_survives_a_weekend_down():
        schedule = load_schedule("schedule.py")
        plan = schedule.plan_catch_up("2026-03-06T18:00", "2026-03-09T08:00")
        assert [slot.day for slot in plan.replays_of("bill")] == [7, 8, 9]

A time is a date, a datetime or ISO 8601. With no zone it is in the task's, or in UTC where there is no one task. A date
that ends a range of slots is its whole day.
"""

import atexit
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime
from functools import cache
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from schedtui.checking import load_checked
from schedtui.presentation.timings import timing_in_words
from schedtui_engine.api.run import Origin, Run
from schedtui_engine.base.clock import Clock, ManualClock
from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.loading import load_settings
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition.loaded_schedule import Loaded
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Source, Status
from schedtui_engine.model.params import as_python, checked
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.operations.queries.lookup import one_task
from schedtui_engine.operations.queries.overview import before_any_tick
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Simulation
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import open_store
from schedtui_engine.timing import zones
from schedtui_engine.timing.expression import NEVER
from schedtui_engine.timing.moments import instant_of, local, parse_moment
from schedtui_engine.timing.slots import Timing

__all__ = ["CatchUp", "LoadedSchedule", "Slot", "load_schedule", "make_run"]

Time = date | str

_RUNS = count(1)


class Slot(Struct, frozen=True):
    task: str
    scheduled_for: datetime  # In the task's zone.


class CatchUp(Struct, frozen=True):
    """What the first tick after an outage does."""

    replays: list[Slot]  # In running order.
    missed: dict[str, int]  # For each task, how many slots will never run.
    remaining: int  # Slots that stay owed, for later passes.

    def replays_of(self, task: str) -> list[datetime]:
        return [slot.scheduled_for for slot in self.replays if slot.task == task]


class LoadedSchedule:
    def __init__(self, loaded: Loaded, settings: Settings) -> None:
        self._release, self._definitions, self._settings = loaded.release, loaded.definitions, settings
        self._view = before_any_tick(loaded.release.tasks, settings, 0)

    @property
    def names(self) -> list[str]:
        """Of the tasks that run in this environment and on this host, in definition order, dynamic ones last."""
        return [task.name for task in self._release.tasks if not (task.dormant or task.error)]

    def task(self, name: str) -> Task:
        if (found := one_task(self._view, name)).error:
            raise BadInput(f"{name} is invalid: {found.error}")
        return found

    def describe(self, task: str) -> str:
        """Its timing, in the words that `schedtui list` shows."""
        return timing_in_words(self.task(task))

    def slots(self, task: str, start: Time, end: Time) -> list[datetime]:
        """Both ends count."""
        found = self.task(task)
        zone = zones.named(found.timing.zone)
        slots = found.timing.slots(_instant(start, zone.key), _instant(end, zone.key, end=True) + 1)
        return [] if found.dormant else [datetime.fromtimestamp(slot, zone) for slot in slots]

    def run(self, task: str, slot: Time, /, **params: object) -> Run:
        """The `Run` that the task would get, with its zone, context, params and previous slot. See `make_run`.

        A date will do for the only slot of that day. A task that has no slots takes any time.
        """
        found = self.task(task)
        timing, zone = found.timing, found.timing.zone
        start, stop = _instant(slot, zone), _instant(slot, zone, end=True) + 1
        if timing.fires and (count := timing.count(start, stop)) != 1:
            near = [local(each, zone) for each in (timing.last(0, start), timing.first(start)) if each is not None]
            raise BadInput(f"{found.name} has {count or 'no'} slots at {slot}. The nearest: {', '.join(near)}.")
        instant = timing.first(start, stop) or start
        run = make_run(
            datetime.fromtimestamp(instant, zones.named(zone)),
            task=found.name,
            context=self._definitions[found.id].context,
            params=as_python(found, checked(found, params)),
        )
        return replace(run, slot_before=timing.last(0, instant), source=run.source if timing.fires else Source.MANUAL)

    def plan_catch_up(self, last_tick: Time, next_tick: Time) -> CatchUp:
        """Plays both ticks with the real planner, on a store of its own. Runs succeed, and no filter is called."""
        start, end = (_instant(time, "UTC") for time in (last_tick, next_tick))
        if end < start:
            raise BadInput("the outage ends before it starts")
        clock = ManualClock(start)
        with tempfile.TemporaryDirectory() as folder, open_store(f"{folder}/state.db", clock=clock) as store:
            release = replace(self._release, answered_at=dict.fromkeys(self._release.answered_at, start))
            simulation = Simulation(store, release, self._settings, clock)
            _tick(simulation)
            before = {row.id for row in store.find(All(Row))}
            clock.set(end)
            replays = _tick(simulation)
            rows = [row for row in store.find(All(Row)) if row.id not in before]
            simulation.close()
        missed: Counter[str] = Counter()
        for row in sorted(rows, key=lambda row: row.slot):
            missed[row.task] += row.count if row.status is Status.MISSED and not row.owed else 0
        return CatchUp([self._slot(row) for row in replays], dict(+missed), sum(row.count for row in rows if row.owed))

    def _slot(self, row: Row) -> Slot:
        zone = zones.named(self._view.by_id[row.task_id].timing.zone)
        return Slot(row.task, datetime.fromtimestamp(row.slot, zone))


def _tick(simulation: Simulation) -> list[Row]:
    """The replays of one tick, with those that had to wait for another task or for a resource."""
    plan, started = simulation.claim(), []
    while plan.lines:
        for line in plan.lines:
            simulation.play(line)
            started += line
        plan = simulation.claim(Purpose.UNBLOCK)
    return [row for row in started if row.is_replay]


def load_schedule(path: str | PathLike[str] = "schedule.py", **settings: Any) -> LoadedSchedule:
    """Loads and checks it as `schedtui check` does. `settings`, such as `environment`, beat those of its file."""
    # The state and the secrets are not used, so the variables that they name need not be set.
    unused: dict[str, Any] = {"state": "unused.db", "alerts": "", "heartbeat_url": "", "mail": ""}
    found = load_settings(schedule=str(path), **(unused | settings))
    return LoadedSchedule(load_checked(found, Clock().now()), found)


def make_run(
    scheduled_for: Time,
    *,
    task: str = "task",
    timezone: str | None = None,
    is_replay: bool = False,
    attempt: int = 1,
    context: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    previous_slot: Time | None = None,
    last_success_slot: Time | None = None,
    state: str | PathLike[str] | None = None,
) -> Run:
    """A `Run` to call your function with. It has no outages, and is never interrupted.

    Each has an empty memory for `once_per_period`, unless several share a `state`, such as `tmp_path / "state.db"`.
    """
    zone = timezone or getattr(getattr(scheduled_for, "tzinfo", None), "key", "UTC")
    id = f"test-{next(_RUNS)}"
    settings = Settings()
    location = str(state or _scratch() / f"{id}.db")
    task_id = ""
    if last_success_slot is not None:
        task_id = _record_success(location, settings, task, _instant(last_success_slot, zone))
    return Run(
        id=id,
        task=task,
        slot=_instant(scheduled_for, zone),
        timezone=zone,
        source=Source.CATCHUP if is_replay else Source.SCHEDULED,
        is_replay=is_replay,
        attempt=attempt,
        context=dict(context or {}),
        params=dict(params or {}),
        task_id=task_id,
        slot_before=None if previous_slot is None else _instant(previous_slot, zone),
        origin=Origin(location, settings.prefix, settings.host, settings.lease_seconds),
    )


def _record_success(location: str, settings: Settings, name: str, slot: int) -> str:
    """Returns the id of a new ledger with this one success, which is where a run looks for it."""
    task = Task(id=os.urandom(6).hex(), key=name, name=name, kind=Kind.CALL, timing=Timing(NEVER))
    running = transitions.started(transitions.waiting(task, slot), task, settings.host, slot, 1)
    result = replace(running.attempts[-1], status=Status.SUCCEEDED, finished_at=slot)
    with open_store(location, settings.prefix) as store:
        store.update(lambda changes: changes.put(transitions.ended(running, result, 0)))
    return task.id


@cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="schedtui-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _instant(time: Time, zone: str, *, end: bool = False) -> int:
    return instant_of(parse_moment(time) if isinstance(time, str) else time, zone, end=end)
