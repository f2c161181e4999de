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
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.processes.descriptors import allow_many_lines
from schedtui_engine.runner.crew import Summary
from schedtui_engine.runner.keeper import Keeper
from schedtui_engine.runner.observer import Observer
from schedtui_engine.runner.runner import Runner
from schedtui_engine.runner.standing import note_load_error, note_refusal
from schedtui_engine.store.contract import Store
from schedtui_engine.store.opening import Mode, open_store

_RESULTS_WAIT = 3600  # Seconds for which a runner that cron started holds results while the store is away.


def serve(
    shift: Callable[[Runner], None],
    keeper: Keeper,
    settings: Settings,
    clock: Clock,
    observer: Observer,
    *,
    ticks: bool = False,
    resident: bool = False,
) -> Summary:
    notifier = Notifier(settings, observer.problem)
    store = None
    with ExitStack() as cleanup:
        cleanup.callback(notifier.finish)
        cleanup.callback(keeper.close)
        try:
            store = cleanup.enter_context(_connect(keeper, settings, clock, observer, notifier if resident else None))
            allow_many_lines()
            runner = Runner(store, keeper, settings, clock, observer, math.inf if resident else _RESULTS_WAIT)
            cleanup.callback(runner.close)
            shift(runner)
            return runner.crew.summary
        except LoadError as error:
            if store and ticks:
                note_load_error(store, settings, notifier, str(error), clock.now())
            raise
        except ClockSkewed as error:
            assert store
            note_refusal(store, settings, notifier, str(error))
            raise
        except StoreError as error:
            if ticks:
                notifier.store_is_away(error)
            raise


def open_for_runner(settings: Settings, clock: Clock, before_creating: Callable[[], object] = lambda: None) -> Store:
    try:
        return open_store(settings.location, settings.prefix, mode=Mode.WRITE, clock=clock.of_the_store)
    except NoState:
        before_creating()
        refuse_state_in_a_release(settings)
        return open_store(settings.location, settings.prefix, clock=clock.of_the_store)


def _connect(keeper: Keeper, settings: Settings, clock: Clock, observer: Observer, waiting: Notifier | None) -> Store:
    """A schedule that does not load creates no state."""
    told = False
    while True:
        try:
            return open_for_runner(settings, clock, keeper.release)
        except StoreUnavailable as error:
            keeper.release()
            if not waiting:
                raise
            if not told:
                observer.problem(f"{error} Waiting for it.")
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
