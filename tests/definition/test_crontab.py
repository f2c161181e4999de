import os
import pwd
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from schedtui_engine.definition.crontab import reading
from schedtui_engine.definition.crontab.converting import to_python
from schedtui_engine.definition.loading import load_with_advice
from schedtui_engine.model.retries import Replay
from tests.support.site import Site

USER = pwd.getpwuid(os.geteuid()).pw_name
RICH = r"""
# Nightly work
MAILTO=ops@example.com, root
GREETING = " it's $HOME "
# schedtui: name=backup replay max-attempts=2 within=2d timeout=10m no-overlap description="The shop's data"
30 2 * * * pg_dump shop > "shop-$(date +\%F).sql"
*/5 * * * 1-5 poll
*/5 * * * 1-5 poll
17 */2 * * * cat%one%two
SHELL=/bin/bash
CRON_TZ=Asia/Tokyo
HOME=/tmp
odd-name=1
MAILTO=""
@reboot warm
@weekly a
0 9 1,15 * * b
30 4 1,15 * 5 c
5 6 7 8 * d
0 8 * * Mon e \\ 'f'
MAILTO=ops
MAILFROM=cron@example.com
RANDOM_DELAY=5
~ 1~4 * * * -n g
# schedtui: name=h tag=a,b retry=4 retry-wait=1m needs=backup uses=db:2 done-by=2h alert-after=2 renamed-from=old
# schedtui: every=14d starting=2027-01-08 until=2028-01-01 roll-back within=1h30m
30 2 */14 * * h
# schedtui: also="0 18 * * *" also=@monthly until=2028-01-01 retry
0 6 * * 1-5 i
"""
SUPERCRONIC = """
*/30 * * * * * * date +%F >> log
0 12 */2 * mon 2030 ./b
COLOUR=blue
"""
CRONS_OWN = {"PATH": reading.cron_path(), "SHELL": "/bin/sh"}


@pytest.fixture(autouse=True)
def machine_in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    monkeypatch.setenv("LOGNAME", "ada")
    monkeypatch.setattr("tzlocal.unix._cache_tz_name", None)
    monkeypatch.setattr("schedtui_engine.definition.machine_zone._original_tz", "Europe/Berlin")


@pytest.fixture
def lines(project, run):
    """What each line of a crontab comes to: its task, its definition with the command spelled out, its outlets."""

    def load(text=None, name="crontab"):
        if text is not None:
            project.write(name, text)
        loaded = project.load_file(name)
        found = []
        for task in loaded.release.tasks:
            definition = loaded.definitions[task.id]
            work = definition.work.argv(run), definition.work.stdin
            found.append((replace(task, place=""), replace(definition, work=work), loaded.release.outlets.get(task.id)))
        return found

    return load


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfA=b\r\n5 4 * * 1 echo hi\r\n",
        b"\n  A = 'b'  \n\n\t05\t04  *\t* MON\techo hi  ",
        "# Привет \u2028 世界\nA=b\n5 4 * * Monday echo hi".encode(),
        b"# caf\xe9\rA=b\r5 4 * * mon echo hi\r",
    ],
)
def test_a_file_as_people_save_it_equals_a_clean_one(lines, saved):
    assert lines(saved) == lines(b"A=b\n5 4 * * 1 echo hi\n")


def test_settings_apply_to_the_lines_below(lines):
    before, after, last = lines("""
        @daily a
        NAME = " $HOME "
        SHELL=/bin/bash
        PATH=/opt/bin:$PATH
        HOME=/tmp
        LOGNAME=someone
        MAILTO=a@example.com,b
        CRON_TZ=Asia/Tokyo
        @daily b
        MAILTO=""
        @daily c
    """)
    task, definition, outlets = before
    assert (task.timing.zone, task.background, outlets) == ("Europe/Berlin", True, None)
    assert (definition.work[0], definition.cwd, definition.env) == (["/bin/sh", "-c", "a"], str(Path.home()), CRONS_OWN)
    task, definition, outlets = after
    assert (task.timing.zone, outlets.mail_always) == ("Asia/Tokyo", ("a@example.com", "b"))
    assert (definition.work[0], definition.cwd) == (["/bin/bash", "-c", "b"], "/tmp")
    assert definition.env == {"NAME": " $HOME ", "SHELL": "/bin/bash", "PATH": "/opt/bin:$PATH", "HOME": "/tmp"} | {
        "MAILTO": "a@example.com,b",
        "CRON_TZ": "Asia/Tokyo",
    }
    assert last[2] is None


@pytest.mark.parametrize(
    ("written", "command", "stdin"),
    [
        (r"date +\%F", "date +%F", None),
        ("cat%a%%b", "cat", b"a\n\nb\n"),
        (r"cat%100\% \n%", "cat", b"100% \\n\n"),
        (r"echo \n \\%in", "echo \\n \\", b"in\n"),
        ("A=b env # kept", "A=b env # kept", None),
    ],
)
def test_percent_signs(lines, written, command, stdin):
    ((_, definition, _),) = lines(f"* * * * * {written}")
    assert definition.work == (["/bin/sh", "-c", command], stdin)


def test_bytes_that_are_not_utf8_reach_the_shell(lines):
    first, second = lines(b"@daily printf caf\xe9\n" * 2)
    assert subprocess.check_output(second[1].work[0]) == b"caf\xe9"
    assert first[0].name == "printf caf?"


def test_identical_lines_are_numbered(lines):
    found = lines("@daily a\n@daily a\n@hourly a\n@hourly a\n")
    assert [task.name for task, _, _ in found] == ["a", "a #2", "a", "a #3"]


def test_a_reboot_line_belongs_to_each_host_and_has_no_slots(lines):
    ((task, _, _),) = lines("@reboot warm")
    assert (task.at_boot, task.own_host, task.timing.first(0)) == (True, "web1", None)


def test_a_system_crontab_names_its_users(project, lines):
    mine, homeless = lines(f"@daily {USER} a b\n0 1 * * * nobody c", "cron.d/app")
    assert (mine[1].user, mine[1].cwd, mine[0].name) == (USER, os.path.expanduser(f"~{USER}"), "a b")  # noqa: PTH111
    assert (homeless[1].user, Path(homeless[1].cwd).is_dir()) == ("nobody", True)
    project.write("cron.d/app", "# Backups\n@daily /bin/backup --all")
    assert project.refusal(name="cron.d/app").startswith("cron.d/app:2: there is no user '/bin/backup'")


def test_a_comment_applies_to_the_next_line_only(lines):
    (backup, _, _), (poll, _, _), *_ = lines(RICH)
    assert (backup.key, backup.timeout_seconds, backup.lock_minutes) == ("backup", 600, 1440)
    assert backup.replay == Replay(max_attempts=2, within_seconds=172800)
    assert (poll.name, poll.replay) == ("poll", None)


def test_a_disabled_line_does_not_pass_its_comment_on(lines):
    ((task, _, _),) = lines("# schedtui: name=backup replay\n#0 2 * * * backup\n0 3 * * * other")
    assert (task.name, task.replay) == ("other", None)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("hello world", "not a cron line"),
        ("* * * * *", "not a cron line"),
        ("* * * * backup --all", "not a valid day of the week"),
        ("@often x", "not a cron expression"),
        ("@daily %input", "the command is empty"),
        ("CRON_TZ=Mars/Base", "not a time zone"),
        ("# schedtui: replya", "'replya' is not a word"),
        ("# schedtui: timeout=soon", "not a length of time"),
        ("# schedtui: timeout=0", "not a length of time"),
        ("# schedtui: retry=2 retry=3", "twice"),
        ("# schedtui: done-by=7", "a time or a length"),
        ("# schedtui: name=“nightly”", "curly quote"),
        ("# schedtui: format=fcron", "one of cron, system, supercronic"),
        ("# schedtui: format=cron name=a", "name needs a comment of its own"),
        ("7 10 cron.weekly run-parts /etc/cron.weekly", "anacrontab"),
        ("@monthly 15 cron.monthly run-parts /etc/cron.monthly", "anacrontab"),
        ("0 */5 * * * * x", "six time fields"),
        ("0 0 12 * * ? x", "six time fields"),
        ("0 0 12 * * MON-FRI x", "six time fields"),
        ("9~3 * * * * x", "lower end first"),
        ("~61 * * * * x", "not a valid minute"),
        ("@daily -q x", "only option"),
        ("@daily -n -n x", "only option"),
        ("17 * * * * root cmd", "format=system"),
        ("@daily www-data php artisan schedule:run", "format=system"),
        ("@daily daemon /usr/local/bin/x", "format=system"),
        ("@daily someone-elsewhere cd /srv && ./x", "format=system"),
        ("# schedtui: name='a", "never closed"),
        ("# schedtui: name=a name=b", "twice"),
        ("# schedtui: replay", "no cron line follows"),
        ("@daily a\0", "NUL"),
    ],
)
def test_a_line_that_is_not_cron_is_refused(project, line, cause):
    project.write("crontab", f"@daily fine\n{line}\n")
    message = project.refusal(name="crontab")
    assert message.startswith("crontab:2: ")
    assert cause in message


def test_a_schedule_includes_crontabs(project):
    project.write("old", f"@daily {USER} a")
    loaded = project.load("with s.group().replay_on_catchup():\n    s.crontab('old', system=True)")
    (task,) = loaded.release.tasks
    assert (task.name, task.place, task.replay) == ("a", "old:1", Replay())
    assert loaded.release.watched_files == (str(project.folder / "schedule.py"), str(project.folder / "old"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crontab", RICH),
        ("crontab", SUPERCRONIC),
        ("crontab", "# schedtui: format=system done-by=1h\n@daily root a"),
        ("cron.d/app", "@daily root a\n@hourly nobody b"),
    ],
)
def test_the_python_form_loads_to_the_same_tasks(project, lines, name, text):
    expected = lines(text, name)
    assert lines(to_python(str(project.folder / name)).encode(), "schedule.py") == expected


def test_a_folder_is_read_as_cron_reads_cron_d(project):
    project.write("cron.d/backup.dpkg-old", "@daily root old")
    assert "this folder has no crontab" in project.refusal(name="cron.d")
    project.write("cron.d/backup", "@daily root backup")
    project.write("cron.d/web_1", "@hourly nobody rotate")
    release = project.load_file("cron.d").release
    assert [task.summary for task in release.tasks] == ["backup", "rotate"]
    assert str(project.folder / "cron.d") in release.watched_files


def test_the_python_form_uses_helpers_and_keeps_comments(project, monkeypatch):
    monkeypatch.delenv("LOGNAME")
    source = to_python(str(project.write("crontab", RICH)))
    for part in ("# Nightly work", '.daily_at("02:30")', ".weekdays().every_five_minutes()", '.cron("30 4 1,15 * 5")'):
        assert part in source
    assert "LOGNAME" not in source


def slots(task, start, count):
    found = task.timing.slots(int(datetime.fromisoformat(start).timestamp()), 2**32)
    return [f"{datetime.fromtimestamp(slot, UTC):%F %T}" for slot, _ in zip(found, range(count), strict=False)]


def test_the_words_make_the_calls_that_they_are_named_for(project):
    project.write("crontab", RICH)
    (written,) = (task for task in project.load_file("crontab").release.tasks if task.name == "h")
    _, called = project.load("""
        s.exec("a").name("backup").daily()
        task = s.exec("h").name("h").tag("a", "b").retry(attempts=4, wait=60).needs("backup").uses("db", limit=2)
        task.done_by(timedelta(hours=2)).alert(after=2).renamed_from("old").replay_on_catchup(within=timedelta(hours=1.5))
        task.every(weeks=2).at("02:30").starting("2027-01-08").until("2028-01-01").roll_back().timezone("Asia/Tokyo")
        task.run_in_background().jitter(300)
    """).release.tasks
    assert replace(written, place="", order=0) == replace(called, place="", order=0)


def test_a_format_comment_gives_a_user_column_anywhere_or_takes_it_away(lines):
    ((task, definition, _),) = lines("17 * * * * root cmd\n# schedtui: format=system", "jobs.cron")
    assert (task.name, definition.user) == ("cmd", "root")
    ((task, definition, _),) = lines("# schedtui: format=cron\n17 * * * * root cmd", "cron.d/app")
    assert (task.name, definition.user) == ("root cmd", "")


@pytest.mark.parametrize("command", ["sync /srv", "backup --all", "backup /tmp", "backup shop", "php /srv/artisan x"])
def test_a_program_that_shares_a_users_name_is_no_user_column(lines, command):
    assert lines(f"@daily {command}")[0][0].name == command


def test_a_file_with_a_seconds_field_is_read_as_supercronic_reads_it(lines):
    (first, definition, _), (second, *_) = lines(SUPERCRONIC + "CRON_TZ=UTC")
    assert slots(first, "2027-01-01T00:00:01Z", 2) == ["2027-01-01 00:00:30", "2027-01-01 00:01:00"]
    assert definition.work == (["/bin/sh", "-c", "date +%F >> log"], None)
    assert (definition.cwd, definition.env, first.lock_minutes) == ("", {"COLOUR": "blue", "CRON_TZ": "UTC"}, 1440)
    # The odd days and the Mondays. Cron would take only the odd Mondays.
    assert [slot[:10] for slot in slots(second, "2030-01-12T00:00Z", 3)] == ["2030-01-13", "2030-01-14", "2030-01-15"]
    assert slots(second, "2031-01-01T00:00Z", 1) == []


def test_the_words_beside_the_format_apply_to_every_line(lines):
    found = lines("# schedtui: format=supercronic cwd=/app overlapping timeout=1h\n0 1 * * * * a\n@daily b")
    assert [(task.name, task.lock_minutes, task.timeout_seconds, each.cwd) for task, each, _ in found] == [
        ("a", None, 3600, "/app"),
        ("b", None, 3600, "/app"),
    ]


def test_cronies_additions(lines):
    (always, _, to_all), (quiet, definition, on_failure), (unlogged, *_) = lines("""
        MAILTO=$USER@example.com
        MAILFROM=Cron <cron-${TEAM}@example.com>
        TEAM=ops
        RANDOM_DELAY=10
        0 1 ? * mon a
        0 2 * * * -n b
        RANDOM_DELAY=9999
        -0 3 * * * c
    """)
    owner = (f"{USER}@example.com",)
    assert (to_all.mail_always, to_all.mail_on_failure, to_all.mail_from) == (owner, (), "cron-ops@example.com")
    assert (on_failure.mail_always, on_failure.mail_on_failure, definition.work[0][2]) == ((), owner, "b")
    assert [task.jitter_seconds for task in (always, quiet, unlogged)] == [600, 600, 0]
    assert [task.timing.expression for task in (always, unlogged)] == ["0 1 * * 1", "0 3 * * *"]


def test_a_tilde_picks_within_its_range_and_the_same_on_every_server(project):
    project.write("crontab", "".join(f"6~15 ~ * * mon~wed job-{number}\n" for number in range(200)))
    tasks = project.load_file("crontab").release.tasks
    minutes, hours, _, _, days = zip(*(task.timing.expression.split() for task in tasks), strict=True)
    assert [set(map(int, each)) for each in (minutes, hours, days)] == [set(range(6, 16)), set(range(24)), {1, 2, 3}]
    site = Site(project.folder, TZ="Europe/Berlin")
    assert {each["key"] for each in site.json("--schedule", "crontab", "--host", "web2", "list")} == {
        task.key for task in tasks
    }


@pytest.mark.parametrize("home", ["/nonexistent", None])
def test_a_line_runs_with_what_cron_would_give_it(tmp_path, home):
    (tmp_path / "crontab").write_text("# schedtui: name=a\n* * * * * echo $PWD $PATH $SHELL $HOME $LOGNAME")
    with Site(tmp_path, SHELL="/usr/sbin/nologin", HOME=home, LOGNAME=None) as site:
        site.env = {name: value for name, value in site.env.items() if value is not None}
        site.run("--schedule", "crontab", "run")
        account = pwd.getpwuid(os.geteuid())
        cwd = "/" if home else account.pw_dir
        assert site.output("a") == f"{cwd} {reading.cron_path()} /bin/sh {home or account.pw_dir} {account.pw_name}\n"


@pytest.mark.parametrize(
    ("system", "start"),
    [
        ({"ID": "debian"}, "/usr/bin:/bin:"),
        ({"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, "/usr/local/sbin:/usr/local/bin:/usr/sbin:"),
        ({"ID": "rocky", "ID_LIKE": "rhel fedora"}, "/usr/bin:/bin:/usr/sbin:/sbin:"),
    ],
)
def test_the_path_is_that_of_this_systems_cron(monkeypatch, system, start):
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: system)
    path = reading.cron_path.__wrapped__()
    assert f"{path}:".startswith(start) and ("sbin" in path) == (system["ID"] != "debian")


def test_a_supercronic_line_runs_beside_the_crontab_with_the_schedulers_path(tmp_path):
    (tmp_path / "crontab").write_text("# schedtui: format=supercronic\n# schedtui: name=a\n* * * * * echo $PWD $PATH")
    with Site(tmp_path, PATH="/opt/app/bin:/bin") as site:
        site.run("--schedule", tmp_path / "crontab", "run", cwd="/")
        assert site.output("a") == f"{tmp_path} /opt/app/bin:/bin\n"


def test_a_crontab_with_no_lines_idles_until_it_has_one(tmp_path):
    (tmp_path / "crontab").write_text("# m h dom mon dow command\nMAILTO=root\n")
    with Site(tmp_path, SCHEDTUI_SCHEDULE="crontab") as site:
        site.run("run")
        assert site.ask("status")["healthy"]
        (tmp_path / "crontab").write_text("* * * * * true\n")
        site.advance(60).run("run")
        assert site.latest() == {"true": "succeeded"}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("@daily ./job.sh", "./job.sh is beside the crontab, but this line runs in"),
        ("@daily sh job.sh --all", "job.sh is beside the crontab"),
        ("@daily cd bin && ./tool", "bin is beside the crontab"),
        ("@daily tar cf x-$(date +%F).tar /etc", "at its first %"),
        ("@daily date +%F >> /var/log/days", "at its first %"),
        ("@daily cd /srv && A=1 tool", "Write FOLDER/bin/tool, or set PATH="),
        ("PATH=/opt/bin:$PATH\n@daily cat /etc/hosts", "fills in no variable"),
        ("@daily munin /usr/bin/munin-cron", "If that word is a user"),
        ("*/5 * * * * * * true", "read by its rules"),
        ("# schedtui: format=supercronic\n*/5 * * * * * * ./job.sh $(date +%F) && tool", None),
        ("# schedtui: pipefail\n@daily cd /srv && sh job.sh | cat > job.sh 2>&1", None),
        ("@daily test -x /usr/sbin/absent && absent", None),
        ("@daily . /srv/venv/bin/activate; tool", None),
        ("@daily cat%it's 100% input", None),
    ],
)
def test_check_says_why_a_line_will_not_run_as_meant(project, monkeypatch, text, advice):
    project.write("job.sh", "")
    project.write("bin/tool", "").chmod(0o755)
    (project.folder / "home").mkdir()
    monkeypatch.setenv("HOME", str(project.folder / "home"))
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.defpath}")
    _, found = load_with_advice(str(project.write("crontab", text)), environment="production", host="h", now=0)
    assert len(found) == bool(advice), found
    for sentence in found:
        assert sentence.startswith(f"crontab:{len(text.splitlines())}: ")
        assert advice in sentence.replace(str(project.folder), "FOLDER")
