"""Ways to read many rows of the ledger without reading them whole: as outlines, and as sums."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import convert

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import Record
from schedtui_engine.store.contract import Scan


class Outline(Record, frozen=True, kw_only=True, array_like=True):
    """What pruning needs of a row. It can be scanned by slot. Each field has the name of one of the row's columns."""

    TABLE = Row.TABLE

    task_id: str
    through: int
    by_slot: str
    unsettled: str | None
    attempts: int
    attempt_status: Status | None  # This and the rest are of the last attempt.
    finished_at: float | None
    output_size: int | None

    @classmethod
    def of(cls, row: Row) -> "Outline":
        last = row.last
        return cls(
            id=row.id,
            stamp=row.stamp,
            task_id=row.task_id,
            through=row.through,
            by_slot=row.by_slot,
            unsettled=row.unsettled,
            attempts=len(row.attempts),
            attempt_status=last.status if last else None,
            finished_at=last.finished_at if last else None,
            output_size=last.output_size if last else None,
        )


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


def totals_from(lines: Iterable[Sequence[Any]]) -> list[Total]:
    """Each line has the task's id, the status and the flags as one text, and then the other fields."""
    sums = ((kind.split(" "), rest) for kind, *rest in lines)
    return convert([(id, 0, *flags, *rest) for (id, *flags), rest in sums], list[Total], strict=False)
