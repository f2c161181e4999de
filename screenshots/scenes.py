"""Each screen and dialog, and the keys that lead to it. The manual's pictures and the snapshot tests both use them."""

import asyncio
import re
from datetime import UTC, datetime

from textual._xterm_parser import XTermParser
from textual.events import Key
from textual.pilot import Pilot

from schedtui.console.app import ConsoleApp
from schedtui.console.session import Session
from schedtui.demo.history import make_history
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import open_store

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
PICTURES = (
    *("schedule", "schedule-light", "next-runs", "ledger", "outages", "locks", "servers", "activity"),
    *("task", "run", "output", "why", "dry-run", "report"),
)
_PICTURE_SIZE = (132, 40)


def make_state(location: str) -> Settings:
    """The demo at `NOW`. Its servers have a fixed version and digest, so that no release changes a picture."""
    settings, changes = make_history(location, NOW, frozen=True), Changes()
    with open_store(location, settings.prefix) as store:
        for server in store.find(All(Server)):
            changes.put(server, version="0.2.0", schedule_digest=digest(server.host))
        store.commit(changes)
    return settings


def console_on(settings: Settings) -> ConsoleApp:
    return ConsoleApp(Session(settings, ManualClock(NOW), user="oncall"))


async def settle(pilot: Pilot[None]) -> None:
    """Waits until every read has been answered, and has led to no other."""
    quiet = 0
    while quiet < 2:
        await pilot.pause(0)
        quiet = 0 if pilot.app.workers else quiet + 1
        await asyncio.sleep(0.002)


def press(pilot: Pilot[None], key: str) -> None:
    """`Pilot.press` would also wait for the process to fall idle, which takes longer than `settle` and says less."""
    for event in XTermParser().feed(key) if len(key) == 1 else [Key(key, None)]:
        pilot.app.post_message(event)


async def play(pilot: Pilot[None], keys: str) -> None:
    await settle(pilot)
    for key in keys.split():
        press(pilot, key)
        await settle(pilot)


async def picture(settings: Settings, scene: str) -> str:
    console = console_on(settings)
    async with console.run_test(size=_PICTURE_SIZE) as pilot:
        await play(pilot, SCENES[scene])
        svg = console.export_screenshot(title="schedtui demo", simplify=True)
    # Rich links a web font, which a README's image may not load anyway.
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
