"""A state that has gone back in time. What may have run since its backup is held until an operator settles it."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.model import transitions
from schedtui_engine.model.control import Audit, Control, Pause, Restore, Witness, new_state_id
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.ledger import Row, task_id_of
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import recording
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ById, ByRange

# Seconds. A slot this recent cannot have run before the restore, since a restore takes longer.
_TOO_NEW_TO_HAVE_RUN = 10
_MOST_ROWS = 2000  # Held in one plan.


def witness_of(control: Control, witnesses: Sequence[Witness]) -> Witness | None:
    """The witness of this state. An empty state has no id, so it is compared with the one that was used last."""
    if not control.state_id:
        return witnesses[-1] if witnesses else None
    return next((each for each in witnesses if each.control.state_id == control.state_id), None)


def witnessed_records(witnesses: Iterable[Witness]) -> Iterator[ById]:
    """What `evidence` must be given, as far as it is stored."""
    for each in witnesses:
        yield from (ById(Server, each.server_id), ById(Row, each.run_id), ById(Task, task_id_of(each.run_id)))


def evidence(control: Control, identity: str, witness: Witness | None, records: list[object]) -> str:
    """What shows that the state was restored, or nothing."""
    if not is_same_database(control.identity, identity):
        return "the database is a new copy of the one that held it"
    if witness is None or control.restores > witness.control.restores:  # Another host has noticed it already.
        return ""
    known = witness.control
    if not control.state_id:
        return "it is empty, and this host knew a state there"
    if control.restores < known.restores or control.revision < known.revision:
        return "it lacks what an operator did"
    if control.deletion_count != known.deletion_count:
        return "it lacks a pruning that this host saw" if control.deletion_count < known.deletion_count else ""
    ticks = next((each.ticks for each in records if isinstance(each, Server) and each.id == witness.server_id), 0)
    row = next((each for each in records if isinstance(each, Row) and each.id == witness.run_id), None)
    task = next((each for each in records if isinstance(each, Task) and each.id == task_id_of(witness.run_id)), None)
    is_pruned = row is None and task is not None and witness.slot <= task.pruned_through
    if len(row.attempts if row else ()) < witness.attempts and not is_pruned:
        return "it lacks a run that this host started"
    return "it lacks a tick that this host made" if ticks < witness.ticks else ""


def notice_a_restore(draft: Draft) -> None:
    identity, witness = draft.snapshot.identity, draft.snapshot.witness
    records = draft.require(witnessed_records([witness] if witness else []))
    if found := evidence(draft.control, identity, witness, records):
        _begin(draft, found, max(int(draft.now) - _TOO_NEW_TO_HAVE_RUN, witness.latest_slot + 1 if witness else 0))
    _put_back_pauses(draft)
    if bool(identity) != bool(draft.control.identity):
        draft.set_control(identity=identity)
    _hold_what_is_open(draft)


def declare_a_restore(draft: Draft) -> None:
    restore = draft.control.restore
    if not (restore and restore.holding):
        _begin(draft, "an operator said so", int(draft.now) + 1)
    elif restore.until <= draft.now:
        draft.set_control(restore=replace(restore, until=int(draft.now) + 1))
    _put_back_pauses(draft)
    _hold_what_is_open(draft)


def is_same_database(one: str, other: str) -> bool:
    """A role that may not ask PostgreSQL for its cluster's id sees only the end of the identity."""
    return one.endswith(other) or other.endswith(one)


def _begin(draft: Draft, found: str, until: int) -> None:
    control, witness = draft.control, draft.snapshot.witness
    draft.set_control(
        restore=Restore(noticed_at=draft.now, backup_at=draft.last_tick, until=until, evidence=found, holding=True),
        restores=max(control.restores, witness.control.restores if witness else 0) + 1,
        identity=draft.snapshot.identity,
        state_id=control.state_id or new_state_id(),
    )
    for lock in draft.locks.values():  # Their runs may have ended long ago, under a lease that is still alive.
        draft.changes.delete(lock)
    draft.locks = {}
    draft.alert(wording.of_restore(draft.last_tick, found, draft.now))


def _put_back_pauses(draft: Draft) -> None:
    """Repeats what the witness saw operators pause or resume after the backup was taken."""
    if not (witness := draft.snapshot.witness) or (known := witness.control).revision <= draft.control.revision:
        return
    stored, seen = _pauses(draft.control), _pauses(known)
    for target in sorted(each for each in stored.keys() | seen.keys() if stored.get(each) != seen.get(each)):
        pause = seen.get(target)
        action, user = ("pause", pause.by) if pause else ("continue", "schedtui")
        detail = "put back after a restore, from this host's witness"
        draft.changes.put(Audit.of_runner(draft.now, draft.settings.host, action, target, detail, user))
    names = ("revision", "pause", "task_pauses", "tag_pauses", "maintenance", "interrupts")
    draft.set_control(**{name: getattr(known, name) for name in names})


def _pauses(control: Control) -> dict[str, Pause | None]:
    found = {"": control.pause, "maintenance mode": control.maintenance}
    found |= {f"tag {tag}": pause for tag, pause in control.tag_pauses.items()}
    return found | {pause.task or name: pause for name, pause in control.task_pauses.items()}


def _hold_what_is_open(draft: Draft) -> None:
    """First the rows that the backup had open. Then every task's slots since, so that an operator sees them all."""
    restore = draft.control.restore
    if not (restore and restore.holding):
        return
    draft.read_parked()
    rows = [row for row in draft.open_rows() if row.cause is not Cause.RESTORE or row.owner]
    for row in rows[:_MOST_ROWS]:
        draft.put(transitions.held_after_restore(row, restore.reason))
        draft.indivisible.add(row.task_id)
    if len(rows) > _MOST_ROWS:
        draft.more = True
        return
    stop = min(restore.until, int(draft.now) + 1)
    behind = {e.id: e for e in draft.require([ByRange(Timeline)]) if (e.first(e.recorded_until) or stop) < stop}
    draft.timelines |= behind
    for task in draft.stored(Task, behind).values():
        recording.save(draft, task, recording.record_until(draft, task, behind[task.id], stop, restore.reason))
    draft.set_control(restore=replace(restore, holding=False))
