"""DBOS's side of each workload: `python with_dbos.py WORKLOAD COUNT`, in the folder for its store."""

import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

from dbos import DBOS

workload, count = sys.argv[1], int(sys.argv[2])
ends, finished = [], threading.Event()


@DBOS.workflow()
def task(_slot, through_shell):
    if through_shell:
        subprocess.run("true", shell=True, check=True)
    ends.append(time.time())
    if len(ends) >= count:
        finished.set()


def apply(expressions, **fields):
    fields |= {"workflow_fn": task, "context": workload == "shell"}
    DBOS.apply_schedules([{"schedule_name": str(n), "schedule": each, **fields} for n, each in enumerate(expressions)])


# It finds new schedules only by polling, so the workloads that wait for one poll often.
polling = {} if workload in ("cold", "idle") else {"scheduler_polling_interval_sec": 2}
DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR", **polling})
DBOS.launch()
if workload in ("cold", "idle"):
    apply(sys.stdin.read().splitlines())
    if workload == "idle":
        print("ready", flush=True)
        finished.wait()
else:
    DBOS.register_queue("bench", polling_interval_sec=0.01)
    if workload == "drain":
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        apply([f"* * {(tomorrow + timedelta(days=1)):%-d %-m} *"])  # Its default queue is faster here.
        day = (tomorrow + timedelta(days=1)).replace(year=2024, hour=0, minute=0, second=0, microsecond=0)
        time.sleep(2)
        due = time.time()
        DBOS.backfill_schedule("0", day - timedelta(seconds=1), day + timedelta(days=1))
    else:
        due = int(time.time()) + 7
        apply([f"{datetime.fromtimestamp(due, UTC).second} * * * * *"] * count, queue_name="bench")
    assert finished.wait(55)
    print(max(ends) - due, flush=True)
os._exit(0)  # Its orderly shutdown waits for its pollers, which is not the work being measured.
