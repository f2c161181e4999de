"""Watching runs that another process carries out."""

import time
from collections.abc import Callable
from typing import Protocol

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import Entry, Status
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.actions.requests import Request, is_pending
from schedtui_engine.operations.operator import Desk
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.state.output import read_output

_POLL_SECONDS = 0.05
_POLLS_PER_CHECK = 20


class Watcher(Protocol):
    """The part of a runner's `Observer` that the store can tell."""

    def started(self, entry: Entry) -> None: ...

    def output(self, entry: Entry, text: str) -> None: ...

    def ended(self, entry: Entry) -> None: ...


def follow(desk: Desk, request: Request, dispatch: Dispatch, observer: Watcher) -> list[Entry]:
    """Tells `observer` of each row in turn, and returns them as they ended. Raises `Refused` if none will end."""
    ended = []
    for asked in request.rows:
        entry = _until_it_starts(desk, request, dispatch, asked)
        if len(entry.attempts) > len(asked.attempts):
            observer.started(entry)
            entry = follow_output(desk, entry, len(asked.attempts) + 1, observer.output)
        observer.ended(entry)
        ended.append(entry)
    return ended


def follow_output(desk: Desk, entry: Entry, attempt: int, write: Callable[[Entry, str], None]) -> Entry:
    """Passes on the attempt's output until it ends, and returns the row as it then is."""
    offset, patience = 0, _Patience(desk)
    while True:
        output = read_output(desk.store, entry.id, attempt, offset)
        offset, entry = output.offset, output.entry or entry
        if output.text:
            write(entry, output.text)
        if output.entry is None or entry.attempts[attempt - 1].status is not Status.RUNNING:
            return entry
        view = patience.wait()
        if view and entry in view.open and entry.owner not in view.live_leases:
            raise Refused(f"the runner of {entry.id} is gone. The next tick marks the run lost.")


def await_start(desk: Desk, waiting: Entry) -> Entry:
    """The row once it is no longer waiting."""
    return _until_it_starts(desk, Request(waiting.request, [waiting]), Dispatch(""), waiting)


def _until_it_starts(desk: Desk, request: Request, dispatch: Dispatch, asked: Entry) -> Entry:
    patience = _Patience(desk)
    while True:
        had_runner = dispatch.at_work  # Read first: a runner that leaves has written all that it will.
        entry = desk.store.get(Entry, asked.id) or asked
        if not is_pending(entry, request) or len(entry.attempts) > len(asked.attempts):
            return entry
        if dispatch.failure and not had_runner:
            raise Refused(f"{dispatch.failure}\nRun {entry.id} stays asked for; `schedtui cancel` withdraws it.")
        view = patience.wait()
        if view and entry.task_id in view.retired and entry in view.open and not (had_runner or entry.owner):
            raise Refused(f"no server defines {entry.task} any more. `schedtui cancel {entry.id}` withdraws the run.")
        if view and not (had_runner or view.ticking or view.live_leases) and entry in view.open:
            raise Refused(f"no server is ticking. Run {entry.id} starts when one does; `schedtui cancel` withdraws it.")


class _Patience:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._polls = 0
        self._view: Overview | None = None

    def wait(self) -> Overview | None:
        """Now and then it also looks at who is still there to do the work."""
        time.sleep(self._desk.clock.real_wait(_POLL_SECONDS))
        self._polls += 1
        if self._polls % _POLLS_PER_CHECK:
            return None
        self._view = overview(self._desk, self._view)
        return self._view
