"""One pass: which owed slots are replayed now, and why the others are not."""

import heapq
import math
from collections.abc import Iterator

from msgspec import Struct

from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Source, Status, slot_id
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Replay, Task
from schedtui_engine.planning import stretches
from schedtui_engine.planning.draft import Draft, Held
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.timing.slots import END_OF_TIME


class Pass(Struct):
    replays: list[Row] = []  # Claimed, in running order.
    deferred: list[Row] = []  # Met an overlap lock.
    remaining: int = 0  # Past the cap.


def left_waiting(row: Row) -> bool:
    """A scheduled slot whose runner went away before it started. The next tick runs it as scheduled."""
    return row.status is Status.WAITING and row.source is Source.SCHEDULED and not row.owner


def make_pass(draft: Draft) -> Pass:
    this_pass = Pass()
    for task_id in list(draft.open):
        if task := draft.task(task_id):
            _take_up(draft, task, this_pass)
    this_pass.replays = draft.in_running_order(this_pass.replays)
    return this_pass


def _take_up(draft: Draft, task: Task, this_pass: Pass) -> None:
    asked_for = (row for row in draft.open[task.id].values() if row.request and not row.owner)
    draft.held += [Held(row, Reason(Cause.REQUESTED)) for row in asked_for if row.is_replay]
    owed = _owed(draft, task)
    if not owed:
        return
    if reason := _reason_to_hold(draft, task):
        draft.held += [Held(row, reason) for row in owed]
        return
    policy = task.replay or Replay()
    _pass_over(draft, task, policy, owed)
    ready = _ready(draft, task, policy)
    if ready and task.lock_minutes is not None and (lock := draft.locks.get(task.lock_id)):
        reason = lock.as_reason()
        draft.held += [Held(row, reason) for row in ready]
        if ready[0].cause is not Cause.LOCK:
            for row in _claim(draft, task, ready, 1)[0]:
                this_pass.deferred.append(draft.put(transitions.turned_away(row, task, reason)))
        return
    # An `in_order` task's new slots join its backlog, and a sub-minute one would bring more than a pass takes.
    arrivals = 60 // task.timing.repeat_seconds if policy.in_order and task.timing.repeat_seconds else 0
    claimed, remaining = _claim(draft, task, ready, policy.max_occurrences or draft.settings.max_occurrences + arrivals)
    this_pass.replays += claimed
    this_pass.remaining += remaining


def _owed(draft: Draft, task: Task) -> list[Row]:
    """The task's owed rows that nobody has in hand, oldest first."""
    unclaimed = (row for row in draft.open[task.id].values() if row.owed and not row.owner)
    return sorted((row for row in unclaimed if not row.request), key=lambda row: row.slot)


def _reason_to_hold(draft: Draft, task: Task) -> Reason | None:
    if hold := draft.hold_on(task):
        return hold
    if any(row.is_replay and (row.owner or row.request) for row in draft.open[task.id].values()):
        return Reason(Cause.REPLAYING)
    return None


def _pass_over(draft: Draft, task: Task, policy: Replay, owed: list[Row]) -> None:
    """Applies `within` and `latest_only`, which never touch what a runner left waiting or an operator asked for."""
    owed = [row for row in owed if not left_waiting(row) and row.source is not Source.BACKFILL]
    limits = []
    if policy.within_seconds is not None:
        words = Reason(Cause.WITHIN, seconds=policy.within_seconds)
        limits.append((math.ceil(draft.now - policy.within_seconds), words))
    if policy.latest_only and owed:
        limits.append((max(row.through for row in owed), Reason(Cause.LATEST_ONLY)))
    if not limits:
        return
    keep_from, reason = max(limits, key=lambda limit: limit[0])
    for row in owed:
        if old := stretches.part_of(row, 0, keep_from):
            if kept := stretches.part_of(row, keep_from, END_OF_TIME):
                draft.put(stretches.as_new(kept, draft.changes.stamp))
            old = draft.put(transitions.passed_over(old, reason))
            draft.held.append(Held(old, reason))


def _ready(draft: Draft, task: Task, policy: Replay) -> list[Row]:
    in_hand = [row for row in draft.open[task.id].values() if row.owner and not row.is_extra]
    blocker = min(in_hand, key=lambda row: row.slot, default=None) if policy.in_order else None
    ready = []
    for row in _owed(draft, task):
        if blocker and blocker.slot < row.slot:
            draft.held.append(Held(row, Reason(Cause.ORDER, run_id=blocker.id, at=blocker.slot)))
        elif reason := _reason_to_wait(draft, row):
            draft.held.append(Held(row, reason))
            blocker = row if policy.in_order else None
        else:
            ready.append(row)
    return ready


def _reason_to_wait(draft: Draft, row: Row) -> Reason | None:
    if left_waiting(row):
        return Reason(Cause.UNCLAIMED)
    if row.slot > draft.now:
        return Reason(Cause.FUTURE)
    if draft.intent.purpose is Purpose.CATCH_UP:
        return None
    if not draft.settings.auto_catch_up and row.status not in (Status.WAITING, Status.DEFERRED):
        return Reason(Cause.MANUAL_CATCH_UP)
    if row.retry_at and row.retry_at > draft.now:
        return Reason(Cause.NEXT_ATTEMPT, at=int(row.retry_at))
    return None


def _claim(draft: Draft, task: Task, ready: list[Row], cap: int) -> tuple[list[Row], int]:
    """Claims the oldest slots, peeling them off their stretches. Returns them, and how many are left."""
    claimed: list[Row] = []
    reached: dict[int, int] = {}
    for slot, index in heapq.merge(*(_numbered(row, index) for index, row in enumerate(ready))):
        if len(claimed) == cap:
            break
        reached[index] = slot
        row = ready[index]
        if row.timing is None:
            source = Source.BACKFILL if row.source is Source.BACKFILL else Source.CATCHUP
            claimed.append(draft.put(transitions.claimed(row, draft.intent.owner, source)))
        elif not draft.row(task.id, slot_id(task.id, slot)):
            peeled = transitions.waiting(task, slot, Source.CATCHUP, reason=row.reason)
            claimed.append(draft.put(peeled, owner=draft.intent.owner))

    remaining = sum(row.count for index, row in enumerate(ready) if index not in reached)
    for index, slot in reached.items():
        if ready[index].timing is None:
            continue
        if rest := stretches.part_of(ready[index], slot + 1, END_OF_TIME):
            remaining += draft.put(rest).count
        else:
            draft.delete(ready[index])
    return claimed, remaining


def _numbered(row: Row, index: int) -> Iterator[tuple[int, int]]:
    return ((slot, index) for slot in row.slots())
