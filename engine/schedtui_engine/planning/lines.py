"""Which claimed slots wait for which."""

from collections import defaultdict

from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Status, extra_id
from schedtui_engine.planning.catch_up import left_waiting
from schedtui_engine.planning.draft import Draft


def claim_left_waiting(draft: Draft) -> list[Row]:
    left = [row for row in draft.open_rows() if left_waiting(row) and draft.task(row.task_id)]
    return [draft.put(row, owner=draft.intent.owner) for row in left]


def claim_boot_lines(draft: Draft) -> list[Row]:
    if draft.server.boot == draft.snapshot.boot:
        return []
    draft.server = draft.changes.put(draft.server, boot=draft.snapshot.boot)
    now, stamp, owner = int(draft.now), draft.changes.stamp, draft.intent.owner
    tasks = [task for task in draft.deployment.tasks.values() if task.at_boot]
    return [draft.put(transitions.waiting(task, now, id=extra_id(task.id, now, stamp), owner=owner)) for task in tasks]


def claim_requests(draft: Draft) -> list[list[Row]]:
    """Each request of an operator is a line of its own."""
    requests = defaultdict(list)
    for row in draft.open_rows():
        wanted = row.request and draft.intent.request in ("", row.request)
        if wanted and row.status is Status.WAITING and not row.owner and draft.task(row.task_id):
            requests[row.request].append(draft.put(row, owner=draft.intent.owner))
    return [draft.in_running_order(rows) for rows in requests.values()]


def form_lines(draft: Draft, current: list[Row], replays: list[Row]) -> list[list[Row]]:
    """The foreground line, one for each background or sub-minute task, and the replays.

    A task's current slot follows its replays, so that replays never delay a task that missed nothing.
    """
    replayed = {row.task_id for row in replays}
    foreground, after_replays = [], []
    apart = defaultdict(list)
    for row in draft.in_running_order(current):
        task = draft.deployment.tasks[row.task_id]
        if task.id in replayed:
            after_replays.append(row)
        elif task.background or task.timing.repeat_seconds:
            apart[task.id].append(row)
        else:
            foreground.append(row)
    return [line for line in (foreground, *apart.values(), replays + after_replays) if line]
