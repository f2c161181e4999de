"""On a small terminal, among sixty tasks, each common job takes fewer than ten keys, apart from typed text."""

from contextlib import asynccontextmanager
from datetime import datetime

import pytest
from msgspec.structs import replace

from schedtui import Schedule
from schedtui.demo.shop import DATABASE_ERROR
from schedtui_engine.model.ledger import Status
from schedtui_engine.runner.simulation import Performance
from tests.console.shop import release_of

NEED_THE_DATABASE = {"export-invoices", "settle-payments", "score-fraud", "update-shipping", "release-holds"}
FEEDS_THAT_FAIL = {f"regional-feed-{number}" for number in range(10)}


def perform(row):
    if row.task in FEEDS_THAT_FAIL:
        return Performance(status=Status.FAILED, exit_code=2, error=DATABASE_ERROR)
    if row.task == "regional-feed-10":
        return Performance(status=Status.FAILED, exit_code=2, error="curl: (22) the partner answered 404")
    return Performance(
        output="packing\n" * 50 + "shipped order A-1042\n" * (row.task == "regional-feed-17") + "done\n" * 50
    )


@asynccontextmanager
async def in_under_ten_keys(shop, keys):
    more = Schedule()
    for number in range(20):
        more.exec("true").name(f"regional-feed-{number}").hourly_at(41)
    shop.release = replace(
        shop.release, id="more", tasks=shop.release.tasks + release_of(more, now=shop.clock.now()).tasks
    )
    shop.runner(perform).tick()
    assert len([task for task in shop.view.tasks if not task.dynamic_source and task.id not in shop.view.retired]) == 60
    async with shop.console(size=(80, 24)) as operator:
        yield operator
        assert operator.keys_pressed == keys < 10


@pytest.mark.parametrize("way", ["tab j", "7"])
async def test_finding_what_holds_up_the_night_and_stopping_it(shop, way):
    async with in_under_ten_keys(shop, len(way.split()) + 2) as operator:
        await operator.sees("tab to act", "7Activity(3)")
        await operator.press(way)
        assert "build-warehouse" in operator.chosen
        assert "holds up 4" in operator.chosen
        await operator.sees("X stop", "finance-extract", "sales-dashboard", "send-kpi-email", "vacuum-warehouse")
        await operator.press("X")
        await operator.sees("Can then start: vacuum-warehouse", "y stop it")
        await operator.press("y")
    assert [row.task for row in shop.view.running if row.cancelling] == ["build-warehouse"]


async def test_running_a_task_for_one_customer(shop):
    async with in_under_ten_keys(shop, 6) as operator:
        await operator.find("cus")
        await operator.press("R")
        await operator.sees("a whole number; required", "true or false; by default false")
        await operator.press("4 2 enter")
    [row] = shop.asked_for()
    assert (row.task, row.status, row.params) == ("resync-customer", Status.WAITING, {"customer": 42, "full": False})


async def test_seeing_whether_the_backup_ran_every_day_last_month(shop):
    async with in_under_ten_keys(shop, 3) as operator:
        await operator.find("back")
        await operator.press("enter")
        await operator.sees(f"Feb 2026  {'▪' * 28}     ran every day")
        await operator.sees(f"Mar 2026  {'▪' * 11}○", "ran 11 of 12 days, 1 missed", "ran 30 of 31 days, 1 failed")


async def test_retrying_the_fifteen_jobs_that_a_database_outage_failed_and_no_others(shop):
    async with in_under_ten_keys(shop, 5) as operator:
        await operator.press("tab j j")
        assert f"✗ {DATABASE_ERROR}" in operator.chosen
        assert "15 tasks  R retry" in operator.chosen
        await operator.press("R y")
        await operator.sees("0 of 15 ended")
    assert sorted(row.task for row in shop.asked_for()) == sorted(NEED_THE_DATABASE | FEEDS_THAT_FAIL)
    assert len({row.request for row in shop.asked_for()}) == 1


async def test_finding_the_run_that_printed_an_order_number(shop):
    async with in_under_ten_keys(shop, 3) as operator:
        await operator.press("/")
        await operator.sees("output:TEXT to search what runs printed")
        await operator.type("output:order a-1042")
        await operator.press("enter")
        await operator.sees("1 found", "regional-feed-17")
        await operator.press("enter")
        await operator.sees("regional-feed-17 ✓ succeeded", "51▸ shipped order A-1042")


async def test_seeing_what_changed_since_last_night(shop):
    async with in_under_ten_keys(shop, 3) as operator:
        await operator.sees("8Changes")
        await operator.press("8")
        await operator.find("since:yesterday 18:00")
        listed = [(entry.action, entry.target) for entry in operator.view.table.rows]
        assert {("deploy", "shop"), ("catch-up", "export-invoices"), ("pause", "sync-stock")} < set(listed)
        assert listed[-1] == ("pause", "sync-stock")
        await operator.sees("regional-feed-0", "added import-catalog", "supplier is moving")


async def test_finding_the_quietest_half_hour_and_rehearsing_downtime_there(shop):
    async with in_under_ten_keys(shop, 2) as operator:
        await operator.press("2")
        await operator.sees("Load", "▲", "quietest 10:05–10:35", "b rehearse the quietest")
        await operator.press("b")
        await operator.sees("If no scheduler runs from 10:05 to 10:35")


async def test_silencing_a_known_failure_until_monday(shop):
    async with in_under_ten_keys(shop, 7) as operator:
        await operator.press("tab j j j j")
        assert "the partner answered 404" in operator.chosen
        await operator.sees("K acknowledge")
        await operator.press("K")
        await operator.type("monday")
        await operator.press("enter")
        await operator.sees("Acknowledged regional-feed-10 until Mon 00:00")
    acks = {shop.view.by_id[id].name: each.ack.until for id, each in shop.view.incidents.items() if each.ack}
    assert acks == {"regional-feed-10": datetime.fromisoformat("2026-03-16T00:00+09:00").timestamp()}


async def test_finding_the_job_that_has_been_getting_slower(shop):
    async with in_under_ten_keys(shop, 3) as operator:
        await operator.sees("0 full screen")
        await operator.press("0")
        await operator.sees("churn-report has become slower")
        assert operator.screen.count("slower") == 1
        await operator.press("G enter")
        await operator.sees("Needs attention › churn-report", "Durations")
