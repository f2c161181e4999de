"""A console on a store of its own, driven as an operator would."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from schedtui.console.app import ConsoleApp
from schedtui.console.screens.frame import top_screen
from schedtui.console.session import Session
from schedtui.demo.history import shop_release
from schedtui.demo.shop import UTC_OFFSET
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.definition.loading import compile_schedule
from schedtui_engine.definition.sources import with_sources
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.store.opening import open_store
from screenshots.scenes import NOW as DEMO_NOW
from screenshots.scenes import play, press, settle

NOW = DEMO_NOW + UTC_OFFSET  # For a test's own schedule: the same time of day, 09:41:37, in UTC.


def release_of(schedule, host="web-1", now=NOW):
    return with_sources(compile_schedule(schedule, environment="production", host=host, now=now), now).release


class Shop:
    """The store as the test sees it, apart from the console's own connection."""

    def __init__(self, settings, tasks=None):
        self.settings = settings
        self.clock = ManualClock(NOW if tasks else DEMO_NOW)
        self.store = open_store(settings.location, settings.prefix, clock=self.clock)
        self.operator = Operator(self.store, settings, self.clock, user="colleague")
        self.release = release_of(tasks) if tasks else shop_release(DEMO_NOW)

    @property
    def view(self):
        return overview(self.operator)

    def task(self, name):
        return next(task for task in self.view.tasks if task.name == name)

    def rows(self, name):
        return list(ledger.rows(self.operator, ledger.Selection(task_ids=frozenset({self.task(name).id}))))

    def row(self, id):
        return self.store.get(Row, id)

    def asked_for(self):
        return sorted((row for row in self.view.open if row.request), key=lambda row: row.slot)

    def audited(self):
        return [(line.action, line.target) for line in audit_trail(self.operator) if line.user == "tester"]

    def runner(self, perform=lambda _: Performance()):
        return Simulation(self.store, self.release, self.settings, self.clock, perform)

    def run_again_and_hang(self, first_took, *, period, then):
        """Its one task runs to the end once. The next run is still going `then` seconds after it began."""
        results = iter([Performance(seconds=first_took), Performance(status=Status.RUNNING)])
        runner = self.runner(lambda _: next(results))
        for wait in (period, then):
            runner.tick()
            self.clock.advance(wait)

    def console(self, **options):
        return operating(self.settings, self.clock, **options)


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.keys_pressed = 0

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def view(self):
        return top_screen(self.app).view

    @property
    def chosen(self):
        return next((line for line in self.lines if "▸" in line), "")

    async def press(self, keys):
        self.keys_pressed += len(keys.split())
        await play(self.pilot, keys)

    async def type(self, text):
        for letter in text:
            press(self.pilot, letter)
        await settle(self.pilot)

    async def find(self, text):
        await self.press("/")
        await self.type(text)
        await self.press("enter")

    async def refresh(self):
        """Spares a test the wait for the next second."""
        await self.app.session.refresh(after_change=True)
        await settle(self.pilot)

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.01)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def loses(self, text):
        await self.until(lambda: text not in self.screen)


@asynccontextmanager
async def operating(settings, clock, *, size=(120, 36), read_only=False, **options):
    console = ConsoleApp(Session(settings, clock, read_only=read_only, user="tester"), **options)
    async with console.run_test(size=size) as pilot:
        await settle(pilot)
        yield Driver(pilot)


on_both_stores = pytest.mark.parametrize("shop", ["sqlite", "redis"], indirect=True)
