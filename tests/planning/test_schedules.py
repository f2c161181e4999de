"""Several schedules on one state."""

import pytest

from schedtui import Schedule
from schedtui.presentation.forecasts import catch_up_now
from schedtui_engine.api.run import run_of
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.schedules import KnownSchedule
from schedtui_engine.operations.actions import pausing, requests, servers, settling
from schedtui_engine.operations.actions.dispatch import dispatch
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.activity import lookahead
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.operations.queries.diff import diff
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.lookup import listed_tasks, pause_target
from schedtui_engine.operations.queries.report import report
from schedtui_engine.operations.queries.why import why
from schedtui_engine.state.pruning import prune
from schedtui_engine.store.contract import All
from tests.support.world import at, schedule_of


@pytest.fixture
def world(local_world):
    return local_world


def hourly(task):
    return task.hourly().replay_on_catchup()


def running(command, timing=hourly, name=""):
    schedule = Schedule(name=name)
    timing(schedule.exec(command).name("cleanup"))
    return schedule


def tick_all(world, first, last, **schedules):
    """Each keyword names a host, and its schedule's file."""
    started = []
    for now in range(int(at(first)), int(at(last)) + 1, 60):
        world.clock.set(now)
        for host, schedule in schedules.items():
            ticked = world.tick(None, schedule, host=host, schedule_file=f"{host}.py")
            started += [f"{each} on {host}" for each in ticked]
    return started


def test_tasks_in_common_do_not_make_two_files_one_schedule(world):
    a, b = schedule_of(common=hourly, bill=hourly), schedule_of(common=hourly)
    tick_all(world, "09:40", "09:41", a=a, b=b)
    assert tick_all(world, "09:42", "10:05", b=b) == ["common 10:00 on b"]
    assert (world.view.retired, world.story("bill")) == (set(), ["10:00 missed owed"])
    assert report(world.operator, world.view, at("09:00"), at("11:00"), "bill")[0].open == 1
    (problem,) = world.problems()
    assert problem.startswith(
        "a.py: it is down. No server has ticked it since about 2026-06-01T09:41:00Z, so nothing runs bill."
    )
    assert (tick_all(world, "10:06", "10:06", a=a, b=b), world.problems()) == (["bill 10:00 on a"], [])
    assert world.headlines == ["the schedule a.py is down", "the schedule a.py is no longer down"]
    assert [(line.action, line.target, line.who, line.detail) for line in audit_trail(world.operator, 2)] == [
        ("back", "a.py", "a", "it ticks again"),
        ("silent", "a.py", "b", "no tick since about 2026-06-01T09:41:00Z"),
    ]


@pytest.mark.parametrize("per_host", [False, True])
def test_others_watch_the_deadlines_of_a_schedule_that_is_down(world, per_host):
    world.settings = {"per_host": per_host}
    a, b = schedule_of(dump=lambda t: t.every_five_minutes().done_by(minutes=30)), schedule_of(other=hourly)
    tick_all(world, "09:01", "09:01", a=a, b=b)
    tick_all(world, "09:02", "09:40", b=b)
    assert world.headlines[1:] == ["dump was not done by 2026-06-01T09:35:00Z"]
    assert world.story("dump") == ["09:05..09:35 missed"]


def test_nobody_is_accused_when_all_come_back_from_an_outage(world):
    schedules = {name: schedule_of(**{name: hourly}) for name in "abc"}
    tick_all(world, "09:01", "09:01", **schedules)
    tick_all(world, "11:30", "11:45", **schedules)
    assert (world.headlines, world.problems()) == ([f"no server ticked {e}.py for 2h 29m" for e in "abc"], [])
    assert [each.detail.splitlines()[-1] for each in world.alerts] == [f"{e}: 2 missed, 2 owed" for e in "abc"]


def test_alert_of_an_outage_counts_only_what_its_own_schedule_owes(world):
    world.settings = {"auto_catch_up": False}
    for time in ("09:01", "11:30"):
        tick_all(world, time, time, **{name: schedule_of(**{name: hourly}) for name in "ab"})
    counts = [each.detail.splitlines()[1] for each in world.alerts]
    assert counts == ["2 slots were missed, and 2 of them are owed."] * 2


def test_renamed_file_takes_over_quietly_and_what_it_left_behind_is_retired_by_hand(world):
    tick_all(world, "09:30", "09:30", old=schedule_of(kept=hourly, left=hourly))
    new = schedule_of(kept=hourly)
    tick_all(world, "09:31", "09:31", new=new)
    with pytest.raises(Refused, match=r"old\.py is ticking"):
        servers.forget(world.operator, "old.py")
    with pytest.raises(BadInput, match="no server or schedule is called 'olf'"):
        servers.forget(world.operator, "olf")
    tick_all(world, "09:32", "09:45", new=new)
    assert ["--forget old.py" in problem for problem in world.problems()] == [True]
    servers.forget(world.operator, "old.py")
    assert (world.view.retired, world.problems()) == ({world.task("left").id}, [])
    assert tick_all(world, "10:00", "10:00", new=new) == ["kept 10:00 on new"]


def test_schedule_that_is_down_loses_each_task_that_a_live_one_defines(world):
    tick_all(world, "09:30", "09:30", old=schedule_of(one=hourly, two=hourly))
    tick_all(world, "09:31", "09:45", new=schedule_of(one=hourly))
    tick_all(world, "09:46", "09:46", new=schedule_of(one=hourly, two=hourly))
    assert (world.headlines[-1], world.problems()) == ("the schedule old.py is no longer down", [])
    tick_all(world, "09:47", "09:47", new=schedule_of(two=hourly))
    assert world.view.retired == {world.task("one").id}
    world.tick("2026-06-03T00:00", schedule_of(two=hourly), schedule_file="new.py")
    sum(prune(world.store, world.clock.now(), 1, 100))
    assert [each.name for each in world.store.find(All(KnownSchedule))] == ["new.py"]


def test_changes_that_waited_for_the_old_name_take_effect_once_it_is_down(world):
    new = Schedule()
    hourly(new.exec("x").name("sweep").renamed_from("cleanup").tag("disk"))
    tick_all(world, "09:30", "09:30", old=running("x"))
    tick_all(world, "09:31", "09:31", new=running("x"))
    tick_all(world, "09:32", "09:45", new=new)
    assert [(each.name, each.tags, each.schedules) for each in listed_tasks(world.view)] == [
        ("sweep", ("disk",), ("new.py",))
    ]
    assert (tick_all(world, "10:00", "10:00", new=new), world.problems()) == (["sweep 10:00 on new"], [])


def test_task_stays_while_any_live_schedule_defines_it(world):
    both, without = schedule_of(shared=hourly, idle=lambda t: t.yearly()), schedule_of(idle=lambda t: t.yearly())
    tick_all(world, "09:45", "09:45", a=both, b=both)
    tick_all(world, "09:46", "09:46", a=without)
    assert world.view.retired == set()
    assert tick_all(world, "09:46", "10:00", a=without, b=both) == ["shared 10:00 on b"]
    assert (world.view.retired, world.alerts) == (set(), [])
    tick_all(world, "10:01", "10:01", a=without, b=without)
    assert world.view.retired == {world.task("shared").id}


def test_first_schedule_keeps_a_name_that_another_gives_to_a_different_command(world):
    a, b = running("rm /tmp/a"), running("rm /tmp/b")
    tick_all(world, "09:58", "09:58", a=a)
    local = world.runner(b, schedule_file="b.py")
    operator = Operator(world.store, local.deployment.settings, world.clock)
    assert [(each.task.name, each.hazard) for each in diff(operator, local.deployment.release)] == [("cleanup", True)]
    assert tick_all(world, "09:59", "10:00", b=b, a=a) == ["cleanup 10:00 on a"]
    assert (world.task("cleanup").summary, world.headlines) == ("rm /tmp/a", ["b.py clashes with another schedule"])
    assert world.alerts[0].host == "b"
    (problem,) = world.problems()
    assert all(words in problem for words in ("a.py has another command called cleanup", "`prefix`", "`per_host`"))

    tick_all(world, "10:01", "10:15", b=b)
    assert world.task("cleanup").summary == "rm /tmp/b"
    assert (tick_all(world, "11:00", "11:00", b=b), world.problems()) == (["cleanup 11:00 on b"], [])


def test_command_that_two_schedules_time_differently_runs_by_the_first_and_is_a_problem(world):
    a, b = running("x"), running("x", lambda t: t.hourly_at(1).replay_on_catchup())
    tick_all(world, "09:58", "09:58", a=a)
    assert tick_all(world, "09:59", "10:02", b=b, a=a) == ["cleanup 10:00 on b"]
    assert ["its timing, replay and deadline are in force" in each for each in world.problems()] == [True]
    tick_all(world, "10:03", "10:03", a=b, b=b)
    assert (world.headlines[-1], world.problems()) == ("b.py no longer clashes with another", [])


def test_name_that_another_schedule_has_given_up_starts_a_history_of_its_own(world):
    tick_all(world, "09:57", "09:57", a=running("x"))
    renamed = schedule_of(tidy=lambda t: hourly(t).renamed_from("cleanup"))
    started = tick_all(world, "09:58", "10:00", a=renamed, b=running("y"))
    assert (started, world.problems()) == (["tidy 10:00 on a", "cleanup 10:00 on b"], [])


def test_name_in_the_code_or_the_settings_outlasts_the_files(world):
    world.tick("10:00", running("x", name="billing"), schedule_file="one.py")
    world.tick("10:01", running("y", name="billing"), schedule_file="two.py")
    world.tick("10:02", running("z", name="other"), name="billing")
    assert ([each.name for each in world.view.schedules], world.task("cleanup").summary) == (["billing"], "z")


@pytest.mark.parametrize("by_setting", [False, True])
def test_first_name_takes_over_as_soon_as_each_server_has_it(world, by_setting):
    def tick(time, host, timing):
        schedule = running("x", timing, name="" if by_setting else "ops")
        return world.tick(time, schedule, host=host, name="ops" if by_setting else "")

    for host in ("a", "b"):
        world.tick("09:58", running("x"), host=host)
    tick("09:59", "a", hourly)
    assert [each.name for each in world.store.find(All(KnownSchedule)) if each.down] == []
    tick("09:59", "b", hourly)
    assert tick("10:00", "a", lambda task: task.every_two_minutes()) == ["cleanup 10:00"]
    assert tick("10:02", "b", lambda task: task.every_two_minutes()) == ["cleanup 10:02"]
    assert (world.task("cleanup").schedules, world.problems(), world.headlines) == (("ops",), [], [])


def test_one_file_that_goes_on_with_and_without_a_name_stays_two_schedules(world):
    for minute in range(30, 50):
        world.tick(f"09:{minute}", running("x"))
        world.tick(None, running("x"), name="ops")
    assert [each.down for each in world.store.find(All(KnownSchedule))] == [False, False]
    assert (world.problems(), world.headlines) == ([], [])


def test_servers_that_disagree_for_an_hour_are_a_problem_that_says_what_to_set(world):
    def tick(first, last, commands):
        for now in range(int(at(first)), int(at(last)) + 1, 300):
            for host, command in commands.items():
                world.clock.set(now)
                world.tick(None, running(command), host=host)

    tick("09:00", "09:55", {"a": "x", "b": "y"})
    assert (world.alerts, world.problems()) == ([], [])
    tick("10:00", "10:10", {"a": "x", "b": "y"})
    (alert,), (problem,) = world.alerts, world.problems()
    assert all(words in text for words in ("a, b", "`name`", "`per_host`") for text in (alert.detail, problem))
    tick("10:15", "10:25", {"a": "x", "b": "x"})
    assert (world.headlines[1:], world.problems()) == (["the servers of schedule.py agree again"], [])


def test_machines_with_their_own_schedules_share_names_and_nothing_else(world):
    def tick(time, hosts="abc"):
        return [f"{e} on {host}" for host in hosts for e in world.tick(time, running(host), host=host, per_host=True)]

    assert tick("10:00") == [f"cleanup 10:00 on {host}" for host in "abc"]
    assert {run_of(row, world.view.by_id[row.task_id]).lineages for row in world.rows()} == {
        (f"cleanup@{host}",) for host in "abc"
    }
    with pytest.raises(BadInput, match="Choose one by its key"):
        pause_target(world.view, "cleanup", None)
    pausing.pause(world.operator, pause_target(world.view, "cleanup@b", None))
    for minute in range(1, 15):
        tick(f"10:{minute:02}", "ab")
    assert [task.summary for task in listed_tasks(world.view)] == ["a", "b", "c"]
    assert (world.headlines, tick("11:00", "ab")) == (["the schedule schedule.py@c is down"], ["cleanup 11:00 on a"])
    statements = report(world.operator, world.view, at("10:00"), at("10:30"))
    assert sorted((each.task, each.due) for each in statements) == [(f"cleanup@{host}", 1) for host in "abc"]
    servers.forget(world.operator, "c")
    assert [each.name for each in world.view.schedules] == ["schedule.py@a", "schedule.py@b"]


def test_two_projects_with_one_file_name_are_pointed_out_as_soon_as_they_undo_each_other(world):
    def notices():
        return [str(each) for each in problems(world.operator, world.view) if "`name`" in each.text]

    projects = {"a": schedule_of(bill=hourly), "b": schedule_of(load=hourly)}
    for time in ("09:01", "09:02"):
        assert notices() == []
        for host, schedule in projects.items():
            world.tick(time, schedule, host=host)
    assert [each.partition(", and")[0] for each in notices()] == [
        "schedule.py: Runners on a, b have different schedules under this name"
    ]
    world.tick_each_minute("09:03", "09:05", projects["b"], host="b")
    assert notices() == []


@pytest.mark.parametrize("own", [{"name": "dumps"}, {"per_host": True}])
def test_why_and_deadlines_do_not_count_on_the_ticks_of_another_schedule(world, own):
    dump = schedule_of(dump=lambda t: t.every_minute().replay_on_catchup().done_by(minutes=30))
    world.outcome = lambda row: Status.FAILED
    world.tick("09:01", dump, host="db", **own)

    def explained(time):
        return why(world.operator, world.view, world.task("dump"), at(time)).explanation

    world.tick("09:02", schedule_of(other=hourly))
    assert "The next tick will." in explained("09:02")
    world.tick_each_minute("09:03", "09:07", schedule_of(other=hourly))
    assert "No server that can run it is ticking." in explained("09:07")
    assert "will replay it, but no server that can run it is ticking" in explained("09:01")
    assert {each.verdict for each in lookahead(world.operator, world.view).until(at("09:40"))} == {"at_risk"}


def test_dead_machine_with_its_own_schedule_is_one_problem_and_one_alert(world):
    world.settings = {"per_host": True}
    a, b = running("a"), running("b", lambda t: t.every_five_minutes().replay_on_catchup())
    tick_all(world, "09:01", "09:01", a=a, b=b)
    tick_all(world, "09:02", "09:25", a=a)
    assert (len(world.problems()), world.headlines) == (1, ["the schedule b.py@b is down"])

    view, found = world.view, catch_up_now(world.operator, world.view)
    assert ("No server that can run cleanup on b is ticking.", "warn") in found.notes()
    assert {view.host_of(row) for row in view.open} == {"b"}
    taken = dispatch(world.operator, view, requests.replay(world.operator))
    assert (taken.expected, taken.note.partition(",")[0]) == (False, "no server that can run cleanup@b is ticking")


def test_two_projects_with_one_name_lose_no_slot_and_a_death_among_them_is_announced(world):
    def tick(first, last, hosts):
        for now in range(int(at(first)), int(at(last)) + 1, 60):
            for host in hosts:
                world.clock.set(now)
                world.tick(None, schedule_of(**{host: timings[host]}), host=host)

    timings = {"a": hourly, "b": lambda t: t.every_five_minutes().replay_on_catchup()}
    tick("09:00", "09:06", "ab")
    tick("09:07", "09:24", "a")
    assert world.headlines[-1] == "b is no longer in the schedule"
    tick("09:25", "09:25", "ab")
    assert world.story("b") == ["09:00 succeeded", "09:05 succeeded", "09:10..09:20 missed owed", "09:25 succeeded"]
    assert world.headlines[-1] == "b has 3 held slots from the time away"


def test_slots_that_only_a_pause_holds_do_not_keep_an_outage_a_problem(world):
    world.define(rested=hourly)
    world.tick("09:01")
    pausing.pause(world.operator, world.task("rested"))
    assert (world.tick("11:30"), world.view.owed(), world.problems()) == ([], 2, [])


def test_cancel_on_one_machine_leaves_the_backlog_of_anothers_task_with_that_name(world):
    world.settings = {"per_host": True, "auto_catch_up": False}
    for time in ("09:01", "10:30"):
        tick_all(world, time, time, a=running("a"), b=running("b"))
    with pytest.raises(BadInput, match="Choose one by its key"):
        settling.cancel_target(world.operator, "cleanup")
    settling.cancel_target(Operator(world.store, Settings(host="a"), world.clock), "cleanup")
    assert [row.key for row in world.view.open] == ["cleanup@b"]
