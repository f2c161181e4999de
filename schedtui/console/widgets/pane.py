"""Widgets that draw only their visible lines, and repaint only those that changed."""

from collections.abc import Callable

from rich.segment import Segment
from rich.style import NULL_STYLE
from textual import events
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

from schedtui.console.drawing.line import Line, fit, literal, merged, width_of, wrap
from schedtui.console.themes import ink

TALL = 32  # Rows. On a shorter screen a pane has a rule above it, and no box.


class Chosen(Message):
    """A click stands for a key."""

    def __init__(self, action: str) -> None:
        super().__init__()
        self.action = action


class Canvas(Widget):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines: list[Line] = []
        self._base = NULL_STYLE
        self._drawn_at: Size | None = None
        self._title: tuple[str, Line] = "", []

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def redraw(self) -> None:
        if self._drawn_at is None or not self.size:
            self._drawn_at = None
            self.refresh()
            return
        before = self._lines
        self._draw()
        for y in range(self.size.height):
            if before[y : y + 1] != self._lines[y : y + 1]:
                self.refresh(Region(0, y, self.size.width, 1))

    def entitle(self, *title: tuple[str, str]) -> None:
        gap = (" " * (self.app.size.height < TALL), "")  # Textual leaves one only beside a corner.
        theme, line = self.app.theme, [gap, *title, gap]
        if (theme, line) != self._title:
            self._title = theme, line
            parts = ((text, Style.from_rich_style(ink(theme, NULL_STYLE, tone))) for text, tone in literal(line))
            self.border_title = Content.assemble(*parts)

    def on_resize(self) -> None:
        if title := self._title[1][1:-1]:
            self.entitle(*title)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = self.rich_style  # Working it out costs as much as drawing a line.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if self._drawn_at != self.size:
            self._draw()
        theme, base, width = self.app.theme, self._base, self.size.width
        line = fit(self._lines[y] if y < len(self._lines) else [], width)
        return Strip([Segment(text, ink(theme, base, tone)) for text, tone in merged(line)], width)

    def _draw(self) -> None:
        self._drawn_at = self.size
        self._lines = self.draw(*self.size)


class Sketch(Canvas):
    """Draws whatever a function gives for its width and height."""

    def __init__(self, lines: Callable[[int, int], list[Line]], id: str | None = None) -> None:
        super().__init__(id)
        self._source = lines

    def draw(self, width: int, height: int) -> list[Line]:
        return self._source(width, height)


class Pane(Canvas, can_focus=True):
    """A canvas that the movement keys and the wheel act on."""

    top = 0

    def move(self, rows: int) -> None:
        self.top = max(self.top + rows, 0)
        self.redraw()

    def shift(self, columns: int) -> None:
        """Most panes have nothing to their sides."""

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.move(3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.move(-3)

    def with_thumb(self, lines: list[Line], total: int, width: int) -> list[Line]:
        """Marks in the last column where `lines` are among `total`."""
        shown = len(lines)
        if total <= shown:
            return lines
        size = max(shown * shown // total, 1)
        first = round(self.top / (total - shown) * (shown - size))
        thumb = range(first, first + size)
        return [[*fit(line, width - 1), ("▐", "faint")] if y in thumb else line for y, line in enumerate(lines)]


class Prose(Pane):
    """Lines that wrap. With `height: auto` it is as tall as they are."""

    def __init__(self, id: str | None = None, *, wraps: bool = True, focusable: bool = False) -> None:
        super().__init__(id)
        self.can_focus = focusable
        self._wraps = wraps
        self._text: list[Line] = []

    def show(self, lines: list[Line], *, from_end: bool = False) -> None:
        if lines == self._text:
            return
        height = len(self._wrapped(self.size.width))
        self._text = lines
        self.top = 10**9 if from_end else self.top
        self.redraw()
        if self.styles.is_auto_height and len(self._wrapped(self.size.width)) != height:
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._wrapped(width))

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self._wrapped(width)
        self.top = max(min(self.top, len(lines) - height), 0)
        return self.with_thumb(lines[self.top : self.top + height], len(lines), width)

    def _wrapped(self, width: int) -> list[Line]:
        return [row for line in self._text for row in wrap(line, width - 1)] if self._wraps else self._text


def centred(lines: list[Line], width: int, height: int) -> list[Line]:
    """For a pane with nothing in it."""
    rows = [row for line in lines for row in wrap(line, min(width - 2, 90))]
    above: list[Line] = [[] for _ in range((height - len(rows)) * 2 // 5)]
    return above + [[(" " * max((width - width_of(row)) // 2, 0), ""), *row] for row in rows]
