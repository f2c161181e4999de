"""Each recipe, run as it is written. The excerpt of an example is run by that example's tests."""

import gzip
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg
import pytest

from tests.definition.test_django_tasks import FRAMEWORK
from tests.support.cli import until
from tests.support.manual import blocks, read, section
from tests.support.servers import RedisServer
from tests.support.site import Site

PAGE = "docs/recipes.md"


def recipe(heading, language="python", page=PAGE):
    (block,) = blocks(section(page, heading), language)
    return block


def commands(heading, page=PAGE):
    return [shlex.split(line, comments=True)[1:] for line in recipe(heading, "sh", page).splitlines()]


def tick(site, when, code=0):
    site.at(when).run("run", code=code)


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.answers.pop(0))
        self.end_headers()
        self.wfile.write(b"1.08")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        assert self.headers["Content-Encoding"] == "gzip"
        self.server.received += gzip.decompress(body).decode()
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), Service) as server:
        server.answers, server.received, server.address = [], "", f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_verifying_follows_the_retry_of_a_failed_upload(site):
    site.write(recipe("Back up, upload and verify"), header="")
    (site.folder / "data").mkdir()
    tick(site, "2026-03-02T02:30:00Z", code=1)
    assert site.latest() == {"backup": "succeeded", "upload": "failed", "verify": "deferred"}
    (site.folder / "offsite").mkdir()
    site.run("retry", "upload")
    tick(site, "2026-03-02T02:31:00Z")
    assert site.output("verify") == "data/\n"
    tick(site, "2026-03-05T09:00:00Z")
    assert sorted(file.name for file in (site.folder / "offsite").iterdir()) == [
        "shop-2026-03-02.tgz",
        "shop-2026-03-05.tgz",
    ]
    assert site.statuses("verify").count("succeeded") == 2


def test_a_backup_whose_first_command_fails_is_not_uploaded(site):
    site.write(recipe("Back up, upload and verify"), header="")
    tick(site, "2026-03-02T02:30:00Z", code=1)
    assert site.latest() == {"backup": "failed", "upload": "deferred", "verify": "deferred"}


def test_billing_skips_a_holiday_and_charges_each_customer_once(site):
    site.write(recipe("Bill on business days"), header="")
    tick(site, "2026-12-31T12:00:00Z")
    tick(site, "2027-01-05T12:00:00Z")
    (row,) = site.ask("ledger")
    assert (row["slot"], row["status"]) == ("2027-01-04T11:00:00Z", "succeeded")
    assert site.output("bill") == "charging acme for 2027-01\ncharging globex for 2027-01\n"
    site.run("run-now", "bill")
    assert site.output("bill") == ""


def test_a_flaky_api_is_tried_again_after_five_seconds(site, service):
    site.write(recipe("Call a flaky API"), header="").env["RATES_URL"] = f"http://{service.address}/"
    service.answers = [503, 200]
    site.work()
    until(lambda: site.statuses() == ["failed"])
    assert site.rows()[0].retry_at == site.clock.now() + 5
    site.advance(5)
    until(lambda: site.statuses() == ["succeeded"])
    assert site.output("rates") == "1.08\n"


def test_a_new_customer_gets_that_days_digest(site):
    site.write(blocks(section("docs/application.md", "Tasks from your data"), "python")[0], header="")
    with closing(sqlite3.connect(site.folder / "shop.db", isolation_level=None)) as shop:
        shop.execute("CREATE TABLE customers (id, zone)")
        tick(site, "2026-03-02T22:57:00Z")
        shop.execute("INSERT INTO customers VALUES (7, 'Asia/Tokyo')")
    tick(site, "2026-03-02T22:59:00Z")
    tick(site, "2026-03-02T23:00:00Z")
    until(lambda: site.statuses() == ["succeeded"])
    assert site.output("digest-7") == "digest for customer 7\n"


def test_the_admin_page_shows_a_run_that_its_button_asked_for(tmp_path):
    page = "docs/application.md"
    with Site(tmp_path, clock=False) as site:

        def python(code):
            command = [sys.executable, "-c", code]
            return subprocess.run(
                command, cwd=tmp_path, env=site.env, text=True, capture_output=True, check=True
            ).stdout

        site.write(*blocks(section(page, "Runs with arguments"), "python"), header="").run("run")
        (tmp_path / "admin.py").write_text(recipe("An admin page"))
        before = python("import admin; admin.resync_button('grace', 7); print(admin.tasks_table())")
        assert "<td>resync<td>never" in before
        site.run("run")
        assert site.output("resync") == "syncing 7 \n"
        assert "<td>resync<td>succeeded" in python("import admin; print(admin.tasks_table())")
        assert "resync succeeded" in python(*blocks(section(page, "Client"), "python"))
        assert {line["user"] for line in site.ask("audit")} == {"ada", "grace"}


def test_the_excerpt_is_from_its_example():
    excerpt = recipe("Running the scheduler inside a web service", page="docs/application.md")
    name, *lines = (line.strip() for line in excerpt.splitlines() if line)
    source = iter(line.partition(" # ")[0].strip() for line in read(name.removeprefix("# ")).splitlines())
    assert [line for line in lines if line not in source] == []


def test_sentry_hears_of_a_function_and_of_a_command(site, service):
    site.write(recipe("Sentry"), header="").env["SENTRY_DSN"] = f"http://key@{service.address}/1"
    site.run("run", code=1)
    until(lambda: "the books do not balance" in service.received and "export exited with 127" in service.received)


def test_a_cron_monitor_hears_from_the_task_and_no_longer_from_beats_integration(site, service):
    with RedisServer() as broker:
        site.env |= {"SENTRY_DSN": f"http://key@{service.address}/1", "BROKER_URL": broker.url}
        (site.folder / "shop.py").write_text(
            "from sentry_sdk.integrations.celery import CeleryIntegration as Beat\n"
            + recipe("Sentry's cron monitors").replace('_DSN"]', '_DSN"], integrations=[Beat(monitor_beat_tasks=True)]')
            + 'app.conf.beat_schedule["bare"] = {"task": "bare", "schedule": crontab(0, 6)}\n'
            + '@app.task(name="bare")\ndef bare(): sentry_sdk.capture_message("bare has run")\n'
        )
        tick(site.write("from shop import app\nschedule.celery_beat(app)"), "2026-03-02T06:00:00Z")
        command = [sys.executable, "-m", "celery", "-A", "shop", "worker", "-P", "solo", "--without-mingle"]
        with subprocess.Popen(command, cwd=site.folder, env=site.env, stdout=subprocess.DEVNULL) as worker:
            try:
                until(lambda: "bare has run" in service.received and '"status":"ok"' in service.received)
            finally:
                worker.kill()
    sent = [json.loads(line) for line in service.received.splitlines() if '"monitor_slug"' in line]
    assert [(each["monitor_slug"], each["status"], each["monitor_config"]["schedule"]["value"]) for each in sent] == [
        ("send-invoices", status, "0 6 * * *") for status in ("in_progress", "ok")
    ]


def test_a_django_site_needs_no_queue(site):
    tasks, schedule = blocks(section(PAGE, "Django with no queue"), "python")
    (site.folder / "shop").mkdir()
    (site.folder / "shop/tasks.py").write_text(tasks.replace("django.tasks", FRAMEWORK))
    (site.folder / "shop/settings.py").write_text(
        'SECRET_KEY, USE_TZ, INSTALLED_APPS = "none", True, ["django.contrib.auth", "django.contrib.contenttypes"]\n'
        'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}\n'
    )
    code = """if True:
        from django.contrib.auth.models import User, timezone
        from django.core.management import call_command
        call_command("migrate")
        for days in (1, 100, 400):
            User.objects.create(username=days, last_login=timezone.now() - timezone.timedelta(days))
    """
    shell = [sys.executable, "-m", "django", "shell", "--settings", "shop.settings", "-c", code]
    subprocess.run(shell, cwd=site.folder, env=site.env, check=True)
    tick(site.write(schedule, header=""), "2026-03-02T01:00:00Z")
    tick(site, "2026-03-04T12:00:00Z")
    assert site.output("lock-idle-users") == "locked 1\n"
    site.run("run-now", "lock-idle-users", "--set", "days=90")
    assert (site.statuses()[-2:], site.output("lock-idle-users")) == (["succeeded"] * 2, "locked 1\n")


def test_grafanas_role_can_run_its_query(tmp_path, postgres_server, prefix):
    role = f"{prefix}grafana"
    grant, query = (each.replace("schedtui_", prefix) for each in blocks(section(PAGE, "Grafana"), "sql"))
    with Site(tmp_path, (postgres_server.url, prefix), clock=False, XDG_STATE_HOME=str(tmp_path)) as site:
        site.write('schedule.exec("true").name("backup").by_hand()').run("run")
        site.run("run-now", "backup")
    with psycopg.connect(postgres_server.url, autocommit=True) as database:
        database.execute(f"CREATE ROLE {role}; {grant.replace('grafana', role)} SET ROLE {role}")
        found = database.execute(re.sub(r"\$__timeFilter\((\w+)\)", r"\1 > now() - interval '1 day'", query))
        assert [row[1:] for row in found] == [("succeeded", 1)]


def test_a_restore_repeats_only_what_the_operator_allows(site, tmp_path):
    site.write("""
        for name in ("bill", "export"):
            schedule.call(note, name).name(name).hourly().replay_on_catchup()
    """)
    tick(site, "2026-03-02T10:30:00Z")
    state = site.folder / ".schedtui"
    shutil.copytree(state, tmp_path / "backup")
    tick(site, "2026-03-02T12:30:00Z")
    assert site.notes() == ["bill", "export"] * 2
    shutil.rmtree(state)
    (tmp_path / "backup").rename(state)
    for command in commands("Backing up and restoring the state", "docs/deploys.md"):
        site.call(*command)
    tick(site, "2026-03-02T12:31:00Z")
    assert site.notes()[4:] == ["export"] * 2
    assert site.ask("status")["healthy"]


def test_an_auditor_sees_the_day_that_was_missed_and_who_settled_it(site):
    site.write('schedule.exec("true").name("backup").daily_at("02:30")')
    tick(site, "2026-03-29T02:30:00Z")
    tick(site, "2026-03-31T02:30:00Z")
    (missed,) = site.ask("ledger", "--status", "missed")
    site.call("resolve", missed["id"], "--reason", "made by hand")
    site.at("2026-04-02T00:00:00Z")
    totals, exceptions, rows, audit = (site.call(*command).out for command in commands("Answer an auditor"))
    assert re.search(r"backup +3 +2 +0 +1 ", totals)
    assert [line.split(",")[3] for line in exceptions.splitlines()] == ["slot", "2026-03-30T02:30:00Z"]
    assert len(rows.splitlines()) == 4
    assert all("made by hand" in text for text in (totals, exceptions, audit))
