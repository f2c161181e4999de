"""A host that ticks."""

from msgspec import Struct

from schedtui_engine.model.record import Record, sortable

TICKS_OVERDUE_AFTER = 150  # Seconds: two ticks in a row did not come.


class Use(Struct, frozen=True):
    """A host's use of one release."""

    file: str  # The schedule's name, with no folder. Only a release of the same file replaces it.
    last_tick: float
    passed_over: int = 0  # Ticks of another release since then.


class Server(Record, frozen=True, kw_only=True):
    """Its id is `digest(host)`."""

    TABLE = "servers"
    INDEXES = ("by_tick",)

    host: str
    first_tick: float | None = None
    last_tick: float | None = None  # On its own clock. Only a large correction moves it back.
    skew: float = 0  # Its clock less the store's.
    version: str = ""
    schedule_path: str = ""
    schedule_digest: str = ""  # Equal on servers that run the same schedule.
    releases: dict[str, Use] = {}
    boot: str = ""  # The boot in which it last ran `@reboot` lines.
    rules: dict[str, bool | int | float] = {}  # Its settings that shape a plan, for those who have only the store.
    uid: int | None = None
    load_error: str = ""
    load_failure: tuple[str, float] | None = None  # The file that failed to load, and when it last did.
    refusal: str = ""  # Why it will not tick, such as a skewed clock.
    stopped: bool = False  # `work` ended in good order, so its silence is expected.
    silence_announced: bool = False

    @property
    def by_tick(self) -> str:
        return f"{sortable(self.last_tick or 0)}:{self.id}"
