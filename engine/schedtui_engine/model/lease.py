"""A live process's hold on its runs and locks."""

from msgspec import Struct

from schedtui_engine.model.record import Record


class Process(Struct, frozen=True):
    """Names a process beyond doubt, although pids are reused."""

    boot: str
    namespace: str
    pid: int
    birth: str


class Lease(Record, frozen=True, kw_only=True):
    """One for each runner that holds anything. A row whose owner has no lease is nobody's."""

    TABLE = "leases"

    host: str
    process: Process
    expires_at: float  # On the store's clock.
    release: str = ""  # Set by a runner that stays up, and so takes requests for this release's tasks.
    stopping: bool = False
    reprieved: bool = False  # Extended once by another, after the store was away.
