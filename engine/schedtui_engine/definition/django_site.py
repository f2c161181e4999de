"""Sets Django up for `Schedule(django=...)`, closes its connections between runs, and knows its kind of task."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from schedtui_engine.api.run import Run
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.event_loop import awaited, has_awaited


def settings_module(default: str) -> str:
    """DJANGO_SETTINGS_MODULE wins over the argument, as it does in `manage.py`."""
    return os.environ.get("DJANGO_SETTINGS_MODULE") or default


def set_up(settings: str, schedule_file: str) -> list[str]:
    """Sets Django up, and returns the program that `command` runs."""
    try:
        import django
    except ImportError:
        raise Misuse("Schedule(django=...) needs Django: pip install 'schedtui[django]'") from None
    os.environ["DJANGO_SETTINGS_MODULE"] = settings
    django.setup()
    manage = Path(schedule_file).absolute().with_name("manage.py")
    return [sys.executable, str(manage)] if manage.exists() else [sys.executable, "-m", "django"]


def refuse_unstated_zone() -> None:
    """For a schedule that gives no zone. Its times may be meant in UTC or in Django's, and a wrong guess moves them."""
    from django.conf import settings

    if settings.is_overridden("TIME_ZONE") and settings.TIME_ZONE not in (None, "UTC", "Etc/UTC"):
        raise Misuse(
            f"say which zone the schedule's times are in: timezone=\"{settings.TIME_ZONE}\", which is Django's "
            'TIME_ZONE, or timezone="UTC", which keeps the slots of a schedule that has run with no zone'
        )


def tasks_framework(target: object) -> str:
    """`django.tasks` or its backport `django_tasks`, if this is a task of one. Otherwise nothing."""
    for module in ("django.tasks.base", "django_tasks.base"):
        if (base := sys.modules.get(module)) and issubclass(type(target), base.Task):
            return module.removesuffix(".base")
    return ""


def task_context(task: Any, run: Run, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
    """The first argument of a task with `takes_context`, when it runs with no backend."""
    from django.utils import timezone

    base, now = sys.modules[f"{tasks_framework(task)}.base"], timezone.now()
    result = base.TaskResult(
        task=task,
        id=run.id,
        status=base.TaskResultStatus.RUNNING,
        enqueued_at=None,
        started_at=now,
        last_attempted_at=now,
        finished_at=None,
        args=list(args),
        kwargs=dict(kwargs),
        backend=task.backend,
        errors=[],
        worker_ids=["schedtui"] * run.attempt,  # Django counts attempts by these.
    )
    return base.TaskContext(task_result=result)


def close_connections() -> None:
    """Makes each run connect anew, so that it inherits neither a broken connection nor an open transaction."""
    if not ((registry := sys.modules.get("django.apps")) and registry.apps.ready):
        return
    _close_those_of_this_thread()
    if has_awaited():  # The async ORM works in a thread of its own.
        from asgiref.sync import sync_to_async

        awaited(sync_to_async(_close_those_of_this_thread))


def _close_those_of_this_thread() -> None:
    from django.core.cache import caches
    from django.db import connections

    caches.close_all()
    for connection in connections.all(initialized_only=True):
        connection.close()
        if hasattr(connection, "close_pool"):
            connection.close_pool()
        connection.queries_log.clear()
