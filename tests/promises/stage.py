"""Runners and operators on one SQLite store, each through a connection that can let them down."""

import tempfile
from contextlib import ExitStack, suppress
from unittest.mock import patch

from msgspec import json

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.base.errors import BadInput, Refused, StoreUnavailable
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Kind, Replay, Task
from schedtui_engine.operations.actions import backfill, pausing, requests, settling
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import dry_run
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.state import planner, process_table, pruning
from schedtui_engine.store.contract import Store
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.timing.slots import Timing, Window
from tests.promises.model import Model
from tests.promises.script import HOSTS

MOST_OPERATIONS = 20_000


class Crash(BaseException):
    pass


class HostClock(ManualClock):
    def __init__(self, true, skew):
        self.now, self.monotonic = (lambda: true.now() + skew), true.monotonic


class Act:
    """What one process is doing, as far as the model may know it."""

    def __init__(self, name, clock, fault=None, **facts):
        self.name, self.clock, self.fault = name, clock, fault
        self.lease = self.purpose = self.plan = self.planned_at = self.host = self.release = None
        self.planning = False
        self.timings = ()
        self.covers = lambda slot: False
        self.latest = self.store_time = 0
        self.seen = {"operation": 0, "commit": 0, "run": 0}
        self.__dict__.update(facts)

    def meets(self, event, *kinds):
        """The fault, if its moment has come."""
        self.seen[event] += 1
        assert self.seen[event] < MOST_OPERATIONS, f"{self.name} never ends"
        if self.fault and self.fault.kind in kinds and self.seen[event] > self.fault.at:
            fault, self.fault = self.fault, None
            return fault
        return None


class Connection(Store):
    def __init__(self, stage):
        self.stage, self.label, self.shared = stage, "connection", stage.setting.shared

    def read(self, *queries):
        act = self._operation()
        reading = self.stage.store.read(*queries)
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
        act.planning = act.plan is not None and changes is act.plan.changes
        self.stage.model.committed(act, changes)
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


def task_of(spec, rhythm):
    windows = tuple(Window(*each) for each in rhythm.windows)
    return Task(
        id=digest(spec.name),
        key=spec.name,
        name=spec.name,
        kind=Kind.EXEC,
        timing=Timing(rhythm.expression, rhythm.zone, rhythm.repeat_seconds, windows),
        jitter_seconds=spec.jitter,
        replay=spec.replay and Replay(**spec.replay),
        lock_minutes=spec.lock_minutes,
        background=spec.background,
    )


class Stage:
    def __init__(self, setting):
        self.setting, self.model = setting, Model(setting)
        self.clock = ManualClock(setting.start)
        self.clocks = dict(zip(HOSTS, (self.clock, HostClock(self.clock, setting.skew)), strict=True))
        self.acts, self.started, self.moods, self.fault = [], [], {}, None
        self.runners = []  # Those that stay up, each with the lines that it has yet to play.
        self.deployed = dict.fromkeys(HOSTS, "first")
        self.timings = {
            "first": [(spec, spec.rhythms[0]) for spec in setting.specs],
            "retimed": [(spec, spec.rhythms[1]) for spec in setting.specs],
            "without a": [(spec, spec.rhythms[0]) for spec in setting.specs[1:]],
        }
        self.cleanup = ExitStack()
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory())
        self.store = self.cleanup.enter_context(open_store(f"{folder}/state.db", mode=Mode.SCRATCH, clock=self.clock))
        self.connection = Connection(self)
        self.cleanup.enter_context(patch.object(process_table, "still_runs", self._still_runs))
        for module in (planner, dry_run):
            self.cleanup.enter_context(patch.object(module, "make_plan", self._planning(module.make_plan)))

    def do(self, step, fault=None):
        name, *arguments = step
        self.fault = fault
        self.model.counts["steps"] += 1
        result = getattr(self, name)(*arguments)
        self.fault = None  # A step that found nothing to do has not used it.
        return result

    def interrupt(self, fault):
        self.model.counts[f"faults: {fault.kind}"] += 1
        if fault.kind == "crash":
            raise Crash
        for step in fault.meanwhile:
            self.do(step)

    # Time and deploys

    def wait(self, seconds, renewing=True):
        self.clock.advance(seconds)
        for runner, _ in self.runners if renewing else ():
            self._as_runner(runner, runner.lease_holder.ensure)

    def set_clock(self, seconds):
        self.clock.set(self.clock.now() + seconds)

    def mood(self, name, mood):
        self.moods[name] = mood

    def deploy(self, hosts, release):
        self.deployed |= dict.fromkeys(hosts, release)

    # Runners

    def tick(self, gap, host, purpose="TICK", kind="cron", **options):
        fault, self.fault = self.fault, None
        self.wait(gap)
        runner, lines = self.runner(host), []
        facts = {"purpose": purpose, "fault": fault}
        if kind == "claims only":
            plan = self._as_runner(runner, lambda: runner.claim(Purpose[purpose]), **facts)
            lines = plan.lines if plan else []
        else:
            plan = self._as_runner(runner, lambda: runner.tick(Purpose[purpose], **options), **facts)
        if plan is None:
            return None
        hangs = self._check_lines_ended(runner, waiting=bool(lines))
        if hangs or lines or kind == "work":
            self.runners.append((runner, lines))
        else:
            self._stop(runner)
        if len(self.runners) > 3:
            self.end_runner(0, "stops")
        return plan

    def end_runner(self, pick, how):
        fault, self.fault = self.fault, None
        if not self.runners:
            return
        runner, lines = self.runners.pop(pick % len(self.runners))
        if how == "plays on" and lines:
            if self._as_runner(runner, lambda: [runner.play(line) for line in lines], fault=fault):
                self._check_lines_ended(runner, waiting=False)
                self.runners.append((runner, []))
        elif how == "killed":
            self.model.gone.add(runner.lease_holder.id)
        else:
            self._stop(runner)

    def runner(self, host):
        tasks = tuple(task_of(*each) for each in self.timings[self.deployed[host]])
        release = Release(id=digest(json.encode(tasks)), schedule_digest="", tasks=tasks)
        settings = Settings(host=host, **self.setting.rules)
        runner = Simulation(self.connection, release, settings, self.clocks[host], self._perform, self._filter)
        runner.timings = [(spec.name, rhythm) for spec, rhythm in self.timings[self.deployed[host]]]
        return runner

    def _stop(self, runner):
        self.model.gone.add(runner.lease_holder.id)
        self._as_runner(runner, runner.close)

    def _as_runner(self, runner, action, **facts):
        deployment = runner.deployment
        facts |= {"host": deployment.settings.host, "release": deployment.release.id, "timings": runner.timings}
        try:
            return self._acting(
                Act("runner", runner.clock, runner=runner, lease=runner.lease_holder.id, **facts), action
            )
        except (Crash, ClockSkewed):
            self.model.gone.add(runner.lease_holder.id)
            return None

    def _check_lines_ended(self, runner, waiting):
        """A row that a live runner holds and has forgotten would stay as it is for as long as `work` runs."""
        held = [row for row in self.model.rows.values() if row.owner == runner.lease_holder.id]
        hangs = getattr(runner, "hangs", False)
        assert hangs or waiting or not held, f"its runner has forgotten {held[0]}"
        return hangs

    def _perform(self, row):
        act, mood = self.acts[-1], self.moods.get(row.task, "works")
        if mood == "flaky":
            mood = "fails" if (row.slot // 60 + len(row.attempts)) % 3 else "works"
        self.model.work_starts(act, row, "begun")
        self.started.append((row.task, row.slot, len(row.attempts)))
        if fault := act.meets("run", "slow"):
            self.interrupt(fault)
        if mood == "hangs":
            act.runner.hangs = True
            return Performance(status=Status.RUNNING)
        if mood == "stops early" and self._tell_to_stop(row):
            return Performance()
        if mood in ("fails", "times out", "stops early"):
            return Performance(status=Status.TIMED_OUT if mood == "times out" else Status.FAILED)
        self.model.worked[row.id, len(row.attempts)] = "finished"
        return Performance()

    def _tell_to_stop(self, row):
        def decide(changes):
            each = self.connection.get(Row, row.id)
            if each and each.status is Status.RUNNING and each.owner == row.owner:
                return changes.put(each, told_to_stop=True)
            return None

        return self._acting(Act("task", self.clock), lambda: self.connection.update(decide))

    def _filter(self, row):
        cause = {"no": Cause.FILTER, "not yet": Cause.NOT_READY}.get(self.moods.get(row.task))
        if cause is Cause.FILTER:
            self.model.refused.add(row.id)
        return cause

    def _still_runs(self, lease, host, shared):
        return None if shared and lease.host != host else lease.id not in self.model.gone

    def _planning(self, make_plan):
        def noted(store, deployment, intent, now, *rest):
            act = self.acts[-1]
            act.planned_at, act.latest = now, max(act.latest, now)
            act.plan = make_plan(store, deployment, intent, now, *rest)
            return act.plan

        return noted

    def _acting(self, act, action):
        self.acts.append(act)
        try:
            return action()
        finally:
            self.acts.pop()

    # Operators

    def operate(self, name, action, covers=lambda slot: False, runner=None):
        fault, self.fault = self.fault, None
        operator = Operator(self.connection, Settings(host="laptop"), self.clock, user="ops")
        if runner:
            operator = Operator(
                self.connection, runner.deployment.settings, runner.clock, release=runner.deployment.release
            )
        with suppress(Crash, Refused, BadInput):
            return self._acting(
                Act(name, operator.clock, fault, covers=covers), lambda: action(operator, overview(operator))
            )

    def _task(self, view, name):
        if name and digest(name) not in view.by_id:
            raise Refused("no such task yet")
        return name and view.by_id[digest(name)]

    def pause(self, name, seconds):
        self.operate("pause", lambda operator, view: pausing.pause(operator, self._task(view, name), seconds=seconds))

    def resume(self, name, discard):
        self.operate(
            "resume",
            lambda operator, view: pausing.resume(operator, self._task(view, name), discard=discard),
            lambda slot: discard and name in (None, slot.task),
        )

    def maintenance(self, down):
        self.operate("maintenance", lambda operator, _: (pausing.down if down else pausing.up)(operator))

    def settle(self, how, pick):
        rows = [row for row in self.model.rows.values() if row.status != "succeeded"]
        rows.sort(key=lambda row: (not (row.owed or row.owner), -row.through, row.task, row.is_extra))
        if not rows:
            return
        row = rows[pick % len(rows)]
        actions = {
            "cancel": lambda operator, _: settling.cancel(operator, row.id),
            "resolve": lambda operator, _: settling.resolve(operator, row.id),
            "retry": lambda operator, view: requests.retry(operator, view, row.id),
        }
        self.operate(how, actions[how], lambda slot: slot.task == row.task and slot.at >= row.slot)

    def backfill(self, name, ago, length):
        end = self.clock.now() - ago
        self.operate(
            "backfill",
            lambda operator, view: backfill.backfill(operator, view, self._task(view, name), end - length, end),
            lambda slot: slot.task == name and end - length <= slot.at <= end,
        )

    def run_now(self, name):
        self.operate("run-now", lambda operator, view: requests.run_now(operator, view, self._task(view, name)))

    def replay(self, force):
        self.operate("replay", lambda operator, _: requests.replay(operator, force=force))

    def prune(self):
        days, keep_runs = self.setting.rules["prune_after_days"], self.setting.rules["keep_runs"]
        self.operate("prune", lambda operator, _: sum(pruning.prune(operator.store, self.clock.now(), days, keep_runs)))
