"""Django's tasks framework. Django 6 has it, and older ones get the backport, so scripts/test-versions runs both."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.site import Site

FRAMEWORK = "django.tasks" if find_spec("django.tasks") else "django_tasks"
HEADER = "from schedtui import Schedule\nschedule = Schedule(django='config', timezone='UTC')\nimport work\n"
SETTINGS = f"""
SECRET_KEY = "none"
USE_TZ = True
INSTALLED_APPS = ["django_tasks_db"]
DATABASES = {{"default": {{"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}}}
TASKS = {{
    "default": {{"BACKEND": "{FRAMEWORK}.backends.immediate.ImmediateBackend"}},
    "queue": {{"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": ["default", "mail"]}},
    "forgetful": {{"BACKEND": "{FRAMEWORK}.backends.dummy.DummyBackend"}},
}}
"""
WORK = f"""
import signal
from {FRAMEWORK} import task

def note(text):
    with open("notes", "a") as file:
        print(text, file=file)

@task
def send(to):
    assert not any(signal.getitimer(signal.ITIMER_REAL)), "the time for a broker's answer limits the work"
    if to == "nobody":
        raise ValueError("no such mailbox")
    note(to)

@task(takes_context=True)
async def charge(context, amount):
    note(f"attempt {{context.attempt}} of {{context.task_result.task.name}} {{context.task_result.kwargs}}")
    if context.attempt == 1:
        raise ValueError("card declined")
"""


@pytest.fixture
def site(tmp_path):
    (tmp_path / "config.py").write_text(SETTINGS)
    (tmp_path / "work.py").write_text(WORK)
    with Site(tmp_path, DJANGO_SETTINGS_MODULE="config") as site:
        yield site


def manage(site, *words):
    return subprocess.Popen([sys.executable, "-m", "django", *words], cwd=site.folder, env=site.env)


def test_job_enqueues_for_the_backends_worker_and_can_wait_for_its_outcome(site):
    assert manage(site, "migrate").wait() == 0
    site.write(header=HEADER, tasks="""
        with schedule.group().hourly().queue_options(backend="queue", queue_name="mail"):
            schedule.job(work.send, lambda run: f"{run.scheduled_for:%H:%M}").name("handed over")
            schedule.job("work:send", to="ada").wait_for_result()
            schedule.job(work.send, "nobody").wait_for_result()
    """)  # fmt: skip
    options = "--backend queue --queue-name mail --interval 0.05 --no-startup-delay --no-reload"
    with manage(site, "db_worker", *options.split()) as worker:
        try:
            site.run("run", code=1)
        finally:
            worker.kill()
    assert site.latest() == {
        "handed over": "queued",
        "work.send(to='ada')": "succeeded",
        "work.send('nobody')": "failed",
    }
    assert site.notes() == ["10:00", "ada"]
    assert "no such mailbox" in site.output("work.send('nobody')")


def test_job_has_its_true_outcome_on_the_default_backend_which_runs_it_at_once(site):
    site.write(header=HEADER, tasks="""
        schedule.job(work.send, "ada").name("good").hourly()
        schedule.job(work.send, "nobody").name("bad").hourly()
    """).run("run", code=1)  # fmt: skip
    assert (site.latest(), site.notes()) == ({"good": "succeeded", "bad": "failed"}, ["ada"])
    assert "no such mailbox" in site.output("bad")


def test_call_needs_no_backend_and_tells_the_task_its_attempt(site):
    site.write(header=HEADER, tasks="""
        schedule.call(work.charge.using(backend="queue")).hourly().params(amount=5).retry(wait=0)

        @schedule.dynamic
        def customers(tasks):
            from work import send
            tasks.call(send.using(priority=1), "grace").name("welcome").hourly()
    """).run("run", code=None)  # fmt: skip
    assert site.latest() == {"work.charge": "succeeded", "welcome": "succeeded"}
    assert sorted(site.notes()) == [*(f"attempt {n} of charge {{'amount': 5}}" for n in (1, 2)), "grace"]


def test_what_cannot_work_is_refused(site):
    site.write(header=HEADER, tasks="""
        @schedule.dynamic
        def wrong(tasks):
            with tasks.group().daily():
                tasks.job(work.charge).name("a")
                tasks.call(work.charge).name("b")
                tasks.job(work.send, "ada").name("c").queue_options(queue_name="sms")
                tasks.job(work.send, "ada").name("d").queue_options(backend="forgetful").wait_for_result()
    """)  # fmt: skip
    causes = ["charge() does not fit", "charge() does not fit", "'sms' is not valid", "'forgetful' keeps none"]
    for notice, cause in zip(site.json("check")["notices"], causes, strict=True):
        assert cause in notice
