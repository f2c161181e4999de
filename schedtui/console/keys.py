"""Every key of the console. The bindings, the help, the palette and the manual's table all come from here."""

from typing import NamedTuple

from textual.binding import Binding, BindingType

MOVE, LOOK, LISTS, CHANGE = "Move", "Look", "In a list", "Change"
OUTPUT, TIMELINE = "In the output", "In the timeline"
TABS = ("Schedule", "Next runs", "Ledger", "Outages", "Locks", "Servers", "Activity")


class Shortcut(NamedTuple):
    keys: str  # As Textual names them.
    shown: str  # As the help and the footer show them.
    action: str
    label: str  # For the footer.
    help: str
    group: str

    @property
    def changes(self) -> bool:
        return self.group == CHANGE

    @property
    def is_local(self) -> bool:
        """Its action is a method of one view. The others are methods of the screen."""
        return self.group in (OUTPUT, TIMELINE)


SHORTCUTS = (
    *(Shortcut(str(n), str(n), f"tab({n})", tab, f"Go to {tab}", MOVE) for n, tab in enumerate(TABS, 1)),
    Shortcut("down,j", "↓ j", "move(1)", "down", "Down a row", MOVE),
    Shortcut("up,k", "↑ k", "move(-1)", "up", "Up a row", MOVE),
    Shortcut("pagedown,space,ctrl+d", "pgdn", "page(1)", "page down", "Down a page", MOVE),
    Shortcut("pageup,ctrl+u", "pgup", "page(-1)", "page up", "Up a page", MOVE),
    Shortcut("g,home", "g", "end(-1)", "top", "First row, and new ones", MOVE),
    Shortcut("G,end", "G", "end(1)", "end", "Last row", MOVE),
    Shortcut("left", "←", "shift(-1)", "earlier", "Earlier, or scroll left", MOVE),
    Shortcut("right", "→", "shift(1)", "later", "Later, or scroll right", MOVE),
    Shortcut("tab", "tab", "pane(1)", "pane", "Next pane", MOVE),
    Shortcut("shift+tab", "shift+tab", "pane(-1)", "pane", "Previous pane", MOVE),
    Shortcut("enter", "enter", "open", "open", "Open what is chosen", MOVE),
    Shortcut("escape", "esc", "back", "back", "Unmark, clear filter, back", MOVE),
    Shortcut("slash", "/", "filter", "filter", "Filter, or search output", LOOK),
    Shortcut("exclamation_mark", "!", "problems", "problems", "Problems only", LOOK),
    Shortcut("l", "l", "output", "log", "Output log, full screen", LOOK),
    Shortcut("e", "e", "all_output", "all output", "Every running task's output", LOOK),
    Shortcut("w", "w", "why", "why", "Why did it run, or not?", LOOK),
    Shortcut("d", "d", "dry_run", "dry run", "Dry-run catch-up", LOOK),
    Shortcut("r", "r", "report", "report", "Report on a month", LOOK),
    Shortcut("u", "u", "rehearse", "rehearse downtime", "Rehearse downtime", LOOK),
    Shortcut("c", "c", "copy", "copy", "Copy error, id or command", LOOK),
    Shortcut("t", "t", "zone", "zone", "UTC, local or task time", LOOK),
    Shortcut("ctrl+t", "ctrl+t", "theme", "theme", "Dark or light theme", LOOK),
    Shortcut("question_mark", "?", "help", "help", "Help", LOOK),
    Shortcut("ctrl+p", "ctrl+p", "palette", "palette", "Command palette", LOOK),
    Shortcut("q,ctrl+c,ctrl+q", "q", "quit", "quit", "Quit", LOOK),
    Shortcut("m", "m", "mark", "mark", "Mark this row, or unmark it", LISTS),
    Shortcut("a", "a", "mark_all", "mark all", "Mark all that are listed", LISTS),
    Shortcut("o", "o", "worst_first", "worst first", "Sort the worst first", LISTS),
    Shortcut("greater_than_sign", ">", "sort(1)", "sort", "Sort by the next column", LISTS),
    Shortcut("less_than_sign", "<", "sort(-1)", "sort", "Sort by the previous column", LISTS),
    Shortcut("i", "i", "invert", "invert", "Invert the order", LISTS),
    Shortcut("number_sign", "#", "fold", "by tag", "Fold tasks by tag", LISTS),
    Shortcut("h", "h", "hide", "hidden", "Show retired, finished tasks", LISTS),
    Shortcut("C", "C", "replay", "replay", "Replay what the dry run shows", CHANGE),
    Shortcut("P", "P", "change('pause')", "pause", "Pause or continue this task", CHANGE),
    Shortcut("S", "S", "change('pause_all')", "pause all", "Pause or continue the schedule", CHANGE),
    Shortcut("R", "R", "change('run')", "run", "Run now, or retry this slot", CHANGE),
    Shortcut("X", "X", "change('cancel')", "cancel", "Cancel a run or an owed slot", CHANGE),
    Shortcut("M", "M", "change('resolve')", "resolve", "Mark as resolved by hand", CHANGE),
    Shortcut("B", "B", "change('backfill')", "backfill", "Backfill a range of slots", CHANGE),
    Shortcut("U", "U", "change('unlock')", "unlock", "Clear this lock", CHANGE),
    Shortcut("A", "A", "change('restore')", "settle", "Settle after a restore", CHANGE),
    Shortcut("f", "f", "follow", "follow", "Follow the end", OUTPUT),
    Shortcut("z", "z", "wrap", "wrap", "Wrap long lines", OUTPUT),
    Shortcut("v", "v", "raw", "raw", "JSON lines as they were written", OUTPUT),
    Shortcut("n", "n", "match(1)", "next", "Next match", OUTPUT),
    Shortcut("p", "p", "match(-1)", "previous", "Previous match", OUTPUT),
    Shortcut("left_square_bracket", "[", "step(-1)", "earlier", "Earlier attempt or run", OUTPUT),
    Shortcut("right_square_bracket", "]", "step(1)", "later", "Later attempt or run", OUTPUT),
    Shortcut("s", "s", "save", "save", "Save to a file", OUTPUT),
    Shortcut("plus,equals_sign", "+", "zoom(-1)", "zoom in", "Zoom in, down to an hour", TIMELINE),
    Shortcut("minus", "-", "zoom(1)", "zoom out", "Zoom out, up to a month", TIMELINE),
)
BY_KEY = {shortcut.shown: shortcut for shortcut in SHORTCUTS}


def screen_bindings() -> list[BindingType]:
    """With priority, each key is dealt with before the next is looked at, so fast typing lands where it should."""
    return [
        Binding(each.keys, f"elsewhere({each.shown!r})", show=False) if each.is_local else _binding(each, show=False)
        for each in SHORTCUTS
    ]


def view_bindings(offered: str, unlisted: str = "", **labels: str) -> list[BindingType]:
    """`offered` is the footer's keys, the most useful first. `labels` replaces the usual word for a key."""
    shown = [_binding(BY_KEY[key], labels.get(key, ""), show=True) for key in (*offered.split(), "?", "q")]
    return [*shown, *(_binding(BY_KEY[key], show=False) for key in unlisted.split())]


def _binding(shortcut: Shortcut, label: str = "", *, show: bool) -> Binding:
    action = shortcut.action if shortcut.is_local else f"screen.{shortcut.action}"
    return Binding(shortcut.keys, action, label or shortcut.label, show, shortcut.shown, priority=True)
