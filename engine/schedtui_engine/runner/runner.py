"""Commits plans and sets their lines going. The ways of running in `shifts` decide when."""

import time
from contextlib import suppress
from functools import partial

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import ClockSkewed, Plan
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.runner.crew import Code, Crew
from schedtui_engine.runner.keeper import Keeper
from schedtui_engine.runner.line import announce, start_line
from schedtui_engine.runner.observer import Observer
from schedtui_engine.runner.tally import event_of, failures_among
from schedtui_engine.runner.worker import KILL_AFTER
from schedtui_engine.state.output import read_tail
from schedtui_engine.state.planner import commit, make_plan
from schedtui_engine.state.pruning import prune
from schedtui_engine.state.recorder import Recorded
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import Conflict, Store
from schedtui_engine.store.retrying import RetryingStore

_RECORDING_SECONDS = 5  # After a shutdown has stopped its tasks, how long their results wait for the store.
_STALE_AFTER = 30  # Seconds.


class Runner:
    def __init__(
        self, store: Store, keeper: Keeper, settings: Settings, clock: Clock, observer: Observer, patience: float
    ) -> None:
        self.store = store
        self.crew = Crew(RetryingStore(store, patience), settings, clock, observer)
        self.code = Code(keeper, Deployment(keeper.release(), settings))
        self.next_due: int | None = None
        self.nudged = False  # An operator has changed something since the last plan.
        self._codes = [self.code]
        self._unconfirmed: tuple[Plan, Code] | None = None
        self._store_was_away = False
        self._watched = 0
        self.crew.lease_holder.on_deadline = self._fence

    def take_up(self, keeper: Keeper) -> None:
        """New lines use this release. Those under way keep theirs."""
        self.code = Code(keeper, Deployment(keeper.release(), self.crew.settings))
        self._codes = [*self._codes, self.code]
        keeper.fence(self.crew.lease_holder.deadline)

    def act(self, purpose: Purpose, *, only: str = "", force: bool = False, request: str = "") -> Plan:
        """Raises `StoreError` rather than wait. A claim that got no answer is sent again by the next call."""
        crew = self.crew
        intent = Intent(purpose, crew.lease_holder.id, only, force, request)
        self._confirm()
        while True:
            plan = self._plan(intent)
            if plan.lines or plan.catch_up.deferred:
                crew.lease_holder.ensure()
                crew.lease_holder.keep_renewing()
            self._unconfirmed = plan, self.code
            if self._confirm() and not plan.more:
                self.nudged = self._store_was_away = False
                if purpose is Purpose.TICK:
                    crew.notifier.heartbeat()
                return plan

    def watch(self) -> None:
        """Learns what operators have done: pauses, interrupts, requests and cancellations."""
        crew = self.crew
        self._confirm()
        control = self.store.get(Control, CONTROL) or Control()
        if control.stamp != self._watched and crew.busy:
            cancelling = (row for row in self.store.find(open_rows()) if row.cancelling)
            crew.cancelled = frozenset((row.id, len(row.attempts)) for row in cancelling)
        self.nudged |= control.stamp != crew.bulletin.control.stamp
        crew.bulletin.control, self._watched = control, control.stamp
        if crew.stopping and not crew.lease_holder.stopping and crew.busy:
            crew.lease_holder.stopping = True
            crew.lease_holder.renew()
        for code in self._codes[:-1]:
            if not crew.uses(code):
                self._codes = [each for each in self._codes if each is not code]
                code.keeper.close()

    def note_store(self, error: StoreError | None) -> None:
        """Says when the store goes away, and when it is back."""
        crew = self.crew
        if error and not crew.store_away:
            crew.observer.problem(f"{error} Waiting for it.")
        elif crew.store_away and not error:
            crew.observer.notice("The store is back.")
        crew.store_away = error is not None
        self._store_was_away |= crew.store_away

    def stop(self) -> None:
        """Starts nothing more. Asked twice, it does not wait for `shutdown_seconds`. Safe in a signal handler."""
        crew = self.crew
        grace = 0 if crew.stopping else crew.settings.shutdown_seconds
        crew.stop_at = min(crew.stop_at, crew.clock.monotonic() + grace)
        crew.store.give_up_at = time.monotonic() + grace + KILL_AFTER + _RECORDING_SECONDS
        crew.wake()

    def close(self) -> None:
        for code in self._codes:
            code.keeper.close()
        self.crew.lease_holder.end()
        self.crew.notifier.finish()

    def _plan(self, intent: Intent) -> Plan:
        """Plans again after a freeze or a sleep in the middle, which would look like a clock that is behind."""
        clock, plan_at = self.crew.clock, partial(make_plan, self.store, self.code.deployment, intent)
        with suppress(ClockSkewed):
            plan = plan_at(now := clock.now(), self._store_was_away)
            if clock.now() - now < _STALE_AFTER:
                return plan
        return plan_at(clock.now(), self._store_was_away)

    def _confirm(self) -> bool:
        if self._unconfirmed is None:
            return False
        plan, code = self._unconfirmed
        try:
            plan = commit(self.store, plan)
        except Conflict:
            self._unconfirmed = None
            return False
        self._unconfirmed = None
        self._carry_out(plan, code)
        return True

    def _carry_out(self, plan: Plan, code: Code) -> None:
        crew = self.crew
        crew.bulletin.learn(plan)
        crew.summary.remaining = plan.catch_up.remaining
        self.next_due = plan.next_due
        crew.observer.planned(plan)
        deferred = [Recorded(row, turned_away=True) for row in plan.catch_up.deferred]
        replays = plan.catch_up.replays
        for line in plan.lines:
            start_line(crew, code, line, deferred if replays and line[0] is replays[0] else ())
        if deferred and not replays:
            start_line(crew, code, [], deferred)
        announce(
            crew,
            code,
            [event_of(notice, code.deployment) for notice in plan.notices] + failures_among(plan.lost, code.deployment),
        )
        if plan.alerts or plan.lost:
            crew.begin(code, partial(self._raise_alerts, plan, code.deployment))
        if plan.prune_as_of is not None:
            crew.begin(code, partial(self._prune, plan.prune_as_of))

    def _raise_alerts(self, plan: Plan, deployment: Deployment) -> None:
        crew = self.crew
        for alert in plan.alerts:
            output = ""
            with suppress(StoreError):
                output = read_tail(self.store, alert.run_id, alert.attempt, 4000) if alert.run_id else ""
            crew.notifier.alert(alert, deployment.tasks.get(alert.task_id), output)
        for row in plan.lost:
            if row.task_id in deployment.tasks and (outlets := deployment.release.outlets.get(row.task_id)):
                crew.notifier.run_ended(row, deployment.tasks[row.task_id], outlets, "", crew.warn)

    def _prune(self, as_of: float) -> None:
        settings = self.crew.settings
        with suppress(StoreError):  # Tomorrow's goes on where this one stopped.
            for _ in prune(self.store, as_of, settings.prune_after_days, settings.keep_runs):
                if self.crew.stopping:
                    return
                time.sleep(0.002)  # Lets other threads and processes have the store.

    def _fence(self, deadline: float) -> None:
        for code in self._codes:
            code.keeper.fence(deadline)
