"""Pausing and continuing a task, several, or the whole schedule."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from schedtui.console.dialogs.confirm import Confirmation, FormField, Outcome
from schedtui.console.formatting.text import line, some
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.control import Pause
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.operator import Operator
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import parse_length, span

_MOST_PAUSED = 1000  # Every runner reads each task's pause on every plan.


class PauseTarget(NamedTuple):
    """With neither tasks nor a tag, it is the whole schedule."""

    tasks: Sequence[Task] = ()
    tag: str = ""

    @property
    def name(self) -> str:
        if self.tag:
            return f"the tag {self.tag}"
        if len(self.tasks) > 1:
            return counted(len(self.tasks), "task")
        return self.tasks[0].label if self.tasks else "the whole schedule"

    @property
    def named_tasks(self) -> list[Task] | None:
        return list(self.tasks) if self.tasks and not self.tag else None

    def listed(self) -> list[Content]:
        return [line((some(task.label for task in self.tasks), "accent"))] if self.tag or self.tasks[1:] else []

    def arguments(self, session: Session) -> list[list[str]]:
        """The arguments that name these tasks, with one list for each command that is needed."""
        if self.tag:
            return [["--tag", self.tag]]
        return [[session.word_for(task)] for task in self.tasks] or [[]]


def pause(session: Session, subject: Subject) -> Confirmation:
    """Several tasks are continued only if all of them are paused."""
    view, control = session.view, session.view.control
    tasks = session.tasks_of(subject) if subject.is_many else [subject.chosen_task()]
    if not tasks:
        raise Refused("Choose a task or a run first.")
    if subject.tag:
        current = control.tag_pauses.get(subject.tag)
        target = PauseTarget(view.task_list.by_tag.get(subject.tag, tasks), subject.tag)
        return (
            _continuing(session, target, current) if current and current.lasts(view.now) else _pausing(session, target)
        )
    if len(tasks) > _MOST_PAUSED:
        raise Refused(f"At most {_MOST_PAUSED:,} tasks can be paused by name. P on a folded tag pauses all of it.")
    pauses = [each for task in tasks if (each := control.pause_of(task)) and each.lasts(view.now)]
    if len(pauses) < len(tasks):
        return _pausing(session, PauseTarget(tasks))
    if tag := next((tag for tag, each in control.tag_pauses.items() if each is pauses[0]), ""):
        return _continuing(session, PauseTarget(view.task_list.by_tag.get(tag, []), tag), pauses[0])
    return _continuing(session, PauseTarget(tasks), pauses[0])


def pause_all(session: Session, subject: Subject) -> Confirmation:
    if session.view.paused and (current := session.view.control.pause):
        return _continuing(session, PauseTarget(), current)
    return _pausing(session, PauseTarget())


def _pausing(session: Session, target: PauseTarget) -> Confirmation:
    def do(operator: Operator, values: list[str]) -> Outcome:
        seconds = parse_length(values[1]) if values[1].strip() else None
        pausing.pause(operator, target.named_tasks, values[0], seconds, tag=target.tag)
        return Outcome(f"Paused {target.name}" + (f" for {span(seconds)}" if seconds else ""))

    def commands(values: list[str]) -> list[list[str]]:
        flags = [word for pair in zip(("--reason", "--for"), values, strict=True) if pair[1] for word in pair]
        return [["pause", *words, *flags] for words in target.arguments(session)]

    if len(tasks := target.tasks) == 1:
        effect = "Its slots stay owed, to be replayed afterwards." if tasks[0].replay else "Its slots are skipped."
    else:
        effect = "The slots of replayable tasks stay owed, and the others are skipped."
    return Confirmation(
        title=f"Pause {target.name}",
        body=[*target.listed(), line(f"{effect} A run under way goes on.")],
        verb="pause",
        fields=[
            FormField("Reason", hint="for whoever looks next"),
            FormField("For", hint="30m, 2h, 1d; empty lasts until continued"),
        ],
        commands=commands,
        do=do,
        risky=not tasks,
    )


def _continuing(session: Session, target: PauseTarget, current: Pause, *, discard: bool = False) -> Confirmation:
    ids = {task.id for task in target.tasks}
    owed = sum(row.count for row in session.view.open if row.owed and (not ids or row.task_id in ids))

    def do(operator: Operator, _: list[str]) -> Outcome:
        slots = pausing.resume(operator, target.named_tasks, discard=discard, tag=target.tag).slots
        return Outcome(f"Continued {target.name}, with {counted(slots, 'slot')} {'discarded' if discard else 'owed'}")

    flags = ["--discard"] if discard else []
    since = f"Paused by {current.by} at {session.times.when(current.since)}"
    body = [line(since, (f": {current.reason}", "held") if current.reason else ".")]
    body = [*target.listed(), *(body if target.tag or not target.tasks[1:] else ())]
    if discard:
        body.append(line(("The slots that the pause left owed are given up, and never run.", "bad")))
    elif owed:
        body.append(line((f"Owed now: {counted(owed, 'slot')}, which catch-up will replay.", "warn")))
    return Confirmation(
        title=f"Continue {target.name}",
        body=body,
        verb="discard and continue" if discard else "continue",
        commands=lambda _: [["continue", *words, *flags] for words in target.arguments(session)],
        do=do,
        other=_continuing(session, target, current, discard=True) if owed and not discard else None,
        risky=discard,
    )
