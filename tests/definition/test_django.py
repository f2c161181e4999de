from urllib.parse import urlsplit

import pytest

from tests.support.cli import until
from tests.support.servers import PostgresServer
from tests.support.site import Site


def test_the_orm_works_in_a_reused_worker_through_a_database_restart(tmp_path):
    with PostgresServer() as server, Site(tmp_path) as site:
        url = urlsplit(server.url)
        database = {"NAME": url.path[1:], "USER": url.username, "PASSWORD": url.password, "HOST": url.hostname}
        database |= {"PORT": url.port, "ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None}
        settings = f"INSTALLED_APPS = ['django.contrib.contenttypes']\nDATABASES = {{'default': {database}}}"
        (tmp_path / "config.py").write_text(settings)
        (tmp_path / "manage.py").write_text(
            "from django.core import management\nmanagement.execute_from_command_line()"
        )
        site.write(header="from schedtui import Schedule\n", tasks="""
            schedule = Schedule(django="config", reuse_worker=True)
            from django.contrib.contenttypes.models import ContentType

            def add():
                print(ContentType.objects.create(model=str(ContentType.objects.count())).model)

            async def count():
                print(await ContentType.objects.acount())

            schedule.command("migrate").name("migrate").hourly()
            schedule.call(count).every_minute()
            schedule.call(add).every_minute()
        """).work()  # fmt: skip
        until(lambda: site.statuses() == ["succeeded"] * 3)
        server.stop()
        server.start()
        site.advance(60)
        until(lambda: site.statuses() == ["succeeded"] * 5)
        assert (site.output("count"), site.output("add")) == ("2\n", "2\n")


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


def test_cron_lines_keep_the_machines_zone_and_djangos_zone_is_asked_about(site):
    (site.folder / "crontab").write_text("# schedtui: name=line\n0 11 * * * echo $TZ")
    header = "from schedtui import Schedule\nschedule = Schedule(django='dev'{})\n"
    tasks = "schedule.crontab('crontab')\nschedule.exec('true').daily()"
    error = site.write(tasks, header.format("")).run("run", code=2).err
    assert all(words in error for words in ("schedule.py:2", 'timezone="Asia/Tokyo"', 'timezone="UTC"'))
    site.write(tasks, header.format(", timezone='UTC'")).at("2026-03-02T10:00:00Z").run("run")
    assert (site.output("line"), site.json("check")["notices"]) == ("Europe/Berlin\n", [])


def test_check_mentions_djangos_zone_if_the_schedule_sets_django_up_itself(site):
    site.env["DJANGO_SETTINGS_MODULE"] = "dev"
    site.write("import django\ndjango.setup()\nschedule.exec('true').daily()")
    (notice,) = site.json("check")["notices"]
    assert "the schedule's times are in UTC, but Django's TIME_ZONE is Asia/Tokyo" in notice
