"""Several schedules on one state: which are live, and what the live ones do about one that is down."""

from collections.abc import Iterable

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.model.control import Audit
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER
from schedtui_engine.model.record import sortable
from schedtui_engine.model.schedules import Catalog, KnownSchedule, ReleaseTicks
from schedtui_engine.model.task import Task, host_scope
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import recording
from schedtui_engine.planning.deployment import schedule_name
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ByRange
from schedtui_engine.timing.moments import iso

_WRITE_EVERY = 30  # Seconds.
# After the store was away, every other schedule looks overdue to the first tick. Each gets this many seconds to tick.
_TIME_TO_REPORT = 100


def record_tick(draft: Draft) -> None:
    if not draft.deployment.publishes:
        return
    before, now, settings = draft.schedule, draft.now, draft.settings
    digest = draft.deployment.release.schedule_digest
    releases = {id: each for id, each in before.releases.items() if abs(now - each.last) < settings.outage_after}
    own = releases.get(digest)
    if own and abs(now - own.last) < _WRITE_EVERY and not (before.missed_since or before.down):
        return
    releases[digest] = ReleaseTicks(min(own.first, now) if own else now, now, settings.host)
    fields = {"missed_since": 0, "down": False, "stranded": None, "stranded_count": 0}
    own_settings = {
        "path": settings.schedule,
        "zone": draft.deployment.release.zone,
        "outage_after": settings.outage_after,
    }
    draft.set_schedule(before, last_tick=now, releases=releases, **own_settings, **fields)
    if before.stranded_count:
        draft.alert(wording.SCHEDULE_DOWN.all_clear(now, schedule=before.name))
        draft.changes.put(Audit.of_runner(now, settings.host, "back", before.name, "it ticks again"))
    if before.down:
        count_stranded_again(draft, draft.schedules)
    if (hosts := draft.schedule.disagreeing_hosts) and not before.disagreeing_hosts:
        draft.alert(wording.DISAGREEMENT.alert(now, wording.disagreement_in_words(hosts), schedule=before.name))
    elif before.disagreeing_hosts and not hosts:
        draft.alert(wording.DISAGREEMENT.all_clear(now, schedule=before.name))


def give_up_the_files_name(draft: Draft) -> None:
    """At its first tick under a name, a file is no longer the unnamed schedule that it was on this server."""
    server, settings = draft.server, draft.settings
    former = schedule_name(replace(settings, name=""))
    if draft.deployment.name in server.schedules or server.served(former).path != settings.schedule:
        return
    draft.set_server(schedules={name: each for name, each in server.schedules.items() if name != former})
    others = (each for each in draft.snapshot.servers if each.id != server.id)
    if draft.is_live(former) and all(each.has_left(former, draft.now, settings.outage_after) for each in others):
        draft.set_schedule(draft.schedules[former], down=True)


def forget(draft: Draft) -> None:
    """The schedule has published an empty release, so nothing is left of it but its record."""
    if draft.schedule.stranded_count:
        draft.alert(wording.SCHEDULE_DOWN.all_clear(draft.now, "It was forgotten.", schedule=draft.schedule.name))
    draft.changes.delete(draft.schedule)


def count_stranded_again(draft: Draft, names: Iterable[str]) -> None:
    """For when a live schedule may have taken tasks from these."""
    for name in list(names):
        if (other := draft.schedules.get(name)) and other.stranded is not None:
            draft.set_schedule(other, stranded=None)


def watch_other_schedules(draft: Draft) -> None:
    """Announces a schedule that is down, and records the slots that its tasks miss, so that deadlines are checked."""
    now = draft.now
    for other in [each for each in draft.schedules.values() if each.name != draft.deployment.name and not each.down]:
        silence = now - other.last_tick
        if other.missed_since and now - other.missed_since >= _TIME_TO_REPORT and silence >= other.outage_after:
            draft.set_schedule(other, down=True)
        elif not other.missed_since and silence >= max(other.outage_after - TICKS_OVERDUE_AFTER, _TIME_TO_REPORT):
            draft.set_schedule(other, missed_since=now)
    for other in [each for each in draft.schedules.values() if each.down and each.stranded is None]:
        _count_stranded(draft, other)
    if down := [each for each in draft.schedules.values() if each.stranded_count]:
        _record_missed_slots(draft, down)


def _count_stranded(draft: Draft, schedule: KnownSchedule) -> None:
    written = {write.id: write.record for write in draft.changes if isinstance(write.record, Task)}
    tasks = [written.get(task.id, task) for task in draft.require([ByRange(Task)])]
    tasks = [task for task in tasks if task.retired_at is None and not (task.dormant or task.merged_into)]
    # The copies of an `on_every_server` task count as one, since hosts may have been replaced meanwhile.
    cared_for = {task.common_key for task in tasks if draft.live_schedules(task)}
    heirs = {name for task in tasks if task.schedules[:1] == (schedule.name,) for name in draft.live_schedules(task)}
    _publish_again(draft, heirs)
    stranded = {task.common_key: task for task in tasks if schedule.name in task.schedules}
    names = [task.name for key, task in sorted(stranded.items(), key=lambda e: e[1].order) if key not in cared_for]
    draft.set_schedule(schedule, stranded=tuple(names[: wording.NAMES_LISTED]), stranded_count=len(names))
    if names and not schedule.stranded_count:
        detail = wording.downtime_in_words(draft.schedules[schedule.name])
        draft.alert(wording.SCHEDULE_DOWN.alert(draft.now, detail, schedule=schedule.name))
        since = f"no tick since about {iso(int(schedule.last_tick))}"
        draft.changes.put(Audit.of_runner(draft.now, draft.settings.host, "silent", schedule.name, since))
    elif schedule.stranded_count and not names:
        draft.alert(wording.SCHEDULE_DOWN.all_clear(draft.now, "Others have its tasks now.", schedule=schedule.name))


def _publish_again(draft: Draft, names: set[str]) -> None:
    """Has the next tick of each of these schedules look at all its tasks, since it may now define more of them."""
    written = {write.id: write.record for write in draft.changes if write.kind is Catalog}
    for catalog in (written.get(each.id, each) for each in draft.snapshot.catalogs if each.schedule in names):
        if isinstance(catalog, Catalog):
            draft.changes.put(catalog, buckets=dict.fromkeys(catalog.buckets, ""))


def _record_missed_slots(draft: Draft, down: list[KnownSchedule]) -> None:
    scopes = {f"{host_scope(each.host)}:" for each in down if each.host}
    found = draft.require(ByRange(Timeline, "by_due", each, each + sortable(draft.now + 1)) for each in scopes)
    draft.timelines = {timeline.id: timeline for timeline in found} | draft.timelines
    due = [each for each in draft.timelines.values() if each.due and each.due <= draft.now and not each.away]
    for task in draft.stored(Task, [each.id for each in due if not draft.task(each.id)]).values():
        if not draft.live_schedules(task):
            draft.watched[task.id] = task
            recording.save(draft, task, recording.advance(draft, task, draft.timelines[task.id]))
