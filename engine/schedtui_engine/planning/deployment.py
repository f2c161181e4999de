"""A release on one host, indexed so that a plan costs what is due and not what exists."""

from collections import defaultdict
from functools import cached_property
from pathlib import PurePath

from msgspec import Struct, json
from msgspec.structs import replace

from schedtui_engine.config.settings import Settings
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Release
from schedtui_engine.model.schedules import Alias, Catalog, catalog_id
from schedtui_engine.model.task import Ledger, Task
from schedtui_engine.timing import zones

_YEAR = 52 * 7 * 86400


class Part(Struct, frozen=True):
    """Tasks that share a catalog, and that catalog as it will be once they are published."""

    catalog: Catalog
    buckets: dict[str, list[Task]]


class Deployment:
    def __init__(self, release: Release, settings: Settings, *, publishes: bool = True) -> None:
        self.release = release
        self.settings = settings
        self.name = schedule_name(settings, release.name)
        self.sources = {source.name for source in release.dynamic}
        self.publishes = publishes  # False when the tasks came from the store.
        self.load_error = ""  # Why a newer schedule did not replace this one.
        self.stalled = ""  # Why its runner cannot start tasks, if it cannot.
        self._aliases: dict[str, Alias] = {}
        self._parts: tuple[int, dict[str, Part]] | None = None
        self._index()

    def link(self, aliases: list[Alias]) -> None:
        """Gives each task the id of the ledger that it continues."""
        found = {alias.id: alias for alias in aliases} if self.publishes else {}
        if found != self._aliases:
            self._aliases = found
            self._index()

    def alias_of(self, task: Task) -> Alias:
        return self._aliases.get(task.definition_id) or Alias(id=task.definition_id, ledgers=task.ledgers)

    def former_aliases(self, ledgers: tuple[Ledger, ...]) -> list[Alias]:
        """Those of the tasks that used the ledgers and are not in this release, stored or not."""
        ids, ours = {ledger.id for ledger in ledgers}, {task.id for task in self.release.tasks}
        aliases = {ledger.id: Alias(id=ledger.id, ledgers=(ledger,)) for ledger in ledgers} | self._aliases
        return [alias for alias in aliases.values() if alias.ledgers[0].id in ids and alias.id not in ours]

    def earlier_ledgers(self, task: Task) -> list[str]:
        """The ids of those that its `renamed_from` names began or continued, whatever they are called now."""
        ids = [digest(f"{name}@{task.own_host}" if task.own_host else name) for name in task.renamed_from]
        return [self._aliases[id].ledgers[0].id if id in self._aliases else id for id in ids]

    def parts(self, now: float) -> dict[str, Part]:
        """By the id of their catalog. The digests cover the rules of each zone, which an update can change."""
        year = int(now) // _YEAR
        if self._parts is None or self._parts[0] != year:
            self._parts = year, self._divide(year * _YEAR)
        return self._parts[1]

    @cached_property
    def by_name(self) -> dict[str, list[Task]]:
        found = defaultdict(list)
        for task in self.defined.values():
            if not task.merged_into:
                found[task.name].append(task)
        return dict(found)

    def _index(self) -> None:
        self.__dict__.pop("by_name", None)
        self.__dict__.pop("order", None)
        self._parts = None
        self.displaced: list[Task] = []  # Each has no ledger yet, since another task continues the one of its key.
        self.defined = self._linked() if self._aliases else {task.id: task for task in self.release.tasks}
        unusual = [e for e in self.defined.values() if e.dormant or e.error or e.hosts or e.needs or e.uses]
        self.tasks = self.defined.copy()  # Those that run here.
        self.invalid: dict[str, list[Task]] = defaultdict(list)  # By dynamic source.
        for task in unusual:
            if task.dormant or task.error:
                del self.tasks[task.id]
            if task.error:
                self.invalid[task.dynamic_source].append(task)
        self.host_bound = [task for task in unusual if task.hosts]
        # The end of a run of one of these may let another start.
        self.gating = {task.id for task in unusual if task.uses}
        self.gating |= {other.id for task in unusual for other in self.needed_by(task)}

    @cached_property
    def order(self) -> dict[str, int]:
        """By task id. It is definition order, except that a task follows those that it needs."""
        order: dict[str, int] = {}
        for task in self.defined.values():
            if task.needs:
                self._place(task, order)
            else:
                order.setdefault(task.id, len(order))
        return order

    def needed_by(self, task: Task) -> list[Task]:
        return [other for name in task.needs for other in self.by_name.get(name, ())]

    def _place(self, task: Task, order: dict[str, int]) -> None:
        path = [task]
        while path:
            before = self.needed_by(path[-1])
            if first := next((other for other in before if other.id not in order and other not in path), None):
                path.append(first)
            else:
                order.setdefault(path.pop().id, len(order))

    def _linked(self) -> dict[str, Task]:
        holders = {
            ledger.id: task.id
            for task in self.release.tasks
            if (alias := self._aliases.get(task.id))
            for ledger in alias.ledgers
        }
        linked = {}
        for task in self.release.tasks:
            alias = self._aliases.get(task.id)
            first, *merged = alias.ledgers if alias else task.ledgers
            if holders.get(first.id, task.id) != task.id:
                self.displaced.append(replace(task, id=first.id))
            elif alias:
                kept = tuple(ledger for ledger in merged if holders[ledger.id] == task.id)
                name = "" if first.name == task.lineage else first.name
                linked[first.id] = heir = replace(task, id=first.id, first_name=name, merged=kept)
                linked |= {each.id: replace(heir, id=each.id, merged_into=heir.id, at_boot=False) for each in kept}
            else:
                linked[task.id] = task
        return linked

    def _divide(self, year: int) -> dict[str, Part]:
        groups: dict[tuple[str, str], dict[str, list[Task]]] = defaultdict(lambda: defaultdict(list))
        for task in self.defined.values():
            if task.hosts and task.dormant == task.host_rule:
                task = replace(task, dormant="")  # So that every host publishes the same definition.
            groups[task.dynamic_source, task.own_host][task.bucket].append(task)
        names = {task.timing.zone for task in self.defined.values()}
        rules = {zone: repr(_rules(zone, year)).encode() for zone in names}
        parts = {}
        for (source, host), buckets in groups.items():
            digests = {
                bucket: digest(json.encode(tasks) + b"".join([rules[task.timing.zone] for task in tasks]))
                for bucket, tasks in buckets.items()
            }
            id, size = catalog_id(self.name, source, host), sum(map(len, buckets.values()))
            catalog = Catalog(id=id, schedule=self.name, dynamic_source=source, host=host, buckets=digests, size=size)
            parts[id] = Part(catalog, dict(buckets))
        return parts


def schedule_name(settings: Settings, given: str = "") -> str:
    """`given` is the name in the schedule's code, which the setting beats."""
    name = settings.name or given or PurePath(settings.schedule).name
    return f"{name}@{settings.host}" if settings.per_host else name


def _rules(zone: str, year: int) -> tuple[int, ...]:
    changes = () if zone == "UTC" else zones.changes(zone, year + 1, year + 2 * _YEAR - 1)
    return zones.offset_at(zone, year), *(number for change in changes for number in change)
