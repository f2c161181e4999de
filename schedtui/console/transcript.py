"""A run's output as lines, which grow as it is read."""

from collections.abc import Sequence

from schedtui_engine.text.sanitising import output_line

FOLD_AT = 1000  # Characters. A longer line goes on in the next, so that none costs more than this to draw.
FOLD_JSON_AT = 8000  # A line of JSON can only be read whole.
MOST_LINES = 100_000
_MOST_CHARACTERS = 8_000_000


class Transcript:
    def __init__(self) -> None:
        self.lines: list[str] = []  # As they were written. The last may be unfinished.
        self.writers: list[str] = []  # The task that wrote each line, if the lines of several runs are merged.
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
            if len(line) > (FOLD_JSON_AT if line.startswith("{") else FOLD_AT):
                line = output_line(line) + ("\r" if line.endswith("\r") else "")
                self.lines += (line[start : start + FOLD_AT] for start in range(0, len(line) or 1, FOLD_AT))
            else:
                self.lines.append(line)
        self._trim()

    def take_from(self, other: "Transcript", writer: str, *, ended: bool) -> None:
        """Moves the finished lines of another run to the end of this transcript."""
        count = len(other.lines) - (other._open and not ended)
        lines, other.lines = other.lines[:count], other.lines[count:]
        self.lines += lines
        self.writers += [writer] * count
        self._size += sum(map(len, lines))
        self._trim()

    def _trim(self) -> None:
        while len(self.lines) > MOST_LINES or self._size > _MOST_CHARACTERS:
            self._size = sum(map(len, self.lines))
            if len(self.lines) > MOST_LINES or self._size > _MOST_CHARACTERS // 2:
                self.dropped += (count := len(self.lines) // 4)
                del self.lines[:count], self.writers[:count]


def find(lines: Sequence[str], text: str, start: int, step: int) -> int | None:
    """Returns the index of the next line with `text` in it, going round at the ends."""
    count = len(lines)
    for index in (position % count for position in range(start, start + step * count, step)):
        line = lines[index]
        if text in (line if line.isprintable() else output_line(line, colour=False)).casefold():
            return index
    return None
