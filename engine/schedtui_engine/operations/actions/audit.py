"""What actions share, such as the audit line in each one's commit."""

import os
from collections.abc import Collection

from schedtui_engine.alerts.incidents import after_recovery, row_that_ends
from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Incident
from schedtui_engine.model.control import Audit
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, timed_id
from schedtui_engine.operations.operator import Operator
from schedtui_engine.state.scans import leftovers, read_control
from schedtui_engine.store.contract import Get
from schedtui_engine.text.masking import masked
from schedtui_engine.text.sanitising import encodable

MAX_REASON = 1000


def audit(operator: Operator, changes: Changes, action: str, target: str = "", detail: str = "") -> None:
    now = operator.clock.now()
    user, host, via = operator.name, operator.settings.host, operator.via
    changes.put(
        Audit(id=timed_id(now), at=now, user=user, host=host, via=via, action=action, target=target, detail=detail)
    )


def nudge(operator: Operator, changes: Changes) -> None:
    """Rewrites the record that runners watch, so that they look at the store now and not at their next tick."""
    changes.put(read_control(operator.store))


def end_incidents(operator: Operator, changes: Changes, settled: Collection[Row]) -> None:
    """Those that only these rows kept open."""
    for incident in operator.store.find(Get(Incident, list({row.task_id for row in settled}))):
        own = [row for row in settled if row.task_id == incident.id]
        if row := row_that_ends(incident, own):
            kept, alert = after_recovery(incident, row, operator.clock.now(), leftovers(operator.store, incident, own))
            changes.put(kept) if kept else changes.delete(incident)
            if alert:
                changes.put(alert)


def checked(reason: str) -> str:
    if len(reason) > MAX_REASON:
        raise BadInput(f"a reason has at most {MAX_REASON} characters")
    return encodable(masked(reason).strip())


def refuse_another_environment(operator: Operator, *, named: bool) -> None:
    """An operator who has named no environment, by argument, variable or file, acts on the state's own."""
    meant = operator.settings.environment
    if named or "SCHEDTUI_ENVIRONMENT" in os.environ or meant != Settings().environment:
        read_control(operator.store).refuse_unless_of(meant)
