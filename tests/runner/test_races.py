"""Runners that die, freeze or lose a reply at the worst moment."""

import time
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from schedtui_engine.base.errors import StoreUnavailable
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.record import Changes
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.context import Context
from schedtui_engine.runner.log import Log
from schedtui_engine.runner.observer import Observer
from schedtui_engine.runner.reload import Reloader
from schedtui_engine.runner.runner import Runner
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


@contextmanager
def runner_here(site, **settings):
    """A real runner in this process, so that a test can step in between any two of its calls."""
    state, prefix = site.state
    settings = Settings(schedule=str(site.schedule), state=state, prefix=prefix, host="web-1", **settings)
    with open_store(state, prefix, clock=site.clock) as store, closing(Log(Observer())) as log:
        runner = Runner(Context(store, settings, site.clock, log, patience=60), Loader(settings, site.clock))
        with closing(runner):
            yield runner


def finish(runner):
    until(lambda: runner.watch() or not runner.busy, patience=20)
    assert runner.context.crash is None


def lose_reply(store, status=None, meanwhile=lambda: None):
    """The next commit, or the next that gives a row `status`, arrives. Its reply does not."""

    def write(changes):
        type(store)._write(store, changes)
        if status is None or any(getattr(each.record, "status", None) == status for each in changes):
            del store._write
            meanwhile()
            raise StoreUnavailable("no reply")

    store._write = write


def test_thaw_just_after_the_last_check_does_not_start_what_another_has_taken(shared):
    shared.write("schedule.call(lambda: note(current_run().attempt)).name('a').hourly().replay_on_catchup()")
    with runner_here(shared, lease_seconds=1) as runner:
        lease_holder = runner.context.lease_holder

        def check_then_freeze(moment):
            del lease_holder.lapsed_since
            answer = lease_holder.lapsed_since(moment)
            until(lambda: time.monotonic() >= lease_holder.deadline)
            shared.advance(2).run("run", "--host", "web-2", code=None)
            lease_holder.renew()
            return answer

        lease_holder.keep_renewing, lease_holder.lapsed_since = lambda: None, check_then_freeze
        runner.act(Purpose.TICK)
        finish(runner)
    assert (shared.notes(), shared.statuses()) == (["2"], ["succeeded"])


def test_machine_that_slept_stops_its_guarded_task_although_the_reply_to_its_renewal_is_lost(shared):
    shared.write("schedule.call(hang).name('a').hourly().without_overlapping()")
    with runner_here(shared) as runner:
        lease_holder, changes = runner.context.lease_holder, Changes()
        lease_holder.keep_renewing = lambda: None
        runner.act(Purpose.TICK)
        pid = shared.pid()
        changes.delete(runner.context.store.get(Lease, lease_holder.id))
        runner.context.store.commit(changes)
        lose_reply(runner.context.store)
        with pytest.raises(StoreUnavailable):
            lease_holder.renew()
        lease_holder.renew()
        finish(runner)
    assert (is_running(pid), shared.statuses()) == (False, ["lost"])


def test_start_whose_reply_is_lost_while_an_operator_cancels_it_is_not_left_running(shared):
    shared.write("schedule.call(hang).name('a').hourly()")
    with runner_here(shared) as runner:
        lose_reply(runner.context.store, "running", lambda: shared.run("cancel", shared.rows()[0].id))
        runner.act(Purpose.TICK)
        finish(runner)
        assert shared.statuses() == ["cancelled"]


def test_claim_whose_reply_is_lost_runs_although_nothing_more_comes_due(shared):
    shared.write("schedule.call(note, 'ran').name('a').hourly()")
    with runner_here(shared) as runner:
        lose_reply(runner.context.store, "waiting")
        with pytest.raises(StoreUnavailable):
            runner.act(Purpose.TICK)
        finish(runner)
    assert (shared.notes(), shared.statuses()) == (["ran"], ["succeeded"])


def test_cancellation_does_not_reach_the_retry_that_follows_it(shared):
    shared.write("schedule.call(lambda: time.sleep(0.2) if current_run().attempt > 1 else hang()).name('a').hourly()")
    with runner_here(shared) as runner:
        runner.act(Purpose.TICK)
        shared.pid()
        shared.call("cancel", shared.rows()[0].id)
        finish(runner)
        shared.call("retry", shared.rows()[0].id, "--no-wait", "--schedule", "elsewhere.py")
        runner.watch()
        runner.act(Purpose.STEP)
        finish(runner)
    assert [attempt.status for attempt in shared.rows()[0].attempts] == ["cancelled", "succeeded"]


def test_freeze_while_planning_is_not_taken_for_a_wrong_clock(shared):
    shared.write("schedule.call(note, 'ran').name('a').every_five_minutes()")
    with runner_here(shared) as runner:

        def freeze_then_read(*queries):
            del runner.context.store.read
            shared.advance(300)
            return runner.context.store.read(*queries)

        runner.context.store.read = freeze_then_read
        runner.act(Purpose.TICK)
        finish(runner)
    assert [(row.slot, row.status) for row in shared.rows()] == [(shared.clock.now(), "succeeded")]


def test_lease_is_kept_although_the_store_was_away_when_it_was_first_written(shared):
    shared.write("schedule.exec('true').name('a').yearly()")
    with runner_here(shared) as runner:
        runner.act(Purpose.TICK)
        lose_reply(runner.context.store)
        with suppress(StoreUnavailable):
            Reloader(runner).after_tick()
        now = shared.advance(600).clock.now()
        until(lambda: any(lease.expires_at > now for lease in runner.context.store.find(All(Lease))), patience=10)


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
