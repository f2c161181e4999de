"""Sorting, folding, hiding and marking, and changing many rows at once."""

import re

from msgspec.structs import replace
from textual._styles_cache import StylesCache

from schedtui import Schedule
from schedtui.console.keys import BY_KEY
from schedtui.console.widgets.pane import Pane
from schedtui.console.widgets.table import Column, share_width
from schedtui.console.widgets.tasks_table import TasksTable
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance, Simulation
from tests.console.shop import release_of
from tests.console.test_hard_cases import one_task


def names(operator, count):
    return [entry.name for entry in operator.view.table.rows[:count]]


def with_digests(count):
    schedule = Schedule()
    schedule.exec("true").name("static").daily()

    @schedule.dynamic
    def digests(tasks):
        for number in range(count):
            tasks.exec("true").name(f"digest-{number}").cron("41 9 * * *" if number < 3 else "0 8 * * *")

    return schedule


async def test_every_column_sorts_and_one_key_puts_the_worst_first(shop):
    async with shop.console(size=(180, 40)) as operator:
        own_order = names(operator, 50)
        await operator.press(">")
        assert names(operator, 50) == sorted(own_order)
        await operator.press("i")
        await operator.sees("TASK↑")
        assert names(operator, 50) == sorted(own_order, reverse=True)

        for title, first in {
            "STATE↓": "export-invoices",
            "WHEN↓": "digests",
            "LAST 12↓": "sync-stock",
            "LAST OK↓": "digests",
            "NEXT↓": "import-catalog",
            "AT↓": "import-catalog",
            "TOOK, OR ERROR↓": "build-warehouse",
        }.items():
            await operator.press(">")
            await operator.sees(title)
            assert first in operator.chosen, title
        await operator.press(">")
        assert names(operator, 50) == own_order

        await operator.press("o")
        assert {shop.view.state_of(shop.task(name)) for name in names(operator, 6)} == {"failing"}
        assert "build-warehouse" in names(operator, 12)

        heading = next(y for y, line in enumerate(operator.lines) if "STATE↓" in line)
        await operator.pilot.click(offset=(operator.lines[heading].index("TASK"), heading))
        await operator.sees("TASK↓")

        await operator.press("7 < < < <")
        await operator.sees("CPU↓")
        assert "rebuild-search" in operator.chosen
        await operator.press("3 o")
        assert "given up" in operator.chosen


async def test_tags_fold_and_retired_tasks_hide(shop):
    async with shop.console(size=(140, 74)) as operator:
        await operator.sees("Tasks · 49 ", "h shows 1 more", "⊞ digests 9")
        assert "sync-legacy-erp" not in operator.screen
        await operator.press("h G")
        assert "– retired" in operator.chosen

        await operator.press("h # g j j j")
        assert "⊞ billing 8" in operator.chosen
        assert "✗ 4 failing" in operator.chosen
        assert "close-books" not in names(operator, 50)
        await operator.press("enter")
        assert names(operator, 6)[3:] == ["billing", "export-invoices", "bill-subscriptions"]

        await operator.press("P enter")
        await operator.sees("same as: schedtui pause --tag billing", "‖ paused")
        assert (list(shop.view.control.tag_pauses), list(shop.view.control.task_pauses)) == (
            ["billing"],
            ["sync-stock"],
        )
        await operator.press("j P")
        await operator.sees("Continue the tag billing")
        await operator.press("y #")
        assert not shop.view.control.tag_pauses

        await operator.find("tag:nightly")
        await operator.sees("Tasks · 6 of 50")


async def test_a_task_with_no_slot_to_come_shows_how_its_last_one_went(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("unused").by_hand()
    schedule.exec("true").name("used").by_hand().params(api_token=str)
    schedule.exec("true").name("later").once_at("2026-04-01T08:00")
    schedule.exec("true").name("done").once_at("2026-03-12T09:41")
    schedule.exec("true").name("too-late").once_at("2026-01-12T09:41")
    schedule.exec("true").name("interval").every(minutes=90)
    schedule.exec("true").name("payday").monthly_on_business_day(-1, "17:00")
    shop = shop_with(schedule)
    (runner := shop.runner()).tick()
    requests.run_now(shop.operator, shop.view, shop.task("used"), {"api_token": "hunter2"})
    runner.tick(Purpose.REQUEST)
    async with shop.console(size=(180, 40)) as operator:
        await operator.sees("h shows 2 more")
        await operator.press("h B")
        assert [re.split(r"\s\s+", line[3:])[:3] for line in operator.lines if "·····" in line] == [
            ["unused", "· not run", "by hand"],
            ["used", "✓ ok", "by hand"],
            ["later", "· new", "once, on 1 Apr 2026 at 08:00"],
            ["done", "✓ finished", "once, on 12 Mar 2026 at 09:41"],
            ["too-late", "○ missed", "once, on 12 Jan 2026 at 09:41"],
            ["interval", "· new", "every 90 minutes"],
            ["payday", "· new", "monthly on the last business day at 17:00"],
        ]
        await operator.sees("unused has no slots to backfill")

        await operator.press("j enter enter")
        await operator.sees("Params   api_token=***")


async def test_many_dynamic_tasks_are_one_line_and_the_first_paint_does_not_read_them(shop_with, monkeypatch):
    shop = shop_with(with_digests(1200))
    shop.runner(lambda row: Performance(status=Status.FAILED if row.task == "digest-1" else Status.SUCCEEDED)).tick()
    painted = []
    update = TasksTable.update
    monkeypatch.setattr(TasksTable, "update", lambda *args: (painted.append(args[0].session.view), update(*args)))
    async with shop.console() as operator:
        await operator.sees("⊞ digests 1,200", "✗ 1 failing", "1,199 ok")
        first = next(view for view in painted if view.tasks)
        assert ([task.name for task in first.tasks], first.source_sizes) == (["static"], {"digests": 1200})

        looked_at = []
        state_of = Overview.state_of
        monkeypatch.setattr(Overview, "state_of", lambda view, task: looked_at.append(task) or state_of(view, task))
        await operator.app.session.refresh()
        await operator.press("j k j")
        assert len(looked_at) < 100

        await operator.press("enter")
        await operator.sees("digest-0")
        await operator.press("G")
        assert "digest-999" in operator.chosen
        await operator.pilot.press(*"/digest-77", "enter", "P", "enter")
        await operator.sees("Paused digest-77 ")


async def test_marked_tasks_are_paused_and_continued_with_one_confirmation(shop):
    async with shop.console() as operator:
        await operator.press("m j m m m k m")
        await operator.sees("3 marked", "Marked:  R retry  M resolve  X cancel all 2  P pause")
        await operator.press("P enter")
        assert set(shop.view.paused_tasks) == {"import-catalog", "backup", "export-invoices", "sync-stock"}
        await operator.loses("marked")

        await operator.find("status:paused")
        await operator.press("a escape")
        await operator.sees("esc clears it · a marks all")
        await operator.loses("marked")
        await operator.find("")
        await operator.press("escape g j j m m P y")
        assert set(shop.view.paused_tasks) == {"import-catalog", "sync-stock"}


async def test_all_that_a_filter_shows_is_resolved_or_cancelled(shop):
    async with shop.console() as operator:
        await operator.find("tag:sync")
        await operator.press("a X")
        await operator.sees("Cancel 8 slots", "Left alone: 1 row")
        await operator.press("y")
        assert [shop.view.owed(shop.task(name).id) for name in ("sync-crm", "sync-stock", "refresh-rates")] == [0, 0, 1]

        await operator.press("3")
        await operator.find("status:failed db-1")
        await operator.press("a M o k enter")
        await operator.sees("Resolved 5 slots")
        await operator.press("1")
        await operator.loses("psql: error")
    assert [action for action, _ in shop.audited()].count("resolve") == 5


async def test_marking_all_reads_on_past_the_first_page(shop_with):
    shop = shop_with(one_task())
    runner = shop.runner(lambda _: Performance(status=Status.FAILED))
    for _ in range(210):
        runner.tick()
        shop.clock.advance(60)
    async with shop.console() as operator:
        await operator.press("3 a")
        await operator.sees("210 marked")
        await operator.press("R y")
    assert len(shop.asked_for()) == 210


async def test_marking_a_row_before_any_has_been_read_is_refused(shop):
    async with shop.console() as operator:
        await operator.press("3")
        operator.view.table.restart()
        operator.view.table.complete = False
        assert not operator.app.screen.label(BY_KEY["m"])
        assert operator.app.screen.label(BY_KEY["a"])


def test_spare_width_goes_to_the_columns_that_are_cut():
    columns = [Column("Task", str, 10), Column("State", str), Column("Detail", str, 10)]
    assert share_width(columns, [14, 8, 200], 60) == [14, 8, 38]
    assert share_width(columns, [90, 8, 200], 60) == [26, 8, 26]
    assert share_width(columns, [90, 8, 4], 60) == [48, 8, 4]


async def test_the_title_counts_as_check_does_while_hosts_come_and_go(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("each").every_minute().on_every_server()
    schedule.exec("true").name("one").by_hand()
    schedule.exec("true").name("staging").daily().environments("staging")
    shop = shop_with(schedule)
    for hosts in ("ab", "cde"):
        shop.clock.advance(600)
        for host in hosts:
            release, settings = release_of(schedule, host), replace(shop.settings, host=host)
            Simulation(shop.store, release, settings, shop.clock).tick()
    assert len(shop.release.tasks) == shop.view.task_count == 3
    async with shop.console() as operator:
        await operator.sees("Tasks · 3 ", "each @c", "each @d", "each @e")
        await operator.find("each")
        await operator.sees("Tasks · 1 of 3 ")


async def test_changing_tab_draws_only_what_can_be_seen(shop, monkeypatch):
    async with shop.console() as operator:
        drawn, render = set(), StylesCache.render_widget
        monkeypatch.setattr(StylesCache, "render_widget", lambda *given: drawn.add(given[1]) or render(*given))
        await operator.press("3 1 enter")
        await operator.until(lambda: operator.view.table in drawn)
        assert drawn.isdisjoint(parent for pane in drawn if isinstance(pane, Pane) for parent in pane.ancestors)
