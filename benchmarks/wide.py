"""Times every feature at two sizes a factor of ten apart, on near and far stores, and lists the worst ratios."""

import argparse
import os
import sys
import tempfile
import time
import traceback
import zoneinfo
from contextlib import closing
from functools import partial
from typing import NamedTuple

from benchmarks.bench import STORES, Bench, compile_bytecode, cpu_seconds, many, serving, timed
from benchmarks.console import Terminal
from benchmarks.history import add_output, copy_upcoming
from schedtui.testing import load_schedule

MOST_GROWTH = 12
_TOO_SHORT = 0.05  # Seconds. The ratio of anything shorter is noise.
_REPLAYABLE = ".replay_on_catchup()"
_DUE = "call(nothing).every_minute()"
_VIEWS = ("status", "list", "ledger", "why t7", "metrics", "deadlines", "dry-run")
_COMMANDS = (
    *("run", *_VIEWS, "list --tag even", "ledger --status failed", "ledger --task t7 --since 30d", "logs t7"),
    *("outages", "servers", "locks", "audit", "doctor", "check", "diff", "report --from 30d"),
    *("dry-run --down now --for 6h", "catch-up", "pause --tag even", "continue --tag even", "run-now t7", "prune"),
)
_CALLS = (("status",), ("tasks",), ("ledger", "t7"), ("why", "t7"), ("run_now", "t7"), ("run_at", "t7", "in 2d"))
_TABS = (("2", "Timeline"), ("3", "Ledger"), ("5", "No lock|HOLDER"), ("6", "LAST TICK"), ("8", "WHO|has changed"))
_KEYS = """
def bill(run):
    for n in range({}):
        run.once_per_period(f"customer {{n}}", nothing)

schedule.call(bill).name("bill").by_hand()
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float  # Seconds, in every process but the database's.


def cost(action, runner=None):
    def used():
        return sum(os.times()[:4]) + (cpu_seconds(runner) if runner else 0)

    before = used()
    return Cost(timed(action), used() - before)


def commands(bench, *lines):
    for line in lines:
        yield line, cost(partial(bench.run, *line.split(), codes=(0, 1)))


def calls(bench, *wanted):
    with bench.client() as client:
        for name, *arguments in wanted:
            yield f"Client.{name}", cost(partial(getattr(client, name), *arguments))


def console(bench):
    with closing(Terminal(bench.env, bench.folder)) as terminal:
        began = terminal.began
        for key, pattern in (("", "t[0-9]"), *_TABS):
            before = cpu_seconds(terminal.process) if key else 0
            terminal.child.send(key)
            terminal.until(pattern)
            spent = Cost(time.perf_counter() - began, cpu_seconds(terminal.process) - before)
            yield f"the console's tab {key}" if key else "the console's first paint", spent
            terminal.rest(0.2)
            began = time.perf_counter()


def views(bench):
    yield from commands(bench, "run", *_VIEWS)
    yield from calls(bench, *_CALLS)
    yield from console(bench)


def succeeded(bench):
    return sum(row.status == "succeeded" for row in bench.rows())


def varied(count, chain=""):
    """Daily tasks in every zone, with many different expressions."""
    task = "call(nothing).cron(f'{n % 60} {n // 60 % 24} * * 0-{n // 1440 % 6 + 1}').timezone(zones[n % len(zones)])"
    tag = ".tag('odd' if n % 2 else 'even')"
    return f"zones = {sorted(zoneinfo.available_timezones())}\n{many(count, task + tag + chain)}"


def tasks(new, size):
    bench = new(varied(size))
    yield "the first run", cost(partial(bench.run, "run"))
    bench.run("run-now", "t7")
    yield from commands(bench, *_COMMANDS)
    yield from calls(bench, *_CALLS)
    yield from console(bench)


def rows(new, size):
    bench = new(varied(100))
    bench.fill(size)
    bench.run("run")
    yield from views(bench)
    yield from commands(bench, "ledger --status failed", "ledger --task t7 --since 30d", "report --from 300d", "prune")


def due_at_once(new, size):
    schedules = {
        "in one line": many(size, _DUE),
        "in the background": many(size, f"{_DUE}.run_in_background()"),
        "at one resource": many(size, f"{_DUE}.run_in_background().uses('db', 2)"),
        "each at its own resource": many(size, f"{_DUE}.uses(f'shop {{n}}')"),
        "in a chain": f"schedule.{_DUE}.name('t-1')\n" + many(size - 1, "call(nothing).needs(f't{n - 1}')"),
        "that need one task": f"schedule.{_DUE}.name('t-1')\n" + many(size - 1, "call(nothing).needs('t-1')"),
        "with a lock and a deadline": many(size, f"{_DUE}.run_in_background().without_overlapping().done_by(3600)"),
    }
    for name, schedule in schedules.items():
        bench = new(schedule)
        bench.store().close()  # Its tables are made before the clock starts.
        yield f"run, {name}", cost(partial(bench.run, "run"))
        assert succeeded(bench) >= size


def waiting_slots(new, size):
    first = f"schedule.exec('false').name('first').daily(){_REPLAYABLE}\n"
    bench = new(first + many(size, f"call(nothing).needs('first'){_REPLAYABLE}"))
    bench.tick_in_the_past(86400)
    yield from commands(bench, "catch-up")
    assert sum(row.cause == "needs" for row in bench.rows()) == size
    yield from views(bench)
    with bench.working() as runner:
        time.sleep(1)
        yield "three seconds of work", cost(partial(time.sleep, 3), runner)


def failing_tasks(new, size):
    bench = new(many(size, "call(int, 'x').daily().tag('all').replay_on_catchup().run_in_background()"))
    bench.tick_in_the_past(86400)
    yield from commands(bench, "catch-up")
    assert sum(row.status == "failed" for row in bench.rows()) == size
    yield from views(bench)
    yield from commands(bench, "ack --tag all --for 2h", "retry --tag all --no-wait", "cancel t7")


def missed_deadlines(new, size):
    bench = new(many(size, "call(nothing).hourly().done_by(60)"))
    bench.tick_in_the_past(86400)
    yield from views(bench)


def replays_at_one_resource(new, size):
    for name, tasks, hours in (("of many tasks", max(size // 2, 1), 2), ("of one task", 1, size)):
        for order in (False, True):
            replay = f"replay_on_catchup(in_order={order}, max_occurrences={size})"
            bench = new(many(tasks, f"call(nothing).hourly().{replay}.uses('db', 2)"))
            bench.tick_in_the_past(hours * 3600)
            yield f"catch-up --all, {name}{', in order' * order}", cost(partial(bench.run, "catch-up", "--all"))
            assert succeeded(bench) >= tasks * (hours - 1)


def requests(new, size):
    bench = new(many(10, "call(nothing).by_hand()"))
    bench.run("run")
    with bench.client() as client:

        def ask():
            for number in range(size):
                client.run_now(f"t{number % 10}")

        yield "Client.run_now", cost(ask)
        yield from commands(bench, "run")
        with bench.working() as runner:
            yield "Client.run_now, under work", cost(lambda: (ask(), bench.finished(size * 2)), runner)


def runs_for_later(new, size):
    bench = new(many(10, "call(nothing).by_hand()"))
    bench.run("run")
    with bench.client() as client, bench.store() as store:
        copy_upcoming(store, client.run_at("t7", "in 30d", key="first").id, size)
    yield from views(bench)


def backfilled_slots(new, size):
    bench = new(f"schedule.call(nothing).name('a').hourly(){_REPLAYABLE}\nschedule.call(nothing).name('b').needs('a')")
    backfill = f"backfill a --since {size + 1}h --until 1h"
    with bench.working() as runner:
        for options in ("--dry-run", "", "--redo --parallel 4", "--redo --downstream"):
            yield f"backfill {options}", cost(partial(bench.run, *f"{backfill} {options}".split()), runner)
    assert succeeded(bench) >= size * 4


def keys(new, size):
    bench = new(_KEYS.format(size))
    bench.run("run")
    for name in ("new", "done"):
        with bench.client() as client:
            client.run_now("bill")
        yield f"once_per_period, {name}", cost(partial(bench.run, "run"))
    assert succeeded(bench) == 2


def megabytes_of_output(new, size):
    bench = new(varied(100))
    bench.fill(size * 10)
    with bench.store() as store:
        add_output(store, 100_000)
    yield from commands(bench, "logs --grep absent", "logs --grep order --limit 1")
    yield from calls(bench, ("search", "absent"))


def tasks_after_downtime(new, size):
    for name, chain, down in (("replayable, a day down", _REPLAYABLE, 86400), ("a year down", "", 365 * 86400)):
        bench = new(many(size, f"call(nothing).cron(f'{{n % 60}} {{n // 60 % 24}} * * *'){chain}"))
        bench.tick_in_the_past(down)
        for command, spent in commands(bench, "dry-run", "catch-up --all", "status"):
            yield f"{command}, {name}", spent


def days_down(new, size):
    bench = new(f"schedule.call(nothing).every_second(){_REPLAYABLE}")
    bench.tick_in_the_past(size * 86400)
    yield from commands(bench, "dry-run", "catch-up", "status")


def tasks_in_a_test(new, size):
    path = new(varied(size, _REPLAYABLE)).settings.schedule
    yield "load_schedule", cost(partial(load_schedule, path))
    # Each task has a slot on Sunday and on Monday, so that the share of them that is due does not grow with the size.
    yield "plan_catch_up", cost(partial(load_schedule(path).plan_catch_up, "2026-01-04T12:00", "2026-01-05T12:00"))


# The larger size of each, on a near store and on a far one. At 0 it is left out.
SIZES = {
    tasks: (100_000, 1000),
    rows: (100_000, 10_000),
    due_at_once: (10_000, 50),
    waiting_slots: (10_000, 1000),
    failing_tasks: (1000, 100),
    missed_deadlines: (10_000, 1000),
    replays_at_one_resource: (1000, 50),
    requests: (1000, 50),
    runs_for_later: (1_000_000, 10_000),
    backfilled_slots: (2000, 50),
    keys: (1000, 50),
    megabytes_of_output: (1000, 10),
    tasks_after_downtime: (10_000, 50),
    days_down: (3650, 0),
    tasks_in_a_test: (10_000, 0),
}
WORKLOADS = {each.__name__: each for each in SIZES}


def compared(workload, size, store, state):
    """For each case: how many times as long it takes at the larger size, the seconds that it takes, and its line."""
    with tempfile.TemporaryDirectory() as folder:
        new = partial(Bench, folder, state=state)
        smaller = dict(workload(new, size // 10))
        for name, large in workload(new, size):
            small = smaller[name]
            growth = max(large.seconds, _TOO_SHORT) / max(small.seconds, _TOO_SHORT)
            figures = f"{small.seconds:6.2f} {large.seconds:6.2f} s, CPU {small.cpu:5.2f} {large.cpu:5.2f} s"
            subject = f"{size:,} {workload.__name__.replace('_', ' ')}: {name}"
            yield growth, large.seconds, f"{growth:5.1f} x {figures}  {store:13}  {subject}"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.wide", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--store", action="append", choices=STORES, help="by default, sqlite and postgres-30ms")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the sizes on near stores by N")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    compile_bytecode()
    results, faults = [], []
    for store in arguments.store or ("sqlite", "postgres-30ms"):
        with serving(store) as state:
            for name in arguments.workloads or WORKLOADS:
                near, far = SIZES[WORKLOADS[name]]
                size = far if STORES[store].distance else near // arguments.shrink
                try:
                    for result in compared(WORKLOADS[name], size, store, state) if size else ():
                        results.append(result)
                        print(result[2], flush=True)
                except Exception:
                    traceback.print_exc()
                    faults.append(f"{name} failed on {store}")
    for title, key in (("The worst ratios", 0), ("The slowest", 1)):
        worst = sorted(results, key=lambda result: result[key], reverse=True)[:10]
        print(f"\n{title}, of {len(results)} cases:", *(line for *_, line in worst), sep="\n")
    if cliffs := sum(growth > MOST_GROWTH for growth, *_ in results):
        faults.append(f"{cliffs} took over {MOST_GROWTH} times as long at ten times the size")
    return "; ".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main())
