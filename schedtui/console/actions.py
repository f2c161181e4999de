"""The one table of actions. It drives the keys, the footer, the help, the palette and the manual's key table."""

from typing import NamedTuple


class Action(NamedTuple):
    name: str
    keys: str  # As Textual names them.
    shown: str  # As the help shows them.
    label: str  # For the footer.
    help: str
    group: str
    only_in: str = ""  # The title of the one view in which it works.
    in_palette: bool = True

    @property
    def changes(self) -> bool:
        return self.group == CHANGE


MOVE, LOOK, CHANGE, OUTPUT, TIMELINE = "Move", "Look", "Change", "In the output", "In the timeline"
TABS = ("Schedule", "Next runs", "Ledger", "Outages", "Locks", "Servers")


def _move(name: str, keys: str, shown: str, label: str, help: str) -> Action:
    return Action(name, keys, shown, label, help, MOVE, in_palette=False)


ACTIONS = (
    *(Action(f"tab_{n}", str(n), str(n), tab, f"Go to {tab}", MOVE) for n, tab in enumerate(TABS, 1)),
    _move("down", "down,j", "↓ j", "down", "Down a row"),
    _move("up", "up,k", "↑ k", "up", "Up a row"),
    _move("page_down", "pagedown,space,ctrl+d", "pgdn", "page down", "Down a page"),
    _move("page_up", "pageup,ctrl+u", "pgup", "page up", "Up a page"),
    _move("top", "g,home", "g", "top", "First row, and new ones"),
    _move("bottom", "G,end", "G", "end", "Last row"),
    _move("left", "left", "←", "earlier", "Earlier, or scroll left"),
    _move("right", "right", "→", "later", "Later, or scroll right"),
    _move("next_pane", "tab", "tab", "pane", "Next pane"),
    _move("previous_pane", "shift+tab", "shift+tab", "pane", "Previous pane"),
    _move("open", "enter", "enter", "open", "Open what is chosen"),
    _move("back", "escape", "esc", "back", "Clear filter, or back"),
    Action("filter", "slash", "/", "filter", "Filter, or search output", LOOK),
    Action("problems", "exclamation_mark", "!", "problems", "Problems only", LOOK),
    Action("output", "l", "l", "log", "Output log, full screen", LOOK),
    Action("why", "w", "w", "why", "Why did it run, or not?", LOOK),
    Action("dry_run", "d", "d", "dry run", "Dry-run catch-up", LOOK),
    Action("zone", "t", "t", "zone", "UTC, local or task time", LOOK),
    Action("theme", "ctrl+t", "ctrl+t", "theme", "Dark or light theme", LOOK),
    Action("help", "question_mark", "?", "help", "Help", LOOK),
    Action("palette", "ctrl+p", "ctrl+p", "palette", "Command palette", LOOK, in_palette=False),
    Action("quit", "q,ctrl+c", "q", "quit", "Quit", LOOK),
    Action("replay", "C", "C", "replay", "Replay what the dry run shows", CHANGE),
    Action("pause", "P", "P", "pause", "Pause or continue this task", CHANGE),
    Action("pause_all", "S", "S", "pause all", "Pause or continue the schedule", CHANGE),
    Action("run", "R", "R", "run", "Run now, or retry this slot", CHANGE),
    Action("cancel", "X", "X", "cancel", "Cancel a run or an owed slot", CHANGE),
    Action("resolve", "M", "M", "resolve", "Mark as resolved by hand", CHANGE),
    Action("backfill", "B", "B", "backfill", "Backfill a range of slots", CHANGE),
    Action("unlock", "U", "U", "unlock", "Clear this lock", CHANGE),
    Action("follow", "f", "f", "follow", "Follow the end", OUTPUT, "Output"),
    Action("wrap", "z", "z", "wrap", "Wrap long lines", OUTPUT, "Output"),
    Action("next_match", "n", "n", "next", "Next match", OUTPUT, "Output"),
    Action("previous_match", "p", "p", "previous", "Previous match", OUTPUT, "Output"),
    Action("earlier", "left_square_bracket", "[", "earlier", "Earlier attempt or run", OUTPUT, "Output"),
    Action("later", "right_square_bracket", "]", "later", "Later attempt or run", OUTPUT, "Output"),
    Action("save", "s", "s", "save", "Save to a file", OUTPUT, "Output"),
    Action("zoom_in", "plus,equals_sign", "+", "zoom in", "Zoom in, down to an hour", TIMELINE, "Next runs"),
    Action("zoom_out", "minus", "-", "zoom out", "Zoom out, up to a month", TIMELINE, "Next runs"),
)
BY_NAME = {action.name: action for action in ACTIONS}
