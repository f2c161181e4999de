"""One line of the audit trail."""

import os

from schedtui_engine.model.record import Record, sortable


class Audit(Record, frozen=True, kw_only=True):
    TABLE = "audit"
    INDEXES = ("by_time",)

    at: float
    user: str
    host: str
    via: str  # `cli`, `console` or `runner`
    action: str
    target: str = ""
    detail: str = ""

    @property
    def by_time(self) -> str:
        return self.id


def audit_id(at: float) -> str:
    return f"{sortable(at)}{int(at % 1 * 1_000_000):05x}-{os.urandom(4).hex()}"
