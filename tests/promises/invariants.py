"""The README's promises, checked at every commit. Never edit this to fit the code: mend the code.

It knows what the stage did and which rows were written, and nothing of how the planner keeps its place. The only
exceptions that it makes are the limits that the manual states. Promises 5 and 6 compare whole runs, so they are in
`Stage.dry_run` and in `test_promises.py`.
"""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from math import inf

from schedtui_engine.model.alert import Alert
from schedtui_engine.model.control import Audit
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.task import Task
from tests.promises.almanac import DAY, Rhythm

NEW_SLOT_SECONDS = 10  # The manual: so young a slot counts as new after a restore, unless the host saw it run.
RULES_THAT_PASS_OVER = ("filter", "within", "latest_only", "period_done")
RELEASES = ("replay what was held", "nothing was lost")  # An operator's word that what a restore holds may run.


def slots_of(row):
    if row.is_extra:
        return []
    if row.timing is None:
        return [row.slot]
    timing, *further = row.timing.parts
    windows = tuple((each.first, each.last, each.inside) for each in timing.windows)
    rhythm = Rhythm(timing.expression, timing.zone, timing.repeat_seconds, windows, *(e.expression for e in further))
    found = rhythm.slots(row.slot, row.through)
    assert found, f"a stretch has no slots: {row}"
    assert (found[0], found[-1], len(found)) == (row.slot, row.through, row.count), f"a stretch miscounts: {row}"
    return found


def is_unsettled(row):
    return row.owed or row.given_up or row.status == "running"


@dataclass
class Stated:
    """What the ticks have said of one task. Every name that it has had begins with its letter."""

    definition: object = None  # None if nobody can say which tick came last.
    since: float = inf  # Its slots from then on have yet to fall due.
    left_at: float | None = None
    names: set = field(default_factory=set)
    due: dict = field(default_factory=dict)  # By slot, the name under which it must get a row.
    recorded: Counter = field(default_factory=Counter)  # By slot, how many rows have it, or had until they were pruned.
    pruned_through: float = -inf
    dropped_by_its_source: bool = False

    def fall_due(self, now):
        if self.definition and self.since <= now:
            self.due |= dict.fromkeys(self.definition.rhythm.slots(self.since, now), self.definition.name)
            self.since = int(now) + 1


@dataclass
class Known:
    """What the state knows. A restore takes all of this back in time."""

    tasks: dict = field(default_factory=lambda: defaultdict(Stated))  # By letter
    rows: dict = field(default_factory=dict)  # By id
    row_of: dict = field(default_factory=dict)  # By (ledger id, slot)
    letter_of: dict = field(default_factory=dict)  # By ledger id
    reached: float = -inf  # The latest time of any plan.
    asked: Counter = field(default_factory=Counter)  # By row id: attempts that operators asked for
    started: dict = field(default_factory=dict)  # By `work_of`: the row's id, and the attempts that have started
    finished: set = field(default_factory=set)  # (row id, attempt)
    keys: set = field(default_factory=set)  # (task, key), where the work is complete
    given_up_told: set = field(default_factory=set)  # Ledger ids

    def copy(self):
        shared = (*self.rows.values(), *(each.definition for each in self.tasks.values()))
        return deepcopy(self, {id(each): each for each in shared})


class Invariants:
    def __init__(self, setting):
        self.specs, self.rules = {spec.name: spec for spec in setting.specs}, setting.rules
        self.known = Known()
        self.split = set()  # Letters that have stood for two tasks: after a rename with no `renamed_from`, or pruning
        self.runs = []  # (work, host), whether or not the state knows of them
        self.keys_done = set()
        self.lost_runs = {}  # What a restore took back, with the hosts that did it
        self.lost_keys = set()

    def task_of(self, row):
        letter = row.task[0]
        return letter, row.task_id if letter in self.split else ""

    def work_of(self, row):
        return *self.task_of(row), row.slot, row.id if row.is_extra else ""

    # Promise 2: a slot starts once, and again only as a counted attempt

    def work_starts(self, act, given):
        row, number, work = self.known.rows[given.id], len(given.attempts), self.work_of(given)
        assert len(row.attempts) >= number, f"work starts before its attempt is recorded: {row}"
        id, numbers = self.known.started.setdefault(work, (row.id, set()))
        assert id == row.id, f"the slot starts under a second row: {row}"
        assert number not in numbers, f"attempt {number} starts twice: {row}"
        assert work not in self.lost_runs, f"repeated after a restore, with no operator's word: {row}"
        numbers.add(number)
        self.runs.append((work, act.host))

    def work_ends(self, act, row, finished):
        self.runs.append((self.work_of(row), act.host))
        if finished:
            self.known.finished.add((row.id, len(row.attempts)))

    def key_is_worked(self, row, key):
        work = self.task_of(row), key
        assert work not in self.known.keys, f"the work for {key} is done twice: {row}"
        assert work not in self.lost_keys, f"the work for {key} is repeated after a restore, unasked: {row}"
        self.known.keys.add(work)
        self.keys_done.add(work)

    def key_is_passed(self, row, key):
        """The run goes on as if the work were done."""
        done = (self.task_of(row), key) in self.known.keys
        assert done or row.task[0] in self.split, f"the run goes on without the work for {key}: {row}"

    def _check_attempts(self, old, row):
        earlier, spec = old.attempts if old else (), self.specs[row.task[0]]
        assert len(row.attempts) - len(earlier) in (0, 1), f"attempts are miscounted: {old} became {row}"
        before, after = ([each.status for each in one[: max(len(earlier) - 1, 0)]] for one in (earlier, row.attempts))
        assert before == after, f"an earlier attempt changed: {row}"
        if len(row.attempts) > len(earlier) and not row.is_extra:
            most = max(spec.retry[0] if spec.retry else 1, spec.replay["max_attempts"] if spec.replay else 1)
            assert len(row.attempts) <= most + self.known.asked[row.id], f"too many attempts: {row}"
            assert all(each.status != "succeeded" for each in earlier), f"started again after a success: {row}"
        if row.attempts and "succeeded" in (row.status, row.attempts[-1].status):  # Promise 4
            assert (row.id, len(row.attempts)) in self.known.finished, f"success without the work: {row}"

    # Restores

    def backup(self):
        return self.known.copy(), len(self.runs)

    def restored(self, known, runs):
        self.known = known.copy()
        for work, host in self.runs[runs:]:
            self.lost_runs.setdefault(work, set()).add(host)
        # The manual: a task that is added well after a restore is not in doubt, which covers any that it lacks.
        self.lost_keys = {each for each in self.keys_done - known.keys if each[0][0] in known.letter_of.values()}

    def _restore_is_noticed(self, act):
        edge = act.planned_at - (0 if act.name == "restored" else NEW_SLOT_SECONDS)
        was_open = {self.work_of(row) for row in self.known.rows.values() if row.is_open}
        self.lost_runs = {
            work: hosts
            for work, hosts in self.lost_runs.items()
            if work[2] < edge or work in was_open or any(map(act.has_witness_of, hosts - {None}))
        }

    def _operator_acts(self, act, rows):
        asked = [row for row in rows if act.name in ("retry", "backfill", *RELEASES)]
        self.known.asked.update(row.id for row in asked)
        for row in asked:
            self.lost_runs.pop(self.work_of(row), None)
        for work in [work for work in self.lost_runs if act.covers(work[0], work[2])]:
            # The manual: runs on a clock that was ahead, which a restore then took back, can run again.
            if act.name in RELEASES or (act.name == "resolve what was held" and work[2] > act.latest):
                del self.lost_runs[work]
        held = {
            row.task[0] for row in asked if row.id in self.known.rows and self.known.rows[row.id].cause == "restore"
        }
        ends_doubt = act.name in (*RELEASES, "end the doubt")
        self.lost_keys = {
            (task, key)
            for task, key in self.lost_keys
            if not (task[0] in held or (ends_doubt and act.covers(task[0], inf)))
        }

    def _clock_is_corrected(self, now):
        self.known.reached = now
        for task in self.known.tasks.values():
            task.due = {slot: name for slot, name in task.due.items() if slot <= now}
            task.since, task.left_at = min(task.since, int(now) + 1), task.left_at and min(task.left_at, now)
        self.runs = [(work, host if work[2] <= now else None) for work, host in self.runs]
        recorded = {(letter, slot) for letter, task in self.known.tasks.items() for slot in +task.recorded}
        self.lost_runs = {k: v for k, v in self.lost_runs.items() if k[2] <= now or (k[0], k[2]) in recorded}

    # Promise 1: every slot is accounted for

    def committed(self, act, changes):
        known, records = self.known, [write.record for write in changes]
        if act.notices_restore:
            self._restore_is_noticed(act)
        if act.rewinds:
            self._clock_is_corrected(act.planned_at)
        if any(isinstance(each, Audit) for each in records) and not act.planning:
            self._operator_acts(act, [each for each in records if isinstance(each, Row)])
        known.given_up_told |= {e.task_id for e in records if isinstance(e, Alert) and e.topic == "given_up"}
        if act.planning:
            known.reached = max(known.reached, act.planned_at)
            self._note_names(act)
            for letter, definition in act.says.items():
                self._note_statement(act, letter, definition)
        self._check_rows(act, [write for write in changes if write.kind is Row])
        self._note_tasks(write for write in changes if write.kind is Task)
        for letter, definition in act.says.items() if act.ticks and not act.disturbed else ():
            if definition:
                self._check_due(letter, act.planned_at - self.specs[letter].jitter, definition.name)

    def history_ends(self, now):
        """Every task is in its schedule again, and the ticks have had time to deal with those of other names."""
        for letter, spec in self.specs.items():
            self._check_due(letter, now - spec.jitter - self.rules["outage_after_minutes"] * 60)

    def _note_names(self, act):
        for definition in act.release if act.purpose == "TICK" else ():
            task = self.known.tasks[definition.name[0]]
            if definition.name not in task.names and not task.names <= set(definition.renamed_from):
                self.split.add(definition.name[0])
            task.names.add(definition.name)

    def _note_statement(self, act, letter, definition):
        """A timing is in force from the tick that brings it to the tick that replaces it, also while it is left out."""
        task, now = self.known.tasks[letter], act.planned_at
        same_name = definition and task.definition and definition.name == task.definition.name
        is_sure = act.ticks and not act.disturbed
        if definition is None:
            others = [each for each in act.says.values() if each and self.specs[each.name[0]].home == "source"]
            task.dropped_by_its_source |= self.specs[letter].home == "source" and bool(others or act.invalid)
            task.left_at = task.left_at or now
            task.fall_due(task.left_at)
            return
        task.fall_due(now if same_name else task.left_at or now)
        task.left_at = None
        if not (same_name and definition.rhythm == task.definition.rhythm):
            task.definition, task.since = definition if is_sure else None, int(self.known.reached) + 1

    def _note_tasks(self, writes):
        known = self.known
        for write in writes:
            if write.record:
                known.letter_of[write.id] = write.record.name[0]
                continue
            assert not any(row.task_id == write.id for row in known.rows.values()), "a task goes before its rows"
            letter = known.letter_of.pop(write.id)
            self.split.add(letter)  # The manual: if it returns after that, it is a new task.
            known.tasks[letter].definition = None
            known.started = {work: each for work, each in known.started.items() if not each[0].startswith(write.id)}

    def _check_due(self, letter, until, name=None):
        task = self.known.tasks[letter]
        for slot in [slot for slot, each in task.due.items() if slot <= until and name in (None, each)]:
            assert task.recorded[slot] or slot <= task.pruned_through, f"slot {slot} of {letter} is not accounted for"
            del task.due[slot]

    def _check_rows(self, act, writes):
        known, before = self.known, {}
        old = {write.id: known.rows.pop(write.id) for write in writes if write.id in known.rows}
        for row in old.values():
            before |= {(row.task_id, slot): known.row_of.pop((row.task_id, slot)) for slot in slots_of(row)}
        for row in (write.record for write in writes if write.record):
            known.rows[row.id] = row
            self._check_attempts(old.get(row.id), row)
            for slot in slots_of(row):
                key = row.task_id, slot
                assert key not in known.row_of, f"slot {slot} is accounted for twice: {row} and {known.row_of[key]}"
                known.row_of[key] = row
                known.tasks[row.task[0]].recorded[slot] += key not in before
                self._check_change(act, slot, before.pop(key, None), row)
        for (_, slot), row in before.items():
            self._check_deletion(act, slot, row)

    def _check_deletion(self, act, slot, row):
        task = self.known.tasks[row.task[0]]
        if act.rewinds and slot > act.planned_at - 60:
            assert not row.attempts and row.status != "resolved", f"a rewind forgets that {slot} was done: {row}"
            task.recorded[slot] -= 1
            return
        assert not is_unsettled(row) and not act.planning, f"slot {slot} vanished: {row}"
        newer = sum(each.task_id == row.task_id and each.through >= row.through for each in self.known.rows.values())
        too_old = row.through < act.latest - self.rules["prune_after_days"] * DAY
        assert too_old or newer >= self.rules["keep_runs"], f"slot {slot} is pruned early: {row}"
        task.pruned_through = max(task.pruned_through, slot)

    # Promise 5: what `why` says will happen to a slot is what the next plan does

    def plan_follows(self, said, plan):
        """`said` has the rows that were asked about, each with its answer. Returns how many could be compared.

        A tick that brings a deploy, a restore or a new slot knows something that `why` did not.
        """
        records = [write.record for write in plan.changes]
        is_new = any(
            isinstance(write.record, Row)
            and not write.expected
            and write.record.trigger == "scheduled"
            and not write.record.timing
            for write in plan.changes
        )
        if is_new or plan.control.unsettled_restore or any(isinstance(each, Task | Alert) for each in records):
            return 0
        claimed = [row for line in plan.lines for row in line]
        compared = [(row, words) for row, words in said.values() if row.task_id in plan.tasks and "It is owed" in words]
        for row, words in compared:
            same = (each for each in claimed if (each.task_id, each.slot) == (row.task_id, row.slot))
            run = next((each for each in same if each.is_extra == row.is_extra), None)
            if "the next tick will" in words:
                assert run, f"it does not start: {words} {row}"
            elif "it will not run" in words:
                after = self.known.row_of.get((row.task_id, row.slot))  # `_check_deletion` judges one that is gone.
                assert not (after and after.owed), f"it is still owed: {words} {row}"
            elif "wait_until" not in words:
                assert not run or run.after or run.follows, f"it starts: {words} {row}"
        return len(compared)

    # Promise 3: a replayable slot is never dropped

    def _check_change(self, act, slot, old, row):
        spec, by_operator = self.specs[row.task[0]], act.covers(row.task[0], slot)
        if old is None:
            assert any(each.slots(slot, slot) for each in spec.rhythms), f"{slot} is no slot: {row}"
            assert slot <= max(act.latest, self.known.reached), f"slot {slot} is early: {row}"
        elif old.status in ("succeeded", "resolved"):
            assert row.status == old.status, f"slot {slot} was {old.status}: {row}"
        elif not old.is_open and row.is_open:
            assert by_operator, f"slot {slot} was settled, and is owed again: {old} became {row}"
        if row.status in ("missed", "skipped", "deferred", "cancelled", "resolved"):
            assert row.cause, f"the ledger does not say why slot {slot} has not run: {row}"
        if not spec.replay or row.is_open or row.status == "succeeded" or (old and not old.is_open):
            return
        if row.given_up:
            least = spec.retry[0] if spec.retry else spec.replay["max_attempts"]
            assert len(row.attempts) >= least, f"slot {slot} is given up early: {row}"
            assert row.task_id in self.known.given_up_told, f"slot {slot} is given up, and nobody is told: {row}"
        elif row.status in ("cancelled", "resolved"):
            assert by_operator or (old and old.cancelling), f"slot {slot} is settled by nobody: {row}"
        else:  # A source that drops one task among others gives a rule too.
            by_source = self.known.tasks[spec.name].dropped_by_its_source and row.cause in ("removed", "left_out")
            assert row.cause in RULES_THAT_PASS_OVER or by_source, f"slot {slot} is dropped: {row}"
