"""What a migration says about its format, and what it needs of a backend."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from msgspec import Struct

from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.contract import Store
from schedtui_engine.store.format import Format

Document = dict[str, Any]
Stored = str | bytes | Document  # A record as JSON, or as the values of its SQL columns by name.


class PagedTable(Struct, frozen=True):
    """An old table that can be large. Each of its records is converted by itself."""

    name: str
    index: str  # It holds every record.
    convert: Callable[[Any, Store], Record]  # It takes what is `Stored`, and the store with the tables before it.
    has_columns: bool = False  # On SQL, it has a column for each field, and none for the whole record.


class Migration(Struct, frozen=True):
    """Takes a state from an earlier format straight to the present one."""

    version: int  # The format that it reads.
    stamp_column: str
    body_column: str
    key_start: str  # On Redis, what comes before a table's name.
    tables: Mapping[str, Sequence[str]]  # Every table of that format, with its indexes.
    kept: Sequence[str]  # The tables whose records are unchanged. They are taken over without being read.
    paged: Sequence[PagedTable]
    # Converts all the other tables together, once the paged ones are in the store. After a kill it is called again, and
    # must give the same ids. Of two records with one id, the later is kept.
    convert_rest: Callable[[Mapping[str, Sequence[str | bytes]], Store], Iterable[Record]]

    @property
    def moved(self) -> list[str]:
        return [name for name in self.tables if name not in self.kept]

    def old_name(self, table: str) -> str:
        """The name that a table has from the start of the migration until it is dropped."""
        return f"v{self.version}_{table}"


class OldTables(Protocol):
    """A backend's part in a migration. Any call may be repeated after a kill."""

    def count(self, migration: Migration) -> int:
        """The records in the paged tables, which are yet to be set aside."""

    def set_aside(self, migration: Migration, old: Format, marker: Changes) -> None:
        """Renames the old tables, makes the new ones and writes `marker`. An older runner's writes fail from then on.

        Raises `Conflict` if the stored marker is no longer `old`.
        """

    def read(self, migration: Migration, table: str) -> Sequence[str | bytes]: ...

    def page(self, migration: Migration, table: PagedTable, after: str, size: int) -> tuple[Sequence[Stored], str]:
        """The next records, and the position of the last. Those up to `after` are converted, and may be deleted."""

    def drop(self, migration: Migration) -> None: ...
