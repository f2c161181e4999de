"""The machine's time zone, in which cron reads its lines.

Django's setup overwrites the variable TZ with its own TIME_ZONE, so TZ is remembered from before the schedule runs.
"""

import os
import sys

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.timing import zones

_original_tz = os.environ.get("TZ")


def remember_tz() -> None:
    global _original_tz
    django_is_set_up = "django.conf" in sys.modules and sys.modules["django.conf"].settings.configured
    if not django_is_set_up:
        _original_tz = os.environ.get("TZ")


def tz_has_changed() -> bool:
    return os.environ.get("TZ") != _original_tz


def machine_zone() -> str:
    from tzlocal import get_localzone_name

    current, from_file = os.environ.get("TZ"), not _original_tz and zones.LOCALTIME.exists()
    _set_tz(_original_tz)
    try:
        name = get_localzone_name() if _original_tz or from_file else "UTC"
        if name and from_file and not zones.agrees_with_localtime(zones.named(name)):
            name = ""  # Another zone is mounted over /etc/localtime, so the name of the link is wrong.
    except (KeyError, ValueError):
        name = ""
    finally:
        _set_tz(current)
    if not name:
        raise Misuse("this machine's time zone has no name; set TZ, or in a crontab write CRON_TZ=Europe/London first")
    return "UTC" if name == "Etc/UTC" else name


def _set_tz(value: str | None) -> None:
    if value is None:
        os.environ.pop("TZ", None)
    else:
        os.environ["TZ"] = value
