"""A table of any length. Its cursor belongs to a row, not to a position."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from msgspec import Struct
from rich.cells import cell_len
from textual import events
from textual.geometry import Size
from textual.message import Message

from schedtui.console.drawing.line import Line, fit, literal, toned, width_of
from schedtui.console.widgets.pane import Chosen, Pane, centred
from schedtui.words import without_middle

R = TypeVar("R")

_GAP = 2
_MARGINS = 3  # The cursor's mark on the left, and the thumb on the right.
_LEAST_REST = 12


class Column(Struct, Generic[R], frozen=True):
    title: str
    cell: Callable[[R], Line]
    width: int = 0  # 0 takes what the others leave.
    least: int = 0  # If set, a column with a `width` is only as wide as its cells have needed, from this up to that.
    right: bool = False
    is_name: bool = False  # Too long, it loses its middle.
    from_width: int = 0  # A narrower table leaves it out.
    below_width: int = 10_000  # So does one this wide.

    def fitted(self, cell: Line, width: int) -> Line:
        if self.is_name:
            cell = [(without_middle(text, width, cell_len), tone) for text, tone in literal(cell)]
        return fit(cell, width, right=self.right)


class Moved(Message):
    """The cursor, the rows in sight or the room for them has changed."""


class Table(Pane, Generic[R]):
    def __init__(self, id: str, columns: list[Column[R]], key: Callable[[R], Hashable], *, headed: bool = True) -> None:
        super().__init__(id)
        self.columns = columns
        self.rows: Sequence[R] = ()
        self.cursor = 0
        self.empty: list[Line] = []
        self.rest = 0  # The width that the column without one was last given.
        self._key = key
        self._head = int(headed)
        self._needed: dict[str, int] = {}
        self._measured_at = Size()

    @property
    def row(self) -> R | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def room(self) -> int:
        """Before it is laid out, the most that it could have."""
        return max((self.size.height or self.app.size.height) - self._head, 1)

    @property
    def in_sight(self) -> Sequence[R]:
        self._keep_cursor_in_sight()
        return self.rows[self.top : self.top + self.room]

    def show(self, rows: Sequence[R]) -> None:
        row, count = self.row, len(self.rows)
        self.rows = rows
        if row is not None and rows:
            before = self.cursor
            self.cursor = self._index_of(self._key(row), min(before, len(rows) - 1))
            self.top += (self.cursor - before) * (self.top > 0)
        else:
            self.cursor = self.top = 0
        self.redraw()
        if len(rows) != count and self.styles.is_auto_height:
            self.refresh(layout=True)

    def select(self, key: Hashable) -> None:
        self.move(self._index_of(key, self.cursor) - self.cursor)

    def move(self, rows: int) -> None:
        self.cursor = max(min(self.cursor + rows, len(self.rows) - 1), 0)
        self.redraw()
        self.post_message(Moved())

    def heading(self, column: Column[R], width: int) -> Line:
        return [(column.title.upper(), "faint")]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows) + self._head if self.rows else max(len(self.empty), 1)

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.rows:
            return centred(self.empty, width, height)
        if self._measured_at != self.size:
            self._measured_at, self._needed = self.size, {}
        rows, columns = (
            self.in_sight,
            [column for column in self.columns if column.from_width <= width < column.below_width],
        )
        cells = [[column.cell(row) if column.width else [] for column in columns] for row in rows]
        widths = self._widths(columns, cells, width)

        def line(of_row: list[Line]) -> Line:
            parts = (c.fitted(cell, size) for c, cell, size in zip(columns, of_row, widths, strict=True))
            return [span for part in parts for span in ((" " * _GAP, ""), *part)][1:]

        lines: list[Line] = []
        for index, (row, of_row) in enumerate(zip(rows, cells, strict=True), self.top):
            body = line([cell if c.width else c.cell(row) for c, cell in zip(columns, of_row, strict=True)])
            if index != self.cursor:
                lines.append([("  ", ""), *body])
            elif self.screen.focused is self:
                lines.append(toned(fit([("▸ ", "accent"), *body], width - 1), "bold on cursor"))
            else:
                lines.append([("▹ " if self._head and self.can_focus else "  ", "faint"), *body])
        head = [("  ", ""), *line([self.heading(column, size) for column, size in zip(columns, widths, strict=True)])]
        return [head] * self._head + self.with_thumb(lines, len(self.rows), width)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y >= self._head and (index := self.top + offset.y - self._head) < len(self.rows):
            self.move(index - self.cursor)
            if event.chain == 2:
                self.post_message(Chosen("open"))

    def on_focus(self) -> None:
        self.move(0)

    def on_blur(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.post_message(Moved())

    def _index_of(self, key: Hashable, likely: int) -> int:
        if self.rows and self._key(self.rows[likely]) == key:
            return likely
        return next((index for index, row in enumerate(self.rows) if self._key(row) == key), likely)

    def _keep_cursor_in_sight(self) -> None:
        self.top = max(min(self.top, self.cursor, len(self.rows) - self.room), self.cursor - self.room + 1, 0)

    def _widths(self, columns: list[Column[R]], cells: list[list[Line]], width: int) -> list[int]:
        widths = [column.width for column in columns]
        elastic = [index for index, column in enumerate(columns) if column.least and column.width]
        for index in elastic:  # A column never narrows again, so that scrolling does not make it jump.
            column = columns[index]
            needed = max(self._needed.get(column.title, column.least), *(width_of(row[index]) for row in cells))
            widths[index] = self._needed[column.title] = min(needed, column.width)
        spare = width - _MARGINS - _GAP * (len(columns) - 1) - sum(widths)
        while elastic and spare < sum(column.least or _LEAST_REST for column in columns if not column.width):
            index = max(elastic, key=lambda index: widths[index] - columns[index].least)
            if widths[index] == columns[index].least:
                break
            widths[index] -= 1
            spare += 1
        if self.rest != max(spare, 0):
            self.rest = max(spare, 0)
            self.post_message(Moved())
        return [size or self.rest for size in widths]
