from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.metrics import measure
from schedtui_engine.operations.queries.overview import TaskState
from schedtui_engine.operations.queries.why import why
from tests.support.world import at


def urgent(world):
    return [str(problem) for problem in problems(world.operator, world.view) if problem.urgent]


def test_overdue_ticks_are_a_problem_and_a_pause_is_not(world):
    world.define(a=lambda task: task.hourly())
    world.tick()
    pausing.pause(world.operator, None)
    assert (urgent(world), world.view.state_of(world.task("a"))) == ([], TaskState.PAUSED)
    world.clock.advance(180)
    assert urgent(world) == ["scheduler: not ticking; last tick 3m ago"]


def test_failure_stays_a_problem_while_it_is_tried_again(world):
    world.define(a=lambda task: task.hourly().replay_on_catchup())
    world.outcome = lambda _: Status.FAILED
    world.tick()
    failure = "a: failed for 2026-06-01T12:00:00Z, exit 1, attempt 1 of 3"
    assert urgent(world) == [f"{failure}, next try in 5m"]
    world.outcome = lambda _: Status.RUNNING
    world.clock.set(at("12:05"))
    runner = world.runner()
    runner.tick()
    assert urgent(world) == [f"{failure}, being tried again"]
    runner.close()
    world.outcome = lambda _: Status.SUCCEEDED
    world.tick("12:06")
    assert urgent(world) == []


def test_outage_is_a_problem_only_while_it_leaves_slots_owed(world):
    world.define(a=lambda task: task.every_ten_minutes().replay_on_catchup(max_occurrences=1))
    world.tick()
    world.tick("12:25")
    assert urgent(world) == ["outage: no tick for 25m until 2026-06-01T12:25:00Z; 1 slot still owed"]
    world.tick("12:26")
    assert (urgent(world), len(problems(world.operator, world.view))) == ([], 1)


def test_silent_server_is_a_problem_only_while_something_waits_for_it(world):
    world.define(a=lambda task: task.hourly_at(15).on_host("web-2"))
    world.tick_each_minute("12:00", "12:01", host="web-2")
    world.tick_each_minute("12:02", "12:12")
    assert urgent(world) == []
    world.tick_each_minute("12:13", "12:15")
    assert urgent(world) == ["web-2: silent for 14m, and a waits for it"]


def test_retired_task_that_still_owes_is_a_problem(world):
    world.settings = {"auto_catch_up": False}
    world.define(a=lambda task: task.every_five_minutes().replay_on_catchup())
    world.tick()
    world.tick("12:08")
    world.define(b=lambda task: task.hourly())
    world.tick_each_minute("12:09", "12:11")
    assert urgent(world) == ["a: no server defines it, and it still owes 1 slot"]


def test_metrics_find_the_last_success_behind_a_run_of_failures(world):
    world.define(a=lambda task: task.every_minute())
    world.tick()
    world.outcome = lambda _: Status.FAILED
    world.tick_each_minute("12:01", "12:08")
    values = {gauge.name: gauge.samples[0].value for gauge in measure(world.operator)}
    assert values["schedtui_task_last_success_timestamp_seconds"] == at("12:00")
    assert values["schedtui_task_failures"] == 8


def test_failure_is_urgent_only_once_it_is_worth_an_alert(world):
    world.define(a=lambda t: t.hourly().retry(attempts=2, wait=60).alert(after=2))
    world.outcome = lambda row: Status.FAILED
    seen = []
    for time in ("12:00", "12:01", "13:00", "13:01"):
        world.tick(time)
        (failure,) = (each for each in problems(world.operator, world.view) if each.subject == "a")
        seen.append(failure.urgent)
    assert seen == [False, False, False, True]


def test_wait_for_a_slot_that_will_not_run_again_is_shown_at_once(world):
    world.define(backup=lambda t: t.daily_at("12:30"), upload=lambda t: t.daily_at("13:00").needs("backup"))
    world.tick("12:00")
    world.tick("13:00")
    (wait,) = (each for each in problems(world.operator, world.view) if each.subject == "upload")
    assert wait.urgent and "waits for backup to succeed for 2026-06-01T12:30:00Z, which was missed" in wait.text


def test_removed_task_is_not_listed_as_paused_until_it_returns(world):
    both = {"a": lambda task: task.hourly(), "legacy": lambda task: task.hourly()}
    world.define(**both)
    world.tick("12:00")
    pausing.pause(world.operator, world.task("legacy"))
    world.define(a=both["a"])
    world.tick("12:01")
    assert world.view.paused_tasks == []
    assert "has since been removed" in why(world.operator, world.view, world.task("legacy")).explanation
    world.define(**both)
    world.tick("12:02")
    assert world.view.paused_tasks == ["legacy"]
