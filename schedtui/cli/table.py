"""Tables. On a terminal they are cut to fit; in a pipe nothing is cut, and each row is one line."""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from schedtui.cli.terminal import GAP, Styled, TableColumn, on_terminal, text_of, width_of

_ROWS_MEASURED = 1000  # Later rows are printed as many at a time, at the same widths.


def print_table(columns: Sequence[TableColumn], rows: Iterable[Sequence[Styled]]) -> int:
    """Returns the number of rows. With none, it prints nothing."""
    rows = iter(rows)
    first = list(islice(rows, _ROWS_MEASURED))
    if not first:
        return 0
    needed = [max(width_of(text_of(row[index])) for row in first) for index in range(len(columns))]
    if on_terminal():
        from schedtui.cli.drawing import draw_table

        return draw_table(columns, needed, chain(first, rows))
    widths = [max(width, len(column.title)) for width, column in zip(needed, columns, strict=True)]
    sized = zip(columns, widths, strict=True)
    layout = (" " * GAP).join("%s" if each.note else f"%{width if each.right else -width}s" for each, width in sized)
    blanks = ["" if column.note else "-" for column in columns]
    batch: list[Sequence[Styled]] = [[column.title.upper() for column in columns], *first]
    count = -1
    while batch:
        texts = (
            [(cell if isinstance(cell, str) else cell[0]) or blank for cell in cells]
            for cells, blank in zip(zip(*batch, strict=True), blanks, strict=True)
        )
        lines = [layout % row for row in zip(*texts, strict=True)]
        for number, line in enumerate(lines):
            if not (line.isascii() and line.isprintable()):  # Its texts must be cleaned and measured one by one.
                lines[number] = (" " * GAP).join(map(_plain_cell, batch[number], columns, widths))
        sys.stdout.write("\n".join(map(str.rstrip, lines)) + "\n")
        count += len(batch)
        batch = list(islice(rows, _ROWS_MEASURED))
    return count


def _plain_cell(cell: Styled, column: TableColumn, width: int) -> str:
    """An empty cell is a dash, so that a script can count fields."""
    text = text_of(cell)
    if column.note:
        return text
    text = text or "-"
    padding = " " * (width - width_of(text))
    return padding + text if column.right else text + padding
