"""What every backend shares: one connection behind a mutex, opened again after any failure."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from msgspec import DecodeError, json

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState, Refused, StoreError, StoreUnavailable
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Conflict, Get, Query, Reading, Store
from schedtui_engine.store.format import FORMAT, VERSION, Format, Mode
from schedtui_engine.text.masking import without_passwords

T = TypeVar("T")

PATIENCE = 4.5  # Seconds of silence after which a store is out of reach.
QUERIES_PER_READ = 100
_IDLE_LIMIT = 120  # Seconds. Firewalls forget an idle connection after four minutes or more, and tell neither end.

MARKER = Get(Format, (FORMAT,))


class Fetched(NamedTuple):
    now: float
    identity: str
    answers: Sequence[Sequence[Any]]  # For each query, its records as the backend keeps them.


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
        self._outage: StoreUnavailable | None = None
        self._accepts_old_format = False

    @abstractmethod
    def _connect(self) -> Sequence[Any]:
        """Connects, and answers `MARKER`."""

    @abstractmethod
    def _create(self, marker: Changes) -> None:
        """Makes an empty state. Raises `Conflict` if another process got there first."""

    @abstractmethod
    def _disconnect(self) -> None:
        """Never fails, connected or not."""

    @abstractmethod
    def _fetch(self, queries: Sequence[Query[Any]]) -> Fetched: ...

    @abstractmethod
    def _records(self, query: Query[Any], answer: Sequence[Any]) -> list[Any]:
        """Decodes one of the answers that `_fetch` gave."""

    @abstractmethod
    def _apply(self, changes: Changes) -> None: ...

    @abstractmethod
    def _explain(self, error: Exception) -> StoreError:
        """What one of `driver_errors` means to the user."""

    @abstractmethod
    def _inspect(self) -> list[str]:
        """The warnings."""

    @abstractmethod
    def _prefixes(self) -> list[str]: ...

    def prefixes(self) -> list[str]:
        """Those of every state in the database, even if none has this store's. It closes the store."""
        try:
            self._connect()
            return sorted(self._prefixes())
        except self.driver_errors as error:
            raise self._explain(error) from None
        finally:
            self.close()

    def accept_old_format(self) -> None:
        """Lets a migration use this store."""
        self._accepts_old_format = True

    def _accept(self) -> None:
        """Called once the state is known to be ours."""

    def _is_stale(self) -> bool:
        return time.time() - self._used_at > _IDLE_LIMIT

    def open(self) -> None:
        self.call(lambda: None)

    def close(self) -> None:
        with self._mutex:
            self._drop()

    def warnings(self) -> list[str]:
        return self.call(self._inspect, repeatable=True)

    def read(self, *queries: Query[Any]) -> Reading:
        answers: dict[Query[Any], list[Any]] = {}
        for first in range(0, len(queries) or 1, QUERIES_PER_READ):
            batch = queries[first : first + QUERIES_PER_READ]
            now, identity, found = self.call(self._fetch, batch, repeatable=True)
            for query, answer in zip(batch, found, strict=True):
                answers[query] = self._decode(query, answer) if answer else []
        return Reading(self._clock.now() if self._clock else now, answers, identity)

    def commit(self, changes: Changes) -> None:
        if changes and self.mode is Mode.READ:
            raise Refused(f"The state at {self.label} is open for reading only.")
        super().commit(changes)

    def _write(self, changes: Changes) -> None:
        self.call(self._apply, changes)

    def call(self, action: Callable[..., T], *arguments: object, repeatable: bool = False) -> T:
        """Runs `action` with the connection open and to itself, and turns the driver's errors into ours."""
        outage = self._outage
        with self._mutex:
            # The store failed while this thread waited for the mutex, so do not wait out another time-out.
            if self._outage is not outage:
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
        found = self._decode(MARKER, self._connect())
        if not found and not self.mode.creates:
            raise self._no_state()
        while not found:
            marker = Changes()
            marker.put(Format(version=VERSION, prefix=self.prefix))
            with suppress(Conflict):
                self._create(marker)
            found = self._decode(MARKER, self._fetch([MARKER]).answers[0])
        found[0].check(self.label, self.prefix, self.mode)
        if not (found[0].is_current or self._accepts_old_format):
            raise found[0].as_error(self.label)
        self._accept()
        self._connected = True

    def _drop(self) -> None:
        self._connected = False
        self._disconnect()

    def _decode(self, query: Query[Any], answer: Sequence[Any]) -> list[Any]:
        try:
            return self._records(query, answer)
        except (DecodeError, UnicodeError, TypeError) as error:
            raise self.damaged(query.kind.TABLE, error) from None

    def damaged(self, table: str, error: Exception) -> StoreError:
        return self._unusable(f"a record in {self.prefix}{table} is damaged ({error})")

    def _no_state(self) -> NoState:
        where = f"{self.label} with the prefix {self.prefix!r}" if self.shared else self.label
        return NoState(f"There is no state at {where} yet. The first tick creates it.")

    def _unusable(self, cause: str) -> StoreError:
        return StoreError(f"The state at {self.label} cannot be used: {_one_line(cause)}")

    def _unavailable(self, cause: str) -> StoreUnavailable:
        return StoreUnavailable(f"The state at {self.label} is unavailable: {_one_line(cause)}")


def possible_ids(query: Get[Any]) -> list[str]:
    """The ids that could exist, once each. Any other was typed by a user, and a driver might refuse it."""
    return [id for id in dict.fromkeys(query.ids) if id.isascii() and id.isprintable()]


decoder: Callable[[Any], Callable[[str | bytes], Any]] = cache(lambda kind: json.Decoder(kind).decode)


def _one_line(text: str) -> str:
    return without_passwords(" ".join(text.split()))
