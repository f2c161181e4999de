"""What a runner's lines have in common."""

import math
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from msgspec import Struct

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import FAILURES, Row, Status
from schedtui_engine.model.record import Changes
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.runner.keeper import Keeper
from schedtui_engine.runner.observer import Observer
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.recorder import Bulletin, Recorded
from schedtui_engine.store.retrying import RetryingStore


class Summary(Struct):
    counts: Counter[Status]  # How each claimed row left the runner's hands.
    attempts: int = 0
    remaining: int = 0  # Slots that the last pass left past its cap.
    failed: bool = False


class Code(Struct, frozen=True, eq=False):
    """A release, and the keeper that has it loaded."""

    keeper: Keeper
    deployment: Deployment


class Crew:
    def __init__(self, store: RetryingStore, settings: Settings, clock: Clock, observer: Observer) -> None:
        self.store, self.settings, self.clock, self.observer = store, settings, clock, observer
        self.lease_holder = LeaseHolder(store.direct, settings.host, settings.lease_seconds, clock)
        self.notifier = Notifier(settings, observer.problem)
        self.secrets = settings.secrets
        self.bulletin = Bulletin()
        self.summary = Summary(Counter())
        self.cancelled: frozenset[tuple[str, int]] = frozenset()  # Run ids, each with its attempt.
        self.stop_at = math.inf  # On the clock's monotonic time: when a shutdown signals what still runs.
        self.store_away = False
        self.crash: BaseException | None = None
        self._jobs: list[Code] = []
        # A fork costs more for each worker that is alive, so in a rush short tasks get to end while others start.
        self.hiring = threading.Semaphore(2)
        self._winding_down = 0
        self._turn = threading.Lock()
        self._wakeups: SimpleQueue[None] = SimpleQueue()  # Unlike an Event, safe to use in a signal handler.

    @property
    def stopping(self) -> bool:
        return self.stop_at < math.inf

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    @property
    def only_winding_down(self) -> bool:
        """Whether every row is recorded, although workers may still be exiting."""
        with self._turn:
            return len(self._jobs) == self._winding_down

    def uses(self, code: Code) -> bool:
        return code in self._jobs

    def begin(self, code: Code, job: Callable[[], None], *, winding_down: bool = False) -> None:
        def work() -> None:
            try:
                job()
            except BaseException as error:
                # Rows may be left under our lease. Only the runner's end would free them.
                self.crash = self.crash or error
            finally:
                with self._turn:
                    self._jobs.remove(code)
                    self._winding_down -= winding_down
                self.wake()

        with self._turn:
            self._jobs.append(code)
            self._winding_down += winding_down
        threading.Thread(target=work, daemon=True).start()

    def count(self, recorded: Recorded) -> None:
        with self._turn:
            self.summary.counts[recorded.row.status] += 1
            self.summary.attempts += recorded.ran
            self.summary.failed |= recorded.ran and recorded.row.status in FAILURES

    def warn(self, row: Row, text: str) -> None:
        """Records trouble that cannot change the run's result."""
        self.observer.problem(f"{row.task}: {text}")
        self.amend(row, warning=text)

    def amend(self, row: Row, **fields: Any) -> None:
        """Notes something on the row if the store is there. It never waits."""

        def decide(changes: Changes) -> None:
            stored = self.store.direct.get(Row, row.id)
            if stored and len(stored.attempts) == len(row.attempts):
                changes.put(stored, **fields)

        with suppress(StoreError):
            self.store.direct.update(decide)

    def wake(self) -> None:
        self._wakeups.put(None)

    def sleep(self, seconds: float) -> None:
        """Until a line ends, a signal comes or the time is up."""
        with suppress(Empty):
            self._wakeups.get(timeout=self.clock.real_wait(seconds))
            while True:
                self._wakeups.get_nowait()
