"""Commits plans and hands their lines to the dispatcher. The modes decide when."""

import heapq
import math
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import ClockSkewed, Plan
from schedtui_engine.planning.snapshot import Intent, Purpose, Room
from schedtui_engine.processes.groups import KILL_AFTER
from schedtui_engine.processes.loader import Code, Loader
from schedtui_engine.runner.context import ActiveRelease, Context
from schedtui_engine.runner.dispatcher import Dispatcher
from schedtui_engine.runner.events import event_of, failures_among
from schedtui_engine.runner.jobs import is_function, runs_apart
from schedtui_engine.runner.preloading import Demand
from schedtui_engine.runner.sources import Sources
from schedtui_engine.state.plans import commit, make_plan
from schedtui_engine.state.pruning import prune
from schedtui_engine.state.recorder import Recorded
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import Conflict

_RECORDING_SECONDS = 5  # After a shutdown has stopped its tasks, how long their results wait for the store.
_STALE_AFTER = 30  # Seconds.
_SOURCE_WAIT = 5  # Seconds for which a first plan waits for the dynamic sources.
_FEW_TASKS = 500
_CLAIM_PAUSE = 0.05  # Seconds.
_POLL_SECONDS = 1.0


class Runner:
    def __init__(self, context: Context, loader: Loader, *, resident: bool = False) -> None:
        """A `resident` runner stays up. Raises `LoadError`."""
        self.context, self.loader = context, loader
        self.sources = Sources(context)
        self.nudged = False  # An operator has changed something since the last plan.
        self.code: Code | None = None  # None until there is something to run.
        self._resident = resident
        self._dispatcher: Dispatcher | None = None
        self._recipes: dict[str, bytes] = {}
        self._unconfirmed: tuple[Plan, ActiveRelease | None] | None = None
        self._next_slot: int | None = None
        self._retries: list[float] = []
        self._demand = Demand()
        self._store_was_away = False
        self._watched = self._stepped_control = 0  # Stamps of the control record.
        self._has_peers = context.store.shared  # Until a plan has counted them.
        self._claimed: Counter[bool] = Counter()  # Background rows, by whether they are functions.
        self._planned_at = -math.inf
        self._ended_by_then: Counter[bool] = Counter()
        self.blocked = False  # A row waits for another task's run, or for a resource.
        self.deployment = Deployment(loader.release(), context.settings)
        self.sources.use(loader.release().dynamic)
        self._use_tasks()
        if resident:  # From now on the pool replaces a worker that dies.
            self._activate()

    @property
    def busy(self) -> bool:
        return self._dispatcher is not None and self._dispatcher.busy

    @property
    def next_due(self) -> float:
        """When a step has something to start: a slot within the minute, or another attempt."""
        while not self.context.retries.empty():
            heapq.heappush(self._retries, self.context.retries.get())
        return min(self._next_slot or math.inf, self._retries[0] if self._retries else math.inf)

    @property
    def next_claim(self) -> float:
        """On `time.monotonic()`: when to take more of the rows that were left to a server with room."""
        if not self.context.unclaimed:
            return math.inf
        has_room = self.context.ended != self._ended_by_then or not self.busy
        return self._planned_at + (_CLAIM_PAUSE if has_room else _POLL_SECONDS)

    @property
    def next_poll(self) -> float:
        """On `time.monotonic()`: when to look whether a run on another server has unblocked a row."""
        return self._planned_at + _POLL_SECONDS if self.blocked else math.inf

    def forget_due(self) -> None:
        self.blocked, self.context.unblocked, self.context.unclaimed = False, False, 0
        self._next_slot, self._retries, self.nudged = None, [], False

    def take_up(self, loader: Loader) -> None:
        """New lines use this load of the schedule. Those under way keep theirs. Raises `LoadError`."""
        code, worker = loader.hand_over(None)
        self.loader.close()
        self.loader, self.code, self.deployment.load_error = loader, code, ""
        self._started_dispatcher().adopt(code, worker)
        self.sources.use(code.release.dynamic)
        self._use_tasks()

    def read_sources(self) -> None:
        """Before a first plan. One that is slow answers later, and holds up no other task."""
        self.call_sources()
        give_up, changed = time.monotonic() + _SOURCE_WAIT, False
        while self.sources.pending and time.monotonic() < give_up and not self.context.stopping:
            self.context.sleep(0.1)
            changed |= self.sources.collect()
        if self.sources.recall_unread() or changed:
            self._use_tasks()

    def call_sources(self) -> None:
        if self.loader.release().dynamic:
            active = self._activate()
            self.sources.call_due(partial(self._started_dispatcher().read_source, active))

    def collect_sources(self) -> bool:
        """Whether the dynamic tasks have just changed."""
        if changed := self.sources.collect():
            self._use_tasks()
        self.sources.note_errors()
        self.sources.save()
        return changed

    def prepare(self, until: float) -> None:
        """Has the processes ready that the slots up to then will need."""
        workers, commands = self._demand.until(self._activate(), self.context.clock.now(), until)
        self._started_dispatcher().expect(workers, commands)

    def act(self, purpose: Purpose, *, only: str = "", force: bool = False, request: str = "") -> Plan:
        """Raises `StoreError` rather than wait. A claim that got no answer is sent again by the next call."""
        context = self.context
        intent = Intent(purpose, context.lease_holder.id, only, force, request)
        self._confirm()
        while True:
            began = context.clock.now()
            context.unblocked = False
            try:
                plan = self._plan_within_room(intent)
            except StoreError:
                context.unblocked |= purpose is Purpose.UNBLOCK
                raise
            has_work = plan.lines or plan.catch_up.deferred
            active = (
                self._activate(plan) if has_work or (plan.notices and self.deployment.release.listened_events) else None
            )
            if has_work:
                context.lease_holder.ensure()
                context.lease_holder.keep_renewing()
            self._unconfirmed = plan, active
            if (done := self._confirm()) and not done.more:
                break
        self._store_was_away = False
        if purpose in (Purpose.TICK, Purpose.STEP):
            self.nudged, self._next_slot, context.unclaimed = False, plan.next_due, plan.unclaimed
            self._stepped_control = plan.control.stamp
            while self._retries and self._retries[0] <= began:
                heapq.heappop(self._retries)
        if purpose is Purpose.TICK and not (self._dispatcher and self._dispatcher.stalled):
            context.notifier.heartbeat()
        return plan

    def watch(self) -> None:
        """Learns what operators have done: pauses, interrupts, requests and cancellations."""
        context = self.context
        self._confirm()
        control = context.store.get(Control, CONTROL) or Control()
        if control.stamp != self._watched and self.busy:
            cancelling = (row for row in context.store.find(open_rows()) if row.cancelling)
            context.cancelled = frozenset((row.id, len(row.attempts)) for row in cancelling)
        self.nudged |= control.stamp != self._stepped_control
        context.recorder.control, self._watched = control, control.stamp
        if context.stopping and not context.lease_holder.stopping and self.busy:
            context.lease_holder.stopping = True
            context.lease_holder.renew()

    def note_store(self, error: StoreError | None) -> None:
        """Says when the store goes away, and when it is back."""
        context = self.context
        if error and not context.store_away:
            context.log.problem(f"{error} Waiting for it.")
        elif context.store_away and not error:
            context.log.notice("The store is back.")
            self.nudged = True
        context.store_away = error is not None
        self._store_was_away |= context.store_away

    def stop(self) -> None:
        """Starts nothing more. Asked twice, it does not wait for `shutdown_seconds`. Safe in a signal handler."""
        context = self.context
        grace = 0 if context.stopping else context.settings.shutdown_seconds
        context.stop_at = min(context.stop_at, context.clock.monotonic() + grace)
        context.retrying_store.give_up_at = time.monotonic() + grace + KILL_AFTER + _RECORDING_SECONDS
        context.wake()

    def close(self) -> None:
        """Kills what still runs before the lease goes, so that no other server starts it meanwhile."""
        self.sources.save(finally_=True)
        if self._dispatcher:
            self._dispatcher.close()
        self.context.lease_holder.end()
        self.loader.close()

    def _use_tasks(self) -> None:
        release, load_error = self.sources.tasks.added_to(self.loader.release()), self.deployment.load_error
        if release is not self.deployment.release:
            self.deployment = Deployment(release, self.context.settings)
        self.deployment.load_error, self._recipes = load_error, self.sources.tasks.recipes()

    def _activate(self, plan: Plan | None = None) -> ActiveRelease:
        """Hands the first worker to the dispatcher, which an idle tick never does."""
        if self.code is None:
            ids = None
            if plan and not self._resident and len(self.deployment.tasks) > _FEW_TASKS:
                claimed = {row.task_id for line in plan.lines for row in line}
                tasks = self.deployment.tasks.values()
                ids = [t.definition_id for t in tasks if t.id in claimed or t.jitter_seconds or t.needs or t.uses]
            self.code, worker = self.loader.hand_over(ids)
            self._started_dispatcher().adopt(self.code, worker)
        return ActiveRelease(self.code, self.deployment, self.deployment.tasks, self._recipes)

    def _started_dispatcher(self) -> Dispatcher:
        if self._dispatcher is None:
            self._dispatcher = Dispatcher(self.context)
            self.context.lease_holder.on_deadline = self._dispatcher.fence
            self._dispatcher.fence(self.context.lease_holder.deadline)
        return self._dispatcher

    def _plan_within_room(self, intent: Intent) -> Plan:
        """A server that has peers takes only what it can start soon. One that is alone takes all."""
        limited = intent.purpose in (Purpose.TICK, Purpose.STEP)
        plan = self._plan(replace(intent, room=self._room()) if limited and self._has_peers else intent)
        assumed, self._has_peers = self._has_peers, self.context.store.shared and bool(plan.peers)
        if limited and assumed != self._has_peers and (plan.unclaimed or len(plan.lines) > 1):
            plan = self._plan(replace(intent, room=self._room()) if self._has_peers else intent)
        self._planned_at, self._ended_by_then = time.monotonic(), self.context.ended.copy()
        return plan

    def _room(self) -> Room:
        """Its free places, and more where runs have just been ending quickly."""
        settings, ended = self.context.settings, self.context.ended.copy()
        quick = ended - self._ended_by_then if time.monotonic() - self._planned_at < _POLL_SECONDS else Counter()

        def room(of_functions: bool, setting: int) -> int:
            most = self._dispatcher.capacity(of_functions=of_functions) if self._dispatcher else setting
            return max(most + quick[of_functions] - max(self._claimed[of_functions] - ended[of_functions], 0), 0)

        return Room(room(True, min(settings.max_workers, settings.max_running)), room(False, settings.max_running))

    def _plan(self, intent: Intent) -> Plan:
        """Plans again after a freeze or a sleep in the middle, which would look like a clock that is behind."""
        self.deployment.stalled = self.context.secrets.mask(self._dispatcher.stalled) if self._dispatcher else ""
        clock, plan_at = self.context.clock, partial(make_plan, self.context.store, self.deployment, intent)
        with suppress(ClockSkewed):
            plan = plan_at(now := clock.now(), self._store_was_away)
            if clock.now() - now < _STALE_AFTER:
                return plan
        return plan_at(clock.now(), self._store_was_away)

    def _confirm(self) -> Plan | None:
        """Commits the latest plan unless that is done, and carries out as much of it as was committed."""
        if self._unconfirmed is None:
            return None
        plan, active = self._unconfirmed
        try:
            plan = commit(self.context.store, plan)
        except Conflict:
            self._unconfirmed = None
            return None
        self._unconfirmed = None
        self._carry_out(plan, active)
        return plan

    def _carry_out(self, plan: Plan, active: ActiveRelease | None) -> None:
        context, deployment = self.context, active.deployment if active else self.deployment
        context.recorder.learn(plan)
        context.summary.remaining = plan.catch_up.remaining
        self._next_slot = min(filter(None, (self._next_slot, plan.next_due)), default=None)
        self.blocked = plan.blocked
        context.log.planned(plan)
        if active:
            deferred = [Recorded(row, turned_away=True) for row in plan.catch_up.deferred]
            first_replay = plan.catch_up.replays[0].id if plan.catch_up.replays else None
            lines = [(line, deferred if line[0].id == first_replay else []) for line in plan.lines]
            lines += [([], deferred)] if deferred and not any(settled for _, settled in lines) else []
            tasks = (plan.tasks[row.task_id] for rows in (*plan.lines, plan.catch_up.deferred) for row in rows)
            self._claimed.update(is_function(task) for task in tasks if runs_apart(task))
            events = []
            if deployment.release.listened_events:
                events = [event_of(each, deployment) for each in plan.notices] + failures_among(plan.lost, deployment)
            self._started_dispatcher().start(active, lines, events)
        if plan.alerts or plan.alerts_wait:
            context.outbox.wake(deployment)
        for row in plan.lost:
            task = deployment.tasks.get(row.task_id)
            if task and (outlets := deployment.release.outlets.get(task.definition_id)):
                context.notifier.run_ended(row, task, outlets, "", context.warn)
        if plan.prune_as_of is not None:
            self._started_dispatcher().in_thread(partial(self._prune, plan.prune_as_of))

    def _prune(self, as_of: float) -> None:
        context = self.context
        with suppress(StoreError):  # Tomorrow's goes on where this one stopped.
            for _ in prune(context.store, as_of, context.settings.prune_after_days, context.settings.keep_runs):
                if context.stopping:
                    return
                time.sleep(0.002)  # Lets other threads and processes have the store.
