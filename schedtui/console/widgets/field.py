"""A line to type in."""

import asyncio

from textual.suggester import SuggestFromList
from textual.widgets import Input


class TextField(Input):
    def __init__(
        self, value: str = "", placeholder: str = "", *, max_length: int, choices: tuple[str, ...] = ()
    ) -> None:
        super().__init__(
            value,
            placeholder,
            max_length=max_length,
            compact=True,
            select_on_focus=bool(value),
            suggester=SuggestFromList(choices, case_sensitive=False) if choices else None,
        )
        self.cursor_blink = False

    async def typed(self) -> str:
        """Returns its value once the keys that were pressed before now have reached it."""
        reached = asyncio.Event()
        if self.call_later(reached.set):
            await reached.wait()
        return self.value
