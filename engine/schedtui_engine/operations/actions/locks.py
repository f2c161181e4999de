"""Clearing overlap locks."""

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.fleet import Lock
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions.audit import audit
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import HolderState, overview


def unlock(operator: Operator, locks: list[Lock], *, force: bool = False) -> list[Lock]:
    """Clears exactly these, never a later lock of the same task, and returns those that were still held."""

    def decide(changes: Changes) -> list[Lock]:
        view = overview(operator)
        held = [lock for lock in view.locks if lock in locks]
        for lock in held:
            alive = view.holder_alive(lock)
            if alive and not force:
                answers = view.holder_state(lock) is HolderState.ALIVE
                state = "is still running on" if answers else "has stopped answering, but may still be running on"
                raise Refused(
                    f"{lock.task} {state} {lock.host} (run {lock.run_id}). "
                    "With its lock cleared, a second copy could start. Use --force, or cancel the run."
                )
            changes.delete(lock)
            audit(operator, changes, "unlock", lock.task, f"run {lock.run_id}, {'forced' if alive else 'holder gone'}")
        return held

    return operator.store.update(decide)
