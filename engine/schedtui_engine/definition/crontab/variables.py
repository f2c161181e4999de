"""What a crontab's `NAME=value` lines, and cron's own defaults, mean for the commands below them."""

import os
import platform
import pwd
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from schedtui_engine.definition.crontab.formats import Dialect, Header
from schedtui_engine.definition.crontab.options import Call
from schedtui_engine.definition.machine_zone import machine_zone, tz_has_changed

_UBUNTU_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"  # Its cron inherits this.
_DEBIAN_PATH = "/usr/bin:/bin"
_CRONIE_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_MOST_DELAY_MINUTES = 1440
_REFERENCE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")


@cache
def cron_path() -> str:
    """The PATH that the usual cron of this machine's system gives to a line."""
    try:
        system = platform.freedesktop_os_release()
    except OSError:
        system = {}
    family = f"{system.get('ID')} {system.get('ID_LIKE')}".split()
    return _UBUNTU_PATH if "ubuntu" in family else _DEBIAN_PATH if "debian" in family else _CRONIE_PATH


def calls_for(variables: Mapping[str, str], header: Header, user: str = "", quiet: bool = False) -> list[Call]:
    """`user` is from the user column. A `quiet` line has cronie's `-n`, and is mailed only when it fails."""
    calls = [Call("user", (user,))] if user else []
    calls.append(Call("run_in_background"))
    if zone := variables.get("CRON_TZ"):
        calls.append(Call("timezone", (zone,)))
    if variables.get("SHELL", "/bin/sh") != "/bin/sh":
        calls.append(Call("shell", (variables["SHELL"],)))
    environment = {"TZ": machine_zone()} if tz_has_changed() else {}
    if header.format is Dialect.SUPERCRONIC:
        environment |= variables
        calls += [] if header.overlapping else [Call("without_overlapping")]
    else:
        home = _home(user)
        environment |= {"PATH": cron_path(), "SHELL": "/bin/sh"}
        environment |= {name: value for name, value in variables.items() if name != "LOGNAME"}  # Cron's own wins.
        calls += [Call("cwd", (variables.get("HOME") or home,)), *_delay(variables), *_mail(variables, user, quiet)]
        calls += [] if user else _identity(home, environment)
    if environment:
        calls.append(Call("env", (), environment))
    replaced = {call.method for call in header.calls}
    return [*(call for call in calls if call.method not in replaced), *header.calls]


def _home(user: str) -> str:
    """Debian's cron still runs the lines of a user who has no home, such as `nobody`."""
    with suppress(KeyError):
        home = pwd.getpwnam(user).pw_dir if user else os.path.expanduser("~")  # noqa: PTH111  # It never raises.
        if not (home.startswith("/") and os.access(home, os.X_OK) and Path(home).is_dir()):
            return "/"
    return f"~{user}"


def _identity(home: str, given: Mapping[str, str]) -> list[Call]:
    """Cron always sets these. A service manager or a container may not have."""
    values = {"HOME": os.path.expanduser(home), "LOGNAME": _own_name()}  # noqa: PTH111
    missing = {name: value for name, value in values.items() if value and not (name in os.environ or name in given)}
    return [Call("env", (), missing, is_local=True)] if missing else []


def _own_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return ""


def _delay(variables: Mapping[str, str]) -> list[Call]:
    """Like cronie, this reads the leading digits as minutes and ignores a value that is out of range."""
    digits = re.match(r"[0-9]{1,9}", variables.get("RANDOM_DELAY", ""))
    minutes = int(digits[0]) if digits else 0
    return [Call("jitter", (), {"seconds": minutes * 60})] if 0 < minutes <= _MOST_DELAY_MINUTES else []


def _mail(variables: Mapping[str, str], user: str, quiet: bool) -> list[Call]:
    if not variables.get("MAILTO"):
        return []
    own = user or _own_name()
    known = {**os.environ, **variables, "USER": own, "LOGNAME": own}
    # Cronie fills in variables in these two, and in no others.
    to, sender = (
        _REFERENCE.sub(lambda found: known.get(found[1] or found[2]) or found[0], variables.get(name, ""))
        for name in ("MAILTO", "MAILFROM")
    )
    calls = []
    if sender := sender.rpartition("<")[2].strip("> "):
        calls.append(Call("email_from", (sender,)))
    if recipients := tuple(to.replace(",", " ").split()):
        calls.append(Call("email_output_on_failure" if quiet else "email_output_to", recipients))
    return calls
