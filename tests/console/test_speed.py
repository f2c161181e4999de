"""What keeps keys quick. These tests count work, and time nothing."""

import os
import select
import subprocess
import sys
import threading
from itertools import islice

import pytest
from textual.css import stylesheet

from schedtui import Schedule
from schedtui.console import keyboard
from schedtui.console.listing import Listing
from schedtui.console.screens import states
from schedtui.console.widgets import table, tasks_table
from screenshots.scenes import press


def calls_of(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments, **named: calls.append(arguments) or real(*arguments, **named))
    return calls


@pytest.fixture
def crowd(shop_with):
    schedule = Schedule()

    @schedule.dynamic
    def digests(tasks):
        for number in range(1100):
            tasks.exec("true").name(f"digest-{number:04}").daily_at("03:00")

    shop = shop_with(schedule)
    shop.runner().tick()
    return shop


@pytest.mark.parametrize(
    ("parts", "keys", "short_waits"),
    [
        ([b"\x1b"], ["escape"], 1),
        ([b"\x1b[A"], ["up"], 0),
        ([b"\x1b", b"[A"], ["up"], 1),
        ([b"\x1b[", b"6~"], ["pagedown"], 0),
        ([b"\xc3", b"\xa9"], ["é"], 0),
    ],
)
def test_only_a_lone_escape_gets_the_short_wait(monkeypatch, parts, keys, short_waits):
    (terminal, typing), waits, real, parts = os.pipe(), [], select.select, list(parts)

    def arriving(*arguments):
        waits.append(arguments[-1])
        if parts:
            os.write(typing, parts.pop(0))
        return real(*arguments)

    monkeypatch.setattr(keyboard, "_POLL", 30)
    monkeypatch.setattr(select, "select", arriving)
    assert [each.key for each in islice(keyboard.messages(terminal, threading.Event()), 1)] == keys
    assert waits.count(keyboard.ESCAPE_DELAY) == short_waits
    os.close(terminal)
    os.close(typing)


@pytest.mark.parametrize(
    ("variables", "printed"),
    [({}, "0.01 False"), ({"SSH_CONNECTION": "a 1 b 22"}, "0.1 False"), ({"ESCDELAY": "300"}, "0.3 True")],
)
def test_escape_waits_longer_over_ssh_and_no_task_inherits_the_setting(variables, printed):
    code = (
        "import os, schedtui.console; schedtui.console._configure_textual(); from textual import constants;"
        "print(constants.ESCAPE_DELAY, bool({'ESCDELAY', 'TEXTUAL_FPS'} & os.environ.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=variables, text=True).strip() == printed


async def test_no_key_parses_css(shop, monkeypatch):
    async with shop.console() as operator:
        parsed = calls_of(monkeypatch, stylesheet, "parse")
        await operator.press("2 1 ctrl+t j j B escape ? escape ctrl+p escape / escape enter 2")
        assert not parsed
        assert {pane.visual_style.background.hex for pane in operator.view.query("Pane")} == {"#FBFAF7"}


async def test_the_screen_behind_a_dialog_is_seen_but_not_painted_again(shop, monkeypatch):
    async with shop.console() as operator:
        behind = operator.view.table
        await operator.press("j j P")
        painted = calls_of(monkeypatch, behind, "render_lines")
        await operator.type("disk")
        await operator.refresh()
        assert "Needs attention" in operator.screen
        assert not painted


async def test_many_tasks_are_sorted_and_marked_in_parts_without_a_new_listing(crowd, monkeypatch):
    monkeypatch.setattr(table, "_AT_ONCE", 300)
    async with crowd.console() as operator:
        await operator.refresh()
        await operator.sees("digests 1,100")
        listings = calls_of(monkeypatch, tasks_table, "Listing")
        await operator.press("enter i a")
        await operator.sees("1,101 marked")
        assert [task.name for task in operator.view.table.rows[1:]] == [f"digest-{n:04}" for n in range(1099, -1, -1)]
        assert not listings


async def test_the_list_of_states_does_not_read_this_one_again(shop, monkeypatch):
    async with shop.console() as operator:
        asked = calls_of(monkeypatch, states, "health_of")
        await operator.press(":")
        await operator.sees("(this one)", "problems")
        assert not asked


async def test_a_sort_that_is_undone_while_it_runs_is_dropped(crowd, monkeypatch):
    async with crowd.console() as operator:
        await operator.refresh()
        await operator.sees("digests 1,100")
        await operator.press("enter")
        go_on = threading.Event()
        monkeypatch.setattr(table, "between_keys", lambda rows: go_on.wait(30) and rows)
        press(operator.pilot, "i")
        await operator.sees("TASK↑")
        press(operator.pilot, "<")
        await operator.loses("TASK↑")
        go_on.set()
        await operator.press("j")
        assert "digest-0000" in operator.chosen


async def test_only_keys_that_need_a_row_wait_for_a_slow_list(crowd, monkeypatch):
    async with crowd.console() as operator:
        await operator.refresh()
        await operator.sees("digests 1,100")
        go_on, fold = threading.Event(), Listing._fold
        monkeypatch.setattr(Listing, "_fold", lambda *arguments: go_on.wait(30) and fold(*arguments))
        monkeypatch.setattr("schedtui.console.screens.view._LONGEST_WAIT", 60)
        for key in "/0777\rt":
            press(operator.pilot, key)
        await operator.sees("Times are in")
        press(operator.pilot, "R")
        await operator.loses("Times are in")
        go_on.set()
        await operator.sees("schedtui run-now digest-0777")
