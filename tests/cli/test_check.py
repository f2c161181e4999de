import subprocess

import pytest

from tests.support.cli import App


@pytest.fixture
def app(tmp_path):
    with App(tmp_path) as app:
        yield app


def said(result):
    return " ".join(result.err.split())


def test_it_mentions_settings_in_a_dotenv_that_nothing_reads(app):
    app.write('schedule.exec("true").daily()')
    (app.folder / ".env").write_text("DEBUG=1\nexport SCHEDTUI_STATE=s3cret.db\n")
    notice = '.env sets SCHEDTUI_STATE, but schedtui does not read it. Put env_file = ".env" in schedtui.toml.'
    assert said(app.call("check")) == notice
    assert app.configure(env_file=".env").ask("check")["notices"] == []


def test_a_missing_variable_that_is_in_a_dotenv_is_pointed_out(app):
    (app.folder / ".env").write_text("SHOP_DATABASE=state.db\n")
    assert 'add env_file = ".env"' in said(app.configure(state="${SHOP_DATABASE}").call("check", code=2))


def test_it_points_an_uneven_step_to_every(app):
    expressions = ["*/45 * * * *", "0 0 */14 * *", "*/90 * * * *", "*/15 */6 * */3 *"]
    app.write("\n".join(f"schedule.exec('true').cron({each!r})" for each in expressions))
    notices = app.ask("check")["notices"]
    assert [notice.partition(": ")[0] for notice in notices] == ["schedule.py:4", "schedule.py:5", "schedule.py:6"]
    assert all("every(" in notice for notice in notices)


def test_it_mentions_a_missing_folder_or_program_and_still_passes(app):
    (app.folder / "jobs").mkdir()
    missing = {
        'exec("true").cwd("nope")': f"there is no folder {app.folder.resolve()}/nope on this machine",
        'exec("pg_dumpp shop")': "there is no program pg_dumpp in PATH",
        'exec(["pg_dumpp", "shop"])': "there is no program pg_dumpp in PATH",
        'exec("cd jobs && A=1 cat x | gzipp > y").pipefail()': "there is no program gzipp in PATH",
        'exec("cat").env(PATH="/nowhere")': "there is no program cat in PATH",
    }
    fine = [
        'exec("python -V").cwd("jobs")',
        'exec("./made-later.sh")',
        "exec(\"$TOOL a; echo 'b; absent' # c; absent\")",
        'exec("greet() { echo; }; greet")',
        'exec("greet ( ) { echo; }; greet")',
        'exec("2>/dev/null echo $((a | b)); shift").pipefail(False)',
        'exec("cat <<END\\none; two\\nEND")',
        'exec(". ./activate && absent")',
        'exec("command -v absent && absent")',
        'exec("absent").env(PATH="bin")',
        'exec("absent").shell("/bin/bash")',
        'exec("absent").cwd("nope").before(lambda: None)',
        'exec("absent").cwd("nope").on_host("elsewhere")',
        'exec("absent").cwd("nope").environments("staging")',
    ]
    app.write("\n".join(f"schedule.{task}.name('t{n}').daily()" for n, task in enumerate([*missing, *fine])))
    notices = app.ask("check")["notices"]
    assert len(notices) == len(missing), notices
    for line, (notice, words) in enumerate(zip(notices, missing.values(), strict=True), 4):
        assert notice.startswith(f"schedule.py:{line}: {words}")


def test_it_asks_about_each_pipe_until_the_line_says_what_it_wants(app):
    asked = ["'ls | wc')", "'(ls)|(wc)')"]
    quiet = ["'ls | wc').pipefail()", "'ls | wc').pipefail(False)", "'set -o pipefail; ls | wc')"]
    quiet += ["'ls || pwd >| x')", """'echo "a | b" # |')""", "['echo', '|'])"]
    lines = [f"schedule.exec({call}.name('t{n}').daily()" for n, call in enumerate([*asked, *quiet])]
    (app.folder / "jobs").write_text("@daily ls | wc\n# schedtui: no-pipefail\n@daily pwd | wc\n")
    notices = app.write("\n".join([*lines, "schedule.crontab('jobs')"])).ask("check")["notices"]
    assert [notice.partition(": ")[0] for notice in notices] == ["schedule.py:4", "schedule.py:5", "jobs:1"]
    assert "Add pipefail() to" in notices[0] and "Add `# schedtui: pipefail` to" in notices[2]


def test_its_two_loads_run_side_by_side(app):
    app.write("""
        import os, pathlib, time
        pathlib.Path(f"{os.getpid()}.load").touch()
        while len(list(pathlib.Path().glob("*.load"))) < 2:
            time.sleep(0.01)
        schedule.exec("true").daily()
    """)
    assert app.ask("check")["tasks"] == 1
    assert len(list(app.folder.glob("*.load"))) == 2


def test_a_crontab_is_loaded_once_and_in_no_other_process(app, monkeypatch):
    (app.folder / "crontab").write_text("*/45 * * * * true\n")
    monkeypatch.delattr(subprocess, "Popen")
    found = app.ask("check", "--schedule", "crontab")
    assert (found["tasks"], [notice.partition(" in ")[0] for notice in found["notices"]]) == (1, ["crontab:1: */45"])


def test_it_ends_although_the_import_starts_a_thread_that_does_not(app):
    app.write("""
        import threading
        threading.Thread(target=threading.Event().wait).start()
        print("loading")
        schedule.exec("true").daily()
    """)
    assert app.json("check")["tasks"] == 1


def test_a_function_whose_import_ends_the_process_is_an_error(app):
    (app.folder / "shop.py").write_text("import os\nos._exit(7)")
    app.write('schedule.call("shop:f").daily()')
    assert "ended the process (exit 7)" in said(app.call("check", code=2))


def test_it_and_doctor_refuse_a_tasks_own_alert_url_that_could_never_be_sent_to(app):
    app.write('schedule.exec("true").name("pay").daily().alert(to=["json://127.0.0.1/a", "jsn://127.0.0.1/b"])')
    problem = "schedule.py:4: alert URL 2 of pay is not one that Apprise understands."
    assert problem in said(app.call("check", code=2))
    assert problem in " ".join(app.call("doctor", code=1).out.split())


@pytest.mark.parametrize(("backup", "count"), [("", 1), (".replay_on_catchup()", 0)])
def test_replayable_task_that_needs_one_which_is_not_is_mentioned(app, backup, count):
    app.write(f"""
        schedule.exec("true").name("backup").daily(){backup}
        schedule.exec("true").name("upload").needs("backup").replay_on_catchup()
    """)
    assert ["but backup, which it needs, is not" in each for each in app.json("check")["notices"]] == [True] * count


@pytest.mark.parametrize(
    ("backend", "group", "count"),
    [("cache+memory://", "", 1), ("cache+memory://", ".wait_for_result(False)", 0), (None, "", 0)],
)
def test_beat_entries_whose_results_are_kept_but_not_awaited_are_mentioned(app, backend, group, count):
    app.write(f"""
        from celery import Celery
        celery = Celery(broker="memory://", backend={backend!r})
        celery.conf.beat_schedule = {{"a": {{"task": "a", "schedule": 60}}}}
        with schedule.group(){group}:
            schedule.celery_beat(celery)
    """)
    assert ["wait_for_result()" in each for each in app.json("check")["notices"]] == [True] * count
