"""`celery_beat`, held against Celery's own scheduler."""

import base64
import json
import random
import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
import redis
from celery import Celery
from celery.beat import Scheduler
from celery.schedules import crontab

from schedtui import Schedule
from schedtui_engine.definition.loading import compile_schedule
from tests.support.servers import RedisServer
from tests.support.site import Site

YEAR = datetime(2027, 1, 1, tzinfo=UTC), datetime(2028, 1, 1, tzinfo=UTC)
HEADER = "import os; from celery import Celery; from celery.schedules import *; app = Celery(set_as_current=False); "
CRONTABS = [
    {"minute": 30, "hour": 7, "day_of_week": "mon"},
    {"minute": 0, "hour": 0, "day_of_month": "1-7", "day_of_week": "fri"},
    {"minute": 0, "hour": 9, "day_of_month": 13, "day_of_week": 5},
    {"minute": 0, "hour": "*/3,8-17", "day_of_week": "sat-mon"},
    {"minute": "*/45", "hour": 12, "day_of_month": "*/10", "month_of_year": "*/5"},
    {"minute": 15, "hour": "22-4/3", "day_of_month": "2-30/2"},
    {"minute": 30, "hour": 2},
    {"minute": [10, 50], "hour": range(4), "day_of_week": "sun"},
    {"minute": 0, "hour": 0, "day_of_month": 31},
]


def random_crontabs(count):
    pick = random.Random(7).sample
    sizes = {"minute": (range(60), 2), "hour": (range(24), 2), "day_of_week": (range(7), 4)}
    sizes |= {"day_of_month": (range(1, 32), 12), "month_of_year": (range(1, 13), 8)}
    return [{name: pick(*size) for name, size in sizes.items()} for _ in range(count)]


def task_of(timing, zone="UTC", **entry):
    app = Celery(set_as_current=False)
    app.conf.update(timezone=zone, beat_schedule={"entry": {"task": "shop.bill", "schedule": timing, **entry}})
    schedule = Schedule("Asia/Tokyo")
    schedule.celery_beat(app)
    (task,) = compile_schedule(schedule, environment="production", host="h", now=0).release.tasks
    return app, task


def our_slots(task, start, end):
    return list(task.timing.slots(int(start.timestamp()) + 1, int(end.timestamp())))


def celerys_slots(app, timing, start, end):
    """Beat's loop, with a clock that jumps to each moment that beat would sleep until."""
    now, found = start, []
    timing.app, timing.nowfun = app, lambda: now.astimezone(app.timezone)
    while (now := now + timing.remaining_estimate(now.astimezone(app.timezone))) < end:
        assert not found or now.timestamp() > found[-1]
        found.append(int(now.timestamp()))
    return found


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"])
def test_a_year_of_slots_equals_celerys(zone):
    for fields in CRONTABS + random_crontabs(8):
        app, task = task_of(crontab(**fields), zone)
        assert our_slots(task, *YEAR) == celerys_slots(app, crontab(**fields), *YEAR) != [], fields


@pytest.mark.parametrize("day", ["2027-03-27", "2027-10-30"])
def test_frequent_slots_equal_celerys_when_clocks_change(day):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC)
    for fields in ({"minute": "*/20"}, {"minute": 0}, {"minute": 5, "hour": "*/2"}):
        app, task = task_of(crontab(**fields), "Europe/Berlin")
        span = start, start + timedelta(days=3)
        assert our_slots(task, *span) == celerys_slots(app, crontab(**fields), *span), fields


@pytest.mark.parametrize(("interval", "seconds"), [(2700, 2700), (420.0, 420), (timedelta(days=3), 259200)])
def test_an_interval_is_elapsed_time(interval, seconds):
    _, task = task_of(interval, "Europe/Berlin")
    assert {later - earlier for earlier, later in pairwise(our_slots(task, *YEAR))} == {seconds}


@pytest.mark.parametrize("interval", [timedelta(hours=1), timedelta(days=1)])
def test_a_relative_interval_falls_on_the_zones_hour_or_day(interval):
    from celery.schedules import schedule

    app, task = task_of(interval, "Asia/Kolkata", relative=True)
    span = YEAR[0], YEAR[0] + timedelta(days=5)
    assert our_slots(task, *span) == celerys_slots(app, schedule(interval, relative=True), *span)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{'task': 't', 'schedule': type('lunar', (schedule.__base__,), {})()}", "its schedule is a lunar"),
        ("{'task': 't', 'schedule': type('own', (crontab,), {})()}", "its schedule is a own"),
        ("{'task': 't', 'schedule': '0 4 * * *'}", "its schedule is a str"),
        ("{'task': 't', 'schedule': crontab(nowfun=datetime.now)}", "nowfun"),
        ("{'task': 't', 'schedule': 0.5}", "whole seconds"),
        ("{'task': 't', 'schedule': 5400, 'relative': True}", "whole hours"),
        ("{'task': 't'}", "no schedule"),
        ("{'schedule': 5}", "its task must be a string"),
        ("{'task': 't', 'schedule': 5, 'queue': 'q'}", "no key 'queue'"),
        ("{'task': 't', 'schedule': 5, 'args': ('abc')}", "list or tuple"),
        ("{'task': app.task(os.path.getsize, shared=False).name, 'schedule': 5}", "does not fit"),
        ("5", "must be a dict"),
    ],
)
def test_what_cannot_be_expressed_is_an_error_that_names_the_entry(project, entry, cause):
    message = project.refusal(f"{HEADER}app.conf.beat_schedule = {{'nightly': {entry}}}; s.celery_beat(app)")
    assert message.startswith("schedule.py:2: the beat entry 'nightly': ")
    assert cause in message


@pytest.mark.parametrize(
    ("backend", "added"), [("file://{}", ["celery.backend_cleanup"]), ("cache+memory://", []), ("", [])]
)
def test_results_that_do_not_expire_get_beats_own_cleanup(project, backend, added):
    settings = {"result_backend": backend.format(project.folder), "beat_schedule": {"a": {"task": "t", "schedule": 5}}}
    loaded = project.load(f"{HEADER}app.conf.update({settings}); s.celery_beat(app)")
    assert [task.name for task in loaded.release.tasks] == ["a", *added]
    assert {task.place for task in loaded.release.tasks} == {"schedule.py:2"}


APP = """
from celery import Celery
from celery.beat import BeatLazyFunc
from celery.schedules import crontab

app = Celery("shop", broker={url!r}, set_as_current=False)
app.conf.timezone = "Europe/Berlin"
app.conf.task_routes = {{"shop.mail": {{"queue": "mail"}}}}
app.conf.beat_schedule = {{
    "bill": {{
        "task": "shop.bill",
        "schedule": crontab(0, 11),
        "args": ("eur", BeatLazyFunc(len, "four")),
        "kwargs": {{"task": [1, 2]}},
        "options": {{"queue": "money", "headers": {{"team": "ops"}}, "time_limit": 9}},
    }},
}}

@app.task(name="shop.mail", shared=False)
def mail(to): ...

@app.on_after_finalize.connect
def add(sender, **_):
    sender.add_periodic_task(3600, mail.s("ada"), name="mail")
"""


def drained(db):
    found = []
    for queue in ("money", "mail"):
        while raw := db.rpop(queue):
            message = json.loads(raw)
            headers = {name: message["headers"].get(name) for name in ("task", "team", "timelimit")}
            found.append((queue, headers, json.loads(base64.b64decode(message["body"]))[:2]))
    return found


def test_it_sends_the_messages_that_beat_sends_and_each_once_after_downtime(project):
    with RedisServer() as broker, redis.Redis.from_url(broker.url) as db, Site(project.folder) as site:
        project.write("shop.py", APP.format(url=broker.url))
        sys.path.insert(0, str(project.folder))
        from shop import app

        app.finalize()
        beat = Scheduler(app)
        for entry in beat.schedule.values():
            beat.apply_async(entry, advance=False)
        expected = drained(db)
        assert len(expected) == 2

        site.write("from shop import app\nschedule.celery_beat(app)").at("2026-03-02T10:00:00Z").run("run")
        assert (site.latest(), drained(db)) == ({"bill": "queued", "mail": "queued"}, expected)
        site.at("2026-03-05T12:30:00Z").run("run")
        assert drained(db) == expected
