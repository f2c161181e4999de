"""What a runner is doing now. It changes too often for the ledger."""

from msgspec import Struct

from schedtui_engine.model.reason import Reason
from schedtui_engine.model.record import Record


class Progress(Struct, frozen=True, omit_defaults=True):
    done: float
    total: float | None = None
    note: str = ""


class Usage(Struct, frozen=True, omit_defaults=True):
    cpu_percent: float = 0
    memory: int = 0  # Bytes.
    progress: Progress | None = None


class Activity(Record, frozen=True, kw_only=True):
    """Its id is the runner's lease's, and it means nothing once that lease is gone."""

    TABLE = "activity"

    at: float
    running: dict[str, Usage] = {}  # By run id.
    waiting: dict[str, Reason] = {}  # By run id: why a row that it has claimed has not started.
    waiting_count: int = 0  # `waiting` holds only the first of a crowd.
    behind_seconds: float = 0  # How long its oldest such row has waited.
    behind: str = ""  # Why the schedule is falling behind here, if it is.
    stalled: str = ""  # Why tasks cannot start here, if they cannot.
