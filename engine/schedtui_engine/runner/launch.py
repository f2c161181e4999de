"""The ways to start a runner. The schedule loads in a worker while this process imports everything else."""

from __future__ import annotations

import os
import signal
import threading
from contextlib import closing
from typing import TYPE_CHECKING, Any

from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.log import Log

if TYPE_CHECKING:
    from schedtui_engine.base.clock import Clock
    from schedtui_engine.config.settings import Settings
    from schedtui_engine.model.release import Release
    from schedtui_engine.runner.dispatcher import Summary
    from schedtui_engine.runner.observer import Observer

_LOG_PATIENCE = 2  # Seconds for which a `work` that is ending waits for a log that nobody reads.


def load_release(settings: Settings, clock: Clock) -> Release:
    with closing(Loader(settings, clock)) as loader:
        return loader.whole_release()


def tick(settings: Settings, clock: Clock, observer: Observer) -> Summary:
    return _serve(settings, clock, observer, "TICK")


def work(settings: Settings, clock: Clock, observer: Observer) -> Summary:
    _leave_an_init_behind()
    hangups: list[int] = []  # The loop takes this signal over, once the schedule has loaded.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGHUP, lambda number, _: hangups.append(number))
    return _serve(settings, clock, observer, "TICK", hangups=hangups)


def catch_up(
    settings: Settings, clock: Clock, observer: Observer, only: str = "", force: bool = False, until_done: bool = False
) -> Summary:
    return _serve(settings, clock, observer, "CATCH_UP", until_done=until_done, only=only, force=force)


def serve_request(settings: Settings, clock: Clock, observer: Observer, request: str) -> Summary:
    return _serve(settings, clock, observer, "REQUEST", request=request)


def heartbeat(settings: Settings, clock: Clock, observer: Observer) -> None:
    from schedtui_engine.runner.startup import record_heartbeat

    with closing(Log(observer)) as log:
        record_heartbeat(settings, clock, log)


def _serve(
    settings: Settings,
    clock: Clock,
    observer: Observer,
    purpose: str,
    *,
    hangups: list[int] | None = None,
    until_done: bool = False,
    **intent: Any,
) -> Summary:
    """Only a runner that stays up has `hangups`. The purpose is a name, since the planner is not imported yet."""
    log, resident = Log(observer), hangups is not None
    try:
        with closing(Loader(settings, clock, log.pipe)) as loader:
            from schedtui_engine.planning.snapshot import Intent, Purpose
            from schedtui_engine.runner.runner import Mode
            from schedtui_engine.runner.startup import serve

            mode = Mode(Intent(Purpose[purpose], **intent), resident, until_done)
            summary = serve(mode, loader, settings, clock, log, [] if hangups is None else hangups)
    finally:
        is_delivered = log.close(_LOG_PATIENCE if resident else None)
    summary.log_is_stuck = not is_delivered
    return summary


def _leave_an_init_behind() -> None:
    """As PID 1, it forks and returns in the child.

    The parent forwards signals and reaps orphans, which the runner could not do without losing its own children's exit
    codes.
    """
    if os.getpid() != 1:
        return
    passed_on = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1}
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {*passed_on, signal.SIGCHLD})
    runner = os.fork()
    if not runner:
        os.setpgid(0, 0)  # Otherwise Ctrl-C would reach it twice: directly, and through its parent.
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        return
    while True:
        number = signal.sigwait({*passed_on, signal.SIGCHLD})
        if number in passed_on:
            os.kill(runner, number)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == runner:
                code = os.waitstatus_to_exitcode(ended[1])
                os._exit(code if code >= 0 else 128 - code)
