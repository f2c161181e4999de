"""From the calls that a user chained to checked tasks, as one host in one environment sees them."""

import os
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

from msgspec import json
from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.definition import clauses, limits, work
from schedtui_engine.definition.builder import Builder, TaskBody, TaskBuilder
from schedtui_engine.definition.calendars import Calendars
from schedtui_engine.definition.load_errors import located
from schedtui_engine.definition.loaded import Command, Definition, Function, Hook, Loaded
from schedtui_engine.definition.naming import Namer, cut, storable
from schedtui_engine.definition.place import Misuse, Place
from schedtui_engine.definition.schedule import Schedule
from schedtui_engine.definition.signatures import Binder, awaited
from schedtui_engine.definition.task_secrets import TaskSecrets
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Outlets, Release
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.timing.slots import Timing

_FILTERS = frozenset({"when", "skip", "wait_until"})
_AFTER = frozenset({"after", "on_success", "on_failure"})
_HOOKS = _FILTERS | _AFTER | {"before"}
_OUTLETS = frozenset(Outlets.__struct_fields__)
_SECRET_URLS = ("ping_before", "ping_after", "ping_on_success", "ping_on_failure", "healthchecks", "alerts")


def compile_schedule(
    schedule: Schedule, *, environment: str, host: str, now: float, path: str = "", folder: str = ""
) -> Loaded:
    """Raises `LoadError`. `path` is the schedule's file, by default the one that made the `Schedule`."""
    given = Path(path or schedule._place.file).absolute()
    for group in schedule._groups:
        if not group._entered:
            raise group._place.error("this group holds no task; write `with schedule.group()...:` above its tasks")
    if not schedule._tasks:
        raise schedule._place.error("the schedule has no tasks")

    compiler = _Compiler(schedule, given, Path(folder or given.parent.resolve()), environment, host, now)
    for builder in schedule._tasks:
        try:
            compiler.add(builder)
        except Exception as error:
            raise located(error, builder._place) from None
    for close_connections in schedule._housekeeping:
        close_connections()  # What the file opened while it loaded must not be shared by the workers forked from here.

    listeners = (*schedule._listeners, *schedule._pass_listeners)
    heard = (event for event in get_args(AnyEvent) if any(issubclass(event, kind) for kind, _ in listeners))
    tasks = tuple(compiler.tasks.values())
    return Loaded(
        release=Release(
            id=digest(json.encode(tasks)),
            schedule_digest=digest(json.encode(compiler.declared)),
            tasks=tasks,
            outlets=compiler.outlets,
            secrets=compiler.secrets.shared,
            former_ids=compiler.former_ids,
            heard=frozenset(event.__name__ for event in heard),
            sources=tuple(dict.fromkeys([str(given), *(str(given.parent / each) for each in schedule._crontabs)])),
        ),
        folder=str(compiler.folder),
        definitions=compiler.definitions,
        listeners=tuple((kind, partial(awaited, listener)) for kind, listener in listeners),
        housekeeping=schedule._housekeeping,
    )


class _Compiler:
    def __init__(self, schedule: Schedule, path: Path, folder: Path, environment: str, host: str, now: float) -> None:
        self.folder = folder
        self.declared: list[Task] = []  # As every host sees them.
        self.tasks: dict[str, Task] = {}
        self.definitions: dict[str, Definition] = {}
        self.outlets: dict[str, Outlets] = {}
        self.secrets = TaskSecrets()
        self.former_ids: dict[str, str] = {}
        self._schedule = schedule
        self._environment = environment
        self._host = host
        self._places: dict[str, Place] = {}
        self._namer = Namer(folder, path.stem)
        self._calendars = Calendars(now)
        self._expanded = cache(os.path.expanduser)
        self._binder = Binder({})
        self._binder = Binder({kind: self._hook(*factory) for kind, factory in schedule._factories.items()})

    def add(self, builder: TaskBuilder) -> None:
        said = builder._with_groups()
        task, unmasked_key = self._task(builder._body, said)
        is_masked = unmasked_key != task.key
        self.declared.append(task)
        task = self._as_seen_here(task, said._values.get("environments", ()))
        definition = self._definition(builder._body, said, task.key)
        if rival := self.tasks.get(task.id):
            if task.dormant:
                return
            if not rival.dormant:
                raise Misuse(
                    f"this task and the one at {self._places[task.id]} have the same key, {task.key!r}; "
                    "give each a name() of its own"
                )
            del self.tasks[task.id]
            self.outlets.pop(task.id, None)
        self.tasks[task.id] = task
        self.definitions[task.id] = definition
        self._places[task.id] = said._place
        env = said._tables.get("env", {})
        if is_masked:
            self.former_ids[task.id] = digest(cut(f"{unmasked_key}@{self._host}") if task.own_host else unmasked_key)
        if "output" in said._values or not _OUTLETS.isdisjoint(said._lists) or self.secrets.own(env).values:
            self.outlets[task.id] = self._outlets(said)

    def _task(self, body: TaskBody, said: Builder) -> tuple[Task, str]:
        """The task, and the key that it would have with its secrets in it."""
        value, lists, env = said._values.get, said._lists, said._tables.get("env", {})
        timing = self._timing(said)
        at_boot = any(clause.pace is clauses.Pace.BOOT for clause in said._clauses)
        summary = self._namer.summary(body)
        if name := value("name"):
            name = key = storable(name)
        elif body.kind in (Kind.CALL, Kind.JOB) and "<lambda>" in summary.partition("(")[0]:
            raise Misuse("a lambda has no name to keep its ledger under; add .name(...)")
        else:
            name, key = summary, f"{summary}|{'@reboot' if at_boot else timing.expression}|{timing.zone}"
            key += f"|{timing.repeat_seconds}s" if timing.repeat_seconds else ""
        unmasked_key = cut(key)
        name, key = self.secrets.name_and_key(name, key, env)
        key = cut(key)
        task = Task(
            id=digest(key),
            key=key,
            name=cut(name, limits.NAME_LENGTH),
            kind=body.kind,
            timing=timing,
            summary=cut(self.secrets.masked(summary, env), limits.NAME_LENGTH),
            description=self.secrets.masked(storable(value("description", "")), env),
            place=said._place.short,
            jitter_seconds=value("jitter", 0),
            replay=value("replay_on_catchup"),
            lock_minutes=value("without_overlapping"),
            background=value("run_in_background", False),
            timeout_seconds=value("timeout"),
            warn_after_minutes=value("warn_after"),
            even_when_paused=value("even_when_paused", False),
            even_in_maintenance=value("even_in_maintenance_mode", False),
            own_host="*" if value("every_server", at_boot or not self._schedule._one_server) else "",
            hosts=value("on_host", ()),
            at_boot=at_boot,
            stores_output=value("store_output", True),
            conditional=not _FILTERS.isdisjoint(lists),
            has_before="before" in lists,
            has_after=not _AFTER.isdisjoint(lists),
        )
        return task, unmasked_key

    def _timing(self, said: Builder) -> Timing:
        if not said._clauses:
            raise Misuse("this task has no timing; add one, such as .daily() or .cron(...)")
        expression, repeat_seconds = clauses.resolve(said._clauses)
        windows = said._lists.get("unless_between", ())
        if between := said._values.get("between"):
            windows = (between, *windows)
        excepted = said._lists.get("except_on")
        zone = said._values.get("timezone", self._schedule._zone)
        timing = Timing(expression, zone, repeat_seconds, windows, self._calendars.days(excepted) if excepted else ())
        if windows and not timing.times_of_day:
            raise Misuse(f"between() or unless_between() shuts out every time of day that {expression!r} gives")
        return timing

    def _as_seen_here(self, task: Task, environments: tuple[str, ...]) -> Task:
        if task.own_host:
            key = cut(f"{task.key}@{self._host}")
            task = replace(task, id=digest(key), key=key, own_host=self._host)
        if environments and self._environment not in environments:
            return replace(task, dormant=f"only in {', '.join(environments)}")
        if task.hosts and self._host not in task.hosts:
            return replace(task, dormant=task.host_rule)
        return task

    def _definition(self, body: TaskBody, said: Builder, key: str) -> Definition:
        hooks = {name: tuple(self._hook(*each) for each in said._lists[name]) for name in said._lists if name in _HOOKS}
        env = said._tables.get("env", {})
        if self._schedule._django:
            env = {"DJANGO_SETTINGS_MODULE": self._schedule._django} | env
        return Definition(
            work=self._work(body, said, key),
            cwd=self._expanded(said._values.get("cwd", "")),
            env=env,
            user=said._values.get("user", ""),
            context=said._tables.get("with_context", {}),
            **hooks,
        )

    def _work(self, body: TaskBody, said: Builder, key: str) -> Command | Function:
        binder = self._binder
        if body.kind is Kind.CALL:
            return work.function(
                body.target, said._place, lambda target: work.called(binder.task(target, body.args, body.kwargs))
            )
        if body.kind is Kind.JOB:
            from schedtui_engine.definition.queues.jobs import job

            return job(body, said, key, binder)
        cli = self._schedule._cli if body.kind is Kind.COMMAND else ()
        return work.command(body, cli, said._values.get("shell", "/bin/sh"), said._values.get("stdin"), binder)

    def _hook(self, function: Any, place: Place) -> Hook:
        try:
            return self._binder.hook(function)
        except Misuse as error:
            raise place.error(error) from None

    def _outlets(self, said: Builder) -> Outlets:
        file, appends = said._values.get("output", ("", False))
        urls = [url for name in _SECRET_URLS for url in said._lists.get(name, ())]
        return Outlets(
            secrets=self.secrets.own(said._tables.get("env", {}), urls),
            output_file=str(self.folder / self._expanded(file)) if file else "",
            appends=appends,
            **{name: tuple(dict.fromkeys(each)) for name, each in said._lists.items() if name in _OUTLETS},
        )
