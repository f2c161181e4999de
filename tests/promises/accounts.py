"""Which slots a task is due, through re-timings, removals, renames and corrections of the clock.

Where the rules leave the engine a choice, a slot *may* have a row. Every other slot *must* have one, or must not.
"""

from dataclasses import dataclass, field
from math import inf

from tests.promises.almanac import HOUR, LONGEST


def minute(instant):
    return int(instant) // 60 * 60


@dataclass
class Removal:
    at: float
    is_invalid: bool = False  # Its slots are then missed, as in an outage.


@dataclass
class PeriodOfChange:
    """A period in which a replayable task changed its timing and kept its pace."""

    rhythms: set
    at_most_one: bool
    at_least_one: bool

    def slots(self, unit, period):
        return {rhythm.only_slot_in(unit, period) for rhythm in self.rhythms} - {None}


@dataclass(eq=False)
class Account:
    """One task, under each of its names."""

    spec: object
    rhythm: object = None  # The timing in force, or its last. None before its first tick.
    may_from: float = inf  # From where that timing's slots may have rows.
    must_from: float = inf  # From where they must, and are not yet in `due`.
    earlier: list = field(default_factory=list)  # (rhythm, first, last) of the slots that may have rows.
    due: set = field(default_factory=set)
    awaited: set = field(default_factory=set)  # Those of `due` that no tick has been checked for yet.
    rows: dict = field(default_factory=dict)  # By slot. It keeps those that were pruned.
    pruned: set = field(default_factory=set)
    ledger_ids: set = field(default_factory=set)
    removal: Removal | None = None
    away: list = field(default_factory=list)  # (from, to) of each long time away.
    is_irregular: bool = False  # A backfill, a rewind or a change of zone has put a slot between two others.
    left_by_one: bool = False  # One of the schedules that share it has left it out.
    invalid_since: float = inf  # If it was invalid from its first tick.
    began: float = -inf  # When it last came back and did not go on where it was.
    changes: list = field(default_factory=list)  # (when, the unit of the pace that it kept or None)
    periods: dict = field(default_factory=dict)  # By (unit, period)
    absorbed: list = field(default_factory=list)  # Predecessors that it took over when it already had a history.
    paused_until: float = -inf
    settled: set = field(default_factory=set)  # Slots that nobody waited for, if only for a time.
    breaches: list = field(default_factory=list)  # Slots whose deadline was announced.

    @property
    def family(self):
        return [self, *self.absorbed]

    @property
    def in_force(self):
        return None if self.removal else self.rhythm

    @property
    def last_seen(self):
        return self.removal.at if self.removal else inf if self.rhythm else -inf

    def allows(self, slot):
        spans = [*self.earlier, (self.rhythm, self.may_from, inf)] if self.rhythm else self.earlier
        return any(first <= slot <= last and rhythm.slots(slot, slot) for rhythm, first, last in spans) or any(
            self.periods_of(slot)
        )

    def was_away_at(self, slot):
        return any(start <= slot <= end for start, end in self.away)

    def periods_of(self, slot):
        return [(each, slots) for key, each in self.periods.items() if slot in (slots := each.slots(*key))]

    def is_live(self, slot):
        """Whether the slot has a row that stands for a run, and not for one that another slot of the period had."""
        return slot in self.rows and self.rows[slot].cause != "period_done"

    def had_its_slot(self, unit, at, slot):
        """Whether `at` was a slot in the same unit as `slot`, or in a later one, and the task has moved since.

        The manual: after a move to a zone that is still in an earlier day, the task does not go back to that day.
        """
        was_a_slot = self.is_live(at) or (at in self.due and at not in self.rows) or at <= max(self.pruned, default=0)
        earlier, later = ([each for each in self.spec.rhythms if each.slots(one, one)] for one in (at, slot))
        same_unit = any(
            new.period(unit, slot) <= (new if unit == "hour" else old).period(unit, at)
            for old in earlier
            for new in later
        )
        return bool(self.changes) and at != slot and was_a_slot and same_unit

    def ticked(self, rhythm, now, timeline, is_invalid=False):
        """A tick of a release that gives the task this timing, or None if it leaves the task out."""
        edge = max(now, timeline.ticked)
        if self.removal and (rhythm or is_invalid):
            self._come_back(edge, timeline)
        if self.in_force or (self.removal and self.removal.is_invalid):
            self._fall_due(now)
        if rhythm is None:
            if is_invalid and not self.rhythm:
                self.invalid_since = min(self.invalid_since, now)
            elif self.rhythm and (not self.removal or self.removal.is_invalid):
                self.removal = Removal(edge, is_invalid)
            return
        if rhythm == self.rhythm:
            return
        if self.rhythm:
            self.earlier.append((self.rhythm, self.may_from, max(now, timeline.planned)))
            self._keep_pace(self.rhythm, rhythm, edge)
        elif self.invalid_since < now:
            self.earlier.append((rhythm, minute(self.invalid_since), now))
        recorded = self.rhythm.slots(minute(now), now) if self.rhythm else []
        self._begin(rhythm, now, timeline)
        self.must_from = max([self.must_from, *(slot + 1 for slot in recorded)])

    def rewound(self, now):
        self.due, self.awaited = ({slot for slot in slots if slot <= now} for slots in (self.due, self.awaited))
        self.earlier = [(rhythm, first, min(last, now)) for rhythm, first, last in self.earlier]
        if self.rhythm:
            self.may_from, self.must_from = min(self.may_from, minute(now)), min(self.must_from, int(now) + 1)
        if any(at > now for at, _ in self.changes):
            for rhythm, _, _ in self.earlier:  # The change takes effect now, and may make up a slot of this period.
                self._keep_pace(rhythm, self.rhythm, now)
            self._lose_pace(now)
        self.changes = [(min(at, now), unit) for at, unit in self.changes]
        self.away = [(start, min(end, now)) for start, end in self.away]
        self.breaches, self.is_irregular = [], True
        if self.removal:
            self.removal = Removal(min(minute(now), self.removal.at), self.removal.is_invalid)

    def _fall_due(self, now):
        slots = self.rhythm.slots(self.must_from, now) if self.must_from <= now else []
        self.due.update(slots)
        self.awaited.update(slots)
        self.must_from = max(self.must_from, int(now) + 1)

    def _begin(self, rhythm, now, timeline):
        """At the minute of its tick, and never in time already ticked."""
        self.rhythm, self.may_from = rhythm, minute(max(now, timeline.ticked))
        # Of several late slots in one minute only the newest runs, so the others need not be counted as missed.
        self.must_from = int(max(minute(now), timeline.planned + 1, *rhythm.slots(minute(now), now)))
        if self.must_from <= now:
            self.may_from = min(self.may_from, self.must_from)

    def _come_back(self, now, timeline):
        removal, self.removal = self.removal, None
        if not removal.is_invalid and now - removal.at >= timeline.outage_after - 60:
            self.away.append((removal.at - 1, now))
            self.began = now
            for each in self.periods.values():  # A dynamic task's slots of that time are skipped.
                each.at_least_one &= self.spec.home != "source"

    def _keep_pace(self, old, new, now):
        for unit in LONGEST if self.spec.replay and old != new else ():
            around = {new.period(unit, now)} | (set() if unit == "hour" else {old.period(unit, now)})
            periods, of_new = ({each for each in around if rhythm.only_slot_in(unit, each)} for rhythm in (old, new))
            if periods and periods == of_new:
                break
        else:
            self._lose_pace(now)
            return
        # Hours that begin at different minutes cannot be matched with each other.
        offsets = {rhythm.offset(now + step) % HOUR for rhythm in (old, new) for step in (-HOUR, HOUR)}
        matched = unit != "hour" or len(offsets) == 1
        for key, each in self.periods.items():
            other_pace = (key[0] != unit or not matched) and old.is_in(*key, now)
            to_come = key not in [(unit, period) for period in periods] and max(each.slots(*key), default=0) > now
            if other_pace or to_come:
                each.at_most_one = each.at_least_one = False
        for period in periods:
            start, promised = min(old.start_of(period), new.start_of(period)), old.only_slot_in(unit, period)
            steady = matched and all(kept == unit for at, kept in self.changes if at >= start)
            fresh = PeriodOfChange(set(), steady, steady and (promised in self.due or promised >= self.must_from))
            # Slots that ran on a clock that was ahead can give a period two runs before the change.
            others = [at for at in self.rows if at != promised and self.is_live(at) and old.is_in(unit, period, at)]
            fresh.at_most_one &= not (promised in self.due and others)
            fresh.at_least_one &= not others
            # A week can reach into the next month, and its run stands for a slot there.
            fresh.at_least_one &= not any(
                key[0] != unit and promised in e.slots(*key) for key, e in self.periods.items()
            )
            known = self.periods.setdefault((unit, period), fresh)
            known.rhythms |= {old, new}
            # The manual: a slot that was skipped stays so, even if it is another day's in the new zone.
            known.at_least_one &= new.only_slot_in(unit, period) not in self.rows.keys() - set(
                filter(self.is_live, self.rows)
            )
        self.changes.append((now, unit))

    def _lose_pace(self, now):
        self.changes.append((now, None))
        for (unit, period), each in self.periods.items():
            if any(rhythm.period(unit, now) <= period for rhythm in each.rhythms):
                each.at_most_one = each.at_least_one = False


@dataclass
class Timeline:
    """The time that has been ticked, and the gaps in it."""

    outage_after: float
    ticked: float = -inf
    planned: float = -inf  # The furthest that a plan of any kind has reached.
    outages: list = field(default_factory=list)  # (start, end)

    def gap_until(self, now):
        return max(0, now - self.ticked) if self.ticked > -inf else 0

    def note(self, now):
        if self.gap_until(now) >= self.outage_after:
            self.outages.append((self.ticked, now))
        self.ticked = max(self.ticked, now)

    def rewind(self, now):
        cut = ((start, min(end, now)) for start, end in self.outages)
        self.outages = [(start, end) for start, end in cut if end - start >= self.outage_after]
        self.ticked = self.planned = now
