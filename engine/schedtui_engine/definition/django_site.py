"""Sets Django up for `Schedule(django=...)`, and closes its connections between runs."""

import os
import sys
from pathlib import Path

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.event_loop import awaited, has_awaited


def settings_module(default: str) -> str:
    """The variable wins, as it does in `manage.py`."""
    return os.environ.get("DJANGO_SETTINGS_MODULE") or default


def set_up(settings: str, schedule_file: str) -> list[str]:
    """Returns the command line that `command` stands for."""
    try:
        import django
    except ImportError:
        raise Misuse("Schedule(django=...) needs Django: pip install 'schedtui[django]'") from None
    os.environ["DJANGO_SETTINGS_MODULE"] = settings
    django.setup()
    manage = Path(schedule_file).absolute().with_name("manage.py")
    return [sys.executable, str(manage)] if manage.exists() else [sys.executable, "-m", "django"]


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
