"""What the threads of one runner share."""

import math
import os
from collections import Counter
from contextlib import suppress
from queue import Empty, SimpleQueue

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.api.origin import Origin
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import Changes
from schedtui_engine.model.release import Outlets
from schedtui_engine.model.task import Task
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.notify.outbox import Outbox
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.processes.loader import Code
from schedtui_engine.runner.log import Log
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.recorder import Recorder
from schedtui_engine.store.contract import Store
from schedtui_engine.store.retrying import RetryingStore
from schedtui_engine.text.masking import Secrets


class Summary(Struct):
    counts: Counter[Status]  # How each claimed row left the runner's hands.
    attempts: int = 0
    remaining: int = 0  # Slots that the last pass left past its cap.
    failed: bool = False
    log_is_stuck: bool = False  # Its reader has stopped reading, so a last write to it would never return.


class ActiveRelease(Struct, frozen=True, eq=False):
    """The tasks that a plan was made with, and the code that runs them."""

    code: Code
    deployment: Deployment
    tasks: dict[str, Task]  # By the id of their ledger, as the plan knew them.
    recipes: dict[str, bytes]  # Of the dynamic tasks, by definition id.

    def outlets_of(self, task: Task) -> Outlets | None:
        outlets = self.deployment.release.outlets
        return outlets.get(task.definition_id) if outlets else None


class Context:
    def __init__(self, store: Store, settings: Settings, clock: Clock, log: Log, patience: float) -> None:
        """`patience` is how many seconds a start or a result waits for a store that is away."""
        self.store, self.settings, self.clock, self.log = store, settings, clock, log
        self.retrying_store = RetryingStore(store, patience)
        self.lease_holder = LeaseHolder(store, settings.host, settings.lease_seconds, clock)
        self.recorder = Recorder(self.retrying_store, settings, self.lease_holder, clock)
        self.notifier = Notifier(settings, log.problem)
        self.outbox = Outbox(store, settings, clock, log.problem)
        self.secrets = Secrets.of(os.environ, settings.secrets)
        self._origin = Origin(
            settings.location, settings.prefix, settings.host, settings.lease_seconds, self.lease_holder.id
        )
        self.summary = Summary(Counter())
        self.cancelled: frozenset[tuple[str, int]] = frozenset()  # Run ids, each with its attempt.
        self.stop_at = math.inf  # On the clock's monotonic time: when a shutdown signals what still runs.
        self.store_away = False
        self.crash: BaseException | None = None
        self.retries: SimpleQueue[float] = SimpleQueue()  # When slots that have just failed are to be tried again.
        self.unblocked = False  # A run has ended that other slots may wait for.
        self.ended: Counter[bool] = (
            Counter()
        )  # Background rows that have left its hands, by whether they are functions.
        self.unclaimed = 0  # Rows that wait for a server that can take them.
        self._wakeups: SimpleQueue[None] = SimpleQueue()  # Unlike an Event, safe to use in a signal handler.

    @property
    def stopping(self) -> bool:
        return self.stop_at < math.inf

    def origin(self) -> Origin:
        """For a run that begins now."""
        if (interrupts := self.recorder.control.interrupts) != self._origin.interrupts:
            self._origin = replace(self._origin, interrupts=interrupts)
        return self._origin

    def fail(self, error: BaseException) -> None:
        """Ends the runner. Rows may be left under its lease, and only its end would free them."""
        self.crash = self.crash or error
        self.wake()

    def warn(self, row: Row, text: str) -> None:
        """Notes on the row, if the store is there, trouble that cannot change the run's result."""

        def decide(changes: Changes) -> None:
            stored = self.store.get(Row, row.id)
            if stored and len(stored.attempts) == len(row.attempts):
                changes.put(stored, warning=text)

        self.log.problem(f"{row.task}: {text}")
        with suppress(StoreError):
            self.store.update(decide)

    def finish(self) -> None:
        """Waits for the alerts, pings and mail that are on their way."""
        self.outbox.finish()
        self.notifier.finish()

    def wake(self) -> None:
        self._wakeups.put(None)

    def sleep(self, seconds: float) -> None:
        """For the main thread. It returns early when there is news or a signal."""
        with suppress(Empty):
            self._wakeups.get(timeout=self.clock.real_wait(seconds))
            while True:
                self._wakeups.get_nowait()
