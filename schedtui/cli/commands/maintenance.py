"""`heartbeat`, `prune` and `copy-state`."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import QuietObserver
from schedtui.cli.terminal import on_terminal, say
from schedtui_engine.base.errors import BadInput
from schedtui_engine.operations.actions.servers import prune_now
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.runner import launch
from schedtui_engine.store.copying import copy_state as copy
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso


@command("heartbeat", ("heartbeat", "From cron, while ticks are off on purpose"))
def heartbeat(invocation: Invocation) -> None:
    """Record a tick, and run nothing.

    No slot is lost by it: the next real tick finds them all.
    """
    launch.heartbeat(invocation.settings, invocation.clock, QuietObserver(invocation.clock))
    if invocation.json:
        print_json({"host": invocation.settings.host, "last_tick": iso(invocation.clock.now())})
    elif on_terminal():
        say(f"Recorded a tick of {invocation.settings.host}.")


@command("prune", ("prune --days 30", "Keep only the last month"))
@click.option("--days", type=click.FloatRange(0, 1_000_000), metavar="N", help="In place of prune_after_days.")
def prune(invocation: Invocation, days: float | None) -> None:
    """Delete old history now. Ticks do so once a day.

    What is owed or given up stays, and so does each task's last run. 0 days keeps everything.
    """
    if days is not None and math.isnan(days):
        raise BadInput("--days must be a number")
    operator = invocation.writer()
    settings = operator.settings if invocation.has_schedule else overview(operator).settings
    days, removed = settings.prune_after_days if days is None else days, 0
    with _progress(invocation, "pruning") as show:
        for step in prune_now(operator, days, settings.keep_runs):
            removed += step
            show("rows removed", removed)
    words = f"Removed {counted(removed, 'row')}." if days else "Removed nothing: 0 days keeps everything."
    report_done(invocation, {"removed": removed, "days": days}, words)


@command("copy-state", ("copy-state postgresql://app@db.internal/app", "Move from SQLite to a shared store"))
@click.argument("url")
def copy_state(invocation: Invocation, url: str) -> None:
    """Copy the ledger and all that is owed to another store.

    Stop every runner first. The target must be empty. Afterwards, set `state` to it and start them again.
    """
    settings = invocation.settings
    with (
        open_store(settings.location, settings.prefix, mode=Mode.READ) as source,
        open_store(url, settings.prefix, mode=Mode.COPY) as target,
        _progress(invocation, "copying") as show,
    ):
        copied = copy(source, target, show)
    words = f"Copied {counted(copied['ledger'], 'ledger row')} and all else to {target.label}. Now set `state` to it."
    report_done(invocation, {"state": target.label, "copied": copied}, words)


@contextmanager
def _progress(invocation: Invocation, words: str) -> Iterator[Callable[[str, int], None]]:
    if invocation.json or not on_terminal():
        yield lambda *_: None
        return
    from schedtui.cli.drawing import ProgressBar

    with closing(ProgressBar(words)) as bar:
        yield bar.count
