"""Each capital letter, and what it leaves in the store."""

from schedtui_engine.model.ledger import Source, Status
from schedtui_engine.operations.actions import pausing, requests, settling
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.planning.snapshot import Purpose
from screenshots.scenes import NOW
from tests.console.shop import on_both_stores


@on_both_stores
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


@on_both_stores
async def test_running_retrying_and_backfilling(shop):
    async with shop.console() as operator:
        await operator.press("j R y")
        [extra] = shop.asked_for()
        assert (extra.task, extra.is_extra, extra.status) == ("send-order-emails", True, Status.WAITING)

        failed = shop.rows("export-invoices")[0]
        await operator.press("j j R")
        await operator.sees("Attempt 2, for the slot of Thu 12 Mar 2026, 09:00 UTC")
        await operator.press("y")
        assert (shop.row(failed.id).status, shop.row(failed.id).source) == (Status.WAITING, Source.MANUAL)

        await operator.press("k B 3 d")
        await operator.sees("1 slot would run, and 2 done or under way left alone")
        await operator.press("enter")
        await operator.sees("0 of 1 ended")
        assert (shop.rows("backup")[0].status, shop.rows("backup")[0].source) == (Status.WAITING, Source.BACKFILL)
    assert sorted(shop.audited()) == [
        ("backfill", "backup"),
        ("retry", "export-invoices"),
        ("run-now", "send-order-emails"),
    ]


@on_both_stores
async def test_cancelling_resolving_and_unlocking(shop):
    [given_up] = shop.view.given_up
    async with shop.console() as operator:
        await operator.press("X y")
        assert shop.rows("import-catalog")[0].cancelling == "tester"

        await operator.press("j j j j X y")
        assert shop.view.owed(shop.task("sync-crm").id) == 0

        await operator.press("shift+tab M o k enter")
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
        await operator.sees("8 slots would be replayed", "held: task paused by ops")
        assert shop.asked_for() == []

        pausing.pause(shop.operator, shop.task("export-invoices"))
        await operator.press("C y")
        await operator.sees("The plan changed", "6 slots would be replayed")
        assert shop.asked_for() == []

        planned = dry_run(shop.operator, shop.view).catch_up.replays
        await operator.press("C y")
        await operator.sees("0 of 6 ended")
        assert {row.id for row in shop.asked_for()} == {row.id for row in planned}

        shop.runner().tick(Purpose.REQUEST)
        await operator.sees("Finished · 6 succeeded")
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
    newest = shop.rows("export-invoices")[0]
    async with shop.console() as operator:
        await operator.press("shift+tab j X")
        settling.resolve(shop.operator, given_up.id)
        requests.run_now(shop.operator, shop.view, shop.task("export-invoices"))
        await operator.refresh()
        await operator.press("y")
    assert shop.row(newest.id).status is Status.CANCELLED
    assert shop.audited() == [("cancel", "export-invoices")]


async def test_a_refusal_is_shown_in_the_dialog(shop):
    async with shop.console() as operator:
        await operator.press("P tab s o o n enter")
        await operator.sees("Pause import-catalog", "'soon' is not a length of time")

        await operator.press("escape shift+tab M")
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
        await operator.sees("8 slots would be replayed")
    assert shop.audited() == []
