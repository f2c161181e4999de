"""How far the ticks have come with one timing of one task."""

from schedtui_engine.model.record import Record, sortable


class Cursor(Record, frozen=True, kw_only=True):
    """Its id is `Task.cursor_id`."""

    TABLE = "cursors"
    INDEXES = ("by_due",)

    start: int  # Every slot before this is in the ledger.
    due: int | None  # When a tick must next look at it; None if the task never fires.
    stretch: str = ""  # The row that ends just before `start`, if it is one that can grow.
    boot: str = ""  # The boot in which an `@reboot` task last ran.

    @property
    def by_due(self) -> str | None:
        return None if self.due is None else f"{sortable(self.due)}:{self.id}"

    @property
    def task_id(self) -> str:
        return self.id.partition("-")[0]
