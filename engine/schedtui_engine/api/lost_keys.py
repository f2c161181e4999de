"""Which `once_per_period` keys a restore may have made the state forget."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from schedtui_engine.model.control import LostKeys
from schedtui_engine.model.ledger import KEYS_HELD, Row, Source
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.task import Task
from schedtui_engine.timing import zones

_DATE = re.compile(
    r"(?<!\d)\d{4}-(?:(?P<week>W\d\d)|\d\d(?P<day>-\d\d(?:[T ]\d\d(?::\d\d){0,2}(?:Z|[+-]\d\d:\d\d)?)?)?)(?!\d)"
)


def may_be_lost(lost: LostKeys, key: str, names: Sequence[str], now: int, row: Row | None, task: Task | None) -> bool:
    """For a key that has no record. A program that was started by hand has no `row` and no `task`."""
    if not lost.released.isdisjoint(names) or (row and _was_released(lost, row)):
        return False
    if task and not task.own_host and task.since > (lost.new_tasks_from or task.since):
        return False
    zone, slot = task.timing.zone if task else "UTC", row.slot if row else now
    # A date that is still to come says nothing, since earlier runs can have named it too.
    return not any(lost.until <= start <= slot for start in _period_starts(key, zone))


def _was_released(lost: LostKeys, row: Row) -> bool:
    """Whether the restore had held the row, so that it runs only because an operator said so."""
    if any(attempt.summary == KEYS_HELD for attempt in row.attempts):
        return True
    # A retry or a backfill may be the second one, of which the state has forgotten the first.
    asked_for = row.is_extra or row.trigger in (Source.MANUAL, Source.BACKFILL)
    return row.slot < lost.until and not asked_for and row.cause not in (Cause.RESTORE, Cause.PERIOD_MADE_UP)


def _period_starts(key: str, zone: str) -> Iterator[int]:
    """Of each month, week, day or time that the key names in ISO form."""
    for found in _DATE.finditer(key):
        with suppress(ValueError, OverflowError):
            text = found[0] if found["week"] or found["day"] else f"{found[0]}-01"
            yield zones.instant_of(datetime.fromisoformat(text), zone)
