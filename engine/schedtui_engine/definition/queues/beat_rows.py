"""django-celery-beat's periodic tasks, as a dynamic source that sends them when its scheduler would."""

import math
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from celery import Signature
from celery.schedules import crontab
from celery.utils.time import maybe_make_aware
from kombu.utils.json import loads

from schedtui_engine.api.run import Run
from schedtui_engine.definition import validate
from schedtui_engine.definition.builder import NO_BODY, TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.compile_timing import TimingCompiler
from schedtui_engine.definition.queues import beat
from schedtui_engine.definition.task_collection import Tasks

_ROUTING = ("queue", "exchange", "routing_key", "priority")
_apps: dict[CallSite, Any] = {}  # By the line that calls `celery_beat`, which every process has run.


def source(schedule: Tasks, app: Any, place: CallSite) -> Callable[[Tasks], None]:
    if not _is_installed():
        raise Misuse(
            "database=True needs django_celery_beat in INSTALLED_APPS, and Django set up, as Schedule(django=...) does"
        )
    _apps[place] = app
    return partial(_add_rows, schedule, place)


def advice(schedule: Tasks, app: Any, place: CallSite, database: bool | None) -> Iterator[str]:
    if database is None and (_is_installed() or "django_celery_beat" in str(app.conf.beat_scheduler)):
        yield (
            f"{place.short}: this project has django-celery-beat, whose rows are not being read. "
            "Give celery_beat() database=True to run them too, or database=False to leave them out."
        )
    if database:
        from django.db import Error

        try:
            disabled = set(_rows().filter(enabled=False).values_list("name", flat=True))
        except Error:
            return  # The source is about to fail too, and its error names the cause.
        for name in sorted(disabled & _names_in_code(schedule)):
            yield (
                f"{place.short}: {name} is disabled in the admin, but code defines it too, so it runs. "
                "Remove it from the code, or use `schedtui pause`."
            )


class _Signature(Signature):  # type: ignore[misc]
    """A plain signature forgets its app when it is pickled, and would be sent to the broker of the current one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _signature, (self.place, self.task)


def _signature(place: CallSite, task: str) -> _Signature:
    signature = _Signature(task, app=_apps[place])
    signature.place = place
    return signature


def _is_installed() -> bool:
    registry = sys.modules.get("django.apps")
    return bool(registry and registry.apps.ready and registry.apps.is_installed("django_celery_beat"))


def _rows() -> Any:
    from django_celery_beat.models import PeriodicTask

    return PeriodicTask.objects.select_related("interval", "crontab", "solar", "clocked").order_by("pk")


def _names_in_code(schedule: Tasks) -> set[str]:
    """Beat has copied the entries in code to the table, so a former name has a row too."""
    former = {name for task in schedule._tasks for name, _ in task._lists.get("renamed_from", ())}
    return former | {task._values["name"] for task in schedule._tasks if "name" in task._values}


def _add_rows(schedule: Tasks, place: CallSite, tasks: Tasks) -> None:
    in_code = _names_in_code(schedule)
    # Beat disables a one-off a moment after it has counted the run.
    for row in _rows().filter(enabled=True).exclude(one_off=True, total_run_count__gt=0):
        if row.name.strip() in in_code:
            continue
        try:
            task = _task_of(row, Tasks(tasks._open_groups), place)
        except Exception as error:  # Django and Celery raise many kinds for a row that the admin has not checked.
            cause = error if isinstance(error, Misuse) else f"{type(error).__name__}: {error}"
            invalid = tasks._add(NO_BODY, place).name(row.name.strip() or f"periodic task {row.pk}")
            invalid._values["error"] = f"periodic task {row.pk} in the admin: {cause}"
        else:
            tasks._tasks += [task] if task else []


def _task_of(row: Any, tasks: Tasks, place: CallSite) -> TaskBuilder | None:
    """None for a one-off that expires before its time."""
    options = {name: getattr(row, name) for name in _ROUTING if getattr(row, name) is not None}
    options |= {"expires": row.expires_} if row.expires_ else {}
    options["headers"] = {**(_json(row, "headers") or {}), "periodic_task_name": row.name}
    entry = {"args": _json(row, "args"), "kwargs": _json(row, "kwargs"), "options": options}
    task = beat.add_job(tasks, _signature(place, validate.text("its task", row.task)), row.name, entry)
    task._place = place
    task.description(row.description).timezone(_zone(row, place))
    if row.one_off or row.clocked:
        slot = _only_slot(row, place)
        if row.expires and slot >= _instant(row.expires):
            return None
        task.once_at(_moment(slot))._append("on_success", (partial(_disable, row.pk, place), place))
    else:
        _set_timing(task, row)
        if row.expires:
            task.until(_moment(_instant(row.expires) - 1))
    beat.set_defaults(task, _apps[place])
    return task


def _json(row: Any, field: str) -> Any:
    try:
        return loads(getattr(row, field) or "null")  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise Misuse(f"its {field} are not JSON: {error}") from None


def _zone(row: Any, place: CallSite) -> str:
    from django.conf import settings

    has_own = row.crontab and getattr(settings, "DJANGO_CELERY_BEAT_TZ_AWARE", True)
    return validate.zone(row.crontab.timezone) if has_own else beat.zone_of(_apps[place])


def _set_timing(task: TaskBuilder, row: Any) -> None:
    if row.interval:
        beat.set_timing(task, row.interval.schedule.run_every)
    elif when := row.crontab:
        fields = ("minute", "hour", "day_of_week", "day_of_month", "month_of_year")
        beat.set_timing(task, crontab(**{name: getattr(when, name) for name in fields}))
    else:
        raise Misuse("only crontab, interval and clocked schedules have slots that are known beforehand")
    if row.start_time:
        task.starting(_moment(_instant(row.start_time)))


def _only_slot(row: Any, place: CallSite) -> int:
    """Beat counts a one-off from its start time, or else from when its row was last saved."""
    if row.clocked:
        return max(map(_instant, filter(None, (row.clocked.clocked_time, row.start_time))))
    _set_timing(recurring := TaskBuilder(place, NO_BODY, ()), row)
    saved = math.ceil(row.date_changed.timestamp())
    timing = TimingCompiler(_zone(row, place), saved).timing(recurring)
    if timing.interval and not row.start_time:
        return int(saved + timing.interval.count)
    if (slot := timing.first(timing.starts or saved)) is None:
        raise Misuse("no date matches its crontab")
    return slot


def _disable(pk: int, place: CallSite, run: Run) -> None:
    """As beat does once it has sent a one-off. A row that has been moved to another time meanwhile is left alone."""
    for row in _rows().filter(pk=pk):
        if (row.one_off or row.clocked) and _only_slot(row, place) == run.slot:
            _rows().filter(pk=pk, date_changed=row.date_changed).update(enabled=False)


def _instant(moment: datetime) -> int:
    """Without `USE_TZ`, beat takes the times in a row to be in UTC."""
    aware: datetime = maybe_make_aware(moment)
    return math.ceil(aware.timestamp())


def _moment(instant: int) -> datetime:
    return datetime.fromtimestamp(instant, UTC)
