"""Times each command and call once on each store, at several sizes and on awkward schedules, and lists the slowest."""

import argparse
import tempfile
import zoneinfo
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.bench import Bench, many, timed
from schedtui.testing import load_schedule
from tests.support.proxy import Proxy
from tests.support.servers import PostgresServer, RedisServer

ANY = (0, 1)
REPLAYABLE = ".replay_on_catchup()"
COMMANDS = (
    *("run", "status", "list", "list --tag even", "ledger", "ledger --status failed", "ledger --task t7 --since 30d"),
    *("logs t7", "why t7", "outages", "servers", "metrics", "doctor", "check", "diff", "report --from 30d", "dry-run"),
    *("dry-run --down now --for 6h", "catch-up", "pause --tag even", "continue --tag even", "run-now t7", "prune"),
)
# For each store: its server, its distance in seconds, and the numbers of tasks and of rows that it is tried with.
STORES = {
    "sqlite": (None, 0, ((10, 0), (1000, 100_000), (100_000, 0))),
    "redis": (RedisServer, 0, ((10_000, 100_000),)),
    "postgres": (PostgresServer, 0, ((10_000, 100_000),)),
    "redis-30ms": (RedisServer, 0.03, ((1000, 10_000),)),
    "postgres-4ms": (PostgresServer, 0.004, ((1000, 10_000),)),
    "postgres-30ms": (PostgresServer, 0.03, ((1000, 10_000),)),
}
# For each: the schedule, and how many runs one tick makes.
BUSY_TICKS = {
    "a chain of 50 tasks, each of which needs the one before": (
        "schedule.call(nothing).name('t-1').every_minute()\n" + many(49, "call(nothing).needs(f't{n - 1}')"),
        50,
    ),
    "50 tasks that take turns at one resource": (
        many(50, "call(nothing).every_minute().run_in_background().uses('db', 2)"),
        50,
    ),
    "200 functions of an application that takes a second to import": (
        "time.sleep(1)\n" + many(200, "call(time.sleep, 0.05).every_minute().run_in_background()"),
        200,
    ),
    "50 commands that each print 20,000 lines": (many(50, "exec('seq 20000').every_minute().run_in_background()"), 50),
    "500 tasks with a lock and a deadline": (
        many(500, "call(nothing).every_minute().run_in_background().without_overlapping().done_by(3600)"),
        500,
    ),
}


def varied(count, chain=""):
    """Daily tasks in every zone, with many different expressions."""
    task = "call(nothing).cron(f'{n % 60} {n // 60 % 24} * * 0-{n // 1440 % 6 + 1}').timezone(zones[n % len(zones)])"
    tag = ".tag('odd' if n % 2 else 'even')"
    return f"zones = {sorted(zoneinfo.available_timezones())}\n{many(count, task + tag + chain)}"


def each_command(folder, state, tasks, rows):
    bench = Bench(folder, varied(tasks), state)
    if rows:
        bench.fill(rows)
    yield "first run", bench.time("run", codes=ANY)
    bench.run("run-now", "t7")
    for command in COMMANDS:
        yield command, bench.time(*command.split(), codes=ANY)
    with bench.client() as client:
        for name, *arguments in (("status",), ("tasks",), ("ledger", "t7"), ("why", "t7"), ("run_now", "t7")):
            yield f"Client.{name}", timed(partial(getattr(client, name), *arguments))


def busy_ticks(folder, state):
    for name, (tasks, runs) in BUSY_TICKS.items():
        bench = Bench(folder, tasks, state)
        yield f"run: {name}", bench.time("run")
        assert sum(row.status == "succeeded" for row in bench.rows()) >= runs


def after_downtime(folder, state):
    for name, tasks, down in (
        ("10,000 replayable daily tasks, a day down", varied(10_000, REPLAYABLE), 86400),
        ("10,000 other daily tasks, a year down", varied(10_000), 365 * 86400),
        ("an every-second task, ten years down", f"schedule.call(nothing).every_second(){REPLAYABLE}", 3650 * 86400),
    ):
        bench = Bench(folder, tasks, state)
        bench.tick_in_the_past(down)
        for command in ("dry-run", "catch-up", "status"):
            yield f"{command}: {name}", bench.time(command, codes=ANY)


def through_the_testing_module(folder):
    path = Bench(folder, varied(10_000, REPLAYABLE)).settings.schedule
    yield "load_schedule, 10,000 tasks", timed(lambda: load_schedule(path))
    schedule = load_schedule(path)
    yield "slots, ten years", timed(lambda: schedule.slots("t7", "2026-01-01", "2036-01-01"))
    yield "plan_catch_up, 10,000 tasks, a day", timed(lambda: schedule.plan_catch_up("2026-01-01", "2026-01-02"))


@contextmanager
def serving(store):
    """Yields the URL of one of `STORES`, or None for SQLite."""
    kind, distance, _ = STORES[store]
    with ExitStack() as stack:
        state = kind and stack.enter_context(kind()).url
        if distance:
            proxy = stack.enter_context(Proxy(state))
            proxy.delay, state = distance, proxy.url
        yield state


def cases(folder, store):
    kind, distance, sizes = STORES[store]
    with serving(store) as state:
        for tasks, rows in sizes:
            for name, seconds in each_command(folder, state, tasks, rows):
                yield f"{name}: {tasks:,} tasks, {rows:,} rows", seconds
        yield from busy_ticks(folder, state)
        if not distance:
            yield from after_downtime(folder, state)
    if not kind:
        yield from through_the_testing_module(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.wide", description=__doc__)
    parser.add_argument("stores", nargs="*", metavar="STORE", help=", ".join(STORES))
    results = []
    for store in parser.parse_args().stores or STORES:
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds in cases(folder, store):
                results.append((seconds, f"{seconds:7.2f} s  {store:13}  {name}"))
                print(results[-1][1], flush=True)
    print(f"\n{sum(seconds < 1 for seconds, _ in results)} of {len(results)} took under a second. The slowest:")
    print(*(line for _, line in sorted(results, reverse=True)[:10]), sep="\n")
