"""Each screen and dialog, and the keys that lead to it. The manual's pictures and the snapshot tests both use them."""

import asyncio
import inspect
import io
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec.structs import replace
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from textual._xterm_parser import XTermParser
from textual.events import Key
from textual.pilot import Pilot

from schedtui.console.app import ConsoleApp
from schedtui.console.session import Session
from schedtui.demo.history import make_history
from schedtui.demo.shop import ZONE
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import open_store

NOW = datetime(2026, 3, 12, 9, 41, 37, tzinfo=ZoneInfo(ZONE)).timestamp()

SCENES = {
    "schedule": "",
    "schedule-light": "ctrl+t j j j",
    "attention": "tab j j",
    "inbox": "0 j j",
    "recovered": "0 G k enter",
    "acknowledge": "tab j j K m o n d a y",
    "window": "2 / " + " ".join("since:02:00") + " space " + " ".join("until:06:00") + " enter",
    "quietest": "2 b",
    "changes": "8",
    "states": ":",
    "search": "/ o u t p u t : o r d e r enter",
    "match": "/ o u t p u t : o r d e r enter j enter",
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
    "run": "tab j j enter",
    "output": "l / s l o w enter",
    "json": "7 l",
    "all-output": "7 e",
    "why": "j j w",
    "dry-run": "d",
    "rehearsal": "d u tab 5 h enter",
    "report": "r",
    "replay": "d C",
    "pause": "j j P tab 2 h",
    "retry": "tab j j R",
    "force": "7 j R tab",
    "stop": "7 X",
    "params": "/ r e s y enter R 4 2",
    "unlock": "5 U",
    "backfill": "j j B",
    "help": "?",
    "palette": "ctrl+p",
}
PICTURES = (
    *("schedule", "schedule-light", "next-runs", "ledger", "outages", "locks", "servers", "activity"),
    *("changes", "inbox", "search"),
    *("task", "run", "output", "why", "dry-run", "report"),
)
_PICTURE_SIZE = (132, 40)


def make_state(location: str) -> Settings:
    """The demo at `NOW`. Its servers have a fixed version and digest, so that no release changes a picture."""
    settings, changes = make_history(location, NOW, frozen=True), Changes()
    with open_store(location, settings.prefix) as store:
        for server in store.find(All(Server)):
            served = {name: replace(each, digest=digest(server.host)) for name, each in server.schedules.items()}
            changes.put(server, version="0.3.0", schedules=served)
        store.commit(changes)
    return settings


class PicturedApp(ConsoleApp):
    """Screens that look the same give the same SVG, however Textual happened to cut their lines into segments."""

    CSS_PATH = str(Path(inspect.getfile(ConsoleApp)).with_name(ConsoleApp.CSS_PATH))

    def export_screenshot(self, *, title: str | None = None, simplify: bool = True) -> str:
        width, height = self.size
        console = Console(width=width, height=height, file=io.StringIO(), record=True, color_system="truecolor")
        screen = self.screen._compositor.render_update(full=True, screen_stack=self._background_screens)
        console.print(Segments(Segment.simplify(map(_as_seen, console.render(screen or "")))))
        # Rich links a web font, which a README's image may not load anyway.
        return re.sub(r"\s*@font-face \{.*?\}", "", console.export_svg(title="schedtui demo"), flags=re.DOTALL)


def _as_seen(segment: Segment) -> Segment:
    if not (style := segment.style):
        return segment
    if segment.text.isspace() and not style.underline:
        return Segment(segment.text, Style(bgcolor=style.color if style.reverse else style.bgcolor))
    return Segment(segment.text, style.clear_meta_and_links())


def console_on(settings: Settings, *, has_16_colours: bool = False) -> ConsoleApp:
    session = Session(settings, ManualClock(NOW), is_demo=True, user="oncall")
    return PicturedApp(session, has_16_colours=has_16_colours)


async def settle(pilot: Pilot[None]) -> None:
    """Waits until every read has been answered, and has led to no other."""
    quiet = 0
    while quiet < 2:
        await pilot.pause(0)
        quiet = 0 if pilot.app.workers else quiet + 1
        await asyncio.sleep(0.002)


def press(pilot: Pilot[None], key: str) -> None:
    """`Pilot.press` would also wait for the process to fall idle, which takes longer than `settle` and says less."""
    for event in XTermParser().feed(key) if len(key) == 1 else [Key(key, " " if key == "space" else None)]:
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
        return console.export_screenshot()
