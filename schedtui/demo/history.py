"""A week in the shop, played by the real planner and recorder under a clock of our own."""

import math
from random import Random

from msgspec.structs import replace

from schedtui.demo import shop
from schedtui.demo.schedule import schedule
from schedtui_engine.base.clock import ManualClock, start_of_minute
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition.compile import compile_schedule
from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.model.release import Release
from schedtui_engine.operations.actions import pausing, requests, settling
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.store.contract import Store
from schedtui_engine.store.opening import Mode, open_store

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEP = 30 * _MINUTE  # Until the last deploy no task is due between these, so no tick is needed there.
_NEW_TASKS = ("import-catalog", "send-order-emails")
_PATH = "/srv/shop/schedule.py"


def make_history(location: str, now: float, *, prefix: str = "schedtui_", frozen: bool = False) -> Settings:
    """Returns the settings with which to go on. `frozen` also plays this minute, for a picture with no runner."""
    # Without automatic catch-up, what the outage took stays owed for the operator to replay.
    settings = Settings(
        schedule=_PATH, state=location, prefix=prefix, host="web-1", auto_catch_up=False, shutdown_seconds=0
    )
    clock = ManualClock(now)
    with open_store(location, prefix, mode=Mode.SCRATCH, clock=clock) as store:
        _Week(store, settings, clock, frozen).play()
    return settings


class _Week:
    def __init__(self, store: Store, settings: Settings, clock: ManualClock, frozen: bool) -> None:
        self.store, self.settings, self.clock, self.frozen = store, settings, clock, frozen
        self.now = now = clock.now()
        self.crash = int(now - 15 * _MINUTE) // _STEP * _STEP
        self.backup = int(now - 4 * _HOUR) // _DAY * _DAY + 5 * _STEP  # The latest 02:30 that is well past.
        self.backup += _DAY * (self.backup + _DAY + 3 * _STEP <= now)
        self.billing = self.backup - _DAY + 7 * _STEP  # 06:00 on the day before.
        self.gaps = [
            (self.backup - 4 * _DAY + 22 * _STEP, 3 * _STEP + 420),
            (self.backup - 5 * _STEP, 5 * _STEP + 1380),
        ]
        self.release = compile_schedule(schedule, environment="production", host="web-1", now=now, path=_PATH).release

    def play(self) -> None:
        tasks = tuple(task for task in self.release.tasks if task.name not in _NEW_TASKS)
        older = replace(self.release, id=digest("older"), schedule_digest=digest("older"), tasks=tasks)
        sparse = replace(self.settings, outage_after_minutes=45)
        start, last_night = self.crash - 7 * _DAY, self.gaps[-1][0]
        self._tick_through(start, last_night, older, replace(sparse, auto_catch_up=True))
        self._tick_through(last_night, self.crash, older, sparse)
        self._lose_a_server(older, replace(sparse, host="web-2", lease_seconds=4 * _HOUR))
        self._deploy()

    def _tick_through(self, start: int, stop: int, release: Release, settings: Settings) -> None:
        servers = [self._server(release, replace(settings, host=host)) for host in ("web-1", "web-2")]
        marks = [at for at in range(start, stop, _STEP) if not any(0 < at - began < gap for began, gap in self.gaps)]
        for at in sorted((*marks, *(began + gap for began, gap in self.gaps if start < began + gap < stop))):
            self.clock.set(at + 0.2)
            servers[at // _STEP % 3 == 0].tick()
            self._operate(at)
        for server in servers:
            server.close()

    def _operate(self, at: int) -> None:
        """What people did in the minutes after the tick of `at`."""
        operator = Operator(self.store, self.settings, self.clock, user="oncall")
        self.clock.advance(11 * _MINUTE if at % _STEP == 0 else 3 * _MINUTE)
        if at == self.backup - 3 * _DAY + 16 * _STEP:
            view = overview(operator)
            requests.run_now(operator, view, next(task for task in view.tasks if task.name == "reset-staging"))
        elif at == self.billing - 2 * _DAY + 6 * _STEP:
            for row in overview(operator).given_up:
                settling.resolve(replace(operator, via="console"), row.id, "charged by hand")
        elif at == self.backup - 11 * _STEP:
            task = next(task for task in self.release.tasks if task.name == "sync-stock")
            pausing.pause(replace(operator, user="ops", via="console"), task, "supplier is moving its API")
        elif at == sum(self.gaps[-1]):
            requests.replay(operator, only="export-invoices")

    def _lose_a_server(self, release: Release, settings: Settings) -> None:
        """web-2 freezes in the middle of a run. Its lease is long, so nothing takes the lock from it."""
        server = self._server(release, settings)
        self.clock.set(self.crash + 0.2)
        server.tick()
        lease, changes = self.store.get(Lease, server.lease_holder.id), Changes()
        assert lease
        changes.put(lease, process=replace(lease.process, namespace="another machine"))
        self.store.commit(changes)

    def _deploy(self) -> None:
        server = self._server(self.release, self.settings)
        self.clock.set(self.crash + 45)
        pausing.interrupt(Operator(self.store, self.settings, self.clock, user="deploy"))
        for at in range(self.crash + _MINUTE, start_of_minute(self.now) + self.frozen, _MINUTE):
            self.clock.set(at + 0.2)
            server.tick()
        if not self.frozen:
            server.close()

    def _server(self, release: Release, settings: Settings) -> Simulation:
        return Simulation(self.store, release, settings, self.clock, self._perform)

    def _perform(self, row: Row) -> Performance:
        task, dice = row.task, Random(f"{row.task_id}{row.slot}{len(row.attempts)}")
        fails, left = self._fails(row, dice), self.now - row.attempts[-1].started_at
        lines = shop.lines_of(task, str(row.slot), fails=fails)
        busier_by_day = 1 - 0.3 * math.cos((row.slot - 3 * _HOUR) / _DAY * math.tau) * (task != "import-catalog")
        seconds = shop.USUAL_SECONDS[task] * busier_by_day * dice.uniform(0.85, 1.1)
        stuck = task == "rebuild-search" and row.slot == self.crash
        if stuck or (self.frozen and task == "import-catalog" and row.slot == start_of_minute(self.now)):
            reached = 4 if stuck else int(len(lines) * left / 60)
            return Performance(status=Status.RUNNING, output="".join(f"{line}\n" for line in lines[:reached]))
        return Performance(
            status=Status.FAILED if fails else Status.SUCCEEDED,
            seconds=max(min(seconds, left), 0),
            error=lines[-1] if fails else "",
            output="".join(f"{line}\n" for line in lines),
        )

    def _fails(self, row: Row, dice: Random) -> bool:
        if row.task == "export-invoices":
            return row.slot > max(self.now - 2 * _HOUR, sum(self.gaps[-1]))
        if row.task == "bill-subscriptions":
            return row.slot in (self.billing, self.billing - 2 * _DAY)
        early = row.slot < self.billing and len(row.attempts) == 1
        return row.task == "sync-crm" and early and dice.random() < 0.03
