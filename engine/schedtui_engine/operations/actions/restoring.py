"""The `restored` and `rewind` commands: what an operator says about the state's past and about the clock."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.control import CONTROL, Control, Restore
from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.ledger import OnceKey, Row, Status, once_key_id
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked, end_incidents
from schedtui_engine.operations.actions.plans import plan_as_published, record_unticked_slots
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.forecast import check_ahead
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.operations.queries.tasks import ledger_ids, subject_of
from schedtui_engine.planning.restore import is_same_database
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.state.scans import open_rows, read_control
from schedtui_engine.store.contract import All, Get, under
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import iso

_ROWS_PER_COMMIT = 2000
_NO_RESTORE = "no restore is waiting to be settled. `schedtui restored` alone says that there has been one."


def declare(operator: Operator) -> list[Row]:
    """Says that the state has just been restored, and returns the rows that are then held."""
    plan_as_published(operator, Purpose.RESTORED)
    operator.store.update(lambda changes: audit(operator, changes, "restored"))
    return held_rows(operator)


def held_rows(operator: Operator) -> list[Row]:
    return [row for row in operator.store.find(open_rows()) if row.is_held and row.cause is Cause.RESTORE]


def settle(operator: Operator, tasks: Sequence[Task] | None, *, ran: bool, reason: str = "") -> int:
    """Settles what is held of the tasks, or of all, and returns how many slots that was.

    If they `ran`, they are resolved. If not, they are replayed, and a task that is named is no longer in doubt.
    A run that stopped at a key, or that came due after the restore, has not been done. So it is never resolved, and
    is replayed only by name.
    """
    ids, restore = None if tasks is None else ledger_ids(tasks), _latest_restore(operator)
    # The empty name is that of programs that are started by hand.
    ends = {} if ran else dict.fromkeys([""] if tasks is None else (task.lineage for task in tasks), 0)
    if restore.settled and ends.items() <= restore.task_doubt_ends.items() and not held_rows(operator):
        raise Refused(_NO_RESTORE)
    resolved = Reason(Cause.RESOLVED, operator.name, checked(reason) or "ran before the restore")
    return _settle(
        operator,
        lambda row: (ids is None or row.task_id in ids) and (row.may_have_run or not (ran or ids is None)),
        partial(transitions.settled, reason=resolved) if ran else _released(operator),
        lambda restore: replace(restore, task_doubt_ends=restore.task_doubt_ends | ends),
        subject_of(tasks) if tasks else "",
        ("resolved" if ran else "to be replayed") + (f": {resolved.note}" if reason else ""),
    )


def nothing_lost(operator: Operator) -> int:
    """Says that the state lacks nothing, as after a move to a new database. Returns how many slots that releases."""
    if operator.store.update(partial(_accept_a_move, operator)):
        view = overview(operator, only=())
        if not (view.unnoticed_restore or view.control.restore):
            return 0
    doubt = _latest_restore(operator).reason
    for page in operator.store.pages(under(Row, "by_status", f"{Status.MISSED}:"), _ROWS_PER_COMMIT):
        if ids := [row.id for row in page if row.reason and replace(row.reason, earlier=None) == doubt]:
            operator.store.update(partial(_say_they_were_missed, operator, ids))
    return _settle(operator, lambda _: True, _released(operator), lambda _: None, "", "released: nothing was lost")


def _accept_a_move(operator: Operator, changes: Changes) -> bool:
    """If no plan has met the new database yet, nothing need be held, and a slot that is only late still runs."""
    reading = operator.store.read(query := Get(Control, [CONTROL]))
    if not (control := reading.one(query)) or is_same_database(control.identity, reading.identity):
        return False
    if hosts := sorted({lease.host for lease in operator.store.find(All(Lease))}):
        raise Refused(
            f"this copy was made while a runner was at work on {first_of(hosts, 3)}, so it lacks whatever ran after "
            "that. Run `schedtui restored` to see what may have. If you know that nothing did, repeat this then."
        )
    changes.put(control, identity=reading.identity)
    audit(operator, changes, "restored", detail="moved to a new database: nothing was lost")
    return True


def _say_they_were_missed(operator: Operator, ids: list[str], changes: Changes) -> None:
    for row in operator.store.find(Get(Row, ids)):
        if row.cause is Cause.RESTORE and not row.owed:
            changes.put(transitions.missed_after_all(row))


def end_doubt(operator: Operator, tasks: Sequence[Task] | None, until: float, zone: str = "UTC") -> None:
    """Says that the slots of the tasks, or of all, use only new keys from then on."""
    check_ahead("the end of the doubt", until, operator.clock.now(), zone)
    _latest_restore(operator)

    def decide(changes: Changes) -> None:
        control = read_control(operator.store)
        if not (restore := control.restore):
            raise Refused(_NO_RESTORE)
        ends = restore.task_doubt_ends
        given = {task.lineage: int(until) for task in tasks or () if ends.get(task.lineage) != 0}
        restore = replace(restore, task_doubt_ends=ends | given) if tasks else replace(restore, doubt_ends=int(until))
        _end_hold(operator, changes, changes.put(control, restore=restore), held_rows(operator))
        audit(operator, changes, "restored", subject_of(tasks) if tasks else "", f"in doubt until {iso(int(until))}")

    operator.store.update(decide)


def record_keys(operator: Operator, tasks: Sequence[Task], keys: Sequence[str], reason: str = "") -> int:
    """Records `once_per_period` keys as done, and returns how many."""
    _latest_restore(operator)
    lineage = tasks[0].lineage
    if len(machines := {task.key for task in tasks if task.per_host}) > 1:
        raise BadInput(f"each machine has its own keys. Choose one task by its key: {', '.join(sorted(machines)[:10])}")
    records = {(id := once_key_id(lineage, key)): OnceKey(id=id, task=lineage) for key in keys}
    detail = f"{counted(len(records), 'key')} recorded as done" + (f": {checked(reason)}" if reason else "")

    def decide(changes: Changes) -> None:
        for record in (records | {e.id: e for e in operator.store.find(Get(OnceKey, list(records)))}).values():
            changes.put(record, holder=None, completed_at=record.completed_at or operator.clock.now())
        audit(operator, changes, "restored", tasks[0].label, detail)

    operator.store.update(decide)
    return len(records)


def end_hold_if_last(operator: Operator, changes: Changes, decided: Sequence[Row]) -> None:
    """For a command other than `restored` that has just decided on these rows."""
    if ids := {row.id for row in decided if row.cause is Cause.RESTORE}:
        others = [row for row in held_rows(operator) if row.id not in ids]
        _end_hold(operator, changes, read_control(operator.store), others)


def _end_hold(operator: Operator, changes: Changes, control: Control, held: list[Row]) -> Control:
    """Settles the restore once nothing that is `held` may have run. What else it holds is settled separately."""
    if (restore := control.unsettled_restore) and not any(row.may_have_run for row in held):
        control = changes.put(control, restore=replace(restore, settled=True))
        changes.put(wording.RESTORE.all_clear(operator.clock.now(), detail=f"{operator.name} settled it."))
    return control


def _latest_restore(operator: Operator) -> Restore:
    record_unticked_slots(operator, lambda *_: True)  # This also records a restore that no tick has noticed yet.
    if not (restore := read_control(operator.store).restore):
        raise Refused(_NO_RESTORE)
    return restore


def _released(operator: Operator) -> Callable[[Row], Row]:
    return partial(transitions.released_after_restore, by=operator.name)


def _settle(
    operator: Operator,
    is_chosen: Callable[[Row], bool],
    change: Callable[[Row], Row],
    what_stays: Callable[[Restore], Restore | None],
    target: str,
    words: str,
) -> int:
    slots = 0

    def decide(changes: Changes) -> tuple[int, bool]:
        held = held_rows(operator)
        chosen = list(filter(is_chosen, held))
        changed = [changes.put(change(row)) for row in chosen[:_ROWS_PER_COMMIT]]
        end_incidents(operator, changes, [row for row in changed if not row.is_open])
        count = sum(row.count for row in changed if not row.is_held)
        if len(chosen) > _ROWS_PER_COMMIT:
            return count, False
        control = read_control(operator.store)
        control = _end_hold(operator, changes, control, [row for row in held if not is_chosen(row)])
        changes.put(control, restore=control.restore and what_stays(control.restore))
        audit(operator, changes, "restored", target, f"{counted(slots + count, 'slot')} {words}")
        return count, True

    done = False
    while not done:
        count, done = operator.store.update(decide)
        slots += count
    return slots


def rewind(operator: Operator) -> float:
    """Says that the present clock is right and the last tick's was ahead. Returns the time of that tick."""
    last_tick = plan_as_published(operator, Purpose.REWIND).last_tick or 0
    if last_tick <= operator.clock.now():
        raise Refused("the last tick is not in the future, so there is nothing to rewind")
    operator.store.update(lambda changes: audit(operator, changes, "rewind", detail=f"from {iso(int(last_tick))}"))
    return last_tick
