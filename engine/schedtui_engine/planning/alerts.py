"""What someone must be told, and when a repeat is folded into the next alert."""

from collections import Counter
from collections.abc import Callable, Iterable
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.ledger import DONE, FAILURES, LOCKED_OUT_AFTER, Incident, Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.schedules import DISAGREE_AFTER, Answer, Clash, KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import iso, span

FOLD_SECONDS = 3600
NAMES_LISTED = 20
CLASH_ADVICE = (
    "Rename the task in one of them, or give each its own `prefix`. With `per_host`, each machine has its own."
)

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
        alert = new_alert(now, self.topic, self.began.format(**names), detail, incident=self.ended.format(**names))
        return replace(alert, host=names.get("host", ""))

    def all_clear(self, now: float, detail: str = "", **names: str) -> Alert:
        alert = new_alert(now, Topic.ALL_CLEAR, self.ended.format(**names), detail, incident=self.ended.format(**names))
        return replace(alert, host=names.get("host", ""))


STORE_AWAY = Trouble("{host} cannot use the store", "{host} can use the store again")
LOAD_ERROR = Trouble("{file} no longer loads", "{file} loads again")
REFUSAL = Trouble("{host} refuses to tick", "{host} ticks again")
SILENCE = Trouble("server {host} has gone silent", "server {host} is back")
SOURCE_ERROR = Trouble("the dynamic source {source} fails", "the dynamic source {source} works again")
RESTORE = Trouble("the state was {what}", "the restore is settled", Topic.RESTORE)
SCHEDULE_DOWN = Trouble("the schedule {schedule} is down", "the schedule {schedule} is no longer down")
DISAGREEMENT = Trouble("the servers of {schedule} run different schedules", "the servers of {schedule} agree again")
CLASH = Trouble("{schedule} clashes with another schedule", "{schedule} no longer clashes with another", Topic.DEPLOY)
INVALID_TASKS = Trouble(
    "the dynamic source {source} gives invalid tasks", "the tasks of {source} are all valid again", Topic.DEPLOY
)


def listed(opening: str, lines: list[str], count: int = 0) -> str:
    """`count` is how many there are, if `lines` has only the first."""
    more = max(count, len(lines)) - len(lines[:NAMES_LISTED])
    return "\n".join([opening, *lines[:NAMES_LISTED], *([f"and {more:,} more"] if more else [])])


def downtime_in_words(schedule: KnownSchedule, when: Callable[[int], str] = iso) -> str:
    names = first_of(list(schedule.stranded or ()), 3, schedule.stranded_count)
    return (
        f"No server has ticked it since {when(int(schedule.last_tick))}, so nothing runs {names}. "
        f"If it is gone for good, run `schedtui servers --forget {quote(schedule.name)}`."
    )


def disagreement_in_words(hosts: list[str]) -> str:
    return (
        f"Runners on {', '.join(hosts[:NAMES_LISTED])} have had different schedules under this name for over "
        f"{span(DISAGREE_AFTER)}, and undo each other's changes. If a deploy is stuck, finish it. If they are meant to "
        "differ, give each its own `name`, or set `per_host` so that each machine has its own."
    )


def clash_in_words(clash: Clash) -> str:
    if clash.same_command:
        return f"The schedule {clash.owner} has {clash.task} too, and its timing, replay and deadline are in force."
    return f"The schedule {clash.owner} has another command called {clash.task}, so this one does not run."


def source_failure_in_words(*, has_answered: bool) -> str:
    return "its last tasks go on" if has_answered else "this runner has none of its tasks to run"


def invalid_tasks(answer: Answer) -> list[str]:
    return [f"{name}: {error}" for name, error in answer.invalid.items()]


def of_mass_loss(source: str, names: list[str], wait: float, now: float) -> Alert:
    advice = (
        f"If they are not back within {span(wait)}, their replayable slots are held, with those that they owed. "
        f"If they were meant to go, `schedtui cancel --tag {quote(source)}` then drops what is held."
    )
    headline = f"the dynamic source {source} has lost {counted(len(names), 'task')} at once"
    return new_alert(now, Topic.DEPLOY, headline, listed(advice, names))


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
    incident: Incident | None, row: Row, task: Task | None, now: float, leftovers: Callable[[], list[Row]] = list
) -> tuple[Incident | None, Alert | None]:
    """The task's incident once an attempt of `row` has ended. It is None when there is none, or it is over."""
    if row.status in FAILURES:
        return after_failure(incident, row, now, task.alert_after if task else 1)
    if incident and row.status in DONE and is_over(incident, row):
        return after_recovery(incident, row, now, leftovers())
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
    if incident.ack and row.last and row.last.ending != incident.ack.ending:
        incident = replace(incident, ack=None, alerted_at=None)  # Nobody knows of this one, so it is not folded.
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
    alert = new_alert(now, Topic.GIVEN_UP if row.given_up else Topic.FAILURE, headline, error, row, row.task_id)
    return _fold(incident, replace(alert, summary=summary), now)


def of_risk(task: Task, deadline: int, cause: str, now: float) -> Alert:
    headline = f"{task.name} is at risk of not being done by {iso(deadline)}"
    alert = new_alert(now, Topic.DELAY, headline, f"{cause[0].upper()}{cause[1:]}.")
    return replace(alert, task_id=task.id, task=task.name, summary=cause)


def of_held_key(row: Row, now: float) -> Alert:
    headline = f"{row.task} is held for {iso(row.slot)}: some of its work may have been done before the restore"
    detail = f"It stopped at the once_per_period key {row.held_key}. {how_to_settle(row)}"
    return new_alert(now, Topic.RESTORE, headline, detail, row)


def of_held_slots(rows: list[Row], source: str, now: float) -> Alert:
    """The rows are held for one cause, and their tasks come from one `source`, or from none."""
    slots = Counter[str]()
    for row in rows:
        slots[row.task] += row.count
    subject = rows[0].task if len(slots) == 1 else f"{len(slots):,} tasks" + (f" of {source}" if source else "")
    is_away = rows[0].cause is Cause.AWAY
    why = "from the time away" if is_away else "that may have run before the restore"
    headline = f"{subject} {'has' if len(slots) == 1 else 'have'} {counted(slots.total(), 'held slot')} {why}"
    advice = how_to_settle(rows[0], "" if len(slots) == 1 else f"--tag {quote(source)}" if source else "TASK")
    lines = [f"{name}: {counted(count, 'slot')}" for name, count in slots.items()] if len(slots) > 1 else []
    return new_alert(now, Topic.DEPLOY if is_away else Topic.RESTORE, headline, listed(advice, lines))


def doubt_in_words(names: list[str]) -> str:
    subject = ", ".join(names[:3]) + (" and others" if names[3:] else "")
    return (
        f"{subject} will be held at each once_per_period key that has no record, since the restore may have lost it. "
        "End that with `schedtui restored TASK --replay`, or with `schedtui restored [TASK] --until TIME` if all keys "
        "are new from then on. After a move that lost nothing, run `schedtui restored --nothing-lost`."
    )


def how_to_settle(row: Row, target: str = "") -> str:
    """For a row that is held. `target` stands in the commands in place of its task."""
    target = target or quote(row.task)
    if row.cause is Cause.AWAY:
        return f"To run what is held, use `schedtui retry {target}`. To drop it, use `schedtui cancel {target}`."
    command = f"schedtui restored {target}"
    if row.held_key:
        return f"Record each key that was done with `{command} --key KEY`. Then `{command} --replay` does the rest."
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


def after_recovery(
    incident: Incident, row: Row, now: float, leftovers: list[Row]
) -> tuple[Incident | None, Alert | None]:
    """`leftovers` are the task's slots that are given up, and other tasks' slots that wait for its failures.

    While there are any, the incident stays open, although the task no longer fails.
    """
    if not (leftovers and (incident.alerted_failure or incident.ack)):
        return None, all_clear(incident, row, now) if row.status in DONE else None
    alert = None
    if incident.status and not incident.ack_at(now) and not any(each.given_up for each in leftovers):
        alert = new_alert(now, Topic.DELAY, *stuck_in_words(leftovers), leftovers[0], row.task_id)
    return replace(incident, status=None, failed_slots=0, locked_out=0), alert


def stuck_in_words(rows: list[Row]) -> tuple[str, str]:
    """A headline and advice, for rows that wait for a run which will not be tried again."""
    reason, names = rows[0].reason, list(dict.fromkeys(row.task for row in rows))
    assert reason
    return f"{first_of(names, 3)} cannot start for {iso(rows[0].slot)}: it {reason.words()}", how_to_unblock(reason)


def how_to_unblock(reason: Reason) -> str:
    return (
        f"`schedtui retry {reason.run_id}` runs that again, and `schedtui resolve {reason.run_id}` goes on without it."
    )


def all_clear(incident: Incident, row: Row, now: float) -> Alert | None:
    """For an incident that `row` has ended. Only those who heard of a failure hear of its end."""
    if not incident.alerted_failure:
        return None
    ending = "was resolved" if row.status is Status.RESOLVED else "succeeded"
    detail = row.reason_text if row.status is Status.RESOLVED else f"After {counted(incident.failures, 'failure')}."
    headline = f"{row.task} is well again: it {ending} for {iso(row.slot)}"
    return new_alert(now, Topic.ALL_CLEAR, headline, detail, row, row.task_id)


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
    """Within the hour, only worse news gets through: a failure after a delay, or a give-up after either.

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
