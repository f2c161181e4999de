"""The lock of `without_overlapping`."""

from schedtui_engine.model.record import Record


class Lock(Record, frozen=True, kw_only=True):
    """Its id is `Task.lock_id`. Its times are on the store's clock."""

    TABLE = "locks"

    task: str
    run_id: str
    owner: str
    host: str
    acquired_at: float
    expires_at: float
