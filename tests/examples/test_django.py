"""The Django example, as its customers use it in a browser."""

import html
import re
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx
import psycopg
import pytest

from tests.examples.test_fastapi import PROJECT, SITECUSTOMIZE
from tests.support.cli import until

DJANGOS_CLOCK = """
from datetime import UTC, datetime
from django.utils import timezone

timezone.now = lambda: datetime.fromtimestamp(clock.now(), UTC)
"""
NAMES = ("ada", "bob", "cy", "di", "eve")
SIGN_UP = f"""
from django.contrib.auth.models import User, make_password
password = make_password("s3cret")
User.objects.bulk_create([User(username=name, password=password) for name in {NAMES}])
"""


class Browser(httpx.Client):
    def submit(self, path="/", **fields):
        """The text of the page that follows."""
        page = self.post(path, data=fields | {"csrfmiddlewaretoken": self.cookies["csrftoken"]}).raise_for_status()
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.text)).split())


@pytest.fixture
def site(example, database, redis_server, tmp_path):
    """The example with its web server up."""
    with example("django_celery", DATABASE_URL=database, REDIS_URL=redis_server.url, SECRET_KEY="k") as site:
        manage, here = [site.python, "manage.py"], {"cwd": site.folder, "stdout": subprocess.DEVNULL}
        for words in (["makemigrations", "shop"], ["migrate"], ["shell", "-c", SIGN_UP]):
            subprocess.run([*manage, *words], check=True, env=site.env, **here)
        hook = SITECUSTOMIZE.format(project=str(PROJECT), clock=str(site.clock.path)) + DJANGOS_CLOCK
        (tmp_path / "sitecustomize.py").write_text(hook)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        site.at("2026-03-02T10:30:00Z").run("run")
        # No Celery worker is up for the invoices, and clearsessions would go by the real clock.
        for name in ("write-invoice", "send-invoice", "clear-sessions"):
            site.call("pause", name)
        with ExitStack() as stack:
            env = site.env | {"PYTHONPATH": str(tmp_path)}
            server = stack.enter_context(
                subprocess.Popen([*manage, "runserver", address, "--noreload"], env=env, **here)
            )
            stack.callback(server.kill)

            def log_in(name):
                options = {"follow_redirects": True, "trust_env": False, "timeout": 60}
                browser = stack.enter_context(Browser(base_url=f"http://{address}", **options))

                def is_up():
                    with suppress(httpx.ConnectError):
                        return browser.get("/")

                until(is_up)
                assert "Your report" in browser.submit("/login", username=name, password="s3cret")
                return browser

            site.log_in, site.sql = log_in, stack.enter_context(psycopg.connect(database, autocommit=True)).execute
            yield site


def test_customers_choose_their_reports_and_ones_nonsense_affects_nobody_else(site):
    ada, bob = site.log_in("ada"), site.log_in("bob")
    mine = {"report_cron": "0 9 * * tue,thu", "zone": "Asia/Tokyo"}
    page = ada.submit(preview="", **mine)
    assert "Tue and Thu at 09:00. The next ones: Tue 03 Mar 2026, 09:00 JST Thu 05 Mar 2026, 09:00 JST" in page
    assert site.sql("SELECT count(*) FROM shop_customer WHERE report_cron != ''").fetchone() == (0,)
    ada.submit(save="", **mine)
    for text, zone, cause in [
        ("<b>often</b>", "UTC", "'<b>often</b>' is not a cron expression"),
        ("0 9 30 2 *", "UTC", "would never run"),
        ("* * * * *", "UTC", "an hour apart, and that is every minute"),
        ("0 9 * * *", "Mars/Olympus", "is not a time zone"),
    ]:
        assert cause in bob.submit(save="", report_cron=text, zone=zone)
    bob.submit(save="", report_cron="0 1 * * *", zone="UTC")
    site.at("2026-03-02T10:31:00Z").run("run")

    site.sql("UPDATE shop_customer SET report_cron = '61 * * * *' WHERE id = 2")  # As a careless import would.
    site.log_in("cy").submit(save="", report_cron="30 0 * * *", zone="UTC")
    for time in ("2026-03-02T10:32", "2026-03-03T00:00", "2026-03-03T01:00"):
        site.at(f"{time}:00Z").run("run")
    reports = site.sql("SELECT customer_id, to_char(due_at AT TIME ZONE 'UTC', 'DD HH24:MI') FROM shop_report")
    assert sorted(reports) == [(1, "03 00:00"), (3, "03 00:30")]
    assert [each["name"] for each in site.ask("list") if each["state"] == "invalid"] == ["report-2"]
    assert "'61' is not a valid minute" in bob.get("/").text.replace("&#x27;", "'")

    bob.submit(save="", report_cron="0 1 * * *", zone="UTC")
    site.at("2026-03-03T01:05:00Z").run("run")
    assert site.sql("SELECT count(*) FROM shop_report WHERE customer_id = 2").fetchone() == (1,)


def test_every_trial_ends_exactly_once_through_deploys_and_two_days_of_downtime(site):
    def tick(time, *hosts):
        site.at(f"2026-03-{time}:00Z")
        for server in [site.spawn("run", env=site.env | {"SCHEDTUI_HOST": host}) for host in hosts]:
            while server.poll() is None:  # After runs for later, a tick stays a second to see whether more are due.
                with suppress(subprocess.TimeoutExpired):
                    server.communicate(timeout=0.5)
                site.advance(1)
            assert server.returncode == 0

    def trials():
        return [trial for (trial,) in site.sql("SELECT trial FROM shop_customer ORDER BY id")]

    browsers = ada, bob, cy, *_ = list(map(site.log_in, NAMES))
    for browser in (*browsers, ada):  # Ada clicks twice.
        assert "It ends on 16 Mar 2026, 11:30 CET" in browser.submit("/trial/start")
    assert "It ends on 23 Mar 2026" in bob.submit("/trial/extend")
    assert "It is cancelled" in cy.submit("/trial/cancel")

    # A deploy to a new host moves the task's code.
    (site.folder / "shop/ending.py").write_text("from shop.trials import end\n")
    site.schedule.write_text(site.schedule.read_text().replace("shop.trials:end", "shop.ending:end"))
    tick("15T12:00", "web-2")
    assert trials() == ["running", "running", "cancelled", "running", "running"]

    # No scheduler is up when the trials run out, and two customers act before one is back.
    site.at("2026-03-16T18:00:00Z")
    assert "It ends on 23 Mar 2026" in site.log_in("di").submit("/trial/extend")
    assert "It is cancelled" in site.log_in("eve").submit("/trial/cancel")
    tick("17T12:00", "web-3")
    assert trials() == ["ended", "running", "cancelled", "running", "cancelled"]

    # Another deploy renames the task, and two servers tick together at the last trials' end.
    renamed = 'name("close-trial").renamed_from("end-trial")'
    site.schedule.write_text(site.schedule.read_text().replace('name("end-trial")', renamed))
    tick("23T10:20", "web-4")
    assert trials().count("running") == 2
    tick("23T10:30", "web-4", "web-5")
    tick("24T12:00", "web-5")
    assert trials() == ["ended", "ended", "cancelled", "ended", "cancelled"]

    ran = [row for row in site.ask("ledger", "--task", "close-trial") if row["attempts"]]
    assert {(row["status"], row["attempts"]) for row in ran} == {("succeeded", 1)}
    ends = [(row["params"]["customer"], row["slot"][:10], site.call("logs", row["id"]).out) for row in ran]
    assert sorted(ends) == [
        (1, "2026-03-16", "ended\n"),
        (2, "2026-03-23", "ended\n"),
        (4, "2026-03-23", "ended\n"),
    ]
