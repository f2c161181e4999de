"""Cancelling, resolving, unlocking, and settling a restore."""

from ast import literal_eval
from collections.abc import Sequence

from textual.content import Content

from schedtui.console.dialogs.confirm import Confirmation, FormField, Outcome
from schedtui.console.formatting import rows
from schedtui.console.formatting.text import line, some
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.presentation.formats import rough
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import DONE, Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.transitions import LONGEST_HELD_KEY
from schedtui_engine.operations.actions import locks, restoring, settling
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Concern
from schedtui_engine.text.counting import counted
from schedtui_engine.text.masking import MASK


def cancel(session: Session, subject: Subject) -> Confirmation:
    if subject.row and [problem.concern for problem in subject.problems] == [Concern.BACKFILL]:
        return _whole_backfill(session, subject.row)
    chosen = session.rows_of(subject)
    if not (wanted := [row for row in chosen if row.unsettled]):
        raise Refused(
            f"Nothing to cancel: {_none_of(session, subject, 'neither running nor owed', 'running or owed')}."
        )
    what, running = _name(session, wanted), sum(row.status is Status.RUNNING for row in wanted)

    def do(operator: Operator, _: list[str]) -> Outcome:
        stopping = sum(
            row.status is Status.RUNNING for row in settling.cancel_runs(operator, [row.id for row in wanted])
        )
        if stopping == len(wanted):
            return Outcome(f"Asked {'its runner' if stopping == 1 else 'their runners'} to stop {what}")
        return Outcome(f"Cancelled {what}" + (f"; {counted(stopping, 'run')} will stop soon" if stopping else ""))

    is_for_later = not wanted[1:] and wanted[0].status is Status.UPCOMING
    if is_for_later:
        effect = "It will not run. The task's own slots are not affected."
    elif len(wanted) == 1:
        effect = "Its runner stops it, and it is not tried again." if running else "It is given up, and never replayed."
    else:
        effect = f"{counted(running, 'run')} will be stopped. " if running else ""
        effect += "None is replayed or tried again."
    return Confirmation(
        title=f"Cancel {what}",
        body=[
            *_described(session, wanted, len(chosen), "neither running nor owed"),
            line(effect),
            *_held_up(session, wanted),
        ],
        verb=f"cancel all {len(wanted):,}" if len(wanted) > 1 else "stop it" if running else "give it up",
        commands=lambda _: [["cancel", row.id] for row in wanted],
        do=do,
        other=_whole_backfill(session, wanted[0]) if wanted[0].backfill and not wanted[1:] else None,
        risky=True,
    )


def _whole_backfill(session: Session, row: Row) -> Confirmation:
    assert row.backfill
    id, size = row.backfill.id, row.backfill.size
    left = session.rest_of_backfill(row)

    def do(operator: Operator, _: list[str]) -> Outcome:
        return Outcome(f"Cancelled the backfill's last {counted(len(settling.cancel_backfill(operator, id)), 'slot')}")

    return Confirmation(
        title=f"Cancel the backfill of {counted(size, 'slot')}",
        body=[
            *rows.several(session, left, len(left), ""),
            line("Its runs are stopped, and its slots that have not started are dropped. What has ended stays."),
        ],
        verb="cancel the backfill",
        commands=lambda _: [["cancel", id]],
        do=do,
        risky=True,
    )


def resolve(session: Session, subject: Subject) -> Confirmation:
    chosen = session.rows_of(subject)
    if not (wanted := [row for row in chosen if row.status not in DONE | {Status.RUNNING, Status.UPCOMING}]):
        state = "done" if not chosen or chosen[0].status in DONE else f"still {chosen[0].status}"
        raise Refused(f"Nothing to resolve: {_none_of(session, subject, state, 'failed, missed or owed')}.")
    what = _name(session, wanted)

    def do(operator: Operator, values: list[str]) -> Outcome:
        settling.resolve_runs(operator, [row.id for row in wanted], values[0])
        return Outcome(f"Resolved {what}")

    were, count = ("they were", "They then count") if wanted[1:] else ("it was", "It then counts")
    effect = f"Say that {were} put right by hand. {count} as done."
    return Confirmation(
        title=f"Resolve {what}",
        body=[*_described(session, wanted, len(chosen), "done or running"), line(effect)],
        verb=f"resolve all {len(wanted):,}" if len(wanted) > 1 else "resolve",
        fields=[FormField("Reason", hint="what you did")],
        commands=lambda values: [
            ["resolve", row.id, *(["--reason", values[0]] if values[0] else [])] for row in wanted
        ],
        do=do,
    )


def unlock(session: Session, subject: Subject) -> Confirmation:
    view, lock = session.view, subject.lock
    if lock is None:
        if subject.task is None:
            raise Refused("Choose a lock in tab 5 first." if view.locks else "No lock is held.")
        lock = next((each for each in view.locks if each.id == subject.chosen_task().lock_id), None)
    if lock is None:
        raise Refused(f"{subject.chosen_task().label} holds no lock.")
    held, alive = lock, view.holder_alive(lock)

    def do(operator: Operator, _: list[str]) -> Outcome:
        if locks.unlock(operator, [held], force=alive):
            return Outcome(f"Cleared the lock of {held.task}")
        return Outcome(f"That lock of {held.task} had already been released", done=False)

    age = rough(view.store_now - lock.acquired_at)
    rule = [rows.overriding("without_overlapping()")] if alive else []
    return Confirmation(
        title=f"Clear the lock of {lock.task}",
        body=[
            line((f"Held for {age} by run {lock.run_id} on {lock.host}.", "soft")),
            rows.holder_in_words(view, lock),
            *rule,
        ],
        verb="clear it anyway" if alive else "clear it",
        commands=lambda _: [["unlock", held.task, *(["--force"] if alive else [])]],
        do=do,
        risky=alive,
    )


def restore(session: Session, subject: Subject) -> Confirmation:
    """It settles the tasks that are marked, or all. Tab changes between resolving and replaying."""
    view = session.view
    held = [row for row in view.open if row.may_have_run or (row.held_key and row.owed)]
    if not (view.control.unsettled_restore or view.unnoticed_restore or held):
        raise Refused("No restore is waiting to be settled.")
    of_tasks = () if subject.rows else subject.tasks or filter(None, [subject.task])
    chosen = {each.id for each in (*subject.rows, *of_tasks)}
    stopped = [row for row in held if row.held_key]
    if at_key := [row for row in stopped if {row.id, row.task_id} & chosen] or (stopped if stopped == held else []):
        return _at_a_key(session, at_key[0])
    is_part = subject.is_many and not {row.id for row in held if not row.held_key} <= {row.id for row in subject.rows}
    tasks = session.tasks_of(subject) if is_part else []
    ids = {task.id for task in tasks}
    held = [row for row in held if (row.task_id in ids if tasks else not row.held_key)]
    if tasks and not held:
        raise Refused("The restore holds no slot of those tasks.")
    slots = counted(sum(row.count for row in held), "slot")
    what = [*rows.several(session, held, len(held), "")] if held else []
    intro = line(f"The state went back in time, so it has no record of whether {slots if held else 'some work'} ran.")

    def way(*, ran: bool, other: Confirmation | None) -> Confirmation:
        def do(operator: Operator, _: list[str]) -> Outcome:
            count = counted(restoring.settle(operator, tasks or None, ran=ran), "slot")
            return Outcome(f"After the restore: {count} {'resolved' if ran else 'to be replayed'}")

        effect = "They count as done, and do not run again." if ran else "They run again, even if they ran before."
        flags = ["--resolve" if ran else "--replay"]
        return Confirmation(
            title=f"After the restore: {'they ran' if ran else 'replay them'}",
            body=[intro, *what, line((effect, "bold warn"))],
            verb="resolve" if ran else "replay",
            commands=lambda _: [["restored", *flags, session.word_for(e)] for e in tasks] or [["restored", *flags]],
            do=do,
            other=other,
            risky=True,
        )

    return way(ran=True, other=way(ran=False, other=None))


def _at_a_key(session: Session, row: Row) -> Confirmation:
    """A run that stopped at a `once_per_period` key cannot be resolved, since the work after that key may be new."""
    task, key = session.about(row).chosen_task(), literal_eval(row.held_key)
    word, intro = session.word_for(task), line(f"The restored state has no record of the key {row.held_key}.")
    stopped = line(f"So {rows.named(session, row)} stopped there, and is held.")

    def record(operator: Operator, _: list[str]) -> Outcome:
        if MASK in key or len(key) >= LONGEST_HELD_KEY:
            raise Refused("That key was not stored whole. Give it to the command below.")
        restoring.record_keys(operator, [task], [key])
        return Outcome(f"Recorded {row.held_key} as done. The run stays held until you replay it, with A and tab")

    def replay(operator: Operator, _: list[str]) -> Outcome:
        return Outcome(
            f"After the restore: {counted(restoring.settle(operator, [task], ran=False), 'slot')} to be replayed"
        )

    warning = f"From now on {task.label} does the work of every key that has no record, even if it was done before."
    return Confirmation(
        title="After the restore: that work was done",
        body=[intro, stopped, line(("The key is recorded as done, so its work is not done again.", "bold warn"))],
        verb="record it",
        commands=lambda _: [["restored", word, "--key", key]],
        do=record,
        other=Confirmation(
            title="After the restore: replay it",
            body=[intro, stopped, line((warning, "bold bad"), " First record each key that was done.")],
            verb="replay",
            commands=lambda _: [["restored", word, "--replay"]],
            do=replay,
            risky=True,
        ),
    )


def _name(session: Session, wanted: Sequence[Row]) -> str:
    return rows.named(session, wanted[0]) if len(wanted) == 1 else counted(sum(row.count for row in wanted), "slot")


def _none_of(session: Session, subject: Subject, one_is: str, none_is: str) -> str:
    return (
        f"none of those is {none_is}" if subject.is_many else f"{rows.named(session, subject.chosen_row())} is {one_is}"
    )


def _described(session: Session, wanted: Sequence[Row], chosen: int, others_are: str) -> list[Content]:
    return [rows.state_of(session, wanted[0])] if chosen == 1 else rows.several(session, wanted, chosen, others_are)


def _held_up(session: Session, wanted: Sequence[Row]) -> list[Content]:
    """Rows that only wait for a cancelled row to end can then start. Those that need its success cannot."""
    view = session.view
    behind = [row for each in wanted for row in view.waiting_on.get(each.id, ())]
    needing = [view.label_of(row) for row in behind if row.cause is Cause.NEEDS]
    freed = [view.label_of(row) for row in behind if row.cause is not Cause.NEEDS]
    effects = (("Can then start: ", freed, "good"), ("Still waits until it is retried or resolved: ", needing, "warn"))
    return [line((words, "soft"), (some(names), tone)) for words, names, tone in effects if names]
