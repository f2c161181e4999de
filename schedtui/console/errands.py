"""Work that may wait on the store, done off the UI thread."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from schedtui_engine.base.errors import SchedtuiError

T = TypeVar("T")


class _Errand(NamedTuple):
    work: Callable[[], Any]
    then: Callable[[Any], object]
    failed: Callable[[SchedtuiError], object]


class Errands:
    """One errand for each name is in flight. Of those that queue behind it, only the newest is run."""

    def __init__(self) -> None:
        self.deliver: Callable[..., object] = lambda *_: None  # Calls its arguments on the UI thread.
        self._next: dict[Hashable, _Errand | None] = {}

    @property
    def idle(self) -> bool:
        return not self._next

    def busy(self, name: Hashable) -> bool:
        return name in self._next

    def run(
        self,
        name: Hashable,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[SchedtuiError], object],
    ) -> None:
        if name in self._next:
            self._next[name] = _Errand(work, then, failed)
        else:
            self._start(name, _Errand(work, then, failed))

    def _start(self, name: Hashable, errand: _Errand) -> None:
        def work() -> None:
            try:
                self.deliver(self._finish, name, errand.then, errand.work())
            except SchedtuiError as error:
                self.deliver(self._finish, name, errand.failed, error)
            except Exception as error:
                self.deliver(_raise, error)

        self._next[name] = None
        # A daemon, so that quitting never waits for a store that hangs.
        threading.Thread(target=work, daemon=True).start()

    def _finish(self, name: Hashable, then: Callable[[Any], object], result: object) -> None:
        if following := self._next.pop(name):
            self._start(name, following)
        then(result)


def _raise(error: Exception) -> None:
    raise error
