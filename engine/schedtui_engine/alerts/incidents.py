"""A task's incident: which of its failures and delays are announced, and which are folded into the next alert."""

from collections.abc import Callable

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.model.alert import LOCKED_OUT_AFTER, Alert, Incident, Topic, new_alert
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.model.task import Task

FOLD_SECONDS = 3600


def after_attempt(
    incident: Incident | None,
    row: Row,
    task: Task | None,
    now: float,
    leftovers: Callable[[Incident], list[Row]] = lambda _: [],
) -> tuple[Incident | None, Alert | None]:
    """The task's incident once an attempt of `row` has ended. It is None when there is none, or it is over."""
    if row.status in FAILURES:
        return after_failure(incident, row, now, task.alert_after if task else 1)
    if incident and row.status in DONE and is_over(incident, row):
        return after_recovery(incident, row, now, leftovers(incident))
    if incident and row.status is Status.CANCELLED and incident.run_id == row.id:
        return None, None
    return incident, None


def after_failure(
    incident: Incident | None, row: Row, now: float, alert_after: int = 1
) -> tuple[Incident, Alert | None]:
    """With `retry`, a slot fails at its last attempt. With replays alone, which are minutes apart, at its first.

    A slot that is given up needs an operator, so it is announced however few have failed before it.
    """
    incident = incident or Incident.about(row)
    if incident.ack and row.last and row.last.ending != incident.ack.ending:
        # This is not the failure that was acknowledged, so it is announced.
        incident = replace(incident, ack=None, alerted_at=None)
    retries = row.retry_wait is not None
    slot_failed = not row.owed if retries else len(row.attempts) <= 1
    incident = replace(
        incident,
        run_id=row.id,
        slot=row.slot,
        status=row.status,
        failures=incident.failures + 1,
        failed_slots=incident.failed_slots + slot_failed,
        locked_out=0,
    )
    is_news = not row.owed or (not retries and (slot_failed or row.status is Status.LOST))
    if not row.given_up and (not is_news or max(incident.failed_slots, 1) < alert_after):
        return incident, None
    in_a_row = incident.failed_slots if alert_after > 1 else 1
    return _fold(incident, wording.of_failure(row, in_a_row, now), now)


def after_lockout(incident: Incident | None, row: Row, now: float) -> tuple[Incident, Alert | None]:
    incident = incident or Incident.about(row)
    incident = replace(incident, locked_out=incident.locked_out + 1)
    if incident.locked_out < LOCKED_OUT_AFTER:
        return incident, None
    return _fold(incident, wording.of_lockout(incident, row, now), now)


def after_delay(
    incident: Incident | None, row: Row, now: float, headline: str, detail: str = ""
) -> tuple[Incident, Alert | None]:
    """For a run that goes on too long, or cannot start. It has not failed, so the incident only folds the alerts."""
    incident = incident or Incident.about(row)
    return _fold(incident, new_alert(now, Topic.DELAY, headline, detail, row), now)


def is_over(incident: Incident, row: Row) -> bool:
    """Whether the success of `row` ends the incident. The replay of an older slot says nothing of a newer failure."""
    return incident.status is None or row.slot >= incident.slot


def row_that_ends(incident: Incident, settled: list[Row]) -> Row | None:
    """Which of the task's rows, which an operator has just cancelled or resolved, may end its incident."""
    if incident.alerted_failure and not incident.status:
        # The task no longer fails, and only its leftovers keep the incident open. Resolving one may end it.
        return settled[-1] if settled[-1].status in DONE else None
    return next((row for row in settled if row.id == incident.run_id), None)


def after_recovery(
    incident: Incident, row: Row, now: float, leftovers: list[Row]
) -> tuple[Incident | None, Alert | None]:
    """While `scans.leftovers` finds any rows, there is no all-clear, although `row` is done."""
    if not (leftovers and (incident.alerted_failure or incident.ack)):
        return None, wording.all_clear(incident, row, now) if row.status in DONE else None
    if any(each.id == incident.run_id and each.is_open for each in leftovers):  # It may yet fail again.
        return replace(incident, failed_slots=0, locked_out=0), None
    alert = None
    if incident.status and not incident.ack_at(now) and not any(each.given_up for each in leftovers):
        alert = new_alert(now, Topic.DELAY, *wording.stuck_in_words(leftovers), leftovers[0], row.task_id)
    return replace(incident, status=None, failed_slots=0, locked_out=0), alert


def _fold(incident: Incident, alert: Alert, now: float) -> tuple[Incident, Alert | None]:
    """Within an hour of an alert, only a worse one is sent: a failure after a delay, or a give-up after either.

    While the task is acknowledged, only its first give-up does.
    """
    gives_up, fails = alert.topic is Topic.GIVEN_UP, alert.topic is not Topic.DELAY
    recent = incident.alerted_at is not None and abs(now - incident.alerted_at) < FOLD_SECONDS
    first_give_up = gives_up and not incident.alerted_give_up
    is_worse = first_give_up or (fails and not incident.alerted_failure)
    if not first_give_up if incident.ack_at(now) else recent and not is_worse:
        return replace(incident, folded=incident.folded + 1), None
    alerted = replace(
        incident, alerted_at=now, alerted_failure=incident.alerted_failure or fails, alerted_give_up=gives_up, folded=0
    )
    return alerted, replace(alert, folded=incident.folded)
