"""Textual's footer, with only the keys that fit."""

from collections.abc import Callable, Hashable
from typing import Any

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Footer

_AT_THE_RIGHT = {"help": "-help", "quit": "-quit", "close": "-quit"}  # Actions that are always shown.


class KeyFooter(Footer):
    """`label` may reword a binding, or leave it out by returning an empty string."""

    def __init__(self, label: Callable[[Binding], str]) -> None:
        super().__init__(show_command_palette=False)
        self._label = label
        self._composed_for: Hashable = None

    def compose(self) -> ComposeResult:
        labels = self._labels()
        keys: list[Any] = [key for key in super().compose() if labels.get(getattr(key, "action", ""))]
        room = self.size.width or self.app.size.width
        fitting = set()
        for key in sorted(keys, key=lambda key: key.action.removeprefix("screen.") not in _AT_THE_RIGHT):
            key.description = labels[key.action]
            key.set_class(key.key_display.isupper(), "-change", update=False)
            room -= cell_len(f" {key.key_display} {key.description} ")
            if room >= 0:
                fitting.add(key)
        for key in keys:
            if key in fitting:
                key.add_class(_AT_THE_RIGHT.get(key.action.removeprefix("screen."), "-left"), update=False)
                yield key

    def bindings_changed(self, screen: Screen[Any]) -> None:
        """Textual would build every key again whenever the focus moves."""
        wanted = self.size.width or self.app.size.width, tuple(self._labels().items())
        if self.display and self.screen is screen and screen.app.app_focus and wanted != self._composed_for:
            self._composed_for = wanted
            super().bindings_changed(screen)

    def on_resize(self) -> None:
        self.bindings_changed(self.screen)

    def _labels(self) -> dict[str, str]:
        active = self.screen.active_bindings.values()
        return {each.binding.action: self._label(each.binding) for each in active if each.binding.show}
