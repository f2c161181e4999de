"""Output that can be followed, wrapped and searched: one attempt's, or that of all the runs under way."""

import asyncio
import re
import zlib

from textual import work
from textual.content import Content
from textual.timer import Timer

from schedtui.console.formatting.output import as_record, as_written
from schedtui.console.formatting.text import BLANK, centred, fit, line
from schedtui.console.session import Session
from schedtui.console.transcript import Transcript, find
from schedtui.console.widgets.pane import Pane
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.state.output import Position, read_live_output, read_output

_WHILE_WRITING = 0.1  # Seconds between reads.
_WHILE_QUIET = 0.25
_LINES_CACHED = 1000
_WRITER_TONES = ("accent", "good", "held", "busy", "warn")
_WRITER_WIDTH = 20
MOST_MERGED = 100  # Runs. That many are one read of the store.


class LogPane(Pane):
    def __init__(self, session: Session, id: str, *, focusable: bool = True, wraps: bool = False) -> None:
        super().__init__(id, focusable=focusable)
        self.session = session
        self.transcript = Transcript()
        self.following = True
        self.wraps = wraps
        self.raw = False  # JSON lines are shown as they were written.
        self.has_json = False
        self.search = ""
        self.match: int | None = None
        self.empty: list[Content] = []
        self._left = 0
        self._last_top = 0
        self._seeking = asyncio.Lock()
        self._formatted: dict[str, Content] = {}
        self._formatted_for: object = None

    def scrolled(self, top: int) -> None:
        self.following = top >= self._last_top and (top > self.top or self.following)
        super().scrolled(top)
        self.post_message(self.Moved())

    def action_shift(self, columns: int) -> None:
        self._left = max(self._left + columns * 16, 0)
        self.redraw()

    def seek(self, step: int, *, afresh: bool = False) -> None:
        """Looks for `search` off the UI thread. Presses of one key are answered in order."""
        self.run_worker(self._seek(step, afresh), group="search", exclusive=afresh)

    def margin(self, index: int) -> Content:
        return BLANK

    def why_empty(self) -> list[Content]:
        return self.empty

    def draw(self, width: int, height: int) -> list[Content]:
        count = len(self.transcript.lines)
        if not count:
            self.length = 0
            return centred(self.why_empty(), width, height)
        options = self.raw, self.search, self.app.theme, self.session.times.name()
        if options != self._formatted_for or len(self._formatted) > _LINES_CACHED:
            self._formatted, self._formatted_for = {}, options
        last, used = count, 0
        while last and (used := used + (len(self._rows(last - 1, width)) if self.wraps else 1)) <= height:
            last -= 1
        self._last_top = min(last, count - 1)
        self.top = self._last_top if self.following else min(self.top, self._last_top)
        self.length = self._last_top + height
        rows: list[Content] = []
        for index in range(self.top, count):
            if len(rows) >= height:
                break
            rows += self._rows(index, width)
        return rows[-height:] if self.following else rows[:height]

    def grew(self, dropped_before: int) -> None:
        if dropped := self.transcript.dropped - dropped_before:
            self.top, self.match = max(self.top - dropped, 0), None
        self.redraw()
        self.post_message(self.Moved())

    async def _seek(self, step: int, afresh: bool) -> None:
        async with self._seeking:
            transcript, dropped, text = self.transcript, self.transcript.dropped, self.search
            start = self.top if afresh or self.match is None else self.match + step
            found = await asyncio.to_thread(find, transcript.lines[:], text, start, step) if text else None
            if transcript is not self.transcript:
                return
            self.match = None if found is None else max(found - transcript.dropped + dropped, 0)
            if self.match is not None:
                self.following, self.top = False, max(self.match - (0 if self.wraps else self.room.height // 3), 0)
            elif text:
                self.session.say(("! No line has that text.", "warn"))
            self.redraw()
            self.post_message(self.Moved())

    def _rows(self, index: int, width: int) -> list[Content]:
        content, margin = self._content(self.transcript.lines[index]), self.margin(index)
        if not self.wraps:
            return [line(margin, content[self._left : self._left + width])]
        first, *rest = content.fold(width - margin.cell_length)
        return [line(margin, first), *(each.pad_left(margin.cell_length) for each in rest)]

    def _content(self, raw: str) -> Content:
        if (content := self._formatted.get(raw)) is None:
            record = as_record(raw, self.session.times.moment)
            if record is not None and not self.has_json:
                self.has_json = True
                self.post_message(self.Moved())  # The title then offers the raw lines.
            content = as_written(raw) if record is None or self.raw else record
            if self.search:
                content = content.highlight_regex(re.compile(re.escape(self.search), re.I), style="reverse $warn")
            self._formatted[raw] = content
        return content


class RunLog(LogPane):
    """One attempt's output. While the attempt runs and the pane is on show, it reads what is new."""

    def __init__(self, session: Session, id: str, *, numbered: bool = False, preview: bool = False) -> None:
        super().__init__(session, id, focusable=not preview, wraps=not numbered and not preview)
        self.row: Row | None = None
        self.attempt = 0
        self.wanted_line = 0  # The first text that it reads is shown at the match of `search` on this line.
        self._numbered = numbered
        self._read_to = 0
        self._whole = True
        self._reading = False
        self._poll: Timer | None = None

    @property
    def live(self) -> bool:
        attempts = self.row.attempts[self.attempt - 1 : self.attempt] if self.row else ()
        return any(attempt.status is Status.RUNNING for attempt in attempts)

    def show(self, row: Row | None, attempt: int | None = None) -> None:
        """By default, it shows the latest attempt."""
        attempt = attempt or (len(row.attempts) if row else 0)
        if (row and row.id, attempt) != (self.row and self.row.id, self.attempt):
            self.transcript, self.following, self.match = Transcript(), True, None
            self.top = self._left = self._read_to = 0
            self.row, self.attempt, self._whole, self._reading = row, attempt, not attempt, False
            self.redraw()
        elif not attempt:
            self.redraw()
        if not self._reading:
            self._start_reading()

    def margin(self, index: int) -> Content:
        if not self._numbered:
            return BLANK
        dropped = self.transcript.dropped
        number = str(index + dropped + 1).rjust(len(str(len(self.transcript.lines) + dropped)))
        return line((f"{number}▸ ", "bold warn") if index == self.match else (f"{number}  ", "faint"))

    def why_empty(self) -> list[Content]:
        task = self.session.view.by_id.get(self.row.task_id) if self.row else None
        if not self.attempt:
            return self.empty
        if task and not task.stores_output:
            return [line(("This task does not store its output.", "soft"))]
        if self.live:
            return [line(("Running, with no output yet.", "soft"))]
        return [line(("It wrote nothing, or its output has been pruned.", "soft"))] if self._whole else []

    def _start_reading(self) -> None:
        if self._poll:
            self._poll.stop()
        on_show = self.is_on_show and self.screen.is_current
        self._reading = on_show and not self._whole
        if self._reading and self.row:
            self._read(self.row.id, self.attempt, self._read_to, self.transcript)

    @work(exclusive=True, group="read", description="read output")
    async def _read(self, run_id: str, attempt: int, offset: int, transcript: Transcript) -> None:
        try:
            output = await self.session.ask(lambda operator: read_output(operator.store, run_id, attempt, offset))
        except SchedtuiError:
            self._reading = False  # The header shows the fault, and the next `show` tries again.
            return
        if transcript is not self.transcript:
            return
        dropped = transcript.dropped
        transcript.extend(output.text)
        self._read_to, self.row = output.offset, output.row or self.row
        self._whole = not (output.row and self.live)
        if output.text or self._whole:
            self.grew(dropped)
        if self.wanted_line and output.text:
            earlier = Transcript()  # It breaks long lines, so a line's place there may not be its number.
            earlier.extend("".join(f"{each}\n" for each in output.text.split("\n")[: self.wanted_line - 1]))
            self.match, self.wanted_line = max(len(earlier.lines) + earlier.dropped - transcript.dropped, 0) - 1, 0
            self.seek(1)
        if not self._whole:
            self._poll = self.set_timer(_WHILE_WRITING if output.text else _WHILE_QUIET, self._start_reading)


class MergedLog(LogPane):
    """The output of the runs under way, in the order in which it arrives. Each line has its task's name."""

    def __init__(self, session: Session, id: str) -> None:
        super().__init__(session, id)
        self._runs: dict[tuple[str, int], tuple[Position, str, Transcript]] = {}
        self._name_width = 0
        self._reading = False

    def on_mount(self) -> None:
        self.set_interval(_WHILE_QUIET, self._start_reading)
        self._start_reading()

    def margin(self, index: int) -> Content:
        name = self.transcript.writers[index]
        tone = _WRITER_TONES[zlib.crc32(name.encode(errors="replace")) % len(_WRITER_TONES)]
        bar = ("▸ ", "bold warn") if index == self.match else ("│ ", "rule")
        return line(fit(line((name, tone)), self._name_width), " ", bar)

    def _start_reading(self) -> None:
        if not self._reading and self.screen.is_current and (self._runs or self.session.view.running):
            self._reading = True
            self._read()

    @work(group="read")
    async def _read(self) -> None:
        newest = sorted(self.session.view.running, key=lambda row: row.attempts[-1].started_at)[-MOST_MERGED:]
        running = {(row.id, len(row.attempts)): row.task for row in newest}
        for key in (key for key in running if key not in self._runs):
            self._runs[key] = Position(*key), running[key], Transcript()
            self._name_width = min(max(self._name_width, line(running[key]).cell_length), _WRITER_WIDTH)
        positions = [position for position, _, _ in self._runs.values()]
        try:
            found = await self.session.ask(lambda operator: read_live_output(operator.store, positions))
        except SchedtuiError:
            return
        finally:
            self._reading = False
        dropped, count = self.transcript.dropped, len(self.transcript.lines)
        for text, position in found:
            _, name, own = self._runs.pop(key := (position.run_id, position.attempt))
            own.extend(text)
            self.transcript.take_from(own, name, ended=key not in running)
            if key in running:
                self._runs[key] = position, name, own
        if (dropped, count) != (self.transcript.dropped, len(self.transcript.lines)):
            self.grew(dropped)
