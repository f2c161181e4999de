"""Runs for later, as an application asks for them and as an operator sees them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from schedtui import BadInput, Client, Refused
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import later, pausing, requests, restoring, settling
from schedtui_engine.operations.queries.why import why
from tests.operations.queries.test_diff import schedule, told
from tests.support.site import Site
from tests.support.world import World, at, short

END = "s.exec('end').name('end').by_hand().params(customer=int, plan=('a', 'b'))"
OTHER = "s.exec('other').name('other').yearly()"


@pytest.fixture
def world(world, tmp_path):
    world.store_path = tmp_path / "state.db"
    world.schedule = schedule(END, OTHER)
    world.tick("12:00")
    return world


def ask(world, time, key=None, task="end"):
    params = {"customer": 7, "plan": "a"}
    return later.run_at(world.operator, world.view, world.task(task), at(time), key, params)


def test_a_key_moves_repeats_and_cancels_on_each_store(any_state):
    world = World(*any_state)
    with world.store:
        world.schedule = schedule(END)
        world.tick("12:00")
        first = ask(world, "12:05", "k")
        assert (first.status, ask(world, "12:05", "k").id, ask(world, "12:07", "k").id) == ("upcoming", *[first.id] * 2)
        ask(world, "12:06", "gone")
        later.cancel(world.operator, world.task("end"), "gone")
        assert world.tick_each_minute("12:01", "12:08") == ["end 12:07"]
        assert ask(world, "12:07", "k").status is Status.SUCCEEDED
        ask(world, "12:06", "gone")  # Cancelling has freed the key, and a time that has passed means now.
        ask(world, "12:10", "k")
        assert world.tick_each_minute("12:09", "12:11") == ["end 12:06", "end 12:10"]


def test_requests_with_one_key_at_one_moment_make_one_run(world):
    with ThreadPoolExecutor(8) as pool:
        assert len({row.id for row in pool.map(lambda _: ask(world, "12:05", "k"), range(8))}) == 1
    assert ask(world, "12:05").id != ask(world, "12:05").id
    assert world.tick("12:05") == ["end 12:05"] * 3


def test_it_is_owed_through_downtime_and_a_pause_and_only_its_key_cancels_it(world):
    ask(world, "13:00", "k")
    pausing.pause(world.operator, world.task("end"), "", None)
    with pytest.raises(Refused):
        Client(world.store_path, clock=world.clock).cancel("end")
    assert world.tick("2026-06-03T12:00") == []
    Client(world.store_path, clock=world.clock).resume("end")
    assert world.tick("2026-06-03T12:01") + world.tick("2026-06-03T12:02") == ["end 13:00"]


def test_cancelled_run_says_when_it_was_due(world):
    ask(world, "13:00", "k")
    later.cancel(world.operator, world.task("end"), "k")
    (row,) = world.rows()
    assert short(row.slot) == "12:00"
    assert row.reason_text.endswith("before it was due, at 2026-06-01T13:00:00Z")


def test_a_failure_is_retried_with_its_params_and_announced(world):
    world.schedule, world.outcome = schedule(END + ".retry(2, wait=60)"), lambda _: Status.FAILED
    world.tick("12:01")
    ask(world, "12:02")
    assert world.tick_each_minute("12:02", "12:05") == ["end 12:02"] * 2
    assert [row.params["customer"] for row in world.rows("end")] == [7]
    assert any(headline.startswith("end failed") for headline in world.headlines)


def test_bad_requests_store_nothing(world):
    client = Client(world.store_path, clock=world.clock)
    for when, given in [("soon", {}), ("2099-01-01", {}), ("in 1h", {"key": ""}), ("in 1h", {"customer": "x"})]:
        with pytest.raises(BadInput):
            client.run_at("end", when, **{"customer": 7, "plan": "a"} | given)
    with pytest.raises(BadInput):
        client.cancel("end", key=None)
    with pytest.raises(Refused, match="no run with that key"):
        client.cancel("end", key="k")
    assert client.ledger(status="upcoming") == []


def test_it_is_refused_past_the_limit(world, monkeypatch):
    monkeypatch.setattr(later, "_MOST_WITH_ONE_PREFIX", 2)
    monkeypatch.setattr(later, "digest", lambda seed, size: "abcd" + seed.hex()[: 2 * size - 4])
    ask(world, "13:00"), ask(world, "13:00")
    with pytest.raises(Refused, match="limit"):
        ask(world, "13:00")


def test_it_follows_a_rename_with_its_key_and_is_shown(world):
    for time, key in (("15:00", "b"), ("14:00", "a"), ("16:00", "c")):
        ask(world, time, key)
    renamed = END.replace("name('end')", "name('close').renamed_from('end')")
    assert list(told(world, renamed, OTHER)) == ["close renamed"]
    world.schedule = schedule(renamed, OTHER)
    world.tick("12:01")
    ask(world, "13:00", "c", task="close")
    client = Client(world.store_path, clock=world.clock)
    assert [short(each.timestamp()) for each in client.tasks("close", next_runs=2)[0].next_runs] == ["13:00", "14:00"]
    for task in ("close", None):
        assert [row.slot.hour for row in client.ledger(task, status="upcoming")] == [13, 14, 15]
    assert client.ledger("other", status="upcoming") == client.ledger() == []
    answer = why(world.operator, world.view, world.task("close"))
    assert answer.explanation.endswith("Its next run for later is at 2026-06-01 13:00 UTC.")
    assert [each.split()[1] for each in world.tick("15:00")] == ["13:00", "14:00", "15:00"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (END, "None", "This strands 2 upcoming runs."),
        (".by_hand()", ".by_hand().environments('staging')", "This strands 2 upcoming runs."),
        ("customer=int, ", "", "may not fit its new params: customer."),
        ("customer=int", "customer=str", "may not fit its new params: customer."),
        ("customer=int", "customer=int, why=str", "may not fit its new params: why."),
        ("'a', 'b'", "'b', 'c'", "may not fit its new params: plan."),
        ("'a', 'b'", "'a', 'b', 'c'", ""),
        ("customer=int", "customer=int, why='none'", ""),
    ],
)
def test_diff_calls_it_a_hazard_to_take_away_what_they_need(world, old, new, words):
    assert not any(each.endswith("!") for each in told(world, END.replace(old, new), OTHER))
    ask(world, "13:00"), ask(world, "14:00")
    ((change, effects),) = told(world, END.replace(old, new), OTHER).items()
    assert (change.endswith("!"), words in effects) == (bool(words), True)


def test_one_that_comes_due_without_its_task_is_a_problem_until_the_task_returns(world):
    ask(world, "13:00")
    world.tick_each_minute("12:01", "12:15", schedule(OTHER))
    assert world.tick("13:00", schedule(OTHER)) == []
    assert any("end" in problem for problem in world.problems())
    assert world.tick("13:01") + world.tick("13:02") == ["end 13:00"]


def test_after_a_restore_they_are_named_and_held_until_an_operator_decides(world):
    ask(world, "12:03"), ask(world, "12:08")
    world.clock.set(at("12:01"))
    restoring.declare(world.operator)
    assert any("upcoming runs of end will be held" in each and "are lost" in each for each in world.problems())
    world.tick("12:02")
    ask(world, "12:04")
    assert world.tick_each_minute("12:03", "12:05") == ["end 12:04"]
    restoring.settle(world.operator, [world.task("end")], ran=False)
    assert (world.tick_each_minute("12:06", "12:08"), world.problems()) == (["end 12:03", "end 12:08"], [])


def test_end_of_their_doubt_leaves_held_those_that_were_due_before_the_restore(world):
    ask(world, "12:03"), ask(world, "12:08")
    world.clock.set(at("12:05"))
    assert [short(row.slot) for row in restoring.declare(world.operator)] == ["12:03"]
    restoring.end_doubt(world.operator, [world.task("end")], at("12:05"))
    assert world.tick_each_minute("12:06", "12:08") == ["end 12:08"]


@pytest.mark.parametrize("doubt_has_ended", [False, True])
def test_one_that_is_asked_for_again_for_a_time_before_a_restore_is_held(world, doubt_has_ended):
    world.clock.set(at("12:05"))
    restoring.declare(world.operator)
    if doubt_has_ended:
        restoring.end_doubt(world.operator, [world.task("end")], at("12:05"))
    world.tick("12:06")
    assert bool(world.problems()) is not doubt_has_ended
    done, undone = ask(world, "12:03", "a"), ask(world, "12:04", "b")
    ask(world, "12:06", "c")
    assert world.tick("12:07") == ["end 12:06"]
    assert {row.id for row in restoring.held_rows(world.operator)} == {done.id, undone.id}
    settling.resolve(world.operator, done.id)
    requests.retry_target(world.operator, undone.id)
    assert (world.tick_each_minute("12:08", "12:09"), world.problems()) == (["end 12:04"], [])


@pytest.mark.parametrize("ran", [True, False])
def test_one_that_came_due_after_a_restore_is_not_settled_with_the_rest_and_runs_once_it_is_asked_for_again(world, ran):
    ask(world, "12:03", "before"), ask(world, "12:06", "after")
    world.clock.set(at("12:05"))
    restoring.declare(world.operator)
    assert world.tick("12:06") == []
    assert world.headlines[-1] == "end has 1 held slot since the restore"
    assert restoring.settle(world.operator, None, ran=ran) == 1
    assert world.tick("12:07") == ([] if ran else ["end 12:03"])
    (problem,) = world.problems()
    assert "so it may have been moved or cancelled" in problem and "schedtui retry RUN_ID" in problem
    ask(world, "12:03", "before"), ask(world, "12:06", "after")
    assert (world.tick("12:08"), world.problems()) == (["end 12:06"], [])


def test_end_of_their_doubt_holds_when_a_runner_of_another_schedule_takes_them_in(world):
    other = {"schedule": schedule("s.exec('own').name('own').yearly()"), "host": "web-2", "schedule_file": "other.py"}
    world.tick("12:01", **other)
    ask(world, "12:04")
    restoring.declare(world.operator)
    restoring.end_doubt(world.operator, [world.task("end")], at("12:02"))
    assert (world.tick("12:04", **other), world.tick("12:04")) == ([], ["end 12:04"])


def test_the_command_line_shows_them(tmp_path):
    with Site(tmp_path) as site:
        site.write('schedule.exec("true").name("end").by_hand()').run("run")
        site.call("run-now", "end", "--at", "in 14d", "--key", "trial-7")
        assert "2026-03-16T10:00:00Z  in 14d" in site.call("list").out
        assert [row["status"] for row in site.ask("ledger", "--status", "upcoming")] == ["upcoming"]
        assert "upcoming runs of end" in " ".join(site.advance(600).call("restored").out.split())
        assert site.ask("restored", "--list")["in_doubt"] == ["end"]
        site.call("cancel", "end", "--key", "trial-7")
        assert site.ask("list")[0]["next_runs"] == []
