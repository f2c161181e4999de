"""A state that has gone back in time. What may have run since its backup is held until an operator settles it."""

from msgspec.structs import replace

from schedtui_engine.model import transitions
from schedtui_engine.model.control import Control, LostKeys, Restore
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.ledger import Row, task_id_of
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.task import Task
from schedtui_engine.model.witness import Witness
from schedtui_engine.planning import alerts, cursors
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ById
from schedtui_engine.timing.moments import iso

_TOO_NEW_TO_HAVE_RUN = 10  # Seconds. No run, restore and new tick fit in this time, so such a slot is a new one.
_MOST_ROWS = 2000  # Held in one plan.


def witnessed_records(witness: Witness | None) -> list[ById]:
    """What `evidence` must be given, as far as it is stored."""
    if witness is None:
        return []
    return [ById(Server, witness.server_id), ById(Row, witness.run_id), ById(Task, task_id_of(witness.run_id))]


def evidence(control: Control, identity: str, witness: Witness | None, records: list[object]) -> str:
    """What shows that the state was restored, or nothing."""
    if control.identity and identity and control.identity != identity:
        return "the database is a new copy of the one that held it"
    if witness is None or control.restores > witness.control.restores:  # Another host has noticed it already.
        return ""
    if control.restores < witness.control.restores or control.revision < witness.control.revision:
        return "it lacks what an operator did"
    if control.deletion_count != witness.control.deletion_count:
        return (
            "it lacks a pruning that this host saw" if control.deletion_count < witness.control.deletion_count else ""
        )
    ticks = next((each.ticks for each in records if isinstance(each, Server)), 0)
    attempts = next((len(each.attempts) for each in records if isinstance(each, Row)), None)
    pruned = attempts is None and any(isinstance(e, Task) and witness.slot <= e.pruned_through for e in records)
    if (attempts or 0) < witness.attempts and not pruned:
        return "it lacks a run that this host started"
    return "it lacks a tick that this host made" if ticks < witness.ticks else ""


def notice_a_restore(draft: Draft) -> None:
    snapshot, witness = draft.snapshot, draft.snapshot.witness
    records = draft.require(witnessed_records(witness))
    if found := evidence(draft.control, snapshot.identity, witness, records):
        _begin(draft, found, max(int(draft.now) - _TOO_NEW_TO_HAVE_RUN, witness.latest_slot + 1 if witness else 0))
    if witness and witness.control.revision > draft.control.revision:
        known = witness.control
        draft.set_control(
            revision=known.revision,
            pause=known.pause,
            task_pauses=known.task_pauses,
            tag_pauses=known.tag_pauses,
            maintenance=known.maintenance,
            interrupts=known.interrupts,
        )
    if draft.control.identity != snapshot.identity:
        draft.set_control(identity=snapshot.identity)
    _hold_open_rows(draft)


def declare_a_restore(draft: Draft) -> None:
    restore = draft.control.restore
    if not (restore and restore.holding):
        _begin(draft, "an operator said so", int(draft.now) + 1)
    elif restore.until <= draft.now:
        until = int(draft.now) + 1
        draft.set_control(restore=replace(restore, until=until), lost_keys=LostKeys(until=until))
    _hold_open_rows(draft)


def _begin(draft: Draft, found: str, until: int) -> None:
    control, witness = draft.control, draft.snapshot.witness
    restore = Restore(noticed_at=draft.now, backup_at=draft.last_tick, until=until, evidence=found, holding=True)
    count = max(control.restores, witness.control.restores if witness else 0) + 1
    draft.set_control(
        restore=restore, restores=count, lost_keys=LostKeys(until=until), identity=draft.snapshot.identity
    )
    for lock in draft.locks.values():  # Their runs may have ended long ago, under a lease that is still alive.
        draft.changes.delete(lock)
    draft.locks = {}
    # A task that a rolling deploy had left out may have come back and run, and may return after this is settled.
    for cursor in [cursor for cursor in draft.cursors.values() if cursor.gone_at and cursor.skip_until < until]:
        draft.cursors[cursor.id] = draft.changes.put(cursor, skip_until=until, skip_reason=restore.reason)
    if draft.last_tick is None:
        what, loss = "emptied", "Its history, what was owed and the once_per_period records are gone."
    else:
        what, loss = "restored", f"It has no record after {iso(int(draft.last_tick))}."
    detail = (
        f"{loss} The sign of this: {found}. New slots run as usual. Slots and once_per_period work that may have run "
        "already are held: `schedtui dry-run` lists them, and `schedtui restored --resolve` or `--replay` settles them."
    )
    draft.alert(alerts.RESTORE.alert(draft.now, detail, what=what))


def _hold_open_rows(draft: Draft) -> None:
    restore = draft.control.restore
    if not (restore and restore.holding):
        return
    rows = [row for row in draft.open_rows() if row.cause is not Cause.RESTORE or row.owner]
    for row in rows[:_MOST_ROWS]:
        draft.put(transitions.held_after_restore(row, draft.now))
        draft.indivisible.add(row.task_id)
    if len(rows) > _MOST_ROWS:
        draft.more = True
    else:
        _hold_due_slots(draft)
        draft.set_control(restore=replace(restore, holding=False))


def _hold_due_slots(draft: Draft) -> None:
    """Of every task, and at once, since an operator may end the restore before any tick comes."""
    due = [cursor for cursor in draft.cursors.values() if cursor.timing and not cursor.gone_at]
    tasks = draft.stored(Task, [cursor.id for cursor in due])
    for task, cursor in ((tasks[cursor.id], cursor) for cursor in due if cursor.id in tasks):
        cursors.save(draft, task, cursors.record_ruled_out(draft, task, cursor, int(draft.now) + 1))
