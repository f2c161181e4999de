"""The Textual application: its themes, its screens, and the refresh of the state once a second."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rich.traceback import Traceback
from textual.app import App
from textual.events import Resize

from schedtui.console import themes
from schedtui.console.screens.frame import TabsScreen, top_screen
from schedtui.console.session import Session
from schedtui.console.widgets.pane import TALL
from schedtui_engine.base.errors import Refused

_FIRST_READ = 0.3  # Seconds.
_THREADS = 32  # With Python's few, reads of a store that hangs would hold up the searches too.


class ConsoleApp(App[None], inherit_bindings=False):
    TITLE = "schedtui"
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False  # The screens open it, so that it never opens over a dialog.
    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.animation_level = "none"
        for theme in themes.themes():
            self.register_theme(theme)
        # Assigning the theme would parse every stylesheet a second time before the first paint.
        self.set_reactive(App.theme, themes.DARK)
        self.stylesheet.set_variables(self.get_css_variables())
        self.ansi_theme_dark, self.ansi_theme_light = map(themes.output_colours, (themes.DARK, themes.LIGHT))

    def get_default_screen(self) -> TabsScreen:
        self.set_class(self.size.height < TALL, "-short", update=False)
        return TabsScreen(self.session)

    def on_load(self) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))

    def on_mount(self) -> None:
        self.session.on_change, self.session.on_notice = self._update, self._update_notice
        self.theme_changed_signal.subscribe(self, lambda _: self._update())
        self.run_worker(self._start())

    def on_unmount(self) -> None:
        self.session.on_change = self.session.on_notice = lambda: None

    def on_resize(self, event: Resize) -> None:
        self.set_class(event.size.height < TALL, "-short")

    async def run_action(self, action: Any, *arguments: Any, **options: Any) -> bool:
        """Each key clears the last notice, and a key that cannot act says why."""
        if not str(action).endswith("copy"):
            self.session.to_copy = []
        self.session.say()
        try:
            return await super().run_action(action, *arguments, **options)
        except Refused as refusal:
            self.session.say((f"! {refusal}", "warn"))
            return True

    async def _start(self) -> None:
        """The first paint waits a moment for the state, so that an empty screen does not flash by."""
        with self.batch_update():
            await asyncio.wait([first := asyncio.ensure_future(self.session.refresh())], timeout=_FIRST_READ)
        self.set_interval(1, self._every_second)
        await first
        if self.session.view.sources:  # The dynamic tasks have only been counted.
            self.call_after_refresh(self._every_second)

    def _update(self) -> None:
        # A read can end while the console closes, when its widgets have left their screens.
        if self.is_running and (screen := top_screen(self)) and screen.is_built:
            screen.update()

    def _update_notice(self) -> None:
        if screen := top_screen(self):
            screen.update_notice()

    def _fatal_error(self) -> None:
        self.panic(Traceback(width=None))  # Textual's own shows local variables, and the state's URL is among them.

    def _every_second(self) -> None:
        if not self.is_headless and not os.isatty(1):  # The terminal has gone, and no SIGHUP came to say so.
            os._exit(1)
        if self.session.refreshing:
            self._update()  # The clock goes on, and the data turns stale.
        else:
            self.run_worker(self.session.refresh())
