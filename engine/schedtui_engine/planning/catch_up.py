"""One pass over the backlog: which owed slots are replayed now, and why the others are not."""

import heapq
from collections.abc import Iterator

from schedtui_engine.alerts.incidents import after_delay
from schedtui_engine.alerts.wording import long_wait_headline
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Status, Trigger
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.retries import Replay
from schedtui_engine.model.task import Task
from schedtui_engine.planning import sources, stretches, waiting
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.facts import DraftFacts
from schedtui_engine.planning.parking import LONGEST_WAIT
from schedtui_engine.planning.waiting import Then, Verdict
from schedtui_engine.timing.slots import END_OF_TIME


def pass_over_waiting_rows(draft: Draft) -> None:
    """Applies `within` and `latest_only` outside the backlog, in time for the pass to take what waited behind them."""
    facts = DraftFacts(draft)
    for row, task in _owed(draft):
        if task.replay and not waiting.is_for_the_pass(row, task, facts):
            verdict = waiting.decide(row, task, facts, waiting.FOR_PASSING_OVER)
            if verdict and verdict.then is Then.PASS_OVER:
                draft.note_verdict(draft.put(waiting.applied(row, verdict, draft.now)), verdict)


def offer_replays(draft: Draft) -> None:
    """Offers the next replays. A plan that makes no pass only checks whether the rows that it has woken still wait."""
    if draft.passes:
        draft.read_parked(_in_order_with_a_backlog(draft))
    facts = DraftFacts(draft)
    owing: dict[str, tuple[Task, list[Row]]] = {}
    for row, task in _owed(draft):
        if waiting.is_for_the_pass(row, task, facts):
            owing.setdefault(task.id, (task, []))[1].append(row)
    for task, backlog in owing.values():
        ready, locked_out = _ready(draft, facts, task, backlog)
        if draft.passes and locked_out:
            _defer_the_first(draft, task, *locked_out)
        elif draft.passes:
            _offer(draft, task, ready, facts.by_hand)


def _owed(draft: Draft) -> list[tuple[Row, Task]]:
    """The owed rows that this plan looks at, oldest first."""
    rows = [row for row in draft.open_rows() if row.owed and not row.owner and row.id not in draft.offers]
    rows = rows if draft.passes else [row for row in rows if row.parked or row.cause is Cause.NEEDS]
    sources.read_dropped_tasks(draft, rows)
    return [(row, task) for row in sorted(rows, key=lambda row: row.slot) if (task := draft.task(row.task_id))]


def _in_order_with_a_backlog(draft: Draft) -> set[str]:
    """The ids of those tasks. A later slot may be parked behind one that has since joined the backlog."""
    owed = ((row, draft.task(row.task_id)) for row in draft.open_rows() if row.owed and not (row.owner or row.parked))
    return {
        task.id
        for row, task in owed
        if task and task.replay and task.replay.in_order and waiting.is_in_backlog(row, task)
    }


def _ready(
    draft: Draft, facts: DraftFacts, task: Task, backlog: list[Row]
) -> tuple[list[Row], tuple[Row, Verdict] | None]:
    """The rows that may be replayed, and the first that only the task's lock keeps back."""
    ready, locked_out = [], None
    for whole in backlog:
        row, verdict = whole, waiting.decide(whole, task, facts, waiting.IN_BACKLOG)
        if verdict and verdict.then is Then.PASS_OVER:
            old, kept = stretches.part_of(row, 0, verdict.before), stretches.part_of(row, verdict.before, END_OF_TIME)
            assert old
            draft.note_verdict(draft.put(waiting.applied(old, verdict, draft.now)), verdict)
            if not kept:
                continue
            row = draft.put(stretches.as_new(kept, draft.changes.stamp))
            verdict = waiting.decide(row, task, facts, waiting.IN_BACKLOG)
        if not verdict:
            ready.append(row)
        elif verdict.reason.cause is Cause.LOCK:
            locked_out = locked_out or (row, verdict)
            draft.note_verdict(row, Verdict(Then.STAY, verdict.reason, parks=False))
        else:
            draft.note_verdict(draft.save(waiting.applied(row, verdict, draft.now)), verdict)
            continue
        facts.taken.add(row.id)
    return ready, locked_out


def _defer_the_first(draft: Draft, task: Task, row: Row, verdict: Verdict) -> None:
    """Defers only the first slot, so that the ledger and the listeners learn of the lock once."""
    if row.cause is Cause.LOCK:
        return
    for first in _take(draft, task, [row], 1)[0]:
        draft.catch_up.deferred.append(draft.put(transitions.deferred(first, verdict.reason, draft.now)))


def _offer(draft: Draft, task: Task, ready: list[Row], by_hand: bool) -> None:
    policy = task.replay or Replay()
    # An `in_order` task's new slots join its backlog, and a sub-minute one would bring more than a pass takes.
    arrivals = task.timing.most_per_minute if policy.in_order and task.timing.is_frequent else 0
    cap = policy.max_occurrences or draft.settings.max_occurrences + arrivals
    # Slots whose `wait_until` said no are asked again in turn, and have a cap of their own. Otherwise they could keep
    # the other slots from ever being replayed.
    unready = [] if policy.in_order else [row for row in ready if _is_unready(row)]
    taken, remaining = _take(draft, task, [row for row in ready if policy.in_order or not _is_unready(row)], cap)
    taken += [_as_replay(row) for row in sorted(unready, key=lambda row: row.tried_at)[: None if by_hand else cap]]
    for row in _noting_long_waits(draft, taken):
        draft.offer(row)
        draft.from_backlog.add(row.id)
    draft.catch_up.remaining += remaining


def _is_unready(row: Row) -> bool:
    return row.cause is Cause.NOT_READY and row.status is Status.DEFERRED


def _noting_long_waits(draft: Draft, rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        waited = draft.now - row.waits_from
        if _is_unready(row) and not row.overdue and waited >= LONGEST_WAIT and row.tried_at:
            headline = long_wait_headline(row, waited)
            draft.note(*after_delay(draft.incidents.get(row.task_id), row, draft.now, headline))
            row = transitions.overdue(row)
        yield row


def _take(draft: Draft, task: Task, ready: list[Row], cap: int) -> tuple[list[Row], int]:
    """The oldest slots, cut from their stretches, and how many are left. The caller must write them."""
    taken: list[Row] = []
    reached: dict[int, int] = {}  # By the row's place in `ready`, its last slot that is taken.
    unwritten = [draft.leaves_unwritten(task, row) for row in ready]
    for slot, index, run in heapq.merge(*(_numbered(row, task, index) for index, row in enumerate(ready))):
        if len(taken) == cap:
            break
        reached[index] = slot
        if ready[index].timing is None or unwritten[index] or not draft.row(task.id, run.id):
            taken.append(_as_replay(run))

    remaining = sum(row.count for index, row in enumerate(ready) if index not in reached)
    for index, slot in reached.items():
        if ready[index].timing is None:
            continue
        if rest := stretches.part_of(ready[index], slot + 1, END_OF_TIME):
            remaining += draft.put(rest).count
        else:
            draft.delete(ready[index])
    return taken, remaining


def _as_replay(row: Row) -> Row:
    return row if row.trigger is Trigger.BACKFILL or row.is_extra else transitions.replayed(row)


def _numbered(row: Row, task: Task, index: int) -> Iterator[tuple[int, int, Row]]:
    return ((run.slot, index, run) for run in (stretches.one_by_one(row, task) if row.timing else [row]))
