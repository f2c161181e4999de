"""Turns a task's timing calls into its `Timing`."""

from collections.abc import Hashable
from datetime import date, datetime, time
from typing import Any

from msgspec.structs import replace

from schedtui_engine.definition import clauses
from schedtui_engine.definition.builder import TIMING_LISTS, TIMING_VALUES, Builder, TaskBuilder
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.clauses import BUSINESS_DAY, CELERY, EVERY, FROM_START, ONCE, ROLL, Pace
from schedtui_engine.definition.dates import BusinessDays, DateReader
from schedtui_engine.timing import expression, zones
from schedtui_engine.timing.expression import DATE, HOUR, MINUTE, SECOND, WEEKDAY, YEAR
from schedtui_engine.timing.moments import instant_of, local
from schedtui_engine.timing.slots import Timing

_SHAPING = frozenset({*TIMING_VALUES, *TIMING_LISTS})


class TimingCompiler:
    """Works out each distinct timing once, and for all zones if the zone changes nothing else in it."""

    def __init__(self, zone: str, now: float) -> None:
        self._zone = zone
        self._dates = DateReader(now)
        self._known: dict[Hashable, Timing] = {}

    def timing(self, builder: TaskBuilder) -> Timing:
        zone = builder._values.get("timezone", self._zone)
        if not builder._earlier:
            return self.part(builder, zone)
        parts = (*builder._earlier, builder)
        if any(each.pace in (Pace.BY_HAND, Pace.BOOT) for part in parts for each in part._clauses):
            raise Misuse("also() joins timings that have slots, which by_hand() and at_boot() have not")
        if not all(clauses.says_how_often(part._clauses) for part in parts):
            raise Misuse('each side of also() needs a whole timing, as in .daily().also().weekends().at("12:00")')
        return Timing.of_all(self.part(part, zone) for part in parts)

    def part(self, builder: Builder, zone: str) -> Timing:
        """The timing of the calls since the last `also`."""
        values, lists = builder._values, builder._lists
        calls: Hashable = builder._clauses
        if not (_SHAPING.isdisjoint(values) and _SHAPING.isdisjoint(lists)):
            calls = (calls, *map(values.get, TIMING_VALUES), *map(lists.get, TIMING_LISTS))
        if (timing := self._known.get(calls) or self._known.get((calls, zone))) is None:
            timing = self._compile(builder, zone)
            _check_has_slots(timing)
            fits_any_zone = timing.cron and "starting" not in values and "until" not in values
            self._known[calls if fits_any_zone else (calls, zone)] = timing
        return timing if timing.zone == zone else replace(timing, zone=zone)

    def _compile(self, builder: Builder, zone: str) -> Timing:
        value, lists = builder._values.get, builder._lists
        if all(each.says.get(ROLL) for each in builder._clauses):
            raise Misuse("this task has no timing; add one, such as .daily(), .cron(...) or .by_hand()")
        if any(each.pace is Pace.BY_HAND for each in builder._clauses):
            return Timing(expression.NEVER, zone, by_hand=True)
        fields = clauses.resolve(builder._clauses)
        starting, until = value("starting"), value("until")
        if fields[EVERY]:
            _fill_from_start(fields, starting, zone)
        seconds = expression.values(SECOND, fields[SECOND])
        step = seconds[1] if seconds[1:] and 60 % seconds[1] == 0 and seconds == tuple(range(0, 60, seconds[1])) else 0
        days_off = value("roll_holidays") if fields[ROLL] else fields[BUSINESS_DAY] and value("business_holidays")
        business = self._dates.business_days(*days_off) if days_off else BusinessDays()
        return Timing(
            expression=" ".join(fields[:SECOND]),
            zone=zone,
            repeat_seconds=step,
            windows=(*filter(None, [value("between")]), *lists.get("unless_between", ())),
            except_days=self._dates.days(*lists.get("except_on", ())),
            seconds="" if step or seconds == (0,) else fields[SECOND],
            years=fields[YEAR],
            celery=fields[CELERY],
            interval=fields[EVERY],
            business_day=fields[BUSINESS_DAY],
            roll=fields[ROLL],
            holidays=business.holidays,
            weekend=business.weekend,
            workdays=business.workdays,
            starts=max(instant_of(starting, zone), 0) if starting else 0,
            ends=instant_of(until, zone, end=True) if until else None,
            once=instant_of(fields[ONCE], zone) if fields[ONCE] else None,
        )


def _fill_from_start(fields: list[Any], starting: date | None, zone: str) -> None:
    """Unless another call chooses, `every` falls on its start's day and at its start's time."""
    start = starting or date(1970, 1, 1)
    if not isinstance(start, datetime):
        start = datetime.combine(start, time())
    elif start.tzinfo:
        start = start.astimezone(zones.named(zone))
    if fields[MINUTE] == FROM_START:
        has_time = fields[HOUR] != FROM_START
        fields[MINUTE], fields[SECOND] = ("0", "0") if has_time else (str(start.minute), str(start.second))
    for position, number in ((HOUR, start.hour), (DATE, start.day), (WEEKDAY, start.isoweekday() % 7)):
        if fields[position] == FROM_START:
            fields[position] = str(number)


def _check_has_slots(timing: Timing) -> None:
    """A plain cron expression may never fire, because people write 30 February for "by hand only"."""
    if timing.ends is not None and timing.ends < timing.starts:
        end, start = local(timing.ends, timing.zone), local(timing.starts, timing.zone)
        raise Misuse(f"until() is before starting(): it ends at {end}, and starts at {start}")
    if timing.expression == expression.NEVER:
        return
    if timing.windows and timing.cron and not timing.times_of_day:
        raise Misuse(f"between() or unless_between() shuts out every time of day that {timing.cron!r} gives")
    if (timing.starts or timing.ends is not None or not timing.cron) and not timing.fires:
        raise Misuse("this task would never have a slot: its days, its times of day, its start or its end rule out all")
