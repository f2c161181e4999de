"""Real processes on PostgreSQL, in containers that get new names and an empty home at each deploy."""

from collections import Counter
from itertools import count

from tests.support.site import Site

RELEASE = """
def pay(run: Run):
    note(f"paid {{run.scheduled_for:%d}}")
    run.once_per_period(f"{{run.scheduled_for:%Y-%m}}", lambda: note("dunned"))


schedule.call(pay).name("{name}").daily_at("{time}").replay_on_catchup(){more}
schedule.exec("true").name("cache").daily_at("00:00").on_every_server()
"""


class Fleet:
    def __init__(self, site):
        self.site, self.numbers, self.hosts = site, count(), []

    def deploy(self, name, time, more=""):
        self.site.write(RELEASE.format(name=name, time=time, more=more))
        self.hosts = [f"pod-{next(self.numbers)}" for _ in range(2)]

    def tick(self, *times, says=""):
        for time in times:
            self.site.at(f"2026-03-{time}:00Z")
            homes = {host: {"XDG_STATE_HOME": str(self.site.folder / host)} for host in self.hosts}
            ticks = [self.site.spawn("--host", host, "run", env=self.site.env | homes[host]) for host in self.hosts]
            results = [(tick.communicate()[1].partition(".")[0], tick.returncode) for tick in ticks]
            assert sorted(results) == [("", 0), (says, 0)]


def test_every_day_has_one_run_through_a_retiming_a_rename_a_rollback_an_outage_and_a_restore(
    postgres_server, prefix, tmp_path
):
    with Site(tmp_path / "app", (postgres_server.url, prefix)) as site:
        fleet = Fleet(site)
        fleet.deploy("payroll", "02:00")
        fleet.tick("02T02:00")
        fleet.deploy("payroll", "04:00")
        fleet.tick("02T03:00", "02T04:00")
        fleet.deploy("wages", "04:00", '.renamed_from("payroll")')
        fleet.tick("03T04:00")
        fleet.deploy("payroll", "02:00")
        fleet.tick("04T03:00", "04T04:00")
        fleet.deploy("wages", "23:00", '.renamed_from("payroll")')  # Nothing has ticked for two days.
        fleet.tick("06T12:00", "06T23:00")

        dump = postgres_server.dump(prefix)
        fleet.tick("07T23:00")
        postgres_server.restore(dump)
        fleet.deploy("wages", "23:00")
        fleet.tick("08T09:00", says="schedtui: the state was restored")
        assert any("restored" in problem for problem in site.ask("status", code=1)["problems"])
        assert [(held["task"], held["slot"]) for held in site.ask("dry-run")["held"]] == [
            ("wages", "2026-03-07T23:00:00Z")
        ]
        site.call("restored", "--resolve")
        assert any("restored TASK --replay" in problem for problem in site.ask("status", code=1)["problems"])
        site.call("restored", "wages", "--replay")
        fleet.tick("08T23:00")

        assert Counter(site.notes()) == Counter(["dunned", *(f"paid {day:02}" for day in range(2, 9))])
        status = site.ask("status")
        assert (status["problems"], status["tasks"], len(site.ask("list"))) == ([], 2, 2)
        done = [row for row in site.ask("ledger", "--task", "wages") if row["status"] in ("succeeded", "resolved")]
        assert sorted(row["slot"][8:10] for row in done) == [f"{day:02}" for day in range(2, 9)]
