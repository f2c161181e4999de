"""Durations, shares and results, drawn with blocks and symbols."""

from collections.abc import Sequence
from itertools import groupby

from textual.content import Content

from schedtui.console.formatting.text import line
from schedtui.presentation import marks
from schedtui_engine.model.ledger import FAILURES, Row

Value = tuple[float, str]  # A size and its tone.

_BLOCKS = " ▁▂▃▄▅▆▇█"


def durations(newest_first: Sequence[Row]) -> list[Value]:
    """Returns the seconds and the tone of each finished run, the oldest first."""
    lasts = ((row.last, row) for row in reversed(newest_first) if row.last)
    return [
        (last.duration, "bad" if last.status in FAILURES else marks.dot_of(row).tone)
        for last, row in lasts
        if last.duration is not None
    ]


def bars(values: list[Value], height: int = 1, gap: str = "") -> list[Content]:
    """Returns rows from the top. The tallest value fills them, and the smallest still shows."""
    tallest = max((value for value, _ in values), default=0) or 1
    eighths = [(max(round(value / tallest * (height * 8 - 1)), 1), tone) for value, tone in values]
    return [
        line(*((_BLOCKS[min(max(size - row * 8, 0), 8)] * (len(gap) + 1) + gap, tone) for size, tone in eighths))
        for row in reversed(range(height))
    ]


def sparkline(values: list[Value]) -> Content:
    """Its scale starts a little below the smallest value, since one row has too few heights to start at zero."""
    floor = min(value for value, _ in values) * 0.8
    return bars([(value - floor, tone) for value, tone in values])[0]


def shares(values: list[Value], width: int) -> Content:
    """One bar, split in proportion. Each part above zero gets at least one cell."""
    values = [value for value in values if value[0] > 0]
    total, spare = sum(size for size, _ in values), width - len(values)
    parts, reached, drawn = [], 0.0, 0
    for size, tone in values:
        reached += size
        cells = round(reached / total * spare) - drawn
        drawn += cells
        parts.append((("─" if tone == "rule" else "━") * (cells + 1), tone))
    return line(*parts or [("─" * width, "rule")])


def strip(newest_first: Sequence[Row], size: int) -> Content:
    """One symbol for each of the latest slots, the newest last."""
    dots = [marks.dot_of(row) for row in newest_first[:size] for _ in range(min(row.count, size))][:size]
    runs = ((dot.symbol * len(list(same)), dot.tone) for dot, same in groupby(reversed(dots)))
    return line(("·" * (size - len(dots)), "rule"), *runs)


def legend(*shown: marks.Mark) -> Content:
    return line(*(line((mark.symbol, mark.tone), (f" {mark.word}  ", "soft")) for mark in shown))
