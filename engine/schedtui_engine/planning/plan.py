"""The one function behind the tick, `catch-up` and `dry-run`."""

from msgspec import Struct

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.alert import Alert
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Incident, Row
from schedtui_engine.model.notice import Lost, Notice
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning import lines, presence, publishing, rewind
from schedtui_engine.planning.catch_up import Pass, make_pass
from schedtui_engine.planning.cursors import Passed, advance_cursors
from schedtui_engine.planning.draft import Draft, Held
from schedtui_engine.planning.news import announce_pauses
from schedtui_engine.planning.reaping import reap
from schedtui_engine.planning.snapshot import Deployment, Intent, Purpose, SlotRange, Snapshot
from schedtui_engine.timing.moments import span


class ClockSkewed(Refused):
    pass


class Plan(Struct, frozen=True, kw_only=True):
    changes: Changes  # Committing these claims every row in `lines`.
    lines: list[list[Row]]
    tasks: dict[str, Task]  # The release's, by id.
    catch_up: Pass
    held: list[Held]
    outage: Outage | None
    notices: list[Notice]
    alerts: list[Alert]
    control: Control
    incidents: dict[str, Incident]
    prune_as_of: float | None  # Set when this runner is to do the day's pruning.
    more: bool = False  # The commit was full, so the same plan must be made again.
    blocked: bool = False  # A row waits for another task's run or for a resource.
    unclaimed: int = 0  # Rows that were left to a server with room.
    next_due: int | None  # The earliest that a cursor which this plan saw is due again.
    assumed_rows: list[str]
    assumed_spans: list[SlotRange]

    @property
    def lost(self) -> list[Row]:
        return [notice.row for notice in self.notices if isinstance(notice, Lost)]


def needs_inventory(deployment: Deployment, snapshot: Snapshot, intent: Intent) -> bool:
    if rewind.is_needed(snapshot):
        return True
    if not deployment.publishes:
        return False
    use = snapshot.server.releases.get(deployment.release.id)
    if use is None or publishing.went_on_without(use, snapshot) >= deployment.settings.outage_after:
        return True
    if intent.purpose is not Purpose.TICK:
        return False
    return (
        publishing.releases_after(snapshot.server, deployment, snapshot.now).keys() != snapshot.server.releases.keys()
    )


def plan(deployment: Deployment, snapshot: Snapshot, intent: Intent, store_was_away: bool = False) -> Plan:
    draft = Draft(deployment, snapshot, intent)
    purpose = intent.purpose
    _check_fit(draft)
    inventory = snapshot.inventory
    if inventory and snapshot.future:
        inventory = rewind.rewind(draft, inventory, snapshot.future)
    outage = None
    if purpose in (Purpose.TICK, Purpose.CATCH_UP, Purpose.HEARTBEAT):
        outage = presence.record_outage(draft)
    if purpose in (Purpose.TICK, Purpose.HEARTBEAT):
        presence.record_tick(draft)
    if purpose is Purpose.TICK:
        publishing.record_use(draft)
    if inventory and deployment.publishes:
        publishing.publish(draft, inventory)

    passed, catch_up, requests = Passed(), Pass(), []
    if purpose not in (Purpose.HEARTBEAT, Purpose.PUBLISH, Purpose.ACCOUNT):
        reap(draft, store_was_away)
    if purpose in (Purpose.TICK, Purpose.STEP, Purpose.CATCH_UP, Purpose.ACCOUNT):
        passed = advance_cursors(draft)
    if purpose in (Purpose.TICK, Purpose.STEP):
        announce_pauses(draft)
        passed.current += lines.claim_left_waiting(draft)
    if purpose is Purpose.TICK:
        presence.announce_silent_servers(draft)
        passed.current += lines.claim_boot_lines(draft)
    if purpose in (Purpose.TICK, Purpose.STEP, Purpose.REQUEST):
        requests = lines.claim_requests(draft)
    if purpose in (Purpose.TICK, Purpose.CATCH_UP):
        catch_up = make_pass(draft)
    if outage:
        draft.alerts.insert(0, draft.changes.put(presence.outage_alert(outage, passed.missed, passed.owed)))

    prune_as_of = _claim_pruning(draft) if purpose is Purpose.TICK else None
    dues = (cursor.due for cursor in draft.cursors.values() if cursor.task_id in deployment.tasks)
    return Plan(
        changes=draft.changes,
        lines=lines.form_lines(draft, passed.current, catch_up.replays) + requests,
        tasks=deployment.tasks,
        catch_up=catch_up,
        held=draft.held,
        outage=outage,
        notices=draft.notices,
        alerts=draft.alerts,
        control=draft.control,
        incidents=draft.incidents,
        prune_as_of=prune_as_of,
        next_due=min((due for due in dues if due is not None and due > draft.now), default=None),
        assumed_rows=draft.assumed_rows,
        assumed_spans=draft.assumed_spans,
    )


def _claim_pruning(draft: Draft) -> float | None:
    """Ages are counted from the tick before this one, so that one tick on a wrong clock deletes nothing."""
    as_of, before = min(draft.now, draft.last_tick or draft.now), draft.control.pruned_at
    if abs(as_of - before) < 86400:
        return None
    draft.control = draft.changes.put(draft.control, pruned_at=as_of)
    return as_of if before else None


def _check_fit(draft: Draft) -> None:
    """Refuses a store of another environment, and a clock that disagrees with a shared store's."""
    settings, snapshot = draft.settings, draft.snapshot
    draft.control.refuse_unless_of(settings.environment)
    if not draft.control.environment:
        draft.control = draft.changes.put(draft.control, environment=settings.environment)
    skew = draft.now - snapshot.store_now
    if snapshot.shared and abs(skew) > settings.min_gap:
        raise ClockSkewed(
            f"the clock of {settings.host} is {span(skew)} {'ahead of' if skew > 0 else 'behind'} the store's, "
            "which is more than min_gap_minutes. It will not tick until its clock is set."
        )
