"""How far the ticks have come with one timing of one task."""

from msgspec import Struct

from schedtui_engine.model.record import Record, sortable
from schedtui_engine.timing.slots import Timing


class Leftover(Struct, frozen=True):
    """The slots that a timing had already missed when a release without it first ticked."""

    timing: Timing
    start: int
    stop: int


class Cursor(Record, frozen=True, kw_only=True):
    """Its id is `Task.cursor_id`."""

    TABLE = "cursors"
    INDEXES = ("by_due",)

    start: int  # Every slot before this is in the ledger.
    due: int | None  # When a tick must next look at it; None if the task never fires.
    stretch: str = ""  # Its latest stretch, which grows while a pause lasts.
    since: int = 0  # Slots before this are from before its time. Only a clock set back puts `start` there.
    pruned_through: int = 0  # Likewise, slots up to this may have run and been forgotten.
    crowded_until: int = 0  # Up to here, another timing or a clock that ran ahead may have left stretches in its way.
    caught_up: int = 0  # How far a catch-up has made good since the last tick. The next timing starts there.
    leftover: Leftover | None = None

    @property
    def by_due(self) -> str | None:
        return None if self.due is None else f"{sortable(self.due)}:{self.id}"

    @property
    def task_id(self) -> str:
        return task_id_of(self.id)


def task_id_of(id: str) -> str:
    """The ids of a task's cursors and runs begin with its own."""
    return id.partition("-")[0]


CATALOG = "catalog"


class Catalog(Record, frozen=True, kw_only=True):
    """Every change to the set of cursors rewrites this one record, so that no two can cross."""

    TABLE = "catalog"

    id: str = CATALOG
    releases: dict[str, tuple[str, ...]] = {}  # Cursor ids in order; task ids if dormant.
