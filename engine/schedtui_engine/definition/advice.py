"""What `check` says of a schedule that loads, but may not do what was meant."""

import sys
from collections.abc import Iterator
from pathlib import Path

from schedtui_engine.definition.schedule import Schedule


def about(schedule: Schedule, folder: Path) -> Iterator[str]:
    yield from _about_djangos_zone(schedule)
    if from_crontabs := [task for task in schedule._tasks if task._body.verbatim]:
        from schedtui_engine.definition.crontab import advice

        yield from advice.about(from_crontabs, folder)


def _about_djangos_zone(schedule: Schedule) -> Iterator[str]:
    if schedule._zone_given or "django.conf" not in sys.modules:
        return
    settings = sys.modules["django.conf"].settings
    if not settings.configured or settings.TIME_ZONE in (None, "UTC", "Etc/UTC"):
        return
    if any("timezone" not in task._with_groups()._values for task in schedule._tasks):
        yield (
            f"{schedule._place.short}: the schedule's times are in UTC, but Django's TIME_ZONE is "
            f'{settings.TIME_ZONE}. Say which is meant, as in Schedule(timezone="{settings.TIME_ZONE}").'
        )
