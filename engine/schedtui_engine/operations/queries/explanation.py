"""A ledger row in plain sentences."""

from shlex import quote

from schedtui_engine.alerts.wording import how_to_settle, how_to_unblock
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import DONE, FAILURES, Attempt, Row, Status, Trigger
from schedtui_engine.model.reason import BY_RULE, Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import next_tick
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.planning.plan import Plan
from schedtui_engine.planning.waiting import may_be_superseded
from schedtui_engine.state.scans import SlotRange, rows_ending_in
from schedtui_engine.timing.moments import local, span

_IN_THE_WAY = (Cause.LINE, Cause.CAPACITY, Cause.RESOURCE, Cause.TURN, Cause.LOCK)


def explanation_of(operator: Operator, view: Overview, task: Task, row: Row, slot: int, outage: Outage | None) -> str:
    zone = task.timing.zone
    subject = f"The {'run' if row.is_extra else 'slot'} of {local(slot, zone)}"
    sentences = [f"{subject} {_what_happened(view, row, zone)}."]
    if outage and row.cause not in (Cause.PAUSE, Cause.PERIOD_MADE_UP) and (row.timing or row.is_replay):
        length = span(outage.end - outage.start)
        sentences.append(f"It fell in the outage of {length} from {local(outage.start, zone)}, when no server ticked.")
    if row.reason and row.cause is Cause.PERIOD_MADE_UP and row.status is not Status.MISSED:
        sentences.append(f"It was added because {_words(row.reason, zone)}.")
    if row.status in DONE and not row.is_extra and (redo := _latest_redo(operator, row, slot)):
        sentences.append(f"Its redo, {redo.id}, {_what_happened(view, redo, zone)}.")
    if row.warning:
        sentences.append(f"Warning: {row.warning}.")
    sentences.append(_what_follows(operator, view, task, row, slot))
    return " ".join(filter(None, sentences))


def _latest_redo(operator: Operator, row: Row, slot: int) -> Row | None:
    rows = operator.store.find(rows_ending_in(SlotRange(row.task_id, slot, slot), reverse=True))
    return next((each for each in rows if each.is_extra and each.backfill), None)


def _what_happened(view: Overview, row: Row, zone: str) -> str:
    last = row.last
    if row.status is Status.UPCOMING:
        return f"is upcoming: it is due in {span(row.slot - view.now)}" if row.slot > view.now else "is due"
    if row.status is Status.WAITING:
        lease = view.live_leases.get(row.owner)
        words = f"is waiting in line on {lease.host}" if lease else "is waiting for a runner to take it"
        if not (reason := view.waits_for(row)) or reason.cause not in _IN_THE_WAY:
            return words
        verb = "is " if reason.run_id and reason.cause is Cause.LOCK else ""
        return f"{words}: it {verb}{_words(reason, zone)}"
    if last and row.status is Status.RUNNING:
        return f"has been running on {last.host} for {span(view.now - last.started_at)}{_which(row)}"
    if row.status in (Status.CANCELLED, Status.RESOLVED):
        return f"was {_words(row.reason, zone)}"
    if last and last.status is row.status:
        start = f"{_how_it_ran(row)} on {last.host} at {local(last.started_at, zone)}"
        return f"{start} and {_ending(last)}{_which(row)}"
    if row.cause is Cause.RESTORE:
        return ("is not finished: " if row.held_key else "has no known result: ") + _words(row.reason, zone)
    verbs = {Status.MISSED: "did not run", Status.SKIPPED: "was skipped", Status.DEFERRED: "is deferred"}
    return f"{verbs.get(row.status, row.status)}: {_words(row.reason, zone)}"


def _how_it_ran(row: Row) -> str:
    if row.retried or row.for_later or (row.backfill and row.is_extra):
        return "was run by hand" if row.retried else "ran"
    how = {Trigger.CATCHUP: "was replayed", Trigger.BACKFILL: "was backfilled", Trigger.MANUAL: "was run by hand"}
    return how.get(row.trigger, "ran")


def _words(reason: Reason | None, zone: str) -> str:
    return reason.words(lambda instant: local(instant, zone)) if reason else ""


def _ending(attempt: Attempt) -> str:
    took = span(attempt.duration) if attempt.duration and attempt.duration >= 1 else "less than a second"
    words = {
        Status.SUCCEEDED: f"succeeded in {took}",
        Status.QUEUED: "was handed to its queue",
        Status.FAILED: f"failed after {took}" + (f" with exit code {attempt.exit_code}" if attempt.exit_code else ""),
        Status.TIMED_OUT: f"timed out after {took}",
        Status.INTERRUPTED: f"was interrupted after {took}",
        Status.LOST: "was lost",
    }[attempt.status]
    cause = attempt.error_line[:200]
    return f"{words} ({cause})" if cause else words


def _which(row: Row) -> str:
    number, limit = len(row.attempts), row.attempt_limit
    if number == 1 and (row.status not in FAILURES or not limit):
        return ""
    words = f", on attempt {number} of {limit}" if number <= limit else f", on attempt {number}"
    if row.status is Status.SUCCEEDED and (before := row.attempts[-2]).status in FAILURES:
        words += f". The attempt before it, on {before.host}, {_ending(before)}"
    return words


def _what_follows(operator: Operator, view: Overview, task: Task, row: Row, slot: int) -> str:
    if row.status is Status.RUNNING:
        return "" if row.owner in view.live_leases else "Its runner is gone, so the next tick will mark it lost."
    if row.given_up:
        return f"It has been given up: `schedtui retry {row.id}` tries again, and `resolve` settles it."
    if row.owed:
        if row.owner or (row.request and not row.reason):
            return ""
        return f"It is owed, {_when_it_runs(view, task, row, slot, next_tick(operator, view, [task]))}."
    if row.cause in BY_RULE and row.attempts:
        return f"It was then {row.reason_text}."
    if row.status in FAILURES or (row.status is Status.MISSED and row.cause is Cause.DOWNTIME):
        because = "" if task.replay else ", because the task has no replay_on_catchup()"
        return f"It will not be {'retried' if row.attempts else 'replayed'}{because}."
    return ""


def _when_it_runs(view: Overview, task: Task, row: Row, slot: int, plan: Plan) -> str:
    """What the next tick does with an owed slot."""
    zone, late = task.timing.zone, "" if view.is_ticked(task) else ", but no server that can run it is ticking"
    if task.id in view.retired:
        return "but no server defines the task any more"
    if row.is_held:
        return f"and is held until an operator decides. {how_to_settle(row, quote(task.name)).removesuffix('.')}"
    if row.cause is Cause.NOT_READY and not plan.reason_of(row, slot):
        return "and ticks ask its wait_until() again, in turn with the task's other waiting slots"
    if claimed := plan.claim_of(row, slot):
        needs = ", if what it needs succeeds first" if claimed.after else ""
        return f"and the next tick will {'start' if row.status is Status.WAITING else 'replay'} it{needs}{late}"
    if not (reason := plan.reason_of(row, slot)):
        return f"and catch-up will replay it, oldest first{late}"
    match reason.cause:
        case Cause.WITHIN | Cause.LATEST_ONLY | Cause.SUPERSEDED:
            return f"but it will not run, and the next tick records it as {_words(reason, zone)}"
        case Cause.PAUSE | Cause.MAINTENANCE:
            return f"and will be replayed when this ends: {reason.words()}"
        case Cause.MANUAL_CATCH_UP:
            return "and will be replayed when someone runs `schedtui catch-up`"
        case Cause.NEXT_ATTEMPT:
            return f"and will be tried again in {span((row.retry_at or 0) - view.now)}"
        case Cause.ORDER:
            return f"and waits, as in_order asks, until the slot of {local(reason.at, zone)} is settled"
        case Cause.NEEDS:
            waits = "" if reason == row.reason else f"{_words(reason, zone)}. It "
            unless = ", unless its next slot comes first" if may_be_superseded(row, task) else ""
            advice = f". {how_to_unblock(reason).removesuffix('.')}" if reason.note else ""
            return f"and {waits}starts as soon as that has succeeded{unless}{advice}"
        case Cause.RESOURCE | Cause.TURN if row.cause is reason.cause:
            return "and starts when a place is free"
    return f"but cannot start yet: {_words(reason, zone)}"
