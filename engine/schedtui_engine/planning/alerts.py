"""What someone must be told, and when a repeat is folded into the next alert."""

from collections.abc import Callable, Iterable
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.ledger import DONE, FAILURES, LOCKED_OUT_AFTER, Incident, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso, span

FOLD_SECONDS = 3600

_ENDINGS = {
    Status.FAILED: "failed",
    Status.TIMED_OUT: "timed out",
    Status.INTERRUPTED: "was interrupted",
    Status.LOST: "was lost",
}


class Trouble(Struct, frozen=True):
    """Something wrong with a server or the state that lasts a while. Whoever hears of its start hears of its end."""

    began: str
    ended: str
    topic: Topic = Topic.SERVER

    def alert(self, now: float, detail: str, **names: str) -> Alert:
        return replace(new_alert(now, self.topic, self.began.format(**names), detail), host=names.get("host", ""))

    def all_clear(self, now: float, detail: str = "", **names: str) -> Alert:
        alert = new_alert(now, Topic.ALL_CLEAR, self.ended.format(**names), detail)
        return replace(alert, host=names.get("host", ""))


STORE_AWAY = Trouble("{host} cannot use the store", "{host} can use the store again")
LOAD_ERROR = Trouble("the schedule on {host} no longer loads", "the schedule on {host} loads again")
REFUSAL = Trouble("{host} refuses to tick", "{host} ticks again")
SILENCE = Trouble("server {host} has gone silent", "server {host} is back")
SOURCE_ERROR = Trouble(
    "the dynamic source {source} fails on {host}, so its last tasks go on",
    "the dynamic source {source} works again on {host}",
)
RESTORE = Trouble("the state was {what}", "the restore is settled", Topic.RESTORE)


def failure_in_words(row: Row, when: Callable[[int], str] = iso) -> str:
    """For example `failed for 2026-03-08T07:00:00Z, exit 1, attempt 2 of 3`."""
    words = [f"{_ENDINGS.get(row.status, row.status)} for {when(row.slot)}"]
    if row.last and row.last.exit_code:
        words.append(f"exit {row.last.exit_code}")
    if row.given_up and not row.attempts:
        words.append(f"given up: {row.reason_text}")
    elif row.given_up:
        words.append(f"given up after {len(row.attempts)} attempt{'s' * (len(row.attempts) != 1)}")
    elif row.attempt_limit:
        words.append(f"attempt {len(row.attempts)} of {row.attempt_limit}")
    return ", ".join(words)


def lockout_in_words(incident: Incident) -> str:
    return f"could not start {incident.locked_out} times in a row, because an earlier run still holds its lock"


def after_attempt(
    incident: Incident | None, row: Row, task: Task | None, now: float
) -> tuple[Incident | None, Alert | None]:
    """The task's incident once an attempt of `row` has ended. It is None when there is none, or it is over."""
    if row.status in FAILURES:
        return after_failure(incident, row, now, task.alert_after if task else 1)
    if incident and row.status in DONE and is_over(incident, row):
        return None, all_clear(incident, row, now)
    if incident and row.status is Status.CANCELLED and incident.run_id == row.id:
        return None, None
    return incident, None


def after_failure(
    incident: Incident | None, row: Row, now: float, alert_after: int = 1
) -> tuple[Incident, Alert | None]:
    """With `retry`, a slot fails at its last attempt. With replays alone, which are minutes apart, at its first.

    A slot that is given up needs an operator, so it is announced however few have failed before it.
    """
    incident = incident or Incident(id=row.task_id, run_id=row.id, slot=row.slot)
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
    headline = f"{row.task} {failure_in_words(row)}"
    if alert_after > 1 and incident.failed_slots > 1:
        headline += f", {incident.failed_slots} slots in a row"
    error, summary = (row.last.error, row.last.summary) if row.last else ("", "")
    alert = new_alert(now, Topic.GIVEN_UP if row.given_up else Topic.FAILURE, headline, error, row)
    return _fold(incident, replace(alert, summary=summary), now)


def of_held_keys(row: Row, now: float) -> Alert:
    headline = f"{row.task} is held for {iso(row.slot)}: some of its work may have been done before the restore"
    detail = f"It left the work of {counted(row.held_keys, 'once_per_period key')} undone, and its output names each."
    return new_alert(now, Topic.RESTORE, headline, f"{detail} {how_to_settle(row.task, keys=True)}", row)


def of_held_slot(task: Task, slot: int, now: float) -> Alert:
    headline = f"{task.name} is held for {iso(slot)}: it may have run before the restore"
    return new_alert(now, Topic.RESTORE, headline, f"It has moved to an earlier time. {how_to_settle(task.name)}")


def how_to_settle(name: str, *, keys: bool = False) -> str:
    command = f"schedtui restored {quote(name)}"
    if keys:
        done = f"Mark the work that was done with `{command} --resolve` and `--key KEY` or `--all-keys`."
        return f"{done} To go ahead and do the rest, run `{command} --replay`."
    return f"If that work was done, run `{command} --resolve`. To go ahead and do it, run `{command} --replay`."


def after_lockout(incident: Incident | None, row: Row, now: float) -> tuple[Incident, Alert | None]:
    incident = incident or Incident(id=row.task_id, run_id=row.id, slot=row.slot)
    incident = replace(incident, locked_out=incident.locked_out + 1)
    if incident.locked_out < LOCKED_OUT_AFTER:
        return incident, None
    headline = f"{row.task} {lockout_in_words(incident)}"
    return _fold(incident, new_alert(now, Topic.DELAY, headline, row.reason_text, row), now)


def after_delay(
    incident: Incident | None, row: Row, now: float, headline: str, detail: str = ""
) -> tuple[Incident, Alert | None]:
    """For a run that goes on too long, or cannot start. It has not failed, so the incident only folds the alerts."""
    incident = incident or Incident(id=row.task_id, run_id=row.id, slot=row.slot)
    return _fold(incident, new_alert(now, Topic.DELAY, headline, detail, row), now)


def is_over(incident: Incident, row: Row) -> bool:
    """Whether the success of `row` ends the incident. The replay of an older slot says nothing of a newer failure."""
    return incident.status is None or row.slot >= incident.slot


def all_clear(incident: Incident, row: Row, now: float) -> Alert | None:
    """For an incident that `row` has ended. Only those who heard of a failure hear of its end."""
    if not incident.alerted_failure:
        return None
    ending = "was resolved" if row.status is Status.RESOLVED else "succeeded"
    detail = row.reason_text if row.status is Status.RESOLVED else f"After {counted(incident.failures, 'failure')}."
    return new_alert(now, Topic.ALL_CLEAR, f"{row.task} is well again: it {ending} for {iso(row.slot)}", detail, row)


def undelivered(alerts: Iterable[Alert], now: float) -> list[str]:
    """A sentence for each URL at which a delivery has failed. `alerts` are the oldest, in their order."""
    found: dict[str, str] = {}
    for alert in alerts:
        for url_digest, delivery in alert.deliveries.items():
            if delivery.error and url_digest not in found:
                age = span(max(now - alert.at, 0))
                found[url_digest] = f"alerts cannot be delivered, and the oldest has waited {age}: {delivery.error}"
    return list(found.values())


def _fold(incident: Incident, alert: Alert, now: float) -> tuple[Incident, Alert | None]:
    """Within the hour, only worse news gets through: a failure after a delay, or a give-up after either."""
    gives_up, fails = alert.topic is Topic.GIVEN_UP, alert.topic is not Topic.DELAY
    recent = incident.alerted_at is not None and abs(now - incident.alerted_at) < FOLD_SECONDS
    is_worse = (gives_up and not incident.alerted_give_up) or (fails and not incident.alerted_failure)
    if recent and not is_worse:
        return replace(incident, folded=incident.folded + 1), None
    alerted = replace(
        incident, alerted_at=now, alerted_failure=incident.alerted_failure or fails, alerted_give_up=gives_up, folded=0
    )
    return alerted, replace(alert, folded=incident.folded)
