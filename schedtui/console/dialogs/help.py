"""Every key, the symbols and the filter's words."""

from itertools import zip_longest

from textual.app import ComposeResult
from textual.binding import Binding

from schedtui.console import actions
from schedtui.console.dialogs.dialog import Dialog
from schedtui.console.drawing import marks
from schedtui.console.drawing.line import Line, fit
from schedtui.console.widgets.keys import Keys
from schedtui.console.widgets.pane import Prose
from schedtui_engine.model.ledger import Status

_COLUMN = 38


class HelpDialog(Dialog):
    BINDINGS = [
        Binding("q,question_mark,enter", "close", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("up,k", "move(-1)", priority=True),
        Binding("pagedown,space,G", "move(15)", priority=True),
        Binding("pageup,g", "move(-15)", priority=True),
    ]

    def compose(self) -> ComposeResult:
        self._text, keys = Prose("keys", wraps=False), Keys("choices")
        keys.show([("move(15)", "↑↓", "scroll")], [("close", "esc", "back")])
        with self.box("Small letters look, capitals change things", "-wide"):
            yield self._text
            yield keys

    def on_resize(self) -> None:
        groups = (actions.LOOK, actions.CHANGE, actions.MOVE, actions.OUTPUT, actions.TIMELINE)
        look, change, move, output, timeline = map(_section, groups)
        columns = [[*look, *change, *_FILTERS], [*move, *output, *timeline, *_SYMBOLS]]
        if self.size.width >= 3 * _COLUMN + 6:
            columns = [[*look, *change], [*move, *_FILTERS], [*output, *timeline, *_SYMBOLS]]
        width = min((self.size.width - 6) // len(columns), _COLUMN)
        rows = zip_longest(*columns, fillvalue=[])
        self._text.show([[span for cell in row for span in fit(cell, width)] for row in rows][:-1])

    def action_move(self, rows: int) -> None:
        self._text.move(rows)


def _section(group: str) -> list[Line]:
    tone = "bold warn" if group == actions.CHANGE else "bold accent"
    keys = [
        (each.shown, each.help) for each in actions.ACTIONS if each.group == group and each.label not in actions.TABS
    ]
    keys = [("1 to 6", "The tabs")] * (group == actions.MOVE) + keys
    width = max(len(key) for key, _ in keys) + 2
    return [[(group, "bold")], *([(key.ljust(width), tone), (words, "")] for key, words in keys), []]


_FILTERS: list[Line] = [
    [("Filters", "bold")],
    [("status:failed,missed  ", "accent"), ("either", "")],
    [("since:2h until:09:00  ", "accent"), ("a period", "")],
    [("task:backup timeout   ", "accent"), ("task, text", "")],
    [],
]
_SYMBOLS: list[Line] = [
    [("Symbols", "bold")],
    marks.legend(marks.DONE_DOT, marks.REPLAYED_DOT, marks.STATUSES[Status.RUNNING]),
    marks.legend(marks.STATUSES[Status.FAILED], marks.OWED, marks.STATUSES[Status.MISSED]),
    marks.legend(marks.STATUSES[Status.SKIPPED], marks.STATUSES[Status.WAITING], marks.PAUSED),
    [],
]
