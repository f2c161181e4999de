"""Tasks that wait for each other, with real runners."""

import pytest

from tests.runner.test_fleet import work_on
from tests.support.cli import until
from tests.support.proxy import Proxy
from tests.support.site import Site

PIPELINE = """
    def step(run):
        note(f"+ {run.task} {run.scheduled_for:%F} {os.environ['WHERE'] if run.source == 'backfill' else 'live'}")
        if run.source == "backfill" and run.scheduled_for.day == 5:
            wait_for("go")
        note(f"- {run.task} {run.scheduled_for:%F}")

    for number in range(5):
        task = schedule.call(step).name(f"s{number}").daily_at("02:00").timezone("America/New_York").reuse_worker()
        task.replay_on_catchup().uses("warehouse", limit=6).done_by("04:00")
        if number:
            task.needs(f"s{number - 1}")
"""


@pytest.mark.parametrize("shared_state", ["postgres"], indirect=True)
def test_pipeline_is_restated_on_two_servers_while_tonights_run_goes_on(tmp_path, shared_state):
    with Site(tmp_path / "app", shared_state, WHERE="cron") as site:
        site.write(PIPELINE).at("2026-02-01T00:00:00Z").run("run")
        site.at("2026-02-13T06:58:00Z").run("catch-up", "--all")
        days = "--since", "2026-02-01", "--until", "2026-02-12"

        def counts():
            return [(each["due"], each["late"]) for each in site.ask("report", *days)]

        before = counts()
        (site.folder / "notes").unlink()

        work_on(site, "one", "two")
        asked = site.ask("backfill", "s0", *days, "--redo", "--downstream", "--parallel", "4", "--no-wait")["runs"]
        until(lambda: sum(line.startswith("-") for line in site.notes()) == len(asked) - 5)
        site.advance(120)
        until(lambda: "- s4 2026-02-13" in site.notes())
        assert "backfill: 55 of 60 ended, 1 running" in site.call("status", code=None).out
        site.touch()
        until(lambda: "- s4 2026-02-05" in site.notes() and not any(row.is_open for row in site.rows()))

        running, ended, most = set(), set(), 0
        for sign, task, day, *where in map(str.split, site.notes()):
            if sign == "-":
                running.discard((task, day))
                ended.add((task, day))
            else:
                assert task == "s0" or (f"s{int(task[1]) - 1}", day) in ended
                running |= {(task, day)} if where != ["live"] else set()
                most = max(most, len(running))
        assert (len(ended), len(site.notes()), most <= 4) == (65, 130, True)
        assert counts() == before == [(12, 12)] * 5


def test_followers_of_a_slow_run_go_back_to_their_queue(site):
    site.write("""
        for name, line in (("slow", HANG), ("a", "true"), ("b", "true"), ("c", "true")):
            schedule.exec(line).name(name).every_minute().uses("db", limit=2).run_in_background()
        schedule.exec("true").name("after").needs("slow")
    """)
    runner = site.spawn("run")
    expected = {"slow": "running", "a": "succeeded", "b": "succeeded", "c": "succeeded", "after": "deferred"}
    until(lambda: site.latest() == expected)
    site.touch()
    assert (runner.wait(), set(site.latest().values())) == (0, {"succeeded"})


@pytest.mark.parametrize("wait", ["uses('db')", "needs(f't{n - 1}' if n else 'first')"])
def test_each_short_run_that_waits_costs_at_most_two_round_trips(tmp_path, postgres_server, prefix, wait):
    def round_trips(count):
        proxy = Proxy(postgres_server.url)
        with Site(tmp_path / str(count), (proxy.url, f"{prefix}{count}_")) as site:
            site.write(f"""
                schedule.exec("true").name("first").hourly()
                for n in range({count}):
                    schedule.exec("true").name(f"t{{n}}").hourly().{wait}
            """).advance(-60).call("run")
            before = proxy.round_trips
            site.advance(60).call("run")
            spent = proxy.round_trips - before
            assert list(site.latest().values()) == ["succeeded"] * (count + 1)
        proxy.close()
        return spent

    assert round_trips(60) - round_trips(10) <= 2 * 50
