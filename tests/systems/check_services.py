"""The real cron and systemd. scripts/test-systems runs this in namespaces of its own."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from email import message_from_bytes, policy
from pathlib import Path

import pytest

from tests.support.cli import App, until

assert Path("/run/private-to-this-check").exists(), "This would replace the machine's crontab. Use the script."

AWKWARD = 'it\'s 100% "my" $HOME\\% app'
OUT = Path("/run/out")
COMMANDS = r"""
* * * * * echo "$PWD|$PATH|$SHELL|$HOME|$LOGNAME|$MAILTO|$(umask)" > /run/out/defaults
* * * * * command -v ldconfig > /run/out/sbin || echo absent > /run/out/sbin
* * * * * cat > /run/out/input%one%%two \% \n%
* * * * * cat > /run/out/no-input
* * * * * printf '\%s\n' 100\% 'a\b' 'c\\d' > /run/out/escapes # a comment for the shell
* * * * * echo again >> /run/out/twice
* * * * * echo again >> /run/out/twice
  *	*  * * *	echo café > /run/out/spaces
SPACED = " padded "
UNEXPANDED=$HOME/~ # kept
'QUOTED'=a=b
EMPTY=""
LOGNAME=another
HOME=/var/spool
SHELL=/bin/bash
PATH=/bin
CRON_TZ=UTC
MAILTO=ops,dev@example.com
* * * * * echo "$SPACED|$UNEXPANDED|$QUOTED|${EMPTY-unset}|$LOGNAME|$PWD|$0|$PATH|$CRON_TZ|$MAILTO" > /run/out/set
* * * * * echo out; echo . >&2
MAILTO=""
* * * * * echo mailed to nobody
"""
SYSTEM = '* * * * * nobody echo "$(id)|$PWD|$HOME|$LOGNAME|$PATH" > /run/out/system\n'


def timings(due):
    """Fields that match that minute, and that nearly do."""
    day, other_day, weekday = due.day, due.day % 28 + 1, due.isoweekday() % 7
    other_weekday, clock = (weekday + 1) % 7, f"{due.minute} {due.hour}"
    yield from (f"{clock} * * *", f"{(due.minute + 1) % 60} * * * *", f"* * * {due:%b} {due:%a}", "@hourly")
    yield from (f"{step} * * * *" for step in ("*/2", "1-59/2", "*/7", "0-29,45", "30-59"))
    for dates in (day, other_day, "*/2", "2-31/2", "1-31"):
        yield from (f"{clock} {dates} * {days}" for days in (weekday or 7, other_weekday, "*", "*/2", "0-7"))


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def results():
    """Takes away what the jobs have written and mailed."""
    found = {file.name: file.read_bytes() for file in OUT.iterdir()}
    mails = [message_from_bytes(found.pop(name), policy=policy.default) for name in list(found) if "mail." in name]
    shutil.rmtree(OUT)
    OUT.mkdir()
    OUT.chmod(0o777)
    return found, [([to.addr_spec for to in mail["To"].addresses], mail.get_content()) for mail in mails]


@pytest.mark.timeout(240)
def test_a_crontab_does_the_same_under_cron_and_under_schedtui(tmp_path):
    OUT.mkdir()
    OUT.chmod(0o777)
    (sendmail := Path("/usr/sbin/sendmail")).write_text("#!/bin/sh\ncat > /run/out/mail.$$\n")
    sendmail.chmod(0o755)
    due = (datetime.now() + timedelta(seconds=70)).replace(second=0, microsecond=0)
    lines = [f"{fields} touch /run/out/timing-{number}\n" for number, fields in enumerate(timings(due))]
    (tmp_path / "jobs.cron").write_text("".join(lines) + COMMANDS)
    Path("/etc/cron.d/jobs").write_text(SYSTEM)
    ticked = App(tmp_path / AWKWARD, clock=False)
    ticked.run("init", "--install")
    own_line = subprocess.check_output(["crontab", "-l"])
    subprocess.run(["crontab", "-"], input=own_line + (tmp_path / "jobs.cron").read_bytes(), check=True)

    time.sleep(max(due.timestamp() - 55 - time.time(), 0))  # So that cron's first minute is that one.
    with running("/usr/sbin/cron", "-f"):
        time.sleep(due.timestamp() + 15 - time.time())
    files, mails = results()
    assert [row["status"] for row in ticked.json("ledger", "--task", "clock")] == ["succeeded"]
    assert len(mails) == 1 and 10 < sum(name.startswith("timing") for name in files) < len(lines)

    app = App(tmp_path, clock=False).write("schedule.crontab('jobs.cron')\nschedule.crontab('/etc/cron.d/jobs')")
    app.env = {"PATH": os.defpath, "LANG": "C.UTF-8"}
    app.run("run")
    ours, our_mails = results()
    # The manual names these two differences. In the first, cron's own manual and cronie agree with us.
    files["set"] = files["set"].replace(b" padded|", b" padded |")
    files["system"] = files["system"].replace(b"|/var/spool/cron|", b"|/|")
    assert ours == files
    assert [(sorted(to), text) for to, text in our_mails] == [(sorted(to), text) for to, text in mails]

    assert "Cron reads /etc/cron.d/jobs too" in " ".join(app.run("doctor", code=None).out.split())
    app.run("--schedule", "jobs.cron", "init", "--install", "--comment-out", env=app.env | {"HOME": str(tmp_path)})
    left = subprocess.check_output(["crontab", "-l"], text=True).splitlines()
    assert [line.endswith(" run") for line in left if line.lstrip()[:1] in tuple("*@0123456789")] == [True, True]


def test_the_unit_runs_reloads_restarts_and_lets_a_task_finish(tmp_path):
    """A user namespace makes us an ordinary user who can still read this Python."""
    as_user = ["unshare", "--map-user=65534", "--map-group=65534"]
    (runtime := Path("/run/user-manager")).mkdir(0o700)
    app = App(tmp_path / AWKWARD, clock=False)
    app.env = {"PATH": os.defpath, "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(runtime)}
    task = "schedule.exec('touch began; sleep 2; echo {} >> ran').name('a').every_five_seconds()"
    ran = app.write(task.format("first")).folder / "ran"

    def run(*command):
        return subprocess.check_output([*as_user, *command], cwd=app.folder, env=app.env, text=True).strip()

    def state(name):
        return run("systemctl", "--user", "show", "--value", "--property", name, unit.name)

    with running(*as_user, "/lib/systemd/systemd", "--user", env=app.env):
        until((runtime / "systemd/private").exists)
        steps = run(sys.executable, "-m", "schedtui", "init", "--systemd", "--install").splitlines()[1:]
        (unit,) = (tmp_path / ".config/systemd/user").glob("*.service")
        for step in (step.split() for step in steps if "systemctl" in step):
            run(*step)
        until(ran.exists)
        assert (state("ActiveState"), state("UnitFileState")) == ("active", "enabled")

        first = state("MainPID")
        app.write(task.format("second"))
        run("systemctl", "--user", "reload", unit.name)
        until(lambda: "second" in ran.read_text())
        assert state("MainPID") == first

        os.kill(int(first), 9)
        until(lambda: state("NRestarts") == "1" and state("MainPID") not in ("0", first))
        (app.folder / "began").unlink()
        until((app.folder / "began").exists)
        run("systemctl", "--user", "stop", unit.name)
        assert (state("Result"), state("ExecMainStatus")) == ("success", "0")
    assert next(row for row in app.json("ledger") if row["attempts"])["status"] == "succeeded"
