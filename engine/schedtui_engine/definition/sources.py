"""Dynamic sources: functions of the application that make tasks from its data.

One process calls the source, and any other may run its tasks. So each task's calls are pickled as its *recipe*, which
goes from one of our processes to another and is never stored. All of them have loaded the same schedule.
"""

import io
import marshal
import pickle
import sys
from collections.abc import Callable, Container, Sequence
from functools import cached_property, wraps
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

from msgspec import json
from msgspec.structs import replace

from schedtui_engine.definition.builder import NO_BODY, GroupBuilder, TaskBody, TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse, caller
from schedtui_engine.definition.compile_code import CodeCompiler
from schedtui_engine.definition.compile_task import Identity, LoadContext, TaskCompiler
from schedtui_engine.definition.event_loop import awaited
from schedtui_engine.definition.load_errors import located
from schedtui_engine.definition.loaded_schedule import Definition, Loaded
from schedtui_engine.definition.schedule import SourceDeclaration
from schedtui_engine.definition.signatures import annotations_of
from schedtui_engine.definition.task_collection import Tasks
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import DynamicTask, SourceReading, refuse_clashes
from schedtui_engine.model.task import Kind
from schedtui_engine.timing.slots import Timing

B = TypeVar("B", TaskBuilder, GroupBuilder)

_KINDS = tuple(Kind)


class DynamicSource:
    def __init__(
        self,
        declaration: SourceDeclaration,
        order: int,
        context: LoadContext,
        beside: Sequence[Identity],
    ) -> None:
        """`beside` holds the schedule's own tasks, which the source's may need and must not clash with."""
        self.name, self.place = declaration.name, declaration.place
        self._declaration, self._order, self._schedule = declaration, order, context.schedule
        self._context, self._beside = context, beside

    def read(self, now: float, known: Container[str] = ()) -> SourceReading:
        """Calls the source, and compiles the tasks whose digests are not `known`. Raises only `LoadError`.

        A task with a bad value is given as an invalid one, so that it does not hold up the others.
        """
        try:
            builders = self._call()
            compiler = TaskCompiler(self._context, now, self._beside, is_source=True)
            code = CodeCompiler(self._schedule)
            identities = compiler.identify(builders)
        except (Exception, SystemExit) as error:
            raise located(error, self.place) from None
        digests, new, packer = [], {}, _Packer(self._declaration.function)

        def add(identity: Identity) -> None:
            recipe, fingerprint = packer.pack(identity)
            if fingerprint not in known:
                task, outlets = compiler.task(identity, self._order, self.name)
                launch = code.definition(identity.builder, task.key).launch()  # Raises if its code is unusable.
                former_id = identity.unmasked_key and digest(identity.unmasked_key)
                new[fingerprint] = DynamicTask(task, outlets, recipe, launch, former_id)
            digests.append(fingerprint)

        for identity in (each for each in identities if not each.is_shadowed):
            try:
                add(identity)
            except Exception as error:
                invalid = compiler.set_aside(identity.builder, error)
                invalid._body = NO_BODY  # The body may be what is wrong, and the name no longer depends on it.
                add(replace(identity, builder=invalid))
        return SourceReading(digests, new)

    def definition(self, recipe: bytes) -> Definition:
        """The code of one task, without a call of the source. Raises only `LoadError`."""
        try:
            key, builder = _unpack(recipe)
            return CodeCompiler(self._schedule).definition(builder, key)
        except Exception as error:
            raise located(error, self.place) from None

    def _call(self) -> list[TaskBuilder]:
        schedule, tasks = self._schedule, _Tasks(self._declaration.groups)
        count = len(schedule._tasks)
        try:
            awaited(self._declaration.function, tasks)
        finally:
            misplaced, schedule._tasks[count:] = schedule._tasks[count:], []
        if misplaced:
            raise misplaced[0]._place.error("a dynamic source adds its tasks to its argument, not to the schedule")
        tasks._check_groups()
        return tasks._tasks


def _keeping_errors(kind: type[B]) -> type[B]:
    """The same builder, whose methods note a bad value on it instead of raising."""

    def lenient(method: Callable[..., B]) -> Callable[..., B]:
        @wraps(method)
        def call(builder: B, /, *args: object, **kwargs: object) -> B:
            try:
                return method(builder, *args, **kwargs)
            except Misuse as error:
                builder._values.setdefault("error", str(caller().error(error)))
                return builder

        return call

    methods = {name: lenient(getattr(kind, name)) for name in dir(kind) if not name.startswith("_")}
    return type(kind.__name__, (kind,), {"__slots__": (), **methods})


def _adding_anyway(method: Callable[..., TaskBuilder]) -> Any:
    @wraps(method)
    def call(tasks: Tasks, /, *args: object, **kwargs: object) -> TaskBuilder:
        try:
            return method(tasks, *args, **kwargs)
        except Misuse as error:
            builder = tasks._add(NO_BODY, place := caller())
            builder._values["error"] = str(place.error(error))
            return builder

    return call


class _Tasks(Tasks):
    _TASK, _GROUP = _keeping_errors(TaskBuilder), _keeping_errors(GroupBuilder)
    exec, command = _adding_anyway(Tasks.exec), _adding_anyway(Tasks.command)
    call, job = _adding_anyway(Tasks.call), _adding_anyway(Tasks.job)


def with_sources(loaded: Loaded, now: float) -> Loaded:
    """The schedule with the tasks that its sources give now, for `check` and for tests. Raises only `LoadError`."""
    release = loaded.release
    tasks = {task.id: task for task in release.tasks}
    outlets, definitions, digests = dict(release.outlets), dict(loaded.definitions), [release.id]
    for source in loaded.sources.values():
        reading = source.read(now)
        digests += reading.digests
        made = [each.task for each in reading.new.values()]
        refuse_clashes(source.place, made, [task for task in tasks.values() if task.dynamic_source])
        for each in reading.new.values():
            task = tasks[each.task.id] = each.task
            definitions[task.id] = source.definition(each.recipe)
            if each.outlets:
                outlets[task.id] = each.outlets
    release = replace(
        release,
        id=digest("".join(digests)),
        tasks=tuple(tasks.values()),
        outlets=outlets,
        answered_at=dict.fromkeys(loaded.sources, now),
    )
    return replace(loaded, release=release, definitions=definitions) if loaded.sources else loaded


class _Packer:
    """Makes the recipes of one reading. What many tasks share is pickled once."""

    def __init__(self, source: Callable[..., object]) -> None:
        self._targets: dict[int, bytes] = {}  # By id. The builders hold the targets, so no id is reused.
        self._timings: dict[Timing, bytes] = {}
        self._module = getattr(source, "__module__", "")

    @cached_property
    def _globals(self) -> dict[int, tuple[str, str]]:
        """Where to find each global of the source's module, and of the modules that it has imported."""
        own = sys.modules.get(self._module)
        modules = [value for value in vars(own).values() if type(value) is ModuleType] + [own] if own else []
        return {id(value): (module.__name__, name) for module in modules for name, value in vars(module).items()}

    def pack(self, identity: Identity) -> tuple[bytes, str]:
        """The recipe, and a digest that changes whenever the task or its code would."""
        builder, timing = identity.builder, identity.timing
        body, place = builder._body, builder._place
        if (target := self._targets.get(id(body.target))) is None:
            target = self._targets[id(body.target)] = self._pickled_target(body.target)
        if (when := self._timings.get(timing)) is None:
            when = self._timings[timing] = digest(json.encode(timing), 8).encode()
        runs = _KINDS.index(body.kind), target, body.args, body.kwargs
        calls = builder._values, builder._lists, builder._tables
        recipe = self._pickled((identity.key, identity.at_boot, place.file, place.line, runs, calls))
        return recipe, digest(recipe + when, 8)

    def _pickled_target(self, target: Any) -> bytes:
        pickled = self._pickled(target)
        # Celery unpickles a task or a signature into its current app, which may have another broker.
        if hasattr(target, "apply_async") and pickle.loads(pickled).app != target.app:
            raise Misuse("this Celery task is not of Celery's current app; name it as text, as in job('module:task')")
        return pickled

    def _pickled(self, value: object) -> bytes:
        try:
            return pickle.dumps(value)
        except Exception:  # A class's own `__reduce__` may raise anything.
            pass
        file = io.BytesIO()
        try:
            _CodePickler(file, self._globals).dump(value)
        except Exception as error:
            raise Misuse(
                f"a dynamic task runs in another process, and one of its arguments cannot be sent there ({error}); "
                "pass an id, and look the object up in the task"
            ) from None
        return file.getvalue()


class _CodePickler(pickle.Pickler):
    """Also sends lambdas and inner functions, and refers to module-level objects by name.

    Such a function sees the globals of its module in the process that runs it. cloudpickle would copy them, which fails
    for a connection pool.
    """

    def __init__(self, file: io.BytesIO, module_globals: dict[int, tuple[str, str]]) -> None:
        super().__init__(file)
        self._globals = module_globals

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self._globals:
            return _global, self._globals[id(value)]
        if type(value) is FunctionType and value.__globals__.get(value.__qualname__) is not value:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            names = ("__name__", "__qualname__", "__defaults__", "__kwdefaults__", "__dict__")
            attributes = {name: getattr(value, name) for name in names} | {"__annotations__": annotations_of(value)}
            code = marshal.dumps(value.__code__, 2)  # Later versions give bytes that depend on reference counts.
            return _function, (code, value.__globals__["__name__"], cells, attributes)
        return NotImplemented


def _global(module: str, name: str) -> object:
    __import__(module)
    return vars(sys.modules[module])[name]


def _function(code: bytes, module: str, cells: list[object], attributes: dict[str, object]) -> FunctionType:
    __import__(module)
    function = FunctionType(marshal.loads(code), vars(sys.modules[module]), closure=tuple(map(CellType, cells)))
    for name, value in attributes.items():
        setattr(function, name, value)
    return function


def _unpack(recipe: bytes) -> tuple[str, TaskBuilder]:
    key, _, file, line, (kind, target, args, kwargs), calls = pickle.loads(recipe)
    builder = TaskBuilder(CallSite(file, line), TaskBody(_KINDS[kind], pickle.loads(target), args, kwargs), ())
    builder._values, builder._lists, builder._tables = calls
    return key, builder
