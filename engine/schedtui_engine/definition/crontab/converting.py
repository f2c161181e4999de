"""Writes a crontab as an equivalent `schedule.py`."""

import keyword
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from itertools import groupby
from pathlib import Path

from schedtui_engine.definition import clauses
from schedtui_engine.definition.builder import Builder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.crontab import reading, syntax
from schedtui_engine.definition.crontab.options import Call
from schedtui_engine.definition.crontab.reading import CronLine
from schedtui_engine.definition.machine_zone import machine_zone

_WIDTH = 100
_COUNTS = {"2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "10": "ten", "15": "fifteen", "30": "thirty"}
_DAYS = {"1-5": "weekdays", "6,0": "weekends"} | {
    str(number): f"{day}days" for number, day in enumerate(("sun", "mon", "tues", "wednes", "thurs", "fri", "satur"))
}


def to_python(path: str, system: bool = False) -> str:
    """The tasks keep their keys, so they keep their ledgers. Raises `LoadError`."""
    file = Path(path)
    try:
        read = list(reading.read(file, system, Counter()))
        if not read:
            raise Misuse("the crontab has no tasks")
        zone = machine_zone()
    except Misuse as error:
        raise CallSite(path).error(error) from None
    text = ["from schedtui import Schedule", "", f"schedule = Schedule(timezone={_literal(zone)})"]
    calls = (call for line in read for call in (*line.shared, *line.own))
    if any(isinstance(value, timedelta) for call in calls for value in (*call.args, *call.kwargs.values())):
        text[:0] = ["from datetime import timedelta", ""]
    for shared, alike in groupby(read, key=lambda line: line.shared):
        text += ["", *_chain("with ", [Call("group"), *(call for call in shared if not call.is_local)], ":", "")]
        for line in alike:
            text += [f"    # {_printable(remark)}".rstrip() for remark in line.remarks]
            text += _chain("", _calls(line), "", "    ")
    return "\n".join(text) + "\n"


def _calls(line: CronLine) -> list[Call]:
    own = sorted(line.own, key=lambda call: call.method != "name")
    named = sum(call.method == "name" for call in own)
    return [Call("exec", (line.command,)), *own[:named], *_timing(line.expression), *own[named:]]


@cache
def _timing(expression: str) -> list[Call]:
    """The first of the named methods, such as `daily_at`, that give exactly this expression."""
    if expression in ("", syntax.REBOOT):
        return [Call("at_boot")] if expression else []
    fields = expression.split()
    for calls in _candidates(*fields) if len(fields) == 5 else ():
        trial = Builder(CallSite(""))
        try:
            for call in calls:
                call.on(trial)
        except (Misuse, AttributeError):
            continue
        if clauses.cron_of(trial._clauses) == expression:
            return calls
    return [Call("cron", (expression,))]


def _candidates(minute: str, hour: str, date: str, month: str, weekday: str) -> Iterator[list[Call]]:
    days = [Call(_DAYS[weekday])] if weekday in _DAYS else []
    if weekday != "*" and not days and weekday.replace(",", "").isdigit():
        days = [Call("days", tuple(map(int, weekday.split(","))))]
    for method in ("daily", "weekly", "monthly", "quarterly", "yearly"):
        yield [Call(method)]
    for method in ("every_minute", "hourly", f"every_{_COUNTS.get(minute[2:])}_minutes"):
        yield [*days, Call(method)]
    if not minute.isdigit():
        return
    yield [*days, Call("hourly_at", (int(minute),))]
    for method in ("every_odd_hour", f"every_{_COUNTS.get(hour[2:])}_hours"):
        yield [*days, Call(method, (int(minute),) if int(minute) else ())]
    if not hour.isdigit():
        return
    time = f"{hour:0>2}:{minute:0>2}"
    yield [*days, Call("at" if days else "daily_at", (time,))]
    yield [Call("last_day_of_month", (time,))]
    if date.isdigit():
        yield [Call("monthly_on", (int(date), time))]
        if month.isdigit():
            yield [Call("yearly_on", (int(month), int(date), time))]
    elif date.replace(",", "").isdigit():
        yield [Call("days_of_month", tuple(map(int, date.split(",")))), Call("at", (time,))]


def _chain(before: str, calls: list[Call], after: str, indent: str) -> list[str]:
    first, *rest = map(_source, calls)
    whole = f"{indent}{before}schedule{first}{''.join(rest)}{after}"
    if len(whole) <= _WIDTH:
        return [whole]
    return [f"{indent}{before}(", *(f"{indent}    {each}" for each in [f"schedule{first}", *rest]), f"{indent}){after}"]


def _source(call: Call) -> str:
    parts = [*map(_literal, call.args)]
    if all(name.isascii() and name.isidentifier() and not keyword.iskeyword(name) for name in call.kwargs):
        parts += [f"{name}={_literal(value)}" for name, value in call.kwargs.items()]
    else:
        parts.append(f"**{call.kwargs!r}")
    return f".{call.method}({', '.join(parts)})"


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _literal(value: object) -> str:
    if isinstance(value, timedelta):
        return f"timedelta(seconds={value.total_seconds():.12g})"
    return f'"{repr(value)[1:-1]}"' if isinstance(value, str) and '"' not in value else repr(value)
