"""Each state as a symbol, a word and a tone, so that none depends on colour."""

from typing import NamedTuple

from schedtui.console.drawing.line import Line, SlotRange
from schedtui_engine.model.fleet import Lock
from schedtui_engine.model.ledger import DONE, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.outages import Fate
from schedtui_engine.operations.queries.overview import Overview, TaskState


class Mark(NamedTuple):
    symbol: str
    word: str
    tone: str

    @property
    def span(self) -> SlotRange:
        return f"{self.symbol} {self.word}", self.tone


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
    Status.MISSED: Mark("○", "missed", "warn"),
}
OWED = Mark("↻", "owed", "warn")
GIVEN_UP = Mark("✗", "given up", "bad")
PAUSED = Mark("‖", "paused", "held")
DONE_DOT = Mark("▪", "done", "calm")
REPLAYED_DOT = Mark("◆", "replayed", "accent")
FATES = {
    Fate.REPLAYED: REPLAYED_DOT,
    Fate.OWED: OWED,
    Fate.FAILED: STATUSES[Status.FAILED],
    Fate.MISSED: Mark("○", "missed", "faint"),
}
_STATES = {
    TaskState.RETIRED: Mark("–", "retired", "faint"),
    TaskState.DORMANT: Mark("–", "dormant", "faint"),
    TaskState.RUNNING: STATUSES[Status.RUNNING],
    TaskState.PAUSED: PAUSED,
    TaskState.WAITING: STATUSES[Status.WAITING],
    TaskState.NEVER: Mark("·", "by hand", "soft"),
    TaskState.OK: Mark("✓", "ok", "good"),
}
ALIVE, SILENT, GONE = Mark("●", "alive", "good"), Mark("?", "silent", "warn"), Mark("✗", "gone", "bad")


def of_row(row: Row) -> Mark:
    if row.given_up:
        return GIVEN_UP
    return OWED if row.owed and row.status in (Status.MISSED, Status.SKIPPED) else STATUSES[row.status]


def dot_of(row: Row) -> Mark:
    """For strips and the timeline, where a success should not catch the eye."""
    if row.status in DONE:
        return REPLAYED_DOT if row.is_replay else DONE_DOT
    return of_row(row)


def of_task(view: Overview, task: Task, latest: Row | None = None) -> Mark:
    state = view.state_of(task)
    if state is TaskState.OWED:
        return OWED._replace(word=f"{view.owed(task.id):,} owed")
    if state is TaskState.FAILING:
        if any(row.given_up for row in view.unsettled(task.id)):
            return GIVEN_UP
        status = view.incidents[task.id].status
        return STATUSES[status] if status else Mark("!", "locked out", "bad")
    if state is TaskState.OK and not task.since:
        return Mark("·", "new", "soft")
    if state is TaskState.OK and latest and latest.status is Status.MISSED:
        return STATUSES[Status.MISSED]
    return _STATES[state]


def of_holder(view: Overview, lock: Lock) -> Mark:
    """Silent: its lease has not lapsed, but its server has stopped ticking."""
    if not view.holder_alive(lock):
        return GONE
    quiet = (each for each in view.servers if each.host == lock.host and each not in view.ticking)
    return SILENT if any((each.last_tick or 0) > lock.acquired_at - 60 for each in quiet) else ALIVE


def strip(newest_first: list[Row], size: int) -> Line:
    """One symbol for each of the latest slots, the newest last."""
    dots = [dot_of(row) for row in newest_first[:size] for _ in range(min(row.count, size))][:size]
    return [("·" * (size - len(dots)), "rule"), *((dot.symbol, dot.tone) for dot in reversed(dots))]


def legend(*marks: Mark) -> Line:
    return [span for mark in marks for span in ((mark.symbol, mark.tone), (f" {mark.word}  ", "soft"))]
