"""Keeping the stored tasks and their cursors in step with the release that ticks."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.base.errors import LoadError
from schedtui_engine.model.catalog import Catalog
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.task import PastTiming, Task, name_position
from schedtui_engine.planning import cursors, removal, retiming, successors
from schedtui_engine.planning.deployment import Part
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ByRange
from schedtui_engine.store.contract import AFTER_ALL

_MOST_TASKS = 2000  # In one plan. A larger change takes several.
_TIMINGS_KEPT = 50


class _Difference(Struct, frozen=True):
    """Some buckets in which one part of the release differs from its catalog."""

    catalog: Catalog
    part: Part
    buckets: list[str]

    @property
    def tasks(self) -> list[Task]:
        return [task for bucket in self.buckets for task in self.part.buckets.get(bucket, ())]


def publish(draft: Draft) -> None:
    """Stores what this release adds or changes, and retires what it leaves out."""
    differences, complete = _differences(draft)
    if not differences or (stored := _stored_tasks(draft, differences)) is None:
        return
    looked_at = {(each.catalog.id, bucket) for each in differences for bucket in each.buckets}
    removed = [task for task in stored.values() if (task.catalog, task.bucket) in looked_at and _leaves(draft, task)]
    tasks = [(task, each.catalog) for each in differences for task in each.tasks]
    ids = [task.id for task, _ in tasks if task.id in stored] + [task.id for task in removed]
    draft.cursors = draft.stored(Cursor, ids) | draft.cursors
    before = len(draft.changes)
    for task, catalog in tasks:
        _publish(draft, task, stored.get(task.id), catalog)
    for task in removed:
        _retire(draft, task)
    if len(draft.changes) > before:
        draft.set_control(tasks_revision=draft.snapshot.control.tasks_revision + 1)
    successors.warn_of_likely_renames(draft, [task for task, _ in tasks if task.id not in stored], removed)
    _update_catalogs(draft, differences, [stored[task.id] for task, _ in tasks if task.id in stored], removed)
    draft.indivisible.update(task.id for task in (*(task for task, _ in tasks), *removed))
    draft.more |= not complete


def publish_new_tasks(draft: Draft) -> None:
    """Lets operators name tasks before their first tick. It starts no cursor, and changes no task that is known."""
    differences, complete = _differences(draft, introduced=True)
    if not differences or (stored := _stored_tasks(draft, differences)) is None:
        return
    for each in differences:
        for task in each.tasks:
            if task.id not in stored:
                _store(draft, replace(task, file=each.catalog.file, catalog=each.catalog.id), None)
        # The next tick still finds these buckets different, whichever release it has.
        seen = {bucket: "?" + each.part.catalog.buckets.get(bucket, "") for bucket in each.buckets}
        draft.changes.put(each.catalog, buckets=each.catalog.buckets | seen)
    draft.set_control(tasks_revision=draft.control.tasks_revision + 1)
    draft.indivisible.update(task.id for each in differences for task in each.tasks)
    draft.more = not complete


def _differences(draft: Draft, introduced: bool = False) -> tuple[list[_Difference], bool]:
    """As many as fit in one plan, and whether that is all."""
    found, room = [], _MOST_TASKS
    for catalog, part in _parts(draft):
        theirs, ours = catalog.buckets, part.catalog.buckets
        if theirs == ours and catalog.file == part.catalog.file:
            continue
        if catalog.file != part.catalog.file:  # Another file took it over, and this one is back.
            theirs = dict.fromkeys(theirs, "")
            catalog = replace(catalog, file=part.catalog.file, buckets=theirs)
        if introduced:
            theirs = {bucket: each.removeprefix("?") for bucket, each in theirs.items() if bucket in ours}
        difference = _Difference(catalog, part, [])
        found.append(difference)
        # While a large change is under way, the catalog has its final size but only some of its buckets.
        stored_per_bucket = catalog.size // max(len(catalog.buckets), len(ours), 1)
        for bucket in sorted([each for each in theirs | ours if theirs.get(each) != ours.get(each)]):
            if room <= 0:
                return found, False
            difference.buckets.append(bucket)
            room -= max(len(part.buckets.get(bucket, ())), stored_per_bucket, 1)
    return found, True


def _parts(draft: Draft) -> Iterator[tuple[Catalog, Part]]:
    """Each part of the release with its stored catalog. A catalog that has no part any more gets an empty one."""
    deployment = draft.deployment
    if not deployment.publishes:
        return
    parts, stored = deployment.parts(draft.now), {catalog.id: catalog for catalog in draft.snapshot.catalogs}
    for id, part in parts.items():
        if part.catalog.dynamic_source not in deployment.release.unread_sources:
            yield stored.get(id) or replace(part.catalog, buckets={}, size=0), part
    for id, catalog in stored.items():
        if (
            id not in parts
            and catalog.file == deployment.file
            and catalog.dynamic_source not in deployment.release.unread_sources
        ):
            yield catalog, Part(replace(catalog, buckets={}, size=0), {})


def _stored_tasks(draft: Draft, differences: list[_Difference]) -> dict[str, Task] | None:
    """Those in the buckets, and those that the new tasks continue. None if an alias must be committed first."""
    tasks = [task for each in differences for task in each.tasks]
    spans = [span for each in differences for span in _spans(each)]
    spans += [(name_position(name), name_position(name)) for task in tasks for name in task.renamed_from]
    in_buckets = draft.require(ByRange(Task, "by_name", first, last + AFTER_ALL) for first, last in spans)
    stored: dict[str, Task] = {task.id: task for task in in_buckets}
    unknown, former_ids = [task.id for task in tasks if task.id not in stored], draft.deployment.release.former_ids
    stored |= draft.stored(Task, [*unknown, *(former_ids[id] for id in unknown if id in former_ids)])
    stored |= draft.stored(Task, [id for task in tasks for id in draft.deployment.earlier_ledgers(task)])
    _refuse_a_neighbours_tasks(draft, tasks, stored)
    successors.inherit_ledgers(draft, tasks, stored)
    return None if draft.more else stored


def _spans(difference: _Difference) -> Iterator[tuple[str, str]]:
    """Runs of differing buckets with no unchanged one between, so that a large change takes few scans."""
    differing = set(difference.buckets)
    for differs, run in groupby(sorted(differing | difference.catalog.buckets.keys()), differing.__contains__):
        if differs:
            buckets = list(run)
            yield buckets[0], buckets[-1]


def _refuse_a_neighbours_tasks(draft: Draft, tasks: list[Task], stored: dict[str, Task]) -> None:
    """Schedules in one folder share the default state. Under one key, only one of two commands would run."""
    ticked = draft.snapshot.server.files
    active = {file for file in draft.snapshot.neighbours if draft.now - ticked[file].at < draft.settings.outage_after}
    for task in tasks if active else ():
        other = stored.get(task.id)
        if other and other.file in active and other.retired_at is None and other.summary != task.summary:
            raise LoadError(
                f"{task.place}: {other.file} ticks on the same state, and has another task called "
                f"{task.name!r}. Rename one, or give each schedule its own `state` or `prefix`."
            )


def _leaves(draft: Draft, task: Task) -> bool:
    return task.retired_at is None and task.id not in draft.deployment.defined


def _publish(draft: Draft, task: Task, known: Task | None, catalog: Catalog) -> None:
    cursor = before = draft.cursors.get(task.id) or Cursor(id=task.id, host=task.own_host)
    task = replace(task, file=catalog.file, catalog=catalog.id, **(known.history if known else {}))
    if task.dormant or task.merged_into:
        cursor = removal.begin(draft, task, cursor)
    else:
        if cursor.gone_at or (known and known.retired_at):
            cursor = removal.undo(draft, cursor)
            before = before if cursor.timing else cursor
        if cursor.timing is None:
            # A backfill may have run its present slot already.
            cursor = retiming.begin(draft, task, replace(cursor, rows_until=_rows_until(draft, cursor, known)))
        elif cursor.timing.same_as(task.timing, draft.now):
            cursor = retiming.keep(task, cursor)
        else:
            cursor = retiming.change(draft, task, cursor)
    if cursor.timing or cursor.stamp:
        cursors.save(draft, task, cursor)
    task = replace(task, since=task.since or start_of_minute(draft.horizon))
    _store(draft, _with_timings(draft, task, before, cursor), known)


def _rows_until(draft: Draft, cursor: Cursor, known: Task | None) -> int:
    return max(cursor.rows_until, draft.horizon + 1 if known else 0)


def _retire(draft: Draft, task: Task) -> None:
    retired = replace(task, retired_at=draft.now)
    if before := draft.cursors.get(task.id):
        cursor = removal.begin(draft, task, before)
        cursors.save(draft, task, cursor)
        retired = _with_timings(draft, retired, before, cursor)
    _store(draft, retired, task)


def _with_timings(draft: Draft, task: Task, before: Cursor, after: Cursor) -> Task:
    """Brings the task's list of past timings in line with what has happened to its cursor."""
    past, since, now = list(task.timings), task.timing_since, draft.horizon
    if before.gone_at and not after.gone_at and past:  # It was never really away.
        past.pop()
    went_on = before.timing and not (before.gone_at and after.gone_at)
    if before.timing and went_on and (after.gone_at or not before.timing.same_as(task.timing, now)):
        brief = now - since < draft.settings.outage_after
        if brief and not after.gone_at and past and past[-1].timing == task.timing:  # Releases are taking turns.
            return replace(task, timings=tuple(past[:-1]), timing_since=past[-1].since)
        made_up = after.latest if after.latest < after.since and task.timing.includes(after.latest) else 0
        past.append(PastTiming(before.timing, since, now, draft.settings.host, made_up, after.skip_until))
        since = since if after.gone_at else after.since
    elif not went_on and not after.gone_at:
        since = after.since
    return replace(task, timings=tuple(past[-_TIMINGS_KEPT:]), timing_since=since)


def _store(draft: Draft, task: Task, known: Task | None) -> None:
    if task != known:
        draft.changes.put(task, revision=draft.snapshot.control.tasks_revision + 1)


def _update_catalogs(draft: Draft, differences: list[_Difference], kept: list[Task], removed: list[Task]) -> None:
    for catalog, part, buckets in ((each.catalog, each.part, set(each.buckets)) for each in differences):
        digests = {bucket: each for bucket, each in catalog.buckets.items() if bucket not in buckets}
        digests |= {bucket: each for bucket, each in part.catalog.buckets.items() if bucket in buckets}
        if digests:
            draft.changes.put(catalog, buckets=digests, size=part.catalog.size or catalog.size)
        else:
            draft.changes.delete(catalog)
    continued = {task.file for task in kept if task.retired_at is None} - draft.snapshot.neighbours
    emptied, updated = {task.bucket for task in removed}, {each.catalog.id for each in differences}
    for other in draft.snapshot.catalogs:
        if other.file == draft.deployment.file or other.id in updated:
            continue
        if other.file in continued:  # The schedule's file was renamed, so what it had is now this one's to retire.
            draft.changes.put(other, file=draft.deployment.file)
            draft.more = True
        elif shared := emptied & other.buckets.keys():  # If that file defines them too, it brings them back.
            draft.changes.put(other, buckets=other.buckets | dict.fromkeys(shared, ""))
