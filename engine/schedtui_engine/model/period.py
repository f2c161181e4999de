"""The record behind `once_per_period`. It is never pruned."""

from schedtui_engine.model.record import Record


class Period(Record, frozen=True, kw_only=True):
    TABLE = "periods"
    INDEXES = ("by_id",)  # So that they can be read in pages.

    task: str
    key: str
    owner: str = ""  # The lease of the caller that is doing the work.
    completed_at: float | None = None

    @property
    def by_id(self) -> str:
        return self.id
