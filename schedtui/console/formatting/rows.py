"""A ledger row or its lock in a few words, with times in the operator's zone."""

from collections import Counter
from collections.abc import Sequence

from textual.content import Content

from schedtui.console.formatting.text import BLANK, Part, joined, line, some
from schedtui.console.session import Session
from schedtui.presentation import marks
from schedtui.presentation.formats import rough, took
from schedtui.presentation.rows import details, summary
from schedtui_engine.model.fleet import Lock
from schedtui_engine.model.ledger import Attempt, Row, Status
from schedtui_engine.model.reason import BY_RULE, UNWANTED, Cause
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.text.counting import counted

_TWO_LINES = 130  # Cells.


def slot_of(session: Session, row: Row) -> str:
    task = session.view.by_id.get(row.task_id)
    return session.times.when(row.slot, task) if row.is_extra else session.times.stretch(row.slot, row.through, task)


def named(session: Session, row: Row) -> str:
    """For a sentence, such as `the 09:00 run of backup`."""
    task = session.view.label_of(row)
    if row.count > 1:
        return f"{counted(row.count, 'slot')} of {task} ({slot_of(session, row)})"
    return f"the {slot_of(session, row)} {'run' if row.attempts else 'slot'} of {task}"


def reason_of(session: Session, row: Row) -> str:
    return row.reason.words(session.when_of(row)) if row.reason else ""


def outcome(session: Session, row: Row) -> Content:
    """What the row's status leaves unsaid. The error comes first, since a narrow column cuts the rest."""
    phrases = details(row, session.when_of(row))
    if row.count > 1:
        phrases[0] = counted(row.count, "slot"), ""  # The range is always beside it.
    error = summary(row.last) if row.last else ""
    phrases.sort(key=lambda phrase: phrase[0] != error)
    if row.status is Status.MISSED and row.cause is Cause.DOWNTIME:
        phrases.append(("to be replayed" if row.owed else "not replayed", "faint"))
    return joined(phrases)


def state_of(session: Session, row: Row) -> Content:
    running = row.status is Status.RUNNING and row.last
    where = line(" for ", duration(session, running), f" on {running.host}") if running else ""
    return cut(joined([line(marks.of_row(row).span, where), outcome(session, row)]))


def several(session: Session, wanted: Sequence[Row], chosen: int, others_are: str) -> list[Content]:
    """Says which rows a change is about, and how many of those that were chosen it leaves alone."""
    lines = [line((some(session.view.labels_of(wanted)), "accent")), line("Due ", due(session, wanted))]
    if others := chosen - len(wanted):
        lines.append(line((f"Left alone: {counted(others, 'row')}, as {others_are}.", "soft")))
    return lines


def overridden(session: Session, tasks: Sequence[Task], wanted: Sequence[Row] = ()) -> list[Content]:
    """The rules that would have kept these tasks and rows from running, and that a request overrides."""
    view, rules = session.view, dict[object, str]()  # One of each kind.
    for row in wanted:
        if row.is_held or row.cause in UNWANTED | BY_RULE or row.status is Status.CANCELLED:
            rules.setdefault(row.cause, reason_of(session, row))
        if row.attempt_limit and len(row.attempts) >= row.attempt_limit:
            rules.setdefault("limit", f"the limit of {counted(row.attempt_limit, 'attempt')}")
    for hold in filter(None, (view.control.pause_reason(task, view.now) for task in tasks)):
        rules.setdefault(hold.cause, hold.words())
    return [overriding(rule) for rule in rules.values() if rule]


def overriding(rule: str) -> Content:
    return cut(line(("This overrides: ", "bold warn"), (rule, "warn")))


def cut(content: Content) -> Content:
    """Shortens users' text, so that a dialog still has room for its warnings."""
    return content.truncate(_TWO_LINES, ellipsis=True)


def due(session: Session, listed: Sequence[Row]) -> Content:
    """Such as `09:00: 2 failed, 1 owed`."""
    period = session.times.stretch(min(row.slot for row in listed), max(row.through for row in listed))
    return line(f"{period}: ", joined(tally(listed), ", "))


def tally(listed: Sequence[Row]) -> list[Part]:
    counts = Counter[marks.Mark]()
    for row in listed:
        counts[marks.of_row(row)] += row.count
    return [(f"{count:,} {mark.word}", mark.tone) for mark, count in counts.items()]


def duration(session: Session, attempt: Attempt | None) -> Content:
    if not attempt:
        return BLANK
    if attempt.duration is None:
        return line((rough(max(session.view.now - attempt.started_at, 0)), "busy"))
    return line(took(attempt.duration))


def memory(size: float | None) -> str:
    if not size:
        return ""
    return f"{size / 1e6:.0f} MB" if size < 999.5e6 else f"{size / 1e9:.1f} GB"


def holder_in_words(view: Overview, lock: Lock) -> Content:
    """Whether the lock's holder is alive, and so whether it is safe to clear."""
    mark = marks.of_holder(view, lock)
    if mark is marks.GONE:
        return line(("Its holder is gone.", "bold good"), " Clearing the lock is safe, and the next tick would too.")
    if mark is marks.ALIVE:
        return line(
            ("Its holder is alive.", "bold bad"),
            f" The run is still going on {lock.host}. With the lock cleared, a second copy could start.",
        )
    return line(
        ("Its holder may be dead.", "bold warn"),
        f" Its runner on {lock.host} has stopped renewing its lease, which has not lapsed yet. ",
        "If the run is alive after all, a second copy could start once the lock is cleared.",
    )
