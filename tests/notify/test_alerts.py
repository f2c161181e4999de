import json
import re
import sqlite3
from contextlib import closing

import pytest

from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Alert
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.store.contract import Scan
from schedtui_engine.store.opening import open_store
from tests.support.cli import until


@pytest.fixture
def alerts(site, web):
    site.configure(alerts=[f"json://{web.address}/s3cret"], host="web-1")
    return lambda: [json.loads(each.body) for each in web.requests]


def test_failure_carries_the_description_and_the_end_of_the_output_and_repeats_are_folded(site, alerts):
    site.write(r"""
        script = r"seq 5000; printf '\033[31mno route to postgres://app:hunter2@db/shop\033[0m'; exit 2"
        schedule.exec(script).name("export").description("Sends invoices").every_minute().run_in_background()
    """)
    for seconds in (0, 60, 60):
        site.advance(seconds).run("run", code=1)
    (alert,) = alerts()
    assert alert["title"] == "[production] export failed for 2026-03-02T10:00:00Z, exit 2"
    assert alert["message"].startswith("Sends invoices")
    assert "5000\nno route to postgres://app:***@db/shop\n" in alert["message"].replace("\r", "")
    assert len(alert["message"]) < 2500


def test_deadline_at_risk_is_announced_once_and_an_acknowledged_one_is_not(site, alerts):
    site.write("schedule.exec('test ! -e down').name('a').every_ten_minutes().retry(wait=400).done_by(minutes=5)")
    for seconds in (0, 600, 600):
        site.advance(seconds).call("run")
    site.touch("down")
    for seconds in (600, 60, 60):
        site.advance(seconds).call("run", code=None)
    (alert,) = [each for each in alerts() if "at risk" in each["title"]]
    assert alert["title"] == "[production] a is at risk of not being done by 2026-03-02T10:35:00Z"
    assert "It is tried again at 2026-03-02T10:36:40Z" in alert["message"]
    site.call("ack", "a", "--for", "1h")
    for seconds in (480, 60):
        site.advance(seconds).call("run", code=None)
    assert "10:45:00Z" in site.call("status").out
    assert [each for each in alerts() if "at risk" in each["title"]] == [alert]


def test_lost_run_and_outage_are_announced(site, alerts):
    site.write("schedule.exec('echo half way; ' + HANG).name('a').hourly()")
    runner = site.spawn("run")
    until(lambda: site.rows() and site.rows()[0].attempts and site.output("a"))
    runner.kill()
    runner.wait()
    site.advance(9000).run("run", code=None)
    lost, outage = alerts()
    assert outage["title"] == "[production] no server ticked schedule.py for 2h 30m"
    assert "a: 2" in outage["message"]
    assert lost["title"] == "[production] a was lost for 2026-03-02T10:00:00Z"
    assert "half way" in lost["message"]


def test_overdue_runs_are_announced_once(site, alerts):
    site.write("schedule.exec('echo up >> notes; ' + HANG).name('a').every_minute().warn_after(minutes=5)")
    runners = []
    for count in (1, 2):
        runners.append(site.advance(60).spawn("run"))
        until(lambda count=count: len(site.notes()) == count)
    site.advance(300)
    until(lambda: all(row.overdue for row in site.rows()))
    site.touch()
    assert [runner.wait() for runner in runners] == [0, 0]
    (alert,) = alerts()
    assert alert["title"].startswith("[production] a is overdue: still running after")


def test_schedule_that_no_longer_loads_is_announced_once(site, alerts):
    site.write("schedule.exec('true').hourly()").run("run")
    for _ in range(2):
        site.write("oops(").advance(60).run("run", code=2)
    assert [each["title"] for each in alerts()] == ["[production] schedule.py no longer loads"]
    site.write("schedule.exec('true').hourly()").advance(60).run("run")
    assert [each["title"] for each in alerts()][1:] == ["[production] schedule.py loads again"]


@pytest.mark.parametrize("host", ["web-1", "web-2"])
@pytest.mark.parametrize("named_in", ["settings", "code"])
def test_load_error_is_not_ended_by_another_schedule_with_the_same_file_name(site, alerts, host, named_in):
    other = site.folder / "other" / "schedule.py"
    other.parent.mkdir()
    other.write_text("from schedtui import Schedule\nSchedule(name='billing').exec('true').name('bill').hourly()")
    name, good = ["--name", "etl"] * (named_in == "settings"), "Schedule(name='etl').exec('true').hourly()"
    site.write(good, header="from schedtui import Schedule\n").run("run", *name)
    for _ in range(2):
        site.write("oops(").advance(60).run("run", *name, code=2)
        site.advance(300).run("run", "--schedule", other, "--state", site.state[0], "--host", host)
    site.advance(300).run("run", "--schedule", other, "--state", site.state[0], "--host", "web-3")
    site.write(good, header="from schedtui import Schedule\n").run("run", *name)
    titles = [each["title"] for each in alerts() if "load" in each["title"]]
    assert titles == ["[production] etl no longer loads", "[production] etl loads again"]


def test_load_error_that_five_hosts_meet_at_once_is_one_alert(site, alerts):
    site.write("schedule.exec('true').hourly()").run("run")
    runners = [site.write("oops(").spawn("run", "--host", f"web-{number}") for number in range(5)]
    assert [runner.wait() for runner in runners] == [2] * 5
    assert [each["title"] for each in alerts()] == ["[production] schedule.py no longer loads"]


@pytest.mark.parametrize("command", ["run", "work"])
def test_new_hosts_whose_schedule_does_not_load_say_so_once(site, alerts, command):
    site.write("schedule.exec('true').hourly()").run("run")
    for host in ("web-2", "web-3", "web-2"):
        site.write("oops(").advance(20).run(command, "--host", host, code=2)
    assert [each["title"] for each in alerts()] == ["[production] schedule.py no longer loads"]
    problems = site.ask("status", "--schedule", "elsewhere.py", code=1)["problems"]
    assert sorted(each.partition(": its schedule schedule.py does not load")[0][-5:] for each in problems) == [
        "web-2",
        "web-3",
    ]
    assert sorted(each["host"] for each in site.ask("servers")) == ["web-1", "web-2", "web-3"]
    (line,) = site.ask("audit")
    assert (line["action"], line["target"], line["host"]) == ("deploy", "schedule.py", "web-2")
    assert line["detail"].startswith("it does not load: ")
    assert "SyntaxError" in line["detail"]
    site.write("schedule.exec('true').hourly()")
    for host, count in (("web-2", 1), ("web-3", 2)):
        site.advance(1).run("run", "--host", host)
        assert len(alerts()) == count
    assert alerts()[1]["title"] == "[production] schedule.py loads again"
    assert site.ask("audit")[0]["detail"] == "it loads again"


def test_store_that_cannot_be_used_is_announced_once_although_each_tick_is_a_new_process(site, alerts):
    site.write("schedule.exec('true').hourly()").run("run")
    with closing(sqlite3.connect(site.state[0])) as database:
        database.execute("ALTER TABLE schedtui_timelines RENAME TO elsewhere")
    for _ in range(2):
        site.advance(60).run("run", code=3)
    assert [each["title"] for each in alerts()] == ["[production] web-1 cannot use the store"]
    with closing(sqlite3.connect(site.state[0])) as database:
        database.execute("ALTER TABLE elsewhere RENAME TO schedtui_timelines")
    for _ in range(2):
        site.advance(60).run("run")
    assert [each["title"] for each in alerts()][1:] == ["[production] web-1 can use the store again"]


def test_alert_about_the_store_is_sent_again_if_it_did_not_arrive(web, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("schedtui_engine.notify.notifier._RESEND_AFTER", -1)
    settings, problems = Settings(state=str(tmp_path / "state.db"), alerts=[f"json://{web.address}/"]), []
    for down in (True, False, False):
        web.down = down
        notifier = Notifier(settings, problems.append)
        notifier.store_is_away(StoreError("no answer"))
        notifier.finish()
    assert (len(problems), len(web.requests)) == (1, 1)


def test_alert_that_is_not_delivered_is_reported_without_its_url(site, web):
    site.configure(alerts=[f"json://{web.address}/broken/s3cret", "nonsense://s3cret"])
    errors = site.write("schedule.exec('false').hourly()").run("run", code=1).err
    assert "json: URL was not delivered" in errors
    assert "does not accept the nonsense: URL" in errors
    assert "s3cret" not in errors


def test_output_that_is_not_stored_reaches_no_alert_ping_or_row(site, alerts, web):
    site.write(f"""
        def leaky():
            print("TOP" + "SECRET")
            raise KeyError("TOP" + "SECRET")

        schedule.call(leaky).hourly().store_output(False).healthcheck("http://{web.address}/check")
    """).run("run", code=1)
    assert len(web.requests) == 3
    assert "TOPSECRET" not in str(web.requests)
    assert site.rows()[0].last.error == "raised KeyError"


def test_a_storm_outlives_a_service_that_is_down_and_is_a_problem_meanwhile(site, alerts, web):
    site.write("""
        for number in range(300):
            schedule.exec("false").name(f"task-{number}").hourly().run_in_background()
        schedule.exec("false").name("payroll").hourly().replay_on_catchup(max_attempts=1)
    """)
    web.down = True
    site.run("run", code=1)
    assert any("cannot be delivered" in each for each in site.ask("status", code=1)["problems"])
    web.down = False
    for _ in range(2):
        site.advance(60).run("run")
    give_up, rest = alerts()
    assert give_up["title"].startswith("[production] payroll failed")
    assert re.fullmatch(r"\[production] 300 alerts: task-\d+, task-\d+, task-\d+ and 297 more failed", rest["title"])
    assert not any("cannot be delivered" in each for each in site.ask("status", code=1)["problems"])


def test_an_alert_survives_the_kill_of_its_sender(site, web):
    site.configure(alerts=[f"json://{web.address}/hang"]).write("schedule.exec('false').name('a').hourly()")
    runner = site.spawn("run")
    until(lambda: web.requests)
    runner.kill()
    runner.wait()
    web.released.set()
    for _ in range(2):
        site.advance(60).run("run")
    assert ["a failed" in each.body for each in web.requests] == [True, True]


def test_one_cause_under_a_chain_makes_one_alert_and_one_all_clear_at_the_tasks_own_url(site, alerts, web):
    site.write(f"""
        schedule.exec("test -e room").name("dump").hourly().retry(2, wait=0).alert(to="json://{web.address}/dba")
        schedule.exec("true").name("upload").needs("dump")
        schedule.exec("true").name("verify").needs("upload")
    """).run("run", code=1)
    site.advance(60).run("run", code=None)
    site.touch("room")
    with open_store(*site.state) as store:
        operator = Operator(store, Settings(), site.clock)
        requests.retry(operator, overview(operator), site.rows("dump")[0].id)
    site.advance(60).run("run")
    assert set(site.latest().values()) == {"succeeded"}
    assert [(each.path, json.loads(each.body)["type"]) for each in web.requests] == [
        *(("/dba", "failure"), ("/dba", "success"))
    ]


def test_with_no_alerts_set_none_stays_in_the_store(site):
    site.write("schedule.exec('false').hourly()").run("run", code=1)
    with open_store(*site.state) as store:
        assert store.find(Scan(Alert, "by_time")) == []


@pytest.mark.parametrize("host", ["web-1", "web-2"])
def test_schedule_that_has_never_loaded_stays_a_problem_beside_another_of_that_file_name(site, alerts, host):
    broken = site.folder / "etl" / "schedule.py"
    broken.parent.mkdir()
    broken.write_text("import not_there\nschedule = Schedule(ZoneInfo('UTC'),\n    name='etl')")
    site.write("schedule.exec('true').hourly()").run("run", "--host", "web-1")
    site.run("run", "--schedule", broken, "--state", site.state[0], "--host", host, code=2)
    for _ in range(2):
        site.advance(400).run("run", "--host", "web-1")
    (problem,) = site.ask("status", code=1)["problems"]
    assert f"{host}: its schedule etl does not load" in problem and "--forget etl" in problem
    assert [each["title"] for each in alerts()] == ["[production] etl no longer loads"]
    rows = {(each["host"], each["schedule_name"], bool(each["problem"])) for each in site.ask("servers")}
    assert rows == {("web-1", "schedule.py", False), (host, "etl", True)}
    site.call("servers", "--forget", "etl")
    site.call("status")


def test_failing_source_is_not_forgotten_when_another_schedule_ticks_on_its_host(site, alerts):
    other = site.folder / "other.py"
    other.write_text("from schedtui import Schedule\ns = Schedule()\n@s.dynamic\ndef fine(tasks): pass")
    site.write("@schedule.dynamic\ndef customers(tasks):\n    raise OSError('no route')").run("run", code=None)
    site.run("run", "--schedule", other, "--state", site.state[0])
    assert ["customers fails" in each for each in site.ask("status", code=1)["problems"]] == [True]
