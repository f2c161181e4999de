"""The marker that says whose a store is, and who may open it."""

from enum import Enum, auto

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.record import Record

FORMAT = "format"
VERSION = 1


class Mode(Enum):
    CREATE = auto()  # Creates the state if need be.
    WRITE = auto()  # The state must exist.
    READ = auto()  # The state must exist, and nothing is written.
    COPY = auto()  # The target of a copy: as CREATE, and an unfinished copy may be there.
    SCRATCH = auto()  # As CREATE, for a state that will be thrown away: SQLite does not wait for the disk.

    @property
    def creates(self) -> bool:
        return self in (Mode.CREATE, Mode.COPY, Mode.SCRATCH)


class Format(Record, frozen=True, kw_only=True):
    """Every later format keeps this record where it is, so that older releases can tell."""

    TABLE = "format"

    id: str = FORMAT
    version: int
    prefix: str
    copying: bool = False

    def check(self, label: str, prefix: str, mode: Mode) -> None:
        if self.version > VERSION:
            raise StoreError(
                f"The state at {label} has format {self.version}, and this release knows only format {VERSION}. "
                "Upgrade schedtui."
            )
        if self.prefix != prefix:
            raise StoreError(
                f"The state at {label} has the prefix {self.prefix!r}, "
                f"which this database cannot tell from {prefix!r}. Use that prefix, or a different one."
            )
        if self.copying and mode is not Mode.COPY:
            raise StoreError(
                f"The state at {label} is an unfinished copy. "
                "Wait for `schedtui copy-state` to end, or run it again if it was interrupted."
            )
