import psycopg
import pytest

from tests.support.cli import until
from tests.support.site import Site

TASKS = """
    schedule.exec("true").name("bill").daily_at("12:00").replay_on_catchup()
    schedule.exec("true").name("ping").hourly().on_every_server()
"""


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "app") as site:
        yield site


def test_diff_in_ci_sees_the_schedule_as_the_servers_do(site):
    site.write(TASKS).run("run", "--host", "web-1")
    assert site.ask("diff") == {"changes": []}
    draft = site.folder / "draft.py"
    draft.write_text(site.schedule.read_text().replace('"bill"', '"invoice"'))
    changes = site.ask("diff", "--schedule", draft, code=1)["changes"]
    assert [(each["task"], each["change"], each["hazard"]) for each in changes] == [
        *(("bill", "removed", True), ("invoice", "added", True))
    ]
    further = site.ask("diff", "--schedule", draft, "--name", "other")["changes"]
    assert [(each["task"], each["change"]) for each in further] == [("invoice", "added")]
    site.write(TASKS.replace("12:00", "15:00"))
    assert "so 2026-03-02T15:00:00Z is skipped" in site.call("diff", "--at", "13:00").out
    assert "has passed" in site.call("diff", "--at", "2026-01-01", code=2).err


def test_with_no_state_everything_is_added_and_nothing_is_created(site):
    assert [each["change"] for each in site.write(TASKS).ask("diff")["changes"]] == ["added"] * 2
    assert len(site.ask("dry-run", "--down", "11:30", "--for", "2d")["replays"]) == 2
    assert not (site.folder / ".schedtui").exists()


def test_a_role_that_can_only_read_is_enough(tmp_path, postgres_server, prefix):
    with Site(tmp_path / "app", (postgres_server.url, prefix), clock=False) as site:
        site.write(TASKS).run("run")
        with psycopg.connect(postgres_server.url, autocommit=True) as database:
            database.execute(f"CREATE ROLE {prefix} LOGIN PASSWORD 'reader' IN ROLE pg_read_all_data")
        scheme, _, rest = postgres_server.url.partition("://")
        site.env["SCHEDTUI_STATE"] = f"{scheme}://{prefix}:reader@{rest.rpartition('@')[2]}"
        site.call("pause", code=3)
        found = site.ask("dry-run", "--down", "in 1h", "--for", "3d")
        assert {each["task"] for each in found["replays"]} == {"bill"}
        assert {each["task"] for each in found["missed"]} == {"ping"}
        site.write(TASKS.replace("12:00", "15:00"))
        assert [each["change"] for each in site.ask("diff")["changes"]] == ["retimed"]


def test_a_dry_run_and_catch_up_say_how_long_the_replays_take(site):
    site.write("""
        def export():
            if not (HERE / "quick").exists():
                note("started")
                wait_for("go")

        schedule.call(export).hourly().replay_on_catchup(max_occurrences=2)
    """)
    runner = site.spawn("run")
    until(site.notes)
    site.advance(30).touch()
    assert runner.wait() == 0
    site.advance(3 * 3600 + 600).touch("quick")
    assert site.ask("dry-run")["estimated_seconds"] == 60
    assert "That takes about 1m." in site.call("dry-run").out
    assert "Replaying 3 slots. That takes about 1m 30s." in site.run("catch-up", "--all").err


def test_replays_that_only_follow_each_other_say_why_they_are_owed(app):
    app.write("""
        for name in "ab":
            schedule.exec("true").name(name).hourly().replay_on_catchup().uses("warehouse")
        schedule.exec("true").name("c").needs("a").replay_on_catchup()
    """).run("run")
    replays = app.advance(2 * 3600 + 600).ask("dry-run")["replays"]
    assert [each["reason"] for each in replays] == ["no tick came in time"] * 6
