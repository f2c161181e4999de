"""What a plan found that listeners may want to hear. The runner makes events of these."""

from msgspec import Struct

from schedtui_engine.model.ledger import Row


class Skipped(Struct, frozen=True, tag=True):
    row: Row


class Lost(Struct, frozen=True, tag=True):
    row: Row


class OutageFound(Struct, frozen=True, tag=True):
    start: float
    end: float


class Paused(Struct, frozen=True, tag=True):
    task: str | None  # None for the whole schedule.
    reason: str = ""


class Continued(Struct, frozen=True, tag=True):
    task: str | None


Notice = Skipped | Lost | OutageFound | Paused | Continued
