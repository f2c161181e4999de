"""Asks a runner for runs: now, again, over a range, or as the dry run shows. None runs in this process."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace
from textual.content import Content

from schedtui.console.dialogs.confirm import Confirmation, FormField, Outcome
from schedtui.console.formatting import rows
from schedtui.console.formatting.text import line, some
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.presentation.forecasts import DryRun, backfill_in_words
from schedtui.presentation.rows import summary
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model import params
from schedtui_engine.model.ledger import DONE, FAILURES, UNDER_WAY, Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.task import Param, Task
from schedtui_engine.operations.actions import backfill as backfilling
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.actions.dispatch import dispatch
from schedtui_engine.operations.actions.requests import PlanChanged
from schedtui_engine.operations.operator import Operator
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import parse_time
from schedtui_engine.timing.slots import DAY

_YES = ("y", "ye", "yes")
_ERRORS_SHOWN, _ERROR_WIDTH = 3, 60


def run(session: Session, subject: Subject) -> Confirmation:
    if subject.is_many:
        return _retry_many(session, subject)
    task, row = subject.chosen_task(), subject.row
    requests.check_runnable(session.view, task.id, task.name)
    if row and row.status is Status.UPCOMING:
        raise Refused("That run waits for its time. X cancels it, and R on its task asks for a run now.")
    now = _run_now(session, task)
    if not row or row.status in DONE | UNDER_WAY or not (subject.is_run or row.status in FAILURES):
        return now
    if row.is_held_since_away and row.count > 1:
        return _retry_many(session, Subject(rows=[row]))
    if row.count > 1:
        raise Refused(f"That row stands for {counted(row.count, 'slot')}. B backfills them.")
    return _retry(session, row, _forcing(session, [row], now) or now)


def _run_now(session: Session, task: Task) -> Confirmation:
    view = session.view

    def given(values: list[str]) -> dict[str, str]:
        """An empty field leaves the param to its default."""
        return {param.name: value for param, value in zip(task.params, values, strict=True) if value.strip()}

    def do(operator: Operator, values: list[str]) -> Outcome:
        request = requests.run_now(operator, view, task, given(values))
        return Outcome(f"Asked for a run of {task.label}", dispatch(operator, view, request))

    def commands(values: list[str]) -> list[list[str]]:
        flags = [word for name, value in given(values).items() for word in ("--set", f"{name}={value}")]
        return [["run-now", session.word_for(task), *flags]]

    body = [
        line((task.description or task.summary, "accent")),
        line(f"An extra run, with now ({session.times.when(view.now, task)}) as its slot."),
    ]
    body += rows.overridden(session, [task])
    if task.needs:
        body.append(rows.overriding(f"needs(), so it does not wait for {some(task.needs)}"))
    if any(row.task_id == task.id for row in view.running):
        effect = "this starts a second copy" if task.lock_minutes is None else "this one waits for its lock"
        body.append(line((f"It is running already, so {effect}.", "warn")))
    return Confirmation(
        title=f"Run {task.label} now",
        body=body,
        verb="run now",
        fields=[_field(param) for param in task.params],
        may_create_state=True,
        commands=commands,
        do=do,
    )


def _field(param: Param) -> FormField:
    choices = tuple(map(params.as_text, param.choices or ((True, False) if param.type == "bool" else ())))
    kind = "text" if param.type == "str" and not choices else params.expected(param)
    if param.type == "int" and not choices:
        kind = "a whole number"
    default = "required" if param.default is None else f"by default {params.as_text(param.default) or 'empty'}"
    return FormField(param.name, hint=f"{kind}; {default}", choices=choices)


def _retry(session: Session, row: Row, other: Confirmation) -> Confirmation:
    view, what = session.view, rows.named(session, row)

    def do(operator: Operator, _: list[str]) -> Outcome:
        return Outcome(f"Asked to retry {what}", dispatch(operator, view, requests.retry(operator, view, row.id)))

    slot = session.times.full(row.slot, view.by_id.get(row.task_id))
    return Confirmation(
        title=f"{'Retry' if row.attempts else 'Run'} {what}",
        body=[
            rows.state_of(session, row),
            line(f"Attempt {len(row.attempts) + 1}, for the slot of ", (slot, "bold")),
            *_still_waiting(session, [row]),
            *rows.overridden(session, [view.by_id[row.task_id]], [row]),
        ],
        verb="retry" if row.attempts else "run it",
        commands=lambda _: [["retry", row.id]],
        do=do,
        other=other,
    )


def _retry_many(session: Session, subject: Subject) -> Confirmation:
    """Of tasks, it retries the failures. Of rows, it retries every one that can be."""
    view = session.view
    chosen = subject.rows or [row for row in session.rows_of(subject) if row.status in FAILURES]
    runnable = {task.id for task in session.tasks_of(Subject(rows=chosen)) if not task.dormant} - view.retired
    wanted = [
        row
        for row in chosen
        if row.status not in DONE | UNDER_WAY and (row.count == 1 or row.is_held_since_away) and row.task_id in runnable
    ]
    if not wanted:
        raise Refused("None of those has a slot to retry. R on a single task runs it now.")
    count = sum(row.count for row in wanted)

    def do(operator: Operator, _: list[str]) -> Outcome:
        request = requests.retry(operator, view, *(row.id for row in wanted))
        return Outcome(f"Asked to retry {counted(count, 'slot')}", dispatch(operator, view, request), request)

    return Confirmation(
        title=f"Retry {counted(count, 'slot')}",
        body=[
            *rows.several(session, wanted, len(chosen), "done, under way, retired or a range"),
            *_errors(wanted),
            *_still_waiting(session, wanted),
            *rows.overridden(session, session.tasks_of(Subject(rows=wanted)), wanted),
        ],
        verb=f"retry all {count:,}" if count > 1 else "retry",
        commands=lambda _: [["retry", row.id] for row in wanted],
        do=do,
        other=_forcing(session, wanted),
    )


def _forcing(session: Session, wanted: Sequence[Row], other: Confirmation | None = None) -> Confirmation | None:
    """The other choice of a retry, if some of its rows wait for another task."""
    view, count = session.view, counted(sum(row.count for row in wanted), "slot")
    if not (needed := some(row.reason.task for row in wanted if row.reason and row.cause is Cause.NEEDS)):
        return None

    def do(operator: Operator, _: list[str]) -> Outcome:
        request = requests.retry(operator, view, *(row.id for row in wanted), force=True)
        return Outcome(f"Asked to run {count} without waiting", dispatch(operator, view, request), request)

    return Confirmation(
        title=f"Force {count}",
        body=[
            *rows.several(session, wanted, len(wanted), ""),
            rows.overriding(f"needs(), so it runs without its input from {needed}"),
            *rows.overridden(session, session.tasks_of(Subject(rows=wanted)), wanted),
        ],
        verb="force",
        commands=lambda _: [["retry", row.id, "--force"] for row in wanted],
        do=do,
        other=other,
        risky=True,
    )


def _still_waiting(session: Session, wanted: Sequence[Row]) -> list[Content]:
    names = some(session.view.label_of(row) for row in wanted if row.cause is Cause.NEEDS)
    return [line((f"Unless it is forced, {names} still waits for its input.", "warn"))] if names else []


def _errors(failed: Sequence[Row]) -> list[Content]:
    counts = Counter(summary(row.last) for row in failed if row.last and row.status in FAILURES)
    return [
        line((f"{count:,} × ", "soft"), (error[:_ERROR_WIDTH], "bad"))
        for error, count in counts.most_common(_ERRORS_SHOWN)
        if error
    ]


def backfill(session: Session, subject: Subject) -> Confirmation:
    view, task, row = session.view, subject.chosen_task(), subject.row if subject.is_run else None
    requests.check_runnable(view, task.id, task.name)
    if not task.timing.fires:
        raise Refused(f"{task.label} has no slots to backfill. R runs it now.")
    times, zone = session.times, session.times.name(task)

    def period(values: list[str]) -> tuple[float, float]:
        if not values[0].strip():
            raise BadInput("Say where the range starts: 2026-03-08T02:30, 02:30, or an age such as 2h.")
        return parse_time(values[0], view.now, zone), parse_time(values[1].strip() or "now", view.now, zone, end=True)

    def options(values: list[str]) -> backfilling.Options:
        if not (parallel := values[3].strip() or "1").isascii() or not parallel.isdigit() or parallel[9:]:
            raise BadInput("Parallel takes a whole number.")
        redo, downstream = _is_yes("Redo", values[2]), _is_yes("Downstream", values[4])
        return backfilling.Options(redo=redo, parallel=int(parallel), downstream=downstream)

    def preview(operator: Operator, values: list[str]) -> list[Content]:
        planned = backfilling.preview(operator, view, task, *period(values), options(values))
        headline, *notes = backfill_in_words(planned, replace(task, name=some([task.name])))
        due = times.stretch(planned.to_run[0].slot, planned.to_run[-1].slot, task) if planned.to_run else ""
        return [
            line((headline, "bold"), (f" Due {due}." if due else "", "accent")),
            *(rows.cut(line((e, "warn"))) for e in notes),
        ]

    def do(operator: Operator, values: list[str]) -> Outcome:
        request = backfilling.backfill(operator, view, task, *period(values), options(values))
        if not request.rows:
            raise Refused("No slot in that range is left to run.")
        words = f"Asked to backfill {counted(len(request.rows), 'slot')} of {some((e.task for e in request.rows), 2)}"
        return Outcome(words, dispatch(operator, view, request), request)

    def commands(values: list[str]) -> list[list[str]]:
        first, last = times.for_command(values[0], task), times.for_command(values[1] or "now", task, end=True)
        flags = [flag for flag, at in (("--redo", 2), ("--downstream", 4)) if values[at].lower() in _YES]
        flags += ["--parallel", values[3]] if values[3] else []
        return [["backfill", session.word_for(task), "--since", first, "--until", last, *flags]]

    start, end = (times.exact(row.slot, task), times.exact(row.through, task)) if row else ("1d", "now")
    # The default range must not reach back to before the task existed.
    if not row and task.since and task.since > view.now - DAY:
        start = times.exact(task.since, task)
    return Confirmation(
        title=f"Backfill {task.label}",
        body=[line(f"Oldest first. Both ends count, and are in {zone}.")],
        verb="backfill",
        fields=[
            FormField("From", start, "2026-03-08T02:30, 02:30 or 2h"),
            FormField("To", end, "now"),
            FormField("Redo", hint="no; yes also runs the slots that have succeeded"),
            FormField("Parallel", hint="1; how many slots may run at once"),
            FormField("Downstream", hint="no; yes also runs the tasks that need this one"),
        ],
        commands=commands,
        preview=preview,
        do=do,
    )


def _is_yes(label: str, typed: str) -> bool:
    if (word := typed.strip().lower()) not in (*_YES, "", "n", "no"):
        raise BadInput(f"{label} takes yes or no.")
    return word in _YES


def replay(session: Session, shown: DryRun, only: str, show_again: Callable[[], object]) -> Confirmation:
    view, replays = session.view, shown.replays

    def do(operator: Operator, _: list[str]) -> Outcome:
        try:
            request = requests.replay(operator, shown.plan, only=only)
        except PlanChanged:
            return Outcome("The plan changed, so nothing ran. This is the new one.", then=show_again, done=False)
        return Outcome(
            f"Asked to replay {counted(len(request.rows), 'slot')}", dispatch(operator, view, request), request
        )

    due = session.times.stretch(min(row.slot for row in replays), max(row.slot for row in replays))
    return Confirmation(
        title=f"Replay {counted(len(replays), 'slot')}",
        body=[line((some(session.view.labels_of(replays)), "accent")), line(f"Due {due}. They run oldest first.")],
        verb="replay",
        commands=lambda _: [["catch-up", *(["--only", only] if only else [])]],
        do=do,
    )
