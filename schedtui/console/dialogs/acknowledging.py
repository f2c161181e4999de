"""Saying that a problem is known, until a time, and taking that back."""

from collections.abc import Callable, Sequence

from schedtui.console.dialogs.confirm import Confirmation, FormField, Outcome
from schedtui.console.formatting.text import line, some
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.alert import Ack
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import acknowledging
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Problem
from schedtui_engine.timing.moments import parse_time


def acknowledge(session: Session, subject: Subject) -> Confirmation:
    """A task's problem is acknowledged in the state. Other notices have no alerts, so only this console remembers."""
    chosen, view = subject.problems, session.view
    if chosen:
        ids = {id for problem in chosen if problem.can_be_acknowledged for id in problem.task_ids}
    else:
        troubled = {id for problem in session.problems if problem.can_be_acknowledged for id in problem.task_ids}
        ids = troubled & {task.id for task in session.tasks_of(subject) or [subject.chosen_task()]}
    tasks = sorted((view.by_id[id] for id in ids if id in view.by_id), key=lambda task: task.label)
    notices = [problem for problem in chosen if not problem.can_be_acknowledged and not problem.urgent]
    if not tasks and not notices:
        raise Refused("That needs a decision, so it cannot be acknowledged." if chosen else "It has no problem.")
    what = some([*(task.label for task in tasks), *(problem.subject for problem in notices)], 2)
    acks = [*(view.ack_of(task.id) for task in tasks), *(problem.ack for problem in notices)]
    if acks[0] and all(acks):
        return _clearing(session, tasks, notices, what, acks[0])

    def do(operator: Operator, values: list[str]) -> Outcome:
        if not values[0].strip():
            raise BadInput("Say until when: monday, 09:00, tomorrow 08:00, or a length such as 4h.")
        if (until := parse_time(values[0], view.now, session.times.name(), ahead=True)) <= view.now:
            raise BadInput("That time has passed.")
        if tasks:
            acknowledging.acknowledge(operator, session.view, tasks, until, values[1])
        seen = dict.fromkeys((each.key for each in notices), Ack(by=operator.name, until=until, reason=values[1]))
        return Outcome(
            f"Acknowledged {what} until {session.times.when(until)}", then=lambda: session.inbox.seen.update(seen)
        )

    def flags(values: list[str]) -> list[str]:
        until = session.times.for_command(values[0], ahead=True)
        return ["--until", until, *(["--reason", values[1]] if values[1] else [])]

    effect = "The work goes on, and its alerts stop. An all-clear or a different failure ends that early."
    return Confirmation(
        title=f"Acknowledge {what}",
        body=[
            *([line((some(task.label for task in tasks), "accent"))] if tasks[2:] else []),
            line(effect if tasks else "It moves to the end of the list, in your console only."),
        ],
        verb="acknowledge",
        fields=[
            FormField("Until", hint=f"monday, 09:00 or 4h, in {session.times.name()}"),
            FormField("Reason", hint="for whoever looks next"),
        ],
        commands=_commands(session, tasks, flags),
        do=do,
    )


def _clearing(session: Session, tasks: list[Task], notices: Sequence[Problem], what: str, ack: Ack) -> Confirmation:
    def forget() -> None:
        for problem in notices:
            session.inbox.seen.pop(problem.key, None)

    def do(operator: Operator, _: list[str]) -> Outcome:
        acknowledging.clear(operator, tasks)
        return Outcome(f"Cleared the acknowledgement of {what}", then=forget)

    return Confirmation(
        title=f"Clear the acknowledgement of {what}",
        body=[line(f"It is {ack.words(session.times.when)}")],
        verb="unacknowledge",
        commands=_commands(session, tasks, lambda _: ["--clear"]),
        do=do,
    )


def _commands(
    session: Session, tasks: list[Task], flags: Callable[[list[str]], list[str]]
) -> Callable[[list[str]], list[list[str]]]:
    return lambda values: [["ack", session.word_for(task), *flags(values)] for task in tasks]
