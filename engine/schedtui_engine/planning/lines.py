"""Which claimed slots wait for which."""

from collections import defaultdict

from schedtui_engine.model.ledger import Entry, Status, extra_id
from schedtui_engine.planning import rows
from schedtui_engine.planning.catch_up import left_waiting
from schedtui_engine.planning.draft import Draft


def claim_left_waiting(draft: Draft) -> list[Entry]:
    left = [entry for entry in draft.open_rows() if left_waiting(entry) and draft.task(entry.task_id)]
    return [draft.put(entry, owner=draft.intent.owner) for entry in left]


def claim_boot_lines(draft: Draft) -> list[Entry]:
    if draft.server.boot == draft.snapshot.boot:
        return []
    draft.server = draft.changes.put(draft.server, boot=draft.snapshot.boot)
    now, stamp, owner = int(draft.now), draft.changes.stamp, draft.intent.owner
    tasks = [task for task in draft.deployment.tasks.values() if task.at_boot]
    return [draft.put(rows.waiting(task, now, id=extra_id(task.id, now, stamp), owner=owner)) for task in tasks]


def claim_requests(draft: Draft) -> list[list[Entry]]:
    """Each request of an operator is a line of its own."""
    requests = defaultdict(list)
    for entry in draft.open_rows():
        wanted = entry.request and draft.intent.request in ("", entry.request)
        if wanted and entry.status is Status.WAITING and not entry.owner and draft.task(entry.task_id):
            requests[entry.request].append(draft.put(entry, owner=draft.intent.owner))
    return [draft.in_running_order(entries) for entries in requests.values()]


def form_lines(draft: Draft, current: list[Entry], replays: list[Entry]) -> list[list[Entry]]:
    """The foreground line, one for each background or sub-minute task, and the replays.

    A task's current slot follows its replays, so that replays never delay a task that missed nothing.
    """
    replayed = {entry.task_id for entry in replays}
    foreground, after_replays = [], []
    apart = defaultdict(list)
    for entry in draft.in_running_order(current):
        task = draft.deployment.tasks[entry.task_id]
        if task.id in replayed:
            after_replays.append(entry)
        elif task.background or task.timing.repeat_seconds:
            apart[task.id].append(entry)
        else:
            foreground.append(entry)
    return [line for line in (foreground, *apart.values(), replays + after_replays) if line]
