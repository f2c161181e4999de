"""Whether a slot may start: the ordered rules that plans, the recorder and every preview go by."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import FAILURES, Row, Standing, Status, Trigger
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import digest
from schedtui_engine.model.task import Task
from schedtui_engine.timing.slots import END_OF_TIME


class Then(Enum):
    """What becomes of a row that may not start."""

    STAY = auto()  # It waits, and its status and reason stay as they are.
    QUEUE = auto()  # It waits for a place, or for a time, and any plan may start it.
    DEFER = auto()
    SKIP = auto()
    PASS_OVER = auto()  # It is dropped by `within`, by `latest_only`, or because its next slot has come.


class Verdict(Struct, frozen=True, gc=False):
    then: Then
    reason: Reason
    awaited: Row | None = None  # The row that must change before it can start.
    place: "Place | None" = None  # Or the place that must come free.
    until: float = math.inf  # Or the time that must come.
    parks: bool = True  # False if nothing stored tells when the wait is over, so that every plan must look.
    before: int = END_OF_TIME  # It holds for the slots of a stretch before this one.

    @property
    def drops(self) -> bool:
        return self.then in (Then.SKIP, Then.PASS_OVER)


class Place(NamedTuple):
    """Something that only so many runs may hold at once: a resource, a task's lock, or a backfill's turn."""

    key: str
    limit: int


class Need(NamedTuple):
    """A slot of another task that has not succeeded."""

    task: str
    slot: int
    row: Row | None  # None until a plan has recorded it.


class Facts(Protocol):
    """What is asked again as a claimed row starts. Rows ahead of it in its own line are left out of each answer."""

    def pause_reason(self, task: Task) -> Reason | None: ...

    def unmet_needs(self, row: Row, task: Task, /) -> list[Need]: ...

    def earlier_slot(self, row: Row) -> Row | None:
        """The task's first slot that is owed, running or given up, if that is before this one."""

    def lock_holder(self, row: Row, task: Task, /) -> Reason | None: ...

    def next_slot_has_come(self, row: Row, task: Task, /) -> bool: ...


class PlanFacts(Facts, Protocol):
    now: float
    by_hand: bool  # An operator has asked for this pass.
    auto_catch_up: bool

    def overload(self, task: Task) -> Reason | None: ...

    def is_replaying(self, row: Row, task: Task, /) -> bool:
        """Whether an earlier pass still has replays of the task that go before this row."""

    def newest_owed(self, task: Task) -> int: ...

    def holders(self, place: Place) -> Sequence[Row]: ...

    def last_queued(self, task: Task) -> Row | None:
        """The task's latest replay of this pass that waits for a place."""

    def parked_behind(self, row: Row) -> Row | None:
        """The slot that the row is parked behind, if this plan has claimed that slot."""


def is_in_backlog(row: Row, task: Task) -> bool:
    """Whether an owed row needs a catch-up pass to start. Any plan starts the others."""
    if row.request:
        return False
    if row.status is Status.WAITING:  # A replay that its runner has left joins the next pass.
        return row.trigger is Trigger.CATCHUP and row.cause not in (Cause.RESOURCE, Cause.ORDER)
    return task.retry is None if row.status in FAILURES else row.cause is not Cause.NEEDS


def is_for_the_pass(row: Row, task: Task, facts: PlanFacts) -> bool:
    """A pass by hand also takes the failures that `retry` would otherwise try again."""
    return is_in_backlog(row, task) or (facts.by_hand and row.status in FAILURES)


def may_be_passed_over(row: Row) -> bool:
    """`within` and `latest_only` spare what only waits for its turn, what was asked for, and what may have run."""
    is_current = row.status is Status.WAITING and (row.trigger is Trigger.SCHEDULED or row.cause is Cause.RESOURCE)
    return not (is_current or row.request or row.backfill or row.is_extra or row.cause is Cause.RESTORE)


def may_be_superseded(row: Row, task: Task) -> bool:
    is_asked_for = row.request or row.backfill or row.released
    return row.trigger in (Trigger.SCHEDULED, Trigger.CATCHUP) and not (task.replay or is_asked_for)


def obeys_needs(row: Row, task: Task) -> bool:
    return bool(task.needs or row.backfill) and not (row.request and row.forced)


def resource_places(task: Task) -> list[Place]:
    return [Place(resource_key(resource.name), resource.limit) for resource in task.uses]


def resource_key(name: str) -> str:
    return f"uses:{digest(name)}"


def lock_place(task: Task) -> Place:
    return Place(f"lock:{task.lock_id}", 1)


def turn_place(row: Row) -> Place | None:
    return Place(f"turn:{row.backfill.id}", row.backfill.parallel) if row.backfill and not row.is_by_hand else None


def _superseded(row: Row, task: Task, facts: Facts) -> Verdict | None:
    """A slot that has waited past the next one is dropped, even if what it needs has succeeded by now."""
    return _unless_current(row, task, facts, row.reason.task) if row.reason and row.cause is Cause.NEEDS else None


def _unless_current(row: Row, task: Task, facts: Facts, needed: str) -> Verdict | None:
    if may_be_superseded(row, task) and facts.next_slot_has_come(row, task):
        return Verdict(Then.PASS_OVER, Reason(Cause.SUPERSEDED, task=needed))
    return None


def _paused(row: Row, task: Task, facts: Facts) -> Verdict | None:
    if row.is_by_hand or not (hold := facts.pause_reason(task)):
        return None
    if row.status is Status.WAITING and row.request:
        return Verdict(Then.DEFER, hold)
    # A row that has waited for something else came due before the pause, and waits on.
    is_first_wait = row.status is Status.WAITING and not row.waiting_since and not row.for_later
    return Verdict(_turned_away(row, task) if is_first_wait else Then.STAY, hold)


def _overloaded(row: Row, task: Task, facts: PlanFacts) -> Verdict | None:
    reason = facts.overload(task) if row.status in FAILURES or is_in_backlog(row, task) else None
    return Verdict(Then.STAY, reason, parks=False) if reason else None


def _too_old(row: Row, task: Task, facts: PlanFacts) -> Verdict | None:
    """`within` and `latest_only`. The one that passes over more gives the reason."""
    if not (task.replay and may_be_passed_over(row)):
        return None
    limits = [(facts.newest_owed(task), Reason(Cause.LATEST_ONLY))] if task.replay.latest_only else []
    if (seconds := task.replay.within_seconds) is not None:
        limits.insert(0, (math.ceil(facts.now - seconds), Reason(Cause.WITHIN, seconds=seconds)))
    before, reason = max(limits, key=lambda limit: limit[0], default=(0, None))
    return Verdict(Then.PASS_OVER, reason, before=before) if reason and row.slot < before else None


def _held(row: Row, _task: Task, _facts: Facts) -> Verdict | None:
    return Verdict(Then.STAY, row.reason) if row.reason and row.is_held else None


def _not_this_pass(row: Row, task: Task, facts: PlanFacts) -> Verdict | None:
    if not is_for_the_pass(row, task, facts):
        return None
    if facts.is_replaying(row, task):
        return Verdict(Then.STAY, Reason(Cause.REPLAYING), parks=False)
    if row.slot > facts.now:
        # A tick may retry a row that only a pass by hand takes, so that one must stay in its sight.
        return Verdict(Then.STAY, Reason(Cause.FUTURE), until=row.slot, parks=is_in_backlog(row, task))
    if not (facts.by_hand or facts.auto_catch_up or row.status in (Status.WAITING, Status.DEFERRED)):
        return Verdict(Then.STAY, Reason(Cause.MANUAL_CATCH_UP))
    return None


def _before_retry(row: Row, _task: Task, facts: PlanFacts) -> Verdict | None:
    if row.retry_at and row.retry_at > facts.now and not facts.by_hand:
        return Verdict(Then.STAY, Reason(Cause.NEXT_ATTEMPT, at=int(row.retry_at)), until=row.retry_at)
    return None


def _needs(row: Row, task: Task, facts: Facts) -> Verdict | None:
    if not (obeys_needs(row, task) and (unmet := facts.unmet_needs(row, task))):
        return None
    name, slot, other = max(unmet, key=lambda need: bool(need.row and _why_stuck(need.row)))
    run_id, note = (other.id, _why_stuck(other)) if other else ("", "")
    reason = Reason(Cause.NEEDS, note=note, task=name, run_id=run_id, at=slot)
    waits = Verdict(Then.DEFER, reason, awaited=other, parks=other is not None)
    return _unless_current(row, task, facts, name) or waits


def _in_order(row: Row, task: Task, facts: Facts) -> Verdict | None:
    """A backfill keeps an order of its own, and a run by hand neither waits for a slot nor holds one up."""
    if not (task.replay and task.replay.in_order) or row.is_extra or row.backfill or row.is_by_hand:
        return None
    if not (earlier := facts.earlier_slot(row)):
        return None
    reason = Reason(Cause.ORDER, run_id=earlier.id, at=earlier.slot)
    then = Then.DEFER if row.status is Status.WAITING or row.cause is Cause.NEEDS else Then.STAY
    # A pass that replays the earlier slot must read the later ones too. So they are parked only if no pass will replay
    # it.
    return Verdict(then, reason, awaited=earlier, parks=earlier.given_up or earlier.cause is Cause.NEEDS)


def _in_order_of_the_pass(row: Row, task: Task, facts: PlanFacts) -> Verdict | None:
    """Behind a replay that waits for a place, a slot starts when that has ended, and need not wait for another pass."""
    verdict = _in_order(row, task, facts)
    # A tick does not read a parked row, so it stays parked. `why` reads it, and must give the same answer.
    if before := facts.last_queued(task) if verdict else facts.parked_behind(row):
        return Verdict(Then.QUEUE, Reason(Cause.ORDER, run_id=before.id, at=before.slot), awaited=before)
    return verdict


def _turn(row: Row, _task: Task, facts: PlanFacts) -> Verdict | None:
    if (place := turn_place(row)) and len(facts.holders(place)) >= place.limit:
        return Verdict(Then.QUEUE, Reason(Cause.TURN, count=place.limit), place=place)
    return None


def _resources(row: Row, task: Task, facts: PlanFacts) -> Verdict | None:
    for resource, place in zip(task.uses, resource_places(task), strict=True):
        if len(holders := facts.holders(place)) >= place.limit:
            first = holders[0]
            reason = Reason(Cause.RESOURCE, note=resource.name, count=place.limit, task=first.task, run_id=first.id)
            return _queued_for(place, row, reason)
    return None


def _queued_for(place: Place, row: Row, reason: Reason) -> Verdict:
    """A slot of a backfill is not parked, since it keeps its turn. The rest of the backfill stays out of that queue."""
    return Verdict(Then.QUEUE, reason, place=place, parks=turn_place(row) is None)


def _lock(row: Row, task: Task, facts: Facts) -> Verdict | None:
    holder = None if task.lock_minutes is None else facts.lock_holder(row, task)
    return at_lock(row, task, holder) if holder else None


def at_lock(row: Row, task: Task, reason: Reason) -> Verdict:
    """A run that was asked for waits for the lock, and so does a slot whose lock a backfill holds."""
    if row.request or row.for_later or reason.note or (row.cause is Cause.LOCK and not row.is_replay):
        return _queued_for(lock_place(task), row, reason)
    return Verdict(_turned_away(row, task), reason, parks=False)


F = TypeVar("F", bound=Facts)
Rule = Callable[[Row, Task, PlanFacts], Verdict | None]

_OWN: tuple[Rule, ...] = (_superseded, _paused, _overloaded, _too_old, _held, _not_this_pass, _before_retry)
# For one slot that is new, or that a pass has taken from the backlog.
AT_CLAIM: tuple[Rule, ...] = (_needs, _in_order_of_the_pass, _turn, _resources, _lock)
# The recorder checks the lock and the order as a new slot starts. They may be out of its way by then.
_FOR_NEW_SLOT: tuple[Rule, ...] = (_needs, _resources)
# For a row of the backlog, which may stand for many slots.
IN_BACKLOG: tuple[Rule, ...] = (*_OWN, _in_order, _lock)
FOR_PASSING_OVER: tuple[Rule, ...] = (_paused, _too_old)
RULES = _OWN + AT_CLAIM
# For a row that was claimed. These are the rules whose answer may have changed since.
AT_START = (_paused, _needs, _in_order, _lock)


def decide(row: Row, task: Task, facts: F, rules: Sequence[Callable[[Row, Task, F], Verdict | None]]) -> Verdict | None:
    """None if the row may start. Otherwise the first rule that stops it says whether it waits or is dropped."""
    for rule in rules:
        if verdict := rule(row, task, facts):
            return verdict
    return None


def before_claim(row: Row, task: Task, facts: PlanFacts, rules: Sequence[Rule]) -> Verdict | None:
    """Like `decide`, but it lets through what is for the recorder to decide. Only the recorder counts a lock-out."""
    verdict = decide(row, task, facts, rules if row.stamp or row.is_replay else _FOR_NEW_SLOT)
    return None if verdict and verdict.then is Then.SKIP and verdict.reason.cause is Cause.LOCK else verdict


def of_filter(reason: Reason) -> Verdict:
    """For what the task's own `when`, `skip` or `wait_until` has said."""
    return Verdict(Then.SKIP if reason.cause is Cause.FILTER else Then.DEFER, reason)


def applied(row: Row, verdict: Verdict, now: float) -> Row:
    match verdict.then:
        case Then.STAY:
            return transitions.unclaimed(row) if row.owner else row
        case Then.QUEUE:
            return transitions.queued(row, verdict.reason, now)
        case Then.DEFER:
            return transitions.deferred(row, verdict.reason, now)
        case Then.SKIP:
            return transitions.skipped(row, verdict.reason)
        case Then.PASS_OVER:
            return transitions.passed_over(row, verdict.reason)


def _turned_away(row: Row, task: Task) -> Then:
    """A row with attempts is deferred and not skipped, since the status `skipped` would hide its failure."""
    is_wanted_later = transitions.is_replayable(row, task) or row.trigger in (Trigger.CATCHUP, Trigger.BACKFILL)
    return Then.DEFER if is_wanted_later or row.attempts else Then.SKIP


def _why_stuck(row: Row) -> str:
    """Empty unless the row will not run again by itself."""
    return "" if row.standing is Standing.OPEN else "given up" if row.given_up else row.status.replace("_", " ")
