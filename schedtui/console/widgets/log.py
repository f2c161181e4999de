"""One attempt's output, followed while it runs."""

from rich.cells import cell_len, chop_cells

from schedtui.console.drawing.line import Line
from schedtui.console.session import Session
from schedtui.console.transcript import Transcript, drawn
from schedtui.console.widgets.pane import Pane, centred
from schedtui.console.widgets.table import Moved
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.state.output import Output, read_output

_WHILE_WRITING = 0.1  # Seconds between reads.
_WHILE_QUIET = 0.25


class Log(Pane):
    def __init__(self, session: Session, id: str, *, numbered: bool = False) -> None:
        super().__init__(id)
        self.session = session
        self.row: Row | None = None
        self.attempt = 0
        self.transcript = Transcript()
        self.following = True
        self.wraps = not numbered
        self.search = ""
        self.match: int | None = None
        self.empty: list[Line] = []  # Shown when there is no attempt.
        self._numbered = numbered
        self._left = 0
        self._offset_read = 0
        self._whole = False
        self._polling = False
        self._last_top = 0

    @property
    def live(self) -> bool:
        attempts = self.row.attempts[self.attempt - 1 : self.attempt] if self.row else ()
        return any(attempt.status is Status.RUNNING for attempt in attempts)

    def watch_run(self, row: Row | None, attempt: int | None = None) -> None:
        """By default, its latest attempt."""
        attempt = attempt or (len(row.attempts) if row else 0)
        if (row and row.id, attempt) != (self.row and self.row.id, self.attempt):
            self.transcript, self.following, self.match = Transcript(), True, None
            self.top = self._left = self._offset_read = 0
            self._whole = not attempt
            self.row, self.attempt = row, attempt
            self.redraw()
            self._read()
        elif not self._whole and not self._polling and not self.session.errands.busy(self):
            self._read()
        elif not attempt:
            self.redraw()

    def move(self, rows: int) -> None:
        self.following = rows > 0 and self.top + rows >= self._last_top
        super().move(rows)
        self._tell()

    def shift(self, columns: int) -> None:
        self._left = max(self._left + columns * 16, 0)
        self.redraw()

    def seek(self, step: int, *, afresh: bool = False) -> bool:
        start = self.top if afresh or self.match is None else self.match + step
        self.match = self.transcript.find(self.search, start, step) if self.search else None
        if self.match is not None:
            self.following, self.top = False, max(self.match - (0 if self.wraps else self.size.height // 3), 0)
        self.redraw()
        return self.match is not None

    def draw(self, width: int, height: int) -> list[Line]:
        count = len(self.transcript.lines)
        if not count:
            return centred(self._why_empty(), width, height)
        self._last_top, used = count, 0
        while self._last_top and (used := used + self._height_of(self._last_top - 1, width)) <= height:
            self._last_top -= 1
        self._last_top = min(self._last_top, count - 1)
        self.top = self._last_top if self.following else min(self.top, self._last_top)
        rows: list[Line] = []
        for index in range(self.top, count):
            if len(rows) >= height:
                break
            rows += self._rows(index, width)
        rows = rows[-height:] if self.following else rows[:height]
        return self.with_thumb(rows, self._last_top + len(rows), width)

    def _tell(self) -> None:
        if self._numbered:  # The full-screen view counts lines in its title.
            self.post_message(Moved())

    def _height_of(self, index: int, width: int) -> int:
        return len(self._rows(index, width)) if self.wraps else 1

    def _rows(self, index: int, width: int) -> list[Line]:
        line = drawn(self.transcript.lines[index], self.search)
        digits = len(str(len(self.transcript.lines) + self.transcript.dropped))
        number = f"{index + self.transcript.dropped + 1:>{digits}}{'▸' if index == self.match else ' '} "
        gutter = number if self._numbered else ""
        rows = _folded(line, max(width - len(gutter) - 1, 2)) if self.wraps else [_from(line, self._left)]
        tone = "bold warn" if index == self.match else "faint"
        return [[(" " * len(gutter) if y else gutter, tone), *row] for y, row in enumerate(rows)]

    def _why_empty(self) -> list[Line]:
        task = self.session.view.by_id.get(self.row.task_id) if self.row else None
        if not self.attempt:
            return self.empty
        if task and not task.stores_output:
            return [[("This task does not store its output.", "soft")]]
        if self.live:
            return [[("Running, with no output yet.", "soft")]]
        return [[("No output was kept of this run.", "soft")]] if self._whole else []

    def _read(self) -> None:
        self._polling = False
        if self._whole or not self.row or not all(node.display for node in self.ancestors_with_self):
            return
        id, attempt, offset, transcript = self.row.id, self.attempt, self._offset_read, self.transcript

        def arrived(output: Output) -> None:
            if transcript is not self.transcript or offset != self._offset_read:
                return
            dropped, whole = transcript.dropped, self._whole
            transcript.extend(output.text)
            if dropped != transcript.dropped:
                self.top, self.match = max(self.top - transcript.dropped + dropped, 0), None
            self._offset_read, self.row = output.offset, output.row or self.row
            self._whole = not (output.row and self.live)
            if output.text or whole != self._whole:
                self.redraw()
                self._tell()
            if not self._whole and not self._polling:
                self._polling = True
                self.set_timer(_WHILE_WRITING if output.text else _WHILE_QUIET, self._read)

        self.session.read(self, lambda operator: read_output(operator.store, id, attempt, offset), arrived)


def _from(line: Line, column: int) -> Line:
    rest = []
    for text, tone in line:
        rest.append((text[column:], tone))
        column = max(column - len(text), 0)
    return rest


def _folded(line: Line, width: int) -> list[Line]:
    rows: list[Line] = [[]]
    room = width
    for text, tone in line:
        while cell_len(text) > room:
            piece = chop_cells(text, room)[0] if room > 1 else ""
            rows[-1].append((piece, tone))
            rows.append([])
            text, room = text[len(piece) :], width
        rows[-1].append((text, tone))
        room -= cell_len(text)
    return rows
