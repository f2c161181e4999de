"""Many tasks that are due at once under `work`. Each time runs from the due instant to the last run's end."""

import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import psutil

from benchmarks import peers
from benchmarks.bench import OURS, Bench, family, idle_expressions, last_end, many, megabytes, wait_until
from tests.support.proxy import Proxy
from tests.support.servers import PostgresServer, RedisServer

_BACKGROUND = "call(nothing).run_in_background()"
_INTERPRETERS = 40
_LIBRARIES = "import celery.app.base, django.db.models, sentry_sdk, sqlalchemy.orm\n"
_SCHEDULES = (
    ("20 functions", 20, 1000, ""),
    ("1,000 functions", 1000, 1000, ""),
    ("Django, Celery, SQLAlchemy and Sentry at import", 20, 80, _LIBRARIES),
)
_CELERY = """
from celery import Celery

app = Celery(broker={!r})

@app.task(name="nothing", ignore_result=True)
def queued():
    pass
"""


def prepared(folder, count, task, state=None, *, beside="", lead=4, reuse=True):
    """An application whose tasks fall due in `lead` seconds, and that instant."""
    bench = Bench(folder, "", state)
    due = bench.minute_in(lead)
    bench.write(beside + many(count, f"{task}.hourly_at({due // 60 % 60})"), reuse)
    return bench, due


def seconds(folder, count, task, state=None, **how):
    bench, due = prepared(folder, count, task, state, **how)
    with bench.working():
        bench.sleep_until(due)
        time.sleep(0.5)
        return last_end(bench.finished(count)) - due


def functions(folder):
    others = {name: peers.seconds(folder, name, "functions", 1000) for name in ("APScheduler", "DBOS", "Floor")}
    yield "1,000 functions in one line (s)", others | {OURS: seconds(folder, 1000, "call(nothing)")}
    del others["Floor"]
    yield "1,000 background functions (s)", others | {OURS: seconds(folder, 1000, _BACKGROUND)}
    yield "The same, each in its own process (s)", others | {OURS: seconds(folder, 1000, _BACKGROUND, reuse=False)}


def own_processes(folder):
    """The default, beside what cron would start: a new interpreter that imports the schedule and calls the function."""
    for words, count, runs, imports in _SCHEDULES:
        bench = Bench(folder, "")
        bench.write(imports + many(count, "call(nothing).by_hand()"), reuse=False)
        bench.run("run")
        with bench.client() as client:
            for number in range(runs):
                client.run_now(f"t{number % count}")
        whole = bench.time("run")
        bench.finished(runs)
        command = [sys.executable, "-c", "import schedule; schedule.nothing()"]
        start = partial(subprocess.run, cwd=bench.folder, env=bench.env | {"PYTHONDONTWRITEBYTECODE": ""}, check=True)
        start(command)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            began = time.perf_counter()
            list(pool.map(start, [command] * _INTERPRETERS))
            theirs = (time.perf_counter() - began) / _INTERPRETERS
        yield (
            f"Each run in its own process, {words} (ms)",
            {OURS: whole / runs * 1000, "New interpreter": theirs * 1000},
        )


def commands(folder):
    others = {name: peers.seconds(folder, name, "shell", 200) for name in ("APScheduler", "DBOS", "Floor")}
    yield "200 shell commands in one line (s)", others | {OURS: seconds(folder, 200, "exec('true')")}


def crontab_crowd(folder):
    bench = Bench(folder, "")
    due = bench.minute_in(4)
    (bench.folder / "crontab").write_text("".join(f"{due // 60 % 60} * * * * true {n}\n" for n in range(1000)))
    bench.env |= {"SCHEDTUI_SCHEDULE": "crontab", "SCHEDTUI_STATE": bench.settings.location, "TZ": "UTC"}
    with bench.working():
        bench.sleep_until(due)
        time.sleep(1)
        figures = {OURS: last_end(bench.finished(1000)) - due}
    figures |= {name: peers.seconds(folder, name, "shell", 1000) for name in ("cronstable", "APScheduler")}
    yield "1,000 lines of a crontab (s)", figures | {"Floor": peers.seconds(folder, "Floor", "spawns", 1000)}


def far_store(folder):
    with PostgresServer() as server, Proxy(server.url) as proxy:
        proxy.delay = 0.004
        figures = {OURS: seconds(folder, 1000, _BACKGROUND, proxy.url, lead=6)}
        figures["APScheduler"] = peers.seconds(folder, "APScheduler", "functions", 1000, proxy.url)
    yield "1,000 background functions, PostgreSQL 4 ms away (s)", figures


def near_postgres(folder):
    with PostgresServer() as server:
        for count in (1000, 10_000):
            figures = {OURS: seconds(folder, count, _BACKGROUND, server.url, lead=6 + count // 2000)}
            for batch in (10, 100):
                figures[f"PgQueuer by {batch}"] = peers.seconds(folder, "PgQueuer", batch, count, server.url)
            yield f"{count:,} background functions, local PostgreSQL (s)", figures


def large_crowd(folder):
    month = idle_expressions(1)[0].split()[3]
    timing = f"f'{{n % 60}} {{n // 60 % 24}} {{n // 1440 % 28 + 1}} {month} *'"
    idle = f"for n in range(90_000):\n    schedule.call(nothing).name(f'idle {{n}}').cron({timing})\n"
    figures = {OURS: seconds(folder, 10_000, _BACKGROUND, beside=idle, lead=45)}
    figures["APScheduler"] = peers.seconds(folder, "APScheduler", "functions", 10_000)
    yield "10,000 background functions, ours among 100,000 tasks (s)", figures


def sleepers(folder):
    """What it takes to follow 500 commands, beyond the commands themselves and an idle runner."""
    bench, due = prepared(folder, 500, "exec('exec sleep 5').run_in_background()")
    with bench.working() as runner:
        bench.sleep_until(due - 0.5)
        before = megabytes(family(runner))
        wait_until(lambda: sum(each.name() == "sleep" for each in family(runner)) == 500)
        ours = [each for each in family(runner) if each.name() != "sleep"]
        yield "500 sleeping commands: our processes", {OURS: len(ours)}
        yield "500 sleeping commands: our threads", {OURS: sum(map(psutil.Process.num_threads, ours))}
        yield "500 sleeping commands: our memory (MB)", {OURS: megabytes(ours)}
        yield "500 sleeping commands: its growth (MB)", {OURS: megabytes(ours) - before}
        bench.finished(500)


def four_servers(folder):
    figures = {}
    with PostgresServer() as server:
        for servers in (1, 4):
            bench, due = prepared(folder, 2000, "call(time.sleep, 0.5).run_in_background()", server.url, lead=30)
            with ExitStack() as stack:
                for number in range(servers):
                    stack.enter_context(bench.working(f"web-{number}"))
                bench.sleep_until(due)
                rows = bench.finished(2000)
            figures[servers] = last_end(rows) - due
    row, shares = "2,000 functions that sleep 0.5 s", Counter(row.attempts[0].host for row in rows)
    yield f"{row}, one server (s)", {OURS: figures[1]}
    yield f"{row}, four servers (s)", {OURS: figures[4]}
    yield f"{row}, the busiest server's part", {OURS: max(shares.values()) / 2000}


def celery_jobs(folder):
    with RedisServer("--appendonly", "no") as redis:
        app = _CELERY.format(redis.url)
        others = {"django-celery-beat": peers.seconds(folder, "django-celery-beat", "jobs", 1000, redis.url)}
        for row, task in (("in one line", "job(queued)"), ("in the background", "job(queued).run_in_background()")):
            yield f"1,000 Celery jobs to Redis, {row} (s)", others | {OURS: seconds(folder, 1000, task, beside=app)}
        assert redis.command("LLEN", "celery") == 3000
