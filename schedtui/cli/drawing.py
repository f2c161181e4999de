"""Tables that fit a terminal, and progress bars. Rich is slow to import, so pipes never import this."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from rich.cells import set_cell_size
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from schedtui.cli.terminal import GAP, Styled, TableColumn, columns, has_colour, painted, restyled, text_of, width_of
from schedtui.presentation.formats import without_middle
from schedtui_engine.text.sanitising import one_line

_LEAST_NOTE = 20  # With less room than this, every note goes under its row.
_BESIDE_A_NOTE = 32  # The widest that a column may be in a table with notes.
_NAMES_KEEP = 12  # A name is cut only once it is this much wider than the other columns.


def draw_table(layout: Sequence[TableColumn], needed: list[int], rows: Iterable[Sequence[Styled]]) -> int:
    """Fits the table to the terminal, and returns the number of rows. `needed` is each column's widest text."""
    whole = columns() or 80
    widths = {index: max(width, len(layout[index].title)) for index, width in enumerate(needed) if width}
    note = widths.pop(len(layout) - 1, 0) if layout[-1].note else 0
    widths = _fitted(layout, widths, whole, note)
    used = sum(widths.values()) + GAP * len(widths)
    room = whole - used if whole - used >= min(note, _LEAST_NOTE) else 0
    colour, gap = has_colour(), " " * GAP

    @lru_cache(maxsize=16384)  # Most columns have few different cells.
    def drawn(cell: Styled, index: int) -> str:
        text, width, column = text_of(cell), widths[index], layout[index]
        text = without_middle(text, width, width_of) if column.is_name else _cut(text, width)
        padding, style = " " * (width - width_of(text)), column.style if isinstance(cell, str) else cell[1]
        return painted((padding + text if column.right else text + padding, style), colour=colour)

    heading: Sequence[Styled] = [(column.title.upper(), "bold") for column in layout]
    count = -1
    for row in chain([heading], rows):
        line, remark = gap.join([drawn(row[index], index) for index in widths]), text_of(row[-1]) if note else ""
        if 0 < width_of(remark) <= room:
            line += gap + painted(row[-1], colour=colour)
        elif remark and row is not heading:
            line += "\n" + painted(("  └ ", "dim"), restyled(_cut(remark, whole - 4), row[-1]), colour=colour)
        sys.stdout.write(line + "\n")
        count += 1
    return count


def _fitted(layout: Sequence[TableColumn], widths: dict[int, int], room: int, note: int) -> dict[int, int]:
    """Drops spare columns until the rest can fit, and then narrows the widest of those that may be cut."""
    floors = {index: min(width, layout[index].least or width) for index, width in widths.items()}
    for index in sorted((index for index in floors if layout[index].spare), key=lambda index: -layout[index].spare):
        if sum(floors.values()) + GAP * (len(floors) - 1) > room:
            del floors[index]
    longest = _BESIDE_A_NOTE if note else room
    fitted = {index: min(widths[index], max(longest, floor)) for index, floor in floors.items()}
    kept = [_NAMES_KEEP if column.is_name else 0 for column in layout]
    for _ in range(sum(fitted.values()) + GAP * (len(fitted) - 1) - room):
        if cuttable := [index for index in fitted if fitted[index] > floors[index]]:
            fitted[max(cuttable, key=lambda index: fitted[index] - kept[index])] -= 1
    return fitted


def _cut(text: str, width: int) -> str:
    return text if width_of(text) <= width else set_cell_size(text, width - 1) + "…"


class ProgressBar:
    """Shown from its creation until `close`, which leaves no trace of it."""

    def __init__(self, description: str) -> None:
        self._progress = Progress(
            SpinnerColumn(),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(),
            transient=True,
            redirect_stdout=False,
        )
        self._total = 0
        self._task = self._progress.add_task(description, total=None)
        self._progress.start()

    def extend(self, steps: int) -> None:
        self._total += steps
        self._progress.update(self._task, total=self._total)

    def describe(self, text: str) -> None:
        self._progress.update(self._task, description=one_line(text)[:30])

    def advance(self) -> None:
        self._progress.advance(self._task)

    def count(self, what: str, number: int) -> None:
        """For work whose size is not known."""
        self._progress.update(self._task, description=what, completed=number)

    def print(self, lines: str) -> None:
        """Above the bar. `lines` are clean already, and may be coloured."""
        self._progress.console.print(Text.from_ansi(lines), soft_wrap=True)

    def close(self) -> None:
        self._progress.stop()
