"""Signalling process groups, and making sure that they die with the process that answers for them."""

import fcntl
import os
import signal
import sys
from contextlib import suppress

KILL_AFTER = 3  # Seconds from SIGTERM to SIGKILL.

_LOWEST_DESCRIPTOR = 24  # Those below stay free, so that a process can be started under a low limit.


class KillOnExit:
    """Until it is closed, the kernel kills a process group if this process dies, however it dies.

    Linux can signal a group when the far end of a pipe closes. Whichever end closes first, the other one signals.
    Elsewhere this does nothing.
    """

    def __init__(self, group: int) -> None:
        self._ends: list[int] = []
        if sys.platform != "linux":
            return
        for low in os.pipe():
            self._ends.append(end := fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR))
            os.close(low)
            fcntl.fcntl(end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)

    def close(self) -> None:
        for end in self._ends:
            fcntl.fcntl(end, fcntl.F_SETFL, 0)
        while self._ends:
            os.close(self._ends.pop())


def others_in_own_group() -> list[int]:
    """Only Linux lists its processes cheaply. Elsewhere this finds none."""
    found = []
    for name in os.listdir("/proc") if sys.platform == "linux" else ():  # noqa: PTH208  # pathlib is slower.
        with suppress(ValueError, OSError):
            found += [int(name)] if os.getpgid(int(name)) == os.getpid() != int(name) else []
    return found


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
