"""Runs for later. Each is a row that is `upcoming` until its time, and owed from then on."""

import os
from collections.abc import Mapping

from msgspec.structs import replace

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Status, Trigger, later_id
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, nudge
from schedtui_engine.operations.actions.requests import check_runnable, detail_of, stored_params
from schedtui_engine.operations.actions.settling import cancel_runs
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.store.contract import under
from schedtui_engine.timing.moments import iso
from schedtui_engine.timing.slots import DAY

MOST_YEARS = 50
LONGEST_KEY = 1000

_SEEN_BY_A_TICK = 120  # Seconds. A tick will find a run that is further ahead, so the runners need not be woken for it.
# Ids are spread evenly over 65,536 prefixes, so one short scan tells whether a task has too many, with no shared count.
_MOST_WITH_ONE_PREFIX = 48


def run_at(
    operator: Operator, view: Overview, task: Task, when: float, key: str | None, params: Mapping[str, object]
) -> Row:
    """With the key of a run that has not started, it moves that run. A time that has passed means now."""
    check_runnable(view, task.id, task.name)
    if task.dynamic_source:
        raise Refused(f"{task.name} comes from a dynamic source. Only a declared task can be run for later.")
    now, slot, (shown, secret) = operator.clock.now(), int(when), stored_params(task, params)
    if abs(slot - now) > MOST_YEARS * 365 * DAY:
        raise BadInput(f"the time of a run for later must be within {MOST_YEARS} years of now")
    run_key = "" if key is None else _digest(key)

    def decide(changes: Changes) -> Row:
        earlier = _with_key(operator, task, run_key) if run_key else []
        standing = [row for row in earlier if row.status is not Status.CANCELLED]
        unstarted = next((row for row in standing if row.unsettled and not row.attempts), None)
        for row in (row for row in standing if row.slot == slot):
            is_confirmed = row.is_held and not row.may_have_run  # A restore only put in doubt whether it is wanted.
            if row is not unstarted or ((row.params, row.secret_params) == (shown, secret) and not is_confirmed):
                return row
        # Two calls with one key at the same moment choose the same id, so only one of them makes a row.
        seed = "".join([run_key, *(row.id for row in earlier)]) if run_key else os.urandom(16)
        row = unstarted or transitions.waiting(task, slot, Trigger.MANUAL, id=later_id(task.id, digest(seed, 8)))
        row = replace(transitions.upcoming(row, slot, now), run_key=run_key, params=shown, secret_params=secret)
        if not unstarted:
            _refuse_too_many(operator, row)
        if operator.via != "client":  # An application may ask for millions, and each row is its own record.
            audit(operator, changes, "run-now", task.label, f"{detail_of(row)}, at {iso(slot)}")
        if slot < now + _SEEN_BY_A_TICK:
            nudge(operator, changes)
        return changes.put(row)

    return operator.store.update(decide)


def cancel(operator: Operator, task: Task, key: str) -> list[Row]:
    if not (ids := [row.id for row in _with_key(operator, task, _digest(key)) if row.unsettled]):
        raise Refused(f"{task.name} has no run with that key that is upcoming, owed or running")
    return cancel_runs(operator, ids)


def _digest(key: object) -> str:
    if not isinstance(key, str) or not key or len(key) > LONGEST_KEY:
        raise BadInput(f"the key of a run for later is text of 1 to {LONGEST_KEY:,} characters")
    return digest(key, 12)


def _with_key(operator: Operator, task: Task, run_key: str) -> list[Row]:
    scans = [under(Row, "by_key", f"{ledger.id}:{run_key}:") for ledger in task.ledgers]
    reading = operator.store.read(*scans)
    return [row for scan in scans for row in reading[scan]]


def _refuse_too_many(operator: Operator, row: Row) -> None:
    assert row.unsettled
    neighbours = under(Row, "unsettled", row.unsettled[:-12], limit=_MOST_WITH_ONE_PREFIX)
    if len(operator.store.find(neighbours)) == _MOST_WITH_ONE_PREFIX:
        raise Refused(f"{row.task} has well over a million upcoming runs, which is the limit")
