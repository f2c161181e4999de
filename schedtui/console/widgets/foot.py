"""The bottom of the screen: what just happened, the filter, and the keys that matter here."""

from collections.abc import Callable

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Label

from schedtui.console.actions import BY_NAME
from schedtui.console.drawing.line import Line
from schedtui.console.filters import MAX_LENGTH, Filter
from schedtui.console.session import Session
from schedtui.console.widgets.keys import Field, Hint, Keys
from schedtui.console.widgets.pane import Prose
from schedtui.console.widgets.view import View
from schedtui_engine.base.errors import BadInput, Refused


class Foot(Widget):
    def __init__(self, session: Session, view: Callable[[], View]) -> None:
        super().__init__()
        self.session = session
        self.typing = False
        self._view = view
        self._said: Line = []
        self._notice, self._keys = Prose("notice"), Keys("keys-here")
        self._field = Field(max_length=MAX_LENGTH)
        self._prompt = Horizontal(Label("/"), self._field, id="prompt")
        self._prompt.display = False

    def compose(self) -> ComposeResult:
        yield self._notice
        yield self._prompt
        yield self._keys

    def say(self, line: Line) -> None:
        """It stays until the next key."""
        if line != self._said:
            self._said = line
            self.update()

    def update(self) -> None:
        session, view = self.session, self._view()
        for dispatch in [each for each in session.dispatches if each.failure]:
            session.dispatches.remove(dispatch)
            self._said = [(f"✗ The runner that was started for it failed: {dispatch.failure}", "bad")]
        self._notice.show([self._said or self._standing(view)])
        names = [name for name in view.offered if not (session.read_only and BY_NAME[name].changes)]
        self._keys.show(_hints(*names), _hints("help", "quit"))

    def start_typing(self) -> None:
        view = self._view()
        if view.FILTER_HINT is None:
            raise Refused("There is nothing to filter here. l opens the output, where / searches.")
        self._set_typing(True)
        self._field.placeholder, self._field.value = view.FILTER_HINT, view.filter.typed
        self._field.cursor_position = len(view.filter.typed)
        self.screen.set_focus(self._field)

    async def stop_typing(self, *, keep: bool) -> None:
        """A filter that does not parse stays open, with the reason."""
        typed = await self._field.typed()
        if self._apply(typed if keep else ""):
            self._set_typing(False)
            self.screen.set_focus(self._view().pane)

    def toggle_problems(self) -> None:
        view = self._view()
        if "problems" not in view.KEYS:
            raise Refused("! works in lists of tasks, runs, locks and servers.")
        view.refilter(replace(view.filter, problems_only=not view.filter.problems_only))
        self.update()

    def clear_filter(self) -> None:
        self._view().refilter(Filter())
        self.update()

    def on_input_changed(self) -> None:
        if self.typing:
            self._apply(self._field.value)

    def on_descendant_blur(self) -> None:
        if self.typing and self.screen.focused not in (self._field, None):
            self._set_typing(False)

    def _apply(self, typed: str) -> bool:
        view = self._view()
        try:
            new = view.parse(typed)
        except BadInput as error:
            self.say([(f"✗ {error}", "bad")])
            return False
        if new.typed != view.filter.typed:
            view.refilter(new)
        self._said = []
        self.update()
        return True

    def _set_typing(self, typing: bool) -> None:
        self.typing = self._prompt.display = typing
        self._keys.display = not typing
        self.update()

    def _standing(self, view: View) -> Line:
        session = self.session
        if session.stale:
            return [(f"! {session.fault or 'The store does not answer.'} ", "warn"), ("Trying again…", "soft")]
        if self.typing:
            return [("enter", "accent"), (" keeps it  ", "soft"), ("esc", "accent"), (" clears it", "soft")]
        words = [f"/{view.filter.typed}"] * bool(view.filter.typed) + ["problems only"] * view.filter.problems_only
        return [(" · ".join(words), "bold accent"), ("  esc clears it", "faint")] if words else []


def _hints(*names: str) -> list[Hint]:
    return [(name, BY_NAME[name].shown, BY_NAME[name].label) for name in names]
