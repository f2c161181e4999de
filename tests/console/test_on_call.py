"""The inbox, planning, search, several states, and what the console remembers."""

import pytest
from msgspec.structs import replace

from schedtui import Schedule
from schedtui.console import themes
from schedtui.console.session import Session
from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Status
from schedtui_engine.runner.simulation import Performance
from tests.console.shop import Shop, operating
from tests.console.test_hard_cases import one_task
from tests.console.test_trust import SMALL, failing


async def test_lines_keep_their_order_while_their_counts_change(shop_with):
    schedule, broken = Schedule(), {"a1", "a2", "b1"}
    for name in ("a1", "a2", "b1", "b2", "b3"):
        schedule.exec("true").name(name).every_minute()
    shop = shop_with(schedule)
    runner = shop.runner(
        lambda row: (
            Performance(status=Status.FAILED, error=f"no {row.task[0]}") if row.task in broken else Performance()
        )
    )
    runner.tick()
    async with shop.console(size=SMALL) as operator:
        broken |= {"b2", "b3"}
        shop.clock.advance(60)
        runner.tick()
        await operator.refresh()
        assert [line.split()[:5] for line in operator.lines[3:5]] == [
            ["✗", "no", "a", "2", "tasks:"],
            ["✗", "no", "b", "3", "tasks:"],
        ]


async def test_it_shows_what_failed_and_recovered_since_it_was_last_closed(shop_with, tmp_path):
    shop, broken, next_minute = failing(shop_with, "early", "late")
    file = tmp_path / "console.json"
    broken.remove("early")
    next_minute()
    async with shop.console(file=file) as operator:
        await operator.sees("early failed and recovered")
    next_minute()
    broken.clear()
    next_minute()
    async with shop.console(file=file) as operator:
        await operator.sees("late failed and recovered since 09:42")
        await operator.press("tab enter")
        await operator.sees("Runs · 1", "09:43", "late broke")


async def test_a_notice_is_acknowledged_in_this_console_and_a_failure_in_the_state(shop, tmp_path):
    async with shop.console(size=SMALL, file=tmp_path / "console.json") as operator:
        await operator.press("0 K")
        await operator.sees("That needs a decision")
        await operator.press("G K enter")
        await operator.sees("Say until when")
        await operator.press("4 h enter")
        assert shop.audited() == []
        await operator.press("g j j K 1 d enter")
        assert len([each for each in shop.view.incidents.values() if each.ack]) == 5
    async with shop.console(size=SMALL, file=tmp_path / "console.json") as operator:
        await operator.press("0")
        await operator.sees("known until 13:41", "5 tasks, known until Fri 09:41")
        await operator.press("G k")
        await operator.sees("K unacknowledge")
        await operator.press("K y")
        assert not any(each.ack for each in shop.view.incidents.values())
        shop.clock.advance(4 * 3600)
        await operator.refresh()
        await operator.loses("known until")


async def test_a_deadline_at_risk_has_a_line(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("load").hourly_at(41).done_by(minutes=10).run_in_background()
    shop = shop_with(schedule)
    runner = shop.runner(lambda _: Performance(seconds=900))
    for _ in range(3):
        runner.tick()
        shop.clock.advance(3600)
    shop.runner(lambda _: Performance(status=Status.RUNNING)).tick()
    async with shop.console() as operator:
        await operator.sees("at risk")


async def test_the_zone_and_the_theme_are_remembered(shop, tmp_path):
    file = tmp_path / "console.json"
    file.write_text("{not json")
    async with shop.console(file=file) as operator:
        await operator.sees("09:41:37 JST")
        await operator.press("t ctrl+t")
    async with shop.console(file=file) as operator:
        await operator.sees("00:41:37 UTC")
        assert operator.app.theme == themes.LIGHT


@pytest.mark.parametrize(("keys", "typed", "offset"), [("", "09:00", "+09:00"), ("t", "00:00", "Z")])
async def test_a_typed_time_is_in_the_zone_on_show(shop, keys, typed, offset):
    async with shop.console() as operator:
        await operator.press(f"{keys} j j j w /")
        await operator.type(typed)
        await operator.press("enter")
        await operator.sees(f"✗ failed  Thu 12 Mar 2026, {typed}")
        await operator.press("escape B")
        await operator.type(typed)
        await operator.sees("Would run 1 slot", f" 2026-03-12T{typed}{offset}")
        await operator.press("escape u")
        await operator.type(typed)
        await operator.press("enter")
        await operator.sees(f"from Fri {typed}")
        await operator.press("3")
        await operator.find(f"since:{typed} status:failed")
        await operator.sees("Ledger · 5 ")


async def test_the_problems_are_in_the_zone_on_show_from_the_first_paint(shop):
    session = Session(shop.settings, shop.clock)
    await session.refresh()
    session.close()
    assert any("not done by 05:30" in problem.text for problem in session.problems)
    async with shop.console() as operator:
        await operator.press("0 t")
        assert "not done by Wed 20:30" in operator.screen
        assert "recovered since Wed 00:41" in operator.screen


async def test_a_window_lists_every_slot_in_it(shop):
    async with shop.console(size=SMALL) as operator:
        await operator.press("2")
        await operator.find("since:02:00 until:04:00")
        start = shop.clock.now() // 3600 * 3600 + 17 * 3600
        live = [task for task in shop.view.tasks if task.id not in shop.view.retired]
        due = {(task.name, slot) for task in live for slot in task.timing.slots(int(start), int(start) + 7201)}
        await operator.sees(f"Due Fri 02:00–04:00 · {len(due)} slots", "quietest Fri 0")
        listed = [(task.name, slot) for task, slot, _ in operator.view.coming.rows]
        assert (set(listed), len(listed)) == (due, len(due))
        assert ("backup", start + 1800) in due
        await operator.press("escape")
        await operator.sees("Coming up", "Timeline · 1 day")


async def test_a_search_is_narrowed_and_opens_at_its_own_match(shop_with):
    shop = shop_with(one_task())
    shop.runner(lambda _: Performance(output=f"{'x' * 3000} [b] one\nfiller\n[b] two\n")).tick()
    async with shop.console(size=SMALL) as operator:
        await operator.find("output:")
        await operator.sees("needs the text to find")
        await operator.type("[B]")
        await operator.press("enter")
        await operator.sees("2 found", "[b] one")
        await operator.press("j enter")
        await operator.until(lambda: "[b] two" in operator.chosen)
        await operator.press("escape")
        await operator.find("task:other output:[b]")
        await operator.sees("No stored output has that text")
        await operator.find("filler")
        await operator.sees("1 found")
        await operator.press("escape")
        await operator.sees("Tasks · 1 ")


async def test_states_are_listed_with_their_health_and_switched(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "schedtui").mkdir()
    (tmp_path / "schedtui" / "config.toml").write_text(
        f'[states.billing]\nstate = "{tmp_path}/billing.db"\n[states.gone]\nstate = "{tmp_path}/gone.db"\n'
    )
    billing = Shop(replace(shop.settings, state=f"{tmp_path}/billing.db"), one_task("invoice"))
    billing.clock.set(shop.clock.now())
    (tmp_path / "schedule.py").touch()
    shop.settings = replace(shop.settings, schedule=str(tmp_path / "schedule.py"))
    with billing.store:
        billing.runner().tick()
        async with shop.console(size=SMALL) as operator:
            await operator.sees(" shop.db production")
            await operator.press("m :")
            await operator.sees("✓ healthy", "? unreachable", "problems", "(this one)")
            await operator.press("enter")
            await operator.sees(" billing production", "Nothing needs you")
            await operator.press("P enter")
            await operator.sees("same as: schedtui pause invoice --state billing")
            assert (billing.view.paused_tasks, shop.audited()) == (["invoice"], [])
            await operator.press("R y")
            await operator.sees("waiting for the next tick")
            await operator.press(": G enter")
            await operator.sees(" shop.db production", "Tasks · 49 ")
            assert "marked" not in operator.screen


async def test_a_wide_screen_has_each_failing_tasks_error(shop):
    async with shop.console(size=(160, 40)) as operator:
        row = next(line for line in operator.lines if "export-invoices" in line and "hourly" in line)
        assert "psql: error: db-1:5432 refused the connection" in row


@pytest.mark.parametrize("size", [SMALL, (132, 40)], ids=str)
@pytest.mark.parametrize(("keys", "heading"), [("1", "LAST OK"), ("2 tab", "THEN"), ("3", "STATUS"), ("r", "DUE")])
async def test_columns_stay_where_they_are_while_scrolling(shop, size, keys, heading):
    async with shop.console(size=size) as operator:
        await operator.press(keys)
        seen = set()
        for key in ("g", *["pagedown"] * 5, "G"):
            await operator.press(key)
            seen.add(next(line for line in operator.lines if heading in line)[:-3])
        assert len(seen) == 1


@pytest.mark.parametrize("variable", ["TERM", "NO_COLOR"])
async def test_with_few_colours_a_failure_stands_out_and_the_cursor_is_readable(shop, monkeypatch, variable):
    def style_of(text):
        strips = operator.app.screen._compositor.render_strips()
        return next(segment.style for strip in strips for segment in strip if text in segment.text)

    if variable == "NO_COLOR":
        monkeypatch.setenv("NO_COLOR", "1")
    async with shop.console(has_16_colours=variable == "TERM") as operator:
        failed, ok, chosen = style_of("✗ failed"), style_of("✓ ok"), style_of("▶ running")
        assert (failed.bold, bool(ok.bold), chosen.reverse) == (True, False, True)
        colours = [each.color and each.color.name for each in (failed, ok, chosen)]
        assert colours == (["bright_red", "bright_green", "bright_white"] if variable == "TERM" else [None] * 3)


async def test_a_task_runs_before_the_first_tick(tmp_path):
    (file := tmp_path / "schedule.py").write_text(
        f"from schedtui import Schedule\ns = Schedule()\ns.exec('touch {tmp_path}/ran').name('job').by_hand()\n"
    )
    async with operating(Settings(schedule=str(file), host="web-1"), Clock()) as operator:
        await operator.press("R y")
        await operator.sees("Asked for a run of job", "✓ ok")
        await operator.until(lambda: not any(each.at_work for each in operator.app.session.dispatches))
    assert (tmp_path / "ran").exists()
