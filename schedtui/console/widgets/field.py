"""A line to type in."""

import asyncio

from textual.binding import Binding
from textual.events import Key
from textual.suggester import SuggestFromList
from textual.widgets import Input

from schedtui_engine.text.sanitising import one_line

_EDITS = {binding.key: binding.action for binding in Binding.make_bindings(Input.BINDINGS)}


class TextField(Input):
    def __init__(
        self, value: str = "", placeholder: str = "", *, max_length: int, choices: tuple[str, ...] = ()
    ) -> None:
        super().__init__(
            value,
            one_line(placeholder),
            max_length=max_length,
            compact=True,
            select_on_focus=bool(value),
            suggester=SuggestFromList(filter(str.isprintable, choices), case_sensitive=False) if choices else None,
        )
        self.cursor_blink = False

    async def on_key(self, event: Key) -> None:
        """Textual runs a binding only once its key has bubbled up to the app, by when later letters have been typed."""
        if action := _EDITS.get(event.key):
            event.stop()
            await self.run_action(action)

    async def typed(self) -> str:
        """Returns its value once the keys that were pressed before now have reached it."""
        reached = asyncio.Event()
        if self.call_later(reached.set):
            await reached.wait()
        return self.value
