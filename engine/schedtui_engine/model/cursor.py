"""How far the ticks have come with one task."""

from schedtui_engine.model.reason import Reason
from schedtui_engine.model.record import Record, sortable
from schedtui_engine.model.task import host_scope
from schedtui_engine.timing.slots import Timing


class Cursor(Record, frozen=True, kw_only=True):
    """Its id is the task's. It moves in the commit that records the slots which it passes."""

    TABLE = "cursors"
    INDEXES = ("by_due",)

    timing: Timing | None = None  # The one in force. Only a tick changes it, and None means that it has no slots.
    since: int = 0  # When that timing came into force.
    start: int = 0  # Just after the last recorded slot. Only a correction of the clock moves it back.
    latest: int = 0  # The recorded slot with the latest local time, apart from those that a re-timing skipped.
    offset: int = 0  # The zone's offset at that slot, which gives its local time whatever the zone's rules become.
    due: int | None = None  # When a plan must next look at it.
    host: str = ""  # Set for `on_every_server`, so that other hosts need not read it.
    stretch: str = ""  # Its latest stretch, which grows while a pause lasts.
    rows_until: int = 0  # A backfill or a clock that ran ahead may have left rows in its way, before this.
    skip_until: int = 0  # Slots before this fall in a period that had its slot under an earlier timing.
    skip_reason: Reason | None = None
    deadline_from: int = 0  # The first recorded slot whose `done_by` has not come yet.
    deadline_at: int = 0
    gone_at: int = 0  # A deploy has left the task out. If no release has brought it back by then, that is final.
    revived_at: int = 0  # When a release last did bring it back.

    @property
    def begins(self) -> int:
        """Slots from here on have yet to be recorded."""
        return max(self.start, self.since)

    @property
    def by_due(self) -> str | None:
        return None if self.due is None else f"{host_scope(self.host)}:{sortable(self.due)}:{self.id}"
