"""Hints for keys, and a field to type in."""

import asyncio

from textual import events
from textual.widgets import Input

from schedtui.console.drawing.line import Line, spread, width_of
from schedtui.console.widgets.pane import Canvas, Chosen

Hint = tuple[str, str, str]  # Action, key, label.


class Keys(Canvas):
    """Hints that can be clicked. Those that do not fit are left out, from the end of the first group."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._groups: tuple[list[Hint], list[Hint]] = ([], [])
        self._places: list[tuple[range, str]] = []

    def show(self, left: list[Hint], right: list[Hint]) -> None:
        if (left, right) != self._groups:
            self._groups = left, right
            self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        self._places = []
        edge = width - sum(width_of(_drawn(hint)) for hint in self._groups[1])
        return [spread(self._placed(self._groups[0], 0, edge), self._placed(self._groups[1], edge, width), width)]

    def on_click(self, event: events.Click) -> None:
        for place, action in self._places:
            if event.x in place:
                self.post_message(Chosen(action))

    def _placed(self, hints: list[Hint], x: int, edge: int) -> Line:
        line: Line = []
        for hint in hints:
            if (end := x + width_of(_drawn(hint))) > edge:
                break
            self._places.append((range(x, end), hint[0]))
            line += _drawn(hint)
            x = end
        return line


class Field(Input):
    def __init__(self, value: str = "", placeholder: str = "", *, max_length: int) -> None:
        super().__init__(value, placeholder, max_length=max_length, compact=True, select_on_focus=bool(value))
        self.cursor_blink = False

    async def typed(self) -> str:
        """Its value once the keys that were pressed before now have reached it."""
        reached = asyncio.Event()
        if self.call_later(reached.set):
            await reached.wait()
        return self.value


def _drawn(hint: Hint) -> Line:
    _, key, label = hint
    return [(f" {key}", "bold warn" if key.isupper() else "bold accent"), (f" {label} ", "soft")]
