"""Alerts, and the incidents and missed deadlines that they are about."""

from enum import StrEnum

from msgspec import Struct

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import Record, timed_id
from schedtui_engine.text.masking import masked
from schedtui_engine.timing.moments import When

LOCKED_OUT_AFTER = 3  # Slots in a row that met the task's overlap lock.
INVALID = "invalid"  # The `Ack.ending` of a dynamic task that has a bad value.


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
    next_try: float = 0  # Nobody may send it before then, because a runner has claimed it or a delivery has failed.
    failures: int = 0
    error: str = ""


class Alert(Record, frozen=True, kw_only=True):
    """A message for people. It is stored in the commit that caused it, and stays until it has been sent."""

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


class Ack(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An operator knows of a task's problem."""

    by: str
    until: float
    reason: str = ""
    ending: str = ""  # `Attempt.ending` of the failure that is known. Empty if nothing had failed.

    def words(self, when: When) -> str:
        return f"acknowledged by {self.by} until {when(int(self.until))}" + (f": {self.reason}" if self.reason else "")


class Incident(Record, frozen=True, kw_only=True):
    """Its id is the task's. It spares `status` a search of the ledger, and folds repeated alerts."""

    TABLE = "incidents"

    run_id: str  # The latest run that went wrong. Empty if the task is only invalid.
    slot: int
    status: Status | None = None  # How that run ended; None if it only met its lock or is slow.
    failures: int = 0
    failed_slots: int = 0  # In a row. A slot counts once, however many attempts it has.
    locked_out: int = 0
    alerted_at: float | None = None
    alerted_failure: bool = False  # If so, its end is announced too.
    alerted_give_up: bool = False
    folded: int = 0  # Alerts held back since then.
    ack: Ack | None = None
    risk_deadline: int = 0  # The latest deadline that was announced as at risk.

    @classmethod
    def about(cls, row: Row) -> "Incident":
        return cls(id=row.task_id, run_id=row.id, slot=row.slot)

    def ack_at(self, now: float) -> Ack | None:
        return self.ack if self.ack and now < self.ack.until else None


class Breach(Record, frozen=True, kw_only=True):
    """A task's latest slot that was not done by its deadline, for as long as it is not. Its id is the task's."""

    TABLE = "breaches"

    slot: int
    deadline: int
    alerted_at: float
