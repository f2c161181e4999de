"""What a deploy would change: the first tick of the new schedule, made on a forecast of the live state."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.reason import BY_RULE, Cause
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import NO_RELEASE, Release
from schedtui_engine.model.schedules import Clash, KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import upcoming
from schedtui_engine.operations.queries.dry_run import as_published
from schedtui_engine.operations.queries.forecast import Forecast, check_ahead
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning import stretches
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.deploys import ChangeKind, changed_fields, kind_of_change
from schedtui_engine.planning.plan import Plan
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.planning.successors import likely_renames
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import Get

MOST_COUNTED = 1000


class Change(Struct, kw_only=True):
    kind: ChangeKind
    task: Task
    before: Task | None  # For an added task, the retired one whose ledger it takes up again.
    retimed: bool = False
    fields: list[str] = []  # The other fields of `Task` that differ.
    last_slot: int | None = None  # The last under its old timing.
    next_slot: int | None = None  # The first that will run.
    skipped: Row | None = None  # Slots whose period has had its run.
    made_up: list[int] = []  # Slots that have passed, and stand in for one that the old timing loses.
    already_past: bool = False
    passed_over: int = 0  # Owed slots that its new rules for replay give up.
    owed: int = 0  # Slots that it owes and will replay.
    stranded: int = 0  # Slots that it owes, and no server will run.
    held: int = 0  # Slots of its time away, which will wait for an operator.
    later: int = 0  # Runs for later that no server will run, or whose params no longer fit. At most `MOST_COUNTED`.
    unfit_params: list[str] = []
    clash: Clash | None = None
    paused: bool = False
    counterpart: Task | None = None  # The added or removed task that looks like the same job, under another ledger.
    loses_pause: bool = False
    changes_per_host: bool = False  # The state has it with the other value of that setting, as another task.

    @property
    def splits_ledger(self) -> bool:
        """An edit of a plain cron line does not count. It loses only its history, which should not stop a deploy."""
        other = self.counterpart
        return other is not None and (other.summary == self.task.summary or bool(other.replay or self.task.replay))

    @property
    def hazard(self) -> bool:
        loses = self.stranded or self.passed_over or self.already_past or self.loses_pause or self.splits_ledger
        return bool(loses or self.held or self.later or self.clash or self.changes_per_host)


def diff(operator: Operator, release: Release, at: float | None = None) -> list[Change]:
    """Until `at`, the schedule that is live goes on, and its runs succeed. Hazards come first."""
    forecast = _forecast_until(operator, release, at)
    plan = forecast.plan(Purpose.TICK)
    after = {task.id: task for task in forecast.store.written(Task)}
    before = {task.id: task for task in operator.store.find(Get(Task, list(after)))}
    changes = {id: change for id, task in after.items() if (change := _change(task, before.get(id), plan, forecast))}
    _pair(list(changes.values()))
    _add_per_host(changes, operator)
    _add_slots(changes, forecast)
    clashes = _clashes(forecast)
    _add_runs_for_later(changes, forecast)
    _add_debts(changes, forecast)
    changes |= clashes
    kinds = {kind: rank for rank, kind in enumerate(ChangeKind)}
    return sorted(
        changes.values(),
        key=lambda each: (not each.held, not each.hazard, kinds[each.kind], each.task.order, each.task.name),
    )


def _forecast_until(operator: Operator, release: Release, at: float | None) -> Forecast:
    new = Deployment(release, operator.settings)
    forecast = Forecast(operator, new, {})
    if at is not None:
        check_ahead("the time of the deploy", at, forecast.clock.now(), release.zone)
    if at is not None and at > forecast.clock.now():
        view = overview(replace(operator, release=None))
        forecast.deployment = as_published(view, view.task_list.everything)
        forecast.run_until(at, view)
        forecast.stop()
        forecast.deployment = new
    return forecast


def _change(task: Task, before: Task | None, plan: Plan, forecast: Forecast) -> Change | None:
    now = forecast.clock.now()
    if (kind := kind_of_change(task, before, now)) is None:
        return None
    change = Change(kind=kind, task=task, before=before, paused=plan.control.pause_reason(task, now) is not None)
    if kind is ChangeKind.ADDED:
        change.before = before if before and before.since else None
    elif before and kind is not ChangeKind.REMOVED:
        change.retimed, change.fields = not before.timing.same_as(task.timing, now), changed_fields(task, before)
    return change


def _pair(changes: list[Change]) -> None:
    """A removal and an addition are one job if they run one command, or if both are unnamed and share a timing."""
    added, removed = (
        {each.task.id: each for each in changes if each.kind is kind and not each.task.dynamic_source}
        for kind in (ChangeKind.ADDED, ChangeKind.REMOVED)
    )
    renames = likely_renames([each.task for each in added.values()], [each.task for each in removed.values()])
    pairs = [(removed.pop(old.id), added.pop(new.id)) for old, new in renames]
    alike: dict[object, tuple[list[Change], list[Change]]] = defaultdict(lambda: ([], []))
    for side, unpaired in enumerate((removed, added)):
        for each in (each for each in unpaired.values() if not each.task.named):
            alike[each.task.timing, each.task.kind][side].append(each)
    for olds, news in alike.values():
        if len(olds) == len(news):
            pairs += zip(*(sorted(each, key=lambda change: change.task.order) for each in (olds, news)), strict=True)
    for old, new in pairs:
        old.counterpart, new.counterpart = new.task, old.task
        old.loses_pause = new.loses_pause = old.paused and not new.paused


def _add_per_host(changes: dict[str, Change], operator: Operator) -> None:
    suffix, added = f"@{operator.settings.host}", (each for each in changes.values() if each.kind is ChangeKind.ADDED)
    twins = {digest(e.task.key.removesuffix(suffix) if e.task.per_host else e.task.key + suffix): e for e in added}
    for twin in operator.store.find(Get(Task, list(twins))):
        twins[twin.id].changes_per_host = twin.retired_at is None and twin.per_host != twins[twin.id].task.per_host


def _add_slots(changes: dict[str, Change], forecast: Forecast) -> None:
    now = forecast.clock.now()
    for timeline in (each for each in forecast.store.find(Get(Timeline, list(changes))) if not each.away):
        change, last = changes[timeline.id], timeline.last(timeline.recorded_until)
        change.last_slot = last if last and last < timeline.periods[-1].since else None
        change.next_slot = timeline.first(timeline.recorded_until, skipped=False)
        for piece in timeline.pieces(start_of_minute(now)) if change.retimed else ():
            if piece.cause is Cause.PERIOD_DONE:
                change.skipped = stretches.not_run(change.task, piece)
    for row in forecast.store.written(Row):
        if (found := changes.get(row.task_id)) is None:
            continue
        found.already_past |= row.cause is Cause.ALREADY_PAST
        if row.cause is Cause.PERIOD_MADE_UP:
            found.made_up = sorted([*found.made_up, *row.slots()])
        elif row.cause in BY_RULE and "replay" in found.fields and not row.owed:
            found.passed_over += row.count
        elif row.is_open and not (row.is_replay or row.timing or row.is_extra) and now - 60 < row.slot:
            found.next_slot = row.slot  # The tick itself starts it.


def _clashes(forecast: Forecast) -> dict[str, Change]:
    """A task that another live schedule defines differently stays as that one has it."""
    schedule, tasks = forecast.store.get(KnownSchedule, digest(forecast.deployment.name)), forecast.deployment.defined
    clashes = {id: clash for id, clash in schedule.clashes.items() if id in tasks} if schedule else {}
    return {id: Change(kind=ChangeKind.ADDED, task=tasks[id], before=None, clash=each) for id, each in clashes.items()}


def _add_runs_for_later(changes: dict[str, Change], forecast: Forecast) -> None:
    by_ledger = upcoming.soonest(forecast.store, MOST_COUNTED) if changes else {}
    for change in changes.values():
        if not (rows := upcoming.of_task(change.task, by_ledger)[:MOST_COUNTED]):
            continue
        if change.kind is not ChangeKind.REMOVED and not change.task.dormant:
            change.unfit_params = _unfit_params(change.before or change.task, change.task)
            rows = rows if change.unfit_params else []
        change.later = len(rows)


def _unfit_params(before: Task, task: Task) -> list[str]:
    """A run has a value for each param that its task had, so the declarations tell, with no look at the runs."""
    new = {param.name: param for param in task.params}
    unfit = []
    for old in before.params:
        param = new.pop(old.name, None)
        narrowed = param and param.choices and not (old.choices and set(old.choices) <= set(param.choices))
        if not param or param.type != old.type or narrowed:
            unfit.append(old.name)
    return unfit + [name for name, param in new.items() if param.default is None]


def _add_debts(changes: dict[str, Change], forecast: Forecast) -> None:
    """A removal settles its rows only once it is final, so that tick is made too, by a runner with no tasks."""
    leaving = {id for id, each in changes.items() if each.kind is ChangeKind.REMOVED or each.task.dormant}
    in_hand = {row.id for row in forecast.store.find(open_rows()) if row.owner} if leaving else set()
    if leaving:
        settings = forecast.deployment.settings
        forecast.deployment = Deployment(NO_RELEASE, settings, publishes=False)
        forecast.clock.advance(settings.outage_after + 1)
        forecast.plan(Purpose.TICK)
    for row in forecast.store.find(open_rows()) if changes else ():
        if (change := changes.get(row.task_id)) and row.owed:
            if row.task_id in leaving:
                # A row that is claimed still runs, under the old schedule.
                change.stranded += 0 if row.id in in_hand else row.count
            elif row.is_held_since_away:
                change.held += row.count
            elif row.timing or row.is_replay or row.attempts:
                change.owed += row.count
