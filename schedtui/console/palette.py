"""The command palette: every action by name, and every task."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, cast

from textual.command import CommandInput, CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from schedtui.console.actions import ACTIONS, MOVE
from schedtui.console.session import Subject
from schedtui_engine.text.sanitising import one_line

if TYPE_CHECKING:
    from schedtui.console.app import Console

_Command = tuple[str, str, Callable[[], object]]  # Words, key, and what it does.

_MOST_HITS = 40


class Palette(CommandPalette):
    def on_mount(self) -> None:
        self.query_one(CommandInput).cursor_blink = False


class Commands(Provider):
    async def discover(self) -> Hits:
        for words, key, command in self._actions():
            yield DiscoveryHit(_shown(words, key), command, words)

    async def search(self, query: str) -> Hits:
        console, wanted = cast("Console", self.app), query.casefold().split()
        tasks: Iterator[_Command] = (
            (f"Open {one_line(task.name)}", "task", partial(console.open, Subject(task=task)))
            for task in console.session.view.tasks
        )
        found = (each for each in (*self._actions(), *tasks) if all(word in each[0].casefold() for word in wanted))
        for rank, (words, key, command) in enumerate(islice(found, _MOST_HITS), 1):
            yield Hit(1 / rank, _shown(words, key), command, words)

    def _actions(self) -> Iterator[_Command]:
        console = cast("Console", self.app)
        for action in sorted(ACTIONS, key=lambda action: action.group == MOVE):
            if action.in_palette and action.only_in in ("", console.view.TITLE):
                yield action.help, action.shown, partial(console.action_do, action.name)


def _shown(words: str, key: str) -> Content:
    return Content.assemble((key.ljust(8), "bold $primary"), (words, "not bold"))
