"""The limits on a job, and what the runner does when one is reached."""

import asyncio
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.processes.protocol import Result
from schedtui_engine.runner.context import Context
from schedtui_engine.timing.moments import span

_HOOK_GRACE = 2  # Seconds past a shutdown's deadline, so that an interrupted run's hooks still get their turn.
_LOAD_GRACE = 15  # The same, for a hook whose worker has yet to load.


class Limits(Struct, frozen=True, gc=False):
    stop_after: float | None
    subject: str  # What is running, unless it is the task's own work.
    line_waits: float | None = None
    overdue_after: float | None = None
    worker_wait: float | None = None  # How long it may wait for a worker.


class Watch:
    """One job under way. The dispatcher checks it several times a second."""

    def __init__(self, context: Context, limits: Limits, running: Row | None) -> None:
        self.limits, self.running = limits, running
        self.began = context.clock.monotonic()
        self.overdue_after = limits.overdue_after
        self.verdict: Result | None = None  # Why it was stopped.
        self.acquiring: asyncio.Future[Any] | None = None
        self.stop: Callable[[], object] = lambda: None
        self.group: Callable[[], int] = lambda: 0  # Its process group, once it has one.
        self.on_overdue: Callable[[Row, float], None] | None = None
        self.go_on_without: Callable[[], None] | None = None
        self.progress_file = ""
        self.peak_memory = 0  # The most that a sample has seen.
        self._context = context

    def check(self, now: float) -> None:
        elapsed, limits = now - self.began, self.limits
        if self.running and self.on_overdue and self.overdue_after is not None and elapsed >= self.overdue_after:
            announce, self.on_overdue = self.on_overdue, None
            announce(self.running, elapsed)
        if self.go_on_without and limits.line_waits is not None and elapsed >= limits.line_waits:
            self.go_on_without()
        if not self.verdict and (verdict := self._verdict(now, elapsed)):
            self.verdict = verdict
            self.acquiring.cancel() if self.acquiring else self.stop()

    def _verdict(self, now: float, elapsed: float) -> Result | None:
        context, limits, running = self._context, self.limits, self.running
        if running and (running.id, len(running.attempts)) in context.cancelled:
            return Result(Status.CANCELLED)
        if now >= context.stop_at and (running or elapsed >= (_LOAD_GRACE if self.acquiring else _HOOK_GRACE)):
            return Result(Status.INTERRUPTED, None, "its runner shut down")
        if self.acquiring:
            too_long = limits.worker_wait is not None and elapsed >= limits.worker_wait
            return Result(Status.FAILED, None, f"no worker was free within {span(elapsed)}") if too_long else None
        if limits.stop_after is None or elapsed < limits.stop_after:
            return None
        if limits.subject:
            return Result(Status.FAILED, None, f"{limits.subject} took more than {span(limits.stop_after)}")
        return Result(Status.TIMED_OUT, None, f"still running after its time-out of {limits.stop_after:g}s")
