"""The frame that every dialog shares."""

from collections.abc import Iterator
from typing import TypeVar

from rich.cells import set_cell_size
from rich.segment import Segment
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.strip import Strip

from schedtui.console.formatting.text import line
from schedtui.console.widgets.footer import Hint, KeyFooter

T = TypeVar("T")


class Dialog(ModalScreen[T], inherit_bindings=False):
    """Its bindings have priority, which makes them act in the order in which keys were pressed."""

    BINDINGS = [Binding("escape,ctrl+c", "close", show=False, priority=True)]
    AUTO_FOCUS = ""

    def __init__(self, title: str, classes: str = "") -> None:
        super().__init__()
        self.box = Vertical(classes=f"box {classes}")
        self.box.border_title = line(title)
        self.footer = KeyFooter(self._hints, Hint("escape", "esc", "back"))
        # The screen behind is shown as faint text that stands still. Textual's translucency takes 12 ms for each paint.
        is_plain = self.app.has_class("-plain")
        self._behind = [] if is_plain else [strip.text for strip in self.app.screen._compositor.render_strips()]

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.compose_body()
            yield self.footer

    def render_line(self, y: int) -> Strip:
        text = self._behind[y] if y < len(self._behind) else ""
        return Strip([Segment(set_cell_size(text, width := self.outer_size.width), self.rich_style)], width)

    def label(self, binding: Binding) -> str:
        return binding.description

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # Its widgets were styled as they were mounted, a moment ago.

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()

    def _hints(self) -> Iterator[Hint]:
        offered: set[str] = set()
        for _, binding, *_ in self.active_bindings.values():
            if binding.show and binding.action not in offered and self.label(binding):
                offered.add(binding.action)
                yield Hint(binding.key, self.app.get_key_display(binding), self.label(binding))
