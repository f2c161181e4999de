"""A store, a clock and simulated runners, for tests of the rules."""

from datetime import datetime

from schedtui import Schedule
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition.loading import compile_schedule
from schedtui_engine.definition.sources import with_sources
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.store.opening import open_store
from schedtui_engine.timing.moments import iso

DAY = "2026-06-01"


def at(text):
    """`12:30`, `12:30:15` or a whole ISO time; UTC unless it says otherwise."""
    text = text if "T" in text else f"{DAY}T{text}"
    return datetime.fromisoformat(text if text[-6] in "+-" else f"{text}Z").timestamp()


def short(instant):
    return iso(instant).removeprefix(f"{DAY}T").removesuffix("Z").removesuffix(":00")


def schedule_of(**tasks):
    """Each keyword is a task's name, and its value chains the task's methods."""
    schedule = Schedule()
    for name, chain in tasks.items():
        chain(schedule.exec("true").name(name))
    return schedule


class World:
    def __init__(self, location, prefix="schedtui_"):
        self.clock = ManualClock(at("12:00"))
        self.store = open_store(location, prefix, clock=self.clock)
        self.schedule = None
        self.settings = {}
        self.started = []  # `task slot`, for every attempt.
        self.alerts = []
        self.outcome = lambda row: Status.SUCCEEDED
        self.errors = {}  # By task.
        self.filters = lambda row: None

    def define(self, **tasks):
        self.schedule = schedule_of(**tasks)

    def runner(self, schedule=None, host="web-1", schedule_file="schedule.py", answered=True, **settings):
        """Its dynamic sources are called now, unless it has not `answered`."""
        settings = Settings(host=host, **{"schedule": schedule_file} | self.settings | settings)
        now, schedule = self.clock.now(), schedule or self.schedule
        loaded = compile_schedule(
            schedule, environment=settings.environment, host=host, now=now, per_host=settings.per_host
        )
        release = (with_sources(loaded, now) if answered else loaded).release
        runner = Simulation(self.store, release, settings, self.clock, self._perform, self.filters)
        runner.alerts = self.alerts
        return runner

    def tick(self, time=None, schedule=None, purpose=Purpose.TICK, only="", force=False, **settings):
        """As cron does it, with a new runner. Returns what started."""
        if time:
            self.clock.set(at(time))
        before, runner = len(self.started), self.runner(schedule, **settings)
        self.plan = runner.tick(purpose, only=only, force=force)
        runner.close()
        return self.started[before:]

    def tick_and_unblock(self, time=None, **settings):
        """A tick, and what its runner then finds that it can start."""
        started = self.tick(time, **settings)
        while more := self.tick(purpose=Purpose.UNBLOCK, **settings):
            started += more
        return started

    def tick_each_minute(self, first, last, schedule=None, **settings):
        started = []
        for now in range(int(at(first)), int(at(last)) + 1, 60):
            self.clock.set(now)
            started += self.tick(None, schedule, **settings)
        return started

    def catch_up(self, time=None, **options):
        return self.tick(time, purpose=Purpose.CATCH_UP, **options)

    def dry_run(self, time=None, **options):
        if time:
            self.clock.set(at(time))
        runner = self.runner()
        operator = Operator(self.store, runner.deployment.settings, self.clock, release=runner.deployment.release)
        return dry_run(operator, overview(operator), **options)

    @property
    def operator(self):
        return Operator(self.store, Settings(host="laptop"), self.clock, user="ops")

    @property
    def view(self):
        return overview(self.operator)

    @property
    def headlines(self):
        return [alert.headline for alert in self.alerts]

    def problems(self):
        """The urgent ones, in words."""
        return [str(problem) for problem in problems(self.operator, self.view) if problem.urgent]

    def task(self, name):
        return next(task for task in self.view.tasks if task.name == name)

    def rows(self, name=None):
        """Oldest first."""
        return [row for row in ledger.rows(self.operator, ledger.Selection()) if name in (None, row.task)][::-1]

    def story(self, name=None):
        return [
            f"{short(row.slot)}{f'..{short(row.through)}' * (row.count > 1)} {row.status}{' owed' * row.owed}"
            for row in self.rows(name)
        ]

    def _perform(self, row):
        self.started.append(f"{row.task} {short(row.slot)}")
        return Performance(status=self.outcome(row), error=self.errors.get(row.task, ""))
