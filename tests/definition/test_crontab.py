import getpass
import os
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from schedtui_engine.definition.crontab.converting import to_python
from schedtui_engine.model.task import Replay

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
"""


@pytest.fixture(autouse=True)
def machine_in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    monkeypatch.setattr("tzlocal.unix._cache_tz_name", None)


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
    assert (definition.work[0], definition.cwd, definition.env) == (["/bin/sh", "-c", "a"], str(Path.home()), {})
    task, definition, outlets = after
    assert (task.timing.zone, outlets.mail_always) == ("Asia/Tokyo", ("a@example.com", "b"))
    assert (definition.work[0], definition.cwd) == (["/bin/bash", "-c", "b"], "/tmp")
    assert definition.env == {"NAME": " $HOME ", "SHELL": "/bin/bash", "PATH": "/opt/bin:$PATH", "HOME": "/tmp"}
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
    user = getpass.getuser()
    mine, homeless = lines(f"@daily {user} a b\n0 1 * * * nobody c", "cron.d/app")
    assert (mine[1].user, mine[1].cwd, mine[0].name) == (user, os.path.expanduser(f"~{user}"), "a b")  # noqa: PTH111
    assert (homeless[1].user, Path(homeless[1].cwd).is_dir()) == ("nobody", True)
    project.write("cron.d/app", "# Backups\n@daily /bin/backup --all")
    assert project.refusal(name="cron.d/app").startswith("cron.d/app:2: there is no user '/bin/backup'")


def test_a_comment_names_and_tags_the_next_line_only(lines):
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
        ("# schedtui: timeout=0", "above 0"),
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
    project.write("old", f"@daily {getpass.getuser()} a")
    loaded = project.load("with s.group().replay_on_catchup():\n    s.crontab('old', system=True)")
    (task,) = loaded.release.tasks
    assert (task.name, task.place, task.replay) == ("a", "old:1", Replay())
    assert loaded.release.sources == (str(project.folder / "schedule.py"), str(project.folder / "old"))


@pytest.mark.parametrize(("name", "text"), [("crontab", RICH), ("cron.d/app", "@daily root a\n@hourly nobody b")])
def test_the_python_form_loads_to_the_same_tasks(project, lines, name, text):
    expected = lines(text, name)
    assert lines(to_python(str(project.folder / name)).encode(), "schedule.py") == expected


def test_the_python_form_uses_helpers_and_keeps_comments(project):
    source = to_python(str(project.write("crontab", RICH)))
    for part in ("# Nightly work", '.daily_at("02:30")', ".weekdays().every_five_minutes()", '.cron("30 4 1,15 * 5")'):
        assert part in source
