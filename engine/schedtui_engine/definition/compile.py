"""From the calls that a user chained to checked tasks, as one host in one environment sees them."""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

from msgspec import Struct, json
from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.definition import limits, work
from schedtui_engine.definition.builder import TaskBody, TaskBuilder
from schedtui_engine.definition.clauses import Pace
from schedtui_engine.definition.dependencies import Dependencies, mentions_others
from schedtui_engine.definition.load_errors import located
from schedtui_engine.definition.loaded import Command, Definition, Function, Hook, Loaded
from schedtui_engine.definition.naming import Namer, cut, storable
from schedtui_engine.definition.place import Misuse, Place
from schedtui_engine.definition.schedule import Schedule
from schedtui_engine.definition.signatures import Binder, awaited
from schedtui_engine.definition.task_secrets import TaskSecrets
from schedtui_engine.definition.timings import TimingCompiler
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Outlets, Release, SourceSpec
from schedtui_engine.model.task import Kind, Resource, Task
from schedtui_engine.timing.expression import NEVER
from schedtui_engine.timing.slots import Timing

_FILTERS = frozenset({"when", "skip", "wait_until"})
_AFTER = frozenset({"after", "on_success", "on_failure"})
_HOOKS = _FILTERS | _AFTER | {"before"}
_OUTLETS = frozenset(Outlets.__struct_fields__)
# The field of `Task` that holds each method's value as it is.
_FIELDS = {
    "jitter": "jitter_seconds",
    "replay_on_catchup": "replay",
    "retry": "retry",
    "done_by": "done_by",
    "alert": "alert_after",
    "without_overlapping": "lock_minutes",
    "run_in_background": "background",
    "timeout": "timeout_seconds",
    "warn_after": "warn_after_minutes",
    "even_when_paused": "even_when_paused",
    "even_in_maintenance_mode": "even_in_maintenance",
    "on_host": "hosts",
    "store_output": "stores_output",
}
_SECRET_URLS = ("ping_before", "ping_after", "ping_on_success", "ping_on_failure", "healthchecks", "alerts")


def compile_schedule(
    schedule: Schedule, *, environment: str, host: str, now: float, path: str = "", folder: str = ""
) -> Loaded:
    """Raises `LoadError`. `path` is the schedule's file, by default the one that made the `Schedule`."""
    given = Path(path or schedule._place.file).absolute()
    if not (schedule._tasks or schedule._sources or schedule._crontabs):
        schedule._check_groups()
        raise schedule._place.error("the schedule has no tasks")
    home = Path(folder or given.parent.resolve())
    context = LoadContext(schedule, home, Namer(home, given.stem), environment, host)
    compiler, definer = Compiler(context, now), Definer(schedule)
    schedule._check_groups()
    identities = compiler.identify(schedule._tasks)

    tasks, definitions, outlets, former_ids, declared = [], {}, {}, {}, []
    for order, identity in enumerate(identities):
        try:
            task = compiler.task(identity, order)
            definition = definer.definition(identity.builder, task.key)
        except Exception as error:
            raise located(error, identity.builder._place) from None
        declared.append(_as_every_host_sees(task))
        if identity.is_shadowed:
            continue
        tasks.append(task)
        definitions[task.id] = definition
        if found := compiler.outlets(identity.builder):
            outlets[task.id] = found
        if identity.unmasked_key:
            former_ids[task.id] = digest(identity.unmasked_key)
    for close_connections in schedule._housekeeping:
        close_connections()  # A run must not inherit what the file opened while it loaded.

    sources = {}
    if schedule._sources:
        from schedtui_engine.definition.sources import DynamicSource

        for order, declaration in enumerate(schedule._sources.values(), limits.TASKS):
            compiler_at = partial(Compiler, context, beside=identities)
            sources[declaration.name] = DynamicSource(declaration, order, schedule, compiler_at, Definer)
    specs = tuple(SourceSpec(each.name, each.refresh_seconds, each.place.short) for each in schedule._sources.values())
    listeners = (*schedule._listeners, *schedule._pass_listeners)
    heard = (event for event in get_args(AnyEvent) if any(issubclass(event, kind) for kind, _ in listeners))
    return Loaded(
        release=Release(
            id=digest(json.encode([tasks, specs])),
            schedule_digest=digest(json.encode([declared, specs])),
            tasks=tuple(tasks),
            dynamic=specs,
            outlets=outlets,
            secrets=compiler.secrets.shared,
            former_ids=former_ids,
            heard=frozenset(event.__name__ for event in heard),
            sources=tuple(dict.fromkeys([str(given), *(str(given.parent / each) for each in schedule._crontabs)])),
        ),
        folder=str(home),
        definitions=definitions,
        sources=sources,
        listeners=tuple((kind, partial(awaited, listener)) for kind, listener in listeners),
        housekeeping=schedule._housekeeping,
    )


def _as_every_host_sees(task: Task) -> Task:
    if task.own_host:
        return replace(task, id="", key="", own_host="*", dormant="")
    return replace(task, dormant="") if task.dormant else task


class LoadContext(Struct, frozen=True):
    """Where a schedule was loaded. Its dynamic sources are compiled in the same context."""

    schedule: Schedule
    folder: Path
    namer: Namer
    environment: str
    host: str


class Identity(Struct, gc=False):
    """As much of a task as it takes to tell it from the others."""

    builder: TaskBuilder  # With its groups merged in.
    name: str
    key: str
    timing: Timing
    summary: str  # Empty until it is needed, for a task with a name.
    unmasked_key: str  # The key with its secrets in it, if it has any.
    own_host: str
    at_boot: bool
    is_shadowed: bool = False  # Another task has its key here, and this one is for another environment or host.


class Compiler:
    """Makes the data of tasks: those of the schedule, or those of one reading of a source `beside` them."""

    def __init__(self, context: LoadContext, now: float, beside: Sequence[Identity] = ()) -> None:
        self.secrets = TaskSecrets()
        self._context = context
        self._beside = beside
        self._timings = TimingCompiler(context.schedule._zone, now)

    def identify(self, builders: Sequence[TaskBuilder]) -> list[Identity]:
        """Gives each task its timing and its key, and checks the tasks against each other. Raises `LoadError`."""
        merged = [builder._with_groups() for builder in builders]
        if mentions_others(merged):
            everything = [*(each.builder for each in self._beside), *merged]
            dependencies = Dependencies(everything, self._context.environment, self._name, self._timings.timing)
            merged = dependencies.resolved()[len(self._beside) :]
        identities = []
        holders = {each.key: each for each in self._beside if not each.is_shadowed}
        sharing: dict[str, list[Identity]] = {}
        for builder in merged:
            try:
                identity = self._identity(builder)
                if holders.setdefault(identity.key, identity) is not identity:
                    self._share_key(identity, holders, sharing)
            except Exception as error:
                raise located(error, builder._place) from None
            identities.append(identity)
        return identities

    def task(self, identity: Identity, order: int, source: str = "") -> Task:
        builder = identity.builder
        value, lists, tables = builder._values.get, builder._lists, builder._tables
        env = tables.get("env", {})
        summary = identity.summary or self._context.namer.summary(builder._body)
        description = value("description", "")
        task = Task(
            id=digest(identity.key),
            key=identity.key,
            name=cut(identity.name, limits.NAME_LENGTH),
            named=value("name") is not None,
            kind=builder._body.kind,
            timing=identity.timing,
            summary=cut(self.secrets.masked(summary, env), limits.NAME_LENGTH),
            description=description and self.secrets.masked(storable(description), env),
            place=builder._place.short,
            order=order,
            source=source,
            tags=(source,) if source else (),
            own_host=identity.own_host,
            dormant=self._dormant(builder),
            at_boot=identity.at_boot,
            **{_FIELDS[method]: each for method, each in builder._values.items() if method in _FIELDS},
        )
        return self._with_lists(task, builder) if lists or "params" in tables else task

    def outlets(self, builder: TaskBuilder) -> Outlets | None:
        lists, env = builder._lists, builder._tables.get("env", {})
        if "output" not in builder._values and _OUTLETS.isdisjoint(lists) and not self.secrets.own(env).values:
            return None
        file, appends = builder._values.get("output", ("", False))
        return Outlets(
            secrets=self.secrets.own(env, [url for name in _SECRET_URLS for url in lists.get(name, ())]),
            output_file=str(self._context.folder / os.path.expanduser(file)) if file else "",  # noqa: PTH111
            appends=appends,
            mail_from=builder._values.get("email_from", ""),
            **{name: tuple(dict.fromkeys(each)) for name, each in lists.items() if name in _OUTLETS},
        )

    def _with_lists(self, task: Task, builder: TaskBuilder) -> Task:
        """Adds what few tasks have, so that the others do not pay for it."""
        lists, params = builder._lists, tuple(builder._tables.get("params", {}).values())
        required = [param.name for param in params if param.default is None]
        if required and (task.at_boot or task.timing.fires):
            raise Misuse(
                f"the param {required[0]} has no default, so a slot could not run; "
                "give it a default value, or make the task by_hand()"
            )
        return replace(
            task,
            params=params,
            tags=tuple(sorted({*task.tags, *lists.get("tag", ())})),
            needs=self._names(lists.get("needs", ())),
            renamed_from=self._names(lists.get("renamed_from", ())),
            uses=tuple(Resource(*each) for each in sorted({each[:2] for each in lists.get("uses", ())})),
            conditional=not _FILTERS.isdisjoint(lists),
            has_own_alerts="alerts" in lists,
            has_before="before" in lists,
            has_after=not _AFTER.isdisjoint(lists),
        )

    def _names(self, mentions: Sequence[tuple[str, Place]]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.secrets.masked(name, {}) for name, _ in mentions))

    def _name(self, builder: TaskBuilder) -> str:
        name = builder._values.get("name")
        return storable(name) if name else self._context.namer.summary(builder._body)

    def _identity(self, builder: TaskBuilder) -> Identity:
        timing = self._timings.timing(builder)
        at_boot = timing.expression == NEVER and any(each.pace is Pace.BOOT for each in builder._clauses)
        name = unmasked_key = self._name(builder)
        summary = ""
        if "name" not in builder._values:
            if builder._body.kind in (Kind.CALL, Kind.JOB) and "<lambda>" in name.partition("(")[0]:
                raise Misuse("a lambda has no name to keep its ledger under; add .name(...)")
            summary, unmasked_key = name, f"{name}|{_in_key(timing, at_boot)}"
        name, key = self.secrets.name_and_key(name, unmasked_key, builder._tables.get("env", {}))
        key, unmasked_key = cut(key), cut(unmasked_key) if unmasked_key != key else ""
        own_host = ""
        if builder._values.get("every_server", at_boot or not self._context.schedule._one_server):
            own_host = self._context.host
            key, unmasked_key = cut(f"{key}@{own_host}"), unmasked_key and cut(f"{unmasked_key}@{own_host}")
        return Identity(builder, name, key, timing, summary, unmasked_key, own_host, at_boot)

    def _share_key(self, identity: Identity, holders: dict[str, Identity], sharing: dict[str, list[Identity]]) -> None:
        """Tasks may have one key only if they are for different environments or different hosts."""
        key, environment = identity.key, self._context.environment
        holder, hosts = holders[key], identity.builder._values.get("on_host", ())
        if any(holder is each for each in self._beside):
            raise _same_key(holder)
        if identity.builder._is_in(environment) and holder.builder._is_in(environment):
            for rival in sharing.setdefault(key, [holder]):
                theirs = rival.builder._values.get("on_host", ())
                if not (hosts and theirs and set(hosts).isdisjoint(theirs)):
                    raise _same_key(rival)
            sharing[key].append(identity)
            if not identity.own_host:  # Otherwise its key has the host in it already.
                identity.key, identity.unmasked_key = cut(f"{key}@{','.join(hosts)}"), ""
                if holders.setdefault(identity.key, identity) is not identity:
                    raise _same_key(holders[identity.key])
                return
        if identity.builder._is_in(environment) and not (key in sharing and self._dormant(identity.builder)):
            holder.is_shadowed, holders[key] = True, identity
        else:
            identity.is_shadowed = True

    def _dormant(self, builder: TaskBuilder) -> str:
        if not builder._is_in(self._context.environment):
            return f"only in {', '.join(builder._values['environments'])}"
        hosts = builder._values.get("on_host")
        return f"only on {', '.join(hosts)}" if hosts and self._context.host not in hosts else ""


def _same_key(other: Identity) -> Misuse:
    return Misuse(
        f"this task and the one at {other.builder._place} have the same key, {other.key!r}; "
        "give each a name() of its own"
    )


def _in_key(timing: Timing, at_boot: bool) -> str:
    """How often an unnamed task runs. Stored ledgers are found by this text, so it must never change."""
    if at_boot or timing.by_hand:
        pace = "@reboot" if at_boot else "@by-hand"
    else:
        pace = timing.cron or " ".join(timing.fields)
    parts = (
        timing.repeat_seconds and f"{timing.repeat_seconds}s",
        timing.interval and f"every {timing.interval.count} {timing.interval.unit}",
        timing.business_day and f"business day {timing.business_day}",
        timing.once is not None and f"once {timing.once}",
    )
    return "|".join([pace, timing.zone, *(str(part) for part in parts if part)])


class Definer:
    """Makes the code of tasks, and checks that each function fits its arguments."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._expanded = cache(os.path.expanduser)
        self._binder = Binder({})
        self._binder = Binder({kind: self._hook(*factory) for kind, factory in schedule._factories.items()})

    def definition(self, builder: TaskBuilder, key: str) -> Definition:
        lists, env = builder._lists, builder._tables.get("env", {})
        hooks = {name: tuple(self._hook(*each) for each in lists[name]) for name in lists if name in _HOOKS}
        if self._schedule._django:
            env = {"DJANGO_SETTINGS_MODULE": self._schedule._django} | env
        return Definition(
            work=self._work(builder, key),
            cwd=self._expanded(builder._values.get("cwd", "")),
            env=env,
            user=builder._values.get("user", ""),
            context=builder._tables.get("with_context", {}),
            **hooks,
        )

    def _work(self, builder: TaskBuilder, key: str) -> Command | Function:
        body, binder, value = builder._body, self._binder, builder._values.get
        if body.kind in (Kind.EXEC, Kind.COMMAND):
            cli = self._schedule._cli if body.kind is Kind.COMMAND else ()
            return work.command(body, cli, value("shell", "/bin/sh"), value("stdin"), binder)
        params = builder._tables.get("params", {})
        if params and (twice := params.keys() & body.kwargs.keys()):
            raise Misuse(f"{min(twice)} is both an argument of {body.kind}() and a param")
        if body.kind is Kind.CALL:
            return work.function(body.target, builder._place, partial(self._call, body, params))
        from schedtui_engine.definition.queues.jobs import job

        from_run = {name: partial(_param, name) for name in params}
        return job(replace(body, kwargs=body.kwargs | from_run), builder, key, binder)

    def _call(self, body: TaskBody, params: dict[str, Any], target: Any) -> work.Start:
        binder = self._binder
        if not params:
            return work.called(binder.task(target, body.args, body.kwargs))
        binder.task(target, body.args, body.kwargs | params)  # Refuses a function that does not take them.
        return work.called(
            lambda run: binder.task(target, body.args, body.kwargs | {name: _param(name, run) for name in params})(run)
        )

    def _hook(self, function: Any, place: Place) -> Hook:
        try:
            return self._binder.hook(function)
        except Misuse as error:
            raise place.error(error) from None


def _param(name: str, run: Any) -> object:
    if name not in run.params:
        raise TypeError(f"this run has no value for the param {name}, which was declared after it was requested")
    return run.params[name]
