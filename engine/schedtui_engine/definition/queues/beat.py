"""Adds a Celery app's `beat_schedule` to a schedule, as jobs that are sent when beat would send them."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from itertools import groupby
from typing import Any

from schedtui_engine.definition import validate
from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.clauses import CELERY
from schedtui_engine.definition.machine_zone import machine_zone
from schedtui_engine.definition.signatures import check_fits
from schedtui_engine.definition.task_collection import Tasks

_KEYS = ("task", "schedule", "args", "kwargs", "options", "relative")
_BEATS_OWN_KEYS = ("name", "app", "last_run_at", "total_run_count")
_CLEANUP = "celery.backend_cleanup"


def include(schedule: Tasks, app: Any, has_rows: bool) -> None:
    if not (hasattr(app, "send_task") and hasattr(app, "add_periodic_task")):
        raise Misuse(f"celery_beat() takes a Celery app, not {type(app).__name__}")
    # Beat does both as it starts. They import the task modules and run the handlers that call `add_periodic_task`.
    app.loader.import_default_modules()
    app.finalize()
    entries = dict(app.conf.beat_schedule or {})
    if not (entries or has_rows):
        raise Misuse("this Celery app has no beat_schedule. For the rows of django-celery-beat, add database=True")
    zone = zone_of(app)
    for name, entry in (entries | _cleanup_entry(app, entries)).items():
        try:
            _check_shape(entry)
            task = add_job(schedule, app.signature(entry["task"]), name, entry).timezone(zone)
            if getattr(entry["schedule"], "nowfun", None):
                raise Misuse("its nowfun is a clock of its own. Define this one with schedule.job(...).timezone(...)")
            set_timing(task, entry["schedule"], bool(entry.get("relative")))
            set_defaults(task, app)
        except Misuse as error:
            raise Misuse(f"the beat entry {str(name)[:200]!r}: {error}") from None


def advice(app: Any, place: CallSite, *, is_stated: bool) -> Iterator[str]:
    """Waiting is no default: it takes a worker for each job, and a replayable job that fails is then sent again."""
    if not is_stated and _keeps_results(app):
        yield (
            f"{place.short}: these runs end once the broker has the job, so a job that fails sends no alert. Put the "
            "call in `with schedule.group().wait_for_result():` to follow each job, or say wait_for_result(False)."
        )


def _keeps_results(app: Any) -> bool:
    return bool(app.backend_cls or app.conf.result_backend)


def zone_of(app: Any) -> str:
    if not app.conf.timezone:
        return "UTC" if app.conf.enable_utc else machine_zone()
    return validate.zone(getattr(app.conf.timezone, "zone", app.conf.timezone))  # pytz calls its name `zone`.


def _cleanup_entry(app: Any, entries: Mapping[str, Any]) -> dict[str, Any]:
    """Beat adds this entry where results do not expire by themselves. Without it they would pile up."""
    from celery.schedules import crontab

    if _CLEANUP in entries or not (_keeps_results(app) and app.conf.result_expires) or app.backend.supports_autoexpire:
        return {}
    return {_CLEANUP: {"task": _CLEANUP, "schedule": crontab(0, 4), "options": {"expires": 12 * 3600}}}


def add_job(tasks: Tasks, signature: Any, name: str, entry: Mapping[str, Any]) -> TaskBuilder:
    """The job that sends the message which beat would send for this entry. It has no timing yet."""
    if not isinstance(entry.get("args") or (), list | tuple):
        raise Misuse(f"its args must be a list or tuple, not {type(entry['args']).__name__}")
    args = [_argument(value) for value in entry.get("args") or ()]
    kwargs = {key: _argument(value) for key, value in _named(entry, "kwargs").items()}
    if (known := signature.app.tasks.get(signature.task)) is not None and known.typing:
        check_fits(known.run, len(args), kwargs)
    options = _named(entry, "options")
    options["headers"] = {"celery_beat_task": True, **_named(options, "headers")}
    return tasks.job(signature, *args, **kwargs).name(name).queue_options(**options)


def set_timing(task: TaskBuilder, timing: Any, relative: bool = False) -> None:
    from celery.schedules import crontab

    if type(timing) is crontab:
        task._celery_crontab(_expression(timing))
    else:
        _set_interval(task, timing, relative)


def set_defaults(task: TaskBuilder, app: Any) -> None:
    """Gives the task beat's behaviour, unless a group around it says otherwise."""
    from_groups = task._with_groups()._values
    if "run_in_background" not in from_groups:
        task.run_in_background()
    is_crontab = any(each.says.get(CELERY) for each in task._clauses)
    deadline = app.conf.get("beat_cron_starting_deadline") if is_crontab else None
    if "replay_on_catchup" not in from_groups and deadline != 0:
        # After downtime beat sends an overdue entry once, unless that is past the deadline.
        task.replay_on_catchup(latest_only=True, within=timedelta(seconds=deadline) if deadline else None)


def _check_shape(entry: Any) -> None:
    if not isinstance(entry, Mapping):
        raise Misuse(f"it must be a dict, not {type(entry).__name__}")
    if unknown := [key for key in entry if key not in _KEYS + _BEATS_OWN_KEYS]:
        raise Misuse(f"beat knows no key {unknown[0]!r}; its keys are {', '.join(_KEYS)}")
    if entry.get("schedule") is None:
        raise Misuse("it has no schedule")
    validate.text("its task", entry.get("task"))


def _named(entry: Mapping[str, Any], key: str) -> dict[str, Any]:
    values = entry.get(key) or {}
    if not (isinstance(values, Mapping) and all(isinstance(name, str) for name in values)):
        raise Misuse(f"its {key} must be a dict with names as keys")
    return dict(values)


def _argument(value: Any) -> Any:
    """`job` calls an argument that is a function each time that it sends, as beat does with a `BeatLazyFunc`."""
    from celery.beat import BeatLazyFunc

    return (lambda: value()) if isinstance(value, BeatLazyFunc) else value


def _expression(crontab: Any) -> str:
    """Celery has already expanded each field by its own rules, which are not cron's, so its values are written out."""
    fields = (
        (crontab.minute, range(60)),
        (crontab.hour, range(24)),
        (crontab.day_of_month, range(1, 32)),
        (crontab.month_of_year, range(1, 13)),
        (crontab.day_of_week, range(7)),
    )
    return " ".join(_field(sorted(values), every) for values, every in fields)


def _field(values: list[int], every: range) -> str:
    if not values:
        raise Misuse("a field of its crontab is empty")
    step = values[1] - values[0] if values[1:] else 0
    if step and values == list(every[::step]) and (step == 1 or (len(values) > 2 and len(every) % step == 0)):
        return "*" if step == 1 else f"*/{step}"
    runs = ([value for _, value in run] for _, run in groupby(enumerate(values), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[2:] else ",".join(map(str, run)) for run in runs)


def _set_interval(task: TaskBuilder, timing: Any, relative: bool) -> None:
    from celery.schedules import schedule as interval

    if type(timing) is interval:
        timing, relative = timing.run_every, timing.relative
    if not isinstance(timing, int | float | timedelta):
        raise Misuse(
            f"its schedule is a {type(timing).__name__}, and only crontabs and intervals have slots that are known "
            "beforehand. Define this one with schedule.job(...)"
        )
    seconds = timing.total_seconds() if isinstance(timing, timedelta) else timing
    if not (seconds >= 1 and seconds % 1 == 0):
        raise Misuse(f"its interval is {seconds:g} seconds, and slots are whole seconds apart")
    if not relative or seconds < 60:
        task.every(seconds=int(seconds))
        return
    unit, size = next(each for each in (("days", 86400), ("hours", 3600), ("minutes", 60)) if seconds >= each[1])
    if seconds % size:
        raise Misuse(f"with relative=True, beat cuts its interval down to whole {unit}. Give a whole number of them")
    if unit == "days":
        task.every(days=int(seconds // size))
    else:  # It counts from a local midnight, so that it falls on the hour in zones such as India's too.
        task.every(seconds=int(seconds)).starting("2020-01-01")
