"""APScheduler's side: `python with_apscheduler.py WORKLOAD COUNT [DATABASE_URL]`, in its folder."""

import subprocess
import sys
import threading
import time
from datetime import UTC, datetime

from apscheduler.events import EVENT_JOB_EXECUTED
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger
from sqlalchemy import create_engine

workload, count = sys.argv[1], int(sys.argv[2])


def nothing():
    pass


def shell():
    subprocess.run("true", shell=True, check=True)


def on_end(_):
    ends.append(time.time())
    if len(ends) == count:
        finished.set()


if sys.argv[3:]:  # Without transactions, each of its statements takes one round trip and not three.
    engine = create_engine(sys.argv[3].replace("postgresql:", "postgresql+psycopg:"), isolation_level="AUTOCOMMIT")
else:
    engine = create_engine("sqlite:///apscheduler.db")
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)}, timezone=UTC)
ends, finished = [], threading.Event()

if workload in ("cold", "idle"):
    for number, expression in enumerate(sys.stdin.read().splitlines()):
        scheduler.add_job(nothing, CronTrigger.from_crontab(expression, UTC), id=str(number), replace_existing=True)
    scheduler.start()
    if workload == "idle":
        print("ready", flush=True)
        finished.wait()
else:
    due = int(time.time()) + 3 + count // (120 if sys.argv[3:] else 600)
    trigger = CronTrigger(second=datetime.fromtimestamp(due, UTC).second, timezone=UTC)
    for number in range(count):
        scheduler.add_job(
            {"functions": nothing, "shell": shell}[workload], trigger, id=str(number), misfire_grace_time=None
        )
    scheduler.add_listener(on_end, EVENT_JOB_EXECUTED)
    scheduler.start()
    assert time.time() < due
    assert finished.wait(50)
    print(max(ends) - due)
scheduler.shutdown()
