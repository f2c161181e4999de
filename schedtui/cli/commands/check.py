"""`check` and `import-crontab`, which need no store."""

import io
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import hint
from schedtui_engine.text.counting import counted


@command("check", ("check --environment staging", "In CI, before a deploy"))
def check(invocation: Invocation) -> None:
    """Load the schedule and resolve its functions.

    It opens no store and runs no task. It loads the schedule twice, to see that each task keeps its key.
    """
    from schedtui import checking

    settings, threads_before = invocation.settings, set(threading.enumerate())
    checking.refuse_unusable_alerts(settings)
    with redirect_stdout(sys.stderr):
        release = checking.load_checked(settings, invocation.clock.now())
    for thread in set(threading.enumerate()) - threads_before:
        hint(f"Loading started the thread {thread.name}, which tasks will not have. Start it inside the task.")
    checking.refuse_shifting_keys(release, settings, invocation.clock)
    count = len(release.tasks)
    document = {"ok": True, "schedule": settings.schedule, "tasks": count}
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

    The tasks keep their keys, and so their ledger.
    """
    from schedtui_engine.definition.crontab.converting import to_python

    source = to_python(file, system)
    if invocation.json:
        print_json({"source": source})
        return
    if isinstance(sys.stdout, io.TextIOWrapper):  # Python reads source as UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(source)
