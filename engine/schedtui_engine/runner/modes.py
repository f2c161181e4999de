"""The ways in which a runner spends its life: one tick, catch-up passes, one request, or `work`."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.model.ledger import Status
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.reload import Reloader
from schedtui_engine.runner.runner import Runner
from schedtui_engine.runner.server_record import note_refusal, note_stopped
from schedtui_engine.state.scans import open_rows

T = TypeVar("T")

_WATCH_BUSY = 0.2  # Seconds between looks at the store while tasks run.
_WATCH_IDLE = 1.0
_INSIST_SECONDS = 4  # A second try fits in ten seconds, even if the first one hung.
_ALERT_AFTER = 30  # Seconds for which `work` bears a store that is away before it tells anyone.
_PRELOAD_AT = 30  # The second of the minute at which workers are loaded for the next.


def tick(runner: Runner) -> None:
    """Stays until its tasks end, and to the end of the minute for sub-minute slots, jittered ones and retries."""
    context = runner.context
    with _stopped_by_signals(runner):
        runner.read_sources()
        minute = start_of_minute(context.clock.now())
        interrupts = _insist(partial(runner.act, Purpose.TICK)).control.interrupts

        def due_in_this_minute() -> float:
            over = context.stopping or context.recorder.control.interrupts != interrupts
            in_minute = minute <= context.clock.now() < minute + 60 and runner.next_due < minute + 60
            return runner.next_due if in_minute and not over else math.inf

        _wait_for_the_end(runner, due_in_this_minute, ticks=True)


def catch_up(runner: Runner, only: str, force: bool, until_done: bool) -> None:
    context = runner.context
    with _stopped_by_signals(runner):
        runner.read_sources()
        _wait_for_the_end(runner)
        while True:
            before = context.summary.counts.copy()
            _insist(partial(runner.act, Purpose.CATCH_UP, only=only, force=force))
            _wait_for_the_end(runner, only=only)
            moved_on = set(context.summary.counts - before) - {Status.DEFERRED, Status.WAITING}
            if not until_done or not moved_on or context.stopping:
                break


def serve_request(runner: Runner, request: str) -> None:
    with _stopped_by_signals(runner):
        runner.read_sources()
        _wait_for_the_end(runner)
        _insist(partial(runner.act, Purpose.REQUEST, request=request))
        _wait_for_the_end(runner, request=request)
        while runner.blocked and not runner.context.stopping and _insist(partial(_is_waiting, runner, request)):
            runner.context.sleep(_WATCH_BUSY)
            _insist(partial(runner.act, Purpose.REQUEST, request=request))
            _wait_for_the_end(runner, request=request)


def _is_waiting(runner: Runner, request: str) -> bool:
    return any(row.request == request and not row.owner for row in runner.context.store.find(open_rows()))


def work(runner: Runner) -> None:
    context, clock = runner.context, runner.context.clock
    reloader = Reloader(runner)
    ticked, prepared, away_since, refusal = None, None, math.inf, ""
    with _stopped_by_signals(runner, on_hangup=reloader.request):
        runner.read_sources()
        while not context.stopping and not context.crash:
            try:
                now = clock.now()
                if ticked != start_of_minute(now):
                    runner.act(Purpose.TICK)
                    ticked, refusal = start_of_minute(now), ""
                    reloader.after_tick()
                elif runner.nudged or runner.next_due <= now or runner.next_claim <= time.monotonic():
                    runner.act(Purpose.STEP)
                elif context.unblocked or runner.next_poll <= time.monotonic():
                    runner.act(Purpose.UNBLOCK)
                    runner.watch()
                else:
                    runner.watch()
                if ticked is not None and prepared != ticked and now >= ticked + _PRELOAD_AT:
                    runner.prepare(until=ticked + 60 + _PRELOAD_AT)
                    prepared = ticked
                if reloader.poll():
                    ticked = prepared = None
                runner.call_sources()
                if runner.collect_sources():
                    ticked = None  # Only a tick publishes tasks.
                runner.note_store(None)
                away_since = math.inf
            except ClockSkewed as error:
                ticked = start_of_minute(now)
                runner.forget_due()
                if not refusal:
                    context.log.problem(refusal := str(error))
                    note_refusal(context, refusal)
            except StoreError as error:
                runner.note_store(error)
                away_since = min(away_since, time.monotonic())
                if time.monotonic() - away_since >= _ALERT_AFTER:
                    context.notifier.store_is_away(error)
                context.sleep(0.5)
                continue
            if ticked is not None and not runner.nudged:
                wake = min(ticked + 60, runner.next_due) - clock.now()
                wake = min(wake, min(runner.next_claim, runner.next_poll) - time.monotonic())
                context.sleep(min(wake, _WATCH_BUSY if runner.busy or reloader.loading else _WATCH_IDLE))
        reloader.close()
        context.log.notice("Stopping: nothing more starts.")
        _wait_for_the_end(runner)
        if not context.store_away:
            note_stopped(context)


def _wait_for_the_end(
    runner: Runner,
    next_due: Callable[[], float] = lambda: math.inf,
    *,
    ticks: bool = False,
    only: str = "",
    request: str = "",
) -> None:
    """Until every line has ended and nothing more can start. One that `ticks` also starts what a slow source brings."""
    context, has_new_tasks = runner.context, False

    def next_plan() -> Purpose | None:
        if context.stopping:
            return None
        if has_new_tasks:
            return Purpose.TICK
        if next_due() <= context.clock.now() or runner.next_claim <= time.monotonic():
            return Purpose.STEP
        return Purpose.UNBLOCK if context.unblocked else None

    while True:
        was_busy = runner.busy
        has_new_tasks |= runner.collect_sources() and ticks
        if context.crash and not context.stopping:
            runner.stop()
        is_over = context.stopping or (context.store_away and next_due() == math.inf)
        if not was_busy and (is_over or not (next_plan() or min(next_due(), runner.next_claim) < math.inf)):
            break
        must_say_so = context.stopping and not context.lease_holder.stopping
        if context.store_away:
            context.sleep(_WATCH_BUSY)
        elif not (next_plan() or must_say_so):
            context.sleep(min(next_due() - context.clock.now(), runner.next_claim - time.monotonic(), _WATCH_BUSY))
        try:
            if runner.busy or context.store_away or next_due() < math.inf:
                runner.watch()
            if purpose := next_plan():
                runner.act(purpose, only=only, request=request)
                has_new_tasks = False
            runner.note_store(None)
        except StoreError as error:
            runner.note_store(error)
        except ClockSkewed:
            runner.forget_due()
            has_new_tasks = False
    if context.crash:
        raise context.crash


def _insist(act: Callable[[], T]) -> T:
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
