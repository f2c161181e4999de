import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.servers import PostgresServer
from tests.support.site import Site

# Django cannot be set up twice, so this stands in for the keeper and, after the fork, a worker.
WORKER = """
import os, subprocess, sys
from schedtui import current_run
from schedtui_engine.definition.loading import load

loaded = load("schedule.py", environment="production", host="h", now=0)
migrate, *functions = loaded.definitions.values()
argv = migrate.work.argv(current_run())
subprocess.run(argv, env=migrate.env, stdout=sys.stderr, check=True)
print(os.path.basename(argv[1]), flush=True)
sys.stdin.readline()
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
while True:
    for definition in functions:
        for step in (*loaded.housekeeping, lambda: definition.work.call(current_run()), *loaded.housekeeping):
            step()
    if not sys.stdin.readline():
        break
"""


def test_the_orm_works_through_a_database_restart(project):
    with PostgresServer() as server:
        url = urlsplit(server.url)
        database = {"NAME": url.path[1:], "USER": url.username, "PASSWORD": url.password, "HOST": url.hostname}
        database |= {"PORT": url.port, "ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None}
        project.write(
            "config.py", f"INSTALLED_APPS = ['django.contrib.contenttypes']\nDATABASES = {{'default': {database}}}"
        )
        project.write("manage.py", "from django.core import management\nmanagement.execute_from_command_line()")
        project.write("schedule.py", """
            from schedtui import Schedule
            schedule = Schedule(django="config")
            from django.contrib.contenttypes.models import ContentType
            from django.db import connection

            connection.ensure_connection()

            def add():
                print(ContentType.objects.create(model=str(ContentType.objects.count())).model, flush=True)

            async def count():
                print(await ContentType.objects.acount(), flush=True)

            schedule.command("migrate").daily()
            schedule.call(add).daily()
            schedule.call(count).daily()
        """)  # fmt: skip
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([sys.executable, "-c", WORKER], cwd=project.folder, **pipes) as worker:
            assert worker.stdout.readline() == "manage.py\n"

            def counts():
                worker.stdin.write("\n")
                return [int(worker.stdout.readline()) for _ in range(2)]

            server.stop()  # A connection that loading had left open would now be broken.
            server.start()
            assert counts() == [1, 2]
            server.stop()
            server.start()
            assert counts() == [2, 3]
        assert worker.returncode == 0


@pytest.fixture
def site(tmp_path):
    (tmp_path / "dev.py").write_text("NAME = 'dev'\nTIME_ZONE = 'Asia/Tokyo'")
    (tmp_path / "prod.py").write_text("NAME = 'prod'\nTIME_ZONE = 'UTC'")
    with Site(tmp_path, TZ="Europe/Berlin") as site:
        yield site


def test_the_variable_chooses_the_settings_as_it_does_for_manage_py(site):
    site.env["DJANGO_SETTINGS_MODULE"] = "prod"
    site.write(header="from schedtui import Schedule\n", tasks="""
        schedule = Schedule(django="dev")
        from django.conf import settings
        schedule.call(print, settings.NAME).name("function").every_minute()
        schedule.exec("echo $DJANGO_SETTINGS_MODULE").name("program").every_minute()
    """)  # fmt: skip
    site.run("run")
    assert (site.output("function"), site.output("program")) == ("prod\n", "prod\n")


def test_cron_lines_keep_the_machines_zone_and_check_mentions_djangos(site):
    (site.folder / "crontab").write_text("# schedtui: name=line\n0 11 * * * echo $TZ")
    header = "from schedtui import Schedule\nschedule = Schedule(django='dev'{})\n"
    tasks = "schedule.crontab('crontab')\nschedule.exec('true').daily()"
    site.write(tasks, header.format("")).at("2026-03-02T10:00:00Z").run("run")
    assert site.output("line") == "Europe/Berlin\n"
    (notice,) = site.json("check")["notices"]
    assert notice.startswith("schedule.py:2: the schedule's times are in UTC, but Django's TIME_ZONE is Asia/Tokyo")
    assert site.write(tasks, header.format(", timezone='UTC'")).json("check")["notices"] == []
