"""The Textual application: its themes, its screens, and the refresh of the state once a second."""

import asyncio
import gc
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from rich.traceback import Traceback
from textual.app import App
from textual.containers import Vertical
from textual.css.stylesheet import Stylesheet
from textual.events import Resize
from textual.filter import LineFilter
from textual.widgets import Label

from schedtui.console import themes
from schedtui.console.dialogs.help import HelpDialog
from schedtui.console.few_colours import FewColours
from schedtui.console.keyboard import KeyboardDriver, seconds_since_input
from schedtui.console.memory import Memory, Visit, keep, recall
from schedtui.console.screens.frame import TabsScreen, top_screen
from schedtui.console.session import Session
from schedtui.console.widgets.field import TextField
from schedtui.console.widgets.pane import TALL
from schedtui_engine.base.errors import Refused

_FIRST_READ = 0.3  # Seconds.
_IDLE = 10  # Seconds without a key.
_WORTH_COLLECTING = 10_000  # New objects.
_THREADS = 32  # With Python's default number, reads of a store that hangs would hold up the searches too.


class ConsoleApp(App[None], inherit_bindings=False):
    TITLE = "schedtui"
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False  # The console has its own.
    ALLOW_SELECT = False
    DEFAULT_MODE = "0"

    def __init__(self, session: Session, *, file: Path | None = None, has_16_colours: bool = False) -> None:
        """`file` is where it remembers things."""
        super().__init__(driver_class=KeyboardDriver)
        self._file, memory = file, recall(file)
        self.session = self._attached(session, memory)
        self._switches = 0
        self.add_mode(self.DEFAULT_MODE, self._first_screen)
        self.animation_level = "none"
        for theme in themes.themes():
            self.register_theme(theme)
        # Assigning the theme would parse every stylesheet a second time before the first paint.
        self.set_reactive(App.theme, themes.LIGHT if memory.is_light else themes.DARK)
        self.stylesheet.set_variables(self.get_css_variables())
        self._sheets = {self.theme: self.stylesheet}
        self.ansi_theme_dark, self.ansi_theme_light = map(themes.output_colours, (themes.DARK, themes.LIGHT))
        plain = themes.COLOURS if self.no_color or has_16_colours else ()
        self._few_colours = {theme: FewColours(theme, colourless=self.no_color) for theme in plain}
        self.set_class(bool(plain), "-plain", update=False)

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = super().get_line_filters()
        return [*filters[:1], self._few_colours[self.theme]] if self._few_colours else filters

    def _first_screen(self) -> TabsScreen:
        self.set_class(self.size.height < TALL, "-short", update=False)
        return TabsScreen(self.session)

    def on_load(self) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, lambda _: self._update())
        self.run_worker(self._start())

    def on_unmount(self) -> None:
        self.session.on_change = self.session.on_notice = lambda: None
        self._remember()

    def on_resize(self, event: Resize) -> None:
        self.set_class(event.size.height < TALL, "-short")

    async def run_action(self, action: Any, *arguments: Any, **options: Any) -> bool:
        """Each key clears the last notice, and a key that cannot act says why."""
        if action != "press('c')":
            self.session.to_copy = []
        self.session.say()
        try:
            return await super().run_action(action, *arguments, **options)
        except Refused as refusal:
            self.session.say((f"! {refusal}", "warn"))
            return True

    async def action_help(self) -> None:
        await self.push_screen(HelpDialog())

    def action_zone(self) -> None:
        self.session.times.switch()
        self.session.say((f"Times are in {self.session.times.in_words}.", "soft"))
        self._remember()
        self._update()
        self.run_worker(self.session.refresh())  # The problems have times in their words.

    def action_switch_theme(self) -> None:
        self.theme = themes.LIGHT if self.theme == themes.DARK else themes.DARK
        self._remember()

    async def switch_to(self, session: Session) -> None:
        """Each state gets new screens, so that no cursor, mark or dialog of one can act on another."""
        self._remember()
        old, old_mode = self.session, self.current_mode
        old.on_change = old.on_notice = lambda: None
        self.session = self._attached(session, replace(recall(self._file), zone=old.times.zone))
        self._switches += 1
        self.add_mode(mode := str(self._switches), partial(TabsScreen, session))
        await asyncio.wait([asyncio.ensure_future(session.refresh())], timeout=_FIRST_READ)
        await self.switch_mode(mode)
        self.remove_mode(old_mode)
        self.run_worker(old.close_when_idle())

    def _attached(self, session: Session, memory: Memory) -> Session:
        session.on_change, session.on_notice = self._update, self._update_notice
        session.times.zone = memory.zone
        if visit := memory.visits.get(session.state_id):
            session.inbox.last_closed, session.inbox.seen = visit.closed_at, visit.seen
        return session

    def _remember(self) -> None:
        """It is also called each minute, since a console may be killed and never closed."""
        if self._file:
            session, visits = self.session, recall(self._file).visits
            seen = {key: ack for key, ack in session.inbox.seen.items() if ack.until > session.view.now}
            visits |= {session.state_id: Visit(session.view.now, seen)} if session.operator else {}
            keep(self._file, Memory(session.times.zone, self.theme == themes.LIGHT, visits))

    async def _start(self) -> None:
        """The first paint waits a moment for the state, so that an empty screen does not flash by."""
        with self.batch_update():
            await asyncio.wait([first := asyncio.ensure_future(self.session.refresh())], timeout=_FIRST_READ)
        self.set_interval(1, self._every_second)
        self.set_interval(60, self._remember)
        self.call_after_refresh(self._parse_ahead)
        await first
        if self.session.view.source_sizes:  # The dynamic tasks have only been counted.
            self.call_after_refresh(self._every_second)

    def refresh_css(self, animate: bool = True) -> None:
        """For a change of theme. Textual's own would parse all the CSS again, and restyle hidden tabs first."""
        self.stylesheet, self.theme_variables = self._parsed(self.theme), self._variables(self.theme)
        nodes = [node for screen in self.screen_stack for node in screen.walk_children(with_self=True)]
        shown = {node for node in nodes if node.screen.is_active and all(up.display for up in node.ancestors_with_self)}
        self.stylesheet.update_nodes([self, *shown])
        if hidden := [node for node in nodes if node not in shown]:
            self.call_after_refresh(self.stylesheet.update_nodes, hidden)

    def _variables(self, name: str) -> dict[str, str]:
        theme = self.available_themes[name]
        return theme.to_color_system().generate() | theme.variables

    def _parsed(self, theme: str) -> Stylesheet:
        sheet = self._sheets[theme] = self._sheets.get(theme) or Stylesheet(variables=self._variables(theme))
        sheet.source = self.stylesheet.source
        sheet.parse()  # It keeps what it has parsed before.
        return sheet

    def _parse_ahead(self) -> None:
        """Textual would parse a widget's CSS when the first of its kind is mounted, which is on a key."""
        for widget in (Vertical(), Label(), TextField(max_length=1), HelpDialog()):
            widget._post_register(self)
        for theme in themes.COLOURS:
            self._parsed(theme)

    def _update(self) -> None:
        # A read can end while the console closes, when its widgets have left their screens.
        if self.is_running and (screen := top_screen(self)) and screen.is_built:
            screen.update()
        if self.is_running and self.session.inbox.wants_trends():
            self.run_worker(self.session.inbox.find_trends())

    def _update_notice(self) -> None:
        if screen := top_screen(self):
            screen.update_keys()

    def _fatal_error(self) -> None:
        self.panic(Traceback(width=None))  # Textual's own shows local variables, and the state's URL is among them.

    def _every_second(self) -> None:
        if not self.is_headless and not os.isatty(1):  # The terminal has gone, and no SIGHUP came to say so.
            os._exit(1)
        if not self.is_headless and seconds_since_input() > _IDLE and gc.get_count()[0] > _WORTH_COLLECTING:
            gc.collect()  # With many tasks it takes longer than a key may.
        if self.session.refreshing:
            self._update()  # The last read has not ended. Redraw anyway, to move the clock and mark the data as stale.
        else:
            self.run_worker(self.session.refresh())
