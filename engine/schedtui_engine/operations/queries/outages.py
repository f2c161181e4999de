"""Outages, and what became of the slots in them."""

from collections import Counter
from enum import StrEnum
from itertools import islice

from msgspec import Struct

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import DONE, Row, Status, Trigger
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger

_MOST_ROWS = 20_000


class Fate(StrEnum):
    REPLAYED = "replayed"
    OWED = "owed"
    FAILED = "failed"
    MISSED = "missed"


class Aftermath(Struct, frozen=True):
    rows: list[Row]  # Newest first.
    fates: Counter[Fate]  # In slots.
    whole: bool  # False if there were too many rows to read.


def fate_of(row: Row) -> Fate:
    if row.is_open:
        return Fate.OWED
    if row.status in DONE:
        return Fate.REPLAYED
    return Fate.FAILED if row.attempts and row.status is not Status.CANCELLED else Fate.MISSED


def aftermath(operator: Operator, outage: Outage) -> Aftermath:
    """Slots that were only late when ticks came back, and ran as scheduled, are no part of it."""
    found = list(islice(ledger.rows(operator, ledger.Selection(since=outage.start, until=outage.end)), _MOST_ROWS))
    rows = [
        e
        for e in found
        if not e.is_extra and (e.timing or e.trigger is not Trigger.SCHEDULED) and e.through > outage.start
    ]
    fates: Counter[Fate] = Counter()
    for row in rows:
        fates[fate_of(row)] += row.count
    return Aftermath(rows, fates, len(found) < _MOST_ROWS)
