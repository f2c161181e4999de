"""What `catch-up` would do, and how long that would take. It is the real plan, left uncommitted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import sortable
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task, host_scope
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.tasks import find_tasks
from schedtui_engine.planning import stretches
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.draft import NotStarted
from schedtui_engine.planning.plan import Plan
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.state.plans import commit_plan, make_plan
from schedtui_engine.store.contract import Get, Scan
from schedtui_engine.store.overlay import OverlayStore

_HELD_SLOTS_LISTED = 50


def dry_run(operator: Operator, view: Overview, *, only: str = "", force: bool = False) -> Plan:
    """`plan.catch_up.replays` are the rows in running order, each about to make attempt `len(attempts) + 1`."""
    plan = next_plan(operator, view, only=only, force=force)
    if not plan.more:
        return plan
    clock, intent = ManualClock(operator.clock.now()), Intent(Purpose.CATCH_UP, only=only, force=force)
    return commit_plan(OverlayStore(operator.store, clock), deployment_of(operator, view), intent, clock)


def next_plan(operator: Operator, view: Overview, *, only: str = "", force: bool = False) -> Plan:
    """The plan that can be committed now. After a restore or a corrected clock, it may be only the first part."""
    intent = Intent(Purpose.CATCH_UP, only=only, force=force)
    return make_plan(operator.store, deployment_of(operator, view), intent, operator.clock.now())


def next_tick(operator: Operator, view: Overview, tasks: Sequence[Task]) -> Plan:
    """What a tick would do now with the rows that these tasks owe. It reads only the tasks that bear on that."""
    known: dict[str, Task] = {}
    found, has_rivals = list(tasks), False
    while found:
        known |= {task.id: task for task in found}
        ids = {ledger.id for task in found for ledger in task.merged}
        if not has_rivals and (has_rivals := any(task.uses for task in found)):
            due = Scan(Timeline, "by_due", host_scope(""), f"{host_scope('')}:{sortable(view.now + 1)}")
            ids |= {row.task_id for row in view.open} | {timeline.id for timeline in operator.store.find(due)}
        # A replay may follow what it needs in the same pass, so the needed tasks are planned too.
        names = {name for task in found for name in task.needs} - {task.name for task in known.values()}
        needed = [task for each in find_tasks(operator, *names).values() for task in each] if names else []
        found = [e for e in (*operator.store.find(Get(Task, list(ids - known.keys()))), *needed) if e.id not in known]
    live = sorted((task for task in known.values() if task.retired_at is None), key=lambda e: (e.order, e.merged_into))
    deployment = as_published(view, live)
    clock = ManualClock(operator.clock.now())
    return commit_plan(OverlayStore(operator.store, clock), deployment, Intent(Purpose.PREVIEW, "preview"), clock)


def deployment_of(operator: Operator, view: Overview) -> Deployment:
    return (
        Deployment(operator.release, operator.settings)
        if operator.release
        else as_published(view, view.task_list.everything)
    )


def as_published(view: Overview, tasks: Iterable[Task]) -> Deployment:
    live = tuple(task for task in tasks if task.id not in view.retired)
    return Deployment(Release(id="", schedule_digest="", tasks=live), view.settings, publishes=False)


def held_by_slot(rows: Iterable[NotStarted]) -> Iterator[NotStarted]:
    """Held rows, with stretches spelt out. What is left of a long one stays a stretch."""
    for held in sorted(rows, key=lambda held: held.row.slot):
        row, slot = held.row, held.row.slot
        for slot in islice(row.slots(), _HELD_SLOTS_LISTED):
            yield NotStarted(replace(row, slot=slot, through=slot, count=1), held.reason)
        if rest := stretches.part_of(row, slot + 1, row.through + 1):
            yield NotStarted(rest, held.reason)


class Estimate(Struct, frozen=True):
    seconds: float = 0
    unknown: int = 0  # Runs of tasks that have no recorded duration. They count as taking no time.
    followers: list[NotStarted] = []  # The held rows that start as the plan's own runs end. Their time is included.


def _followers(plan: Plan) -> list[NotStarted]:
    """The held rows that wait only for the plan's own runs, and so start as those end."""
    waiting = defaultdict(list)
    for held in plan.not_started:
        if held.reason.cause in (Cause.NEEDS, Cause.RESOURCE):
            waiting[held.reason.run_id].append(held)
    found = [held for line in plan.lines for row in line for held in waiting.pop(row.id, ())]
    for held in found:
        found += waiting.pop(held.row.id, ())
    return found


def estimate(operator: Operator, plan: Plan) -> Estimate:
    """Its lines run side by side, and its followers after them."""
    followers = _followers(plan)
    after = [held.row for held in followers]
    rows = [row for line in (*plan.lines, after) for row in line]
    usual = usual_durations(operator.store, {row.task_id for row in rows})
    *lines, following = (sum(usual.get(row.task_id, 0) for row in line) for line in (*plan.lines, after))
    return Estimate(max(lines, default=0) + following, sum(row.task_id not in usual for row in rows), followers)
