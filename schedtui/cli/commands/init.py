"""Setting up: `init` writes a first schedule and what runs it, and `completion` prints a shell's script."""

import sys
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from schedtui.cli import cron_line, systemd_unit
from schedtui.cli.declaring import command
from schedtui.cli.documents import Document, print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.launcher import Launcher, launcher_for
from schedtui.cli.terminal import hint, say
from schedtui.cli.wording import marked
from schedtui.presentation.marks import OK
from schedtui_engine.base.errors import BadInput, LoadError, Refused
from schedtui_engine.runner.launch import load_release
from schedtui_engine.text.counting import counted

_STARTER = '''"""What runs when. `schedtui list` shows the next runs, and `schedtui` opens the console."""

from schedtui import Run, Schedule

schedule = Schedule(timezone="UTC")

schedule.exec("date").name("clock").every_minute()


def report(run: Run) -> None:
    # Go by the slot, not by the present time: after downtime this runs late, once for each missed day.
    print(f"The report for {run.scheduled_for.date()}")


schedule.call(report).name("report").daily_at("06:00").replay_on_catchup()
'''


@command(
    "init",
    ("init", "Write schedule.py, and show the ways to run it"),
    ("init --cron --install", "Have cron run the scheduler every minute"),
    ("init --systemd --install", "Or have systemd keep it running"),
)
@click.option("--cron", is_flag=True, help="Print the cron line.")
@click.option("--systemd", is_flag=True, help="Print the systemd unit.")
@click.option("--install", is_flag=True, help="Install the cron line, or with --systemd the unit.")
@click.option(
    "--unit-dir", type=click.Path(file_okay=False), metavar="FOLDER", help="The folder to install the unit in."
)
@click.option("--comment-out", is_flag=True, help="Comment out your crontab's lines that the schedule runs too.")
def init(
    invocation: Invocation, cron: bool, systemd: bool, install: bool, unit_dir: str | None, comment_out: bool
) -> None:
    """Write a starter schedule, and a cron line or systemd unit.

    An existing schedule is never overwritten.
    """
    if cron and systemd:
        raise click.UsageError("give --cron or --systemd, not both.")
    if unit_dir and not (systemd and install):
        raise click.UsageError("--unit-dir goes with --systemd --install.")
    if comment_out and not install:
        raise click.UsageError("--comment-out goes with --install.")
    launcher = launcher_for(invocation.settings)
    created = not invocation.has_schedule
    if created:
        _write_starter(Path(launcher.schedule))
    line, unit = cron_line.line_for(launcher), systemd_unit.text_for(launcher, invocation.settings)
    document: Document = {"schedule": launcher.schedule, "created": created, "cron_line": line, "systemd_unit": unit}
    if install:
        doubled = [] if created else _lines_to_comment_out(invocation, comment_out)
        _install(invocation, launcher, document, systemd, unit_dir)
        if doubled:  # Only now, so that a refusal above leaves cron running them.
            copy = cron_line.comment_out(doubled)
            hint(f"Commented out {counted(len(doubled), 'line')} of your crontab. A copy from before is in {copy}.")
    elif invocation.json:
        print_json(document)
    elif cron or systemd:
        sys.stdout.write(unit if systemd else line + "\n")
    else:
        _guide(launcher, created, line)
    if created and (install or cron or systemd):
        hint(f"Wrote a starter schedule to {launcher.schedule}.")
    if launcher.needs:
        hint(f"Cron and systemd do not have this shell's variables. Unless you set them there too: {launcher.needs}")


def _write_starter(path: Path) -> None:
    if path.suffix.lower() != ".py":
        raise BadInput(f"there is no crontab at {path}. A new schedule's name ends in .py.")
    with path.open("x") as file:
        file.write(_STARTER)


def _lines_to_comment_out(invocation: Invocation, agreed: bool) -> list[str]:
    try:
        release = load_release(invocation.settings, invocation.clock)
    except LoadError:
        hint("The schedule does not load yet. Once it does, run `schedtui doctor` to see that no job runs twice.")
        return []
    lines = cron_line.doubled_lines(release, invocation.settings.schedule)
    if lines and not agreed:
        problem = cron_line.doubled_in_words(lines)
        if not invocation.is_interactive:
            raise Refused(f"{problem} Nothing was installed. Add --comment-out, which also keeps a copy.")
        hint(problem)
        click.confirm("Comment them out, keep a copy, and install?", abort=True)
    return lines


def _install(invocation: Invocation, launcher: Launcher, document: Document, systemd: bool, folder: str | None) -> None:
    if not systemd:
        changed = cron_line.install(launcher)
        words = "Your crontab now ticks" if changed else "Your crontab already ticks"
        report_done(invocation, document | {"installed": "crontab"}, f"{words} {launcher.schedule} every minute.")
        return
    path = systemd_unit.install(launcher, invocation.settings, Path(folder) if folder else None)
    steps = systemd_unit.steps_to_start(path)
    report_done(invocation, document | {"installed": str(path), "next": steps}, f"Wrote {path}. To start it:")
    for step in () if invocation.json else steps:
        say((f"  {step}", "code"))


def _guide(launcher: Launcher, created: bool, line: str) -> None:
    say(marked(OK, "Wrote" if created else "Kept"), f" {launcher.schedule}")
    sections = {
        "Try it": [
            ("list", "show the next runs"),
            ("work", "run the scheduler until Ctrl-C"),
            ("", "open the console"),
        ],
        "To keep it running, choose one": [
            ("init --systemd --install", "install a systemd unit"),
            ("init --cron --install", "add this line to your crontab:"),
        ],
    }
    for heading, steps in sections.items():
        say()
        say((heading, "bold"))
        for words, meaning in steps:
            say((f"  schedtui {words:26}", "code"), meaning)
    say()
    say(line)


@command(
    "completion",
    ("completion bash >> ~/.bashrc", "Bash; for Zsh, the same with zsh and ~/.zshrc"),
    ("completion fish > ~/.config/fish/completions/schedtui.fish", "Fish"),
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(invocation: Invocation, shell: str) -> None:
    """Print a script that lets Tab complete commands and tasks."""
    kind = get_completion_class(shell)
    assert kind
    script = kind(click.get_current_context().find_root().command, {}, "schedtui", "_SCHEDTUI_COMPLETE").source()
    if invocation.json:
        print_json({"shell": shell, "script": script})
    else:
        sys.stdout.write(script + "\n")
