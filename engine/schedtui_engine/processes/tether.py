"""Has the kernel kill a process group when another process dies, so that nobody need be left alive to do it.

Linux can send any signal to a group when the far end of a pipe closes. Elsewhere a tether does nothing.
"""

import fcntl
import os
import select
import signal
import sys


class Tether:
    def __init__(self) -> None:
        self._ends = list(os.pipe())

    def keep_end(self, *, holder: bool) -> None:
        """After a fork. The holder's death is what kills."""
        os.close(self._ends.pop(0 if holder else 1))

    def tie(self, group: int) -> None:
        """A process that has both ends is itself the holder: whichever closes first, the other one signals."""
        if sys.platform != "linux":
            return
        poll = select.poll()
        for end in self._ends:
            fcntl.fcntl(end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
            poll.register(end, select.POLLHUP)
        if poll.poll(0):  # The holder has died already.
            os.killpg(group, signal.SIGKILL)

    def untie(self) -> None:
        for end in self._ends:
            fcntl.fcntl(end, fcntl.F_SETFL, 0)

    def close(self) -> None:
        self.untie()
        while self._ends:
            os.close(self._ends.pop())
