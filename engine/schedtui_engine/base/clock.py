"""The one source of time. Instants are seconds since 1970; slots are whole seconds."""

import math
import time


class Clock:
    @property
    def of_the_store(self) -> "Clock | None":
        """The clock that replaces the store's own. None for the real clock, so that the store keeps its own time."""
        return None if type(self) is Clock else self

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        """For time-outs, which must not notice a clock that is set."""
        return time.monotonic()

    def real_wait(self, seconds: float) -> float:
        """How long to block before looking at this clock again, when `seconds` of it should pass."""
        return max(seconds, 0.0)


class ManualClock(Clock):
    """Moves only when it is told to."""

    def __init__(self, now: float) -> None:
        self._now = now
        self._elapsed = 0.0

    def now(self) -> float:
        return self._now

    def monotonic(self) -> float:
        return self._elapsed

    def real_wait(self, seconds: float) -> float:
        return min(max(seconds, 0.0), 0.01)

    def advance(self, seconds: float) -> None:
        self._now += seconds
        self._elapsed += seconds

    def set(self, now: float) -> None:
        """Steps the wall clock, as a correction or a sleep does: no time-out notices."""
        self._now = now


def start_of_minute(instant: float) -> int:
    return math.floor(instant / 60) * 60
