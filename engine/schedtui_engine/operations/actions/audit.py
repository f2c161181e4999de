"""The audit line that shares a commit with each action."""

import os

from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import Audit
from schedtui_engine.model.record import Changes, timed_id
from schedtui_engine.operations.operator import Operator
from schedtui_engine.state.scans import read_control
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


def checked(reason: str) -> str:
    if len(reason) > MAX_REASON:
        raise BadInput(f"a reason has at most {MAX_REASON} characters")
    return encodable(masked(reason).strip())


def refuse_another_environment(operator: Operator, *, named: bool) -> None:
    """An operator who has named no environment, by argument, variable or file, acts on the state's own."""
    meant = operator.settings.environment
    if named or "SCHEDTUI_ENVIRONMENT" in os.environ or meant != Settings().environment:
        read_control(operator.store).refuse_unless_of(meant)
