"""Holding a lease."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.record import Changes
from schedtui_engine.state import process_table
from schedtui_engine.store.contract import Get, Store

_SAFE_PART = 0.85  # Of a lease: guarded work stops this far in, well before anyone may take it over.


class LeaseHolder:
    """The lease is written when it is first needed, so an idle tick has none."""

    def __init__(self, store: Store, host: str, seconds: float, clock: Clock) -> None:
        self.id = os.urandom(8).hex()
        self.release = ""
        self.stopping = False
        self.deadline = math.inf  # On `time.monotonic()`: until when nobody else can take our runs.
        self.on_deadline: Callable[[float], object] = lambda _: None
        self._store, self._host, self._seconds, self._clock = store, host, seconds, clock
        self._renewed: tuple[float, float] | None = None
        self._lapsed_at = -math.inf
        self._missed_at = -math.inf  # When a renewal last found the lease missing, even if that renewal then failed.
        self._clock_offset = 0.0
        self._turn = threading.Lock()
        self._ended = threading.Event()
        self._renewer: threading.Thread | None = None

    @property
    def store_now(self) -> float:
        return self._clock.now() + self._clock_offset

    def lapsed_since(self, moment: float) -> bool:
        return time.monotonic() >= self.deadline or self._lapsed_at >= moment

    def ensure(self, store: Store | None = None) -> None:
        """Renews it unless it is fresh. Call it before taking anything on."""
        if self._until_renewal() <= 0:
            self.renew(store)

    def renew(self, store: Store | None = None) -> None:
        store = store or self._store

        def decide(changes: Changes) -> tuple[float, float, float]:
            began, now, monotonic = time.monotonic(), self._clock.now(), self._clock.monotonic()
            held, reading = self._renewed is not None, store.read(query := Get(Lease, (self.id,)))
            self._clock_offset = reading.now - self._clock.now()
            stored = reading.one(query)
            if held and not stored:
                self._missed_at = max(self._missed_at, began)
            lease = stored or Lease(id=self.id, host=self._host, process=process_table.this_process(), expires_at=0)
            fields = {"release": self.release, "stopping": self.stopping, "reprieved": False}
            changes.put(lease, expires_at=reading.now + self._seconds, **fields)
            return began, now, monotonic

        began, now, monotonic = store.update(decide)
        with self._turn:
            if store.shared:
                if self._missed_at > self._lapsed_at or time.monotonic() >= self.deadline:
                    self._lapsed_at = time.monotonic()
                    # The monotonic clock stops while a machine sleeps, so the old deadline may not have passed.
                    self.on_deadline(0)
                self.deadline = began + self._seconds * _SAFE_PART
                self.on_deadline(self.deadline)
            self._renewed = now, monotonic

    def keep_renewing(self) -> None:
        if self._renewer is None:
            self._renewer = threading.Thread(target=self._renew_until_ended, daemon=True)
            self._renewer.start()

    def end(self) -> None:
        self._ended.set()
        if self._renewer:
            self._renewer.join()

        def decide(changes: Changes) -> None:
            if lease := self._store.get(Lease, self.id):
                changes.delete(lease)

        with suppress(StoreError):  # It lapses by itself.
            if self._renewed:
                self._store.update(decide)

    def _until_renewal(self) -> float:
        if self._renewed is None or time.monotonic() >= self.deadline:
            return 0
        now, monotonic = self._renewed
        return self._seconds / 4 - max(abs(self._clock.now() - now), self._clock.monotonic() - monotonic)

    def _renew_until_ended(self) -> None:
        while not self._ended.wait(self._clock.real_wait(self._until_renewal())):
            try:
                self.ensure()
            except StoreError:
                self._ended.wait(min(self._seconds / 10, 1))
