"""A line is a list of (text, tone). Every line reaches the screen through `fit`, which makes its text literal."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len, chop_cells, set_cell_size

from schedtui_engine.text.sanitising import one_line

SlotRange = tuple[str, str]
Line = list[SlotRange]

LABEL = "not bold faint"  # A line that starts in this tone hangs from its first span when it wraps.
_TEXT, _TONE = itemgetter(0), itemgetter(1)
_WORDS = re.compile(r" +|[^ ]+")


def width_of(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def literal(line: Line) -> Line:
    return [(text if text.isprintable() else one_line(text), tone) for text, tone in line]


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    line = literal(line)
    spare = width - width_of(line)
    if spare >= 0:
        return [(" " * spare, ""), *line] if right else [*line, (" " * spare, "")]
    kept: Line = []
    for text, tone in line:
        if (size := cell_len(text)) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", tone)] if width > 0 else kept
        kept.append((text, tone))
        width -= size
    return kept


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` stays whole, and `left` gives way."""
    right = literal(right)
    return [*fit(left, max(width - width_of(right), 0)), *right]


def merged(line: Line) -> Line:
    """With as few spans as will do."""
    return [("".join(text for text, _ in run), tone) for tone, run in groupby(filter(_TEXT, line), _TONE)]


def toned(line: Line, extra: str) -> Line:
    return [(text, f"{extra} {tone}") for text, tone in line]


def joined(parts: list[Line], separator: str = " · ") -> Line:
    return [span for part in parts if part for span in ((separator, "faint"), *part)][1:]


def fact(label: str, *spans: SlotRange, width: int = 9) -> Line:
    return [(label.ljust(width), LABEL), *spans]


def wrap(line: Line, width: int) -> list[Line]:
    line = literal(line)
    if width_of(line) <= width or width < 8:
        return [line]
    hang = cell_len(line[0][0]) if line[0][1] == LABEL and cell_len(line[0][0]) < width // 2 else 0
    rows, used = [line[:1] if hang else []], hang
    for word, tone in _words(line[1:] if hang else line, width - hang):
        if used + cell_len(word) > width:
            if word.isspace():
                used = width
                continue
            rows.append([(" " * hang, "")])
            used = hang
        rows[-1].append((word, tone))
        used += cell_len(word)
    return rows


def _words(line: Line, longest: int) -> Iterator[SlotRange]:
    for text, tone in line:
        for word in _WORDS.findall(text):
            for piece in chop_cells(word, longest) if cell_len(word) > longest else (word,):
                yield piece, tone
