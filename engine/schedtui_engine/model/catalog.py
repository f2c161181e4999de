"""Which releases of the schedule are in use, and what each defines."""

from schedtui_engine.model.record import Record

CATALOG = "catalog"


class Catalog(Record, frozen=True, kw_only=True):
    """Every change to the set of cursors rewrites this one record, so that no two can cross."""

    TABLE = "catalog"

    id: str = CATALOG
    releases: dict[str, tuple[str, ...]] = {}  # Cursor ids in order; task ids if dormant.
