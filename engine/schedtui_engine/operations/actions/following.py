"""Watching runs that another process carries out."""

import time
from collections.abc import Callable
from typing import Protocol

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.actions.requests import Request, is_pending
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.state.output import read_output

_POLL_SECONDS = 0.05
_POLLS_PER_CHECK = 20


class Watcher(Protocol):
    """The part of a runner's `Observer` that the store can tell."""

    def started(self, row: Row) -> None: ...

    def output(self, row: Row, text: str) -> None: ...

    def ended(self, row: Row) -> None: ...


def follow(operator: Operator, request: Request, dispatch: Dispatch, observer: Watcher) -> list[Row]:
    """Tells `observer` of each row in turn, and returns them as they ended. Raises `Refused` if none will end."""
    ended = []
    for asked in request.rows:
        row = _until_it_starts(operator, request, dispatch, asked)
        if len(row.attempts) > len(asked.attempts):
            observer.started(row)
            row = follow_output(operator, row, len(asked.attempts) + 1, observer.output)
        observer.ended(row)
        ended.append(row)
    return ended


def follow_output(operator: Operator, row: Row, attempt: int, write: Callable[[Row, str], None]) -> Row:
    """Passes on the attempt's output until it ends, and returns the row as it then is."""
    offset, patience = 0, _Patience(operator)
    while True:
        output = read_output(operator.store, row.id, attempt, offset)
        offset, row = output.offset, output.row or row
        if output.text:
            write(row, output.text)
        if output.row is None or row.attempts[attempt - 1].status is not Status.RUNNING:
            return row
        view = patience.wait()
        if view and row in view.open and row.owner not in view.live_leases:
            raise Refused(f"the runner of {row.id} is gone. The next tick marks the run lost.")


def await_start(operator: Operator, waiting: Row) -> Row:
    """The row once it is no longer waiting."""
    return _until_it_starts(operator, Request(waiting.request, [waiting]), Dispatch(""), waiting)


def _until_it_starts(operator: Operator, request: Request, dispatch: Dispatch, asked: Row) -> Row:
    patience = _Patience(operator)
    while True:
        had_runner = dispatch.at_work  # Read first: a runner that leaves has written all that it will.
        row = operator.store.get(Row, asked.id) or asked
        if not is_pending(row, request) or len(row.attempts) > len(asked.attempts):
            return row
        if dispatch.failure and not had_runner:
            raise Refused(f"{dispatch.failure}\nRun {row.id} stays asked for; `schedtui cancel` withdraws it.")
        view = patience.wait()
        if view and row.task_id in view.retired and row in view.open and not (had_runner or row.owner):
            raise Refused(f"no server defines {row.task} any more. `schedtui cancel {row.id}` withdraws the run.")
        if view and not (had_runner or view.ticking or view.live_leases) and row in view.open:
            raise Refused(f"no server is ticking. Run {row.id} starts when one does; `schedtui cancel` withdraws it.")


class _Patience:
    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._polls = 0
        self._view: Overview | None = None

    def wait(self) -> Overview | None:
        """Now and then it also looks at who is still there to do the work."""
        time.sleep(self._operator.clock.real_wait(_POLL_SECONDS))
        self._polls += 1
        if self._polls % _POLLS_PER_CHECK:
            return None
        self._view = overview(self._operator, self._view)
        return self._view
