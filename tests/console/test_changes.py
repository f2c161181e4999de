"""Each capital letter, and what it leaves in the store."""

import pytest

from schedtui import Schedule
from schedtui_engine.model.ledger import Source, Status
from schedtui_engine.operations.actions import later, pausing, requests, restoring, settling
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.planning.snapshot import Purpose
from screenshots.scenes import NOW
from tests.console.shop import on_both_stores


async def test_pausing_and_continuing(shop):
    async with shop.console() as operator:
        await operator.press("j j P d i s k tab 2 h enter")
        await operator.sees("Paused backup for 2h", "same as: schedtui pause backup --reason disk --for 2h")
        pause = shop.view.control.task_pauses["backup"]
        assert (pause.reason, pause.until, pause.by) == ("disk", NOW + 7200, "tester")

        await operator.press("P y")
        assert "backup" not in shop.view.control.task_pauses

        await operator.press("S enter")
        await operator.sees("PAUSED")
        assert shop.view.paused
        assert shop.view.control.pause.until is None

        await operator.press("S y")
        assert not shop.view.paused

        await operator.press("j j j j j P tab y")
        assert shop.rows("sync-stock")[0].status is Status.CANCELLED
    assert sorted(shop.audited()) == [
        ("continue", ""),
        ("continue", "backup"),
        ("continue", "sync-stock"),
        ("pause", ""),
        ("pause", "backup"),
    ]


async def test_running_retrying_and_backfilling(shop):
    async with shop.console() as operator:
        await operator.press("j R y")
        [extra] = shop.asked_for()
        assert (extra.task, extra.is_extra, extra.status) == ("send-order-emails", True, Status.WAITING)

        failed = shop.rows("export-invoices")[0]
        await operator.press("j j R")
        await operator.sees("Attempt 2, for the slot of Thu 12 Mar 2026, 09:00 JST")
        await operator.press("y")
        assert (shop.row(failed.id).status, shop.row(failed.id).retried) == (Status.WAITING, True)

        await operator.press("k B 3 d")
        await operator.sees("Would run 1 slot of backup, and leave 2 alone")
        await operator.press("enter")
        await operator.sees("0 of 1 ended")
        assert (shop.rows("backup")[0].status, shop.rows("backup")[0].trigger) == (Status.WAITING, Source.BACKFILL)
    assert sorted(shop.audited()) == [
        ("backfill", "backup"),
        ("retry", "export-invoices"),
        ("run-now", "send-order-emails"),
    ]


async def test_cancelling_resolving_and_unlocking(shop):
    [given_up] = shop.view.given_up
    async with shop.console() as operator:
        await operator.press("X y")
        assert shop.rows("import-catalog")[0].cancelling == "tester"

        await operator.press("j j j j X y")
        assert shop.view.owed(shop.task("sync-crm").id) == 0

        await operator.press("shift+tab j j j M o k enter")
        assert (shop.row(given_up.id).status, shop.row(given_up.id).reason_text) == (
            "resolved",
            "resolved by tester: ok",
        )
        await operator.loses("given up")

        await operator.press("5 j U")
        await operator.sees("Its holder is alive.", "unlock import-catalog --force")
        await operator.press("escape k U")
        await operator.sees("Its holder may be dead.")
        await operator.press("y")
        assert [lock.task for lock in shop.view.locks] == ["import-catalog"]
    assert sorted(shop.audited()) == [
        ("cancel", "import-catalog"),
        ("cancel", "sync-crm"),
        ("resolve", "bill-subscriptions"),
        ("unlock", "rebuild-search"),
    ]


@on_both_stores
async def test_replay_is_the_plan_on_show_and_shows_its_progress(shop):
    async with shop.console() as operator:
        await operator.press("d")
        await operator.sees("Would replay 10 slots", "held: task paused by ops")
        assert shop.asked_for() == []

        pausing.pause(shop.operator, shop.task("export-invoices"))
        await operator.press("C y")
        await operator.sees("The plan changed", "Would replay 9 slots")
        assert shop.asked_for() == []

        planned = dry_run(shop.operator, shop.view).catch_up.replays
        await operator.press("C y")
        await operator.sees("0 of 9 ended")
        assert {row.id for row in shop.asked_for()} == {row.id for row in planned}

        shop.runner().tick(Purpose.REQUEST)
        await operator.sees("Finished · 9 succeeded")
    assert shop.audited() == [("catch-up", "")]


async def test_a_filter_narrows_the_replay(shop):
    async with shop.console() as operator:
        await operator.press("C")
        await operator.find("rates")
        await operator.press("C y")
    assert [row.task for row in shop.asked_for()] == ["refresh-rates"]


async def test_a_dead_holders_lock_needs_no_force(shop):
    runner = shop.runner()
    runner.lease_holder.id = next(lock.owner for lock in shop.view.locks if lock.task == "import-catalog")
    runner.lease_holder.renew()
    runner.close()
    async with shop.console() as operator:
        await operator.press("5 U")
        await operator.sees("Clear the lock of import-catalog", "Its holder is gone.")
        assert "--force" not in operator.screen
        await operator.press("y")
    assert [lock.task for lock in shop.view.locks] == ["rebuild-search"]


async def test_nothing_changes_without_a_yes(shop):
    async with shop.console() as operator:
        await operator.press("R enter n X escape U escape P y escape S escape B escape d C escape")
    assert shop.audited() == []


async def test_a_dialog_keeps_its_target_while_the_table_reorders(shop):
    [given_up] = shop.view.given_up
    failed = [row.id for row in shop.view.open if row.status is Status.FAILED]
    async with shop.console() as operator:
        await operator.press("shift+tab j j j X")
        settling.resolve_runs(shop.operator, failed)
        requests.run_now(shop.operator, shop.view, shop.task("export-invoices"))
        await operator.refresh()
        await operator.press("y")
    assert shop.row(given_up.id).status is Status.CANCELLED
    assert shop.audited() == [("cancel", "bill-subscriptions")]


async def test_a_refusal_is_shown_in_the_dialog(shop):
    async with shop.console() as operator:
        await operator.press("P tab s o o n enter")
        await operator.sees("Pause import-catalog", "'soon' is not a length of time")

        await operator.press("escape shift+tab j j j M")
        settling.resolve(shop.operator, shop.view.given_up[0].id)
        await operator.press("enter")
        await operator.sees("is already resolved")
    assert shop.audited() == []


async def test_a_key_that_cannot_act_says_why(shop):
    async with shop.console() as operator:
        for keys, words in {
            "j U": "send-order-emails holds no lock",
            "X": "is neither running nor owed",
            "M": "Nothing to resolve",
            "f": "f works in the output",
            "4 P": "Choose a task or a run first",
            "tab G l": "Nothing ran for that slot",
            "k R": "That row stands for 5 slots. B backfills them.",
        }.items():
            await operator.press(keys)
            await operator.sees(words)


@on_both_stores
async def test_read_only_changes_nothing(shop):
    async with shop.console(read_only=True) as operator:
        await operator.sees("READ-ONLY")
        assert "P pause" not in operator.screen
        for key in "PSRXMBUC":
            await operator.press(key)
            await operator.sees("This console is read-only")
        await operator.press("d")
        await operator.sees("Would replay 10 slots")
    assert shop.audited() == []


async def test_a_form_refuses_a_missing_or_ill_typed_param(shop):
    async with shop.console() as operator:
        await operator.press("G k R enter")
        await operator.sees("needs a value for customer")
        await operator.press("x enter")
        await operator.sees("customer must be a whole number")
        assert shop.asked_for() == []
        await operator.press("backspace 7 tab y e s enter")
    assert [row.params for row in shop.asked_for()] == [{"customer": 7, "full": True}]


@pytest.mark.parametrize(("keys", "words", "owed"), [("y", "resolved", 0), ("tab y", "to be replayed", 1)])
async def test_a_restore_is_settled_either_way(shop_with, keys, words, owed):
    schedule = Schedule()
    schedule.exec("true").name("payroll").hourly().replay_on_catchup()
    shop = shop_with(schedule)
    (runner := shop.runner()).tick()
    runner.close()
    async with shop.console(size=(80, 24)) as operator:
        await operator.press("A")
        await operator.sees("No restore is waiting")
        shop.clock.advance(3600)
        restoring.declare(shop.operator)
        await operator.refresh()
        await operator.sees("✗ restore", "A settle")
        await operator.press(f"A {keys}")
        await operator.sees(f"After the restore: 1 slot {words}")
    assert (shop.view.control.unsettled_restore, shop.view.owed()) == (None, owed)


async def test_a_run_that_came_due_after_a_restore_is_left_by_the_settling_and_runs_from_its_own_line(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("end").by_hand()
    shop = shop_with(schedule)
    (runner := shop.runner()).tick()
    later.run_at(shop.operator, shop.view, shop.task("end"), shop.clock.now() + 60, None, {})
    restoring.declare(shop.operator)
    shop.clock.advance(60)
    runner.tick()
    async with shop.console(size=(80, 24)) as operator:
        await operator.press("A y")
        await operator.sees("After the restore: 0 slots resolved")
        await operator.refresh()
        await operator.press("tab down")
        await operator.sees("R run")
        await operator.press("R")
        await operator.press("y")
        await operator.until(lambda: shop.asked_for())
    assert [row.task for line in runner.tick().lines for row in line] == ["end"]


async def test_the_dry_run_has_an_estimate_and_a_rehearsal_changes_nothing(shop):
    before = shop.view.open
    async with shop.console() as operator:
        await operator.press("d")
        await operator.sees("That takes about 1m 46s")
        await operator.press("u tab x enter")
        await operator.sees("'x' is not a length")
        await operator.press("backspace 5 h enter")
        await operator.sees("from 09:41 to 14:41", "missed for good", "that takes about")
        await operator.press("escape")
        await operator.sees("Would replay 10 slots")
    assert (shop.view.open, shop.audited()) == (before, [])


async def test_a_backfill_takes_its_options_and_is_cancelled_as_a_whole(shop):
    async with shop.console(size=(80, 24)) as operator:
        await operator.find("extract-orders")
        await operator.press("B 3 d tab tab x")
        await operator.sees("Redo takes yes or no")
        await operator.press("backspace y tab 2 tab y")
        await operator.sees("and 4 tasks downstream", "them again", "Oldest first", "--redo", "esc back")
        await operator.press("enter")
        rows = [row for row in shop.view.open if row.backfill]
        assert ({row.backfill.parallel for row in rows}, len({row.task for row in rows})) == ({2}, 5)
        assert any(row.is_extra for row in rows)
        await operator.press("X")
        await operator.sees("tab cancel the backfill instead")
        await operator.press("escape 0")
        operator.view.attention.select(f"backfill {rows[0].backfill.id} 1")
        await operator.sees("X cancel the backfill")
        await operator.press("X y")
    assert [row for row in shop.view.open if row.backfill] == []


@pytest.mark.parametrize(("keys", "is_forced"), [("", False), ("tab", True)])
async def test_a_slot_that_waits_for_its_input_is_forced_only_by_choice(shop, keys, is_forced):
    async with shop.console(size=(80, 24)) as operator:
        await operator.press(f"7 j R {keys}")
        await operator.sees("This overrides: needs()" if is_forced else "still waits for its input")
        await operator.press("y")
    assert [(row.task, row.forced) for row in shop.asked_for()] == [("finance-extract", is_forced)]


async def test_a_run_for_later_is_listed_counted_and_cancelled(shop):
    task = shop.task("resync-customer")
    ids = [later.run_at(shop.operator, shop.view, task, NOW + wait, None, {"customer": 7}).id for wait in (10, 7200)]
    async with shop.console(size=(80, 24)) as operator:
        await operator.press("2 tab g")
        assert "resync-customer" in operator.chosen
        assert "◷ upcoming" in operator.chosen
        await operator.press("R M X y")
        assert [shop.row(id).status for id in ids] == [Status.CANCELLED, Status.UPCOMING]
        await operator.find("since:11:00 until:12:00 resync")
        assert "11:41:37" in operator.chosen
        await operator.press("1 G k enter")
        await operator.sees("Later    1 run, the first at 11:41:37")
    assert shop.audited() == [("cancel", "resync-customer")]
