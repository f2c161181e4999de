"""The history of a task's slots: which timing was in force when, and how far the slots have been recorded."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record, sortable
from schedtui_engine.model.task import host_scope
from schedtui_engine.timing import zones
from schedtui_engine.timing.slots import END_OF_TIME, Timing

_PERIODS_KEPT = 100


class Period(Struct, frozen=True, omit_defaults=True, gc=False):
    """It lasts until the next one begins."""

    since: int
    timing: Timing | None = None  # None: the task has no slots.
    reason: Reason | None = None  # Why its slots are skipped, held or made up. None: they run.


class Piece(NamedTuple):
    """The part of a period from `start` to before `stop`."""

    start: int
    stop: int
    timing: Timing
    reason: Reason | None

    @property
    def cause(self) -> Cause | None:
        return self.reason.cause if self.reason else None


class Timeline(Record, frozen=True, kw_only=True):
    """Its id is the task's. Only a tick changes its periods, and only a rewind cuts them."""

    TABLE = "timelines"
    INDEXES = ("by_due",)

    periods: tuple[Period, ...] = ()  # Oldest first.
    recorded_until: int = 0  # Every slot before this has had its row. It moves in the commit that writes those rows.
    offset: int = 0  # The zone's offset just before `recorded_until`, which shows when an update changes its rules.
    rows_until: int = 0  # A backfill or a clock that ran ahead may have given later slots a row, up to here.
    stretch: str = ""  # The id of its latest stretch, which grows while a pause lasts.
    deadlines_from: int = 0  # The slots before this have been checked against `done_by`. 0 if the task has none.
    away: Reason | None = None  # Why no runner has the task now, and since when.
    retires_at: int = 0  # If it is back before then, it goes on as if it had never been away.
    host: str = ""  # Set for a task that belongs to one host, so that other hosts need not read it.
    due: int | None = None  # When a plan must next look at it.

    @property
    def by_due(self) -> str | None:
        return None if self.due is None else f"{host_scope(self.host)}:{sortable(self.due)}:{self.id}"

    @property
    def timing(self) -> Timing | None:
        """The timing that was published last."""
        return self.periods[-1].timing if self.periods else None

    @property
    def ends(self) -> int:
        """When the slots of a task that has left end. An invalid task keeps its slots, and misses them."""
        if self.away and self.away.cause is not Cause.INVALID:
            return max(self.away.at + 1, self.recorded_until)
        return END_OF_TIME

    def pieces(self, start: int = 0, stop: int = END_OF_TIME) -> list[Piece]:
        """Oldest first."""
        found, stop = [], min(stop, self.ends)
        for period in reversed(self.periods):
            if period.timing and max(period.since, start) < stop:
                found.append(Piece(max(period.since, start), stop, period.timing, period.reason))
            if period.since <= start:
                break
            stop = min(stop, period.since)
        return found[::-1]

    def first(self, start: int, *, skipped: bool = True) -> int | None:
        """The first slot from then on. Without `skipped`, one that a move of the task has skipped does not count."""
        if self.periods and not self.away and (last := self.periods[-1]).since <= start and not last.reason:
            return (last.timing and last.timing.first(start)) or None
        for piece in self.pieces(start):
            if (skipped or piece.cause is not Cause.PERIOD_DONE) and (slot := piece.timing.first(*piece[:2])):
                return slot
        return None

    def last(self, stop: int, start: int = 0, *, skipped: bool = False) -> int | None:
        """The last slot before `stop`. With `skipped`, one that a move of the task has skipped counts too."""
        for piece in reversed(self.pieces(start, stop)):
            if (skipped or piece.cause is not Cause.PERIOD_DONE) and (slot := piece.timing.last(*piece[:2])):
                return slot
        return None

    def previous_slot(self, slot: int) -> int | None:
        """The slot before this one. For a task's first slot, it is the one that its first timing would have had."""
        if (last := self.last(slot)) is not None or not (pieces := self.pieces()):
            return last
        return pieces[0].timing.last(0, min(slot, pieces[0].start))

    def count(self, start: int, stop: int) -> int:
        return sum(piece.timing.count(piece.start, piece.stop) for piece in self.pieces(start, stop))

    def with_period(self, start: int, stop: int, timing: Timing | None, reason: Reason | None = None) -> "Timeline":
        """Replaces whatever was in force from `start` to before `stop`."""
        if start >= stop:
            return self
        if not self.periods and stop >= END_OF_TIME:
            return replace(self, periods=(Period(start, timing, reason),))
        periods = [*(each for each in self.periods if each.since < start), Period(start, timing, reason)]
        if stop < END_OF_TIME:
            resumed = next((each for each in reversed(self.periods) if each.since <= stop), Period(stop))
            periods += [replace(resumed, since=stop), *(each for each in self.periods if each.since > stop)]
        joined = periods[:1]
        for period in periods[1:]:
            if (period.timing, period.reason) != (joined[-1].timing, joined[-1].reason):
                joined.append(period)
        while len(joined) > _PERIODS_KEPT and joined[1].since <= self.recorded_until:
            del joined[0]
        return replace(self, periods=tuple(joined))

    def recorded_to(self, instant: int) -> "Timeline":
        offset = zones.offset_at(self.timing.zone, instant - 1) if self.timing else 0
        return replace(self, recorded_until=instant, offset=offset)

    def reopened_from(self, instant: int) -> "Timeline":
        """The slots from then on are recorded again, apart from those that have a row."""
        rows_until = max(self.rows_until, self.recorded_until) if instant < self.recorded_until else self.rows_until
        return replace(self.recorded_to(min(instant, self.recorded_until)), rows_until=rows_until)
