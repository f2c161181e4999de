"""Durations and shares, drawn with blocks."""

from statistics import median

from schedtui.console.drawing import marks
from schedtui.console.drawing.line import Line
from schedtui_engine.model.ledger import FAILURES, Row, Status
from schedtui_engine.timing.moments import span

_BLOCKS = " ▁▂▃▄▅▆▇█"


def took(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 9.95 else span(seconds)


def rough(seconds: float) -> str:
    """Drops the seconds of anything longer than a minute, so that a column of these stays still."""
    return span(seconds if abs(seconds) < 60 else abs(seconds) // 60 * 60)


def durations(newest_first: list[Row]) -> list[tuple[float, str]]:
    """Seconds and tone of each finished run, the oldest first."""
    lasts = ((row.last, row) for row in reversed(newest_first) if row.last)
    return [
        (last.duration, "bad" if last.status in FAILURES else marks.dot_of(row).tone)
        for last, row in lasts
        if last.duration is not None
    ]


def usual(rows: list[Row]) -> float | None:
    good = [each.last.duration or 0 for each in rows if each.last and each.status is Status.SUCCEEDED]
    return median(good) if good else None


def bars(values: list[tuple[float, str]], height: int = 1, gap: str = "") -> list[Line]:
    """Rows from the top. The tallest value fills them, and the smallest still shows."""
    tallest = max((value for value, _ in values), default=0) or 1
    eighths = [(max(round(value / tallest * (height * 8 - 1)), 1), tone) for value, tone in values]
    return [
        [(_BLOCKS[min(max(size - row * 8, 0), 8)] * (len(gap) + 1) + gap, tone) for size, tone in eighths]
        for row in reversed(range(height))
    ]


def sparkline(values: list[tuple[float, str]]) -> Line:
    """It starts a little below the smallest value, since one row has too few heights to start at nothing."""
    floor = min(value for value, _ in values) * 0.8
    return bars([(value - floor, tone) for value, tone in values])[0]


def shares(parts: list[tuple[float, str]], width: int) -> Line:
    """One bar, split in proportion. A part that is not nothing gets at least a cell."""
    parts = [part for part in parts if part[0] > 0]
    total, spare = sum(size for size, _ in parts), width - len(parts)
    line: Line = []
    reached, drawn = 0.0, 0
    for size, tone in parts:
        reached += size
        cells = round(reached / total * spare) - drawn
        drawn += cells
        line.append((("─" if tone == "rule" else "━") * (cells + 1), tone))
    return line or [("─" * width, "rule")]
