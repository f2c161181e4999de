"""Signalling process groups, and making sure that they die with the process that answers for them."""

import fcntl
import os
import signal
import sys
from contextlib import suppress

KILL_AFTER = 3  # Seconds from SIGTERM to SIGKILL.

_LOWEST_DESCRIPTOR = 24  # Those below stay free, so that a process can be started under a low limit.


class KillOnExit:
    """From `arm` to `close`, the kernel kills a process group if this process dies, however it dies.

    Linux can signal a group when the far end of a pipe closes. Whichever end closes first, the other one signals.
    Elsewhere this does nothing.
    """

    def __init__(self) -> None:
        self._ends: list[int] = []
        for low in os.pipe() if sys.platform == "linux" else ():
            self._ends.append(end := fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR))
            os.close(low)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)  # gVisor signals at once here, so the owner is set later.

    def arm(self, group: int) -> None:
        for end in self._ends:
            fcntl.fcntl(end, fcntl.F_SETOWN, -group)

    def close(self) -> None:
        for end in self._ends:
            fcntl.fcntl(end, fcntl.F_SETFL, 0)
        while self._ends:
            os.close(self._ends.pop())


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
