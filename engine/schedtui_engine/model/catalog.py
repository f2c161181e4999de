"""What has been published of a schedule, and which ledger each of its tasks continues."""

from schedtui_engine.model.record import Record, digest
from schedtui_engine.model.task import Ledger, host_scope


class Catalog(Record, frozen=True, kw_only=True):
    """Digests of the stored tasks of one part of a schedule, so that a tick reads only those that differ from its own.

    A part is the tasks that one schedule, or one dynamic source in it, defines for all hosts or for one.
    """

    TABLE = "catalog"
    INDEXES = ("by_host",)

    schedule: str
    dynamic_source: str = ""
    host: str = ""
    buckets: dict[str, str] = {}  # By `Task.bucket`. An empty digest matches no release.
    size: int = 0  # How many tasks it had when it was last published.
    mass_loss: bool | None = None  # Whether the answer that is being published is one. None between two changes.

    @property
    def by_host(self) -> str:
        return f"{host_scope(self.host)}:{self.id}"


def catalog_id(schedule: str, source: str = "", host: str = "") -> str:
    return digest(f"{schedule}\n{source}\n{host}")


class Alias(Record, frozen=True, kw_only=True):
    """Its id is the `definition_id` of a task that continues the ledger of another."""

    TABLE = "aliases"

    ledgers: tuple[Ledger, ...]  # New slots go in the first. The others keep their history, and what they owe.
