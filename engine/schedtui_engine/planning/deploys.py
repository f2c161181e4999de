"""How a deploy changes a task, for `diff` beforehand and for the audit trail afterwards."""

from collections import defaultdict
from enum import StrEnum

from schedtui_engine.model.control import DEPLOY, Audit
from schedtui_engine.model.task import Task
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.text.counting import first_of

_NAMES_KEPT, _NAMES_SHOWN = 200, 10  # For each kind of change.
# These say where a task is written, or are what the store keeps about it. A change to them does nothing.
_INCIDENTAL = {"id", "key", "place", "order", "schedules", "named", "renamed_from", "first_name", "dynamic_source"}
_KEPT = {"stamp", "revision", "since", "pruned_through", "retired_at", "merged_into"}
_COMPARED = [name for name in Task.__struct_fields__ if name not in {*_INCIDENTAL, *_KEPT, "name", "timing", "merged"}]


class ChangeKind(StrEnum):
    REMOVED = "removed"
    RENAMED = "renamed"
    RETIMED = "retimed"
    CHANGED = "changed"
    ADDED = "added"


def changed_fields(task: Task, before: Task) -> list[str]:
    """Apart from its name and its timing."""
    return [name for name in _COMPARED if getattr(before, name) != getattr(task, name)]


def kind_of_change(task: Task, before: Task | None, now: float) -> ChangeKind | None:
    if task.merged_into:  # The change is reported for the task that took over its ledger.
        return None
    if before is None or before.retired_at is not None or not before.since:
        return ChangeKind.ADDED if task.retired_at is None else None
    if task.retired_at is not None:
        return ChangeKind.REMOVED
    if before.name != task.name or before.merged != task.merged:
        return ChangeKind.RENAMED
    if not before.timing.same_as(task.timing, now):
        return ChangeKind.RETIMED
    return ChangeKind.CHANGED if changed_fields(task, before) else None


def record_deploy(draft: Draft, stored: dict[str, Task]) -> None:
    """Puts what this plan publishes into the audit trail, if it comes from a release that is new on this host.

    That leaves out the answers of dynamic sources, and an old server that undoes a rolling deploy at each tick.
    """
    name, digest = draft.deployment.name, draft.deployment.release.schedule_digest
    if draft.intent.purpose is not Purpose.TICK or draft.snapshot.server.served(name).digest == digest:
        return
    if draft.snapshot.last_tick is None:  # The state is new, or has come back empty, so nothing has changed.
        return
    is_first = all(digest not in each.releases for each in draft.snapshot.schedules if each.name == name)
    names: dict[ChangeKind, dict[str, str]] = defaultdict(dict)  # Each with the words for it.
    for task in sorted(draft.published.values(), key=lambda task: task.order):
        only_joins = task.own_host and not (task.per_host or is_first)  # A further host gets its copy of the task.
        if not (task.dynamic_source or only_joins) and (kind := kind_of_change(task, stored.get(task.id), draft.now)):
            was = stored[task.id].name if kind is ChangeKind.RENAMED else task.name
            names[kind][task.name] = task.name if was == task.name else f"{was} to {task.name}"
    if names or (is_first and any(not task.dynamic_source for task in draft.published.values())):
        found = {kind.value: names[kind] for kind in ChangeKind if kind in names}
        detail = "; ".join(f"{kind} {first_of([*each.values()], _NAMES_SHOWN)}" for kind, each in found.items())
        line = Audit.of_runner(draft.now, draft.settings.host, DEPLOY, name, detail or "no task changed")
        draft.changes.put(line, tasks={kind: tuple(each)[:_NAMES_KEPT] for kind, each in found.items()})
