"""Watching runs that another process carries out."""

import math
import time
from collections.abc import Callable, Container
from typing import Protocol

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import Refused, SchedtuiError
from schedtui_engine.model.ledger import DONE, UNDER_WAY, Row, Status
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.actions.requests import Request, is_pending
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import overview_of_rows
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.state.output import read_output
from schedtui_engine.store.contract import Get

_POLL_SECONDS = 0.05
_POLLS_PER_CHECK = 20
_READ_AHEAD = 25


class WaitTimeout(SchedtuiError, TimeoutError):
    """The run had not ended in time. It goes on."""


class RunFollower(Protocol):
    """The methods of a runner's `Observer` that can be fed from the store alone."""

    def started(self, row: Row) -> None: ...

    def output(self, row: Row, text: str) -> None: ...

    def ended(self, row: Row) -> None: ...


def follow(operator: Operator, request: Request, dispatch: Dispatch, observer: RunFollower) -> list[Row]:
    """Tells `observer` of each row in turn, and returns them as they ended. Raises `Refused` if nothing runs it."""
    ended, done, ahead = [], set[str](), dict[str, Row]()
    for number, asked in enumerate(request.rows):
        if asked.id not in ahead:  # Row by row, a watcher far from the store would fall behind the runner.
            ids = [row.id for row in request.rows[number : number + _READ_AHEAD]]
            ahead = {row.id: row for row in operator.store.find(Get(Row, ids)) if row.status in DONE}
        row = ahead.get(asked.id) or _until_it_starts(operator, request, dispatch, asked, done)
        if attempts := row.attempts[len(asked.attempts) :]:
            observer.started(row)
            if attempts[0].output_size or attempts[0].status is Status.RUNNING:
                row = follow_output(operator, row, len(asked.attempts) + 1, observer.output)
        observer.ended(row)
        ended.append(row)
        done |= {row.id} if row.status in DONE else set()
    return ended


def follow_output(operator: Operator, row: Row, attempt: int, write: Callable[[Row, str], None]) -> Row:
    """Passes on the attempt's output until it ends, and returns the row as it then is."""
    offset, poller = 0, _Poller(operator)
    while True:
        output = read_output(operator.store, row.id, attempt, offset)
        offset, row = output.offset, output.row or row
        if output.text:
            write(row, output.text)
        if output.row is None or row.attempts[attempt - 1].status is not Status.RUNNING:
            return row
        view = poller.wait(row)
        if view and row in view.open and row.owner not in view.live_leases:
            raise Refused(f"the runner of {row.id} is gone. The next tick marks the run lost.")


def await_start(operator: Operator, waiting: Row) -> Row:
    """The row once it is no longer waiting."""
    return _until_it_starts(operator, Request(waiting.request, [waiting]), Dispatch(""), waiting, ())


def wait_for_end(read: Callable[[], Row], clock: Clock, timeout: float | None) -> Row:
    """Reads the row until it is neither waiting nor running, less often as time goes on."""
    started = clock.monotonic()
    while (row := read()).status in UNDER_WAY:
        waited = clock.monotonic() - started
        left = math.inf if timeout is None else timeout - waited
        if left <= 0:
            raise WaitTimeout(f"run {row.id} of {row.task} is still {row.status} after {timeout:g} seconds")
        time.sleep(clock.real_wait(min(max(waited / 10, _POLL_SECONDS), 1, left)))
    return row


def _until_it_starts(operator: Operator, request: Request, dispatch: Dispatch, asked: Row, done: Container[str]) -> Row:
    poller = _Poller(operator)
    while True:
        # Read this before the row, so that the row has all the writes of a runner that has left.
        had_runner = dispatch.at_work
        row = operator.store.get(Row, asked.id) or asked
        if not is_pending(row, request, done) or len(row.attempts) > len(asked.attempts):
            return row
        if dispatch.failure and not had_runner:
            raise Refused(f"{dispatch.failure}\nRun {row.id} is still waiting; `schedtui cancel` withdraws it.")
        view = poller.wait(row)
        if view and row.task_id in view.retired and row in view.open and not (had_runner or row.owner):
            raise Refused(f"no server defines {row.task} any more. `schedtui cancel {row.id}` withdraws the run.")
        if view and not (had_runner or view.ticking or view.live_leases) and row in view.open:
            raise Refused(f"no server is ticking. Run {row.id} starts when one does; `schedtui cancel` withdraws it.")


class _Poller:
    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._polls = 0

    def wait(self, row: Row) -> Overview | None:
        """Sleeps for one poll. About once a second it returns an overview, which shows whether a runner is left."""
        time.sleep(self._operator.clock.real_wait(_POLL_SECONDS))
        self._polls += 1
        return None if self._polls % _POLLS_PER_CHECK else overview_of_rows(self._operator, [row])
