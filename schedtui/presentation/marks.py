"""The symbol, word and tone of each state. A symbol has one meaning, so that nothing depends on colour."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from schedtui_engine.model.ledger import DONE, Row, Status

if TYPE_CHECKING:  # A tick imports this module, and must not pay for the queries.
    from schedtui_engine.model.fleet import Lock
    from schedtui_engine.model.task import Task
    from schedtui_engine.operations.queries.last_runs import LastRuns
    from schedtui_engine.operations.queries.overview import Overview

MEANINGS = {
    "✓": "went well",
    "✗": "went wrong",
    "▶": "is running",
    "◔": "waits for its turn",
    "◷": "was asked for, for later",
    "↻": "will be tried later",
    "○": "was missed",
    "–": "does not run, on purpose",
    "‖": "is paused",
    "→": "was handed to a queue",
    "▪": "ran on time",
    "◆": "was replayed",
    "●": "is alive",
    "?": "has stopped answering",
    "!": "needs a look",
    "·": "has nothing to show yet",
}


class Mark(NamedTuple):
    symbol: str
    word: str
    tone: str  # good, bad, warn, busy, held, soft, faint, accent or calm. Each view has its own colours for them.

    @property
    def span(self) -> tuple[str, str]:
        return f"{self.symbol} {self.word}", self.tone

    def saying(self, word: str) -> Mark:
        return self._replace(word=word)


STATUSES = {
    Status.WAITING: Mark("◔", "waiting", "busy"),
    Status.RUNNING: Mark("▶", "running", "busy"),
    Status.SUCCEEDED: Mark("✓", "succeeded", "good"),
    Status.QUEUED: Mark("→", "queued", "good"),
    Status.FAILED: Mark("✗", "failed", "bad"),
    Status.TIMED_OUT: Mark("✗", "timed out", "bad"),
    Status.INTERRUPTED: Mark("✗", "interrupted", "bad"),
    Status.LOST: Mark("✗", "lost", "bad"),
    Status.CANCELLED: Mark("–", "cancelled", "soft"),
    Status.RESOLVED: Mark("✓", "resolved", "good"),
    Status.DEFERRED: Mark("↻", "deferred", "warn"),
    Status.SKIPPED: Mark("–", "skipped", "soft"),
    Status.UPCOMING: Mark("◷", "upcoming", "soft"),
    Status.MISSED: Mark("○", "missed", "warn"),
}
OK = Mark("✓", "ok", "good")
WARNING = Mark("!", "warning", "warn")
PROBLEM = Mark("✗", "problem", "bad")
NEW = Mark("·", "new", "soft")
OWED = Mark("↻", "owed", "warn")
GIVEN_UP = Mark("✗", "given up", "bad")
PAUSED = Mark("‖", "paused", "held")
DONE_DOT = Mark("▪", "done", "calm")
REPLAYED_DOT = Mark("◆", "replayed", "accent")
ALIVE = Mark("●", "alive", "good")
SILENT = Mark("?", "silent", "warn")
GONE = Mark("✗", "gone", "bad")

# These are keyed by the values of `Fate`, `Prospect`, `TaskState`, `ServerState` and `HolderState`.
FATES: dict[str, Mark] = {
    "replayed": REPLAYED_DOT,
    "owed": OWED,
    "failed": STATUSES[Status.FAILED],
    "missed": Mark("○", "missed", "faint"),
}
VERDICTS = {
    "done": OK.saying("done"),
    "on_time": DONE_DOT.saying("on time"),
    "at_risk": WARNING.saying("at risk"),
    "unknown": NEW.saying("unknown"),
}
_TASK_STATES = {
    "retired": Mark("–", "retired", "faint"),
    "dormant": Mark("–", "dormant", "faint"),
    "invalid": PROBLEM.saying("invalid"),
    "running": STATUSES[Status.RUNNING],
    "paused": PAUSED,
    "failing": PROBLEM.saying("failing"),
    "owed": OWED,
    "waiting": STATUSES[Status.WAITING],
    "finished": Mark("✓", "finished", "soft"),
    "by_hand": NEW.saying("by hand"),
    "never": Mark("–", "never due", "faint"),
    "new": NEW,
    "ok": OK,
}
_SERVER_STATES = {"ticking": ALIVE.saying("ticking"), "stopped": Mark("–", "stopped", "soft"), "silent": SILENT}
_HOLDER_STATES = {"alive": ALIVE, "silent": SILENT, "gone": GONE}


def of_row(row: Row) -> Mark:
    if row.given_up:
        return GIVEN_UP
    return OWED if row.owed and row.status in (Status.MISSED, Status.SKIPPED) else STATUSES[row.status]


def dot_of(row: Row) -> Mark:
    """The mark for strips and timelines, where a success should not catch the eye."""
    if row.status in DONE:
        return REPLAYED_DOT if row.is_replay else DONE_DOT
    return of_row(row)


def of_state(state: str) -> Mark:
    """For a `TaskState`, or what `state_in_a_word` gives."""
    return _TASK_STATES.get(state) or STATUSES[Status(state)]


def state_in_a_word(view: Overview, task: Task, last: LastRuns) -> str:
    """A task is not `ok` until it has succeeded. Before that it is `new`, or has the status of its last slot."""
    state = view.state_of(task)
    if state != "ok" or last.success:
        return state.value
    return last.latest.status.value if last.latest else NEW.word


def of_task(view: Overview, task: Task, latest: Row | None = None) -> Mark:
    """The task's state in more detail than `of_state`: how many slots it owes, or how it failed."""
    state = view.state_of(task)
    if state == "owed":
        return OWED.saying(f"{view.owed(task.id):,} owed")
    if state == "failing":
        if any(row.given_up for row in view.unsettled(task.id)):
            return GIVEN_UP
        status = view.incidents[task.id].status
        return STATUSES[status] if status else Mark("!", "locked out", "bad")
    if state == "ok" and not (latest and latest.status in DONE):
        return STATUSES[latest.status] if latest else NEW
    return of_state(state)


def of_server(state: str) -> Mark:
    return _SERVER_STATES[state]


def of_holder(view: Overview, lock: Lock) -> Mark:
    return _HOLDER_STATES[view.holder_state(lock)]
