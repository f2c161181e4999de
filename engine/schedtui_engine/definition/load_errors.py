"""Turns whatever went wrong in a user's file into one message that starts with their line."""

import re
import sys
from pathlib import Path
from types import FunctionType

from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition.builder import Builder
from schedtui_engine.definition.place import Misuse, Place
from schedtui_engine.definition.schedule import Schedule

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def located(error: BaseException, fallback: Place) -> LoadError:
    if isinstance(error, LoadError) and not isinstance(error, Misuse):
        return error
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return Place(error.filename, error.lineno or 1).error(f"{type(error).__name__}: {error.msg}")
    return (_innermost_line(error, fallback.file) or fallback).error(_cause(error))


def _innermost_line(error: BaseException, schedule_file: str) -> Place | None:
    found = None
    step = error.__traceback__
    while step:
        file = step.tb_frame.f_code.co_filename
        package = str(step.tb_frame.f_globals.get("__name__")).partition(".")[0]
        ours = package in ("schedtui", "schedtui_engine") or package in sys.stdlib_module_names
        if file == schedule_file or not (ours or file.startswith("<") or _LIBRARY_FOLDERS & set(Path(file).parts)):
            found = Place(file, step.tb_lineno)
        step = step.tb_next
    return found


def _cause(error: BaseException) -> str:
    if isinstance(error, Misuse):
        return str(error)
    if isinstance(error, SystemExit):
        return f"SystemExit: the file exits while it loads, with {error.code!r}"
    if isinstance(error, AttributeError) and error.name:
        method = getattr(error.obj, "__func__", error.obj)
        if isinstance(method, FunctionType) and method.__module__.startswith(__package__):
            return uncalled(method.__name__)
        if isinstance(error.obj, Builder | Schedule):
            return _unknown_method(error.obj, error.name)
    text = re.sub(r"^(Builder|Frequencies|TaskBuilder)\.", "", str(error))
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def uncalled(method: str) -> str:
    return f"{method} is never called; write {method}()"


def _unknown_method(owner: object, name: str) -> str:
    from difflib import get_close_matches

    noun = type(owner).__name__.removesuffix("Builder").lower()
    methods = [method for method in dir(owner) if not method.startswith("_")]
    nearest = get_close_matches(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower(), methods, 1)
    return f"a {noun} has no method {name}()" + (f"; did you mean {nearest[0]}()?" if nearest else "")
