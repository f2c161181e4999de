"""Moves a whole state from one store to another."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.control import Audit, Control, new_state_id
from schedtui_engine.model.fleet import Activity, Lease, Lock, Server
from schedtui_engine.model.ledger import Chunk, Row, Unsettled
from schedtui_engine.model.record import Changes, Record
from schedtui_engine.model.schedules import Catalog
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.store.contract import AFTER_ALL, All, Conflict, Query, Scan, Store
from schedtui_engine.store.format import Format
from schedtui_engine.store.kinds import KINDS

_COPIED = tuple(kind for kind in KINDS if kind not in (Lease, Lock, Activity))
_PAGE = 1000
_PAGE_OF_OUTPUT = 200
_ADVICE = "Stop every runner, and the cron line that ticks, then copy again."


def copy_state(source: Store, target: Store, progress: Callable[[str, int], None] | None = None) -> dict[str, int]:
    """Gives the number of records copied to each table, and tells `progress` the table and its count so far.

    Until the last commit the target is marked as unfinished, and opens only with `Mode.COPY`, to be copied to again.
    """
    require_stopped(source)
    activity = _activity(source)
    copy = _Copy(target)
    counts = {}
    for kind in _COPIED:
        counts[kind.TABLE] = 0
        for page in _pages(source, kind):
            copy.add(page)
            counts[kind.TABLE] += len(page)
            if progress:
                progress(kind.TABLE, counts[kind.TABLE])
    if _activity(source) != activity:
        raise Refused(f"The state at {source.label} changed during the copy, which is unfinished. {_ADVICE}")
    copy.finish()
    return counts


class _Copy:
    """Each commit rewrites the target's marker, so that of two copies at once only the later goes on."""

    def __init__(self, target: Store) -> None:
        self._target = target
        (self._marker,) = target.find(All(Format))
        if not self._marker.copying and any(next(_pages(target, kind), None) for kind in KINDS):
            raise Refused(f"There is already a state at {target.label}. Copy to an empty database, or another prefix.")
        self._commit(Changes())
        for kind in _COPIED:  # What an interrupted copy left.
            for page in _pages(target, kind):
                changes = Changes()
                for record in page:
                    changes.delete(record)
                self._commit(changes)

    def add(self, records: list[Record]) -> None:
        changes = Changes()
        for record in records:
            # The copy gets a new id. Otherwise it would look restored, and the hosts' witnesses would apply to both
            # states.
            own = {"identity": "", "state_id": new_state_id()} if isinstance(record, Control) else {}
            changes.put(replace(record, stamp=0), **own)
        self._commit(changes)

    def finish(self) -> None:
        self._commit(Changes(), copying=False)

    def _commit(self, changes: Changes, *, copying: bool = True) -> None:
        self._marker = changes.put(self._marker, copying=copying)
        try:
            self._target.commit(changes)
        except Conflict:
            raise Refused(f"Something else is writing to {self._target.label}. The copy is unfinished.") from None


def _pages(store: Store, kind: type[Record]) -> Iterator[list[Record]]:
    if kind.INDEXES and kind is not Timeline:  # Every record of the other kinds is in its first index.
        yield from store.pages(Scan(kind, kind.INDEXES[0]), _PAGE_OF_OUTPUT if kind is Chunk else _PAGE)
    elif records := store.find(All(kind)):
        yield records


def require_stopped(source: Store) -> None:
    leases = All(Lease)
    reading = source.read(leases)
    for lease in reading[leases]:
        if lease.expires_at > reading.now:
            raise Refused(f"A runner on {lease.host} is using {source.label}. {_ADVICE}")
    for row in source.each(Scan(Row, "unsettled", Unsettled.OPEN.prefix(), Unsettled.PARKED.prefix(AFTER_ALL))):
        if row.owner:
            advice = f"If that runner died, one more tick settles it. {_ADVICE}"
            raise Refused(f"A runner still has a run of {row.task}, which is {row.status}. {advice}")


def _activity(store: Store) -> set[tuple[str, str, int]]:
    """Versions of the records of which every tick and every action of an operator changes one."""
    queries: list[Query[Any]] = [All(kind) for kind in (Server, Lease, Timeline, Catalog, Control)]
    queries.append(Scan(Audit, "by_time", reverse=True, limit=1))
    reading = store.read(*queries)
    return {(record.TABLE, record.id, record.stamp) for query in queries for record in reading[query]}
