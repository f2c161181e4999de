"""What someone must be told, and when a repeat is folded into the next alert."""

from msgspec.structs import replace

from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.ledger import LOCKED_OUT_AFTER, Incident, Row, Status
from schedtui_engine.timing.moments import iso

FOLD_SECONDS = 3600

_ENDINGS = {
    Status.FAILED: "failed",
    Status.TIMED_OUT: "timed out",
    Status.INTERRUPTED: "was interrupted",
    Status.LOST: "was lost",
}


def failure_in_words(row: Row) -> str:
    """For example `failed for 2026-03-08T07:00:00Z, exit 1, attempt 2 of 3`."""
    words = [f"{_ENDINGS.get(row.status, row.status)} for {iso(row.slot)}"]
    if row.last and row.last.exit_code:
        words.append(f"exit {row.last.exit_code}")
    if row.given_up and not row.attempts:
        words.append(f"given up: {row.reason_text}")
    elif row.given_up:
        words.append(f"given up after {len(row.attempts)} attempt{'s' * (len(row.attempts) != 1)}")
    elif row.attempt_limit:
        words.append(f"attempt {len(row.attempts)} of {row.attempt_limit}")
    return ", ".join(words)


def after_failure(incident: Incident | None, row: Row, now: float) -> tuple[Incident, Alert | None]:
    incident = incident or Incident(id=row.task_id, run_id=row.id, slot=row.slot)
    incident = replace(
        incident, run_id=row.id, slot=row.slot, status=row.status, failures=incident.failures + 1, locked_out=0
    )
    if row.owed and len(row.attempts) > 1 and row.status is not Status.LOST:
        return incident, None
    alert = new_alert(
        now,
        Topic.GIVEN_UP if row.given_up else Topic.FAILURE,
        f"{row.task} {failure_in_words(row)}",
        row.last.error if row.last else "",
        row,
    )
    return _fold(incident, alert, now, row.given_up)


def after_lockout(incident: Incident | None, row: Row, now: float) -> tuple[Incident, Alert | None]:
    incident = incident or Incident(id=row.task_id, run_id=row.id, slot=row.slot)
    incident = replace(incident, locked_out=incident.locked_out + 1)
    if incident.locked_out < LOCKED_OUT_AFTER:
        return incident, None
    headline = f"{row.task} met its overlap lock {incident.locked_out} times running"
    return _fold(incident, new_alert(now, Topic.DELAY, headline, row.reason_text, row), now, give_up=False)


def after_delay(incident: Incident | None, row: Row, now: float, headline: str) -> tuple[Incident, Alert | None]:
    """For a run that goes on too long. It has not failed, so the trouble only folds the alerts."""
    incident = incident or Incident(id=row.task_id, run_id=row.id, slot=row.slot)
    return _fold(incident, new_alert(now, Topic.DELAY, headline, row=row), now, give_up=False)


def is_over(incident: Incident, row: Row) -> bool:
    """Whether the success of `row` ends the incident. The replay of an older slot says nothing of a newer failure."""
    return incident.status is None or row.slot >= incident.slot


def _fold(incident: Incident, alert: Alert, now: float, give_up: bool) -> tuple[Incident, Alert | None]:
    recent = incident.alerted_at is not None and abs(now - incident.alerted_at) < FOLD_SECONDS
    if recent and (incident.alerted_give_up or not give_up):
        return replace(incident, folded=incident.folded + 1), None
    return replace(incident, alerted_at=now, alerted_give_up=give_up, folded=0), replace(alert, folded=incident.folded)
