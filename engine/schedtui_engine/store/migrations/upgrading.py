"""Runs migrations. Each commit also moves the marker on, so an upgrade can be resumed, and is never done twice."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec import DecodeError
from msgspec.structs import replace

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.control import Control
from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.connected import MARKER, ConnectedStore
from schedtui_engine.store.contract import Conflict, Get
from schedtui_engine.store.format import VERSION, Format, Upgrade
from schedtui_engine.store.migrations import format_1, format_2
from schedtui_engine.store.migrations.migration import Migration, OldTables
from schedtui_engine.store.migrations.redis import OldRedisTables
from schedtui_engine.store.migrations.sql import OldSqlTables
from schedtui_engine.store.redis.store import RedisStore
from schedtui_engine.store.sql.store import SqlStore

MIGRATIONS = {migration.version: migration for migration in (format_1.MIGRATION, format_2.MIGRATION)}
PAGE = 4000
_TAKE_OVER_AFTER = 2.0  # Seconds in which the marker has not moved.


def upgrade(store: ConnectedStore, progress: Callable[[int, int], None]) -> None:
    """Returns once the state has the present format, whichever process did the work."""
    upgrader = _Upgrader(store, progress)
    while not (marker := upgrader.marker()).is_current:
        try:
            upgrader.carry_on(marker)
        except Conflict:
            upgrader.wait_for_the_other()
        except StoreError:
            if upgrader.marker().stamp == upgrader.stamp:  # Otherwise another process dropped a table, as it finished.
                raise


class _Upgrader:
    def __init__(self, store: ConnectedStore, progress: Callable[[int, int], None]) -> None:
        self._store = store
        store.accept_old_format()
        assert isinstance(store, SqlStore | RedisStore)
        self._old: OldTables = OldSqlTables(store) if isinstance(store, SqlStore) else OldRedisTables(store)
        self._progress = progress
        self.stamp = 0  # Of the marker that this process is working from.

    def marker(self) -> Format:
        (marker,) = self._store.find(MARKER)
        return marker

    def wait_for_the_other(self) -> None:
        marker, moved_at = self.marker(), time.monotonic()
        while marker.upgrade and time.monotonic() - moved_at < _TAKE_OVER_AFTER:
            self._progress(marker.upgrade.done, marker.upgrade.total)
            time.sleep(0.1)
            if (latest := self.marker()) != marker:
                marker, moved_at = latest, time.monotonic()

    def carry_on(self, marker: Format) -> None:
        """Takes the state to the end of one migration."""
        self.stamp = marker.stamp
        if marker.version < VERSION:
            marker = self._begin(marker)
        assert marker.upgrade
        reached, migration = marker.upgrade, MIGRATIONS[marker.upgrade.from_version]
        for table in migration.paged[reached.step :]:
            while (page := self._old.page(migration, table, reached.after, PAGE))[0]:
                try:
                    records = [table.convert(each, self._store) for each in page[0]]
                except DecodeError as error:
                    raise self._store.damaged(migration.old_name(table.name), error) from None
                reached = replace(reached, after=page[1], done=reached.done + len(records))
                marker = self._commit(marker, records, reached)
            marker = self._commit(marker, (), reached := replace(reached, step=reached.step + 1, after=""))
        if reached.step == len(migration.paged):
            # The other tables are converted together, so they are taken from the format that has all of them.
            for records in () if _lacks_the_rest(reached.unfinished) else self._rest(migration, reached):
                marker = self._commit(marker, records, reached)
            marker = self._commit(marker, (), replace(reached, step=reached.step + 1))
        self._old.drop(migration)
        self._commit(marker, (), reached.unfinished)

    def _begin(self, marker: Format) -> Format:
        migration = MIGRATIONS[marker.version]
        upgrade = Upgrade(total=self._old.count(migration), from_version=marker.version, unfinished=marker.upgrade)
        # A backup from before the upgrade must get the same id, so that the hosts' witnesses notice its restore.
        upgrade = replace(upgrade, state_id=f"{marker.stamp:x}")
        self._progress(0, upgrade.total)
        changes = Changes()
        begun = changes.put(marker, version=VERSION, upgrade=upgrade)
        self._old.set_aside(migration, marker, changes)
        self.stamp = begun.stamp
        return begun

    def _rest(self, migration: Migration, upgrade: Upgrade) -> Iterator[list[Record]]:
        """Pages of those records that an earlier attempt has not stored."""
        names = set(migration.moved) - {table.name for table in migration.paged}
        tables = {name: self._old.read(migration, name) for name in names}
        kinds: dict[type[Record], dict[str, Record]] = defaultdict(dict)
        try:
            for record in migration.convert_rest(tables, self._store):
                state_id = {"state_id": upgrade.state_id} if isinstance(record, Control) else {}
                kinds[type(record)][record.id] = replace(record, **state_id)
        except DecodeError as error:
            raise self._store.damaged(migration.old_name("*"), error) from None
        for kind, records in kinds.items():
            ids = list(records)
            for page in (ids[first : first + PAGE] for first in range(0, len(ids), PAGE)):
                stored = {record.id for record in self._store.find(Get(kind, page))}
                yield [records[id] for id in page if id not in stored]

    def _commit(self, marker: Format, records: Sequence[Record], reached: Upgrade | None) -> Format:
        changes = Changes()
        marker = changes.put(marker, upgrade=reached)
        for record in records:
            changes.put(replace(record, stamp=0))
        try:
            self._store.commit(changes)
        except Conflict:
            # No other process has moved the marker, so waiting for one would not help.
            if self.marker().stamp == self.stamp:
                raise StoreError(f"The upgrade of {self._store.label} met a record that is there already.") from None
            raise
        self.stamp = marker.stamp
        if reached:
            self._progress(reached.done, max(reached.total, reached.done))
        return marker


def _lacks_the_rest(unfinished: Upgrade | None) -> bool:
    return unfinished is not None and unfinished.step <= len(MIGRATIONS[unfinished.from_version].paged)
