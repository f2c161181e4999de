"""Odd text, floods, tiny terminals, and stores that are absent or away."""

import pytest
from msgspec.structs import replace

from schedtui import Schedule
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Chunk, Status, chunk_id
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions import pausing
from schedtui_engine.runner.simulation import Performance
from tests.console.shop import NOW, Shop, operating
from tests.support.proxy import Proxy

MARKUP = "[/ [/var/log] [b x"


def one_task(name="job"):
    schedule = Schedule()
    schedule.exec(["echo", name]).name(name).every_minute().without_overlapping()
    return schedule


async def test_brackets_are_text_everywhere(shop_with):
    shop = shop_with(one_task(MARKUP))
    shop.runner(lambda _: Performance(status=Status.FAILED, error=f"error {MARKUP}", output=f"said {MARKUP}")).tick()
    pausing.pause(shop.operator, shop.task(MARKUP), f"because {MARKUP}\x1b]0;title\x07")
    async with shop.console(size=(140, 40)) as operator:
        await operator.sees(f"because {MARKUP}\\x1b]0;title\\x07", f"said {MARKUP}", f"error {MARKUP}", f"─ {MARKUP} ─")
        for keys, text in {
            "w": f"Why · {MARKUP}",
            "escape P": f"Continue {MARKUP}",
            "y": f"Continued {MARKUP}",
            "enter enter": f"error {MARKUP}",
            "l": f"said {MARKUP}",
            "2": MARKUP,
            "8": f"because {MARKUP}",
            "ctrl+p [ /": f"Open {MARKUP}",
        }.items():
            await operator.press(keys)
            await operator.sees(text)
            assert "\x1b" not in operator.screen
        await operator.press("escape 3")
        await operator.find(MARKUP)
        await operator.sees(f"/{MARKUP}  esc clears it", "Ledger · 1 ")


async def test_a_long_name_leaves_room_for_what_is_wrong(shop_with):
    schedule = Schedule()
    schedule.exec(f"manage.py {'reports.' * 12}send --team=7").every_minute()
    shop = shop_with(schedule)
    shop.run_again_and_hang(first_took=1, period=60, then=120)
    async with shop.console(size=(80, 24)) as operator:
        await operator.sees("! manage.py report…--team=7 has run for 2m; usually 1s")


async def test_output_keeps_its_colours_and_loses_its_other_sequences(shop_with):
    shop = shop_with(one_task())
    output = "\x1b[31mred\x1b[0m plain\n10%\r50%\r100%\n\x1b[2J\x1b[H\x1b]0;title\x07\x1bcafter\x9b2J\r\n"
    shop.runner(lambda _: Performance(output=output)).tick()
    async with shop.console() as operator:
        await operator.press("l")
        log = operator.view.output
        strips = [log.render_line(y) for y in range(3)]
        assert [strip.text.split() for strip in strips] == [["1", "red", "plain"], ["2", "100%"], ["3", "after"]]
        assert [segment.text for segment in strips[0] if segment.style.color.number == 1] == ["red"]


async def test_a_flood_and_a_megabyte_line_leave_the_keys_working(shop_with):
    shop = shop_with(one_task())
    shop.runner(lambda _: Performance(status=Status.RUNNING)).tick()
    [run], offset = shop.view.running, 0
    async with shop.console() as operator:
        await operator.press("l")
        await operator.sees("Running, with no output yet.")
        for text in ("x" * 2**20 + "\n", *("".join(f"line {n}.{m}\n" for m in range(20_000)) for n in range(6))):
            changes = Changes()
            changes.put(Chunk(id=chunk_id(run.id, 1, offset), offset=offset, text=text))
            shop.store.commit(changes)
            offset += len(text)
            await operator.sees(text[-12:].split("\n")[-2])
            await operator.press("z")
        await operator.sees("121,049 lines")
        await operator.press("k")
        await operator.sees("f follows")
        await operator.press("q")
        assert operator.app.return_code == 0


async def test_no_size_is_too_small(shop):
    async with shop.console() as operator:
        await operator.press("P")
        for size in ((20, 3), (1, 1), (120, 36)):
            await operator.pilot.resize_terminal(*size)
        await operator.sees("Pause import-catalog", "same as")
        await operator.pilot.resize_terminal(20, 3)
        await operator.press("escape 2 + 3 4 5 6 8 0 : d ? escape 1 enter enter l z j")
        await operator.pilot.resize_terminal(30, 10)
        await operator.press("escape escape 2 w escape 1")
        await operator.pilot.resize_terminal(80, 24)
        await operator.sees("Needs attention", "▶ running")


async def test_without_colour_the_cursor_and_the_states_still_show(shop, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with shop.console() as operator:
        await operator.press("j j j")
        assert operator.app.no_color
        assert "▸ export-invoices" in operator.chosen
        assert "✗ failed" in operator.chosen


@pytest.mark.parametrize("shop", ["redis"], indirect=True)
async def test_data_is_kept_and_marked_stale_while_the_store_is_away(shop):
    with Proxy(shop.settings.state) as proxy:
        async with operating(replace(shop.settings, state=proxy.url), shop.clock) as operator:
            proxy.hang()
            shop.clock.advance(20)
            await operator.sees("STALE", "store away · data 20s old")
            assert "● ticking" not in operator.screen
            await operator.pilot.press("j", "j")
            await operator.until(lambda: "backup" in operator.chosen)

            pausing.pause(shop.operator, shop.task("backup"), "meanwhile")
            proxy.resume()
            proxy.cut()
            await operator.sees("● ticking", "meanwhile")
            await operator.loses("STALE")


async def test_a_store_that_cannot_be_opened_is_explained(tmp_path):
    (state := tmp_path / "state.db").write_text("not a database\n" * 100)
    async with operating(Settings(state=str(state)), ManualClock(NOW)) as operator:
        await operator.sees("store out of reach", "SQLite database")
        await operator.press("2 3 4 5 6 7 8 d S")
        await operator.sees("There is no plan")


async def test_a_mistyped_state_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with operating(Settings(state="typo.db"), ManualClock(NOW)) as operator:
        await operator.sees("There is no state at")
        assert "typo.db" in "".join(line.strip("│ ") for line in operator.lines)


async def test_from_nothing_to_the_first_tick(tmp_path):
    file = tmp_path / "schedule.py"
    settings, clock = Settings(schedule=str(file), host="web-1"), ManualClock(NOW)
    async with operating(settings, clock) as operator:
        for tab in "87654321":
            await operator.press(tab)
            await operator.sees("There is no schedule here yet", "schedtui demo")

        file.write_text("from schedtui import Schedule\nschedule = Schedule(\n")
        await operator.refresh()
        await operator.sees("The schedule does not load", "schedule.py:2")

        file.write_text("from schedtui import Schedule\ns = Schedule()\ns.exec('true').name('job').every_minute()\n")
        await operator.refresh()
        await operator.sees("no tick yet", "every minute", "Start schedtui work")
        await operator.press("R escape 2 enter w escape l 1")
        assert not (tmp_path / ".schedtui").exists()

        shop = Shop(settings, one_task())
        with shop.store:
            shop.runner().tick()
            await operator.sees("● ticking on web-1", "Nothing needs you")


async def test_a_scheduler_that_has_stopped_is_an_outage_under_way(shop):
    shop.clock.advance(3600)
    async with shop.console() as operator:
        await operator.sees("✗ not ticking · last 1h ago")
        await operator.press("4")
        await operator.sees("no server is ticking", "d shows what would be replayed")


async def test_backfill_offers_nothing_from_before_a_new_task(shop_with):
    shop = shop_with(one_task())
    shop.runner().tick()
    async with shop.console() as operator:
        await operator.press("B")
        await operator.sees("Would run 0 slots of job, and leave 1 alone")
