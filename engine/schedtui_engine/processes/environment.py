"""The directory, variables, user and streams that a task finds, and putting them back for the next."""

import os
import pwd
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from types import FrameType

from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.config.settings import is_run_variable
from schedtui_engine.processes.variables import ProcessVariables
from schedtui_engine.text.masking import without_passwords, without_secrets

# `signal.signal` tries to turn each handler into an enum, which takes a tenth of a short run's time.
_set_handler: Callable[[int, object], object] = sys.modules["_signal"].signal
_ENCODING = sys.getfilesystemencoding()


class TaskEnvironment:
    """Remembers the worker as it is once the schedule has loaded."""

    def __init__(self, folder: str, on_sigterm: Callable[[int, FrameType | None], None]) -> None:
        self._folder = folder
        self._on_sigterm = on_sigterm
        self._streams = sys.stdin, sys.stdout, sys.stderr
        self._own_output = os.dup(2)
        self.umask = os.umask(0o077)
        self.variables = {name: value for name, value in os.environ.items() if not is_run_variable(name)}
        self.variables.setdefault("PYTHONUNBUFFERED", "1")  # So that a Python command's output is live.
        self._process_variables = ProcessVariables()
        self._process_variables.inherit(encoded(self.variables))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.restore()

    def prepare(self) -> None:
        """Does now what would slow the first run."""
        self._process_variables.prepare()

    def directory(self, cwd: str) -> str:
        return os.path.join(self._folder, cwd)  # noqa: PTH118  # pathlib is slow for a step of every run.

    def enter(self, cwd: str, variables: Mapping[str, str], output: int | None) -> None:
        if output is not None:
            os.dup2(output, 1)
            os.dup2(output, 2)
        self._process_variables.give(encoded(variables))
        if cwd:
            os.chdir(self.directory(cwd))

    def restore(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        sys.stdin, sys.stdout, sys.stderr = self._streams
        os.dup2(self._own_output, 1)
        os.dup2(self._own_output, 2)
        self._process_variables.repair()
        os.chdir(self._folder)
        os.umask(self.umask)
        signal.alarm(0)
        _set_handler(signal.SIGTERM, self._on_sigterm)

    def close(self) -> None:
        """The last run's variables must go before the interpreter frees them."""
        self._process_variables.give({})

    @property
    def damaged(self) -> bool:
        stdin, stdout, stderr = self._streams
        return stdin.closed or stdout.closed or stderr.closed


def encoded(variables: Mapping[str, str]) -> dict[bytes, bytes]:
    return {as_bytes(name): as_bytes(value) for name, value in variables.items()}


def as_bytes(text: str) -> bytes:
    """As the system takes it. Under a locale that cannot spell it, that is UTF-8."""
    try:
        return text.encode(_ENCODING, "surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def other_user(name: str) -> pwd.struct_passwd | None:
    """The account that a task must run as, unless this process already is it."""
    if not name:
        return None
    try:
        account = pwd.getpwnam(name)
    except KeyError:
        raise LookupError(f"there is no user {name!r} on this machine") from None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise PermissionError(f"only a runner that is root can run a task as {name!r}")
    return account


def for_user(
    account: pwd.struct_passwd, variables: Mapping[str, str], run: Run, secret_urls: Iterable[str]
) -> tuple[dict[str, str], Run]:
    """Another user gets none of the runner's settings or secrets."""
    if run.origin and without_passwords(run.origin.state) != run.origin.state:
        run = replace(run, origin=None)
    own = {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
    return without_secrets(variables, secret_urls) | own, run


def become(account: pwd.struct_passwd) -> None:
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
