"""The promises, checked at every commit. It learns what happened from the test, and what was recorded from the rows."""

from collections import Counter, defaultdict
from operator import sub
from typing import NamedTuple

from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.ledger import Row
from tests.promises.almanac import Rhythm

OUTAGE = 600
CORRECTION = 3 * 3600
FINISHED = ("succeeded", "resolved")


class Slot(NamedTuple):
    task: str
    at: int


def rhythm_of(timing):
    windows = tuple((each.first, each.last, each.inside) for each in timing.windows)
    return Rhythm(timing.expression, timing.zone, timing.repeat_seconds, windows)


def slots_of(row):
    if row.timing is None:
        return [Slot(row.task, row.slot)]
    found = rhythm_of(row.timing).slots(row.slot, row.through)
    assert (found[0], found[-1], len(found)) == (row.slot, row.through, row.count), f"a stretch miscounts: {row}"
    return [Slot(row.task, at) for at in found]


def is_unsettled(row):
    return row.owed or row.given_up or row.status == "running"


class Model:
    def __init__(self, setting):
        self.specs = {spec.name: spec for spec in setting.specs}
        self.rules, self.shared = setting.rules, setting.shared
        self.min_gap = setting.rules["min_gap_minutes"] * 60
        self.rows = {}  # By id
        self.ledger = {}  # The row of each slot
        self.pruned = set()
        self.worked = {}  # How each attempt really went, by (row id, number)
        self.asked = Counter()  # Attempts that operators asked for, by slot
        self.refused = set()  # Rows whose filter said no
        self.gone = set()  # The leases of runners that have ended
        self.lease_ends = {}
        self.last_tick = None  # The furthest, until a correction
        self.latest = self.furthest = 0  # The most that a clock has shown: ever, and before a correction
        self.set_back = False
        self.last_plan = 0  # The furthest of any kind, until a correction
        self.tick_times = []
        self.host_ticks = {}
        self.attended = defaultdict(dict)  # By (task, rhythm): when each host and release last ticked it
        self.next_slot = {}  # By (task, rhythm): from where slots are still to be accounted for
        self.caught_up = {}  # By task: when a catch-up last found slots of it
        self.born = {}  # By task: the minute of its first tick
        self.counts = Counter()

    def committed(self, act, changes):
        self.set_back |= act.planning and act.planned_at < self.latest - 90
        self.latest = max(self.latest, act.latest)
        records = [write.record for write in changes]
        self.lease_ends |= {each.id: each.expires_at for each in records if isinstance(each, Lease)}
        writes = [write for write in changes if write.kind is Row]
        old = [self.rows.pop(write.id) for write in writes if write.id in self.rows]
        new = [write.record for write in writes if write.record]
        before = {slot: self.ledger.pop(slot) for row in old if not row.is_extra for slot in slots_of(row)}
        after = {}
        for row in new:
            self.rows[row.id] = row
            self._check_attempts(act, row, next((each for each in old if each.id == row.id), None))
            for slot in () if row.is_extra else slots_of(row):
                assert slot not in self.ledger, f"{slot} is accounted for twice: {row} and {self.ledger[slot]}"
                self.ledger[slot] = after[slot] = row
        corrected = act.planning and self.last_tick is not None and self.last_tick - act.planned_at > CORRECTION
        if corrected:
            self._correct(act.planned_at)
        for slot, row in before.items():
            if slot not in after:
                self._check_removal(act, slot, row, corrected)
            if corrected and slot.at >= act.planned_at // 60 * 60 and not row.attempts and row.status not in FINISHED:
                before[slot] = None
        if act.planning:
            self.last_plan = max(act.planned_at, 0 if corrected else self.last_plan)
        if act.name != "backfill" and act.purpose not in ("TICK", "STEP"):
            for name in {slot.task for slot in after if before.get(slot) is None}:
                self.caught_up[name] = max(act.latest + 1, self.caught_up.get(name, 0))
        if act.planning and act.purpose == "TICK":
            self._ticked(act, [slot for slot in after if before.get(slot) is None])
        if act.planning and act.purpose in ("TICK", "HEARTBEAT"):
            self.host_ticks[act.host] = max(act.planned_at, self.host_ticks.get(act.host, 0))
            self.last_tick = max(act.planned_at, self.last_tick or 0)
        for slot, row in after.items():
            if before.get(slot) is None:
                self._check_arrival(act, slot, row)
            self._check_change(act, slot, before.get(slot), row)
        self.counts["commits"] += 1

    def work_starts(self, act, given, outcome):
        """Promise 2."""
        row, number = self.rows[given.id], len(given.attempts)
        assert len(row.attempts) >= number, f"work starts before its attempt is recorded: {row}"
        assert (row.id, number) not in self.worked, f"attempt {number} starts twice: {row}"
        self.worked[row.id, number] = outcome
        self.counts["runs"] += 1

    def _check_attempts(self, act, row, old):
        earlier = old.attempts if old else ()
        assert len(row.attempts) - len(earlier) in (0, 1), f"attempts are miscounted: {old} became {row}"
        assert [each.status for each in row.attempts[: len(earlier) - 1] if earlier] == [
            each.status for each in earlier[:-1]
        ], f"an earlier attempt changed: {row}"
        if len(row.attempts) > len(earlier):
            self._check_start(act, row, old)
        if row.attempts and "succeeded" in (row.status, row.attempts[-1].status):  # Promise 4
            assert self.worked.get((row.id, len(row.attempts))) == "finished", f"success without the work: {row}"
        if old and old.status == "running" and row.status != "running" and act.lease != old.owner:
            lapsed = self.shared and act.store_time >= self.lease_ends[old.owner]
            assert old.owner in self.gone or lapsed, f"taken from a live runner: {row}"
            self.counts["lost runs"] += 1

    def _check_start(self, act, row, old):
        spec, slot = self.specs[row.task], Slot(row.task, row.slot)
        assert (old.status, old.owner) == ("waiting", act.lease), f"started without a claim: {old}"
        if row.is_extra:
            return
        allowed = (spec.replay["max_attempts"] if spec.replay else 1) + self.asked[slot]
        assert len(row.attempts) <= allowed, f"more attempts than allowed: {row}"
        assert all(each.status != "succeeded" for each in old.attempts), f"started again after a success: {row}"

    def _check_arrival(self, act, slot, row):
        spec = self.specs[slot.task]
        assert any(each.slots(slot.at, slot.at) for each in spec.rhythms), f"{slot} is no slot: {row}"
        left_behind = row.reason.startswith("no tick came in time, and then")  # Noted then, and written later.
        assert slot.at <= (max(act.latest, self.last_tick) if left_behind else act.latest), f"{slot} is early: {row}"
        by_the_minute = not any(each.repeat_seconds for each in spec.rhythms)
        if row.cause == "downtime" and act.purpose == "TICK" and by_the_minute and not left_behind:
            assert act.planned_at - slot.at >= self.min_gap, f"{slot} is only late, and not missed: {row}"
        self.counts["slots"] += 1
        if act.name == "backfill" or not row.owed:
            assert slot not in self.pruned or not row.owed, f"{slot} was pruned, and is to run again: {row}"
            return
        # While the clock shows a time before them, history and the task's birth mean nothing.
        horizon = max((each.at for each in self.pruned if each.task == slot.task), default=0) if self.pruned else 0
        born = self.born.get(slot.task, 0)
        assert slot not in self.pruned or (
            self.counts["corrections"] and act.planned_at <= max(horizon, born) + self.min_gap + spec.jitter
        ), f"{slot} was pruned, and is to run again: {row}"
        assert slot.at >= born or act.planned_at < born + self.min_gap + spec.jitter, f"{slot} is from before: {row}"
        self.pruned.discard(slot)

    def _check_change(self, act, slot, old, row):
        """Promise 3, and that what is settled stays so."""
        spec = self.specs[slot.task]
        by_operator = act.covers(slot)
        if old and old.status in FINISHED:
            assert row.status == old.status, f"{slot} was {old.status}: {row}"
        if old and not (old.owed or old.status == "running") and (row.owed or row.status == "running"):
            assert by_operator and act.name in ("retry", "backfill"), f"{slot} was settled, and is owed again: {row}"
        if row.request and by_operator and act.name in ("retry", "backfill"):
            self.asked[slot] += 1
        if not spec.replay or row.owed or row.status in ("running", "succeeded") or (old and not is_unsettled(old)):
            return
        successors = [each for name, each in act.timings if name == slot.task] if row.timing and not old else []
        if successors and rhythm_of(row.timing) not in successors:  # It was missed, and then the task was re-timed.
            assert row.reason and row.status == "missed", f"{slot} is dropped: {row}"
            self.counts["left by a re-timing"] += 1
        elif row.given_up:
            history = self.counts["corrections"] and row.timing and slot.at < self.furthest
            assert history or len(row.attempts) >= spec.replay["max_attempts"], f"{slot} is given up early: {row}"
            self.counts["given up"] += 1
        elif row.status in ("cancelled", "resolved"):
            assert by_operator or old.cancelling, f"no operator settled {slot}: {row}"
            self.counts["settled by hand"] += 1
        elif row.status == "skipped":
            assert row.id in self.refused, f"{slot} is dropped: {row}"
        else:
            assert row.reason and self._may_pass_over(act, slot, spec, old), f"{slot} is dropped: {row}"
            self.counts["passed over"] += 1

    def _may_pass_over(self, act, slot, spec, old):
        if slot.at < act.planned_at - spec.replay.get("within_seconds", float("inf")):
            return True
        newer = (row for row in self.rows.values() if row.task == slot.task and row.through > slot.at and row.owed)
        return spec.replay.get("latest_only") and any(newer)

    def _check_removal(self, act, slot, row, corrected):
        if corrected and slot.at >= act.planned_at // 60 * 60 and not row.attempts:
            return
        assert not is_unsettled(row) and not act.planning, f"{slot} vanished: {row}"
        newer = sum(each.task == row.task and each.through > row.through for each in self.rows.values())
        too_old = row.through < act.latest - self.rules["prune_after_days"] * 86400
        assert too_old or newer >= self.rules["keep_runs"], f"{slot} is pruned early: {row}"
        self.pruned.add(slot)
        for number in range(len(row.attempts)):  # From here on, `_check_arrival` keeps it from running again.
            self.worked.pop((row.id, number + 1), None)
        self.counts["pruned"] += 1

    def _correct(self, now):
        self.furthest, self.last_tick = max(self.furthest, self.latest + 60), now
        self.next_slot = {key: min(start, now // 60 * 60) for key, start in self.next_slot.items()}
        latest = max((max(ticks.values()) for ticks in self.attended.values()), default=0)
        for key in [key for key, ticks in self.attended.items() if latest - max(ticks.values()) >= OUTAGE]:
            del self.attended[key]  # A timing that had been left out stays so.
        for ticks in (self.host_ticks, *self.attended.values()):
            ticks.update({who: min(at, now) for who, at in ticks.items()})
        self.caught_up = {name: min(at, now + 1) for name, at in self.caught_up.items()}
        self.counts["corrections"] += 1

    def _ticked(self, act, arrived):
        """Promise 1: whatever was due has a row, and the time under another timing was not due."""
        now = act.planned_at
        last = {key: max(ticks.values()) for key, ticks in self.attended.items()}
        latest = max(last.values(), default=now)
        recent = {key: at for key, at in last.items() if latest - at < OUTAGE}
        for key in act.timings:
            name, rhythm = key
            spec, period = self.specs[name], rhythm.repeat_seconds or 60
            if key not in recent:
                before = [at + 1 for (task, _), at in recent.items() if task == name]
                # A task that is put back begins at any plan, and a small step back then waits for that moment.
                beginning = max(before, default=(self.last_plan if name in self.born else now) // period * period)
                self.next_slot[key] = max(beginning, self.next_slot.get(key, 0), self.caught_up.get(name, 0))
                since = [at for at in self.tick_times if at >= last.get(key, 0)]
                went_on = sum(gap for gap in map(sub, since[1:], since) if gap < OUTAGE - 90) > OUTAGE + 90
                if before and went_on and not self.set_back:
                    stale = [slot for slot in arrived if slot.task == name and slot.at < min(before) - spec.jitter - 60]
                    assert not stale, f"{stale[0]} is from a time under another timing"
                self.counts["re-timings"] += bool(before)
                if not before and name in self.born:  # Put back after a correction, it may begin earlier.
                    self.born[name] = min(self.born[name], now // 60 * 60)
            self.born.setdefault(name, now // 60 * 60)
            self.attended[key][act.host, act.release] = max(now, self.host_ticks.get(act.host, 0))
            for slot in (Slot(name, at) for at in rhythm.slots(self.next_slot[key], now - spec.jitter)):
                assert slot in self.ledger or slot in self.pruned, f"{slot} is not accounted for at {now}"
            self.next_slot[key] = max(self.next_slot[key], int(now - spec.jitter) + 1)
        self.tick_times.append(now)
        self.counts["ticks"] += 1
