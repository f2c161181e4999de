"""A row that waits is parked: it is stored under what it waits for, and plans do not read it until that changes.

- One that waits for another row marks that row, which comes up in the index `by_wake` when its standing changes.
- One that waits for a place is in that place's queue. Plans read the front of a queue that has room.
- One that waits for a time comes up in `by_wake` then.
- After a deploy, or when a pause begins or ends, one plan looks at them all.

A plan that parks or wakes rows rewrites the control record, so that no row is parked just as its cause goes away.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

from msgspec import json

from schedtui_engine.alerts import incidents, wording
from schedtui_engine.model.ledger import Parking, Row, slot_id
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import digest, sortable
from schedtui_engine.model.task import Task
from schedtui_engine.planning import waiting
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ByRange, Purpose
from schedtui_engine.planning.waiting import Verdict
from schedtui_engine.store.contract import AFTER_ALL
from schedtui_engine.timing.slots import DAY

Rank = tuple[int, int, int, str]

LONGEST_WAIT = DAY  # Seconds after which a slot that still waits for something is a problem.

_GOES_FIRST_AFTER = 3600  # Seconds for which a replay or a backfill gives way to the slots that are on time.


def wake_rows(draft: Draft) -> None:
    """Adds to the plan the parked rows whose wait may be over."""
    is_stale = _sees_the_schedule(draft) and draft.control.parked_under.get(draft.deployment.name) != _terms(draft)
    is_stale = is_stale and draft.snapshot.has_parked
    if is_stale or draft.intent.purpose in (Purpose.CATCH_UP, Purpose.PREVIEW):
        rows = draft.read_parked()
        draft.woken |= {row.id for row in _of_this_schedule(draft, rows)} if is_stale else set()
        draft.reviews = is_stale

    due = draft.include(row for row in draft.snapshot.to_wake if row.parked)
    draft.woken |= {row.id for row in due if row.parked and row.parked.until <= draft.now}
    wake_waiters(draft)


def _of_this_schedule(draft: Draft, rows: list[Row]) -> list[Row]:
    """This runner may lack some of its schedule's tasks: another host's own, or those of a newer answer."""
    deployment = draft.deployment
    others = draft.stored(Task, {row.task_id for row in rows} - deployment.defined.keys())
    return [row for row in rows if row.task_id not in others or deployment.name in others[row.task_id].schedules]


def wake_waiters(draft: Draft) -> None:
    """Wakes the rows that wait for a row whose standing has changed, even if this plan changed it."""
    written = (write.record for write in draft.changes if isinstance(write.record, Row) and write.record.awaited_as)
    marked = {each.id: draft.latest_version(each) for each in (*draft.snapshot.to_wake, *written)}
    if changed := [row for row in marked.values() if row and row.has_news]:
        waiters = draft.require(ByRange(Row, "by_wait", *_waiters_of(row)) for row in changed)
        draft.woken |= {row.id for row in draft.include(waiters)}
        for row in changed:
            draft.put(row, awaited_as="")
        draft.serialise(row.task_id for row in (*changed, *waiters))


def rank(draft: Draft, row: Row) -> Rank:
    """The order in which rows get places: by how long they have been due, with an hour's delay for what is late."""
    if row.is_by_hand:
        since = row.waiting_since or row.slot
    elif row.is_replay or row.backfill:
        waits_for_room = row.cause in (Cause.RESOURCE, Cause.LOCK) and row.waiting_since
        since = (row.waiting_since if waits_for_room else int(draft.now)) + _GOES_FIRST_AFTER
    else:
        since = row.slot
    return since, row.slot, draft.deployment.order.get(row.task_id, 0), row.id


def park_rows(draft: Draft) -> None:
    """Parks the rows that this plan has found to wait, and lets go of those that it has woken."""
    queues = {key: limit for key, limit in draft.control.queues.items() if key not in draft.queues_read}
    involved, waiters = set[str](), defaultdict[str, list[Row]](list)
    for row in [row for row in draft.open_rows() if not row.owner and (row.parked or row.id in draft.verdicts)]:
        verdict = draft.verdicts.get(row.id)
        if (parked := _next_parking(draft, row, verdict)) != row.parked:
            row = draft.put(row, parked=parked)
            involved |= {row.task_id} if parked else set()
        if not parked:
            draft.blocked |= verdict is not None and verdict.reason.cause in (Cause.NEEDS, Cause.RESOURCE)
        elif key := parked.queue:
            queues[key] = verdict.place.limit if verdict and verdict.place else draft.control.queues.get(key, 1)
        elif verdict and verdict.awaited:
            waiters[verdict.awaited.id].append(row)
    involved |= _mark_awaited_rows(draft, waiters.values())
    if involved or draft.reviews or queues != draft.control.queues:
        terms = {draft.deployment.name: _terms(draft)} if _sees_the_schedule(draft) else {}
        draft.serialise(involved, queues=queues, parked_under=draft.control.parked_under | terms)


def _next_parking(draft: Draft, row: Row, verdict: Verdict | None) -> Parking | None:
    if not verdict:
        return None if row.id in draft.woken else row.parked
    task = draft.deployment.tasks[row.task_id]
    parked = _parking(draft, row, task, verdict)
    # Only a plan that sees the whole schedule may park a row anew. Any other keeps its parking only if that is
    # unchanged.
    may_park = _sees_the_schedule(draft) and (draft.passes or not waiting.is_in_backlog(row, task))
    return parked if may_park or parked == row.parked else None


def _sees_the_schedule(draft: Draft) -> bool:
    return draft.deployment.publishes and not draft.intent.only


def _terms(draft: Draft) -> str:
    """A digest of the tasks, pauses and restores. When it changes, any wait may be over, so all rows are woken."""
    control, now = draft.control, draft.now
    pauses = {"": control.pause, " ": control.maintenance}, control.task_pauses, control.tag_pauses
    paused = [[name for name, pause in each.items() if pause and pause.lasts(now)] for each in pauses]
    schedule = draft.deployment.release.schedule_digest, control.tasks_revision, draft.settings.auto_catch_up
    return digest(json.encode((schedule, paused, control.restores)))


def _parking(draft: Draft, row: Row, task: Task, verdict: Verdict) -> Parking | None:
    replay = task.replay if task.replay and waiting.may_be_passed_over(row) else None
    if not verdict.parks or (replay and replay.latest_only):
        return None  # `latest_only` must see all the task's owed rows in each plan. It leaves few, so that is cheap.
    until = min(verdict.until, row.slot + max((draft.now - row.slot) // DAY + 1, 1) * DAY)
    is_paused = verdict.reason.cause in (Cause.PAUSE, Cause.MAINTENANCE)
    if replay and replay.within_seconds is not None and not is_paused:
        until = min(until, math.nextafter(row.slot + replay.within_seconds, math.inf))
    if row.cause is Cause.NEEDS and waiting.may_be_superseded(row, task):
        timeline = draft.timeline(task.merged_into or task.id)
        following = timeline and timeline.first(row.slot + 1)
        until = min(until, task.start_of(following) if following else math.inf)
    if other := verdict.awaited:
        return Parking(until, f"run:{other.id if other.is_extra else slot_id(other.task_id, verdict.reason.at)}")
    if place := verdict.place:
        since, slot, order, _ = rank(draft, row)
        since = 0 if verdict.reason.cause is Cause.TURN else since
        return Parking(until, f"{place.key}:{sortable(since)}{sortable(slot)}{order:06x}")
    return Parking(until)


def _waiters_of(row: Row) -> tuple[str, str]:
    """Rows wait for a slot and not for its row, since a stretch may be cut up meanwhile."""
    if row.is_extra:
        return f"run:{row.id}:", f"run:{row.id}:{AFTER_ALL}"
    return f"run:{slot_id(row.task_id, row.slot)}", f"run:{slot_id(row.task_id, row.through)}:{AFTER_ALL}"


def _mark_awaited_rows(draft: Draft, groups: Iterable[list[Row]]) -> set[str]:
    """Notes on each the standing in which its waiters saw it. Returns the ids of the tasks that this involves."""
    involved, told = set[str](), set[str]()
    for rows in groups:
        seen = draft.verdicts[rows[0].id].awaited
        if not (seen and (awaited := draft.latest_version(seen))) or awaited.awaited_as:
            continue
        draft.put(awaited, awaited_as=seen.standing)
        involved |= {row.task_id for row in (seen, *rows)}
        # If the failure has been announced, the slots that wait for it get no alert of their own.
        incident = draft.incidents.get(seen.task_id)
        is_known = seen.given_up or seen.task_id in told or (incident and incident.alerted_failure and incident.status)
        if rows[0].is_behind_a_failure and not is_known:
            told.add(seen.task_id)
            incident = draft.incidents.get(rows[0].task_id)
            draft.note(*incidents.after_delay(incident, rows[0], draft.now, *wording.stuck_in_words(rows)))
    return involved
