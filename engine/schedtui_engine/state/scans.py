"""The reads of the state that several folders need."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from schedtui_engine.model.alert import Incident
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import OUTSTANDING, UPCOMING, Row, Unsettled, slot_id, task_position
from schedtui_engine.model.record import sortable
from schedtui_engine.store.contract import AFTER_ALL, Get, Scan, Store, under
from schedtui_engine.timing.slots import END_OF_TIME

_MOST_SCANS = 50


class SlotRange(NamedTuple):
    """The slots of one task from `first` to `last`."""

    task_id: str
    first: int
    last: int


def read_control(store: Store) -> Control:
    return store.get(Control, CONTROL) or Control()


def newest_rows(task_id: str, limit: int | None = None) -> Scan[Row]:
    return under(Row, "by_task", f"{task_id}:", reverse=True, limit=limit)


def open_rows() -> Scan[Row]:
    """Those that are owed or running. The parked ones come last."""
    return Scan(Row, "unsettled", Unsettled.OPEN.prefix(), Unsettled.PARKED.prefix(AFTER_ALL))


def upcoming_rows(task_id: str = "", limit: int | None = None) -> Scan[Row]:
    """The runs for later whose time has not come, soonest first."""
    return under(Row, "by_task" if task_id else "by_slot", UPCOMING + task_id, limit=limit)


def given_up_rows(task_id: str = "", limit: int | None = None) -> Scan[Row]:
    return under(Row, "unsettled", Unsettled.GIVEN_UP.prefix(task_id), limit=limit)


def unsettled_rows(task_ids: Collection[str]) -> list[Scan[Row]]:
    """They find what the tasks owe, run or have given up. For many tasks, they find that of all the others too."""
    ids = task_ids if len(task_ids) <= _MOST_SCANS else [""]
    return [under(Row, "unsettled", kind.prefix(id)) for id in ids for kind in OUTSTANDING]


def leftovers(store: Store, incident: Incident, settled: Collection[Row]) -> list[Row]:
    """The rows that keep an incident open. `settled` are rows of the task that a commit is about to settle.

    They are its failure while that will be tried again, the task's slots that are given up, and other tasks' slots
    that wait for a run of it that has failed for good.
    """
    limit, ids, slots = len(settled) + _MOST_SCANS, {row.id for row in settled}, {row.slot for row in settled}
    given_up, waiters = given_up_rows(incident.id, limit), under(Row, "by_wait", f"run:{incident.id}", limit=limit)
    failure = Get(Row, [incident.run_id] if incident.status else [])
    reading = store.read(given_up, waiters, failure)
    stuck = (row for row in reading[waiters] if row.is_behind_a_failure and row.reason and row.reason.at not in slots)
    own = [*reading[given_up], *(row for row in reading[failure] if row.is_open and row.attempt_limit)]
    return [*(row for row in own if row.id not in ids), *stuck]


def rows_of_slots(store: Store, slots: Collection[tuple[str, int]]) -> dict[tuple[str, int], Row]:
    """By task id and slot: its own row, else the stretch that covers it, else a run by hand at that second."""
    own = {row.id: row for row in store.find(Get(Row, [slot_id(*each) for each in slots]))} if slots else {}
    found = {each: own[slot_id(*each)] for each in slots if slot_id(*each) in own}
    scans = {each: rows_ending_in(SlotRange(*each, END_OF_TIME - 1), limit=10) for each in slots if each not in found}
    while scans:
        reading, unfinished = store.read(*scans.values()), {}
        for each, scan in scans.items():
            if covering := [row for row in reading[scan] if row.covers(each[1])]:
                found[each] = min(covering, key=lambda row: row.is_extra)
            elif len(reading[scan]) == scan.limit:
                unfinished[each] = replace(scan, start=f"{reading[scan][-1].by_task} ", limit=500)
        scans = unfinished
    return found


def rows_ending_in(span: SlotRange, *, reverse: bool = False, limit: int | None = None) -> Scan[Row]:
    start, stop = (task_position(span.task_id, edge) for edge in (span.first, span.last + 1))
    return Scan(Row, "by_task", start, stop, reverse, limit)


def outages(store: Store, start: float | None = None, end: float | None = None) -> list[Outage]:
    """Those that overlap the period, oldest first."""
    before = Scan(Outage, "by_start", stop=sortable(start or 0), reverse=True, limit=1)
    within = Scan(Outage, "by_start", sortable(start or 0), sortable(2**32 if end is None else end + 1))
    reading = store.read(before, within)
    found = reading[before] + reading[within]
    return [outage for outage in found if outage.end >= (start or 0) and (end is None or outage.start <= end)]
