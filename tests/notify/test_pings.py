import uuid
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.cli import until


@pytest.mark.parametrize(("command", "outcome"), [("true", "good"), ("false", "bad")])
def test_pings_follow_the_outcome(site, web, command, outcome):
    site.write(f"""
        url = "http://{web.address}/"
        (schedule.exec({command!r}).hourly().ping_before(url + "before").then_ping(url + "after")
            .ping_on_success(url + "good").ping_on_failure(url + "bad"))
    """).run("run", code=None)
    assert [(each.method, each.path) for each in web.requests] == [
        ("GET", f"/{p}") for p in ("before", "after", outcome)
    ]


def test_healthcheck_gets_a_start_then_the_exit_code_with_the_tail_of_the_output(site, web):
    site.write(f"""schedule.exec("seq 9000; kill -TERM $$").hourly().healthcheck("http://{web.address}/secret")""")
    site.run("run", code=1)
    start, end = (urlsplit(each.path) for each in web.requests)
    assert (start.path, end.path, [each.method for each in web.requests]) == (
        "/secret/start",
        "/secret/143",
        ["POST"] * 2,
    )
    assert uuid.UUID(parse_qs(start.query)["rid"][0]) == uuid.UUID(parse_qs(end.query)["rid"][0])
    assert len(web.requests[1].body) == 10_000
    assert web.requests[1].body.endswith("8999\n9000\n")


def test_interrupted_run_that_exits_0_pings_no_success(site, web):
    site.write(f"""
        script = {site.shell("interrupt")!r} + "; " + {site.shell("interrupted")!r}
        url = "http://{web.address}/"
        schedule.exec(script).name("a").hourly().healthcheck(url + "check").ping_on_success(url + "good")
    """).run("run", code=1)
    assert [urlsplit(each.path).path for each in web.requests] == ["/check/start", "/check/fail"]


def test_endpoint_that_hangs_or_fails_delays_no_task_and_its_secret_is_kept(site, web):
    site.write(f"""
        schedule.exec("true").name("hangs").hourly().ping_before("http://{web.address}/hang/s3cret")
        schedule.exec("true").name("broken").hourly().then_ping("http://me:s3cret@{web.address}/broken/s3cret")
    """)
    runner = site.spawn("run")
    until(lambda: site.statuses() == ["succeeded"] * 2 and site.rows("broken")[0].warning)
    assert runner.poll() is None
    web.released.set()
    _, errors = runner.communicate()
    assert runner.returncode == 0
    assert site.rows("broken")[0].warning == "a ping to 127.0.0.1 was answered with 500"
    assert "Basic bWU6czNjcmV0" in [each.authorization for each in web.requests]
    assert "s3cret" not in errors
    assert not any(b"s3cret" in file.read_bytes() for file in (site.folder / ".schedtui").rglob("*") if file.is_file())


def test_every_recorded_tick_pings_the_heartbeat_whatever_its_tasks_did(site, web):
    site.configure(heartbeat_url=f"http://{web.address}/beat").write("schedule.exec('false').hourly()")
    site.run("run", code=1)
    site.advance(60).run("heartbeat")
    site.write("oops(").advance(60).run("run", code=2)
    assert [each.path for each in web.requests] == ["/beat"] * 2


def test_ping_that_healthchecks_ignores_is_a_warning(site, web):
    site.write(f"""schedule.exec("true").hourly().healthcheck("http://{web.address}/unknown")""").run("run")
    assert "was ignored: it answered 'OK (not found)'" in site.rows()[0].warning
