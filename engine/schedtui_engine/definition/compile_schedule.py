"""From the calls that a user chained to checked tasks, as one host in one environment sees them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from msgspec import json
from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.definition import limits
from schedtui_engine.definition.compile_code import CodeCompiler
from schedtui_engine.definition.compile_task import Identity, LoadContext, TaskCompiler
from schedtui_engine.definition.event_loop import awaited
from schedtui_engine.definition.load_errors import located
from schedtui_engine.definition.loaded_schedule import Loaded, TaskSource
from schedtui_engine.definition.naming import Namer
from schedtui_engine.definition.schedule import Listener, Schedule
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Release, SourceSpec
from schedtui_engine.model.task import Task


def compile_schedule(
    schedule: Schedule,
    *,
    environment: str,
    host: str,
    now: float,
    per_host: bool = False,
    path: str = "",
    folder: str = "",
) -> Loaded:
    """Raises `LoadError`. `path` is the schedule's file, by default the one that made the `Schedule`."""
    given = Path(path or schedule._place.file).absolute()
    if not (schedule._tasks or schedule._sources or schedule._crontabs):
        schedule._check_groups()
        raise schedule._place.error("the schedule has no tasks")
    home = Path(folder or given.parent.resolve())
    context = LoadContext(schedule, home, Namer(home, given.stem), environment, host, per_host)
    compiler, code = TaskCompiler(context, now), CodeCompiler(schedule)
    schedule._check_groups()
    identities = compiler.identify(schedule._tasks)

    tasks, definitions, outlets, former_ids, declared = [], {}, {}, {}, []
    for order, identity in enumerate(identities):
        try:
            task = compiler.task(identity, order)
            definition = code.definition(identity.builder, task.key)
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

    specs = tuple(SourceSpec(each.name, each.refresh_seconds, each.place.short) for each in schedule._sources.values())
    listeners = _listeners(schedule)
    heard = (event for event in get_args(AnyEvent) if any(issubclass(event, kind) for kind, _ in listeners))
    id = digest(json.encode([tasks, specs]))
    return Loaded(
        release=Release(
            id=id,
            schedule_digest=id if declared == tasks else digest(json.encode([declared, specs])),
            tasks=tuple(tasks),
            name=schedule._name,
            zone=_zone_of(schedule, tasks),
            dynamic=specs,
            outlets=outlets,
            secrets=compiler.secrets.shared,
            former_ids=former_ids,
            listened_events=frozenset(event.__name__ for event in heard),
            watched_files=tuple(
                dict.fromkeys([str(given), *(str(given.parent / each) for each in schedule._crontabs)])
            ),
        ),
        folder=str(home),
        definitions=definitions,
        sources=_sources(context, identities),
        listeners=listeners,
    )


def compile_for(task: Task, schedule: Schedule, *, environment: str, host: str, file: Path) -> Loaded | None:
    """Only the code that a worker needs to run `task`. None unless it is plainly where the first load found it."""
    context, definitions = LoadContext(schedule, file.parent, Namer(file.parent, file.stem), environment, host), {}
    if not task.dynamic_source:
        builder = schedule._tasks[task.order]._with_groups() if task.order < len(schedule._tasks) else None
        if not (builder and builder._is_in(environment) and host in builder._values.get("on_host", (host,))):
            return None
        name = builder._values.get("name") or context.namer.summary(builder._body)
        if (name, builder._place.short) != (task.name, task.place):
            return None
        definitions[task.definition_id] = CodeCompiler(schedule).definition(builder, task.key)
    return Loaded(
        release=Release(id="", schedule_digest="", tasks=()),
        folder=str(file.parent),
        definitions=definitions,
        sources=_sources(context, ()) if task.dynamic_source else {},
        listeners=_listeners(schedule),
    )


def _zone_of(schedule: Schedule, tasks: list[Task]) -> str:
    """A crontab states no zone for the whole, so it has the one that most of its lines have."""
    if schedule._zone_given or not (schedule._crontabs and tasks):
        return schedule._zone
    return Counter(task.timing.zone for task in tasks).most_common(1)[0][0]


def _sources(context: LoadContext, beside: Sequence[Identity]) -> dict[str, TaskSource]:
    if not (declarations := context.schedule._sources.values()):
        return {}
    from schedtui_engine.definition.sources import DynamicSource

    return {
        each.name: DynamicSource(each, order, context, beside) for order, each in enumerate(declarations, limits.TASKS)
    }


def _listeners(schedule: Schedule) -> tuple[Listener, ...]:
    return tuple((kind, partial(awaited, hear)) for kind, hear in (*schedule._listeners, *schedule._pass_listeners))


def _as_every_host_sees(task: Task) -> Task:
    if task.own_host:
        return replace(task, id="", key="", own_host="*", dormant="")
    return replace(task, dormant="") if task.dormant else task
