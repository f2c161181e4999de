"""One round of each workload. Each gives `{(row, column): figure}`, having checked that the work was done."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.bench import Bench, idle_expressions, idle_tasks, instant, timed
from benchmarks.console import measure as measure_console
from benchmarks.history import fill
from schedtui_engine.base.clock import Clock
from schedtui_engine.runner.launch import load_release
from schedtui_engine.store.opening import open_store
from tests.support.servers import RedisServer

PEERS = {"APScheduler": "with_apscheduler.py", "DBOS": "with_dbos.py", "Floor": "floor.py"}
IDLE_SECONDS = 60


def _peer_command(name, workload, count):
    return [sys.executable, Path(__file__).with_name("peers") / PEERS[name], workload, str(count)]


def _peer(folder, name, workload, count, text=""):
    done = subprocess.run(_peer_command(name, workload, count), cwd=folder, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _peers(folder, row, workload, count, names=PEERS):
    return {(row, name): float(_peer(tempfile.mkdtemp(dir=folder), name, workload, count)) for name in names}


def cold_tick(folder):
    figures = {}
    for count in (10, 1_000, 10_000):
        row, bench = f"Cold tick, {count:,} tasks (s)", Bench(folder, idle_tasks(count))
        expressions = "\n".join(idle_expressions(count))
        bench.run("--headless", "run")
        figures[row, "schedtui"] = bench.time("--headless", "run")
        assert len(bench.json("list")) == count
        assert bench.json("status")["last_tick"]
        for name in PEERS:
            _peer(bench.folder, name, "cold", count, expressions)
            figures[row, name] = timed(lambda: _peer(bench.folder, name, "cold", count, expressions))  # noqa: B023
    return figures


def burst(folder):
    """Both bursts use one runner's minute each, so a round takes two minutes."""
    figures = {}
    for row, workload, count, task in (
        ("Burst, 1,000 functions (s)", "functions", 1000, "call(nothing)"),
        ("Burst, 200 shell commands (s)", "shell", 200, "exec('true')"),
    ):
        figures |= _peers(folder, row, workload, count)
        due = (int(time.time() + 5) // 60 + 1) * 60
        timing = f"cron('{due // 60 % 60} * * * *')"
        bench = Bench(folder, f"for n in range({count}):\n    schedule.{task}.name(str(n)).{timing}\n")
        with bench.working():
            time.sleep(due + 3 - time.time())
        rows = bench.rows()
        assert [each["status"] for each in rows] == ["succeeded"] * count
        figures[row, "schedtui"] = max(instant(each["finished_at"]) for each in rows) - due
    return figures


def drain(folder):
    row = "Drain, 1,440 slots (s)"
    bench = Bench(folder, "schedule.call(nothing).every_minute().replay_on_catchup()\n")
    bench.tick_in_the_past(1442 * 60)
    whole = bench.time("catch-up", "--all")
    replays = [each for each in bench.rows() if each["source"] == "catchup"][::-1]
    starts = [instant(each["started_at"]) for each in replays]
    assert len(replays) >= 1440
    assert starts == sorted(starts)
    assert {each["status"] for each in replays} == {"succeeded"}
    return _peers(folder, row, "drain", 1440, ("DBOS", "Floor")) | {
        (row, "schedtui"): instant(replays[1439]["finished_at"]) - starts[0],
        ("Drain, with the process's start (s)", "schedtui"): whole,
    }


def idle(folder):
    bench = Bench(folder, idle_tasks(1000))
    with ExitStack() as stack:
        processes = {"schedtui": stack.enter_context(bench.working())}
        for name in ("APScheduler", "DBOS"):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            peer = stack.enter_context(subprocess.Popen(_peer_command(name, "idle", 1000), cwd=bench.folder, **pipes))
            stack.callback(peer.kill)
            peer.stdin.write("\n".join(idle_expressions(1000)).encode())
            peer.stdin.close()
            assert peer.stdout.readline() == b"ready\n"
            processes[name] = psutil.Process(peer.pid)
        families = {name: [each, *each.children(recursive=True)] for name, each in processes.items()}
        time.sleep(3)
        before = {name: _cpu_seconds(family) for name, family in families.items()}
        time.sleep(IDLE_SECONDS)
        figures = {}
        for name, family in families.items():
            figures["Idle, 1,000 tasks (% of a core)", name] = (
                (_cpu_seconds(family) - before[name]) / IDLE_SECONDS * 100
            )
            figures["Idle, 1,000 tasks (MB, PSS)", name] = sum(each.memory_full_info().pss for each in family) / 1e6
    return figures


def _cpu_seconds(family):
    """From the scheduler's own count, since `times` is in hundredths of a second."""
    threads = [path for each in family for path in Path(f"/proc/{each.pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def dry_run(folder):
    row = "Dry run, 100 tasks after 30 days (s)"
    tasks = "for n in range(100):\n    schedule.call(nothing).name(str(n)).every_minute().replay_on_catchup()\n"
    bench = Bench(folder, tasks)
    bench.tick_in_the_past(30 * 86400)
    plan = bench.json("dry-run")
    assert (len(plan["replays"]), plan["remaining"] // 100_000) == (5000, 43)
    return {(row, "schedtui"): bench.time("dry-run"), (row, "Floor"): _cold_floor(bench)}


def _cold_floor(bench):
    _peer(bench.folder, "Floor", "cold", 1)
    return timed(lambda: _peer(bench.folder, "Floor", "cold", 1))


def promptness(folder):
    bench = Bench(
        folder, idle_tasks(1000) + "schedule.call(lambda: print(__import__('time').time())).name('a').every_second()"
    )
    with bench.working():
        time.sleep(22)
    rows = [each for each in bench.rows()[:20] if each["status"] == "succeeded"]
    delays = sorted((float(bench.run("logs", each["id"])) - instant(each["slot"])) * 1000 for each in rows)
    assert len(delays) >= 19
    return {
        ("Slot to the task's first line, median (ms)", "schedtui"): delays[len(delays) // 2],
        ("Slot to the task's first line, worst of 20 (ms)", "schedtui"): delays[-1],
    }


def flood(folder):
    bench = Bench(folder, "schedule.exec('head -c 500000000 /dev/zero | tr -c x x').name('a').cron('0 0 30 2 *')\n")
    with bench.working() as runner:
        before = _peak_megabytes(runner)
        bench.run("run-now", "a")
        assert bench.rows()[0]["status"] == "succeeded"
        return {("Runner's growth from 500 MB of output (MB)", "schedtui"): _peak_megabytes(runner) - before}


def _peak_megabytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def crontab(folder):
    bench = Bench(folder, "")
    lines = (f"{expression}\t/usr/local/bin/job --id {n}\n" for n, expression in enumerate(idle_expressions(10_000)))
    (bench.folder / "crontab").write_text("".join(lines))
    assert "10,000" in bench.run("check", "--schedule", "crontab").replace("10000", "10,000")
    return {("Load a 10,000-line crontab (s)", "schedtui"): bench.time("check", "--schedule", "crontab")}


def queries(folder):
    if not _LEDGERS:
        tasks = "for n in range(100):\n    schedule.call(nothing).name(f'task {n}').hourly_at(n % 60)\n"
        _LEDGERS.update({"empty ledger": Bench(folder, tasks), "million rows": Bench(folder, tasks)})
        full = _LEDGERS["million rows"]
        with open_store(full.settings.location) as store:
            fill(store, load_release(full.settings, Clock()), 1_000_000, time.time())
    figures = {}
    for size, bench in _LEDGERS.items():
        bench.run("heartbeat") if size == "million rows" else bench.run("run")
        for command in (["status"], ["list"], ["ledger"], ["why", "task 7"]):
            row = f"`{command[0]}`, {size} (s)"
            figures |= {(row, "schedtui"): bench.time(*command, codes=(0, 1)), (row, "Floor"): _cold_floor(bench)}
    return figures


def console(folder):
    """Once only: a million rows are slow to write, and each figure is a median or a percentile already."""
    if not _CONSOLE:
        with RedisServer() as redis:
            for store, state in (("SQLite", f"{folder}/console.db"), ("Redis", redis.url)):
                figures = measure_console(state, "schedtui_", Path(tempfile.mkdtemp(dir=folder)))
                _CONSOLE.update({(f"Console on {store}: {name}", "schedtui"): each for name, each in figures.items()})
    return _CONSOLE


_CONSOLE = {}
_LEDGERS = {}  # A million rows are slow to write, so every round reads the same ones.
WORKLOADS = {
    each.__name__: each
    for each in (cold_tick, burst, drain, idle, dry_run, queries, promptness, flood, crontab, console)
}
