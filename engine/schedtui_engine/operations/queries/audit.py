"""What has changed: operators' actions and deploys."""

from schedtui_engine.model.control import Audit
from schedtui_engine.model.record import sortable
from schedtui_engine.operations.operator import Operator
from schedtui_engine.store.contract import AFTER_ALL, Scan


def audit_trail(
    operator: Operator, limit: int | None = 200, since: float | None = None, until: float | None = None
) -> list[Audit]:
    """Newest first. Both ends count, to the second."""
    stop = AFTER_ALL if until is None else sortable(until + 1)
    return operator.store.find(Scan(Audit, "by_time", sortable(since or 0), stop, reverse=True, limit=limit))
