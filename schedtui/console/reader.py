"""Keeps the answer to one query up to date, from a worker."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar

from textual.widget import Widget
from textual.worker import Worker, WorkerCancelled

from schedtui.console.session import Session
from schedtui_engine.base.errors import SchedtuiError, StoreUnavailable
from schedtui_engine.operations.operator import Operator

T = TypeVar("T")


class Reader(Generic[T]):
    """One query is in flight at a time. Of those that are asked for meanwhile, only the newest is run."""

    def __init__(self, owner: Widget, session: Session, arrived: Callable[[], object]) -> None:
        self.value: T | None = None  # The latest answer, whatever its inputs were.
        self.error = ""
        self._owner, self._session, self._arrived = owner, session, arrived
        self._inputs: Hashable = None  # Those of `value`.
        self._asked: tuple[Hashable, Hashable] | None = None
        self._next: tuple[Hashable, Callable[[], T]] | None = None
        self._worker: Worker[None] | None = None
        self._awaits_worker = False  # Not if a quick answer has overtaken the one in flight.

    @property
    def busy(self) -> bool:
        return self._next is not None or self._awaits_worker

    def read(self, inputs: Hashable, query: Callable[[Operator], T], version: Hashable = None) -> T | None:
        """Returns the answer for `inputs`, once there is one.

        It asks again whenever `version` changes, which by default is whenever the ledger may have.
        """
        session = self._session
        if not session.operator:
            return None
        version = session.version if version is None else (version, session.recoveries)
        return self.compute(inputs, partial(query, session.operator), version)

    def compute(self, inputs: Hashable, work: Callable[[], T], version: Hashable, *, quick: bool = False) -> T | None:
        """Like `read`, for work that needs no store. If it is `quick`, it is done at once on this thread."""
        if (inputs, version) != self._asked:
            self._asked = inputs, version
            if quick:
                self.value, self._inputs, self._next, self._awaits_worker = work(), inputs, None, False
            else:
                self._next = inputs, work
                self._worker = self._worker or self._owner.run_worker(self._run)
        return self.value if inputs == self._inputs else None

    async def wait(self) -> None:
        if self._worker and self.busy:
            with suppress(WorkerCancelled):
                await self._worker.wait()

    async def _run(self) -> None:
        while self._next:
            (inputs, work), self._next, self._awaits_worker = self._next, None, True
            try:
                value = await asyncio.to_thread(work)
                if self._awaits_worker:
                    self.value, self._inputs, self.error = value, inputs, ""
            except SchedtuiError as error:
                self.error = str(error)
                if isinstance(error, StoreUnavailable):
                    self._session.fail(error)
        self._worker, self._awaits_worker = None, False
        if self._owner.is_attached:
            self._arrived()
