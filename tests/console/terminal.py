"""The installed command in a real pseudo-terminal."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte

COMMAND = str(Path(sys.executable).with_name("schedtui"))


def wait_for(condition, pause=lambda: time.sleep(0.05), explain=lambda: ""):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        pause()
    return result


class Terminal:
    def __init__(self, *arguments, cwd, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SCHEDTUI_")}
        environment |= {"TERM": "xterm-256color", "XDG_STATE_HOME": str(cwd), **variables}
        self.child = pexpect.spawn(COMMAND, list(arguments), cwd=cwd, env=environment, dimensions=(30, 110))
        self.received = b""
        self._screen = pyte.Screen(110, 30)
        self._stream = pyte.ByteStream(self._screen)

    @property
    def screen(self):
        return "\n".join(self._screen.display)

    def sees(self, *texts):
        wait_for(lambda: all(text in self.screen for text in texts), self._read, lambda: self.screen)

    def send(self, keys):
        self.child.send(keys)

    def exit_code(self):
        wait_for(lambda: not self.child.isalive(), self._read, lambda: self.screen)
        return self.child.exitstatus

    def hang_up(self):
        """Closes the far end, as a dropped SSH connection does. It sends no signal of its own."""
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, self.child.child_fd)
        os.close(null)
        wait_for(lambda: not self.child.isalive())

    def _read(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            self.received += (data := self.child.read_nonblocking(1 << 16, timeout=0.1))
            self._stream.feed(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)
