"""The time-out of each step of a run, and what the runner does when one is reached."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.processes.children import Child, Children
from schedtui_engine.processes.dynamic import SOURCE_SECONDS
from schedtui_engine.processes.groups import KILL_AFTER
from schedtui_engine.processes.protocol import Result
from schedtui_engine.timing.moments import span

LONGEST_LINE_WAIT = 3600  # Seconds for which a line waits for a run with no time-out.
SHUT_DOWN = Result(Status.INTERRUPTED, None, "its runner shut down")

_HOOK_GRACE = 2  # Seconds past a shutdown's deadline, so that an interrupted run's hooks still get their turn.
_LOAD_GRACE = 15  # The same, for a hook whose worker has yet to load.


class Timeout(Struct, frozen=True, gc=False):
    stop_after: float | None
    subject: str  # What is running, unless it is the task's own work.
    line_waits: float | None = None

    @classmethod
    def of_work(cls, task: Task) -> "Timeout":
        return cls(task.timeout_seconds, "", None if task.timeout_seconds else LONGEST_LINE_WAIT)


FILTER = Timeout(60, "a filter")
STARTING = Timeout(10, "a listener")  # The task itself waits for `TaskStarting`.
BEFORE = Timeout(60, "a before hook")
HOOK = Timeout(60, "a hook", line_waits=5)
LISTENER = Timeout(60, "a listener", line_waits=5)
SOURCE = Timeout(SOURCE_SECONDS, "the source")


class Watch:
    """One step under way. The dispatcher checks it ten times a second."""

    def __init__(
        self, timeout: Timeout, children: Children, now: float, running: Row | None, go_on: Callable[[], None] | None
    ) -> None:
        self.began, self.running = now, running
        self.child: Child | None = None
        self.stop_waiting: Callable[[], object] = lambda: None  # For a step that has no process yet.
        self.verdict: Result | None = None  # Why it was stopped.
        self._timeout, self._children, self._go_on = timeout, children, go_on

    def check(self, now: float, stop_at: float, cancelled: frozenset[tuple[str, int]]) -> None:
        timeout, running, child = self._timeout, self.running, self.child
        if child and not child.pid and self._children.trouble:
            self.began = now  # Its time-out counts from when the machine has a process for it.
        elapsed = now - self.began
        if self._go_on and timeout.line_waits is not None and elapsed >= timeout.line_waits:
            self._go_on()
        if running and (running.id, len(running.attempts)) in cancelled:
            self.stop(Result(Status.CANCELLED))
        elif now >= stop_at and (running or elapsed >= (_HOOK_GRACE if child else _LOAD_GRACE)):
            self.stop(SHUT_DOWN)
        elif child and timeout.stop_after is not None and elapsed >= timeout.stop_after:
            if timeout.subject:
                self.stop(Result(Status.FAILED, None, f"{timeout.subject} took more than {span(timeout.stop_after)}"))
            else:
                self.stop(
                    Result(Status.TIMED_OUT, None, f"still running after its time-out of {timeout.stop_after:g}s")
                )

    def stop(self, verdict: Result, grace: float = KILL_AFTER) -> None:
        if not self.verdict:
            self.verdict = verdict
            self._children.stop(self.child, grace) if self.child else self.stop_waiting()

    def judged(self, result: Result) -> Result:
        """A step that was stopped gets the result of that stop, however its process then ended."""
        if not (verdict := self.verdict):
            return result
        error = f"{verdict.error}; {result.cut_off}".strip("; ")
        return replace(result, status=verdict.status, error=error, summary="", reason=None, launch=None, reading=None)
