"""The words of alerts. `status` uses the same phrases."""

from collections import Counter
from collections.abc import Iterable
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.alert import Alert, Breach, Incident, Topic, new_alert
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import DONE, Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.schedules import DISAGREE_AFTER, Answer, Clash, KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import When, iso, span

NAMES_LISTED = 20
DISAGREEMENT_ADVICE = (
    "If this is a deploy, finish it. If they are meant to differ, give each its own `name`, or set `per_host` so that "
    "each machine has its own."
)
CLASH_ADVICE = (
    "Rename the task in one of them, or give each its own `prefix`. With `per_host`, each machine has its own. "
    "If one is only the other's old name, this ends when that is down."
)
OUTPUT_FILE_HEADLINE = "the output of {task} is not reaching its file"
BEHIND_HEADLINE = "the schedule is falling behind on {host}"

_ENDINGS = {
    Status.FAILED: "failed",
    Status.TIMED_OUT: "timed out",
    Status.INTERRUPTED: "was interrupted",
    Status.LOST: "was lost",
}


class Trouble(Struct, frozen=True):
    """Something wrong with a server or the state that lasts a while. It has an alert and an all-clear."""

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
LOAD_ERROR = Trouble("{schedule} no longer loads", "{schedule} loads again")
REFUSAL = Trouble("{host} refuses to tick", "{host} ticks again")
SILENCE = Trouble("server {host} has gone silent", "server {host} is back")
SOURCE_ERROR = Trouble("the dynamic source {source} fails", "the dynamic source {source} works again")
RESTORE = Trouble("the state was {what}", "the restore is settled", Topic.RESTORE)
SCHEDULE_DOWN = Trouble("the schedule {schedule} is down", "the schedule {schedule} is no longer down")
DISAGREEMENT = Trouble("the servers of {schedule} run different schedules", "the servers of {schedule} agree again")
CLASH = Trouble("{schedule} clashes with another schedule", "{schedule} no longer clashes with another", Topic.DEPLOY)
INVALID_TASKS = Trouble(
    "the dynamic source {source} gives invalid tasks", "{source} no longer gives invalid tasks", Topic.DEPLOY
)


def listed(opening: str, lines: list[str], count: int = 0) -> str:
    """`count` is how many there are, if `lines` has only the first."""
    more = max(count, len(lines)) - len(lines[:NAMES_LISTED])
    return "\n".join([opening, *lines[:NAMES_LISTED], *([f"and {more:,} more"] if more else [])])


def downtime_in_words(schedule: KnownSchedule, when: When = iso) -> str:
    names = first_of(list(schedule.stranded or ()), 3, schedule.stranded_count)
    return (
        f"No server has ticked it since about {when(int(schedule.last_tick))}, so nothing runs {names}. "
        f"If it is gone for good, run `schedtui servers --forget {quote(schedule.name)}`."
    )


def disagreement_in_words(hosts: list[str], *, is_long: bool = True) -> str:
    have = f"have had different schedules under this name for over {span(DISAGREE_AFTER)}"
    have = have if is_long else "have different schedules under this name"
    return f"Runners on {', '.join(hosts[:NAMES_LISTED])} {have}, and undo each other's changes. {DISAGREEMENT_ADVICE}"


def clash_in_words(clash: Clash) -> str:
    if clash.same_command:
        return f"The schedule {clash.owner} has {clash.task} too, and its timing, replay and deadline are in force."
    return f"The schedule {clash.owner} has another command called {clash.task}, so this one does not run."


def source_failure_in_words(*, has_answered: bool) -> str:
    return "its last tasks go on" if has_answered else "this runner has none of its tasks to run"


def invalid_tasks(answer: Answer) -> list[str]:
    return [f"{name}: {error}" for name, error in answer.invalid.items()]


def overload_headline(task: Task, reason: Reason) -> str:
    return f"{task.name} is held back: {reason.words()}"


def long_wait_headline(row: Row, seconds: float) -> str:
    return f"{row.task} has waited {span(seconds)} to start its slot of {iso(row.slot)}"


def overdue_headline(task: Task, seconds: float, slots_behind: int) -> str:
    waiting = f", and {counted(slots_behind, 'slot')} waiting behind it" if slots_behind else ""
    return f"{task.name} is overdue: still running after {span(seconds)}{waiting}"


def no_worker_headline(task: Task, row: Row) -> str:
    return f"{task.name} cannot start for {iso(row.slot)}, and waits for the next tick"


def of_outage(schedule: str, outage: Outage, missed: Counter[str], owed: Counter[str], now: float) -> Alert:
    """`missed` and `owed` count slots by the name of their task."""
    lines = [f"From {iso(int(outage.start))} to {iso(int(outage.end))}."]
    if missed:
        rarest = sorted(missed, key=missed.__getitem__)  # A task that runs seldom loses most by each slot.
        lines.append(f"{missed.total()} slots were missed, and {owed.total()} of them are owed.")
        lines += [f"{name}: {missed[name]} missed, {owed[name]} owed" for name in rarest[:NAMES_LISTED]]
    headline = f"no server ticked {schedule} for {span(outage.end - outage.start)}"
    return new_alert(now, Topic.OUTAGE, headline, "\n".join(lines))


def of_silent_server(server: Server, waiting: list[str], now: float) -> Alert:
    detail = f"Its last tick was at {iso(int(server.last_tick or 0))}. Waiting for it: "
    return SILENCE.alert(now, detail + ", ".join(waiting[:NAMES_LISTED]), host=server.host)


def of_restore(last_tick: float | None, evidence: str, now: float) -> Alert:
    if last_tick is None:
        what, loss = "emptied", "Its history, what was owed and the once_per_period records are gone."
    else:
        what, loss = "restored", f"It has no record after {iso(int(last_tick))}, nor any run that was asked for since."
    detail = (
        f"{loss} The sign of this: {evidence}. New slots run as usual. Slots and once_per_period work that may have "
        "run already are held, and `schedtui restored --list` shows how to settle them."
    )
    return RESTORE.alert(now, detail, what=what)


def of_retired_with_slots(owing: list[tuple[str, int]], now: float) -> Alert:
    """`owing` has each task's name, with the number of slots that it owes."""
    subject = f"{len(owing):,} tasks were" if owing[1:] else f"{owing[0][0]} was"
    headline = f"{subject} retired with {counted(sum(owed for _, owed in owing), 'slot')} owed"
    advice = "No server defines it now. Put it back to replay them, or give them up with `schedtui cancel`."
    lines = [f"{name}: {counted(owed, 'slot')}" for name, owed in owing] if owing[1:] else []
    return new_alert(now, Topic.DEPLOY, headline, listed(advice, lines))


def of_removed_tasks(gone: list[tuple[str, int]], now: float) -> Alert:
    """`gone` has each task's name, with the time of the deploy that left it out."""
    subject = f"{len(gone):,} tasks are" if gone[1:] else f"{gone[0][0]} is"
    lines = [f"{name}: left out by the deploy of {iso(at)}" for name, at in gone]
    detail = listed("If that was meant, there is nothing to do.", lines)
    return new_alert(now, Topic.DEPLOY, f"{subject} no longer in the schedule", detail)


def of_mass_loss(source: str, names: list[str], wait: float, now: float) -> Alert:
    advice = (
        f"If they are not back within {span(wait)}, their replayable slots are held, with those that they owed. "
        f"If they were meant to go, `schedtui cancel --tag {quote(source)}` then drops what is held."
    )
    headline = f"the dynamic source {source} has lost {counted(len(names), 'task')} at once"
    return new_alert(now, Topic.DEPLOY, headline, listed(advice, names))


def failure_in_words(row: Row, when: When = iso) -> str:
    """For example `failed for 2026-03-08T07:00:00Z, exit 1, attempt 2 of 3`."""
    words = [f"{_ENDINGS.get(row.status, row.status)} for {when(row.slot)}"]
    if row.last and row.last.exit_code:
        words.append(f"exit {row.last.exit_code}")
    if row.given_up and not row.attempts:
        words.append(f"given up: {row.reason_text}")
    elif row.given_up:
        words.append(f"given up after {len(row.attempts)} attempt{'' if len(row.attempts) == 1 else 's'}")
    elif row.attempt_limit:
        words.append(f"attempt {len(row.attempts)} of {row.attempt_limit}")
    return ", ".join(words)


def lockout_in_words(incident: Incident) -> str:
    return f"could not start {incident.locked_out} times in a row, because an earlier run still holds its lock"


def of_failure(row: Row, in_a_row: int, now: float) -> Alert:
    headline = f"{row.task} {failure_in_words(row)}" + (f", {in_a_row} slots in a row" if in_a_row > 1 else "")
    error, summary = (row.last.error, row.last.summary) if row.last else ("", "")
    alert = new_alert(now, Topic.GIVEN_UP if row.given_up else Topic.FAILURE, headline, error, row, row.task_id)
    return replace(alert, summary=summary)


def of_lockout(incident: Incident, row: Row, now: float) -> Alert:
    return new_alert(now, Topic.DELAY, f"{row.task} {lockout_in_words(incident)}", row.reason_text, row)


def of_breach(task: Task, row: Row, deadline: int, now: float) -> Alert:
    state = f"is {row.status}: {row.reason_text}" if row.reason else f"is {row.status}"
    detail = f"Its slot of {iso(row.through)} {'succeeded later' if row.status in DONE else state}."
    headline = f"{task.name} was not done by {iso(deadline)}"
    return new_alert(now, Topic.DEADLINE, headline, detail, row, f"{task.id} deadline")


def of_breach_ended(task: Task, breach: Breach, success: Row, now: float) -> Alert:
    slot = "It" if success.through == breach.slot else f"Its slot of {iso(breach.slot)}"
    headline = f"{task.name} is done for {iso(success.through)}"
    detail = f"{slot} was not done by {iso(breach.deadline)}."
    return new_alert(now, Topic.ALL_CLEAR, headline, detail, incident=f"{task.id} deadline")


def of_passed_one_off(task: Task, once: int, now: float) -> Alert:
    detail = f"It was to run once, at {iso(once)}. That had passed when a tick first saw it, so it does not run."
    headline = f"{task.name} missed {'a one-off' if task.timing.union else 'its only'} slot"
    return new_alert(now, Topic.DEPLOY, headline, detail)


def of_likely_rename(old: Task, new: Task, now: float) -> Alert:
    detail = (
        f"They run the same command, but {new.name} starts with no history. Add .renamed_from({old.name!r}) "
        "to carry over what is owed, the pause and the once_per_period records."
    )
    return new_alert(now, Topic.DEPLOY, f"{old.name} looks renamed to {new.name}", detail)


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
    doubt = "that may have run before the restore" if rows[0].may_have_run else "since the restore"
    why = "from the time away" if is_away else doubt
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


def runs_in_doubt_in_words(names: list[str]) -> str:
    return (
        f"the upcoming runs of {first_of(names, 3)} will be held as they come due, since the backup does not know "
        "which were moved or cancelled. Runs that were asked for after the backup are lost. Have your application "
        "ask again and cancel again, then run `schedtui restored TASK --until now`. Runs for an earlier time are "
        "held even so, since they may have run."
    )


def how_to_settle(row: Row, target: str = "") -> str:
    """For a row that is held. `target` stands in the commands in place of its task."""
    target = target or quote(row.task)
    if row.cause is Cause.AWAY:
        return f"To run what is held, use `schedtui retry {target}`. To drop it, use `schedtui cancel {target}`."
    command = f"schedtui restored {target}"
    if row.held_key:
        return f"Record each key that was done with `{command} --key KEY`. Then `{command} --replay` does the rest."
    if row.for_later:  # Each is for other work, so some may have run and others not.
        return (
            "`schedtui restored --list` shows each run. Use `schedtui retry RUN_ID` to run it, `resolve` if it was "
            "done, or `cancel` if it is not wanted."
        )
    return f"If that work was done, run `{command} --resolve`. To go ahead and do it, run `{command} --replay`."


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
    """For an incident that `row` has ended. There is an all-clear only if the failure was announced."""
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
