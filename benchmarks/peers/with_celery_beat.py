"""django-celery-beat's side: `python with_celery_beat.py jobs COUNT BROKER_URL`, in the folder for its database."""

import os
import sys
import time
from datetime import UTC, datetime

import django
from celery import Celery, beat, signals
from django.conf import settings
from django.core.management import call_command

count, broker = int(sys.argv[2]), sys.argv[3]
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "beat.db"}
settings.configure(
    INSTALLED_APPS=["django_celery_beat"],
    DATABASES={"default": database | {"OPTIONS": {"init_command": "PRAGMA journal_mode = WAL"}}},
    TIME_ZONE="UTC",
)
django.setup()
call_command("migrate", verbosity=0)

from django_celery_beat.models import IntervalSchedule, PeriodicTask  # noqa: E402

app = Celery(broker=broker)
app.conf.result_expires = None  # Or beat adds a task of its own.
sent = []


@app.task(name="nothing", ignore_result=True)
def nothing():
    pass


@signals.after_task_publish.connect
def on_sent(**_):
    sent.append(time.time())
    if len(sent) == count:
        assert sent[0] >= due
        print(sent[-1] - due, flush=True)
        os._exit(0)  # It has not yet saved when they ran, which is left out of its time.


# An interval is cheaper for it than a crontab, and can fall due at any second.
due = time.time() + 4
hourly = IntervalSchedule.objects.create(every=1, period=IntervalSchedule.HOURS)
last = datetime.fromtimestamp(due - 3600, UTC)
PeriodicTask.objects.bulk_create(
    PeriodicTask(name=f"t{n}", task="nothing", interval=hourly, last_run_at=last) for n in range(count)
)
beat.Service(app, scheduler_cls="django_celery_beat.schedulers:DatabaseScheduler").start()
