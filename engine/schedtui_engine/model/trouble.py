"""What is wrong with a task, kept until it next succeeds or an operator settles the run."""

from schedtui_engine.model.entry import Status
from schedtui_engine.model.record import Record

LOCKED_OUT_AFTER = 3  # Slots in a row that met the task's overlap lock.


class Trouble(Record, frozen=True, kw_only=True):
    """Its id is the task's. It spares `status` a search of the ledger, and folds repeated alerts."""

    TABLE = "troubles"

    run_id: str  # The latest run that went wrong.
    slot: int
    status: Status | None = None  # How that run ended; None if it only met its lock or is slow.
    failures: int = 0
    locked_out: int = 0
    alerted_at: float | None = None
    alerted_give_up: bool = False
    folded: int = 0  # Alerts held back since then.
