"""Scrolling widgets that draw only the lines in sight, and repaint only those that changed."""

from collections.abc import Callable, Sequence

from rich.segment import Segment
from textual.containers import Horizontal
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from schedtui.console.formatting.text import BLANK, Part, fit, joined, line, wrap

TALL = 32  # Rows. On a shorter screen a pane has a rule above it, and no box.
FAR = 10**9  # A move of this many lines reaches either end.


class Pane(ScrollView, inherit_bindings=False):
    """The wheel and the scrollbar are Textual's."""

    HINTS = ""  # The footer's keys while it has the focus, if they differ from its view's.

    class Moved(Message):
        """The cursor, the lines in sight or the room for them has changed."""

    def __init__(self, id: str | None = None, *, focusable: bool = True) -> None:
        super().__init__(id=id, can_focus=focusable)
        self.top = 0  # The first line in sight.
        self.length = 0  # All the lines that it can scroll through. `draw` sets it.
        self._lines: list[Content] = []
        self._drawn_at = Size()
        self._base = Style()
        self._strips: dict[int, tuple[Content, Strip]] = {}  # Textual asks for every line again when the focus moves.
        self._title = BLANK
        self._syncing = False

    @property
    def room(self) -> Size:
        """Its size within the border and the scrollbar. Asking for `size` would lay out the whole screen again."""
        (width, height), gutter = self.outer_size, self.gutter
        return Size(max(width - gutter.width - 1, 0), max(height - gutter.height, 0))

    @property
    def is_on_show(self) -> bool:
        return self.is_attached and all(node.display for node in self.ancestors_with_self)

    def draw(self, width: int, height: int) -> list[Content]:
        """Returns the lines in sight."""
        raise NotImplementedError

    def redraw(self) -> None:
        if not (room := self.room).area:
            self._drawn_at = Size()
            self.refresh()
            return
        before, self._strips = self._lines, self._strips if room == self._drawn_at else {}
        self._drawn_at, self._lines = room, self.draw(*room)
        for y in range(max(len(before), len(self._lines))):
            if y >= min(len(before), len(self._lines)) or not before[y].is_same(self._lines[y]):
                self.refresh(Region(0, y, room.width, 1))
        self._sync_scrollbar()

    def move(self, lines: int) -> None:
        self.scrolled(max(self.top + lines, 0))

    def choose(self) -> None:
        """Makes the row under the cursor the chosen one, if there is a cursor."""

    def enter(self) -> None:
        """`tab` has given it the focus."""
        self.choose()

    def action_move(self, lines: int) -> None:
        self.move(lines)

    def action_page(self, pages: int) -> None:
        self.move(max(self.room.height - 2, 1) * pages)

    def action_end(self, direction: int) -> None:
        self.move(FAR * direction)

    def action_shift(self, columns: int) -> None:
        """Most panes have nothing to their sides."""

    def scrolled(self, top: int) -> None:
        self.top = top
        self.redraw()

    def entitle(self, title: Part, *notes: Part) -> None:
        """The notes follow the title in a quieter tone, and empty ones are left out."""
        whole = joined([title, *(line(note).stylize_before("not bold $soft") for note in notes)])
        whole = whole.pad(1, 1) if self.app.size.height < TALL else whole  # Textual pads only beside a corner.
        if not whole.is_same(self._title):
            self.border_title = self._title = whole

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self.vertical_scrollbar.position = new_value  # Even if it is hidden, since the next layout may show it.
        if not self._syncing and round(new_value) != self.top:
            self.scrolled(round(new_value))

    def on_resize(self) -> None:
        if self._drawn_at != self.room:
            self.redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        if (self._base, self._drawn_at) != (base := self.visual_style, room := self.room):
            self._base, self._strips = base, {}
        if self._drawn_at != room:
            self._drawn_at, self._lines = room, self.draw(*room) if room.area else []
            self.call_later(self._sync_scrollbar)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        content, width = self._lines[y] if y < len(self._lines) else BLANK, self._drawn_at.width
        if (known := self._strips.get(y)) and known[0].is_same(content):
            return known[1]
        segments = [Segment(text, style.rich_style) for text, style in fit(content, width).render(self._base, "")]
        self._strips[y] = content, (strip := Strip(segments, width))
        return strip

    def _sync_scrollbar(self) -> None:
        self._syncing = True
        self.virtual_size = Size(0, max(self.length, self._drawn_at.height))
        if self.scroll_y != self.top:
            self.scroll_to(y=self.top, animate=False, force=True)
        self._syncing = False


class SideBySide(Horizontal):
    BLANK = True  # Its panes cover it, so Textual need not draw it.


class Drawing(Pane):
    """Shows whatever a function gives for its width and height."""

    def __init__(self, lines: Callable[[int, int], list[Content]], id: str) -> None:
        super().__init__(id, focusable=False)
        self._source = lines

    def draw(self, width: int, height: int) -> list[Content]:
        return self._source(width, height)[:height]


class TextPane(Pane):
    """Lines that wrap. With `height: auto` it is as tall as they are."""

    def __init__(self, id: str, *, focusable: bool = False) -> None:
        super().__init__(id, focusable=focusable)
        self._text: Sequence[Content] = ()

    def show(self, lines: Sequence[Content], *, from_end: bool = False) -> None:
        if len(lines) == len(self._text) and all(map(Content.is_same, lines, self._text)):
            return
        before, self._text = self.length, lines
        self.top = FAR if from_end else self.top
        self.redraw()
        if self.styles.is_auto_height and (self.length != before or not self.room.area):
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._wrapped(width - 2))  # Textual adds the scrollbar's column to `width`, and `room` takes it off.

    def draw(self, width: int, height: int) -> list[Content]:
        lines = self._wrapped(width)
        self.length, self.top = len(lines), max(min(self.top, len(lines) - height), 0)
        return lines[self.top : self.top + height]

    def _wrapped(self, width: int) -> list[Content]:
        return [row for each in self._text for row in wrap(each, width)]
