"""How a claimed row moves on: it starts, ends, or is turned away."""

from msgspec.structs import replace

from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Lock
from schedtui_engine.model.ledger import DONE, FAILURES, Attempt, Cause, Entry, Source, Status
from schedtui_engine.model.task import Task
from schedtui_engine.timing.moments import iso


def attempt_limit(task: Task, settings: Settings) -> int:
    return (task.replay.max_attempts or settings.max_attempts) if task.replay else 0


def started(entry: Entry, task: Task, settings: Settings, now: float) -> Entry:
    return replace(
        entry,
        status=Status.RUNNING,
        owed=False,
        attempts=(*entry.attempts, Attempt(host=settings.host, started_at=now)),
        attempt_limit=0 if entry.is_extra else attempt_limit(task, settings),
        reason="" if entry.attempts else entry.reason,  # It said how the attempt before this one went.
        given_up=False,
        retry_at=None,
        cancelling="",
        told_to_stop=False,
        overdue=False,
        warning="",
    )


def ended(entry: Entry, result: Attempt, settings: Settings) -> Entry:
    """`entry` with `result` as the end of its latest attempt."""
    status = result.status
    if entry.told_to_stop and status in (*DONE, Status.FAILED):
        status = Status.INTERRUPTED
        result = replace(result, error=result.error or "stopped early because interrupted() said so")
    if entry.cancelling and status not in DONE:
        status = Status.CANCELLED
        entry = replace(entry, cause=Cause.OPERATOR, reason=f"cancelled by {entry.cancelling}")
    failed = status in FAILURES
    owed = failed and len(entry.attempts) < entry.attempt_limit
    waits = owed and status is not Status.LOST
    return replace(
        entry,
        status=status,
        attempts=(*entry.attempts[:-1], replace(result, status=status)),
        owed=owed,
        given_up=failed and not owed and entry.attempt_limit > 0,
        retry_at=(result.finished_at or 0) + settings.retry_after_minutes * 60 if waits else None,
        owner="",
        request="",
    )


def takes_result(stored: Entry, running: Entry, result: Attempt) -> bool:
    """Whether the result of `running` still belongs in the row. It replaces `lost`, never a newer attempt."""
    if len(stored.attempts) != len(running.attempts) or stored.status is Status.RESOLVED:
        return False
    if stored.status is Status.RUNNING:
        return stored.owner == running.owner
    # A late failure must not undo what has been decided since: a cancellation, or a new claim.
    return result.status in DONE or (stored.status is Status.LOST and result.status is not Status.LOST)


def turned_away(entry: Entry, task: Task, cause: Cause, reason: str) -> Entry:
    """The row of a slot that may not start now. It costs no attempt."""
    tagged = task.replay is not None and not entry.is_extra
    asked_for = entry.source in (Source.CATCHUP, Source.BACKFILL)
    if entry.source is Source.MANUAL and not entry.is_extra and entry.attempts and cause is not Cause.FILTER:
        tagged = True  # A retry that has to wait must not hide the failure behind `skipped`.
    owed = cause is not Cause.FILTER and (tagged or asked_for or cause is Cause.NOT_READY)
    status = Status.DEFERRED if owed else Status.SKIPPED
    return replace(entry, status=status, owed=owed, cause=cause, reason=reason, owner="", request="")


def lock_in_words(lock: Lock) -> str:
    return f"locked by run {lock.run_id} on {lock.host} since {iso(int(lock.acquired_at))}"


def order_in_words(earlier: Entry) -> str:
    return f"in_order: waits for the slot of {iso(earlier.slot)}"
