"""Every key, the symbols and the filter's words."""

from itertools import zip_longest

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from schedtui.console import keys
from schedtui.console.dialogs.dialog import Dialog
from schedtui.console.formatting.charts import legend
from schedtui.console.formatting.text import BLANK, fit, line
from schedtui.console.widgets.pane import TextPane
from schedtui.presentation import marks
from schedtui_engine.model.ledger import Status

_COLUMN = 38
_FILTERS = [
    line(("Filters", "bold")),
    line(("status:failed,missed  ", "accent"), "either"),
    line(("since:2h until:09:00  ", "accent"), "a period"),
    line(("task:backup timeout   ", "accent"), "task, text"),
    line(("tag:billing           ", "accent"), "a tag"),
    line(("output:order 1042     ", "accent"), "printed text"),
    BLANK,
]
_SYMBOLS = [
    line(("Symbols", "bold")),
    legend(marks.DONE_DOT, marks.REPLAYED_DOT, marks.STATUSES[Status.RUNNING]),
    legend(marks.STATUSES[Status.FAILED], marks.OWED, marks.STATUSES[Status.MISSED]),
    legend(marks.STATUSES[Status.SKIPPED], marks.STATUSES[Status.WAITING], marks.PAUSED),
    BLANK,
]


class HelpDialog(Dialog[None]):
    BINDINGS = [
        Binding("q,question_mark,enter", "leave", show=False, priority=True),
        Binding("down,j", "move(1)", show=False, priority=True),
        Binding("up,k", "move(-1)", show=False, priority=True),
        Binding("pagedown,space,G", "move(15)", "scroll", key_display="↑↓", priority=True),
        Binding("pageup,g", "move(-15)", show=False, priority=True),
    ]

    def __init__(self) -> None:
        super().__init__("Small letters look, capitals change things", "-wide")
        self._text = TextPane("keys")

    def compose_body(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        self.on_resize()

    def on_resize(self) -> None:
        groups = (keys.LOOK, keys.CHANGE, keys.MOVE, keys.LISTS, keys.TASKS, keys.OUTPUT, keys.TIMELINE)
        look, change, move, lists, tasks, output, timeline = map(_section, groups)
        columns = [[*look, *move, *timeline, *_SYMBOLS], [*change, *_FILTERS, *lists, *tasks, *output]]
        if self.app.size.width >= 3 * _COLUMN + 6:
            columns = [[*look, *change], [*move, *lists, *tasks], [*output, *timeline, *_FILTERS, *_SYMBOLS]]
        width = min((self.app.size.width - 6) // len(columns), _COLUMN)
        rows = zip_longest(*columns, fillvalue=BLANK)
        self._text.show([line(*(fit(cell, width) for cell in row)) for row in rows][:-1])

    def action_move(self, lines: int) -> None:
        self._text.move(lines)

    action_leave = Dialog.action_close


def _section(group: str) -> list[Content]:
    tone = "bold warn" if group == keys.CHANGE else "bold accent"
    listed = keys.listed(group)
    width = max(len(key) for key, _ in listed) + 2
    return [line((group, "bold")), *(line((key.ljust(width), tone), words) for key, words in listed), BLANK]
