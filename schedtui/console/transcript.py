"""A run's output as lines, growing as it is read."""

from functools import lru_cache
from itertools import pairwise

from rich.ansi import AnsiDecoder

from schedtui.console.drawing.line import Line
from schedtui_engine.text.sanitising import output_line

FOLD_AT = 1000  # Characters. A longer line goes on in the next, so that none costs more than this to draw.
MOST_LINES = 100_000
_MOST_CHARACTERS = 8_000_000


class Transcript:
    def __init__(self) -> None:
        self.lines: list[str] = []  # Raw. The last may be unfinished.
        self.dropped = 0  # Lines let go from the start.
        self._open = False
        self._size = 0

    def extend(self, text: str) -> None:
        if not text:
            return
        self._size += len(text)
        new = (self.lines.pop() + text if self._open else text).split("\n")
        self._open = bool(new[-1])
        for line in new if self._open else new[:-1]:
            if len(line) > FOLD_AT:
                line = output_line(line) + "\r" * line.endswith("\r")
                self.lines += (line[start : start + FOLD_AT] for start in range(0, len(line) or 1, FOLD_AT))
            else:
                self.lines.append(line)
        while len(self.lines) > MOST_LINES or self._size > _MOST_CHARACTERS:
            self._size = sum(map(len, self.lines))
            if len(self.lines) > MOST_LINES or self._size > _MOST_CHARACTERS // 2:
                self.dropped += len(self.lines) // 4
                del self.lines[: len(self.lines) // 4]

    def find(self, text: str, start: int, step: int) -> int | None:
        """The next line with `text` in it, going round at the ends."""
        count = len(self.lines)
        for index in (position % count for position in range(start, start + step * count, step)):
            line = self.lines[index]
            if text in (line if line.isprintable() else output_line(line, colour=False)).casefold():
                return index
        return None


@lru_cache(maxsize=512)
def drawn(raw: str, search: str = "") -> Line:
    """Colours are kept, and every other sequence is dropped."""
    text = AnsiDecoder().decode_line(output_line(raw))
    text.expand_tabs(8)
    if search:
        text.highlight_words([search], "reverse warn", case_sensitive=False)
    plain, spans = text.plain, text.spans
    edges = sorted({0, len(plain), *(edge for span in spans for edge in (span.start, span.end))})
    return [
        (plain[start:end], " ".join(str(span.style) for span in spans if span.start <= start < span.end and span.style))
        for start, end in pairwise(edges)
    ]
