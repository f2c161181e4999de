"""How a run finds the store that its runner uses."""

from msgspec import Struct


class Origin(Struct, frozen=True):
    """Where a run finds its store. Without one, it uses the settings of the present directory."""

    state: str
    prefix: str
    host: str
    lease_seconds: float
    owner: str = ""
    interrupts: int = 0  # How many there had been when the run began.

    def __repr__(self) -> str:
        return "Origin(...)"  # `state` may hold a password.
