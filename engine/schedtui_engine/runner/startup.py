"""From settings to a runner at work, and what is said when that fails."""

import asyncio
import math
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, LoadError, NoState, StoreError, StoreUnavailable
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import NO_RELEASE
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.dispatcher import Summary
from schedtui_engine.runner.log import Log
from schedtui_engine.runner.runner import Mode, Runner
from schedtui_engine.runner.services import Services
from schedtui_engine.state.plans import commit_plan
from schedtui_engine.state.witness import WitnessedStore
from schedtui_engine.store import opening
from schedtui_engine.store.contract import Store
from schedtui_engine.store.format import OldFormat

_RESULTS_WAIT = 3600  # Seconds for which a runner that cron started holds results while the store is away.


def serve(mode: Mode, loader: Loader, settings: Settings, clock: Clock, log: Log, hangups: list[int]) -> Summary:
    """`hangups` are the signals that have asked for a reload so far."""
    notifier, services = Notifier(settings, log.problem), None
    with ExitStack() as cleanup:
        cleanup.callback(notifier.finish)
        try:
            store = _connect(loader, settings, clock, log, notifier if mode.resident else None)
            store = cleanup.enter_context(WitnessedStore(store, settings))
            services = Services(store, settings, clock, log, math.inf if mode.resident else _RESULTS_WAIT)
            cleanup.callback(services.finish)
            loader.release()
            return asyncio.run(_run(services, loader, mode, hangups))
        except LoadError as error:
            if services and mode.ticks:
                services.note_load_error(str(error))
            raise
        except ClockSkewed as error:
            assert services
            services.note_refusal(str(error))
            raise
        except StoreError as error:
            if mode.ticks:
                notifier.store_is_away(error)
            raise


async def _run(services: Services, loader: Loader, mode: Mode, hangups: list[int]) -> Summary:
    runner, loop = Runner(services, loader, mode), asyncio.get_running_loop()
    handlers: dict[int, Callable[[], None]] = {signal.SIGTERM: runner.stop, signal.SIGINT: runner.stop}
    if mode.resident:
        handlers |= {signal.SIGHUP: runner.request_reload, signal.SIGUSR1: partial(runner.stop, lets_runs_finish=True)}
    elif signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        handlers[signal.SIGHUP] = runner.stop
    with ExitStack() as cleanup:
        for number in handlers if threading.current_thread() is threading.main_thread() else ():
            cleanup.callback(signal.signal, number, signal.getsignal(number))
            cleanup.callback(loop.remove_signal_handler, number)
            loop.add_signal_handler(number, handlers[number])
        if hangups:
            runner.request_reload()
        await runner.serve()
    return runner.dispatcher.summary


def record_heartbeat(settings: Settings, clock: Clock, log: Log) -> None:
    """Records a tick that runs nothing. It needs no schedule, and moves no timeline."""
    with WitnessedStore(open_for_runner(settings, clock), settings) as store:
        services = Services(store, settings, clock, log, 0)
        nothing = Deployment(NO_RELEASE, settings, publishes=False)
        plan = commit_plan(store, nothing, Intent(Purpose.HEARTBEAT), clock)
        log.planned(plan)
        services.notifier.heartbeat()
        if plan.alerts or plan.alerts_wait:
            services.outbox.wake(None)
        services.finish()


def open_for_runner(settings: Settings, clock: Clock, before_creating: Callable[[], object] = lambda: None) -> Store:
    open_store = partial(opening.open_store, settings.location, settings.prefix, clock=clock.of_the_store)
    try:
        return open_store(mode=opening.Mode.WRITE)
    except OldFormat:
        before_creating()  # A release whose schedule does not load must leave the state to the one before it.
        return open_store(mode=opening.Mode.UPGRADE)
    except NoState:
        opening.prepare_to_create(settings.location)
        before_creating()
        refuse_state_in_a_release(settings)
        return open_store(mode=opening.Mode.CREATE)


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
