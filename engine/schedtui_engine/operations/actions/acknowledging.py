"""Saying that a task's problem is known, so that it stops alerting for a while."""

from collections.abc import Sequence

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.alert import INVALID, Ack, Incident
from schedtui_engine.model.ledger import FAILURES, Row
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked, nudge
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.forecast import check_ahead
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.lookup import tasks_to_change, tasks_with_tag, zone_for
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import first_of
from schedtui_engine.timing.moments import parse_time, span


def as_asked(
    operator: Operator,
    view: Overview,
    task: str | None,
    tag: str | None,
    seconds: float | None,
    until: str | None,
    reason: str,
    *,
    clears: bool,
) -> tuple[list[Task], float | None]:
    """For the words of the command line and `Client`. Returns the tasks that it changed, and when it ends."""
    if (task is None) == (tag is None):
        raise BadInput("give either a task or a tag")
    if [seconds is not None, until is not None, clears].count(True) != 1:
        raise BadInput("an acknowledgement always ends: give one of a length (--for), a time (--until) and --clear")
    tasks = tasks_with_tag(view, tag or "") if task is None else tasks_to_change(view, task)
    if clears:
        return clear(operator, tasks), None
    end = view.now + (seconds or 0) if until is None else parse_time(until, view.now, zone_for(view, task), ahead=True)
    return acknowledge(operator, view, tasks, end, reason), end


def acknowledge(
    operator: Operator, view: Overview, tasks: Sequence[Task], until: float, reason: str = ""
) -> list[Task]:
    """Returns those of the tasks that have a problem in `view`. The others are left alone, so that they still alert."""
    now, reason = operator.clock.now(), checked(reason)
    check_ahead("the end of the acknowledgement", until, now, view.zone_of(tasks))
    if until <= now:
        raise BadInput("an acknowledgement must end later than now")
    found = [problem for problem in problems(operator, view) if problem.can_be_acknowledged]
    rows = {row.task_id: row for problem in reversed(found) for row in problem.rows}
    invalid = {id for problem in found for id in problem.invalid_ids}
    if not (troubled := [task for task in tasks if task.id in rows or task.id in invalid]):
        raise Refused(f"there is no failure, delay or missed deadline of {_names(tasks)} to acknowledge")
    # Acknowledge the failure that the operator saw. If another kind has come since, its next repeat ends the
    # acknowledgement.
    seen = [view.incidents[task.id].run_id for task in troubled if task.id in view.incidents]
    rows |= {row.task_id: row for row in operator.store.find(Get(Row, seen)) if _ending_of(row)}

    def decide(changes: Changes) -> None:
        stored = {each.id: each for each in operator.store.find(Get(Incident, [task.id for task in troubled]))}
        for task in troubled:
            row = None if task.id in invalid else rows[task.id]
            incident = stored.get(task.id) or (Incident.about(row) if row else Incident(id=task.id, run_id="", slot=0))
            changes.put(
                incident,
                ack=Ack(by=operator.name, until=until, reason=reason, ending=_ending_of(row) if row else INVALID),
                alerted_at=None,  # The first failure after it has ended is announced at once.
                alerted_give_up=any(each.given_up for each in view.unsettled(task.id)),
            )
        detail = ", ".join(filter(None, (reason, f"for {span(until - now)}")))
        audit(operator, changes, "ack", _names(troubled), detail)
        nudge(operator, changes)

    operator.store.update(decide)
    return troubled


def clear(operator: Operator, tasks: Sequence[Task]) -> list[Task]:
    """Returns those of the tasks that were acknowledged."""

    def decide(changes: Changes) -> list[Task]:
        incidents = operator.store.find(Get(Incident, [task.id for task in tasks]))
        ids = {changes.put(each, ack=None).id for each in incidents if each.ack_at(operator.clock.now())}
        if cleared := [task for task in tasks if task.id in ids]:
            audit(operator, changes, "ack", _names(cleared), "cleared")
        return cleared

    return operator.store.update(decide)


def _names(tasks: Sequence[Task]) -> str:
    return first_of(list(dict.fromkeys(task.label for task in tasks)), 5)


def _ending_of(row: Row) -> str:
    return next((attempt.ending for attempt in reversed(row.attempts) if attempt.status in FAILURES), "")
