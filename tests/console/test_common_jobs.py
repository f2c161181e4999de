"""On a small terminal, among sixty tasks, each common job takes fewer than ten keys."""

from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace

from schedtui import Schedule
from schedtui_engine.model.ledger import Status
from tests.console.shop import release_of

NEED_THE_DATABASE = {"export-invoices", "settle-payments", "score-fraud", "update-shipping", "release-holds"}


@asynccontextmanager
async def in_under_ten_keys(shop, keys):
    more = Schedule()
    for number in range(20):
        more.exec("true").name(f"regional-feed-{number}").daily_at("23:00")
    shop.release = replace(shop.release, id="more", tasks=shop.release.tasks + release_of(more).tasks)
    shop.runner().tick()
    assert len([task for task in shop.view.tasks if not task.dynamic_source and task.id not in shop.view.retired]) == 60
    async with shop.console(size=(80, 24)) as operator:
        yield operator
        assert operator.keys_pressed == keys < 10


@pytest.mark.parametrize("way", ["tab", "7"])
async def test_finding_what_holds_up_the_night_and_stopping_it(shop, way):
    async with in_under_ten_keys(shop, 3) as operator:
        await operator.sees("tab to act", "7 Activity")
        await operator.press(way)
        assert "build-warehouse" in operator.chosen
        assert "holds up 4" in operator.chosen
        await operator.sees("X stop", "finance-extract", "sales-dashboard", "send-kpi-email", "vacuum-warehouse")
        await operator.press("X")
        await operator.sees("Can then start: vacuum-warehouse", "y stop it")
        await operator.press("y")
    assert [row.task for row in shop.view.running if row.cancelling] == ["build-warehouse"]


async def test_retrying_all_that_a_database_outage_failed(shop):
    async with in_under_ten_keys(shop, 4) as operator:
        await operator.press("tab j")
        assert "✗ OperationalError: db-1:5432 refused the connection" in operator.chosen
        assert "5 tasks  R retry" in operator.chosen
        await operator.press("R y")
        await operator.sees("0 of 5 ended")
    assert {row.task for row in shop.asked_for()} == NEED_THE_DATABASE
    assert len({row.request for row in shop.asked_for()}) == 1


async def test_running_a_task_for_one_customer(shop):
    async with in_under_ten_keys(shop, 9) as operator:
        await operator.find("cus")
        await operator.press("R")
        await operator.sees("a whole number; required", "true or false; by default false")
        await operator.press("4 2 enter")
    [row] = shop.asked_for()
    assert (row.task, row.status, row.params) == ("resync-customer", Status.WAITING, {"customer": 42, "full": False})


async def test_seeing_whether_the_backup_ran_every_day_last_month(shop):
    async with in_under_ten_keys(shop, 7) as operator:
        await operator.find("back")
        await operator.press("enter")
        await operator.sees(f"Feb 2026  {'▪' * 28}     ran every day")
        await operator.sees(f"Mar 2026  {'▪' * 11}○", "ran 11 of 12 days, 1 missed", "ran 30 of 31 days, 1 failed")
