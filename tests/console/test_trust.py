"""A key acts on what was meant, a dialog says all that matters, and a hint is never refused."""

import pytest

from schedtui import Schedule
from schedtui.console.keys import BY_KEY
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import OnceKey, Status, once_key_id
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import pausing, restoring, settling
from schedtui_engine.runner.simulation import Performance

SMALL = (80, 24)


def failing(shop_with, *names):
    """Each task fails every minute with an error of its own, for as long as its name is in the set."""
    schedule, broken = Schedule(), set(names)
    for name in names:
        schedule.exec("true").name(name).every_minute()
    shop = shop_with(schedule)
    runner = shop.runner(
        lambda row: (
            Performance(status=Status.FAILED, error=f"{row.task} broke") if row.task in broken else Performance()
        )
    )

    def next_minute():
        shop.clock.advance(60)
        runner.tick()

    runner.tick()
    return shop, broken, next_minute


@pytest.mark.parametrize("names", [("one", "two"), ("one",)], ids=["another takes its place", "none is left"])
async def test_no_key_acts_after_the_chosen_failure_has_recovered(shop_with, names):
    shop, broken, next_minute = failing(shop_with, *names)
    async with shop.console(size=SMALL) as operator:
        await operator.press("tab")
        broken.remove(operator.view.subject().task.name)
        next_minute()
        await operator.refresh()
        await operator.sees("The row that you had chosen has gone")
        await operator.press("R y M enter K enter m")
        assert (shop.audited(), operator.chosen, operator.view.attention.marked) == ([], "", {})
        assert "R retry" not in operator.screen
        await operator.press("j R y")
    assert [row.task for row in shop.asked_for()] == list(broken or names)


async def test_tab_does_not_choose_a_line_that_has_only_just_come(shop_with):
    shop, broken, next_minute = failing(shop_with, "one", "two")
    async with shop.console(size=SMALL) as operator:
        broken.remove(operator.view.attention.row.subject)
        next_minute()
        await operator.refresh()
        await operator.press("tab R y tab")
        assert shop.audited() == []
        shop.clock.advance(2)
        await operator.refresh()
        await operator.press("tab R y")
    assert [row.task for row in shop.asked_for()] == list(broken)


async def test_a_run_that_ends_does_not_hand_its_cancel_to_the_next(shop):
    async with shop.console(size=SMALL) as operator:
        await operator.press("7 G")
        settling.cancel_runs(shop.operator, [operator.view.subject().row.id])
        await operator.refresh()
        await operator.press("X y")
    assert shop.audited() == []


async def test_a_new_worst_task_does_not_take_the_cursor(shop_with):
    shop, broken, next_minute = failing(shop_with, "one", "two")
    broken.remove("two")
    next_minute()
    async with shop.console(size=SMALL) as operator:
        await operator.press("o")
        assert "one" in operator.chosen
        broken ^= {"one", "two"}
        next_minute()
        await operator.refresh()
        assert "one" in operator.chosen


async def test_a_line_offers_its_key_only_while_that_key_would_act_on_it(shop):
    def line():
        return next(each for each in operator.lines if "build-warehouse has run" in each)

    async with shop.console(size=SMALL) as operator:
        for keys, is_offered in (("", False), ("tab", False), ("j", True), ("j", False)):
            await operator.press(keys)
            assert ("X stop" in line()) == is_offered


@pytest.mark.parametrize("keys", ["", "j", "G", "tab", "tab j j", "0 G", "2", "3 j", "4", "5", "6", "8", "d", "l"])
async def test_every_key_in_the_footer_works(shop, keys):
    async with shop.console(size=(200, 24)) as operator:
        await operator.press(keys)
        screen = operator.app.screen
        offered = [key for key in BY_KEY if f" {key} " in f" {operator.lines[-1]}".replace("  ", " \n ") and key != "q"]
        assert len(offered) > 1
        for key in (key for key in offered if key.isupper() or key in "lw"):
            await operator.press(key)
            assert operator.app.screen is not screen, (key, operator.app.session.notice.plain)
            await operator.press("escape")


async def test_the_footer_leaves_out_what_cannot_be_done_to_the_chosen_task(shop):
    async with shop.console(size=(200, 24)) as operator:
        assert "X stop it" in operator.lines[-1]
        await operator.press("j")
        assert not {"X", "K", "U"} & set(operator.lines[-1].split())
        await operator.press("j j")
        assert "R retry  P pause  K acknowledge" in operator.lines[-1]


def held_at_a_key(shop_with, key):
    schedule = Schedule()
    schedule.exec("true").name("bill").hourly().replay_on_catchup()
    shop = shop_with(schedule)
    (runner := shop.runner()).tick()
    runner.close()
    shop.clock.advance(3600)
    [row] = restoring.declare(shop.operator)
    shop.store.update(lambda changes: changes.put(transitions.with_key_held(row, key)))
    return shop, row.id


async def test_a_run_that_is_held_at_a_key_opens_on_not_doing_the_work_again(shop_with):
    shop, id = held_at_a_key(shop_with, "invoice-24")
    async with shop.console(size=SMALL) as operator:
        await operator.press("A down down up right left j k")
        await operator.sees("that work was done", "'invoice-24'", "y record it", "tab replay instead")
        await operator.press("y")
        assert shop.store.get(OnceKey, once_key_id("bill", "invoice-24")).completed_at
        assert shop.row(id).is_held
        await operator.press("A tab")
        await operator.sees("if it was done before")
        await operator.press("y")
    assert shop.row(id).cause is Cause.RELEASED


async def test_the_line_of_a_restore_and_the_line_of_a_key_each_open_their_own_question(shop):
    held = next(row for row in restoring.declare(shop.operator) if row.task == "settle-payments" and row.attempts)
    shop.store.update(lambda changes: changes.put(transitions.with_key_held(held, "batch-9")))
    async with shop.console(size=SMALL) as operator:
        assert operator.screen.count("A settle") == 1
        await operator.press("tab A")
        await operator.sees("After the restore: they ran")
        await operator.press("escape j A")
        await operator.sees("After the restore: that work was done")


async def test_a_masked_key_is_not_recorded_as_it_is_shown(shop_with):
    shop, _ = held_at_a_key(shop_with, "invoice-***")
    async with shop.console(size=SMALL) as operator:
        await operator.press("A y")
        await operator.sees("That key was not stored whole")
    assert shop.audited() == []


async def test_the_arrows_scroll_a_question_that_does_not_fit(shop):
    async with shop.console(size=(60, 11)) as operator:
        await operator.press("7 X")
        await operator.sees("↓ read on")
        assert "sales-dashboard" not in operator.screen
        await operator.press("down down down")
        await operator.sees("sales-dashboard", "y stop it")


async def test_a_question_keeps_its_last_line_at_any_width(shop):
    async with shop.console(size=SMALL) as operator:
        await operator.press("7 X")
        for width in range(50, 72):
            await operator.pilot.resize_terminal(width, 24)
            await operator.sees("sales-dashboard")


async def test_the_longest_questions_are_whole_at_80_by_24(shop_with):
    schedule = Schedule()
    for number in range(12):
        schedule.exec(f"manage.py {'reports.' * 12}send --team={number}").every_minute().replay_on_catchup(
            max_attempts=1
        )
    shop = shop_with(schedule)
    shop.runner(lambda row: Performance(status=Status.FAILED, error=f"{row.task} {'broke ' * 40}")).tick()
    for task in shop.view.tasks[:6]:
        pausing.pause(shop.operator, task, f"{task.name} waits for the partner " * 3)
    async with shop.console(size=SMALL) as operator:
        for keys in ("R", "X", "M", "K", "B", "P", "a R", "X", "M", "K", "P"):
            await operator.press(keys)
            await operator.sees("same as", "esc back")
            assert "read on" not in operator.screen, operator.screen
            await operator.press("escape")


async def test_a_dialog_names_the_rules_that_it_overrides(shop):
    async with shop.console(size=SMALL) as operator:
        for keys, rule in {
            "j j j j j j R": "the limit of 3 attempts",
            "j R": "task paused by ops",
            "j j j j j j j j R": "needs(), so it does not wait for build-warehouse",
            "g U": "without_overlapping()",
        }.items():
            await operator.press(keys)
            await operator.sees(f"This overrides: {rule}")
            await operator.press("escape")
        await operator.press("j R")
        assert "overrides" not in operator.screen
