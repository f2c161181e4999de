"""Every change of a row's status or flags. Nothing else sets them.

new, upcoming
 │
 ├────> waiting ──> running ──> succeeded, queued
 │       │  ^          ├──────> failed, timed_out, interrupted, lost   (owed while attempts are left)
 │       │  │          └──────> cancelled; deferred, if it stopped at a key that a restore puts in doubt
 │       ├──│─────────────────> deferred (owed), skipped
 └───────│──│─────────────────> missed (owed if replayable), skipped
         │  └── any owed row, when a plan claims it; any row that is not done, when an operator asks
         └───── any row that is not running or done ──> cancelled, resolved
"""

from typing import Any

from msgspec.structs import replace

from schedtui_engine.model.ledger import DONE, FAILURES, Attempt, Row, Status, Trigger, slot_id
from schedtui_engine.model.reason import UNWANTED, Cause, Reason
from schedtui_engine.model.retries import attempt_limit, wait_before_retry
from schedtui_engine.model.task import Task
from schedtui_engine.timing.slots import END_OF_TIME

LONGEST_HELD_KEY = 200  # Characters. A row that stopped at a `once_per_period` key keeps no more of it.

_UNOWNED: dict[str, Any] = {"owner": "", "uses": (), "after": (), "follows": "", "parked": None}
_FREE: dict[str, Any] = {**_UNOWNED, "request": "", "waiting_since": 0}
_CLOSED: dict[str, Any] = {**_FREE, "owed": False, "given_up": False, "retry_at": None}


def waiting(task: Task, slot: int, trigger: Trigger = Trigger.SCHEDULED, /, **fields: Any) -> Row:
    """A new row for a slot that is about to run."""
    return Row(
        id=fields.pop("id", None) or slot_id(task.id, slot),
        task_id=task.id,
        task=task.name,
        key=task.key,
        slot=slot,
        through=slot,
        status=Status.WAITING,
        trigger=trigger,
        owed=True,
        **fields,
    )


def not_run(row: Row, task: Task, reason: Reason) -> Row:
    """The slot's time went by. A replayable task still owes it, unless it was not to run at all."""
    unwanted = reason.cause in UNWANTED
    owed = task.replay is not None and not unwanted and reason.cause is not Cause.ALREADY_PAST
    on_purpose = unwanted or reason.cause in (Cause.PAUSE, Cause.MAINTENANCE, Cause.OVERLOAD)
    status = Status.SKIPPED if on_purpose and not owed else Status.MISSED
    return replace(row, status=status, owed=owed, reason=reason, **_FREE)


def replayed(row: Row) -> Row:
    """A pass takes up an owed slot."""
    return replace(row, trigger=Trigger.CATCHUP)


def claimed(row: Row, task: Task, owner: str, now: float, after: tuple[str, ...] = ()) -> Row:
    """An owed row waits under a runner's lease, and holds its places in resources."""
    reason = row.reason
    if row.last and row.last.status in FAILURES:
        reason = Reason(Cause.RETRY, count=len(row.attempts), note=row.last.status.value)
    elif _has_waited(row) and not (row.follows or row.cause is Cause.LOCK):
        reason = None
    return replace(
        row,
        status=Status.WAITING,
        owner=owner,
        uses=tuple(resource.name for resource in task.uses),
        after=after,
        parked=None,
        tried_at=int(now) if row.cause is Cause.NOT_READY else 0,
        retry_at=None,
        reason=reason,
    )


def unclaimed(row: Row, reason: Reason | None = None) -> Row:
    """A row waits for any runner: its own has stopped, or has no room for it."""
    return replace(row, status=Status.WAITING, retry_at=None, reason=reason or row.reason, **_UNOWNED)


def upcoming(row: Row, slot: int, now: float) -> Row:
    """An application asks for a run at a later time, or moves one that has not started."""
    asked = {"status": Status.UPCOMING, "slot": slot, "through": slot, "reason": None, "waiting_since": int(now)}
    return replace(row, for_later=True, released=False, **_CLOSED | asked)


def came_due(row: Row) -> Row:
    return replace(row, status=Status.WAITING, owed=True, waiting_since=0)


def requested(row: Row, request: str, now: float) -> Row:
    """An operator asks for a run, which overrules a hold, and whatever said that the slot was not to run."""
    # Its `once_per_period` keys stay in doubt, unless the operator has been shown the key or has released the slot
    # already.
    row = replace(row, released=bool(row.held_key) or (row.released and row.is_open))
    reason = None if row.cause in (Cause.RESTORE, Cause.AWAY, *UNWANTED) else row.reason
    asked = {"status": Status.WAITING, "owed": True, "request": request, "reason": reason, "waiting_since": int(now)}
    return replace(row, **_CLOSED | asked)


def is_replayable(row: Row, task: Task) -> bool:
    """`run-now` and an `@reboot` line are not made up for."""
    return task.replay is not None and (not row.is_extra or row.for_later or row.backfill is not None)


def started(row: Row, task: Task, host: str, now: float, max_attempts: int) -> Row:
    """The row carries its own rules for a retry, so that a server without the task can end it."""
    return replace(
        row,
        status=Status.RUNNING,
        owed=False,
        attempts=(*row.attempts, Attempt(host=host, started_at=now)),
        attempt_limit=attempt_limit(task.retry, task.replay if is_replayable(row, task) else None, max_attempts),
        retry_wait=task.retry.wait_after(len(row.attempts) + 1) if task.retry else None,
        best_effort=task.retry is not None and not is_replayable(row, task),
        reason=None if row.attempts or _has_waited(row) else row.reason,
        waiting_since=0,
        given_up=False,
        retry_at=None,
        cancelling="",
        told_to_stop=False,
        overdue=False,
        warning="",
    )


def ended(row: Row, result: Attempt, retry_after: float) -> Row:
    """`result` ends the latest attempt. `retry_after` is the setting, in seconds, for tasks with no `retry`."""
    status, reason = result.status, row.reason
    if row.told_to_stop and status in (*DONE, Status.FAILED):
        status = Status.INTERRUPTED
        result = replace(result, error=result.error or "stopped early because interrupted() said so")
    if row.cancelling and status not in DONE:
        status, reason = Status.CANCELLED, Reason(Cause.CANCELLED, by=row.cancelling)
    elif row.held_key:
        status = Status.INTERRUPTED if status in DONE else status
        result = replace(result, status=status, error=result.error or row.reason_text, summary=row.reason_text)
        return replace(row, status=Status.DEFERRED, owed=True, attempts=(*row.attempts[:-1], result), **_FREE)
    failed = status in FAILURES
    owed = failed and len(row.attempts) < row.attempt_limit
    wait = wait_before_retry(row, retry_after)
    return replace(
        row,
        status=status,
        reason=reason,
        attempts=(*row.attempts[:-1], result if result.status is status else replace(result, status=status)),
        owed=owed,
        given_up=failed and not owed and row.attempt_limit > 0 and not row.best_effort,
        secret_params={} if status in DONE or status is Status.CANCELLED else row.secret_params,
        retry_at=(result.finished_at or 0) + wait if owed and status is not Status.LOST else None,
        **_FREE,
    )


def takes_result(stored: Row, running: Row, result: Attempt) -> bool:
    """Whether the result of `running` still belongs in the row. It replaces `lost`, never a newer attempt."""
    if len(stored.attempts) != len(running.attempts) or stored.status is Status.RESOLVED:
        return False
    if stored.status is Status.RUNNING:
        return stored.owner == running.owner
    # A late failure must not undo what has been decided since: a cancellation, or a new claim.
    succeeded = result.status in DONE and not stored.told_to_stop
    return succeeded or (stored.status is Status.LOST and result.status is not Status.LOST)


def queued(row: Row, reason: Reason, now: float) -> Row:
    """It waits for its turn. Who holds a place changes with every run, so it is not stored."""
    stored = reason if reason.cause is Cause.ORDER else replace(reason, task="", run_id="", host="", at=0)
    return _waits(row, stored, now, status=Status.WAITING)


def deferred(row: Row, reason: Reason, now: float) -> Row:
    """It may not start now. A request of an operator stands, unless only a later pass can take the row up."""
    keeps_request = (row.is_by_hand or row.backfill) and reason.cause is not Cause.NOT_READY
    return _waits(row, reason, now, status=Status.DEFERRED, request=row.request if keeps_request else "")


def _waits(row: Row, reason: Reason, now: float, **fields: Any) -> Row:
    since = row.waiting_since if row.cause is reason.cause and row.waiting_since else int(now)
    fields |= _UNOWNED | {"parked": row.parked}
    return replace(row, owed=True, reason=reason, waiting_since=since, retry_at=None, **fields)


def _has_waited(row: Row) -> bool:
    return row.cause in (Cause.CAPACITY, Cause.RESOURCE, Cause.NEEDS, Cause.TURN) or (
        row.cause is Cause.LOCK and row.trigger is not Trigger.CATCHUP
    )


def skipped(row: Row, reason: Reason) -> Row:
    return replace(row, status=Status.SKIPPED, owed=False, reason=reason, **_FREE)


def passed_over(row: Row, reason: Reason) -> Row:
    """A rule of the task's own says that the slot is no longer wanted."""
    unrun = Status.SKIPPED if reason.cause is Cause.SUPERSEDED else Status.MISSED
    return replace(row, status=row.last.status if row.last else unrun, reason=reason, **_CLOSED)


def settled(row: Row, reason: Reason, now: int = END_OF_TIME) -> Row:
    """An operator resolves, cancels or discards it."""
    if row.for_later and row.slot > now:  # It enters the ledger now, since a row of the future would be the latest.
        row, reason = replace(row, slot=now, through=now), replace(reason, at=row.slot)
    status = Status.RESOLVED if reason.cause is Cause.RESOLVED else Status.CANCELLED
    return replace(row, status=status, reason=reason, secret_params={}, **_CLOSED)


def held(row: Row, reason: Reason) -> Row:
    """It stays owed, and no plan starts it."""
    status = Status.MISSED if row.timing else Status.DEFERRED
    return replace(row, **_CLOSED | {"status": status, "owed": True, "reason": reason, "released": False})


def held_after_restore(row: Row, reason: Reason) -> Row:
    """An open row may have run since the backup was taken."""
    if row.status is Status.RUNNING:
        error = "it was running when the backup was taken"
        lost = replace(row.attempts[-1], status=Status.LOST, finished_at=reason.at, error=error)
        row = replace(row, attempts=(*row.attempts[:-1], lost))
    return held(row, replace(reason, earlier=row.reason if row.status is Status.MISSED or row.is_held else None))


def with_key_held(row: Row, key: str) -> Row:
    """The run stops at this `once_per_period` key, and is held however it then ends."""
    return row if row.held_key else replace(row, reason=Reason(Cause.RESTORE, note=repr(key[:LONGEST_HELD_KEY])))


def released_after_restore(row: Row, by: str) -> Row:
    """An operator says that it did not run. One that was held since a time away is held for that again."""
    reason = (row.reason and row.reason.earlier) or Reason(Cause.RELEASED, by)
    return replace(row, reason=reason, released=True, parked=None)


def missed_after_all(row: Row) -> Row:
    """It is not owed, and the state has lost nothing, so it did not run."""
    return replace(row, reason=(row.reason and row.reason.earlier) or Reason(Cause.DOWNTIME))


def cancelling(row: Row, by: str) -> Row:
    """The row says `running` until its runner has stopped it."""
    return replace(row, cancelling=by)


def told_to_stop(row: Row) -> Row:
    return replace(row, told_to_stop=True)


def overdue(row: Row) -> Row:
    return replace(row, overdue=True)
