"""A store that keeps its writes in memory, over a real one that it only reads."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, TypeVar

from msgspec.structs import astuple, replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.contract import Get, Query, Reading, Scan, Store

R = TypeVar("R", bound=Record)


class _WrittenIndex:
    """The written records of one kind, in the order of one index. It is sorted when it is next read."""

    def __init__(self, name: str, records: dict[str, Any]) -> None:
        self.stale = set(records)
        self._name, self._records = name, records
        self._positions: dict[str, str] = {}
        self._sorted: list[tuple[str, str]] = []

    def between(self, start: str, stop: str) -> list[Any]:
        if self.stale:
            for id in self.stale:
                if (position := getattr(self._records[id], self._name, None)) is None:
                    self._positions.pop(id, None)
                else:
                    self._positions[id] = position
            self._sorted = sorted(zip(self._positions.values(), self._positions, strict=True))
            self.stale = set()
        found = self._sorted[bisect_left(self._sorted, (start,)) : bisect_left(self._sorted, (stop,))]
        return [self._records[id] for _, id in found]


class OverlayStore(Store):
    """It is for one thread, so no commit conflicts. Its time is `clock`'s, which may be in the future.

    The real store is asked each question once, so what runners do meanwhile does not change an answer.
    """

    def __init__(self, real: Store, clock: Clock) -> None:
        self.label, self.shared = real.label, real.shared
        self._real, self._clock = real, clock
        self._identity = ""
        self._answers: dict[tuple[Any, ...], list[Any]] = {}
        self._by_id: dict[type[Record], dict[str, Any]] = defaultdict(dict)  # The real records that were asked for.
        self._written: dict[type[Record], dict[str, Any]] = defaultdict(dict)  # None for one that was deleted.
        self._indexes: dict[type[Record], dict[str, _WrittenIndex]] = defaultdict(dict)

    def read(self, *queries: Query[Any]) -> Reading:
        self._fetch(queries)
        return Reading(self._clock.now(), {query: self._answer(query) for query in queries}, self._identity)

    def written(self, kind: type[R]) -> Iterator[R]:
        """The records that differ from the real ones, but for those that were deleted."""
        return filter(None, self._written[kind].values())

    def _write(self, changes: Changes) -> None:
        for write in changes:
            self._written[write.kind][write.id] = write.record
            for index in self._indexes[write.kind].values():
                index.stale.add(write.id)

    def close(self) -> None:
        """The real store belongs to the caller."""

    def _fetch(self, queries: tuple[Query[Any], ...]) -> None:
        asked: list[Query[Any]] = []
        for query in queries:
            if isinstance(query, Get):
                known, written = self._by_id[query.kind], self._written[query.kind]
                if ids := [id for id in query.ids if id not in known and id not in written]:
                    asked.append(Get(query.kind, ids))
            elif astuple(query) not in self._answers:
                asked.append(query)
        if not asked:
            return
        reading = self._real.read(*asked)
        self._identity = reading.identity
        for query in asked:
            if isinstance(query, Get):
                self._by_id[query.kind] |= dict.fromkeys(query.ids) | {each.id: each for each in reading[query]}
            else:
                self._answers[astuple(query)] = reading[query]

    def _answer(self, query: Query[Any]) -> list[Any]:
        written = self._written[query.kind]
        if isinstance(query, Get):
            real = self._by_id[query.kind]
            return [each for id in dict.fromkeys(query.ids) if (each := written[id] if id in written else real[id])]
        if isinstance(query, Scan):
            return self._merged(query, self._unreplaced(query, query.limit))[: query.limit]
        return [*(each for each in self._answers[astuple(query)] if each.id not in written), *self.written(query.kind)]

    def _unreplaced(self, scan: Scan[Any], wanted: int | None) -> list[Any]:
        """The real records that no write has replaced. Those that one has make room for more beyond the limit."""
        found, written = self._answers[astuple(scan)], self._written[scan.kind]
        kept = [record for record in found if record.id not in written]
        if wanted is None or len(kept) >= wanted or len(found) != scan.limit:
            return kept
        self._fetch((wider := replace(scan, limit=len(found) * 4),))
        return self._unreplaced(wider, wanted)

    def _merged(self, scan: Scan[Any], kept: list[Any]) -> list[Any]:
        indexes = self._indexes[scan.kind]
        if scan.index not in indexes:
            indexes[scan.index] = _WrittenIndex(scan.index, self._written[scan.kind])
        own = indexes[scan.index].between(scan.start, scan.stop)
        if kept and own:
            return sorted(kept + own, key=attrgetter(scan.index), reverse=scan.reverse)
        return kept or (own[::-1] if scan.reverse else own)
