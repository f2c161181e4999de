"""An application whose tasks leave traces in files, for tests with real processes."""

import fcntl
import os
import shlex
from contextlib import contextmanager, suppress

import psutil

from schedtui_engine.base.errors import NoState
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Activity, Lease
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.state.output import read_output
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import Mode, open_store
from tests.support.cli import App, until

HEADER = """\
import os, signal, sys, time
from pathlib import Path
from schedtui import Run, Schedule, current_run
from schedtui.events import *

HERE = Path(__file__).parent
schedule = Schedule()


def note(text):
    with open(HERE / "notes", "a") as file:
        file.write(f"{text}\\n")


def wait_for(name):
    while not (HERE / name).exists():
        time.sleep(0.01)


def hang():
    (HERE / "pid").write_text(f"{os.getpid()}\\n")
    wait_for("go")


HANG = "echo $$ > pid; until [ -e go ]; do sleep 0.02; done"

"""


class Site(App):
    def __init__(self, folder, state=None, **options):
        super().__init__(folder, **options)
        self.state = state or (str(self.folder / ".schedtui" / "production.db"), "schedtui_")
        if state:
            self.env |= {"SCHEDTUI_STATE": state[0], "SCHEDTUI_PREFIX": state[1]}

    def write(self, tasks, header=HEADER):
        return super().write(tasks, header)

    def work(self, *args, **options):
        with (self.folder / "log").open("a") as log:
            return self.spawn("work", *args, stdout=log, stderr=log, **options)

    def text(self, name):
        with suppress(FileNotFoundError):
            return (self.folder / name).read_text()
        return ""

    def notes(self):
        return self.text("notes").splitlines()

    def pid(self, name="pid"):
        return int(until(lambda: self.text(name).endswith("\n") and self.text(name)))

    def touch(self, name="go"):
        (self.folder / name).touch()

    def rows(self, task=None):
        """Oldest first."""
        with suppress(NoState), open_store(*self.state, mode=Mode.READ) as store:
            found = ledger.rows(Operator(store, Settings(), self.clock), ledger.Selection())
            return [row for row in found if task in (None, row.task)][::-1]
        return []

    def statuses(self, task=None):
        return [row.status for row in self.rows(task)]

    def latest(self):
        return {row.task: row.status for row in self.rows()}

    def output(self, task):
        row = self.rows(task)[-1]
        with open_store(*self.state, mode=Mode.READ) as store:
            return read_output(store, row.id, len(row.attempts)).text

    @contextmanager
    def gate(self):
        """Until the block ends, `flock -s gate true` waits."""
        with (self.folder / "gate").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def activity(self):
        """That of the only runner."""
        return next(iter(self._all(Activity)), Activity(id="", at=0))

    def resident_runners(self):
        return sum(bool(lease.release) for lease in self._all(Lease))

    def _all(self, kind):
        with suppress(NoState), open_store(*self.state, mode=Mode.READ) as store:
            return store.find(All(kind))
        return []

    def shell(self, *args):
        """The command line, as a task would call it."""
        return shlex.join(self.command(*args))


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def kill(pid, number=9):
    with suppress(ProcessLookupError):
        os.kill(pid, number)
