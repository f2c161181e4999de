"""The methods that add tasks: `exec`, `command`, `call`, `job` and `group`."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from schedtui_engine.api.run import Run
from schedtui_engine.definition import django_site, limits, validate
from schedtui_engine.definition.builder import GroupBuilder, TaskBody, TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse, caller
from schedtui_engine.definition.signatures import is_function
from schedtui_engine.definition.validate import PathLike
from schedtui_engine.model.task import Kind

Word = PathLike | float | Callable[[Run], object]

_CALL = Kind.CALL  # In Python 3.11, looking up a member of an enum takes as long as a call.
_REFERENCE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


class DjangoTask(Protocol):
    """What Django's `@task` makes. It cannot be called."""

    def enqueue(self, *args: Any, **kwargs: Any) -> object: ...


class Tasks:
    """The methods that add tasks. A schedule has them, and so has the argument of a dynamic source."""

    _NOUN = "source"
    _TASK, _GROUP = TaskBuilder, GroupBuilder

    def __init__(self, groups: Sequence[GroupBuilder] = ()) -> None:
        self._tasks: list[TaskBuilder] = []
        self._groups: list[GroupBuilder] = []
        self._open_groups = list(groups)

    def exec(self, command: PathLike | Sequence[Word], *args: Word) -> TaskBuilder:
        """Runs a string through `/bin/sh -c`, or a list with no shell. Further arguments are quoted."""
        if isinstance(command, str):
            return self._add(TaskBody(Kind.EXEC, validate.text("the command", command), _words(args)), caller())
        if not isinstance(command, list | tuple | os.PathLike):
            raise Misuse(f"exec() takes a string or a list, not {type(command).__name__}; call() takes a function")
        return self._add(TaskBody(Kind.EXEC, "", _program([command, *args])), caller())

    def command(self, *words: Word) -> TaskBuilder:
        """Runs the application's own command line: `Schedule(cli=...)`, `manage.py` or `python -m`."""
        first, *rest = _program(words)
        leading = shlex.split(first) if isinstance(first, str) and isinstance(words[0], str) else [first]
        return self._add(TaskBody(Kind.COMMAND, "", (*leading, *rest)), caller())

    def call(self, function: Callable[..., object] | DjangoTask | str, /, *args: Any, **kwargs: Any) -> TaskBuilder:
        """Calls a function, which may be `async`, a Django task or `"module:function"`. Returning `False` fails."""
        target = function if callable(function) else _target("call", function)
        return self._add(TaskBody(_CALL, target, args, kwargs), caller())

    def job(self, task: Callable[..., object] | DjangoTask | str, /, *args: Any, **kwargs: Any) -> TaskBuilder:
        """Hands a Celery, RQ, Dramatiq or Django job to its queue. A plain function runs as with `call`."""
        return self._add(TaskBody(Kind.JOB, _target("job", task), args, kwargs), caller())

    def group(self) -> GroupBuilder:
        """`with schedule.group().daily():` gives those attributes to the tasks inside. Their own calls win."""
        self._groups.append(self._GROUP(caller(), self._open_groups))
        return self._groups[-1]

    def _add(self, body: TaskBody, place: CallSite) -> TaskBuilder:
        if len(self._tasks) >= limits.TASKS:
            raise Misuse(f"a {self._NOUN} has at most {limits.TASKS:,} tasks")
        builder = self._TASK(place, body, tuple(self._open_groups))
        self._tasks.append(builder)
        return builder

    def _check_groups(self) -> None:
        for group in self._groups:
            if not group._entered:
                raise group._place.error("this group holds no task; write `with schedule.group()...:` above its tasks")


def _words(values: Sequence[object]) -> tuple[Any, ...]:
    if not values:
        return ()
    if any(isinstance(value, set | frozenset) for value in values):
        raise Misuse("the words of a command need an order: give a list, not a set")
    words = validate.flattened(values)
    return tuple(word if is_function(word) else validate.word("an argument", word) for word in words)


def _program(values: Sequence[object]) -> tuple[Any, ...]:
    words = _words(values)
    if not words or (isinstance(words[0], str) and not words[0].strip()):
        raise Misuse("the command is empty")
    return words


def _target(method: str, target: object) -> object:
    if isinstance(target, str) and not _REFERENCE.fullmatch(target):
        raise Misuse(f"{method}() takes a function or 'module:function', not {target[:100]!r}")
    if not (isinstance(target, str) or callable(target) or django_site.tasks_framework(target)):
        raise Misuse(f"{method}() takes a function, not {type(target).__name__}; pass it without calling it")
    return target
