"""What every backend shares: one connection behind a mutex, opened again after any failure."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from msgspec import DecodeError, json

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState, Refused, StoreError, StoreUnavailable
from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.contract import Conflict, Get, Query, Reading, Store
from schedtui_engine.store.format import FORMAT, VERSION, Format, Mode
from schedtui_engine.text.masking import without_passwords

T = TypeVar("T")
Bodies = Sequence[str | bytes]

PATIENCE = 4.5  # Seconds of silence after which a store is out of reach.
QUERIES_PER_READ = 100
_IDLE_LIMIT = 120  # Seconds. Firewalls forget an idle connection after four minutes or more, and tell neither end.

MARKER = Get(Format, (FORMAT,))


class ConnectedStore(Store):
    driver_errors: tuple[type[Exception], ...]

    def __init__(self, label: str, prefix: str, mode: Mode, clock: Clock | None) -> None:
        self.label = label
        self.prefix = prefix
        self.mode = mode
        self._clock = clock
        self._mutex = threading.Lock()
        self._connected = False
        self._used_at = 0.0
        self._identity = ""  # As of the latest `_fetch`.
        self._outage: StoreUnavailable | None = None

    @abstractmethod
    def _connect(self) -> Bodies:
        """Connects, and answers `MARKER`."""

    @abstractmethod
    def _create(self, marker: Changes) -> None:
        """Makes an empty state. Raises `Conflict` if another process got there first."""

    @abstractmethod
    def _disconnect(self) -> None:
        """Never fails, connected or not."""

    @abstractmethod
    def _fetch(self, queries: Sequence[Query[Any]]) -> tuple[float, Sequence[Bodies]]:
        """The store's clock, and the JSON that answers each query."""

    @abstractmethod
    def _apply(self, changes: Changes) -> None: ...

    @abstractmethod
    def _explain(self, error: Exception) -> StoreError:
        """What one of `driver_errors` means to the user."""

    @abstractmethod
    def _inspect(self) -> list[str]:
        """The warnings."""

    def _accept(self) -> None:
        """Called once the state is known to be ours."""

    def _is_stale(self) -> bool:
        return time.time() - self._used_at > _IDLE_LIMIT

    def open(self) -> None:
        self._call(lambda: None)

    def close(self) -> None:
        with self._mutex:
            self._drop()

    def warnings(self) -> list[str]:
        return self._call(self._inspect, repeatable=True)

    def read(self, *queries: Query[Any]) -> Reading:
        answers: dict[Query[Any], list[Any]] = {}
        for first in range(0, len(queries) or 1, QUERIES_PER_READ):
            batch = queries[first : first + QUERIES_PER_READ]
            now, found = self._call(self._fetch, batch, repeatable=True)
            for query, bodies in zip(batch, found, strict=True):
                answers[query] = self._decode(query.kind, bodies)
        return Reading(self._clock.now() if self._clock else now, answers, self._identity)

    def commit(self, changes: Changes) -> None:
        if changes and self.mode is Mode.READ:
            raise Refused(f"The state at {self.label} is open for reading only.")
        super().commit(changes)

    def _write(self, changes: Changes) -> None:
        self._call(self._apply, changes)

    def _call(self, action: Callable[..., T], *arguments: object, repeatable: bool = False) -> T:
        outage = self._outage
        with self._mutex:
            if self._outage is not outage:  # Threads in line share one time-out, rather than take one each.
                raise StoreUnavailable(str(self._outage))
            if self._connected and self._is_stale():
                self._drop()
            reused, started = self._connected, time.monotonic()
            try:
                try:
                    return self._attempt(action, arguments)
                except StoreUnavailable:
                    if not (repeatable and reused and time.monotonic() - started < 1):
                        raise
                    return self._attempt(action, arguments)  # The server had closed an idle connection.
            except StoreUnavailable as error:
                self._outage = error
                raise

    def _attempt(self, action: Callable[..., T], arguments: tuple[object, ...]) -> T:
        try:
            if not self._connected:
                self._establish()
            self._used_at = time.time()
            return action(*arguments)
        except Conflict:
            raise
        except BaseException as error:  # Even Ctrl-C: a reply or a transaction may be pending.
            self._drop()
            if isinstance(error, self.driver_errors):
                raise self._explain(error) from None
            raise

    def _establish(self) -> None:
        found = self._decode(Format, self._connect())
        if not found and not self.mode.creates:
            raise self._no_state()
        while not found:
            marker = Changes()
            found = [marker.put(Format(version=VERSION, prefix=self.prefix))]
            try:
                self._create(marker)
            except Conflict:
                found = self._decode(Format, self._fetch([MARKER])[1][0])
        found[0].check(self.label, self.prefix, self.mode)
        self._accept()
        self._connected = True

    def _drop(self) -> None:
        self._connected = False
        self._disconnect()

    def _decode(self, kind: type[Record], bodies: Bodies) -> list[Any]:
        try:
            return list(map(_decoder(kind), bodies))
        except (DecodeError, UnicodeError, TypeError) as error:
            raise self._unusable(f"a record in {self.prefix}{kind.TABLE} is damaged ({error})") from None

    def _no_state(self) -> NoState:
        where = f"{self.label} with the prefix {self.prefix!r}" if self.shared else self.label
        return NoState(f"There is no state at {where} yet. The first tick creates it.")

    def _unusable(self, cause: str) -> StoreError:
        return StoreError(f"The state at {self.label} cannot be used: {_one_line(cause)}")

    def _unavailable(self, cause: str) -> StoreUnavailable:
        return StoreUnavailable(f"The state at {self.label} is unavailable: {_one_line(cause)}")


def possible_ids(query: Get[Any]) -> list[str]:
    """The ids that could exist, once each. Others come from users' typing, and some would upset a driver."""
    return [id for id in dict.fromkeys(query.ids) if id.isascii() and id.isprintable()]


@cache
def _decoder(kind: type[Record]) -> Callable[[str | bytes], Record]:
    return json.Decoder(kind).decode


def _one_line(text: str) -> str:
    return without_passwords(" ".join(text.split()))
