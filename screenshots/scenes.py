"""Each screen and dialog, and the keys that lead to it. The snapshot tests use the same list."""

import asyncio
from datetime import UTC, datetime

from textual.pilot import Pilot

from schedtui.console.app import ConsoleApp
from schedtui.console.session import Session
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings

NOW = datetime(2026, 3, 12, 9, 41, 37, tzinfo=UTC).timestamp()

SCENES = {
    "schedule": "",
    "schedule-light": "ctrl+t j j j",
    "attention": "tab j",
    "by-tag": "# o",
    "marked": "! a",
    "next-runs": "2",
    "ledger": "3",
    "ledger-problems": "3 !",
    "outages": "4",
    "locks": "5",
    "servers": "6",
    "activity": "7",
    "task": "j j enter",
    "run": "tab j enter",
    "output": "l / s l o w enter",
    "json": "7 l",
    "all-output": "7 e",
    "why": "j j w",
    "dry-run": "d",
    "rehearsal": "d u tab 5 h enter",
    "report": "r",
    "replay": "d C",
    "pause": "j j P tab 2 h",
    "retry": "tab j R",
    "stop": "7 X",
    "params": "/ r e s y enter R 4 2",
    "unlock": "5 U",
    "backfill": "j j B",
    "help": "?",
    "palette": "ctrl+p",
}


def console_on(settings: Settings) -> ConsoleApp:
    return ConsoleApp(Session(settings, ManualClock(NOW), user="oncall"))


async def settle(pilot: Pilot[None]) -> None:
    """Waits until every read has been answered, and has led to no other."""
    quiet = 0
    while quiet < 2:
        await pilot.pause(0)
        quiet = 0 if pilot.app.workers else quiet + 1
        await asyncio.sleep(0.002)


async def play(pilot: Pilot[None], keys: str) -> None:
    await settle(pilot)
    for key in keys.split():
        await pilot.press(key)
        await settle(pilot)
