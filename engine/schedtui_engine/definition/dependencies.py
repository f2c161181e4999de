"""What tasks say about each other: `needs`, `uses` and `renamed_from`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition import clauses
from schedtui_engine.definition.builder import TIMING_LISTS, TIMING_VALUES, TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.load_errors import located
from schedtui_engine.model.task import Kind
from schedtui_engine.timing.slots import Timing

_METHODS = frozenset({"needs", "uses", "renamed_from"})


def mentions_others(builders: Sequence[TaskBuilder]) -> bool:
    return any(each._lists and not _METHODS.isdisjoint(each._lists) for each in builders)


class Dependencies:
    """Checks tasks whose groups are merged in. Each error names the line of the call that is wrong."""

    def __init__(
        self,
        builders: Sequence[TaskBuilder],
        environment: str,
        name_of: Callable[[TaskBuilder], str],
        timing_of: Callable[[TaskBuilder], Timing],
        set_aside: Callable[[TaskBuilder, LoadError], TaskBuilder],
    ) -> None:
        """`set_aside` raises a task's error. For a dynamic source, it returns an invalid task instead."""
        self._builders = list(builders)
        self._live = [each._is_in(environment) for each in builders]
        self._name_of, self._timing_of = name_of, timing_of
        self._set_aside = set_aside

    def resolved(self) -> list[TaskBuilder]:
        """The same tasks, where each with `needs` and no timing has the other's. Raises `LoadError`."""
        self._check_limits()
        self._check_renames()
        needed = {}
        for index in [index for index, each in enumerate(self._builders) if "needs" in each._lists]:
            with self._blaming(index):
                needed[index] = self._needed_by(index)
        try:
            for index in TopologicalSorter(needed).static_order():
                if index in needed:
                    with self._blaming(index):
                        self._take_timing(index, needed[index])
        except CycleError as error:
            cycle = error.args[1][::-1]
            names = [repr(self._name_of(self._builders[index])) for index in cycle]
            chain = " needs ".join(names if len(names) < 9 else [*names[:4], "…", *names[-2:]])
            raise needed[cycle[0]][cycle[1]].error(f"needs() makes a cycle, so none could start: {chain}") from None
        return self._builders

    @contextmanager
    def _blaming(self, index: int) -> Iterator[None]:
        try:
            yield
        except LoadError as error:
            self._builders[index] = self._set_aside(self._builders[index], error)

    @cached_property
    def _named(self) -> dict[str, list[int]]:
        named = defaultdict(list)
        for index, builder in enumerate(self._builders):
            named[self._name_of(builder)].append(index)
        return dict(named)

    def _check_limits(self) -> None:
        first: dict[str, tuple[int, CallSite]] = {}
        for index, (builder, live) in enumerate(zip(self._builders, self._live, strict=True)):
            for name, limit, place in builder._lists.get("uses", ()) if live else ():
                known, known_at = first.setdefault(name, (limit, place))
                if known != limit:
                    cause = f"{name!r} has the limit {limit} here, and {known} at {known_at}; a resource has one limit"
                    self._builders[index] = self._set_aside(builder, place.error(cause))

    def _check_renames(self) -> None:
        heirs: dict[str, TaskBuilder] = {}
        for builder, live in zip(self._builders, self._live, strict=True):
            for name, place in builder._lists.get("renamed_from", ()) if live else ():
                if defined := [index for index in self._named.get(name, ()) if self._live[index]]:
                    where = self._builders[defined[0]]._place
                    raise place.error(f"renamed_from() names {name!r}, which is still defined at {where}")
                heir = heirs.setdefault(name, builder)
                if heir is not builder and self._name_of(heir) != self._name_of(builder):
                    raise place.error(
                        f"this task and the one at {heir._place} are both renamed from {name!r}, "
                        "and only one can take over its history"
                    )

    def _needed_by(self, index: int) -> dict[int, CallSite]:
        needed = {}
        for name, place in self._builders[index]._lists["needs"]:
            if name not in self._named:
                raise place.error(f"needs() names {name!r}, and there is no such task{self._suggestion(name)}")
            live = [other for other in self._named[name] if self._live[other]]
            if not self._live[index]:
                live = (live or self._named[name])[:1]
            elif not live:
                environments = ", ".join(self._builders[self._named[name][0]]._values["environments"])
                raise place.error(
                    f"needs() names {name!r}, which runs only in {environments}; limit this task likewise"
                )
            elif live[1:]:
                places = " and ".join(str(self._builders[other]._place) for other in live[:2])
                raise place.error(f"needs() names {name!r}, as the tasks at {places} are both called; rename one")
            other = self._builders[live[0]]
            if other._body.kind is Kind.JOB and not other._values.get("wait_for_result"):
                raise place.error(
                    f"needs() names {name!r}, a job that would count as done once it is queued; "
                    f"add wait_for_result() to it, at {other._place.short}"
                )
            needed[live[0]] = place
        return needed

    def _suggestion(self, name: str) -> str:
        from difflib import get_close_matches

        for builder in self._builders:
            if any(old == name for old, _ in builder._lists.get("renamed_from", ())):
                return f"; it is called {self._name_of(builder)!r} now"
        nearest = get_close_matches(name, list(self._named)[:5000], 1)
        return f"; did you mean {nearest[0]!r}?" if nearest else ""

    def _take_timing(self, index: int, needed: dict[int, CallSite]) -> None:
        own, found = self._builders[index], set()
        for other, place in needed.items():
            builder = self._builders[other]
            try:
                timing = self._timing_of(builder)
            except Misuse as error:
                raise located(error, builder._place) from None
            if not timing.fires:
                raise place.error(f"needs() names {self._name_of(builder)!r}, which has no slots to wait for")
            found.add(timing)
        if own._earlier or clauses.says_how_often(own._clauses):
            return
        if len(found) > 1:
            raise place.error("this task has no timing, and the tasks that it needs have different ones; give it one")
        try:
            self._builders[index] = _with_timing_of(own, builder)
        except Misuse as error:
            raise place.error(f"this task takes the timing of {self._name_of(builder)!r}, and {error}") from None


def _with_timing_of(own: TaskBuilder, other: TaskBuilder) -> TaskBuilder:
    """`own` with the timing and zone of `other`, narrowed by its own calls such as `weekdays` and `until`."""
    merged = copy(own)
    merged._earlier = tuple(_with_timing_of(own, each) for each in other._earlier)
    merged._clauses = other._clauses
    merged._add(*own._clauses)
    taken = {key: other._values[key] for key in ("timezone", *TIMING_VALUES) if key in other._values}
    merged._values = taken | {key: value for key, value in own._values.items() if key != "timezone"}
    if "starting" in own._values and any(each.says.get(clauses.EVERY) for each in other._clauses):
        raise Misuse("starting() would count its interval from another moment; give it an every() of its own")
    for key in TIMING_LISTS:
        merged._append(key, *other._lists.get(key, ()))
    return merged
