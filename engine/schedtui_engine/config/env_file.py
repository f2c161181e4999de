"""The `env_file` setting: variables for the settings and for tasks, in python-dotenv's format."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.files import read_text
from schedtui_engine.config.settings import Settings

MAX_VALUE_LENGTH = 100_000  # Linux starts no program that has a variable above 128 KiB.
MAX_TOTAL_LENGTH = 1_000_000


class Assignment(Struct, frozen=True):
    value: str
    place: str


def read(file: Path, environ: Mapping[str, str]) -> dict[str, Assignment]:
    """The file's variables that `environ` does not have. Raises only `BadInput`, which never quotes a value."""
    # `dotenv_values` would skip a bad line, and would let the file beat the environment inside `${...}`.
    from dotenv.parser import parse_stream
    from dotenv.variables import Variable, parse_variables

    if (text := read_text(file)) is None:
        raise BadInput(f"env_file names {file}, which does not exist. Where none is needed, set SCHEDTUI_ENV_FILE=''.")
    found: dict[str, Assignment] = {}
    values: dict[str, str] = {}
    known = ChainMap(dict(environ), values)
    total = 0
    for name, written, (source, line), error in parse_stream(io.StringIO(text, newline=None)):
        blank_lines = source[: -len(source.lstrip())].count("\n")  # The parser counts from before them.
        place = f"{file}:{line + blank_lines}"
        if error or "\0" in source or (name is not None and not re.fullmatch(r"[\w.-]+", name)):
            raise BadInput(f"{place}: this line is not NAME=value, or has a quote that is not closed")
        if name is None or written is None:
            continue
        name, value = name.upper() if is_setting(name) else name, ""
        is_used = is_setting(name) and name not in environ
        for part in parse_variables(written):
            # An empty variable inside a setting could silently name another state, or turn alerts off.
            if is_used and isinstance(part, Variable) and part.default is None and not known.get(part.name):
                raise BadInput(f"{place}: {name} uses the variable {part.name[:60]}, which is empty or not set")
            value += part.resolve(known)
            if len(value) > MAX_VALUE_LENGTH:
                raise BadInput(f"{place}: a value is limited to {MAX_VALUE_LENGTH:,} characters")
        if (total := total + len(value)) > MAX_TOTAL_LENGTH:
            raise BadInput(f"{place}: the values together are limited to {MAX_TOTAL_LENGTH:,} characters")
        if name not in environ:
            values[name], found[name] = value, Assignment(value, place)
    return found


def names_in(file: Path) -> list[str]:
    """The variables of a file that `env_file` does not name. It may be another tool's, so errors are ignored."""
    try:
        text = (file.is_file() and read_text(file)) or ""
    except (BadInput, OSError):
        return []
    return list(dict.fromkeys(re.findall(r"^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=", text, re.MULTILINE)))


def is_setting(variable: str) -> bool:
    return variable.upper().startswith("SCHEDTUI_")


def export(settings: Settings) -> None:
    """Puts the file's variables into this process's environment, from which the schedule and its tasks inherit them.

    The settings among them stay out, because a relative path in one would mean another file in a task's folder.
    """
    if settings.env_file:
        if "SCHEDTUI_ENV_FILE" in os.environ:  # A task that calls `schedtui` from another folder must find it too.
            os.environ["SCHEDTUI_ENV_FILE"] = settings.env_file
        found = read(Path(settings.env_file), os.environ)
        for name, each in found.items():
            if not is_setting(name):  # As bytes, because the locale may have no way to write the text.
                os.environb[name.encode()] = each.value.encode(errors="surrogateescape")
