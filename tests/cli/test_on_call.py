"""The questions of whoever is on call, through the command line, with shell jobs and a schedule in New York."""

import pytest

from tests.support.cli import App

NEW_YORK = 'from schedtui import Schedule\n\nschedule = Schedule(timezone="America/New_York")\n'
PSQL = "psql: error: connection to server at db-1 failed"
LOADS = f"""
    for name in "abcde":
        line = "echo loading; test -e up || {{ echo '{PSQL}' >&2; echo >&2; echo tidied; exit 2; }}"
        schedule.exec(line).name(f"load-{{name}}").hourly().tag("loads")
"""


@pytest.fixture
def app(app):
    app.env.pop("XDG_CONFIG_HOME", None)
    return app


@pytest.fixture
def loads(app):
    """They failed at 05:00 in New York."""
    app.write(LOADS, NEW_YORK).call("run", code=1)
    return app


def test_commands_that_fail_with_one_error_are_one_line_with_that_error(loads):
    assert {row["summary"] for row in loads.ask("ledger")} == {PSQL}
    (shown,) = [each for each in loads.call("status", code=1).out.splitlines() if "load-" in each]
    names, words = shown.removeprefix("  - ").split(": ", 1)
    assert sorted(names.split(", ")) == ["load-a", "load-b", "load-c", "load-d", "load-e"]
    assert words == f"5 tasks failed, the last for 2026-03-02T05:00:00-05:00: {PSQL}"
    assert len(loads.ask("status", code=1)["problems"]) == 1
    assert sorted(loads.call("logs", "load-a").out.split("\n")) == ["", "", "loading", PSQL, "tidied"]


@pytest.mark.parametrize(
    ("chain", "summary"),
    [
        ('exec("echo fine; exit 1")', None),
        ("exec(\"printf '1%%\\\\r\\\\033[31mno disk\\\\033[0m' > /dev/stderr; exit 1\")", "no disk"),
        ('exec("echo denied $API_TOKEN >&2; exit 1").env(API_TOKEN="tok-5f2a9c81d7")', "denied ***"),
        ('exec("echo private >&2; exit 1").store_output(False)', None),
        ('exec("echo a warning >&2")', None),
        ('exec("echo a warning >&2; kill -9 $$")', "killed by SIGKILL"),
        ("call(lambda: 1 / 0)", "ZeroDivisionError: division by zero"),
    ],
)
def test_summary_is_the_cause_of_a_failure(app, chain, summary):
    app.write(f'schedule.{chain}.name("a").hourly()').call("run", code=None)
    assert app.ask("ledger")[0]["summary"] == summary
    assert (summary or "") in app.call("status", code=None).out


def test_time_on_screen_can_be_typed_into_any_command(loads):
    (loads.folder / "up").touch()
    for hour in (11, 12, 13):
        loads.at(f"2026-03-02T{hour}:00:00Z").call("run")
    assert loads.ask("why", "load-a", "05:00")["status"] == "failed"
    assert {row["status"] for row in loads.ask("ledger", "--since", "05:00", "--until", "today 05:30")} == {"failed"}
    assert loads.ask("ledger", "--from", "monday 08:00") == loads.ask("ledger", "--since", "08:00") != []
    assert loads.ask("report", "--since", "06:00")[0]["due"] == 3
    assert loads.ask("dry-run", "--down", "tomorrow 02:00", "--for", "1h")["down"] == "2026-03-03T07:00:00Z"
    assert "2026-03-02T05:00:00-05:00" in loads.call("ledger").out


def test_task_that_has_never_succeeded_is_not_ok(app):
    app.write("""
        schedule.exec("true").name("ran").hourly()
        schedule.exec("true").name("later").daily()
        schedule.exec("true").name("lost").hourly_at(30)
    """).call("run")
    app.at("2026-03-02T11:10:00Z").call("run")
    assert [task["state"] for task in app.ask("list")] == ["ok", "new", "missed"]
    assert [line.split()[-2] for line in app.call("list").out.splitlines()[1:]] == ["ok", "new", "missed"]


def test_pause_shows_its_reason_and_resume_ends_it(shop):
    shop.call("pause", "backup", "--reason", "disk swap")
    assert "disk swap" in shop.call("status").out
    assert shop.ask("resume", "backup")["was_paused"]


def test_slots_that_a_dry_run_drops_for_good_are_missed_and_not_held(app):
    app.write('schedule.exec("true").name("a").hourly().replay_on_catchup(latest_only=True)').call("run")
    found = app.at("2026-03-02T13:30:00Z").ask("dry-run")
    assert (len(found["replays"]), found["held"], [each["count"] for each in found["missed"]]) == (1, [], [2])
    assert "Would miss 2 slots for good" in app.call("dry-run").out


def test_ack_makes_a_problem_a_notice_until_it_expires(loads):
    loads.call("ack", "load-a", "--for", "2h")
    status = loads.ask("status", code=1)
    assert ("load-a" in status["problems"][0], "load-a" in status["notices"][0]) == (False, True)
    done = loads.ask("ack", "--tag", "loads", "--until", "05:02", "--reason", "db-1 is being moved")
    assert (len(done["tasks"]), done["until"]) == (5, "2026-03-02T10:02:00Z")
    assert "until 2026-03-02T05:02:00-05:00: db-1 is being moved" in loads.call("status").out
    assert "db-1 is being moved" in loads.ask("why", "load-b")["explanation"]
    assert loads.ask("ack", "load-a", "--clear") == {"tasks": ["load-a"], "until": None}
    assert len(loads.ask("status", code=1)["notices"]) == 1
    assert loads.advance(120).ask("status", code=1)["notices"] == []
    assert [line["action"] for line in loads.ask("audit")].count("ack") == 3


@pytest.mark.parametrize(
    ("words", "code", "error"),
    [
        ("backup", 2, "always ends"),
        ("backup --for 1h --until 18:00", 2, "always ends"),
        ("--for 1h", 2, "a task or a tag"),
        ("backup --for 400d", 2, "366 days"),
        ("backup --until yesterday", 2, "has passed"),
        ("backup --for 1h", 1, "no failure, delay or missed deadline of backup"),
    ],
)
def test_ack_that_makes_no_sense_is_refused(shop, words, code, error):
    assert error in shop.call("ack", *words.split(), code=code).err


def test_grep_finds_the_run_that_printed_something(app):
    app.write("""
        schedule.exec("echo start; echo charged ORD-$SCHEDTUI_SLOT").name("charge").hourly()
        schedule.exec("echo shipped ord-$SCHEDTUI_SLOT").name("ship").hourly()
    """).call("run")
    app.advance(3600).call("run")
    found = app.ask("logs", "--grep", "ORD-2026")
    assert [each["slot"][11:13] for each in found] == ["11", "11", "10", "10"]
    (one,) = app.ask("logs", "--grep", "ord-", "charge", "--since", "10:30")
    assert (one["line_number"], one["line"]) == (2, "charged ORD-2026-03-02T11:00:00Z")
    assert app.ask("logs", one["id"], "--grep", "charged") == [one]
    assert one["id"] in app.call("logs", "--grep", "charged").out
    assert "stops at 1" in app.call("logs", "--grep", "ord", "--limit", "1").err
    assert "No stored output" in app.call("logs", "--grep", "ORD.2026", code=1).err
    assert "one line" in app.call("logs", "--grep", "", code=2).err
    assert "--grep" in app.call("logs", "charge", "--since", "1h", code=2).err


def test_why_says_what_changed_since_the_last_success(app):
    task = 'schedule.exec("{}").name("a").hourly().params(days=1)'
    app.write(task.format("test $SCHEDTUI_PARAM_DAYS = 1")).call("run", "--host", "web-1")
    app.advance(60).call("run-now", "a", "--set", "days=7", "--host", "web-1", code=1)
    assert "its arguments have gone from none to days=7" in app.ask("why", "a", "10:01")["explanation"]
    app.write(task.format("false")).at("2026-03-02T11:00:00Z").call("run", "--host", "web-2", code=1)
    assert (
        "Since its last success, for 2026-03-02 10:00 UTC, the deploy of 2026-03-02 11:00 UTC has changed it; "
        "it has moved from web-1 to web-2."
    ) in app.ask("why", "a")["explanation"]


@pytest.fixture
def laptop(app, tmp_path):
    """Billing fails in New York, and shares a database with reports. The shop has its own, and is well."""
    shared = tmp_path / "shared.db"
    app.write(LOADS, NEW_YORK).call("run", "--state", shared, "--prefix", "billing_", code=1)
    app.write('schedule.exec("true").name("report").hourly_at(20).done_by(minutes=5)')
    app.call("run", "--state", shared, "--prefix", "reports_")
    app.write('schedule.exec("true").name("report").hourly_at(20).done_by(minutes=5).timeout(60)')
    app.advance(60).call("run", "--state", shared, "--prefix", "reports_")
    app.write('schedule.exec("echo sent ORD-7").name("mail").every_minute()')
    app.call("run", "--state", tmp_path / "shop.db")
    config = tmp_path / ".config/schedtui/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(
        '[states]\nshop = "~/shop.db"\n'
        f'billing = {{ state = "{shared}", prefix = "billing_" }}\n'
        '[states.reports]\nstate = "../../shared.db"\nprefix = "reports_"\n'
    )
    made = App(tmp_path / "laptop")
    made.at("2026-03-02T10:01:00Z")
    made.env, made.config, made.shared = app.env, config, shared
    return made


def test_one_command_answers_for_every_state(laptop):
    shop, billing, reports = laptop.call("status", "--all", code=1).out.splitlines()
    assert [line.split()[:2] for line in (shop, reports)] == [["shop", "healthy"], ["reports", "healthy"]]
    assert billing.startswith("billing  1 problem") and billing.endswith(f"05:00:00-05:00: {PSQL}")
    changes = {each["state"]: each["tasks"] for each in laptop.ask("audit", "--since", "yesterday", "--all")}
    assert changes == {"reports": {"changed": ["report"]}}
    assert [(each["state"], each["task"]) for each in laptop.ask("logs", "--grep", "ORD-7", "--all")] == [
        ("shop", "mail")
    ]
    (outlook,) = laptop.ask("deadlines", "--until", "in 1h", "--all")
    assert (outlook["state"], outlook["deadline"], outlook["verdict"]) == ("reports", "2026-03-02T10:25:00Z", "unknown")
    assert [task["name"] for task in laptop.ask("list", "--state", "reports")] == ["report"]


def test_every_prefix_of_a_database_is_found_with_no_names(laptop):
    laptop.config.unlink()
    found = laptop.ask("status", "--all", "--state", laptop.shared, code=1)
    assert [(each["state"], each["healthy"]) for each in found] == [("billing_", False), ("reports_", True)]


@pytest.mark.parametrize("entry", ['[states."shop"]\nstate = ""', 'shop = ""'])
def test_a_mistake_in_a_named_state_has_that_states_line(laptop, entry):
    laptop.config.write_text(f'[states]\nshop-eu = "~/shop.db"\n{entry}\n')
    assert "config.toml:3: " in laptop.call("status", "--state", "shop", code=2).err


def test_a_misspelt_name_is_not_taken_for_a_new_file(laptop):
    assert "Choose from shop, billing, reports" in laptop.call("status", "--state", "biling", code=2).err
    assert "There is no state at" in laptop.call("status", "--state", "./biling", code=1).out


def test_state_that_cannot_be_read_is_never_taken_for_good_news(laptop):
    laptop.config.write_text('[states]\nshop = "~/shop.db"\ngone = "~/gone.db"\nsecret = "${NO_SUCH_URL}"\n')
    found = laptop.ask("status", "--all", code=1)
    assert [(each["healthy"], bool(each["error"])) for each in found] == [(True, False), (False, True), (False, True)]
    assert "config.toml:4: the variable NO_SUCH_URL is not set" in found[2]["error"]
    answer = laptop.call("logs", "--grep", "ORD-7", "--all", code=3)
    assert "sent ORD-7" in answer.out and "gone was left out" in answer.err


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('shop = "a.db"', "holds only states"),
        ('[states]\n\n"a b" = "a.db"', "config.toml:3: a state's name"),
        ('[states.shop]\nurl = "a.db"', "config.toml:1: shop must have `state`"),
        ("[states]\nshop = 5", "config.toml:2: state cannot be"),
        ("[states", "not valid TOML"),
    ],
)
def test_mistake_in_the_named_states_is_placed(laptop, text, error):
    laptop.config.write_text(text)
    assert error in laptop.call("status", "--state", "shop", code=2).err


def test_named_states_are_read_as_people_save_them(laptop):
    laptop.config.write_bytes(b'\xef\xbb\xbf\r\n[states]\r\n\tshop = "~/shop.db"\r\n')
    assert laptop.ask("status", "--state", "shop")["tasks"] == 1
    (laptop.folder / "shop").touch()
    assert "shop is a file here" in laptop.call("status", "--state", "shop", code=2).err


def test_names_that_are_not_ascii_work_under_an_ascii_locale(app):
    (app.folder / "schedtui").mkdir()
    (app.folder / "schedtui" / "config.toml").write_text('[states]\n"büro" = "büro.db"', encoding="utf-8")
    app.env |= {"XDG_CONFIG_HOME": str(app.folder), "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    app.write('schedule.exec("true").name("größe").hourly()').run("--state", "büro", "--name", "süd", "run")
    app.env["SCHEDTUI_STATE"] = "büro"
    assert app.json("pause", "größe", "--reason", "später")["reason"] == "später"
    assert (app.folder / "schedtui" / "büro.db").exists()


def test_former_name_of_a_task_is_answered_with_its_present_one(app):
    app.write('schedule.exec("true").name("extract").hourly()').run("run")
    app.write('schedule.exec("true").name("ingest").renamed_from("extract").hourly()').advance(60).run("run")
    assert "'extract' is now called 'ingest'" in app.call("why", "extract", code=2).err
