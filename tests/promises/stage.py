"""Runners and operators on one SQLite store, each through a connection that can let them down."""

import sqlite3
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from math import inf
from pathlib import Path
from unittest.mock import patch

from msgspec import json

from schedtui_engine.api import state_access
from schedtui_engine.api.run import Origin, run_of
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.base.errors import BadInput, Refused, StoreUnavailable
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Release, SourceSpec
from schedtui_engine.model.retries import Replay, Retry
from schedtui_engine.model.task import Deadline, Kind, Resource, Task
from schedtui_engine.operations.actions import backfill, pausing, requests, restoring, servers, settling
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import dry_run
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.operations.queries.why import about_row
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.state import plans, process_table, pruning
from schedtui_engine.state.witness import WitnessedStore
from schedtui_engine.store.contract import Store
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.timing.slots import Timing, Window
from tests.promises.almanac import DAY
from tests.promises.invariants import Invariants
from tests.promises.policy import Policy
from tests.promises.script import BOTH, MOVING_ZONE, OTHER
from tests.promises.zone_database import moving_zone

MOST_OPERATIONS = 20_000
SOURCE = SourceSpec("rows", 60, "schedule.py:1")
_END = {Server: "last_tick", Outage: "end"}


class Crash(BaseException):
    pass


class HostClock(ManualClock):
    def __init__(self, true, skew):
        self.now, self.monotonic = (lambda: true.now() + skew), true.monotonic


class Act:
    """What one process is doing, as far as the model may know it."""

    def __init__(self, name, clock, fault=None, **facts):
        self.name, self.clock, self.fault = name, clock, fault
        self.lease = self.purpose = self.plan = self.planned_at = self.host = self.rewound_to = None
        self.planning = self.ticks = self.can_tell = self.forced = self.only = self.published = False
        self.disturbed = False  # Others have acted since it read the state, so it may be out of date.
        self.rewinds = self.notices_restore = False  # Whether its present commit does so.
        self.says = {}  # By letter, the definition that its present commit puts in force; None leaves the task out.
        self.release, self.invalid, self.taken_up = (), (), Counter()
        self.covers = lambda task, slot: False
        self.has_witness_of = lambda host: False
        self.latest = self.store_time = 0
        self.seen = {"operation": 0, "commit": 0, "run": 0}
        self.__dict__.update(facts)

    def meets(self, event, *kinds):
        """The fault, if its moment has come."""
        self.seen[event] += 1
        assert self.seen[event] < MOST_OPERATIONS, f"{self.name} never ends"
        if self.fault and self.fault.kind in kinds and self.seen[event] > self.fault.at:
            fault, self.fault, self.disturbed = self.fault, None, True
            return fault
        return None


@dataclass
class Seen:
    """What the stage has seen stored, to tell what a commit does."""

    ends: dict = field(default_factory=dict)  # How far each server has ticked, and each outage lasted
    restores: int = 0
    newest_answer: float = -inf


class Connection(Store):
    def __init__(self, stage):
        self.stage, self.label, self.shared = stage, "connection", stage.setting.shared

    def read(self, *queries):
        act = self._operation()
        reading = self.stage.store.read(*queries)
        reading.identity = self.stage.identity
        act.latest, act.store_time = max(act.latest, act.clock.now()), max(act.store_time, reading.now)
        return reading

    def commit(self, changes):
        try:
            super().commit(changes)
        except StoreUnavailable:
            if not self.stage.acts[-1].lease:
                raise Crash from None
            super().commit(changes)  # A runner sends it again.

    def _write(self, changes):
        act = self._operation()
        self.stage.store._write(changes)
        act.planning = act.plan is not None and changes.stamp == act.plan.changes.stamp
        act.ticks = act.planning and act.purpose == "TICK" and not act.plan.more
        self.stage.committed(act, changes)
        if fault := act.meets("commit", "lost reply"):
            self.stage.interrupt(fault)
            raise StoreUnavailable("no reply")

    def _operation(self):
        act = self.stage.acts[-1]
        if fault := act.meets("operation", "crash", "race"):
            self.stage.interrupt(fault)
        return act

    def close(self):
        pass


@cache
def empty_state():
    """Creating the tables anew would be a tenth of a life's cost."""
    with tempfile.TemporaryDirectory() as folder:
        open_store(f"{folder}/state.db", mode=Mode.SCRATCH).close()
        return Path(folder, "state.db").read_bytes()


def task_of(spec, definition, names, order):
    rhythm = definition.rhythm
    key = definition.name if spec.named else f"{definition.name}|{rhythm.expression}|{rhythm.zone}{rhythm.also}"
    timing = Timing(rhythm.expression, rhythm.zone, rhythm.repeat_seconds, tuple(Window(*e) for e in rhythm.windows))
    return Task(
        id=digest(key),
        key=key,
        name=definition.name,
        named=spec.named,
        summary=spec.name,
        order=order,
        kind=Kind.EXEC,
        timing=Timing.of_all([timing, Timing(rhythm.also, rhythm.zone)]) if rhythm.also else timing,
        renamed_from=definition.renamed_from,
        jitter_seconds=spec.jitter,
        replay=spec.replay and Replay(**spec.replay),
        lock_minutes=1440 if spec.lock else None,
        background=spec.background,
        retry=spec.retry and Retry(*spec.retry),
        needs=tuple(name for name in names if name[0] in spec.needs),
        uses=(Resource("disk", spec.uses),) if spec.uses else (),
        done_by=Deadline(spec.done_by) if spec.done_by else None,
        dynamic_source=SOURCE.name if spec.home == "source" else "",
        error="a bad value" if definition.invalid else "",
    )


class Stage:
    """There are three seats for servers. A deploy gives a seat a release, and usually a host with a new name."""

    def __init__(self, setting):
        self.setting, self.invariants, self.model = setting, Invariants(setting), Policy(setting)
        self.clock = ManualClock(setting.start)
        self.clocks = [self.clock, HostClock(self.clock, setting.skew), self.clock]
        self.hosts, self.hosts_named = ["pod-0", "pod-1", "pod-2"], 3
        self.deployed = [*[setting.first_tasks("main", "both")] * 2, setting.first_tasks("other", "both")]
        self.table = setting.first_tasks("source")  # What the dynamic source would answer now.
        self.source_moods, self.answers = {}, {}  # By seat. An answer is its time and its tasks.
        self.seen = Seen()
        self.acts, self.started, self.moods, self.next_fault = [], [], {}, None
        self.runners = []  # Those that stay up, each with the lines that it has yet to play.
        self.identity, self.disks = "first" if setting.shared else "", 0
        self.saved = self.last_ticker = self.pauses_seen = None
        self.cleanup = ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        moves = any(rhythm.zone == MOVING_ZONE for spec in setting.specs for rhythm in spec.rhythms)
        self.move_zone = moves and self.cleanup.enter_context(moving_zone(str(self.folder)))
        (self.folder / "state.db").write_bytes(empty_state())
        self.store, self.connection = self._open(), Connection(self)
        self.cleanup.callback(lambda: self.store.close())
        self.cleanup.enter_context(patch.object(process_table, "still_runs", self._still_runs))
        self.cleanup.enter_context(patch.object(state_access, "_store", lambda *_: self.connection))
        for module in (plans, dry_run):
            self.cleanup.enter_context(patch.object(module, "make_plan", self._planning(module.make_plan)))

    def do(self, *steps):
        for name, *arguments in steps:
            self.model.counts["steps"] += 1
            getattr(self, name)(*arguments)

    def fault(self, fault, step):
        self.next_fault = fault
        self.do(step)
        self.next_fault = None  # A step that found nothing to do has not used it.

    def interrupt(self, fault):
        self.model.counts[f"faults: {fault.kind}"] += 1
        if fault.kind == "crash":
            raise Crash
        self.do(*fault.meanwhile)

    def committed(self, act, changes):
        if act.ticks:
            self.last_ticker, self.pauses_seen = act.host, self.model.pauses_set
        seen, now = self.seen, act.planned_at
        ends = {e.id: e.record and getattr(e.record, _END[e.kind]) for e in changes if e.kind in _END}
        act.rewinds = act.planning and any((at or now) < (seen.ends.get(id) or 0) for id, at in ends.items())
        restores = next((each.record.restores for each in changes if each.kind is Control), seen.restores)
        act.notices_restore = act.planning and restores != seen.restores
        seen.ends, seen.restores = seen.ends | ends, restores
        seen.newest_answer = min(seen.newest_answer, now) if act.rewinds else seen.newest_answer
        publishes = act.ticks or (act.planning and act.purpose == "TICK" and any(e.kind is Task for e in changes))
        act.says = self._said_by(act) if publishes and not act.rewinds else {}
        self.invariants.committed(act, changes)
        self.model.committed(act, changes)

    def _said_by(self, act):
        """A tick speaks for its own schedule, and for the source if no tick has had a newer answer."""
        homes, answered_at = {"other" if act.runner.seat == OTHER else "main", "both"}, act.runner.answered_at
        if answered_at is not None and self.seen.newest_answer <= answered_at <= act.planned_at:
            homes.add("source")
            self.seen.newest_answer = answered_at
        defined = {each.name[0]: each for each in act.release}
        return {spec.name: defined.get(spec.name) for spec in self.setting.specs if spec.home in homes}

    # Time and deploys

    def wait(self, seconds, renewing=True):
        self.clock.advance(seconds)
        for runner, _ in self.runners if renewing else ():
            self._as_runner(runner, runner.lease_holder.ensure)

    def approach(self, task, offset):
        """Waits until about the task's next slot."""
        now = int(self.clock.now())
        tasks = (*self.deployed[0], *self.deployed[OTHER], *self.table)
        busiest = max((len(each.rhythm.slots(now, now + DAY)) for each in tasks), default=0)
        longest = 60 * DAY // max(busiest, 2)  # Long enough for another task to miss some sixty slots.
        for rhythm in [each.rhythm for each in tasks if each.name[0] == task][:1]:
            slots = (slot for at in range(now + 61, now + longest, DAY) for slot in rhythm.slots(at, at + DAY - 1))
            self.wait(min(next(slots, inf) + offset - now, longest))

    def set_clock(self, seconds):
        self.clock.set(self.clock.now() + seconds)

    def mood(self, task, mood):
        self.moods[task] = mood

    def deploy(self, seats, release, new_hosts=True):
        for seat in seats:
            self.deployed[seat] = release
        self.rename_hosts(seats if new_hosts else ())
        self.model.counts["mixed releases"] += self.deployed[0] != self.deployed[1]

    def data(self, tasks):
        self.table = tasks

    def source(self, seat, mood):
        self.source_moods[seat] = mood

    def rename_hosts(self, seats):
        for seat in seats:
            self.hosts[seat], self.hosts_named = f"pod-{self.hosts_named}", self.hosts_named + 1
            self.model.counts["new host names"] += 1

    def update_zones(self, shift, notice):
        """As the real database does, it changes only what is still to come."""
        if self.move_zone:
            self.move_zone(int(max(self.model.furthest, self.clock.now()) + notice) // 3600 * 3600 + 3600, shift)
            self.move_zone = None
            self.model.counts["zone updates"] += 1

    # Backups

    def backup(self):
        with closing(self._sqlite()) as live:
            copy = self.cleanup.enter_context(closing(sqlite3.connect(":memory:")))
            live.backup(copy)
        self.saved, self.last_ticker = (copy, self.model.backup(), self.invariants.backup(), deepcopy(self.seen)), None

    def restore(self, how, pause, runners_survive):
        """Each `how` leaves one way to tell: a host's witness, the database's identity, or an operator's word."""
        if not self.saved or self.model.unnoticed:
            return
        model, (copy, remembered, known, seen) = self.model, self.saved
        ticker, self.last_ticker = self.last_ticker, None
        seats = [seat for seat in (*BOTH, OTHER) if ticker == self.hosts[seat] or (ticker and not self.setting.shared)]
        if (how == "witness" and not seats) or (how == "identity" and not (self.identity and remembered[0].rows)):
            how = "declared"
        while self.runners and not (runners_survive and how == "witness"):
            self.end_runner(0, "killed")
        later = max(self.model.furthest, self.clock.now()) + pause + 60
        paused = [name for name, each in model.stored.accounts.items() if model.is_held(each, later)]
        paused *= self.pauses_seen == model.pauses_set and not model.pauses_unsure
        self.store.close()
        with closing(self._sqlite()) as live:
            copy.backup(live)
        self.store = self._open()
        model.restored(*remembered)
        self.invariants.restored(*known)
        self.seen = deepcopy(seen)
        model.counts[f"restores: {how}"] += 1
        self.disks += how != "witness"
        self.clock.advance(pause)
        if how == "identity":
            self.identity += "+"
        elif how == "declared":
            self.operate("restored", lambda operator, _: restoring.declare(operator))
            assert not model.unnoticed
        elif self.tick(0, seats[0], can_tell=True):
            view = self.operate("status", lambda _, view: view)
            for task in (task for task in view.tasks if task.name in paused and task.id not in view.retired):
                assert view.control.pause_reason(task, view.now), f"the restore lifts the pause of {task.name}"
                model.counts["pauses kept through a restore"] += 1

    def settle_restore(self, task, ran):
        def settle(operator, view):
            return restoring.settle(operator, task and [e for e in view.tasks if e.name[0] == task], ran=ran)

        self.operate("resolve what was held" if ran else "replay what was held", settle, lambda e, _: task in (None, e))

    def end_doubt(self, task):
        def end(operator, view):
            tasks = task and [each for each in view.tasks if each.name[0] == task]
            restoring.end_doubt(operator, tasks, self.clock.now() + self.setting.key_seconds)

        self.operate("end the doubt", end, lambda each, _: task in (None, each))

    def nothing_lost(self):
        self.operate("nothing was lost", lambda operator, _: restoring.nothing_lost(operator), lambda *_: True)

    def _open(self):
        return open_store(str(self.folder / "state.db"), mode=Mode.SCRATCH, clock=self.clock)

    def _sqlite(self):
        connection = sqlite3.connect(self.folder / "state.db")
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    def _settings(self, host, schedule="schedule.py"):
        """The location says only where the witness is: on the host, or beside a state that is not shared."""
        disk = self.folder / f"{self.disks}-{host if self.setting.shared else ''}"
        return Settings(host=host, schedule=schedule, state=str(disk / "state.db"), **self.setting.rules)

    # Runners

    def tick(self, gap, seat, purpose="TICK", kind="cron", can_tell=False, **options):
        fault, self.next_fault = self.next_fault, None
        self.wait(gap)
        runner = self.runner(seat)
        revision = (self.store.get(Control, "control") or Control()).tasks_revision
        said = self._ask_why(runner) if purpose == "TICK" and not fault else {}

        def work():
            if kind == "claims only":
                return runner.claim(Purpose[purpose])
            started = len(self.started)
            plan = last = runner.tick(Purpose[purpose], **options)
            while last.lines and self._may_unblock(last) and purpose != "CATCH_UP" and len(self.started) > started:
                started, last = len(self.started), runner.tick(Purpose.UNBLOCK)
            return plan

        plan = self._as_runner(runner, work, fault=fault, can_tell=can_tell or self.identity.endswith("+"))
        if plan is None:
            return None
        said = said if plan.control.tasks_revision == revision else {}  # A deploy may take several plans.
        self.model.counts["answers of why that a plan bore out"] += self.invariants.plan_follows(said, plan)
        lines = plan.lines if kind == "claims only" else []
        if self._check_lines_ended(runner, waiting=bool(lines)) or lines or kind == "work":
            self.runners.append((runner, lines))
        else:
            self._stop(runner)
        if len(self.runners) > 3:
            self.end_runner(0, "stops")
        return plan

    def _may_unblock(self, plan):
        rows = (each for each in self.model.stored.open.values() if each.task_id in plan.tasks)
        return plan.control.queues or any(plan.tasks[each.task_id].needs or each.cause == "order" for each in rows)

    def _ask_why(self, runner):
        """About the first slot of a few rows that wait."""
        rows = [row for row in self.model.stored.open.values() if row.owed and not row.owner]
        if not rows or self.model.counts["steps"] % 2:
            return {}
        operator = Operator(self.connection, runner.settings, runner.clock)

        def ask():
            view, chosen = overview(operator), rows[:: len(rows) // 2 + 1]
            tasks = ((row, view.by_id.get(row.task_id)) for row in chosen)
            return {row.id: (row, about_row(operator, view, task, row).explanation) for row, task in tasks if task}

        with suppress(ClockSkewed):
            return self._acting(Act("why", runner.clock), ask)
        return {}

    def end_runner(self, pick, how):
        fault, self.next_fault = self.next_fault, None
        if not self.runners:
            return
        runner, lines = self.runners.pop(pick % len(self.runners))
        if how == "plays on" and lines:
            if self._as_runner(runner, lambda: [runner.play(line) for line in lines], fault=fault, disturbed=True):
                self.runners.append((runner, []))
        elif how == "killed":
            self._bury(runner)
        else:
            self._stop(runner)

    def dry_run(self, seat, only, force):
        """Promise 5."""
        model, runner = self.model, self.runner(seat)
        self.wait(0)  # Live runners renew their leases before both plans, and not between them.
        commits, before = model.counts["commits"], len(self.started)
        operator = Operator(self.connection, runner.settings, runner.clock, release=runner.deployment.release)
        shown = self._acting(
            Act("dry-run", runner.clock), lambda: dry_run.dry_run(operator, overview(operator), only=only, force=force)
        )
        self._bury(runner)
        assert model.counts["commits"] == commits
        done = self.tick(0, seat, "CATCH_UP", only=only, force=force)
        listed, claimed = (
            [(row.task, row.slot, len(row.attempts) + 1) for row in plan.catch_up.replays] for plan in (shown, done)
        )
        assert listed == claimed
        assert [slot for _, slot, _ in listed] == sorted(slot for _, slot, _ in listed)
        started = self.started[before:]
        assert started == [each for each in listed if each in started]
        stopped = any(row.owner or row.held_key for row in model.stored.open.values())
        if set(self.moods.values()) <= {"works"} and not stopped:
            assert started == listed
        model.counts["replays that a dry run listed"] += len(listed)

    def runner(self, seat):
        settings = self._settings(self.hosts[seat], "other.py" if seat == OTHER else "schedule.py")
        has_source = seat != OTHER and bool(self.setting.first_tasks("source"))
        answered_at, made = self._answer(seat) if has_source else (None, ())
        definitions = (*self.deployed[seat], *made)
        names = [each.name for each in definitions]
        tasks = tuple(task_of(self.model.specs[e.name[0]], e, names, order) for order, e in enumerate(definitions))
        store = WitnessedStore(self.connection, settings)
        self.cleanup.callback(store.close)
        release = Release(
            id=digest(json.encode(tasks)),
            schedule_digest=digest(json.encode(tasks[: len(self.deployed[seat])])),
            tasks=tasks,
            dynamic=(SOURCE,) * has_source,
            answered_at={} if answered_at is None else {SOURCE.name: answered_at},
        )
        runner = Simulation(store, release, settings, self.clocks[seat], self._perform, self._filter)
        runner.definitions, runner.settings, runner.connection, runner.hangs = definitions, settings, store, False
        runner.seat, runner.answered_at, runner.followers = seat, answered_at, seat == 1
        return runner

    def _answer(self, seat):
        mood = self.source_moods.get(seat, "works")
        if mood == "works":
            self.answers[seat] = self.clocks[seat].now(), self.table
        elif mood == "has no answer":
            self.answers.pop(seat, None)
        self.model.counts[f"source: {mood}"] += 1
        return self.answers.get(seat, (None, ()))

    def _stop(self, runner):
        self.model.gone.add(runner.lease_holder.id)
        self._as_runner(runner, runner.close)
        self._bury(runner)

    def _bury(self, runner):
        self.model.gone.add(runner.lease_holder.id)
        runner.connection.close()

    def _as_runner(self, runner, action, **facts):
        host = runner.settings.host
        act = Act("runner", runner.clock, runner=runner, lease=runner.lease_holder.id, host=host, **facts)
        act.release = tuple(each for each in runner.definitions if not each.invalid)
        act.invalid = {each.name for each in runner.definitions if each.invalid}
        if not self.identity.endswith("+"):
            act.has_witness_of = lambda other: other == host or not self.setting.shared
        try:
            return self._acting(act, action)
        except (Crash, ClockSkewed):
            self._bury(runner)
            return None

    def _check_lines_ended(self, runner, waiting):
        """A row that a live runner holds and has forgotten would stay as it is for as long as `work` runs."""
        held = [row for row in self.model.stored.open.values() if row.owner == runner.lease_holder.id]
        assert runner.hangs or waiting or not held, f"its runner has forgotten {held[0]}"
        return runner.hangs

    def _perform(self, row):
        act, mood = self.acts[-1], self.moods.get(row.task[0], "works")
        if mood == "flaky":
            mood = "fails" if (row.slot // 60 + len(row.attempts)) % 3 else "works"
        self.invariants.work_starts(act, row)
        self.model.work_starts(act, row)
        self.started.append((row.task, row.slot, len(row.attempts)))
        if fault := act.meets("run", "slow"):
            self.interrupt(fault)
        works = mood not in ("hangs", "fails", "times out", "stops early")
        is_held = works and self.model.specs[row.task[0]].keyed and not self._do_keyed_work(act.runner, row)
        self.invariants.work_ends(act, row, finished=works and not is_held)
        if mood == "hangs":
            act.runner.hangs = True
            return Performance(status=Status.RUNNING)
        if mood == "stops early" and self._tell_to_stop(row):
            return Performance()
        if mood in ("fails", "times out", "stops early"):
            return Performance(status=Status.TIMED_OUT if mood == "times out" else Status.FAILED)
        return Performance()

    def _do_keyed_work(self, runner, row):
        """False if the key is held. The run then exits as if all were well."""
        key, worked = f"key {row.slot // self.setting.key_seconds}", []
        run = run_of(row, runner.deployment.tasks[row.task_id], origin=Origin("", "", runner.settings.host, 60))
        try:
            self._acting(Act("task", self.clock), lambda: run.once_per_period(key, lambda: worked.append(key)))
        except state_access.KeyHeld:
            self.model.counts["keys held"] += 1
            return False
        (self.invariants.key_is_worked if worked else self.invariants.key_is_passed)(row, key)
        self.model.counts["keys worked" if worked else "keys found done"] += 1
        return True

    def _tell_to_stop(self, row):
        def decide(changes):
            each = self.connection.get(Row, row.id)
            if each and each.status is Status.RUNNING and each.owner == row.owner:
                return changes.put(each, told_to_stop=True)
            return None

        return self._acting(Act("task", self.clock), lambda: self.connection.update(decide))

    def _filter(self, row):
        cause = {"no": Cause.FILTER, "not yet": Cause.NOT_READY}.get(self.moods.get(row.task[0]))
        self.model.filtered[row.id] = cause
        return cause

    def _still_runs(self, lease, host, shared):
        return None if shared and lease.host != host else lease.id not in self.model.gone

    def _planning(self, make_plan):
        def noted(store, deployment, intent, now, *rest, **options):
            act = self.acts[-1]
            act.purpose, act.planned_at, act.latest = intent.purpose.name, now, max(act.latest, now)
            act.forced, act.only = intent.force, intent.only
            act.plan = make_plan(store, deployment, intent, now, *rest, **options)
            return act.plan

        return noted

    def _acting(self, act, action):
        self.acts.append(act)
        try:
            return action()
        finally:
            self.acts.pop()

    # Operators

    def operate(self, name, action, covers=lambda task, slot: False, **facts):
        fault, self.next_fault = self.next_fault, None
        operator = Operator(self.connection, self._settings("laptop"), self.clock, user="ops")
        with suppress(Crash, Refused, BadInput):
            return self._acting(
                Act(name, self.clock, fault, covers=covers, **facts), lambda: action(operator, overview(operator))
            )

    def _task(self, view, letter):
        """The task that the schedule now has, by any of its names."""
        self.acts[-1].task = None
        if letter is None:
            return None
        for task in view.tasks:
            if task.name[0] == letter and task.id not in view.retired and not task.merged_into:
                self.acts[-1].task = task.name
                return task
        raise Refused("no such task")

    def pause(self, task, seconds):
        def pause(operator, view):
            self.acts[-1].until = self.clock.now() + (seconds or inf)
            pausing.pause(operator, self._task(view, task), seconds=seconds)

        self.operate("pause", pause)

    def resume(self, task, discard):
        self.operate(
            "resume",
            lambda operator, view: pausing.resume(operator, self._task(view, task), discard=discard),
            lambda each, _: discard and task in (None, each),
            until=-inf,
        )

    def maintenance(self, down):
        self.operate("maintenance", lambda operator, _: (pausing.down if down else pausing.up)(operator), down=down)

    def settle(self, how, pick):
        rows = [row for row in self.model.stored.rows.values() if row.status != "succeeded"]
        rows.sort(key=lambda row: (not (row.owed or row.owner), -row.through, row.task, row.is_extra))
        if rows:
            self.settle_row(how, rows[pick % len(rows)])

    def settle_row(self, how, row):
        actions = {
            "cancel": lambda operator, _: settling.cancel(operator, row.id),
            "resolve": lambda operator, _: settling.resolve(operator, row.id),
            "retry": lambda operator, view: requests.retry(operator, view, row.id),
        }
        self.operate(how, actions[how], lambda task, slot: task == row.task[0] and slot >= row.slot)

    def settle_task(self, how, task):
        def settle(operator, view):
            tasks = [self._task(view, task)]
            if how == "retry":
                return requests.retry_failures(operator, view, tasks)
            return settling.settle_task(operator, tasks, Status.CANCELLED)

        self.operate(how, settle, lambda each, _: each == task)

    def forget_other(self):
        self.operate("forget", lambda operator, _: servers.forget(operator, "other.py"))

    def backfill(self, task, ago, length):
        end = self.clock.now() - ago
        self.operate(
            "backfill",
            lambda operator, view: backfill.backfill(operator, view, self._task(view, task), end - length, end),
            lambda each, slot: each == task and end - length <= slot <= end,
        )

    def run_now(self, task):
        self.operate("run-now", lambda operator, view: requests.run_now(operator, view, self._task(view, task)))

    def replay(self, force):
        self.operate("replay", lambda operator, _: requests.replay(operator, force=force))

    def rewind(self):
        self.operate("rewind", lambda operator, _: restoring.rewind(operator))

    def prune(self):
        days, keep_runs = self.setting.rules["prune_after_days"], self.setting.rules["keep_runs"]
        self.operate("prune", lambda e, _: sum(pruning.prune(e.store, self.clock.now(), days, keep_runs, spare=0)))
