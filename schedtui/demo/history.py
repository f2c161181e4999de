"""The shop's past, played by the real planner and recorder under a clock of our own.

It ends with this morning's incidents: a hung task that holds up the night's jobs, a database outage that failed
several tasks, a billing run that was given up, a night without ticks, and a server that froze.
"""

import math
from itertools import pairwise
from random import Random

from msgspec.structs import replace

from schedtui.demo import shop
from schedtui.demo.schedule import schedule
from schedtui_engine.base.clock import ManualClock, start_of_minute
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition.loading import compile_schedule
from schedtui_engine.definition.sources import with_sources
from schedtui_engine.model.fleet import Activity, Lease, Progress, Usage
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import pausing, requests, settling
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.store.contract import Store
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.timing.slots import Timing

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEP = 30 * _MINUTE  # Until the last hour no task is due between these, so no tick is needed there.
_PATH = "/srv/shop/schedule.py"
_LEASE = _DAY  # Leases are long, so that none of the past lapses while the demo is open.
_NO_OUTAGES = 10**6  # Minutes. In the far past there is a tick only when something is due.
_NEED_THE_DATABASE = ("export-invoices", "settle-payments", "score-fraud", "update-shipping", "release-holds")
_SLOWING = "churn-report"
_RETIRED = "sync-legacy-erp"
HUNG = "build-warehouse"

# Each task joined the schedule at one of these ages, in days: the youngest that gives it a full history.
_AGES = (3, 13, 92, 370)
_YOUNG_TASKS = {"send-order-emails": 0, "import-catalog": -1}  # They came an hour ago, and with the last deploy.
_FULL_HISTORY = 12  # Slots.


def make_history(location: str, now: float, *, prefix: str = "schedtui_", frozen: bool = False) -> Settings:
    """Returns the settings with which to go on. `frozen` also plays this minute, for a picture with no runner."""
    # Without automatic catch-up, what the outage took stays owed for the operator to replay.
    settings = Settings(
        schedule=_PATH,
        state=location,
        prefix=prefix,
        host="web-1",
        auto_catch_up=False,
        shutdown_seconds=0,
        lease_seconds=_LEASE,
        prune_after_days=0,
    )
    clock = ManualClock(now)
    with open_store(location, prefix, mode=Mode.SCRATCH, clock=clock) as store:
        _Past(store, settings, clock, frozen).play()
    return settings


def shop_release(now: float, host: str = "web-1") -> Release:
    loaded = compile_schedule(schedule, environment="production", host=host, now=now, path=_PATH)
    return with_sources(loaded, now).release


class _Past:
    def __init__(self, store: Store, settings: Settings, clock: ManualClock, frozen: bool) -> None:
        self.store, self.settings, self.clock, self.frozen = store, settings, clock, frozen
        self.now = now = clock.now()
        self.crash = int(now - 15 * _MINUTE) // _STEP * _STEP  # When web-2 froze.
        self.database_down = self.crash // _HOUR * _HOUR
        self.backup = _latest(5 * _STEP, self.database_down - 2 * _STEP)  # The 02:30 that was missed.
        self.hang = _latest(8 * _STEP, self.crash - 3 * _STEP)
        self.billing = self.backup - _DAY + 7 * _STEP  # 06:00 on the day before.
        self.gaps = [
            (self.backup - 2 * _DAY + 22 * _STEP, 3 * _STEP + 420),
            (self.backup - 5 * _STEP, 5 * _STEP + 1380),
        ]
        release = shop_release(now)
        self.release = replace(release, answered_at=dict.fromkeys(release.answered_at, 0))  # Before every tick.
        self.tasks = {task.name: task for task in self.release.tasks}
        self.servers: list[Simulation] = []

    def play(self) -> None:
        last_night, last_hour = self.gaps[-1][0], self.crash - _HOUR
        starts = [last_night - age * _DAY for age in reversed(_AGES)]
        for age, (start, stop) in zip(reversed(_AGES), pairwise(starts), strict=False):
            release = self._release_at(age)
            due = {slot for task in release.tasks for slot in task.timing.slots(start, stop)}
            self._tick_at(sorted({start, *due}), release, outage_after_minutes=_NO_OUTAGES, auto_catch_up=True)
        older = self._release_at(_AGES[0])
        self._tick_at([starts[-1]], older, outage_after_minutes=_NO_OUTAGES)
        self._tick_at(self._every(_STEP, starts[-1] + 1, last_night + 1), older, auto_catch_up=True)
        self._tick_at(self._every(_STEP, last_night + 1, last_hour), older)
        older = self._release_at(0)
        self._tick_at(self._every(5 * _MINUTE, last_hour, self.crash), older)
        self._lose_a_server(older)
        self._deploy()
        for server in self.servers:
            self._move_elsewhere(server)

    def _release_at(self, age: int) -> Release:
        """The schedule as it was that many days ago."""
        tasks = [task for task in self.release.tasks if self._age_of(task) >= age]
        if age == _AGES[1]:
            tasks.append(replace(self.tasks["churn-report"], id=digest(_RETIRED), key=_RETIRED, name=_RETIRED))
        if age > _AGES[1]:
            tasks = [
                replace(task, timing=Timing("0 6 * * *", shop.ZONE)) if task.name == "backup" else task
                for task in tasks
            ]
        return replace(self.release, id=digest(str(age)), schedule_digest=digest(str(age)), tasks=tuple(tasks))

    def _age_of(self, task: Task) -> int:
        if task.name in _YOUNG_TASKS:
            return _YOUNG_TASKS[task.name]
        if task.name in ("backup", _SLOWING) or not task.timing.fires:
            # The backup's calendar and the report's growing duration both need whole months of history.
            return _AGES[2]
        for age in _AGES:
            if task.timing.count(int(self.now) - age * _DAY, int(self.now)) >= _FULL_HISTORY:
                return age
        return _AGES[-1]

    def _every(self, step: int, start: int, stop: int) -> list[int]:
        steps = range(-(-start // step) * step, stop, step)
        ticks = [at for at in steps if not any(0 < at - began < length for began, length in self.gaps)]
        return sorted((*ticks, *(sum(gap) for gap in self.gaps if start < sum(gap) < stop)))

    def _tick_at(
        self, instants: list[int], release: Release, *, outage_after_minutes: float = 45, auto_catch_up: bool = False
    ) -> None:
        settings = replace(self.settings, outage_after_minutes=outage_after_minutes, auto_catch_up=auto_catch_up)
        servers = [self._server(release, replace(settings, host=host)) for host in ("web-1", "web-2")]
        for at in instants:
            self.clock.set(at + 0.2)
            server = servers[_local(at) // _STEP % 3 == 0]
            if at == self.hang:  # That run keeps a lease of its own.
                self.servers.append(server := self._server(release, replace(settings, lease_seconds=4 * _LEASE)))
            server.tick()
            for delay in self._follow_ups(at) if any(task.needs for task in release.tasks) else ():
                self.clock.set(at + delay)
                server.tick(Purpose.STEP)
            self._operate(at)
        for server in servers:
            server.close()

    def _follow_ups(self, at: int) -> list[int]:
        """The seconds after a tick at which a runner would start what needed another task, or failed and is retried."""
        night = _local(at) % _DAY == 8 * _STEP and at < self.hang
        return ([3 * _MINUTE] if self._feed_fails(at) else []) + ([14 * _MINUTE, 16 * _MINUTE] if night else [])

    def _operate(self, at: int) -> None:
        """What people did in the minutes after the tick of `at`."""
        operator = Operator(self.store, self.settings, self.clock, user="oncall")
        self.clock.set(at + (18 if at % _STEP == 0 else 3) * _MINUTE)
        if _local(at) % _DAY == 12 * _STEP and _local(at) // _DAY % 7 == 4 and at > self.now - 90 * _DAY:
            view = overview(operator)
            requests.run_now(operator, view, self.tasks["reset-staging"])
            self.clock.advance(4 * _MINUTE)
            requests.run_now(operator, view, self.tasks["resync-customer"], {"customer": 100 + _local(at) // _DAY % 67})
        if at == self.billing - _DAY + 6 * _STEP:
            for row in overview(operator).given_up:
                settling.resolve(replace(operator, via="console"), row.id, "charged by hand")
        elif at == self.backup - 11 * _STEP:
            pausing.pause(
                replace(operator, user="ops", via="console"), self.tasks["sync-stock"], "supplier is moving its API"
            )
        elif at == sum(self.gaps[-1]):
            requests.replay(operator, only="export-invoices")

    def _lose_a_server(self, release: Release) -> None:
        """web-2 freezes in the middle of a run. It has missed renewals of its lease, which has not lapsed yet."""
        settings = replace(self.settings, host="web-2", outage_after_minutes=45, lease_seconds=_LEASE / 4)
        self.servers.append(server := self._server(release, settings))
        self.clock.set(self.crash + 0.2)
        server.tick()

    def _deploy(self) -> None:
        server = self._server(self.release, self.settings)
        self.clock.set(self.crash + 45)
        pausing.interrupt(Operator(self.store, self.settings, self.clock, user="deploy"))
        for at in range(self.crash + _MINUTE, start_of_minute(self.now) + self.frozen, _MINUTE):
            self.clock.set(at + 0.2)
            server.tick()
        if self.frozen:
            self.servers.append(server)
        else:
            server.close()

    def _move_elsewhere(self, server: Simulation) -> None:
        """Its lease then outlives this process, and its runs report what a real runner would."""
        lease, changes = self.store.get(Lease, server.lease_holder.id), Changes()
        assert lease
        changes.put(lease, process=replace(lease.process, namespace="another machine"))
        running = [
            row for row in overview(Operator(self.store, self.settings, self.clock)).running if row.owner == lease.id
        ]
        changes.put(Activity(id=lease.id, at=self.now, running={row.id: self._usage(row) for row in running}))
        self.store.commit(changes)

    def _usage(self, row: Row) -> Usage:
        if row.task == HUNG:
            return Usage(0, 1_420_000_000, Progress(5, 8, "payments"))
        if row.task == "rebuild-search":
            return Usage(96, 610_000_000, Progress(4, 10))
        return Usage(14, 88_000_000, Progress(self.now - row.slot, 60))

    def _server(self, release: Release, settings: Settings) -> Simulation:
        return Simulation(self.store, release, settings, self.clock, self._perform)

    def _perform(self, row: Row) -> Performance:
        task, dice = row.task, Random(f"{row.task_id}{row.slot}{len(row.attempts)}")
        started_at = row.attempts[-1].started_at
        fails, left = self._fails(row, dice), self.now - started_at
        is_shell = task in self.tasks and self.tasks[task].summary == shop.BATCHES
        lines = (
            shop.shell_lines(fails=fails) if is_shell else shop.lines_of(task, str(row.slot), started_at, fails=fails)
        )
        if task == HUNG and row.slot == self.hang:
            return _still_running(shop.hung_lines(str(row.slot), started_at))
        if task == "rebuild-search" and row.slot == self.crash:
            return _still_running(lines[:4])
        if self.frozen and task == "import-catalog" and row.slot == start_of_minute(self.now):
            return _still_running(lines[: int(len(lines) * left / 60)])
        swing = 0 if task == "import-catalog" else 0.3
        busier_by_day = 1 - swing * math.cos((_local(row.slot) - 3 * _HOUR) / _DAY * math.tau)
        growth = max(1 - (self.now - row.slot) / (50 * _DAY), 0.2) if task == _SLOWING else 1
        seconds = max(min(shop.usual_seconds(task) * growth * busier_by_day * dice.uniform(0.85, 1.1), left), 0)
        return Performance(
            status=Status.FAILED if fails else Status.SUCCEEDED,
            seconds=seconds,
            exit_code=2 if fails and is_shell else None,
            error=lines[-1] if fails else "",
            output=_text(lines),
            cpu_seconds=seconds * dice.uniform(0.1, 0.3),
            peak_memory=int(Random(task).uniform(40e6, 300e6) * dice.uniform(0.95, 1.05)),
        )

    def _fails(self, row: Row, dice: Random) -> bool:
        first = len(row.attempts) == 1
        if row.task in _NEED_THE_DATABASE:
            return row.slot >= self.database_down
        if row.task == "bill-subscriptions":
            return row.slot in (self.billing, self.billing - _DAY)
        if row.task == "backup":
            return _local(row.slot) // _DAY == _local(self.backup) // _DAY - 61
        if row.task == "push-product-feed":
            return first and self._feed_fails(row.slot)
        return row.task == "sync-crm" and row.slot < self.billing and first and dice.random() < 0.03

    def _feed_fails(self, slot: int) -> bool:
        return _local(slot) % (10 * _HOUR) == 0 and slot < min(self.gaps[-1][0], self.hang)


def _local(instant: int) -> int:
    """The shop's zone never changes its offset, so its days are all as long as `_DAY`."""
    return instant + shop.UTC_OFFSET


def _latest(time_of_day: int, until: int) -> int:
    return until - (_local(until) - time_of_day) % _DAY


def _still_running(lines: list[str]) -> Performance:
    return Performance(status=Status.RUNNING, output=_text(lines))


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
