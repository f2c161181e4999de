"""The answers of dynamic sources. The newest in the state decides which of a source's tasks exist, for every runner."""

from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.model.alert import INVALID
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.schedules import Answer
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning.draft import Draft

_MASS_LOSS_FROM = 10  # Tasks, unless the answer drops them all.
_INVALID_KEPT = 100


def is_newest(draft: Draft, source: str) -> bool:
    """Whether this runner has an answer, and the state no newer one. One from a clock that was ahead does not count."""
    at, stored = draft.deployment.release.answered_at.get(source), draft.schedule.answers.get(source)
    return at is not None and (stored.at if stored else 0) <= at <= draft.now


def record_answers(draft: Draft) -> None:
    for source, at in draft.deployment.release.answered_at.items():
        if not is_newest(draft, source):
            continue
        before, invalid = draft.schedule.answers.get(source) or Answer(at, at), draft.deployment.invalid.get(source, [])
        errors = {task.name: task.error for task in invalid[:_INVALID_KEPT]}
        answer = Answer(at, before.at if before.at < at else before.previous_at, errors, len(invalid))
        if answer != draft.schedule.answers.get(source):
            draft.set_schedule(draft.schedule, answers=draft.schedule.answers | {source: answer})
        if errors.keys() - before.invalid.keys():
            detail = wording.listed(
                "They do not run, and miss their slots.", wording.invalid_tasks(answer), len(invalid)
            )
            draft.alert(wording.INVALID_TASKS.alert(draft.now, detail, source=source))
        elif before.invalid and not errors:
            draft.alert(wording.INVALID_TASKS.all_clear(draft.now, source=source))
        for incident in [each for each in draft.incidents.values() if each.ack and each.ack.ending == INVALID]:
            if (task := draft.deployment.tasks.get(incident.id)) and task.dynamic_source == source:  # It is valid now.
                draft.note(replace(incident, ack=None), None)
    names = draft.deployment.sources
    if draft.deployment.publishes and not names.issuperset(answers := draft.schedule.answers):
        draft.set_schedule(draft.schedule, answers={name: answers[name] for name in names.intersection(answers)})


def read_dropped_tasks(draft: Draft, rows: Iterable[Row]) -> None:
    """A runner with an older answer may have tasks that a newer one has dropped. Their timelines tell `draft.task`."""
    older = {name for name in draft.deployment.release.answered_at if not is_newest(draft, name)}
    tasks = (draft.deployment.tasks.get(row.task_id) for row in (rows if older else ()))
    ids = {task.id for task in tasks if task and task.dynamic_source in older} - draft.timelines.keys()
    draft.timelines |= draft.stored(Timeline, ids)


def is_mass_loss(dropped: Iterable[Task], kept: Iterable[Task], now: float) -> bool:
    """Whether an answer drops so many of the tasks with slots to come that it may be a mistake."""
    lost = sum(_has_slots(task, now) for task in dropped)
    staying = len(list(islice((task for task in kept if _has_slots(task, now)), lost)))
    return lost > staying and (lost >= _MASS_LOSS_FROM or not staying)


def _has_slots(task: Task, now: float) -> bool:
    return bool(task.error) or (not task.dormant and task.timing.first(int(now) + 1) is not None)
