"""The line in which a view's filter is typed. It takes the footer's place."""

from textual.containers import Horizontal
from textual.widgets import Label

from schedtui.console.filters import MAX_LENGTH, Filter
from schedtui.console.screens.search import SearchPage
from schedtui.console.screens.view import View
from schedtui.console.widgets.field import TextField
from schedtui_engine.base.errors import BadInput


class FilterBar(Horizontal):
    """While it is on show it has the keys that it has actions for, and every other key is typed into its field."""

    def __init__(self, view: View) -> None:
        self._field = TextField(max_length=MAX_LENGTH)
        super().__init__(Label("/"), self._field)
        self._view, self._before = view, view.filter

    def start(self, view: View) -> None:
        self._view, self._before, field, self.display = view, view.filter, self._field, True
        field.placeholder, field.value = view.FILTER_HINT, view.filter.typed
        field.cursor_position = len(field.value)
        self.screen.set_focus(field)

    async def action_open(self) -> None:
        """A filter that does not parse stays open, with the reason."""
        if (new := self._apply(await self._field.typed())) is None:
            return
        await self._stop()
        if new.output:
            await self._view.frame.show_page(SearchPage(self._view.session, new, self._view.task_id))

    async def action_back(self) -> None:
        self._apply("")
        await self._stop()

    async def action_move(self, lines: int) -> None:
        await self.action_open()
        await self._view.row_chosen()
        if not self.display and self.screen.is_active:
            self._view.pane.move(lines)

    async def action_pane(self, direction: int) -> None:
        await self.action_open()

    def on_input_changed(self) -> None:
        if self.display:
            self._apply(self._field.value)

    def on_descendant_blur(self) -> None:
        if self.screen.focused not in (self._field, None):
            self.display = False
            self._view.frame.update_keys()

    def _apply(self, typed: str) -> Filter | None:
        view = self._view
        try:
            new = view.parse(typed)
        except BadInput as error:
            view.session.say((f"✗ {error}", "bad"))
            return None
        view.session.say()
        if (shown := self._before if new.output else new).typed != view.filter.typed:
            view.refilter(shown)
        return new

    async def _stop(self) -> None:
        self.screen.set_focus(self._view.home, scroll_visible=False)
        self.display = False
        await self._view.relisted()
