"""How a claimed row moves on: it starts, ends, or is turned away."""

from msgspec.structs import replace

from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Lock
from schedtui_engine.model.ledger import DONE, FAILURES, Attempt, Cause, Row, Source, Status
from schedtui_engine.model.task import Task
from schedtui_engine.timing.moments import iso


def attempt_limit(task: Task, settings: Settings) -> int:
    return (task.replay.max_attempts or settings.max_attempts) if task.replay else 0


def started(row: Row, task: Task, settings: Settings, now: float) -> Row:
    return replace(
        row,
        status=Status.RUNNING,
        owed=False,
        attempts=(*row.attempts, Attempt(host=settings.host, started_at=now)),
        attempt_limit=0 if row.is_extra else attempt_limit(task, settings),
        reason="" if row.attempts else row.reason,  # It said how the attempt before this one went.
        given_up=False,
        retry_at=None,
        cancelling="",
        told_to_stop=False,
        overdue=False,
        warning="",
    )


def ended(row: Row, result: Attempt, settings: Settings) -> Row:
    """`row` with `result` as the end of its latest attempt."""
    status = result.status
    if row.told_to_stop and status in (*DONE, Status.FAILED):
        status = Status.INTERRUPTED
        result = replace(result, error=result.error or "stopped early because interrupted() said so")
    if row.cancelling and status not in DONE:
        status = Status.CANCELLED
        row = replace(row, cause=Cause.OPERATOR, reason=f"cancelled by {row.cancelling}")
    failed = status in FAILURES
    owed = failed and len(row.attempts) < row.attempt_limit
    waits = owed and status is not Status.LOST
    return replace(
        row,
        status=status,
        attempts=(*row.attempts[:-1], replace(result, status=status)),
        owed=owed,
        given_up=failed and not owed and row.attempt_limit > 0,
        retry_at=(result.finished_at or 0) + settings.retry_after_minutes * 60 if waits else None,
        owner="",
        request="",
    )


def takes_result(stored: Row, running: Row, result: Attempt) -> bool:
    """Whether the result of `running` still belongs in the row. It replaces `lost`, never a newer attempt."""
    if len(stored.attempts) != len(running.attempts) or stored.status is Status.RESOLVED:
        return False
    if stored.status is Status.RUNNING:
        return stored.owner == running.owner
    # A late failure must not undo what has been decided since: a cancellation, or a new claim.
    return result.status in DONE or (stored.status is Status.LOST and result.status is not Status.LOST)


def turned_away(row: Row, task: Task, cause: Cause, reason: str) -> Row:
    """The row of a slot that may not start now. It costs no attempt."""
    tagged = task.replay is not None and not row.is_extra
    asked_for = row.source in (Source.CATCHUP, Source.BACKFILL)
    if row.source is Source.MANUAL and not row.is_extra and row.attempts and cause is not Cause.FILTER:
        tagged = True  # A retry that has to wait must not hide the failure behind `skipped`.
    owed = cause is not Cause.FILTER and (tagged or asked_for or cause is Cause.NOT_READY)
    status = Status.DEFERRED if owed else Status.SKIPPED
    return replace(row, status=status, owed=owed, cause=cause, reason=reason, owner="", request="")


def lock_in_words(lock: Lock) -> str:
    return f"locked by run {lock.run_id} on {lock.host} since {iso(int(lock.acquired_at))}"


def order_in_words(earlier: Row) -> str:
    return f"in_order: waits for the slot of {iso(earlier.slot)}"
