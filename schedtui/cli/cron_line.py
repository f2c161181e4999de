"""Our line in the user's crontab: writing it, installing it, and recognising it. Also the lines that it replaces."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from schedtui.cli.launcher import Launcher
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.config.loading import schedule_in
from schedtui_engine.definition.builder import TaskBody
from schedtui_engine.definition.crontab.reading import cron_path
from schedtui_engine.definition.crontab.syntax import split_input
from schedtui_engine.definition.naming import Namer
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Kind
from schedtui_engine.operations.queries.diagnosis import Finding, Severity
from schedtui_engine.text.masking import masked

_EVERY_MINUTE = "* * * * *"
_JOB = re.compile(r"\s*-?(@\w+|[\d*~]\S*(?:\s+\S+){4})\s+(?:-n\s+)?(.*)")
_READ_BY_CRON = ("/etc/crontab", "/etc/cron.d", "/var/spool/cron")
_HOME = re.compile(r"^([\w-]+=|)(?:~|\$HOME|\$\{HOME\})(?=/)")
_TIMEOUT_SECONDS = 30
_REINSTALL = "`schedtui init --cron --install` replaces it."


class _Tick(Struct, frozen=True):
    """A crontab line that starts `schedtui run`."""

    timing: str
    program: str
    schedule: str


def line_for(launcher: Launcher) -> str:
    variables = [f"{name}={_quoted(value)}" for name, value in launcher.variables.items()]
    words = (*launcher.program, "--headless", "--schedule", launcher.schedule, "run")
    return " ".join((_EVERY_MINUTE, *variables, *map(_quoted, words)))


def install(launcher: Launcher) -> bool:
    """Leaves exactly one line for this schedule, and every other line as it is. Returns whether it changed any."""
    before, ours = _read_crontab(), line_for(launcher)
    places = [n for n, line in enumerate(before) if (t := _tick_in(line)) and _same(t.schedule, launcher.schedule)]
    after = [ours if places[:1] == [n] else line for n, line in enumerate(before) if n not in places[1:]]
    after += [] if places else [ours]
    if after == before:
        return False
    _write_crontab(after)
    return True


def doubled_lines(release: Release, schedule: str) -> list[str]:
    """The lines of the user's crontab whose command is also that of a task which runs here."""
    if not shutil.which("crontab") or _read_by_cron(release):  # Commenting those out could take the tasks away too.
        return []
    commands = {masked(task.summary) for task in release.tasks if task.kind is Kind.EXEC and not task.dormant}
    namer = Namer(Path(schedule).parent.resolve(), "")

    def is_a_task(command: str) -> bool:
        bodies = (TaskBody(Kind.EXEC, command, verbatim=in_a_crontab) for in_a_crontab in (True, False))
        return any(masked(namer.summary(body)) in commands for body in bodies)

    return [
        line for line in _read_crontab() if (job := _JOB.match(line.rstrip())) and is_a_task(split_input(job[2])[0])
    ]


def doubled_in_words(lines: list[str]) -> str:
    listed = "; ".join(f"`{masked(line.strip())}`" for line in lines)
    return f"Your crontab still has jobs that are in this schedule too, so each would run twice: {listed}."


def comment_out(lines: list[str]) -> str:
    """Returns the path of a copy of the crontab as it was. It may hold secrets, so only its owner can read it."""
    before = _read_crontab()
    with tempfile.NamedTemporaryFile(dir=Path.home(), prefix="crontab-before-schedtui-", delete=False) as copy:
        copy.write(os.fsencode(_text_of(before)))
    _write_crontab([f"# (now run by schedtui) {line}" if line in lines else line for line in before])
    return copy.name


def diagnose(schedule: str, release: Release | None) -> Iterator[Finding]:
    if not shutil.which("crontab"):
        return
    try:
        lines = _read_crontab()
    except Refused as error:
        yield Finding(Severity.WARNING, "cron", str(error), "Run `crontab -l` to see why.")
        return
    if release and (file := _read_by_cron(release)):
        text = f"Cron reads {file} too, so while cron is running each of its jobs runs twice."
        yield Finding(Severity.WARNING, "cron", text, "Move the file to a folder that cron does not read.")
    if release and (doubled := doubled_lines(release, schedule)):
        fix = "Remove them with `crontab -e`, or let `schedtui init --install` comment them out."
        yield Finding(Severity.PROBLEM, "cron", doubled_in_words(doubled), fix)
    path = next((m[1] for line in reversed(lines) if (m := re.match(r"\s*PATH\s*=\s*[\"']?([^\"']*)", line))), None)
    # Where a path has a variable in it, there is no telling from here what it names.
    ticks = [t for t in map(_tick_in, lines) if t and ("$" not in t.schedule or os.path.lexists(t.schedule))]
    ours = [tick for tick in ticks if _same(tick.schedule, schedule)]
    for tick in ours:
        if "$" not in tick.program and not shutil.which(tick.program, path=path or cron_path()):
            yield Finding(
                Severity.PROBLEM, "cron", f"Cron cannot find {tick.program}, which your line starts.", _REINSTALL
            )
        elif tick.timing not in (_EVERY_MINUTE, "*/1 * * * *"):
            yield Finding(
                Severity.PROBLEM, "cron", f"Your line ticks at `{tick.timing}`, not every minute.", _REINSTALL
            )
        else:
            yield Finding(Severity.OK, "cron", "Your crontab ticks this schedule every minute.")
    for tick in ticks:
        if tick not in ours and not (ours and os.path.lexists(tick.schedule)):
            missing = "" if os.path.lexists(tick.schedule) else ", which does not exist"
            text = f"A line in your crontab points elsewhere: it ticks {tick.schedule}{missing}."
            fix = "If it is meant for this schedule, remove it with `crontab -e`. `schedtui init --install` adds one."
            yield Finding(Severity.PROBLEM if missing else Severity.WARNING, "cron", text, fix)


def _read_by_cron(release: Release) -> str | None:
    return next((file for file in release.watched_files if any(map(Path(file).is_relative_to, _READ_BY_CRON))), None)


def _quoted(word: str) -> str:
    """Cron reads % as a line break. Crons differ on a backslash before % or a backslash, so '' follows each."""
    return shlex.quote(word).replace("\\", "\\''").replace("%", "\\%")


def _tick_in(line: str) -> _Tick | None:
    found = _JOB.match(line)
    if not found or "schedtui" not in line:
        return None
    home = Path.home()
    lexer = shlex.shlex(re.split(r"(?<!\\)%", found[2])[0].replace("\\%", "%"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = [_HOME.sub(lambda found: f"{found[1]}{home}", word) for word in lexer]
    except ValueError:
        return None
    starts = [n for n, (last, word) in enumerate(pairwise(["", *words])) if _is_our_program(word) and last != "cd"]
    if not starts or "run" not in words[starts[0] :]:
        return None
    following, start = dict(pairwise(words)), starts[0]
    assigned = {name: value for name, _, value in (word.partition("=") for word in words)}
    folder = home / following.get("cd", "")
    named = following.get("--schedule") or assigned.get("--schedule") or assigned.get("SCHEDTUI_SCHEDULE")
    before = [word for word in words[:start] if word not in ("-m", "-P")]
    program = before[-1] if before and words[start - 1] in ("-m", "run") else words[start]
    program = str(folder / program) if "/" in program else program
    return _Tick(" ".join(found[1].split()), program, str(folder / named) if named else _schedule_of(folder))


def _is_our_program(word: str) -> bool:
    return Path(word).name == "schedtui" and not word.startswith("SCHEDTUI_")


def _schedule_of(folder: Path) -> str:
    try:
        return schedule_in(folder)
    except BadInput:
        return str(folder / "schedule.py")


def _same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _read_crontab() -> list[str]:
    """A failed read must not count as an empty crontab, because writing that back would erase the real one."""
    listed = _crontab("-l")
    complaint = os.fsdecode(listed.stderr).strip()
    if not listed.returncode:
        return os.fsdecode(listed.stdout).removesuffix("\n").split("\n") if listed.stdout else []
    if re.search("no crontab for|can't open '[^/]*': No such file", complaint):  # The second is BusyBox's.
        return []
    raise Refused(f"`crontab -l` failed, so the crontab was left alone: {complaint or f'exit {listed.returncode}'}")


def _write_crontab(lines: list[str]) -> None:
    written = _crontab("-", _text_of(lines))
    if written.returncode:
        raise Refused(f"crontab did not take the change: {os.fsdecode(written.stderr).strip()}")


def _text_of(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _crontab(argument: str, text: str = "") -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            ["crontab", argument],
            input=os.fsencode(text),
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except FileNotFoundError:
        raise Refused("there is no `crontab` program here. Install cron, or use --systemd.") from None
    except subprocess.TimeoutExpired:
        raise Refused(f"`crontab {argument}` did not end within {_TIMEOUT_SECONDS} seconds") from None
