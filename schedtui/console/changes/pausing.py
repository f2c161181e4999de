"""Pausing and continuing a task, or the whole schedule."""

from schedtui.console.dialogs.question import Answer, Question
from schedtui.console.drawing.line import Line
from schedtui.console.session import Session, Subject
from schedtui_engine.model.control import Pause
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.operator import Operator
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import parse_length, span


def pause(session: Session, subject: Subject) -> Question:
    task = subject.chosen_task()
    return _toggle(session, task, session.view.control.task_pauses.get(task.name))


def pause_all(session: Session, subject: Subject) -> Question:
    return _toggle(session, None, session.view.control.pause)


def _toggle(session: Session, task: Task | None, current: Pause | None) -> Question:
    if current and current.lasts(session.view.now):
        return _continuing(session, task, current, discard=False)
    name, words = (task.name, [session.word_for(task)]) if task else ("the whole schedule", [])

    def do(operator: Operator, values: list[str]) -> Answer:
        seconds = parse_length(values[1]) if values[1].strip() else None
        pausing.pause(operator, task, values[0], seconds)
        return Answer(f"Paused {name}" + (f" for {span(seconds)}" if seconds else ""))

    def command(values: list[str]) -> list[str]:
        flags = (pair for pair in zip(("--reason", "--for"), values, strict=True) if pair[1])
        return ["pause", *words, *(word for pair in flags for word in pair)]

    if task is None:
        effect = "Tagged slots stay owed, and the others are skipped."
    else:
        effect = "Its slots stay owed, to be replayed afterwards." if task.replay else "Its slots are skipped."
    return Question(
        title=f"Pause {name}",
        body=[[(f"{effect} A run under way goes on.", "")]],
        verb="pause",
        fields=(("Reason", "", "for whoever looks next"), ("For", "", "30m, 2h, 1d; empty lasts until continued")),
        command=command,
        do=do,
        risky=task is None,
    )


def _continuing(session: Session, task: Task | None, current: Pause, *, discard: bool) -> Question:
    name, words = (task.name, [session.word_for(task)]) if task else ("the whole schedule", [])
    owed = session.view.owed(task.id if task else None)

    def do(operator: Operator, _: list[str]) -> Answer:
        slots = pausing.resume(operator, task, discard=discard).slots
        return Answer(f"Continued {name}, with {counted(slots, 'slot')} {'discarded' if discard else 'owed'}")

    since = f"Paused by {current.by} at {session.times.when(current.since, task)}"
    body: list[Line] = [[(since, ""), (f": {current.reason}" if current.reason else ".", "held")]]
    if discard:
        body.append([("The slots that the pause left owed are given up, and never run.", "bad")])
    elif owed:
        body.append([(f"Owed now: {counted(owed, 'slot')}, which catch-up will replay.", "warn")])
    return Question(
        title=f"Continue {name}",
        body=body,
        verb="discard and continue" if discard else "continue",
        command=lambda _: ["continue", *words, *["--discard"] * discard],
        do=do,
        other=_continuing(session, task, current, discard=True) if owed and not discard else None,
        risky=discard,
    )
