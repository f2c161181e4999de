import pytest

from schedtui_engine.model.ledger import Attempt, Status
from schedtui_engine.operations.actions.acknowledging import acknowledge
from tests.support.world import at


def ack(world, until):
    acknowledge(world.operator, world.view, [world.task("a")], at(until), "known")


@pytest.fixture
def known(world):
    """It failed at 12:00, and is acknowledged until 15:30."""
    world.define(a=lambda task: task.every_ten_minutes())
    world.outcome = lambda _: Status.FAILED
    world.tick()
    ack(world, "15:30")
    world.alerts.clear()
    return world


def failures(world):
    return [headline for headline in world.headlines if "no server" not in headline]


def test_task_runs_on_in_silence_and_alerts_again_when_the_time_is_up(known):
    assert [known.tick(time) for time in ("13:30", "15:20")] == [["a 13:30"], ["a 15:20"]]
    assert (failures(known), known.problems()) == ([], [])
    known.tick("15:30")
    assert (len(failures(known)), len(known.problems())) == (1, 1)


def test_failure_of_another_kind_ends_it_and_is_announced_at_once(known):
    known.outcome = lambda _: Status.TIMED_OUT
    known.tick("12:10")
    assert (["timed out" in each for each in failures(known)], len(known.problems())) == ([True], 1)


def test_all_clear_ends_it(known):
    known.outcome = lambda row: Status.SUCCEEDED if row.slot == at("12:10") else Status.FAILED
    known.tick("12:10")
    known.tick("12:20")
    assert [each.split()[1] for each in failures(known)] == ["is", "failed"]
    assert len(known.problems()) == 1


def test_only_the_first_give_up_gets_through(world):
    world.define(a=lambda task: task.hourly().replay_on_catchup(max_attempts=2))
    world.outcome = lambda _: Status.FAILED
    world.tick()
    ack(world, "18:00")
    for time in ("12:05", "14:00", "14:05", "14:10"):
        world.tick(time)
    assert len(world.view.given_up) > 1
    assert (["given up" in each for each in failures(world)], world.problems()) == ([False, True], [])


def test_deadlines_of_a_known_failure_send_nothing(world):
    world.define(a=lambda task: task.hourly().done_by(minutes=5))
    world.outcome = lambda _: Status.FAILED
    world.tick()
    ack(world, "18:00")
    world.tick("12:06")
    assert (len(world.view.breaches), len(failures(world)), world.problems()) == (1, 1, [])


def test_kinds_of_failure_differ_by_exit_code_and_exception_class_but_not_by_message():
    def ending(**fields):
        return Attempt(host="a", started_at=0, status=Status.FAILED, **{"exit_code": 1} | fields).ending

    raised = ending(error="Traceback", summary="KeyError: 7")
    assert raised == ending(error="Traceback", summary="KeyError: 8") == ending(error="raised KeyError")
    assert ending(summary="psql: refused") == ending(summary="curl: timed out")
    assert len({raised, ending(error="Traceback", summary="OSError: 7"), ending(), ending(exit_code=2)}) == 4
