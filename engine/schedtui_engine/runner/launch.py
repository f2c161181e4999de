"""The ways to start a runner. The schedule loads in a worker while this process imports everything else."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.log import Log

if TYPE_CHECKING:
    from types import ModuleType

    from schedtui_engine.base.clock import Clock
    from schedtui_engine.config.settings import Settings
    from schedtui_engine.model.release import Release
    from schedtui_engine.runner.context import Summary
    from schedtui_engine.runner.observer import Observer
    from schedtui_engine.runner.runner import Runner

_LOG_PATIENCE = 2  # Seconds for which a `work` that is ending waits for a log that nobody reads.


def load_release(settings: Settings, clock: Clock) -> Release:
    with closing(Loader(settings, clock)) as loader:
        return loader.whole_release()


def tick(settings: Settings, clock: Clock, observer: Observer) -> Summary:
    return _serve(lambda runner: _modes().tick(runner), settings, clock, observer, ticks=True)


def work(settings: Settings, clock: Clock, observer: Observer) -> Summary:
    _leave_an_init_behind()
    return _serve(lambda runner: _modes().work(runner), settings, clock, observer, ticks=True, resident=True)


def catch_up(
    settings: Settings, clock: Clock, observer: Observer, only: str = "", force: bool = False, until_done: bool = False
) -> Summary:
    return _serve(lambda runner: _modes().catch_up(runner, only, force, until_done), settings, clock, observer)


def serve_request(settings: Settings, clock: Clock, observer: Observer, request: str) -> Summary:
    return _serve(lambda runner: _modes().serve_request(runner, request), settings, clock, observer)


def heartbeat(settings: Settings, clock: Clock, observer: Observer) -> None:
    from schedtui_engine.runner.startup import record_heartbeat

    with closing(Log(observer)) as log:
        record_heartbeat(settings, clock, log)


def _serve(
    mode: Callable[[Runner], None],
    settings: Settings,
    clock: Clock,
    observer: Observer,
    *,
    ticks: bool = False,
    resident: bool = False,
) -> Summary:
    log = Log(observer)
    try:
        with closing(Loader(settings, clock, log.pipe)) as loader:
            from schedtui_engine.runner.startup import serve

            summary = serve(mode, loader, settings, clock, log, ticks=ticks, resident=resident)
    finally:
        is_delivered = log.close(_LOG_PATIENCE if resident else None)
    summary.log_is_stuck = not is_delivered
    return summary


def _modes() -> ModuleType:
    from schedtui_engine.runner import modes

    return modes


def _leave_an_init_behind() -> None:
    """As PID 1, returns in a child. The parent passes signals on and reaps, so it can take no exit code of ours."""
    if os.getpid() != 1:
        return
    passed_on = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {*passed_on, signal.SIGCHLD})
    runner = os.fork()
    if not runner:
        os.setpgid(0, 0)  # Or Ctrl-C would reach it twice.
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
