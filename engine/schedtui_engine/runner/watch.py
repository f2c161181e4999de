"""What the runner looks out for while a worker is busy."""

import time
from collections.abc import Callable

from msgspec import Struct

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.processes.messages import Result
from schedtui_engine.runner.capture import Capture
from schedtui_engine.runner.crew import Crew
from schedtui_engine.timing.moments import span

_FLUSH_EVERY = 0.1
_HOOK_GRACE = 2  # Seconds past a shutdown's deadline, so that an interrupted run's hooks still get their turn.


class Limits(Struct, frozen=True):
    stop_after: float | None
    subject: str  # What is running, unless it is the task's own work.
    line_waits: float | None = None
    overdue_after: float | None = None


class Watcher:
    def __init__(
        self,
        crew: Crew,
        limits: Limits,
        running: Row | None = None,
        capture: Capture | None = None,
        go_on_without: Callable[[], None] | None = None,
        on_overdue: Callable[[Row, float, str], None] | None = None,
    ) -> None:
        self._crew, self._limits, self._running, self._capture = crew, limits, running, capture
        self._go_on_without, self._on_overdue = go_on_without, on_overdue
        self._began = crew.clock.monotonic()
        self._flushed = time.monotonic()

    def __call__(self) -> Result | None:
        crew, limits, running, capture = self._crew, self._limits, self._running, self._capture
        now = crew.clock.monotonic()
        elapsed = now - self._began
        if running and capture and capture.has_news and time.monotonic() - self._flushed >= _FLUSH_EVERY:
            if not crew.store_away:
                capture.flush(crew.store.direct)
            self._flushed = time.monotonic()
        if running and self._on_overdue and limits.overdue_after is not None and elapsed >= limits.overdue_after:
            self._on_overdue(running, elapsed, capture.end if capture else "")
            self._on_overdue = None
        if self._go_on_without and limits.line_waits is not None and elapsed >= limits.line_waits:
            self._go_on_without()

        if running and (running.id, len(running.attempts)) in crew.cancelled:
            return Result(Status.CANCELLED)
        if now >= crew.stop_at and (running or elapsed >= _HOOK_GRACE):
            return Result(Status.INTERRUPTED, None, "its runner shut down")
        if limits.stop_after is None or elapsed < limits.stop_after:
            return None
        if limits.subject:
            return Result(Status.FAILED, None, f"{limits.subject} took more than {span(limits.stop_after)}")
        return Result(Status.TIMED_OUT, None, f"still running after its time-out of {limits.stop_after:g}s")
