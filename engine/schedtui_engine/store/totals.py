"""Sums over the ledger, which a store works out without sending the rows."""

from collections import defaultdict
from collections.abc import Sequence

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
    slots: int
    timed: int  # The rows whose last attempt has ended.
    seconds: float | None
    longest: float | None
    next_start: str | None  # Where to go on, if the limit may have left rows out.


class Totals(Scan[Total], frozen=True, eq=False):
    """Sums the rows of a forward scan, and gives the sums in no order. It needs a `limit`, which counts rows."""

    grace: float = 0

    def of(self, rows: Sequence[Row]) -> list[Total]:
        """The answer, for a store that cannot work it out by itself."""
        next_start = getattr(rows[-1], self.index) + " " if rows and len(rows) == self.limit else None
        groups: dict[tuple[str, Status, bool, bool, bool], list[Row]] = defaultdict(list)
        for row in rows:
            late = bool(row.attempts) and row.attempts[-1].started_at - row.slot > self.grace
            groups[row.task_id, row.status, row.owed, row.is_extra, late].append(row)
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
                    slots=sum(row.count for row in group),
                    timed=len(lengths),
                    seconds=sum(lengths) if lengths else None,
                    longest=max(lengths, default=None),
                    next_start=next_start,
                )
            )
        return totals
