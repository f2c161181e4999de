"""Outages, and what became of the slots in them."""

from collections import Counter
from enum import StrEnum
from itertools import islice

from msgspec import Struct

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import DONE, Entry, Source, Status
from schedtui_engine.operations.operator import Desk
from schedtui_engine.operations.queries import ledger

_MOST_ROWS = 20_000


class Fate(StrEnum):
    REPLAYED = "replayed"
    OWED = "owed"
    FAILED = "failed"
    MISSED = "missed"


class Aftermath(Struct, frozen=True):
    rows: list[Entry]  # Newest first.
    fates: Counter[Fate]  # In slots.
    whole: bool  # False if there were too many rows to read.


def fate_of(entry: Entry) -> Fate:
    if entry.is_open:
        return Fate.OWED
    if entry.status in DONE:
        return Fate.REPLAYED
    return Fate.FAILED if entry.attempts and entry.status is not Status.CANCELLED else Fate.MISSED


def aftermath(desk: Desk, outage: Outage) -> Aftermath:
    """Slots that were only late when ticks came back, and ran as scheduled, are no part of it."""
    found = list(islice(ledger.rows(desk, ledger.Selection(since=outage.start, until=outage.end)), _MOST_ROWS))
    rows = [
        e
        for e in found
        if not e.is_extra and (e.timing or e.source is not Source.SCHEDULED) and e.through > outage.start
    ]
    fates: Counter[Fate] = Counter()
    for entry in rows:
        fates[fate_of(entry)] += entry.count
    return Aftermath(rows, fates, len(found) < _MOST_ROWS)
