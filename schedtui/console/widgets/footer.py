"""A footer with only the keys that fit."""

from collections.abc import Callable

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

_AT_THE_RIGHT = {"screen.help": "-help", "screen.quit": "-quit", "close": "-quit"}  # These are always shown.


class KeyHint(Widget):
    """A key and its word. A click presses the key."""

    ALLOW_SELECT = False
    key = shown = label = ""

    def show(self, binding: Binding, label: str) -> None:
        wanted = binding.key, self.app.get_key_display(binding), label
        if (self.key, self.shown, self.label) != wanted:
            self.key, self.shown, self.label = wanted
            self.styles.width = _width(self.shown, label)
            self.refresh()

    def render(self) -> Content:
        tone = "$warn" if self.shown.isupper() else "$accent"  # A capital changes something.
        return Content.assemble((f" {self.shown}", f"bold {tone}"), (f" {self.label}", "$soft"))

    def on_mouse_down(self) -> None:
        self.app.simulate_key(self.key)


class KeyFooter(Widget):
    """Its keys are reworded in place, since building them again would double the time that a change of tab takes.

    `label` may reword a binding, or leave it out by returning an empty string.
    """

    def __init__(self, label: Callable[[Binding], str]) -> None:
        super().__init__()
        self._label = label
        self._keys: dict[str, list[KeyHint]] = {}  # By their place: at the left, or one of `_AT_THE_RIGHT`.

    def compose(self) -> ComposeResult:
        return self._reword() if self.screen.is_modal else []  # A screen's keys are known once it has the focus.

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.call_after_refresh(self._update_keys))

    def on_resize(self) -> None:
        if self._keys:
            self.call_after_refresh(self._update_keys)

    def _update_keys(self) -> None:
        if self.display and self.app.app_focus and (new := self._reword()):
            self.mount_all(new)

    def _reword(self) -> list[KeyHint]:
        """Returns the keys that have yet to be mounted."""
        wanted, new = self._fitting(), []
        for place in dict.fromkeys((*wanted, *self._keys)):
            keys, bindings = self._keys.setdefault(place, []), wanted.get(place, [])
            for _ in bindings[len(keys) :]:
                keys.append(key := KeyHint(classes=place))
                new.append(key)
            for index, key in enumerate(keys):
                key.display = index < len(bindings)
                if key.display:
                    key.show(*bindings[index])
        return new

    def _fitting(self) -> dict[str, list[tuple[Binding, str]]]:
        shown: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show:
                shown.setdefault(active.binding.action, active.binding)
        room, fitting = self.outer_size.width or self.app.size.width, dict[str, list[tuple[Binding, str]]]()
        for binding in sorted(shown.values(), key=lambda each: each.action not in _AT_THE_RIGHT):
            label = self._label(binding)
            if label and (room := room - _width(self.app.get_key_display(binding), label)) >= 0:
                fitting.setdefault(_AT_THE_RIGHT.get(binding.action, "-left"), []).append((binding, label))
        return fitting


def _width(key: str, label: str) -> int:
    return cell_len(f" {key} {label} ")
