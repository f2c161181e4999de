from schedtui import Schedule
from schedtui_engine.operations.queries.health import problems
from tests.support.world import schedule_of


def timed(expression, **others):
    return schedule_of(a=lambda t: t.cron(expression).replay_on_catchup(), **others)


def keeps(task):
    return task.yearly()


def test_added_or_renamed_task_owes_nothing_from_before(world):
    world.tick("08:30", timed("0 * * * *"))
    assert world.tick("12:30", schedule_of(renamed=lambda t: t.hourly().replay_on_catchup())) == []


def test_retimed_task_starts_from_the_last_tick(world):
    world.tick("08:00", timed("0 * * * *"))
    world.tick("10:45", timed("0 * * * *"))
    assert world.tick("12:45", timed("30 * * * *")) == ["a 11:30", "a 12:30"]


def test_retimed_unnamed_task_starts_from_the_last_tick(world):
    def release(minute):
        schedule = Schedule()
        schedule.exec("report").hourly_at(minute).replay_on_catchup()
        return schedule

    world.tick("10:45", release(0))
    assert world.tick("12:45", release(30)) == ["report 11:30", "report 12:30"]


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


def test_another_schedule_file_on_the_same_state_retires_nothing(local_world):
    world = local_world
    world.tick("10:30", timed("0 * * * *"))
    world.settings = {"schedule": "other.py"}
    other = world.runner(schedule_of(b=keeps))
    world.settings = {}
    for _ in range(40):
        world.clock.advance(60)
        other.tick()
    assert world.tick("11:11", timed("0 * * * *")) == ["a 11:00"]


def test_task_of_another_environment_has_no_slots(world):
    world.define(here=lambda t: t.hourly(), there=lambda t: t.hourly().environments("staging"))
    assert world.tick("12:00") == ["here 12:00"]
    assert world.view.state_of(world.task("there")) == "dormant"


def test_slots_that_a_task_missed_before_it_was_renamed_are_owed_and_announced(local_world):
    world = local_world
    world.tick("10:00", timed("0 * * * *"))
    assert world.tick_each_minute("12:30", "12:35", schedule_of(b=lambda t: t.hourly().replay_on_catchup())) == []
    assert world.story("a") == ["10:00 succeeded", "11:00..12:00 missed owed"]
    assert world.alerts[-1].headline == "a was retired with 2 slots owed"


def test_old_timings_slots_in_an_outage_are_recorded_and_not_run_beside_the_new_ones(local_world):
    world = local_world
    world.tick("10:10", timed("0 * * * *"))
    assert world.tick_each_minute("12:10", "12:15", timed("30 * * * *")) == ["a 10:30", "a 11:30"]
    assert [(row.count, row.owed, row.given_up) for row in world.rows() if row.timing] == [(2, False, False)]


def test_slot_that_a_retiming_during_an_outage_would_lose_is_given_up_loudly(local_world):
    world = local_world
    world.tick("10:00", timed("0 11 * * *"))
    assert world.tick_each_minute("14:00", "14:05", timed("0 9 * * *")) == []
    assert [(row.status, row.given_up) for row in world.rows()] == [("missed", True)]
    assert world.alerts[-1].headline == "a gave up slots of its old timing"


def test_old_release_that_comes_back_in_time_replays_its_own_missed_slots(local_world):
    world = local_world
    world.tick("10:10", timed("0 * * * *"))
    world.tick("11:45", timed("30 * * * *"))
    assert world.tick("11:46", timed("0 * * * *")) == ["a 11:00"]
    world.tick_each_minute("11:47", "11:59", timed("30 * * * *"))
    assert {row.status for row in world.rows()} == {"succeeded"}


def test_slots_left_behind_on_a_clock_that_was_ahead_are_forgotten_with_its_other_stretches(local_world):
    world, renamed = local_world, schedule_of(b=keeps)
    world.tick("10:00", timed("0 * * * *"))
    world.tick("20:30", renamed)
    world.tick_each_minute("11:30", "11:45", renamed)
    assert world.story("a") == ["10:00 succeeded", "11:00 missed owed"]


def test_daily_slot_that_is_due_as_its_timing_changes_is_given_up_loudly(local_world):
    world = local_world
    world.tick("10:59", timed("0 11 * * *"))
    assert world.tick_each_minute("11:00", "11:12", timed("0 9 * * *")) == []
    assert [(row.status, row.given_up) for row in world.rows()] == [("missed", True)]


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
