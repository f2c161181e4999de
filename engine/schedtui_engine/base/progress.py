"""How a view follows the upgrade of a state. It is outside `store` so that a tick can import that later."""

from collections.abc import Callable
from contextvars import ContextVar

# A view sets this. It is told the records that are done, and how many there are in all.
upgrade_progress: ContextVar[Callable[[int, int], None]] = ContextVar("upgrade_progress", default=lambda *_: None)
