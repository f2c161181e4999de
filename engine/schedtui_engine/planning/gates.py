"""What a slot waits for in other tasks: `needs` and `uses`."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from schedtui_engine.model.ledger import DONE, Row, slot_id, task_id_of
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ById, Purpose
from schedtui_engine.timing.slots import Timing


class _Latest(NamedTuple):
    """A ledger's latest slot by some time."""

    slot: int
    done: bool
    run_id: str = ""


def read_needed(draft: Draft, rows: Iterable[Row]) -> None:
    """Asks at once for the records that the rows' `needs` depend on. One by one, each would take a round trip."""
    needy = [(row, task) for row in rows if (task := draft.deployment.tasks.get(row.task_id)) and task.needs]
    involved = (each for _, task in needy for each in (task, *draft.deployment.needed_by(task)))
    ids = {ledger.id for each in involved for ledger in each.ledgers} - draft.timelines.keys()
    awaited = {each.run_id for row, _ in needy if (each := _awaited(row))}
    draft.require(
        [
            *(ById(Timeline, id) for id in ids),
            *(ById(Row, id) for id in awaited if id not in draft.open[task_id_of(id)]),
        ]
    )


def unmet_needs(draft: Draft, task: Task, row: Row) -> list[Reason]:
    """One reason for each needed task whose latest slot at or before the row's has not succeeded."""
    reasons = (_unmet(draft, other, row.slot, _awaited(row)) for other in draft.deployment.needed_by(task))
    return [reason for reason in reasons if reason]


def _awaited(row: Row) -> Reason | None:
    return row.reason if row.reason and row.reason.cause is Cause.NEEDS and row.reason.run_id else None


def _unmet(draft: Draft, other: Task, slot: int, awaited: Reason | None) -> Reason | None:
    if draft.intent.purpose is not Purpose.TICK and not other.dormant and not draft.timeline(other.id):
        return Reason(Cause.NEEDS, task=other.name, at=slot)  # Only its first tick can tell whose history it continues.
    latest = max((_latest(draft, ledger.id, slot, awaited) for ledger in other.ledgers), key=lambda each: each.slot)
    return None if latest.done else Reason(Cause.NEEDS, task=other.name, run_id=latest.run_id, at=latest.slot)


def _latest(draft: Draft, task_id: str, slot: int, awaited: Reason | None) -> _Latest:
    """`awaited` is what an earlier plan found. Trying it spares each slot of a long backlog a search."""
    timeline = draft.timeline(task_id) or Timeline(id=task_id)
    latest = timeline.last(slot + 1) or 0
    if latest >= timeline.recorded_until > 0 and latest >= timeline.rows_until:  # No plan has reached it.
        return _Latest(latest, False)
    awaited = awaited if awaited and task_id_of(awaited.run_id) == task_id else None
    at = latest or (awaited.at if awaited else 0)
    if row := _row_of(draft, task_id, at, awaited) if at else None:
        return _Latest(at, row.status in DONE, row.id)
    # It is in a stretch, or was pruned. Or the timeline lacks it: a backfill can go back before the first tick.
    rows = (row for row in draft.latest_rows(task_id, slot) if row.cause is not Cause.PERIOD_DONE)
    at, row = max(((_last_slot(row, row.timing, slot), row) for row in rows), key=itemgetter(0), default=(0, None))
    if at < latest and latest >= timeline.recorded_until:
        return _Latest(latest, False)
    if at < latest and any(latest <= task.pruned_through for task in draft.look(ById(Task, task_id))):
        return _Latest(latest, True)
    return _Latest(at, row.status in DONE, row.id) if row else _Latest(0, True)  # No slot by then.


def _row_of(draft: Draft, task_id: str, slot: int, awaited: Reason | None) -> Row | None:
    """As far as it can be found with no search."""
    ids = [*([awaited.run_id] if awaited else []), slot_id(task_id, slot)]
    rows = chain((draft.row(task_id, id) for id in ids), draft.open[task_id].values())
    covering = (row for row in rows if row and row.covers(slot) and not row.is_extra)
    return next((row for row in covering if row.cause is not Cause.PERIOD_DONE), None)


def _last_slot(row: Row, timing: Timing | None, slot: int) -> int:
    return (timing and timing.last(row.slot, min(row.through, slot) + 1)) or row.slot


class ResourcePlaces:
    """A row holds its places from its claim to its end, so they are freed whenever its runner's hold on it is."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._holders: dict[str, list[Row]] = defaultdict(list)
        for row in draft.open_rows():
            for name in row.uses if row.owner else ():
                self._holders[name].append(row)

    def full(self, task: Task) -> Reason | None:
        for resource in task.uses:
            if len(holders := self._holders[resource.name]) >= resource.limit:
                first = min(holders, key=lambda row: row.id)
                return Reason(
                    Cause.RESOURCE, note=resource.name, count=resource.limit, task=first.task, run_id=first.id
                )
        return None

    def take(self, row: Row) -> None:
        for name in row.uses:
            self._holders[name].append(row)
        # Two plans that count the same holders both rewrite this record, so only one of them commits.
        self._draft.set_control()
        self._draft.indivisible.add(row.task_id)
