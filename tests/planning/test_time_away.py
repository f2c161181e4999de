"""Tasks that a deploy or a dynamic source leaves out, and what becomes of their slots."""

from datetime import UTC, datetime
from functools import partial

import pytest

from schedtui import Schedule
from schedtui_engine.api.run import run_of
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import requests, restoring, settling
from schedtui_engine.operations.actions.acknowledging import acknowledge
from schedtui_engine.operations.queries.diff import diff
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.report import report
from schedtui_engine.operations.queries.why import why
from schedtui_engine.planning import publish
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.state.pruning import prune
from tests.support.world import at, schedule_of, short


@pytest.fixture
def world(local_world):
    return local_world


def often(task):
    return task.every_five_minutes().replay_on_catchup()


def hourly(task):
    return task.hourly().replay_on_catchup()


def idle(task):
    return task.yearly()


@pytest.fixture
def rows(world):
    """The source's data: by the name of each task, what it chains."""
    world.schedule, found = Schedule(), {}

    @world.schedule.dynamic
    def customers(tasks):
        for name, chain in found.items():
            chain(tasks.exec("true")).name(name)

    return found


def test_slots_of_a_long_time_away_are_held_with_one_alert_until_an_operator_decides(world):
    whole = schedule_of(a=often, b=often, plain=lambda t: t.every_five_minutes(), kept=idle)
    world.tick("12:01", whole)
    world.tick_each_minute("12:02", "12:13", schedule_of(kept=idle))
    changes = diff(world.operator, world.runner(whole).deployment.release)
    assert [(each.task.name, each.held, each.hazard) for each in changes] == [
        ("a", 2, True),
        ("b", 2, True),
        ("plain", 0, False),
    ]
    world.alerts.clear()
    assert world.tick("12:14", whole) + world.tick("12:15", whole) == ["a 12:15", "b 12:15", "plain 12:15"]
    assert world.headlines == ["2 tasks have 4 held slots from the time away"]
    assert [world.story(name)[0] for name in ("a", "plain")] == ["12:05..12:10 missed owed", "12:05..12:10 missed"]
    assert "`schedtui retry a`" in why(world.operator, world.view, world.task("a"), at("12:10")).explanation
    assert [problem[:16] for problem in sorted(world.problems())] == ["a: 2 slots held:", "b: 2 slots held:"]

    requests.retry_failures(world.operator, world.view, [world.task("a")])
    settling.settle_task(world.operator, [world.task("b")], Status.CANCELLED)
    assert (world.tick("12:16", whole), world.problems()) == (["a 12:05", "a 12:10"], [])
    (statement,) = report(world.operator, world.view, at("12:00"), at("12:16"), "a")
    assert (statement.due, statement.late, statement.on_time) == (3, 2, 1)


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize("release", [restoring.nothing_lost, partial(restoring.settle, tasks=None, ran=False)])
def test_release_after_a_restore_does_not_decide_about_a_time_away(world, release, is_recorded):
    whole = schedule_of(a=often, kept=idle)
    world.tick("12:01", whole)
    world.tick_each_minute("12:02", "12:13", schedule_of(kept=idle))
    if is_recorded:
        world.tick("12:14", whole)
    restoring.declare(world.operator)
    world.tick("12:14", whole)
    assert (release(world.operator), world.tick("12:15", whole)) == (0, ["a 12:15"])
    assert [problem[:16] for problem in world.problems()] == ["a: 2 slots held:"]
    requests.retry_failures(world.operator, world.view, [world.task("a")])
    assert world.tick("12:16", whole) == ["a 12:05", "a 12:10"]


def test_task_that_was_for_another_environment_meanwhile_owes_nothing(world):
    world.tick("09:30", schedule_of(a=hourly))
    world.tick("09:31", schedule_of(a=lambda t: hourly(t).environments("staging")))
    assert (world.tick("11:30", schedule_of(a=hourly)), world.story()) == ([], ["10:00..11:00 skipped"])


def test_dynamic_task_that_left_by_itself_skips_those_slots_and_drops_what_it_owed(world, rows):
    rows |= {"ada": hourly, "bob": idle}
    world.tick("08:30")
    world.tick("09:30", auto_catch_up=False)
    del rows["ada"]
    world.tick_each_minute("09:31", "09:45")
    rows["ada"] = hourly
    assert (world.tick("10:30"), world.story()) == ([], ["09:00 missed", "10:00 skipped"])
    assert [each for each in world.headlines if "no server" not in each] + world.problems() == []


@pytest.mark.parametrize("left", [{"bob": idle}, {}], ids=["by itself", "with all the others"])
def test_given_up_slot_of_a_dynamic_task_is_pruned_only_if_the_task_left_by_itself(world, rows, left):
    rows |= {"ada": lambda t: t.daily_at("09:00").replay_on_catchup(max_attempts=1), **left}
    world.outcome = lambda row: Status.FAILED
    world.tick("09:00")
    del rows["ada"]
    world.tick_each_minute("09:01", "09:15")
    assert [(row.status, row.given_up) for row in world.rows()] == [(Status.FAILED, not left)]
    assert sum(prune(world.store, at("09:00") + 2 * 86400, 1, 10_000)) == len(left)


@pytest.mark.parametrize(
    ("size", "left", "is_mass_loss"), [(1, 0, True), (9, 1, False), (20, 10, False), (19, 9, True), (40, 19, True)]
)
def test_mass_loss_is_announced_and_holds_the_slots_and_what_was_owed(
    world, rows, size, left, is_mass_loss, monkeypatch
):
    monkeypatch.setattr(publish, "_MOST_TASKS", 7)
    whole = {f"c{number:02}": hourly for number in range(size)}
    rows |= whole | {f"done{n}": lambda t: t.once_at(datetime(2026, 6, 1, 8, 31, tzinfo=UTC)) for n in range(30)}
    world.settings = {"auto_catch_up": False}
    world.tick("08:30")
    world.tick("09:55")
    rows.clear()
    rows |= dict.fromkeys(list(whole)[:left], hourly)
    world.alerts.clear()
    world.tick_each_minute("09:56", "10:07")
    rows |= whole
    world.tick("10:08")
    last = f"c{size - 1:02}"
    if not is_mass_loss:
        assert (world.headlines, world.story(last)) == ([], ["09:00 missed", "10:00 skipped"])
        return
    assert [each.partition(" has ")[0] for each in world.headlines[:1]] == ["the dynamic source customers"]
    assert (len(world.alerts), f"{2 * (size - left)} held slots" in world.headlines[1]) == (2, True)
    assert sum(row.count for row in world.rows(last) if row.is_held) == 2
    cancelled = settling.settle_task(world.operator, world.view.tasks, Status.CANCELLED, only_away=True)
    assert sum(row.count for row in cancelled) == 2 * (size - left)


def test_empty_answer_that_is_soon_put_right_costs_nothing(world, rows):
    rows["ada"] = hourly
    world.tick("09:55")
    rows.clear()
    world.tick_each_minute("09:56", "10:02")
    rows["ada"] = hourly
    assert (world.tick("10:03"), world.problems()) == (["ada 10:00"], [])


def test_newest_answer_decides_for_a_runner_that_has_an_older_one(world, rows):
    rows |= {"left": hourly, "kept": idle}
    world.tick("08:30")
    world.clock.set(at("09:57"))
    stale = world.runner(host="web-2")
    del rows["left"]
    rows["new"] = hourly
    world.tick("09:58")
    for time in ("09:59", "10:00"):
        world.clock.set(at(time))
        for purpose in (Purpose.TICK, Purpose.STEP, Purpose.CATCH_UP):
            stale.tick(purpose)
    assert (world.started, world.view.retired) == ([], {world.task("left").id})
    assert world.tick("10:00:05") == ["new 10:00"]


def test_runner_with_no_answer_changes_nothing_and_a_source_that_is_removed_retires_its_tasks(world, rows):
    rows["ada"] = hourly
    world.tick("09:59")
    assert (world.tick("10:00", answered=False), world.view.retired) == ([], set())
    assert world.view.servers[0].served("schedule.py").unread_sources == ("customers",)
    assert world.tick("10:01") == ["ada 10:00"]
    world.tick("10:02", schedule_of(kept=idle))
    assert world.view.retired == {world.task("ada").id}


def test_bad_value_stops_only_its_own_task_and_that_time_is_downtime(world, rows):
    rows |= dict.fromkeys(("ada", "bob", "cy"), hourly)
    world.tick("09:58")
    bad = lambda t: hourly(t).timezone("Mars/Olympus")  # noqa: E731
    rows |= {"ada": bad, "new": bad, "dee": hourly}
    del rows["cy"]
    assert world.tick_each_minute("09:59", "10:15") == ["bob 10:00", "dee 10:00"]
    (alert,), (problem,) = world.alerts, world.problems()
    assert all(words in text for words in ("ada: ", "new: ", "Mars/Olympus") for text in (alert.detail, problem))
    assert [world.view.state_of(world.task(name)) for name in ("ada", "new", "cy")] == ["invalid", "invalid", "retired"]
    assert "it is invalid" in why(world.operator, world.view, world.task("ada"), at("10:00")).explanation
    rows |= {"ada": hourly, "new": hourly}
    assert (sorted(world.tick("10:16")), world.problems()) == (["ada 10:00", "new 10:00"], [])
    assert world.headlines[1:] == ["customers no longer gives invalid tasks"]


@pytest.mark.parametrize(
    ("time", "seen", "story"),
    [
        ("09:59:50", "10:00:10", "09:59:50 succeeded"),
        ("10:30", "12:00", "10:30 succeeded"),
        ("09:57:30", "10:00", "09:57:30 succeeded"),
        ("09:56:30", "10:00", "09:56:30 missed"),
    ],
)
def test_one_off_of_a_source_is_owed_if_it_came_since_the_answer_before(world, rows, time, seen, story):
    world.tick("09:59")
    rows["trial"] = lambda t: t.once_at(datetime.fromtimestamp(at(time), UTC)).replay_on_catchup()
    world.tick(seen)
    assert world.story() == [story]


def test_one_off_of_a_source_is_held_after_a_restore(world, rows):
    world.tick("09:59")
    world.clock.set(at("11:00"))
    restoring.declare(world.operator)
    rows["trial"] = lambda t: t.once_at(datetime.fromtimestamp(at("10:30"), UTC)).replay_on_catchup()
    assert (world.tick("11:01"), [row.task for row in restoring.held_rows(world.operator)]) == ([], ["trial"])


def test_previous_slot_is_the_one_that_the_task_really_had(world):
    def daily(time):
        return schedule_of(a=lambda t: t.daily_at(time).replay_on_catchup())

    def outcome(row):
        run = run_of(row, world.task("a"))
        spans.append((run.variables()["SCHEDTUI_PREVIOUS_SLOT"][5:16], short(row.slot)[-8:]))
        return Status.SUCCEEDED

    spans, world.outcome = [], outcome
    world.tick("02:00", daily("02:00"))
    world.tick("03:00", daily("03:30"))
    world.tick("2026-06-03T12:00", daily("03:30"))
    world.tick("2026-06-04T03:00", daily("01:00"))
    requests.run_now(world.operator, world.view, world.task("a"))
    world.tick("2026-06-04T03:01", daily("01:00"))
    assert spans == [
        ("05-31T02:00", "02:00"),
        ("06-01T02:00", "02T03:30"),
        ("06-02T03:30", "03T03:30"),
        ("06-03T03:30", "04T01:00"),
        ("06-04T01:00", "04T03:00"),
    ]


def test_tick_that_leaves_a_task_out_records_the_outage_before_it(world):
    world.define(a=lambda t: t.hourly().replay_on_catchup(), b=lambda t: t.daily())
    world.tick("09:30")
    world.define(b=lambda t: t.daily())
    world.tick("11:30")
    assert (world.story("a"), world.rows("a")[0].cause) == (["10:00..11:00 missed owed"], "downtime")


def test_invalid_task_can_be_acknowledged_until_it_is_valid_again(world, rows):
    bad = lambda t: hourly(t).timezone("Mars/Olympus")  # noqa: E731
    rows |= {"ada": bad, "bob": bad}
    world.tick("09:58")
    assert "cannot run, because it is invalid" in why(world.operator, world.view, world.task("ada")).explanation
    acknowledge(world.operator, world.view, [world.task("ada")], at("18:00"), "asked her")
    assert [("ada: " in each, "bob: " in each) for each in world.problems()] == [(False, True)]
    acknowledge(world.operator, world.view, [world.task("bob")], at("18:00"))
    world.tick("09:59")
    notices = [str(each) for each in problems(world.operator, world.view)]
    assert (world.problems(), ["asked her" in each for each in notices]) == ([], [True, False])
    for time, timing in (("10:01", hourly), ("10:02", bad)):
        rows["ada"] = timing
        world.tick(time)
    assert [("ada: " in each, "bob: " in each) for each in world.problems()] == [(True, False)]
