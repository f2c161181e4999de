"""Which task continues which ledger. An alias is committed by itself, so the rest of a plan sees only final ids."""

import math
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.model.record import digest
from schedtui_engine.model.task import Ledger, Task
from schedtui_engine.planning.draft import Draft


def separate_ledgers(draft: Draft) -> None:
    """Handles two tasks that point at one ledger, as when an old name is used again. Its last writer keeps it."""
    deployment = draft.deployment
    stored = draft.stored(Task, [task.id for task in deployment.displaced])
    for task in deployment.displaced:
        holder = deployment.defined.get(task.id)
        if holder and task.id in stored and stored[task.id].key == task.key:
            task = holder
        _give_a_new_ledger(draft, task)


def _give_a_new_ledger(draft: Draft, task: Task) -> None:
    id = digest(f"{task.key}\n{draft.changes.stamp}")
    # Unnamed tasks with one command share their lock and their pause, as they would have from the start.
    ledger = Ledger(id, f"{task.name} {id}" if task.named else replace(task, first_name="").lineage)
    draft.changes.put(draft.deployment.alias_of(task), ledgers=(ledger,))
    draft.more = True


def inherit_ledgers(draft: Draft, tasks: list[Task], stored: dict[str, Task]) -> None:
    """Links each task to those that it is `renamed_from`, or to an unnamed one with its command that is leaving."""
    former_ids, name = draft.deployment.release.former_ids, draft.deployment.name
    for task in (task for task in tasks if task.id in stored and task.id == task.definition_id):
        known = stored[task.id]  # Another schedule may once have had this name, and have taken the ledger along.
        if known.key != task.key and name not in known.schedules and draft.other_schedules(known):
            _give_a_new_ledger(draft, task)
    left_out = [task for task in stored.values() if task.id not in draft.deployment.defined and task.since]
    left_out = [task for task in left_out if not task.merged_into]  # Their heir has their ledgers.
    by_name: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for task in sorted(left_out, key=lambda task: (-_last_seen(task), task.order)):
        by_name[task.name, task.own_host].append(task)
    for task in tasks if by_name else ():
        if task.merged_into:
            continue
        own = stored.get(task.id)
        names = list(reversed(task.renamed_from))  # If two left together, the ledger of the later name is continued.
        if names:
            names += [stored[id].name for id in draft.deployment.earlier_ledgers(task) if id in stored]
        earlier = [each for name in names for each in by_name.pop((name, task.own_host), ())]
        if not own and (former := former_ids.get(task.id)) in stored and former not in draft.deployment.defined:
            earlier.append(stored[former])  # Its key held a secret that is now masked.
        if not earlier:
            same_command = by_name.get((task.summary, task.own_host), [])
            earlier = [each for each in same_command if _is_unnamed_twin(draft, each, own)][:1]
            same_command[:] = [each for each in same_command if each not in earlier]
        if earlier:
            _inherit(draft, task, own, earlier)


def likely_renames(added: list[Task], removed: list[Task]) -> Iterator[tuple[Task, Task]]:
    """Each removed task with the added one that runs its command."""
    by_command = {(task.summary, task.own_host): task for task in removed if not task.dynamic_source}
    for task in added if by_command else ():
        if not task.dynamic_source and (old := by_command.pop((task.summary, task.own_host), None)):
            yield old, task


def warn_of_likely_renames(draft: Draft, added: list[Task], removed: list[Task]) -> None:
    for old, task in likely_renames(added, removed):
        draft.alert(wording.of_likely_rename(old, task, draft.now))


def _last_seen(task: Task | None) -> float:
    return task.retired_at or math.inf if task and task.since else 0


def _is_unnamed_twin(draft: Draft, task: Task, own: Task | None) -> bool:
    """Whether it is an unnamed task that leaves this schedule. A task of another schedule does not count."""
    is_ours = draft.deployment.name in task.schedules and not draft.other_schedules(task)
    return is_ours and not task.named and _last_seen(task) > _last_seen(own)


def _inherit(draft: Draft, task: Task, own: Task | None, earlier: list[Task]) -> None:
    """New slots go in the ledger that was in use last: the task's own, if `renamed_from` came a deploy late."""
    holders = [(_last_seen(own), task)] if own else []
    holders += [(_last_seen(each), each) for each in earlier]
    ledgers = [ledger for _, each in sorted(holders, key=lambda holder: -holder[0]) for ledger in each.ledgers]
    unique = tuple({ledger.id: ledger for ledger in ledgers}.values())
    draft.changes.put(draft.deployment.alias_of(task), ledgers=unique)
    for alias in draft.deployment.former_aliases(unique) if len(unique) > 1 else ():
        draft.changes.put(alias, ledgers=unique)  # After a rollback, new slots still go in the same ledger.
    pauses = draft.control.task_pauses
    if pause := next((pauses[ledger.name] for ledger in unique if ledger.name in pauses), None):
        others = {name: each for name, each in pauses.items() if all(name != ledger.name for ledger in unique)}
        draft.set_control(task_pauses=others | {unique[0].name: pause})
    draft.more = True
