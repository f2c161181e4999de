"""A time in which no server ticked."""

from schedtui_engine.model.record import Record


class Outage(Record, frozen=True, kw_only=True):
    """Its id is `sortable(start)`, so servers that notice the same gap record one outage."""

    TABLE = "outages"
    INDEXES = ("by_start",)

    start: float
    end: float

    @property
    def by_start(self) -> str:
        return self.id

    @property
    def minutes(self) -> int:
        return int((self.end - self.start) // 60)
