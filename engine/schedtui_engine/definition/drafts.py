"""Tasks and groups while the user's file is still chaining calls on them."""

from typing import Any, Self

from msgspec import Struct

from schedtui_engine.definition import arguments, clauses, limits
from schedtui_engine.definition.attributes import Attributes
from schedtui_engine.definition.place import Misuse, Place
from schedtui_engine.model.task import Kind


class Action(Struct, frozen=True):
    """What a task runs. For `exec` and `command`, `target` is the shell line, if any, and `args` the words."""

    kind: Kind
    target: Any
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}
    verbatim: bool = False  # From a crontab, whose paths are written out and so do not move with a release.


class Group(Attributes):
    """Gives its attributes to each task that is defined inside its `with` block."""

    __slots__ = ("_entered", "_open")

    def __init__(self, place: Place, open_groups: list["Group"]) -> None:
        super().__init__(place)
        self._open = open_groups
        self._entered = False

    def __enter__(self) -> Self:
        self._entered = True
        self._open.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.pop()


class Draft(Attributes):
    """One task. Every method returns it, so that calls chain."""

    __slots__ = ("_action", "_groups")

    def __init__(self, place: Place, action: Action, groups: tuple[Group, ...]) -> None:
        super().__init__(place)
        self._action = action
        self._groups = groups

    def name(self, name: str) -> Self:
        """The task's name and key. With one, it keeps its ledger when its command or timing changes."""
        return self._set("name", arguments.text("the name", name, limits.NAME_LENGTH).strip())

    def stdin(self, text: str) -> Self:
        """For `exec` and `command`: what the program reads from standard input."""
        return self._set("stdin", arguments.text("the standard input", text, empty=True))

    def _with_groups(self) -> Attributes:
        """All that holds for this task. Raises if one of its own calls is for another kind of task."""
        self._check_kind()
        if not self._groups:
            return self
        merged = Attributes(self._place)
        for layer in (*self._groups, self):
            merged._clauses = clauses.inherit(merged._clauses, layer._clauses)
            merged._values |= layer._values
            for key, values in layer._lists.items():
                merged._append(key, *values)
            for key, table in layer._tables.items():
                merged._tables[key] = merged._tables.get(key, {}) | table
        return merged

    def _check_kind(self) -> None:
        kind = self._action.kind
        if kind is not Kind.JOB and ("wait_for_result" in self._values or "queue_options" in self._tables):
            raise Misuse(f"wait_for_result() and queue_options() are for job(), not {kind}()")
        if "stdin" in self._values and kind in (Kind.CALL, Kind.JOB):
            raise Misuse(f"stdin() is for exec() and command(), not {kind}()")
        if "shell" in self._values and not (kind is Kind.EXEC and self._action.target):
            raise Misuse("shell() is for exec() with a string")
