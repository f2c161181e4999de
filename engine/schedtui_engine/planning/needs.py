"""Which slots of other tasks a slot needs, and which of those have not succeeded."""

from collections.abc import Iterable
from itertools import chain
from operator import itemgetter

from schedtui_engine.model.ledger import DONE, Row, Status, slot_id, task_id_of
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import stretches
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ById, Purpose
from schedtui_engine.planning.waiting import Need


def read_needed(draft: Draft, rows: Iterable[Row]) -> None:
    """Asks at once for the records that the rows' `needs` depend on. One by one, each would take a round trip."""
    needy = [(row, task) for row in rows if (task := draft.deployment.tasks.get(row.task_id)) and task.needs]
    involved = (each for _, task in needy for each in (task, *draft.deployment.needed_by(task)))
    ids = {ledger.id for each in involved for ledger in each.ledgers} - draft.timelines.keys()
    awaited = {each.run_id for row, _ in needy if (each := _awaited(row))}
    draft.require([*(ById(Timeline, id) for id in ids), *_closed_rows(draft, awaited)])
    # `_latest` searches for each row that it does not have, and a search reads hundreds.
    latest = (
        slot_id(other.id, slot)
        for row, task in needy
        for other in draft.deployment.needed_by(task)
        if (timeline := draft.timeline(other.id))
        and 0 < (slot := _likely_slot(timeline, row.slot)) < max(timeline.recorded_until, timeline.rows_until)
    )
    draft.require(_closed_rows(draft, latest))


def _closed_rows(draft: Draft, ids: Iterable[str]) -> list[ById]:
    return [ById(Row, id) for id in ids if id not in draft.open[task_id_of(id)]]


def _likely_slot(timeline: Timeline, slot: int) -> int:
    """The task's latest slot by then.

    If it has had only one timing, that also gives the slots from before its first tick, which a backfill may have run.
    """
    return (timeline.last(slot + 1) if timeline.periods[1:] else timeline.previous_slot(slot + 1)) or 0


def unmet_needs(draft: Draft, row: Row, task: Task) -> list[Need]:
    """A run outside the timing needs nothing. A slot of a backfill also needs what was asked for along with it."""
    if row.is_extra and not row.backfill:
        return []
    ahead = (draft.row(task_id_of(id), id) for id in (row.backfill.after if row.backfill else ()))
    unmet = [Need(other.task, other.slot, other) for other in ahead if other and _holds_up(other, row)]
    for other in draft.deployment.needed_by(task):
        unmet += _unmet(draft, row, task, other)
    return unmet


def _holds_up(ahead: Row, row: Row) -> bool:
    """The task's own earlier slot only has to be out of the way, as with `in_order` outside a backfill."""
    is_dropped = ahead.task_id == row.task_id and ahead.status in (Status.CANCELLED, Status.SKIPPED)
    return ahead.status not in DONE and not is_dropped


def needed_span(row: Row, task: Task) -> tuple[int, int]:
    """The first and the last time of the other task's slots that feed this one."""
    previous = row.previous_slot or task.timing.last(0, row.slot)
    return previous + 1 if previous else row.slot, row.slot


def _awaited(row: Row) -> Reason | None:
    return row.reason if row.reason and row.reason.cause is Cause.NEEDS and row.reason.run_id else None


def _unmet(draft: Draft, row: Row, task: Task, other: Task) -> list[Need]:
    """The other task's latest slot. If it is replayable, also those since our previous slot that are not settled."""
    if draft.intent.purpose is not Purpose.TICK and not other.dormant and not draft.timeline(other.id):
        # Until the other task's first tick, its ledger is not known, so wait.
        return [Need(other.name, row.slot, None)]
    found = (_latest(draft, ledger.id, row.slot, _awaited(row)) for ledger in other.ledgers)
    latest, is_done, latest_row = max(found, key=itemgetter(0))
    unmet = [] if is_done else [Need(other.name, latest, latest_row)]
    first = needed_span(row, task)[0] if other.replay else latest
    for ledger in other.ledgers if first < latest else ():
        timeline = draft.timeline(ledger.id)
        if (timeline and timeline.last(latest, first)) or other.timing.last(first, latest):
            rows = sorted(draft.rows_in(ledger.id, first, latest - 1), key=lambda each: -each.slot)
            parts = ((each, stretches.part_of(each, first, latest)) for each in rows if each.unsettled)
            unmet += [Need(other.name, part.through, whole) for whole, part in parts if part]
    return unmet


def _latest(draft: Draft, task_id: str, slot: int, awaited: Reason | None) -> tuple[int, bool, Row | None]:
    """A ledger's latest slot by then, whether it is done, and its row.

    `awaited` is what an earlier plan found. Trying it spares each slot of a long backlog a search.
    """
    timeline = draft.timeline(task_id) or Timeline(id=task_id)
    latest = timeline.last(slot + 1) or 0
    if latest >= timeline.recorded_until > 0 and latest >= timeline.rows_until:  # No plan has reached it.
        return latest, False, None
    awaited = awaited if awaited and task_id_of(awaited.run_id) == task_id else None
    if (likely := latest or _likely_slot(timeline, slot)) and (row := _row_of(draft, task_id, likely, awaited)):
        return likely, row.status in DONE, row
    # It is in a stretch, or was pruned. Or the timeline lacks it: a backfill can go back before the first tick.
    rows = (row for row in draft.latest_rows(task_id, slot) if row.cause is not Cause.PERIOD_DONE)
    at, row = max(((_last_slot(row, slot), row) for row in rows), key=itemgetter(0), default=(0, None))
    if at < latest and latest >= timeline.recorded_until:
        return latest, False, None
    if at < latest and any(latest <= task.pruned_through for task in draft.look(ById(Task, task_id))):
        return latest, True, None
    return at, row is None or row.status in DONE, row


def _row_of(draft: Draft, task_id: str, slot: int, awaited: Reason | None) -> Row | None:
    """As far as it can be found with no search."""
    ids = [*([awaited.run_id] if awaited else []), slot_id(task_id, slot)]
    rows = chain((draft.row(task_id, id) for id in ids), draft.open[task_id].values())
    covering = (row for row in rows if row and row.covers(slot) and not row.is_extra)
    return next((row for row in covering if row.cause is not Cause.PERIOD_DONE), None)


def _last_slot(row: Row, slot: int) -> int:
    return (row.timing and row.timing.last(row.slot, min(row.through, slot) + 1)) or row.slot
