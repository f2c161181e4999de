"""The state as it will be: real plans, committed to memory, and runs that succeed in their usual time."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.planning import waiting
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import Plan
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.state.plans import commit_plan, make_plan
from schedtui_engine.store.overlay import OverlayStore
from schedtui_engine.timing.moments import local

MOST_DAYS = 366

_OWNER = "forecast"
# A forecast stops following a backlog after this much work. A replay costs 10, and each look at a held row costs 1.
_MOST_WORK = 2_500_000


def check_ahead(what: str, instant: float, now: float, zone: str) -> None:
    if instant < now - 60:
        raise BadInput(f"{what}, {local(instant, zone)}, has passed. Give `now`, a later time, or such as `in 2h`.")
    if instant > now + MOST_DAYS * 86400:
        raise BadInput(f"{what} is more than {MOST_DAYS} days away, which is the limit.")


class Forecast:
    """No run goes on past `until`. Those that would, and the rest of their lines, stay in `unfinished`."""

    def __init__(self, operator: Operator, deployment: Deployment, usual: Mapping[str, float]) -> None:
        self.clock = ManualClock(operator.clock.now())
        self.store = OverlayStore(operator.store, self.clock)
        self.deployment = deployment
        self.until = math.inf
        self.unfinished: list[Row] = []
        self.ends: dict[str, float] = {}  # By the id of each row that has run.
        self._usual = usual
        self._work = 0

    def plan(self, purpose: Purpose, only: str = "", unwritten_from: float = math.inf) -> Plan:
        intent = Intent(purpose, _OWNER, only, unwritten_from=unwritten_from)
        return commit_plan(self.store, self.deployment, intent, self.clock)

    def run_until(self, instant: float, view: Overview, ticks: Iterable[int] = ()) -> None:
        """Servers go on as they do now. Only the moments in `ticks` are played, and other slots just count as done."""
        self.until, began = instant, self.clock.now()
        in_hand = [row for row in view.open if row.owner in view.live_leases and row.task_id in self.deployment.tasks]
        self.play([[row] for row in in_hand if row.status is Status.RUNNING])
        self.play([[row for row in in_hand if row.status is Status.WAITING]])
        if instant <= began:
            return
        self.plan(Purpose.ACCOUNT)
        if view.settings.auto_catch_up:
            self._play_backlog()
        for moment in sorted(each for each in ticks if began < each < instant):
            self._pass_over_time(moment - 1)
            self.clock.set(moment)
            self.play(self.plan(Purpose.STEP).lines)
        self._pass_over_time(math.ceil(instant) - 1)
        self.clock.set(instant)

    def play(self, lines: list[list[Row]], start: float | None = None) -> float:
        """Starts the lines, by default now, and returns when the last of them ends."""
        last_end = start = start or self.clock.now()
        changes = Changes()
        for line in lines:
            now = start
            for row in line:
                if row.stamp:
                    now = self._run(changes, row, now)
                else:  # The plan left it unwritten.
                    now = self.ends[row.id] = now + self._usual.get(row.task_id, 0)
            last_end = max(last_end, now)
        self.store.commit(changes)
        return last_end

    def catch_up(self, only: str = "", unwritten_from: float = math.inf) -> Plan | None:
        """The next pass. None once the backlog has cost too much to follow."""
        if self._work > _MOST_WORK:
            return None
        plan = self.plan(Purpose.CATCH_UP, only, unwritten_from)
        self._work += 10 * len(plan.catch_up.replays) + len(plan.not_started)
        return plan

    def stop(self) -> list[Row]:
        """Shuts the runners down, and returns the runs that this cuts short."""
        changes, cut_short = Changes(), []
        for row in self.unfinished:
            if row.status is Status.RUNNING:
                cut_short.append(changes.put(self._ended(row, Status.INTERRUPTED, self.until)))
            else:
                changes.put(transitions.unclaimed(row))
        self.store.commit(changes)
        self.until, self.unfinished = math.inf, []
        return cut_short

    def _play_backlog(self) -> None:
        """The clock stays where it is, so that no new slot seems missed."""
        start = self.clock.now()
        while start < self.until and (plan := self.catch_up()) and plan.lines:
            start = self.play(plan.lines, start)

    def _run(self, changes: Changes, row: Row, now: float) -> float:
        task, settings = self.deployment.tasks[row.task_id], self.deployment.settings
        if row.status is not Status.RUNNING:
            if now >= self.until:
                self.unfinished.append(changes.put(row, owner=_OWNER))
                return now
            if task.lock_minutes is not None and any(each.task_id == task.id for each in self.unfinished):
                changes.put(waiting.applied(row, waiting.at_lock(row, task, Reason(Cause.LOCK)), now))
                return now
            row = transitions.started(row, task, settings.host, now, settings.max_attempts)
        end = max(row.attempts[-1].started_at + self._usual.get(task.id, 0), now)
        if end > self.until + settings.shutdown_seconds:
            self.unfinished.append(changes.put(row, owner=_OWNER))
        else:
            changes.put(self._ended(row, Status.SUCCEEDED, end))
            self.ends[row.id] = end
        return end

    def _ended(self, row: Row, status: Status, at: float) -> Row:
        result = replace(row.attempts[-1], status=status, finished_at=at)
        return transitions.ended(row, result, self.deployment.settings.retry_after)

    def _pass_over_time(self, last: int) -> None:
        """Lets the planner record the slots up to `last` as missed, and then stores them as run, or as paused."""
        settings = self.deployment.settings
        self.clock.set(last + settings.min_gap)
        plan = make_plan(self.store, self.deployment, Intent(Purpose.ACCOUNT, _OWNER), self.clock.now())
        for row in [write.record for write in plan.changes if isinstance(write.record, Row)]:
            if row.cause is Cause.DOWNTIME:
                task = plan.tasks[row.task_id]
                if hold := plan.control.pause_reason(task, last):
                    plan.changes.put(transitions.not_run(row, task, hold))
                else:
                    running = transitions.started(row, task, settings.host, row.through, settings.max_attempts)
                    plan.changes.put(self._ended(running, Status.SUCCEEDED, row.through))
        self.store.commit(plan.changes)
