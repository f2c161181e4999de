"""The `restored` and `rewind` commands: what an operator says about the state's past and about the clock."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import chain

from msgspec.structs import replace

from schedtui_engine.base.errors import Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.control import Control
from schedtui_engine.model.ledger import Period, Row, Status, period_id, task_id_of
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked, control_of
from schedtui_engine.operations.actions.plans import plan_as_published, record_unticked_slots
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.tasks import ledger_ids
from schedtui_engine.planning import alerts
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import Get, Scan
from schedtui_engine.text.counting import counted
from schedtui_engine.text.masking import masked
from schedtui_engine.timing.moments import iso

_ROWS_PER_COMMIT = 2000


def declare(operator: Operator) -> list[Row]:
    """Says that the state has just been restored, and returns the rows that are then held."""
    plan_as_published(operator, Purpose.RESTORED)
    operator.store.update(lambda changes: audit(operator, changes, "restored"))
    record_unticked_slots(operator, lambda *_: True)
    return held_rows(operator)


def held_rows(operator: Operator) -> list[Row]:
    return [
        row for row in operator.store.find(open_rows()) if row.cause is Cause.RESTORE and row.owed and not row.owner
    ]


def settle(
    operator: Operator, tasks: Sequence[Task] | None, *, ran: bool, reason: str = "", all_keys: bool = False
) -> int:
    """Settles what is held of the tasks, or of all, and returns how many slots that was.

    If they `ran`, they are resolved. If not, they are replayed, and a task that is named may from then on do the
    `once_per_period` work of any key that has no record. A run that is held for such work is settled only by name,
    and resolved only with `all_keys`, since some of that work may be new.
    """
    ids = None if tasks is None else ledger_ids(tasks)
    record_unticked_slots(operator, lambda *_: True)  # This also records a restore that no tick has noticed yet.
    control = control_of(operator)
    # The empty name is that of programs that are started by hand.
    released = set() if ran else {""} if tasks is None else {task.lineage for task in tasks}
    has_keys = control.lost_keys and released - control.lost_keys.released
    if not (control.restore or has_keys or held_rows(operator)):
        raise Refused("no restore is waiting to be settled. `schedtui restored` alone says that there has been one.")
    note = checked(reason) or "ran before the restore"
    change = partial(transitions.released_after_restore, by=operator.name)
    if ran:
        change = partial(transitions.settled, reason=Reason(Cause.RESOLVED, operator.name, note))
    slots, takes_keys = 0, ids is not None and (all_keys or not ran)

    def decide(changes: Changes) -> tuple[int, bool]:
        held = held_rows(operator)
        chosen = [row for row in held if (ids is None or row.task_id in ids) and (takes_keys or not row.held_keys)]
        count = sum(changes.put(change(row)).count for row in chosen[:_ROWS_PER_COMMIT])
        if len(chosen) > _ROWS_PER_COMMIT:
            return count, False
        control = control_of(operator)
        if lost := control.lost_keys:
            control = replace(control, lost_keys=replace(lost, released=lost.released | released))
        settled = {row.id for row in chosen}
        end_hold(operator, changes, control, ids or frozenset(), [row for row in held if row.id not in settled])
        detail = f"{counted(slots + count, 'slot')} {'resolved' if ran else 'to be replayed'}"
        detail += f": {note}" if reason else ""
        audit(operator, changes, "restored", subject_of(tasks) if tasks else "", detail)
        return count, True

    done = False
    while not done:
        count, done = operator.store.update(decide)
        slots += count
    return slots


def resolve_keys(operator: Operator, tasks: Sequence[Task], keys: Sequence[str], reason: str = "") -> int:
    """Marks some of a task's held `once_per_period` keys as done, and returns how many. The rest stay held."""
    ids, name = {period_id(tasks[0].lineage, key): key for key in keys}, tasks[0].name
    detail = f"{counted(len(ids), 'key')} resolved" + (f": {checked(reason)}" if reason else "")

    def decide(changes: Changes) -> None:
        periods = {each.id: each for each in operator.store.find(Get(Period, list(ids)))}
        for id, key in ids.items():
            period = periods.get(id)
            if not (period and (period.held_run or period.completed_at is not None)):
                raise Refused(f"{name} has no held key {key[:255]!r}. The held run's output names each of them.")
            changes.put(period, held_run="", completed_at=period.completed_at or operator.clock.now())
        runs = [row for row in held_rows(operator) if row.held_keys and row.task_id in ledger_ids(tasks)]
        left = sorted(masked(each.key) for each in _held_periods(operator, tasks) if each.id not in ids)
        for row in runs:
            if left:
                changes.put(reduce(transitions.with_key_held, left, replace(row, reason=None)))
            else:
                changes.put(transitions.settled(row, Reason(Cause.RESOLVED, operator.name, reason)))
        audit(operator, changes, "restored", name, detail)

    operator.store.update(decide)
    return len(ids)


def _held_periods(operator: Operator, tasks: Sequence[Task]) -> list[Period]:
    ids, every = ledger_ids(tasks), chain.from_iterable(operator.store.pages(Scan(Period, "by_id")))
    periods = [each for each in every if task_id_of(each.held_run) in ids]
    runs = operator.store.find(Get(Row, list({each.held_run for each in periods})))
    resolved = {row.id for row in runs if row.status is Status.RESOLVED}
    return [each for each in periods if each.held_run not in resolved]


def subject_of(tasks: Sequence[Task]) -> str:
    names = {task.name for task in tasks}
    return tasks[0].name if len(names) == 1 else counted(len(names), "task")


def end_hold(operator: Operator, changes: Changes, control: Control, task_ids: frozenset[str], held: list[Row]) -> None:
    """The restore is over once no slot is `held` any more. A run that is held for its keys stands by itself."""
    restore = control.restore if any(not row.held_keys for row in held) else None
    changes.put(control, restore=restore and replace(restore, settled=restore.settled | task_ids))
    if control.restore and not restore:
        changes.put(alerts.RESTORE.all_clear(operator.clock.now(), detail=f"{operator.name} settled it."))


def rewind(operator: Operator) -> float:
    """Says that the present clock is right and the last tick's was ahead. Returns the time of that tick."""
    last_tick = plan_as_published(operator, Purpose.REWIND).last_tick or 0
    if last_tick <= operator.clock.now():
        raise Refused("the last tick is not in the future, so there is nothing to rewind")
    operator.store.update(lambda changes: audit(operator, changes, "rewind", detail=f"from {iso(int(last_tick))}"))
    return last_tick
