"""The queries behind the lane of load and the inbox's slower notices."""

import pytest
from msgspec.structs import replace

from schedtui import Schedule
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions import later, pausing, requests, settling
from schedtui_engine.operations.queries import load
from schedtui_engine.operations.queries.chart import Steps
from schedtui_engine.operations.queries.load import slots_between, workload
from schedtui_engine.operations.queries.trends import recoveries, slowdowns
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance
from tests.console.shop import NOW

HOUR, DAY = 3600, 86400
SLOT = int(NOW) // 60 * 60  # 09:41


def test_load_follows_usual_times_and_needs_and_leaves_out_what_is_paused(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("report").needs("load")
    schedule.exec("true").name("load").hourly_at(41)
    schedule.exec("true").name("paused").hourly_at(41)
    shop = shop_with(schedule)
    (runner := shop.runner(lambda row: Performance(seconds=900 if row.task == "load" else 600))).tick()
    runner.tick(Purpose.STEP)
    pausing.pause(shop.operator, shop.task("paused"))
    found = workload(shop.operator, shop.view, shop.view.tasks)
    assert found.busy(Steps(SLOT + HOUR - 600, 600, 5)) == pytest.approx([0, 600, 600, 300, 0])
    assert found.busy(Steps(SLOT + HOUR + 1200, 600, 1)) == pytest.approx([300])
    assert found.busy(Steps(SLOT - 60, 7 * DAY, 1)) == pytest.approx([168 * 1500])
    quietest = found.quietest(NOW, NOW + DAY)
    assert (quietest.start - SLOT, quietest.slots, quietest.seconds) == (29 * 60, 0, 0)  # 10:10, after the report.
    assert found.quietest(NOW, NOW + 1800) is None


def test_a_dynamic_sources_tasks_all_count(shop_with):
    schedule = Schedule()

    @schedule.dynamic
    def digests(tasks):
        for number in range(50):
            tasks.exec("true").name(f"digest-{number}").hourly_at(41).run_in_background()

    shop = shop_with(schedule)
    shop.runner(lambda _: Performance(seconds=2)).tick()
    view = shop.view
    assert workload(shop.operator, view, view.tasks).busy(Steps(SLOT + HOUR, 60, 1)) == pytest.approx([100])
    listed, count = slots_between(view, view.tasks, SLOT, SLOT + HOUR, 60)
    assert ([slot for _, slot in listed], count) == ([SLOT] * 50 + [SLOT + HOUR] * 10, 100)


@pytest.mark.parametrize("apart", [600, 10])
def test_runs_for_later_count_and_a_bounded_number_is_read(shop_with, monkeypatch, apart):
    schedule = Schedule()
    schedule.exec("true").name("remind").by_hand()
    schedule.exec("true").name("other").by_hand()
    shop = shop_with(schedule)
    shop.runner().tick()
    start, changes = SLOT + 240, Changes()
    row = later.run_at(shop.operator, shop.view, shop.task("remind"), start + 2 * DAY, None, {})
    gap = range(start + 20 * HOUR, start + 20 * HOUR + 1800)
    for slot in range(start, start + DAY, apart):
        if slot not in gap:
            changes.put(replace(row, id=f"{row.id}{slot}", slot=slot, through=slot, stamp=0))
    shop.store.commit(changes)
    monkeypatch.setattr(load, "_MOST_FOR_LATER", 3000)
    found, read, answers = workload(shop.operator, shop.view, shop.view.tasks), shop.store.read, []

    def counting(*queries):
        reading = read(*queries)
        answers.extend(record for query in queries for record in reading[query])
        return reading

    monkeypatch.setattr(shop.store, "read", counting)
    quietest = found.quietest(NOW, NOW + DAY)
    assert gap.start - apart < quietest.start <= gap.start
    assert quietest.slots == 0
    assert 0 < len(answers) <= 6000
    assert found.busy(Steps(start, HOUR, 24))[:20] == pytest.approx([HOUR / apart] * 20, rel=0.12)
    assert not any(workload(shop.operator, shop.view, [shop.task("other")]).busy(Steps(start, HOUR, 24)))


def test_only_a_task_that_is_several_times_and_noticeably_slower_is_named(shop_with):
    lengths = {"slower": (60, 200), "twice": (60, 120), "tiny": (0.1, 2), "faster": (200, 60), "once": (60, 60)}
    schedule = Schedule()
    for name in lengths:
        schedule.exec("true").name(name).daily_at("09:41").run_in_background()
    shop = shop_with(schedule)
    for day in range(22):
        shop.clock.set(NOW + day * DAY)
        shop.runner(
            lambda row, day=day: Performance(
                seconds=999 if (row.task, day) == ("once", 21) else lengths[row.task][day > 10]
            )
        ).tick()
    assert [(each.subject, each.text) for each in slowdowns(shop.operator, shop.view)] == [
        ("slower", "has become slower: usually 3m 20s, up from 1m in 3 weeks")
    ]


def test_a_recovery_is_a_later_success_of_the_slot_or_of_its_task(shop_with):
    schedule, broken = Schedule(), {"retried", "next", "still", "resolved"}
    schedule.exec("true").name("retried").daily_at("09:41")
    schedule.exec("true").name("resolved").daily_at("09:41")
    for name in ("next", "still", "fine"):
        schedule.exec("true").name(name).every_minute()
    shop = shop_with(schedule)
    runner = shop.runner(lambda row: Performance(status=Status.FAILED if row.task in broken else Status.SUCCEEDED))
    runner.tick()
    broken -= {"retried", "next"}
    settling.resolve(shop.operator, shop.rows("resolved")[0].id)
    requests.retry(shop.operator, shop.view, shop.rows("retried")[0].id)
    runner.tick(Purpose.REQUEST)
    shop.clock.advance(60)
    runner.tick()
    [found] = recoveries(shop.operator, shop.view, NOW - 1, str)
    assert sorted(row.task for row in found.rows) == ["next", "retried"]
    assert recoveries(shop.operator, shop.view, NOW + 1, str) == []
