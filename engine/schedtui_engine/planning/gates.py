"""What a slot waits for in other tasks: `needs` and `uses`."""

from collections import defaultdict
from collections.abc import Iterable

from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.ledger import DONE, Row, slot_id
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing.slots import Timing


def read_cursors(draft: Draft, rows: Iterable[Row]) -> None:
    """Asks at once for the cursors that the rows' `needs` depend on. Asked one by one, each would take a round trip."""
    tasks = [task for row in rows if (task := draft.deployment.tasks.get(row.task_id)) and task.needs]
    ids = {each.id for task in tasks for each in (task, *draft.deployment.needed_by(task))}
    draft.stored(Cursor, ids - draft.cursors.keys())


def unmet_needs(draft: Draft, task: Task, slot: int) -> list[Reason]:
    """One reason for each needed task whose latest slot at or before `slot` has not succeeded."""
    reasons = (_unmet(draft, other, slot) for other in draft.deployment.needed_by(task))
    return [reason for reason in reasons if reason]


def _unmet(draft: Draft, other: Task, slot: int) -> Reason | None:
    cursor = draft.cursor(other.id)
    timing = cursor.timing if cursor and not cursor.gone_at else None
    latest = timing.last(cursor.since, slot + 1) if cursor and timing else None
    if cursor and latest is not None and latest >= max(cursor.start, cursor.skip_until):  # No plan has reached it.
        backfilled = draft.row(other.id, slot_id(other.id, latest))
        return None if backfilled and backfilled.status in DONE else Reason(Cause.NEEDS, task=other.name, at=latest)
    row = draft.row(other.id, slot_id(other.id, latest)) if latest is not None else None
    if row is None:  # It is in a stretch, or belongs to an earlier timing.
        rows = (each for each in draft.latest_rows(other.id, slot) if each.cause is not Cause.PERIOD_DONE)
        row = max(rows, key=lambda each: _last_slot(each, each.timing, slot), default=None)
    if row is None or row.status in DONE:  # With no row, the task had had no slot by then.
        return None
    return Reason(Cause.NEEDS, task=other.name, run_id=row.id, at=_last_slot(row, row.timing, slot))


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
