"""From settings to a runner at work, and what is said when that fails."""

import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, LoadError, NoState, StoreError, StoreUnavailable
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import Release
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.context import Context, Summary
from schedtui_engine.runner.log import Log
from schedtui_engine.runner.runner import Runner
from schedtui_engine.runner.server_record import note_load_error, note_refusal
from schedtui_engine.state.plans import commit_plan
from schedtui_engine.state.witness import witnessed
from schedtui_engine.store.contract import Store
from schedtui_engine.store.format import OldFormat
from schedtui_engine.store.opening import Mode, open_store

_RESULTS_WAIT = 3600  # Seconds for which a runner that cron started holds results while the store is away.


def serve(
    mode: Callable[[Runner], None],
    loader: Loader,
    settings: Settings,
    clock: Clock,
    log: Log,
    *,
    ticks: bool = False,
    resident: bool = False,
) -> Summary:
    notifier = Notifier(settings, log.problem)
    context = None
    with ExitStack() as cleanup:
        cleanup.callback(notifier.finish)
        try:
            store = _connect(loader, settings, clock, log, notifier if resident else None)
            store = cleanup.enter_context(witnessed(store, settings))
            context = Context(store, settings, clock, log, math.inf if resident else _RESULTS_WAIT)
            cleanup.callback(context.finish)
            runner = Runner(context, loader, resident=resident)
            cleanup.callback(runner.close)
            mode(runner)
            return context.summary
        except LoadError as error:
            if context and ticks:
                note_load_error(context, str(error))
            raise
        except ClockSkewed as error:
            assert context
            note_refusal(context, str(error))
            raise
        except StoreError as error:
            if ticks:
                notifier.store_is_away(error)
            raise


def record_heartbeat(settings: Settings, clock: Clock, log: Log) -> None:
    """Records a tick that runs nothing. It needs no schedule, and moves no cursor."""
    with witnessed(open_for_runner(settings, clock), settings) as store:
        context = Context(store, settings, clock, log, 0)
        nothing = Deployment(Release(id="", schedule_digest="", tasks=()), settings, publishes=False)
        plan = commit_plan(context.store, nothing, Intent(Purpose.HEARTBEAT), clock)
        log.planned(plan)
        context.notifier.heartbeat()
        if plan.alerts or plan.alerts_wait:
            context.outbox.wake(None)
        context.finish()


def open_for_runner(settings: Settings, clock: Clock, before_creating: Callable[[], object] = lambda: None) -> Store:
    try:
        return open_store(settings.location, settings.prefix, mode=Mode.WRITE, clock=clock.of_the_store)
    except OldFormat:
        before_creating()  # A release whose schedule does not load must leave the state to the one before it.
        return open_store(settings.location, settings.prefix, mode=Mode.UPGRADE, clock=clock.of_the_store)
    except NoState:
        before_creating()
        refuse_state_in_a_release(settings)
        return open_store(settings.location, settings.prefix, clock=clock.of_the_store)


def _connect(loader: Loader, settings: Settings, clock: Clock, log: Log, waiting: Notifier | None) -> Store:
    """A schedule that does not load creates no state."""
    told = False
    while True:
        try:
            return open_for_runner(settings, clock, loader.release)
        except StoreUnavailable as error:
            loader.release()
            if not waiting:
                raise
            if not told:
                log.problem(f"{error} Waiting for it.")
                waiting.store_is_away(error)
            told = True
            time.sleep(1)


def refuse_state_in_a_release(settings: Settings) -> None:
    if settings.state or Path(settings.location).parent.is_symlink():
        return
    folder = Path(settings.schedule).parent
    spellings = [folder]
    with suppress(OSError, KeyError):  # After `cd current`, only the shell remembers the symlink.
        spellings += [Path(os.environ["PWD"])] if folder.samefile(os.environ["PWD"]) else []
    # Links at the top, such as /tmp on macOS, belong to the system and no deploy moves them.
    links = (each for path in spellings for each in (path, *path.parents) if len(each.parts) > 2 and each.is_symlink())
    if link := next(links, None):
        raise BadInput(
            f"{link} is a symlink, as to a release, so the next deploy would drop a ledger kept beside the schedule. "
            f'Set `state` to a lasting place: state = "{link.parent / "shared" / "schedtui.db"}" in schedtui.toml, '
            "or SCHEDTUI_STATE."
        )
