import json

from tests.notify.conftest import web  # noqa: F401
from tests.support.cli import until

HOSTS = ("web-1", "web-2")


def tick(site, time):
    """Cron starts a tick on both servers at once. `time` is New York's."""
    site.at(f"{time}-05:00")
    ticks = [site.spawn("run", env=site.env | {"SCHEDTUI_HOST": host}) for host in HOSTS]
    for each in ticks:
        errors = each.communicate(timeout=120)[1]
        assert each.returncode in (0, 1) and "schedtui_engine" not in errors, errors


def made(site, folder):
    return sorted(path.name.removeprefix("2027-") for path in (site.folder / "data" / folder).iterdir())


def test_it_lives_through_an_outage_and_a_failed_backup_on_two_servers(example, database, web):  # noqa: F811
    def alerts():
        return [json.loads(request.body)["title"] for request in web.requests]

    with example("saas", state=(database, "saas_"), SCHEDTUI_ALERTS=f"json://{web.address}") as site:
        tick(site, "2027-02-01T00:30")
        tick(site, "2027-02-05T12:00")
        days = [f"02-0{day}" for day in range(1, 6)]
        assert (made(site, "invoices"), made(site, "migrations"), made(site, "payroll")) == (
            ["02-01"],
            ["02-02"],
            ["02-05"],
        )
        # An upload fails without its day's backup, and a report while another is running.
        assert made(site, "offsite") == days
        assert len(made(site, "reports")) == 3 * len(days)
        ran = [row for row in site.rows() if row.attempts]
        assert {(row.status, len(row.attempts)) for row in ran} == {("succeeded", 1)}
        assert sum(row.task == "crm" for row in ran) <= 2

        tick(site, "2027-02-06T00:59")
        web.requests.clear()
        site.touch("data/disk-full")
        for minute in ("01:00", "01:01", "01:02"):
            tick(site, f"2027-02-06T{minute}")
        assert (site.statuses("backup")[-1], site.statuses("upload")[-1]) == ("failed", "deferred")
        assert "backup" in site.ask("why", "upload")["explanation"]
        failure, risk = alerts()
        assert "backup failed" in failure and "upload is at risk" in risk

        (site.folder / "data/disk-full").unlink()
        site.run("retry", "backup", "--no-wait")
        tick(site, "2027-02-06T01:03")
        assert made(site, "offsite") == [*days, "02-06"]
        (all_clear,) = alerts()[2:]
        assert "backup" in all_clear
        assert site.ask("status")["healthy"]


def test_a_refused_request_is_tried_again_two_seconds_later(example):
    with example("saas") as site:
        site.at("2027-02-01T00:05-05:00").work()
        until(lambda: site.statuses("rates") == ["failed"])
        site.advance(2)
        until(lambda: site.statuses("rates") == ["succeeded"])
        first, second = site.rows("rates")[0].attempts
        assert second.started_at - first.finished_at == 2
