"""A message for people. It is stored in the commit that caused it, and stays until it has been sent."""

from enum import StrEnum

from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Record, timed_id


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


class Alert(Record, frozen=True, kw_only=True):
    TABLE = "alerts"
    INDEXES = ("by_time",)

    at: float
    topic: Topic
    headline: str
    detail: str = ""
    task_id: str = ""
    run_id: str = ""  # The run whose output goes with it.
    attempt: int = 0
    folded: int = 0  # How many like it were held back.

    @property
    def by_time(self) -> str:
        return self.id


def new_alert(now: float, topic: Topic, headline: str, detail: str = "", row: Row | None = None) -> Alert:
    return Alert(
        id=timed_id(now),
        at=now,
        topic=topic,
        headline=headline,
        detail=detail,
        task_id=row.task_id if row else "",
        run_id=row.id if row else "",
        attempt=len(row.attempts) if row else 0,
    )
