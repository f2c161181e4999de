"""Input past a stated limit is refused clearly, and input built to be slow is not, within a cap on memory and CPU."""

import os
import subprocess
import sys

import pytest

from schedtui_engine.definition import limits

CAPS = """
import resource
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
if __import__("sys").platform == "linux":  # macOS refuses this cap.
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
"""
HEADER = "from datetime import *; from schedtui import Schedule; schedule = s = Schedule()\n"
TASK = HEADER + "s.exec('true').name('a')"


def capped(folder, code, *arguments):
    environ = {name: value for name, value in os.environ.items() if not name.startswith("SCHEDTUI_")}
    command = [sys.executable, "-c", CAPS + code, *arguments]
    return subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True, check=False)


def cli(folder, *arguments):
    return capped(folder, "from schedtui.cli import main; raise SystemExit(main())", *arguments)


def assert_refused(result, words):
    assert (result.returncode, "Traceback" in result.stderr) == (2, False), result.stderr[-2000:]
    assert words in " ".join(result.stderr.split())
    assert len(result.stderr) < 2000


SCHEDULES = {
    "tasks": (HEADER + "while True: s.exec('true').daily()", f"at most {limits.TASKS:,} tasks"),
    "name": (HEADER + "s.exec('true').daily().name('n' * 10**8)", f"limit of {limits.NAME_LENGTH:,} characters"),
    "command": (HEADER + "s.exec('x' * 10**8).daily()", f"limit of {limits.TEXT_LENGTH:,} characters"),
    "expression": (TASK + ".cron('1,' * 10**7 + '1 * * * *')", "characters"),
    "field": (TASK + ".hourly_at(range(10**12))", f"at most {limits.VALUES:,} values"),
    "context": (TASK + ".daily().with_context(x='x' * 10**8)", "context is larger than the limit"),
    "days": (TASK + ".daily().except_on([date.today()] * 10**7)", f"at most {limits.EXCEPTED_DAYS:,} dates"),
    "time-out": (TASK + ".daily().timeout(10**400)", f"at most {limits.YEAR_SECONDS:,}"),
    "jitter": (TASK + ".daily().jitter(10**12)", "from 0 to 86,400"),
}
CRONTABS = {
    "variables": ("".join(f"V{number}=1\n" for number in range(200_000)), f"at most {limits.VARIABLES} variables"),
    "line": ("* * * * * " + "\\" * 9_000_000, f"limit of {limits.TEXT_LENGTH:,} characters"),
    "comment": ("# schedtui: " + "' " * 4_000_000, "limit of 10,000 characters"),
    "lines": ("CRON_TZ=UTC\n" + "@daily x\n" * 1_000_000, f"at most {limits.TASKS:,} tasks"),
}


@pytest.mark.parametrize("limit", SCHEDULES)
def test_schedule_past_a_limit(tmp_path, limit):
    source, words = SCHEDULES[limit]
    (tmp_path / "schedule.py").write_text(source)
    assert_refused(cli(tmp_path, "list"), words)


@pytest.mark.parametrize("limit", CRONTABS)
def test_crontab_past_a_limit(tmp_path, limit):
    source, words = CRONTABS[limit]
    (tmp_path / "crontab").write_text(source)
    assert_refused(cli(tmp_path, "--schedule", "crontab", "list"), words)


@pytest.mark.parametrize(("name", "size"), [("schedule.py", "10 MB"), ("crontab", "10 MB"), ("schedtui.toml", "1 MB")])
def test_file_past_its_limit(tmp_path, name, size):
    with (tmp_path / name).open("wb") as file:
        file.truncate(2**32)
    schedule = name if name == "crontab" else "schedule.py"
    assert_refused(cli(tmp_path, "--schedule", schedule, "list"), f"larger than the limit of {size}")


def test_backfill_and_reason_past_their_limits(tmp_path):
    (tmp_path / "schedule.py").write_text(TASK + ".every_second()")
    assert cli(tmp_path, "heartbeat").returncode == 0
    assert_refused(cli(tmp_path, "backfill", "a", "--from", "1970-01-02", "--to", "now"), "at most 20,000")
    assert_refused(cli(tmp_path, "pause", "--reason", "r" * 100_000), "at most 1000 characters")


def test_text_that_makes_patterns_backtrack_is_read_within_the_caps(tmp_path):
    code = r"""
from contextlib import suppress
from pathlib import Path
from schedtui.console.filters import parse_filter
from schedtui_engine.config.loading import load_settings
from schedtui_engine.definition.loading import load
from schedtui_engine.base.errors import BadInput
from schedtui_engine.text.sanitising import one_line, output_text
from schedtui_engine.timing.moments import parse_time

def filled(piece):
    return piece * (500_000 // len(piece))

for piece in ("\x1b]", "\x9d", "\x1b[0;", "\x1b ", "\r\x1b[m"):
    output_text(filled(piece)), one_line(filled(piece))
for piece in ("1", "1h ", " ", "since:1h "):
    for parse in (parse_time, parse_filter):
        with suppress(BadInput):
            parse(filled(piece) + "!", 1e9, "UTC")
for start, piece in (("", "#"), ("# schedtui: replay\n#", "1 "), ("# schedtui: replay\n#", " "), ("a", " "), ("", "'")):
    Path("crontab").write_text(f"CRON_TZ=UTC\n{start}{filled(piece)}x\n@daily true")
    with suppress(BadInput):
        load("crontab", environment="production", host="web-1", now=1e9)
for form, piece in (("a = %s", "["), ("state = '%s'", "${"), ("alerts = 'a%sb'", " "), ("alerts = 'a%s'", ",")):
    Path("schedtui.toml").write_text(form % filled(piece))
    with suppress(BadInput):
        load_settings(environ={})
print("read")
"""
    result = capped(tmp_path, code)
    assert (result.returncode, result.stdout) == (0, "read\n"), result.stderr[-2000:]
