"""How a runner reports to whoever started it."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Importing these would hold up the first worker's start.
    from schedtui_engine.model.ledger import Row
    from schedtui_engine.planning.plan import Plan


class Observer:
    """A runner calls its methods from one thread, in order, and does not wait for them."""

    echoes = False  # Whether it shows all output, so that dropped output counts as dropped lines.

    def planned(self, plan: Plan) -> None:
        """The plan is committed, and its lines are about to start."""

    def started(self, row: Row) -> None: ...

    def output(self, row: Row, text: str) -> None: ...

    def ended(self, row: Row) -> None:
        """A claimed row left the runner's hands: it ran, was turned away, or was put back for the next tick."""

    def notice(self, text: str) -> None:
        """A reload, a shutdown, a store that is back."""

    def problem(self, text: str) -> None:
        """Something went wrong that is not the result of a run."""

    def speaking(self) -> AbstractContextManager[object]:
        """Encloses the calls that come together, so that their text can be written at once."""
        return nullcontext()

    def printed(self, text: str) -> None:
        """What the schedule printed outside any run: while it loaded, in a hook, or from a thread."""
        sys.stderr.write(text)
        sys.stderr.flush()
