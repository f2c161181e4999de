"""Finds each task's secrets while the schedule compiles, and keeps them out of its name and key."""

import os
from collections.abc import Iterable, Mapping
from functools import cache

from schedtui_engine.text.masking import MASK, Secrets


class TaskSecrets:
    """One serves a whole compilation, after the schedule's file has run and perhaps added to the environment."""

    def __init__(self) -> None:
        self.shared = Secrets.of(os.environ)
        self._in_names = self.shared.for_names()
        self._variables: Mapping[str, str] = {}
        self._own = Secrets()
        self._mask = cache(self._in_names.mask)  # Many tasks run the same, and an unnamed one is asked about twice.
        self._alike: dict[str, dict[str, int]] = {}  # For each masked key, the number of each key that gives it.

    def own(self, variables: Mapping[str, str], urls: Iterable[str] = ()) -> Secrets:
        """Those of one task. The lines of a crontab share their variables, so the last answer is kept."""
        if variables != self._variables:
            self._variables, self._own = variables, Secrets.of(variables)
            self._mask = cache((self._in_names | self._own.for_names()).mask)
        return self._own | Secrets.of({}, urls) if urls else self._own

    def masked(self, text: str, variables: Mapping[str, str]) -> str:
        """A name, command or description."""
        self.own(variables)
        return self._mask(text)

    def name_and_key(self, name: str, key: str, variables: Mapping[str, str]) -> tuple[str, str]:
        """`key` begins with `name`. Tasks that differ only in a secret are numbered from the second on."""
        shown, rest = self.masked(name, variables), key[len(name) :]
        if MASK in shown:
            alike = self._alike.setdefault(shown + rest, {})
            if (number := alike.setdefault(key, len(alike) + 1)) > 1:
                shown += f" #{number}"
        return shown, shown + rest
