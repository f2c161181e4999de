"""The directory, environment, user and streams that a task finds, and putting them back for the next."""

import os
import pwd
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.config.settings import RUN_VARIABLES
from schedtui_engine.definition.loaded import Definition
from schedtui_engine.text.masking import without_passwords


class Surroundings:
    def __init__(self, folder: str, on_sigterm: Callable[[int, FrameType | None], None]) -> None:
        self._folder = folder
        self._on_sigterm = on_sigterm
        self._streams = sys.stdin, sys.stdout, sys.stderr
        self._own_output = os.dup(2)
        self._umask = os.umask(0o077)
        self.environment = {name: value for name, value in os.environ.items() if name not in RUN_VARIABLES}
        self.environment.setdefault("PYTHONUNBUFFERED", "1")  # So that a Python command's output is live.
        self._expected: dict[bytes, bytes] = {}
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        self.restore()

    def directory(self, definition: Definition) -> str:
        return os.path.join(self._folder, definition.cwd)  # noqa: PTH118  # pathlib is slow for a step of every run.

    def enter(self, definition: Definition, run: Run, output: int | None) -> None:
        """For code that runs in this process."""
        if output is not None:
            os.dup2(output, 1)
            os.dup2(output, 2)
        os.environ.update(run.variables())
        self._expected = _raw_environment().copy()
        os.environ.update(definition.env)
        if definition.cwd:
            os.chdir(self.directory(definition))

    def restore(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        sys.stdin, sys.stdout, sys.stderr = self._streams
        os.dup2(self._own_output, 1)
        os.dup2(self._own_output, 2)
        if _raw_environment() != self._expected:
            os.environ.clear()
            os.environ.update(self.environment)
            self._expected = _raw_environment().copy()
        os.chdir(self._folder)
        os.umask(self._umask)
        signal.alarm(0)
        signal.signal(signal.SIGTERM, self._on_sigterm)

    @property
    def damaged(self) -> bool:
        return any(stream.closed for stream in self._streams)


def other_user(definition: Definition) -> pwd.struct_passwd | None:
    """The account that the task must run as, unless this process already is it."""
    if not definition.user:
        return None
    try:
        account = pwd.getpwnam(definition.user)
    except KeyError:
        raise LookupError(f"there is no user {definition.user!r} on this machine") from None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise PermissionError(f"only a runner that is root can run a task as {definition.user!r}")
    return account


def handed_to(account: pwd.struct_passwd, environment: dict[str, str], run: Run) -> tuple[dict[str, str], Run]:
    """Another user gets none of the runner's settings, and no password of the store."""
    if run.origin and without_passwords(run.origin.state) != run.origin.state:
        run = replace(run, origin=None)
    kept = {n: v for n, v in environment.items() if not n.startswith("SCHEDTUI_") and without_passwords(v) == v}
    return kept | {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}, run


def become(account: pwd.struct_passwd) -> None:
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)


def _raw_environment() -> dict[bytes, bytes]:
    """Comparing through `os.environ` would decode every variable after every run."""
    raw: dict[bytes, bytes] = os.environ._data  # type: ignore[attr-defined]
    return raw
