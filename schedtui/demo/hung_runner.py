"""Plays the runner of the history's hung run, which has no process, so that an operator can stop that run."""

import threading

from msgspec.structs import replace

from schedtui.demo.history import HUNG
from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.recorder import End, Recorder
from schedtui_engine.store.opening import open_store

_LOOK_EVERY = 0.5  # Seconds.
_TERMINATED = 143


def stop_when_cancelled(settings: Settings, clock: Clock, closed: threading.Event) -> None:
    with open_store(settings.location, settings.prefix) as store:
        view = overview(Operator(store, settings, clock))
        started = next(row for row in view.running if row.task == HUNG)
        while not closed.wait(_LOOK_EVERY):
            if (row := store.get(Row, started.id)) and row.cancelling:
                holder = LeaseHolder(store, settings.host, settings.lease_seconds, clock)
                holder.id = row.owner
                result = replace(
                    row.attempts[-1], status=Status.CANCELLED, finished_at=clock.now(), exit_code=_TERMINATED
                )
                Recorder(store, settings, holder, clock).write([End(row, view.by_id[row.task_id], result, None)])
                return
