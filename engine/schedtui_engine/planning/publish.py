"""Keeping the stored tasks and their timelines in step with the release that ticks."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.schedules import Catalog, Clash
from schedtui_engine.model.task import Task, bucket_of, name_position
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import absence, deploys, recording, retiming, schedules, sources, successors
from schedtui_engine.planning.deployment import Part
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ByRange
from schedtui_engine.store.contract import AFTER_ALL
from schedtui_engine.timing.slots import Timing

_MOST_TASKS = 2000  # In one plan. A larger change takes several.


class _Difference(Struct):
    """The buckets in which one part of the release differs from its catalog."""

    catalog: Catalog
    part: Part
    differing: list[str]
    buckets: list[str]  # The first of those, which this plan has room for.
    tasks: list[Task]  # The release's, in those buckets.


def publish(draft: Draft) -> None:
    """Stores what this release adds or changes, and gives up what it leaves out. Other schedules keep their tasks."""
    differences = _differences(draft)
    if not differences or (stored := _stored_tasks(draft, differences)) is None:
        return
    added = [task for each in differences for task in each.tasks if task.id not in stored]
    left_out = [_left_out(draft, each, each.buckets, list(stored.values())) for each in differences]
    ids = [task.id for each in differences for task in each.tasks] + [task.id for tasks in left_out for task in tasks]
    draft.timelines = draft.stored(Timeline, [id for id in ids if id in stored]) | draft.timelines
    clashes = dict(draft.schedule.clashes)
    for difference, leaving in zip(differences, left_out, strict=True):
        _judge_answer(draft, difference)
        looked_at = {(difference.catalog.id, bucket) for bucket in difference.buckets}
        clashes = {id: each for id, each in clashes.items() if (each.catalog, bucket_of(each.task)) not in looked_at}
        for task in difference.tasks:
            if clash := _publish(draft, task, stored.get(task.id), difference.catalog):
                clashes[task.id] = clash
        for task in leaving:
            _give_up(draft, task, difference.catalog)
        _update_catalog(draft, difference)
    _record_clashes(draft, clashes)
    _tell_other_schedules(draft, stored)
    deploys.record_deploy(draft, stored)
    removed = [task for tasks in left_out for task in tasks if not draft.other_schedules(task)]
    successors.warn_of_likely_renames(draft, added, removed)
    draft.indivisible.update(ids)
    draft.more |= any(each.buckets != each.differing for each in differences)


def publish_new_tasks(draft: Draft) -> None:
    """Lets operators name tasks before their first tick. It starts no timeline, and changes no task that is known."""
    differences = _differences(draft, introduced=True)
    if not differences or (stored := _stored_tasks(draft, differences)) is None:
        return
    for each in differences:
        for task in each.tasks:
            if task.id not in stored:
                _store(draft, replace(task, schedules=(draft.deployment.name,)), None)
        # The next tick still finds these buckets different, whichever release it has.
        seen = {bucket: "?" + each.part.catalog.buckets.get(bucket, "") for bucket in each.buckets}
        draft.changes.put(each.catalog, buckets=each.catalog.buckets | seen)
    draft.indivisible.update(task.id for each in differences for task in each.tasks)
    draft.more = any(each.buckets != each.differing for each in differences)


# What differs


def _differences(draft: Draft, introduced: bool = False) -> list[_Difference]:
    found, room = [], _MOST_TASKS
    # A task that was another schedule's becomes ours once that is down.
    freed = [each for each in draft.schedule.clashes.values() if not draft.is_live(each.owner)]
    for catalog, part in _parts(draft):
        theirs, ours = catalog.buckets, part.catalog.buckets
        if introduced:
            theirs = {bucket: each.removeprefix("?") for bucket, each in theirs.items() if bucket in ours}
        elif freed:
            theirs = theirs | {bucket_of(each.task): "" for each in freed if each.catalog == catalog.id}
        if theirs == ours:
            continue
        differing = sorted([each for each in theirs | ours if theirs.get(each) != ours.get(each)])
        found.append(difference := _Difference(catalog, part, differing, [], []))
        # While a large change is under way, the catalog has its final size but only some of its buckets.
        stored_per_bucket = catalog.size // max(len(catalog.buckets), len(ours), 1)
        for bucket in differing:
            if room <= 0:
                return found
            difference.buckets.append(bucket)
            difference.tasks += (tasks := part.buckets.get(bucket, []))
            room -= max(len(tasks), stored_per_bucket, 1)
    return found


def _parts(draft: Draft) -> Iterator[tuple[Catalog, Part]]:
    """Each part of the release with its stored catalog. A catalog that has no part any more gets an empty one."""
    deployment = draft.deployment
    if not deployment.publishes:
        return
    stored = {catalog.id: catalog for catalog in draft.snapshot.catalogs if catalog.schedule == deployment.name}
    emptied = {id: Part(replace(catalog, buckets={}, size=0), {}) for id, catalog in stored.items()}
    for id, part in (emptied | deployment.parts(draft.now)).items():
        source = part.catalog.dynamic_source
        # Only this host can publish its own copies of a source's tasks, so for those any answer counts.
        is_answered = (
            source in deployment.release.answered_at if part.catalog.host else sources.is_newest(draft, source)
        )
        if is_answered or source not in deployment.sources:
            yield stored.get(id) or replace(part.catalog, buckets={}, size=0), part


def _stored_tasks(draft: Draft, differences: list[_Difference]) -> dict[str, Task] | None:
    """Those in the buckets, and those that the new tasks continue. None if an alias must be committed first."""
    tasks = [task for each in differences for task in each.tasks]
    scans = [scan for each in differences for scan in _scans(each.catalog, each.buckets)]
    renamed = [task for task in tasks if task.renamed_from]
    earlier = {name_position(name) for task in renamed for name in task.renamed_from}
    scans += [ByRange(Task, "by_name", position, position + AFTER_ALL) for position in earlier]
    stored: dict[str, Task] = {task.id: task for task in draft.require(scans)}
    unknown, former_ids = [task.id for task in tasks if task.id not in stored], draft.deployment.release.former_ids
    stored |= draft.stored(Task, [*unknown, *(former_ids[id] for id in unknown if id in former_ids)])
    stored |= draft.stored(Task, [id for task in renamed for id in draft.deployment.earlier_ledgers(task)])
    successors.inherit_ledgers(draft, tasks, stored)
    return None if draft.more else stored


def _scans(catalog: Catalog, buckets: list[str]) -> Iterator[ByRange]:
    """One scan for each series of neighbouring buckets, so that a large change needs few scans."""
    wanted = set(buckets)
    for is_wanted, run in groupby(sorted(wanted | catalog.buckets.keys()), wanted.__contains__):
        if is_wanted:
            first, *rest = run
            yield ByRange(Task, "by_name", first, (rest[-1] if rest else first) + AFTER_ALL)


def _left_out(draft: Draft, difference: _Difference, buckets: list[str], stored: list[Task]) -> list[Task]:
    catalog, wanted = difference.catalog, set(buckets)
    ours = (task for task in stored if catalog.schedule in task.schedules and task.retired_at is None)
    of_part = (task for task in ours if (task.dynamic_source, task.own_host) == (catalog.dynamic_source, catalog.host))
    return [task for task in of_part if task.id not in draft.deployment.defined and task.bucket in wanted]


def _judge_answer(draft: Draft, difference: _Difference) -> None:
    """Decides whether a source's answer is a mass loss, once for all the plans that it takes to publish it."""
    catalog, source = difference.catalog, difference.catalog.dynamic_source
    if source not in draft.deployment.sources or catalog.mass_loss is not None:
        return
    stored = draft.require(_scans(catalog, difference.differing)) if catalog.size else []
    dropped, known = _left_out(draft, difference, difference.differing, stored), {task.id for task in stored}
    changed, with_new_keys = set(difference.differing), set(draft.deployment.release.former_ids.values())
    dropped = [task for task in dropped if task.id not in with_new_keys]
    kept = (
        e for bucket, tasks in difference.part.buckets.items() for e in tasks if bucket not in changed or e.id in known
    )
    difference.catalog = replace(catalog, mass_loss=sources.is_mass_loss(dropped, kept, draft.now))
    if difference.catalog.mass_loss:
        draft.alert(
            wording.of_mass_loss(source, [task.name for task in dropped], draft.settings.outage_after, draft.now)
        )


# One task


def _publish(draft: Draft, task: Task, known: Task | None, catalog: Catalog) -> Clash | None:
    name, others = catalog.schedule, draft.other_schedules(known) if known else []
    names = [each for each in known.schedules if each == name or each in others] if known else []
    names += [] if name in names else [name]
    if known and names[0] != name:
        return _share(draft, task, known, names, catalog)
    if task.error and known:  # It keeps its last good definition.
        task = replace(known, error=task.error, retired_at=None)
    task = task.as_stored(known, tuple(names)) if known else replace(task, schedules=(name,))
    timeline = _timeline_of(
        draft, task, known, draft.timelines.get(task.id) or Timeline(id=task.id, host=task.own_host)
    )
    if timeline.periods:
        recording.save(draft, task, timeline)
    _store(draft, replace(task, since=task.since or start_of_minute(draft.horizon)), known)
    return None


def _share(draft: Draft, task: Task, known: Task, names: list[str], catalog: Catalog) -> Clash | None:
    """Another live schedule had the task first, so that schedule's definition stays in force."""
    same_command = all(getattr(task, each) == getattr(known, each) for each in ("kind", "summary", "dynamic_source"))
    _store(draft, replace(known, schedules=tuple(names if same_command else draft.other_schedules(known))), known)
    if (timeline := draft.timelines.get(known.id)) and timeline.timing and not timeline.away:
        # An update of the zone's rules may have moved its next slot, and the owner may be down.
        recording.save(draft, known, retiming.keep(timeline, timeline.timing))
    same_slots = known.timing.same_as(task.timing, draft.now) and bool(task.dormant) == bool(known.dormant)
    if same_command and (task.error or (same_slots and (task.replay, task.done_by) == (known.replay, known.done_by))):
        return None
    return Clash(task.name, names[0], catalog.id, same_command)


def _timeline_of(draft: Draft, task: Task, known: Task | None, timeline: Timeline) -> Timeline:
    if task.dormant or task.merged_into:
        return absence.leave(draft, task, timeline, Cause.LEFT_OUT, task.dormant) if timeline.periods else timeline
    timeline = absence.come_back(draft, timeline)
    if task.error:
        return replace(timeline, away=Reason(Cause.INVALID, at=draft.horizon))
    if timeline.timing and timeline.timing.same_as(task.timing, draft.now):
        timeline = retiming.keep(timeline, task.timing)
    else:
        now = draft.horizon
        if known and not timeline.periods:
            timeline = replace(timeline, rows_until=now + 1)  # A backfill may have run its present slot already.
            now = int(known.since) if known.error and known.retired_at is None else now
        timeline = retiming.follow(draft, task, timeline, task.timing, now)
        for part in task.timing.parts:
            if part.once is not None:
                timeline = _with_passed_one_off(draft, task, timeline, part, part.once)
    return replace(timeline, deadlines_from=timeline.deadlines_from or timeline.recorded_until if task.done_by else 0)


def _with_passed_one_off(draft: Draft, task: Task, timeline: Timeline, timing: Timing, once: int) -> Timeline:
    """A source is asked only now and then, so a replayable one-off is owed if its time came since the last answer."""
    if timeline.first(once) == once or once <= task.pruned_through:
        return timeline
    answer = draft.schedule.answers.get(task.dynamic_source)
    if task.replay and answer and once > answer.previous_at - draft.settings.min_gap:
        return retiming.add_slot(timeline, timing, once, None)
    draft.alert(wording.of_passed_one_off(task, once, draft.now))
    return retiming.add_slot(timeline, timing, once, Reason(Cause.ALREADY_PAST))


def _give_up(draft: Draft, task: Task, catalog: Catalog) -> None:
    """Takes the task out of this schedule. If no other live schedule has it, the task is retired."""
    if others := draft.other_schedules(task):
        _store(draft, replace(task, schedules=tuple(others)), task)
        return
    if timeline := draft.timelines.get(task.id):
        is_answer = task.dynamic_source in draft.deployment.sources
        cause = Cause.LEFT_OUT if is_answer and not catalog.mass_loss else Cause.AWAY
        recording.save(
            draft, task, absence.leave(draft, task, timeline, cause, task.dynamic_source if is_answer else "")
        )
    _store(draft, replace(task, retired_at=draft.now, schedules=(catalog.schedule,)), task)


def _store(draft: Draft, task: Task, known: Task | None) -> None:
    if task != known:
        revision = draft.snapshot.control.tasks_revision + 1
        draft.published[task.id] = draft.changes.put(task, revision=revision)
        if draft.control.tasks_revision != revision:
            draft.set_control(tasks_revision=revision)


# The records around the tasks


def _update_catalog(draft: Draft, difference: _Difference) -> None:
    catalog, part, buckets = difference.catalog, difference.part.catalog, set(difference.buckets)
    digests = {bucket: each for bucket, each in catalog.buckets.items() if bucket not in buckets}
    digests |= {bucket: each for bucket, each in part.buckets.items() if bucket in buckets}
    mass_loss = None if difference.buckets == difference.differing else catalog.mass_loss
    if digests:
        draft.changes.put(catalog, buckets=digests, size=part.size or catalog.size, mass_loss=mass_loss)
    else:
        draft.changes.delete(catalog)


def _record_clashes(draft: Draft, clashes: dict[str, Clash]) -> None:
    before, name = draft.schedule.clashes, draft.deployment.name
    if clashes == before:
        return
    draft.set_schedule(draft.schedule, clashes=clashes)
    if clashes.keys() - before.keys():
        lines = list(map(wording.clash_in_words, clashes.values()))
        draft.alert(wording.CLASH.alert(draft.now, wording.listed(wording.CLASH_ADVICE, lines), schedule=name))
    elif not clashes:
        draft.alert(wording.CLASH.all_clear(draft.now, schedule=name))


def _tell_other_schedules(draft: Draft, stored: dict[str, Task]) -> None:
    """A schedule that defines one of the changed tasks too looks at it again at its next tick."""
    changed = [stored[id] for id in draft.published if id in stored]
    for catalog in (each for each in draft.snapshot.catalogs if each.schedule != draft.deployment.name):
        other = draft.schedules.get(catalog.schedule)
        theirs = (
            task for task in changed if catalog.schedule in task.schedules or (other and task.id in other.clashes)
        )
        if buckets := {task.bucket for task in theirs} & catalog.buckets.keys():
            draft.changes.put(catalog, buckets=catalog.buckets | dict.fromkeys(buckets, ""))
    schedules.count_stranded_again(draft, {name for task in changed for name in task.schedules})
