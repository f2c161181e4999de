"""What a task or a group keeps of its chained calls. Every worker makes all of them again, so they must be cheap."""

from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache, wraps
from types import NoneType
from typing import Any, Self, TypeVar

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.clauses import Clause, joined

C = TypeVar("C", bound="Calls")

# Tasks with no lists or tables share this one. So `_lists` and `_tables` are always replaced, never changed in place.
EMPTY: dict[str, Any] = {}
_PLAIN = frozenset({str, int, float, bool, NoneType, timedelta})  # Equal values of one such type mean the same.


class Calls:
    """Each method checks its arguments, and keeps them as clauses or under its own name.

    A task's entry in `_values` replaces its group's. Its entries in `_lists` and `_tables` are added to the group's.
    """

    __slots__ = ("_clauses", "_lists", "_tables", "_values")

    def __init__(self) -> None:
        self._clauses: tuple[Clause, ...] = ()
        self._values: dict[str, Any] = {}
        self._lists: dict[str, tuple[Any, ...]] = EMPTY
        self._tables: dict[str, dict[str, Any]] = EMPTY

    def _add(self, *clauses: Clause) -> Self:
        self._clauses = joined(self._clauses, clauses) if self._clauses else clauses
        return self

    def _set(self, method: str, value: object, conflict: str = "") -> Self:
        if self._values.setdefault(method, value) != value:
            raise Misuse(conflict or f"{method}() contradicts an earlier {method}()")
        return self

    def _append(self, key: str, *values: object) -> Self:
        if values:
            self._lists = self._lists | {key: self._lists.get(key, ()) + values}
        return self

    def _merge(self, method: str, values: dict[str, Any]) -> Self:
        table = dict(self._tables.get(method, {}))
        self._tables = self._tables | {method: table}
        for name, value in values.items():
            if table.setdefault(name, value) != value:
                raise Misuse(f"{method}() contradicts an earlier {method}() about {name}")
        return self


def remembering(*names: str) -> Callable[[type[C]], type[C]]:
    """Has these methods of a class, or else all its public ones, check each set of plain arguments only once.

    Such a method depends only on its arguments, keeps no call site, adds no table and calls no other public method.
    """

    def decorate(kind: type[C]) -> type[C]:
        for name in names or [name for name in vars(kind) if not name.startswith("_")]:
            setattr(kind, name, _remembered(kind, getattr(kind, name)))
        return kind

    return decorate


def _remembered(kind: type[Calls], method: Callable[..., object]) -> Callable[..., object]:
    @lru_cache(maxsize=65536, typed=True)
    def effect(*args: object, **kwargs: object) -> Calls | None:
        if not _PLAIN.issuperset(map(type, (*args, *kwargs.values()))):
            return None
        Calls.__init__(blank := kind.__new__(kind))
        method(blank, *args, **kwargs)
        return blank

    bare: Calls | None = None  # The effect with no arguments, which is the commonest.

    @wraps(method)
    def call(self: Calls, /, *args: object, **kwargs: object) -> object:
        nonlocal bare
        try:
            if args or kwargs:
                known = effect(*args, **kwargs)
            elif (known := bare) is None:
                known = bare = effect()
        except TypeError:  # An argument has no hash, or the method does not take it.
            known = None
        if known is None:
            return method(self, *args, **kwargs)
        if values := known._values:
            own = self._values
            for key in values:
                if key in own:  # The method knows whether that is a contradiction.
                    return method(self, *args, **kwargs)
            own |= values
        if clauses := known._clauses:
            self._clauses = joined(self._clauses, clauses) if self._clauses else clauses
        if lists := known._lists:
            self._lists = joined_lists(self._lists, lists) if self._lists else lists
        return self

    return call


def joined_lists(first: dict[str, tuple[Any, ...]], second: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
    lists = first | second
    if len(lists) < len(first) + len(second):
        for key in first.keys() & second.keys():
            lists[key] = first[key] + second[key]
    return lists
