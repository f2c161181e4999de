import re
import shlex
import subprocess
import sys

import pexpect
import pytest

from schedtui_engine.operations.queries import diagnosis

AWKWARD = 'it\'s 100% "my" $HOME\\% app'


def findings(app, *words, code):
    return [each for each in app.ask("doctor", *words, code=code)["findings"] if each["verdict"] != "ok"]


def test_starter_schedule_runs_and_is_never_overwritten(app):
    assert "* * * * * " in app.call("init").out
    assert app.ask("run")["counts"] == {"succeeded": 1}
    app.write("# mine")
    assert not app.ask("init")["created"]
    assert "# mine" in app.schedule.read_text()


@pytest.mark.parametrize("escaped", ["%", "%\\\\"], ids=["cronie", "debian"])
def test_cron_line_ticks_from_an_awkward_path_in_a_bare_environment(app, escaped):
    (folder := app.folder / AWKWARD).mkdir()
    where = ("--schedule", folder / "schedule.py", "--environment", "staging")
    line = app.call("init", "--cron", *where).out.removeprefix("* * * * * ")
    assert not re.search(r"(?<!\\)%", line)
    as_cron_passes_it = re.sub(rf"\\([{escaped}])", r"\1", line)
    subprocess.run(["/bin/sh", "-c", as_cron_passes_it], cwd="/", env={"PATH": "/usr/bin:/bin"}, check=True)
    assert "clock" in {row["task"] for row in app.ask("ledger", *where)}


def test_installing_twice_leaves_one_line_and_keeps_the_others(app):
    (folder := app.folder / AWKWARD).mkdir()
    others = b"MAILTO=me\n# caf\xe9\n\n5 * * * * echo schedtui\n* * * * * cd /other && schedtui run\n"
    app.crontab.write_bytes(others[:-1])
    line = app.ask("init", "--install", "--schedule", folder / "schedule.py")["cron_line"]
    assert "already" in app.call("init", "--cron", "--install", "--schedule", folder / "schedule.py").out
    assert app.crontab.read_bytes() == others + line.encode() + b"\n"


def test_installing_replaces_a_line_written_by_hand(app):
    app.crontab.write_text("*/5 * * * * cd ~/shop && schedtui --headless run >> log 2>&1\n@daily true\n")
    line = app.ask("init", "--install")["cron_line"]
    assert app.crontab.read_text() == f"{line}\n@daily true\n"


JOBS = "MAILTO=me\n30 2 * * * PGPASSWORD=s3cret pg_dump -f $(date +\\%F)\n@hourly\tcd HERE && cat%input\n"


@pytest.mark.parametrize("schedule", ["jobs.cron", "schedule.py"])
def test_jobs_that_would_run_twice_are_named_and_commented_out_with_a_copy(app, tmp_path, schedule):
    jobs = JOBS.replace("HERE", str(app.folder))
    (app.folder / "jobs.cron").write_text(jobs)
    app.write(app.call("import-crontab", "jobs.cron").out, header="").env["SCHEDTUI_SCHEDULE"] = schedule
    app.crontab.write_text(before := jobs + "@daily stays\n")
    (finding,) = [each for each in findings(app, code=1) if each["check"] == "cron"]
    for said in (finding["text"], app.call("init", "--install", code=1).err):
        assert "`30 2 * * * PGPASSWORD=*** pg_dump" in said and "cat%input`" in said and "stays" not in said
    assert app.crontab.read_text() == before

    line = app.ask("init", "--install", "--comment-out")["cron_line"]
    assert [each for each in app.crontab.read_text().splitlines() if each[0] != "#"] == [
        "MAILTO=me",
        "@daily stays",
        line,
    ]
    (copy,) = tmp_path.glob("crontab-before-schedtui-*")
    assert copy.read_text() == f"{before}{line}\n" and copy.stat().st_mode & 0o077 == 0
    assert "cron" not in [each["check"] for each in findings(app, code=1)]


@pytest.mark.parametrize(("answer", "running"), [("y", 1), ("n", 2)])
def test_on_a_terminal_init_asks_before_it_comments_out(app, answer, running):
    (app.folder / "jobs.cron").write_text(JOBS)
    app.crontab.write_text(JOBS)
    program, *words = app.command("--schedule", "jobs.cron", "init", "--install")
    pexpect.run(shlex.join([program, *words]), cwd=app.folder, env=app.env, events={r"\[y/N\]": f"{answer}\n"})
    assert sum(line[0] in "3@*" for line in app.crontab.read_text().splitlines()) == running


def test_doctor_warns_of_a_file_that_cron_reads_by_itself(app, monkeypatch):
    monkeypatch.setattr("schedtui.cli.cron_line._READ_BY_CRON", [str(app.folder)])
    (app.folder / "jobs").write_text("@daily true\n")
    assert any("Cron reads" in each["text"] for each in findings(app, "--schedule", "jobs", code=1))


def test_nothing_is_written_after_a_failed_read(app):
    app.crontab.with_suffix(".txt.broken").touch()
    app.crontab.write_text("@daily true\n")
    assert "`crontab -l` failed" in app.call("init", "--install", code=1).err
    assert app.crontab.read_text() == "@daily true\n"


def test_secret_that_cron_would_lack_is_refused_and_not_shown(app):
    refusal = app.call("init", "--cron", "--state", "redis://:s3cret@cache/0", code=2)
    assert "schedtui.toml" in refusal.err
    assert "s3cret" not in refusal.out + refusal.err


def test_variable_that_cron_would_lack_is_pointed_out(app):
    app.configure(state="${WHERE}").env["WHERE"] = "state.db"
    assert "the variable WHERE is not set" in app.call("init", "--cron").err


def test_systemd_unit_lets_tasks_finish_and_quotes_its_paths(app, tmp_path):
    (folder := app.folder / AWKWARD).mkdir()
    words = ("init", "--systemd", "--install", "--unit-dir", tmp_path / "units", "--schedule", folder / "schedule.py")
    app.call(*words)
    app.call(*words)
    (unit,) = (tmp_path / "units").iterdir()
    fields = dict(line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line)
    assert fields["KillMode"] == "mixed"
    assert not {"%", "$"} & set(fields["ExecStart"].replace("%%", "").replace("$$", ""))
    started = shlex.split(fields["ExecStart"].replace("%%", "%").replace("$$", "$"))
    assert started[-3:] == ["--schedule", str(folder / "schedule.py"), "work"]

    unit.write_text("edited")
    assert "differs" in app.call(*words, code=1).err
    assert unit.read_text() == "edited"


def test_doctor_is_content_with_a_sound_set_up(shop):
    shop.call("init", "--install")
    shop.env["SCHEDTUI_ALERTS"] = "json://localhost/never-called"
    assert shop.call("doctor").out.endswith("The set-up has no problems.\n")


def test_doctor_notices_that_nothing_ticks(shop):
    found = findings(shop.advance(3600), code=1)
    assert [each["check"] for each in found] == ["ticks", "alerts"]
    assert "schedtui work" in found[0]["fix"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("* * * * * cd /srv/old && schedtui run", "ticks /srv/old/schedule.py, which does not exist"),
        ("* * * * * cd shop; /gone/bin/schedtui run", "cannot find /gone/bin/schedtui"),
        (f"0 * * * * {sys.executable} -m schedtui --schedule=$HOME/shop/schedule.py run", "not every minute"),
    ],
)
def test_doctor_reads_the_cron_line(shop, line, complaint):
    shop.crontab.write_text(line + "\n")
    (finding,) = [each for each in findings(shop, code=1) if each["check"] == "cron"]
    assert complaint in finding["text"]


def test_doctor_sees_loose_permissions_and_a_missing_extra(shop, monkeypatch):
    monkeypatch.setattr(diagnosis, "find_spec", lambda _: None)
    shop.configure(alerts=["json://localhost/s3cret"]).schedule.chmod(0o666)
    (shop.folder / "schedtui.toml").chmod(0o644)
    report = shop.call("doctor", code=1).out
    assert all(words in report for words in ("chmod o-w", "chmod o-r", "`alerts` extra"))
    assert "s3cret" not in report


def test_doctor_goes_on_past_a_broken_schedule_and_state(app):
    (app.folder / "state.db").write_text("damaged" * 99)
    found = findings(app.write("oops("), "--state", "state.db", code=1)
    assert [each["check"] for each in found if each["verdict"] == "problem"] == ["schedule", "state"]


def test_state_is_not_created_in_a_folder_that_a_deploy_drops(app, tmp_path):
    app.write('schedule.exec("true").daily()')
    (tmp_path / "current").symlink_to(app.folder)
    where = ("--schedule", tmp_path / "current/schedule.py")
    assert "Set `state`" in app.call("pause", *where, code=2).err
    assert "Set `state`" in app.call("doctor", *where, code=1).out
    assert not (app.folder / ".schedtui").exists()
