"""What a migration says about its format, and what it needs of a backend."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.contract import Store
from schedtui_engine.store.format import Format


class PagedTable(Struct, frozen=True):
    """An old table that can be large. Each of its records is converted by itself."""

    name: str
    index: str  # It holds every record.
    convert: Callable[[str | bytes], Record]


class Migration(Struct, frozen=True):
    version: int  # The format that it makes.
    tables: Mapping[str, Sequence[str]]  # Every table of the format before, with its indexes.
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
        return f"v{self.version - 1}_{table}"


class OldTables(Protocol):
    """A backend's part in a migration. Any call may be repeated after a kill."""

    def count(self, tables: Sequence[str]) -> int:
        """The records in tables that are yet to be set aside."""

    def set_aside(self, migration: Migration, old: Format, marker: Changes) -> None:
        """Renames the old tables, makes the new ones and writes `marker`. An older runner's writes fail from then on.

        Raises `Conflict` if the stored marker is no longer `old`.
        """

    def read(self, table: str) -> Sequence[str | bytes]: ...

    def page(self, table: str, index: str, after: str, size: int) -> tuple[Sequence[str | bytes], str]:
        """The next records, and the position of the last. Those up to `after` are converted, and may be deleted."""

    def drop(self, migration: Migration) -> None: ...
