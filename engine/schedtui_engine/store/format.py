"""The marker that says which format a state has, and the modes in which a state is opened."""

from enum import Enum, auto

from msgspec import Struct

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.record import Record

FORMAT = "format"
VERSION = 3


class OldFormat(StoreError):
    """The state must be upgraded before this release can use it."""


class Mode(Enum):
    CREATE = auto()  # Creates or upgrades the state if need be.
    WRITE = auto()  # The state must exist, in the present format.
    READ = auto()  # As WRITE, and nothing is written.
    UPGRADE = auto()  # The state must exist, and is upgraded if need be.
    COPY = auto()  # The target of a copy: as CREATE, and an unfinished copy may be there.
    SCRATCH = auto()  # As CREATE, for a state that will be thrown away: SQLite does not wait for the disk.

    @property
    def creates(self) -> bool:
        return self in (Mode.CREATE, Mode.COPY, Mode.SCRATCH)

    @property
    def upgrades(self) -> bool:
        """An upgrade locks older runners out, so a console or a command on a laptop must never start one."""
        return self in (Mode.CREATE, Mode.UPGRADE)


class Upgrade(Struct, frozen=True, omit_defaults=True):
    """How far the migration to the marker's version has come."""

    total: int  # Records to convert.
    done: int = 0
    step: int = 0
    after: str = ""  # The position that the step has reached.
    from_version: int = 1
    state_id: str = ""  # The id that the upgraded state gets.
    unfinished: "Upgrade | None" = None  # One that an earlier release was killed in. It goes on after this one.


class Format(Record, frozen=True, kw_only=True):
    """Every format keeps this record in the same place and layout, so that an older release can read it."""

    TABLE = "format"

    id: str = FORMAT
    version: int
    prefix: str
    copying: bool = False
    upgrade: Upgrade | None = None

    @property
    def is_current(self) -> bool:
        return self.version == VERSION and self.upgrade is None

    def check(self, label: str, prefix: str, mode: Mode) -> None:
        """Refuses a state that no upgrade would make usable."""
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

    def as_error(self, label: str) -> OldFormat:
        if self.upgrade:
            return OldFormat(
                f"The state at {label} is being upgraded to format {self.version} "
                f"({self.upgrade.done:,} of {self.upgrade.total:,} records). "
                "Wait for that, or run `schedtui upgrade` if it was interrupted."
            )
        return OldFormat(
            f"The state at {label} has format {self.version}, from an earlier release. The first `run` or `work` of "
            "this release upgrades it, and `schedtui upgrade` does so now. Earlier releases cannot use it after that."
        )
