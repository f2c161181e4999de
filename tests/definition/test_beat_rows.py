"""`celery_beat(app, database=True)`, held against django-celery-beat's own scheduler."""

import base64
import json
import re
import shutil
import subprocess
import sys
import textwrap

import pytest
import redis

from tests.support.servers import RedisServer
from tests.support.site import Site

SETTINGS = """
SECRET_KEY = "none"
USE_TZ = True
TIME_ZONE = "America/Chicago"
INSTALLED_APPS = ["django_celery_beat"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}
"""
APP = """
import os
from celery import Celery

app = Celery("shop", broker=os.environ["BROKER"], set_as_current=False)
app.conf.update(timezone="Europe/Berlin", result_expires=None)
other = Celery("the current app", broker="memory://")

@app.task(name="shop.mail", shared=False)
def mail(to): ...
"""
HEADER = "from schedtui import Schedule\nschedule = Schedule('UTC', django='config')\nfrom shop import app\n"
ADMIN = """
import django, json
django.setup()
from datetime import *
from django_celery_beat.models import *
from django_celery_beat.schedulers import DatabaseScheduler, ModelEntry
from shop import app

at = datetime.fromisoformat
cron = lambda minute, hour, **more: CrontabSchedule.objects.create(minute=minute, hour=hour, **more)
every = lambda count, period: IntervalSchedule.objects.create(every=count, period=period)
clock = lambda text: ClockedSchedule.objects.create(clocked_time=at(text))
rows = PeriodicTask.objects
add = lambda name, task="shop.bill", **fields: rows.create(name=name, task=task, **fields)
"""


def admin(site, code):
    command = [sys.executable, "-c", ADMIN + textwrap.dedent(code)]
    return subprocess.run(command, cwd=site.folder, env=site.env, text=True, stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture(scope="module")
def broker():
    with RedisServer() as server, redis.Redis.from_url(server.url) as db:
        db.url = server.url
        yield db


@pytest.fixture(scope="module")
def migrated(tmp_path_factory, broker):
    site = Site(tmp_path_factory.mktemp("site"), DJANGO_SETTINGS_MODULE="config", BROKER=broker.url)
    (site.folder / "config.py").write_text(SETTINGS)
    (site.folder / "shop.py").write_text(APP)
    admin(site, "import django.core.management as commands; commands.call_command('migrate')")
    return site.write("schedule.celery_beat(app, database=True)", HEADER)


@pytest.fixture
def site(migrated, tmp_path, broker):
    broker.flushall()
    shutil.copytree(migrated.folder, tmp_path, dirs_exist_ok=True)
    with Site(tmp_path, DJANGO_SETTINGS_MODULE="config", BROKER=broker.url) as site:
        yield site


def sent(broker):
    found = {}
    for queue in broker.scan_iter(_type="list"):
        while raw := broker.rpop(queue):
            message = json.loads(raw)
            # The ids and the sender differ, and `argsrepr` shows a list or a tuple.
            headers = {key: each for key, each in message["headers"].items() if not re.search("(id|origin|repr)$", key)}
            assert headers["periodic_task_name"] not in found
            body = json.loads(base64.b64decode(message["body"]))
            found[headers["periodic_task_name"]] = queue, headers, message["properties"]["priority"], body
    return found


def test_it_sends_beats_messages_follows_the_admin_and_sends_each_once_after_downtime(site, broker):
    admin(site, """
        add("bill", crontab=cron(0, 19, timezone="Asia/Tokyo"), args='["eur"]', kwargs='{"task": [1]}', queue="money",
            headers='{"team": "ops"}', priority=3, expires=at("2099-01-01T00:00Z"))
        add("mail", "shop.mail", interval=every(2, "hours"), args='["ada"]')
        add("off", interval=every(1, "hours"), enabled=False)
        beat = DatabaseScheduler(app, lazy=True)
        for row in rows.enabled():
            beat.apply_async(ModelEntry(row, app), advance=False)
    """)  # fmt: skip
    expected = sent(broker)
    assert expected.keys() == {"bill", "mail"}
    site.at("2026-03-02T10:00:00Z").run("run")
    assert sent(broker) == expected
    site.at("2026-03-05T12:30:00Z").run("run")
    assert sent(broker) == expected
    admin(site, """rows.filter(name="bill").update(crontab=cron(31, 12, timezone="UTC"), args='["yen"]')""")
    site.at("2026-03-05T12:31:00Z").run("run")
    site.at("2026-03-06T12:31:00Z").run("run")
    assert sent(broker)["bill"][3][0] == ["yen"]


def test_slots_equal_those_of_beats_entries(site):
    """Each entry is asked at every half hour, on a clock that the test sets, over a weekend when the clocks change."""
    found = admin(site, """
        start = at("2027-03-12T00:00Z")
        add("own zone", crontab=cron(30, "2,9", timezone="America/New_York"))
        add("date and weekday", crontab=cron(0, 8, day_of_month="1-14", day_of_week="sat,mon", timezone="Asia/Kolkata"))
        add("bounded", crontab=cron(0, "*/6"), start_time=at("2027-03-13T05:00Z"), expires=at("2027-03-14T12:00Z"))
        add("from its start", interval=every(7, "hours"), start_time=at("2027-03-12T03:30Z"))
        add("clocked", clocked=clock("2027-03-13T10:30Z"), one_off=True)
        add("starts later", clocked=clock("2027-03-13T10:30Z"), one_off=True, start_time=at("2027-03-14T00:00Z"))
        add("expires first", clocked=clock("2027-03-13T10:30Z"), one_off=True, expires=at("2027-03-13T10:00Z"))
        add("one crontab", crontab=cron(0, 17, timezone="Asia/Tokyo"), one_off=True)
        add("one interval", interval=every(90, "minutes"), one_off=True)
        add("one from its start", interval=every(1, "days"), one_off=True, start_time=at("2027-03-13T01:00Z"))
        add("already sent", clocked=clock("2027-03-13T10:30Z"), one_off=True, total_run_count=1)
        rows.update(date_changed=start)

        from schedtui.testing import load_schedule
        ours = load_schedule()
        span = start + timedelta(seconds=1), start + timedelta(4)
        ours = {name: [each.timestamp() for each in ours.slots(name, *span)] for name in ours.names}

        import django_celery_beat.clockedschedule as clocked, django_celery_beat.models as models
        from django_celery_beat.tzcrontab import TzAwareCrontab
        models.now = ModelEntry._default_now = clocked.clocked.now = lambda *_: now
        TzAwareCrontab.nowfunc = lambda self: now.astimezone(self.tz)
        beats = {}
        for row in rows.all():
            now, entry = start, ModelEntry(row, app)
            while now <= start + timedelta(4):
                is_due, wait = entry.is_due()
                if is_due:
                    beats.setdefault(row.name, []).append(now.timestamp())
                    entry = next(entry)
                now += timedelta(seconds=0 if is_due and row.one_off else 1800 if is_due else max(1800, wait))
        print(json.dumps([ours, beats]))
    """)  # fmt: skip
    ours, beats = json.loads(found)
    assert len(beats) == 9
    assert ours == beats


def test_a_one_off_is_sent_once_through_downtime_and_then_disabled(site, broker):
    admin(site, """
        add("known", clocked=clock("2026-03-02T11:00:00.5Z"), one_off=True)
        add("later", clocked=clock("2026-04-01T00:00Z"), one_off=True)
    """)  # fmt: skip
    site.at("2026-03-02T10:00:00Z").run("run")
    admin(site, 'add("added meanwhile", clocked=clock("2026-03-03T11:00Z"), one_off=True)')
    site.at("2026-03-04T10:00:00Z").run("run")
    site.run("run-now", "later")
    assert sent(broker).keys() == {"known", "added meanwhile", "later"}
    assert admin(site, "print(*(row.name for row in rows.enabled()))") == "later\n"
    site.at("2026-03-04T10:01:00Z").run("run")
    assert sent(broker) == {}
    assert site.ask("status")["healthy"]


def test_a_bad_row_affects_no_other_and_code_wins_over_a_row(site, broker):
    admin(site, """
        hourly = every(1, "hours")
        for name in ("good", "in code", "renamed"):
            add(name, interval=hourly)
        add("switched off", interval=hourly, enabled=False)
        add("json", interval=hourly, args="[1,")
        add("list", interval=hourly, kwargs="[1]")
        add("arguments", "shop.mail", interval=hourly)
        add("hour", crontab=cron(0, 25))
        add("fraction", interval=every(5, "microseconds"))
        add("sun", solar=SolarSchedule.objects.create(event="sunset", latitude=0, longitude=0))
    """)  # fmt: skip
    site.write(header=HEADER, tasks="""
        schedule.celery_beat(app, database=True)
        schedule.exec("true").name("in code").renamed_from("renamed").hourly()
        schedule.exec("true").name("switched off").hourly()
    """)  # fmt: skip
    notices = "\n".join(site.json("check", code=None)["notices"])
    assert "switched off is disabled in the admin" in notices
    site.run("run", code=None)
    assert sent(broker).keys() == {"good"}
    assert site.latest() == {"good": "queued", "in code": "succeeded", "switched off": "succeeded"}
    causes = {"json": "args are not JSON", "list": "kwargs must be a dict", "arguments": "does not fit"}
    causes |= {"hour": "25", "fraction": "whole seconds", "sun": "only crontab, interval and clocked"}
    for name, cause in causes.items():
        assert cause in site.call("why", name, "2026-03-02T11:00Z").out.replace("\n", " ")


def test_check_asks_whether_the_rows_are_meant(site):
    entry = 'app.conf.beat_schedule = {"a": {"task": "shop.bill", "schedule": 60}}\n'
    (notice,) = site.write(entry + "schedule.celery_beat(app)", HEADER).json("check")["notices"]
    assert "database=True to run them too" in notice
    assert site.write(entry + "schedule.celery_beat(app, database=False)", HEADER).json("check")["notices"] == []
    (site.folder / "config.py").write_text(SETTINGS + "INSTALLED_APPS = []")
    assert "INSTALLED_APPS" in site.write("schedule.celery_beat(app, True)", HEADER).run("check", code=None).err
