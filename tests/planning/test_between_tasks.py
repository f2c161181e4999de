"""`retry`, `needs`, `uses` and `done_by`."""

from datetime import timedelta

import pytest

from schedtui_engine.model.alert import Breach
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import backfill, pausing, requests, settling
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.why import why
from schedtui_engine.planning.snapshot import Intent, Purpose, Room
from schedtui_engine.state.plans import commit_plan
from schedtui_engine.state.pruning import prune
from schedtui_engine.store.contract import All, Scan
from tests.support.world import at, short


def outcomes(**statuses):
    return lambda row: statuses.get(row.task, Status.SUCCEEDED)


def urgent(world):
    return [str(problem) for problem in problems(world.operator, world.view) if problem.urgent]


def headlines(world):
    return [alert.headline for alert in world.alerts]


def test_retry_waits_longer_each_time_and_only_the_last_failure_alerts(world):
    world.define(a=lambda t: t.hourly().retry(attempts=4, wait=10, factor=2, max_wait=25))
    world.outcome = outcomes(a=Status.FAILED)
    world.tick("12:00")
    for early, due in (("12:00:09", "12:00:10"), ("12:00:29", "12:00:30"), ("12:00:54", "12:00:55")):
        assert (world.tick(early, purpose=Purpose.STEP), world.plan.next_due, world.alerts) == ([], at(due), [])
        assert world.tick(due, purpose=Purpose.STEP, host="web-2") == ["a 12:00"]
    (row,) = world.rows()
    assert (len(row.attempts), row.trigger, row.owed, row.given_up, len(world.alerts)) == (
        4,
        "scheduled",
        False,
        False,
        1,
    )


def test_retry_goes_on_with_auto_catch_up_off_and_after_a_lost_run(local_world):
    world = local_world
    world.settings = {"auto_catch_up": False}
    world.define(a=lambda t: t.hourly().retry())
    world.outcome = outcomes(a=Status.RUNNING)
    world.tick("12:00")
    world.outcome = outcomes()
    assert world.tick("12:01") == ["a 12:00"]
    assert [attempt.status for attempt in world.rows()[0].attempts] == ["lost", "succeeded"]


def chain(world, replay=False):
    def made(then):
        return lambda task: then(task.replay_on_catchup(max_attempts=1) if replay else task)

    world.define(
        verify=made(lambda t: t.needs("upload")),
        upload=made(lambda t: t.daily_at("03:00").needs("backup")),
        backup=made(lambda t: t.daily_at("02:00")),
    )


def test_failed_link_holds_the_chain_with_one_alert_and_one_retry_frees_it(world):
    world.settings = {"outage_after_minutes": 1000}
    chain(world)
    world.outcome = outcomes(backup=Status.FAILED)
    assert world.tick_and_unblock("02:00") + world.tick_and_unblock("03:00") == ["backup 02:00"]
    assert (
        "waits for backup to succeed for 2026-06-01 02:00"
        in why(world.operator, world.view, world.task("upload")).explanation
    )
    assert urgent(world) == ["backup: failed for 2026-06-01T02:00:00Z, exit 1; holding up upload, verify"]
    world.outcome = outcomes()
    requests.retry(world.operator, world.view, world.rows("backup")[0].id)
    assert world.tick_and_unblock("03:01", host="web-2") == ["backup 02:00", "upload 03:00", "verify 03:00"]
    assert ([alert.topic for alert in world.alerts], urgent(world)) == (["failure", "all_clear"], [])


def test_waiting_slot_is_passed_over_when_its_next_comes_unless_it_is_replayable(local_world):
    world = local_world
    world.define(
        source=lambda t: t.hourly(),
        plain=lambda t: t.needs("source"),
        kept=lambda t: t.needs("source").replay_on_catchup(),
    )
    world.outcome = outcomes(source=Status.FAILED)
    world.tick_and_unblock("12:00")
    world.outcome = outcomes()
    assert world.tick_and_unblock("13:00") == ["source 13:00", "plain 13:00", "kept 13:00"]
    assert (world.story("plain")[0], world.rows("plain")[0].cause) == ("12:00 skipped", Cause.SUPERSEDED)
    settling.resolve(world.operator, world.rows("source")[0].id)
    assert world.tick_and_unblock("13:01") == ["kept 12:00"]


def test_after_an_outage_each_days_upload_follows_that_days_backup(world):
    chain(world, replay=True)
    world.tick("00:00")
    days = ("02:00 03:00", "2026-06-02T02:00 2026-06-02T03:00")
    expected = [f"{name} {day.split()[name != 'backup']}" for day in days for name in ("backup", "upload", "verify")]
    assert [f"{row.task} {short(row.slot)}" for row in world.dry_run("2026-06-02T12:00").catch_up.replays] == expected
    world.outcome = lambda row: Status.FAILED if row.slot == at("02:00") else Status.SUCCEEDED
    assert world.tick_and_unblock() == [expected[0], *expected[3:]]
    assert [(held.row.task, held.reason.task) for held in world.dry_run().not_started] == [
        ("upload", "backup"),
        ("verify", "upload"),
    ]


def test_needs_goes_by_the_slot_that_the_other_task_really_had(local_world):
    world = local_world
    world.define(backup=lambda t: t.daily_at("02:00"), upload=lambda t: t.daily_at("05:00").needs("backup"))
    world.outcome = outcomes(backup=Status.FAILED)
    world.tick("02:00")
    world.define(backup=lambda t: t.daily_at("01:00"), upload=lambda t: t.daily_at("05:00").needs("backup"))
    assert world.tick_and_unblock("03:00") + world.tick_and_unblock("05:00") == []
    assert world.rows("upload")[0].reason.at == at("02:00")


def test_needs_waits_for_a_slot_that_another_host_has_yet_to_record(local_world):
    world = local_world
    world.define(backup=lambda t: t.hourly().on_host("db-1"), upload=lambda t: t.needs("backup").on_host("web-1"))
    assert world.tick_and_unblock("12:00") == []
    assert world.tick("12:00:05", host="db-1") + world.tick_and_unblock() == ["backup 12:00", "upload 12:00"]


@pytest.mark.parametrize("limit", [1, 2])
def test_resource_has_so_many_places_across_servers_and_gives_them_to_the_oldest(world, limit):
    world.settings = {"lease_seconds": 3600}
    world.define(**{name: lambda t, n=name: t.hourly_at("abcd".index(n)).uses("db", limit) for name in "abcd"})
    world.outcome, runners = lambda row: Status.RUNNING, []
    for minute in range(4):
        world.clock.set(at("12:00") + 60 * minute)
        runners.append(world.runner(host=f"web-{minute}"))
        runners[-1].tick()
    requests.run_now(world.operator, world.view, world.task("d"))
    assert world.tick("12:04") == []
    assert world.started == ["a 12:00", "b 12:01"][:limit]
    assert "waits for db" in why(world.operator, world.view, world.task("c")).explanation
    assert [row.owner for row in world.rows() if row.status == "waiting"] == [""] * (5 - limit)
    runners[0].close()
    world.outcome = outcomes()
    assert world.tick_and_unblock("12:05") == ["b 12:01", "c 12:02", "d 12:03", "d 12:03"][limit - 1 :]


def test_two_servers_that_race_for_one_place_do_not_both_get_it(local_world):
    world, write = local_world, local_world.store._write
    world.settings = {"lease_seconds": 3600}
    world.define(a=lambda t: t.hourly().on_host("one").uses("db"), b=lambda t: t.hourly().on_host("two").uses("db"))
    world.tick("11:59")
    world.clock.set(at("12:00"))
    world.outcome = lambda row: Status.RUNNING
    slow, quick = world.runner(host="one"), world.runner(host="two")
    slow.lease_holder.ensure()

    def overtaken(changes):
        world.store._write = write
        quick.tick(Purpose.STEP)
        write(changes)

    world.store._write = overtaken
    slow.tick(Purpose.STEP)
    assert (world.started, world.story("a")) == (["b 12:00"], ["12:00 waiting owed"])


@pytest.mark.parametrize("deadline", ["12:30", 1800, timedelta(minutes=30)])
@pytest.mark.parametrize("trouble", ["running", "paused", "failed"])
def test_deadline_alerts_once_and_is_a_problem_until_the_slot_is_done(local_world, deadline, trouble):
    world = local_world
    world.settings = {"lease_seconds": 86400}
    world.define(a=lambda t: t.daily_at("12:00").done_by(deadline))
    world.tick("11:59")
    world.outcome = outcomes(a=Status(trouble) if trouble != "paused" else None)
    if trouble == "paused":
        pausing.pause(world.operator, None)
    world.clock.set(at("12:00"))
    runner = world.runner()
    runner.tick()
    world.tick_each_minute("12:01", "12:29")
    assert not any("not done" in each for each in urgent(world) + headlines(world))
    world.tick_each_minute("12:30", "14:00")
    assert [each for each in headlines(world) if "not done" in each] == ["a was not done by 2026-06-01T12:30:00Z"]
    assert any(each.startswith("a: not done by 2026-06-01T12:30:00Z") for each in urgent(world))
    runner.close()
    world.tick("14:01")
    settling.resolve(world.operator, world.rows()[0].id)
    assert urgent(world) == []
    world.tick("14:02")
    assert world.view.breaches == []


def test_deadline_that_is_met_says_nothing_and_one_that_an_outage_broke_is_told_once(local_world):
    world = local_world
    world.define(a=lambda t: t.hourly().done_by(600))
    world.tick_each_minute("12:00", "13:15")
    assert world.alerts == []
    world.tick_each_minute("17:30", "17:59")
    assert headlines(world) == ["no server ticked schedule.py for 4h 15m", "a was not done by 2026-06-01T17:10:00Z"]
    world.tick_each_minute("18:00", "18:10")
    assert (urgent(world), world.alerts[-1].topic) == ([], "all_clear")


def test_server_takes_only_what_it_has_room_for_and_another_takes_the_rest(world):
    world.define(**{name: lambda t: t.hourly().run_in_background() for name in "abc"}, line=lambda t: t.hourly())
    runner = world.runner()
    intent = Intent(Purpose.TICK, runner.lease_holder.id, room=Room(functions=0, commands=1))
    plan = commit_plan(world.store, runner.deployment, intent, world.clock, runner.lease_holder.ensure)
    assert ([[row.task for row in line] for line in plan.lines], plan.unclaimed) == ([["line"], ["a"]], 2)
    assert world.tick(purpose=Purpose.STEP, host="web-2") == ["b 12:00", "c 12:00"]
    assert {row.reason for row in world.rows("b")} == {None}


def test_tags_pause_holds_tasks_that_gain_the_tag_later(local_world):
    world = local_world
    world.define(a=lambda t: t.every_minute().tag("mail"), b=lambda t: t.every_minute())
    world.tick("12:00")
    pausing.pause(world.operator, None, tag="mail")
    assert world.tick("12:01") == ["b 12:01"]
    world.define(a=lambda t: t.every_minute().tag("mail"), b=lambda t: t.every_minute().tag("mail").replay_on_catchup())
    assert world.tick("12:02") == []
    assert pausing.resume(world.operator, None, tag="mail").slots == 1
    assert world.tick("12:03") == ["a 12:03", "b 12:02", "b 12:03"]


def test_failures_with_one_error_fold_into_one_problem(local_world):
    world = local_world
    world.define(a=lambda t: t.hourly(), b=lambda t: t.hourly(), c=lambda t: t.hourly())
    world.outcome, world.errors = lambda row: Status.FAILED, {"a": "no database", "c": "no database", "b": "disk full"}
    world.tick("12:00")
    found = problems(world.operator, world.view)
    assert sorted((each.error, len(each.rows)) for each in found) == [("disk full", 1), ("no database", 2)]


def test_broken_deadline_outlasts_a_correction_of_the_clock(local_world):
    world = local_world
    world.define(a=lambda t: t.hourly().done_by(timedelta(minutes=5)))
    for time in ("09:30", "20:30", "10:30"):
        world.tick(time)
    assert [(breach.slot, breach.deadline) for breach in world.store.find(All(Breach))] == [(at("10:00"), at("10:05"))]
    assert world.alerts[-1].headline == "a was not done by 2026-06-01T10:05:00Z"


def test_needs_goes_by_a_slot_under_an_earlier_name(local_world):
    def define(name, *earlier):
        backup = {name: lambda t: t.daily_at("10:00").renamed_from(*earlier) if earlier else t.daily_at("10:00")}
        world.define(**backup, upload=lambda t: t.daily_at("11:00").needs(name))

    world = local_world
    world.outcome = outcomes(old=Status.FAILED)
    for time, names in (("10:00", ["old"]), ("10:01", ["new"]), ("10:02", ["new", "old"])):
        define(*names)
        world.tick(time)
    assert (world.tick("11:00"), world.story("upload")) == ([], ["11:00 deferred owed"])


def test_needs_does_not_take_an_older_slot_for_a_pruned_one(local_world):
    world = local_world
    world.define(
        backup=lambda t: t.hourly().replay_on_catchup(max_attempts=1), upload=lambda t: t.hourly().needs("backup")
    )
    world.outcome = lambda row: Status.FAILED if row.slot == at("09:00") else Status.SUCCEEDED
    for time in ("09:00", "10:00", "11:00"):
        world.tick_and_unblock(time)
    sum(prune(world.store, at("12:00"), 0.01, 100, spare=0))
    assert world.story("backup") == ["09:00 failed", "11:00 succeeded"]
    backfill.backfill(
        world.operator, world.view, world.task("upload"), at("10:00"), at("10:00"), backfill.Options(force=True)
    )
    assert world.tick("11:01") == ["upload 10:00"]


def test_needs_waits_for_the_first_tick_of_a_task_that_may_have_a_past(local_world):
    def define(**backup):
        world.define(**backup, upload=lambda t: t.daily_at("11:00").needs(*backup))

    world = local_world
    world.outcome = outcomes(old=Status.FAILED)
    define(old=lambda t: t.daily_at("10:00"))
    world.tick("10:00")
    define(new=lambda t: t.daily_at("10:00").renamed_from("old"))
    assert world.tick("11:00", purpose=Purpose.STEP) + world.tick("11:01") == []


def test_slot_that_a_retiming_skips_does_not_make_up_for_a_broken_deadline(local_world):
    world = local_world
    world.outcome = outcomes(a=Status.FAILED)
    for time, due in (("02:00", "02:00"), ("04:00", "04:00"), ("04:10", "04:00")):
        world.define(a=lambda t, due=due: t.daily_at(due).replay_on_catchup().done_by(timedelta(minutes=5)))
        world.tick(time)
    assert [breach.slot for breach in world.store.find(All(Breach))] == [at("02:00")]


def test_dry_run_lists_no_in_order_slot_behind_one_that_waits_for_another_task(local_world):
    world = local_world
    world.define(
        backup=lambda t: t.hourly().replay_on_catchup(latest_only=True),
        upload=lambda t: t.hourly().needs("backup").replay_on_catchup(in_order=True),
    )
    world.tick("09:30")
    assert [row.task for row in world.dry_run("11:30").catch_up.replays] == ["backup"]
    assert world.catch_up() == ["backup 11:00"]


def test_dry_run_lists_a_slot_that_came_on_time_and_waits_for_another_task(local_world):
    world = local_world
    world.define(backup=lambda t: t.hourly(), upload=lambda t: t.hourly().needs("backup"))
    world.outcome = lambda _: Status.FAILED
    world.tick_and_unblock("10:00")
    assert [(each.row.task, each.reason.task) for each in world.dry_run("10:05").not_started] == [("upload", "backup")]


def searches_of_a_tick(world, monkeypatch, time):
    searches, read = [], world.store.read

    def noting(*queries):
        searches.extend(each for each in queries if isinstance(each, Scan) and each.index == "by_task")
        return read(*queries)

    monkeypatch.setattr(world.store, "read", noting)
    world.tick(time)
    return len(searches)


def test_backlog_that_waits_for_slots_of_an_earlier_timing_is_not_searched_at_each_tick(world, monkeypatch):
    def define(minutes):
        world.define(
            a=lambda t: t.cron(f"*/{minutes} * * * *").replay_on_catchup(max_attempts=1),
            b=lambda t: t.every_minute().needs("a").replay_on_catchup(),
        )

    world.outcome = lambda row: Status.FAILED
    define(2)
    world.tick_each_minute("10:00", "10:20")
    define(30)
    world.tick("10:21")
    assert sum(row.cause is Cause.NEEDS for row in world.rows("b")) == 22
    assert searches_of_a_tick(world, monkeypatch, "10:22") <= 2  # For the new slot.


def test_backlog_that_waits_for_a_resource_is_not_searched_at_each_tick(world, monkeypatch):
    def define(minutes):
        world.define(
            a=lambda t: t.cron(f"*/{minutes} * * * *"),
            b=lambda t: t.every_minute().needs("a").uses("disk").run_in_background(),
        )

    world.outcome = lambda row: Status.RUNNING if row.task == "b" else Status.SUCCEEDED
    define(2)
    world.clock.set(at("10:00"))
    hung = world.runner(lease_seconds=3600)
    hung.tick()
    hung.tick(Purpose.UNBLOCK)
    world.tick_each_minute("10:01", "10:21")
    define(30)
    world.tick("10:21")
    assert sum(row.cause is Cause.RESOURCE for row in world.rows("b")) >= 10
    assert searches_of_a_tick(world, monkeypatch, "10:21:30") == 0
