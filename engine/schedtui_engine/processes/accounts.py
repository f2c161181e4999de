"""Running a task as another user."""

import os
import pwd
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.text.masking import without_passwords, without_secrets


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


def variables_for(
    account: pwd.struct_passwd, variables: Mapping[bytes, bytes], secret_urls: Iterable[str]
) -> dict[bytes, bytes]:
    """Another user gets none of the runner's settings or secrets."""
    kept = without_secrets({os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}, secret_urls)
    kept |= {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
    return {os.fsencode(name): os.fsencode(value) for name, value in kept.items()}


def without_password(run: Run) -> Run:
    """The run as another user gets it, who must not learn the state's password."""
    return replace(run, origin=None) if run.origin and without_passwords(run.origin.state) != run.origin.state else run


def become(account: pwd.struct_passwd) -> None:
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
