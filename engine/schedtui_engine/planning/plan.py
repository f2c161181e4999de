"""The plans. Each is a list of steps, which read a snapshot and write to one draft. The dry run is `CATCH_UP`."""

import math
from collections.abc import Callable

from msgspec import Struct

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.alert import Alert, Incident
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER, Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.notice import Continued, Lost, Notice
from schedtui_engine.model.reason import Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning import (
    absence,
    catch_up,
    claims,
    deadlines,
    later,
    parking,
    presence,
    publish,
    recording,
    recovery,
    restore,
    rewind,
    schedules,
    sources,
    successors,
)
from schedtui_engine.planning.draft import Draft, NotStarted, Pass
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.timing.moments import span
from schedtui_engine.timing.slots import DAY


class ClockSkewed(Refused):
    pass


class Plan(Struct, frozen=True, kw_only=True):
    changes: Changes  # Committing these claims every row in `lines`.
    indivisible: set[str]  # Tasks whose changes must be in the first commit, if it takes several.
    unsent: list[Changes] = []  # The commits still to make, once the first has been tried.
    lines: list[list[Row]]
    tasks: dict[str, Task]  # The release's, by the id of their ledger.
    catch_up: Pass
    not_started: list[NotStarted]
    outage: Outage | None
    notices: list[Notice]
    alerts: list[Alert]
    alerts_wait: bool  # These, or earlier ones, have yet to be sent.
    peers: int  # Other hosts that tick.
    control: Control
    incidents: dict[str, Incident]
    prune_as_of: float | None  # Set when this runner is to do the day's pruning.
    more: bool  # This was only a part, so the same plan must be made again.
    blocked: bool  # A row waits for something whose end on another server would tell this runner nothing.
    unclaimed: int  # Rows that were left to a server with room.
    size: int  # The open rows, incidents and breaches that it read.
    next_due: int | None  # When a slot, a retry or a deadline that this plan saw is next due.

    @property
    def lost(self) -> list[Row]:
        return [notice.row for notice in self.notices if isinstance(notice, Lost)]

    def claim_of(self, row: Row, slot: int) -> Row | None:
        """What it claims for that slot of the row, which it may have cut from it."""
        return next((each for line in self.lines for each in line if _has_slot(each, row, slot)), None)

    def reason_of(self, row: Row, slot: int) -> Reason | None:
        """Why it has that slot wait, or drops it."""
        return next((each.reason for each in reversed(self.not_started) if _has_slot(each.row, row, slot)), None)


def _has_slot(row: Row, of: Row, slot: int) -> bool:
    return row.id == of.id if row.is_extra or of.is_extra else row.task_id == of.task_id and row.covers(slot)


def _refuse_another_environment(draft: Draft) -> None:
    draft.control.refuse_unless_of(draft.settings.environment)
    if not draft.control.environment:
        draft.set_control(environment=draft.settings.environment)


def _refuse_a_skewed_clock(draft: Draft) -> None:
    skew = draft.now - draft.snapshot.store_now
    if draft.snapshot.shared and abs(skew) > draft.settings.min_gap:
        raise ClockSkewed(
            f"the clock of {draft.settings.host} is {span(skew)} {'ahead of' if skew > 0 else 'behind'} the store's, "
            "which is more than min_gap_minutes. It will not tick until its clock is set."
        )


def _pass_on_notices(draft: Draft) -> None:
    """Takes what operators left for listeners, and ends the pauses that have run out."""
    control, now = draft.control, draft.now
    pause = control.pause if control.pause and control.pause.lasts(now) else None
    task_pauses = {name: each for name, each in control.task_pauses.items() if each.lasts(now)}
    tag_pauses = {name: each for name, each in control.tag_pauses.items() if each.lasts(now)}
    notices = list(control.notices)
    notices += [Continued(None)] if control.pause and not pause else []
    notices += [Continued(each.task or name) for name, each in control.task_pauses.items() if name not in task_pauses]
    if notices or tag_pauses != control.tag_pauses:
        draft.set_control(pause=pause, task_pauses=task_pauses, tag_pauses=tag_pauses, notices=())
    draft.notices += notices


def _claim_pruning(draft: Draft) -> None:
    """Ages are counted from the tick before this one, so that one tick on a wrong clock deletes nothing."""
    as_of, before = min(draft.now, draft.last_tick or draft.now), draft.control.pruned_at
    if abs(as_of - before) >= DAY:
        draft.set_control(pruned_at=as_of)
        draft.prune_as_of = as_of if before else None


_REFUSALS = (_refuse_another_environment, _refuse_a_skewed_clock)
_CHECKS = (*_REFUSALS, restore.notice_a_restore)
_OPENING = (*_CHECKS, rewind.follow_a_corrected_clock)
_WAKING = (parking.wake_rows, catch_up.pass_over_waiting_rows, parking.wake_waiters)
_CLAIMING = (*_WAKING, catch_up.offer_replays, parking.wake_waiters, claims.claim_rows, parking.park_rows)
_STARTING = (later.admit_upcoming_runs, *_CLAIMING)

_STEPS: dict[Purpose, tuple[Callable[[Draft], None], ...]] = {
    Purpose.TICK: (
        *_OPENING,
        schedules.record_tick,
        schedules.give_up_the_files_name,
        sources.record_answers,
        successors.separate_ledgers,
        publish.publish,
        presence.record_outage,
        presence.record_tick,
        presence.record_schedule,
        recovery.recover_from_dead_runners,
        absence.retire_tasks,
        schedules.watch_other_schedules,
        _pass_on_notices,
        recording.record_due_slots,
        claims.offer_boot_lines,
        *_STARTING,
        deadlines.check_deadlines,
        presence.alert_on_outage,
        presence.alert_on_silent_servers,
        _claim_pruning,
    ),
    Purpose.STEP: (
        *_OPENING,
        recovery.recover_from_dead_runners,
        _pass_on_notices,
        recording.record_due_slots,
        *_STARTING,
        deadlines.check_deadlines,
    ),
    Purpose.UNBLOCK: (*_CHECKS, recovery.recover_from_dead_runners, *_STARTING),
    Purpose.PREVIEW: (*_OPENING, recovery.recover_from_dead_runners, recording.record_missed_slots, *_STARTING),
    Purpose.CATCH_UP: (
        *_OPENING,
        presence.record_outage,
        recovery.recover_from_dead_runners,
        recording.record_missed_slots,
        *_CLAIMING,
        presence.alert_on_outage,
    ),
    Purpose.REQUEST: (*_CHECKS, recovery.recover_from_dead_runners, _pass_on_notices, *_CLAIMING),
    Purpose.ACCOUNT: (*_OPENING, recording.record_missed_slots),
    Purpose.PUBLISH: (*_CHECKS, successors.separate_ledgers, publish.publish_new_tasks),
    Purpose.HEARTBEAT: (*_OPENING, presence.record_outage, presence.record_tick, presence.alert_on_outage),
    Purpose.REWIND: (*_CHECKS, rewind.rewind_at_an_operators_word),
    Purpose.RESTORED: (*_REFUSALS, restore.declare_a_restore, later.admit_upcoming_runs),
    Purpose.FORGET: (*_CHECKS, publish.publish, absence.retire_tasks, schedules.forget),
}


def plan(draft: Draft) -> Plan:
    """The plan holds only if none of `draft.unanswered` finds anything. It may also stop with `Unanswered`."""
    for step in _STEPS[draft.intent.purpose]:
        step(draft)
        if draft.more:
            break
    absence.alert_on_held_slots(draft)
    return Plan(
        changes=draft.changes,
        indivisible=draft.indivisible,
        lines=[[draft.latest_version(row) or row for row in line] for line in draft.lines],
        tasks=draft.deployment.tasks,
        catch_up=draft.catch_up,
        not_started=draft.not_started,
        outage=draft.outage,
        notices=draft.notices,
        alerts=draft.alerts,
        alerts_wait=bool(draft.alerts) or draft.snapshot.alerts_wait,
        peers=_peers(draft),
        control=draft.control,
        incidents=draft.incidents,
        prune_as_of=draft.prune_as_of,
        more=draft.more,
        blocked=draft.blocked or bool(draft.control.queues),
        unclaimed=draft.unclaimed,
        size=len(draft.snapshot.open) + len(draft.snapshot.incidents) + len(draft.snapshot.breaches),
        next_due=_next_due(draft),
    )


def _peers(draft: Draft) -> int:
    others = (server for server in draft.snapshot.servers if server.id != draft.server.id and not server.stopped)
    return sum(draft.now - (server.last_tick or 0) < TICKS_OVERDUE_AFTER for server in others)


def _next_due(draft: Draft) -> int | None:
    tasks = draft.deployment.tasks
    dues = [timeline.due for timeline in draft.timelines.values() if timeline.id in tasks]
    snapshot = draft.snapshot
    rows = (*draft.open_rows(), *filter(None, [snapshot.next_to_wake]))
    dues += [math.ceil(row.retry_at) for row in rows if row.retry_at and row.retry_wait is not None]
    dues += [math.ceil(row.parked.until) for row in rows if row.parked]
    dues.append(draft.next_upcoming)
    return min((due for due in dues if due is not None and due > draft.now), default=None)
