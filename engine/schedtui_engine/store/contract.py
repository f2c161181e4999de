"""All that the engine asks of a store: one batched read, and one batched compare-and-set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, Generic, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import StoreUnavailable
from schedtui_engine.model.record import Changes, Record

R = TypeVar("R", bound=Record)
T = TypeVar("T")

AFTER_ALL = "~"  # Sorts after every position.


class Conflict(Exception):
    """Another process changed a record first, and nothing was written. Expected: read again."""


class Query(Struct, Generic[R], frozen=True, eq=False):
    kind: type[R]


class All(Query[R], frozen=True, eq=False):
    """Every record of a kind, in no order. It is only for kinds that stay small."""


class Get(Query[R], frozen=True, eq=False):
    """Those of `ids` that exist, in no order."""

    ids: Sequence[str]


class Scan(Query[R], frozen=True, eq=False):
    """The records with `start <= position < stop` in one index, in its order."""

    index: str
    start: str = ""
    stop: str = AFTER_ALL
    reverse: bool = False
    limit: int | None = None


def under(kind: type[R], index: str, prefix: str, *, reverse: bool = False, limit: int | None = None) -> Scan[R]:
    return Scan(kind, index, prefix, prefix + AFTER_ALL, reverse, limit)


class Reading:
    """The answers to one read, with the store's clock and identity at that moment.

    The identity changes when a database is restored from a dump. It is empty on SQLite and Redis, which have none.
    A PostgreSQL role that may not ask for the cluster's number gets only the end of it.
    """

    def __init__(self, now: float, answers: dict[Query[Any], list[Any]], identity: str = "") -> None:
        self.now = now
        self.identity = identity
        self._answers = answers

    def __getitem__(self, query: Query[R]) -> list[R]:
        return self._answers[query]

    def one(self, query: Query[R]) -> R | None:
        return next(iter(self[query]), None)


class Store(ABC):
    """Safe to share between threads, never across a fork.

    A call that fails raises `StoreUnavailable` within a few seconds, and the next call connects again.
    """

    label: str  # Its path or URL, with no password.
    shared: bool  # Whether other machines can reach it, so that it has a clock of its own.

    @abstractmethod
    def read(self, *queries: Query[Any]) -> Reading:
        """Answers up to 100 queries from one consistent state, in one round trip. More may take several."""

    @abstractmethod
    def _write(self, changes: Changes) -> None:
        """Applies every write durably, or none and raises `Conflict`."""

    @abstractmethod
    def close(self) -> None: ...

    def warnings(self) -> list[str]:
        """What about the store's set-up could lose or leak state, and how to mend it."""
        return []

    def commit(self, changes: Changes) -> None:
        """After `StoreUnavailable`, commit the same `changes` again: they apply once, even if the first did arrive."""
        if not changes:
            return
        try:
            self._write(changes)
        except StoreUnavailable:
            changes.in_doubt = True
            raise
        except Conflict:
            if not (changes.in_doubt and self._holds(changes)):
                raise

    def update(self, decide: Callable[[Changes], T]) -> T:
        """Commits the changes that `decide` makes. After a conflict it calls `decide` again."""
        while True:
            changes = Changes()
            result = decide(changes)
            try:
                self.commit(changes)
            except Conflict:
                continue
            return result

    def find(self, query: Query[R]) -> list[R]:
        return self.read(query)[query]

    def get(self, kind: type[R], id: str) -> R | None:
        return next(iter(self.find(Get(kind, (id,)))), None)

    def pages(self, scan: Scan[R], size: int = 500) -> Iterator[list[R]]:
        """The whole of `scan`, one read at a time."""
        scan = replace(scan, limit=size)
        while page := self.find(scan):
            yield page
            if len(page) < size:
                return
            position = getattr(page[-1], scan.index)
            scan = replace(scan, stop=position) if scan.reverse else replace(scan, start=position + " ")

    def each(self, scan: Scan[R], size: int = 500) -> Iterator[R]:
        """The records of `pages`, one by one."""
        return chain.from_iterable(self.pages(scan, size))

    def _holds(self, changes: Changes) -> bool:
        ids: dict[type[Record], list[str]] = {}
        for write in changes:
            ids.setdefault(write.kind, []).append(write.id)
        queries = [Get(kind, of_kind) for kind, of_kind in ids.items()]
        reading = self.read(*queries)
        return any(record.stamp == changes.stamp for query in queries for record in reading[query])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
