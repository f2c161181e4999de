import sys
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from schedtui.testing import load_schedule, make_run
from schedtui_engine.base.errors import BadInput, LoadError


@pytest.fixture
def load(app, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setitem(sys.modules, "schedule", None)
    app.configure(state="${UNSET_IN_TESTS}", max_occurrences=2)
    app.write("""
        schedule.exec("touch ran").name("bill").daily_at("02:30").timezone("America/New_York").replay_on_catchup()
        schedule.exec("touch ran").name("warm").hourly()
        schedule.exec("touch ran").name("seed").daily().environments("staging")
    """)
    return lambda **settings: load_schedule(app.schedule, **settings)


def test_slots_follow_the_zone_across_a_change_of_clocks(load):
    slots = load().slots("bill", "2026-03-07T02:30", datetime(2026, 3, 9, 2, 30))
    assert [f"{slot:%d %H:%M %Z}" for slot in slots] == ["07 02:30 EST", "08 03:00 EDT", "09 02:30 EDT"]


def test_environment_decides_which_tasks_there_are(load):
    assert load().names == ["bill", "warm"]
    assert load().slots("seed", "2026-03-01", "2026-03-09") == []
    assert load(environment="staging").names == ["bill", "warm", "seed"]
    with pytest.raises(BadInput, match="Did you mean 'bill'"):
        load().task("bil")


def test_imagined_outage_is_planned_with_the_files_settings_and_runs_nothing(load, app):
    plan = load().plan_catch_up("2026-03-06T18:00", "2026-03-09T08:30")
    assert [slot.day for slot in plan.replays_of("bill")] == [7, 8]
    assert (plan.missed, plan.remaining) == ({"warm": 62}, 1)
    assert not {"ran", ".schedtui", "unused.db"} & {path.name for path in app.folder.iterdir()}


def test_function_that_does_not_resolve_fails_the_load(load, app):
    app.write('schedule.call("json:dumpz").daily()')
    with pytest.raises(LoadError, match=r"schedule\.py:4"):
        load()


def test_run_has_the_slot_and_a_memory_of_its_own(tmp_path):
    slot = datetime(2026, 3, 8, 3, tzinfo=ZoneInfo("America/New_York"))
    run = make_run(slot, is_replay=True, context={"team": 1})
    assert (run.scheduled_for.isoformat(), run.is_replay, run.context) == (slot.isoformat(), True, {"team": 1})
    assert (run.interrupted(), run.outage_during(slot, slot)) == (False, None)
    assert [each.once_per_period("march", lambda: "sent") for each in (run, run, make_run(slot))] == [
        "sent",
        None,
        "sent",
    ]
    sharing = [make_run("2026-03-08", state=tmp_path / "state.db") for _ in range(2)]
    assert [each.once_per_period("march", lambda: "sent") for each in sharing] == ["sent", None]


def test_new_timings_and_dynamic_tasks_have_slots_words_and_replays(load, app):
    app.write("""
        schedule.exec("pay").every(weeks=2).starting("2026-03-06").at("02:30").replay_on_catchup()
        schedule.exec("migrate").once_at("2026-03-10T03:00")

        @schedule.dynamic()
        def digests(tasks):
            tasks.exec("digest").monthly_on_business_day(-1, "08:00").timezone("Asia/Tokyo").replay_on_catchup()
    """)
    schedule = load()
    assert schedule.names == ["pay", "migrate", "digest"]
    assert schedule.describe("digest") == "monthly on the last business day at 08:00"
    assert [slot.day for slot in schedule.slots("pay", date(2026, 1, 1), "2026-04-03")] == [6, 20, 3]
    plan = schedule.plan_catch_up("2026-03-01", "2026-04-01")
    assert [(slot.task, slot.scheduled_for.day) for slot in plan.replays] == [("pay", 6), ("pay", 20), ("digest", 31)]
    assert plan.missed == {"migrate": 1}
    assert make_run(date(2026, 3, 6), params={"customer": 42}).params == {"customer": 42}


def test_replays_that_wait_for_a_task_or_a_resource_are_in_the_plan(load, app):
    app.write("""
        with schedule.group().replay_on_catchup():
            schedule.exec("upload").needs("backup").uses("disk")
            schedule.exec("backup").daily().uses("disk")
            schedule.exec("long ago").once_at("2020-01-01")
    """)
    plan = load().plan_catch_up("2026-03-01T12:00", "2026-03-03T12:00")
    order = [(slot.task, slot.scheduled_for.day) for slot in plan.replays]
    assert (len(order), plan.missed, plan.remaining) == (4, {}, 0)
    assert all(order.index(("backup", day)) < order.index(("upload", day)) for day in (2, 3))


def test_run_has_the_earlier_slots_that_it_is_given():
    run = make_run("2026-03-08", timezone="Asia/Tokyo", previous_slot="2026-03-07", last_success_slot="2026-03-05")
    assert (f"{run.previous_slot:%d %H %Z}", f"{run.last_success_slot:%d %H %Z}") == ("07 00 JST", "05 00 JST")
    assert (make_run("2026-03-08").previous_slot, make_run("2026-03-08").last_success_slot) == (None, None)


def test_a_tasks_run_is_the_one_that_a_real_tick_gives(load, app):
    app.write("""
        def tell(run, since, full):
            facts = run.task, run.scheduled_for, run.previous_slot, run.context, run.params, run.source, run.attempt
            open("told", "w").write(repr(facts))

        from datetime import date
        task = schedule.call(tell).name("tell").every_five_minutes().timezone("Asia/Tokyo")
        task.with_context(team=1).params(since=date(2026, 1, 2), full=False)
    """)
    app.configure(state="state.db")
    app.run("run")
    run = load().run("tell", datetime.fromtimestamp(app.clock.now(), UTC))
    facts = run.task, run.scheduled_for, run.previous_slot, run.context, run.params, run.source, run.attempt
    assert repr(facts) == (app.folder / "told").read_text()
    assert [run.once_per_period("key", lambda: "done") for _ in range(2)] == ["done", None]


def test_a_run_is_for_a_real_slot_and_declared_params(load, app):
    schedule = load()
    run = schedule.run("bill", "2026-03-08")
    assert (f"{run.scheduled_for:%d %H:%M %Z}", f"{run.previous_slot:%d %H:%M %Z}") == ("08 03:00 EDT", "07 02:30 EST")
    with pytest.raises(BadInput, match=r"no slots at 2026-03-07T02:00\. The nearest: .*03-06 02:30.*03-07 02:30"):
        schedule.run("bill", "2026-03-07T02:00")
    with pytest.raises(BadInput, match="warm has 24 slots at 2026-03-07"):
        schedule.run("warm", "2026-03-07")
    app.write('schedule.exec("resync").by_hand().params(customer=int)')
    run = load().run("resync", "2026-03-07T10:17", customer="7")
    assert (run.params, run.source, run.previous_slot, run.scheduled_for.minute) == (
        {"customer": 7},
        "manual",
        None,
        17,
    )
    with pytest.raises(BadInput, match="needs a value for customer"):
        load().run("resync", "2026-03-07")
