"""A runner's one loop. `work` stays in it, and a tick from cron is the same loop with an end."""

import asyncio
import math
import time
from collections import Counter
from functools import partial

from msgspec import Struct

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.model.control import Control
from schedtui_engine.model.ledger import Row, Status, Unsettled
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.processes.groups import KILL_AFTER
from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.activity import ActivityMonitor
from schedtui_engine.runner.dispatcher import Dispatcher
from schedtui_engine.runner.line import Lines
from schedtui_engine.runner.planner import POLL_SECONDS, Planner
from schedtui_engine.runner.preloading import Preloader
from schedtui_engine.runner.reload import Releases
from schedtui_engine.runner.services import Services
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.state.scans import open_rows, read_control
from schedtui_engine.store.contract import under

# All in seconds.
_WATCH_BUSY, _WATCH_IDLE = 0.2, 1.0  # Between looks at the store.
_CHECK, _REVIEW = 0.1, 1.0  # Between looks at the limits of what runs, and at what it is doing.
_CLAIM_PAUSE = 0.05
_SOURCE_WAIT = 5  # How long a first plan waits for the dynamic sources.
_INSIST = 4  # How long a first plan is tried. A second try fits in ten seconds, even if the first one hung.
_ALERT_AFTER = 30  # How long the store must be away before `work` sends an alert.
_RECORDING = 5  # After a shutdown has stopped its tasks, how long their results wait for the store.


class Mode(Struct, frozen=True):
    first: Intent  # The plan with which it begins.
    resident: bool = False  # It stays until it is stopped.
    until_done: bool = False  # It makes that plan again for as long as that gets anywhere.

    @property
    def ticks(self) -> bool:
        return self.first.purpose is Purpose.TICK


class Runner:
    def __init__(self, services: Services, loader: Loader, mode: Mode) -> None:
        """Call it inside the event loop. Raises `LoadError`."""
        self.dispatcher = Dispatcher(services, self._keep_checking)
        self.releases = Releases(self.dispatcher, loader)
        self._services, self._clock, self._mode = services, services.clock, mode
        self._lines = Lines(self.dispatcher)
        self.planner = Planner(self._lines, self.releases)
        self._monitor, self._preloader = ActivityMonitor(self._lines), Preloader()
        self._wanted: Intent | None = mode.first  # A plan that is to be made whatever else is due.
        self._minute: int | None = None  # That of its last tick. None once that tick may start nothing more.
        self._interrupts: int | None = None
        self._watched = self._stepped = 0  # Stamps of the control record.
        self._watched_at = time.monotonic()
        self._lease_says = "", False
        self._nudged = False  # Something has changed since the last step that no timer tells of.
        self._counted: Counter[Status] = Counter()  # The summary's counts before the last pass.
        self._away_since: float | None = None
        self._refusal = ""
        self._checking: asyncio.TimerHandle | None = None
        self._reviewing: asyncio.Task[None] | None = None
        self._reviewed_at = time.monotonic()

    async def serve(self) -> None:
        dispatcher = self.dispatcher
        asyncio.get_running_loop().set_exception_handler(
            lambda _, found: dispatcher.fail(found.get("exception") or RuntimeError(found["message"]))
        )
        try:
            await self._read_sources()
            began = time.monotonic()
            while True:
                dispatcher.wakeup.clear()
                try:
                    await self._turn()
                    self._note_store(None)
                except (ClockSkewed, StoreError) as error:
                    if self._wanted and not self._mode.resident and self._interrupts is None:
                        if not isinstance(error, StoreUnavailable) or time.monotonic() - began >= _INSIST:
                            raise
                        await asyncio.sleep(0.1)
                        continue
                    await self._refuse(error) if isinstance(error, ClockSkewed) else self._note_store(error)
                if self._is_over():
                    break
                await self._rest()
                await self._sleep()
            if self._mode.resident and self._away_since is None:
                await in_thread(self._services.note_stopped)
            if dispatcher.crash:
                raise dispatcher.crash
        finally:
            await self.close()

    def stop(self, *, lets_runs_finish: bool = False) -> None:
        """Starts nothing more. Asked twice, it does not wait for `shutdown_seconds`."""
        dispatcher, services = self.dispatcher, self._services
        if self._mode.resident and not dispatcher.stopping:
            services.log.notice("Stopping: nothing more starts.")
        if not lets_runs_finish:
            grace = services.settings.shutdown_seconds if dispatcher.stop_at == math.inf else 0
            dispatcher.stop_at = min(dispatcher.stop_at, self._clock.monotonic() + grace)
            services.retrying_store.give_up_at = time.monotonic() + grace + KILL_AFTER + _RECORDING
        dispatcher.stopping = True
        dispatcher.wakeup.set()

    def request_reload(self) -> None:
        self.releases.reload_requested = True
        self.dispatcher.wakeup.set()

    async def close(self) -> None:
        """Kills what still runs before the lease goes, so that no other server starts it meanwhile."""
        self._keep_checking()
        await self.releases.close()
        if self._checking:
            self._checking.cancel()
        if self._reviewing:
            await asyncio.wait([self._reviewing])
        await self._monitor.publish(None)
        self._services.lease_holder.end()

    async def _turn(self) -> None:
        """Makes the plan that is due, or else looks at what operators have done."""
        dispatcher, releases = self.dispatcher, self.releases
        if dispatcher.crash and not dispatcher.stopping:
            self.stop()
        if intent := self._due_plan():
            await self._act(intent)
        if not intent or (dispatcher.work and time.monotonic() - self._watched_at >= _WATCH_IDLE):
            await self._watch()
        if self._mode.resident and not dispatcher.stopping:
            if await releases.reload():
                self._wanted = self._mode.first
            active = await releases.active()
            releases.sources.call_due(active.code)
            self._preloader.load(active, self._clock.now())
        await self._collect_sources()
        releases.end_idle(every=dispatcher.stopping or self._services.recorder.control.maintenance is not None)
        await self._renew_lease()
        if not (dispatcher.work or dispatcher.unblocked or self._wanted or self._mode.ticks):
            await self._consider_another_pass()

    def _due_plan(self) -> Intent | None:
        dispatcher, first, now = self.dispatcher, self._mode.first, self._clock.now()
        if dispatcher.stopping:
            return None
        if self._wanted or (self._mode.resident and self._minute != start_of_minute(now)):
            return first
        if self._next_step() <= now or self._nudged or self._next_claim() <= time.monotonic():
            return Intent(Purpose.STEP)
        if dispatcher.unblocked or self._next_poll() <= time.monotonic():
            return Intent(Purpose.UNBLOCK, only=first.only, request=first.request)
        return None

    def _next_step(self) -> float:
        """A tick from cron takes the steps of its own minute, and leaves the later ones to the next."""
        minute, due = self._minute, self.planner.next_due
        in_minute = minute is not None and minute <= self._clock.now() < minute + 60 and due < minute + 60
        return due if in_minute else math.inf

    def _next_claim(self) -> float:
        """On `time.monotonic()`: when to take more of the rows that were left to a server with room."""
        if not self.dispatcher.unclaimed:
            return math.inf
        has_room = self.dispatcher.summary.counts != self._counted or not self.dispatcher.work
        return self.planner.planned_at + (_CLAIM_PAUSE if has_room else POLL_SECONDS)

    def _next_poll(self) -> float:
        """On `time.monotonic()`: when to look whether a run on another server has unblocked a row."""
        return self.planner.planned_at + POLL_SECONDS if self.planner.blocked and self._mode.resident else math.inf

    def _is_over(self) -> bool:
        dispatcher = self.dispatcher
        if dispatcher.work or (self._mode.resident and not dispatcher.stopping):
            return False
        if dispatcher.stopping or dispatcher.crash:
            return True
        has_more = self._wanted or dispatcher.unblocked or dispatcher.unclaimed or self.releases.sources.pending
        return self._next_step() == math.inf and (not has_more or self._away_since is not None)

    async def _rest(self) -> None:
        """It ends early for a slot, or when nothing runs any more."""
        now, planner = self._clock.now(), self.planner
        next_slot = min(planner.next_slot, start_of_minute(now) + 60)
        until = min(planner.rests_until, time.monotonic() + next_slot - now)
        while self.dispatcher.work and (seconds := until - time.monotonic()) > 0:
            await asyncio.sleep(min(seconds, _CLAIM_PAUSE))

    async def _sleep(self) -> None:
        """It returns early when there is news or a signal."""
        dispatcher, now = self.dispatcher, self._clock.now()
        if self._needs_checks():
            self._keep_checking()
        seconds = (
            _WATCH_IDLE if self._mode.resident and not (dispatcher.work or self.releases.is_loading) else _WATCH_BUSY
        )
        if self._away_since is None and not dispatcher.stopping:
            next_tick = start_of_minute(now) + 60 if self._mode.resident else math.inf
            seconds = min(seconds, min(next_tick, self._next_step(), self._preloader.next_load) - now)
            seconds = min(seconds, min(self._next_claim(), self._next_poll()) - time.monotonic())
        if self._away_since is not None or not self._due_plan():
            timer = asyncio.get_running_loop().call_later(self._clock.real_wait(seconds), dispatcher.wakeup.set)
            await dispatcher.wakeup.wait()
            timer.cancel()

    async def _act(self, intent: Intent) -> None:
        services, releases, began = self._services, self.releases, self._clock.now()
        releases.deployment.stalled = self._stalled()
        if intent.purpose is not Purpose.UNBLOCK:
            self._counted = self.dispatcher.summary.counts.copy()
        plan = await self.planner.act(intent)
        if intent is self._mode.first:
            self._wanted, self._refusal = None, ""
        if intent.purpose is Purpose.TICK:
            if self._mode.resident or self._interrupts is None:
                self._minute = start_of_minute(began)
            # What broke a load may be in a module that is not watched, so each tick tries again.
            releases.reload_requested |= bool(releases.deployment.load_error)
            if not self._stalled():
                services.notifier.heartbeat()
        self._note_interrupts(plan.control)
        if self._mode.resident and intent.purpose is not Purpose.UNBLOCK:
            self._nudged, self._stepped = False, plan.control.stamp
            active = await releases.active()
            await in_thread(partial(self._preloader.look_ahead, services.store, active, plan.control, began))

    async def _watch(self) -> None:
        """Learns what operators have done: pauses, interrupts, requests and cancellations."""
        dispatcher, store = self.dispatcher, self._services.store
        await self.planner.confirm()
        control = await in_thread(partial(read_control, store))
        if control.stamp != self._watched and dispatcher.work:
            rows = await in_thread(partial(store.find, under(Row, "unsettled", Unsettled.OPEN.prefix())))
            dispatcher.cancelled = frozenset((row.id, len(row.attempts)) for row in rows if row.cancelling)
        self._nudged |= self._mode.resident and control.stamp != self._stepped
        self._services.recorder.control, self._watched, self._watched_at = control, control.stamp, time.monotonic()
        self._note_interrupts(control)

    def _note_interrupts(self, control: Control) -> None:
        before, self._interrupts = self._interrupts, control.interrupts
        if before not in (None, control.interrupts):
            self.releases.end_idle(every=True)
            self.releases.reload_requested = True
            self._minute = self._minute if self._mode.resident else None

    async def _renew_lease(self) -> None:
        """The lease tells operators who will take a request, and tells runs that their runner is shutting down."""
        holder, dispatcher = self._services.lease_holder, self.dispatcher
        release = self.releases.release.id if self._mode.resident and not dispatcher.stopping else ""
        said = release, dispatcher.stop_at < math.inf
        if said != self._lease_says and (release or dispatcher.work) and not self._refusal:
            holder.release, holder.stopping = said
            try:
                await in_thread(holder.renew)
            finally:
                holder.keep_renewing()
            self._lease_says = said

    async def _consider_another_pass(self) -> None:
        """For a catch-up or a request whose lines have all ended."""
        mode, request = self._mode, self._mode.first.request
        moved_on = set(self.dispatcher.summary.counts - self._counted) - {Status.DEFERRED, Status.WAITING}
        if request:
            rows = await in_thread(partial(self._services.store.find, open_rows()))
            if any(row.request == request and row.status is Status.WAITING and row.reason for row in rows):
                await asyncio.sleep(_WATCH_BUSY)
                self._wanted = mode.first
        elif mode.until_done and moved_on:
            self._wanted = mode.first

    async def _read_sources(self) -> None:
        """Before a first plan. A tick does not wait long for one that is slow, which holds up no other task."""
        sources = self.releases.sources
        if self.releases.release.dynamic:
            sources.call_due((await self.releases.active()).code)
            await asyncio.wait(list(self.dispatcher.work), timeout=_SOURCE_WAIT if self._mode.ticks else None)
            self.releases.collect_answers()

    async def _collect_sources(self) -> None:
        if self.releases.collect_answers():
            self._wanted = self._mode.first if self._mode.ticks else self._wanted  # Only a tick publishes tasks.
        await self.releases.sources.note_errors(self.releases.deployment.name)

    def _note_store(self, error: StoreError | None) -> None:
        """Says when the store goes away, and when it is back."""
        services, since = self._services, self._away_since
        if error and since is None:
            services.log.problem(f"{error} Waiting for it.")
            self._away_since, self.planner.store_was_away = time.monotonic(), True
        elif error and since is not None and self._mode.resident and time.monotonic() - since >= _ALERT_AFTER:
            services.notifier.store_is_away(error)
        elif not error and since is not None:
            services.log.notice("The store is back.")
            self._away_since, self._nudged = None, self._mode.resident

    async def _refuse(self, error: ClockSkewed) -> None:
        """It tries again at the next minute."""
        self.planner.forget_due()
        self._wanted, self._nudged, self._stepped = None, False, self._services.recorder.control.stamp
        if self._mode.resident:
            self._minute = start_of_minute(self._clock.now())
            if not self._refusal:
                self._refusal = str(error)
                self._services.log.problem(self._refusal)
                await in_thread(partial(self._services.note_refusal, self._refusal))

    def _stalled(self) -> str:
        """Why tasks cannot start, if they cannot."""
        if not (code := self.releases.code):
            return ""
        failure = code.pool.failure and f"no function can start: {code.pool.failure}"
        return self._services.secrets.mask(code.children.trouble or failure)

    def _needs_checks(self) -> bool:
        has_workers = any(code.pool.is_at_work for code in self.releases.codes)
        return bool(self.dispatcher.work or has_workers or self._monitor.published or self._stalled())

    def _keep_checking(self) -> None:
        self._checking = self._checking or asyncio.get_running_loop().call_later(
            self._clock.real_wait(_CHECK), self._check
        )

    def _check(self) -> None:
        """Looks at the limits of all that runs. It has its own timer, since `serve` may be waiting for the store."""
        dispatcher, self._checking = self.dispatcher, None
        if self._needs_checks():
            self._keep_checking()
        dispatcher.check()
        self._monitor.guard_memory()
        for code in self.releases.codes:
            code.children.check()
            code.pool.check()
        for line in self._lines.all if dispatcher.stopping else ():
            line.stop_waiting()
        if time.monotonic() - self._reviewed_at >= _REVIEW:
            self._reviewed_at, now = time.monotonic(), self._clock.now()
            for code in self.releases.codes:
                code.children.ping()
            for line in [line for line in self._lines.all if line.rows]:
                line.release_waiting_followers()
                if now > line.claimed_at:
                    line.release_overtaken(now)
            if self._away_since is None and (self._reviewing is None or self._reviewing.done()):
                self._reviewing = asyncio.create_task(self._monitor.review(self._stalled()))
                self._reviewing.add_done_callback(dispatcher.note_failure)
