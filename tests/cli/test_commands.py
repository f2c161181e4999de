import csv
import io
import sys
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cli import App, until


@pytest.mark.parametrize("query", ["ledger", "outages", "locks", "servers", "audit"])
def test_queries_before_the_first_tick_are_empty_and_create_nothing(app, query):
    assert app.ask(query) == []
    assert "There is no state at" in app.call(query).err
    assert not (app.folder / ".schedtui").exists()


def test_schedule_can_be_looked_at_before_its_first_tick(app):
    app.write('schedule.exec("true").name("a").daily_at("02:30").timezone("Asia/Tokyo").without_overlapping()')
    (task,) = app.ask("list", "--next", "2")
    assert task["next_runs"] == ["2026-03-02T17:30:00Z", "2026-03-03T17:30:00Z"]
    assert (task["expression"], task["without_overlapping"], task["paused"]) == ("30 2 * * *", True, False)
    assert app.ask("dry-run") == {"replays": [], "held": [], "missed": [], "remaining": 0, "estimated_seconds": 0}
    assert app.ask("why", "a")["status"] == "before_task"
    assert app.ask("status", code=1)["last_tick"] is None
    assert not (app.folder / ".schedtui").exists()


def test_named_schedule_that_is_missing_is_an_error_even_with_a_state(shop):
    state = shop.folder / ".schedtui/production.db"
    assert "typo.py" in shop.call("list", "--schedule", "typo.py", "--state", state, code=2).err


def test_status_is_unhealthy_until_a_failure_is_resolved(shop):
    assert shop.ask("status")["healthy"]
    shop.at("2026-03-02T10:30:00Z").call("run", code=1)
    assert "feed: failed for 2026-03-02T10:30:00Z, exit 1, given up" in shop.call("--headless", code=1).out
    assert shop.call("resolve", "feed", "--reason", "sent by hand").out == "Resolved 1 slot of feed.\n"
    status = shop.ask()
    assert (status["problems"], status["last_tick"]) == ([], "2026-03-02T10:30:00Z")
    assert "sent by hand" in shop.call("why", "feed").out


def test_pause_and_maintenance_say_what_they_left_owed(shop):
    assert shop.ask("pause", "backup", "--for", "2h")["until"] == "2026-03-02T12:00:00Z"
    shop.advance(600).call("run")
    assert [task["paused"] for task in shop.ask("list")] == [True, False, False]
    assert [held["slot"] for held in shop.ask("dry-run")["held"]] == ["2026-03-02T10:10:00Z"]
    assert shop.call("continue", "backup", "--discard").out == "backup continues. Dropped 1 slot.\n"
    shop.call("down", "--reason", "migrating")
    shop.advance(600).call("run")
    assert shop.ask("status")["maintenance"]
    assert "Still held: backup (maintenance mode by" in shop.call("continue").out
    assert shop.ask("up")["owed"] == 1


def test_ledger_filters_and_limits(shop):
    shop.at("2026-03-02T10:30:00Z").call("run", code=1)
    assert [row["task"] for row in shop.ask("ledger", "--status", "FAILED", "--status", "missed")] == ["feed", "cache"]
    assert [row["slot"][11:16] for row in shop.ask("ledger", "--task", "backup", "--since", "10m")] == [
        "10:30",
        "10:20",
    ]
    assert (len(shop.ask("ledger", "--limit", "2")), len(shop.ask("ledger", "--limit", "0"))) == (2, 8)
    assert shop.ask("outages", "--from", "1h") == [
        {"started_at": "2026-03-02T10:00:00Z", "ended_at": "2026-03-02T10:30:00Z", "minutes": 30}
    ]
    assert shop.ask("outages", "--to", "1h") == []


def test_no_formula_reaches_a_csv_cell(app):
    names = ["=1+1", "+a", "-b", "@c", "d;=e", 'plain, "quoted"']
    app.write(f"for name in {names!r}: schedule.exec('true').name(name).every_minute()").call("run")
    cells = {row["task"] for row in csv.DictReader(io.StringIO(app.call("ledger", "--csv").out))}
    assert cells == {"'=1+1", "'+a", "'-b", "'@c", "d;'=e", 'plain, "quoted"'}


def test_no_escape_sequence_of_a_user_is_printed(app):
    app.write(r"""schedule.exec("printf '\\033]0;x\\007\\033[31m[/red]'; exit 1 #\x1bc").name("[/a]").every_minute()""")
    printed = [app.call("run", code=1), app.call("pause", "--reason", "\x1b[2J\x9b[b")]
    for words in (["list"], ["ledger"], ["ledger", "--csv"], ["status"], ["audit"], ["logs", "[/a]"], ["why", "\x1bc"]):
        printed += [app.call(*words, code=None), app.call(*words, "--json", code=None)]
    text = "".join(result.out + result.err for result in printed)
    assert "[/red]" in text
    assert not {"\x1b", "\x9b", "\x07"} & set(text)


def test_metrics_parse_and_tell_of_each_task(shop):
    shop.at("2026-03-02T10:30:00Z").call("run", code=1)
    families = text_string_to_metric_families(shop.call("metrics").out)
    values = {(s.name.removeprefix("schedtui_"), s.labels.get("task")): s.value for f in families for s in f.samples}
    now = datetime(2026, 3, 2, 10, 30, tzinfo=UTC).timestamp()
    assert values["last_tick_timestamp_seconds", None] == values["task_last_success_timestamp_seconds", "backup"] == now
    assert values["task_last_success_timestamp_seconds", "feed"] == values["healthy", None] == 0
    assert values["task_failures", "feed"] == values["task_given_up_slots", "feed"] == 1


def test_missing_metrics_extra_is_named(app, monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    assert "`metrics` extra" in app.call("metrics", code=2).err


def test_prune_is_audited_and_keeps_the_last_run(shop):
    shop.advance(600).call("run")
    assert shop.advance(3 * 86400).ask("prune", "--days", "1") == {"removed": 2, "days": 1}
    assert [row["slot"][11:16] for row in shop.ask("ledger")] == ["10:10", "10:10"]
    assert shop.ask("audit")[0]["action"] == "prune"


def test_heartbeat_records_a_tick_and_loses_no_slot(shop):
    assert shop.at("2026-03-02T10:15:00Z").call("heartbeat", "--host", "spare") == (0, "", "")
    assert [(each["host"] == "spare", each["state"]) for each in shop.ask("servers")] == [
        (True, "ticking"),
        (False, "silent"),
    ]
    assert len(shop.ask("dry-run")["replays"]) == 1
    shop.call("servers", "--forget", shop.ask("servers")[1]["host"])
    assert len(shop.ask("servers")) == 1


def test_copied_state_has_the_ledger_and_what_is_owed(shop, redis_server, prefix):
    shop.env["SCHEDTUI_PREFIX"] = prefix
    shop.env["SCHEDTUI_STATE"] = "own.db"
    shop.call("run")
    shop.advance(1500)
    assert "Copied 2 ledger rows" in shop.call("copy-state", redis_server.url).out
    for query in ("ledger", "dry-run"):
        assert shop.ask(query, "--state", redis_server.url) == shop.ask(query)
    assert "already a state" in shop.call("copy-state", redis_server.url, code=1).err


def test_refused_copy_creates_nothing_at_the_target(app):
    copy = f"{sys.executable} -m schedtui copy-state moved.db 2> refusal"
    app.write(f'schedule.exec("{copy}").name("a").every_minute()').call("run", code=1)
    assert "Stop every runner" in (app.folder / "refusal").read_text()
    assert not (app.folder / "moved.db").exists()


def test_damaged_state_is_exit_3_and_is_left_alone(app):
    (app.folder / "state.db").write_text("not a database, though it is long enough to be taken for one" * 9)
    before = (app.folder / "state.db").read_bytes()
    assert "state.db" in app.call("status", "--state", "state.db", code=3).err
    assert (app.folder / "state.db").read_bytes() == before


def test_check_resolves_functions_without_a_store(app):
    app.write('print("noise"); schedule.call("json:dumps", 1).daily()')
    assert app.json("check")["tasks"] == 1
    app.write('schedule.call("json:dumpz", 1).daily()')
    assert "schedule.py:4" in app.run("check", code=2).err


def test_check_refuses_a_task_that_is_new_at_each_load(app):
    app.write('import os; schedule.exec(f"touch {os.getpid()}").daily()')
    assert "schedule.py:4: touch" in app.run("check", code=2).err
    app.write('import os; schedule.exec(f"touch {os.getpid()}").name("touch").daily()').run("check")


def test_check_refuses_an_alert_url_that_would_reach_nobody(shop):
    refusal = shop.configure(alerts=["slakc://s3cret"]).run("check", code=2).err
    assert "Alert URL 1" in refusal
    assert "s3cret" not in refusal


def test_missing_schedule_points_to_init(app):
    assert "schedule.py: there is no such file. `schedtui init`" in app.call("run", code=2).err


def test_control_meant_for_another_environment_changes_nothing(shop):
    state = ("--state", shop.folder / ".schedtui" / "production.db")
    assert "'production'" in shop.call("pause", "--environment", "staging", *state, code=2).err
    assert not shop.ask("status")["paused"]


def test_pause_on_a_mistyped_state_says_that_nothing_ticks_there(shop):
    assert "Nothing has ticked on it yet" in shop.call("pause", "--state", "typo.db").err
    assert not shop.call("pause").err


def test_imported_crontab_has_the_same_tasks(app, tmp_path):
    (app.folder / "jobs.cron").write_text("30 2 * * Mon echo hello\n")
    imported = App(tmp_path / "imported").write(app.call("import-crontab", "jobs.cron").out, header="")
    assert [task["key"] for task in imported.ask("list")] == [app.ask("list", "--schedule", "jobs.cron")[0]["key"]]


def test_imported_crontab_keeps_its_accents_in_an_ascii_locale(app):
    (app.folder / "crontab").write_text("@daily cp café.txt /srv\n", encoding="utf-8")
    app.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "cp café.txt" in app.run("import-crontab", "crontab", encoding="utf-8").out


def test_bad_arguments_are_exit_2_with_the_nearest_match(shop):
    run_id = shop.ask("ledger")[0]["id"]
    for words, complaint in [
        (["stauts"], "Did you mean status?"),
        (["redis://:s3cret@host"], "redis://:***@host"),
        (["why", "bakup"], "Did you mean 'backup'?"),
        (["ledger", "--task", ""], "no task is called ''"),
        (["logs", run_id[:-1]], run_id),
        (["retry", "bakup"], "Did you mean 'backup'?"),
        (["why", "backup", "teatime"], "'teatime' is not a time"),
        (["pause", "--for", "2"], "not a length of time"),
        (["ledger", "--status", "fine"], "'succeeded'"),
        (["ledger", "--limit", "-1"], "--limit"),
        (["outages", "--from", "1h", "--to", "2h"], "before its start"),
        (["unlock"], "either a TASK or --all"),
        (["prune", "--days", "nan"], "must be a number"),
        (["work", "--metrics-port", "99999"], "PORT or HOST:PORT"),
        (["--read-only", "pause"], "--read-only is for the console"),
        (["demo"], "needs a terminal"),
    ]:
        assert complaint in shop.call(*words, code=2).err
    assert shop.ask("audit") == []


def test_backlog_that_is_resolved_during_an_outage_is_not_replayed(shop):
    shop.advance(35 * 60)
    assert "at the last tick" in shop.call("status", code=1).out
    assert "An outage is in progress" in shop.call("outages").err
    assert "Resolved 3 slots of backup" in shop.call("resolve", "backup").out
    assert [each["task"] for each in shop.ask("dry-run")["replays"]] == ["feed"]


def test_dry_run_shows_a_replay_that_is_asked_for_and_not_taken_yet(shop):
    state = shop.folder / ".schedtui" / "production.db"
    shop.advance(15 * 60).schedule.unlink()
    assert "no server is ticking" in shop.call("catch-up", "--state", state, code=1).err
    (held,) = shop.ask("dry-run", "--state", state)["held"]
    assert (held["slot"], held["reason"]) == ("2026-03-02T10:10:00Z", "already asked for; the next tick runs it")


def test_run_now_of_a_task_that_is_removed_before_it_starts_ends(shop):
    elsewhere = ("--state", shop.folder / ".schedtui/production.db", "--schedule", "absent.py")
    asking = shop.spawn("run-now", "backup", *elsewhere)
    until(lambda: shop.ask("ledger", "--status", "waiting"))
    shop.write('schedule.exec("true").daily()').advance(60).call("run")
    assert "no server defines backup any more" in asking.communicate(timeout=60)[1]
    assert "no server defines backup any more" in shop.call("run-now", "backup", code=1).err


def test_ledger_until_a_date_takes_that_whole_day_and_a_stretch_that_crosses_it(app):
    app.write('schedule.exec("true").name("a").daily_at("23:30").timezone("Asia/Tokyo")')
    app.at("2026-03-02T14:30:00Z").call("run")
    app.at("2026-03-04T10:00:00Z").call("run-now", "a", "--no-wait", "--host", "laptop")
    app.at("2026-03-06T14:30:00Z").call("run")

    def found(*words):
        rows = app.ask("ledger", *words)
        return [(row["slot"][8:10], row["count"]) for row in rows if row["source"] != "manual"]

    assert found("--task", "a", "--until", "2026-03-02") == [("02", 1)]
    assert found("--task", "a", "--since", "2026-03-03", "--until", "2026-03-03") == [("03", 3)]
    assert found("--until", "2026-03-04") == [("03", 3), ("02", 1)]


def test_ledger_status_owed_is_any_status_that_will_be_tried(shop):
    shop.call("pause", "backup")
    shop.at("2026-03-02T10:30:00Z").call("run", code=1)
    assert {row["task"] for row in shop.ask("ledger", "--status", "owed")} == {"backup"}
    assert {row["task"] for row in shop.ask("ledger", "--status", "owed", "--status", "failed")} == {"backup", "feed"}
    both = shop.ask("ledger", "--status", "owed", "--status", "missed")
    assert both == shop.ask("ledger", "--status", "missed")


def test_ledger_says_when_its_answer_reaches_into_pruned_time(shop):
    assert shop.call("ledger", "--json").err == ""
    shop.advance(600).call("run")
    shop.advance(3 * 86400).call("prune", "--days", "1")
    shop.call("run", code=None)
    for words in (["--json"], ["--csv", "--task", "backup", "--since", "2026-03-01"]):
        assert "may be missing" in shop.call("ledger", "--limit", "0", *words).err
    for words in (["--since", "1h"], ["--limit", "1"], ["--status", "owed"]):
        assert "may be missing" not in shop.call("ledger", *words).err


def test_several_servers_are_forgotten_together_or_not_at_all(shop):
    for host in ("a", "b", "c"):
        shop.advance(600).call("heartbeat", "--host", host)
    shop.call("servers", "--forget", "a", "--forget", "typo", code=2)
    assert len(shop.ask("servers")) == 4
    assert shop.ask("servers", "--forget", "a", "--forget", "b")["hosts"] == ["a", "b"]
    assert not {"a", "b"} & {server["host"] for server in shop.ask("servers")}


def test_run_now_checks_and_records_its_arguments(app):
    app.write("""schedule.exec('echo "<$SCHEDTUI_PARAM_WHO>"').name("a").by_hand().params(who=str, times=1)""")
    app.call("run")
    for pairs, complaint in [
        ([], "needs a value for who"),
        (["who"], "NAME=VALUE"),
        (["who=a", "who=b"], "twice"),
        (["who=a", "whom=b"], "no param 'whom'"),
        (["who=a", "times=many"], "times must be a whole number"),
    ]:
        assert complaint in app.call("run-now", "a", *(f"--set={pair}" for pair in pairs), code=2).err
    assert "--set who=VALUE" in app.call("run-now", "a", "who=ada", code=2).err
    assert app.ask("ledger") == []
    assert "<=$(id); x=y>" in app.call("run-now", "a", "--set", "who==$(id); x=y").out
    assert app.ask("ledger")[0]["params"] == {"who": "=$(id); x=y", "times": 1}
    (row,) = csv.DictReader(io.StringIO(app.call("ledger", "--csv").out))
    assert row["params"] == '{"who": "=$(id); x=y", "times": 1}'


def test_retry_of_a_task_takes_each_of_its_failures_oldest_first(shop):
    shop.at("2026-03-02T11:30:00Z").call("run", code=1)
    (shop.folder / "mended").touch()
    runs = shop.ask("retry", "feed")["runs"]
    assert [(run["slot"][11:16], run["status"]) for run in runs] == [("10:30", "succeeded"), ("11:30", "succeeded")]
    assert "no failure to retry" in shop.call("retry", "feed", code=1).err


def test_tag_is_paused_listed_and_continued(app):
    tasks = """
        for name, tag in [("a", "bills"), ("b", "other"), *{}]:
            schedule.exec("true").name(name).tag(tag).every_minute().replay_on_catchup()
    """
    app.write(tasks.format([])).call("run")
    assert "schedtui continue --tag bills" in app.call("pause", "--tag", "bills").out
    app.write(tasks.format([("late", "bills")])).advance(60).call("run")
    assert [(task["name"], task["paused"]) for task in app.ask("list", "--tag", "bills")] == [
        ("a", True),
        ("late", True),
    ]
    assert {row["task"] for row in app.ask("ledger", "--tag", "other")} == {"b"}
    assert app.ask("continue", "--tag", "bills")["owed"] == 2
    for words in (["pause"], ["continue"], ["list"], ["ledger"]):
        assert "Did you mean 'bills'?" in app.call(*words, "--tag", "bils", code=2).err
        app.call(*words, "--tag", "", code=2)
    assert "not both" in app.call("pause", "a", "--tag", "bills", code=2).err
    assert not any(task["paused"] for task in app.ask("list"))


def test_task_past_its_end_is_finished_and_no_problem(app):
    app.write('schedule.exec("true").name("a").every_minute().until("2026-03-02T10:00")').call("run")
    app.advance(60).call("run")
    assert [(task["state"], task["next_runs"]) for task in app.ask("list")] == [("finished", [])]
    assert app.ask("status")["healthy"]


def test_check_status_and_list_count_the_same_tasks_as_hosts_come_and_go(app):
    app.write("""
        schedule.exec('test "$HOST" != b').name("each").every_minute().on_every_server()
        schedule.exec("true").name("one").by_hand()
        schedule.exec("true").name("two").daily_at("02:00")
        schedule.exec("true").name("staging").daily().environments("staging")
    """)
    for hosts in ("ab", "cb", "d"):
        app.advance(600)
        for host in hosts:
            app.run("run", "--host", host, code=None, env=app.env | {"HOST": host})
        listed = app.ask("list", "--host", hosts[0])
        assert app.ask("check")["tasks"] == app.ask("status", code=None)["tasks"] == len(listed) == 4
        assert listed[0]["state"] == ("failing" if "b" in hosts else "ok")


def test_restore_is_settled_for_several_tasks_or_a_tag(app):
    app.write("""
        for name in "abcd":
            schedule.exec("true").name(name).hourly().replay_on_catchup().tag("late" if name > "b" else "early")
    """).call("run")
    app.advance(3700).call("restored")
    assert [row["task"] for row in app.ask("restored", "a", "c", "--resolve")["held"]] == ["b", "d"]
    assert [row["task"] for row in app.ask("restored", "--tag", "late", "--replay")["held"]] == ["b"]


def test_status_and_restored_tell_apart_the_tasks_of_machines_with_their_own_schedules(app):
    app.write('schedule.exec("false").name("backup").every_minute().replay_on_catchup()')
    for host in ("web-1", "web-2"):
        app.run("run", "--per-host", "--host", host, code=None)
    assert "backup@web-1" in app.ask("status", code=1)["problems"][0]
    assert all(f"backup@{host}" in app.call("restored").out for host in ("web-1", "web-2"))
    assert "Choose one by its key" in app.call("restored", "backup", "--resolve", code=2).err
    assert [row["key"] for row in app.ask("restored", "backup@web-2", "--resolve")["held"]] == ["backup@web-1"]
    app.call("restored", "--resolve")
    app.advance(60).run("run", "--per-host", "--host", "web-2", code=None)
    assert "Acknowledged backup@web-2" in app.call("ack", "backup@web-2", "--for", "1h").out
    app.advance(1).call("pause", "backup@web-1")
    named = {(line["action"], line["target"]) for line in app.ask("audit")}
    assert {("restored", "backup@web-2"), ("ack", "backup@web-2"), ("pause", "backup@web-1")} <= named


def test_tick_that_notices_a_restore_says_so(app):
    app.write('schedule.exec("true").name("bill").hourly().replay_on_catchup()').call("run")
    for file in (app.folder / ".schedtui").glob("production.db*"):
        if file.suffix != ".witnesses":
            file.unlink()
    assert "schedtui restored --list" in app.advance(60).call("run").err


def test_restore_holds_what_may_have_run_until_it_is_settled(shop):
    (shop.folder / "mended").touch()
    assert "no restore" in shop.call("restored", "--replay", code=1).err
    for words in (
        ["backup"],
        ["--resolve", "--replay"],
        ["--reason", "x"],
        ["--resolve", "--key", "x"],
        ["--tag", "x"],
    ):
        shop.call("restored", *words, code=2)
    assert "Held until you decide: 4 slots" in shop.at("2026-03-02T10:35:00Z").call("restored").out
    shop.call("run")
    assert "restored --resolve" in shop.call("status", code=1).out
    assert shop.call("restored", "--list").out.startswith("Held until you decide: 4 slots")
    assert shop.call("restored").out.startswith("The restore is on record already. Held until you decide: 4 slots")
    settled = shop.ask("restored", "backup", "--resolve", "--reason", "the dumps are there")
    assert (settled["resolved"], settled["settled"], [row["task"] for row in settled["held"]]) == (3, False, ["feed"])
    assert (
        shop.call("restored", "--replay").out
        == "Released 1 slot, for the next tick to replay. Nothing is held any more.\n"
    )
    assert shop.call("restored", "--list").out == "Nothing is held.\n"
    shop.advance(60).call("run")
    ran = [(row["task"], row["slot"][11:16]) for row in shop.ask("ledger", "--since", "30m") if row["attempts"]]
    assert ran == [("feed", "10:30")]
    assert shop.ask("status")["healthy"]


def test_rewind_is_the_way_out_of_a_first_tick_in_the_future(app):
    app.write('schedule.exec("true").name("a").every_minute()').at("2031-01-01T00:00:00Z").call("run")
    app.at("2026-03-02T10:00:00Z").call("run", code=None)
    assert "schedtui rewind" in app.call("status", code=1).out
    assert app.ask("rewind") == {"rewound_from": "2031-01-01T00:00:00Z"}
    app.advance(60).call("run")
    assert app.ask("why", "a", "10:01")["status"] == "succeeded"
    assert "nothing to rewind" in app.call("rewind", code=1).err
