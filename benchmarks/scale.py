"""100,000 tasks, and a million rows."""

import sqlite3
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from benchmarks.basics import cold_floor, typical
from benchmarks.bench import OURS, Bench, cpu_seconds, family, many, megabytes, timed
from benchmarks.console import DYNAMIC, measure
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.task import Task
from schedtui_engine.store.contract import All
from tests.formats import dumps

_HOURLY = many(100, "call(nothing).hourly_at(n % 60)")
_WATCHED_SECONDS = 60
_SOURCE = """
schedule.call(nothing).name("probe").every_second()

def digest(user):
    pass

@schedule.dynamic(refresh=60)
def digests(tasks):
    edit = int(time.time() // 60) % 59 + 1
    for n in range({count}):
        minute = (n + edit * (n < 100)) % 60
        tasks.call(digest, n).name(f"t{{n}}").cron(f"{{minute}} {{n // 60 % 24}} * * *")
"""
_COPIES_OF_A_ROW = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT 1000000),
copies AS (SELECT printf('%08x', :slot - n * 60) AS hex, :slot - n * 60 AS slot FROM numbers)
INSERT INTO kept_ledger SELECT replace(id, :hex, hex), stamp, replace(by_slot, :hex, hex), replace(by_task, :hex, hex),
NULL, NULL, replace(replace(body, :hex, hex), :slot, slot) FROM kept_ledger, copies WHERE id = 'cacfdbb4fbf4-' || :hex
"""


def daily_source(count):
    """Daily tasks, spread over the day. A hundred are re-timed each minute, and one more task runs every second."""
    return _SOURCE.format(count=count)


def dynamic(folder):
    """The watched minute has one tick and one refresh."""
    bench, row = Bench(folder, daily_source(100_000)), "100,000 dynamic tasks"
    began = time.time()
    with bench.working() as runner, bench.store() as store:
        time.sleep(began + 25 - time.time())
        revision, since, before = store.get(Control, CONTROL).tasks_revision, time.time(), cpu_seconds(runner)
        time.sleep(_WATCHED_SECONDS)
        yield f"{row}: % of a core", {OURS: (cpu_seconds(runner) - before) / _WATCHED_SECONDS * 100}
        yield f"{row}: memory (MB)", {OURS: megabytes(family(runner))}
        tasks = store.find(All(Task))
    assert len(tasks) == 100_001
    yield f"{row}: tasks written by a refresh", {OURS: sum(task.revision > revision for task in tasks)}
    rows = [row for row in bench.rows() if since < row.slot < since + _WATCHED_SECONDS - 1]
    assert {row.status for row in rows} == {Status.SUCCEEDED}
    delays = [row.attempts[0].started_at - row.slot for row in rows]
    assert len(delays) > 100
    yield f"{row}: slot to start, 99th percentile (s)", {OURS: quantiles(delays, n=100, method="inclusive")[-1]}


def client(folder):
    bench = Bench(folder, _HOURLY)
    bench.fill(10_000)
    bench.run("run")
    with bench.client() as application:
        assert [bool(task.last_run) for task in application.tasks()] == [True] * 100
        calls = {"tasks()` for 100 tasks": application.tasks, "run_now`": partial(application.run_now, "t7")}
        for name, call in calls.items():
            yield f"`Client.{name} (ms)", {OURS: median(timed(call) for _ in range(21)) * 1000}
        assert len(application.ledger("t7", status="waiting")) == 21


def million_rows(folder):
    for size, rows in (("an empty ledger", 0), ("a million rows", 1_000_000)):
        bench = Bench(folder, _HOURLY, prune_after_days=0)
        bench.fill(rows)
        bench.run("run")
        floor = cold_floor(bench.folder)
        for command in (["status"], ["list"], ["ledger"], ["why", "t7"]):
            seconds = typical(partial(bench.run, *command, codes=(0, 1)))
            yield f"`{command[0]}`, {size} (s)", {OURS: seconds, "Floor": floor}
    report = partial(bench.run, "report", "--from", "91d", codes=(0, 1))
    assert "t99" in report()
    yield "`report` of a quarter, a million rows (s)", {OURS: typical(report)}
    yield "`prune` of most of a million rows (s)", {OURS: bench.time("prune", "--days", "30")}
    assert 70_000 < len(bench.rows()) < 75_000


def upgrade(folder):
    path = Path(tempfile.mkdtemp(dir=folder), "state.db")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(dumps.text_of(1, "state.sql", dumps.PREFIX))
        database.execute(_COPIES_OF_A_ROW, {"slot": 0x6A1D4A10, "hex": "6a1d4a10"})
        database.commit()
        bench = Bench(folder, "", str(path), prefix=dumps.PREFIX)
        yield "Upgrading a million rows from format 1 (s)", {OURS: bench.time("upgrade")}
        assert database.execute("SELECT count(*) FROM kept_runs WHERE task = 'billing'").fetchone()[0] > 1_000_000


def console(folder):
    for row, size in (("a million rows", (1000, 1_000_000)), ("100,000 tasks", (100, 20_000, DYNAMIC))):
        place = Path(tempfile.mkdtemp(dir=folder))
        for name, figure in measure(str(place / "state.db"), "schedtui_", place, *size).items():
            yield f"The console, {row}: {name}", {OURS: figure}
