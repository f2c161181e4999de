"""JSON log lines, the merged output of all runs, searching, and copying."""

import json
import threading
from datetime import UTC, datetime
from itertools import count

import pytest

from schedtui.console.formatting.output import as_record
from schedtui.console.widgets import log
from schedtui_engine.model.ledger import Chunk, chunk_id
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance
from schedtui_engine.state.output import read_output
from tests.console.test_hard_cases import one_task


def shown(raw):
    record = as_record(raw, lambda instant: datetime.fromtimestamp(instant, UTC))
    return record and record.plain


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (
            {"timestamp": "2026-03-12T10:00:01+01:00", "level": "warning", "event": "slow", "n": 3},
            "09:00:01 WARN  slow n=3",
        ),
        ({"asctime": "2026-03-12 10:00:01,250", "levelname": "ERROR", "message": "no"}, "10:00:01 ERROR no"),
        ({"time": 1773306001000, "level": 30, "msg": "pino", "req": {"id": 1}}, '09:00:01 INFO  pino req={"id":1}'),
        ({"ts": 1e300, "msg": "[b]\x1b]0;title\x07"}, "1e300 [b]\\x1b]0;title\\x07"),
        ({"count": 3}, None),
    ],
)
def test_a_json_line_is_its_time_level_and_message(fields, text):
    assert shown(json.dumps(fields)) == text


@pytest.mark.parametrize("raw", ["{", '{"msg": "cut', "{'msg': 1}", '{"msg":' + "[" * 7000, '{"msg": "\ud800"}'])
def test_what_only_looks_like_json_is_left_as_it_is(raw):
    assert shown(raw) is None


async def test_a_key_shows_the_raw_json(shop):
    async with shop.console(size=(160, 24)) as operator:
        await operator.press("7 l")
        await operator.sees("04:07:50 WARN  waiting for a lock table=payments", "v shows the JSON")
        await operator.press("v")
        await operator.sees('"level": "warning", "event": "waiting for a lock"')


async def test_one_key_follows_every_running_task(shop):
    def write(name, text):
        row = next(row for row in shop.view.running if row.task == name)
        offset = read_output(shop.store, row.id, 1).offset
        shop.store.update(lambda changes: changes.put(Chunk(id=chunk_id(row.id, 1, offset), offset=offset, text=text)))

    async with shop.console() as operator:
        await operator.press("e")
        await operator.sees("3 runs", "build-warehouse │ 04:07:50 WARN", "import-catalog  │ 39/64")
        write("import-catalog", "half a ")
        write("rebuild-search", "first\n")
        await operator.sees("rebuild-search  │ first")
        write("import-catalog", "line\n")
        await operator.sees("import-catalog  │ half a line")
        assert operator.screen.index("│ first") < operator.screen.index("half a line")


async def test_a_tasks_output_moves_on_to_the_run_that_was_asked_for_and_to_no_other(shop_with):
    shop = shop_with(one_task())
    numbers = count(1)
    runner = shop.runner(lambda _: Performance(output=f"run {next(numbers)}"))
    runner.tick()
    shop.clock.advance(5)
    async with shop.console() as operator:
        await operator.press("R y l")
        await operator.sees("1  run 1")
        runner.tick(Purpose.REQUEST)
        await operator.refresh()
        await operator.sees("1  run 2")

        shop.clock.advance(60)
        runner.tick()
        await operator.refresh()
        assert "1  run 2" in operator.screen
        await operator.press("]")
        await operator.sees("1  run 3")


async def test_keys_work_while_a_search_goes_on(shop, monkeypatch):
    may_end, find = threading.Event(), log.find
    monkeypatch.setattr(log, "find", lambda *arguments: may_end.wait() and find(*arguments))
    async with shop.console() as operator:
        await operator.press("l")
        try:
            await operator.pilot.press(*"/kettles", "enter", "z")
            await operator.sees("wrapped")
            assert not operator.chosen
        finally:
            may_end.set()
        await operator.until(lambda: "kettles" in operator.chosen)


async def test_one_key_copies_the_error_then_the_id_then_the_command(shop):
    failed = shop.rows("export-invoices")[0]
    async with shop.console() as operator:
        await operator.press("j j j")
        for text in (failed.last.error, failed.id, f"schedtui retry {failed.id}", failed.last.error):
            await operator.press("c")
            assert operator.app.clipboard == text
        await operator.sees("Copied the error  c again copies the run id")

        await operator.press("P d i s k ctrl+y")
        assert operator.app.clipboard == "schedtui pause export-invoices --reason disk"
        await operator.press("tab 1 h enter c")
        assert operator.app.clipboard == "schedtui pause export-invoices --reason disk --for 1h"
