"""From the rows that are ready to the lines in which a runner starts them."""

from collections import defaultdict
from collections.abc import Container

from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import FAILURES, Row, Source, Status, extra_id
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.planning.draft import Draft, Held, Route
from schedtui_engine.planning.gates import ResourcePlaces, read_needed, unmet_needs


def is_left_waiting(row: Row) -> bool:
    """A scheduled slot that no runner has in hand. It runs as scheduled, whatever its age."""
    return row.status is Status.WAITING and row.trigger is Source.SCHEDULED and not row.owner


def is_gated(row: Row) -> bool:
    return row.owed and not row.owner and row.cause in (Cause.NEEDS, Cause.RESOURCE) and row.status not in FAILURES


def awaits_retry(row: Row, task: Task) -> bool:
    return task.retry is not None and row.owed and row.status in FAILURES


def offer_left_waiting(draft: Draft) -> None:
    for row, _ in _free_rows(draft):
        if is_left_waiting(row) and not is_gated(row):
            draft.offer(row, Route.CURRENT)


def offer_boot_lines(draft: Draft) -> None:
    name, boot = draft.deployment.name, draft.snapshot.boot
    if (known := draft.server.boots.get(name)) and boot.startswith(known):
        return
    draft.set_server(boots=draft.server.boots | {name: boot})
    now = int(draft.now)
    for task in (task for task in draft.deployment.tasks.values() if task.at_boot and draft.task(task.id)):
        draft.offer(transitions.waiting(task, now, id=extra_id(task.id, now, draft.changes.stamp)), Route.CURRENT)
        draft.indivisible.add(task.id)


def offer_requests(draft: Draft) -> None:
    for row, _ in _free_rows(draft):
        if row.request and draft.intent.request in ("", row.request) and row.status is Status.WAITING:
            draft.offer(row, Route.REQUEST)


def offer_retries(draft: Draft) -> None:
    for row, task in _free_rows(draft):
        if awaits_retry(row, task) and (row.retry_at or 0) <= draft.now and not draft.hold_on(task):
            draft.offer(row, Route.ALONE)


def offer_gated_replays(draft: Draft) -> None:
    offer_gated(draft, only_replays=True)


def offer_gated(draft: Draft, only_replays: bool = False) -> None:
    gated = [(row, task) for row, task in _free_rows(draft) if is_gated(row)]
    read_needed(draft, (row for row, _ in gated))
    for row, task in gated:
        if only_replays and (row.request or not row.is_replay):
            continue
        if _passes_over(draft, row, task):
            continue
        if row.trigger is not Source.MANUAL and (hold := draft.control.hold_on(task, draft.now)):
            draft.held.append(Held(row, hold))
        else:
            draft.offer(row, Route.REQUEST if row.request else Route.REPLAY if row.is_replay else Route.ALONE)


def claim_offers(draft: Draft) -> None:
    """Claims the oldest first. A row that must wait is written all the same, since its timeline has passed it."""
    if not draft.offers:
        return
    read_needed(draft, (row for row, _ in draft.offers.values()))
    order, resources, room = draft.deployment.order, ResourcePlaces(draft), list(draft.intent.room or ())
    claimed: dict[str, tuple[Row, Route]] = {}
    for row, route in sorted(draft.offers.values(), key=lambda offer: (offer[0].slot, order.get(offer[0].task_id, 0))):
        task = draft.deployment.tasks[row.task_id]
        if not row.stamp and draft.leaves_unwritten(task, row):
            claimed[row.id] = row, route
            continue
        full = resources.full(task)
        still_queued = full and row.cause is Cause.RESOURCE  # What it needs is looked at again when its turn comes.
        unmet = unmet_needs(draft, task, row) if task.needs and _is_a_due_slot(row) and not still_queued else []
        # Replays run one after another, so one may follow what it needs in the same line.
        ahead = [need for need in unmet if need.run_id in claimed and claimed[need.run_id][1] is route is Route.REPLAY]
        takes_room = bool(room) and route is Route.CURRENT and _starts_at_once(task)
        pool = task.kind in (Kind.EXEC, Kind.COMMAND)  # Its place in `Room`.
        if len(ahead) < len(unmet):
            need = next(each for each in unmet if each not in ahead)
            if not _passes_over(draft, deferred := transitions.turned_away(row, task, need), task):
                _wait(draft, row, deferred, need)
        elif route is Route.REPLAY and (earlier := _left_behind(draft, task, row, claimed)):
            order_reason = Reason(Cause.ORDER, run_id=earlier.id, at=earlier.slot)
            _wait(draft, row, transitions.turned_away(row, task, order_reason), order_reason)
        elif full:
            _wait(draft, row, transitions.unclaimed(row, full), full)
        elif takes_room and room[pool] <= 0:
            _put_if_changed(draft, row, transitions.unclaimed(row, Reason(Cause.CAPACITY)))
            draft.unclaimed += 1
        else:
            if takes_room:
                room[pool] -= 1
            after = tuple(need.run_id for need in ahead)
            row = draft.put(transitions.claimed(row, task, draft.intent.owner, draft.now, after))
            claimed[row.id] = row, route
            if task.uses:
                resources.take(row)
    draft.offers = {}
    _form_lines(draft, list(claimed.values()))


def _free_rows(draft: Draft) -> list[tuple[Row, Task]]:
    return [(row, task) for row in draft.open_rows() if not row.owner and (task := draft.task(row.task_id))]


def _left_behind(draft: Draft, task: Task, row: Row, claimed: Container[str]) -> Row | None:
    """An earlier slot of an `in_order` task that has to wait for another task, so that `row` could not start."""
    if not (task.replay and task.replay.in_order) or row.trigger is Source.BACKFILL:
        return None
    waiting = (each for each in draft.open[task.id].values() if is_gated(each) and each.id not in claimed)
    return next((each for each in waiting if each.slot < row.slot and not each.is_extra), None)


def _is_a_due_slot(row: Row) -> bool:
    """An operator's `run-now` or `retry` overrules `needs`, as it does a pause."""
    return row.trigger is not Source.MANUAL and not row.is_extra


def _passes_over(draft: Draft, row: Row, task: Task) -> bool:
    """Passes over a slot that still waits for another task when its own next slot has come, unless it is replayable."""
    if not (row.reason and row.cause is Cause.NEEDS and row.trigger is Source.SCHEDULED) or task.replay:
        return False
    timeline = draft.timeline(task.merged_into or task.id)
    if timeline is None or (timeline.last(timeline.recorded_until) or 0) <= row.slot:
        return False
    draft.put(transitions.passed_over(row, Reason(Cause.SUPERSEDED, task=row.reason.task)))
    return True


def _starts_at_once(task: Task) -> bool:
    return task.background or task.timing.is_frequent


def _wait(draft: Draft, row: Row, waiting: Row, reason: Reason) -> None:
    waiting = _put_if_changed(draft, row, waiting)
    draft.held.append(Held(waiting, reason))
    draft.blocked = True


def _put_if_changed(draft: Draft, row: Row, changed: Row) -> Row:
    return changed if draft.open[row.task_id].get(row.id) == changed else draft.put(changed)


def _form_lines(draft: Draft, claimed: list[tuple[Row, Route]]) -> None:
    """The foreground line, one for each task that runs apart, the replays, and one for each request.

    A task's current slot follows its replays, so that replays never delay a task that missed nothing.
    """
    replays = draft.catch_up.replays = [row for row, route in claimed if route is Route.REPLAY]
    replayed = {row.task_id for row in replays}
    foreground, after_replays = [], []
    apart, requests = defaultdict(list), defaultdict(list)
    for row, route in claimed:
        if route is Route.REPLAY:
            continue
        if route is Route.REQUEST:
            requests[row.request].append(row)
        elif route is Route.CURRENT and row.task_id in replayed:
            after_replays.append(row)
        elif route is Route.ALONE or _starts_at_once(draft.deployment.tasks[row.task_id]):
            apart[row.task_id].append(row)
        else:
            foreground.append(row)
    draft.lines = [line for line in (foreground, *apart.values(), replays + after_replays, *requests.values()) if line]
