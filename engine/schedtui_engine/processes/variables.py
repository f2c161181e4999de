"""Gives this process the environment of one task after another, and changes only what differs between them."""

import os
from collections.abc import Callable
from functools import cache

Variables = dict[bytes, bytes]


class ProcessVariables:
    """What every task inherits, and over it what the latest task was given."""

    def __init__(self) -> None:
        # What `os.environ` wraps. Going through the wrapper would decode every variable after every run.
        self._present: Variables = os.environ._data  # type: ignore[attr-defined]
        self._inherited, self._expected = dict(self._present), dict(self._present)
        self._given: Variables = {}
        self._entries: Variables = {}  # The C library points at these.

    def prepare(self) -> None:
        """Does now what would slow the first task."""
        _c_putenv()

    def inherit(self, variables: Variables) -> None:
        self._inherited, self._expected, self._given = variables, dict(variables), {}
        self._put_back(set(self._entries))
        self.repair()

    def give(self, variables: Variables) -> None:
        """They stay until the next call, and replace those of the last."""
        given, self._given = self._given, variables
        if given.keys() != variables.keys():
            self._put_back(given.keys() - variables.keys())
        for name, value in variables.items():
            if given.get(name) != value:
                self._put(name, value)

    def repair(self) -> None:
        """Undoes what a task has changed."""
        if self._present != self._expected:
            changed = {name for name, _ in self._present.items() ^ self._expected.items()}
            self._put_back(changed - self._given.keys())
            for name in changed & self._given.keys():
                self._put(name, self._given[name])

    def _put(self, name: bytes, value: bytes) -> None:
        # `os.environ` would do, but the C library then keeps a copy of each value for ever, and each run has new ones.
        _c_putenv()(entry := b"%b=%b" % (name, value))
        self._entries[name] = entry
        self._present[name] = self._expected[name] = value

    def _put_back(self, names: set[bytes]) -> None:
        for name in names:
            if name in self._inherited:
                os.putenv(name, self._inherited[name])
                self._present[name] = self._expected[name] = self._inherited[name]
            else:
                os.unsetenv(name)
                self._present.pop(name, None)
                self._expected.pop(name, None)
            self._entries.pop(name, None)


@cache
def _c_putenv() -> Callable[[bytes], int]:
    import ctypes

    putenv: Callable[[bytes], int] = ctypes.PyDLL(None).putenv
    return putenv
