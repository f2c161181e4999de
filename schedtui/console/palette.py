"""The command palette: every action by name, and every task."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import chain, islice

from textual.command import CommandInput, CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from schedtui.console.formatting.text import line
from schedtui.console.keys import MOVE, SHORTCUTS, Shortcut
from schedtui.console.session import Session
from schedtui.console.subject import Subject

_Entry = tuple[str, str, Callable[[], object]]  # Its words, its key, and what it does.

_MOST_HITS = 40


class Palette(CommandPalette):
    def __init__(
        self, session: Session, label: Callable[[Shortcut], str], show: Callable[[Subject], Awaitable[None]]
    ) -> None:
        super().__init__([PaletteEntries], placeholder="Search actions and tasks")
        self._tasks, self._show = session.view.tasks, show
        self.actions: list[_Entry] = [
            (each.help, each.shown, partial(self.app.simulate_key, each.first_key))
            for each in sorted(SHORTCUTS, key=lambda each: each.group == MOVE)
            if (each.group != MOVE or each.action in ("tab", "inbox", "states"))
            and each.action != "palette"
            and label(each)
        ]

    def on_mount(self) -> None:
        self.query_one(CommandInput).cursor_blink = False

    def find(self, query: str) -> list[_Entry]:
        words = query.casefold().split()

        def matches(text: str) -> bool:
            return all(map(text.casefold().__contains__, words))

        actions = (entry for entry in self.actions if matches(entry[0]))
        tasks: Iterator[_Entry] = (
            (f"Open {task.name}", "task", partial(self._show, Subject(task=task)))
            for task in self._tasks
            if matches(f"open {task.name}")
        )
        return list(islice(chain(actions, tasks), _MOST_HITS))


class PaletteEntries(Provider):
    async def discover(self) -> Hits:
        for words, key, command in self._palette.actions:
            yield DiscoveryHit(_shown(words, key), command, words)

    async def search(self, query: str) -> Hits:
        for rank, (words, key, command) in enumerate(await asyncio.to_thread(self._palette.find, query), 1):
            yield Hit(1 / rank, _shown(words, key), command, words)

    @property
    def _palette(self) -> Palette:
        return next(screen for screen in self.app.screen_stack if isinstance(screen, Palette))


def _shown(words: str, key: str) -> Content:
    return line((key.ljust(8), "bold accent"), (words, "not bold"))
