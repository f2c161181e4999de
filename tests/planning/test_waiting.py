"""What `needs` waits for, who gets a place first, and what a waiting slot costs."""

import pytest

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import backfill, later, pausing, requests, restoring, settling
from schedtui_engine.operations.queries.why import why
from schedtui_engine.planning.snapshot import Purpose
from tests.support.world import at, schedule_of

NEXT_DAY = "2026-06-02T"


def failing(*runs):
    return lambda row: Status.FAILED if (row.task, row.slot) in [(n, at(t)) for n, t in runs] else Status.SUCCEEDED


def explained(world, name, time):
    return why(world.operator, world.view, world.task(name), at(time)).explanation


def tick_each_hour(world, *hours):
    return [run for hour in hours for run in world.tick_and_unblock(hour)]


@pytest.fixture
def sparse(local_world):
    local_world.settings = {"outage_after_minutes": 10_000, "lease_seconds": 10**6}
    return local_world


def test_daily_task_waits_for_the_whole_day_of_a_replayable_hourly_one(sparse):
    sparse.define(load=lambda t: t.hourly().replay_on_catchup(max_attempts=1), total=lambda t: t.daily().needs("load"))
    sparse.outcome = failing(("load", "22:00"))
    assert "total" not in " ".join(tick_each_hour(sparse, "21:00", "22:00", "23:00", f"{NEXT_DAY}00:00"))
    assert "for 2026-06-01 22:00 UTC, which was given up" in explained(sparse, "total", f"{NEXT_DAY}00:00")
    sparse.outcome = failing()
    requests.retry(sparse.operator, sparse.view, sparse.rows("load")[1].id)
    assert sparse.tick_and_unblock() == ["load 22:00", f"total {NEXT_DAY}00:00"]


@pytest.mark.parametrize(("late", "is_owed"), [(0, True), (0.5, False)])
def test_parked_slot_is_passed_over_as_soon_as_it_is_older_than_within(sparse, late, is_owed):
    sparse.define(
        load=lambda t: t.hourly().replay_on_catchup(max_attempts=1),
        total=lambda t: t.hourly().needs("load").replay_on_catchup(within="10m"),
    )
    sparse.outcome = failing(("load", "12:00"))
    tick_each_hour(sparse, "12:00", "12:01")
    assert sparse.rows("total")[0].parked
    sparse.clock.set(at("12:10") + late)
    assert (sparse.tick(), sparse.rows("total")[0].owed) == ([], is_owed)


def test_slot_that_was_given_up_before_our_previous_one_holds_up_nothing(sparse):
    sparse.define(
        load=lambda t: t.hourly().replay_on_catchup(max_attempts=1), total=lambda t: t.every_two_hours().needs("load")
    )
    sparse.outcome = failing(("load", "13:00"))
    started = tick_each_hour(sparse, "12:00", "13:00", "14:00", "15:00", "16:00")
    assert [run for run in started if run.startswith("total")] == ["total 12:00", "total 16:00"]


def test_slot_behind_a_failure_that_is_over_is_a_problem_with_an_alert_and_no_all_clear(sparse):
    sparse.define(load=lambda t: t.hourly(), total=lambda t: t.daily_at("12:00").needs("load"))
    sparse.outcome = failing(("load", "12:00"))
    tick_each_hour(sparse, "12:00", "13:00", "14:00")
    assert [alert.topic for alert in sparse.alerts] == ["failure", "delay"]
    assert sparse.headlines[1].startswith("total cannot start for 2026-06-01T12:00:00Z: it waits for load")
    (problem,) = sparse.problems()
    assert problem.startswith("total: ") and f"schedtui retry {sparse.rows('load')[0].id}" in problem
    sparse.outcome = failing()
    requests.retry(sparse.operator, sparse.view, sparse.rows("load")[0].id)
    assert sparse.tick_and_unblock() == ["load 12:00", "total 12:00"]
    assert (sparse.alerts[-1].topic, sparse.problems()) == ("all_clear", [])


def test_slots_behind_one_missed_slot_are_one_problem_and_one_alert(sparse):
    after = {name: lambda t: t.daily_at("13:00").needs("load") for name in ("b", "c")}
    sparse.define(load=lambda t: t.daily_at("12:30"), **after, d=lambda t: t.needs("c"))
    sparse.tick("12:00")
    sparse.tick_each_minute("13:00", "13:05")
    (problem,), (headline,) = sparse.problems(), sparse.headlines
    assert "which was missed (1 more wait too)" in problem and problem.endswith("holding up d")
    assert headline.startswith("b, c cannot start")


def test_retry_of_a_slot_without_its_input_waits_unless_it_is_forced(sparse):
    sparse.define(load=lambda t: t.daily_at("12:00").replay_on_catchup(), total=lambda t: t.needs("load"))
    sparse.outcome = failing(("load", "12:00"))
    sparse.tick_and_unblock("12:00")
    settling.cancel(sparse.operator, sparse.rows("load")[0].id)
    (waiting,) = sparse.rows("total")
    request = requests.retry(sparse.operator, sparse.view, waiting.id)
    assert (sparse.tick("12:01"), sparse.story("total")) == ([], ["12:00 deferred owed"])
    assert requests.pending(requests.progress(sparse.operator, request), request) == []
    requests.retry(sparse.operator, sparse.view, waiting.id, force=True)
    assert sparse.tick("12:02") == ["total 12:00"]
    assert sparse.rows("total")[0].trigger == "scheduled"


@pytest.mark.parametrize("followers", [False, True])
def test_requested_runs_wait_for_their_lock_in_turn(world, followers):
    world.define(sync=lambda t: t.by_hand().params(customer=int).without_overlapping())
    world.tick()
    for customer in (1, 2, 3):
        requests.run_now(world.operator, world.view, world.task("sync"), {"customer": customer})
    seen, runner = [], world.runner()
    runner.followers, world.outcome = followers, lambda row: seen.append(row.params["customer"]) or Status.SUCCEEDED
    assert len(runner.tick().lines) == 1
    while runner.tick(Purpose.UNBLOCK).lines:
        pass
    assert (seen, {row.status for row in world.rows()}) == ([1, 2, 3], {"succeeded"})


def backfilling(world, chain, **options):
    """Three hours are to be backfilled, and the runner has claimed the first."""
    world.define(a=lambda t: chain(t.hourly()))
    world.tick("12:30")
    backfill.backfill(
        world.operator, world.view, world.task("a"), at("01:00"), at("03:00"), backfill.Options(**options)
    )
    runner = world.runner()
    (line,) = runner.claim().lines
    return runner, line


@pytest.mark.parametrize("time", ["13:00", "15:00"])
def test_live_slot_gets_a_resource_before_the_rest_of_a_backfill(sparse, time):
    runner, line = backfilling(sparse, lambda t: t.uses("db"), parallel=3)
    assert (sparse.tick("12:59"), sparse.tick(time)) == ([], [])
    assert not any("has not started" in problem for problem in sparse.problems())
    runner.play(line)
    assert sparse.tick_and_unblock() == [f"a {time}", "a 02:00", "a 03:00"]


def test_live_slot_that_meets_a_backfills_lock_waits_and_goes_next(sparse):
    sparse.outcome = lambda row: Status.RUNNING
    runner, line = backfilling(sparse, lambda t: t.without_overlapping())
    runner.play(line)
    assert (sparse.tick("13:00"), sparse.story()[-1]) == ([], "13:00 waiting owed")
    runner.close()
    sparse.outcome = failing()
    assert sparse.tick_and_unblock("13:01") == ["a 13:00", "a 02:00", "a 03:00"]


@pytest.mark.parametrize(("time", "first"), [("13:20", "live 13:20"), ("13:40", "late 12:20")])
def test_replay_gives_way_to_slots_on_time_until_it_has_waited_an_hour(sparse, time, first):
    sparse.define(
        hog=lambda t: t.daily_at("12:00").uses("db"),
        late=lambda t: t.daily_at("12:20").uses("db").replay_on_catchup(),
        live=lambda t: t.daily_at(time).uses("db"),
    )
    runner = sparse.runner()
    (line,) = runner.claim().lines
    assert sparse.tick("12:30") + sparse.tick(time) == []
    runner.play(line)
    assert sparse.tick(purpose=Purpose.UNBLOCK) == [first]


def test_why_says_that_latest_only_will_pass_a_slot_over(sparse):
    sparse.define(a=lambda t: t.hourly().replay_on_catchup(latest_only=True))
    sparse.tick("08:30")
    sparse.tick("11:30", purpose=Purpose.ACCOUNT)
    assert "it will not run" in explained(sparse, "a", "10:00")
    assert "the next tick will replay it" in explained(sparse, "a", "11:00")
    assert sparse.tick() == ["a 11:00"]


def test_all_clear_comes_only_when_no_slot_is_given_up(sparse):
    sparse.define(a=lambda t: t.hourly().replay_on_catchup(max_attempts=1))
    sparse.outcome = failing(("a", "12:00"), ("a", "13:00"))
    tick_each_hour(sparse, "12:00", "13:00", "14:00")
    first, second, _ = sparse.rows()
    settling.resolve(sparse.operator, second.id)
    assert "all_clear" not in [alert.topic for alert in sparse.view.alerts] and sparse.problems()
    settling.resolve(sparse.operator, first.id)
    assert ([alert.topic for alert in sparse.view.alerts].count("all_clear"), sparse.problems()) == (1, [])


def test_slot_that_a_restore_holds_has_no_second_alert_at_its_deadline(sparse):
    sparse.define(a=lambda t: t.daily_at("12:30").replay_on_catchup().done_by("13:00"))
    sparse.tick("12:00")
    sparse.clock.set(at("12:40"))
    restoring.declare(sparse.operator)
    sparse.tick_each_minute("12:59", "13:01")
    assert [alert.topic for alert in sparse.view.alerts] == ["restore"]
    assert any("not done by" in problem for problem in sparse.problems())


def rows_read(world, monkeypatch, action):
    count, read = [0], world.store.read

    def counting(*queries):
        reading = read(*queries)
        count[0] += sum(len(reading[query]) for query in queries if query.kind is Row)
        return reading

    with monkeypatch.context() as patch:
        patch.setattr(world.store, "read", counting)
        action()
    return count[0]


WAITS = {
    "resource": lambda task, before: task.uses("db"),
    "chain": lambda task, before: task.needs(before),
    "one cause": lambda task, before: task.needs("first"),
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_plans_read_no_slot_that_waits_and_each_run_costs_the_same(world, monkeypatch, wait):
    names = ["first", *(f"t{number}" for number in range(120))]
    tasks = {name: lambda t, b=before: wait(t.daily_at("12:00"), b) for before, name in zip(names, names[1:])}  # noqa: B905, RUF007
    world.schedule = schedule_of(first=lambda t: t.daily_at("12:00").uses("db"), **tasks)
    world.settings = {"lease_seconds": 3600}
    runner = world.runner()
    (line,) = runner.claim().lines
    world.clock.set(at("12:01"))
    assert rows_read(world, monkeypatch, runner.tick) <= 3

    def drain():
        runner.play(line)
        while runner.tick(Purpose.UNBLOCK).lines:
            pass

    assert rows_read(world, monkeypatch, drain) <= 10 * len(names)
    assert len(world.started) == len(names)


def test_paused_and_failed_slots_are_not_read_until_their_wait_ends(local_world, monkeypatch):
    world = local_world
    world.define(**{f"t{number}": lambda t: t.daily_at("12:00").replay_on_catchup() for number in range(30)})
    world.outcome = lambda row: Status.FAILED if len(row.attempts) == 1 else Status.SUCCEEDED
    world.tick_each_minute("12:00", "12:01")
    assert rows_read(world, monkeypatch, lambda: world.tick("12:02")) <= 3
    pausing.pause(world.operator, None)
    assert world.tick_each_minute("12:03", "12:06") == []
    assert rows_read(world, monkeypatch, lambda: world.tick("12:07")) <= 3
    pausing.resume(world.operator, None)
    assert len(world.tick("12:08")) == 30


def test_deploy_that_drops_needs_lets_the_waiting_slot_start(sparse):
    sparse.define(a=lambda t: t.daily_at("12:00"), b=lambda t: t.needs("a"))
    sparse.outcome = failing(("a", "12:00"))
    sparse.tick_and_unblock("12:00")
    assert sparse.rows("b")[0].cause is Cause.NEEDS
    sparse.define(a=lambda t: t.daily_at("12:00"), b=lambda t: t.daily_at("12:00"))
    assert sparse.tick("12:01") == ["b 12:00"]


def test_slot_is_not_parked_behind_a_run_that_ends_meanwhile(sparse):
    sparse.define(a=lambda t: t.daily_at("12:00"), b=lambda t: t.daily_at("12:01").needs("a"))
    other, write = sparse.runner(host="web-2"), sparse.store._write
    (line,) = other.claim().lines
    sparse.clock.set(at("12:01"))

    def overtaken(changes):
        sparse.store._write = write
        other.play(line)
        write(changes)

    sparse.store._write = overtaken
    assert sparse.tick() == ["a 12:00", "b 12:01"]


def test_in_order_backlog_that_uses_a_resource_needs_only_one_pass(sparse):
    sparse.define(a=lambda t: t.hourly().replay_on_catchup(in_order=True).uses("db"))
    sparse.tick("02:30")
    assert sparse.tick_and_unblock("12:30") == [f"a {hour:02}:00" for hour in range(3, 13)]


@pytest.mark.parametrize(("background", "lines"), [(False, [3]), (True, [1, 1, 1])])
def test_runs_for_later_go_side_by_side_only_in_the_background(sparse, background, lines):
    sparse.define(a=lambda t: t.by_hand().run_in_background() if background else t.by_hand())
    sparse.tick()
    for _ in range(3):
        later.run_at(sparse.operator, sparse.view, sparse.task("a"), at("12:05"), None, {})
    sparse.tick("12:05")
    assert list(map(len, sparse.plan.lines)) == lines


def test_end_of_a_pause_wakes_each_hosts_own_slots(sparse):
    sparse.define(a=lambda t: t.daily_at("12:01").on_every_server().replay_on_catchup())

    def tick_both(time):
        return sparse.tick(time, host="web-1") + sparse.tick(time, host="web-2")

    tick_both("12:00")
    pausing.pause(sparse.operator, None)
    assert tick_both("12:01") == []
    pausing.resume(sparse.operator, None)
    assert tick_both("12:02") == ["a 12:01", "a 12:01"]
