"""The arguments of a run. Every way to start one checks them here, against what the task declares."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from reprlib import repr as brief

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Value
from schedtui_engine.model.task import Param, Task

TEXT_LENGTH = 10_000
VARIABLE_PREFIX = "SCHEDTUI_PARAM_"

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_EXPECTED = {
    "str": f"text of at most {TEXT_LENGTH:,} characters, with no NUL",
    "int": "a whole number that fits in 64 bits",
    "float": "a finite number",
    "bool": "true or false",
    "date": "a date such as 2030-12-25",
}


def checked(task: Task, given: Mapping[str, object]) -> dict[str, Value]:
    """Every param of the task, as it is stored. `given` holds text or Python values. Raises `BadInput`."""
    names = [param.name for param in task.params]
    for name in given:
        if name not in names:
            takes = f"It takes {', '.join(names)}." if names else "It declares none; see params()."
            raise BadInput(f"{task.name} has no param {brief(name)}. {takes}")
    values = {}
    for param in task.params:
        if param.name in given:
            values[param.name] = convert(param, given[param.name])
        elif param.default is None:
            raise BadInput(f"{task.name} needs a value for {param.name}: {expected(param)}.")
        else:
            values[param.name] = param.default
    return values


def convert(param: Param, value: object) -> Value:
    """One value, as it is stored. Raises `BadInput`."""
    with suppress(ValueError, OverflowError):
        stored = _stored(param.type, _from_text(param.type, value) if isinstance(value, str) else value)
        if not param.choices or stored in param.choices:
            return stored
    raise BadInput(f"{param.name} must be {expected(param)}, not {brief(value)}.")


def expected(param: Param) -> str:
    return f"one of {', '.join(map(as_text, param.choices))}" if param.choices else _EXPECTED[param.type]


def as_text(value: Value) -> str:
    """As a person types it and a program reads it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_pairs(params: Mapping[str, Value]) -> str:
    return " ".join(f"{name}={as_text(value)}" for name, value in params.items())


def as_python(task: Task, stored: Mapping[str, Value]) -> dict[str, Value | date]:
    """What a function receives. A value that no longer fits, after a deploy, is passed on as it was given."""
    values: dict[str, Value | date] = {**_with_defaults(task, stored)}
    for param in task.params:
        if param.type == "date" and isinstance(text := values.get(param.name), str):
            with suppress(ValueError):
                values[param.name] = date.fromisoformat(text)
    return values


def _with_defaults(task: Task, stored: Mapping[str, Value]) -> dict[str, Value]:
    return {param.name: param.default for param in task.params if param.default is not None} | dict(stored)


def _from_text(kind: str, text: str) -> object:
    if kind == "str":
        return text
    text = text.strip().lower()
    if kind == "bool":
        return _BOOLEANS.get(text)
    if kind == "date":
        return date.fromisoformat(text)
    if not re.fullmatch(r"[-+.0-9e]{1,40}", text):  # Python would also take `1_0` and other scripts' digits.
        raise ValueError(text)
    return int(text) if kind == "int" else float(text)


def _stored(kind: str, value: object) -> Value:
    number = None if isinstance(value, bool) else value
    if kind == "str" and isinstance(value, str) and len(value) <= TEXT_LENGTH and "\0" not in value:
        return value.encode().decode()  # Refuses bytes that are not UTF-8, and makes an enum plain text.
    if kind == "int" and isinstance(number, int) and -(2**63) <= number < 2**63:
        return int(number)
    if kind == "float" and isinstance(number, int | float) and math.isfinite(number):
        return float(number)
    if kind == "bool" and isinstance(value, bool):
        return value
    if kind == "date" and isinstance(value, date) and not isinstance(value, datetime):
        return value.isoformat()
    raise ValueError(kind)
