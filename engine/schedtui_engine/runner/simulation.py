"""Ticks with the real planner and the real recorder, but no processes: a function says how each run goes."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Alert
from schedtui_engine.model.ledger import DONE, Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.release import Release
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import Plan
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.runner.output import Capture
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.plans import commit_plan
from schedtui_engine.state.pruning import prune
from schedtui_engine.state.recorder import Admit, End, PutBack, Recorded, Recorder, Start, Step, TurnAway
from schedtui_engine.state.risks import announce_risks
from schedtui_engine.store.contract import Store


class Performance(Struct, frozen=True, kw_only=True):
    status: Status = Status.SUCCEEDED  # RUNNING leaves it running, with the rest of its line waiting.
    seconds: float = 0
    exit_code: int | None = None  # By default 0 or 1, as `status` suggests.
    error: str = ""
    output: str = ""
    cpu_seconds: float | None = None
    peak_memory: int | None = None


class Simulation:
    """One runner. The clock stands still while it plays a tick; each line keeps its own time."""

    def __init__(
        self,
        store: Store,
        release: Release,
        settings: Settings,
        clock: ManualClock,
        perform: Callable[[Row], Performance] = lambda _: Performance(),
        filters: Callable[[Row], Cause | None] = lambda _: None,
    ) -> None:
        self.store, self.clock = store, clock
        self.deployment = Deployment(release, settings)
        self.lease_holder = LeaseHolder(store, settings.host, settings.lease_seconds, clock)
        self.alerts: list[Alert] = []
        self.followers = False  # As in `Intent`.
        self._perform, self._filters = perform, filters
        self.recorder = Recorder(store, settings, self.lease_holder, clock)

    def tick(self, purpose: Purpose = Purpose.TICK, *, only: str = "", force: bool = False) -> Plan:
        plan = self.claim(purpose, only=only, force=force)
        for line in plan.lines:
            self.play(line)
        if purpose is Purpose.TICK and any(task.done_by for task in plan.tasks.values()):
            self.alerts += announce_risks(self.store, self.deployment.defined.values(), self.clock.now())
        if plan.prune_as_of is not None:
            settings = self.deployment.settings
            sum(prune(self.store, plan.prune_as_of, settings.prune_after_days, settings.keep_runs))
        return plan

    def claim(self, purpose: Purpose = Purpose.TICK, *, only: str = "", force: bool = False) -> Plan:
        intent = Intent(
            purpose, self.lease_holder.id, only, force, followers=self.followers and purpose is not Purpose.CATCH_UP
        )
        plan = commit_plan(self.store, self.deployment, intent, self.clock, self.lease_holder.ensure)
        self.recorder.learn(plan)
        self.alerts += plan.alerts
        return plan

    def play(self, line: list[Row]) -> None:
        clock = self.recorder.clock = ManualClock(self.clock.now())
        ending: list[Step] = []  # As in a runner, a success shares a commit with the next start.
        has_failed = False
        for row in line:
            if has_failed and row.follows:
                self._write(*ending, PutBack(row))
                ending = []
                continue
            task = self.deployment.tasks[row.task_id]
            if cause := self._filters(row):
                if self._write(*ending, Admit(row, task)).proceeds:
                    self._write(TurnAway(row, task, Reason(cause, note="when" if cause is Cause.FILTER else "")))
                ending = []
                continue
            started, ending = self._write(*ending, Start(row, task)), []
            if not started.proceeds:
                continue
            running, performance = started.row, self._perform(started.row)
            capture = Capture(running.id, len(running.attempts), stores=True)
            if performance.output:
                capture.write(performance.output.encode(), final=True)
            output = capture.take_news()
            if performance.status is Status.RUNNING:
                self.store.commit(output or Changes())
                self.recorder.write([PutBack(each) for each in line[line.index(row) + 1 :] if each.follows])
                return
            clock.advance(performance.seconds)
            code = int(performance.status not in DONE) if performance.exit_code is None else performance.exit_code
            result = replace(
                running.attempts[-1],
                status=performance.status,
                finished_at=clock.now(),
                exit_code=code,
                error=performance.error,
                output_size=capture.size,
                cpu_seconds=performance.cpu_seconds,
                peak_memory=performance.peak_memory,
            )
            ending = [End(running, task, result, started.lock, output)]
            if performance.status not in DONE:
                has_failed = True
                self._write(ending.pop())
        if ending:
            self._write(*ending)

    def close(self) -> None:
        """Gives up the lease, as a runner that ends does. Whatever it left running is then lost."""
        self.lease_holder.end()

    def _write(self, *steps: Step) -> Recorded:
        """Returns what became of the last step."""
        recorded = [each for each in self.recorder.write(steps) if each]
        self.alerts += [each.alert for each in recorded if each.alert]
        return recorded[-1]
