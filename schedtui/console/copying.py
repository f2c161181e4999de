"""The copy key. Textual sends the text to the terminal as OSC 52, so it also works over SSH."""

from typing import Any

from textual.app import App

from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui_engine.model.ledger import FAILURES
from schedtui_engine.text.sanitising import output_text
from schedtui_engine.timing.moments import iso

_LONGEST = 20_000  # Characters. Terminals drop a longer sequence.


def copy_next(app: App[Any], session: Session, subject: Subject) -> None:
    """Each further press copies the next of the error, the run id and the command."""
    (name, text), *others = session.to_copy or choices(session, subject)
    session.to_copy = [*others, (name, text)]
    copy(app, text)
    again = [("  c", "bold accent"), (f" again copies {others[0][0]}", "soft")] if others else []
    session.say((f"✓ Copied {name}", "good"), *again)


def copy(app: App[Any], text: str) -> None:
    app.copy_to_clipboard(output_text(text[-_LONGEST:], colour=False))


def choices(session: Session, subject: Subject) -> list[tuple[str, str]]:
    if subject.command:
        return [(f"the {subject.command[0]} command", session.same_as(subject.command))]
    if row := subject.row:
        attempt = row.attempts[(subject.attempt or 0) - 1] if row.attempts else None
        error = [("the error", attempt.error.strip())] if attempt and attempt.error else []
        words = ["retry" if row.status in FAILURES else "logs", row.id]
        if not attempt and subject.task:
            words = ["why", session.word_for(subject.task), iso(row.slot)]
        return [*error, ("the run id", row.id), (f"the {words[0]} command", session.same_as(words))]
    if task := subject.task:
        return [("the task's name", task.name), ("the why command", session.same_as(["why", session.word_for(task)]))]
    return [("the server's name", subject.host)] if subject.host else []
