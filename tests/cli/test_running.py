import json
import re
import signal
import sys
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cli import App, until

SCHEDTUI = f"{sys.executable} -m schedtui"


def rows(app, *filters):
    return [(row["slot"][11:16], row["status"], row["source"]) for row in app.ask("ledger", *filters)]


def test_cron_hears_only_of_failures_with_the_end_of_their_output(app):
    app.write("""
        schedule.exec("echo fine").name("good").every_minute()
        schedule.exec("seq 100; printf '\\\\033[2Jbroke'; exit 4").name("bad").hourly()
    """)
    failed = app.call("--headless", "run", code=1)
    assert failed.out == ""
    assert failed.err.startswith("schedtui: bad failed for 2026-03-02T10:00:00Z (exit 4), run ")
    assert failed.err.splitlines()[1:] == [*(f"  {number}" for number in range(82, 101)), "  broke"]
    assert app.advance(60).call("run", "--headless") == (0, "", "")


def test_catch_up_replays_exactly_what_the_dry_run_lists(shop):
    shop.at("2026-03-02T10:25:00Z")
    planned = shop.ask("dry-run")
    assert [(each["task"], each["slot"][11:16]) for each in planned["replays"]] == [
        ("backup", "10:10"),
        ("backup", "10:20"),
    ]
    assert shop.ask("catch-up", "--dry-run") == planned
    assert "Would replay 2 slots" in shop.call("dry-run").out
    assert shop.ask("outages") == []

    done = shop.ask("catch-up")
    assert [run["slot"] for run in done["runs"]] == [each["slot"] for each in planned["replays"]]
    assert done["counts"] == {"succeeded": 2}
    assert shop.call("catch-up").out == "Nothing to replay.\n"


def test_catch_up_says_what_the_cap_left_and_all_clears_it(shop):
    shop.configure(max_occurrences=2).at("2026-03-02T10:55:00Z")
    assert "3 slots still owed" in shop.call("catch-up", "--only", "backup").out
    assert shop.ask("catch-up", "--only", "backup", "--all")["counts"] == {"succeeded": 3}


def test_run_now_works_before_the_first_tick_and_shows_output(app):
    app.write('schedule.exec("echo hello").name("greet").daily()')
    assert re.match(r"hello\nsucceeded +greet", app.call("run-now", "greet").out)
    assert rows(app) == [("10:00", "succeeded", "manual")]
    assert [(line["action"], line["target"], line["via"]) for line in app.ask("audit")] == [("run-now", "greet", "cli")]


def test_task_that_no_server_has_published_can_be_paused(shop):
    shop.schedule.write_text(shop.schedule.read_text() + 'schedule.exec("true").name("new").every_minute()\n')
    shop.call("pause", "new")
    shop.advance(60).call("run")
    assert rows(shop, "--task", "new") == [("10:01", "skipped", "scheduled")]


def test_retry_exits_as_its_run_ends(shop):
    (failed,) = [run for run in shop.at("2026-03-02T10:30:00Z").ask("run", code=1)["runs"] if run["task"] == "feed"]
    assert failed["given_up"]
    assert "trying" in shop.call("retry", failed["id"], code=1).out
    (shop.folder / "mended").touch()
    assert shop.ask("retry", failed["id"])["runs"][0]["attempts"] == 3
    assert "is succeeded" in shop.call("retry", failed["id"], code=1).err
    assert shop.ask("logs", failed["id"], "--attempt", "1")["output"] == "trying\n"


def test_backfill_runs_the_range_once_oldest_first(shop):
    span = ("backup", "--from", "09:40", "--to", "2026-03-02T10:00")
    assert shop.ask("backfill", *span, "--dry-run") == {
        "task": "backup",
        "slots": ["2026-03-02T09:40:00Z", "2026-03-02T09:50:00Z"],
        "left_alone": 1,
        "runs": [
            {"task": "backup", "slot": f"2026-03-02T09:{minute}:00Z", "redo": False, "waits": False}
            for minute in (40, 50)
        ],
    }
    assert re.findall("dumped .*T(.....)", shop.call("backfill", *span).out) == ["09:40", "09:50"]
    assert shop.call("backfill", *span).out == "No slot in that range is left to run.\n"


def test_request_whose_runner_cannot_load_says_so_and_stays(shop):
    shop.write("oops(")
    assert "schedule.py:4" in shop.call("run-now", "backup", code=1).err
    assert rows(shop, "--status", "waiting") == [("10:00", "waiting", "manual")]


def test_request_with_nobody_to_take_it_is_not_waited_for(shop, tmp_path):
    laptop = App(tmp_path / "laptop", SCHEDTUI_STATE=str(shop.folder / ".schedtui/production.db"))
    assert "no server is ticking" in laptop.advance(3600).call("run-now", "backup", code=1).err


def test_logs_follow_waits_for_a_run_that_has_not_started(shop, tmp_path):
    laptop = App(tmp_path / "laptop", SCHEDTUI_STATE=str(shop.folder / ".schedtui/production.db"))
    (asked,) = laptop.ask("run-now", "cache", "--no-wait")["runs"]
    assert "has not started" in laptop.call("logs", asked["id"], code=1).err
    following = laptop.spawn("logs", asked["id"], "--follow")
    shop.advance(60).run("run")
    assert following.communicate() == ("warm\n", "")


def test_lost_run_is_reported_once_by_the_next_tick(app):
    app.write('schedule.exec("sleep 100").name("slow").hourly()')
    tick = app.spawn("run")
    until(lambda: app.ask("ledger", "--status", "running"))
    tick.kill()
    tick.wait()
    assert app.advance(60).call("run", code=None).err.count("slow lost for 2026-03-02T10:00:00Z") == 1


def test_ctrl_c_ends_the_watching_and_not_the_run(app):
    app.write('schedule.exec("echo begun; until [ -e go ]; do sleep 0.02; done; echo over").name("slow").daily()')
    try:
        watching = app.spawn("run-now", "slow")
        assert watching.stdout.readline() == "begun\n"
        watching.send_signal(signal.SIGINT)
        assert watching.wait() == 130
        assert "Traceback" not in watching.stderr.read()
        following = app.spawn("logs", "slow", "--follow")
        assert following.stdout.readline() == "begun\n"
    finally:
        (app.folder / "go").touch()
    assert (following.stdout.read(), following.wait()) == ("over\n", 0)
    assert rows(app) == [("10:00", "succeeded", "manual")]


def test_work_logs_runs_and_serves_metrics_on_loopback(app):
    app.write('schedule.exec("echo hello").name("greet").every_minute()')
    worker = app.spawn("work", "--echo-output", "--metrics-port", "0")
    url = re.search(r"http://127\.0\.0\.1:\d+/metrics", worker.stdout.readline())[0]
    assert worker.stdout.readline().endswith(f"with 1 task. The state is {app.folder}/.schedtui/production.db.\n")
    lines = (line.split()[1:4] for line in worker.stdout if "greet" in line)
    assert [next(lines) for _ in range(3)] == [
        ["started", "greet", "slot"],
        ["greet", "|", "hello"],
        ["succeeded", "greet", "0ms"],
    ]
    with build_opener(ProxyHandler({})).open(url) as answer:
        values = {f.name: f.samples[0].value for f in text_string_to_metric_families(answer.read().decode())}
    assert values["schedtui_task_last_success_timestamp_seconds"] == app.clock.now()
    app.call("status", "--live")
    worker.terminate()
    assert worker.wait() == 0
    app.call("status", "--live", code=1)


def test_laptop_with_only_the_state_url_has_a_server_catch_up(app, tmp_path, redis_server, prefix):
    where = {"SCHEDTUI_STATE": redis_server.url, "SCHEDTUI_PREFIX": prefix}
    app.env |= where
    app.write('schedule.exec("echo $SCHEDTUI_SLOT").name("bill").every_minute().replay_on_catchup()')
    app.configure(auto_catch_up=False, max_occurrences=2).call("run")
    worker = app.advance(300).spawn("work", "--json")
    assert any(json.loads(line)["event"] == "ended" for line in worker.stdout)

    laptop = App(tmp_path / "laptop", SCHEDTUI_HOST="laptop", **where).advance(300)
    until(lambda: len(rows(laptop, "--status", "succeeded")) == 3)
    assert [task["name"] for task in laptop.ask("list")] == ["bill"]
    assert laptop.ask("dry-run")["remaining"] == 1
    done = laptop.ask("catch-up", "--all")
    assert [run["slot"][11:16] for run in done["runs"]] == ["10:01", "10:02", "10:03"]
    assert laptop.call("logs", done["runs"][0]["id"]).out == "2026-03-02T10:01:00Z\n"


def test_once_records_only_a_command_that_succeeded(app):
    line = f"{SCHEDTUI} once march -- sh -c 'echo sent >> log; test -e mended || exit 7'"
    app.write(f'schedule.exec({line!r}).name("invoices").every_minute()')
    assert app.ask("run", code=1)["runs"][0]["exit_code"] == 7
    (app.folder / "mended").touch()
    app.advance(60).call("run")
    app.advance(60).call("run")
    assert (app.folder / "log").read_text() == "sent\nsent\n"


def test_once_by_hand_uses_the_state_that_is_named(app):
    assert "cannot run nowhere" in app.call("once", "k", "--state", "a.db", "--", "nowhere", code=127).err
    ran = [app.ask("once", "k", "--state", name, "--", "true")["ran"] for name in ("a.db", "a.db", "b.db")]
    assert ran == [True, False, True]


def test_interrupted_answers_yes_only_after_an_interrupt(app):
    line = f"{SCHEDTUI} interrupted; echo $?; {SCHEDTUI} interrupt >/dev/null; {SCHEDTUI} interrupted; echo $?"
    app.write(f'schedule.exec({line!r}).name("batches").every_minute()')
    assert app.ask("run", code=1)["counts"] == {"interrupted": 1}
    assert app.call("logs", "batches").out == "1\n0\n"


def test_lock_of_a_live_run_needs_force_and_cancel_stops_the_run(app):
    app.write('schedule.exec("sleep 100").name("slow").every_minute().without_overlapping()')
    tick = app.spawn("run")
    (lock,) = until(lambda: app.ask("locks"))
    assert lock["holder_alive"]
    assert "alive" in app.call("locks").out
    assert "--force" in app.call("unlock", "slow", code=1).err
    assert app.ask("unlock", "--all", "--force") == {"cleared": [{"task": "slow", "run_id": lock["run_id"]}]}
    assert lock["run_id"] in app.call("cancel", "slow", code=1).err
    assert "to stop slow" in app.call("cancel", lock["run_id"]).out
    tick.wait()
    assert rows(app) == [("10:00", "cancelled", "scheduled")]


@pytest.mark.parametrize("command", ["run", "list", "dry-run", "catch-up", "check", "pause"])
def test_schedule_that_does_not_load_is_one_message_and_creates_nothing(app, command):
    app.write('schedule.exec("true").daily_at("25:00")')
    result = app.run(command, code=2) if command == "check" else app.call(command, code=2)
    assert "schedule.py:4" in result.err
    assert not (app.folder / ".schedtui").exists()


def test_probe_and_doctor_judge_the_schedule_that_is_here_and_not_another_on_its_host(app):
    (app.folder / "other.py").write_text("from schedtui import Schedule\nSchedule().exec('true').name('b').yearly()")
    app.write('schedule.exec("true").name("a").yearly()').run("run")
    for _ in range(2):
        app.advance(400).run("run", "--schedule", "other.py")
        app.call("status", "--live", code=1)
    app.call("status", "--live", "--schedule", "other.py")
    assert "this one last did 13m 20s ago" in " ".join(app.call("doctor", code=1).out.split())
