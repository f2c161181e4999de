"""Adds a crontab's lines to a schedule."""

import pwd
from itertools import groupby, islice
from pathlib import Path

from schedtui_engine.definition import limits, validate
from schedtui_engine.definition.builder import TaskBody
from schedtui_engine.definition.crontab import lines
from schedtui_engine.definition.crontab.lines import Line
from schedtui_engine.definition.place import Misuse, Place
from schedtui_engine.definition.schedule import Schedule
from schedtui_engine.model.task import Kind


def as_schedule(file: Path) -> Schedule:
    schedule = Schedule()
    schedule._place = Place(str(file))
    include(schedule, file, system=False)
    return schedule


def include(schedule: Schedule, file: Path, system: bool) -> None:
    read = lines.read(file, system or lines.is_system(file), schedule._crontab_lines)
    for _, alike in groupby(read, key=lambda line: id(line.shared)):
        _add_group(schedule, list(islice(alike, limits.TASKS + 1)))


def _add_group(schedule: Schedule, alike: list[Line]) -> None:
    line = alike[0]
    try:
        if line.user:
            _check_user(line.user)
        group = schedule.group()
        for call in line.shared:
            call.on(group)
        if "timezone" not in group._values:
            group.timezone(lines.machine_zone())
        with group:
            for line in alike:
                body = TaskBody(Kind.EXEC, validate.text("the command", line.command), verbatim=True)
                builder = schedule._add(body, line.place)
                builder = builder.at_boot() if line.expression == lines.REBOOT else builder.cron(line.expression)
                for call in line.own:
                    call.on(builder)
    except Misuse as error:
        raise line.place.error(error) from None


def _check_user(user: str) -> None:
    try:
        pwd.getpwnam(user)
    except KeyError:
        raise Misuse(f"there is no user {user!r}; a system crontab has the user between time and command") from None
