"""Times every command on each store, at several sizes and on awkward schedules, and lists the slowest cases."""

import argparse
import tempfile
import time
import zoneinfo
from contextlib import ExitStack
from pathlib import Path

from benchmarks.bench import Bench, timed
from benchmarks.console import measure as measure_console
from benchmarks.history import fill
from schedtui.testing import load_schedule
from schedtui_engine.base.clock import Clock
from schedtui_engine.runner.launch import load_release
from schedtui_engine.store.opening import open_store
from tests.support.servers import PostgresServer, RedisServer

ANY = (0, 1)
COMMANDS = (
    "run",
    "heartbeat",
    "status",
    "list",
    "list --json --next 5",
    "ledger",
    "ledger --status failed",
    "ledger --task t7 --since 30d",
    "logs t7",
    "why t7",
    "outages",
    "locks",
    "servers",
    "audit",
    "metrics",
    "doctor",
    "check",
    "dry-run",
    "catch-up",
    "pause t7",
    "continue t7",
    "interrupt",
    "run-now t7",
    "backfill t7 --from 20d --to 1d --dry-run --force",
    "prune",
)


def varied(count, chain=""):
    """Daily tasks in every zone, with all-different expressions."""
    zones = sorted(zoneinfo.available_timezones())
    return "".join(
        f"schedule.call(nothing).name('t{n}').cron('{n % 60} {n // 60 % 24} * * 0-{n // 1440 % 6 + 1}')"
        f".timezone('{zones[n % len(zones)]}'){chain}\n"
        for n in range(count)
    )


def each_command(folder, state, tasks, rows):
    bench = Bench(folder, varied(tasks), state)
    if rows:
        with open_store(bench.settings.location, bench.settings.prefix) as store:
            fill(store, load_release(bench.settings, Clock()), rows, time.time())
    yield "first run", bench.time("run", codes=ANY)
    bench.run("run-now", "t7")
    for command in COMMANDS:
        yield command, bench.time(*command.split(), codes=ANY)


def awkward(folder, state):
    tagged = ".replay_on_catchup()"
    for name, tasks, down in (
        ("10,000 tagged daily tasks, a day down", varied(10_000, tagged), 86400),
        ("10,000 untagged daily tasks, a year down", varied(10_000), 365 * 86400),
        ("an every-second task, ten years down", f"schedule.call(nothing).every_second(){tagged}", 3650 * 86400),
    ):
        bench = Bench(folder, tasks, state)
        bench.tick_in_the_past(down)
        for command in ("dry-run", "catch-up", "status", "outages"):
            yield f"{command}: {name}", bench.time(command, codes=ANY)

    bench = Bench(folder, varied(10, tagged), state)
    bench.tick_in_the_past(*range(2000 * 3600, 0, -3600))
    for command in ("run", "status", "outages", "why t7 30d"):
        yield f"{command}: 2,000 outages", bench.time(*command.split(), codes=ANY)

    background = "for n in range(1000):\n    schedule.exec('true').name(str(n)).every_minute().run_in_background()"
    bench = Bench(folder, background, state)
    yield "run: 1,000 background commands", bench.time("run")
    assert {row["status"] for row in bench.rows()} == {"succeeded"}

    bench = Bench(folder, "schedule.exec('seq 20000000').name('loud').every_minute()", state)
    yield "run: 170 MB of output", bench.time("run")
    yield "logs: 1 MB kept", bench.time("logs", "loud")


def console(folder, state, tasks, rows):
    place = Path(tempfile.mkdtemp(dir=folder))
    figures = measure_console(state or str(place / "state.db"), f"c{tasks}_", place, tasks, rows)
    yield "console, first paint", figures["first paint (s)"]
    yield "console, slowest key on any tab", figures["slowest key (ms)"] / 1000


def through_the_api(folder):
    path = Bench(folder, varied(10_000, ".replay_on_catchup()")).settings.schedule
    yield "load_schedule, 10,000 tasks", timed(lambda: load_schedule(path))
    schedule = load_schedule(path)
    yield "slots, ten years", timed(lambda: schedule.slots("t7", "2026-01-01", "2036-01-01"))
    yield "plan_catch_up, 10,000 tasks, a day", timed(lambda: schedule.plan_catch_up("2026-01-01", "2026-01-02"))


def cases(folder, stores, most_rows):
    for name, seconds in through_the_api(folder):
        yield "API", name, seconds
    for store, state in stores.items():
        for tasks, rows in ((10, 0), (1000, 0), (10_000, 0), (1000, most_rows)):
            for name, seconds in each_command(folder, state, tasks, rows):
                yield store, f"{name}: {tasks:,} tasks, {rows:,} rows", seconds
        for tasks, rows in ((1000, 100_000), (10_000, 200_000)):
            for name, seconds in console(folder, state, tasks, rows):
                yield store, f"{name}: {tasks:,} tasks, {rows:,} rows", seconds
        for name, seconds in awkward(folder, state):
            yield store, name, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.wide", description=__doc__)
    parser.add_argument("--stores", default="sqlite,redis,postgres")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        servers = {"redis": RedisServer, "postgres": PostgresServer}
        stores = {
            name: None if name == "sqlite" else stack.enter_context(servers[name]()).url
            for name in arguments.stores.split(",")
        }
        results = []
        for store, name, seconds in cases(stack.enter_context(tempfile.TemporaryDirectory()), stores, arguments.rows):
            results.append((seconds, f"{seconds:7.2f} s  {store:8}  {name}"))
            print(results[-1][1], flush=True)
    print("\nThe slowest:", *(line for _, line in sorted(results, reverse=True)[:10]), sep="\n")
