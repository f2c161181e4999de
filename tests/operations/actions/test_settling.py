import pytest

from schedtui.presentation.results import LockInfo
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import locks, servers, settling
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.state.pruning import prune
from tests.support.world import at


@pytest.fixture
def backlog(world):
    """12:00 is given up, and 12:10 to 12:30 are owed."""
    world.settings = {"auto_catch_up": False}
    world.define(a=lambda task: task.every_ten_minutes().replay_on_catchup(max_attempts=1))
    world.outcome = lambda _: Status.FAILED
    world.tick()
    world.tick("12:35")
    return world


@pytest.mark.parametrize("status", [Status.CANCELLED, Status.RESOLVED])
def test_settling_a_task_takes_all_that_it_owes_or_gave_up(backlog, status):
    settling.settle_task(backlog.operator, [backlog.task("a")], status)
    assert backlog.story() == [f"12:00 {status}", f"12:10..12:30 {status}"]
    assert (backlog.catch_up(), backlog.view.incidents) == ([], {})
    assert [line.detail for line in audit_trail(backlog.operator)] == ["4 slots"]
    with pytest.raises(Refused, match="nothing owed"):
        settling.settle_task(backlog.operator, [backlog.task("a")], status)


def test_settled_row_cannot_be_settled_again(backlog):
    id = backlog.rows()[0].id
    settling.resolve(backlog.operator, id)
    for settle in (settling.resolve, settling.cancel):
        with pytest.raises(Refused, match="resolved"):
            settle(backlog.operator, id)


def test_slot_cancelled_while_it_waits_in_line_never_starts(world):
    world.define(a=lambda task: task.hourly())
    runner = world.runner()
    (line,) = runner.claim().lines
    settling.cancel(world.operator, line[0].id)
    runner.play(line)
    assert (world.started, world.story()) == ([], ["12:00 cancelled"])


def test_pruning_keeps_what_is_owed_or_given_up(backlog):
    before = backlog.rows()
    assert sum(prune(backlog.store, at("2027-06-01T00:00"), 1, 1)) == 0
    assert backlog.rows() == before


def test_pruning_keeps_only_the_newest_successes(world):
    world.define(a=lambda task: task.every_minute())
    world.tick_each_minute("12:00", "12:04")
    assert sum(prune(world.store, at("12:05"), 90, 2)) == 3
    assert world.story() == ["12:03 succeeded", "12:04 succeeded"]


def test_unlock_never_clears_a_later_lock_than_the_one_chosen(world):
    world.define(a=lambda task: task.every_minute().without_overlapping())
    world.outcome = lambda _: Status.RUNNING
    world.tick()
    chosen = world.view.locks
    assert not world.view.holder_alive(chosen[0])
    world.tick("12:01")
    assert locks.unlock(world.operator, chosen) == []
    assert len(locks.unlock(world.operator, world.view.locks)) == 1


def test_holder_that_has_stopped_renewing_its_lease_is_not_called_alive(world):
    world.define(a=lambda task: task.every_minute().without_overlapping())
    world.outcome = lambda _: Status.RUNNING
    world.runner().tick()
    assert LockInfo.of(world.view, world.view.locks[0]).holder_alive
    world.clock.advance(100)
    assert not LockInfo.of(world.view, world.view.locks[0]).holder_alive
    with pytest.raises(Refused, match="has stopped answering"):
        locks.unlock(world.operator, world.view.locks)


def test_only_a_silent_server_can_be_forgotten(backlog):
    with pytest.raises(Refused):
        servers.forget(backlog.operator, "web-1")
    with pytest.raises(BadInput):
        servers.forget(backlog.operator, "web-9")
    backlog.tick("12:50", host="web-2")
    servers.forget(backlog.operator, "web-1")
    assert [server.host for server in backlog.view.servers] == ["web-2"]
