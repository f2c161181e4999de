"""Every key of the console. The bindings, the help, the palette and the manual's table all come from here."""

from typing import NamedTuple

MOVE, LOOK, LISTS, CHANGE = "Move", "Look", "In a list", "Change"
TASKS, OUTPUT, TIMELINE = "In the list of tasks", "In the output", "In the timeline"
TABS = ("Schedule", "Next runs", "Ledger", "Outages", "Locks", "Servers", "Activity", "Changes")


class Shortcut(NamedTuple):
    """A key goes to the first of the view, its pane, the screen and the app that has the method `action_NAME`.

    That widget may also have `check_NAME`, which raises `Refused` if the key cannot act now, and may return a better
    label. The footer asks it too, so that it offers only the keys that work.
    """

    keys: str  # As Textual names them.
    shown: str  # As the help and the footer show them.
    action: str
    label: str  # For the footer.
    help: str
    group: str
    argument: int | str | None = None

    @property
    def changes(self) -> bool:
        return self.group == CHANGE

    @property
    def arguments(self) -> tuple[int | str, ...]:
        return () if self.argument is None else (self.argument,)

    @property
    def first_key(self) -> str:
        return self.keys.partition(",")[0]


SHORTCUTS = (
    *(Shortcut(str(n), str(n), "tab", tab, f"Go to {tab}", MOVE, n - 1) for n, tab in enumerate(TABS, 1)),
    Shortcut("0", "0", "inbox", "inbox", "All that needs attention", MOVE),
    Shortcut("colon", ":", "states", "states", "Switch to another state", MOVE),
    Shortcut("down,j", "↓ j", "move", "down", "Down a row", MOVE, 1),
    Shortcut("up,k", "↑ k", "move", "up", "Up a row", MOVE, -1),
    Shortcut("pagedown,space,ctrl+d", "pgdn", "page", "page down", "Down a page", MOVE, 1),
    Shortcut("pageup,ctrl+u", "pgup", "page", "page up", "Up a page", MOVE, -1),
    Shortcut("g,home", "g", "end", "top", "First row, and new ones", MOVE, -1),
    Shortcut("G,end", "G", "end", "end", "Last row", MOVE, 1),
    Shortcut("left", "←", "shift", "earlier", "Earlier, or scroll left", MOVE, -1),
    Shortcut("right", "→", "shift", "later", "Later, or scroll right", MOVE, 1),
    Shortcut("tab", "tab", "pane", "pane", "Next pane", MOVE, 1),
    Shortcut("shift+tab", "shift+tab", "pane", "pane", "Previous pane", MOVE, -1),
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
    Shortcut("t", "t", "zone", "zone", "Show times in another zone", LOOK),
    Shortcut("ctrl+t", "ctrl+t", "switch_theme", "theme", "Dark or light theme", LOOK),
    Shortcut("question_mark", "?", "help", "help", "Help", LOOK),
    Shortcut("ctrl+p", "ctrl+p", "palette", "palette", "Command palette", LOOK),
    Shortcut("q,ctrl+c,ctrl+q", "q", "quit", "quit", "Quit", LOOK),
    Shortcut("m", "m", "mark", "mark", "Mark this row, or unmark it", LISTS),
    Shortcut("a", "a", "mark_all", "mark all", "Mark all that are listed", LISTS),
    Shortcut("o", "o", "worst_first", "worst first", "Sort the worst first", LISTS),
    Shortcut("greater_than_sign", ">", "sort", "sort", "Sort by the next column", LISTS, 1),
    Shortcut("less_than_sign", "<", "sort", "sort", "Sort by the previous column", LISTS, -1),
    Shortcut("i", "i", "invert", "invert", "Invert the order", LISTS),
    Shortcut("number_sign", "#", "fold", "by tag", "Fold tasks by tag", TASKS),
    Shortcut("h", "h", "hide", "hidden", "Show retired, finished tasks", TASKS),
    Shortcut("C", "C", "replay", "replay", "Replay what the dry run shows", CHANGE),
    Shortcut("P", "P", "change", "pause", "Pause or continue this task", CHANGE, "pause"),
    Shortcut("S", "S", "change", "pause all", "Pause or continue the schedule", CHANGE, "pause_all"),
    Shortcut("R", "R", "change", "run", "Run now, or retry this slot", CHANGE, "run"),
    Shortcut("X", "X", "change", "cancel", "Cancel a run or an owed slot", CHANGE, "cancel"),
    Shortcut("M", "M", "change", "resolve", "Mark as resolved by hand", CHANGE, "resolve"),
    Shortcut("B", "B", "change", "backfill", "Backfill a range of slots", CHANGE, "backfill"),
    Shortcut("U", "U", "change", "unlock", "Clear this lock", CHANGE, "unlock"),
    Shortcut("A", "A", "change", "settle", "Settle after a restore", CHANGE, "restore"),
    Shortcut("K", "K", "change", "acknowledge", "Acknowledge, until a time", CHANGE, "acknowledge"),
    Shortcut("f", "f", "follow", "follow", "Follow the end", OUTPUT),
    Shortcut("z", "z", "wrap", "wrap", "Wrap long lines", OUTPUT),
    Shortcut("v", "v", "raw", "raw", "JSON lines as they were written", OUTPUT),
    Shortcut("n", "n", "match", "next", "Next match", OUTPUT, 1),
    Shortcut("p", "p", "match", "previous", "Previous match", OUTPUT, -1),
    Shortcut("left_square_bracket", "[", "step", "earlier", "Earlier attempt or run", OUTPUT, -1),
    Shortcut("right_square_bracket", "]", "step", "later", "Later attempt or run", OUTPUT, 1),
    Shortcut("s", "s", "save", "save", "Save to a file", OUTPUT),
    Shortcut("plus,equals_sign", "+", "zoom", "zoom in", "Zoom in, down to an hour", TIMELINE, -1),
    Shortcut("minus", "-", "zoom", "zoom out", "Zoom out, up to a month", TIMELINE, 1),
    Shortcut("b", "b", "quietest", "best time", "Rehearse the quietest half hour", TIMELINE),
)
BY_KEY = {shortcut.shown: shortcut for shortcut in SHORTCUTS}


def listed(group: str) -> list[tuple[str, str]]:
    """The keys and their words, as the help and the manual have them: with one line for all the tabs."""
    tabs = [(f"1 to {len(TABS)}", "The tabs")] if group == MOVE else []
    return tabs + [(each.shown, each.help) for each in SHORTCUTS if each.group == group and each.action != "tab"]
