"""Names and keys. They must be the same in every release, interpreter and process, and hold no secret."""

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from schedtui_engine.definition.builder import TaskBody
from schedtui_engine.definition.django_site import tasks_framework
from schedtui_engine.model.task import Kind
from schedtui_engine.text.masking import MASK, Secrets, without_passwords
from schedtui_engine.text.sanitising import encodable

KEY_LENGTH = 255

_NO_SECRETS = Secrets()
_PROJECT_FILES = ("pyproject.toml", "setup.py", "requirements.txt", "manage.py")


def cut(text: str, limit: int = KEY_LENGTH) -> str:
    """Text that is too long ends in a digest of all of it, and so stays distinct."""
    if len(text) <= limit:
        return text
    return f"{text[: limit - 41]}#{hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()}"


def storable(text: str) -> str:
    """Without URLs' passwords, and without bytes that are not UTF-8."""
    return text if text.isascii() and "://" not in text else without_passwords(encodable(text))


class Namer:
    """Describes what a task runs, with the release's folders as relative paths and the interpreter as `python`."""

    def __init__(self, folder: Path, module: str) -> None:
        # Only the resolved folder is made relative. A path through a symlink is the same in every release already,
        # and a task's name must not depend on the path by which the schedule was loaded.
        self._module = module
        self._stand_ins = {sys.executable: "python"}
        if sys.prefix != sys.base_prefix:
            self._stand_ins[sys.prefix] = "<venv>"
        for depth, each in enumerate(_release_folders(folder)):
            self._stand_ins[str(each)] = "/".join([".."] * depth) or "."
        self._stand_ins |= {shlex.quote(path): stand_in for path, stand_in in self._stand_ins.items()}
        longest_first = "|".join(map(re.escape, sorted(self._stand_ins, key=len, reverse=True)))
        self._paths = re.compile(rf"(?:(?<![\w.])|(?<=-\w))(?:{longest_first})(?![\w.-])")

    def summary(self, body: TaskBody) -> str:
        if body.kind in (Kind.CALL, Kind.JOB):
            text = self._call(body.target, body.args, body.kwargs)
        else:
            text = body.target if body.verbatim else self._portable(body.target)
            if body.args:
                text = " ".join([text, *map(self._word, body.args)]).lstrip()
        return storable(text)

    def summary_without_arguments(self, body: TaskBody) -> str:
        """The summary of a dynamic task. Its arguments are the application's data, and must not be stored."""
        if body.kind in (Kind.CALL, Kind.JOB):
            function, has_arguments, _ = self.summary(body).partition("(")
            return f"{function}(...)" if has_arguments else function
        program = replace(body, args=() if body.target else body.args[:1])
        return self.summary(program) + ("" if program == body else " ...")

    def _word(self, word: object) -> str:
        return shlex.quote(self._portable(word)) if isinstance(word, str) else self._value(word)

    def _call(self, target: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> str:
        if isinstance(target, partial):
            return self._call(target.func, target.args + args, target.keywords | kwargs)
        if not (args or kwargs):
            return self._function(target)
        shown = [*map(self._value, args), *(f"{name}={self._value(kwargs[name])}" for name in sorted(kwargs))]
        return f"{self._function(target)}({', '.join(shown)})"

    def _function(self, target: Any) -> str:
        if isinstance(target, str):
            return target.replace(":", ".")
        if isinstance(target, dict) and "task" in target:  # A Celery signature.
            return self._call(target["task"], tuple(target["args"]), target["kwargs"])
        if hasattr(target, "actor_name"):  # A Dramatiq actor.
            target = target.fn
        elif hasattr(target, "apply_async"):  # A Celery task.
            return str(target.name)
        elif tasks_framework(target):
            target = target.func
        named = target if hasattr(target, "__qualname__") else type(target)
        module = getattr(named, "__module__", None)
        return (
            str(named.__qualname__) if module in (self._module, "__main__", None) else f"{module}.{named.__qualname__}"
        )

    def _value(self, value: object) -> str:
        """Plain values as Python writes them. Others by type, since an address or today's date would change the key."""
        if type(value) is int:
            return str(value)
        if isinstance(value, Enum):
            return f"{type(value).__name__}.{value.name}"
        if isinstance(value, str | os.PathLike):
            return repr(self._portable(os.fsdecode(value)))
        if value is None or isinstance(value, int | float | Decimal | time | timedelta):
            return str(value)
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self._value, value))}]"
        if isinstance(value, set | frozenset):
            return f"{{{', '.join(sorted(map(self._value, value)))}}}"
        if isinstance(value, dict):
            return f"{{{', '.join(sorted(f'{self._value(key)}: {self._value(value[key])}' for key in value))}}}"
        return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')}>"

    def _portable(self, text: str) -> str:
        return self._paths.sub(lambda path: self._stand_ins[path[0]], text) if "/" in text else text


def _release_folders(folder: Path) -> list[Path]:
    """The schedule's folder, and those above it as far as the project's top, which a deploy replaces too."""
    folders = [folder, *folder.parents][:-1]
    depth = next((n for n, each in enumerate(folders) if any((each / file).exists() for file in _PROJECT_FILES)), 0)
    return folders[: depth + 1]


class TaskSecrets:
    """Finds each task's secrets, and keeps them out of its name and key.

    Make it after the schedule's file has run, since that may add secrets to the environment.
    """

    def __init__(self) -> None:
        self.shared = Secrets.of(os.environ)
        self._in_names = self.shared.for_names()
        self._maskers: dict[Secrets, Callable[[str], str]] = {}
        self._variables: Mapping[str, str] = {}
        self._own = _NO_SECRETS
        self._mask = self._mask_shared = self._masker(_NO_SECRETS)
        self._alike: dict[str, dict[str, int]] = {}  # For each masked key, the number of each key that gives it.

    def _masker(self, own: Secrets) -> Callable[[str], str]:
        if own not in self._maskers:  # Many tasks have the same secrets, and the same command.
            self._maskers[own] = cache((self._in_names | own.for_names()).mask)
        return self._maskers[own]

    def own(self, variables: Mapping[str, str], urls: Iterable[str] = ()) -> Secrets:
        """The secrets of one task. The lines of a crontab share their variables, so the last answer is kept."""
        if variables and variables != self._variables:
            self._variables, self._own = variables, Secrets.of(variables)
            self._mask = self._masker(self._own)
        own = self._own if variables else _NO_SECRETS
        return own | Secrets.of({}, urls) if urls else own

    def masked(self, text: str, variables: Mapping[str, str]) -> str:
        """Masks the name, command or description of a task that has these variables."""
        if not variables:
            return self._mask_shared(text)
        self.own(variables)
        return self._mask(text)

    def name_and_key(self, name: str, key: str, variables: Mapping[str, str]) -> tuple[str, str]:
        """`key` begins with `name`. Tasks that differ only in a secret are numbered from the second on."""
        if MASK not in (shown := self.masked(name, variables)):
            return name, key
        rest = key[len(name) :]
        alike = self._alike.setdefault(shown + rest, {})
        if (number := alike.setdefault(key, len(alike) + 1)) > 1:
            shown += f" #{number}"
        return shown, shown + rest
