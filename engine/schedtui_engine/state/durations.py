"""How long a task's runs usually take."""

from schedtui_engine.model.ledger import Status
from schedtui_engine.state.scans import SlotRange, rows_ending_in
from schedtui_engine.store.contract import Store
from schedtui_engine.timing.slots import END_OF_TIME


def usual_durations(store: Store, task_id: str) -> list[float]:
    """The seconds that the successes among its latest rows took, newest first."""
    rows = store.find(rows_ending_in(SlotRange(task_id, 0, END_OF_TIME - 1), reverse=True, limit=20))
    return [row.last.duration or 0 for row in rows if row.status is Status.SUCCEEDED and row.last]
