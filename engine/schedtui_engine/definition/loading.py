"""Loads a schedule file, and compiles its tasks as one host in one environment sees them.

The file is Python if its name ends in `.py`, and otherwise a crontab or a folder of them.
"""

import marshal
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import get_args

from msgspec import json
from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition import limits, machine_zone
from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.compile_code import CodeCompiler
from schedtui_engine.definition.compile_task import Identity, LoadContext, TaskCompiler
from schedtui_engine.definition.event_loop import awaited
from schedtui_engine.definition.load_errors import located, uncalled
from schedtui_engine.definition.loaded_schedule import Definition, Function, Loaded, TaskSource
from schedtui_engine.definition.naming import Namer
from schedtui_engine.definition.runnables import Reference
from schedtui_engine.definition.schedule import Listener, Schedule
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import NO_RELEASE, Release, SourceSpec
from schedtui_engine.model.task import Kind, Task

_CRON_D_NAME = re.compile(r"[\w-]+", re.ASCII)
_ENDS_IN_ATTRIBUTE = re.compile(rb"\.(\w+)[ \t]*(?:[\r\n#;]|\Z)")


def load(
    path: str,
    *,
    environment: str,
    host: str,
    now: float,
    per_host: bool = False,
    bytecode: bytes = b"",
    only: Task | str | None = None,
) -> Loaded:
    """Runs the user's file in this process, or the `bytecode` that an earlier load made. Raises only `LoadError`.

    `only` is the one task that a worker will serve, or the `outline` of an earlier load if it may serve any. If the
    schedule still fits that, its release is left empty, and a task's code is compiled when it is wanted.
    """
    return _load(path, environment, host, now, per_host, bytecode, only)[1]


def load_with_advice(
    path: str, *, environment: str, host: str, now: float, per_host: bool = False
) -> tuple[Loaded, list[str]]:
    """Also returns a sentence for each thing that loads but may not do what was meant."""
    from schedtui_engine.definition import advice

    schedule, loaded = _load(path, environment, host, now, per_host)
    ignored = crontabs_in(Path(path))[1] if Path(path).is_dir() else []
    notices = [
        f"{each.name} is not read: a name in such a folder has only letters, digits, _ and -." for each in ignored
    ]
    return loaded, [*notices, *advice.about(schedule, Path(loaded.folder), environment, host)]


def _load(
    path: str,
    environment: str,
    host: str,
    now: float,
    per_host: bool,
    bytecode: bytes = b"",
    only: Task | str | None = None,
) -> tuple[Schedule, Loaded]:
    given = Path(path).absolute()
    file = given.parent.resolve() / given.name
    if not (bytecode or os.path.lexists(file)):
        raise LoadError(f"{given}: there is no such file. `schedtui init` writes a schedule; --schedule names another.")
    machine_zone.remember_tz()
    try:
        bytecode = bytecode or (_compiled(file) if file.suffix.lower() == ".py" else b"")
        began = time.monotonic()
        schedule = _run(file, bytecode) if bytecode else _of_crontab(file)
        import_seconds = time.monotonic() - began
        if only and (loaded := _compile_for(only, schedule, environment=environment, host=host, file=file)):
            return schedule, loaded
        # Use the folder that was read. A deploy may have pointed the symlink at another one by now.
        loaded = compile_schedule(
            schedule,
            environment=environment,
            host=host,
            now=now,
            per_host=per_host,
            path=str(given),
            folder=str(file.parent),
        )
        return schedule, replace(loaded, bytecode=bytecode, import_seconds=import_seconds)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise located(error, CallSite(str(file))) from None


def check(loaded: Loaded) -> None:
    """Imports and checks each `"module:function"`, which a tick leaves until its run. Raises only `LoadError`."""
    for definition in loaded.definitions.values():
        if isinstance(definition.work, Function) and isinstance(reference := definition.work.call, Reference):
            try:
                reference.resolve()
            except (Exception, SystemExit) as error:
                raise located(error, reference.place) from None


def crontabs_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files of a `cron.d` folder that Debian's cron reads, and those that it ignores for their names."""
    files = sorted(each for each in folder.iterdir() if each.is_file() and not each.name.startswith("."))
    read = [each for each in files if _CRON_D_NAME.fullmatch(each.name)]
    return read, [each for each in files if each not in read]


def _of_crontab(file: Path) -> Schedule:
    schedule = Schedule()
    schedule._place = CallSite(str(file))
    files = crontabs_in(file)[0] if file.is_dir() else [file]
    if not files:
        raise schedule._place.error("this folder has no crontab. Name the schedule's file, or a cron.d folder")
    for each in files:
        schedule.crontab(each, system=file.is_dir())
    # They are watched through the path that was given, which may be a symlink.
    schedule._crontabs = [each.relative_to(file.parent) for each in dict.fromkeys([file, *files])]
    return schedule


def _compiled(file: Path) -> bytes:
    """The file is not imported, because Python's cache misses an edit of the same size within one second."""
    code = compile(source := limits.read_source(str(file)), str(file), "exec", dont_inherit=True)
    _refuse_uncalled_methods(source, str(file))
    return marshal.dumps(code)


def _run(file: Path, bytecode: bytes) -> Schedule:
    module = ModuleType(file.stem)
    module.__file__ = str(file)
    sys.path.insert(0, str(file.parent))
    if (src := file.with_name("src")).is_dir() and not (src / "__init__.py").exists():
        sys.path.append(str(src))  # It comes last, so that it hides neither the standard library nor an installed copy.
    if file.stem not in sys.stdlib_module_names and file.stem != "schedtui":
        sys.modules[file.stem] = module  # Importing it by name must not run it a second time.
    made: list[Schedule] = []
    Schedule._made = made
    try:
        exec(marshal.loads(bytecode), vars(module))
    finally:
        Schedule._made = None

    # A schedule counts even if its variable was assigned again, because its tasks must not vanish in silence.
    filled = [each for each in made if (each._tasks or each._sources) and each._place.file == str(file)]
    # `isinstance` would wake lazy objects, such as Django's settings.
    named = [value for value in vars(module).values() if issubclass(type(value), Schedule)]
    schedules: list[Schedule] = list(dict.fromkeys([*filled, *named]))
    if not schedules:
        raise Misuse("this file defines no schedule; it needs `schedule = Schedule()` at its top level")
    if len(schedules) > 1:
        schedules.sort(key=lambda each: each._place.line)
        raise schedules[1]._place.error(f"a file has one Schedule, and there is another at {schedules[0]._place}")
    if str(src) in sys.path:
        _let_commands_import(src, schedules[0])
    return schedules[0]


def _let_commands_import(src: Path, schedule: Schedule) -> None:
    """`command("shop.report")` starts another interpreter, which does not have this one's `sys.path`."""
    search_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(src)]))
    for task in schedule._tasks:
        if task._body.kind is Kind.COMMAND and "PYTHONPATH" not in task._with_groups()._tables.get("env", {}):
            task.env(PYTHONPATH=search_path)


def _refuse_uncalled_methods(source: bytes, file: str) -> None:
    """A chain that ends in `.without_overlapping` is valid Python, and would silently lack its lock."""
    suspects = {name.decode() for name in _ENDS_IN_ATTRIBUTE.findall(source)} & set(dir(TaskBuilder))
    if not suspects:
        return
    import ast

    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Attribute) and node.value.attr in suspects:
            raise CallSite(file, node.value.end_lineno or node.lineno).error(uncalled(node.value.attr))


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
            task, found = compiler.task(identity, order)
            definition = code.definition(identity.builder, task.key)
        except Exception as error:
            raise located(error, identity.builder._place) from None
        declared.append(_as_every_host_sees(task) if task.own_host or task.dormant else task)
        if identity.is_shadowed:
            continue
        tasks.append(task)
        definitions[task.id] = definition
        if found:
            outlets[task.id] = found
        if identity.unmasked_key:
            former_ids[task.id] = digest(identity.unmasked_key)

    specs = tuple(SourceSpec(each.name, each.refresh_seconds, each.place.short) for each in schedule._sources.values())
    listeners = _listeners(schedule)
    listened = (event for event in get_args(AnyEvent) if any(issubclass(event, kind) for kind, _ in listeners))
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
            listened_events=frozenset(event.__name__ for event in listened),
            watched_files=tuple(
                dict.fromkeys([str(given), *(str(given.parent / each) for each in schedule._crontabs)])
            ),
        ),
        folder=str(home),
        outline=_outline(context) if any(task.reuse_worker for task in tasks) else "",
        definitions=definitions,
        sources=_sources(context, identities),
        listeners=listeners,
    )


def _compile_for(only: Task | str, schedule: Schedule, *, environment: str, host: str, file: Path) -> Loaded | None:
    """None if a task has moved in the file, so that a full load is due."""
    context = LoadContext(schedule, file.parent, Namer(file.parent, file.stem), environment, host)
    code = CodeCompiler(schedule)

    def compile_code(order: int, key: str) -> Definition:
        try:
            return code.definition(schedule._tasks[order]._with_groups(), key)
        except Exception as error:
            raise located(error, schedule._tasks[order]._place) from None

    definitions = {}
    if isinstance(only, str):
        if only != _outline(context):
            return None
    elif not only.dynamic_source:
        if only.order >= len(schedule._tasks) or _mark(context, schedule._tasks[only.order]) != (only.name, only.place):
            return None
        definitions[only.definition_id] = compile_code(only.order, only.key)
    return Loaded(
        release=NO_RELEASE,
        folder=str(file.parent),
        definitions=definitions,
        compile_code=compile_code,
        sources=_sources(context, ()) if isinstance(only, str) or only.dynamic_source else {},
        listeners=_listeners(schedule),
    )


def _outline(context: LoadContext) -> str:
    """A digest of each task's name and line, and of which do not run here."""
    builders, summary = context.schedule._tasks, context.namer.summary
    names = [each._values.get("name") or summary(each._body) for each in builders]
    limited = not all(
        group._values.keys().isdisjoint(("environments", "on_host")) for group in context.schedule._groups
    )
    elsewhere = [
        order
        for order, each in enumerate(builders)
        if (limited or "environments" in each._values or "on_host" in each._values) and not _mark(context, each)
    ]
    return digest(json.encode([names, [each._place.line for each in builders], elsewhere]), 16)


def _mark(context: LoadContext, builder: TaskBuilder) -> tuple[str, str] | None:
    """Its name and place, by which a worker knows a task without compiling it. None if it does not run here."""
    if not (builder := builder._with_groups())._runs_on(context.environment, context.host):
        return None
    return builder._values.get("name") or context.namer.summary(builder._body), builder._place.short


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
    return replace(task, dormant="")
