"""Turns whatever went wrong in a user's file into one message that starts with their line."""

import re
import sys
from pathlib import Path
from types import FunctionType

from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition.builder import Builder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.task_collection import Tasks

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: number for number, word in enumerate(f"{_SMALL} eighteen nineteen".split(), 1)}
_NUMBERS |= {word: number * 10 for number, word in enumerate(_TENS.split(), 2)} | {"other": 2}


def located(error: BaseException, fallback: CallSite) -> LoadError:
    if isinstance(error, LoadError) and not isinstance(error, Misuse):
        return error
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return CallSite(error.filename, error.lineno or 1).error(f"{type(error).__name__}: {error.msg}")
    return (_innermost_line(error, fallback.file) or fallback).error(_cause(error))


def _innermost_line(error: BaseException, schedule_file: str) -> CallSite | None:
    found = None
    step = error.__traceback__
    while step:
        file = step.tb_frame.f_code.co_filename
        package = str(step.tb_frame.f_globals.get("__name__")).partition(".")[0]
        ours = package in ("schedtui", "schedtui_engine") or package in sys.stdlib_module_names
        if file == schedule_file or not (ours or file.startswith("<") or _LIBRARY_FOLDERS & set(Path(file).parts)):
            found = CallSite(file, step.tb_lineno)
        step = step.tb_next
    return found


def _cause(error: BaseException) -> str:
    if isinstance(error, Misuse):
        return str(error)
    if isinstance(error, SystemExit):
        return f"SystemExit: the code exits while the schedule is read, with {error.code!r}"
    if isinstance(error, AttributeError) and error.name:
        method = getattr(error.obj, "__func__", error.obj)
        if isinstance(method, FunctionType) and method.__module__.startswith(__package__):
            return uncalled(method.__name__)
        if isinstance(error.obj, Builder | Tasks):
            return _unknown_method(error.obj, error.name)
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return (
            f"ModuleNotFoundError: {error}. schedtui imports your code with its own Python, in {sys.prefix}. If your "
            "application has another environment, install schedtui into that one, and not with pipx or uv tool"
        )
    text = re.sub(r"^(Builder|Frequencies|TaskBuilder|Tasks)\.", "", str(error))
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def uncalled(method: str) -> str:
    return f"{method} is never called; write {method}()"


def _unknown_method(owner: object, name: str) -> str:
    from difflib import get_close_matches

    noun = type(owner).__name__.removesuffix("Builder").lower().replace("tasks", "source's argument")
    methods = [method for method in dir(owner) if not method.startswith("_")]
    spelled = re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[a-z])(?=[0-9])", "_", name).lower()
    if spelled not in methods and "every" in methods and (call := _as_every(spelled)):
        return f"a {noun} has no method {name}(); write {call}"
    nearest = get_close_matches(spelled, methods, 1)
    return f"a {noun} has no method {name}()" + (f"; did you mean {nearest[0]}()?" if nearest else "")


def _as_every(name: str) -> str:
    """The call that a name such as `every_two_weeks` means. The method with the nearest spelling has another pace."""
    name = "every_two_weeks" if name in ("fortnightly", "biweekly") else name
    if not (parts := re.fullmatch(r"every_(\w*?)_?(second|minute|hour|day|week|month|year)s?", name, re.ASCII)):
        return ""
    counts = [int(word[:9]) if word.isdigit() else _NUMBERS.get(word, 0) for word in (parts[1] or "one").split("_")]
    unit, size = ("month", 12) if parts[2] == "year" else (parts[2], 1)
    return f"every({unit}s={sum(counts) * size})" if all(counts) else ""
