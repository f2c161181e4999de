"""Sums over the ledger, which a store works out without sending the rows."""

from collections.abc import Iterable

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import Record
from schedtui_engine.store.contract import Scan


class Total(Record, frozen=True, kw_only=True, array_like=True):
    """The sum of those rows of one task that agree in `status` and the flags. Its id is the task's."""

    TABLE = Row.TABLE

    status: Status
    owed: bool
    extra: bool
    late: bool  # The last attempt began more than `Totals.grace` after the slot.
    rows: int
    slots: int
    first_slot: int
    last_position: str  # In the index that was scanned.
    timed: int  # The rows whose last attempt has ended.
    seconds: float | None
    longest: float | None


class Totals(Scan[Total], frozen=True, eq=False):
    """Sums the rows of a forward scan, and gives them in no order. `limit` counts rows."""

    grace: float = 0

    def of(self, rows: Iterable[Row]) -> list[Total]:
        """The answer, for a store that cannot work it out by itself."""
        groups: dict[tuple[str, Status, bool, bool, bool], list[Row]] = {}
        for row in rows:
            late = bool(row.attempts) and row.attempts[-1].started_at - row.slot > self.grace
            groups.setdefault((row.task_id, row.status, row.owed, row.is_extra, late), []).append(row)
        totals = []
        for (task_id, status, owed, extra, late), group in groups.items():
            lengths = [each for row in group if row.attempts and (each := row.attempts[-1].duration) is not None]
            totals.append(
                Total(
                    id=task_id,
                    status=status,
                    owed=owed,
                    extra=extra,
                    late=late,
                    rows=len(group),
                    slots=sum(row.count for row in group),
                    first_slot=min(row.slot for row in group),
                    last_position=getattr(group[-1], self.index),
                    timed=len(lengths),
                    seconds=sum(lengths) if lengths else None,
                    longest=max(lengths, default=None),
                )
            )
        return totals
