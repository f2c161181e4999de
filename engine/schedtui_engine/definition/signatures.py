"""Fits users' functions, whatever they take, to what the worker calls: a function of the run."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from inspect import Parameter, Signature
from types import FunctionType, MethodType, NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from schedtui_engine.api.run import Run
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.event_loop import awaited
from schedtui_engine.definition.loaded_schedule import Hook

AnyFunction = Callable[..., object]
# What to pass for the parameters that the scheduler fills: by position among the user's arguments, and by name.
_Fills = tuple[list[tuple[int, Hook]], dict[str, Hook]]

_UNFIT = "does not fit its arguments"
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Binder:
    """Fills the parameters that are annotated `Run` or a provided type. It reads each function's signature once."""

    def __init__(self, provided: Mapping[Any, Hook]) -> None:
        self._sources: dict[Any, Hook] = {Run: _the_run, **provided}
        self._known: dict[tuple[object, ...], tuple[object, _Fills]] = {}

    def hook(self, function: AnyFunction) -> Hook:
        """Adapts a function that takes either no arguments or the run."""
        fills = self._fills(function, 0, (), is_hook=True)
        return partial(_call, function, fills, (), {})

    def task(self, function: AnyFunction, args: Sequence[object], kwargs: Mapping[str, object]) -> Hook:
        fills = self._fills(function, len(args), tuple(kwargs), is_hook=False)
        return partial(_call, function, fills, args, kwargs)

    def _fills(self, function: AnyFunction, count: int, names: tuple[str, ...], is_hook: bool) -> _Fills:
        # Lambdas made in one loop share their code, so their signature is read only once.
        plain = type(function) is FunctionType and not annotations_of(function) and not function.__dict__
        shape = id(function.__code__ if plain else function), count, names, is_hook
        if shape not in self._known:
            self._known[shape] = function, self._plan(function, count, names, is_hook)  # Kept, so its id is not reused.
        return self._known[shape][1]

    def _plan(self, function: AnyFunction, count: int, names: tuple[str, ...], is_hook: bool) -> _Fills:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise Misuse(f"{_label(function)} is a generator, so calling it would run none of its code")
        by_position: list[tuple[int, Hook]] = []
        by_name: dict[str, Hook] = {}
        if (signature := _signature(function)) is None:
            return by_position, by_name
        run_is_free = True
        # An untyped `run` takes one of the given arguments only if they are enough for it too.
        required = [e for e in signature.parameters.values() if e.kind in _POSITIONAL and e.default is Parameter.empty]
        is_short = not is_hook and count < sum(e.name not in names and not self._source(function, e) for e in required)
        for index, parameter in enumerate(signature.parameters.values()):
            if parameter.kind in _VARIADIC or parameter.name in names:
                continue
            next_in_line = parameter.kind in _POSITIONAL and index <= count + len(by_position)
            has_argument = parameter.kind in _POSITIONAL and index < count + len(by_position)
            annotation = self._annotation(function, parameter.annotation)
            source = self._source(function, parameter)
            untyped = annotation in (Parameter.empty, Any, object) and (is_short or not has_argument)
            if (
                untyped
                and run_is_free
                and parameter.default is Parameter.empty
                and (is_hook or parameter.name == "run")
            ):
                source = _the_run
            if source is None:
                continue
            run_is_free = run_is_free and source is not _the_run
            if next_in_line:
                by_position.append((index, source))
            else:
                by_name[parameter.name] = source
        problem = "must take no arguments, or the Run" if is_hook else _UNFIT
        check_fits(function, count + len(by_position), [*names, *by_name], problem)
        return by_position, by_name

    def _source(self, function: AnyFunction, parameter: Parameter) -> Hook | None:
        annotation = self._annotation(function, parameter.annotation)
        return next((source for kind, source in self._sources.items() if kind == annotation), None)

    def _annotation(self, function: AnyFunction, annotation: object) -> object:
        """The type itself, also when it is quoted, optional or imported only for type checkers."""
        if isinstance(annotation, str):
            known = {getattr(kind, "__name__", ""): kind for kind in self._sources}
            try:
                return self._annotation(function, eval(annotation, known | _globals_of(function)))
            except Exception:
                return known.get(annotation.rpartition(".")[2], Any)
        kinds = [kind for kind in get_args(annotation) if kind is not NoneType]
        origin = get_origin(annotation)
        return kinds[0] if origin is Annotated or (origin in (Union, UnionType) and len(kinds) == 1) else annotation


def is_function(value: object) -> bool:
    """Whether an argument is to be called with the run. Other callables, such as classes, are values."""
    return isinstance(value, FunctionType | MethodType | partial)


def check_fits(function: AnyFunction, count: int, names: Iterable[str], problem: str = _UNFIT) -> None:
    try:
        if signature := _signature(function):
            signature.bind(*range(count), **dict.fromkeys(names))
    except TypeError as error:
        raise Misuse(f"{_label(function)} {problem}: {error}") from None


def check_takes(function: object, role: str, *parameters: str) -> None:
    if not callable(function):
        raise Misuse(f"{role} must be a function, not {type(function).__name__}")
    check_fits(function, len(parameters), (), f"is {role}, and must take ({', '.join(parameters)})")


def _call(
    function: AnyFunction, fills: _Fills, args: Sequence[object], kwargs: Mapping[str, object], run: Run
) -> object:
    positional = list(args)
    for index, source in fills[0]:
        positional.insert(index, source(run))
    return awaited(function, *positional, **kwargs, **{name: source(run) for name, source in fills[1].items()})


def _the_run(run: Run) -> Run:
    return run


def annotations_of(function: AnyFunction) -> dict[str, Any]:
    try:
        return function.__annotations__
    except NameError:  # From Python 3.14, an annotation may name what only type checkers import.
        annotationlib: Any = __import__("annotationlib")
        return dict(annotationlib.get_annotations(function, format=annotationlib.Format.STRING))


def _signature(function: AnyFunction) -> Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # Some built-in functions have none.
        return None
    except NameError:  # From Python 3.14, an annotation that names what only type checkers import.
        formats: Any = __import__("annotationlib").Format
        return inspect.signature(function, **{"annotation_format": formats.STRING})  # noqa: PIE804


def _globals_of(function: Any) -> dict[str, Any]:
    function = inspect.unwrap(function.func if isinstance(function, partial) else function)
    module = inspect.getmodule(function)
    return getattr(function, "__globals__", vars(module) if module else {})


def _label(function: object) -> str:
    function = function.func if isinstance(function, partial) else function
    return f"{getattr(function, '__name__', type(function).__name__)}()"
