"""A ledger row in plain sentences."""

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import FAILURES, Attempt, Cause, Entry, Source, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.timing.moments import local, span


def story_of(view: Overview, task: Task, entry: Entry, slot: int, outage: Outage | None) -> str:
    zone = task.timing.zone
    subject = f"The {'run' if entry.is_extra else 'slot'} of {local(slot, zone)}"
    sentences = [f"{subject} {_what_happened(view, entry, zone)}."]
    if outage and entry.cause is not Cause.PAUSE and (entry.timing or entry.is_replay):
        length = span(outage.end - outage.start)
        sentences.append(f"It fell in the outage of {length} from {local(outage.start, zone)}, when no server ticked.")
    if entry.warning:
        sentences.append(f"Warning: {entry.warning}.")
    sentences.append(_what_follows(view, task, entry))
    return " ".join(filter(None, sentences))


def _what_happened(view: Overview, entry: Entry, zone: str) -> str:
    last = entry.last
    if entry.status is Status.WAITING:
        lease = view.live_leases.get(entry.owner)
        return f"is waiting in line on {lease.host}" if lease else "is waiting for a runner to take it"
    if last and entry.status is Status.RUNNING:
        return f"has been running on {last.host} for {span(view.now - last.started_at)}{_which(entry)}"
    if entry.status in (Status.CANCELLED, Status.RESOLVED):
        return f"was {entry.reason}"
    if last and last.status is entry.status:
        how = {Source.CATCHUP: "was replayed", Source.BACKFILL: "was backfilled", Source.MANUAL: "was run by hand"}
        start = f"{how.get(entry.source, 'ran')} on {last.host} at {local(last.started_at, zone)}"
        return f"{start} and {_ending(last)}{_which(entry)}"
    verb = {Status.MISSED: "did not run", Status.SKIPPED: "was skipped", Status.DEFERRED: "is deferred"}
    return f"{verb.get(entry.status, entry.status)}: {entry.reason}"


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
    cause = attempt.error.strip().rpartition("\n")[2][:200]
    return f"{words} ({cause})" if cause else words


def _which(entry: Entry) -> str:
    number, limit = len(entry.attempts), entry.attempt_limit
    if number == 1 and (entry.status not in FAILURES or not limit):
        return ""
    return f", on attempt {number} of {limit}" if number <= limit else f", on attempt {number}"


def _what_follows(view: Overview, task: Task, entry: Entry) -> str:
    if entry.status is Status.RUNNING:
        return "" if entry.owner in view.live_leases else "Its runner is gone, so the next tick will mark it lost."
    if entry.given_up:
        return f"It has been given up: `schedtui retry {entry.id}` tries again, and `resolve` settles it."
    if entry.owed:
        return "" if entry.owner or entry.request else f"It is owed, {_when_it_runs(view, task, entry)}."
    if entry.cause is Cause.RULE and entry.attempts:
        return f"It was then {entry.reason}."
    if entry.status in FAILURES or (entry.status is Status.MISSED and entry.cause is Cause.DOWNTIME):
        because = "" if task.replay else ", because the task has no replay_on_catchup()"
        return f"It will not be {'retried' if entry.attempts else 'replayed'}{because}."
    return ""


def _when_it_runs(view: Overview, task: Task, entry: Entry) -> str:
    if task.id in view.retired:
        return "but no server defines the task any more"
    if hold := view.control.hold_on(task, view.now):
        return f"and will be replayed when this ends: {hold.reason}"
    if entry.status in (Status.WAITING, Status.DEFERRED):
        return "and each tick will try to start it"
    if not view.settings.auto_catch_up:
        return "and will be replayed when someone runs `schedtui catch-up`"
    if entry.retry_at and entry.retry_at > view.now:
        return f"and will be tried again in {span(entry.retry_at - view.now)}"
    return "and catch-up will replay it, oldest first" + ("" if view.ticking else ", once a server ticks")
