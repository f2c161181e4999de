"""Runners that die, freeze or lose a reply at the worst moment."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from msgspec import msgpack

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import LoadError, StoreUnavailable
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.record import Changes
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.log import Log
from schedtui_engine.runner.observer import Observer
from schedtui_engine.runner.runner import Mode, Runner
from schedtui_engine.runner.services import Services
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import open_store
from tests.support.cli import until
from tests.support.servers import RedisServer, freeze
from tests.support.site import Site, is_running

GRANDCHILD = """exec(f"sh -c '{HANG}' & wait")"""
FUNCTIONS_CHILD = "call(lambda: os.system(HANG))"


@pytest.mark.parametrize("task", [GRANDCHILD, FUNCTIONS_CHILD], ids=["command", "function"])
def test_task_dies_when_the_runner_and_all_its_children_are_killed_at_once(site, task):
    runner = site.write(f"schedule.{task}.name('a').hourly().without_overlapping()").spawn("run")
    pid = site.pid()
    victims = [runner, *psutil.Process(runner.pid).children()]
    until(lambda: all(child.status() == psutil.STATUS_SLEEPING for child in victims[1:]))
    try:
        for victim in victims:
            freeze(victim.pid)
        for victim in reversed(victims):
            victim.kill()
        until(lambda: not is_running(pid), patience=10)
    finally:
        site.touch()


@pytest.fixture
def shared(tmp_path, redis_server, prefix):
    with Site(tmp_path, (redis_server.url, prefix)) as site:
        yield site


class RunnerHere:
    """A real runner in this process, which ticks once. A test can step in between any two of its calls."""

    def __init__(self, site, **settings):
        state, prefix = site.state
        self.settings = Settings(schedule=str(site.schedule), state=state, prefix=prefix, host="web-1", **settings)
        self.store, self._clock = open_store(state, prefix, clock=site.clock), site.clock
        self._log = Log(Observer())
        self.services = Services(self.store, self.settings, site.clock, self._log, patience=60)
        self.lease_holder, self.runner = self.services.lease_holder, None

    def start(self, resident=False):
        async def serve():
            with closing(Loader(self.settings, self._clock)) as loader:
                self.runner = Runner(self.services, loader, Mode(Intent(Purpose.TICK), resident))
                self._loop = asyncio.get_running_loop()
                await self.runner.serve()

        self._served = ThreadPoolExecutor().submit(asyncio.run, serve())
        return self

    def finish(self, stop=False):
        if stop:
            self._loop.call_soon_threadsafe(self.runner.stop)
        with self.store, closing(self._log):
            self._served.result(60)


def lose_reply(store, status=None, meanwhile=lambda: None, kind=None):
    """The next commit that writes a `kind`, or gives a row `status`, arrives. Its reply does not."""

    def write(changes):
        type(store)._write(store, changes)
        if any(each.kind is kind or getattr(each.record, "status", "") == status for each in changes):
            del store._write
            meanwhile()
            raise StoreUnavailable("no reply")

    store._write = write


@pytest.mark.parametrize(
    "task",
    ["call(lambda: note(current_run().attempt))", "exec('echo $SCHEDTUI_ATTEMPT >> notes')"],
    ids=["call", "exec"],
)
def test_thaw_just_after_the_last_check_does_not_start_what_another_has_taken(shared, task):
    shared.write(f"schedule.{task}.name('a').hourly().replay_on_catchup()")
    here = RunnerHere(shared, lease_seconds=1)
    lease_holder = here.lease_holder

    def check_then_freeze(moment):
        del lease_holder.lapsed_since
        answer = lease_holder.lapsed_since(moment)
        until(lambda: time.monotonic() >= lease_holder.deadline)
        shared.advance(2).run("run", "--host", "web-2", code=None)
        lease_holder.on_deadline = lambda _: None
        lease_holder.renew()
        here.runner.releases.code.children.fence(lease_holder.deadline)  # As if the loop had heard of it already.
        return answer

    lease_holder.keep_renewing, lease_holder.lapsed_since = lambda: None, check_then_freeze
    here.start().finish()
    assert (shared.notes(), shared.statuses()) == (["2"], ["succeeded"])


def test_machine_that_slept_stops_its_guarded_task_although_the_reply_to_its_renewal_is_lost(shared):
    shared.write("schedule.call(hang).name('a').hourly().without_overlapping()")
    here, changes = RunnerHere(shared), Changes()
    here.lease_holder.keep_renewing = lambda: None
    here.start()
    pid = shared.pid()
    changes.delete(here.store.get(Lease, here.lease_holder.id))
    here.store.commit(changes)
    lose_reply(here.store, kind=Lease)
    with pytest.raises(StoreUnavailable):
        here.lease_holder.renew()
    here.lease_holder.renew()
    here.finish()
    assert (is_running(pid), shared.statuses()) == (False, ["lost"])


def test_start_whose_reply_is_lost_while_an_operator_cancels_it_is_not_left_running(shared):
    here = RunnerHere(shared.write("schedule.call(hang).name('a').hourly()"))
    lose_reply(here.store, "running", lambda: shared.run("cancel", shared.rows()[0].id))
    here.start().finish()
    assert shared.statuses() == ["cancelled"]


def test_claim_whose_reply_is_lost_runs_although_nothing_more_comes_due(shared):
    here = RunnerHere(shared.write("schedule.call(note, 'ran').name('a').hourly()"))
    lose_reply(here.store, "waiting")
    here.start().finish()
    assert (shared.notes(), shared.statuses()) == (["ran"], ["succeeded"])


def test_cancellation_does_not_reach_the_retry_that_follows_it(shared):
    shared.write("schedule.call(lambda: time.sleep(0.2) if current_run().attempt > 1 else hang()).name('a').hourly()")
    here = RunnerHere(shared).start(resident=True)
    shared.pid()
    shared.call("cancel", shared.rows()[0].id)
    until(lambda: shared.statuses() == ["cancelled"])
    shared.call("retry", shared.rows()[0].id, "--schedule", "elsewhere.py", code=None)
    here.finish(stop=True)
    assert [attempt.status for attempt in shared.rows()[0].attempts] == ["cancelled", "succeeded"]


def test_freeze_while_planning_is_not_taken_for_a_wrong_clock(shared):
    here = RunnerHere(shared.write("schedule.call(note, 'ran').name('a').every_five_minutes()"))

    def freeze_then_read(*queries):
        del here.store.read
        shared.advance(300)
        return here.store.read(*queries)

    here.store.read = freeze_then_read
    here.start().finish()
    assert [(row.slot, row.status) for row in shared.rows()] == [(shared.clock.now(), "succeeded")]


def test_lease_is_kept_although_the_store_was_away_when_it_was_first_written(shared):
    here = RunnerHere(shared.write("schedule.exec('true').name('a').yearly()"))
    lose_reply(here.store, kind=Lease)
    here.start(resident=True)
    until(shared.resident_runners)
    now = shared.advance(600).clock.now()
    until(lambda: any(lease.expires_at > now for lease in here.store.find(All(Lease))), patience=10)
    here.finish(stop=True)


def test_catch_up_for_one_task_leaves_the_lock_of_a_silent_servers_other_run(shared):
    shared.write("""
        schedule.call(hang).name("locked").hourly().without_overlapping()
        schedule.exec("true").name("other").yearly()
    """)
    silent = shared.spawn("run", "--host", "web-1", env=shared.env | {"SCHEDTUI_LEASE_SECONDS": "60"})
    shared.pid()
    freeze(silent.pid)
    shared.advance(61).run("catch-up", "--only", "other", "--host", "web-2")
    assert (shared.statuses(), [lock["host"] for lock in shared.ask("locks")]) == (["running"], ["web-1"])
    shared.run("run", "--host", "web-2", code=None)
    assert (shared.statuses(), shared.ask("locks")) == (["lost"], [])


def test_deploy_and_shutdown_while_the_store_is_away_lose_nothing(tmp_path):
    with RedisServer() as server, Site(tmp_path, (server.url, "app_"), SCHEDTUI_SHUTDOWN_SECONDS="0") as site:
        task = "schedule.call(lambda: current_run().attempt > 1 or hang()).name('a').hourly().replay_on_catchup()\n"
        runner, pid = site.write(task).work(), site.pid()
        server.kill()
        until(lambda: "Waiting" in site.text("log"))
        site.write(task + "schedule.call(note, 'new').name('b').hourly()")
        server.start()
        until(lambda: site.latest() == {"a": "running", "b": "succeeded"})

        server.kill()
        runner.terminate()
        assert (runner.wait(), is_running(pid), "Traceback" in site.text("log")) == (3, False, False)
        server.start()
        site.run("run", code=None)
        assert [attempt.status for attempt in site.rows("a")[0].attempts] == ["lost", "succeeded"]


def test_load_by_another_release_of_schedtui_is_a_load_error(tmp_path, monkeypatch):
    """After an upgrade in place, a running `work` loads the schedule in processes whose messages it cannot read."""
    (path := tmp_path / "schedule.py").write_text("from schedtui import Schedule\nSchedule().exec('true').hourly()")
    monkeypatch.setattr("schedtui_engine.processes.loader.ANSWERS", msgpack.Decoder(float))
    with closing(Loader(Settings(schedule=str(path)), Clock())) as loader, pytest.raises(LoadError, match="restart it"):
        loader.release()
