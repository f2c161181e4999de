"""Wraps a store, and retries each call while it is unreachable."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Query, Reading, Store

T = TypeVar("T")

_LONGEST_PAUSE = 1.0


class RetryingStore(Store):
    """Tries again until the store is back, for at most `seconds` at a time, or until `give_up_at`."""

    def __init__(self, store: Store, seconds: float) -> None:
        self.label, self.shared = store.label, store.shared
        self.direct = store
        self.give_up_at = math.inf
        self._seconds = seconds

    def read(self, *queries: Query[Any]) -> Reading:
        return self._retry(self.direct.read, *queries)

    def _write(self, changes: Changes) -> None:
        self._retry(self.direct.commit, changes)

    def close(self) -> None:
        self.direct.close()

    def _retry(self, call: Callable[..., T], *arguments: Any) -> T:
        began, pause = time.monotonic(), 0.02
        while True:
            try:
                return call(*arguments)
            except StoreError:
                if time.monotonic() >= min(began + self._seconds, self.give_up_at):
                    raise
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
