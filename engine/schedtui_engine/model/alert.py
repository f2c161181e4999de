"""A message for people. It is stored in the commit that caused it, and stays until it has been sent."""

from enum import StrEnum

from msgspec import Struct

from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Record, timed_id
from schedtui_engine.text.masking import masked


class Topic(StrEnum):
    """The most urgent comes first."""

    RESTORE = "restore"
    GIVEN_UP = "given_up"
    DEADLINE = "deadline"
    FAILURE = "failure"
    DELAY = "delay"
    OUTAGE = "outage"
    SERVER = "server"
    DEPLOY = "deploy"
    ALL_CLEAR = "all_clear"


class Delivery(Struct, frozen=True, omit_defaults=True):
    """How far an alert has come on its way to one URL."""

    done: bool = False
    next_try: float = 0  # Until then a runner has claimed it, or it waits after a failure.
    failures: int = 0
    error: str = ""


class Alert(Record, frozen=True, kw_only=True):
    TABLE = "alerts"
    INDEXES = ("by_time",)

    at: float
    topic: Topic
    headline: str
    detail: str = ""
    summary: str = ""  # The error in one line.
    task_id: str = ""
    task: str = ""
    host: str = ""
    run_id: str = ""  # The run whose output goes with it.
    attempt: int = 0
    incident: str = ""  # An all-clear has the same text as the alerts that it ends, and closes them on a pager.
    folded: int = 0  # How many like it were held back.
    deliveries: dict[str, Delivery] = {}  # By the digest of the URL, which is a secret.

    @property
    def by_time(self) -> str:
        return self.id

    def delivery(self, url_digest: str) -> Delivery:
        return self.deliveries.get(url_digest) or Delivery()


def new_alert(
    now: float, topic: Topic, headline: str, detail: str = "", row: Row | None = None, incident: str = ""
) -> Alert:
    return Alert(
        id=timed_id(now),
        at=now,
        topic=topic,
        headline=headline,
        detail=masked(detail) if detail else "",
        task_id=row.task_id if row else "",
        task=row.task if row else "",
        host=row.last.host if row and row.last else "",
        run_id=row.id if row else "",
        attempt=len(row.attempts) if row else 0,
        incident=incident,
    )
