"""A draft's answers to what the rules in `waiting.py` ask."""

from collections import defaultdict
from collections.abc import Container, Sequence

from schedtui_engine.model.ledger import Row, Status, Unsettled
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning import needs, waiting
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.planning.waiting import Need, Place
from schedtui_engine.timing.slots import END_OF_TIME


class DraftFacts:
    """It caches its answers, so each step of a plan needs a new one."""

    def __init__(self, draft: Draft) -> None:
        self.now, self.auto_catch_up = draft.now, draft.settings.auto_catch_up
        self.by_hand = draft.intent.purpose is Purpose.CATCH_UP
        self.taken: set[str] = set()  # The rows that this step has let through.
        self.ahead: Container[str] = ()  # The line that the row would join.
        self.shares: str = ""  # The row whose places it would take over.
        self.queued: dict[str, Row] = {}  # By task, the latest replay of this pass that waits for a place.
        self._draft = draft
        self._unsettled: dict[str, list[Row]] = {}
        self._replaying_from: dict[str, int] = {}
        self._holders: dict[str, dict[str, Row]] | None = None

    def pause_reason(self, task: Task) -> Reason | None:
        return self._draft.control.pause_reason(task, self.now)

    def overload(self, task: Task) -> Reason | None:
        return self._draft.overload(task)

    def unmet_needs(self, row: Row, task: Task) -> list[Need]:
        unmet = needs.unmet_needs(self._draft, row, task)
        return [need for need in unmet if not (need.row and need.row.id in self.ahead)]

    def earlier_slot(self, row: Row) -> Row | None:
        draft, id = self._draft, row.task_id
        if id not in self._unsettled:
            stored = (*draft.first_stored(Unsettled.PARKED, id), *draft.first_stored(Unsettled.GIVEN_UP, id))
            rows = (*draft.open[id].values(), *stored)
            self._unsettled[id] = sorted((each for each in rows if not each.is_extra), key=lambda each: each.slot)
        for earlier in self._unsettled[id]:
            if earlier.slot >= row.slot:
                break
            if earlier.id not in self.taken and (latest := draft.latest_version(earlier)) and latest.unsettled:
                return latest
        return None

    def lock_holder(self, row: Row, task: Task) -> Reason | None:
        if lock := self._draft.locks.get(task.lock_id):
            return lock.as_reason()
        # Runs that were asked for have lines of their own, so they also wait for one that is about to take the lock.
        waits_for_claims = row.is_by_hand or row.backfill or row.cause is Cause.LOCK
        holders = self.holders(waiting.lock_place(task)) if waits_for_claims else ()
        if holders and holders[0].id not in self.ahead:
            return Reason(Cause.LOCK, run_id=holders[0].id, note="backfill" if holders[0].backfill else "")
        return None

    def next_slot_has_come(self, row: Row, task: Task) -> bool:
        timeline = self._draft.timeline(task.merged_into or task.id)
        return timeline is not None and (timeline.last(timeline.recorded_until) or 0) > row.slot

    def is_replaying(self, row: Row, task: Task) -> bool:
        if task.id not in self._replaying_from:
            rows = (*self._draft.open[task.id].values(), *self._draft.queued_rows(task))
            replays = [each for each in rows if each.is_replay and not each.backfill]
            is_under_way = any(each.owner or (each.request and each.status is Status.WAITING) for each in replays)
            # One that only waits for a place keeps back no earlier slot, for which it may itself have to wait.
            queued = (each.slot for each in replays if each.cause is Cause.RESOURCE)
            self._replaying_from[task.id] = 0 if is_under_way else min(queued, default=END_OF_TIME)
        return row.slot >= self._replaying_from[task.id]

    def newest_owed(self, task: Task) -> int:
        rows = (row for row in self._draft.open[task.id].values() if row.owed and not row.owner)
        return max((row.through for row in rows if waiting.may_be_passed_over(row)), default=0)

    def holders(self, place: Place) -> Sequence[Row]:
        """One row for each place that is taken. A row holds its places from its claim to its end."""
        return [row for id, row in self._all_holders()[place.key].items() if id != self.shares]

    def last_queued(self, task: Task) -> Row | None:
        return self.queued.get(task.id)

    def parked_behind(self, row: Row) -> Row | None:
        id = row.reason.run_id if row.parked and row.reason and row.cause is Cause.ORDER else ""
        is_behind = id in self.taken and row.status is Status.WAITING and not self.by_hand
        return self._draft.row(row.task_id, id) if is_behind else None

    def take_places(self, row: Row) -> None:
        self._add(self._all_holders(), row)

    def _all_holders(self) -> dict[str, dict[str, Row]]:
        if self._holders is None:
            self._holders = defaultdict(dict)
            for row in sorted((row for row in self._draft.open_rows() if row.owner), key=lambda row: row.id):
                self._add(self._holders, row)
        return self._holders

    def _add(self, holders: dict[str, dict[str, Row]], row: Row) -> None:
        keys = [waiting.resource_key(name) for name in row.uses]
        if turn := waiting.turn_place(row):
            keys.append(turn.key)
        task = self._draft.deployment.tasks.get(row.task_id)
        if task and task.lock_minutes is not None and row.status is Status.WAITING and row.owner:
            keys.append(waiting.lock_place(task).key)  # Once it runs, the stored `Lock` shows that the place is taken.
        for key in keys:
            holders[key].setdefault(row.follows or row.id, row)
