"""One pass: which owed slots are replayed now, and why the others are not."""

import heapq
import math
from collections.abc import Iterator

from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Source, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Replay, Task
from schedtui_engine.planning import stretches
from schedtui_engine.planning.alerts import after_delay
from schedtui_engine.planning.claims import awaits_retry, is_gated, is_left_waiting
from schedtui_engine.planning.draft import Draft, Held, Route
from schedtui_engine.timing.moments import iso, span
from schedtui_engine.timing.slots import DAY, END_OF_TIME

LONGEST_WAIT = DAY  # Seconds after which a slot that still waits for something is a problem.


def offer_replays(draft: Draft) -> None:
    """A tick's pass, which keeps the wait between attempts and obeys `auto_catch_up`."""
    _make_pass(draft, by_hand=False)


def offer_replays_by_hand(draft: Draft) -> None:
    _make_pass(draft, by_hand=True)


def _make_pass(draft: Draft, by_hand: bool) -> None:
    for task_id in [id for id, rows in draft.open.items() if rows]:
        if task := draft.task(task_id):
            _take_up(draft, task, by_hand)


def _take_up(draft: Draft, task: Task, by_hand: bool) -> None:
    for row in draft.open[task.id].values():
        if row.request and not row.owner and row.is_replay and row.id not in draft.offers:
            draft.held.append(Held(row, Reason(Cause.REQUESTED)))
    owed = _owed(draft, task)
    if not owed:
        return
    if reason := _reason_to_hold(draft, task):
        draft.held += [Held(row, reason) for row in owed if not is_gated(row)]
        return
    policy = task.replay or Replay()
    _pass_over(draft, policy, owed)
    ready = _ready(draft, task, policy, by_hand)
    if ready and task.lock_minutes is not None and (lock := draft.locks.get(task.lock_id)):
        reason = lock.as_reason()
        draft.held += [Held(row, reason) for row in ready]
        for row in _take(draft, task, ready, 1)[0] if ready[0].cause is not Cause.LOCK else ():
            draft.catch_up.deferred.append(draft.put(transitions.turned_away(row, task, reason)))
        return
    # An `in_order` task's new slots join its backlog, and a sub-minute one would bring more than a pass takes.
    arrivals = task.timing.most_per_minute if policy.in_order and task.timing.is_frequent else 0
    cap = policy.max_occurrences or draft.settings.max_occurrences + arrivals
    # Slots whose `wait_until` said no take turns, apart from the rest, so that they can starve no other.
    unready = [] if policy.in_order else [row for row in ready if _is_unready(row)]
    taken, remaining = _take(draft, task, [row for row in ready if policy.in_order or not _is_unready(row)], cap)
    taken += [_as_replay(row) for row in sorted(unready, key=lambda row: row.tried_at)[: None if by_hand else cap]]
    for row in _noting_long_waits(draft, taken):
        draft.offer(row, Route.REPLAY)
    draft.catch_up.remaining += remaining


def _owed(draft: Draft, task: Task) -> list[Row]:
    """The task's owed rows that nobody has in hand, oldest first."""
    unclaimed = (row for row in draft.open[task.id].values() if row.owed and not row.owner and not row.request)
    return sorted((row for row in unclaimed if row.id not in draft.offers), key=lambda row: row.slot)


def _reason_to_hold(draft: Draft, task: Task) -> Reason | None:
    if hold := draft.hold_on(task):
        return hold
    rows = draft.open[task.id].values()
    if any(row.is_replay and (row.owner or row.request or row.cause is Cause.RESOURCE) for row in rows):
        return Reason(Cause.REPLAYING)
    return None


def _pass_over(draft: Draft, policy: Replay, owed: list[Row]) -> None:
    """Applies `within` and `latest_only`, which never touch what a runner left waiting or an operator asked for."""
    owed = [row for row in owed if not is_left_waiting(row) and row.trigger is not Source.BACKFILL and not row.is_extra]
    limits = []
    if policy.within_seconds is not None:
        limits.append(
            (math.ceil(draft.now - policy.within_seconds), Reason(Cause.WITHIN, seconds=policy.within_seconds))
        )
    if policy.latest_only and owed:
        limits.append((max(row.through for row in owed), Reason(Cause.LATEST_ONLY)))
    if not limits:
        return
    keep_from, reason = max(limits, key=lambda limit: limit[0])
    for row in owed:
        if row.cause is not Cause.RESTORE and (old := stretches.part_of(row, 0, keep_from)):
            if kept := stretches.part_of(row, keep_from, END_OF_TIME):
                draft.put(stretches.as_new(kept, draft.changes.stamp))
            draft.held.append(Held(draft.put(transitions.passed_over(old, reason)), reason))


def _ready(draft: Draft, task: Task, policy: Replay, by_hand: bool) -> list[Row]:
    blocker = _first_in_the_way(draft, task) if policy.in_order else None
    ready = []
    for row in _owed(draft, task):
        in_order = policy.in_order and not row.is_extra  # A run by hand neither waits for a slot nor holds one up.
        if is_gated(row) or (not by_hand and awaits_retry(row, task)):  # Other steps offer these.
            blocker = _earlier(blocker, row) if in_order else blocker
        elif row.reason and row.is_held:
            draft.held.append(Held(row, row.reason))
            blocker = _earlier(blocker, row) if in_order else blocker
        elif in_order and blocker and blocker.slot < row.slot:
            draft.held.append(Held(row, Reason(Cause.ORDER, run_id=blocker.id, at=blocker.slot)))
        elif reason := _reason_to_wait(draft, row, by_hand):
            draft.held.append(Held(row, reason))
            blocker = row if in_order else blocker
        else:
            ready.append(row)
    return ready


def _first_in_the_way(draft: Draft, task: Task) -> Row | None:
    """The oldest slot that is in hand or given up. `in_order` starts none after it."""
    in_hand = [
        row for row in draft.open[task.id].values() if (row.owner or row.id in draft.offers) and not row.is_extra
    ]
    given_up = draft.first_given_up(task.id)
    return min([*in_hand, *([given_up] if given_up else [])], key=lambda row: row.slot, default=None)


def _earlier(blocker: Row | None, row: Row) -> Row:
    return blocker if blocker and blocker.slot < row.slot else row


def _reason_to_wait(draft: Draft, row: Row, by_hand: bool) -> Reason | None:
    if is_left_waiting(row):
        return Reason(Cause.UNCLAIMED)
    if row.slot > draft.now:
        return Reason(Cause.FUTURE)
    if by_hand:
        return None
    if not draft.settings.auto_catch_up and row.status not in (Status.WAITING, Status.DEFERRED):
        return Reason(Cause.MANUAL_CATCH_UP)
    if row.retry_at and row.retry_at > draft.now:
        return Reason(Cause.NEXT_ATTEMPT, at=int(row.retry_at))
    return None


def _is_unready(row: Row) -> bool:
    return row.cause is Cause.NOT_READY and row.status is Status.DEFERRED


def _noting_long_waits(draft: Draft, rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        if _is_unready(row) and not row.overdue and draft.now - row.slot >= LONGEST_WAIT and row.tried_at:
            headline = f"{row.task} has waited {span(draft.now - row.slot)} to start its slot of {iso(row.slot)}"
            draft.note(*after_delay(draft.incidents.get(row.task_id), row, draft.now, headline))
            row = transitions.overdue(row)
        yield row


def _take(draft: Draft, task: Task, ready: list[Row], cap: int) -> tuple[list[Row], int]:
    """The oldest slots, cut from their stretches, and how many are left. The caller must write them."""
    taken: list[Row] = []
    reached: dict[int, int] = {}  # By the row's place in `ready`, its last slot that is taken.
    unwritten = [draft.leaves_unwritten(task, row) for row in ready]
    for slot, index, run in heapq.merge(*(_numbered(row, task, index) for index, row in enumerate(ready))):
        if len(taken) == cap:
            break
        reached[index] = slot
        if ready[index].timing is None or unwritten[index] or not draft.row(task.id, run.id):
            taken.append(_as_replay(run))

    remaining = sum(row.count for index, row in enumerate(ready) if index not in reached)
    for index, slot in reached.items():
        if ready[index].timing is None:
            continue
        if rest := stretches.part_of(ready[index], slot + 1, END_OF_TIME):
            remaining += draft.put(rest).count
        else:
            draft.delete(ready[index])
    return taken, remaining


def _as_replay(row: Row) -> Row:
    return row if row.trigger is Source.BACKFILL or row.is_extra else transitions.replayed(row)


def _numbered(row: Row, task: Task, index: int) -> Iterator[tuple[int, int, Row]]:
    return ((run.slot, index, run) for run in (stretches.one_by_one(row, task) if row.timing else [row]))
