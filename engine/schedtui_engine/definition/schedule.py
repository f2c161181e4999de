"""The object that a user's `schedule.py` builds."""

import inspect
import re
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, Unpack, overload

from msgspec import Struct

from schedtui_engine.api.events import CatchupCompleted, CatchupFailed, Event
from schedtui_engine.api.run import Run
from schedtui_engine.config.settings import SCHEDULE_NAME
from schedtui_engine.definition import validate
from schedtui_engine.definition.builder import GroupBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse, caller
from schedtui_engine.definition.signatures import check_takes
from schedtui_engine.definition.task_collection import Tasks
from schedtui_engine.definition.validate import Length, PathLike, Units

Listener = tuple[type[Event], Callable[[Any], object]]
E = TypeVar("E", bound=Event)
OnReplay = TypeVar("OnReplay", bound=Callable[[int, list[Run]], object])
OnFailure = TypeVar("OnFailure", bound=Callable[[list[Run], list[Run]], object])


SourceFunction = TypeVar("SourceFunction", bound=Callable[[Tasks], object])


class SourceDeclaration(Struct, frozen=True):
    """What `Schedule.dynamic` was given."""

    name: str
    function: Callable[[Tasks], object]
    refresh_seconds: float
    place: CallSite
    groups: tuple[GroupBuilder, ...]  # Those that were open around it.


class Schedule(Tasks):
    """An application's tasks. A schedule file makes exactly one."""

    _NOUN = "schedule"
    _made: ClassVar[list["Schedule"] | None] = None  # While a file loads.

    def __init__(
        self,
        timezone: str | tzinfo | None = None,
        *,
        name: str = "",
        cli: str | Sequence[PathLike] | None = None,
        django: str | None = None,
        reuse_worker: bool = False,
    ) -> None:
        """`name` tells it from other schedules on the same state, and is by default its file's.

        `cli` is what `command` runs, by default `python -m`. `django` names a settings module to set up.
        """
        super().__init__()
        self._place = caller()
        if Schedule._made is not None:
            Schedule._made.append(self)
        if not (isinstance(name, str) and re.fullmatch(SCHEDULE_NAME, name)):
            raise Misuse("a schedule's name has up to 100 letters, digits and _ . -")
        self._name = name
        self._zone_given = timezone is not None
        self._zone = "UTC" if timezone is None else validate.zone(timezone)
        self._cli = [sys.executable, "-m"]
        self._one_server = True
        self._sources: dict[str, SourceDeclaration] = {}
        self._factories: dict[Any, tuple[Callable[..., object], CallSite]] = {}
        self._listeners: list[Listener] = []
        self._pass_listeners: list[Listener] = []
        self._advice: list[Iterator[str]] = []  # Generators, which only `check` runs.
        self._crontabs: list[Path] = []
        self._crontab_lines: Counter[tuple[str, ...]] = Counter()
        self._reuse_worker = validate.flag("reuse_worker", reuse_worker)
        self._django = None if django is None else validate.text("the Django settings module", django)
        if self._django:
            from schedtui_engine.definition import django_site

            self._django = django_site.settings_module(self._django)
            self._cli = django_site.set_up(self._django, self._place.file)
            if timezone is None:
                django_site.refuse_unstated_zone()
        if cli is not None:
            words = shlex.split(cli) if isinstance(cli, str) else validate.flattened([cli])
            self._cli = [validate.word("a word of cli", word) for word in words]
            if not self._cli:
                raise Misuse("cli is empty")

    def crontab(self, path: PathLike, system: bool = False) -> None:
        """Adds the lines of a crontab, relative to this file. A `system` one has a user column."""
        from schedtui_engine.definition.crontab.reading import include

        file = Path(validate.path("the crontab's path", path)).expanduser()
        self._crontabs.append(file)
        include(
            self, Path(self._place.file).absolute().parent / file, validate.flag("system", system), self._crontab_lines
        )

    def celery_beat(self, app: Any, database: bool | None = None) -> None:
        """Adds the entries of a Celery app's `beat_schedule`, and with `database` the rows of django-celery-beat."""
        from schedtui_engine.definition.queues import beat

        beat.include(self, app, database is not None and validate.flag("database", database))
        from schedtui_engine.definition.queues import beat_rows  # It imports Celery, which a wrong `app` may lack.

        if database:
            self.dynamic(name="celery-beat")(beat_rows.source(self, app, caller()))
        is_stated = any("wait_for_result" in group._values for group in self._open_groups)
        self._advice.append(beat.advice(app, caller(), is_stated=is_stated))
        self._advice.append(beat_rows.advice(self, app, caller(), database))

    @overload
    def dynamic(self, refresh: SourceFunction, /) -> SourceFunction: ...
    @overload
    def dynamic(
        self, refresh: Length | None = None, *, name: str = "", **units: Unpack[Units]
    ) -> Callable[[SourceFunction], SourceFunction]: ...
    def dynamic(self, refresh: Any = None, *, name: str = "", **units: Unpack[Units]) -> Any:
        """Decorates a function that adds tasks to its argument, from the application's data.

        It is called at each tick from cron, and under `work` every `refresh`, by default a minute. Its tasks have its
        name as a tag.
        """
        if callable(refresh):
            return self.dynamic()(refresh)
        seconds, place = validate.length("refresh", validate.one_length("dynamic", refresh, units, 60)), caller()
        if seconds < 1:
            raise Misuse("refresh must be at least a second")

        def register(function: SourceFunction) -> SourceFunction:
            check_takes(function, "a dynamic source", "tasks")
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise Misuse("a dynamic source adds tasks to its argument; as a generator, it would add none")
            (label,) = validate.labels("the source's name", [name or getattr(function, "__name__", "<lambda>")])
            if label == "<lambda>":
                raise Misuse("this source has no name; write dynamic(name=...)")
            if earlier := self._sources.get(label):
                raise Misuse(f"the source at {earlier.place} is called {label!r} too; write dynamic(name=...)")
            self._sources[label] = SourceDeclaration(label, function, seconds, place, tuple(self._open_groups))
            return function

        return register

    def always_on_one_server(self, enabled: bool = True) -> Self:
        """This is the default. With `False`, tasks run on every server unless they say `on_one_server()`."""
        self._one_server = validate.flag("enabled", enabled)
        return self

    def provide(self, kind: type, factory: Callable[..., object]) -> Self:
        """Fills each parameter that is annotated `kind` with what `factory` returns, anew for each call."""
        if not callable(kind) or not callable(factory):
            raise Misuse("provide() takes a type and a function that makes one")
        if kind is Run or kind in self._factories:
            raise Misuse(f"{kind.__name__} is already provided")
        self._factories[kind] = factory, caller()
        return self

    @overload
    def listen(self, event: type[E]) -> Callable[[Callable[[E], Any]], Callable[[E], Any]]: ...
    @overload
    def listen(self, event: type[E], listener: Callable[[E], Any]) -> Callable[[E], Any]: ...
    def listen(self, event: type[E], listener: Callable[[E], Any] | None = None) -> Callable[..., Any]:
        """Calls `listener` with each event of this class from `schedtui.events`. Also a decorator."""
        if not (isinstance(event, type) and issubclass(event, Event)):
            raise Misuse("listen() takes a class from schedtui.events first, such as TaskFailed")

        def register(function: Callable[[E], Any]) -> Callable[[E], Any]:
            check_takes(function, "a listener", "event")
            self._listeners.append((event, function))
            return function

        return register if listener is None else register(listener)

    def on_replay(self, hook: OnReplay) -> OnReplay:
        """Calls `hook(count, details)` after a catch-up pass that did anything. Also a decorator."""
        check_takes(hook, "the on_replay() hook", "count", "details")
        self._pass_listeners.append((CatchupCompleted, lambda event: hook(event.replayed, event.details)))
        return hook

    def on_failure(self, hook: OnFailure) -> OnFailure:
        """Calls `hook(new_failures, exhausted)` after a pass with first failures or give-ups. Also a decorator."""
        check_takes(hook, "the schedule's on_failure() hook", "new_failures", "exhausted")
        self._pass_listeners.append((CatchupFailed, lambda event: hook(event.new_failures, event.exhausted)))
        return hook
