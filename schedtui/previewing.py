"""Checks and describes a cron expression that someone has typed, with no schedule and no state."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import pairwise

from schedtui.presentation.timings import in_words
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput
from schedtui_engine.definition import validate
from schedtui_engine.definition.builder import Builder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.compile_timing import TimingCompiler
from schedtui_engine.timing import zones
from schedtui_engine.timing.slots import DAY, END_OF_TIME, Timing

_MOST_SLOTS = 100_000
_CALENDAR_CYCLE = 28 * 366 * DAY  # After 28 years, every date falls on the same weekday again.


class Preview:
    def __init__(self, timing: Timing, now: float) -> None:
        self._timing, self._now = timing, now

    @property
    def words(self) -> str:
        """Such as `Mon and Thu at 09:00`, as `schedtui list` shows it."""
        return in_words(self._timing)

    def next(self, count: int, after: datetime | None = None) -> list[datetime]:
        """The next slots, in its zone. There are fewer if it ends."""
        try:
            count = validate.whole("the number of slots", count, 0, _MOST_SLOTS)
        except Misuse as error:
            raise BadInput(_sentence(error)) from None
        zone = zones.named(self._timing.zone)
        start = self._now if after is None else zones.instant_of(after, zone.key)
        return [datetime.fromtimestamp(slot, zone) for slot in self._timing.upcoming(start, count)]

    @cached_property
    def shortest_gap(self) -> timedelta:
        """The least time between two slots to come. It is `timedelta.max` if only one is left.

        It goes by the wall clock, so that a form which allows one run a day accepts that in every zone.
        """
        timing, times = self._timing, self._timing.times_of_day
        days = timing.expression.split(" ", 2)[2]
        midnights = Timing(f"0 0 {days}", years=timing.years)
        start = int(self.next(1)[0].replace(tzinfo=UTC).timestamp()) // DAY * DAY
        gaps = [later - time for time, later in pairwise(times)]
        for day, later in pairwise(
            midnights.slots(start, start + _CALENDAR_CYCLE if timing.years == "*" else END_OF_TIME)
        ):
            gaps.append(later - day - (times[-1] - times[0]))
            if later == day + DAY:
                break
        return timedelta(seconds=min(gaps)) if gaps else timedelta.max

    def __repr__(self) -> str:
        return f"<Preview: {self.words}, {self._timing.zone}>"


def preview(text: str, timezone: str | tzinfo | None = None) -> Preview:
    """Reads what `cron()` reads, in UTC unless a zone is given. Raises `BadInput` with a sentence for a form."""
    now = Clock().now()
    try:
        zone = "UTC" if timezone is None else validate.zone(timezone)
        timing = TimingCompiler(zone, now).part(Builder(CallSite("")).cron(text), zone)
    except Misuse as error:
        raise BadInput(_sentence(error)) from None
    if timing.first(int(now) + 1) is None:
        raise BadInput(f"{text.strip()!r} would never run: no date to come matches it.")
    return Preview(timing, now)


def _sentence(error: Misuse) -> str:
    text = str(error)
    return f"{text[0].upper()}{text[1:]}."
