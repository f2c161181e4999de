"""A scratch application, driven through the installed command."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec.structs import replace

import schedtui
import schedtui_engine
from benchmarks import shifted
from benchmarks.history import fill
from schedtui import Client
from schedtui_engine.base.clock import Clock, ManualClock
from schedtui_engine.config.loading import load_settings
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.ledger import DONE, Row
from schedtui_engine.model.record import digest
from schedtui_engine.runner.launch import load_release
from schedtui_engine.runner.simulation import Simulation
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import open_store
from tests.support.proxy import Proxy
from tests.support.servers import PostgresServer, RedisServer

OURS = "schedtui"
COMMAND = str(Path(sys.executable).with_name("schedtui"))
HEADER = "import time\nfrom schedtui import Schedule\nschedule = Schedule(reuse_worker=True)\ndef nothing(): pass\n"
_PATIENCE = 120  # Seconds.


class CallSite(NamedTuple):
    server: type | None
    distance: float = 0  # Seconds.


STORES = {
    "sqlite": CallSite(None),
    "redis": CallSite(RedisServer),
    "postgres": CallSite(PostgresServer),
    "redis-30ms": CallSite(RedisServer, 0.03),
    "postgres-2ms": CallSite(PostgresServer, 0.002),
    "postgres-4ms": CallSite(PostgresServer, 0.004),
    "postgres-30ms": CallSite(PostgresServer, 0.03),
}


@contextmanager
def serving(store):
    """Yields the URL of one of `STORES`, or None for SQLite."""
    kind, distance = STORES[store]
    with ExitStack() as stack:
        state = kind and stack.enter_context(kind()).url
        if distance:
            proxy = stack.enter_context(Proxy(state))
            proxy.delay, state = distance, proxy.url
        yield state


def compile_bytecode():
    for package in (schedtui, schedtui_engine):
        compileall.compile_dir(Path(package.__file__).parent, quiet=2)


def idle_expressions(count):
    """All different up to 40,320, and none due for months."""
    month = (datetime.now(UTC).month + 4) % 12 + 1
    return [f"{n % 60} {n // 60 % 24} {n // 1440 % 28 + 1} {month} *" for n in range(count)]


def idle_tasks(count):
    return "".join(
        f"schedule.call(nothing).name('task {n}').cron({e!r})\n" for n, e in enumerate(idle_expressions(count))
    )


def many(count, task):
    """`task` is a chain of calls, which may use the task's number `n`."""
    return f"for n in range({count}):\n    schedule.{task}.name(f't{{n}}')\n"


class Bench:
    def __init__(self, folder, tasks, state=None, **settings):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SCHEDTUI_")}
        self.env |= {"TMPDIR": str(self.folder), "XDG_STATE_HOME": str(self.folder), "TERM": "xterm-256color"}
        if state:
            settings = {"state": state, "prefix": f"b{os.urandom(4).hex()}_"} | settings
        self.env |= {f"SCHEDTUI_{name.upper()}": str(value) for name, value in settings.items()}
        self.write(tasks)
        self.settings = load_settings(schedule=str(self.folder / "schedule.py"), environ=self.env)
        self.clock = shifted.ShiftedClock(0)

    def write(self, tasks, reuse=True):
        header = HEADER if reuse else HEADER.replace("reuse_worker=True", "")
        (self.folder / "schedule.py").write_text(header + tasks)

    def run(self, *args, codes=(0,)):
        done = subprocess.run([COMMAND, *args], cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode in codes, (args, done.stderr)
        return done.stdout

    def time(self, *args, codes=(0,)):
        return timed(lambda: self.run(*args, codes=codes))

    def json(self, *args, codes=(0,)):
        return json.loads(self.run("--json", *args, codes=codes))

    def store(self):
        return open_store(self.settings.location, self.settings.prefix)

    def client(self):
        return Client(self.settings.location, prefix=self.settings.prefix)

    def rows(self):
        with self.store() as store:
            return store.find(All(Row))

    def fill(self, rows):
        with self.store() as store:
            fill(store, load_release(self.settings, Clock()), rows, time.time())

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

    def minute_in(self, seconds):
        """Sets the runners' clock ahead, so that a minute begins that soon. Returns its instant."""
        self.clock = shifted.ShiftedClock(-(time.time() + seconds) % 60)
        return round(self.clock.now() + seconds)

    @contextmanager
    def working(self, host="bench"):
        """Yields the runner once it has ticked."""
        program = [sys.executable, "-P", shifted.__file__, str(self.clock.seconds)] if self.clock.seconds else [COMMAND]
        log, env = self.folder / f"{host}.log", self.env | {"SCHEDTUI_HOST": host}
        with log.open("w") as file:
            runner = subprocess.Popen([*program, "work"], cwd=self.folder, env=env, stdout=file, stderr=file)
        try:
            with self.store() as store:
                wait_until(lambda: runner.poll() is not None or _has_ticked(store, host))
            assert runner.poll() is None, log.read_text()
            yield psutil.Process(runner.pid)
        finally:
            runner.terminate()
            runner.wait()

    def sleep_until(self, instant):
        assert self.clock.now() < instant, "the machine is too busy: the runner was not ready in time"
        time.sleep(instant - self.clock.now())

    def finished(self, count):
        """Waits for the ledger to hold that many successes and nothing else, and returns them."""
        with self.store() as store:
            wait_until(lambda: not store.find(replace(open_rows(), limit=1)) and store.find(All(Row)))
        rows = self.rows()
        assert [(row.status in DONE, len(row.attempts)) for row in rows] == [(True, 1)] * count
        return rows


def _has_ticked(store, host):
    server = store.get(Server, digest(host))
    return server and server.last_tick


def wait_until(condition):
    give_up = time.monotonic() + _PATIENCE
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.25)


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def last_end(rows):
    return max(row.attempts[-1].finished_at for row in rows)


def family(process):
    return [process, *process.children(recursive=True)]


def cpu_seconds(process):
    """Its own and its children's, living or dead."""
    seconds = 0
    for each in family(process):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(each.cpu_times()[:4])
    return seconds


def megabytes(processes):
    """Their proportional set size, which counts a shared page once."""
    return sum(each.memory_full_info().pss for each in processes) / 1e6
