"""Adds a crontab's lines to a schedule."""

from collections import Counter
from itertools import groupby, islice
from pathlib import Path

from schedtui_engine.definition import limits, validate
from schedtui_engine.definition.builder import TaskBody
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.crontab import commands, lines, times
from schedtui_engine.definition.crontab.lines import CronLine
from schedtui_engine.definition.machine_zone import machine_zone
from schedtui_engine.definition.task_collection import Tasks
from schedtui_engine.model.task import Kind


def include(schedule: Tasks, file: Path, system: bool, seen: Counter[tuple[str, ...]]) -> None:
    read = lines.read(file, system, seen)
    for _, alike in groupby(read, key=lambda line: id(line.shared)):
        _add_group(schedule, list(islice(alike, limits.TASKS + 1)))


def _add_group(schedule: Tasks, alike: list[CronLine]) -> None:
    line = alike[0]
    try:
        if line.user:
            commands.refuse_unknown_user(line.user)
        group = schedule.group()
        for call in line.shared:
            call.on(group)
        if "timezone" not in group._values:
            group.timezone(machine_zone())
        with group:
            for line in alike:
                body = TaskBody(Kind.EXEC, validate.text("the command", line.command), verbatim=True)
                builder = schedule._add(body, line.place)
                if line.expression == times.REBOOT:
                    builder.at_boot()
                elif line.expression:
                    builder.cron(line.expression)
                for call in line.own:
                    call.on(builder)
    except Misuse as error:
        raise line.place.error(error) from None
