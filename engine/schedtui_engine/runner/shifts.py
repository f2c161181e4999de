"""The ways in which a runner spends its life: one tick, one pass, one request, or for good."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.model.ledger import Status
from schedtui_engine.planning.plan import ClockSkewed, Plan
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.reloading import Reloader
from schedtui_engine.runner.runner import Runner
from schedtui_engine.runner.standing import note_on_server, note_refusal

_WATCH_BUSY = 0.2  # Seconds between looks at the store while tasks run.
_WATCH_IDLE = 1.0
_INSIST_SECONDS = 4  # A second try fits in ten seconds, even if the first one hung.
_ALERT_AFTER = 30  # Seconds for which `work` bears a store that is away before it tells anyone.


def one_tick(runner: Runner) -> None:
    """Stays until its tasks end, and to the end of the minute for sub-minute and jittered ones."""
    crew = runner.crew
    minute = start_of_minute(crew.clock.now())
    with _stopped_by_signals(runner):
        interrupts = _insist(partial(runner.act, Purpose.TICK)).control.interrupts

        def due_in_this_minute() -> int | None:
            over = crew.stopping or crew.bulletin.control.interrupts != interrupts
            in_minute = minute <= crew.clock.now() < minute + 60 and (runner.next_due or math.inf) < minute + 60
            return runner.next_due if in_minute and not over else None

        _see_through(runner, due_in_this_minute)


def passes(runner: Runner, only: str, force: bool, until_done: bool) -> None:
    with _stopped_by_signals(runner):
        while True:
            before = runner.crew.summary.counts.copy()
            _insist(partial(runner.act, Purpose.CATCH_UP, only=only, force=force))
            _see_through(runner, to_the_last_exit=False)
            moved_on = set(runner.crew.summary.counts - before) - {Status.DEFERRED, Status.WAITING}
            if not until_done or not moved_on or runner.crew.stopping:
                break
        _see_through(runner)


def one_request(runner: Runner, request: str) -> None:
    with _stopped_by_signals(runner):
        _insist(partial(runner.act, Purpose.REQUEST, request=request))
        _see_through(runner)


def for_good(runner: Runner) -> None:
    crew, clock = runner.crew, runner.crew.clock
    reloader = Reloader(runner)
    ticked, away_since, refusal = None, math.inf, ""
    with _stopped_by_signals(runner, on_hangup=reloader.request):
        while not crew.stopping and not crew.crash:
            try:
                now = clock.now()
                if ticked != start_of_minute(now):
                    runner.act(Purpose.TICK)
                    ticked, refusal = start_of_minute(now), ""
                    reloader.after_tick()
                elif runner.nudged or (runner.next_due or math.inf) <= now:
                    runner.act(Purpose.STEP)
                else:
                    runner.watch()
                if reloader.poll():
                    ticked = None
                runner.note_store(None)
                away_since = math.inf
            except ClockSkewed as error:
                ticked, runner.next_due, runner.nudged = start_of_minute(now), None, False
                if not refusal:
                    refusal = str(error)
                    crew.observer.problem(refusal)
                    note_refusal(runner.store, crew.settings, crew.notifier, refusal)
            except StoreError as error:
                runner.note_store(error)
                away_since = min(away_since, time.monotonic())
                if time.monotonic() - away_since >= _ALERT_AFTER:
                    crew.notifier.store_is_away(error)
                crew.sleep(0.5)
                continue
            if ticked is not None and not runner.nudged:
                wake = min(ticked + 60, runner.next_due or math.inf) - clock.now()
                crew.sleep(min(wake, _WATCH_BUSY if crew.busy or reloader.loading else _WATCH_IDLE))
        reloader.close()
        crew.observer.notice("Stopping: nothing more starts.")
        _see_through(runner)
        if not crew.store_away:
            note_on_server(runner.store, crew.settings, stopped=True)


def _see_through(
    runner: Runner, next_due: Callable[[], int | None] = lambda: None, to_the_last_exit: bool = True
) -> None:
    """Until every line has ended and nothing more is due."""
    crew = runner.crew
    while (crew.busy if to_the_last_exit else not crew.only_winding_down) or next_due() is not None:
        if crew.crash and not crew.stopping:
            runner.stop()
        due = next_due()
        if not (crew.stopping and not crew.lease_holder.stopping and not crew.store_away):
            crew.sleep(_WATCH_BUSY if due is None or crew.store_away else min(due - crew.clock.now(), _WATCH_BUSY))
        try:
            if crew.busy or due is not None:
                runner.watch()
            if (due := next_due()) is not None and due <= crew.clock.now():
                runner.act(Purpose.STEP)
            runner.note_store(None)
        except StoreError as error:
            runner.note_store(error)
        except ClockSkewed:
            runner.next_due = None
    if crew.crash:
        raise crew.crash


def _insist(act: Callable[[], Plan]) -> Plan:
    give_up = time.monotonic() + _INSIST_SECONDS
    while True:
        try:
            return act()
        except StoreUnavailable:
            if time.monotonic() >= give_up:
                raise
            time.sleep(0.1)


@contextmanager
def _stopped_by_signals(runner: Runner, on_hangup: Callable[[], None] | None = None) -> Iterator[None]:
    handlers = {signal.SIGTERM: runner.stop, signal.SIGINT: runner.stop}
    if on_hangup or signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        handlers[signal.SIGHUP] = on_hangup or runner.stop
    if threading.current_thread() is not threading.main_thread():
        handlers = {}
    previous = {
        number: signal.signal(number, lambda number, _: handlers[signal.Signals(number)]()) for number in handlers
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
