"""A table of any length, which can be sorted and marked. Its cursor belongs to a row, not to a position."""

import heapq
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import accumulate
from operator import indexOf, is_
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct
from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.geometry import Size

from schedtui.console.formatting.text import BLANK, Part, centred, fit, line
from schedtui.console.keyboard import after_the_answer, between_keys
from schedtui.console.widgets.pane import Pane
from schedtui.presentation.formats import middle_of
from schedtui_engine.base.errors import Refused

R = TypeVar("R")

REST = 500  # The width of a last column that takes whatever is left.
ROW_GONE = "The row that you had chosen has gone. ↓ or ↑ chooses another."

_SAMPLE = 60  # Rows. That many, from all over the table, say how wide its columns must be.
_AT_ONCE = 10_000  # Rows that can be sorted or marked with no delay to a key.
_GAP = "  "
_GUTTER = 2  # For the cursor and the mark.


class Column(Struct, Generic[R], frozen=True):
    title: str
    cell: Callable[[R], Part]
    least: int = 0  # If set, it is cut down to this when the table is short of width.
    width: int | Callable[[], int] = 0  # If set, it asks for this many cells whatever its rows hold.
    right: bool = False
    order: Callable[[R], Any] | None = None  # The key that sorts it. By default that is its text.
    is_state: bool = False  # Its order is the worst first.
    is_name: bool = False  # When it is cut, it loses its middle.
    fills: bool = False  # It takes what the others leave, and its cells are drawn for `Table.filled`.
    from_width: int = 0  # A narrower table leaves it out.
    below_width: int = 10_000  # So does one this wide.

    def fitted(self, cell: Content, width: int) -> Content:
        if self.is_name and cell.cell_length > width:
            start, middle, end = cell.divide(middle_of(cell.plain, width, cell_len))
            cell = line(start, Content("…", [span._replace(end=1) for span in middle.spans if not span.start]), end)
        return fit(cell, width, right=self.right)


class Sorting(NamedTuple):
    title: str
    inverted: bool = False


class Table(Pane, Generic[R]):
    MARKABLE = False

    def __init__(self, id: str, columns: list[Column[R]], key: Callable[[R], Hashable], *, head: int = 1) -> None:
        super().__init__(id)
        self.columns = columns
        self.rows: Sequence[R] = ()
        self.cursor = 0
        self.empty: list[Content] = []  # Shown when there are no rows.
        self.sorting: Sorting | None = None
        self.marked: dict[Hashable, R] = {}
        self.filled = 0
        self._key = key
        self._chosen: Hashable = None  # The key of the row that the operator means.
        self._head = head  # How many lines of headings there are.
        self._given: Sequence[R] = ()
        self._shown: list[Column[R]] = []
        self._needed: list[int] = []
        self._widths: list[int] = []
        self._measured_for = (0, 0)  # The width, and the number of rows.
        self._announced_room = Size()
        self._cells: dict[int, list[Content]] = {}  # Kept while only the cursor moves.
        self._bodies: dict[int, tuple[list[Content], Content]] = {}  # Each line, with the cells that it was made of.

    @property
    def row(self) -> R | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def has_slid(self) -> bool:
        """The chosen row has left the list, and another is under the cursor."""
        return bool(self.rows) and self._key(self.rows[self.cursor]) != self._chosen

    @property
    def has_keys(self) -> bool:
        return self.is_attached and self.screen.focused is self

    @property
    def page(self) -> int:
        """How many rows fit. Before it is laid out, that is the most that could."""
        return max((self.room.height or self.app.size.height) - self._head, 1)

    @property
    def in_sight(self) -> Sequence[R]:
        self._keep_cursor_in_sight(page := self.page)
        return self.rows[self.top : self.top + page]

    @property
    def marked_rows(self) -> list[R]:
        """Each is as it is now, or as it was last listed if a filter has since left it out."""
        listed = {key: row for row in self.rows if (key := self._key(row)) in self.marked} if self.marked else {}
        return list((self.marked | listed).values())

    @property
    def marks_note(self) -> Part:
        return (f"{len(self.marked):,} marked" if self.marked else "", "bold accent")

    def show(self, rows: Sequence[R]) -> None:
        row, count = self.row, len(self.rows)
        self._given, self.rows = rows, self.ordered(rows)
        if row is not None and rows:
            before = self.cursor
            self.cursor = self._index_of(self._key(row), min(before, len(rows) - 1))
            self.top += self.cursor - before if self.top > 0 else 0
        else:
            self.cursor = self.top = 0
        if self._chosen is None:
            self.choose()
        self.redraw()
        if len(rows) != count and self.styles.is_auto_height:
            self.refresh(layout=True)

    def redraw(self) -> None:
        self._cells = {}
        self._bodies = {} if self.filled else self._bodies
        super().redraw()

    def restart(self) -> None:
        """The first of the next rows that are shown will be the chosen one."""
        self.rows, self._chosen = (), None

    def choose(self) -> None:
        had_slid, self._chosen = self.has_slid, self._key(self.rows[self.cursor]) if self.rows else None
        if had_slid:
            self.move(0)

    def select(self, key: Hashable) -> None:
        self.cursor = self._index_of(key, self.cursor)
        self.choose()
        self.move(0)

    def move(self, lines: int) -> None:
        step = 0 if lines == 1 and self.has_slid else lines  # The next row is under the cursor already.
        self.cursor = max(min(self.cursor + step, len(self.rows) - 1), 0)
        if lines and self.rows:
            self._chosen = self._key(self.rows[self.cursor])
        super().redraw()
        self.post_message(self.Moved())

    def scrolled(self, top: int) -> None:
        self.top = top
        self.move(max(min(self.cursor, top + self.page - 1), top) - self.cursor)

    def check_mark_all(self) -> None:
        if not self.MARKABLE or not self.rows:
            raise Refused("There is nothing to mark here. Tasks and runs can be marked.")

    def check_mark(self) -> None:
        Table.check_mark_all(self)  # Not the subclass's check, which allows `a` while the rows are still being read.
        if self.has_slid:
            raise Refused(ROW_GONE)

    def action_mark(self) -> None:
        key = self._key(row := self.rows[self.cursor])
        if self.marked.pop(key, None) is None:
            self.marked[key] = row
        self.move(1)

    async def action_mark_all(self) -> None:
        """If all are marked already, it unmarks them."""
        rows, before = self.rows, self.marked

        def toggled() -> dict[Hashable, R]:
            listed = {self._key(row): row for row in between_keys(rows)}
            return {} if listed.keys() <= before.keys() else before | listed

        if is_long := len(rows) > _AT_ONCE:
            self.marked = {self._key(row): row for row in self.in_sight}
            self.move(0)
        self.marked = await after_the_answer(toggled) if is_long else toggled()
        self.move(0)

    def unmark(self) -> None:
        self.marked = {}
        self.move(0)

    def ordered(self, rows: Sequence[R]) -> Sequence[R]:
        return self.sorted_by(self.sorting, rows)

    def sorted_by(self, sorting: Sorting | None, rows: Sequence[R]) -> Sequence[R]:
        """It may run on another thread, while the table's own sorting changes."""
        column = next((each for each in self.columns if sorting and each.title == sorting.title), None)
        if not column or not sorting:
            return rows
        order = column.order or (lambda row: line(column.cell(row)).plain.casefold())
        keys = list(map(order, between_keys(rows)))
        # One sort of many rows would keep the interpreter from the keys until it ends, so parts are sorted and merged.
        by_key: dict[str, Any] = {"key": keys.__getitem__, "reverse": sorting.inverted}
        indexes = range(len(rows))
        parts = [sorted(indexes[at : at + _AT_ONCE], **by_key) for at in indexes[::_AT_ONCE]]
        return [rows[at] for at in between_keys(heapq.merge(*parts, **by_key))]

    def sort(self, sorting: Sorting | None) -> None:
        if not self._head:
            raise Refused("This list keeps its order: the most urgent is first.")
        self.sorting = sorting
        self.restart()
        self.show(self._given)
        self.post_message(self.Moved())

    def action_sort(self, step: int) -> None:
        """Past the last column, the rows are in their own order again."""
        titles = [None, *(column.title for column in self._shown or self.columns if column.title)]
        current = self.sorting.title if self.sorting and self.sorting.title in titles else None
        title = titles[(titles.index(current) + step) % len(titles)]
        self.sort(Sorting(title) if title else None)

    def action_worst_first(self) -> None:
        if not (title := next((column.title for column in self.columns if column.is_state), "")):
            raise Refused("This list has no states to sort by. > sorts by a column.")
        self.sort(None if self.sorting == Sorting(title) else Sorting(title))

    def action_invert(self) -> None:
        title, inverted = self.sorting or (self.columns[0].title, False)
        self.sort(Sorting(title, not inverted))

    def heading(self, column: Column[R]) -> Content:
        if self.sorting and self.sorting.title == column.title:
            return line((column.title.upper() + ("↑" if self.sorting.inverted else "↓"), "bold accent"))
        return line((column.title.upper(), "faint"))

    def headings(self) -> list[list[Content]]:
        """The lines that stay above the rows."""
        return [[self.heading(column) for column in self._shown]]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows) + self._head if self.rows else max(len(self.empty), 1)

    def draw(self, width: int, height: int) -> list[Content]:
        self.length = len(self.rows) + self._head
        if not self.rows:
            return centred(self.empty, width, height)
        self._keep_cursor_in_sight(page := max(height - self._head, 1))
        indexes = range(self.top, min(self.top + page, len(self.rows)))
        self._measure(indexes, width)
        lines = [self._line(index, width) for index in indexes]
        if not self._head:
            return lines
        return [*(line(" " * _GUTTER, self._joined(cells)) for cells in self.headings()), *lines]

    def on_click(self, event: events.Click) -> None:
        if not (offset := event.get_content_offset(self)) or not self.rows:
            return
        if offset.y < self._head:
            ends = accumulate(width + len(_GAP) for width in self._widths)
            under = (column for column, end in zip(self._shown, ends, strict=True) if offset.x - _GUTTER < end)
            if (column := next(under, None)) and column.title:
                self.sort(Sorting(column.title, inverted=self.sorting == Sorting(column.title)))
        elif (index := self.top + offset.y - self._head) < len(self.rows):
            self.select(self._key(self.rows[index]))
            if event.chain == 2:
                self.app.simulate_key("enter")

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.move(0)

    def on_resize(self) -> None:
        if self.room != self._announced_room:
            self._announced_room = self.room
            self.post_message(self.Moved())

    def _index_of(self, key: Hashable, likely: int) -> int:
        if self.rows and self._key(self.rows[likely]) == key:
            return likely
        with suppress(ValueError):
            return indexOf(map(self._key, self.rows), key)
        return likely

    def _keep_cursor_in_sight(self, page: int) -> None:
        self.top = max(min(self.top, self.cursor, len(self.rows) - page), self.cursor - page + 1, 0)

    def _measure(self, indexes: range, width: int) -> None:
        """Widths come from rows all over the table and never shrink, so that scrolling does not make columns jump."""
        if width != self._measured_for[0]:
            self._shown = [column for column in self.columns if column.from_width <= width < column.below_width]
            self._needed, self._cells = [0] * len(self._shown), {}
        shown, known = self._shown, self._cells
        self._cells = {
            index: known.get(index) or [BLANK if each.fills else line(each.cell(self.rows[index])) for each in shown]
            for index in indexes
        }
        is_new, self._measured_for = self._measured_for != (width, len(self.rows)), (width, len(self.rows))
        sample = self.rows[:: -(-len(self.rows) // _SAMPLE)] if is_new else ()
        for at, column in enumerate(shown):
            if column.width:
                self._needed[at] = column.width() if callable(column.width) else column.width
            elif not column.fills:
                cells = [*(each[at] for each in self._cells.values()), *(line(column.cell(row)) for row in sample)]
                self._needed[at] = max(self._needed[at], *(cell.cell_length for cell in cells))
            if self._head and not column.fills:
                self._needed[at] = max(self._needed[at], self.heading(column).cell_length)
        widths = share_width(shown, self._needed, width - _GUTTER - len(_GAP) * (len(shown) - 1))
        kept = self._bodies if widths == self._widths else {}
        self._widths, self._bodies = widths, {index: kept[index] for index in indexes if index in kept}
        filled = sum(size for column, size in zip(shown, widths, strict=True) if column.fills)
        if filled != self.filled:
            self.filled = filled
            self.post_message(self.Moved())

    def _line(self, index: int, width: int) -> Content:
        row = self.rows[index]
        cells, known = self._cells[index], self._bodies.get(index)
        if not known or not all(map(is_, cells, known[0])):
            pairs = zip(self._shown, cells, strict=True)
            known = cells, self._joined([line(each.cell(row)) if each.fills else cell for each, cell in pairs])
        self._bodies[index], body = known, known[1]
        mark = ("●", "accent") if self.marked and self._key(row) in self.marked else " "
        if index == self.cursor and self.has_keys and not self.has_slid:
            return fit(line(("▸", "accent"), mark, body), width).stylize_before("bold on $cursor")
        has_cursor = index == self.cursor and self.can_focus and (self._head or self.has_keys)
        return line(("▹", "faint") if has_cursor else " ", mark, body)

    def _joined(self, cells: list[Content]) -> Content:
        return Content(_GAP).join(map(Column.fitted, self._shown, cells, self._widths))


class MarkableTable(Table[R]):
    MARKABLE = True


def share_width(columns: Sequence[Column[Any]], needed: list[int], width: int) -> list[int]:
    """Each column gets its least width. What is spare goes evenly to those that are cut, and then to one that fills."""
    widths = [
        column.least if column.fills else min(column.least or need, need)
        for column, need in zip(columns, needed, strict=True)
    ]
    spare = width - sum(widths)
    while spare > 0 and (cut := [index for index, need in enumerate(needed) if widths[index] < need]):
        share = max(spare // len(cut), 1)
        for index in cut:
            extra = min(share, needed[index] - widths[index], spare)
            widths[index] += extra
            spare -= extra
    return [max(size + spare, 0) if column.fills else size for column, size in zip(columns, widths, strict=True)]
