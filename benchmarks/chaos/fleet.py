"""Real `schedtui work` processes, each behind a proxy of its own."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.proxy import Proxy

LEASE = 4  # Seconds.
_ROOT = Path(__file__).parents[2]


class Member:
    """One server of the fleet. A `with` block starts it, and ends whatever is left of it."""

    def __init__(
        self, host: str, folder: Path, url: str, prefix: str = "chaos_", module: str = "schedtui", small: bool = False
    ) -> None:
        """A `small` one has room for only a few runs."""
        self.host = host
        self.proxy = Proxy(url)
        self.log = folder / f"{host}.log"
        self.surprises: list[str] = []
        self._folder = folder
        self._command = [sys.executable, "-m", module, "work", "--host", host]
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("SCHEDTUI_")} | {
            "PYTHONPATH": str(_ROOT),
            "CHAOS_HOST": host,
            "SCHEDTUI_STATE": self.proxy.url,
            "SCHEDTUI_PREFIX": prefix,
            "SCHEDTUI_LEASE_SECONDS": str(LEASE),
            "SCHEDTUI_SHUTDOWN_SECONDS": "1",
            "SCHEDTUI_MAX_RUNNING": "6" if small else "500",
            "SCHEDTUI_MAX_WORKERS": "2" if small else "6",
            "XDG_STATE_HOME": str(folder / host),
            "SCHEDTUI_RETRY_AFTER_MINUTES": "0",
        }

    def start(self) -> None:
        with self.log.open("a") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                self._command, cwd=self._folder, env=self._environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def kill_child(self, choice: int) -> None:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(self._process.pid).children(recursive=True)
            # `work` rightly exits if its first load fails.
            if self._has_started_a_run() and (children := [each for each in family if "supervisor" in each.cmdline()]):
                children[choice % len(children)].kill()

    def stop_supervisor(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self._process.pid).children():
                if self._has_started_a_run() and "supervisor" in child.cmdline():
                    child.suspend()

    def end(self, number: int, *, with_children: bool = False) -> None:
        """Signals the runner and waits for its end."""
        if (code := self._process.poll()) is not None:
            self.surprises.append(f"{self.host} had ended by itself, with code {code}")
            return
        children = psutil.Process(self._process.pid).children() if with_children else []
        # Stopped first, so that they have no moment in which to notice the runner's death.
        for process, each in [(k, signal.SIGSTOP) for k in children] + [
            (k, number) for k in (self._process, *children)
        ]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(each)
        try:
            self._process.wait(60)
        except subprocess.TimeoutExpired:
            self.surprises.append(f"{self.host} did not stop within a minute")
            self._process.kill()
            self._process.wait()

    def _has_started_a_run(self) -> bool:
        return b" started " in self.log.read_bytes()[self._log_start :]

    def __enter__(self) -> "Member":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self.proxy.close()
