from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import holidays
import pytest

from schedtui import Schedule
from schedtui_engine.model.schedules import Catalog
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.actions import pausing, requests
from schedtui_engine.operations.actions.plans import publish
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.operations.queries.tasks import timeline_of
from schedtui_engine.operations.queries.why import why
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.state import process_table
from schedtui_engine.state.pruning import prune
from schedtui_engine.store.contract import All
from tests.support.world import at, schedule_of


def timed(expression, **others):
    return schedule_of(a=lambda t: t.cron(expression).replay_on_catchup(), **others)


def keeps(task):
    return task.yearly()


def test_added_or_renamed_task_owes_nothing_from_before(world):
    world.tick("08:30", timed("0 * * * *"))
    assert world.tick("12:30", schedule_of(renamed=lambda t: t.hourly().replay_on_catchup())) == []


def test_old_timing_is_in_force_until_a_tick_brings_the_new_one(world):
    world.tick("08:00", timed("0 * * * *"))
    world.tick("10:45", timed("0 * * * *"))
    assert world.tick("12:45", timed("30 * * * *")) == ["a 11:00", "a 12:00"]
    assert world.tick("13:30", timed("30 * * * *")) == ["a 13:30"]


def test_unnamed_task_keeps_its_ledger_through_a_retiming_and_a_rollback(world):
    def release(*minutes):
        schedule = Schedule()
        for minute in minutes:
            schedule.exec("report").hourly_at(minute).replay_on_catchup()
        return schedule

    world.tick("10:45", release(0))
    assert world.tick("12:45", release(30)) == ["report 11:00", "report 12:00"]
    assert world.tick("13:30", release(30)) == ["report 13:30"]
    assert world.tick("13:40", release(0)) + world.tick("14:00", release(0)) == ["report 14:00"]
    assert len({row.task_id for row in world.rows()}) == len(world.view.tasks) == 1

    assert world.tick("14:10", release(0, 30)) + world.tick("14:30", release(0, 30)) == ["report 14:30"]
    assert world.tick("15:00", release(0, 30)) == ["report 15:00"]
    assert [len([row for row in world.rows() if row.task_id == task.id]) for task in world.view.tasks] == [5, 1]


def test_second_timing_of_one_command_is_a_new_task(world):
    def release(*minutes):
        schedule = Schedule()
        for minute in minutes:
            schedule.exec("report").hourly_at(minute).replay_on_catchup()
        return schedule

    world.tick("10:45", release(0))
    assert world.tick("12:45", release(0, 30)) == ["report 11:00", "report 12:00"]


def test_what_was_owed_is_replayed_on_its_old_timing(world):
    world.tick("08:30", timed("0 * * * *"))
    world.tick("11:10", timed("0 * * * *"), auto_catch_up=False)
    assert world.tick("11:11", timed("30 3 * * *")) == ["a 09:00", "a 10:00", "a 11:00"]


def test_releases_that_tick_in_turn_run_each_slot_once(world):
    old, new = timed("*/2 * * * *", gone=lambda t: t.every_five_minutes()), timed("*/3 * * * *")
    for minute in range(25):
        world.tick(f"12:{minute:02}:00", old)
        world.tick(f"12:{minute:02}:01", new)
    assert [each for each in world.started if each[0] == "a"] == [
        f"a 12:{minute:02}" for minute in range(25) if minute % 2 == 0 or minute % 3 == 0
    ]
    assert len([each for each in world.started if each[0] == "g"]) == 5


def test_two_timings_replay_a_shared_slot_once_after_an_outage(world):
    old, new = timed("0 * * * *"), timed("0,30 * * * *")
    for time in ("09:45", "12:10"):
        world.tick(time, old)
        world.tick(time, new)
    assert sorted(world.started) == ["a 10:00", "a 10:30", "a 11:00", "a 11:30", "a 12:00"]
    assert {row.status for row in world.rows()} == {"succeeded"}


def test_rollback_does_not_replay_the_time_under_the_other_timing(local_world):
    world = local_world
    world.tick("12:00", timed("*/5 * * * *"))
    world.tick_each_minute("12:01", "12:41", timed("7 * * * *"))
    assert world.tick("12:42", timed("*/5 * * * *")) == []
    assert world.tick("12:45", timed("*/5 * * * *")) == ["a 12:45"]


def test_rollback_on_new_host_names_replays_nothing_either(local_world):
    world = local_world
    world.tick("12:00", timed("*/5 * * * *"), host="pod-1")
    world.tick_each_minute("12:01", "12:41", timed("7 * * * *"), host="pod-2")
    assert world.tick("12:42", timed("*/5 * * * *"), host="pod-3") == []


def test_removed_task_is_retired_and_what_it_owed_is_announced(local_world):
    world = local_world
    world.tick("08:30", timed("0 * * * *", kept=keeps))
    world.tick("11:10", timed("0 * * * *", kept=keeps), auto_catch_up=False)
    world.tick_each_minute("11:11", "12:30", schedule_of(kept=keeps))
    assert world.view.retired == {world.task("a").id}
    assert world.alerts[-1].headline == "a was retired with 3 slots owed"
    assert "a: no server defines it, and it still owes 3 slots" in map(str, problems(world.operator, world.view))
    assert world.tick("12:31", timed("0 * * * *", kept=keeps)) == ["a 09:00", "a 10:00", "a 11:00"]
    assert world.view.retired == set()


def test_task_of_another_environment_has_no_slots(world):
    world.define(here=lambda t: t.hourly(), there=lambda t: t.hourly().environments("staging"))
    assert world.tick("12:00") == ["here 12:00"]
    assert world.view.state_of(world.task("there")) == "dormant"


def test_slots_that_a_task_missed_before_it_was_renamed_are_owed_and_announced(local_world):
    world = local_world
    world.tick("10:00", timed("0 * * * *"))
    assert world.tick_each_minute("12:30", "12:41", schedule_of(b=lambda t: t.hourly().replay_on_catchup())) == []
    assert world.story("a") == ["10:00 succeeded", "11:00..12:00 missed owed"]
    assert world.headlines == [
        "no server ticked schedule.py for 2h 30m",
        "a looks renamed to b",
        "a was retired with 2 slots owed",
    ]


def test_slots_left_behind_on_a_clock_that_was_ahead_are_forgotten_with_its_other_stretches(local_world):
    world, renamed = local_world, schedule_of(b=keeps)
    world.tick("10:00", timed("0 * * * *"))
    world.tick("20:30", renamed)
    world.tick_each_minute("11:30", "11:45", renamed)
    assert world.story("a") == ["10:00 succeeded", "11:00 missed owed"]


def test_ordinary_retiming_of_a_frequent_task_alerts_nobody(local_world):
    world = local_world
    world.tick_each_minute("10:50", "10:59", timed("* * * * *"))
    world.tick_each_minute("11:00", "11:12", timed("0 9 * * *"))
    assert (world.alerts, problems(world.operator, world.view)) == ([], [])


def test_task_for_a_host_that_never_ticks_is_pointed_out(local_world):
    world, schedule = local_world, schedule_of(a=lambda t: t.hourly().on_host("db-1"))
    world.tick("10:00", schedule)
    assert list(map(str, problems(world.operator, world.view))) == [
        "a: runs only on db-1, and no such server has ticked it"
    ]
    world.tick("10:00", schedule, host="db-1")
    assert problems(world.operator, world.view) == []


def test_catch_up_on_a_clock_that_was_ahead_leaves_no_old_slot_in_the_future(local_world):
    world, renamed = local_world, schedule_of(b=keeps)
    world.tick("10:00", timed("0 * * * *"))
    world.catch_up("14:30", schedule=renamed)
    world.tick_each_minute("11:30", "11:45", renamed)
    assert world.story("a") == ["10:00 succeeded", "11:00 missed owed"]


def test_slot_that_an_outage_took_is_replayed_by_a_new_host_with_a_new_timing(world):
    world.tick("10:00", timed("0 11 * * *"), host="pod-1")
    assert world.tick("14:00", timed("0 15 * * *"), host="pod-2") == ["a 11:00"]
    assert world.tick("15:00", timed("0 15 * * *"), host="pod-2") == []


def test_slot_that_an_outage_took_is_announced_by_a_new_host_without_the_task(local_world):
    world = local_world
    world.tick("10:00", timed("0 11 * * *", kept=keeps), host="pod-1")
    assert world.tick_each_minute("14:00", "14:10", schedule_of(kept=keeps), host="pod-2") == []
    assert (world.story("a"), world.headlines[-1]) == (["11:00 missed owed"], "a was retired with 1 slot owed")
    assert any(problem.urgent for problem in problems(world.operator, world.view))


def test_task_that_returns_soon_goes_on_where_it_was(local_world):
    world, whole = local_world, timed("*/5 * * * *", kept=keeps)
    world.tick("12:00", whole)
    world.tick("12:01", schedule_of(kept=keeps))
    assert (world.tick("12:09", whole), world.alerts) == (["a 12:05"], [])


def test_slot_is_kept_through_turns_that_releases_take_a_correction_and_an_outage(local_world):
    world, old, new = local_world, timed("0 * * * *", kept=keeps), schedule_of(kept=keeps)
    for time, schedule in (("09:30", old), ("20:30", new), ("20:31", old), ("09:32", new), ("10:30", old)):
        world.tick(time, schedule)
    assert world.story("a")[0] == "10:00 succeeded"


def test_skipped_slot_that_is_retried_is_a_run_like_any_other(local_world):
    world = local_world
    for time, expression in (("02:00", "0 2 * * *"), ("03:00", "0 4 * * *"), ("04:00", "0 4 * * *")):
        world.tick(time, timed(expression))
    requests.retry(world.operator, world.view, world.rows()[-1].id)
    assert (world.tick("04:01", timed("0 4 * * *")), world.rows()[-1].reason) == (["a 04:00"], None)


def test_slot_that_is_only_late_as_its_timing_changes_still_runs(world):
    world.tick("10:59", schedule_of(a=lambda t: t.daily_at("11:00")))
    assert world.tick("11:00:30", schedule_of(a=lambda t: t.daily_at("09:00"))) == ["a 11:00"]


def test_daily_task_that_moves_later_does_not_run_twice_that_day(world):
    world.tick("02:00", timed("0 2 * * *"))
    assert world.tick("03:00", timed("0 4 * * *")) == []
    assert "will be skipped" in why(world.operator, world.view, world.task("a"), at("04:00")).explanation
    assert why(world.operator, world.view, world.task("a")).explanation.endswith("which its change of timing skips.")
    assert world.tick("04:00", timed("0 4 * * *")) == []
    assert world.story() == ["02:00 succeeded", "04:00 skipped"]
    answer = why(world.operator, world.view, world.task("a"), at("04:00"))
    assert "this day already had its slot at 2026-06-01 02:00 UTC" in answer.explanation
    assert world.tick("2026-06-02T04:00", timed("0 4 * * *")) == ["a 2026-06-02T04:00"]


def test_daily_task_that_moves_earlier_still_runs_that_day(world):
    world.tick("02:59", timed("0 4 * * *"))
    assert world.tick("03:00", timed("0 2 * * *")) == ["a 02:00"]
    assert "stands in for this day's slot" in why(world.operator, world.view, world.task("a"), at("02:00")).explanation
    assert world.tick("03:30", timed("0 4 * * *")) + world.tick("04:00", timed("0 4 * * *")) == []


def test_retiming_after_a_corrected_clock_knows_the_day_that_an_earlier_timing_served(world):
    world.settings = {"auto_catch_up": False}
    world.tick("01:00", timed("0 2 * * *"))
    world.tick("2026-06-02T03:00", timed("0 4 * * *"))
    world.tick("2026-06-03T06:00", timed("0 4 * * *"))
    world.tick("2026-06-02T03:01", timed("0 23 * * *"))
    assert world.tick("2026-06-02T23:00", timed("0 23 * * *")) == []
    assert world.story() == ["02:00..2026-06-02T02:00 missed owed", "2026-06-02T23:00 skipped"]


def test_no_slot_is_made_up_in_history_that_was_pruned_on_a_clock_that_was_ahead(world):
    def define(expression):
        world.define(a=lambda t: t.cron(expression).replay_on_catchup(within=timedelta(hours=2)))

    world.settings = {"auto_catch_up": False}
    define("25 * * * *")
    world.tick("00:00")
    define("40 */2 * * *")
    world.tick("12:58")
    sum(prune(world.store, at("12:58"), 0.05, 2, spare=0))
    define("25 * * * *")
    world.tick("00:05")
    assert world.story() == []


@pytest.mark.parametrize(
    ("old", "new", "deploy", "runs"),
    [
        ("0 9 * * 2", "0 9 * * 4", "2026-06-03T12:00", ["06-02", "06-11"]),
        ("0 9 * * 4", "0 9 * * 2", "2026-06-03T12:00", ["06-02", "06-09"]),
        ("0 9 2 * *", "0 9 10 * *", "2026-06-03T12:00", ["06-02"]),
        ("0 9 10 * *", "0 9 2 * *", "2026-06-03T12:00", ["06-02"]),
    ],
)
def test_weekly_and_monthly_tasks_get_one_run_in_the_period_of_a_change(local_world, old, new, deploy, runs):
    world = local_world
    world.tick("00:00", timed(old))
    world.tick(deploy, timed(new))
    world.tick("2026-06-14T00:00", timed(new))
    assert world.started == [f"a 2026-{day}T09:00" for day in runs]


@pytest.mark.parametrize(("old", "new"), [("Asia/Tokyo", "America/Los_Angeles"), ("America/Los_Angeles", "Asia/Tokyo")])
@pytest.mark.parametrize("hour", range(1, 24, 4))
def test_daily_task_that_changes_zone_runs_once_for_each_date(local_world, old, new, hour):
    world, dates = local_world, []
    schedules = {
        zone: schedule_of(a=lambda t, z=zone: t.daily_at("20:00").timezone(z).replay_on_catchup())
        for zone in (old, new)
    }
    world.tick("2026-05-30T00:00", schedules[old])
    world.tick(f"{hour:02}:00", schedules[old])
    before = len(world.rows())
    world.tick(f"{hour:02}:01", schedules[new])
    world.tick("2026-06-05T00:00", schedules[new])
    for number, row in enumerate(
        sorted(world.rows(), key=lambda row: row.attempts[0].started_at if row.attempts else 1e12)
    ):
        if row.attempts:
            dates.append(datetime.fromtimestamp(row.slot, ZoneInfo(old if number < before else new)).toordinal())
    assert sorted(dates) == list(range(min(dates), max(dates) + 1))


def test_weekly_task_that_becomes_daily_in_another_zone_skips_no_day(local_world):
    world = local_world
    world.tick(
        "2026-05-31T15:30", schedule_of(a=lambda t: t.cron("0 2 * * 1").timezone("Asia/Tokyo").replay_on_catchup())
    )
    world.tick("2026-05-31T17:00", timed("0 20 * * *"))
    assert world.tick("2026-05-31T20:00", timed("0 20 * * *")) == ["a 2026-05-31T20:00"]


def test_day_that_ran_on_a_clock_that_was_ahead_does_not_run_again_in_another_zone(local_world):
    world = local_world
    old, new = (
        schedule_of(a=lambda t, z=zone: t.daily_at("02:00").timezone(z).replay_on_catchup())
        for zone in ("Asia/Kolkata", "Asia/Tokyo")
    )
    for time, schedule in (("15:30", old), ("20:30", old), ("15:31", new), ("17:00", new)):
        world.tick(time, schedule)
    assert world.story() == ["17:00 skipped", "20:30 succeeded"]


def test_day_that_was_made_up_before_a_correction_does_not_run_again_after_a_rollback(local_world):
    world, late, early = local_world, timed("0 23 * * *"), timed("0 2 * * *")
    for time, schedule in (("03:00", late), ("03:01", early), ("2026-06-02T03:00", early), ("03:02", late)):
        world.tick(time, schedule)
    assert world.tick("23:00", late) == []


def test_daily_task_runs_once_a_day_while_two_timings_take_turns(local_world):
    world = local_world
    for minute in range(0, 2 * 1440, 5):
        for number, expression in enumerate(("0 2 * * *", "0 4 * * *")[:: 1 if minute % 15 else -1]):
            world.clock.set(at("00:00") + minute * 60 + number)
            world.tick(None, timed(expression), host=f"pod-{expression}")
    assert [each[:12] for each in world.started] == ["a 02:00", "a 2026-06-02"]
    assert world.headlines == ["the servers of schedule.py run different schedules"]
    assert len(timeline_of(world.operator, world.task("a")).periods) <= 10


def test_rolling_deploy_keeps_each_releases_tasks_running_and_raises_no_alert(local_world):
    world = local_world
    old, new = schedule_of(kept=keeps, gone=lambda t: t.every_minute().replay_on_catchup()), Schedule()
    new.exec("true").name("kept").yearly()
    new.exec("other").name("added").every_minute()
    for minute in range(30):
        for number, (host, schedule) in enumerate([("old", old), ("new", new)][:: 1 if minute % 3 else -1]):
            world.tick(f"12:{minute:02}:0{number}", schedule, host=host)
            assert not any(problem.urgent for problem in problems(world.operator, world.view))
    assert sorted(world.started) == [f"{name} 12:{minute:02}" for name in ("added", "gone") for minute in range(30)]
    assert world.alerts == []


def test_outage_while_releases_take_turns_leaves_the_slots_of_a_task_that_one_lacks_held(local_world):
    world, old, new = local_world, timed("0 * * * *", kept=keeps), schedule_of(kept=keeps)
    for time, schedule in (("09:30", old), ("09:30", new), ("09:31", old), ("09:31", new), ("12:30", new)):
        world.tick(time, schedule)
    assert (world.tick("12:30", old), world.story("a")) == ([], ["10:00..12:00 missed owed"])


def test_task_that_disappears_is_announced_and_why_names_the_deploy(local_world):
    world, whole = local_world, timed("*/5 * * * *", kept=keeps)
    world.tick("12:00", whole)
    world.tick_each_minute("12:01", "12:16", schedule_of(kept=keeps), host="pod-2")
    assert world.headlines == ["a is no longer in the schedule"]
    answer = why(world.operator, world.view, world.task("a"), at("12:10"))
    assert answer.status == "retired"
    assert "the deploy that pod-2 first ticked at 2026-06-01 12:01 UTC left it out" in answer.explanation


def renamed(*names, name="b", **others):
    return schedule_of(**{name: lambda t: t.hourly().replay_on_catchup().renamed_from(*names)}, **others)


def test_successor_takes_over_history_owed_slots_and_pause(world):
    world.tick("09:00", timed("0 * * * *"))
    pausing.pause(world.operator, world.task("a"))
    assert world.tick("11:30", renamed("a")) == []
    assert [(task.name, task.lineages) for task in world.view.tasks] == [("b", ("a",))]
    assert why(world.operator, world.view, world.task("b"), at("09:00")).status == "succeeded"
    pausing.resume(world.operator, world.task("b"))
    assert world.tick("11:31", schedule_of(b=lambda t: t.hourly().replay_on_catchup())) == ["b 10:00", "b 11:00"]
    assert world.headlines == ["no server ticked schedule.py for 2h 30m"]


def test_slot_runs_once_while_the_old_and_the_new_name_take_turns(local_world):
    world = local_world
    for time in ("09:00", "10:00", "11:00"):
        world.tick(time, timed("0 * * * *"), host="old")
        world.tick(time, renamed("a"), host="new")
    assert world.started == ["a 09:00", "a 10:00", "a 11:00"]


def test_paused_task_is_listed_under_its_new_name(world):
    world.tick("09:00", timed("0 * * * *"))
    pausing.pause(world.operator, world.task("a"))
    world.tick("09:01", schedule_of(b=lambda t: t.hourly().renamed_from("a")))
    assert world.view.paused_tasks == ["b"]


def test_renamed_from_that_comes_a_deploy_late_still_takes_over_what_was_owed(local_world):
    world = local_world
    world.tick("09:00", timed("0 * * * *"))
    world.tick_each_minute("11:59", "12:01", schedule_of(b=lambda t: t.hourly().replay_on_catchup()))
    world.tick_each_minute("12:02", "13:00", renamed("a"))
    assert sorted(each[2:] for each in world.started) == ["09:00", "10:00", "11:00", "12:00", "13:00"]
    assert [(task.name, task.lineages) for task in world.view.tasks] == [("b", ("b", "a"))]
    assert why(world.operator, world.view, world.task("b"), at("09:00")).status == "succeeded"
    assert not any(problem.urgent for problem in problems(world.operator, world.view))


def test_task_that_is_renamed_twice_from_its_first_name_keeps_its_ledger(local_world):
    world = local_world
    world.tick("09:00", timed("0 * * * *"))
    world.tick("09:01", renamed("a"))
    assert world.tick("10:30", renamed("a", name="c")) == ["c 10:00"]
    assert [task.name for task in world.view.tasks] == ["c"]


def test_rollback_of_a_late_renamed_from_repeats_no_slot(local_world):
    world = local_world
    world.tick("09:58", timed("0 * * * *"))
    world.tick_each_minute("09:59", "10:00", schedule_of(b=lambda t: t.hourly().replay_on_catchup()))
    world.tick("10:01", renamed("a"))
    world.tick_each_minute("10:02", "10:03", timed("0 * * * *"))
    world.tick("11:00", timed("0 * * * *"))
    assert world.started == ["b 10:00", "a 11:00"]


def test_old_name_that_is_used_again_starts_a_ledger_of_its_own(local_world):
    world = local_world
    world.tick("09:00", timed("0 * * * *"))
    world.tick("09:01", renamed("a"))
    both = schedule_of(a=lambda t: t.hourly(), b=lambda t: t.hourly().replay_on_catchup())
    assert world.tick("10:00", both) == ["a 10:00", "b 10:00"]
    pausing.pause(world.operator, world.task("b"))
    assert world.tick("11:00", both) == ["a 11:00"]
    assert why(world.operator, world.view, world.task("a"), at("09:00")).status == "before_task"


def test_calendar_that_is_read_in_a_new_year_changes_nothing(local_world):
    world = local_world
    for time in ("2026-12-31T09:00", "2027-01-01T12:00", "2027-01-04T09:00"):
        world.tick(time, schedule_of(a=lambda t: t.weekdays().at("09:00").except_on(holidays.UK()).replay_on_catchup()))
    assert world.started == ["a 2026-12-31T09:00", "a 2027-01-04T09:00"]
    assert [each.since for each in timeline_of(world.operator, world.task("a")).periods] == [at("2026-12-31T09:00")]


def test_replaced_hosts_go_quietly_and_leave_nothing_after_pruning(local_world):
    world, schedule = local_world, schedule_of(each=lambda t: t.hourly().on_every_server(), kept=keeps)
    for number in range(5):
        world.tick_each_minute(f"1{number}:00", f"1{number}:59", schedule, host=f"pod-{number}")
    assert ([task.key for task in world.view.tasks], world.view.task_count) == (["each@pod-4", "kept"], 2)
    assert (world.alerts, problems(world.operator, world.view)) == ([], [])
    world.tick("2026-06-03T00:30", schedule, host="pod-4")
    sum(prune(world.store, world.clock.now(), 1, 100, spare=0))
    assert [len(world.store.find(All(kind))) for kind in (Task, Timeline, Catalog)] == [2, 2, 2]


def test_tasks_that_come_and_go_with_their_data_leave_nothing_after_pruning(local_world):
    world, schedule, names = local_world, Schedule(), []

    @schedule.dynamic
    def customers(tasks):
        for name in names:
            tasks.exec("true").name(name).daily_at("11:00").replay_on_catchup()

    for time, batch in (("10:00", 1), ("11:00", 2), ("12:00", 3), ("2026-06-03T00:00", 3)):
        names[:] = [f"customer {batch}-{number}" for number in range(110)] + [f"old {each}" for each in range(110)]
        world.tick(time, schedule)
    sum(prune(world.store, world.clock.now(), 1, 100, spare=0))
    assert sorted(task.name for task in world.store.find(All(Task))) == sorted(names)
    assert (len(world.store.find(All(Timeline))), {row.task for row in world.rows()}) == (220, set(names))


def test_boot_task_runs_once_for_each_file_and_each_start_of_the_container(local_world, monkeypatch):
    def tick_both(time):
        one, two = schedule_of(one=lambda t: t.at_boot()), schedule_of(two=lambda t: t.at_boot())
        return world.tick(time, one) + world.tick(time, two, schedule_file="other.py")

    world = local_world
    assert tick_both("10:00") + tick_both("10:01") == ["one 10:00", "two 10:00"]
    monkeypatch.setattr(process_table, "boot_of_this_container", lambda: f"{process_table.boot_id()}/restarted")
    assert tick_both("10:02") + tick_both("10:03") == ["one 10:02", "two 10:02"]


def test_task_that_is_run_before_its_first_tick_owes_nothing_and_is_retired_if_it_never_ticks(local_world):
    world = local_world
    world.tick("10:00", schedule_of(kept=keeps))
    runner = world.runner(timed("* * * * *", kept=keeps))
    publish(Operator(world.store, runner.deployment.settings, world.clock, release=runner.deployment.release))
    requests.run_now(world.operator, world.view, world.task("a"))
    assert world.tick("10:05", timed("* * * * *", kept=keeps), purpose=Purpose.REQUEST) == ["a 10:00"]
    world.tick("10:06", schedule_of(kept=keeps))
    assert (world.view.retired, world.view.owed()) == ({world.task("a").id}, 0)


def crowd(size, changed=()):
    schedule = Schedule()
    for number in range(size):
        schedule.exec("true").name(f"task {number}").daily_at(
            "09:00" if number in changed else "08:00"
        ).replay_on_catchup()
    return schedule


def test_large_schedule_is_published_and_caught_up_in_bounded_commits_and_an_edit_touches_only_itself(local_world):
    world, sizes, read = local_world, [], []
    write, reading = world.store._write, world.store.read

    def counted_read(*queries):
        answers = reading(*queries)
        read.extend(record for query in queries if query.kind is Task for record in answers[query])
        return answers

    world.store._write = lambda changes: (sizes.append(len(changes)), write(changes))
    world.tick("07:00", crowd(6000))
    world.clock.set(at("12:00"))
    runner = world.runner(crowd(6000))
    assert len(runner.claim().catch_up.replays) == 6000
    assert (len(sizes) >= 6, max(sizes) < 4100) == (True, True)

    before, world.store.read, sizes[:] = world.view, counted_read, []
    world.tick("12:01", crowd(6000, changed={7}))
    after = overview(world.operator, before)
    assert (len(read) < 20, sum(sizes) < 10) == (True, True)
    assert after.tasks == overview(world.operator).tasks != before.tasks
