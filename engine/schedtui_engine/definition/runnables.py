"""Turns what a task runs into the command or function that the worker starts."""

import os
import pkgutil
import shlex
import shutil
from collections.abc import Callable, Sequence
from functools import cache
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from schedtui_engine.api.run import Run
from schedtui_engine.definition.builder import TaskBody
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.django_site import tasks_framework
from schedtui_engine.definition.loaded_schedule import Command, Function, Hook
from schedtui_engine.definition.signatures import Binder
from schedtui_engine.model.ledger import Status

Start = Callable[[Run], Status]


@cache
def shell_words(given: str | None, pipefail: bool) -> tuple[str, ...]:
    """Debian's `sh` has no pipefail, so bash stands in for it. Alpine has no bash, but its `sh` has pipefail."""
    if pipefail:
        return given or shutil.which("bash") or "/bin/sh", "-o", "pipefail", "-c"
    return given or "/bin/sh", "-c"


def command(body: TaskBody, cli: Sequence[str], shell: Sequence[str], stdin: str | None, binder: Binder) -> Command:
    """`cli` goes before the words."""
    words = [word if isinstance(word, str) else binder.hook(word) for word in body.args]
    line = as_written(body.target) if body.verbatim else body.target

    def argv(run: Run) -> list[str]:
        given = [word if isinstance(word, str) else _word_of(word, run) for word in words]
        if not line:
            return [*cli, *given]
        return [*shell, f"{line.rstrip()} {shlex.join(given)}" if given else line]

    is_fixed = all(isinstance(word, str) for word in words)
    return Command(argv, None if stdin is None else stdin.encode(errors="surrogateescape"), is_fixed)


def as_written(text: str) -> str:
    """A crontab's text, in the form that gives a program the file's own bytes whatever the locale."""
    return text if text.isascii() else os.fsdecode(text.encode(errors="surrogateescape"))


def _word_of(function: Hook, run: Run) -> str:
    if (word := function(run)) is None:
        raise ValueError("a function that gives an argument of the command returned None")
    return str(word)


def function(target: Any, place: CallSite, prepare: Callable[[Any], Start]) -> Function:
    """`prepare` checks the real function and says how to start it."""
    return Function(Reference(target, place, prepare) if isinstance(target, str) else prepare(target))


def called(hook: Hook) -> Start:
    def start(run: Run) -> Status:
        if isinstance(result := hook(run), GeneratorType | AsyncGeneratorType):
            raise TypeError(f"it returned the generator {result.__name__}(), so none of that code has run")
        return Status.FAILED if result is False else Status.SUCCEEDED

    return start


class Reference:
    """A `"module:function"`. Only a run that needs it pays for the import, or suffers from a broken one."""

    def __init__(self, name: str, place: CallSite, prepare: Callable[[Any], Start]) -> None:
        self.name = name
        self.place = place
        self._prepare = prepare
        self._start: Start | None = None

    def resolve(self) -> Start:
        if self._start is None:
            target = pkgutil.resolve_name(self.name)
            if not (callable(target) or tasks_framework(target)):
                raise Misuse(f"{self.name} is not a function")
            self._start = self._prepare(target)
        return self._start

    def __call__(self, run: Run) -> Status:
        return self.resolve()(run)
