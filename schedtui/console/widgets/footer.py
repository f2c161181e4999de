"""A footer with only the keys that work, and of those only as many as fit."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from textual.content import Content
from textual.events import MouseDown
from textual.widget import Widget

from schedtui.console.formatting.text import BLANK, key_hint, line, spread


class Hint(NamedTuple):
    key: str  # As Textual names it.
    shown: str
    label: str

    @property
    def content(self) -> Content:
        return line(" ", key_hint(self.shown, self.label), " ")


class KeyFooter(Widget):
    """`hints` gives the most useful first. Those of `always` are at the right. A click on a hint presses its key."""

    def __init__(self, hints: Callable[[], Iterable[Hint]], *always: Hint) -> None:
        super().__init__()
        self._hints, self._right = hints, list(always)
        self._left: list[Hint] = []
        self._is_due = False

    def update(self) -> None:
        """It asks for the hints once, after the key's own effect has been painted."""
        if self.is_attached and not self._is_due:
            self._is_due = self.call_after_refresh(self._ask)

    def _ask(self) -> None:
        self._is_due = False
        if not self.is_attached or not self.screen.is_current:
            return
        room, fitting = self.outer_size.width - _joined(self._right).cell_length, []
        for hint in self._hints():
            if (room := room - hint.content.cell_length) < 0:
                break
            fitting.append(hint)
        if fitting != self._left:
            self._left = fitting
            self.refresh()

    def render(self) -> Content:
        return spread(_joined(self._left), _joined(self._right), self.outer_size.width)

    def on_resize(self) -> None:
        self._ask()

    def on_mouse_down(self, event: MouseDown) -> None:
        for x, hints in ((0, self._left), (self.outer_size.width - _joined(self._right).cell_length, self._right)):
            for hint in hints:
                if x <= event.x < (x := x + hint.content.cell_length):
                    self.app.simulate_key(hint.key)


def _joined(hints: list[Hint]) -> Content:
    return BLANK.join([hint.content for hint in hints])
