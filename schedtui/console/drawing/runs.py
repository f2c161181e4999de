"""A ledger row in a few words, and the columns of every table of rows."""

import re

from schedtui.console.drawing import marks
from schedtui.console.drawing.charts import rough, took
from schedtui.console.drawing.line import Line, joined
from schedtui.console.session import Session
from schedtui.console.widgets.table import Column
from schedtui_engine.model.ledger import DONE, FAILURES, Cause, Entry, Source, Status
from schedtui_engine.text.counting import counted

_SOURCES = {Source.CATCHUP: "replay", Source.MANUAL: "by hand", Source.BACKFILL: "backfill"}
RUN_ID = re.compile(r"run [0-9a-f]{12}-(?P<slot>[0-9a-f]{8})(-[sx][0-9a-f]{4})?")
_IN_OPERATORS_WORDS = (Cause.PAUSE, Cause.MAINTENANCE, Cause.OPERATOR)


def slot_of(session: Session, entry: Entry) -> str:
    task = session.view.by_id.get(entry.task_id)
    if entry.is_extra:
        return session.times.when(entry.slot, task)
    return session.times.stretch(entry.slot, entry.through, task)


def named(session: Session, entry: Entry) -> str:
    """For a sentence: `the run of 09:00`, `the slot of 02:30`."""
    what = counted(entry.count, "slot") if entry.count > 1 else "run" if entry.attempts else "slot"
    return f"the {what} of {slot_of(session, entry)}"


def reason_of(session: Session, entry: Entry) -> str:
    if entry.cause in _IN_OPERATORS_WORDS:
        return entry.reason
    return session.times.within(RUN_ID.sub("a run", entry.reason), session.view.by_id.get(entry.task_id))


def last_words(error: str) -> str:
    return error.strip().rpartition("\n")[2][:300]


def outcome(session: Session, entry: Entry) -> Line:
    """What its status leaves unsaid."""
    last, parts = entry.last, []
    if entry.count > 1:
        parts.append((counted(entry.count, "slot"), ""))
    if entry.source in _SOURCES:
        parts.append((_SOURCES[entry.source], "accent"))
    if entry.cancelling and entry.status is Status.RUNNING:
        parts.append((f"being cancelled by {entry.cancelling}", "warn"))
    if len(entry.attempts) > 1 or (entry.owed and last and entry.attempt_limit):
        limit = f" of {entry.attempt_limit}" if len(entry.attempts) <= entry.attempt_limit else ""
        parts.append((f"attempt {len(entry.attempts)}{limit}", "soft"))
    if last and entry.status in FAILURES:
        parts.append((f"exit {last.exit_code}" if last.exit_code else "", "soft"))
        parts.append((last_words(last.error), ""))
    elif entry.status is Status.RESOLVED or entry.status not in (*DONE, Status.RUNNING):
        parts.append((reason_of(session, entry), "soft"))
    if entry.status is Status.MISSED and entry.cause is Cause.DOWNTIME:
        parts.append(("to be replayed" if entry.owed else "not replayed", "faint"))
    parts.append((entry.warning, "warn"))
    return joined([[part] for part in parts if part[0]])


def duration(session: Session, entry: Entry) -> Line:
    if not entry.last:
        return []
    if entry.last.duration is None:
        return [(rough(session.view.now - entry.last.started_at), "busy")]
    return [(took(entry.last.duration), "")]


def columns(session: Session, *, with_task: bool = True) -> list[Column[Entry]]:
    def started(entry: Entry) -> Line:
        task = session.view.by_id.get(entry.task_id)
        return [(session.times.when(entry.last.started_at, task, seconds=True), "soft")] if entry.last else []

    def server(entry: Entry) -> Line:
        return [(f"on {entry.last.host}", "faint")] if entry.last else []

    task: list[Column[Entry]] = [Column("Task", lambda entry: [(entry.task, "")], 32, least=12, is_name=True)]
    return [
        Column("Slot", lambda entry: [(slot_of(session, entry), "soft")], 31, least=9),
        *(task if with_task else ()),
        Column("Status", lambda entry: [marks.of_entry(entry).span], 13, least=11),
        Column("Took", lambda entry: duration(session, entry), 7, right=True),
        Column("Started", started, 22, least=8, from_width=110),
        Column("Server", lambda entry: [(entry.last.host if entry.last else "", "soft")], 16, least=6, from_width=96),
        Column("Detail", lambda entry: outcome(session, entry), from_width=96),
        Column("Detail", lambda entry: outcome(session, entry) or server(entry), below_width=96),
    ]
