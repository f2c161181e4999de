"""From the rows that are ready to the lines in which a runner starts them."""

import heapq
from collections.abc import Iterable

from msgspec.structs import replace

from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Status, Trigger, extra_id, task_id_of
from schedtui_engine.model.notice import Skipped
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning import needs, sources, waiting
from schedtui_engine.planning.draft import Draft, NotStarted
from schedtui_engine.planning.facts import DraftFacts
from schedtui_engine.planning.parking import Rank, rank
from schedtui_engine.planning.snapshot import ByRange, Purpose
from schedtui_engine.planning.waiting import Place, Then, Verdict
from schedtui_engine.store.contract import AFTER_ALL

_FOREGROUND, _REPLAYS = "foreground", "replays"
_MOST_FOLLOWERS = 24  # Rows that take over the places of one row in turn.
_LARGEST_PAGE = 500  # Rows of one queue.


def offer_boot_lines(draft: Draft) -> None:
    name, boot = draft.deployment.name, draft.snapshot.boot
    if (known := draft.server.boots.get(name)) and boot.startswith(known):
        return
    draft.set_server(boots=draft.server.boots | {name: boot})
    now = int(draft.now)
    for task in (task for task in draft.deployment.tasks.values() if task.at_boot and draft.task(task.id)):
        draft.offer(transitions.waiting(task, now, id=extra_id(task.id, now, draft.changes.stamp)))
        draft.indivisible.add(task.id)


def claim_rows(draft: Draft) -> None:
    """Claims what may start, and writes why the rest waits. A new row is written either way."""
    _Claims(draft).claim_all()


class _Claims:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._facts, self._room = draft, DraftFacts(draft), list(draft.intent.room or ())
        self._heap: list[tuple[Rank, bool, Row | Place]] = []
        self._seen: set[str] = set()
        self._read_to: dict[str, str] = {}  # By queue, the position after the last row that was read.
        self._lines: dict[str, dict[str, Row]] = {}
        self._line_of: dict[str, str] = {}  # By the id of each row that was claimed.
        self._replays_that_follow = 0
        self._replayed = {row.task_id for row in draft.offers.values() if self._is_a_replay(row)}

    def claim_all(self) -> None:
        draft, heap = self._draft, self._heap
        self._add(draft.open_rows())
        self._read_queues([Place(*each) for each in draft.control.queues.items()])
        while heap:
            if isinstance(item := heapq.heappop(heap)[2], Place):
                self._read_queues([item])
            else:
                self._consider(item, draft.deployment.tasks[item.task_id])
        draft.offers = {}
        if replays := self._lines.pop(_REPLAYS, None):
            # A task's current slot follows its replays, so that replays never delay a task that missed nothing.
            order = draft.deployment.order
            rows = sorted(replays.values(), key=lambda e: (not self._is_a_replay(e), e.slot, order.get(e.task_id, 0)))
            draft.catch_up.replays = [row for row in rows if self._is_a_replay(row)]
            self._lines[_REPLAYS] = {row.id: row for row in rows}
        first = self._lines.pop(_FOREGROUND, {})
        draft.lines = [list(line.values()) for line in (first, *self._lines.values()) if line]

    def _add(self, rows: Iterable[Row]) -> int:
        """Returns how many of them this plan is to decide."""
        draft, chosen = self._draft, []
        rows = [row for row in rows if row.owed and not row.owner and row.id not in self._seen]
        sources.read_dropped_tasks(draft, rows)
        for row in rows:
            self._seen.add(row.id)
            if row.id in draft.offers or ((task := draft.task(row.task_id)) and self._takes_up(row, task)):
                chosen.append(row)
                heapq.heappush(self._heap, (rank(draft, row), False, row))
                self._replayed |= {row.task_id} if self._is_a_replay(row) else set()
        needs.read_needed(draft, chosen)
        return len(chosen)

    def _takes_up(self, row: Row, task: Task) -> bool:
        draft, intent = self._draft, self._draft.intent
        if row.id in draft.verdicts or waiting.is_in_backlog(row, task):
            return False
        if row.request and intent.purpose is not Purpose.CATCH_UP:
            return intent.request in ("", row.request)
        if intent.purpose is Purpose.UNBLOCK:
            return bool(row.waiting_since)
        if intent.purpose is not Purpose.CATCH_UP:
            return intent.purpose is not Purpose.REQUEST
        if row.is_replay and not row.request and row.status in (Status.WAITING, Status.DEFERRED):
            return True
        if row.reason and row.cause is Cause.NEEDS:
            draft.not_started.append(NotStarted(row, row.reason))
        elif row.is_replay and row.request:
            draft.not_started.append(NotStarted(row, Reason(Cause.REQUESTED)))
        elif row.status is Status.WAITING and not (row.waiting_since or row.for_later or row.request):
            draft.not_started.append(NotStarted(row, Reason(Cause.UNCLAIMED)))
        return False

    def _read_queues(self, places: list[Place]) -> None:
        """Adds the next page of each queue that has room.

        The place itself goes on the heap after the page's last row, and the following page is read when it comes up.
        """
        draft, pages = self._draft, {}
        for place in places:
            is_locked = place.key.removeprefix("lock:") in draft.locks
            if (room := place.limit - len(self._facts.holders(place))) > 0 and not is_locked:
                size = room * (1 + _MOST_FOLLOWERS if draft.intent.followers else 1) + 1
                size = _LARGEST_PAGE if place.key in self._read_to else min(size, _LARGEST_PAGE)
                start = self._read_to.get(place.key, f"{place.key}:")
                pages[place] = ByRange(Row, "by_wait", start, f"{place.key}:{AFTER_ALL}", limit=size)
        draft.require(pages.values())
        for place, lookup in pages.items():
            page, is_first = draft.look(lookup), place.key not in self._read_to
            added = self._add(draft.include(page))
            if len(page) < (lookup.limit or 0):
                draft.queues_read.add(place.key)
            # A page with nothing for this plan suggests that the rest is for other servers too, so only a tick reads
            # on.
            elif added or is_first or draft.intent.purpose is Purpose.TICK:
                self._read_to[place.key] = f"{page[-1].by_wait} "
                heapq.heappush(self._heap, (rank(draft, page[-1]), True, place))

    def _consider(self, row: Row, task: Task) -> None:
        draft, facts = self._draft, self._facts
        is_offered, line = row.id in draft.offers, self._line_for(row, task)
        if is_offered and not row.stamp:
            if draft.leaves_unwritten(task, row):
                draft.forget(row)
                return self._join(line, row)
            # The recorder asks the other rules when the row is about to start.
            if not (task.needs or task.uses or self._room):
                return self._claim(row, task, line)
        rules = waiting.AT_CLAIM if is_offered else waiting.RULES
        # Replays run one after another, so one may follow what it needs in the same line. A parked one waits on, so
        # that it makes no difference whether a tick has read it.
        may_follow = line == _REPLAYS and (facts.by_hand or not row.parked)
        facts.ahead, facts.shares = self._lines.get(line, ()) if may_follow else (), ""
        verdict = waiting.before_claim(row, task, facts, rules)
        if verdict and (head := self._head_to_follow(row, verdict)):
            facts.ahead, facts.shares = self._lines[self._line_of[head.id]], head.follows or head.id
            if not waiting.decide(row, task, facts, rules):
                row = replace(waiting.applied(row, verdict, draft.now), follows=facts.shares)
                return self._claim(row, task, self._line_of[head.id])
        if verdict:
            return self._wait(row, verdict)
        if self._room and line not in (_FOREGROUND, _REPLAYS) and (row.backfill or not row.waiting_since):
            pool = 0 if task.is_function else 1  # The index in `Room`.
            if self._room[pool] <= 0:
                draft.save(transitions.unclaimed(row, Reason(Cause.CAPACITY)))
                draft.unclaimed += 1
                if row.backfill:
                    facts.take_places(row)
                return None
            self._room[pool] -= 1
        return self._claim(row, task, line)

    def _head_to_follow(self, waiter: Row, verdict: Verdict) -> Row | None:
        """A row that this plan has claimed, and behind which the waiting row could start with no further plan."""
        if not self._draft.intent.followers or verdict.drops:
            return None
        if verdict.reason.cause is Cause.NEEDS and verdict.awaited:
            return self._line_with(verdict.awaited).get(verdict.awaited.id)
        self._facts.shares = ""
        holders = self._facts.holders(verdict.place) if verdict.place else ()
        if verdict.reason.cause is Cause.RESOURCE and self._is_a_replay(waiter):
            # Replays never run side by side, so any of them may hand its place on to another.
            ahead = [row for row in holders if self._line_of.get(row.id) == _REPLAYS]
            if ahead and self._replays_that_follow < _MOST_FOLLOWERS:
                self._replays_that_follow += 1
                return ahead[0]
        return min(filter(self._may_hand_on, holders), key=lambda row: len(self._line_with(row)), default=None)

    def _may_hand_on(self, holder: Row) -> bool:
        """Its line must hold only it and its followers, since rows that share a place may never run side by side."""
        line = self._line_with(holder)
        return 0 < len(line) <= _MOST_FOLLOWERS and all(holder.id in (row.id, row.follows) for row in line.values())

    def _line_with(self, row: Row) -> dict[str, Row]:
        """Empty unless this plan has claimed the row, outside the line of replays."""
        line = self._line_of.get(row.id, _REPLAYS)
        return {} if line == _REPLAYS else self._lines[line]

    def _claim(self, row: Row, task: Task, line: str) -> None:
        draft = self._draft
        unmet = needs.unmet_needs(draft, row, task) if waiting.obeys_needs(row, task) else ()
        after = tuple(need.row.id for need in unmet if need.row)
        if after:  # If only a part of a large plan were committed, it might follow a row that does not exist.
            draft.indivisible |= {row.task_id, *map(task_id_of, after)}
        row = draft.put(transitions.claimed(row, task, draft.intent.owner, draft.now, after))
        if task.uses or row.backfill or task.lock_minutes is not None:
            self._facts.take_places(row)
        if task.uses or row.backfill:  # If two plans count the same holders, only one of them may commit.
            draft.serialise([row.task_id])
        self._join(line, row)

    def _join(self, line: str, row: Row) -> None:
        self._lines.setdefault(line, {})[row.id] = row
        self._line_of[row.id] = line
        self._facts.taken.add(row.id)

    def _wait(self, row: Row, verdict: Verdict) -> None:
        draft, facts = self._draft, self._facts
        row = waiting.applied(row, verdict, draft.now)
        if verdict.place and not verdict.parks and (turn := waiting.turn_place(row)):
            # It keeps its turn. Its hour of waiting counts only while none of the backfill runs.
            facts.shares = ""
            row = replace(row, waiting_since=0) if any(each.owner for each in facts.holders(turn)) else row
            draft.blocked = True
            facts.take_places(row)
        row = draft.save(row)
        if verdict.then is Then.QUEUE and row.id in draft.from_backlog:
            facts.queued[row.task_id] = row
        if verdict.then is Then.SKIP:
            draft.notices.append(Skipped(row))
        draft.note_verdict(row, verdict)

    def _is_a_replay(self, row: Row) -> bool:
        return row.id in self._draft.from_backlog or (row.is_replay and not (row.request or row.backfill))

    def _line_for(self, row: Row, task: Task) -> str:
        """Names the row's line.

        A slot that has already waited gets its task's own line, and each slot of a backfill gets a line to itself.
        """
        if self._is_a_replay(row):
            return _REPLAYS
        if (row.backfill and not row.is_by_hand) or (row.for_later and task.background):
            return row.id
        if row.request:
            return row.request
        is_current = row.status is Status.WAITING and row.trigger is Trigger.SCHEDULED and not row.waiting_since
        if row.task_id in self._replayed and (is_current or (task.replay and task.replay.in_order)):
            return _REPLAYS
        return _FOREGROUND if is_current and not task.runs_apart else task.id
