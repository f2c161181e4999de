"""A ledger row in a few words, and the columns of every table of rows."""

import re

from schedtui.console.drawing import marks
from schedtui.console.drawing.charts import rough, took
from schedtui.console.drawing.line import Line, joined
from schedtui.console.session import Session
from schedtui.console.widgets.table import Column
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Source, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.text.counting import counted

_SOURCES = {Source.CATCHUP: "replay", Source.MANUAL: "by hand", Source.BACKFILL: "backfill"}
RUN_ID = re.compile(r"run [0-9a-f]{12}-(?P<slot>[0-9a-f]{8})(-[sx][0-9a-f]{4})?")
_IN_OPERATORS_WORDS = (Cause.PAUSE, Cause.MAINTENANCE, Cause.CANCELLED, Cause.RESOLVED, Cause.DISCARDED)


def slot_of(session: Session, row: Row) -> str:
    task = session.view.by_id.get(row.task_id)
    if row.is_extra:
        return session.times.when(row.slot, task)
    return session.times.stretch(row.slot, row.through, task)


def named(session: Session, row: Row) -> str:
    """For a sentence: `the run of 09:00`, `the slot of 02:30`."""
    what = counted(row.count, "slot") if row.count > 1 else "run" if row.attempts else "slot"
    return f"the {what} of {slot_of(session, row)}"


def reason_of(session: Session, row: Row) -> str:
    if row.cause in _IN_OPERATORS_WORDS:
        return row.reason_text
    return session.times.within(RUN_ID.sub("a run", row.reason_text), session.view.by_id.get(row.task_id))


def last_words(error: str) -> str:
    return error.strip().rpartition("\n")[2][:300]


def outcome(session: Session, row: Row) -> Line:
    """What its status leaves unsaid."""
    last, parts = row.last, []
    if row.count > 1:
        parts.append((counted(row.count, "slot"), ""))
    if row.source in _SOURCES:
        parts.append((_SOURCES[row.source], "accent"))
    if row.cancelling and row.status is Status.RUNNING:
        parts.append((f"being cancelled by {row.cancelling}", "warn"))
    if len(row.attempts) > 1 or (row.owed and last and row.attempt_limit):
        limit = f" of {row.attempt_limit}" if len(row.attempts) <= row.attempt_limit else ""
        parts.append((f"attempt {len(row.attempts)}{limit}", "soft"))
    if last and row.status in FAILURES:
        parts.append((f"exit {last.exit_code}" if last.exit_code else "", "soft"))
        parts.append((last_words(last.error), ""))
    elif row.status is Status.RESOLVED or row.status not in (*DONE, Status.RUNNING):
        parts.append((reason_of(session, row), "soft"))
    if row.status is Status.MISSED and row.cause is Cause.DOWNTIME:
        parts.append(("to be replayed" if row.owed else "not replayed", "faint"))
    parts.append((row.warning, "warn"))
    return joined([[part] for part in parts if part[0]])


def duration(session: Session, row: Row) -> Line:
    if not row.last:
        return []
    if row.last.duration is None:
        return [(rough(session.view.now - row.last.started_at), "busy")]
    return [(took(row.last.duration), "")]


def columns(session: Session, *, with_task: bool = True) -> list[Column[Row]]:
    def started(row: Row) -> Line:
        task = session.view.by_id.get(row.task_id)
        return [(session.times.when(row.last.started_at, task, seconds=True), "soft")] if row.last else []

    def server(row: Row) -> Line:
        return [(f"on {row.last.host}", "faint")] if row.last else []

    task: list[Column[Row]] = [Column("Task", lambda row: [(row.task, "")], 32, least=12, is_name=True)]
    return [
        Column("Slot", lambda row: [(slot_of(session, row), "soft")], 31, least=9),
        *(task if with_task else ()),
        Column("Status", lambda row: [marks.of_row(row).span], 13, least=11),
        Column("Took", lambda row: duration(session, row), 7, right=True),
        Column("Started", started, 22, least=8, from_width=110),
        Column("Server", lambda row: [(row.last.host if row.last else "", "soft")], 16, least=6, from_width=96),
        Column("Detail", lambda row: outcome(session, row), from_width=96),
        Column("Detail", lambda row: outcome(session, row) or server(row), below_width=96),
    ]
