"""Aligned columns. On a terminal they are made to fit; in a pipe nothing is cut, and each row is one line."""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from msgspec import Struct

from schedtui.cli import terminal
from schedtui.cli.terminal import Styled, cut, restyled, text_of, width_of
from schedtui.words import without_middle

_GAP = 2
_LEAST_NOTE = 20  # With less room than this, every note goes under its row.
_BESIDE_A_NOTE = 32  # A long name must leave the notes some room.
_ROWS_MEASURED = 1000  # The rest stream past at the same widths.


class Column(Struct, frozen=True):
    title: str
    right: bool = False
    least: int = 0  # The width down to which its text may be cut; 0 never cuts it.
    is_name: bool = False  # Too long, it loses its middle.
    spare: int = 0  # Where there is no room, the column with the highest number goes first; 0 stays.
    note: bool = False  # The last column. A text that does not fit beside its row goes under it.


def print_table(columns: Sequence[Column], rows: Iterable[Sequence[Styled]]) -> int:
    """Returns the number of rows. With none, it prints nothing."""
    rows = iter(rows)
    first = list(islice(rows, _ROWS_MEASURED))
    if not first:
        return 0
    room, colour = terminal.columns(), terminal.has_colour()
    widths = {index: max(width_of(text_of(row[index])) for row in first) for index in range(len(columns))}
    widths = {index: max(width, len(columns[index].title)) for index, width in widths.items() if width or not room}
    note = widths.pop(len(columns) - 1, 0) if columns[-1].note else 0
    if room:
        widths = _fitted(columns, widths, room, note)
    left = (room or sys.maxsize) - sum(widths.values()) - _GAP * len(widths)

    def show(row: Sequence[Styled], is_heading: bool = False) -> None:
        parts = [_cell(row[index], columns[index], width, cuts=bool(room)) for index, width in widths.items()]
        remark = text_of(row[-1]) if note else ""
        beside = left >= min(note, _LEAST_NOTE) and width_of(remark) <= left
        if remark and beside:
            parts.append(row[-1])
        sys.stdout.write((" " * _GAP).join(terminal.painted(part, colour=colour) for part in parts).rstrip() + "\n")
        if remark and room and not (beside or is_heading):
            terminal.say(("  └ ", "dim"), restyled(cut(remark, room - 4), row[-1]))

    show([(column.title.upper(), "bold") for column in columns], is_heading=True)
    count = 0
    for row in chain(first, rows):
        show(row)
        count += 1
    return count


def _fitted(columns: Sequence[Column], widths: dict[int, int], room: int, note: int) -> dict[int, int]:
    floors = {index: min(width, columns[index].least or width) for index, width in widths.items()}
    for index in sorted((index for index in floors if columns[index].spare), key=lambda index: -columns[index].spare):
        if sum(floors.values()) + _GAP * (len(floors) - 1) > room:
            del floors[index]
    longest = _BESIDE_A_NOTE if note else room
    fitted = {index: min(widths[index], max(longest, floor)) for index, floor in floors.items()}
    for _ in range(sum(fitted.values()) + _GAP * (len(fitted) - 1) - room):
        if cuttable := [index for index in fitted if fitted[index] > floors[index]]:
            fitted[max(cuttable, key=fitted.__getitem__)] -= 1
    return fitted


def _cell(cell: Styled, column: Column, width: int, cuts: bool) -> Styled:
    text = text_of(cell) or ("" if cuts else "-")
    if cuts and column.least:
        text = without_middle(text, width, width_of) if column.is_name else cut(text, width)
    padding = " " * (width - width_of(text))
    return restyled(padding + text if column.right else text + padding, cell)
