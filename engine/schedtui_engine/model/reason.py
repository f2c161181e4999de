"""Why a slot has not run, or not on time."""

from enum import StrEnum

from msgspec import Struct

from schedtui_engine.timing.moments import When, iso, span


class Cause(StrEnum):
    """Each comment names the fields of `Reason` that the cause fills."""

    DOWNTIME = "downtime"
    # at: when it was noticed, and earlier. Or note: the once_per_period key at which a run stopped. Or neither, for a
    # run for later that came due after the restore.
    RESTORE = "restore"
    RELEASED = "released"  # by
    CLOCK = "clock"
    PAUSE = "pause"  # by, note; task, if the pause is the task's own
    MAINTENANCE = "maintenance"  # by, note
    LOCK = "lock"  # run_id; host and at, once that has started; note, if it is of a backfill
    OVERLOAD = "overload"  # count, if that many runs are still running; or note: why none can start
    FILTER = "filter"  # note: `when` or `skip`
    NOT_READY = "not_ready"
    ORDER = "order"  # run_id, at: the earlier slot
    NEEDS = "needs"  # task, at: its slot; run_id, if that has a row; note: its status, if it will not run again
    RESOURCE = "resource"  # note: its name, count: its limit; task and run_id of one that holds it
    TURN = "turn"  # count: how many slots of its backfill run at once
    CAPACITY = "capacity"  # note: the limit that was reached
    LINE = "line"  # task, run_id: the run ahead of it
    RETRY = "retry"  # count: the attempt that failed, note: its status

    # A rule passed the slot over.
    WITHIN = "within"  # seconds
    LATEST_ONLY = "latest_only"
    SUPERSEDED = "superseded"  # task: the one that it needed
    ALREADY_PAST = "already_past"

    # A deploy changed the task.
    PERIOD_DONE = "period_done"  # note: the period, at: the slot that it had
    PERIOD_MADE_UP = "period_made_up"  # note: the period, at: the slot that it lost
    RETIMED = "retimed"  # Only in rows from format 1.
    REMOVED = "removed"  # at
    AWAY = "away"  # at, host: the tick that left the task out; note: the source, if that was a mass loss
    LEFT_OUT = "left_out"  # at, host; note: the source that dropped the task, or why it was dormant
    INVALID = "invalid"  # at. Only on a timeline: the slots of that time are recorded as downtime.

    # An operator settled it.
    CANCELLED = "cancelled"  # by, note; at: the time of a run for later
    RESOLVED = "resolved"  # by, note
    DISCARDED = "discarded"  # by

    # Why one pass leaves an owed slot alone. These are never stored.
    REQUESTED = "requested"
    REPLAYING = "replaying"
    UNCLAIMED = "unclaimed"
    FUTURE = "future"
    MANUAL_CATCH_UP = "manual_catch_up"
    NEXT_ATTEMPT = "next_attempt"  # at


BY_OPERATOR = frozenset({Cause.CANCELLED, Cause.RESOLVED, Cause.DISCARDED})
UNWANTED = frozenset({Cause.PERIOD_DONE, Cause.LEFT_OUT})  # The slot was never meant to run.
BY_RULE = frozenset({Cause.WITHIN, Cause.LATEST_ONLY, Cause.SUPERSEDED})


class Reason(Struct, frozen=True, omit_defaults=True, gc=False):
    cause: Cause
    by: str = ""
    note: str = ""
    task: str = ""
    run_id: str = ""
    host: str = ""
    at: int = 0
    seconds: float = 0
    count: int = 0
    earlier: "Reason | None" = None  # Why the slot had not run before a restore held it. A release brings this back.

    def words(self, when: When = iso) -> str:
        """A phrase that can follow a colon. `when` shows a time in the way that the reader's view does."""
        return _WORDS[self.cause].format(
            by=self.by,
            note=self.note,
            explained=f": {self.note}" if self.note else "",
            task=self.task,
            run_id=self.run_id,
            host=self.host,
            at=when(self.at) if self.at else "",
            length=span(self.seconds),
            count=self.count,
            paused="task" if self.task else "schedule",
            verdict="true" if self.note == "skip" else "false",
            locked=f"locked by run {self.run_id}" if self.run_id else "waits for its task's lock",
            since=f" on {self.host} since {when(self.at)}" if self.at else "",
            which=f", which {'' if self.note in ('failed', 'timed out') else 'was '}{self.note}" if self.note else "",
            held_by=f", held by {self.task}" if self.task else "",
            overload=f"{self.count} runs of it are still running" if self.count else self.note or _TOO_FAST,
            doubt=f"its once_per_period work for {self.note} may have been done already"
            if self.note
            else f"it may have {'run already' if self.at else 'been moved or cancelled'}",
            dropped_by=f"its source {self.note} lost it with many others" if self.note else "a deploy left it out",
            ahead=f" before it was due, at {when(self.at)}" if self.at else "",
            as_told=f" ({self.note})" if self.note else "",
        )


_TOO_FAST = "its slots come faster than the server can start them"
_WORDS = {
    Cause.DOWNTIME: "no tick came in time",
    Cause.RESTORE: "the state was restored from a backup, so {doubt}",
    Cause.RELEASED: "it was held after a restore, and {by} let it run",
    Cause.CLOCK: "the clock was set back, to before the task's recorded history",
    Cause.PAUSE: "{paused} paused by {by}{explained}",
    Cause.MAINTENANCE: "maintenance mode by {by}{explained}",
    Cause.LOCK: "{locked}{since}",
    Cause.OVERLOAD: "{overload}",
    Cause.FILTER: "its {note}() filter was {verdict}",
    Cause.NOT_READY: "its wait_until() is not true yet",
    Cause.ORDER: "in_order: waits for the slot of {at}",
    Cause.NEEDS: "waits for {task} to succeed for {at}{which}",
    Cause.TURN: "waits for its turn in a backfill that runs {count} at a time",
    Cause.RESOURCE: "waits for {note} ({count} at a time{held_by})",
    Cause.CAPACITY: "waits for a server with room{explained}",
    Cause.LINE: "waits in line behind {task}",
    Cause.RETRY: "attempt {count}: {note}",
    Cause.WITHIN: "passed over: older than within={length}",
    Cause.LATEST_ONLY: "passed over: latest_only replays only the newest",
    Cause.SUPERSEDED: "passed over: its next slot came while it waited for {task}",
    Cause.ALREADY_PAST: "its time had passed before the task's first tick",
    Cause.PERIOD_DONE: "its timing changed, and this {note} already had its slot at {at}",
    Cause.PERIOD_MADE_UP: "its timing changed, so it stands in for this {note}'s slot at {at}",
    Cause.RETIMED: "no tick came in time, and then its timing changed",
    Cause.REMOVED: "it left the schedule before a server started it",
    Cause.AWAY: "it was not in the schedule, because {dropped_by} at {at}",
    Cause.LEFT_OUT: "it was left out on purpose from {at}{as_told}",
    Cause.INVALID: "its source has given it a bad value since {at}",
    Cause.CANCELLED: "cancelled by {by}{ahead}{explained}",
    Cause.RESOLVED: "resolved by {by}{explained}",
    Cause.DISCARDED: "discarded by {by} after a pause",
    Cause.REQUESTED: "already asked for; the next tick runs it",
    Cause.REPLAYING: "another pass is replaying this task",
    Cause.UNCLAIMED: "left waiting by a runner that stopped; the next tick runs it",
    Cause.FUTURE: "its slot is still to come",
    Cause.MANUAL_CATCH_UP: "auto_catch_up is off",
    Cause.NEXT_ATTEMPT: "next attempt at {at}",
}
