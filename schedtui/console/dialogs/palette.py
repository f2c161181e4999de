"""The command palette: every action by name, and every task."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import chain, islice

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from schedtui.console.dialogs.dialog import Dialog
from schedtui.console.filters import MAX_LENGTH
from schedtui.console.formatting.text import message
from schedtui.console.keyboard import between_keys
from schedtui.console.keys import MOVE, SHORTCUTS, Shortcut
from schedtui.console.reader import Reader
from schedtui.console.session import FEW_TASKS, Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.field import TextField
from schedtui.console.widgets.table import REST, Column, Table

_Entry = tuple[str, str, Callable[[], object]]  # Its key, its words, and what it does.

_MOST_FOUND = 60


class _Entries(Table[_Entry]):
    @property
    def has_keys(self) -> bool:
        return True  # Although the field has the focus.


class Palette(Dialog[None]):
    BINDINGS = [
        Binding("enter", "choose", "do it", key_display="enter", priority=True),
        Binding("down", "move(1)", "choose", key_display="↑↓", priority=True),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("pagedown", "move(10)", show=False, priority=True),
        Binding("pageup", "move(-10)", show=False, priority=True),
    ]

    def __init__(
        self, session: Session, label: Callable[[Shortcut], str], show: Callable[[Subject], Awaitable[None]]
    ) -> None:
        super().__init__("Actions and tasks")
        self._tasks, self._show = session.view.tasks, show
        self._actions: list[_Entry] = [
            (each.shown, each.help, partial(self.app.simulate_key, each.first_key))
            for each in sorted(SHORTCUTS, key=lambda each: each.group == MOVE)
            if (each.group != MOVE or each.action in ("tab", "inbox", "states"))
            and each.action != "palette"
            and label(each)
        ]
        columns: list[Column[_Entry]] = [
            Column("", lambda entry: (entry[0], "bold accent"), width=6),
            Column("", lambda entry: entry[1], 10, REST),
        ]
        self._field = TextField(placeholder="Type a few letters", max_length=MAX_LENGTH)
        self._table = _Entries("entries", columns, lambda entry: entry[2], head=0)
        self._table.can_focus, self._table.empty = False, message("Nothing matches")
        self._found: Reader[list[_Entry]] = Reader(self, session, self._list)

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._field)
        yield self._table

    def on_mount(self) -> None:
        self.set_focus(self._field, scroll_visible=False)
        self.on_input_changed()

    def on_input_changed(self) -> None:
        typed = self._field.value
        self._found.compute(typed, partial(self._find, typed), None, quick=not typed or len(self._tasks) <= FEW_TASKS)
        self._list()

    def action_move(self, lines: int) -> None:
        self._table.move(lines)

    async def action_choose(self) -> None:
        await self._field.typed()
        self.on_input_changed()
        await self._found.wait()
        if self.is_active and (entry := self._table.row):
            self.dismiss()
            self.app.call_later(entry[2])

    def _list(self) -> None:
        if (found := self._found.value or []) is not self._table.rows:
            self._table.restart()
            self._table.show(found)

    def _find(self, typed: str) -> list[_Entry]:
        words = typed.casefold().split()

        def matches(text: str) -> bool:
            return all(map(text.casefold().__contains__, words))

        tasks = (
            ("task", f"Open {task.label}", partial(self._show, Subject(task=task)))
            for task in between_keys(self._tasks if words else ())
            if matches(f"open {task.label}")
        )
        return list(islice(chain((entry for entry in self._actions if matches(entry[1])), tasks), _MOST_FOUND))
