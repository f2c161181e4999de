"""Makes a runner's plans, commits them, and starts what they claim."""

import heapq
import math
import time
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from schedtui_engine.base.errors import StoreError
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import ClockSkewed, Plan
from schedtui_engine.planning.snapshot import Intent, Purpose, Room
from schedtui_engine.runner.events import event_of, failures_among
from schedtui_engine.runner.line import Lines
from schedtui_engine.runner.reload import Releases
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.state.plans import commit, make_plan
from schedtui_engine.state.pruning import prune
from schedtui_engine.state.risks import announce_risks
from schedtui_engine.store.contract import Conflict

POLL_SECONDS = 1.0

# A plan reads every open row, so in a crowd the ends of runs share one plan each half second.
_CROWD, _CROWD_PAUSE = 300, 0.5
_STALE_AFTER = 30  # Seconds.
_FEW_TASKS = 500


class Planner:
    def __init__(self, lines: Lines, releases: Releases) -> None:
        self.next_slot = math.inf
        self.blocked = False  # A row waits for something that may end on another server.
        self.planned_at = -math.inf  # On `time.monotonic()`.
        self.rests_until = -math.inf  # The same: while runs go on, only a slot brings another plan before then.
        self.store_was_away = False
        self._lines, self._releases = lines, releases
        self._dispatcher, self._services = lines.dispatcher, lines.dispatcher.services
        self._unconfirmed: Plan | None = None
        self._has_peers = self._services.store.shared  # Until a plan has counted them.
        self._backlog = Room(0, 0)  # As the last plan left it.

    @property
    def next_due(self) -> float:
        """When a step has something to start: a slot within the minute, or another attempt."""
        return min([self.next_slot, *self._dispatcher.retries[:1]])

    def forget_due(self) -> None:
        self.next_slot, self.blocked = math.inf, False
        self._dispatcher.retries, self._dispatcher.unblocked, self._dispatcher.unclaimed = [], False, 0

    async def act(self, intent: Intent) -> Plan:
        """Raises `StoreError` rather than wait. A claim that got no answer is sent again by the next call."""
        dispatcher, clock = self._dispatcher, self._services.clock
        intent = replace(intent, owner=self._services.lease_holder.id, followers=intent.purpose is not Purpose.CATCH_UP)
        is_timed = intent.purpose in (Purpose.TICK, Purpose.STEP)
        shares_work = is_timed or (intent.purpose is Purpose.UNBLOCK and not intent.request)
        await self.confirm()
        while True:
            began, dispatcher.unblocked = clock.now(), False
            try:
                plan = await in_thread(partial(self._plan_and_commit, intent, self._room() if shares_work else None))
            except StoreError:
                dispatcher.unblocked |= intent.purpose is Purpose.UNBLOCK
                raise
            if plan:
                await self._carry_out(plan)
                if not plan.more:
                    break
        self.store_was_away, self.planned_at = False, time.monotonic()
        self.rests_until = self.planned_at + (_CROWD_PAUSE if plan.size > _CROWD and not plan.unclaimed else 0)
        if intent.purpose is Purpose.TICK and any(task.done_by for task in plan.tasks.values()):
            dispatcher.begin_in_thread(partial(self._announce_risks, self._releases.deployment))
        if is_timed:
            self.next_slot, dispatcher.unclaimed = plan.next_due or math.inf, plan.unclaimed
            self._backlog = self._count_backlog()
            while dispatcher.retries and dispatcher.retries[0] <= began:
                heapq.heappop(dispatcher.retries)
        return plan

    async def confirm(self) -> None:
        """Commits again a plan that got no answer, and carries out as much of it as was committed."""
        if self._unconfirmed and (plan := await in_thread(self._commit)):
            await self._carry_out(plan)

    def _plan_and_commit(self, intent: Intent, room: Room | None) -> Plan | None:
        """A server that has peers takes only what it can start soon. One that is alone takes all."""
        services = self._services
        plan = self._plan(replace(intent, room=room if self._has_peers else None))
        assumed, self._has_peers = self._has_peers, services.store.shared and bool(plan.peers)
        if room and assumed != self._has_peers and (plan.unclaimed or len(plan.lines) > 1):
            plan = self._plan(replace(intent, room=room if self._has_peers else None))
        if plan.lines or plan.catch_up.deferred:
            services.lease_holder.ensure()
            services.lease_holder.keep_renewing()
        self._unconfirmed = plan
        return self._commit()

    def _plan(self, intent: Intent) -> Plan:
        """Plans again after a freeze or a sleep in the middle, which would look like a clock that is behind."""
        clock = self._services.clock
        plan_at = partial(make_plan, self._services.store, self._releases.deployment, intent)
        with suppress(ClockSkewed):
            plan = plan_at(now := clock.now(), self.store_was_away)
            if clock.now() - now < _STALE_AFTER:
                return plan
        return plan_at(clock.now(), self.store_was_away)

    def _commit(self) -> Plan | None:
        assert self._unconfirmed
        plan = None
        with suppress(Conflict):
            plan = commit(self._services.store, self._unconfirmed)
        self._unconfirmed = None
        return plan

    def _room(self) -> Room:
        """Its free places, plus as many as came free since the last plan, because short runs will free those again."""
        dispatcher, is_recent = self._dispatcher, time.monotonic() - self.planned_at < POLL_SECONDS
        limits = dispatcher.functions.limit.count, dispatcher.runs.limit.count
        counts = zip(limits, self._count_backlog(), self._backlog, strict=True)
        return Room(*(max(most - now + (max(before - now, 0) if is_recent else 0), 0) for most, now, before in counts))

    def _count_backlog(self) -> Room:
        """The background rows that it holds."""
        if not self._has_peers:
            return Room(0, 0)
        rows = (
            (line, row) for line in self._lines.all for row in (*line.rows, line.attempt and line.attempt.row) if row
        )
        kinds = [task.is_function for line, row in rows if (task := line.active.tasks[row.task_id]).runs_apart]
        return Room(functions=kinds.count(True), commands=kinds.count(False))

    async def _carry_out(self, plan: Plan) -> None:
        services, dispatcher, deployment = self._services, self._dispatcher, self._releases.deployment
        replays, deferred = plan.catch_up.replays, plan.catch_up.deferred
        services.recorder.learn(plan)
        services.log.planned(plan)
        dispatcher.summary.remaining = plan.catch_up.remaining
        self.next_slot, self.blocked = min(self.next_slot, plan.next_due or math.inf), plan.blocked
        events = []
        if deployment.release.listened_events:
            events = [event_of(each, deployment) for each in plan.notices] + failures_among(plan.lost, deployment)
        if plan.lines or deferred or events:
            active = await self._releases.active(self._commands_wanted(plan))
            for rows in plan.lines:
                self._lines.start(active, rows, deferred if replays and rows[0].id == replays[0].id else ())
            if deferred and not replays:
                self._lines.start(active, (), deferred)
            if events:
                self._lines.start(active, (), events=events)
        if plan.alerts or plan.alerts_wait:
            services.outbox.wake(deployment)
        for row in plan.lost:
            task = deployment.tasks.get(row.task_id)
            if task and (outlets := deployment.release.outlets.get(task.definition_id)):
                services.notifier.run_ended(row, task, outlets, "", services.warn)
        if plan.prune_as_of is not None:
            dispatcher.begin_in_thread(partial(self._prune, plan.prune_as_of))

    def _commands_wanted(self, plan: Plan) -> frozenset[str] | None:
        """A tick of a large crontab need not learn how to start every line."""
        if self._releases.code or len(plan.tasks) <= _FEW_TASKS:
            return None
        claimed, tasks = {row.task_id for line in plan.lines for row in line}, plan.tasks.values()
        return frozenset(t.definition_id for t in tasks if t.id in claimed or t.jitter_seconds or t.needs or t.uses)

    def _announce_risks(self, deployment: Deployment) -> None:
        services = self._services
        with suppress(StoreError):  # The next tick looks again.
            if announce_risks(services.store, deployment.defined.values(), services.clock.now()):
                services.outbox.wake(deployment)

    def _prune(self, as_of: float) -> None:
        settings = self._services.settings
        with suppress(StoreError):  # The next day's pruning goes on where this one stopped.
            for _ in prune(self._services.store, as_of, settings.prune_after_days, settings.keep_runs):
                if self._dispatcher.stopping:
                    return
                time.sleep(0.002)  # Lets other threads and processes have the store.
