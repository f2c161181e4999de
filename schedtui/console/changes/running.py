"""Asking a runner for runs: now, again, over a range, or as the dry run shows. None runs in this process."""

from collections.abc import Callable
from datetime import datetime

from schedtui.console.changes.settling import state_of
from schedtui.console.dialogs.question import Answer, Question
from schedtui.console.drawing import runs
from schedtui.console.drawing.line import Line
from schedtui.console.session import Session, Subject
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.ledger import DONE, FAILURES, UNDER_WAY, Row
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import backfill as backfilling
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.actions.dispatch import dispatch
from schedtui_engine.operations.actions.requests import PlanChanged, Request
from schedtui_engine.operations.operator import Operator
from schedtui_engine.planning.plan import Plan
from schedtui_engine.text.counting import counted
from schedtui_engine.timing import zones
from schedtui_engine.timing.moments import parse_time
from schedtui_engine.timing.slots import DAY

Watch = Callable[[Request], object]


def run(session: Session, subject: Subject) -> Question:
    task, row = subject.chosen_task(), subject.row
    requests.check_runnable(session.view, task.id, task.name)
    now = _run_now(session, task)
    if not row or row.status in DONE | UNDER_WAY or not (subject.is_run or row.status in FAILURES):
        return now
    if row.count > 1:
        raise Refused(f"That row stands for {counted(row.count, 'slot')}. B backfills them.")
    return _retry(session, row, now)


def _run_now(session: Session, task: Task) -> Question:
    view = session.view

    def do(operator: Operator, _: list[str]) -> Answer:
        return Answer(
            f"Asked for a run of {task.name}", dispatch(operator, view, requests.run_now(operator, view, task))
        )

    body: list[Line] = [
        [(task.summary, "accent")],
        [(f"An extra run, with now ({session.times.when(view.now, task)}) as its slot. It is not retried.", "")],
    ]
    if view.control.hold_on(task, view.now):
        body.append([("The task is paused, and this runs it anyway.", "warn")])
    if any(row.task_id == task.id for row in view.running):
        effect = "this starts a second copy" if task.lock_minutes is None else "its lock may turn this one away"
        body.append([(f"It is running already, so {effect}.", "warn")])
    return Question(
        title=f"Run {task.name} now",
        body=body,
        verb="run now",
        command=lambda _: ["run-now", session.word_for(task)],
        do=do,
    )


def _retry(session: Session, row: Row, other: Question) -> Question:
    view, what = session.view, f"{runs.named(session, row)} of {row.task}"

    def do(operator: Operator, _: list[str]) -> Answer:
        return Answer(f"Asked to retry {what}", dispatch(operator, view, requests.retry(operator, view, row.id)))

    slot = session.times.full(row.slot, view.by_id.get(row.task_id))
    return Question(
        title=f"{'Retry' if row.attempts else 'Run'} {what}",
        body=[state_of(session, row), [(f"Attempt {len(row.attempts) + 1}, for the slot of ", ""), (slot, "bold")]],
        verb="retry" if row.attempts else "run it",
        command=lambda _: ["retry", row.id],
        do=do,
        other=other,
    )


def backfill(session: Session, subject: Subject, watch: Watch) -> Question:
    view, task, each = session.view, subject.chosen_task(), subject.row if subject.is_run else None
    requests.check_runnable(view, task.id, task.name)
    zone = task.timing.zone

    def period(values: list[str]) -> tuple[float, float]:
        if not values[0].strip():
            raise BadInput("Say where the range starts: 2026-03-08T02:30, 02:30, or an age such as 2h.")
        return parse_time(values[0], view.now, zone), parse_time(values[1].strip() or "now", view.now, zone)

    def preview(operator: Operator, values: list[str]) -> list[Line]:
        planned = backfilling.preview(operator, view, task, *period(values))
        slots = [session.times.slot(row.slot, task) for row in planned.to_run[:4] + planned.to_run[4:][-1:]]
        slots[4:4] = ["…"] * (len(planned.to_run) > 5)
        alone = f", and {planned.left_alone:,} done or under way left alone" * bool(planned.left_alone)
        return [
            [(f"{counted(len(planned.to_run), 'slot')} would run", "bold"), (alone, "soft")],
            [(", ".join(slots), "accent")],
        ]

    def do(operator: Operator, values: list[str]) -> Answer:
        request = backfilling.backfill(operator, view, task, *period(values))
        if not request.rows:
            raise Refused("No slot in that range is left to run.")
        words = f"Asked to backfill {counted(len(request.rows), 'slot')} of {task.name}"
        return Answer(words, dispatch(operator, view, request), lambda: watch(request))

    start, end = (_typed(each.slot, zone), _typed(each.through, zone)) if each else ("1d", "now")
    if not each and task.since and task.since > view.now - DAY:  # Enter alone runs nothing from before its time.
        start = _typed(int(task.since), zone)
    return Question(
        title=f"Backfill {task.name}",
        body=[[(f"Runs each slot in the range, oldest first. Both ends count. Type times in {zone}.", "")]],
        verb="backfill",
        fields=(("From", start, "2026-03-08T02:30, 02:30 or 2h"), ("To", end, "now")),
        command=lambda values: ["backfill", session.word_for(task), "--from", values[0], "--to", values[1] or "now"],
        preview=preview,
        do=do,
    )


def replay(session: Session, plan: Plan, only: str, watch: Watch, show: Callable[[Plan], object]) -> Question:
    view, rows = session.view, plan.catch_up.replays
    if not rows:
        raise Refused("The dry run shows nothing to replay.")

    def do(operator: Operator, _: list[str]) -> Answer:
        try:
            request = requests.replay(operator, plan, only=only)
        except PlanChanged as change:
            new = change.plan
            return Answer("The plan changed, so nothing ran. This is the new one.", then=lambda: show(new), done=False)
        words = f"Asked to replay {counted(len(request.rows), 'slot')}"
        return Answer(words, dispatch(operator, view, request), lambda: watch(request))

    names = list(dict.fromkeys(row.task for row in rows))
    more = f" and {len(names) - 6:,} more" * (len(names) > 6)
    return Question(
        title=f"Replay {counted(len(rows), 'slot')}",
        body=[
            [(", ".join(names[:6]), "accent"), (more, "")],
            [(f"Due {session.times.stretch(rows[0].slot, rows[-1].slot)}. They run one by one, oldest first.", "")],
        ],
        verb="replay",
        command=lambda _: ["catch-up", *(["--only", only] if only else [])],
        do=do,
    )


def _typed(slot: int, zone: str) -> str:
    """With its offset, since an hour can come twice."""
    moment = datetime.fromtimestamp(slot, zones.named(zone))
    return moment.isoformat(timespec="seconds" if moment.second else "minutes").replace("+00:00", "Z")
