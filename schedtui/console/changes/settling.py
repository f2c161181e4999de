"""Cancelling, resolving and unlocking."""

from schedtui.console.dialogs.question import Answer, Question
from schedtui.console.drawing import marks, runs
from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line
from schedtui.console.drawing.locks import verdict
from schedtui.console.session import Session, Subject
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import DONE, Row, Status
from schedtui_engine.operations.actions import locks, settling
from schedtui_engine.operations.operator import Operator


def cancel(session: Session, subject: Subject) -> Question:
    row = subject.chosen_row()
    what = f"{runs.named(session, row)} of {row.task}"
    if not row.unsettled:
        raise Refused(f"Nothing to cancel: {what} is neither running nor owed.")

    def do(operator: Operator, _: list[str]) -> Answer:
        stopping = settling.cancel(operator, row.id).status is Status.RUNNING
        return Answer(f"Asked its runner to stop {what}" if stopping else f"Cancelled {what}")

    running = row.status is Status.RUNNING
    effect = "Its runner stops it, and it is not tried again." if running else "It is given up, and never replayed."
    return Question(
        title=f"Cancel {what}",
        body=[state_of(session, row), [(effect, "")]],
        verb="stop it" if running else "give it up",
        command=lambda _: ["cancel", row.id],
        do=do,
        risky=True,
    )


def resolve(session: Session, subject: Subject) -> Question:
    row = subject.chosen_row()
    what = f"{runs.named(session, row)} of {row.task}"
    if row.status in DONE or row.status is Status.RUNNING:
        raise Refused(f"Nothing to resolve: {what} is {'still running' if row.is_open else 'done'}.")

    def do(operator: Operator, values: list[str]) -> Answer:
        settling.resolve(operator, row.id, values[0])
        return Answer(f"Resolved {what}")

    return Question(
        title=f"Resolve {what}",
        body=[state_of(session, row), [("Say that it was put right by hand. It then counts as done.", "")]],
        verb="resolve",
        fields=(("Reason", "", "what you did"),),
        command=lambda values: ["resolve", row.id, *(["--reason", values[0]] if values[0] else [])],
        do=do,
    )


def unlock(session: Session, subject: Subject) -> Question:
    view, lock = session.view, subject.lock
    if lock is None:
        if subject.task is None:
            raise Refused("Choose a lock in tab 5 first." if view.locks else "No lock is held.")
        lock = next((each for each in view.locks if each.id == subject.chosen_task().lock_id), None)
    if lock is None:
        raise Refused(f"{subject.chosen_task().name} holds no lock.")
    held, alive = lock, view.holder_alive(lock)

    def do(operator: Operator, _: list[str]) -> Answer:
        if locks.unlock(operator, [held], force=alive):
            return Answer(f"Cleared the lock of {held.task}")
        return Answer(f"That lock of {held.task} had already been released", done=False)

    age = rough(view.store_now - lock.acquired_at)
    return Question(
        title=f"Clear the lock of {lock.task}",
        body=[[(f"Held for {age} by run {lock.run_id} on {lock.host}.", "soft")], verdict(view, lock)],
        verb="clear it anyway" if alive else "clear it",
        command=lambda _: ["unlock", held.task, *["--force"] * alive],
        do=do,
        risky=alive,
    )


def state_of(session: Session, row: Row) -> Line:
    return [marks.of_row(row).span, ("  ", ""), *runs.outcome(session, row)]
