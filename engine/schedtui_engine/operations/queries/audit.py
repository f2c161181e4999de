"""Who changed what."""

from schedtui_engine.model.control import Audit
from schedtui_engine.operations.operator import Operator
from schedtui_engine.store.contract import Scan


def audit_trail(operator: Operator, limit: int | None = 200) -> list[Audit]:
    """Newest first."""
    return operator.store.find(Scan(Audit, "by_time", reverse=True, limit=limit))
