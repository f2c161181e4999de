"""Memory that a worker shares with the keeper, to say what would have to be killed."""

import mmap

SPAWNING = -1


class Slate:
    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8)).cast("i")

    @property
    def command_group(self) -> int:
        return self._cells[0]

    @command_group.setter
    def command_group(self, group: int) -> None:
        self._cells[0] = group

    @property
    def guarded(self) -> bool:
        return bool(self._cells[1])

    @guarded.setter
    def guarded(self, guarded: bool) -> None:
        self._cells[1] = guarded
