"""`heartbeat`, `prune`, `copy-state` and `upgrade`."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import QuietObserver
from schedtui.cli.terminal import hint, on_terminal, say
from schedtui_engine.base.errors import BadInput
from schedtui_engine.operations.actions.servers import prune_now
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.runner import launch
from schedtui_engine.store import copying
from schedtui_engine.store.format import VERSION, OldFormat
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso


@command("heartbeat", ("heartbeat", "From cron, while you have turned `run` off on purpose"))
def heartbeat(invocation: Invocation) -> None:
    """Record that this server is alive, and run nothing.

    That time then does not count as an outage. No slot is lost: the next real tick deals with all that came due.
    """
    launch.heartbeat(invocation.settings, invocation.clock, QuietObserver(invocation.clock))
    if invocation.json:
        print_json({"host": invocation.settings.host, "last_tick": iso(invocation.clock.now())})
    elif on_terminal():
        say(f"Recorded a tick of {invocation.settings.host}.")


@command("prune", ("prune --days 30", "Keep only the last month"))
@click.option(
    "--days",
    type=click.FloatRange(0, 1_000_000),
    metavar="N",
    help="Keep N days, or everything with 0.  [default: the prune_after_days setting]",
)
def prune(invocation: Invocation, days: float | None) -> None:
    """Delete old history now.

    The scheduler does this by itself once a day. It keeps each task's last run, and all that is owed or was given up.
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
@click.argument("url", type=click.Path(readable=False))
def copy_state(invocation: Invocation, url: str) -> None:
    """Copy the whole state to another database.

    Stop the scheduler on every server first. The target must be empty. Afterwards, change the `state` setting to the
    new URL and start the scheduler again.
    """
    settings = invocation.settings
    with open_store(settings.location, settings.prefix, mode=Mode.READ) as source:
        copying.require_stopped(source)  # Opening the target creates its tables, and a refusal should leave none.
        with open_store(url, settings.prefix, mode=Mode.COPY) as target, _progress(invocation, "copying") as show:
            copied = copying.copy_state(source, target, show)
    words = f"Copied {counted(copied['ledger'], 'ledger row')} and the rest of the state to {target.label}."
    words += " Now change the `state` setting to it."
    report_done(invocation, {"state": target.label, "copied": copied}, words)


@contextmanager
def _progress(invocation: Invocation, words: str) -> Iterator[Callable[[str, int], None]]:
    if invocation.json or not on_terminal():
        yield lambda *_: None
        return
    from schedtui.cli.drawing import ProgressBar

    with closing(ProgressBar(words)) as bar:
        yield bar.count


@command("upgrade", ("upgrade", "After installing a new release, and before starting its runners"))
def upgrade(invocation: Invocation) -> None:
    """Bring the state to this release's format.

    The first `run` or `work` does this by itself. Runners of an earlier release cannot use the state afterwards, so
    stop them and take a backup first. If an upgrade is interrupted, the next one carries on from there.
    """
    settings = invocation.settings
    try:
        open_store(settings.location, settings.prefix, mode=Mode.READ).close()
        words = "The state at {} has format {} already."
    except OldFormat:
        words = "Upgraded the state at {} to format {}."
    # This mode also makes the view that a MySQL user was not allowed to make before.
    with open_store(settings.location, settings.prefix, mode=Mode.UPGRADE) as store:
        report_done(invocation, {"state": store.label, "format": VERSION}, words.format(store.label, VERSION))
        for warning in store.warnings():
            hint(warning)
