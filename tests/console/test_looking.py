"""The keys that only look."""

import stat
from datetime import datetime
from zoneinfo import ZoneInfo

from schedtui.console import themes
from schedtui.demo.shop import ZONE
from schedtui_engine.definition.loading import compile_schedule
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import settling
from schedtui_engine.operations.queries.report import report
from schedtui_engine.runner.simulation import Performance
from tests.console.shop import on_both_stores
from tests.support.world import schedule_of


@on_both_stores
async def test_every_tab_and_page_shows_the_shop(shop):
    async with shop.console() as operator:
        await operator.sees("● ticking on web-1", "2 replayed, 8 owed, 15 missed (backup)", "39/64", "37s of usual")
        for keys, texts in {
            "2": ("Timeline · 1 day", "✗", "▼now", "Coming up"),
            "3": ("Ledger · 200+", "▶ running"),
            "4": ("19 slots, 8 replayed, 11 missed", "8 owed: d previews the replay"),
            "5": ("? silent", "● alive", "indexing chairs"),
            "6": ("differs from web-1",),
            "8": ("supplier is moving its API", "added import-catalog"),
            "1 j j enter": ("Two missed nights", "Durations", "○ missed"),
            "j enter": ("succeeded in", "dumping invoices (8 of 8)"),
            "l": ("9 lines",),
            "escape escape escape w": ("the outage of 2h 53m", "replay_on_catchup()"),
        }.items():
            await operator.press(keys)
            await operator.sees(*texts)


async def test_keys_and_the_mouse_move_the_cursor(shop):
    async with shop.console(size=(80, 24)) as operator:
        for keys, name in (
            ("down j", "backup"),
            ("up", "send-order"),
            ("G", "digests"),
            ("k", "resync-customer"),
            ("pageup", "sync-suppliers"),
            ("g", "import-catalog"),
            ("pagedown", "reset-staging"),
            ("home tab j", "holds up 4"),
            ("shift+tab", "import-catalog"),
        ):
            await operator.press(keys)
            assert name in operator.chosen

        await operator.pilot.double_click("#tasks", offset=(5, 4))
        await operator.sees("Durations", "daily at 02:30")
        await operator.pilot.click("#crumbs")
        await operator.sees("5Locks(2)")
        await operator.pilot.click(offset=(operator.lines[1].index("Locks"), 1))
        await operator.sees("HOLDER")
        await operator.sees("U unlock")
        await operator.pilot.click(offset=(operator.lines[-1].index("unlock"), 23))
        await operator.sees("Clear the lock of rebuild-search")


async def test_attention_leads_to_the_run_the_outage_and_the_server(shop):
    async with shop.console() as operator:
        await operator.press("shift+tab j j j enter")
        await operator.sees("Output · attempt 3", "503 Service Unavailable")
        await operator.press("j j")
        await operator.sees("Output · attempt 1")
        await operator.press("escape g enter")
        assert "2h 53m" in operator.chosen
        await operator.press("enter")
        assert "00:30–02:30" in operator.screen
        assert "○ missed" in operator.chosen or "✓ succeeded" in operator.chosen

        lease = next(lease for lease in shop.view.live_leases.values() if lease.host == "web-2")
        shop.store.update(lambda changes: changes.put(shop.view.activity[lease.id], stalled="it cannot fork"))
        await operator.refresh()
        await operator.press("0 g j j j j j")
        assert "it cannot fork" in operator.chosen
        await operator.press("enter")
        assert "web-2" in operator.chosen
        await operator.sees("LAST TICK")


async def test_why_steps_through_slots_and_takes_a_time(shop):
    async with shop.console() as operator:
        await operator.press("j j w left")
        await operator.sees("✓ succeeded  Wed 11 Mar 2026, 02:30 JST")
        await operator.press("right right")
        await operator.sees("is still to come")
        await operator.press("/ x enter")
        await operator.sees("'x' is not a time")
        await operator.press("backspace 0 4 : 0 0 enter")
        await operator.sees("04:00 JST is not a slot of backup")


async def test_filters(shop):
    async with shop.console() as operator:
        await operator.press("!")
        await operator.sees("Tasks · 12 of 50", "problems only")
        await operator.press("escape")
        await operator.find("status:paused")
        await operator.sees("Tasks · 1 of 50")
        assert "sync-stock" in operator.chosen

        await operator.press("3")
        await operator.find("status:failed since:2h db-1")
        await operator.sees("Ledger · 5 ")
        await operator.press("escape")
        await operator.find("since:x")
        await operator.sees("'x' is not a time")
        assert operator.app.screen.typing
        await operator.press("escape")
        await operator.find("zzz")
        await operator.sees("Nothing matches")


async def test_the_ledger_pages_to_its_end(shop):
    total = sum(len(shop.rows(task.name)) for task in shop.view.tasks)
    async with shop.console() as operator:
        await operator.press("3" + " G" * (total // 200 + 1))
        await operator.sees(f"Ledger · {total:,} ")
        assert "Mar 2025" in operator.chosen


async def test_new_rows_never_move_the_row_under_the_cursor(shop):
    runner = shop.runner()
    async with shop.console() as operator:
        await operator.press("3")
        first = operator.view.subject().row.id
        shop.clock.advance(60)
        runner.tick()
        await operator.refresh()
        await operator.sees("09:42 ")
        assert operator.view.subject().row.id == first

        await operator.press("j j")
        before = operator.lines.index(operator.chosen), operator.view.subject().row.id
        shop.clock.advance(60)
        runner.tick()
        await operator.refresh()
        await operator.sees("1 new row, g shows them")
        assert (operator.lines.index(operator.chosen), operator.view.subject().row.id) == before

        await operator.press("g")
        assert "09:43" in operator.chosen


async def test_a_change_from_elsewhere_appears_by_itself(shop):
    async with shop.console() as operator:
        await operator.press("3 !")
        await operator.sees("✗ given up")
        settling.resolve(shop.operator, shop.view.given_up[0].id)
        await operator.sees("✓ resolved")


async def test_the_timeline_zooms_from_an_hour_to_a_month(shop):
    async with shop.console() as operator:
        await operator.press("2 + + +")
        await operator.sees("Timeline · 1 hour", "no closer than 1 hour")
        await operator.press("left left")
        await operator.loses("▼now")
        await operator.press("right right - - - - -")
        await operator.sees("Timeline · 1 month", "▼now")
        assert "✗" in next(line for line in operator.lines if "bill-subscriptions" in line)


async def test_zone_theme_help_and_palette(shop):
    async with shop.console(size=(120, 40)) as operator:
        await operator.press("j " * 10)
        await operator.sees("Mon 21:00")
        await operator.press("t t t")
        await operator.sees("Mon 08:00 EDT", "TASK TIME")
        await operator.press("t ctrl+t")
        assert operator.app.theme == themes.LIGHT

        await operator.press("?")
        await operator.sees("Backfill a range of slots", "Zoom out, up to a month")
        await operator.press("escape ctrl+p w e e k l y")
        await operator.sees("Open weekly-report")
        await operator.press("enter")
        await operator.sees("Durations", "America/New_York")
        await operator.press("ctrl+p b a c k f")
        await operator.loses("Dry-run catch-up")
        await operator.press("enter")
        await operator.sees("Backfill weekly-report")


async def test_output_is_searched_stepped_through_and_saved(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with shop.console(size=(80, 24)) as operator:
        await operator.press("l")
        await operator.sees("39 lines · following")
        await operator.find("LAMPS")
        for keys, line in (("", "21/64"), ("n", "31/64"), ("n", " 1/64"), ("p", "31/64")):
            await operator.press(keys)
            assert line in operator.chosen
        await operator.sees("f follows")
        await operator.press("f z")
        await operator.sees("following · wrapped")

        await operator.press("[ [ ]")
        await operator.sees("✓ succeeded · 09:40")
        await operator.press("s enter")
        [saved] = tmp_path.glob("*.log")
        assert saved.read_text().endswith("repriced\ndone\n")
        assert stat.S_IMODE(saved.stat().st_mode) == 0o600
        await operator.press("s enter")
        await operator.sees("File exists")
        await operator.press("escape ] ]")
        await operator.sees("There is no later run.")


async def test_a_tasks_page_has_its_earlier_months_and_timings(shop):
    async with shop.console() as operator:
        await operator.press("j j enter")
        await operator.sees("Was      daily at 06:00 until 27 Feb", "Jan 2026")
        await operator.press("left left")
        await operator.sees("Nov 2025", "nothing due")
        await operator.press("right right right")
        await operator.sees("Mar 2026")


async def test_the_report_agrees_with_the_engines_for_any_period(shop):
    start, end = (datetime(2026, month, 1, tzinfo=ZoneInfo(ZONE)).timestamp() for month in (2, 3))
    february = report(shop.operator, shop.view, start, end - 1)
    async with shop.console(size=(80, 24)) as operator:
        await operator.press("r")
        await operator.sees("March 2026 · so far")
        await operator.press("left c")
        await operator.sees("February 2026", f"{sum(each.due for each in february):,} due")
        assert [account.statement for account in operator.view.table.rows] == [each for each in february if each.due]
        assert operator.app.clipboard == "schedtui report --from 2026-01-31T15:00:00Z --to 2026-02-28T14:59:59Z"

        await operator.find("since:2026-01-01 until:2026-01-31 Dumps")
        await operator.sees("31 due: 30 on time, 1 failed", "96.7%")
        await operator.press("escape" + " left" * 13)
        await operator.sees("There is no report", "before the ledger begins")


def two_machines(shop_with, cron, **outcome):
    schedule = schedule_of(cleanup=lambda task: task.cron(cron))
    for host in ("web-1", "web-2"):
        shop = shop_with(schedule, host=host, per_host=True)
        now = shop.clock.now()
        shop.release = compile_schedule(schedule, environment="production", host=host, now=now, per_host=True).release
        shop.runner(lambda _: Performance(**outcome)).tick()
    return shop


async def test_machines_with_their_own_schedules_can_be_told_apart(shop_with):
    async with two_machines(shop_with, "0 * * * *").console() as operator:
        await operator.press("2")
        await operator.until(lambda: operator.screen.count("cleanup @web-1") == 2)  # Its lane, and its next slot.
        await operator.press("6")
        await operator.sees("elsewhere.py@web-1", "elsewhere.py@web-2")


async def test_the_inbox_and_the_dialogs_say_on_which_machine_a_task_failed(shop_with):
    async with two_machines(shop_with, "* * * * *", status=Status.FAILED, error="disk full").console() as operator:
        await operator.sees("disk full", "2 tasks: cleanup@web-")
        await operator.press("0 K")
        await operator.sees("Acknowledge cleanup@web-1, cleanup@web-2")
        await operator.press("escape R")
        await operator.sees("Retry 2", "cleanup@web-1", "cleanup@web-2")
