"""Finds the settings.

A flag beats `SCHEDTUI_<NAME>`, which beats the same name in `env_file`, which beats the TOML file beside the schedule.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert

from schedtui_engine.base.errors import BadInput, StoreError
from schedtui_engine.config import env_file
from schedtui_engine.config.files import read_text
from schedtui_engine.config.settings import Settings, is_run_variable
from schedtui_engine.text.masking import without_passwords
from schedtui_engine.text.sanitising import as_path, as_typed

SECRET_SETTINGS = ("alerts", "heartbeat_url", "mail")

_NAMES = Settings.__struct_fields__
_DEFAULTS = Settings()
_PATHS = ("schedule", "state", "env_file")
_STATE_NAME = r"[\w-]{1,100}"
_SWITCH_WORDS = {"yes": True, "on": True, "no": False, "off": False}
# Kubernetes sets these in every pod of a namespace that has a Service called schedtui.
_SERVICE_LINK = r"SCHEDTUI_(\w+_)?(SERVICE_HOST|SERVICE_PORT\w*|PORT|PORT_\d+_\w+)"
_SHAPES = {
    "prefix": "a letter or _, then up to 29 letters, digits and _ : . -",
    "environment": "a name of up to 100 letters, digits and _ . -",
    "name": "a name of up to 100 letters, digits and _ . -",
    "alerts": "a list of URLs",
    "heartbeat_url": "an http:// or https:// URL",
}


class _Given(Struct, frozen=True):
    value: Any
    place: str  # Where it was given: a flag, a variable, or a file and line.
    folder: Path | None = None  # A relative path starts here. None means the current folder.
    expands: bool = False  # Whether `${NAME}` is still to be filled in.


def load_settings(
    *, schedule: str | None = None, state: str | None = None, environ: Mapping[str, str] = os.environ, **flags: Any
) -> Settings:
    """A flag that is None was not given. Raises only `BadInput`."""
    given = {name: _Given(environ[each], each) for each in environ if (name := _setting_of(each, each))}
    for name, value in {"schedule": schedule, "state": state, **flags}.items():
        if value is not None:
            place = f"--{name.replace('_', '-')}"
            given[_known(name, place)] = _Given(value, place)

    if "state" in given and (named := _state_called(given["state"], environ)):
        given |= {name: each for name, each in named.items() if name == "state" or flags.get(name) is None}
    if "env_file" in given:  # It is read first, because it may name the schedule.
        given, environ = _with_env_file(given["env_file"], given, environ)
    path, in_file = _find_schedule(given.get("schedule"), environ)
    if "env_file" in in_file and "env_file" not in given:
        given, environ = _with_env_file(in_file["env_file"], given, environ)
        if "schedule" in given and Path(_checked("schedule", given["schedule"], environ)) != path:
            place = given["schedule"].place
            raise BadInput(f"{place}: this file belongs to {path}, and so cannot name another schedule")
    values = {name: _checked(name, each, environ) for name, each in (in_file | given).items() if name != "schedule"}
    return Settings(**{"host": os.uname().nodename or _DEFAULTS.host, **values, "schedule": str(path)})


def state_names(environ: Mapping[str, str] = os.environ) -> list[str]:
    """Those in the user's own `schedtui/config.toml`. Each can be given as the state."""
    return list(_named_states(environ))


def schedule_in(folder: Path) -> str:
    """The schedule that a command started there would use, with no flag and no variable."""
    named = _from_file(folder).get("schedule")
    return str(_checked("schedule", named, {}) if named else folder / _DEFAULTS.schedule)


def _state_called(given: _Given, environ: Mapping[str, str]) -> dict[str, _Given] | None:
    name = as_typed(str(given.value).strip())
    if not re.fullmatch(_STATE_NAME, name):
        return None
    states, is_file = _named_states(environ), os.path.isfile(name)  # noqa: PTH113
    if not (named := states.get(name)):
        # If a misspelt name were taken for a path, it would start a second state and repeat slots.
        if states and not is_file:
            known = ", ".join(states)
            raise BadInput(
                f"{given.place}: no state is named {name}. Choose from {known}, or write ./{name} for a file."
            )
        return None
    if is_file:
        raise BadInput(f"{given.place}: {name} is a file here, and also named at {named['state'].place}. Rename one.")
    return {"prefix": _Given(_DEFAULTS.prefix, given.place)} | named


def _named_states(environ: Mapping[str, str]) -> dict[str, dict[str, _Given]]:
    folder = environ.get("XDG_CONFIG_HOME") or Path(environ.get("HOME") or os.path.expanduser("~"), ".config")  # noqa: PTH111
    file = Path(folder, "schedtui", "config.toml")
    text, found = read_text(file) or "", {}
    table = _toml(file, text)
    if table.keys() - {"states"} or not isinstance(table.get("states", {}), dict):
        raise BadInput(f'{file}: it holds only states. Write [states], and under that a line such as billing = "URL".')
    for name, entry in table.get("states", {}).items():
        place = _place_of(file, text, rf"(states\.[\"']?)?{re.escape(name)}(?!-)")
        entry = entry if isinstance(entry, dict) else {"state": entry}
        if not re.fullmatch(_STATE_NAME, name):
            raise BadInput(f"{place}: a state's name has up to 100 letters, digits, _ and -")
        if "state" not in entry or entry.keys() - {"state", "prefix", "environment"}:
            raise BadInput(f"{place}: {name} must have `state`, and may have `prefix` and `environment`")
        found[name] = {key: _Given(value, place, file.parent, expands=True) for key, value in entry.items()}
    return found


def _find_schedule(given: _Given | None, environ: Mapping[str, str]) -> tuple[Path, dict[str, _Given]]:
    """The schedule's path, and the settings in the file beside it."""
    if given:
        path = Path(_checked("schedule", given, environ))
        return path, _from_file(path.parent)
    here = _current_folder(environ)
    found = _from_file(here)
    if "schedule" not in found:
        return here / _DEFAULTS.schedule, found
    path = Path(_checked("schedule", found["schedule"], environ))
    if path.parent == here:
        return path, found
    # Refuse other settings here. A tick that starts in another folder would not find them.
    if stray := next((name for name in found if name != "schedule"), None):
        beside = path.with_name("schedtui.toml")
        raise BadInput(f"{found[stray].place}: settings belong beside the schedule. Move {stray} to {beside}.")
    return path, _from_file(path.parent)


def _current_folder(environ: Mapping[str, str]) -> Path:
    """Prefers the shell's name for the folder, so that `cd /srv/current` keeps the symlink that a deploy moves."""
    try:
        real, named = Path.cwd(), Path(environ.get("PWD", ""))
    except OSError as error:
        raise BadInput(f"cannot use the current folder: {error.strerror}") from None
    return named if named.is_absolute() and os.path.realpath(named) == str(real) else real


def _setting_of(variable: str, place: str) -> str | None:
    """The setting that a variable gives, if it gives one."""
    name = variable.removeprefix("SCHEDTUI_").lower()
    if not variable.startswith("SCHEDTUI_") or is_run_variable(variable):
        return None
    if name not in _NAMES and re.fullmatch(_SERVICE_LINK, variable):
        return None
    return _known(name, place, as_variable=True)


def _with_env_file(
    named: _Given, given: dict[str, _Given], environ: Mapping[str, str]
) -> tuple[dict[str, _Given], Mapping[str, str]]:
    """Adds the file's settings to `given`, and its variables to `environ`."""
    if not (path := _checked("env_file", named, environ)):
        return given, environ
    assignments = env_file.read(Path(path), environ)
    in_file = {
        name: _Given(each.value, each.place, Path(path).parent)
        for variable, each in assignments.items()
        if (name := _setting_of(variable, each.place)) and name != "env_file"
    }
    return in_file | given, {name: each.value for name, each in assignments.items()} | dict(environ)


def _from_file(folder: Path) -> dict[str, _Given]:
    own, project = folder / "schedtui.toml", folder / "pyproject.toml"
    own_text, project_text = read_text(own), read_text(project) or ""
    # A pyproject.toml with no table of ours is not parsed, so that its mistakes cannot stop a tick.
    shared = _table(project, project_text, "tool", "schedtui") if re.search(r"tool\W+schedtui", project_text) else {}
    found = _table(own, own_text) if own_text else {}
    if shared and found:
        raise BadInput(f"both {own} and {project} hold settings. Keep them in one of the two.")
    return found or shared


def _toml(file: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise BadInput(f"{file}{f':{line[1]}' if line else ''}: not valid TOML: {error}") from None


def _place_of(file: Path, text: str, key_pattern: str, start: int = 0) -> str:
    at = re.compile(rf"^[ \t\[\"']*{key_pattern}\b", re.MULTILINE).search(text, start)
    return f"{file}:{len(text[: at.end() if at else start + 1].splitlines())}"


def _table(file: Path, text: str, *path: str) -> dict[str, _Given]:
    table: Any = _toml(file, text)
    for step in path:
        table = table.get(step, {})
        if not isinstance(table, dict):
            raise BadInput(f"{file}: {'.'.join(path)} must be a table")
    start = max(text.find(".".join(path)), 0)
    found = {}
    for key, value in table.items():
        place = _place_of(file, text, re.escape(key), start)
        if isinstance(value, dict) and key not in _NAMES:
            raise BadInput(f"{place}: settings go at the top of the file, under no heading. Remove [{key[:60]}].")
        if (name := _known(key.lower().replace("-", "_"), place)) in found:
            raise BadInput(f"{place}: {name} is set twice")
        found[name] = _Given(value, place, file.parent, expands=True)
    return found


def _known(name: str, place: str, as_variable: bool = False) -> str:
    if name in _NAMES:
        return name
    if name in ("timezone", "time_zone", "tz"):
        raise BadInput(f'{place}: the time zone is no setting. Give it in the schedule: Schedule(timezone="...").')
    import difflib

    (nearest,) = difflib.get_close_matches(name[:60], _NAMES, n=1, cutoff=0)
    nearest = f"SCHEDTUI_{nearest.upper()}" if as_variable else nearest
    raise BadInput(f"{place}: there is no setting {name[:60]!r}. Did you mean {nearest}?")


def _checked(name: str, given: _Given, environ: Mapping[str, str]) -> Any:
    value = _expanded(given.value, given, environ) if given.expands else given.value
    try:
        value = _typed(name, value)
    except (ValidationError, UnicodeError) as error:
        cause = str(error).partition(" - at ")[0].replace("`", "").lower()
        cause = f"expected {_SHAPES[name]}" if name in _SHAPES else cause
        unprintable = isinstance(value, int) and abs(value) > 10**60  # Python refuses to print a huge number.
        shown = "" if unprintable or name in (*SECRET_SETTINGS, "state") else f" {without_passwords(repr(value))[:60]}"
        raise BadInput(f"{given.place}: {name} cannot be{shown or ' that'}: {cause}") from None
    if name == "env_file" and not value:
        return ""
    return _absolute(name, value, given, environ) if name in _PATHS else value


def _typed(name: str, value: Any) -> Any:
    if isinstance(value, str):
        value = value.strip() if name in _PATHS else as_typed(value.strip())
        if name == "alerts":
            value = [url for url in re.split(r"(?<![\s,])[\s,]+(?=[\w+]+://)", value) if url]
        elif isinstance(getattr(_DEFAULTS, name), bool):
            value = _SWITCH_WORDS.get(value.lower(), value)
    value = getattr(convert({name: value}, Settings, strict=False), name)
    if name == "heartbeat_url" and value and not value.lower().startswith(("http://", "https://")):
        raise ValidationError
    return value


def _expanded(value: Any, given: _Given, environ: Mapping[str, str]) -> Any:
    def variable(found: re.Match[str]) -> str:
        if environ.get(name := found[1]):
            return environ[name]
        if name in environ:
            raise BadInput(f"{given.place}: the variable {name[:60]} is empty")
        in_dotenv = given.folder and name in env_file.names_in(given.folder / ".env")
        advice = '. To take it from .env, add env_file = ".env"' if in_dotenv else ""
        raise BadInput(f"{given.place}: the variable {name[:60]} is not set{advice}")

    if isinstance(value, list):
        return [_expanded(each, given, environ) for each in value]
    return re.sub(r"\$\{([^{}]*)\}", variable, value) if isinstance(value, str) else value


def _absolute(name: str, value: str, given: _Given, environ: Mapping[str, str]) -> str:
    # An empty state is most often an unset variable, and must not fall back to SQLite.
    if not value or "\0" in value:
        raise BadInput(f"{given.place}: {name} is {'no path' if value else 'empty'}")
    if variable := re.match(r"\$\{?(\w+)", value):  # Otherwise it would name a new, empty state.
        advice = f"Write it as ${{{variable[1]}}}." if given.expands else "Give its value instead."
        raise BadInput(f"{given.place}: nothing has filled in the variable {variable[1][:60]} in {name}. {advice}")
    try:
        if name != "state":
            path = Path(as_path(value)).expanduser()
            return str(path if path.is_absolute() else (given.folder or _current_folder(environ)) / path)
        from schedtui_engine.store.opening import sqlite_path

        return str(sqlite_path(value, given.folder or Path()) or value)
    except (StoreError, RuntimeError, OSError) as error:
        raise BadInput(f"{given.place}: {error}") from None
