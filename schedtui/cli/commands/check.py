"""`check` and `import-crontab`, which need no store."""

import io
import sys
from pathlib import Path

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import hint
from schedtui_engine.text.counting import counted

_NOTICES_SHOWN = 20


@command("check", ("check --environment staging", "In CI, before a deploy"))
def check(invocation: Invocation) -> None:
    """Check the schedule for mistakes, and run nothing.

    It loads the schedule and imports every function, and does not need the state.
    It also mentions what loads but may not do what was meant, such as a program that is not in PATH.
    """
    from schedtui import checking

    settings = invocation.settings
    result = checking.check(settings, invocation.clock)
    if not invocation.json:
        for notice in result.notices[:_NOTICES_SHOWN]:
            hint(notice)
        if more := len(result.notices[_NOTICES_SHOWN:]):
            hint(f"There are {more:,} more notices, which --json lists.")
    count = result.task_count
    document = {"ok": True, "schedule": settings.schedule, "tasks": count, "notices": result.notices}
    report_done(invocation, document, f"{Path(settings.schedule).name} loads, with {counted(count, 'task')}.")


@command(
    "import-crontab",
    ("import-crontab my.crontab > schedule.py", "From the output of `crontab -l`"),
    ("import-crontab /etc/crontab --system", "One with a user column"),
)
@click.argument("file", type=click.Path(readable=False))
@click.option("--system", is_flag=True, help="Each line names a user, as in /etc/crontab.")
def import_crontab(invocation: Invocation, file: str, system: bool) -> None:
    """Print a crontab as a schedule.py.

    The tasks keep their history, and anything that they owe.
    """
    from schedtui_engine.definition.crontab.converting import to_python

    source = to_python(file, system)
    if invocation.json:
        print_json({"source": source})
        return
    if isinstance(sys.stdout, io.TextIOWrapper):  # Python reads source as UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(source)
