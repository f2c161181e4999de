import pytest

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import pausing, restoring
from schedtui_engine.operations.queries.audit import audit_trail
from tests.support.world import at


def replayable(task):
    return task.every_five_minutes().replay_on_catchup()


def test_continue_counts_what_the_pause_left_and_the_next_tick_replays_it(world):
    world.define(a=replayable, b=lambda task: task.every_five_minutes())
    world.tick()
    pausing.pause(world.operator, None, "deploy")
    assert world.tick_each_minute("12:01", "12:11") == []
    assert pausing.resume(world.operator, None) == pausing.Resumed(was_paused=True, slots=2)
    assert world.tick("12:12") == ["a 12:05", "a 12:10"]
    assert [(line.action, line.user, line.host) for line in audit_trail(world.operator)] == [
        ("continue", "ops", "laptop"),
        ("pause", "ops", "laptop"),
    ]


@pytest.mark.parametrize("ticks", [[], ["12:14"], ["12:23"], ["12:10", "12:15", "12:20"]])
@pytest.mark.parametrize("whole", [True, False])
def test_discard_gives_up_the_slots_of_the_pause_whether_or_not_ticks_came(world, ticks, whole):
    world.define(a=replayable)
    world.tick()
    task = None if whole else world.task("a")
    world.clock.set(at("12:08"))
    pausing.pause(world.operator, task)
    for time in ticks:
        world.tick(time)
    world.clock.set(at("12:23"))
    assert pausing.resume(world.operator, task, discard=True).slots == 3
    assert world.tick("12:24") == ["a 12:05"]
    assert sum(row.count for row in world.rows() if row.status is Status.CANCELLED) == 3


def test_discard_spares_a_task_that_the_pause_never_held(world):
    world.define(a=lambda task: replayable(task).even_when_paused(), b=replayable)
    world.settings = {"auto_catch_up": False}
    world.tick()
    pausing.pause(world.operator, None)
    world.tick("12:08")
    assert pausing.resume(world.operator, None, discard=True).slots == 1
    assert world.catch_up() == ["a 12:05"]


def test_discard_spares_a_replay_that_failed(world):
    world.define(a=replayable)
    world.tick()
    pausing.pause(world.operator, None)
    world.tick("12:05")
    pausing.resume(world.operator, None)
    world.outcome = lambda _: Status.FAILED
    world.tick("12:06")
    pausing.pause(world.operator, None)
    assert pausing.resume(world.operator, None, discard=True).slots == 0
    assert world.story()[-1] == "12:05 failed owed"


def test_pause_with_an_end_lifts_itself(world):
    world.define(a=replayable)
    world.tick()
    pausing.pause(world.operator, world.task("a"), seconds=420)
    assert world.tick_each_minute("12:01", "12:06") == []
    assert world.tick("12:07") == ["a 12:05"]


def test_task_cannot_leave_a_pause_of_the_whole_schedule(world):
    world.define(a=replayable)
    world.tick()
    pausing.pause(world.operator, None)
    with pytest.raises(Refused, match="whole schedule is paused"):
        pausing.resume(world.operator, world.task("a"))


def test_reason_past_the_limit_changes_nothing(world):
    with pytest.raises(BadInput):
        pausing.pause(world.operator, None, "x" * 1001)
    assert not world.view.paused


def test_slots_of_a_pause_are_still_its_own_after_a_move_that_lost_nothing(world):
    world.define(a=lambda t: t.every_minute().replay_on_catchup())
    world.tick("12:00")
    world.clock.set(at("12:00:30"))
    pausing.pause(world.operator, world.task("a"))
    world.tick_each_minute("12:01", "12:03")
    restoring.declare(world.operator)
    restoring.nothing_lost(world.operator)
    world.tick("12:04")
    pausing.resume(world.operator, world.task("a"), discard=True)
    assert world.tick("12:05") == ["a 12:05"]
