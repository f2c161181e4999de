"""A scratch application, driven through the installed command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import psutil

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.loading import load_settings
from schedtui_engine.runner.launch import load_release
from schedtui_engine.runner.simulation import Simulation
from schedtui_engine.store.opening import open_store

COMMAND = str(Path(sys.executable).with_name("schedtui"))
HEADER = "from schedtui import Schedule\n\nschedule = Schedule()\n\n\ndef nothing():\n    pass\n\n\n"


def idle_expressions(count):
    """All different, and none due for months."""
    month = (datetime.now(UTC).month + 4) % 12 + 1
    return [f"{n % 60} {n // 60 % 24} {n // 1440 % 28 + 1} {month} *" for n in range(count)]


def idle_tasks(count):
    return "".join(
        f"schedule.call(nothing).name('task {n}').cron({e!r})\n" for n, e in enumerate(idle_expressions(count))
    )


class Bench:
    def __init__(self, folder, tasks, state=None):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SCHEDTUI_")}
        if state:
            self.env |= {"SCHEDTUI_STATE": state, "SCHEDTUI_PREFIX": f"b{os.urandom(4).hex()}_"}
        (self.folder / "schedule.py").write_text(HEADER + tasks)
        self.settings = load_settings(schedule=str(self.folder / "schedule.py"), environ=self.env)

    def run(self, *args, codes=(0,)):
        done = subprocess.run([COMMAND, *args], cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode in codes, (args, done.stderr)
        return done.stdout

    def time(self, *args, codes=(0,)):
        return timed(lambda: self.run(*args, codes=codes))

    def json(self, *args, codes=(0,)):
        return json.loads(self.run("--json", *args, codes=codes))

    def rows(self):
        return self.json("ledger", "--limit", "0")

    def tick_in_the_past(self, *ages):
        """Leaves the state as a scheduler would that last ticked so many seconds ago."""
        clock = ManualClock(time.time())
        release = load_release(self.settings, clock)
        with open_store(self.settings.location, self.settings.prefix, clock=clock) as store:
            simulation = Simulation(store, release, self.settings, clock)
            for age in ages:
                clock.set(time.time() - age)
                simulation.tick()
            simulation.close()

    @contextmanager
    def working(self):
        """Yields the runner once it has ticked."""
        with (self.folder / "log").open("w") as log:
            runner = subprocess.Popen([COMMAND, "work"], cwd=self.folder, env=self.env, stdout=log, stderr=log)
        try:
            while not self.json("status", codes=(0, 1))["last_tick"]:
                assert runner.poll() is None, self.log()
            yield psutil.Process(runner.pid)
        finally:
            runner.terminate()
            runner.wait()

    def log(self):
        return (self.folder / "log").read_text()


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def instant(text):
    return datetime.fromisoformat(text).timestamp()
