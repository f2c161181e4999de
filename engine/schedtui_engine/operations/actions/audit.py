"""The audit line that shares a commit with each action."""

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.control import CONTROL, Audit, Control, audit_id
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.operator import Desk
from schedtui_engine.text.masking import without_passwords

MAX_REASON = 1000


def control_of(desk: Desk) -> Control:
    return desk.store.get(Control, CONTROL) or Control()


def audit(desk: Desk, changes: Changes, action: str, target: str = "", detail: str = "") -> None:
    now = desk.clock.now()
    user, host, via = desk.operator, desk.settings.host, desk.via
    changes.put(
        Audit(id=audit_id(now), at=now, user=user, host=host, via=via, action=action, target=target, detail=detail)
    )


def nudge(desk: Desk, changes: Changes) -> None:
    """Rewrites the record that runners watch, so that they look at the store now and not at their next tick."""
    changes.put(control_of(desk))


def checked(reason: str) -> str:
    if len(reason) > MAX_REASON:
        raise BadInput(f"a reason has at most {MAX_REASON} characters")
    return without_passwords(reason).strip().encode(errors="replace").decode()
