"""What Rich draws on a terminal: tables and progress bars. Rich is slow to import, so pipes never import this."""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from schedtui.cli.terminal import GAP, STYLES, Styled, TableColumn, columns, has_colour, text_of
from schedtui.presentation.formats import without_middle
from schedtui_engine.text.sanitising import one_line

_LEAST_NOTE = 20  # With less room than this, every note goes under its row.
_BESIDE_A_NOTE = 32  # The widest that a column may be in a table with notes.
_NAMES_KEEP = 12  # A name is cut only once it is this much wider than the other columns.
_ROWS_AT_ONCE = 100


def draw_table(layout: Sequence[TableColumn], needed: list[int], rows: Iterable[Sequence[Styled]]) -> int:
    """Fits the table to the terminal, and returns the number of rows. `needed` is each column's widest text."""
    console = _console()
    widths = {index: max(width, len(layout[index].title)) for index, width in enumerate(needed) if width}
    note = widths.pop(len(layout) - 1, 0) if layout[-1].note else 0
    widths = _fitted(layout, widths, console.width, note)
    used = sum(widths.values()) + GAP * len(widths)
    room = console.width - used if console.width - used >= min(note, _LEAST_NOTE) else 0
    options = console.options.update_width(used)

    heading: Sequence[Styled] = [(column.title.upper(), "bold") for column in layout]
    rows, count = chain([heading], rows), -1
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        table = Table.grid(padding=(0, GAP, 0, 0), pad_edge=True)
        for index, width in widths.items():
            table.add_column(width=width, no_wrap=True, justify="right" if layout[index].right else "left")
        for row in batch:
            table.add_row(*(_cell(row[index], layout[index], width) for index, width in widths.items()))
        # No cell of Rich's can span columns, so each note is added to its row's finished line.
        segments: list[Segment] = []
        for row, line in zip(batch, console.render_lines(table, options, pad=False), strict=True):
            remark = _text(row[-1] if note else "")
            if 0 < remark.cell_len <= room:
                segments += [*line, *remark.render(console)]
            else:
                segments += Segment.adjust_line_length(line, used - GAP)
                if remark and row is not heading:
                    remark.truncate(console.width - 4, overflow="ellipsis")
                    segments += Text.assemble("\n", ("  └ ", "dim"), remark).render(console)
            segments.append(Segment.line())
        console.print(Segments(segments), crop=False, end="")
        count += len(batch)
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


def _cell(cell: Styled, column: TableColumn, width: int) -> Text:
    text = _text(cell)
    if column.is_name:
        text.plain = without_middle(text.plain, width, cell_len)
    return text


def _text(part: Styled) -> Text:
    """Users' text goes in as `Text`, so that Rich never reads it as markup."""
    return Text.assemble((text_of(part), "" if isinstance(part, str) else STYLES[part[1]]))


def _console() -> Console:
    return Console(file=sys.stdout, width=columns(), color_system="standard" if has_colour() else None)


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
