"""Starting a runner. The schedule loads in the keeper while this process imports everything else."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

from schedtui_engine.runner.keeper import Keeper

if TYPE_CHECKING:
    from schedtui_engine.base.clock import Clock
    from schedtui_engine.config.settings import Settings
    from schedtui_engine.model.release import Release
    from schedtui_engine.runner.crew import Summary
    from schedtui_engine.runner.observer import Observer

__all__ = ["Keeper", "catch_up", "heartbeat", "load_release", "serve_request", "tick", "work"]


def load_release(settings: Settings, clock: Clock) -> Release:
    with closing(Keeper(settings, clock, quiet=True)) as keeper:
        return keeper.release()


def tick(settings: Settings, clock: Clock, observer: Observer) -> Summary:
    keeper = Keeper(settings, clock)
    from schedtui_engine.runner import opening, shifts

    return opening.serve(shifts.one_tick, keeper, settings, clock, observer, ticks=True)


def work(settings: Settings, clock: Clock, observer: Observer) -> None:
    from schedtui_engine.runner.first_process import leave_an_init_behind

    leave_an_init_behind()
    keeper = Keeper(settings, clock)
    from schedtui_engine.runner import opening, shifts

    opening.serve(shifts.for_good, keeper, settings, clock, observer, ticks=True, resident=True)


def catch_up(
    settings: Settings, clock: Clock, observer: Observer, only: str = "", force: bool = False, until_done: bool = False
) -> Summary:
    keeper = Keeper(settings, clock)
    from schedtui_engine.runner import opening, shifts

    return opening.serve(
        lambda runner: shifts.passes(runner, only, force, until_done), keeper, settings, clock, observer
    )


def serve_request(settings: Settings, clock: Clock, observer: Observer, request: str) -> Summary:
    keeper = Keeper(settings, clock)
    from schedtui_engine.runner import opening, shifts

    return opening.serve(lambda runner: shifts.one_request(runner, request), keeper, settings, clock, observer)


def heartbeat(settings: Settings, clock: Clock, observer: Observer) -> None:
    from schedtui_engine.runner.heartbeat import beat

    beat(settings, clock, observer)
